//! Operators, with what is known of their results before a trace starts.

use super::Elaborator;
use super::form::{self, Operator};
use super::values::{common, convert, folded, is_literal, is_zero, mismatch};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Binary, Comparison, Expr, Kind, Type, Unary};

/// A longer list of operands is joined in runs of this many, each of which may be kept in a derived variable.
const RUN: usize = 8;

fn ranged(low: i128, high: i128) -> Type {
    low.try_into().ok().zip(high.try_into().ok()).map_or(Type::Int, |(low, high)| Type::Range(low, high))
}

fn number(value: Expr) -> Result<Expr> {
    if value.ty.is_number() { Ok(value) } else { Err(mismatch(&value, "a number")) }
}

fn alike(left: Expr, right: Expr) -> Result<(Expr, Expr)> {
    let ty = common(&left.ty, &right.ty);
    Ok((convert(left, &ty)?, convert(right, &ty)?))
}

pub fn arithmetic(operator: Binary, left: Expr, right: Expr, span: Span) -> Result<Expr> {
    let (left, right) = alike(number(left)?, number(right)?)?;
    let is_one = |side: &Expr| matches!(side.kind, Kind::Int(1) | Kind::Real(1.0));
    match operator {
        Binary::Add | Binary::Subtract if is_zero(&right) => return Ok(left),
        Binary::Multiply | Binary::Divide if is_one(&right) => return Ok(left),
        Binary::Add if is_zero(&left) => return Ok(right),
        Binary::Multiply if is_one(&left) => return Ok(right),
        _ => {}
    }
    let Some(((a, b), (c, d))) = left.range().zip(right.range()) else {
        return Ok(folded(Expr::binary(operator, left, right, span)));
    };
    let [a, b, c, d] = [a, b, c, d].map(i128::from);
    let ty = match operator {
        Binary::Add => ranged(a + c, b + d),
        Binary::Subtract => ranged(a - d, b - c),
        Binary::Multiply => ranged((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)),
        Binary::Min => ranged(a.min(c), b.min(d)),
        Binary::Max => ranged(a.max(c), b.max(d)),
        Binary::Remainder if d > 1 => ranged(0, d - 1),
        _ => Type::Int,
    };
    Ok(match ty {
        Type::Range(only, high) if only == high && is_literal(&left) && is_literal(&right) => Expr::int(only, span),
        _ => folded(Expr { ty, ..Expr::binary(operator, left, right, span) }),
    })
}

pub fn compare(comparison: Comparison, left: Expr, right: Expr, span: Span) -> Result<Expr> {
    use Comparison::*;
    let is_equation = matches!(comparison, Equal | NotEqual);
    let (left, right) =
        if is_equation && left.ty == Type::Bool { (left, right) } else { (number(left)?, number(right)?) };
    let (left, right) = alike(left, right)?;
    if let Some(((a, b), (c, d))) = left.range().zip(right.range()) {
        // Whether the left can be below, equal to and above the right, and which of these pass.
        let possible = [a < d, a <= d && c <= b, b > c];
        let passes = [[Less, LessEqual, NotEqual], [Equal, LessEqual, GreaterEqual], [Greater, GreaterEqual, NotEqual]];
        let mut outcomes = passes.iter().zip(possible).filter(|(_, is)| *is).map(|(set, _)| set.contains(&comparison));
        if let Some(first) = outcomes.next().filter(|&first| outcomes.all(|other| other == first)) {
            return Ok(Expr::truth(first, span));
        }
    }
    match (&left.kind, &right.kind) {
        (Kind::Int(_), _) => compare(comparison.mirrored(), right, left, span),
        (_, Kind::Int(value)) if left.ty == Type::Bool => {
            Ok(if (*value != 0) == (comparison == Equal) { left } else { negation(left, span) })
        }
        _ => Ok(folded(Expr::compare(comparison, left, right, span))),
    }
}

fn negation(operand: Expr, span: Span) -> Expr {
    match operand.kind {
        Kind::Int(value) => Expr::truth(value == 0, span),
        Kind::Unary(Unary::Not, inner) => *inner,
        _ => Expr::negation(operand, span),
    }
}

