//! How far ahead a truncated series can be trusted.
//!
//! Each recurrence satisfies its defining equation except for the tail of a product, so that tail bounds its error.

use super::polynomial::{Curve, TERMS};
use super::tape::{Node, Step};
use super::{Expansion, FIRST_STEP, OVERFLOW, least_step, roots};
use crate::semantics::plan::NOISE;

/// Errors this small are accepted in a value that grows from nothing, where no relative bound can be met.
const NEGLIGIBLE: f64 = 1e-40;
/// `exp` of less than this is zero as far as a series can tell.
const UNDERFLOW: f64 = -690.0;
/// The error allowed in a step that is too long and cannot be shortened.
const FORCED_ERROR: f64 = 1e-8;

/// Roughly `x` to the power `-1 / TERMS`, from the exponent's bits.
fn inverse_root(x: f64) -> f64 {
    let one = 1f64.to_bits() as i64;
    f64::from_bits((one - (x.to_bits() as i64 - one) / TERMS as i64) as u64)
}

fn floor_of(curve: &Curve) -> f64 {
    let decaying = curve.c[0] != 0.0 && curve.c[0].signum() * curve.c[1] < 0.0;
    if decaying { f64::MIN_POSITIVE } else { NEGLIGIBLE }
}

/// Whether a variable is wrong after a step beyond its reach.
///
/// Such a step is in order where a switch is all but reached, or a tank all but empty: little happens in it.
pub(super) fn is_spoilt_by(step: f64, curve: &Curve, peak: f64) -> bool {
    let ([value, slope, .., high, highest], size) = (curve.c, curve.size_at(step));
    let bend = size - value.abs() - slope.abs() * step;
    // A decay shows in any unit: its terms alternate, unlike those of an arrival at a singular point.
    let diverges =
        high * highest < 0.0 && highest.abs() * step.powi(TERMS as i32 - 1) > FORCED_ERROR * size + NEGLIGIBLE;
    diverges || bend > FORCED_ERROR * peak.max(1.0)
}

impl Expansion {
    /// Shortens the reach until `error` there is within the tolerance of `scale`, or below `floor`.
    #[inline]
    fn bound(&mut self, scale: &Curve, floor: f64, error: impl Fn(f64) -> f64) {
        let mut ceiling = self.reach.min(f64::MAX);
        let mut reach = if self.reach.is_finite() { self.reach } else { 1.0 };
        while reach > f64::MIN_POSITIVE {
            let excess = error(reach) / (self.tolerance * scale.size_at(reach) + floor);
            if excess <= 1.0 && (excess > 0.03 || reach >= ceiling) {
                break;
            } else if excess > 1.0 || excess.is_nan() {
                ceiling = 0.9 * reach;
            }
            reach = (reach * 0.9 * inverse_root(if excess < 1e100 { excess.max(1e-100) } else { 1e100 })).min(ceiling);
        }
        self.reach = reach;
    }

    fn bound_product(&mut self, a: &Curve, b: &Curve, product: &Curve) {
        if a.len + b.len > TERMS + 1 {
            self.bound(product, floor_of(product), |delay| a.product_tail::<TERMS>(b, delay));
        }
    }

    /// For a result whose derivative is off by the sum of the products' tails.
    fn bound_integral<const N: usize>(&mut self, products: [(&Curve, &Curve, f64); N], result: &Curve) {
        if products.iter().any(|(a, b, _)| a.len + b.len > TERMS) {
            let tails = |delay| {
                products.iter().map(|(a, b, k)| k.abs() * a.product_tail::<{ TERMS - 1 }>(b, delay)).sum::<f64>()
            };
            // The far foot of a pulse is tiny, and must be followed all the same.
            self.bound(result, f64::MIN_POSITIVE, |delay| tails(delay) * delay / TERMS as f64);
        }
    }

    /// For the integral of a curve, which leaves out the term that its last coefficient gives.
    pub(super) fn bound_last_term(&mut self, last: f64, scale: &Curve) {
        if last != 0.0 {
            self.bound(scale, floor_of(scale), |delay| last.abs() / TERMS as f64 * delay.powi(TERMS as i32));
        }
    }

    fn stop_at_root(&mut self, positive: &Curve) {
        self.reach = self.reach.min(roots::first_touch(*positive, NOISE * positive.c[0], self.span()));
    }

    /// Shortens the reach to what each of the steps allows, and takes them off the tape.
    pub(super) fn bound_steps(&mut self, now: f64) {
        for index in 0..self.tape.steps.len() {
            match self.tape.steps[index] {
                (_, Step::Sum(..)) => {}
                (node, step) => self.bound_step(node, step, now),
            }
        }
        self.tape.steps.clear();
    }

    fn bound_step(&mut self, node: Node, step: Step, now: f64) {
        let result = &self.tape.curve(node);
        match step {
            Step::Sum(..) => {}
            Step::Product(a, b) => self.bound_product(&self.tape.curve(a), &self.tape.curve(b), result),
            Step::Quotient(a, b) => self.bound_product(result, &self.tape.curve(b), &self.tape.curve(a)),
            Step::Exp(a) if self.tape.value(a) < UNDERFLOW - 10.0 => {
                self.stop_at_root(&self.tape.curve(a).scaled(-1.0, UNDERFLOW - self.tape.value(a)))
            }
            Step::Exp(a) => self.bound_integral([(&self.tape.curve(a).derivative(), result, 1.0)], result),
            Step::Ln(a) => {
                self.bound_integral([(&result.derivative(), &self.tape.curve(a), 1.0 / self.tape.value(a))], result)
            }
            Step::Sine(a) => {
                let (slope, cosine) = (&self.tape.curve(a).derivative(), &self.tape.curve(node + 1));
                self.bound_integral([(slope, result, 1.0), (slope, cosine, 1.0)], &Curve::line(1.0, 0.0));
            }
            Step::Power(a, exponent) => {
                let (base, k) = (&self.tape.curve(a), 1.0 / self.tape.value(a));
                if exponent == 0.5 {
                    self.bound_product(result, result, base);
                } else {
                    let products = [(&result.derivative(), base, k), (&base.derivative(), result, exponent * k)];
                    self.bound_integral(products, result);
                }
                // The series of the root of a square carries on below zero, where the root does not.
                self.stop_at_root(&result.scaled(result.c[0].signum(), result.c[0].abs()));
            }
            Step::Huge(a) => {
                // Look again when it has come back, or has become infinite.
                let exponent = self.tape.curve(a);
                self.stop_at_root(&exponent.scaled(1.0, exponent.c[0] - (OVERFLOW - 10.0)));
                if result.c[0].is_finite() {
                    self.stop_at_root(&exponent.scaled(-1.0, f64::MAX.ln() + 1.0 - exponent.c[0]));
                }
            }
            Step::Singular(a) if self.tape.curve(a).is_constant() => {}
            // Step off the point. Steps then grow with the distance from it.
            Step::Singular(_) => self.reach = self.reach.min((16.0 * least_step(now)).max(FIRST_STEP)),
        }
    }
}
