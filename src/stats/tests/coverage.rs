//! Coverage of the rules for measures and differences, by seeded simulation.
//!
//! `cargo test --release stats::tests::coverage -- --ignored --nocapture` prints the table of
//! `docs/statistics.md`.

use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

use super::{fixed, relative};
use crate::stats::Statistic::{Mean, Quantile};
use crate::stats::{Answer, DifferenceRule, MeasureRule, Precision, Statistic};

/// The 95th percentile of the standard normal distribution.
const Z_95: f64 = 1.644_853_626_951_472;

/// How a case draws its traces.
enum Source {
    Single(Statistic, fn(&mut Rng) -> f64),
    Pooled(Statistic, fn(&mut Rng, &mut Vec<f64>)),
    Means(fn(&mut Rng) -> (f64, f64)),
    /// Two probabilities, by the chances that only A and that only B succeeds.
    Binary(f64, f64),
}
use Source::{Binary, Means, Pooled, Single};

impl Source {
    /// The answer of one whole run, and its length.
    fn run(&self, precision: &Precision, rng: &mut Rng) -> (Answer, u64) {
        match *self {
            Single(statistic, draw) => measure(statistic, false, precision, |trace| trace.push(draw(rng))),
            Pooled(statistic, draw) => measure(statistic, true, precision, |trace| draw(rng, trace)),
            Means(draw) => difference(false, precision, || draw(rng)),
            Binary(only_a, only_b) => difference(true, precision, || {
                let u: f64 = rng.random();
                (f64::from(u < only_a), f64::from(u >= 1.0 - only_b))
            }),
        }
    }
}

fn measure(
    statistic: Statistic,
    pooled: bool,
    precision: &Precision,
    mut draw: impl FnMut(&mut Vec<f64>),
) -> (Answer, u64) {
    let mut rule = MeasureRule::new(statistic, pooled, precision).unwrap();
    let mut trace = Vec::new();
    while !rule.is_stopped() {
        trace.clear();
        draw(&mut trace);
        rule.push(&trace, true);
    }
    (rule.answer(), rule.samples())
}

fn difference(binary: bool, precision: &Precision, mut draw: impl FnMut() -> (f64, f64)) -> (Answer, u64) {
    let mut rule = DifferenceRule::new(binary, precision).unwrap();
    while !rule.is_stopped() {
        let (a, b) = draw();
        rule.push(a, b, true);
    }
    (rule.answer(), rule.samples())
}

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

fn exponential(rng: &mut Rng) -> f64 {
    rng.sample(Exp1)
}

fn prize(rng: &mut Rng, chance: f64, size: f64) -> f64 {
    if rng.random::<f64>() < chance { size } else { 0.0 }
}

/// Up to eight standard normal observations with a correlation of 0.96.
fn correlated(rng: &mut Rng, trace: &mut Vec<f64>) {
    let shared = 0.96_f64.sqrt() * normal(rng);
    trace.extend((0..rng.random_range(0..=8)).map(|_| shared + 0.2 * normal(rng)));
}

/// One trace in 501 is jammed: its 100 observations are all alike and high, and a sixth of the pool.
fn jams(rng: &mut Rng, trace: &mut Vec<f64>) {
    if rng.random_ratio(1, 501) {
        trace.resize(100, 1.0 + rng.random::<f64>());
    } else {
        trace.push(rng.random());
    }
}

