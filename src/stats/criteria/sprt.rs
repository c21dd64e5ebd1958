//! Wald's sequential probability ratio test of p = θ + ε against p = θ − ε.

use super::requirement::{Requirement, Side};
use super::{Criterion, rounded};
use crate::stats::counts::Region;
use crate::stats::{Answer, Counts, Precision};

#[derive(Debug)]
pub(super) struct Sprt {
    requirement: Requirement,
    margin: f64,
    /// What a success adds to the log-likelihood ratio, and what a failure takes from it.
    success_gain: f64,
    failure_loss: f64,
    /// ln T. Wald's approximate ln(T − 1) would not prove an error of at most 1/T.
    ln_threshold: f64,
}

impl Sprt {
    pub fn new(requirement: Requirement, precision: &Precision) -> Self {
        let margin = requirement.margin(precision.half_width);
        let ln_ratio_around = |centre: f64| (2.0 * margin / (centre - margin)).ln_1p();
        Self {
            requirement,
            margin,
            success_gain: ln_ratio_around(requirement.bound),
            failure_loss: ln_ratio_around(1.0 - requirement.bound),
            ln_threshold: precision.bayes_factor.ln(),
        }
    }

    /// Monotone in each count even after rounding, so regions need no slack.
    fn ln_ratio(&self, counts: Counts) -> f64 {
        let (successes, failures) = counts.outcomes();
        successes * self.success_gain - failures * self.failure_loss
    }

    fn side(&self, region: Region) -> Option<Side> {
        Side::shown(
            self.ln_ratio(region.highest()) >= self.ln_threshold,
            self.ln_ratio(region.lowest()) <= -self.ln_threshold,
        )
    }
}

impl Criterion for Sprt {
    fn stops(&self, counts: Counts) -> bool {
        self.may_stop(Region::point(counts))
    }

    fn may_stop(&self, region: Region) -> bool {
        self.side(region).is_some()
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        answer.verdict = Some(self.requirement.verdict(self.side(Region::point(counts))));
        answer.note = Some(format!(
            "the verdict may be wrong if the probability is within {} of the bound",
            rounded(self.margin)
        ));
    }

    /// Without drift a projection never ends, while a real run wanders out in about this time.
    fn largest_guess(&self, seen: u64) -> u64 {
        let driftless = self.ln_threshold.powi(2) / (self.success_gain * self.failure_loss);
        seen.saturating_add((driftless as u64).max(1))
    }
}
