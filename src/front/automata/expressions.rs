//! Expressions: names, calls and arrays.

use super::form::{self, Function, Operator};
use super::operators::{compare, required};
use super::values::{self, common, convert, evaluated, is_literal};
use super::{Elaborator, Symbol, View};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Comparison, Expr, Kind, Type};

/// A longer expression becomes a derived variable.
const LONGEST_REPEATED: usize = 48;

impl<'a> Elaborator<'a> {
    pub fn expr(&mut self, expr: &'a form::Expr) -> Result<Expr> {
        self.grow(1, expr.span)?;
        self.depth += 1;
        let result = self.node(expr);
        self.depth -= 1;
        Ok(self.shared(Expr { span: expr.span, ..result? }))
    }

    pub fn typed(&mut self, expr: &'a form::Expr, ty: &Type) -> Result<Expr> {
        convert(self.expr(expr)?, ty)
    }

    /// The value of an expression that may read constants alone.
    pub fn constant(&mut self, expr: &'a form::Expr) -> Result<Expr> {
        let value = self.viewing(View::Constant, |this| this.expr(expr))?;
        match value.variable_part() {
            Some(part) => Err(Diagnostic::at(part.span, "only constants may be read here")),
            None => evaluated(value),
        }
    }

    pub fn integer(&mut self, expr: &'a form::Expr) -> Result<i64> {
        let value = convert(self.constant(expr)?, &Type::Int)?;
        Ok(value.range().map_or(0, |(only, _)| only))
    }

    pub fn real(&mut self, expr: &'a form::Expr) -> Result<f64> {
        let value = convert(self.constant(expr)?, &Type::Real)?;
        Ok(if let Kind::Real(value) = value.kind { value } else { f64::NAN })
    }

    /// The tests that a condition comes to when they all hold, or nothing if it never does.
    pub fn conjuncts(&mut self, condition: &'a form::Expr) -> Result<Option<Vec<Expr>>> {
        let (mut written, mut tests) = (vec![condition], Vec::new());
        while let Some(part) = written.pop() {
            if let form::Kind::Apply(Operator::And, operands) = &part.kind {
                written.extend(operands.iter().rev());
                continue;
            }
            let mut pending = vec![self.typed(part, &Type::Bool)?];
            while let Some(test) = pending.pop() {
                match test.kind {
                    Kind::Int(0) => return Ok(None),
                    Kind::Int(_) => {}
                    Kind::If(first, second, otherwise) if values::is_zero(&otherwise) => {
                        pending.extend([*second, *first])
                    }
                    _ => tests.push(test),
                }
            }
        }
        Ok(Some(tests))
    }

    /// The expression, or a derived variable that stands for it.
    pub fn shared(&mut self, expr: Expr) -> Expr {
        if self.view != View::State
            || matches!(expr.ty, Type::Array(..))
            || expr.size() <= LONGEST_REPEATED
            || expr.contains(|part| matches!(part.kind, Kind::Deadlock))
        {
            return expr;
        }
        let (var, span) = (self.add_variable("", expr.ty.clone()), expr.span);
        self.chain.derived.insert(var, expr);
        self.field(var, span)
    }

    fn node(&mut self, expr: &'a form::Expr) -> Result<Expr> {
        let span = expr.span;
        match &expr.kind {
            form::Kind::Bool(value) => Ok(Expr::truth(*value, span)),
            form::Kind::Int(value) => Ok(Expr::int(*value, span)),
            form::Kind::Real(value) => Ok(Expr::real(*value, span)),
            form::Kind::Name(name) => {
                let value = self.name(name, span)?;
                self.grow(value.size() - 1, span).map(|()| value)
            }
            form::Kind::Call(name, arguments) => match self.symbols.get(name.as_str()) {
                Some(Symbol::Function(_)) if arguments.is_empty() => self.global(name, span),
                Some(&Symbol::Function(function)) => self.call(function, arguments, span),
                _ => Err(Diagnostic::at(span, format_args!("there is no function `{name}`"))),
            },
            form::Kind::Apply(operator, operands) => self.apply(*operator, operands, span),
            form::Kind::Array(items) => {
                let items = items.iter().map(|item| self.expr(item)).collect::<Result<_>>()?;
                self.array(items, span)
            }
            form::Kind::Tabulate { index, length, item } => {
                let length = self.integer(length)?;
                self.grow(length.max(0) as usize, span)?;
                let item_at = |at| {
                    self.bound.push((index, Expr::int(at, span)));
                    let item = self.expr(item);
                    self.bound.pop();
                    item
                };
                let items = (0..length).map(item_at).collect::<Result<_>>()?;
                self.array(items, span)
            }
            form::Kind::Index(array, index) => values::item(&self.expr(array)?, self.expr(index)?, span),
            form::Kind::Require { condition, value, otherwise } => {
                required(self.typed(condition, &Type::Bool)?, self.expr(value)?, otherwise, span)
            }
            form::Kind::Deadlock => Ok(Expr::new(Kind::Deadlock, Type::Bool, span)),
            form::Kind::Initial => self.is_initial(span),
        }
    }

    fn array(&mut self, items: Vec<Expr>, span: Span) -> Result<Expr> {
        let Some(first) = items.first() else { return Err(Diagnostic::at(span, "an array needs at least one item")) };
        let ty = items.iter().fold(first.ty.clone(), |ty, item| common(&ty, &item.ty));
        self.grow(ty.words().saturating_mul(items.len()), span)?;
        Ok(values::array(items.into_iter().map(|item| convert(item, &ty)).collect::<Result<_>>()?, &ty, span))
    }

