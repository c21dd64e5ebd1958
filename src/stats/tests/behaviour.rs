//! What a caller of the public interface sees.

use std::iter::repeat;

use super::{assert_close, coin, fixed, precision, relative, run};
use crate::stats::Question::{AtLeast, AtMost, Estimate};
use crate::stats::{Counts, IntervalKind, Method, Precision, Rule, Verdict, criteria, interval};

const SEQUENTIAL_TESTS: [Method; 3] = [Method::Bayes, Method::Zuliani, Method::Sprt];

fn method(method: Method) -> Precision {
    precision(method, 0.01, 0.95)
}

#[test]
fn the_published_estimate_stops_at_the_published_points() {
    for (confidence, samples) in [(0.9, 113), (0.95, 148), (0.99, 227), (0.999, 341)] {
        let precision = precision(Method::Zuliani, 0.01, confidence);
        let rule = run(Estimate, &precision, repeat(true));
        assert_eq!(rule.counts().samples, samples);
        let answer = rule.answer();
        assert_eq!((answer.lower, answer.upper), (0.98, 1.0));
        assert_eq!(answer.interval, IntervalKind::Credible);
        assert_eq!(answer.note.unwrap(), "credible under the prior Beta(1, 1)");
    }
}

#[test]
fn the_default_estimate_runs_at_its_limits_beyond_them() {
    let answer = |half_width, confidence| {
        let precision = precision(Method::Bayes, half_width, confidence);
        run(Estimate, &precision, coin(0.3, 1)).answer()
    };
    assert_eq!(answer(0.3, 0.5), answer(0.1, 0.8));
}

#[test]
fn the_highest_confidences_use_the_divergence_rule() {
    let precision = precision(Method::Bayes, 0.01, 1.0 - 1e-9);
    let rule = run(Estimate, &precision, repeat(false));
    // ⌈ln(2e9) / −ln(0.99)⌉
    assert_eq!(rule.counts().samples, 2131);
    assert_eq!((rule.answer().lower, rule.answer().upper), (0.0, 0.01));
}

#[test]
fn fixed_sizes_are_known_beforehand_and_later_traces_are_ignored() {
    for (precision, samples) in [(method(Method::Okamoto), 18_445), (fixed(500), 500)] {
        let fresh = Rule::new(Estimate, &precision).unwrap();
        assert_eq!(fresh.expected_samples(), samples);
        let mut rule = run(Estimate, &precision, coin(0.4, 1));
        assert!(rule.push(true));
        assert_eq!(rule.counts().samples, samples);
    }
}

#[test]
fn every_method_decides_a_clear_requirement() {
    let methods = SEQUENTIAL_TESTS.into_iter().chain([Method::Okamoto]);
    for precision in methods.map(method).chain([fixed(2000)]) {
        for (question, expected) in [
            (AtLeast(0.6), Verdict::Holds),
            (AtLeast(0.8), Verdict::Violated),
            (AtMost(0.6), Verdict::Violated),
            (AtMost(0.8), Verdict::Holds),
        ] {
            let answer = run(question, &precision, coin(0.7, 2)).answer();
            assert_eq!(answer.verdict, Some(expected), "{precision:?}");
        }
    }
}

#[test]
fn the_sprt_stops_when_its_likelihood_ratio_reaches_t() {
    // ⌈ln 1000 / ln(0.91/0.89)⌉ and ⌈ln 1000 / ln(0.11/0.09)⌉
    for (outcome, samples) in [(true, 311), (false, 35)] {
        let rule = run(AtLeast(0.9), &method(Method::Sprt), repeat(outcome));
        assert_eq!(rule.counts().samples, samples);
    }
}

#[test]
fn a_probability_on_the_bound_ends_undecided_and_says_why() {
    for (precision, reason) in [
        (method(Method::Bayes), "within 0.01 of the bound"),
        (method(Method::Zuliani), "budget of 345388 traces"),
        (fixed(100), "once in 1000"),
    ] {
        let rule = run(AtLeast(0.5), &precision, [true, false].into_iter().cycle());
        assert_eq!(rule.answer().verdict, Some(Verdict::Undecided));
        assert!(rule.answer().note.unwrap().contains(reason), "{rule:?}");
    }
}

