//! Polynomials in the time from now.

/// Coefficients kept of a series.
pub const TERMS: usize = 12;

pub type Terms = [f64; TERMS];

/// Coefficients from `len` on are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Curve {
    pub len: usize,
    pub c: Terms,
}

/// A polynomial's value by Estrin's scheme, whose operations need not wait for one another as Horner's do.
#[inline(always)]
fn in_pairs(c: Terms, x: f64) -> f64 {
    let (square, pair) = (x * x, |k: usize| c[k] + c[k + 1] * x);
    let (fourth, four) = (square * square, |k: usize| pair(k) + pair(k + 2) * square);
    four(0) + (four(4) + four(8) * fourth) * fourth
}

impl Curve {
    /// The length, then the coefficients.
    pub const WORDS: usize = TERMS + 1;

    #[inline]
    pub fn new(c: Terms) -> Self {
        Self { len: c.iter().rposition(|&coefficient| coefficient != 0.0).map_or(1, |last| last + 1), c }
    }

    #[inline]
    pub fn line(value: f64, slope: f64) -> Self {
        let mut c = [0.0; TERMS];
        (c[0], c[1]) = (value, slope);
        Self { len: 1 + usize::from(slope != 0.0), c }
    }

    #[inline]
    pub fn read(memory: &[u64], address: usize) -> Self {
        let words = &memory[address..address + Self::WORDS];
        Self { len: (words[0] as usize).min(TERMS), c: std::array::from_fn(|k| f64::from_bits(words[k + 1])) }
    }

    #[inline]
    pub fn write(&self, memory: &mut [u64], address: usize) {
        let words = &mut memory[address..address + Self::WORDS];
        words[0] = self.len as u64;
        words[1..].iter_mut().zip(&self.c).for_each(|(word, coefficient)| *word = coefficient.to_bits());
    }

    #[inline]
    pub fn terms(&self) -> &[f64] {
        &self.c[..self.len]
    }

    pub fn is_constant(&self) -> bool {
        self.len <= 1
    }

    /// `k self`, moved to start at `value`.
    #[inline]
    pub fn scaled(&self, k: f64, value: f64) -> Self {
        if self.is_constant() || k == 0.0 {
            return Self::line(value, 0.0);
        }
        let mut c = self.c.map(|coefficient| k * coefficient);
        c[0] = value;
        Self { len: self.len, c }
    }

    /// The same curve, seen from `delay` later.
    #[inline]
    pub fn shifted(mut self, delay: f64) -> Self {
        // Passes of a constant length unroll, and then overlap.
        #[inline(always)]
        fn pass<const FROM: usize, const LEN: usize>(c: &mut Terms, delay: f64) {
            for k in (FROM..LEN - 1).rev() {
                c[k] += delay * c[k + 1];
            }
        }
        macro_rules! passes {
            ($($from:literal)*; $len:expr) => {{
                const { assert!([$($from),*].len() + 1 == $len) };
                $(pass::<$from, $len>(&mut self.c, delay);)*
            }};
        }
        match self.len {
            _ if delay == 0.0 => {}
            0 | 1 => {}
            2 | 3 => passes!(0 1; 3),
            _ => passes!(0 1 2 3 4 5 6 7 8 9 10; TERMS),
        }
        self
    }

    /// Whether the curve is long, and the powers of the delay stay within range.
    #[inline(always)]
    fn suits_pairs(&self, delay: f64) -> bool {
        self.len > 4 && (1e-30..1e30).contains(&delay)
    }

    /// The value and slope after `delay`, and the size of the terms that make up the value.
    #[inline(always)]
    pub fn probe(&self, delay: f64) -> (f64, f64, f64) {
        if self.suits_pairs(delay) {
            return (in_pairs(self.c, delay), in_pairs(self.derivative().c, delay), self.size_at(delay.abs()));
        }
        self.terms().iter().rev().fold((0.0, 0.0, 0.0), |(value, slope, size), &coefficient| {
            (value * delay + coefficient, slope * delay + value, size * delay.abs() + coefficient.abs())
        })
    }

    /// The sum of the terms' magnitudes after `delay`.
    #[inline(always)]
    pub fn size_at(&self, delay: f64) -> f64 {
        if self.suits_pairs(delay) {
            return in_pairs(self.c.map(f64::abs), delay);
        }
        self.terms().iter().rev().fold(0.0, |size, coefficient| size * delay + coefficient.abs())
    }

    #[inline(always)]
    pub fn derivative(&self) -> Self {
        let c = std::array::from_fn(|k| self.c.get(k + 1).map_or(0.0, |next| next * (k + 1) as f64));
        Self { len: self.len.saturating_sub(1), c }
    }

    /// The integral that starts at `value`, without its last term.
    pub fn integral(&self, value: f64) -> Self {
        Self::new(std::array::from_fn(|k| if k == 0 { value } else { self.c[k - 1] / k as f64 }))
    }

    /// The size, after `delay`, of the product's terms from the power `FROM` on.
    #[inline]
    pub fn product_tail<const FROM: usize>(&self, other: &Curve, delay: f64) -> f64 {
        // Each of this curve's terms meets one more of the other's than the last did.
        let (mut partners, mut tail) = (0.0, 0.0);
        for k in FROM + 1 - TERMS..TERMS {
            partners = partners * delay + other.c[FROM - k].abs();
            tail += self.c[k].abs() * partners;
        }
        tail * delay.powi(FROM as i32)
    }
}