/// A name, a source, the true value and the options.
fn cases() -> Vec<(&'static str, Source, f64, Precision)> {
    let default = Precision::default;
    let lognormal_1: fn(&mut Rng) -> f64 = |rng| normal(rng).exp();
    let lognormal_2: fn(&mut Rng) -> f64 = |rng| (2.0 * normal(rng)).exp();
    let correlated_lognormal = |rng: &mut Rng, trace: &mut Vec<f64>| {
        correlated(rng, trace);
        trace.iter_mut().for_each(|value| *value = value.exp());
    };
    let rarely_different = |rng: &mut Rng| {
        let a = exponential(rng);
        (a, a + prize(rng, 1e-3, 5.0))
    };
    let rarely_either_way = |rng: &mut Rng| (1.0 + prize(rng, 5e-4, 1.0), 1.0 + prize(rng, 1e-3, 1.0));
    let (mean_1, mean_2) = (0.5_f64.exp(), 2.0_f64.exp());
    vec![
        ("mean, exponential", Single(Mean, exponential), 1.0, default()),
        ("mean, lognormal 1", Single(Mean, lognormal_1), mean_1, relative(0.05)),
        ("mean, lognormal 2", Single(Mean, lognormal_2), mean_2, relative(0.1)),
        ("mean, lognormal 2", Single(Mean, lognormal_2), mean_2, fixed(1000)),
        ("mean, jackpot", Single(Mean, |rng| prize(rng, 1e-3, 1e3)), 1.0, relative(0.2)),
        ("mean, jackpot on noise", Single(Mean, |rng| exponential(rng) + prize(rng, 1e-3, 1e3)), 2.0, relative(0.1)),
        ("mean, small jackpot", Single(Mean, |rng| exponential(rng) + prize(rng, 1e-3, 30.0)), 1.03, relative(0.1)),
        ("mean, zero", Single(Mean, normal), 0.0, default()),
        ("mean, near zero", Single(Mean, |rng| 0.011 + normal(rng)), 0.011, relative(0.3)),
        ("pooled mean, correlated", Pooled(Mean, correlated_lognormal), mean_1, relative(0.05)),
        ("pooled mean, jams", Pooled(Mean, jams), 2.0 / 3.0, relative(0.05)),
        ("median, exponential", Single(Quantile(0.5), exponential), 2.0_f64.ln(), relative(0.05)),
        ("Q(0.95), lognormal 2", Single(Quantile(0.95), lognormal_2), (2.0 * Z_95).exp(), relative(0.1)),
        ("Q(0.95), lognormal 2", Single(Quantile(0.95), lognormal_2), (2.0 * Z_95).exp(), fixed(1000)),
        ("Q(0.95), ties", Single(Quantile(0.95), |rng| (30.0 * exponential(rng)).ceil()), 90.0, relative(0.03)),
        ("median, atom", Single(Quantile(0.5), |rng| (normal(rng) - 0.05).max(0.0)), 0.0, default()),
        ("pooled Q(0.95), correlated", Pooled(Quantile(0.95), correlated), Z_95, relative(0.05)),
        ("pooled Q(0.95), correlated", Pooled(Quantile(0.95), correlated), Z_95, fixed(1000)),
        ("pooled Q(0.95), jams", Pooled(Quantile(0.95), jams), 1.7, relative(0.1)),
        ("means, independent", Means(|rng| (exponential(rng), 1.1 * exponential(rng))), 0.1, relative(0.03)),
        ("means, rarely different", Means(rarely_different), 5e-3, default()),
        ("means, rarely either way", Means(rarely_either_way), 5e-4, default()),
        ("probabilities, independent", Binary(0.25, 0.25), 0.0, default()),
        ("probabilities, 2% differ", Binary(0.005, 0.015), 0.01, default()),
    ]
}

/// The share of `runs` whose interval covers `truth`, and their mean length.
fn coverage(source: &Source, truth: f64, precision: &Precision, runs: u64) -> (f64, u64) {
    let (mut covered, mut samples) = (0, 0);
    for seed in 0..runs {
        let (answer, length) = source.run(precision, &mut Rng::seed_from_u64(seed));
        assert!((answer.lower..=answer.upper).contains(&answer.estimate.unwrap()));
        covered += u32::from((answer.lower..=answer.upper).contains(&truth));
        samples += length;
    }
    (f64::from(covered) / runs as f64, samples / runs)
}

#[test]
fn every_case_is_covered_about_as_often_as_asked() {
    for (name, source, truth, precision) in cases() {
        // At 95%, a case falls below this by chance once in 1,400.
        let (covered, _) = coverage(&source, truth, &precision, 40);
        assert!(covered >= 0.825, "{name}: {covered}");
    }
}

#[test]
fn pairs_that_seldom_differ_need_far_fewer_traces() {
    let length = |source| coverage(&source, 0.0, &Precision::default(), 5).1;
    assert!(10 * length(Binary(0.01, 0.01)) < length(Binary(0.25, 0.25)));
}

#[test]
fn the_interval_for_two_probabilities_seldom_ever_misses() {
    let precision = Precision { confidence: 0.8, half_width: 0.05, ..Precision::default() };
    let ever_misses = |&seed: &u64| {
        let mut rng = Rng::seed_from_u64(seed);
        let mut rule = DifferenceRule::new(true, &precision).unwrap();
        (0..60).any(|_| {
            rule.push(prize(&mut rng, 0.1, 1.0), prize(&mut rng, 0.4, 1.0), true);
            let Answer { lower, upper, .. } = rule.answer();
            !(lower..=upper).contains(&0.3)
        })
    };
    assert!((0..50).filter(ever_misses).count() <= 10);
}

#[test]
#[ignore = "takes three minutes"]
fn print_the_table() {
    for (name, source, truth, precision) in cases() {
        let (covered, samples) = coverage(&source, truth, &precision, 2000);
        let (surer, _) = coverage(&source, truth, &Precision { confidence: 0.99, ..precision.clone() }, 2000);
        let Precision { relative, samples: fixed, .. } = precision;
        println!("| {name} | relative {relative:?}, samples {fixed:?} | {samples} | {covered:.3} | {surer:.3} |");
    }
}
