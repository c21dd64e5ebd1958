//! A betting confidence sequence for a difference of probabilities (Waudby-Smith and Ramdas).
//!
//! A pair pays 1 + b − a. Against "the mean payment is at most t", a gambler who always stakes a
//! share u of their wealth multiplies it by 1 − u + u · payment / t. That is a supermartingale, as
//! is an average over several u, so by Ville's inequality it ever reaches 2/α with probability at
//! most α/2. Constant stakes make the wealth a function of three counts.

use super::run::{Estimator, Review};
use super::target::Target;
use crate::stats::IntervalKind;
use crate::stats::interval::{edge, ln_two_sided_threshold};

const BOLDEST_STAKE: f64 = 0.9;

/// Paired outcomes, and the stakes that are laid on them.
#[derive(Clone, Debug)]
pub(super) struct Betting {
    /// The pairs by a and by b.
    pairs: [[u64; 2]; 2],
    stakes: Vec<f64>,
}

impl Betting {
    /// The best stake is about the half-width over the variance, so stakes halve down to the least
    /// that the target can call for.
    pub fn new(target: &Target) -> Self {
        let least = match target.fixed {
            Some(samples) => (samples as f64).sqrt().recip(),
            None => target.absolute.unwrap_or(0.0).max(target.relative.unwrap_or(0.0) / 4.0) / 2.0,
        };
        let halved = |&stake: &f64| (stake / 2.0 >= least).then_some(stake / 2.0);
        Self { pairs: [[0; 2]; 2], stakes: std::iter::successors(Some(BOLDEST_STAKE), halved).collect() }
    }

    #[inline]
    pub fn push(&mut self, a: bool, b: bool) {
        self.pairs[usize::from(a)][usize::from(b)] += 1;
    }

    pub fn means(&self) -> Option<(f64, f64)> {
        let [[neither, only_b], [only_a, both]] = self.pairs.map(|row| row.map(|count| count as f64));
        let total = neither + only_b + only_a + both;
        (total > 0.0).then(|| ((only_a + both) / total, (only_b + both) / total))
    }

    /// The highest mean payment that is ruled out, given how many pairs paid 0, 1 and 2.
    fn lower_end(&self, payments: [u64; 3], mean: f64, alpha: f64) -> f64 {
        let ln_threshold = ln_two_sided_threshold(alpha) + (self.stakes.len() as f64).ln();
        edge(mean, 0.0, |t| {
            let ln_wealth = |stake: f64| {
                let seen = (0..3).zip(payments).filter(|&(_, count)| count > 0);
                seen.map(|(paid, count)| count as f64 * (stake * (f64::from(paid) - t) / t).ln_1p()).sum::<f64>()
            };
            self.stakes.iter().map(|&stake| (ln_wealth(stake) - ln_threshold).exp()).sum::<f64>() >= 1.0
        })
    }
}

impl Estimator for Betting {
    fn review(&self, samples: u64, target: &Target) -> Review {
        let Some((a, b)) = self.means() else {
            return Review::new(IntervalKind::AnyTime, None, (-1.0, 1.0), 1);
        };
        let [[neither, only_b], [only_a, both]] = self.pairs;
        let lower = self.lower_end([only_a, neither + both, only_b], 1.0 + (b - a), target.alpha) - 1.0;
        let upper = 1.0 - self.lower_end([only_b, neither + both, only_a], 1.0 - (b - a), target.alpha);
        let needed = target.needed(samples, (lower, upper), a.max(b));
        Review::new(IntervalKind::AnyTime, Some(b - a), (lower, upper), needed)
    }

    fn exact(&self) -> Option<f64> {
        self.means().map(|(a, b)| b - a)
    }
}
