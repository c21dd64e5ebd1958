//! Flows and conditions that are not linear in time, as Taylor series.
//!
//! Generated code evaluates an expression once, and records on a tape how its series follow from one another. Each
//! operation that drops terms shortens the span over which the result is used, until what it dropped is within the
//! tolerance. A polynomial solution drops nothing, so it holds for ever: that is the closed form.

mod accuracy;
mod polynomial;
mod roots;
mod solver;
mod sums;
mod tape;

pub use polynomial::{Curve, TERMS};
pub use solver::Progress;
pub use sums::total;
pub use tape::View;

use super::operation::Op;
use super::plan::{LAG, NOISE, TIE, word};
use crate::exec::Memory;
use solver::Group;
use tape::{Node, Step, Tape};

/// The words of a variable that follows a curve.
pub mod variable {
    /// The time at which the curve starts.
    pub const START: usize = 0;
    /// The time at which it will be replaced.
    pub const EXPIRY: usize = 1;
    /// One more than its node on the tape, while its group is being solved.
    pub const NODE: usize = 2;
    /// Its size at the start. A value that comes to rest there keeps the error of that rounded time.
    pub const RESIDUE: usize = 3;
    /// The greatest magnitude that a step has started from.
    pub const PEAK: usize = 4;
    pub const CURVE: usize = 5;
    pub const WORDS: usize = CURVE + super::Curve::WORDS;
}

/// The evaluation that is under way.
#[derive(Default)]
pub struct Expansion {
    /// The error allowed in one step, as a share of the value.
    tolerance: f64,
    tape: Tape,
    /// How long this evaluation's own approximations hold.
    reach: f64,
    /// How long the variables that it read hold. Whoever replaces them calls for a new evaluation.
    inputs: f64,
    /// The length of the tape and the span of the inputs before the term of a sum that is being evaluated.
    before_term: (usize, f64),
    /// Whether this is a group of flows, whose series depend on one another and are known only at the end.
    solving: bool,
    group: Group,
}

/// A series any closer to a singular point would overflow.
pub const FIRST_STEP: f64 = 1e-12;

/// The series of `exp` of more than this would overflow.
pub const OVERFLOW: f64 = 460.0;

/// The shortest step that moves time on.
fn least_step(now: f64) -> f64 {
    (4.0 * TIE * now).max(1e-20)
}

/// A variable's curve, and the time since it started.
#[inline]
fn stored(memory: &Memory, address: usize) -> (Curve, f64) {
    (Curve::read(memory, address + variable::CURVE), memory.real(word::NOW) - memory.real(address + variable::START))
}

/// Gives a variable a curve that starts now.
#[inline]
pub fn store(memory: &mut Memory, address: usize, curve: &Curve, expiry: f64) {
    memory[address + variable::START] = memory[word::NOW];
    memory.set_real(address + variable::EXPIRY, expiry);
    memory[address + variable::NODE] = 0;
    memory[address + variable::RESIDUE] = 0;
    curve.write(memory, address + variable::CURVE);
}

/// A variable's value now, and the size of the terms behind it.
#[inline]
pub fn value_now(memory: &Memory, address: usize) -> (f64, f64) {
    let (curve, elapsed) = stored(memory, address);
    let (value, slope, size) =
        if elapsed == 0.0 { (curve.c[0], curve.c[1], curve.c[0].abs()) } else { curve.probe(elapsed) };
    (value, full_size(memory, address, size, slope, elapsed))
}

#[inline]
fn full_size(memory: &Memory, address: usize, terms: f64, slope: f64, elapsed: f64) -> f64 {
    let residue = if elapsed == 0.0 || slope == 0.0 { memory.real(address + variable::RESIDUE) } else { 0.0 };
    (terms + LAG * slope.abs() * memory.real(word::NOW)).max(residue)
}

