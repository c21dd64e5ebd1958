//! Integers as bits in two's complement, each only as wide as its range needs.

use super::gates::{Bit, Gates};

/// Arithmetic is exact: a result is as wide as it must be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub low: i128,
    pub high: i128,
    /// Its values, both ends among them, differ by multiples of this.
    stride: i128,
    /// Lowest first, and none for a constant. The last is the sign if `low` is negative.
    bits: Vec<Bit>,
}

fn magnitude_width(value: i128) -> usize {
    (i128::BITS - value.max(!value).leading_zeros()) as usize
}

/// The value of the one that is constant, and the other, if just one is.
fn constant_and_other<'a>(a: &'a Word, b: &'a Word) -> Option<(i128, &'a Word)> {
    a.known().map(|value| (value, b)).xor(b.known().map(|value| (value, a)))
}

impl Word {
    pub fn constant(value: impl Into<i128>) -> Word {
        let value = value.into();
        Word { low: value, high: value, stride: 1, bits: Vec::new() }
    }

    /// Asks for each bit that is not the same throughout the range, lowest first.
    pub fn build(low: i128, high: i128, mut bit: impl FnMut(usize) -> Bit) -> Word {
        let width = magnitude_width(low).max(magnitude_width(high)) + usize::from(low < 0);
        let each = |place| if low >> place == high >> place { Bit::from(low >> place & 1 == 1) } else { bit(place) };
        Word { low, high, stride: 1, bits: (0..if low == high { 0 } else { width }).map(each).collect() }
    }

    pub fn flag(bit: Bit) -> Word {
        bit.constant().map_or_else(|| Word::build(0, 1, |_| bit), Word::constant)
    }

    pub fn known(&self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// The values that it can have, unless there are more than this many.
    pub fn values(&self, most: usize) -> Option<impl Iterator<Item = i128> + use<>> {
        let (low, stride, strides) = (self.low, self.stride, (self.high - self.low) / self.stride);
        (strides < most as i128).then(|| (0..=strides).map(move |count| low + count * stride))
    }

    pub fn bits(&self) -> &[Bit] {
        &self.bits
    }

    pub fn bit(&self, place: usize) -> Bit {
        match self.bits.last() {
            None => Bit::from(self.low >> place.min(127) & 1 == 1),
            Some(&last) => self.bits.get(place).copied().unwrap_or(if self.low < 0 { last } else { Bit::FALSE }),
        }
    }

    pub fn is_negative(&self) -> Bit {
        self.bit(usize::MAX)
    }

    /// The same integer wherever it lies in this range. Elsewhere it means nothing.
    pub fn assuming(&self, low: i128, high: i128) -> Word {
        let (least, most) = (self.low.max(low), self.high.min(high));
        match (least, most) {
            _ if least > most => Word::constant(low),
            ends if ends == (self.low, self.high) => {
                Word { stride: self.stride, ..Word::build(least, most, |place| self.bit(place)) }
            }
            _ => Word::build(least, most, |place| self.bit(place)),
        }
    }

    /// Its value, given that of each bit.
    pub fn value(&self, value_of: impl Fn(Bit) -> bool) -> i128 {
        (0..128).fold(0, |value, place| value | i128::from(value_of(self.bit(place))) << place)
    }

    /// The same bits, with the range that they could stand for.
    fn widened(&self) -> Word {
        let span = 1 << self.bits.len();
        match self.known() {
            Some(_) => self.clone(),
            None if self.low < 0 => Word { low: -span / 2, high: span / 2 - 1, stride: 1, bits: self.bits.clone() },
            None => Word { low: 0, high: span - 1, stride: 1, bits: self.bits.clone() },
        }
    }

    fn width_with(&self, other: &Word) -> usize {
        [self.low, self.high, other.low, other.high].map(magnitude_width).into_iter().fold(0, usize::max) + 1
    }
}

impl Gates {
    /// Leaves for an integer in a range, and whether they spell one.
    pub fn free_word(&mut self, low: i128, high: i128) -> (Word, Bit) {
        let word = Word::build(low, high, |_| self.leaf());
        let valid = self.is_within(&word.widened(), low, high);
        (word, valid)
    }

    pub fn select(&mut self, condition: Bit, then: &Word, otherwise: &Word) -> Word {
        match condition.constant() {
            Some(true) => then.clone(),
            Some(false) => otherwise.clone(),
            None => Word::build(then.low.min(otherwise.low), then.high.max(otherwise.high), |place| {
                self.choice(condition, then.bit(place), otherwise.bit(place))
            }),
        }
    }

