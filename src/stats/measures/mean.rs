//! Means and differences of means: Student's interval, guarded against skew and heavy tails.

use super::moments::{Moments, Summary};
use super::run::{Estimator, Review, UNBOUNDED};
use super::target::{LEAST_BEARING, NEAR_ZERO, PATIENCE, Target, trusted_after};
use crate::stats::IntervalKind::Approximate;
use crate::stats::criteria::rounded;
use crate::stats::student::{critical_t, critical_z};

/// A spread below this share of the values' size is taken for rounding.
const ROUNDING: f64 = 1e-12;
/// Ending near zero selects on the estimate, so its interval spends only this share of α.
const SHARE_NEAR_ZERO: f64 = 0.01;
/// A sample that has missed the long tail, and so has a mean too low, understates its skewness too.
const SKEW_MARGIN: f64 = 3.0;

impl Estimator for Moments {
    fn review(&self, samples: u64, target: &Target) -> Review {
        review(self, &[self], samples, target)
    }

    fn exact(&self) -> Option<f64> {
        self.summary().map(|summary| summary.mean)
    }
}

/// Two measures on paired traces.
#[derive(Clone, Debug, Default)]
pub(super) struct PairedMoments {
    a: Moments,
    b: Moments,
    difference: Moments,
}

impl PairedMoments {
    #[inline]
    pub fn push(&mut self, a: f64, b: f64) {
        self.a.push(a);
        self.b.push(b);
        self.difference.push(b - a);
    }

    pub fn means(&self) -> Option<(f64, f64)> {
        let mean = |side: &Moments| side.exact().filter(|_| side.spoiler().is_none());
        mean(&self.a).zip(mean(&self.b))
    }
}

impl Estimator for PairedMoments {
    fn review(&self, samples: u64, target: &Target) -> Review {
        review(&self.difference, &[&self.a, &self.b], samples, target)
    }

    fn exact(&self) -> Option<f64> {
        self.difference.exact()
    }
}

/// Reviews the mean of `measured`. A relative target refers to the largest mean of `references`.
fn review(measured: &Moments, references: &[&Moments], samples: u64, target: &Target) -> Review {
    if let Some(spoiler) = references.iter().chain([&measured]).find_map(|moments| moments.spoiler()) {
        return Review::spoiled(Approximate, spoiler);
    }
    let Some(summary) = measured.summary() else {
        return Review::empty(Approximate);
    };
    let references = || references.iter().filter_map(|moments| moments.summary());
    let size = references().map(|reference| reference.mean.abs()).fold(0.0, f64::max);
    if summary.standard_error * summary.traces.sqrt() <= ROUNDING * size {
        return review_constant(&summary, samples, target);
    }
    let review = review_varying(&summary, size, samples, target);
    let alpha = SHARE_NEAR_ZERO * target.alpha;
    if review.needed > samples && target.settles_for_zero() && references().all(|it| may_be_zero(&it, alpha)) {
        let mut review = review.settling_after(samples.max(PATIENCE), &format!("the mean {NEAR_ZERO}"));
        review.answer.set_interval(Approximate, interval(&summary, alpha));
        return review;
    }
    review
}

fn review_varying(summary: &Summary, size: f64, samples: u64, target: &Target) -> Review {
    let bounds = interval(summary, target.alpha);
    // For a jackpot, one over the squared skewness is the number of times that it was won.
    let bearing = summary.effective_traces.min(summary.skewness.powi(-2));
    let needed = target.needed(samples, bounds, size).max(target.least_approximate());
    let review = Review::new(Approximate, Some(summary.mean), bounds, needed.max(trusted_after(samples, bearing)));
    if bearing < LEAST_BEARING {
        review.noting("a few traces dominate the mean, so the interval may be too narrow")
    } else {
        review
    }
}

/// Every trace gave the same value, which says nothing of how far off another might be.
fn review_constant(summary: &Summary, samples: u64, target: &Target) -> Review {
    let Summary { mean, traces, .. } = *summary;
    let needed = PATIENCE.max(trusted_after(samples, traces));
    if traces < 2.0 {
        return Review::new(Approximate, Some(mean), UNBOUNDED, needed).noting("one trace gives no interval");
    }
    let share = rounded(-(target.alpha.ln() / traces).exp_m1());
    let review = Review::new(Approximate, Some(mean), interval(summary, target.alpha), needed);
    review.noting(format!("all {traces} traces gave the same value; a share of up to {share} may differ"))
}

/// Student's interval, with the side of the long tail moved out by the Cornish-Fisher term.
pub(super) fn interval(summary: &Summary, alpha: f64) -> (f64, f64) {
    let Summary { mean, standard_error, skewness, freedom, .. } = *summary;
    if standard_error == 0.0 {
        return (mean, mean);
    }
    let t = critical_t(freedom, alpha);
    let lean = SKEW_MARGIN * skewness * (2.0 * critical_z(alpha).powi(2) + 1.0) / 6.0;
    (mean - standard_error * (t - lean.min(0.0)), mean + standard_error * (t + lean.max(0.0)))
}

/// A mean of values of one sign is zero only if they all are, however wide its interval.
fn may_be_zero(summary: &Summary, alpha: f64) -> bool {
    summary.mean == 0.0
        || summary.mixed_signs && {
            let (lower, upper) = interval(summary, alpha);
            (lower..=upper).contains(&0.0)
        }
}
