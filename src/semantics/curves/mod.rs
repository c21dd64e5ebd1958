//! Flows and conditions that are not linear in time, as Taylor series.
//!
//! Generated code evaluates an expression on series instead of numbers. Every operation that drops terms bounds what
//! it dropped, and shortens the span over which the result is used until that is within the tolerance. A polynomial
//! solution drops nothing, so it holds for ever: that is the closed form.

mod polynomial;
mod roots;
mod solver;

pub use polynomial::Curve;
pub use solver::Progress;

use super::operation::Op;
use super::plan::{LAG, NOISE, TIE, word};
use crate::exec::Memory;
use polynomial::{Remainder, TERMS};
use solver::Solver;

/// The words of a variable that follows a curve.
pub mod variable {
    /// The time at which the curve starts.
    pub const START: usize = 0;
    /// The time at which it will be replaced.
    pub const EXPIRY: usize = 1;
    pub const CURVE: usize = 2;
    pub const WORDS: usize = CURVE + super::Curve::WORDS;
}

/// Errors this small are accepted in a value that grows from nothing, where no relative bound can be met.
const NEGLIGIBLE: f64 = 1e-40;
/// A series any closer to a singular point would overflow.
const FIRST_STEP: f64 = 1e-12;
/// `exp` of less than this is zero as far as a series can tell.
const UNDERFLOW: f64 = -690.0;

/// The evaluation that is under way.
pub struct Expansion {
    /// The error allowed in one step, as a share of the value.
    tolerance: f64,
    terms: usize,
    /// Whether spans are wanted. Early passes over a group of flows only look for coefficients.
    precise: bool,
    /// How long this evaluation's own approximations hold.
    reach: f64,
    /// How long the variables that it read hold. Whoever replaces them calls for a new evaluation.
    inputs: f64,
    solver: Option<Box<Solver>>,
    idle_solver: Option<Box<Solver>>,
}

/// The shortest step that moves time on.
fn least_step(now: f64) -> f64 {
    (4.0 * TIE * now).max(1e-20)
}

fn size_at(terms: &[f64], delay: f64) -> f64 {
    terms.iter().rev().fold(0.0, |size, coefficient| size * delay + coefficient.abs())
}

impl Expansion {
    pub fn new(tolerance: f64) -> Self {
        // The errors of many steps add up.
        let tolerance = (tolerance / 100.0).max(1e-16);
        let (reach, inputs) = (f64::INFINITY, f64::INFINITY);
        Self { tolerance, terms: TERMS, precise: true, reach, inputs, solver: None, idle_solver: None }
    }

    pub fn begin_watch(&mut self) {
        (self.terms, self.precise, self.reach, self.inputs) = (TERMS, true, f64::INFINITY, f64::INFINITY);
        if let Some(solver) = self.solver.take() {
            self.idle_solver = Some(solver);
        }
    }

    /// The delay after which the evaluation must be repeated, unless a change of its inputs comes first.
    pub fn end_watch(&self, now: f64) -> f64 {
        if self.reach < self.inputs { self.reach.max(least_step(now)) } else { f64::INFINITY }
    }

    fn span(&self) -> f64 {
        self.reach.min(self.inputs)
    }

    /// Shortens the reach until the remainder is within the tolerance of `scale`.
    fn bound(&mut self, remainder: &Remainder, scale: &Curve) {
        let Some(first) = remainder.iter().position(|&term| term != 0.0) else { return };
        let decaying = scale.c[0] * scale.c[1] < 0.0;
        let floor = if decaying { f64::MIN_POSITIVE } else { NEGLIGIBLE };
        let excess = |delay: f64| {
            size_at(&remainder[first..], delay) * delay.powi(first as i32)
                / (self.tolerance * size_at(scale.terms(), delay) + floor)
        };
        if self.reach.is_finite() && excess(self.reach) <= 1.0 {
            return;
        }
        let balance = |allowed: f64, power: usize| (allowed / remainder[first]).powf(1.0 / (first - power) as f64);
        let leading = (0..scale.len.min(first)).filter(|&k| scale.c[k] != 0.0).take(2);
        let guess = leading.map(|k| balance(self.tolerance * scale.c[k].abs(), k)).reduce(f64::max);
        let mut reach = guess.unwrap_or_else(|| balance(floor, 0)).min(self.reach).min(f64::MAX);
        while reach > f64::MIN_POSITIVE {
            match excess(reach) {
                ..=1.0 => break,
                ..=3.0 => reach *= 0.9,
                ..=1e4 => reach *= 0.7,
                _ => reach *= 0.4,
            }
        }
        self.reach = if reach.is_nan() { 0.0 } else { reach };
    }

    /// As [`Self::bound`], for a result whose derivative is off by the sum of the products' tails.
    fn bound_integral(&mut self, products: &[(&Curve, &Curve, f64)], scale: &Curve) {
        if self.precise {
            let mut remainder = [0.0; 2 * TERMS];
            products.iter().for_each(|(a, b, k)| a.add_product_tail(b, TERMS - 1, *k / TERMS as f64, &mut remainder));
            remainder.rotate_right(1);
            self.bound(&remainder, scale);
        }
    }

    fn bound_product(&mut self, a: &Curve, b: &Curve, product: &Curve) {
        if self.precise && a.len + b.len > TERMS + 1 {
            let mut remainder = [0.0; 2 * TERMS];
            a.add_product_tail(b, TERMS, 1.0, &mut remainder);
            self.bound(&remainder, product);
        }
    }