    pub fn equal(&mut self, a: &Word, b: &Word) -> Bit {
        if a.high < b.low || b.high < a.low {
            return Bit::FALSE;
        }
        (0..a.width_with(b)).rev().fold(Bit::TRUE, |equal, place| {
            let differs = self.xor(a.bit(place), b.bit(place));
            self.and(equal, !differs)
        })
    }

    pub fn is(&mut self, word: &Word, value: impl Into<i128>) -> Bit {
        self.equal(word, &Word::constant(value))
    }

    pub fn less(&mut self, a: &Word, b: &Word) -> Bit {
        if a.high < b.low || a.low >= b.high {
            return Bit::from(a.high < b.low);
        }
        let width = a.width_with(b);
        (0..width).fold(Bit::FALSE, |less, place| {
            let is_sign = place + 1 == width;
            self.majority((!a.bit(place)).negated_if(is_sign), b.bit(place).negated_if(is_sign), less)
        })
    }

    pub fn is_within(&mut self, word: &Word, low: i128, high: i128) -> Bit {
        let (below, above) = (self.less(word, &Word::constant(low)), self.less(&Word::constant(high), word));
        self.and(!below, !above)
    }

    fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Bit {
        let (both, either) = (self.and(a, b), self.or(a, b));
        match both.constant().or(either.constant()) {
            Some(_) => self.choice(c, either, both),
            None => {
                let carried = self.and(c, either);
                self.or(both, carried)
            }
        }
    }

    fn ripple(&mut self, a: &Word, b: &Word, subtract: bool, low: i128, high: i128) -> Word {
        let mut carry = Bit::from(subtract);
        let stride = constant_and_other(a, b).map_or(1, |(_, other)| other.stride);
        let sum = Word::build(low, high, |place| {
            let (a, b) = (a.bit(place), b.bit(place).negated_if(subtract));
            let half = self.xor(a, b);
            let sum = self.xor(half, carry);
            carry = self.majority(a, b, carry);
            sum
        });
        Word { stride, ..sum }
    }

    pub fn add(&mut self, a: &Word, b: &Word) -> Word {
        self.ripple(a, b, false, a.low + b.low, a.high + b.high)
    }

    pub fn subtract(&mut self, a: &Word, b: &Word) -> Word {
        self.ripple(a, b, true, a.low - b.high, a.high - b.low)
    }

    fn negate_if(&mut self, condition: Bit, word: &Word) -> Word {
        let negated = self.subtract(&Word::constant(0), word);
        self.select(condition, &negated, word)
    }

    pub fn magnitude(&mut self, word: &Word) -> Word {
        self.negate_if(word.is_negative(), word).assuming(0, word.high.max(-word.low))
    }

    pub fn least(&mut self, a: &Word, b: &Word) -> Word {
        let first = self.less(a, b);
        self.select(first, a, b).assuming(i128::MIN, a.high.min(b.high))
    }

    pub fn greatest(&mut self, a: &Word, b: &Word) -> Word {
        let first = self.less(b, a);
        self.select(first, a, b).assuming(a.low.max(b.low), i128::MAX)
    }

    /// Both factors must fit in 64 bits.
    pub fn multiply(&mut self, a: &Word, b: &Word) -> Word {
        let mut corners = [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high];
        corners.sort_unstable();
        let (wide, narrow) = if a.bits.len() < b.bits.len() { (b, a) } else { (a, b) };
        let (mut product, sign) = (Word::constant(0), narrow.width_with(narrow) - 1);
        for shift in (0..=sign).filter(|&shift| narrow.bit(shift) != Bit::FALSE && corners[0] < corners[3]) {
            let term = Word::build(wide.low.min(0) << shift, wide.high.max(0) << shift, |place| {
                place.checked_sub(shift).map_or(Bit::FALSE, |place| self.and(wide.bit(place), narrow.bit(shift)))
            });
            product = if shift == sign { self.subtract(&product, &term) } else { self.add(&product, &term) };
        }
        let stride = constant_and_other(a, b).map_or(1, |(factor, other)| (factor.abs() * other.stride).max(1));
        Word { stride, ..Word::build(corners[0], corners[3], |place| product.bit(place)) }
    }

