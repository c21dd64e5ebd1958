//! How to sample and search.

use serde::{Deserialize, Serialize};

use super::{Cluster, Exhaustive};
use crate::semantics::Limits;
use crate::sim::Forks;
use crate::stats::Precision;

const MAX_THREADS: usize = 1024;

/// How to sample, and when to stop. The defaults are those of the command line.
///
/// ```
/// use oddsmith::{Options, Precision};
///
/// let precision = Precision { half_width: 0.005, confidence: 0.99, ..Precision::default() };
/// let options = Options { precision, seed: Some(7), ..Options::default() };
/// assert_eq!(options.time_limit, None);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The stopping rule.
    pub precision: Precision,
    /// Decides every trace. Without one, a seed is drawn afresh.
    pub seed: Option<u64>,
    /// The trace to simulate. A check runs it alone, in place of a stopping rule.
    pub trace: Option<u64>,
    /// Those of that trace, if splitting made it.
    pub forks: Forks,
    /// Whether a check or a sweep may answer a rare property by importance splitting.
    pub splitting: bool,
    /// All cores if absent. It never changes a result.
    pub threads: Option<usize>,
    /// Samples in place of this machine's threads. It never changes a result.
    #[serde(skip)]
    pub cluster: Option<Cluster>,
    /// Seconds after which to stop and report what is known.
    pub time_limit: Option<f64>,
    /// The relative error of integration and crossings.
    pub tolerance: f64,
    /// Bounds on one trace. That on memory also holds for a search of all states.
    pub limits: Limits,
    /// For `LTL` and `CTL` properties.
    pub exhaustive: Exhaustive,
}

impl Default for Options {
    fn default() -> Self {
        let (precision, limits, exhaustive) = Default::default();
        Self {
            precision,
            seed: None,
            trace: None,
            forks: Forks::default(),
            splitting: true,
            threads: None,
            cluster: None,
            time_limit: None,
            tolerance: 1e-8,
            limits,
            exhaustive,
        }
    }
}

impl Options {
    pub(super) fn validate(&self) -> Result<(), String> {
        self.precision.validate()?;
        let problem = if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            format!("--threads must be between 1 and {MAX_THREADS}")
        } else if self.time_limit.is_some_and(|seconds| seconds.is_nan() || seconds <= 0.0) {
            "--time-limit must be a positive number of seconds".to_owned()
        } else if !self.forks.is_empty() && (self.trace.is_none() || self.seed.is_none()) {
            "--forks needs the --seed and the --trace that it comes with".to_owned()
        } else if !(1e-14..=1e-2).contains(&self.tolerance) {
            "--tolerance must be between 1e-14 and 0.01".to_owned()
        } else {
            return Ok(());
        };
        Err(problem)
    }

    /// A fresh seed is short enough to type, and for any JSON reader to keep exact.
    pub(super) fn seed(&self) -> u64 {
        self.seed.unwrap_or_else(|| rand::random::<u32>().into())
    }

    pub(super) fn thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }
}
