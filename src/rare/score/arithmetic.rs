//! Puts real expressions together. Each keeps the place of its first part, for messages.

use crate::diag::Span;
use crate::ir::{Binary, Expr, Fold, Iteration, Kind, Type};

pub fn constant(value: f64) -> Expr {
    Expr::real(value, Span::default())
}

pub fn apply(operator: Binary, left: Expr, right: Expr) -> Expr {
    let span = if left.span == Span::default() { right.span } else { left.span };
    Expr::binary(operator, left, right, span)
}

pub fn total(terms: Vec<Expr>) -> Expr {
    terms.into_iter().reduce(|sum, term| apply(Binary::Add, sum, term)).unwrap_or_else(|| constant(0.0))
}

pub fn least(terms: Vec<Expr>) -> Expr {
    terms.into_iter().reduce(|least, term| apply(Binary::Min, least, term)).unwrap_or_else(|| constant(f64::INFINITY))
}

/// 0 where the condition holds.
pub fn unless(holds: Expr, distance: Expr) -> Expr {
    let span = if distance.span == Span::default() { holds.span } else { distance.span };
    Expr::either(holds, constant(0.0), distance, span)
}

/// A distance of any size, brought into the range from 0 to 1.
pub fn squashed(distance: Expr) -> Expr {
    let inverse = apply(Binary::Divide, constant(1.0), apply(Binary::Add, distance, constant(1.0)));
    apply(Binary::Subtract, constant(1.0), inverse)
}

pub fn aggregate(fold: Fold, iteration: Iteration, term: Expr) -> Expr {
    let span = term.span;
    Expr::new(Kind::Aggregate(fold, Box::new(iteration), Box::new(term)), Type::Real, span)
}

/// The value after these bindings.
pub fn after(setup: &[Expr], value: Expr) -> Expr {
    let span = value.span;
    Expr::block([setup, &[value]].concat(), span)
}
