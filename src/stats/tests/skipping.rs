//! Looking ahead must change nothing but the cost.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{coin, fixed, precision, relative, run};
use crate::stats::counts::Region;
use crate::stats::{Counts, Method, Precision, Question, criteria};

/// At least one setting for each criterion.
fn settings(half_width: f64) -> Vec<(Question, Precision)> {
    let with = |method| precision(method, half_width, 0.95);
    let with_prior = |a, b| Precision { prior: Some((a, b)), ..with(Method::Zuliani) };
    let common = [
        with(Method::Bayes),
        with(Method::Zuliani),
        with_prior(0.5, 0.5),
        with_prior(30.5, 2.5),
        with(Method::Okamoto),
        fixed(777),
    ];
    let only_estimates = [
        precision(Method::Bayes, half_width, 0.8),
        precision(Method::Bayes, half_width, 0.999_999),
        precision(Method::Bayes, half_width, 1.0 - 1e-9),
        relative(5.0 * half_width),
    ];
    let estimates = common.iter().chain(&only_estimates);
    let mut settings: Vec<_> = estimates.map(|p| (Question::Estimate, p.clone())).collect();
    for precision in common.into_iter().chain([with(Method::Sprt)]) {
        for question in [
            Question::AtLeast(0.5),
            Question::AtLeast(0.97),
            Question::AtMost(0.03),
            Question::AtLeast(1.0),
            Question::AtMost(0.0),
        ] {
            settings.push((question, precision.clone()));
        }
    }
    settings
}

#[test]
fn every_rule_stops_where_checking_each_trace_would() {
    const LIMIT: usize = 12_000;
    for (question, precision) in [0.1, 0.02].into_iter().flat_map(settings) {
        let criterion = criteria::select(question, &precision).unwrap();
        let probabilities = [0.0, 0.002, 0.03, 0.05, 0.3, 0.5, 0.52, 0.97, 0.99, 1.0];
        for (seed, p) in (0..).zip(probabilities) {
            // The second sequence changes its rate, which the look ahead does not expect.
            for lead_in in [0, 60] {
                let outcomes = || coin(1.0 - p, 0).take(lead_in).chain(coin(p, seed)).take(LIMIT);
                let mut counts = Counts::default();
                let stopped = outcomes().any(|success| {
                    counts.samples += 1;
                    counts.successes += u64::from(success);
                    criterion.stops(counts)
                });
                let rule = run(question, &precision, outcomes());
                assert_eq!((rule.counts(), rule.is_stopped()), (counts, stopped), "{question:?} {precision:?} at {p}");
            }
        }
    }
}

/// Reaches counts that no test could sample, by bisecting for the edge of the stopping set.
#[test]
fn no_region_around_a_stopping_point_is_skipped() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for (question, precision) in [0.1, 1e-3, 2e-5, 1e-8].into_iter().flat_map(settings) {
        let criterion = criteria::select(question, &precision).unwrap();
        for _ in 0..20 {
            let offset = 10_f64.powf(rng.random_range(-9.0..-0.5));
            let anchors = [0.0, 0.03, 0.5, 0.97, 1.0];
            let rate = (anchors[rng.random_range(0..anchors.len())] - offset).abs();
            let at = |samples: u64| Counts { samples, successes: (rate * samples as f64).round() as u64 };
            let (mut running, mut stopped) = (0, 10_000_000_000);
            if !criterion.stops(at(stopped)) {
                continue;
            }
            while stopped - running > 1 {
                let middle = u64::midpoint(running, stopped);
                if criterion.stops(at(middle)) {
                    stopped = middle;
                } else {
                    running = middle;
                }
            }
            let (successes, failures) = (at(stopped).successes, at(stopped).failures());
            for _ in 0..10 {
                let mut pad = || (1 << rng.random_range(0..4_u32).pow(2)) - 1;
                let region = Region {
                    first: Counts::from_outcomes(successes.saturating_sub(pad()), failures.saturating_sub(pad())),
                    last: Counts::from_outcomes(successes + pad(), failures + pad()),
                };
                assert!(
                    region.first.samples == 0 || criterion.may_stop(region),
                    "{question:?} {precision:?} {region:?}"
                );
            }
        }
    }
}
