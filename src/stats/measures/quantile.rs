//! Quantiles: order statistics at sample sizes that double, with α shared among the looks.

use super::run::{Estimator, Review, UNBOUNDED};
use super::sketch::{Bin, Sketch, Tally};
use super::target::{LEAST_BEARING, LONG_PATIENCE, NEAR_ZERO, PATIENCE, Target, trusted_after};
use crate::stats::interval::{chance_of_as_few, chance_of_as_many};
use crate::stats::student::{critical_t, critical_z};
use crate::stats::{Counts, IntervalKind};

/// The first look that may end a run. The ten before it only serve partial answers.
const LEAST_SAMPLES: u64 = 1024;
/// The window keeps what an interval with this share of α would cover.
const SHARE_OF_WINDOW: f64 = 1e-9;
/// An interval is stuck if one gap between observations takes up this share of it.
const STUCK_SHARE: f64 = 0.9;

/// The least value at or below which a share `level` of the observations lies.
#[derive(Clone, Debug)]
pub(super) struct Quantile {
    level: f64,
    pooled: bool,
    sketch: Sketch,
    undefined: bool,
    /// As of the last look.
    review: Review,
}

impl Quantile {
    pub fn new(level: f64, pooled: bool) -> Result<Self, String> {
        if !(level > 0.0 && level < 1.0) {
            return Err(format!("a quantile's level must be above 0 and below 1, such as 0.95, not {level:?}"));
        }
        let kind = if pooled { IntervalKind::Approximate } else { IntervalKind::OrderStatistics };
        Ok(Self { level, pooled, sketch: Sketch::new(level), undefined: false, review: Review::empty(kind) })
    }

    #[inline]
    pub fn push(&mut self, observations: &[f64]) {
        if observations.iter().any(|value| value.is_nan()) {
            self.undefined = true;
        } else {
            self.sketch.push(observations);
        }
    }

    fn assess(&self, ranks: &Ranks, samples: u64, target: &Target) -> Review {
        let alpha = target.alpha * if target.fixed == Some(samples) { 1.0 } else { share_of_look(samples) };
        let (lower, upper) = ranks.interval(alpha);
        let estimate = ranks.estimate();
        let mut needed = target.needed(samples, (lower, upper), estimate).max(LEAST_SAMPLES);
        if self.pooled {
            needed = needed.max(target.least_approximate()).max(trusted_after(samples, ranks.effective_traces()));
        }
        let review = Review::new(self.review.answer.interval, Some(estimate), (lower, upper), needed);
        if estimate.is_infinite() {
            let review = review.noting("the quantile is infinite, as is the max or min of nothing");
            return Review { needed: needed.min(LONG_PATIENCE), ..review };
        }
        if lower.is_infinite() || upper.is_infinite() {
            let note = match ranks.unbounded_bin(lower).or(ranks.unbounded_bin(upper)) {
                None => return review.noting("too few traces to bound this quantile"),
                Some(bin) if bin.low == bin.high => {
                    "infinite values, such as the max or min of nothing, leave the interval unbounded"
                }
                Some(_) => "a few late traces moved the quantile beyond the values kept, so it is poorly known",
            };
            return review.noting(note).settling_after(samples.max(LONG_PATIENCE), note);
        }
        if target.settles_for_zero() && lower < 0.0 && upper > 0.0 {
            return review.settling_after(samples.max(PATIENCE), &format!("the quantile {NEAR_ZERO}"));
        }
        if target.fixed.is_none() && ranks.widest_gap(lower, upper) > STUCK_SHARE * (upper - lower) {
            let note = "the quantile lies at a gap between values, which more traces are unlikely to settle";
            return review.settling_after(samples.max(LONG_PATIENCE), note);
        }
        if self.pooled && ranks.effective_traces() < LEAST_BEARING {
            return review.noting("a few traces dominate the quantile, so the interval may be too narrow");
        }
        review
    }
}

impl Estimator for Quantile {
    fn review(&self, _samples: u64, _target: &Target) -> Review {
        if self.undefined { Review::spoiled(self.review.answer.interval, f64::NAN) } else { self.review.clone() }
    }

    fn exact(&self) -> Option<f64> {
        Ranks::new(self).map(|ranks| ranks.estimate())
    }