impl Expansion {
    pub fn new(tolerance: f64) -> Self {
        // The errors of many steps add up.
        Self { tolerance: (tolerance / 100.0).max(1e-16), ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.tape.series.len() * (size_of::<Curve>() + size_of::<Step>())
    }

    #[inline]
    pub fn begin_watch(&mut self) {
        self.tape.clear();
        (self.solving, self.reach, self.inputs) = (false, f64::INFINITY, f64::INFINITY);
    }

    /// The delay after which the evaluation must be repeated, unless a change of its inputs comes first.
    pub fn end_watch(&self, now: f64) -> f64 {
        if self.reach < self.inputs { self.reach.max(least_step(now)) } else { f64::INFINITY }
    }

    fn span(&self) -> f64 {
        self.reach.min(self.inputs)
    }

    /// Puts a variable on the tape, and gives its node, its value and its size.
    #[inline]
    pub fn load(&mut self, memory: &Memory, address: usize) -> (Node, f64, f64) {
        if let Some(node) = memory.link(address + variable::NODE).checked_sub(1) {
            return (node, self.tape.value(node), self.group.sizes[node]);
        }
        let ((curve, elapsed), now) = (stored(memory, address), memory.real(word::NOW));
        self.inputs = self.inputs.min(memory.real(address + variable::EXPIRY) - now);
        let (shifted, size) =
            if elapsed == 0.0 { (curve, curve.c[0].abs()) } else { (curve.shifted(elapsed), curve.size_at(elapsed)) };
        (self.tape.known(&shifted), shifted.c[0], full_size(memory, address, size, shifted.c[1], elapsed))
    }

    /// Records an operation on series, whose operands are as [`Op`] lists them, and gives the node of its result.
    #[inline(always)]
    pub fn record(&mut self, op: Op, arguments: [u64; 4]) -> Node {
        let ([a, b, c, _], [w, x, y, z]) = (arguments.map(|word| word as usize), arguments.map(f64::from_bits));
        let tape = &mut self.tape;
        match op {
            Op::CurveFromLine => tape.known(&Curve::line(w, x)),
            Op::CurveScale => tape.step(Step::Sum(a, x, a, 0.0), y),
            Op::CurveAdd => tape.step(Step::Sum(a, x, c, z), 0.0),
            Op::CurveMultiply => tape.step(Step::Product(a, b), y),
            Op::CurveDivide => tape.step(Step::Quotient(a, b), y),
            Op::CurvePower => self.power(a, y, x),
            _ => self.function(Op::from_code(c as u8), a, x),
        }
    }

    fn function(&mut self, function: Option<Op>, argument: Node, value: f64) -> Node {
        let (tape, angle) = (&mut self.tape, |tape: &Tape| tape.value(argument));
        let (sine, cosine) = match function {
            Some(Op::Exp) if tape.value(argument) > OVERFLOW => return tape.step(Step::Huge(argument), value),
            _ if !value.is_finite() => return tape.step(Step::Singular(argument), value),
            Some(Op::Exp) => return tape.step(Step::Exp(argument), value),
            Some(Op::Ln) => return tape.step(Step::Ln(argument), value),
            Some(Op::Sin) => (value, angle(tape).cos()),
            Some(Op::Cos) => (angle(tape).sin(), value),
            _ => angle(tape).sin_cos(),
        };
        let (sine, cosine) = (tape.step(Step::Sine(argument), sine), tape.known(&Curve::line(cosine, 0.0)));
        match function {
            Some(Op::Sin) => sine,
            Some(Op::Cos) => cosine,
            _ => tape.step(Step::Quotient(sine, cosine), value),
        }
    }

    fn power(&mut self, base: Node, exponent: f64, value: f64) -> Node {
        let tape = &mut self.tape;
        if exponent == 0.0 {
            tape.known(&Curve::line(value, 0.0))
        } else if exponent.fract() == 0.0 && (1.0..=64.0).contains(&exponent) {
            (1..exponent as u32).fold(base, |product, _| {
                tape.step(Step::Product(product, base), tape.value(product) * tape.value(base))
            })
        } else if value == 0.0 || tape.value(base) == 0.0 {
            tape.step(Step::Singular(base), value)
        } else {
            tape.step(Step::Power(base, exponent), value)
        }
    }

    /// The series of a view, outside a group of flows.
    fn work_out(&mut self, view: View, now: f64) -> Curve {
        if !self.tape.steps.is_empty() {
            self.tape.expand();
            self.bound_steps(now);
        }
        self.tape.seen(view)
    }

    pub fn series(&mut self, node: Node, now: f64) -> Curve {
        self.work_out(View { node, scale: 1.0, value: self.tape.value(node) }, now)
    }

    /// The sign of a series just after now, and how long it lasts.
    pub fn sign(&mut self, view: View, noise: f64, now: f64) -> (i64, f64) {
        if self.solving {
            return (self.group.assume(view, noise), f64::INFINITY);
        }
        let curve = self.work_out(view, now);
        let (sign, lasts) = roots::sign_after(&curve, noise, self.span());
        // An approximate root could lie past the true one. Stop just short, where a new series is exact.
        (sign, if lasts > self.reach / 128.0 { lasts * (1.0 - 1.0 / 1024.0) } else { lasts })
    }

    /// The delay after which the integral of a rate reaches `budget`, if that is within the span.
    pub fn hazard(&mut self, rate: View, budget: f64, now: f64) -> f64 {
        let rate = self.work_out(rate, now);
        let left = rate.scaled(-1.0, -rate.c[0]).integral(budget);
        self.bound_last_term(rate.c[TERMS - 1], &left.scaled(1.0, 1.0));
        roots::first_touch(left, NOISE * budget, self.span())
    }
}
