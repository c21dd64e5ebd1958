//! How finely and how widely a state's numbers are packed. A search starts over when one of them does not fit.

use super::plan::TIE;
use super::runtime::width;

/// Times are whole numbers of ticks below this, which leaves room for the rounding of their sums.
const MAX_TICKS: f64 = (1u64 << 40) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The time that every delay and bound is a whole number of.
    pub tick: f64,
    /// The longest delay or bound so far.
    longest: f64,
    pub tick_bits: u32,
    pub int_bits: u32,
    /// Whether the instances' constants are the same in every first state, and so are left out.
    pub shared_constants: bool,
}

/// What a state has that its scale cannot hold.
#[derive(Clone, Copy, Debug)]
pub enum Misfit {
    Int,
    Constant,
    /// A span of time, and the time at which it ends.
    Time(f64, f64),
    /// It holds too many spawned entities and messages for any scale.
    Crowd,
}

impl Misfit {
    #[cold]
    pub fn boxed(self) -> Box<Self> {
        Box::new(self)
    }
}

/// The denominator of the simplest fraction that is this close to `ratio`.
fn denominator(ratio: f64, tolerance: f64) -> f64 {
    let (mut rest, mut before, mut last) = (ratio.fract(), 0.0, 1.0);
    while (ratio * last - (ratio * last).round()).abs() > tolerance * last && last < MAX_TICKS {
        rest = rest.recip();
        (before, last, rest) = (last, rest.floor() * last + before, rest.fract());
    }
    last
}

impl Scale {
    /// `tick` is a guess.
    pub fn new(tick: f64) -> Self {
        Self { tick, longest: 0.0, tick_bits: 1, int_bits: 8, shared_constants: true }
    }

    /// The ticks in a span of time that ends at `end`.
    #[inline(always)]
    pub fn ticks(&self, span: f64, end: f64) -> Result<u64, Misfit> {
        let ticks = (span / self.tick + 0.5) as i64;
        let fits = (ticks as f64 * self.tick - span).abs() <= TIE * end && (ticks as f64) < MAX_TICKS;
        if fits { Ok(ticks as u64) } else { Err(Misfit::Time(span, end)) }
    }

    /// A scale that holds this span of time too, if there is one.
    pub fn including(mut self, span: f64, end: f64) -> Option<Self> {
        self.tick /= denominator(span / self.tick, 0.5 * TIE * end / self.tick);
        self.longest = self.longest.max(span);
        let ticks = self.ticks(span, end).and(self.ticks(self.longest, self.longest.max(end))).ok()?;
        // One more code stands for a timer that does not run.
        Some(Self { tick_bits: width(ticks + 1), ..self })
    }

    /// A scale that holds the misfit too, or else the span of time that none does.
    pub fn widened(self, misfit: Misfit) -> Result<Self, f64> {
        match misfit {
            Misfit::Int => Ok(Self { int_bits: 2 * self.int_bits, ..self }),
            Misfit::Constant => Ok(Self { shared_constants: false, ..self }),
            Misfit::Time(span, end) => self.including(span, end).filter(|wider| *wider != self).ok_or(span),
            Misfit::Crowd => unreachable!("a crowd ends the search"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tick(spans: &[f64]) -> Option<f64> {
        spans.iter().try_fold(Scale::new(spans[0]), |scale, &span| scale.including(span, span)).map(|scale| scale.tick)
    }

    #[test]
    fn the_tick_is_the_greatest_common_measure() {
        let third = 1.0 / 3.0;
        for (spans, expected) in
            [(&[0.3, 0.1 + 0.1][..], 0.1), (&[90.0, 60.0], 30.0), (&[third, 0.5], third / 2.0), (&[3600.0, 1e-3], 1e-3)]
        {
            assert!((tick(spans).unwrap() / expected - 1.0).abs() < 1e-15, "{spans:?}");
        }
        assert_eq!(tick(&[1.0, 1e-13]), None);
        assert_eq!(tick(&[1.0, std::f64::consts::PI, 2f64.sqrt(), 3f64.sqrt()]), None);
    }
}