#[test]
fn certainty_can_be_refuted_but_never_proved() {
    for (question, agreeing) in [(AtLeast(1.0), true), (AtMost(0.0), false)] {
        let precisions = SEQUENTIAL_TESTS.map(method).into_iter();
        for precision in precisions.chain([fixed(688)]) {
            let unrefuted = run(question, &precision, repeat(agreeing));
            assert_eq!(unrefuted.counts().samples, 688);
            assert_eq!(unrefuted.answer().verdict, Some(Verdict::Undecided));
            let one_exception = (0..).map(|index| agreeing != (index == 600));
            let refuted = run(question, &precision, one_exception);
            assert_eq!(refuted.answer().verdict, Some(Verdict::Violated));
        }
    }
}

#[test]
fn trivial_requirements_hold() {
    for question in [AtLeast(0.0), AtLeast(-0.0), AtMost(1.0)] {
        for precision in SEQUENTIAL_TESTS.map(method) {
            let rule = Rule::new(question, &precision).unwrap();
            assert!(rule.is_stopped());
            assert_eq!(rule.answer().verdict, Some(Verdict::Holds));
        }
        for outcome in [false, true] {
            let answer = run(question, &fixed(5), repeat(outcome)).answer();
            assert_eq!(answer.verdict, Some(Verdict::Holds));
        }
    }
}

#[test]
fn a_partial_answer_is_the_any_time_interval() {
    let empty = Rule::new(Estimate, &Precision::default()).unwrap().answer();
    assert_eq!((empty.estimate, empty.verdict), (None, None));
    assert_eq!((empty.lower, empty.upper), (0.0, 1.0));

    let partial = run(AtLeast(0.5), &fixed(1000), coin(0.9, 3).take(200)).answer();
    assert_eq!(partial.interval, IntervalKind::AnyTime);
    assert_eq!(partial.verdict, Some(Verdict::Undecided));
    assert!(0.75 < partial.lower && partial.lower < 0.9 && partial.upper > 0.9);
}

#[test]
fn a_relative_estimate_of_a_rare_event_is_as_narrow_as_asked() {
    let answer = run(Estimate, &relative(0.2), coin(1e-4, 4)).answer();
    assert!((answer.lower..=answer.upper).contains(&1e-4));
    let share = (answer.upper - answer.lower) / 2.0 / answer.estimate.unwrap();
    assert_close(share, 0.1995, 0.0005);
}

#[test]
fn the_guess_of_the_length_is_near_the_truth() {
    for (question, precision) in [
        (Estimate, method(Method::Bayes)),
        (Estimate, relative(0.05)),
        (AtLeast(0.25), method(Method::Bayes)),
        (AtLeast(0.29), method(Method::Sprt)),
    ] {
        let outcomes = || (0..).map(|index| index % 10 < 3);
        let finished = run(question, &precision, outcomes());
        let samples = finished.counts().samples;
        assert_eq!(finished.expected_samples(), samples);
        let halfway = run(question, &precision, outcomes().take(samples as usize / 20 * 10));
        assert_close(halfway.expected_samples() as f64 / samples as f64, 1.0, 0.2);
    }
}

