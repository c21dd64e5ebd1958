//! What can be asked about a probability, and what comes back.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What is asked about the probability p that a trace satisfies a formula.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    /// What is p?
    Estimate,
    /// Is p at least this bound? `AtLeast(0.0)` always holds, so it cannot stand for `p > 0`.
    AtLeast(f64),
    /// Is p at most this bound? `AtMost(1.0)` always holds, so it cannot stand for `p < 1`.
    AtMost(f64),
}

impl Question {
    /// That of a requirement.
    pub fn bound(self) -> Option<f64> {
        if let Self::AtLeast(bound) | Self::AtMost(bound) = self { Some(bound) } else { None }
    }
}

/// Whether a requirement is met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The requirement is met.
    Holds,
    /// The requirement is not met.
    Violated,
    /// The traces do not settle it.
    Undecided,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::Violated => "violated",
            Self::Undecided => "undecided",
        })
    }
}

/// The guarantee that an interval carries, at the confidence asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IntervalKind {
    /// Covers every true probability, given that its rule ran to the end.
    Confidence,
    /// Covers on average over a prior, and less often for some true probabilities.
    Credible,
    /// Covers every true probability, whenever and for whatever reason sampling stopped.
    AnyTime,
    /// Covers every true probability, given a number of traces fixed beforehand.
    ClopperPearson,
    /// Rests on the central limit theorem, and can miss what no trace has shown.
    Approximate,
    /// A single point: nothing was random, so every trace gives this value.
    Exact,
    /// Covers the quantile of every distribution, whenever sampling stopped.
    OrderStatistics,
}

/// What the traces say about a [`Question`], a measure or a difference.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The share of successes, or the posterior mean beside a credible interval, or the value of a
    /// measure or difference. It always lies in the interval. `None` with no samples, or where a
    /// measure has no value. Only a quantile can be infinite.
    pub estimate: Option<f64>,
    /// The lower end of the interval; −∞ if it has none.
    pub lower: f64,
    /// The upper end of the interval; ∞ if it has none.
    pub upper: f64,
    /// The guarantee that the interval carries.
    pub interval: IntervalKind,
    /// `None` except for a requirement.
    pub verdict: Option<Verdict>,
    /// One short sentence for the user, such as why the verdict is undecided.
    pub note: Option<String>,
}

impl Answer {
    pub(super) fn set_interval(&mut self, kind: IntervalKind, (lower, upper): (f64, f64)) {
        self.interval = kind;
        self.lower = lower;
        self.upper = upper;
    }
}