    fn prepare(&mut self, samples: u64, target: &Target) {
        self.sketch.merge();
        if let Some(ranks) = Ranks::new(self) {
            self.review = self.assess(&ranks, samples, target);
            // A rare trace with many observations can still move a pooled quantile far.
            if !self.pooled || samples >= target.least_approximate() {
                let (lower, upper) = ranks.interval(SHARE_OF_WINDOW * target.alpha);
                self.sketch.narrow(lower..=upper);
            }
        }
    }

    fn next_look(&self, samples: u64, _needed: u64) -> u64 {
        2 * samples
    }
}

/// The share of α for the look after `samples` traces. The shares sum to 1.
fn share_of_look(samples: u64) -> f64 {
    if samples < LEAST_SAMPLES {
        return 0.05 / f64::from(LEAST_SAMPLES.ilog2());
    }
    let k = 8.0 + f64::from(samples.div_ceil(LEAST_SAMPLES).next_power_of_two().ilog2());
    0.95 * 8.0 / (k * (k + 1.0))
}

/// The observations in order, at one look.
struct Ranks {
    level: f64,
    pooled: bool,
    bins: Vec<Bin>,
    total: Tally,
}

impl Ranks {
    /// `None` with no observations.
    fn new(quantile: &Quantile) -> Option<Self> {
        let bins = quantile.sketch.cumulative();
        Some(Self { level: quantile.level, pooled: quantile.pooled, total: bins.last()?.tally, bins })
    }

    fn estimate(&self) -> f64 {
        // A level such as 0.07 is a hair too large as a float, which must not cost a whole rank.
        let rank = self.level * self.total.count * (1.0 - 2.0 * f64::EPSILON);
        let Bin { low, high, .. } = self.bins[self.bins.partition_point(|bin| bin.tally.count < rank)];
        if low.is_finite() { low } else { high }
    }

    /// The values at which an exact binomial test accepts the share of observations up to them.
    fn interval(&self, alpha: f64) -> (f64, f64) {
        let trials = self.independent_trials(alpha);
        if trials == 0 {
            return UNBOUNDED;
        }
        let counts = |successes: f64| Counts { samples: trials, successes: (successes as u64).min(trials) };
        let scale = trials as f64 / self.total.count;
        let too_few = |count: f64| chance_of_as_few(counts((count * scale).ceil()), self.level) <= alpha / 2.0;
        let too_many = |count: f64| chance_of_as_many(counts((count * scale).floor()), self.level) <= alpha / 2.0;
        let first = self.bins.partition_point(|bin| too_few(bin.tally.count));
        let last = self.bins.partition_point(|bin| !too_many(bin.tally.count));
        (
            self.bins.get(first).filter(|_| too_few(0.0)).map_or(f64::NEG_INFINITY, |bin| bin.low),
            self.bins.get(last).map_or(f64::INFINITY, |bin| bin.high),
        )
    }

    /// As many independent observations as these are worth (Korn and Graubard).
    fn independent_trials(&self, alpha: f64) -> u64 {
        let (count, traces) = (self.total.count, self.effective_traces());
        if !self.pooled {
            return count as u64;
        }
        // At worst the observations of a trace are all alike.
        let effect = self.bins.iter().filter_map(|bin| self.design_effect(bin.tally)).reduce(f64::max);
        let trials = effect.map_or(traces, |effect| count / effect.max(1.0));
        if traces < 2.0 { 0 } else { (trials * (critical_z(alpha) / critical_t(traces - 1.0, alpha)).powi(2)) as u64 }
    }

    /// The variance of a count between traces, over what it would be for independent observations.
    fn design_effect(&self, Tally { count, squares, products }: Tally) -> Option<f64> {
        let share = count / self.total.count;
        let variance = squares - 2.0 * share * products + share * share * self.total.squares;
        (share < 1.0).then(|| variance / (count * (1.0 - share)))
    }

    /// As many equal traces as these are worth (Kish).
    fn effective_traces(&self) -> f64 {
        self.total.count * self.total.count / self.total.squares
    }

    /// The bin that makes an `end` infinite, if one does.
    fn unbounded_bin(&self, end: f64) -> Option<&Bin> {
        self.bins.iter().find(|bin| end.is_infinite() && (bin.low == end || bin.high == end))
    }

    /// The longest stretch between the ends that the bins cannot divide.
    fn widest_gap(&self, lower: f64, upper: f64) -> f64 {
        let pairs = self.bins.windows(2).map(|pair| pair[1].high.min(upper) - pair[0].low.max(lower));
        pairs.fold(0.0, f64::max)
    }
}