    pub fn name(&mut self, name: &'a str, span: Span) -> Result<Expr> {
        match self.bound.iter().rfind(|(own, _)| *own == name) {
            Some((_, value)) => Ok(value.clone()),
            None => self.global(name, span),
        }
    }

    fn global(&mut self, name: &'a str, span: Span) -> Result<Expr> {
        let is_usable = |value: &&Expr| self.view == View::State || is_literal(value);
        let Some(&symbol) = self.symbols.get(name) else {
            let (kind, shown) =
                if name.starts_with('"') { ("label", name.to_owned()) } else { ("name", format!("`{name}`")) };
            let alike = self.symbols.keys().copied().filter(|other| other.starts_with('"') == name.starts_with('"'));
            return Err(Diagnostic::at(span, format_args!("unknown {kind} {shown}")).suggest(name, alike));
        };
        match symbol {
            Symbol::Variable(variable) if variable.transient.is_none() || self.view != View::State => {
                return self.variable(variable, span);
            }
            Symbol::Function(_) if self.view == View::Arrival => {}
            _ if let Some(value) = self.values.get(name).filter(is_usable) => return Ok(value.clone()),
            _ => {}
        }
        let value = self.define(name, span, |this| match symbol {
            Symbol::Constant(constant) => this.constant_value(constant, span),
            Symbol::Function(function) => this.call(function, &[], span),
            Symbol::Variable(variable) => this.transient_value(variable),
        })?;
        if self.view == View::State || matches!(symbol, Symbol::Constant(_)) {
            self.values.insert(name, value.clone());
        }
        Ok(value)
    }

    /// Elaborates the definition of `name`, which must not lead back to itself.
    pub fn define(&mut self, name: &'a str, span: Span, body: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        if !self.open.insert(name) {
            return Err(Diagnostic::at(span, format_args!("`{name}` is defined through itself")));
        }
        let outer = std::mem::take(&mut self.bound);
        let result = body(self);
        self.bound = outer;
        self.open.remove(name);
        result
    }

    fn constant_value(&mut self, constant: &'a form::Constant, used_at: Span) -> Result<Expr> {
        let name = constant.name.text.as_str();
        let Some(written) = constant.value.as_ref().or(self.settings.get(name).copied()) else {
            let error = Diagnostic::at(used_at, format_args!("the open constant `{name}` has no value"));
            return Err(error.hint(format_args!("give it one with `--set {name}=VALUE`")));
        };
        let value = self.constant(written)?;
        evaluated(self.declared(value, &constant.ty)?)
    }

    fn call(&mut self, function: &'a Function, arguments: &'a [form::Expr], span: Span) -> Result<Expr> {
        let Function { name, parameters, result, body } = function;
        if arguments.len() != parameters.len() {
            return Err(Diagnostic::at(span, format_args!("`{}` takes {} arguments", name.text, parameters.len())));
        }
        let bind = |((name, ty), argument): (&'a (form::Name, form::Type), _)| {
            let value = self.expr(argument)?;
            Ok((name.text.as_str(), self.declared(value, ty)?))
        };
        let bound = parameters.iter().zip(arguments).map(bind).collect::<Result<_>>()?;
        let outer = std::mem::replace(&mut self.bound, bound);
        let value = self.expr(body);
        self.bound = outer;
        result.iter().try_fold(value?, |value, ty| self.declared(value, ty))
    }

    /// The value as one of a declared type.
    pub fn declared(&mut self, value: Expr, ty: &'a form::Type) -> Result<Expr> {
        let resolved = self.ty(ty, &value.ty, value.span)?;
        self.confined(convert(value, &resolved)?, ty)
    }

    /// Makes a value fault if it is outside a real type's bounds, which the IR's types do not have.
    pub fn confined(&mut self, value: Expr, mut ty: &'a form::Type) -> Result<Expr> {
        while let form::Type::Array(item) = ty {
            ty = item;
        }
        let (form::Type::Between(least, most), span) = (ty, value.span) else { return Ok(value) };
        if let Type::Array(item, _) = &value.ty {
            let items = values::items(&value).map(|each| self.confined(each, ty)).collect::<Result<_>>()?;
            return Ok(values::array(items, item, span));
        }
        self.grow(2 * value.size(), span)?;
        let mut checked = value.clone();
        for (end, comparison) in [(least, Comparison::GreaterEqual), (most, Comparison::LessEqual)] {
            if let Some(end) = end {
                let inside = compare(comparison, value.clone(), Expr::real(self.real(end)?, span), span)?;
                checked = required(inside, checked, "this value is outside the bounds of its type", span)?;
            }
        }
        Ok(checked)
    }

    /// A declared type. An array takes its length from the type of its value.
    pub fn ty(&mut self, ty: &'a form::Type, like: &Type, span: Span) -> Result<Type> {
        Ok(match (ty, like) {
            (form::Type::Bool, _) => Type::Bool,
            (form::Type::Real | form::Type::Between(..), _) => Type::Real,
            (form::Type::Int(None, None), _) => Type::Int,
            (form::Type::Int(least, most), _) => {
                let low = least.as_ref().map_or(Ok(i64::MIN), |end| self.integer(end))?;
                let high = most.as_ref().map_or(Ok(i64::MAX), |end| self.integer(end))?;
                if low > high {
                    return Err(Diagnostic::at(span, format_args!("the range [{low}..{high}] is empty")));
                }
                Type::Range(low, high)
            }
            (form::Type::Array(item), Type::Array(like, length)) => {
                Type::Array(self.ty(item, like, span)?.into(), *length)
            }
            (form::Type::Array(_), _) => return Err(Diagnostic::at(span, "this needs an array as its value")),
        })
    }
}
