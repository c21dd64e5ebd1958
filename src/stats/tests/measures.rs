//! How the rules for measures and differences end, on ordinary and awkward values.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{assert_close, fixed, relative};
use crate::stats::Statistic::{Mean, Quantile};
use crate::stats::student::{critical_t, critical_z};
use crate::stats::{DifferenceRule, IntervalKind, MeasureRule, Precision, Question, Rule, Statistic};

const BOTH: [Statistic; 2] = [Mean, Quantile(0.5)];

fn absolute(half_width: f64) -> Precision {
    Precision { half_width, absolute: Some(half_width), ..Precision::default() }
}

fn uniforms() -> impl Iterator<Item = f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    std::iter::repeat_with(move || rng.random())
}

/// The stopped rule, fed a function of a uniform draw.
fn run(statistic: Statistic, precision: &Precision, value: impl Fn(f64) -> f64) -> MeasureRule {
    let mut rule = MeasureRule::new(statistic, false, precision).unwrap();
    assert!(uniforms().take(11_000_000).any(|u| rule.push(&[value(u)], true)));
    rule
}

/// The stopped rule, fed the same pooled trace throughout.
fn repeat(statistic: Statistic, trace: &[f64], random: bool) -> MeasureRule {
    let mut rule = MeasureRule::new(statistic, true, &Precision::default()).unwrap();
    while !rule.push(trace, random) {}
    rule
}

#[track_caller]
fn assert_notes(rule: &MeasureRule, words: &str) {
    let answer = rule.answer();
    assert!(answer.note.as_ref().is_some_and(|note| note.contains(words)), "{answer:?}");
    assert!(answer.lower <= answer.upper && !answer.estimate.is_some_and(f64::is_nan), "{answer:?}");
}

fn half_width(rule: &MeasureRule) -> f64 {
    (rule.answer().upper - rule.answer().lower) / 2.0
}

#[test]
fn critical_values_match_the_tables() {
    assert_close(critical_z(0.05), 1.959_964, 1e-6);
    for (freedom, alpha, t) in [(1.0, 0.05, 12.706_205), (10.0, 0.01, 3.169_273), (1e15, 1e-4, 3.890_592)] {
        assert_close(critical_t(freedom, alpha), t, 1e-5);
    }
}

#[test]
fn a_relative_target_is_met_at_any_scale_and_sign() {
    let precision = Precision { confidence: 0.9999, ..relative(0.02) };
    for statistic in BOTH {
        for scale in [1.0, -1e-250, 1e250] {
            let rule = run(statistic, &precision, |u| u * scale);
            let answer = rule.answer();
            assert!(half_width(&rule) <= 0.02 * answer.estimate.unwrap().abs());
            assert!((answer.lower..=answer.upper).contains(&(0.5 * scale)) && answer.note.is_none());
        }
    }
}

#[test]
fn an_absolute_target_replaces_the_default_and_either_of_two_suffices() {
    for statistic in BOTH {
        let rule = run(statistic, &absolute(2.0), |u| 1e9 + 1e3 * u);
        assert!((1.0..=2.0).contains(&half_width(&rule)));
        assert!(half_width(&run(statistic, &absolute(0.001), |u| u - 0.5)) <= 0.001);
        assert!(run(statistic, &Precision { relative: Some(0.1), ..absolute(1e-9) }, |u| u).samples() < 6000);
    }
}

#[test]
fn a_fixed_number_of_traces_is_taken_whatever_they_give() {
    for statistic in BOTH {
        for samples in [1, 2, 1500, 150_000] {
            for value in [|u| u, |u| u - 0.5, |_| 0.0, |_| f64::INFINITY] {
                assert_eq!(run(statistic, &fixed(samples), value).samples(), samples);
            }
        }
        assert_eq!(half_width(&run(statistic, &fixed(1), |u| u)), f64::INFINITY);
    }
}

#[test]
fn a_quantile_is_bounded_by_the_tabulated_order_statistics() {
    let mut values: Vec<f64> = uniforms().take(1000).collect();
    values.sort_by(f64::total_cmp);
    let answer = run(Quantile(0.5), &fixed(1000), |u| u).answer();
    assert_eq!((answer.lower, answer.estimate, answer.upper), (values[468], Some(values[499]), values[531]));
}

#[test]
fn a_pooled_quantile_stays_sharp_when_bins_are_joined() {
    let mut values: Vec<f64> = uniforms().take(400_000).collect();
    let mut rule = MeasureRule::new(Quantile(0.999), true, &fixed(200)).unwrap();
    assert!(values.chunks(2000).any(|trace| rule.push(trace, true)));
    values.sort_by(f64::total_cmp);
    assert_close(rule.answer().estimate.unwrap(), values[399_599], 1e-5);
    assert!(half_width(&rule) < 2e-4);
}

