//! Coverage, error and cost, by summing over all sample paths.

use cdflib::special::beta_log;

use super::{assert_close, fixed, precision, relative, rows};
use crate::stats::beta::{Chance, divergence};
use crate::stats::counts::Region;
use crate::stats::criteria::{self, Criterion};
use crate::stats::{Answer, Counts, IntervalKind, Method, Precision, Question, Verdict, interval};

/// A point at which a run can end.
struct Ending {
    counts: Counts,
    /// The probability of ending here if p is the observed proportion.
    peak_chance: f64,
    answer: Answer,
}

/// Every way in which a rule can end.
struct Endings(Vec<Ending>);

impl Endings {
    fn of(question: Question, precision: &Precision) -> Self {
        let criterion = criteria::select(question, precision).unwrap();
        let endings = stopping_points(&*criterion).into_iter();
        let endings = endings.map(|(counts, share)| {
            let mut answer = Answer {
                estimate: Some(counts.proportion()),
                lower: 0.0,
                upper: 1.0,
                interval: IntervalKind::AnyTime,
                verdict: None,
                note: None,
            };
            criterion.conclude(counts, &mut answer);
            Ending { counts, peak_chance: share * peak_binomial_chance(counts), answer }
        });
        Self(endings.collect())
    }

    fn mean(&self, p: f64, value: impl Fn(&Ending) -> f64) -> f64 {
        let weighted = self.0.iter().map(|ending| {
            let (successes, failures) = ending.counts.outcomes();
            let likelihood = (-divergence(successes, failures, Chance::new(p))).exp();
            ending.peak_chance * likelihood * value(ending)
        });
        weighted.sum()
    }

    fn mean_samples(&self, p: f64) -> f64 {
        self.mean(p, |ending| ending.counts.samples as f64)
    }

    fn chance(&self, p: f64, event: impl Fn(&Answer) -> bool) -> f64 {
        self.mean(p, |ending| f64::from(event(&ending.answer)))
    }

    fn chance_of(&self, p: f64, verdict: Verdict) -> f64 {
        self.chance(p, |answer| answer.verdict == Some(verdict))
    }

    fn coverage(&self, p: f64) -> f64 {
        // Ties within rounding count as covered, as they do in the table.
        self.chance(p, |answer| (answer.lower - 1e-12..=answer.upper + 1e-12).contains(&p))
    }

