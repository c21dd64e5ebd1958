//! Types, conversions and constants.

use super::{Elaborator, Global, Scope, after};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{EntityId, Expr, Kind, Type, Unary};
use crate::semantics::evaluate_constant;
use crate::syntax::ast;

/// The most values in one array, and instances in one family.
pub const MAX_LENGTH: i64 = 10_000_000;

/// The type of a declaration that names none.
pub fn widened(ty: &Type) -> Type {
    if ty.is_int() { Type::Int } else { ty.clone() }
}

/// The type that holds the values of both.
pub fn join(a: &Type, b: &Type) -> Option<Type> {
    Some(match (a, b) {
        _ if a == b => a.clone(),
        _ if a.is_int() && b.is_int() => Type::Int,
        _ if a.is_number() && b.is_number() => Type::Real,
        (Type::Nobody, other) | (other, Type::Nobody) if other.is_reference() => other.clone(),
        _ if a.is_reference() && b.is_reference() => Type::AnyEntity,
        (Type::Array(a, length), Type::Array(b, other)) if length == other => {
            Type::Array(Box::new(join(a, b)?), *length)
        }
        _ => return None,
    })
}

pub fn array_of(item: Type, length: i64, span: Span) -> Result<Type> {
    if item == Type::Unit {
        return Err(Diagnostic::at(span, "the items of this array have no value")
            .hint("give each item a number or another value"));
    }
    if !(0..=MAX_LENGTH / item.words().max(1) as i64).contains(&length) {
        return Err(Diagnostic::at(span, format_args!("an array cannot have {length} of these items"))
            .hint(format_args!("an array holds from 0 to {MAX_LENGTH} values in all")));
    }
    Ok(Type::Array(Box::new(item), length as usize))
}

/// Replaces an expression that reads no state by its value.
pub fn fold(expr: Expr) -> Result<Expr> {
    if let Some(part) = expr.variable_part() {
        return Err(Diagnostic::at(part.span, "this is not a constant")
            .hint("only numbers, params, constants and functions of them can stand here"));
    }
    if matches!(expr.kind, Kind::Int(_) | Kind::Real(_) | Kind::Table(_)) {
        return Ok(expr);
    }
    let words = evaluate_constant(&expr)?;
    let kind = match expr.ty {
        Type::Array(..) => Kind::Table(words),
        Type::Real => Kind::Real(f64::from_bits(words[0])),
        _ => Kind::Int(words[0] as i64),
    };
    Ok(Expr { kind, ..expr })
}

impl<'a> Elaborator<'a> {
    /// How a message names a type.
    pub fn show(&self, ty: &Type) -> String {
        match ty {
            Type::Unit => "no value".to_owned(),
            Type::AnyEntity => "an entity of any type".to_owned(),
            _ => format!("`{}`", self.spell(ty)),
        }
    }

    fn spell(&self, ty: &Type) -> String {
        match ty {
            Type::Bool => "bool".to_owned(),
            Type::Int => "int".to_owned(),
            Type::Real => "real".to_owned(),
            Type::Range(low, high) => format!("{low}..={high}"),
            Type::Enum(id) => self.enums[*id].0.to_owned(),
            Type::Entity(id) => self.entities[*id].name.to_owned(),
            Type::Array(item, length) => format!("[{}; {length}]", self.spell(item)),
            Type::AnyEntity => "entity".to_owned(),
            Type::Unit | Type::Nobody => "none".to_owned(),
        }
    }

    pub fn mismatch(&self, expr: &Expr, wanted: &str) -> Box<Diagnostic> {
        Diagnostic::at(expr.span, format_args!("expected {wanted}, found {}", self.show(&expr.ty)))
    }

    pub fn ty(&mut self, ty: &'a ast::Type) -> Result<Type> {
        match ty {
            ast::Type::Named(name) => match (name.text.as_str(), self.globals.get(name.text.as_str())) {
                (_, Some(Global::Enum(id))) => Ok(Type::Enum(*id)),
                (_, Some(Global::Entity(id))) => Ok(Type::Entity(*id)),
                (text, Some(Global::Block)) => {
                    Err(Diagnostic::at(name.span, "a block is not a value, and cannot stand here")
                        .hint(format_args!("`var m: {text}` belongs at the top level, in an entity or in a block")))
                }
                ("bool", _) => Ok(Type::Bool),
                ("int", _) => Ok(Type::Int),
                ("real", _) => Ok(Type::Real),
                (text, _) => {
                    let declared = self
                        .enums
                        .iter()
                        .map(|(name, _)| *name)
                        .chain(self.entities[1..].iter().map(|entity| entity.name));
                    Err(Diagnostic::at(name.span, format_args!("there is no type `{text}`"))
                        .suggest(text, declared.chain(self.block_ids.keys().copied()).chain(["bool", "int", "real"])))
                }
            },
            ast::Type::Range(range) => match self.constant_range(range)? {
                (low, high) if low <= high => Ok(Type::Range(low, high)),
                _ => Err(Diagnostic::at(range.start.span.to(range.end.span), "this range is empty")
                    .hint("`0..n` leaves out `n`, and `0..=n` includes it")),
            },
            ast::Type::Array(item, length) => array_of(self.ty(item)?, self.constant_int(length)?, length.span),
        }
    }