#[test]
fn a_trace_that_draws_nothing_is_exact() {
    for (statistic, value) in [(Mean, 4.0), (Quantile(0.5), 2.0), (Quantile(0.51), 3.0)] {
        let rule = repeat(statistic, &[10.0, 2.0, 1.0, 3.0], false);
        let answer = rule.answer();
        assert_eq!((rule.samples(), answer.interval), (1, IntervalKind::Exact));
        assert_eq!((answer.lower, answer.estimate, answer.upper), (value, Some(value), value));
    }
    for binary in [true, false] {
        let mut rule = DifferenceRule::new(binary, &Precision::default()).unwrap();
        assert!(rule.push(1.0, 0.0, false));
        assert_eq!((rule.means(), rule.answer().upper), (Some((1.0, 0.0)), -1.0));
    }
}

#[test]
fn equal_traces_and_empty_ones_go_on_and_say_so() {
    let equal = repeat(Mean, &[0.1, 0.2, 0.4], true);
    assert_notes(&equal, "the same value; a share of up to 2.9");
    assert!((100_000..102_000).contains(&equal.samples()));
    assert_notes(&run(Mean, &relative(0.1), |u| (u + 0.3) - u), "the same value");
    for statistic in BOTH {
        assert_notes(&repeat(statistic, &[], true), "no trace recorded");
    }
}

#[test]
fn targets_out_of_reach_end_with_a_note() {
    for statistic in BOTH {
        let rule = run(statistic, &Precision::default(), |u| u - 0.5);
        assert_notes(&rule, "cannot be told from zero");
        assert!(rule.samples() < 140_000);
    }
    assert_notes(&run(Quantile(0.5), &Precision::default(), |u| (6.0 * u).ceil()), "gap");
    assert_notes(&run(Mean, &Precision::default(), |u| f64::from(u < 1e-4)), "default limit");
    let mut rule = DifferenceRule::new(false, &Precision::default()).unwrap();
    assert!(uniforms().take(140_000).any(|u| rule.push(u - 0.5, 0.5 - u, true)));
    assert!(rule.answer().note.unwrap().contains("cannot be told from zero"));
}

#[test]
fn infinite_and_undefined_values_are_named() {
    let default = Precision::default();
    let sometimes = |share: f64, odd: f64| move |u| if u < share { odd } else { u };
    assert_notes(&run(Mean, &default, sometimes(0.01, f64::NEG_INFINITY)), "infinite");
    assert_notes(&run(Quantile(0.5), &default, sometimes(0.9, f64::NEG_INFINITY)), "infinite");
    assert_notes(&run(Quantile(0.5), &default, sometimes(0.5, f64::INFINITY)), "infinite");
    assert_eq!(run(Quantile(0.5), &default, sometimes(0.01, f64::INFINITY)).answer().note, None);
    assert_notes(&repeat(Mean, &[f64::INFINITY, f64::NEG_INFINITY], true), "infinite");
    for statistic in BOTH {
        assert_notes(&run(statistic, &default, sometimes(0.01, f64::NAN)), "undefined");
        assert_notes(&repeat(statistic, &[f64::INFINITY], false), "infinite");
    }
    let mut rule = DifferenceRule::new(false, &default).unwrap();
    assert!(rule.push(f64::INFINITY, f64::INFINITY, true));
    assert!(rule.means().is_none() && rule.answer().note.unwrap().contains("infinite"));
}

#[test]
fn a_running_rule_answers_and_guesses_its_length() {
    for statistic in BOTH {
        let length = run(statistic, &relative(0.005), |u| u).samples();
        let mut rule = MeasureRule::new(statistic, false, &relative(0.005)).unwrap();
        assert_eq!((rule.answer().estimate, half_width(&rule)), (None, f64::INFINITY));
        assert!(!uniforms().take(5000).any(|u| rule.push(&[u], true)));
        assert_notes(&rule, "stopped early");
        assert!((length / 3..2 * length).contains(&rule.expected_samples()));
    }
}

#[test]
fn bad_options_are_refused() {
    for level in [0.0, 1.0, f64::NAN] {
        assert!(MeasureRule::new(Quantile(level), false, &Precision::default()).is_err());
    }
    for precision in [absolute(0.0), absolute(f64::NAN), Precision { samples: Some(0), ..absolute(0.01) }] {
        assert!(MeasureRule::new(Mean, false, &precision).is_err());
    }
    assert!(Rule::new(Question::Estimate, &absolute(2.0)).is_err());
    assert!(DifferenceRule::new(true, &absolute(2.0)).is_err());
}