#[test]
fn extreme_settings_and_counts_give_sound_answers() {
    let mut precisions = vec![fixed(1), fixed(u64::MAX), relative(1e-12), relative(1.0)];
    for (half_width, confidence, bayes_factor) in
        [(1e-12, 1.0 - f64::EPSILON / 2.0, 1e300), (1e-12, 0.95, 2.0), (0.5, 1e-300, 2.0)]
    {
        let with = |method, prior| Precision { bayes_factor, prior, ..precision(method, half_width, confidence) };
        precisions.extend([Method::Bayes, Method::Okamoto, Method::Sprt].map(|m| with(m, None)));
        let priors = [(1e-3, 1e-3), (1e-3, 1e6), (1e6, 1e-3), (1e6, 1e6)];
        precisions.extend(priors.map(|prior| with(Method::Zuliani, Some(prior))));
    }
    let bounds = [1e-200, 1e-15, 0.5, 1.0 - 1e-15, 1.0 - f64::EPSILON / 2.0];
    let mut all_counts = Vec::new();
    for samples in [2, 1000, 10_000_000_000] {
        let successes = [0, 1, samples / 2, samples - 1, samples];
        all_counts.extend(successes.map(|successes| Counts { samples, successes }));
    }

    for precision in &precisions {
        for &counts in &all_counts {
            for find in [interval::any_time, interval::clopper_pearson] {
                let (lower, upper) = find(counts, precision.alpha());
                assert!([0.0, lower, counts.proportion(), upper, 1.0].is_sorted());
            }
        }
        let estimate = (precision.method != Method::Sprt).then_some(Estimate);
        for question in bounds.map(AtLeast).into_iter().chain(estimate) {
            for p in [0.0, 0.5, 1.0] {
                let rule = run(question, precision, coin(p, 5).take(300));
                let answer = rule.answer();
                let ordered = [0.0, answer.lower, answer.estimate.unwrap(), answer.upper, 1.0];
                assert!(ordered.is_sorted(), "{rule:?} {answer:?}");
                assert!(rule.expected_samples() >= rule.counts().samples);
            }
            // Half of ten billion traces is decisive against any of these bounds but one half.
            let criterion = criteria::select(question, precision).unwrap();
            for &counts in &all_counts {
                let decisive = counts.successes == 5_000_000_000
                    && precision.method == Method::Bayes
                    && precision.samples.is_none()
                    && ![Estimate, AtLeast(0.5)].contains(&question);
                assert!(criterion.stops(counts) || !decisive, "{criterion:?}");
            }
        }
    }
}

#[test]
fn bad_options_are_named() {
    type Change = fn(&mut Precision);
    let cases: [(&str, Change); 12] = [
        ("--half-width", |p| p.half_width = 0.0),
        ("--half-width", |p| p.half_width = f64::NAN),
        ("--relative", |p| p.relative = Some(5.0)),
        ("--confidence", |p| p.confidence = 1.0),
        ("--confidence", |p| p.confidence = f64::NAN),
        ("--bayes-factor", |p| p.bayes_factor = 1.0),
        ("--bayes-factor", |p| p.bayes_factor = f64::INFINITY),
        ("--samples", |p| p.samples = Some(0)),
        ("--prior", |p| p.prior = Some((1.0, 1.0))),
        ("--prior", |p| (p.method, p.prior) = (Method::Zuliani, Some((0.0, 1.0)))),
        ("--relative", |p| (p.method, p.relative) = (Method::Okamoto, Some(0.1))),
        ("--method", |p| (p.samples, p.method) = (Some(9), Method::Sprt)),
    ];
    for (option, change) in cases {
        let mut precision = Precision::default();
        change(&mut precision);
        let message = Rule::new(AtLeast(0.5), &precision).unwrap_err();
        assert!(message.contains(option), "{message}");
    }
}

#[test]
fn unanswerable_questions_are_refused() {
    assert!(Rule::new(Estimate, &method(Method::Sprt)).is_err());
    for bound in [-0.1, 1.1, f64::NAN, 5e-324] {
        assert!(Rule::new(AtMost(bound), &Precision::default()).is_err());
    }
}

#[test]
fn methods_are_read_in_any_case() {
    assert_eq!("SPRT".parse(), Ok(Method::Sprt));
    assert_eq!(Method::Zuliani.to_string().parse(), Ok(Method::Zuliani));
    let message = "wald".parse::<Method>().unwrap_err();
    assert!(message.contains("bayes, zuliani, okamoto, sprt"));
}
