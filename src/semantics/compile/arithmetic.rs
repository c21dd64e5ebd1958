//! Operators on numbers, with their faults.

use super::emitter::{Complaint, Emitter, ONE, ZERO, complaint};
use super::flowing::{Shape, Value};
use crate::diag::Span;
use crate::exec::{Binary as Low, Class, Operand, Unary as LowUnary};
use crate::ir::{Binary, Comparison, Expr, Kind, Type, Unary};
use crate::semantics::curves::OVERFLOW;
use crate::semantics::operation::{BAD_INT, Op};
use crate::semantics::plan::NOISE;

const TWO_TO_63: f64 = 9_223_372_036_854_775_808.0;

impl Emitter<'_> {
    pub fn apply_unary(&mut self, operator: Unary, value: Value, span: Span) -> Value {
        let int = |emitter: &mut Self| emitter.int_binary(Binary::Subtract, ZERO, value.at, span);
        match (operator, value.at.class()) {
            (Unary::Not, _) => Value::flat(self.not(value.at)),
            (Unary::ToReal, _) => Value::flat(self.unary(LowUnary::ToReal, value.at)),
            (Unary::Negate, Class::Int) => Value::flat(int(self)),
            (Unary::Abs, Class::Int) => {
                let (negated, negative) = (int(self), self.lt(value.at, ZERO));
                Value::flat(self.select(negative, negated, value.at))
            }
            (Unary::Negate, _) => self.negate(value),
            (Unary::Abs, _) => self.magnitude(value, span),
            (Unary::Floor | Unary::Ceil | Unary::Round, _) => Value::flat(self.round_to_int(operator, value, span)),
            (Unary::Sqrt, _) => self.power(value, Value::flat(0.5.into()), span),
            (Unary::Exp, _) => {
                self.forbid_huge(value, span);
                self.function(Op::Exp, value, span)
            }
            (Unary::Ln, _) => self.function(Op::Ln, value, span),
            (Unary::Sin, _) => self.function(Op::Sin, value, span),
            (Unary::Cos, _) => self.function(Op::Cos, value, span),
            (Unary::Tan, _) => self.function(Op::Tan, value, span),
        }
    }

    pub fn apply_binary(&mut self, operator: Binary, a: Value, b: Value, span: Span) -> Value {
        match operator {
            _ if a.at.class() == Class::Int => Value::flat(self.int_binary(operator, a.at, b.at, span)),
            Binary::Add => self.combine(Low::Add, a, b),
            Binary::Subtract => self.combine(Low::Subtract, a, b),
            Binary::Multiply => self.multiply(a, b),
            Binary::Divide => self.divide(a, b, span),
            Binary::Power => self.power(a, b, span),
            Binary::Quotient | Binary::Remainder => self.euclid(operator, a, b, span),
            Binary::Min | Binary::Max => {
                let comparison = if operator == Binary::Min { Comparison::LessEqual } else { Comparison::GreaterEqual };
                // At an instant the choice is exact, so that the result is never a rounding error past either operand.
                let sides = [a, b].map(|side| if self.horizon.is_some() { side } else { Value { size: None, ..side } });
                let first = self.compare(comparison, sides[0], sides[1], span);
                self.side_came_up(span, first, [a, b]);
                let cell = self.cell(Class::Real, self.motion_of(&[a, b]));
                self.if_else(first, |e| e.fill(cell, a), |e| e.fill(cell, b));
                Value { checked: true, ..self.contents(cell) }
            }
        }
    }

    fn int_binary(&mut self, operator: Binary, a: Operand, b: Operand, span: Span) -> Operand {
        let (test, exact, symbol) = match operator {
            Binary::Add => (Low::AddOverflows, Low::Add, '+'),
            Binary::Subtract => (Low::SubtractOverflows, Low::Subtract, '-'),
            Binary::Multiply => (Low::MultiplyOverflows, Low::Multiply, '*'),
            Binary::Min | Binary::Max => {
                let first = if operator == Binary::Min { self.lt(a, b) } else { self.lt(b, a) };
                self.side_came_up(span, first, [a, b].map(Value::flat));
                return self.select(first, a, b);
            }
            Binary::Power => {
                let negative = self.lt(b, ZERO);
                self.forbid(
                    negative,
                    complaint(span, "{} ^ {} is not an integer").hint("write the base as a real, such as `2.0`"),
                    &[a, b],
                );
                let power = self.host(Op::IntPower, &[a, b]);
                let overflows = self.eq(power, BAD_INT);
                self.forbid(overflows, complaint(span, "integer overflow in {} ^ {}"), &[a, b]);
                return power;
            }
            Binary::Divide | Binary::Quotient | Binary::Remainder => return self.int_euclid(operator, a, b, span),
        };
        let overflows = self.binary(test, a, b);
        self.forbid(overflows, complaint(span, &format!("integer overflow in {{}} {symbol} {{}}")), &[a, b]);
        self.binary(exact, a, b)
    }

    fn int_euclid(&mut self, operator: Binary, a: Operand, b: Operand, span: Span) -> Operand {
        self.forbid_zero(b, a, span);
        if b.bits().is_none_or(|bits| bits as i64 == -1) {
            let (least, minus_one) = (self.eq(a, i64::MIN), self.eq(b, -1i64));
            let overflows = self.and(least, minus_one);
            self.forbid(overflows, complaint(span, "integer overflow in dividing {} by {}"), &[a, b]);
        }
        let quotient = self.div(a, b);
        let whole = self.mul(quotient, b);
        let remainder = self.sub(a, whole);
        let (negative, positive_divisor) = (self.lt(remainder, ZERO), self.lt(ZERO, b));
        let sign = self.select(positive_divisor, ONE, -1i64);
        let correction = self.select(negative, sign, ZERO);
        if operator == Binary::Remainder {
            let magnitude = self.mul(correction, b);
            self.add(remainder, magnitude)
        } else {
            self.sub(quotient, correction)
        }
    }

    fn forbid_zero(&mut self, divisor: Operand, dividend: Operand, span: Span) {
        let zero = self.eq(divisor, Operand::constant(divisor.class(), 0));
        self.forbid(zero, complaint(span, "{} is divided by zero"), &[dividend]);
    }

    /// Faults if a flowing value is no larger than its noise. Steps shrink toward a pole, so they end up here.
    fn forbid_lost(&mut self, value: Value, complaint: Complaint, shown: Operand) {
        if let Some(size) = value.size {
            let (noise, magnitude) = (self.mul(size, 2.0 * NOISE), self.abs(value.at));
            let lost = self.lt(magnitude, noise);
            self.forbid(lost, complaint, &[shown]);
        }
    }

    /// Faults where `exp` of a flowing value has no series.
    fn forbid_huge(&mut self, exponent: Value, span: Span) {
        if exponent.shape != Shape::Flat {
            let huge = self.lt(OVERFLOW, exponent.at);
            let complaint = complaint(span, "exp({}) is too large to follow through time")
                .hint("cap the exponent with `min`, or keep it in a divisor, as in `1 / (1 + exp(x))`");
            self.forbid(huge, complaint, &[exponent.at]);
        }
    }

    /// The value of a divisor. Its terms may be a huge `exp`, whose motion is lost in a quotient of next to nothing.
    pub fn divisor(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            _ if self.cx.wiring.crowds.factor_at(expr).is_some() => self.value(expr),
            Kind::Unary(Unary::Exp, exponent) => {
                let exponent = self.value(exponent);
                self.function(Op::Exp, exponent, expr.span)
            }
            Kind::Binary(operator @ (Binary::Add | Binary::Subtract | Binary::Multiply), left, right) => {
                let (left, right) = (self.divisor(left), self.divisor(right));
                self.apply_binary(*operator, left, right, expr.span)
            }
            _ => self.value(expr),
        }
    }

    fn negate(&mut self, value: Value) -> Value {
        let at = self.unary(LowUnary::Negate, value.at);
        Value { at, shape: self.scale_shape(value.shape, (-1.0).into()), ..value }
    }

    fn magnitude(&mut self, value: Value, span: Span) -> Value {
        let at = self.abs(value.at);
        if value.shape == Shape::Flat {
            return Value { at, ..value };
        }
        let negative = self.compare(Comparison::Less, value, Value::flat(0.0.into()), span);
        let sign = self.select(negative, -1.0, 1.0);
        Value { at, shape: self.scale_shape(value.shape, sign), ..value }
    }

    /// The size of a result whose operands are off by their noise, given how strongly it depends on each.
    fn propagate(&mut self, at: Operand, operands: &[(Value, Operand)]) -> Option<Operand> {
        operands.iter().any(|(operand, _)| operand.size.is_some()).then(|| {
            let own = self.abs(at);
            operands.iter().filter_map(|(operand, gain)| operand.size.zip(Some(*gain))).fold(
                own,
                |total, (size, gain)| {
                    let gain = self.abs(gain);
                    let share = self.mul(size, gain);
                    self.add(total, share)
                },
            )
        })
    }

    fn multiply(&mut self, a: Value, b: Value) -> Value {
        let at = self.mul(a.at, b.at);
        let shape = match (a.shape, b.shape) {
            (Shape::Flat, shape) => self.scale_shape(shape, a.at),
            (shape, Shape::Flat) => self.scale_shape(shape, b.at),
            _ => {
                let operands = [self.node_of(a), self.node_of(b), at];
                self.series(Op::CurveMultiply, &operands)
            }
        };
        Value { at, size: self.propagate(at, &[(a, b.at), (b, a.at)]), shape, checked: false }
    }

    fn divide(&mut self, a: Value, b: Value, span: Span) -> Value {
        self.forbid_zero(b.at, a.at, span);
        self.forbid_lost(b, complaint(span, "{} is divided by zero"), a.at);
        let at = self.div(a.at, b.at);
        let (inverse, gain) = (self.div(1.0, b.at), self.div(at, b.at));
        let shape = match (a.shape, b.shape) {
            (Shape::Line(slope), Shape::Flat) => Shape::Line(self.div(slope, b.at)),
            (shape, Shape::Flat) => self.scale_shape(shape, inverse),
            _ => {
                let operands = [self.node_of(a), self.node_of(b), at];
                self.series(Op::CurveDivide, &operands)
            }
        };
        Value { at, size: self.propagate(at, &[(a, inverse), (b, gain)]), shape, checked: false }
    }

    fn function(&mut self, function: Op, argument: Value, span: Span) -> Value {
        let at = self.host(function, &[argument.at]);
        let undefined = self.ne(at, at);
        self.forbid(
            undefined,
            complaint(span, &format!("{function:?}({{}}) is not a number").to_lowercase()),
            &[argument.at],
        );
        let gain = match function {
            Op::Exp => at,
            Op::Ln => self.div(1.0, argument.at),
            Op::Tan => self.mul(at, at),
            _ => 1.0.into(),
        };
        let shape = self.function_shape(function, argument, at);
        let mut value = Value { at, size: self.propagate(at, &[(argument, gain)]), shape, checked: true };
        if function == Op::Tan {
            self.forbid_lost(value, complaint(span, "tan({}) is at a pole"), argument.at);
        } else if let (Op::Exp, Some(size)) = (function, value.size) {
            // An overflow has no rounding error to pass on: `1 / (1 + exp(x))` is then plain 0.
            let finite = self.lt(size, f64::INFINITY);
            value.size = Some(self.select(finite, size, 0.0));
        }
        value
    }

    fn function_shape(&mut self, function: Op, argument: Value, at: Operand) -> Shape {
        if argument.shape == Shape::Flat {
            return Shape::Flat;
        }
        let curve = self.node_of(argument);
        self.series(Op::CurveFunction, &[curve, at, (function as usize).into()])
    }

    fn power(&mut self, mut base: Value, exponent: Value, span: Span) -> Value {
        if exponent.at == Operand::Real(2.0) {
            return self.multiply(base, base);
        }
        if let Some(size) = base.size {
            // A flow that ran down to zero must not fault for a rounding error below it.
            let (noise, distance) = (self.mul(size, NOISE), self.abs(base.at));
            let apart = self.le(noise, distance);
            base.at = self.select(apart, base.at, 0.0);
        }
        let (at, message) = match exponent.at {
            Operand::Real(0.5) => (self.unary(LowUnary::Sqrt, base.at), "the square root of {} is not a number"),
            _ => (self.host(Op::Power, &[base.at, exponent.at]), "{} ^ {} is not a number"),
        };
        let undefined = self.ne(at, at);
        self.forbid(undefined, complaint(span, message), &[base.at, exponent.at]);
        let (inverts, is_zero) = (self.lt(exponent.at, 0.0), self.eq(base.at, 0.0));
        if inverts != ZERO {
            let divides_by_zero = self.and(inverts, is_zero);
            self.forbid(divides_by_zero, complaint(span, "0 ^ {} divides by zero"), &[exponent.at]);
        }
        let shape = match (base.shape, exponent.shape) {
            (Shape::Flat, Shape::Flat) => Shape::Flat,
            (_, Shape::Flat) => {
                let curve = self.node_of(base);
                self.series(Op::CurvePower, &[curve, at, exponent.at])
            }
            _ => {
                let logarithm = self.function(Op::Ln, base, span);
                let product = self.multiply(logarithm, exponent);
                self.forbid_huge(product, span);
                self.function_shape(Op::Exp, product, at)
            }
        };
        let divisor = self.select(is_zero, 1.0, base.at);
        let scaled = self.mul(at, exponent.at);
        let gain = self.div(scaled, divisor);
        Value { at, size: self.propagate(at, &[(base, gain), (exponent, at)]), shape, checked: true }
    }

    /// The greatest whole number that is not above the value, as a real.
    fn floor(&mut self, value: Value, span: Span) -> Operand {
        let Some(size) = value.size else { return self.unary(LowUnary::Floor, value.at) };
        let noise = self.mul(size, NOISE);
        let raised = self.add(value.at, noise);
        let whole = self.unary(LowUnary::Floor, raised);
        if value.shape == Shape::Flat {
            return whole;
        }
        let leaving = self.compare(Comparison::Less, value, Value::flat(whole), span);
        let step = self.select(leaving, -1.0, 1.0);
        let neighbour = self.add(whole, step);
        self.lean(value, Value::flat(neighbour), span);
        self.select(leaving, neighbour, whole)
    }

    fn round_to_int(&mut self, operator: Unary, value: Value, span: Span) -> Operand {
        let whole = match operator {
            Unary::Floor => self.floor(value, span),
            Unary::Ceil => {
                let mirrored = self.negate(value);
                let whole = self.floor(mirrored, span);
                self.unary(LowUnary::Negate, whole)
            }
            _ => {
                let magnitude = self.magnitude(value, span);
                let raised = self.combine(Low::Add, magnitude, Value::flat(0.5f64.next_down().into()));
                let whole = self.floor(raised, span);
                let (negative, mirrored) = (self.lt(value.at, 0.0), self.unary(LowUnary::Negate, whole));
                self.select(negative, mirrored, whole)
            }
        };
        let magnitude = self.abs(whole);
        let fits = self.lt(magnitude, TWO_TO_63);
        self.require(fits, complaint(span, "{} does not fit in an integer"), &[value.at]);
        self.unary(LowUnary::ToInt, whole)
    }

    fn euclid(&mut self, operator: Binary, a: Value, b: Value, span: Span) -> Value {
        self.forbid_zero(b.at, a.at, span);
        if operator == Binary::Remainder && a.size.is_none() && b.size.is_none() {
            return Value { checked: false, ..Value::flat(self.host(Op::Remainder, &[a.at, b.at])) };
        }
        let period = self.magnitude(b, span);
        let ratio = self.divide(a, period, span);
        let turns = self.floor(ratio, span);
        if operator == Binary::Remainder {
            let whole = self.multiply(Value::flat(turns), period);
            return self.combine(Low::Subtract, a, whole);
        }
        let (negative, mirrored) = (self.lt(b.at, 0.0), self.unary(LowUnary::Negate, turns));
        Value { checked: false, ..Value::flat(self.select(negative, mirrored, turns)) }
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value, span: Span) -> Operand {
        let (a, b) = match a.size.or(b.size) {
            Some(_) => (self.lean(a, b, span), 0.0.into()),
            None => (self.checked(a, span), self.checked(b, span)),
        };
        match comparison {
            Comparison::Equal => self.eq(a, b),
            Comparison::NotEqual => self.ne(a, b),
            Comparison::Less => self.lt(a, b),
            Comparison::LessEqual => self.le(a, b),
            Comparison::Greater => self.lt(b, a),
            Comparison::GreaterEqual => self.le(b, a),
        }
    }

    pub fn comparison(&mut self, comparison: Comparison, left: &Expr, right: &Expr, span: Span) -> Operand {
        let inner = match &left.kind {
            Kind::Unary(Unary::Abs, inner) if self.horizon.is_some() && left.ty == Type::Real => Some(inner),
            _ => None,
        };
        let (Some(inner), false) = (inner, matches!(comparison, Comparison::Equal | Comparison::NotEqual)) else {
            let (a, b) = (self.value(left), self.value(right));
            return self.compare(comparison, a, b, span);
        };
        // A magnitude is compared at both ends of its band, so that its kink at zero wakes nobody.
        let (value, bound) = (self.value(inner), self.value(right));
        let mirrored = self.negate(bound);
        let (upper, lower) =
            (self.compare(comparison, value, bound, span), self.compare(comparison, mirrored, value, span));
        if matches!(comparison, Comparison::Less | Comparison::LessEqual) {
            self.and(upper, lower)
        } else {
            self.or(upper, lower)
        }
    }
}
