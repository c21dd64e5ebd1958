//! Truncated power series in the time from now.

/// Coefficients kept of a series.
pub const TERMS: usize = 12;

/// Coefficients from `len` on are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Curve {
    pub len: usize,
    pub c: [f64; TERMS],
}

/// Bounds on the coefficients that a truncated result leaves out, by power.
pub type Remainder = [f64; 2 * TERMS];

impl Curve {
    /// The length, then the coefficients.
    pub const WORDS: usize = TERMS + 1;

    #[inline]
    pub fn read(memory: &[u64], address: usize) -> Self {
        let words = &memory[address..address + Self::WORDS];
        Self { len: (words[0] as usize).min(TERMS), c: std::array::from_fn(|k| f64::from_bits(words[k + 1])) }
    }

    #[inline]
    pub fn write(&self, memory: &mut [u64], address: usize) {
        let words = &mut memory[address..address + Self::WORDS];
        words[0] = self.len as u64;
        words[1..].copy_from_slice(&self.c.map(f64::to_bits));
    }

    pub fn line(value: f64, slope: f64) -> Self {
        let mut c = [0.0; TERMS];
        (c[0], c[1]) = (value, slope);
        Self::trimmed(c, 2)
    }

    #[inline]
    pub fn trimmed(c: [f64; TERMS], mut len: usize) -> Self {
        while len > 1 && c[len - 1] == 0.0 {
            len -= 1;
        }
        Self { len, c }
    }

    #[inline]
    pub fn terms(&self) -> &[f64] {
        &self.c[..self.len]
    }

    pub fn is_constant(&self) -> bool {
        self.len <= 1
    }

    /// `self + k other`.
    #[inline]
    pub fn plus(&self, k: f64, other: &Curve) -> Self {
        Self::trimmed(std::array::from_fn(|i| self.c[i] + k * other.c[i]), self.len.max(other.len))
    }

    /// `k self`, moved to start at `value`.
    #[inline]
    pub fn scaled(&self, k: f64, value: f64) -> Self {
        let mut c = if self.is_constant() { [0.0; TERMS] } else { self.c.map(|coefficient| k * coefficient) };
        c[0] = value;
        Self::trimmed(c, self.len.max(1))
    }

    /// The same curve, seen from `delay` later.
    #[inline]
    pub fn shifted(mut self, delay: f64) -> Self {
        if delay != 0.0 {
            for done in 1..self.len {
                for k in (done..self.len).rev() {
                    self.c[k - 1] += delay * self.c[k];
                }
            }
        }
        self
    }

    /// The value and slope after `delay`, and the size of the terms that make up the value.
    #[inline]
    pub fn probe(&self, delay: f64) -> (f64, f64, f64) {
        self.terms().iter().rev().fold((0.0, 0.0, 0.0), |(value, slope, size), &coefficient| {
            (value * delay + coefficient, slope * delay + value, size * delay.abs() + coefficient.abs())
        })
    }

    pub fn derivative(&self) -> Self {
        let c = std::array::from_fn(|k| self.c.get(k + 1).map_or(0.0, |next| next * (k + 1) as f64));
        Self { len: self.len.saturating_sub(1), c }
    }

    /// The integral that starts at `value`, to `terms` terms.
    #[inline]
    pub fn integral(&self, value: f64, terms: usize) -> Self {
        let len = terms.min(self.len + 1);
        let mut c: [f64; TERMS] =
            std::array::from_fn(|k| if (1..len).contains(&k) { self.c[k - 1] * RECIPROCALS[k] } else { 0.0 });
        c[0] = value;
        Self::trimmed(c, len)
    }

    pub fn times(&self, other: &Curve, terms: usize) -> Self {
        let len = terms.min((self.len + other.len).saturating_sub(1));
        let mut c = [0.0; TERMS];
        for (i, a) in self.terms().iter().enumerate().take(len) {
            for (sum, b) in c[i..len].iter_mut().zip(other.terms()) {
                *sum += a * b;
            }
        }
        Self::trimmed(c, len)
    }

    /// Adds `k` times the size of the product's terms from the power `from` on.
    pub fn add_product_tail(&self, other: &Curve, from: usize, k: f64, remainder: &mut Remainder) {
        for (i, a) in self.terms().iter().enumerate() {
            for j in from.saturating_sub(i)..other.len {
                remainder[i + j] += (k * a * other.c[j]).abs();
            }
        }
    }

    pub fn over(&self, divisor: &Curve, terms: usize) -> Self {
        let mut c = [0.0; TERMS];
        for k in 0..terms {
            let known: f64 = (1..divisor.len.min(k + 1)).map(|j| divisor.c[j] * c[k - j]).sum();
            c[k] = (self.c[k] - known) / divisor.c[0];
        }
        Self::trimmed(c, terms)
    }

    /// The `k`th coefficient of the integral of `self' · factor`.
    fn chain(&self, factor: &[f64; TERMS], k: usize) -> f64 {
        (1..self.len.min(k + 1)).map(|j| j as f64 * self.c[j] * factor[k - j]).sum::<f64>() * RECIPROCALS[k]
    }

    pub fn exp(&self, value: f64, terms: usize) -> Self {
        let mut c = Self::line(value, 0.0).c;
        for k in 1..terms {
            c[k] = self.chain(&c, k);
        }
        Self::trimmed(c, terms)
    }

    pub fn sin_cos(&self, terms: usize) -> (Self, Self) {
        let (mut sin, mut cos) = ([0.0; TERMS], [0.0; TERMS]);
        (sin[0], cos[0]) = self.c[0].sin_cos();
        for k in 1..terms {
            (sin[k], cos[k]) = (self.chain(&cos, k), -self.chain(&sin, k));
        }
        (Self::trimmed(sin, terms), Self::trimmed(cos, terms))
    }

    /// This curve, which must not start at zero, to a power.
    pub fn power(&self, exponent: f64, value: f64, terms: usize) -> Self {
        let mut c = Self::line(value, 0.0).c;
        for k in 1..terms {
            let term = |j: usize| (exponent * j as f64 - (k - j) as f64) * self.c[j] * c[k - j];
            c[k] = (1..self.len.min(k + 1)).map(term).sum::<f64>() * RECIPROCALS[k] / self.c[0];
        }
        Self::trimmed(c, terms)
    }
}

const RECIPROCALS: [f64; TERMS] = {
    let mut reciprocals = [0.0; TERMS];
    let mut k = 1;
    while k < TERMS {
        reciprocals[k] = 1.0 / k as f64;
        k += 1;
    }
    reciprocals
};