    /// Coverage is at its worst just outside the end of some interval.
    fn worst_coverage(&self) -> f64 {
        let just_outside = self.0.iter().flat_map(|Ending { answer, .. }| [answer.lower - 1e-9, answer.upper + 1e-9]);
        just_outside.filter(|p| (0.0..=1.0).contains(p)).map(|p| self.coverage(p)).fold(1.0, f64::min)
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

/// Each reachable stopping point, with the share of the paths to it that did not stop earlier.
fn stopping_points(criterion: &dyn Criterion) -> Vec<(Counts, f64)> {
    let mut points = Vec::new();
    // For one number of successes, the share of paths still running, by number of failures.
    let mut running = vec![1.0];
    for successes in 0.. {
        let (mut failures, mut share, mut unchecked_from) = (0, 0.0, 0);
        while share > 0.0 || failures < running.len() {
            if failures == running.len() {
                running.push(0.0);
            }
            let (x, f) = (successes as f64, failures as f64);
            share = if x + f == 0.0 { 1.0 } else { (running[failures] * x + share * f) / (x + f) };
            if share > 0.0 && failures as u64 >= unchecked_from {
                let counts = Counts::from_outcomes(successes, failures as u64);
                let safe = safe_failures(criterion, counts);
                unchecked_from = counts.failures() + safe + 1;
                if safe == 0 && criterion.stops(counts) {
                    points.push((counts, share));
                    share = 0.0;
                }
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

#[test]
fn estimates_have_the_tabulated_cost_and_coverage() {
    let table: Vec<(String, f64, f64, f64, f64, f64)> = rows(include_str!("../tables/expected_samples.csv"));
    for setting in table.chunk_by(|a, b| (&a.0, a.1, a.2) == (&b.0, b.1, b.2)) {
        let &(ref rule, half_width, confidence, ..) = &setting[0];
        let method = match rule.as_str() {
            "paper" => Method::Zuliani,
            _ => Method::Bayes,
        };
        let precision = precision(method, half_width, confidence);
        // The finest settings are slow, so of those only the default is summed.
        if half_width < 0.02 && precision != Precision::default() {
            continue;
        }
        let endings = Endings::of(Question::Estimate, &precision);
        for &(.., p, mean_samples, coverage) in setting {
            assert_close(endings.mean(p, |_| 1.0), 1.0, 1e-9);
            assert_close(endings.mean_samples(p), mean_samples, 1e-4);
            assert_close(endings.coverage(p), coverage, 1e-8);
        }
    }
}

#[test]
fn the_default_estimate_covers_every_probability_and_its_own_estimate() {
    for (half_width, confidence) in
        [(0.4, 0.5), (0.1, 0.8), (0.05, 0.95), (0.03, 0.9), (0.1, 0.999_999), (0.1, 0.999_999_9)]
    {
        let precision = precision(Method::Bayes, half_width, confidence);
        let endings = Endings::of(Question::Estimate, &precision);
        assert!(endings.worst_coverage() >= confidence, "{precision:?}");
        for Ending { answer, .. } in &endings.0 {
            assert!((answer.lower..=answer.upper).contains(&answer.estimate.unwrap()));
            assert!(answer.upper - answer.lower <= 2.0 * half_width + 1e-15);
        }
    }
}

#[test]
fn fixed_size_estimates_cover_every_probability() {
    for precision in [fixed(200), precision(Method::Okamoto, 0.1, 0.95)] {
        assert!(Endings::of(Question::Estimate, &precision).worst_coverage() >= 0.95);
    }
}

#[test]
fn the_default_test_errs_at_most_once_in_t() {
    for (bound, half_width, margin, bayes_factor) in
        [(0.5, 0.1, 0.1, 10.0), (0.3, 0.05, 0.05, 1000.0), (0.9, 0.1, 0.05, 100.0), (0.02, 0.1, 0.01, 20.0)]
    {
        let precision = Precision { half_width, bayes_factor, ..Precision::default() };
        let endings = Endings::of(Question::AtLeast(bound), &precision);
        for distance in [-2.0, -1.0, -0.5, -1e-9, 0.0, 0.5, 1.0, 2.0] {
            let p = bound + distance * margin;
            let wrong = if distance < 0.0 { Verdict::Holds } else { Verdict::Violated };
            let mut error = endings.chance_of(p, wrong);
            if distance.abs() >= 1.0 {
                error += endings.chance_of(p, Verdict::Undecided);
            }
            assert_close(endings.mean(p, |_| 1.0), 1.0, 1e-9);
            assert!(error <= 1.0 / bayes_factor, "{error} at {p} for {bound}");
        }
    }
}

#[test]
fn a_fixed_size_test_errs_at_most_once_in_t() {
    for bound in [0.01, 0.5, 0.9] {
        let endings = Endings::of(Question::AtMost(bound), &fixed(1000));
        for error in [endings.chance_of(bound, Verdict::Violated), endings.chance_of(bound + 1e-9, Verdict::Holds)] {
            assert!((1e-5..=1e-3).contains(&error), "{error} for {bound}");
        }
    }
}

#[test]
fn the_any_time_interval_seldom_ever_misses() {
    const SAMPLES: u64 = 150;
    let intervals: Vec<Vec<_>> = (1..=SAMPLES)
        .map(|samples| (0..=samples).map(|successes| interval::any_time(Counts { samples, successes }, 0.2)).collect())
        .collect();
    for p in [0.0, 0.001, 0.03, 0.3, 0.5, 0.9, 1.0] {
        // The probability of each number of successes, with no miss so far.
        let mut covered = vec![1.0];
        for row in &intervals {
            covered.push(0.0);
            for (x, &(lower, upper)) in row.iter().enumerate().rev() {
                let by_success = if x > 0 { covered[x - 1] * p } else { 0.0 };
                let still_covers = f64::from((lower..=upper).contains(&p));
                covered[x] = (by_success + covered[x] * (1.0 - p)) * still_covers;
            }
        }
        assert!(covered.iter().sum::<f64>() >= 0.8, "at {p}");
    }
}

#[test]
fn the_relative_rule_stops_exactly_where_the_interval_is_narrow_enough() {
    for share in [0.07, 0.3, 1.0] {
        let precision = relative(share);
        let criterion = criteria::select(Question::Estimate, &precision).unwrap();
        for samples in [1, 2, 7, 40, 400, 3000, 10_000_000_000] {
            for successes in (0..=samples.min(3000)).step_by(1 + samples.min(3000) as usize / 300) {
                let counts = Counts { samples, successes };
                let (lower, upper) = interval::any_time(counts, precision.alpha());
                let narrow = (upper - lower) / 2.0 <= share * counts.proportion();
                assert_eq!(criterion.stops(counts), narrow, "{counts:?} at {share}");
            }
        }
    }
}
