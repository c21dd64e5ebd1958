//! Sums of curves, kept up to date by differences.

use super::polynomial::Curve;
use super::{Expansion, store, stored};
use crate::exec::Memory;
use crate::semantics::plan::word;

/// A total is a variable, followed by what tells when rounding may have spoiled it. All zeros are an empty total.
pub mod total {
    use crate::semantics::curves::{Curve, variable};

    /// When it was added up.
    pub const SINCE: usize = variable::WORDS;
    /// How many more replacements it can take.
    pub const CREDIT: usize = SINCE + 1;
    /// The greatest coefficients that have passed through it. Their rounding grows with time as they would.
    pub const PEAKS: usize = SINCE + 2;
    pub const WORDS: usize = PEAKS + Curve::WORDS;
}

/// A total this much smaller than what has passed through it has lost too many digits.
const MAX_CANCELLATION: f64 = 256.0;
const CREDIT_PER_TERM: u64 = 4;

impl Expansion {
    /// Starts the evaluation of a term, which may be in the midst of another evaluation.
    pub fn begin_term(&mut self) {
        self.before_term = (self.tape.series.len(), std::mem::replace(&mut self.inputs, f64::INFINITY));
    }

    /// Ends that evaluation, and puts its result in the place of the term kept at `home`, or with `fresh` adds it.
    /// Gives whether the total can still be trusted.
    pub fn end_term(&mut self, memory: &mut Memory, address: usize, home: usize, node: usize, fresh: bool) -> bool {
        let now = memory.real(word::NOW);
        let new = self.series(node, now);
        let span = std::mem::replace(&mut self.inputs, self.before_term.1);
        self.tape.series.truncate(self.before_term.0);
        let current = |address| {
            let (curve, elapsed) = stored(memory, address);
            curve.shifted(elapsed)
        };
        let (old, sum) = (if fresh { Curve::default() } else { current(home) }, current(address));
        let sum = Curve::new(std::array::from_fn(|k| sum.c[k] + (new.c[k] - old.c[k])));
        store(memory, home, &new, now + span);
        // The newest term will be replaced by its expiry at the latest, and the total's readers will hear of that.
        store(memory, address, &sum, now + span);

        let mut peaks = Curve::read(memory, address + total::PEAKS);
        peaks.len = peaks.len.max(sum.len).max(new.len);
        for (k, peak) in peaks.c.iter_mut().enumerate() {
            *peak = peak.max(sum.c[k].abs()).max(new.c[k].abs());
        }
        peaks.write(memory, address + total::PEAKS);
        if fresh {
            memory.set_real(address + total::SINCE, now);
            memory[address + total::CREDIT] += CREDIT_PER_TERM;
            return true;
        }
        let credit = memory[address + total::CREDIT];
        memory[address + total::CREDIT] = credit.saturating_sub(1);
        // A total whose last moving term has stopped would go on drifting by the rounding that this left.
        let stilled = (1..old.len).any(|k| sum.c[k].abs() * 1e9 < old.c[k].abs());
        credit > 0
            && !stilled
            && peaks.size_at(now - memory.real(address + total::SINCE)) <= MAX_CANCELLATION * sum.c[0].abs()
    }
}
