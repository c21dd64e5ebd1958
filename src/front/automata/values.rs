//! Typed values: constants, conversions and arrays.

use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Expr, Kind, Type, Unary};
use crate::semantics::evaluate_constant;

pub fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Int(_) | Kind::Real(_) | Kind::Table(_))
}

pub fn is_zero(expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Int(0) | Kind::Real(0.0))
}

fn literal(words: &[u64], ty: &Type, span: Span) -> Expr {
    match ty {
        Type::Array(..) => Expr::new(Kind::Table(words.into()), ty.clone(), span),
        Type::Real => Expr::real(f64::from_bits(words[0]), span),
        Type::Bool => Expr::truth(words[0] != 0, span),
        _ => Expr::int(words[0] as i64, span),
    }
}

/// The value of an expression that reads no variable.
pub fn evaluated(expr: Expr) -> Result<Expr> {
    if is_literal(&expr) { Ok(expr) } else { Ok(literal(&evaluate_constant(&expr)?, &expr.ty, expr.span)) }
}

/// Works out an operation on literals. One that faults is left, since it may never run.
pub fn folded(expr: Expr) -> Expr {
    match expr.children().into_iter().all(is_literal).then(|| evaluate_constant(&expr)) {
        Some(Ok(words)) => literal(&words, &expr.ty, expr.span),
        _ => expr,
    }
}

pub fn mismatch(value: &Expr, wanted: &str) -> Box<Diagnostic> {
    Diagnostic::at(value.span, format_args!("expected {wanted}, found {}", describe(&value.ty)))
}

fn describe(ty: &Type) -> String {
    match ty {
        Type::Bool => "a truth value".to_owned(),
        Type::Real => "a real number".to_owned(),
        Type::Array(_, length) => format!("an array of {length}"),
        _ => "an integer".to_owned(),
    }
}

/// The type without its range.
pub fn widened(ty: &Type) -> Type {
    match ty {
        Type::Range(..) => Type::Int,
        Type::Array(item, length) => Type::Array(Box::new(widened(item)), *length),
        other => other.clone(),
    }
}

/// The type that values of both convert to, if there is one, and otherwise the first.
pub fn common(a: &Type, b: &Type) -> Type {
    match (a, b) {
        (Type::Array(a, length), Type::Array(b, _)) => Type::Array(Box::new(common(a, b)), *length),
        (_, Type::Real) if a.is_number() => Type::Real,
        _ => widened(a),
    }
}

/// The value as one of this type. An integer keeps its own range.
pub fn convert(value: Expr, to: &Type) -> Result<Expr> {
    let span = value.span;
    Ok(match (&value.ty, to) {
        (from, _) if from == to || (from.is_int() && *to == Type::Int) => value,
        (from, Type::Range(low, high)) if from.is_int() => match value.range() {
            Some((least, most)) if *low <= least && most <= *high => value,
            _ => Expr::new(Kind::Narrow(Box::new(value)), to.clone(), span),
        },
        (from, Type::Real) if from.is_int() => match value.kind {
            Kind::Int(whole) => Expr::real(whole as f64, span),
            _ => Expr::unary(Unary::ToReal, value, Type::Real, span),
        },
        (Type::Array(_, length), Type::Array(ty, wanted)) if length == wanted => {
            array(items(&value).map(|item| convert(item, ty)).collect::<Result<_>>()?, ty, span)
        }
        (Type::Real, _) if to.is_int() => {
            return Err(mismatch(&value, "an integer").hint("`/` is always real; round with `floor` or `ceil`"));
        }
        _ => return Err(mismatch(&value, &describe(to))),
    })
}

/// An array of items that have this type.
pub fn array(items: Vec<Expr>, ty: &Type, span: Span) -> Expr {
    let ty = Type::Array(Box::new(ty.clone()), items.len());
    let words = |item: &Expr| match &item.kind {
        Kind::Int(value) => Some(vec![*value as u64]),
        Kind::Real(value) => Some(vec![value.to_bits()]),
        Kind::Table(words) => Some(words.to_vec()),
        _ => None,
    };
    match items.iter().map(words).collect::<Option<Vec<_>>>() {
        Some(words) => literal(&words.concat(), &ty, span),
        None => Expr::new(Kind::Array(items), ty, span),
    }
}

/// The items of an array. Anything else has none.
pub fn items(array: &Expr) -> impl Iterator<Item = Expr> {
    let length = if let Type::Array(_, length) = array.ty { length } else { 0 };
    (0..length).filter_map(|index| item(array, Expr::int(index as i64, array.span), array.span).ok())
}

pub fn item(array: &Expr, index: Expr, span: Span) -> Result<Expr> {
    let Type::Array(ty, length) = &array.ty else { return Err(mismatch(array, "an array")) };
    let index = convert(index, &Type::Int)?;
    let inside = index.range().filter(|&(least, most)| least >= 0 && (most as usize) < *length);
    let offset = match (&array.kind, inside) {
        (Kind::Array(items), Some((at, most))) if at == most => return Ok(items[at as usize].clone()),
        (Kind::Table(words), Some((at, most))) if at == most => {
            return Ok(literal(&words[at as usize * ty.words()..][..ty.words()], ty, span));
        }
        (_, Some(_)) => index,
        (_, None) => Expr::new(Kind::Offset { index: Box::new(index), first: 0, length: *length }, Type::Int, span),
    };
    Ok(Expr::new(Kind::Index(Box::new(array.clone()), Box::new(offset)), (**ty).clone(), span))
}

/// A number or a truth value, as a real.
pub fn quantity(value: Expr) -> Result<Expr> {
    let span = value.span;
    match value.ty {
        Type::Array(..) => Err(mismatch(&value, "a number or a truth value")),
        Type::Real => Ok(value),
        _ => Ok(Expr::unary(Unary::ToReal, value, Type::Real, span)),
    }
}
