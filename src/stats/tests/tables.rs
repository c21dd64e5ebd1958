//! The special functions and intervals against reference values.

use super::{assert_close, precision, rows};
use crate::stats::beta::{Beta, Chance};
use crate::stats::criteria::{PosteriorEstimate, ZulianiTest};
use crate::stats::evidence::ln_factor_above;
use crate::stats::{Counts, Method, interval};

#[test]
fn bayes_factors_of_the_default_test() {
    for (samples, successes, bound, above, below) in rows(include_str!("../tables/e_values.csv")) {
        let (counts, t) = (Counts { samples, successes }, Chance::new(bound));
        assert_close(ln_factor_above(counts, t), above, 1e-9);
        assert_close(ln_factor_above(counts.mirrored(), t.mirrored()), below, 1e-9);
    }
}

#[test]
fn bayes_factors_of_the_published_test() {
    let table = include_str!("../tables/bayes_factor.csv");
    for (samples, successes, bound, a, b, expected) in rows(table) {
        let prior = Beta { a, b };
        let posterior = prior.updated(Counts { samples, successes }.outcomes());
        let ln_odds = |belief| ZulianiTest::ln_odds_above(belief, bound);
        assert_close(ln_odds(posterior) - ln_odds(prior), expected, 1e-9);
    }
}

#[test]
fn credible_intervals_and_their_mass() {
    let table = include_str!("../tables/posterior_mass.csv");
    for (samples, successes, half_width, a, b, lower, upper, mass) in rows(table) {
        let counts = Counts { samples, successes };
        let precision = precision(Method::Zuliani, half_width, 0.95);
        let estimate = PosteriorEstimate::credible(Beta { a, b }, &precision);
        assert_close(estimate.interval(counts).0, lower, 1e-15);
        assert_close(estimate.interval(counts).1, upper, 1e-15);
        assert_close(1.0 - estimate.mass_outside(counts), mass, 1e-9);
    }
}

#[test]
fn clopper_pearson_intervals() {
    let table = include_str!("../tables/clopper_pearson.csv");
    for (samples, successes, confidence, lower, upper) in rows::<(_, _, f64, _, _)>(table) {
        let actual = interval::clopper_pearson(Counts { samples, successes }, 1.0 - confidence);
        assert_close(actual.0, lower, 1e-11 * lower);
        assert_close(actual.1, upper, 1e-11 * upper);
    }
}

#[test]
fn tails_that_underflow_match_their_closed_form() {
    for a in [50.0, 1e4, 1e10] {
        for t in [1e-15_f64, 0.01, 0.2] {
            let expected = a * t.ln() + (a * (1.0 - t)).ln_1p();
            let actual = Beta { a, b: 2.0 }.ln_mass_below(Chance::new(t));
            assert_close(actual, expected, 1e-13 * expected.abs());
        }
    }
}
