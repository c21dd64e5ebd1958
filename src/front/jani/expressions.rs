//! Expressions and types.

use std::f64::consts;

use super::json::{Json, Value};
use super::scope::{Scope, Symbol};
use crate::diag::{Diagnostic, Result};
use crate::front::automata::form::{Expr, Kind, Operator, Type};
use crate::ir::Comparison;
use crate::syntax::MAX_DEPTH;

const MAX_DIMENSIONS: usize = 16;

pub fn comparison(operator: &str) -> Option<Comparison> {
    Some(match operator {
        "=" => Comparison::Equal,
        "≠" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "≤" => Comparison::LessEqual,
        ">" => Comparison::Greater,
        "≥" => Comparison::GreaterEqual,
        _ => return None,
    })
}

/// With the members that hold its operands.
fn plain_operator(name: &str) -> Option<(Operator, &'static [&'static str])> {
    let (one, two): (&[_], &[_]) = (&["exp"], &["left", "right"]);
    Some(match name {
        "ite" => (Operator::If, &["if", "then", "else"]),
        "∧" => (Operator::And, two),
        "∨" => (Operator::Or, two),
        "⇒" => (Operator::Implies, two),
        "+" => (Operator::Add, two),
        "-" => (Operator::Subtract, two),
        "*" => (Operator::Multiply, two),
        "/" => (Operator::Divide, two),
        "%" => (Operator::Modulo, two),
        "pow" => (Operator::Power, two),
        "log" => (Operator::Log, two),
        "min" => (Operator::Min, two),
        "max" => (Operator::Max, two),
        "¬" => (Operator::Not, one),
        "abs" => (Operator::Abs, one),
        "sgn" => (Operator::Sign, one),
        "floor" => (Operator::Floor, one),
        "ceil" => (Operator::Ceil, one),
        "trc" => (Operator::Truncate, one),
        "sin" => (Operator::Sin, one),
        "cos" => (Operator::Cos, one),
        "tan" => (Operator::Tan, one),
        _ => (Operator::Compare(comparison(name)?), two),
    })
}

/// Why there is no value for an expression with this operator.
pub fn refusal(json: &Json) -> Box<Diagnostic> {
    let name = json.operator();
    let place = json.get("op").unwrap_or(json);
    match name {
        "" if json.get("distribution").is_some() => place.error("sampling from a distribution is not supported"),
        "" => place.error("expected an expression"),
        "Smin" | "Smax" => place
            .error(format_args!("the steady-state operator `{name}` is not supported"))
            .note("no finite trace shows that the long run has been reached"),
        "Pmin" | "Pmax" | "Emin" | "Emax" | "filter" => place
            .error(format_args!("a nested `{name}` is not supported"))
            .note("one trace cannot tell its value in a state"),
        "nondet" => place.error("`nondet` is unresolved nondeterminism, which has no probability"),
        _ => place.error(format_args!("the operator `{name}` is not supported here")),
    }
}

/// Whether a type is an integer, or an array of them.
pub fn is_whole(mut ty: &Json) -> bool {
    while let Some(base) = ty.get("base") {
        ty = base;
    }
    matches!(&ty.value, Value::Text(name) if name == "int")
}

