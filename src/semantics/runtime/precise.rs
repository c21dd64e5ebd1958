//! Arithmetic that keeps its rounding errors, for times and for running sums.

use crate::exec::Memory;
use crate::semantics::plan::TIE;

/// `a + b`, and exactly what rounding took from it.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part = sum - a;
    (sum, (a - (sum - part)) + (b - part))
}

/// A time and its rounding error, so that a million delays of 0.1 still add up to 100,000.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Instant {
    pub time: f64,
    pub error: f64,
}

impl Instant {
    pub const NEVER: Instant = Instant { time: f64::INFINITY, error: 0.0 };

    #[inline(always)]
    pub fn after(self, delay: f64) -> Instant {
        // What comes next is chosen by the time, so that takes two additions and the error is worked out beside it.
        let (delay, first) = two_sum(delay, self.error);
        let (time, second) = two_sum(self.time, delay);
        if time == f64::INFINITY { Self::NEVER } else { Instant { time, error: first + second } }
    }

    /// The latest time that ties with this one.
    #[inline(always)]
    pub fn end(self) -> f64 {
        self.time * (1.0 + TIE)
    }
}

/// A running sum takes three words: its value, the error of that value, and a bound on what both have lost.
pub const SUM_WORDS: usize = 3;

/// Replaces a term of the sum at `address`. Gives false once the sum must be added up afresh.
#[inline(always)]
pub fn accumulate(memory: &mut Memory, address: usize, old: f64, new: f64) -> bool {
    let words = &mut memory[address..address + SUM_WORDS];
    let [value, error, lost] = std::array::from_fn(|index| f64::from_bits(words[index]));
    let (change, first) = two_sum(new, -old);
    let (sum, second) = two_sum(value, change);
    let (small, third) = two_sum(first, error);
    let (small, fourth) = two_sum(small, second);
    let (value, error) = two_sum(sum, small);
    let lost = lost + third.abs() + fourth.abs();
    words.copy_from_slice(&[value, error, lost].map(f64::to_bits));
    lost <= value.abs() * (f64::EPSILON / 16.0)
}