fn either(condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Result<Expr> {
    let (then, otherwise) = alike(then, otherwise)?;
    let ty = match then.range().zip(otherwise.range()).filter(|_| then.ty.is_int()) {
        Some(((a, b), (c, d))) => Type::Range(a.min(c), b.max(d)),
        None => then.ty.clone(),
    };
    Ok(match condition.kind {
        Kind::Int(0) => otherwise,
        Kind::Int(_) => then,
        _ => Expr { ty, ..Expr::either(condition, then, otherwise, span) },
    })
}

/// The value, or a fault with this message if the condition does not hold.
pub fn required(condition: Expr, value: Expr, message: &'static str, span: Span) -> Result<Expr> {
    let fault = Expr::new(Kind::Fault(message), value.ty.clone(), span);
    either(condition, value, fault, span)
}

/// `and` of truth values that are no literals, or with `any` their `or`.
fn connective(any: bool, left: Expr, right: Expr, span: Span) -> Expr {
    let settled = Expr::truth(any, span);
    if any { Expr::either(left, settled, right, span) } else { Expr::either(left, right, settled, span) }
}

fn real_function(function: Unary, operand: Expr, span: Span) -> Result<Expr> {
    let ty = if matches!(function, Unary::Floor | Unary::Ceil) { Type::Int } else { Type::Real };
    Ok(folded(Expr::unary(function, convert(operand, &Type::Real)?, ty, span)))
}

fn unary(operator: Operator, operand: Expr, span: Span) -> Result<Expr> {
    if operator == Operator::Not {
        return Ok(negation(convert(operand, &Type::Bool)?, span));
    }
    let (operand, int) = (number(operand)?, |value| Expr::int(value, span));
    let sign = |comparison| compare(comparison, operand.clone(), int(0), span);
    let apply = |function| real_function(function, operand.clone(), span);
    match operator {
        Operator::Floor | Operator::Ceil | Operator::Round | Operator::Truncate if operand.ty.is_int() => Ok(operand),
        Operator::Negate => arithmetic(Binary::Subtract, int(0), operand, span),
        Operator::Abs if operand.ty.is_int() => Ok(folded(Expr::unary(Unary::Abs, operand, Type::Int, span))),
        Operator::Abs => apply(Unary::Abs),
        Operator::Sign => {
            either(sign(Comparison::Less)?, int(-1), either(sign(Comparison::Greater)?, int(1), int(0), span)?, span)
        }
        Operator::Floor => apply(Unary::Floor),
        Operator::Ceil => apply(Unary::Ceil),
        Operator::Round => {
            real_function(Unary::Floor, arithmetic(Binary::Add, operand, Expr::real(0.5, span), span)?, span)
        }
        Operator::Truncate => either(sign(Comparison::Less)?, apply(Unary::Ceil)?, apply(Unary::Floor)?, span),
        Operator::Sin => apply(Unary::Sin),
        Operator::Cos => apply(Unary::Cos),
        Operator::Tan => apply(Unary::Tan),
        _ => Err(Diagnostic::at(span, "this takes two operands")),
    }
}

fn binary(operator: Operator, left: Expr, right: Expr, span: Span) -> Result<Expr> {
    match operator {
        Operator::Compare(comparison) => compare(comparison, left, right, span),
        Operator::Subtract => arithmetic(Binary::Subtract, left, right, span),
        Operator::Power => arithmetic(Binary::Power, left, right, span),
        Operator::Divide => arithmetic(Binary::Divide, convert(left, &Type::Real)?, right, span),
        Operator::Log => {
            let [number, base] = [left, right].map(|operand| real_function(Unary::Ln, operand, span));
            arithmetic(Binary::Divide, number?, base?, span)
        }
        Operator::Modulo => {
            let is_positive = compare(Comparison::Greater, right.clone(), Expr::int(0, span), span)?;
            let remainder = arithmetic(Binary::Remainder, left, right, span)?;
            required(is_positive, remainder, "the divisor of `mod` must be positive", span)
        }
        _ => Err(Diagnostic::at(span, "this takes one operand")),
    }
}

impl<'a> Elaborator<'a> {
    pub fn apply(&mut self, operator: Operator, operands: &'a [form::Expr], span: Span) -> Result<Expr> {
        let mut join = |operator| {
            let values = operands.iter().map(|operand| number(self.expr(operand)?)).collect::<Result<_>>()?;
            self.joined(values, span, |left, right| arithmetic(operator, left, right, span))
        };
        match (operator, operands) {
            (Operator::Add, _) => join(Binary::Add),
            (Operator::Multiply, _) => join(Binary::Multiply),
            (Operator::Min, _) => join(Binary::Min),
            (Operator::Max, _) => join(Binary::Max),
            (Operator::And | Operator::Or | Operator::Implies, _) => self.logic(operator, operands, span),
            (Operator::If, [condition, then, otherwise]) => match self.typed(condition, &Type::Bool)? {
                // The other side may be a recursion without end.
                Expr { kind: Kind::Int(truth), .. } => self.expr(if truth != 0 { then } else { otherwise }),
                condition => either(condition, self.expr(then)?, self.expr(otherwise)?, span),
            },
            (_, [operand]) => unary(operator, self.expr(operand)?, span),
            (_, [left, right]) => binary(operator, self.expr(left)?, self.expr(right)?, span),
            _ => Err(Diagnostic::at(span, "this has the wrong number of operands")),
        }
    }

    fn logic(&mut self, operator: Operator, operands: &'a [form::Expr], span: Span) -> Result<Expr> {
        let (any, mut open) = (operator != Operator::And, Vec::new());
        for (index, operand) in operands.iter().enumerate() {
            let truth = self.typed(operand, &Type::Bool)?;
            let truth = if operator == Operator::Implies && index == 0 { negation(truth, span) } else { truth };
            match truth.kind {
                Kind::Int(value) if (value != 0) == any => return Ok(truth),
                Kind::Int(_) => {}
                _ => open.push(truth),
            }
        }
        self.connected(any, open, span)
    }

    /// Whether all hold, or `any`. None is a literal.
    pub fn connected(&mut self, any: bool, truths: Vec<Expr>, span: Span) -> Result<Expr> {
        if truths.is_empty() {
            return Ok(Expr::truth(!any, span));
        }
        self.joined(truths, span, |left, right| Ok(connective(any, left, right, span)))
    }

    /// Joins values from the left. A long list becomes a tree, in which a change touches few nodes.
    pub fn joined(
        &mut self,
        mut values: Vec<Expr>,
        span: Span,
        join: impl Fn(Expr, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        while values.len() > 1 {
            let mut rest = std::mem::take(&mut values).into_iter();
            while let Some(first) = rest.next() {
                let run = rest.by_ref().take(RUN - 1).try_fold(first, &join)?;
                values.push(self.shared(run));
            }
        }
        values.pop().ok_or_else(|| Diagnostic::at(span, "this needs an operand"))
    }
}