impl Scope<'_> {
    pub fn expression(&self, json: &Json) -> Result<Expr> {
        self.value_for(json, false)
    }

    /// JANI's `pow` is real, but converted PRISM models use it as an integer. It is one where a `whole` number is due.
    pub fn value_for(&self, json: &Json, whole: bool) -> Result<Expr> {
        self.nested(json, whole, 0)
    }

    fn nested(&self, json: &Json, whole: bool, depth: usize) -> Result<Expr> {
        if depth > MAX_DEPTH {
            return Err(json.error(format_args!("this is nested more than {MAX_DEPTH} deep")));
        }
        let kind = match &json.value {
            Value::Bool(value) => Kind::Bool(*value),
            Value::Int(value) => Kind::Int(*value),
            Value::Real(value) if whole && value.fract() == 0.0 && value.abs() < 1e18 => Kind::Int(*value as i64),
            Value::Real(value) => Kind::Real(*value),
            Value::Text(_) => Kind::Name(self.value(json)?.name.clone()),
            _ => match (json.get("constant"), plain_operator(json.operator())) {
                (Some(name), _) => match name.text()? {
                    "e" => Kind::Real(consts::E),
                    "π" => Kind::Real(consts::PI),
                    _ => return Err(name.error("expected `e` or `π`")),
                },
                (None, Some((operator, keys))) => self.application(json, operator, keys, whole, depth + 1)?,
                (None, None) => self.special(json, whole, depth + 1)?,
            },
        };
        Ok(Expr::new(kind, json.span))
    }

    fn application(&self, json: &Json, operator: Operator, keys: &[&str], whole: bool, depth: usize) -> Result<Kind> {
        use Operator::*;
        let whole =
            operator == Modulo || whole && matches!(operator, If | Add | Subtract | Multiply | Power | Min | Max | Abs);
        let (mut operands, mut pending) = (Vec::new(), vec![(json, true)]);
        while let Some((part, opened)) = pending.pop() {
            if !opened {
                operands.push(self.nested(part, whole, depth)?);
                continue;
            }
            // A chain becomes one list. Sums and products keep their order of rounding.
            for &key in keys.iter().rev() {
                let operand = part.need(key)?;
                let chains = matches!((operator, key), (And | Or | Min | Max, _) | (Add | Multiply, "left"));
                pending.push((operand, chains && operand.operator() == json.operator()));
            }
        }
        if let (Power, false, [_, exponent]) = (operator, whole, &mut operands[..]) {
            let (one, span) = (Expr::new(Kind::Real(1.0), exponent.span), exponent.span);
            *exponent = Expr::apply(Multiply, [one, std::mem::replace(exponent, Expr::new(Kind::Int(0), span))], span);
        }
        Ok(Kind::Apply(operator, operands))
    }

    fn special(&self, json: &Json, whole: bool, depth: usize) -> Result<Kind> {
        let part = |key, whole| self.nested(json.need(key)?, whole, depth).map(Box::new);
        Ok(match json.operator() {
            "aa" => Kind::Index(part("exp", whole)?, part("index", true)?),
            "av" => {
                let items = json.some("elements")?.iter().map(|item| self.nested(item, whole, depth));
                Kind::Array(items.collect::<Result<_>>()?)
            }
            "ac" => {
                let (index, mut inner) = (json.need("var")?, Scope::inside(Some(self)));
                let name = index.text()?.to_owned();
                inner.values.declare(index, Symbol { name: name.clone(), whole: true })?;
                let item = Box::new(inner.nested(json.need("exp")?, whole, depth)?);
                Kind::Tabulate { index: name, length: part("length", true)?, item }
            }
            "call" => {
                let signature = self.function(json.need("function")?)?;
                let wholes = signature.whole.iter().chain(std::iter::repeat(&false));
                let arguments = json.list("args")?.iter().zip(wholes);
                let arguments = arguments.map(|(argument, &whole)| self.nested(argument, whole, depth));
                Kind::Call(signature.name.clone(), arguments.collect::<Result<_>>()?)
            }
            "deadlock" => Kind::Deadlock,
            "initial" => Kind::Initial,
            _ => return Err(refusal(json)),
        })
    }

    pub fn ty(&self, json: &Json) -> Result<Type> {
        self.item_type(json, 0)
    }

    fn item_type(&self, json: &Json, dimensions: usize) -> Result<Type> {
        let kind = json.get("kind").unwrap_or(json);
        Ok(match kind.text()? {
            "bool" => Type::Bool,
            "int" => Type::Int(None, None),
            "real" => Type::Real,
            "bounded" => {
                let base = json.only("a type", &["kind", "base", "lower-bound", "upper-bound"])?.need("base")?;
                let bound = |key| json.get(key).map(|bound| self.value_for(bound, is_whole(base))).transpose();
                match base.text()? {
                    "int" => Type::Int(bound("lower-bound")?, bound("upper-bound")?),
                    "real" => Type::Between(bound("lower-bound")?, bound("upper-bound")?),
                    _ => return Err(base.error("expected `int` or `real`")),
                }
            }
            "array" if dimensions == MAX_DIMENSIONS => {
                return Err(kind.error(format_args!("an array may have at most {MAX_DIMENSIONS} dimensions")));
            }
            "array" => Type::Array(Box::new(self.item_type(json.need("base")?, dimensions + 1)?)),
            other => return Err(kind.error(format_args!("the type `{other}` is not supported"))),
        })
    }
}
