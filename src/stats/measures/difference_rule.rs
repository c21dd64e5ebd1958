//! The stopping rule for the difference between two settings, from paired traces.

use super::betting::Betting;
use super::mean::PairedMoments;
use super::run::{Either, Run};
use super::target::Target;
use crate::stats::{Answer, Method, Precision};

/// A stopping rule for B minus A, with a summary of the pairs it has seen.
#[derive(Clone, Debug)]
pub struct DifferenceRule(Run<Betting, PairedMoments>);

impl DifferenceRule {
    /// If `binary`, the rule for two probabilities, whose interval is valid at any time. Otherwise
    /// the approximate rule for two means. A relative target refers to the larger of the two.
    ///
    /// # Errors
    ///
    /// A message for the user if `precision` is invalid or names a method other than the default.
    pub fn new(binary: bool, precision: &Precision) -> Result<Self, String> {
        if precision.method != Method::default() {
            return Err(format!("--method {} has no rule for a difference", precision.method));
        }
        Ok(Self(if binary {
            let target = Target::for_probabilities(precision)?;
            Run::new(Either::Left(Betting::new(&target)), target)
        } else {
            Run::new(Either::Right(PairedMoments::default()), Target::new(precision)?)
        }))
    }

    /// Counts one more pair, in index order, and returns whether the rule has stopped. Once it has,
    /// further pairs are ignored. `random` says whether either trace drew anything at random.
    #[inline]
    pub fn push(&mut self, a: f64, b: f64, random: bool) -> bool {
        self.0.push(random, |estimator| match estimator {
            Either::Left(betting) => betting.push(a != 0.0, b != 0.0),
            Either::Right(moments) => moments.push(a, b),
        })
    }

    /// The means of A and of B. `None` with no pairs, or after a value that was not finite.
    pub fn means(&self) -> Option<(f64, f64)> {
        match &self.0.estimator {
            Either::Left(betting) => betting.means(),
            Either::Right(moments) => moments.means(),
        }
    }

    /// Says whether the rule must go on, however narrow its interval is.
    pub fn hold(&mut self, is_held: bool) {
        self.0.is_held = is_held;
    }

    /// Whether the rule has seen enough.
    pub fn is_stopped(&self) -> bool {
        self.0.is_stopped()
    }

    /// The pairs counted so far.
    pub fn samples(&self) -> u64 {
        self.0.samples()
    }

    /// What the pairs so far say about B minus A.
    pub fn answer(&self) -> Answer {
        self.0.answer()
    }

    /// A rough guess of the number of pairs at stopping, never below the number seen.
    pub fn expected_samples(&self) -> u64 {
        self.0.expected_samples()
    }
}
