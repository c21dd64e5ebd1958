//! Intervals for a probability, as (lower, upper). Each contains the share of successes.

use super::Counts;
use super::beta::{Beta, Chance};
use super::evidence::{shows_above, shows_below};

/// ln(2/α): the evidence that rules out one side when each side may miss with probability α/2.
pub(super) fn ln_two_sided_threshold(alpha: f64) -> f64 {
    (2.0 / alpha).ln()
}

/// The values that neither Bayes factor rules out. Valid at any stopping time.
pub(super) fn any_time(counts: Counts, alpha: f64) -> (f64, f64) {
    let ln_threshold = ln_two_sided_threshold(alpha);
    not_ruled_out(counts, |t| shows_above(counts, t, ln_threshold), |t| shows_below(counts, t, ln_threshold))
}

/// The values that neither exact binomial test rules out. Valid for a fixed number of traces.
pub(super) fn clopper_pearson(counts: Counts, alpha: f64) -> (f64, f64) {
    not_ruled_out(
        counts,
        |t| chance_of_as_many(counts, t) <= alpha / 2.0,
        |t| chance_of_as_few(counts, t) <= alpha / 2.0,
    )
}

/// The share of successes ± `half_width`, cut to [0, 1].
pub(super) fn around_proportion(counts: Counts, half_width: f64) -> (f64, f64) {
    let centre = counts.proportion();
    ((centre - half_width).max(0.0), (centre + half_width).min(1.0))
}

/// The probability, if p = `t`, of at least as many successes as were seen.
pub(super) fn chance_of_as_many(counts: Counts, t: f64) -> f64 {
    binomial_upper_tail(counts, Chance::new(t))
}

/// The probability, if p = `t`, of at most as many successes as were seen.
pub(super) fn chance_of_as_few(counts: Counts, t: f64) -> f64 {
    binomial_upper_tail(counts.mirrored(), Chance::new(t).mirrored())
}

fn binomial_upper_tail(counts: Counts, t: Chance) -> f64 {
    if counts.successes == 0 {
        return 1.0;
    }
    Beta::PESSIMISTIC.updated(counts.outcomes()).mass_below(t)
}

fn not_ruled_out(counts: Counts, too_low: impl Fn(f64) -> bool, too_high: impl Fn(f64) -> bool) -> (f64, f64) {
    let centre = counts.proportion();
    (edge(centre, 0.0, too_low), edge(centre, 1.0, too_high))
}

/// The value nearest `inside` that is ruled out, or `outside` if none is. Neither may be negative.
///
/// Bisects on bit patterns, which order as the floats do: 62 steps give full relative precision
/// however small the value, and the result is rounded outwards.
pub fn edge(inside: f64, outside: f64, ruled_out: impl Fn(f64) -> bool) -> f64 {
    let (mut inside, mut outside) = (inside.to_bits(), outside.to_bits());
    while inside.abs_diff(outside) > 1 {
        let middle = inside.midpoint(outside);
        if ruled_out(f64::from_bits(middle)) {
            outside = middle;
        } else {
            inside = middle;
        }
    }
    f64::from_bits(outside)
}
