//! The stopping rule for the mean or a quantile of a measure.

use super::moments::Moments;
use super::quantile::Quantile;
use super::run::{Either, Run};
use super::target::Target;
use crate::stats::{Answer, Precision};

/// What is asked about a measure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    /// The mean.
    Mean,
    /// The least value at or below which this share of the observations lies.
    Quantile(f64),
}

/// A stopping rule for one statistic of a measure, with a summary of the traces it has seen.
///
/// A mean takes constant memory. A quantile keeps at most 65,536 bins of 40 bytes, and one trace.
#[derive(Clone, Debug)]
pub struct MeasureRule(Run<Moments, Quantile>);

impl MeasureRule {
    /// The rule for `statistic`. If `pooled`, a trace gives any number of observations and traces
    /// are the independent units; otherwise it gives exactly one. `precision.method` plays no part.
    ///
    /// # Errors
    ///
    /// A message for the user if `precision` is invalid or a quantile's level is not inside (0, 1).
    pub fn new(statistic: Statistic, pooled: bool, precision: &Precision) -> Result<Self, String> {
        let estimator = match statistic {
            Statistic::Mean => Either::Left(Moments::default()),
            Statistic::Quantile(level) => Either::Right(Quantile::new(level, pooled)?),
        };
        Ok(Self(Run::new(estimator, Target::new(precision)?)))
    }

    /// Counts one more trace, in index order, and returns whether the rule has stopped. Once it
    /// has, further traces are ignored. `random` says whether the trace drew anything at random.
    #[inline]
    pub fn push(&mut self, observations: &[f64], random: bool) -> bool {
        self.0.push(random, |estimator| match estimator {
            Either::Left(moments) => moments.push_all(observations),
            Either::Right(quantile) => quantile.push(observations),
        })
    }

    /// Says whether the rule must go on, however narrow its interval is.
    pub fn hold(&mut self, is_held: bool) {
        self.0.is_held = is_held;
    }

    /// Whether the rule has seen enough.
    pub fn is_stopped(&self) -> bool {
        self.0.is_stopped()
    }

    /// The traces counted so far.
    pub fn samples(&self) -> u64 {
        self.0.samples()
    }

    /// What the traces so far say. Until it stops, a quantile answers as of the last power of two.
    pub fn answer(&self) -> Answer {
        self.0.answer()
    }

    /// A rough guess of the number of traces at stopping, never below the number seen.
    pub fn expected_samples(&self) -> u64 {
        self.0.expected_samples()
    }
}
