//! Bayes factors of "uniform above t" and "uniform below t" against "exactly t".
//!
//! While p ≤ t the factor for above is a supermartingale, so by Ville's inequality it ever reaches
//! T with probability at most 1/T. It grows with each success, and shrinks with each failure and
//! as t rises. The factor for below is its mirror image.

use super::Counts;
use super::beta::{Beta, Chance, divergence};

/// The logarithm of the Bayes factor for "above `t`", where 0 < t < 1.
pub(super) fn ln_factor_above(counts: Counts, t: Chance) -> f64 {
    let posterior = Beta::UNIFORM.updated(counts.outcomes());
    posterior.ln_mass_above(t) + t.value.ln() - posterior.ln_kernel(t)
}

/// Whether the Bayes factor for "above `t`" reaches a threshold greater than 1.
pub(super) fn shows_above(counts: Counts, t: f64, ln_threshold: f64) -> bool {
    reaches(counts, Chance::new(t), ln_threshold)
}

/// Whether the Bayes factor for "below `t`" reaches a threshold greater than 1.
pub(super) fn shows_below(counts: Counts, t: f64, ln_threshold: f64) -> bool {
    reaches(counts.mirrored(), Chance::new(t).mirrored(), ln_threshold)
}

fn reaches(counts: Counts, t: Chance, ln_threshold: f64) -> bool {
    if t.value == 0.0 {
        return counts.successes > 0;
    }
    let (successes, failures) = counts.outcomes();
    // The factor averages likelihood ratios, so the largest of them is a cheap upper bound.
    successes * t.complement > failures * t.value
        && divergence(successes, failures, t) >= ln_threshold
        && ln_factor_above(counts, t) >= ln_threshold
}
