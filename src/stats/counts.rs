//! Counts of traces, and rectangles of counts that a run may pass through.

use super::beta::{Chance, divergence};

/// How many traces were seen, and how many of them satisfied the formula.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// All the traces seen.
    pub samples: u64,
    /// Those that satisfied the formula.
    pub successes: u64,
}

impl Counts {
    pub(super) fn from_outcomes(successes: u64, failures: u64) -> Self {
        Self { samples: successes + failures, successes }
    }

    pub(super) fn failures(self) -> u64 {
        self.samples - self.successes
    }

    /// Successes and failures, as floats.
    pub(super) fn outcomes(self) -> (f64, f64) {
        (self.successes as f64, self.failures() as f64)
    }

    /// The share of successes; 0 with no samples.
    pub fn proportion(self) -> f64 {
        self.successes as f64 / self.samples.max(1) as f64
    }

    /// The log-likelihood ratio of the share of successes against `probability`.
    pub fn divergence_from(self, probability: f64) -> f64 {
        let (successes, failures) = self.outcomes();
        divergence(successes, failures, Chance::new(probability))
    }

    /// The counts of the negated formula. What holds above for these holds below for those.
    pub(super) fn mirrored(self) -> Self {
        Self::from_outcomes(self.failures(), self.successes)
    }
}

/// All counts whose successes and failures each lie between those of `first` and `last`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Region {
    pub first: Counts,
    pub last: Counts,
}

impl Region {
    pub fn point(counts: Counts) -> Self {
        Self { first: counts, last: counts }
    }

    /// The corner that speaks most for a high probability.
    pub fn highest(self) -> Counts {
        Counts::from_outcomes(self.last.successes, self.first.failures())
    }

    /// The corner that speaks most for a low probability.
    pub fn lowest(self) -> Counts {
        Counts::from_outcomes(self.first.successes, self.last.failures())
    }

    pub fn mirrored(self) -> Self {
        Self { first: self.first.mirrored(), last: self.last.mirrored() }
    }
}