    /// The Euclidean quotient and remainder, unless the divisor is 0.
    pub fn divide(&mut self, dividend: &Word, divisor: &Word) -> (Word, Word) {
        let size = self.magnitude(divisor).assuming(1, i128::MAX);
        // With `a = -1 - n`, the quotient is `-1 - n / size`, and the remainder counts down from `size - 1`.
        let negative = dividend.is_negative();
        let (least, most) = (dividend.low.max(!dividend.high).max(0), dividend.high.max(!dividend.low));
        let natural = Word::build(least, most, |place| self.xor(dividend.bit(place), negative));
        let (mut rest, mut digits) = (Word::constant(0), vec![Bit::FALSE; 129]);
        for place in (0..magnitude_width(most)).rev() {
            let digit = Word::flag(natural.bit(place));
            let raised = Word::build(2 * rest.low + digit.low, 2 * rest.high + digit.high, |place| {
                place.checked_sub(1).map_or(digit.bit(0), |place| rest.bit(place))
            });
            digits[place] = !self.less(&raised, &size);
            let reduced = self.subtract(&raised, &size);
            rest = self.select(digits[place], &reduced, &raised).assuming(0, size.high - 1);
        }
        let ends = [dividend.low, dividend.high].map(|end| [end.div_euclid(size.low), end.div_euclid(size.high)]);
        let (low, high) = (ends[0][0].min(ends[0][1]), ends[1][0].max(ends[1][1]));
        let quotient = Word::build(low, high, |place| self.xor(digits[place], negative));
        let last = self.subtract(&size, &Word::constant(1));
        let mirrored = self.subtract(&last, &rest);
        let remainder = self.select(negative, &mirrored, &rest).assuming(0, size.high - 1);
        (self.negate_if(divisor.is_negative(), &quotient), remainder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAST: i128 = i64::MIN as i128;
    const MOST: i128 = i64::MAX as i128;
    const RANGES: [(i128, i128); 11] =
        [(0, 0), (3, 3), (-2, -2), (0, 1), (0, 6), (4, 7), (5, 9), (-4, 3), (-7, -3), (-1, 8), (LEAST, MOST)];

    fn samples((low, high): (i128, i128)) -> impl Iterator<Item = i128> + Clone {
        (-8..=9).chain([LEAST, LEAST + 1, MOST]).filter(move |value| (low..=high).contains(value))
    }

    #[test]
    fn operations_agree_with_the_machine_and_stay_in_their_ranges() {
        for (first, second) in RANGES.into_iter().flat_map(|first| RANGES.map(|second| (first, second))) {
            let mut gates = Gates::default();
            let [a, b] = [first, second].map(|(low, high)| gates.free_word(low, high).0);
            let (quotient, remainder) = gates.divide(&a, &b);
            type Oracle = fn(i128, i128) -> Option<i128>;
            let results: [(Word, Oracle); 10] = [
                (gates.add(&a, &b), i128::checked_add),
                (gates.subtract(&a, &b), i128::checked_sub),
                (gates.multiply(&a, &b), i128::checked_mul),
                (quotient, i128::checked_div_euclid),
                (remainder, i128::checked_rem_euclid),
                (gates.least(&a, &b), |a, b| Some(a.min(b))),
                (gates.greatest(&a, &b), |a, b| Some(a.max(b))),
                (gates.magnitude(&a), |a, _| Some(a.abs())),
                (Word::flag(gates.less(&a, &b)), |a, b| Some((a < b).into())),
                (Word::flag(gates.equal(&a, &b)), |a, b| Some((a == b).into())),
            ];
            for (x, y) in samples(first).flat_map(|x| samples(second).map(move |y| (x, y))) {
                let mut values = vec![false; gates.len()];
                for (word, value) in [(&a, x), (&b, y)] {
                    let free = word.bits().iter().enumerate().filter(|(_, bit)| bit.constant().is_none());
                    free.for_each(|(place, bit)| values[bit.node()] = value >> place & 1 == 1);
                }
                gates.evaluate(&mut values);
                for (index, (word, oracle)) in results.iter().enumerate() {
                    let Some(expected) = oracle(x, y) else { continue };
                    assert_eq!(word.value(|bit| bit.value(&values)), expected, "operation {index} on {x} and {y}");
                    assert!((word.low..=word.high).contains(&expected), "the range of operation {index}");
                    assert_eq!(expected.abs_diff(word.low) % word.stride as u128, 0, "the stride of operation {index}");
                }
            }
        }
    }
}