    /// Gives a variable's value and its size, and writes its curve unless `into` is 0.
    #[inline]
    pub fn load(&mut self, memory: &mut Memory, into: usize, address: usize) -> (f64, f64) {
        let now = memory.real(word::NOW);
        let curve = Curve::read(memory, address + variable::CURVE);
        let elapsed = now - memory.real(address + variable::START);
        if into != 0 {
            curve.shifted(elapsed).write(memory, into);
            self.inputs = self.inputs.min(memory.real(address + variable::EXPIRY) - now);
        }
        let (value, slope, size) =
            if elapsed == 0.0 { (curve.c[0], curve.c[1], curve.c[0].abs()) } else { curve.probe(elapsed) };
        (value, size + LAG * slope.abs() * now)
    }

    /// Makes a variable constant from now on.
    pub fn set(memory: &mut Memory, address: usize, value: f64) {
        memory[address + variable::START] = memory[word::NOW];
        memory.set_real(address + variable::EXPIRY, f64::INFINITY);
        Curve::line(value, 0.0).write(memory, address + variable::CURVE);
    }

    pub fn multiply(&mut self, a: &Curve, b: &Curve) -> Curve {
        let product = a.times(b, self.terms);
        self.bound_product(a, b, &product);
        product
    }

    pub fn divide(&mut self, a: &Curve, b: &Curve) -> Curve {
        let quotient = a.over(b, self.terms);
        self.bound_product(&quotient, b, a);
        quotient
    }

    /// `function` of a curve, given its value now.
    pub fn function(&mut self, function: Op, curve: &Curve, value: f64, now: f64) -> Curve {
        if curve.is_constant() {
            return Curve::line(value, 0.0);
        }
        let slope = curve.derivative();
        match function {
            Op::Exp if curve.c[0] < UNDERFLOW - 10.0 => {
                self.stop_at_root(&curve.scaled(-1.0, UNDERFLOW - curve.c[0]));
                Curve::line(value, 0.0)
            }
            Op::Exp => {
                let result = curve.exp(value, self.terms);
                self.bound_integral(&[(&slope, &result, 1.0)], &result);
                result
            }
            Op::Ln if !value.is_finite() => self.singular(value, now),
            Op::Ln => {
                let rate = slope.over(curve, self.terms.min(TERMS - 1));
                let result = rate.integral(value, self.terms);
                self.bound_integral(&[(&rate, curve, 1.0 / curve.c[0])], &result);
                result
            }
            _ => {
                let (sin, cos) = curve.sin_cos(self.terms);
                self.bound_integral(&[(&slope, &sin, 1.0), (&slope, &cos, 1.0)], &Curve::line(1.0, 0.0));
                match function {
                    Op::Sin => sin,
                    Op::Cos => cos,
                    _ => self.divide(&sin, &cos),
                }
            }
        }
    }

    pub fn power(&mut self, base: &Curve, exponent: f64, value: f64, now: f64) -> Curve {
        if base.is_constant() || exponent == 0.0 {
            return Curve::line(value, 0.0);
        }
        if exponent.fract() == 0.0 && (1.0..=64.0).contains(&exponent) {
            return (1..exponent as u32).fold(*base, |product, _| self.multiply(&product, base));
        }
        if value == 0.0 || base.c[0] == 0.0 {
            return self.singular(value, now);
        }
        let result = base.power(exponent, value, self.terms);
        let k = 1.0 / base.c[0];
        self.bound_integral(&[(&result.derivative(), base, k), (&base.derivative(), &result, exponent * k)], &result);
        // The series of the root of a square carries on below zero, where the root does not.
        self.stop_at_root(&result.scaled(value.signum(), value.abs()));
        result
    }

    /// There is no series at this point, so step off it. Steps then grow with the distance.
    fn singular(&mut self, value: f64, now: f64) -> Curve {
        self.reach = self.reach.min((16.0 * least_step(now)).max(FIRST_STEP));
        Curve::line(value, 0.0)
    }

    fn stop_at_root(&mut self, positive: &Curve) {
        if self.precise {
            self.reach = self.reach.min(roots::first_touch(*positive, NOISE * positive.c[0], self.span()));
        }
    }

    /// The sign of the curve at `address` just after now, and how long it lasts.
    pub fn sign(&mut self, memory: &Memory, address: usize, noise: f64) -> (i64, f64) {
        let curve = Curve::read(memory, address);
        let span = self.span();
        if curve.c[0].abs() <= noise
            && let Some(solver) = &mut self.solver
        {
            // Every pass must reach the same sign, so the span, which only the last one knows, is left out.
            let (sign, lasts) = roots::sign_after(&curve, noise, f64::INFINITY);
            return (solver.steady(address, sign), lasts);
        }
        if !self.precise {
            return (curve.c[0].signum() as i64, f64::INFINITY);
        }
        let (sign, lasts) = roots::sign_after(&curve, noise, span);
        // An approximate root could lie past the true one. Stop just short, where a new series is exact.
        let approximate = self.solver.is_none() && lasts > self.reach / 128.0;
        (sign, if approximate { lasts * (1.0 - 1.0 / 1024.0) } else { lasts })
    }

    /// The delay after which the integral of `rate` reaches `budget`, if that is within the span.
    pub fn hazard(&mut self, rate: &Curve, budget: f64) -> f64 {
        let left = rate.scaled(-1.0, -rate.c[0]).integral(budget, TERMS);
        self.bound_integral(&[(rate, &Curve::line(1.0, 0.0), 1.0)], &left.scaled(1.0, 1.0));
        roots::first_touch(left, NOISE * budget, self.span())
    }
}
