//! Exact figures for a stopping rule, by summing over all sample paths.

use cdflib::special::beta_log;

use super::beta::{Chance, divergence};
use super::counts::Region;
use super::criteria::{self, Criterion};
use super::{Counts, Method, Precision, Question, Rule};

/// The sum takes about a second when the longest run has this length.
const LONGEST_SUMMED: u64 = 12_000;
/// Where no stretch is safe, this many counts are checked one by one before trying again.
const CHECKED_SINGLY: u64 = 16;

/// The exact mean number of traces that the estimation rule of `precision` takes at each
/// probability, for plots.
///
/// `None` where there is no such curve (`sprt`, invalid arguments), or where it would take more
/// than about a second (a relative width, or runs of more than 12,000 traces).
pub fn expected_traces(precision: &Precision, probabilities: &[f64]) -> Option<Vec<f64>> {
    let at_even_odds = Rule::new(Question::Estimate, precision).ok()?.expected_samples();
    if precision.relative.is_some() || !probabilities.iter().all(|p| (0.0..=1.0).contains(p)) {
        return None;
    }
    let criterion = criteria::select(Question::Estimate, precision).ok()?;
    if precision.samples.is_some() || precision.method == Method::Okamoto {
        return Some(vec![criterion.largest_guess(0) as f64; probabilities.len()]);
    }
    if at_even_odds > LONGEST_SUMMED {
        return None;
    }
    let points = stopping_points(&*criterion);
    let mean = |&p| points.iter().map(|point| point.chance(p) * point.counts.samples as f64).sum();
    Some(probabilities.iter().map(mean).collect())
}

/// A point at which a run can end.
pub(super) struct StoppingPoint {
    pub counts: Counts,
    /// The probability of ending here if p is the observed proportion.
    peak_chance: f64,
}

impl StoppingPoint {
    /// The probability of ending here.
    pub fn chance(&self, p: f64) -> f64 {
        let (successes, failures) = self.counts.outcomes();
        self.peak_chance * (-divergence(successes, failures, Chance::new(p))).exp()
    }
}

fn peak_binomial_chance(counts: Counts) -> f64 {
    let (successes, failures) = counts.outcomes();
    if successes == 0.0 || failures == 0.0 {
        return 1.0;
    }
    let n = successes + failures;
    let ln_paths = -(n + 1.0).ln() - beta_log(successes + 1.0, failures + 1.0);
    (ln_paths + successes * (successes / n).ln() + failures * (failures / n).ln()).exp()
}

/// Each reachable stopping point of a criterion whose runs are of bounded length.
pub(super) fn stopping_points(criterion: &dyn Criterion) -> Vec<StoppingPoint> {
    let mut points = Vec::new();
    // For one number of successes, the share of paths still running, by number of failures.
    let mut running = vec![1.0];
    for successes in 0.. {
        let (mut failures, mut share, mut unchecked_from, mut near_boundary) = (0, 0.0, 0, false);
        while share > 0.0 || failures < running.len() {
            if failures == running.len() {
                running.push(0.0);
            }
            let (x, f) = (successes as f64, failures as f64);
            // Dividing first keeps the division out of the chain from one share to the next.
            share = if x + f == 0.0 { 1.0 } else { running[failures] * (x / (x + f)) + share * (f / (x + f)) };
            let counts = Counts::from_outcomes(successes, failures as u64);
            if share > 0.0 && failures as u64 >= unchecked_from {
                let safe = safe_failures(criterion, counts);
                near_boundary = safe == 0;
                unchecked_from = counts.failures() + if near_boundary { CHECKED_SINGLY } else { safe + 1 };
            }
            if share > 0.0 && near_boundary && criterion.stops(counts) {
                points.push(StoppingPoint { counts, peak_chance: share * peak_binomial_chance(counts) });
                share = 0.0;
            }
            running[failures] = share;
            failures += 1;
        }
        if running.iter().all(|&share| share == 0.0) {
            break;
        }
    }
    points
}

/// A number of further failures that cannot end the run.
fn safe_failures(criterion: &dyn Criterion, first: Counts) -> u64 {
    let is_safe = |&more: &u64| {
        let last = Counts::from_outcomes(first.successes, first.failures() + more);
        first.samples > 0 && !criterion.may_stop(Region { first, last })
    };
    [4, 32, 256].into_iter().take_while(is_safe).last().unwrap_or(0)
}
