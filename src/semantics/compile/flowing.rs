//! Real values that move between events, and the switches that depend on them.
//!
//! Code is written in one of two views. At an instant, a value is a number. With a [`Horizon`], it also has the shape
//! in which it moves from now on, every switch takes the side that holds just after now, and the horizon shrinks to the
//! first time at which one of them changes sides.

use super::analysis::Motion;
use super::caches::Client;
use super::emitter::{Emitter, ONE, ZERO, class_of, complaint};
use crate::diag::Span;
use crate::exec::{Binary, Class, Operand, Register, Unary};
use crate::ir::Expr;
use crate::semantics::curves::FIRST_STEP;
use crate::semantics::operation::Op;
use crate::semantics::plan::{LAG, NOISE, TIE, word};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Flat,
    Line(Operand),
    /// A multiple of a series on the tape, moved to start at the value. With no `scale`, it is that series itself.
    Curve {
        node: Operand,
        scale: Option<Operand>,
    },
}

impl Shape {
    /// The slope of a line, and otherwise zero.
    pub fn slope(self) -> Operand {
        if let Shape::Line(slope) = self { slope } else { 0.0.into() }
    }
}

#[derive(Clone, Copy)]
pub struct Value {
    /// The value now, or the address of an array.
    pub at: Operand,
    /// For a flowing value, the size of the terms behind it. Its rounding error is at most [`NOISE`] times that.
    pub size: Option<Operand>,
    pub shape: Shape,
    /// Whether it is known not to be NaN.
    pub checked: bool,
}

impl Value {
    pub const UNIT: Value = Value::flat(ZERO);

    pub const fn flat(at: Operand) -> Self {
        Self { at, size: None, shape: Shape::Flat, checked: true }
    }
}

/// Registers that hold a value across branches and loops.
#[derive(Clone, Copy)]
pub struct Cell {
    at: Register,
    size: Option<Register>,
    /// The slope of a line, or the scale of a curve.
    slope: Option<Register>,
    node: Option<Register>,
}

impl Cell {
    pub fn registers(self) -> Vec<Register> {
        [Some(self.at), self.size, self.slope, self.node].into_iter().flatten().collect()
    }
}

#[derive(Clone, Copy)]
pub struct Horizon {
    /// The bits of the delay to the first switch. As unsigned integers, negative delays and NaN lie beyond infinity.
    until: Register,
    /// Whether the two sides of a switch are equal now, so that this instant may differ from what follows.
    pub touched: Register,
    /// Whether anything that was read is flowing.
    pub moving: Option<Register>,
    curves: bool,
}

