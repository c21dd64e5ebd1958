//! The default estimate at confidences so high that only a proved rule will do.

use super::{Criterion, SLACK};
use crate::stats::beta::{Chance, divergence};
use crate::stats::counts::Region;
use crate::stats::{Answer, Counts, IntervalKind, interval};

/// Stops when n · min(KL(q ‖ q − δ), KL(q ‖ q + δ)) ≥ ln(2/α), where q = x/n.
#[derive(Debug)]
pub(super) struct DivergenceEstimate {
    half_width: f64,
    ln_threshold: f64,
}

impl DivergenceEstimate {
    pub fn new(half_width: f64, alpha: f64) -> Self {
        Self { half_width, ln_threshold: interval::ln_two_sided_threshold(alpha) }
    }

    /// The most evidence, anywhere in `region`, against the end that has less against it.
    fn evidence(&self, region: Region) -> f64 {
        let downwards = |region: Region| {
            let proportions = [region.lowest(), region.highest()].map(Counts::proportion);
            largest_divergence(proportions, self.half_width)
        };
        region.last.samples as f64 * downwards(region).min(downwards(region.mirrored()))
    }
}

/// The largest KL(q ‖ q − gap) for q between two proportions; infinite if q − gap is not positive.
///
/// The divergence is convex in q, so it is largest at one end.
pub(super) fn largest_divergence(proportions: [f64; 2], gap: f64) -> f64 {
    let [one, other] = proportions.map(|q| {
        if q <= gap {
            return f64::INFINITY;
        }
        divergence(q, 1.0 - q, Chance::new(q - gap))
    });
    one.max(other).max(0.0)
}

impl Criterion for DivergenceEstimate {
    fn stops(&self, counts: Counts) -> bool {
        counts.samples > 0 && self.evidence(Region::point(counts)) >= self.ln_threshold
    }

    fn may_stop(&self, region: Region) -> bool {
        self.evidence(region) >= self.ln_threshold - SLACK
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        answer.set_interval(IntervalKind::Confidence, interval::around_proportion(counts, self.half_width));
    }
}
