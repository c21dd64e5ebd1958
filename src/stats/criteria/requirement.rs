//! A bound on a probability, and what the tests of it have in common.

use crate::stats::{Question, Verdict};

/// Below this, the special functions meet subnormal numbers and lose their accuracy.
const SMALLEST_BOUND: f64 = 1e-200;

/// A side of the bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stats) enum Side {
    Above,
    Below,
}

/// That the probability equals `bound` or lies on the `wanted` side of it.
#[derive(Clone, Copy, Debug)]
pub(in crate::stats) struct Requirement {
    pub bound: f64,
    pub wanted: Side,
}

impl Requirement {
    pub fn from_question(question: Question) -> Result<Option<Self>, String> {
        let (bound, wanted) = match question {
            Question::Estimate => return Ok(None),
            Question::AtLeast(bound) => (bound, Side::Above),
            Question::AtMost(bound) => (bound, Side::Below),
        };
        if !(0.0..=1.0).contains(&bound) {
            return Err(format!("a bound on a probability must be between 0 and 1, not {bound:?}"));
        }
        if bound > 0.0 && bound < SMALLEST_BOUND {
            return Err(format!("the bound {bound:?} is too small to test; the least is {SMALLEST_BOUND:?}, or 0"));
        }
        Ok(Some(Self { bound, wanted }))
    }

    pub fn is_extreme(self) -> bool {
        self.bound == 0.0 || self.bound == 1.0
    }

    /// Whether every probability meets it.
    pub fn is_trivial(self) -> bool {
        match self.wanted {
            Side::Above => self.bound == 0.0,
            Side::Below => self.bound == 1.0,
        }
    }

    /// The distance ε from the bound within which a test need not tell the sides apart.
    pub fn margin(self, half_width: f64) -> f64 {
        half_width.min(self.bound / 2.0).min((1.0 - self.bound) / 2.0)
    }

    /// The verdict, given on which side the probability was shown to lie, if on either.
    pub fn verdict(self, shown: Option<Side>) -> Verdict {
        match shown {
            _ if self.is_trivial() => Verdict::Holds,
            Some(side) if side == self.wanted => Verdict::Holds,
            Some(_) => Verdict::Violated,
            None => Verdict::Undecided,
        }
    }
}

impl Side {
    /// The side that was shown, if either was.
    pub fn shown(above: bool, below: bool) -> Option<Self> {
        match (above, below) {
            (true, _) => Some(Self::Above),
            (_, true) => Some(Self::Below),
            _ => None,
        }
    }
}