impl Emitter<'_> {
    /// Starts following conditions through time.
    pub fn open_horizon(&mut self, curves: bool) -> Horizon {
        if curves {
            self.host(Op::BeginWatch, &[]);
        }
        let until = self.variable(f64::INFINITY.to_bits() as i64);
        let moving = (self.cx.tracks_deadlock && self.client == Client::Model).then(|| self.variable(ZERO));
        let touched = self.variable(ZERO);
        *self.horizon.insert(Horizon { until, touched, moving, curves })
    }

    /// Stops following, and gives how long what was found stays true.
    pub fn close_horizon(&mut self) -> Operand {
        let horizon = self.horizon.expect("a horizon is open");
        if horizon.curves {
            let reach = self.host(Op::EndWatch, &[]);
            self.shorten(reach);
        }
        self.horizon = None;
        self.unary(Unary::FromBits, horizon.until.into())
    }

    pub fn shorten(&mut self, delay: Operand) {
        if let Some(horizon) = self.horizon {
            let bits = self.unary(Unary::Bits, delay);
            let until = self.binary(Binary::UnsignedMin, horizon.until.into(), bits);
            self.set(horizon.until, until);
        }
    }

    /// The value of `expr` at this instant, whatever the view.
    pub fn at_instant(&mut self, expr: &Expr) -> Operand {
        let horizon = self.horizon.take();
        let value = self.scalar(expr);
        self.horizon = horizon;
        value
    }

    pub fn note_moving(&mut self, is_moving: impl FnOnce(&mut Self) -> Operand) {
        if let Some(moving) = self.horizon.and_then(|horizon| horizon.moving) {
            let is_moving = is_moving(self);
            let either = self.or(moving, is_moving);
            self.set(moving, either);
        }
    }

    /// Runs `read` only to note whether what it reads is flowing, if anything asks.
    pub fn note_motion_in(&mut self, read: impl FnOnce(&mut Self)) {
        if let Some(horizon) = self.horizon.filter(|horizon| horizon.moving.is_some()) {
            self.horizon = Some(Horizon { until: self.variable(ZERO), touched: self.variable(ZERO), ..horizon });
            read(self);
            self.horizon = Some(horizon);
        }
    }

    /// A value that moves at a constant slope.
    pub fn line(&mut self, at: Operand, slope: Operand) -> Value {
        let (now, magnitude, speed) = (self.now(), self.abs(at), self.abs(slope));
        let lag = self.mul(now, LAG);
        let drift = self.mul(speed, lag);
        self.note_moving(|e| e.ne(slope, 0.0));
        let shape = if self.horizon.is_some() { Shape::Line(slope) } else { Shape::Flat };
        Value { at, size: Some(self.add(magnitude, drift)), shape, checked: true }
    }

    pub fn size_of(&mut self, value: Value) -> Operand {
        value.size.unwrap_or_else(|| self.abs(value.at))
    }

    /// Records an operation on series.
    pub fn series(&mut self, operation: Op, operands: &[Operand]) -> Shape {
        Shape::Curve { node: self.host(operation, operands), scale: None }
    }

    /// A node of the tape, its scale and the value now.
    pub fn view_of(&mut self, value: Value) -> [Operand; 3] {
        match value.shape {
            Shape::Curve { node, scale } => [node, scale.unwrap_or(1.0.into()), value.at],
            shape => [self.host(Op::CurveFromLine, &[value.at, shape.slope()]), 1.0.into(), value.at],
        }
    }

    /// A node of the tape that is the value's series.
    pub fn node_of(&mut self, value: Value) -> Operand {
        let view = self.view_of(value);
        if matches!(value.shape, Shape::Curve { scale: Some(_), .. }) {
            self.host(Op::CurveScale, &view)
        } else {
            view[0]
        }
    }

    /// The shape of `factor` times a value, plus anything flat.
    pub fn scale_shape(&mut self, shape: Shape, factor: Operand) -> Shape {
        match shape {
            Shape::Flat => Shape::Flat,
            Shape::Line(slope) if factor == Operand::Real(1.0) => Shape::Line(slope),
            Shape::Line(slope) if factor == Operand::Real(-1.0) => Shape::Line(self.unary(Unary::Negate, slope)),
            Shape::Line(slope) => Shape::Line(self.mul(slope, factor)),
            Shape::Curve { node, scale } if factor == Operand::Real(1.0) => {
                Shape::Curve { node, scale: scale.or(Some(factor)) }
            }
            Shape::Curve { node, scale } => {
                Shape::Curve { node, scale: Some(scale.map_or(factor, |scale| self.mul(scale, factor))) }
            }
        }
    }

    /// `a + b` or `a - b`.
    pub fn combine(&mut self, operator: Binary, a: Value, b: Value) -> Value {
        let sign = Operand::Real(if operator == Binary::Add { 1.0 } else { -1.0 });
        let at = self.binary(operator, a.at, b.at);
        let size = (a.size.is_some() || b.size.is_some()).then(|| {
            let (a, b) = (self.size_of(a), self.size_of(b));
            self.add(a, b)
        });
        let shape = match (a.shape, b.shape) {
            (shape, Shape::Flat) => self.scale_shape(shape, 1.0.into()),
            (Shape::Flat, shape) => self.scale_shape(shape, sign),
            (Shape::Line(a), Shape::Line(b)) => Shape::Line(self.binary(operator, a, b)),
            _ => {
                let ([a, ka, _], [b, kb, _]) = (self.view_of(a), self.view_of(b));
                let kb = self.mul(kb, sign);
                Shape::Curve { node: self.host(Op::CurveAdd, &[a, ka, b, kb]), scale: Some(1.0.into()) }
            }
        };
        Value { at, size, shape, checked: false }
    }

    /// A number with the sign of `a - b`: at this instant, or just after it if a horizon is open.
    /// Sides that differ only by rounding are equal now.
    pub fn lean(&mut self, a: Value, b: Value, span: Span) -> Operand {
        // A fixed side is exact, and an infinite one must not swamp the other's noise.
        let exact = |value: Value| Value { size: value.size.or(Some(0.0.into())), ..value };
        let mut gap = self.combine(Binary::Subtract, exact(a), exact(b));
        if let (Some(size), None) | (None, Some(size)) = (a.size, b.size) {
            gap.size = Some(size);
        }
        let size = self.size_of(gap);
        let (noise, distance) = (self.mul(size, NOISE), self.abs(gap.at));
        let margin = self.add(noise, f64::MIN_POSITIVE);
        let apart = self.le(margin, distance);
        let lean = self.variable(gap.at);
        let (close, clear, end, done) = (self.cold_label(), self.label(), self.label(), self.label());
        self.branch(apart, clear, close);
        self.place(clear);
        if let Shape::Line(slope) = gap.shape {
            let closing = self.unary(Unary::Negate, slope);
            let delay = self.div(gap.at, closing);
            self.shorten(delay);
        }
        self.jump(end);
        self.place(close);
        // Equal infinities have no difference, and stay equal.
        let (equal, undefined) = (self.eq(a.at, b.at), self.ne(gap.at, gap.at));
        let infinite = self.and(equal, undefined);
        self.when(infinite, |e| {
            e.set(lean, 0.0);
            e.jump(done);
        });
        self.checked(gap, span);
        let narrowed = self.below_threshold(noise, a, b);
        let apart = self.lt(narrowed, distance);
        self.jump_if(apart, clear);
        self.set(lean, gap.shape.slope());
        if let Some(horizon) = self.horizon {
            self.set(horizon.touched, ONE);
        }
        self.place(end);
        if let Shape::Curve { .. } = gap.shape {
            let ([node, scale, value], noise) = (self.view_of(gap), self.below_threshold(noise, a, b));
            let sign = self.host(Op::CurveSign, &[node, scale, value, noise]);
            let lasts = self.real_at(word::EXTRA, 0);
            self.shorten(lasts);
            let sign = self.unary(Unary::ToReal, sign);
            self.set(lean, sign);
        }
        self.place(done);
        lean.into()
    }

    /// The noise, kept well below a fixed side that is not zero: `abs(x - y) < 1e-9` must hold for equal, large values.
    fn below_threshold(&mut self, noise: Operand, a: Value, b: Value) -> Operand {
        let Some(fixed) = [a, b].into_iter().find(|side| side.size.is_none()) else { return noise };
        let magnitude = self.abs(fixed.at);
        let (limit, is_zero) = (self.mul(magnitude, 0.25), self.eq(magnitude, 0.0));
        let roomy = self.lt(noise, limit);
        let keeps = self.or(roomy, is_zero);
        self.select(keeps, noise, limit)
    }

    /// The value just after now. If that is singular and this instant's is not, as `if t > 0 { x / t } else { 0 }` is
    /// at 0, this instant's value stands for a step off the point.
    pub fn value_onward(&mut self, expr: &Expr) -> Value {
        let analysis = &self.cx.analysis;
        if self.horizon.is_none() || !analysis.needs_curves(expr) || !analysis.has_switch(expr) {
            return self.value(expr);
        }
        let cell = self.cell(class_of(&expr.ty), analysis.motion(expr));
        let onward = |e: &mut Self| {
            let value = e.value(expr);
            e.fill(cell, value);
        };
        self.attempt(onward, |e, _| {
            let (at, step) = (e.at_instant(expr), e.first_step());
            e.fill(cell, Value::flat(at));
            e.shorten(step);
        });
        self.contents(cell)
    }

    /// A delay that is just long enough to get off a singular point.
    pub fn first_step(&mut self) -> Operand {
        let now = self.now();
        let share = self.mul(now, 64.0 * TIE);
        self.add(share, FIRST_STEP)
    }

    /// The value now, after a fault if it is NaN.
    pub fn checked(&mut self, value: Value, span: Span) -> Operand {
        if !value.checked {
            let is_nan = self.ne(value.at, value.at);
            let hint = "a NaN comes from infinity minus infinity, or zero times infinity";
            self.forbid(is_nan, complaint(span, "the result is not a number").hint(hint), &[]);
        }
        value.at
    }

    pub fn cell(&mut self, class: Class, motion: Motion) -> Cell {
        let shaped = if self.horizon.is_some() { motion } else { Motion::Flat };
        Cell {
            at: self.register(class),
            size: (motion != Motion::Flat).then(|| self.register(Class::Real)),
            slope: (shaped != Motion::Flat).then(|| self.register(Class::Real)),
            node: (shaped == Motion::Curve).then(|| self.register(Class::Int)),
        }
    }

    pub fn fill(&mut self, cell: Cell, value: Value) {
        // A branch that ends in `goto`, `die` or a fault has no value.
        if !self.is_reachable() {
            return;
        }
        let mut slope = value.shape.slope();
        if let Some(register) = cell.node {
            let [node, scale, _] = self.view_of(value);
            self.set(register, node);
            slope = scale;
        }
        cell.slope.into_iter().for_each(|register| self.set(register, slope));
        cell.size.into_iter().for_each(|register| self.set(register, value.size.unwrap_or(0.0.into())));
        self.set(cell.at, value.at);
    }

    /// What a cell holds, for as long as it is not filled again.
    pub fn contents(&self, cell: Cell) -> Value {
        let shape = match (cell.node, cell.slope.map(Operand::from)) {
            (Some(node), scale) => Shape::Curve { node: node.into(), scale },
            (None, slope) => slope.map_or(Shape::Flat, Shape::Line),
        };
        Value { at: cell.at.into(), size: cell.size.map(Operand::from), shape, checked: cell.at.class == Class::Int }
    }

    pub fn motion_of(&self, values: &[Value]) -> Motion {
        let motion = |value: &Value| match value.shape {
            Shape::Curve { .. } => Motion::Curve,
            _ if value.size.is_some() => Motion::Line,
            _ => Motion::Flat,
        };
        values.iter().map(motion).max().unwrap_or_default()
    }

    /// A copy that outlasts changes to the cell that `value` came from.
    pub fn snapshot(&mut self, value: Value) -> Value {
        let copy = self.cell(value.at.class(), self.motion_of(&[value]));
        self.fill(copy, value);
        self.contents(copy)
    }
}
