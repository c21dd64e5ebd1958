//! Coverage, error and cost, by summing over all sample paths.

use super::{assert_close, fixed, precision, relative, rows};
use crate::stats::paths::{StoppingPoint, stopping_points};
use crate::stats::{
    Answer, Counts, IntervalKind, Method, Precision, Question, Verdict, criteria, expected_traces, interval,
};

/// A point at which a run can end, with its answer.
struct Ending {
    point: StoppingPoint,
    answer: Answer,
}

/// Every way in which a rule can end.
struct Endings(Vec<Ending>);

impl Endings {
    fn of(question: Question, precision: &Precision) -> Self {
        let criterion = criteria::select(question, precision).unwrap();
        let endings = stopping_points(&*criterion).into_iter();
        let endings = endings.map(|point| {
            let mut answer = Answer {
                estimate: Some(point.counts.proportion()),
                lower: 0.0,
                upper: 1.0,
                interval: IntervalKind::AnyTime,
                verdict: None,
                note: None,
            };
            criterion.conclude(point.counts, &mut answer);
            Ending { point, answer }
        });
        Self(endings.collect())
    }

    fn mean(&self, p: f64, value: impl Fn(&Ending) -> f64) -> f64 {
        self.0.iter().map(|ending| ending.point.chance(p) * value(ending)).sum()
    }

    fn mean_samples(&self, p: f64) -> f64 {
        self.mean(p, |ending| ending.point.counts.samples as f64)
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

#[test]
fn expected_traces_are_given_where_they_can_be_summed() {
    let curve = expected_traces(&Precision::default(), &[1.0, 0.99, 0.9, 0.5, 0.0]).unwrap();
    for (mean, expected) in curve.into_iter().zip([294.0, 625.0, 3656.0, 9916.0, 294.0]) {
        assert_close(mean, expected, 0.5);
    }
    assert_eq!(expected_traces(&precision(Method::Okamoto, 0.01, 0.95), &[0.3]), Some(vec![18_445.0]));
    assert_eq!(expected_traces(&fixed(7), &[0.3]), Some(vec![7.0]));
    assert_eq!(expected_traces(&fixed(7), &[1.5]), None);
    for precision in [relative(0.1), precision(Method::Sprt, 0.01, 0.95), precision(Method::Bayes, 0.001, 0.95)] {
        assert_eq!(expected_traces(&precision, &[0.3]), None);
    }
}