    /// A type that stands in a declaration, where no local name is in reach.
    pub fn declared_type(&mut self, ty: &'a ast::Type) -> Result<Type> {
        self.within(Scope::default(), |this| this.ty(ty))
    }

    pub fn entity_type(&self, name: &ast::Name) -> Result<EntityId> {
        match self.globals.get(name.text.as_str()) {
            Some(Global::Entity(id)) => Ok(*id),
            _ => Err(Diagnostic::at(name.span, format_args!("there is no entity type `{}`", name.text))
                .suggest(&name.text, self.entities[1..].iter().map(|entity| entity.name))),
        }
    }

    /// Elaborates an expression and converts it to the type.
    pub fn typed(&mut self, expr: &'a ast::Expr, ty: &Type) -> Result<Expr> {
        let expr = self.expr(expr)?;
        self.convert(expr, ty)
    }

    pub fn convert(&mut self, expr: Expr, to: &Type) -> Result<Expr> {
        let span = expr.span;
        Ok(match (&expr.ty, to) {
            (from, _) if from == to => expr,
            (Type::Range(..), Type::Int)
            | (Type::Nobody, Type::Entity(_) | Type::AnyEntity)
            | (Type::Entity(_), Type::AnyEntity) => {
                // Lowering looks at the types of fields and locals, so these keep theirs inside a block.
                if matches!(expr.kind, Kind::Int(_)) {
                    Expr { ty: to.clone(), ..expr }
                } else {
                    Expr::new(Kind::Block(vec![expr]), to.clone(), span)
                }
            }
            (from, Type::Range(..)) if from.is_int() => Expr::new(Kind::Narrow(Box::new(expr)), to.clone(), span),
            (from, Type::Real) if from.is_int() => match expr.kind {
                Kind::Int(value) => Expr::real(value as f64, span),
                Kind::Setting(bits) => Expr::new(Kind::Setting((bits as i64 as f64).to_bits()), Type::Real, span),
                _ => Expr::unary(Unary::ToReal, expr, Type::Real, span),
            },
            (Type::Array(_, length), Type::Array(item, wanted)) if length == wanted => {
                self.convert_items(expr, item, to)?
            }
            (from, _) => {
                let hint = match (from, to) {
                    (Type::Real, _) if to.is_int() => {
                        "round it with `floor`, `ceil` or `round`, or make the other side real by writing `0.0` for `0`"
                    }
                    (_, Type::Bool) if from.is_number() => "compare it, as in `x != 0`",
                    (_, Type::Bool) if from.is_reference() => "test it with `!= none` or `alive(...)`",
                    (Type::Bool, _) if to.is_number() => "write `if condition { 1 } else { 0 }`",
                    (Type::AnyEntity, _) => "to fix the type of `sender`, declare the channel with `from s: Type`",
                    (Type::Array(..), Type::Array(..)) => "the lengths must be the same",
                    (Type::Array(..), _) => "pick an item with `[i]`, or use `sum`, `min`, `max` or `mean`",
                    (Type::Unit, _) => {
                        "a block's last expression is its value, and an `if` needs an `else` to have one"
                    }
                    _ => "only `int` converts by itself, to `real`",
                };
                return Err(self.mismatch(&expr, &self.show(to)).hint(hint));
            }
        })
    }

    fn convert_items(&mut self, array: Expr, item: &Type, to: &Type) -> Result<Expr> {
        let (span, mut setup) = (array.span, Vec::new());
        let kind = match array.kind {
            Kind::Array(items) => {
                Kind::Array(items.into_iter().map(|each| self.convert(each, item)).collect::<Result<_>>()?)
            }
            Kind::Tabulate(index, each) => Kind::Tabulate(index, Box::new(self.convert(*each, item)?)),
            _ => {
                let Type::Array(from, _) = array.ty.clone() else { unreachable!("only arrays have items") };
                let (array, index) = (self.share(array, &mut setup), self.new_local());
                let each = Kind::Index(Box::new(array), Box::new(Expr::new(Kind::Local(index), Type::Int, span)));
                Kind::Tabulate(index, Box::new(self.convert(Expr::new(each, *from, span), item)?))
            }
        };
        Ok(after(setup, Expr::new(kind, to.clone(), span), span))
    }

    /// Converts all to the one type that holds them, and gives that type.
    pub fn unify(&mut self, values: Vec<Expr>) -> Result<(Vec<Expr>, Type)> {
        let mut ty = values.first().map_or(Type::Unit, |first| first.ty.clone());
        for value in &values {
            ty = join(&ty, &value.ty).ok_or_else(|| {
                self.mismatch(value, &self.show(&ty)).hint("this must have the same type as what comes before it")
            })?;
        }
        Ok((values.into_iter().map(|value| self.convert(value, &ty)).collect::<Result<_>>()?, ty))
    }

