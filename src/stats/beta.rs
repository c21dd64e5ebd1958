//! The Beta distribution and the binomial divergence, accurate for huge counts and far tails.

use std::f64::consts::TAU;

use cdflib::special::{beta_inc, gamma_log};

/// A probability with its complement, so that mirroring a tiny one loses no digits.
#[derive(Clone, Copy, Debug)]
pub(super) struct Chance {
    pub value: f64,
    pub complement: f64,
}

impl Chance {
    /// Values outside [0, 1] are moved to the nearer end.
    pub fn new(value: f64) -> Self {
        let value = value.clamp(0.0, 1.0);
        Self { value, complement: 1.0 - value }
    }

    pub fn mirrored(self) -> Self {
        Self { value: self.complement, complement: self.value }
    }
}

/// n · KL(x/n ‖ t): the log-likelihood ratio of the observed proportion against `t`.
pub(super) fn divergence(successes: f64, failures: f64, t: Chance) -> f64 {
    // The two excesses sum to zero. Taking each from its own term avoids cancellation.
    let term = |observed: f64, expected: f64| {
        if observed == 0.0 {
            return expected;
        }
        let excess = observed - expected;
        let ln_ratio =
            if excess.abs() < 0.5 * expected { (excess / expected).ln_1p() } else { (observed / expected).ln() };
        observed * ln_ratio - excess
    };
    let total = successes + failures;
    term(successes, total * t.value) + term(failures, total * t.complement)
}

/// The distribution Beta(a, b).
#[derive(Clone, Copy, Debug)]
pub(super) struct Beta {
    pub a: f64,
    pub b: f64,
}

impl Beta {
    pub const UNIFORM: Self = Self { a: 1.0, b: 1.0 };
    /// The prior that leaves most posterior mass below any point, of all with a, b ≤ 1. That mass
    /// is the binomial probability of at least as many successes as were seen.
    pub const PESSIMISTIC: Self = Self { a: 0.0, b: 1.0 };

    /// The posterior after so many successes and failures.
    pub fn updated(self, (successes, failures): (f64, f64)) -> Self {
        Self { a: self.a + successes, b: self.b + failures }
    }

    pub fn mirrored(self) -> Self {
        Self { a: self.b, b: self.a }
    }

    pub fn mean(self) -> f64 {
        self.a / (self.a + self.b)
    }

    /// The mass strictly below `t`.
    pub fn mass_below(self, t: Chance) -> f64 {
        if t.value == 0.0 {
            return 0.0;
        }
        beta_inc(self.a, self.b, t.value, t.complement).0
    }

    /// The logarithm of the mass below `t`, also where that mass underflows. Needs a, b > 0.
    pub fn ln_mass_below(self, t: Chance) -> f64 {
        const FAR_TAIL: f64 = 1e-30;
        let mass = self.mass_below(t);
        if mass > FAR_TAIL {
            return mass.ln();
        }
        self.ln_kernel(t) + (self.tail_fraction(t.value) / self.a).ln()
    }

    /// The logarithm of the mass above `t`.
    pub fn ln_mass_above(self, t: Chance) -> f64 {
        self.mirrored().ln_mass_below(t.mirrored())
    }

    /// ln(tᵃ (1 − t)ᵇ / B(a, b)), with the large terms of Stirling's formula cancelled beforehand.
    pub fn ln_kernel(self, t: Chance) -> f64 {
        let Self { a, b } = self;
        let remainders = stirling_remainder(a + b) - stirling_remainder(a) - stirling_remainder(b);
        0.5 * (a * b / (TAU * (a + b))).ln() + remainders - divergence(a, b, t)
    }

    /// The continued fraction of the lower tail, by Lentz's method. Far out it needs few terms.
    fn tail_fraction(self, t: f64) -> f64 {
        const MOST_TERMS: u32 = 200;
        let Self { a, b } = self;
        let mut numerator_ratio = 1.0;
        let mut denominator_ratio = 1.0 / (1.0 - (a + b) * t / (a + 1.0));
        let mut fraction = denominator_ratio;
        for m in (1..=MOST_TERMS).map(f64::from) {
            let k = a + 2.0 * m;
            let even = m * (b - m) * t / (k * (k - 1.0));
            let odd = -(a + m) * (a + b + m) * t / (k * (k + 1.0));
            for coefficient in [even, odd] {
                numerator_ratio = 1.0 + coefficient / numerator_ratio;
                denominator_ratio = 1.0 / (1.0 + coefficient * denominator_ratio);
                fraction *= numerator_ratio * denominator_ratio;
            }
            if (numerator_ratio * denominator_ratio - 1.0).abs() < 1e-14 {
                break;
            }
        }
        fraction
    }
}

/// ln Γ(z) less Stirling's approximation of it.
fn stirling_remainder(z: f64) -> f64 {
    if z < 20.0 {
        return gamma_log(z) - ((z - 0.5) * z.ln() - z + 0.5 * TAU.ln());
    }
    let w = 1.0 / (z * z);
    (1.0 / 12.0 - w * (1.0 / 360.0 - w * (1.0 / 1260.0 - w / 1680.0))) / z
}