    /// The value of a binding, of the type that it names or else of its own.
    pub fn initial_value(&mut self, binding: &'a ast::Binding) -> Result<Expr> {
        let declared = binding.ty.as_ref().map(|ty| self.ty(ty)).transpose()?;
        let name = &binding.name;
        match (declared, &binding.value) {
            (Some(ty), Some(value)) => self.typed(value, &ty),
            (Some(ty), None) if ty.is_reference() => Ok(Expr::new(Kind::Int(0), ty, name.span)),
            (_, None) => Err(Diagnostic::at(name.span, format_args!("`{}` has no value", name.text))
                .hint("give it one with `= ...`")),
            (None, Some(value)) => {
                let value = self.expr(value)?;
                if matches!(value.ty.scalar(), Type::Unit | Type::Nobody) {
                    return Err(Diagnostic::at(value.span, format_args!("this does not give `{}` a type", name.text))
                        .hint(format_args!("name the type, as in `{}: Consumer = none`", name.text)));
                }
                let ty = widened(&value.ty);
                self.convert(value, &ty)
            }
        }
    }

    pub fn constant_int(&mut self, expr: &'a ast::Expr) -> Result<i64> {
        let Kind::Int(value) = fold(self.typed(expr, &Type::Int)?)?.kind else {
            unreachable!("a folded integer is a literal")
        };
        Ok(value)
    }

    pub fn constant_real(&mut self, expr: &'a ast::Expr) -> Result<f64> {
        let Kind::Real(value) = fold(self.typed(expr, &Type::Real)?)?.kind else {
            unreachable!("a folded real is a literal")
        };
        Ok(value)
    }

    /// The first and the last value.
    pub fn constant_range(&mut self, range: &'a ast::Range) -> Result<(i64, i64)> {
        Ok((
            self.constant_int(&range.start)?,
            self.constant_int(&range.end)?.saturating_sub(i64::from(!range.inclusive)),
        ))
    }

    /// The first value and the number of values of a range that is written out in full.
    pub fn constant_count(&mut self, range: &'a ast::Range) -> Result<(i64, i64)> {
        let (first, last) = self.constant_range(range)?;
        let count = last.saturating_sub(first).saturating_add(1).max(0);
        if count > MAX_LENGTH {
            return Err(Diagnostic::at(range.end.span, format_args!("this range has {count} values"))
                .hint(format_args!("at most {MAX_LENGTH} can stand here")));
        }
        Ok((first, count))
    }

    pub fn constant_value(&mut self, binding: &'a ast::Binding) -> Result<Expr> {
        let name = binding.name.text.as_str();
        if let Some(value) = self.values.get(name) {
            return Ok(value.clone());
        }
        let mut varies = self.varied.iter().any(|varied| varied == name);
        let value =
            self.define(&binding.name, Scope::default(), "give one of them a plain value", |this| {
                match this.overrides.get(name) {
                    Some(&given) => this.overridden(binding, given),
                    None => {
                        let value = this.initial_value(binding)?;
                        varies = value.contains(|part| matches!(part.kind, Kind::Setting(_)));
                        this.reserve_constant(&value)?;
                        fold(value)
                    }
                }
            })?;
        let value = if value.ty.is_int() { Expr { ty: Type::Int, ..value } } else { value };
        // Lowering takes short cuts for a few values, which therefore stay literal: results must not depend on this.
        let kind = match value.kind {
            Kind::Int(whole) if varies && whole > 2 && value.ty == Type::Int => Kind::Setting(whole as u64),
            Kind::Real(real) if varies && ![-1.0, 0.0, 0.5, 1.0, 2.0, f64::INFINITY].contains(&real) => {
                Kind::Setting(real.to_bits())
            }
            literal => literal,
        };
        Ok(self.values.entry(name).or_insert(Expr { kind, ..value }).clone())
    }

    fn overridden(&mut self, binding: &'a ast::Binding, given: &'a ast::Expr) -> Result<Expr> {
        let ty = match &binding.ty {
            Some(ty) => self.ty(ty)?,
            None => self.initial_value(binding)?.ty,
        };
        let value = match (&ty, &given.kind) {
            (Type::Enum(id), ast::Kind::Name(text)) => {
                self.enum_value(*id, &ast::Name { text: text.clone(), span: given.span })?
            }
            _ => fold(self.expr(given)?)?,
        };
        match value.kind {
            Kind::Real(real) if ty.is_int() && real.fract() == 0.0 && real.abs() < 9e15 => {
                fold(self.convert(Expr::int(real as i64, value.span), &ty)?)
            }
            Kind::Real(_) if ty.is_int() => {
                let name = &binding.name.text;
                Err(self
                    .mismatch(&value, "a whole number")
                    .hint(format_args!("`{name}` is an `int`; to allow fractions, declare it as `param {name}: real`")))
            }
            _ => fold(self.convert(value, &ty)?),
        }
    }
}
