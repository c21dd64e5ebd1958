//! Operators, arrays, branches and iterations.

use super::types::{array_of, fold, join, widened};
use super::{Elaborator, Found, Global, after};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Binary, Comparison, Expr, Fold, Iteration, Kind, Source, Type, Unary};
use crate::syntax::ast::{self, Operator};

pub fn comparison(operator: Operator) -> Option<Comparison> {
    Some(match operator {
        Operator::Equal => Comparison::Equal,
        Operator::NotEqual => Comparison::NotEqual,
        Operator::Less => Comparison::Less,
        Operator::LessEqual => Comparison::LessEqual,
        Operator::Greater => Comparison::Greater,
        Operator::GreaterEqual => Comparison::GreaterEqual,
        _ => return None,
    })
}

impl<'a> Elaborator<'a> {
    pub fn expr(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let found = self.find(expr)?;
        self.value(found, expr.span)
    }

    pub fn value(&self, found: Found, span: Span) -> Result<Expr> {
        match found {
            Found::Value(value) => Ok(value),
            Found::Block(place) => Err(self.not_a_value(&place, span)),
        }
    }

    /// An expression that may also name a block.
    pub fn find(&mut self, expr: &'a ast::Expr) -> Result<Found> {
        let span = expr.span;
        self.deeper(span, |this| match &expr.kind {
            ast::Kind::Name(name) => this.name(name, span),
            ast::Kind::Field(of, name) => this.field(of, name, span),
            ast::Kind::Index(array, index) => this.index(array, index, span),
            _ => this.node(expr).map(Found::Value),
        })
    }

    /// An expression where a statement could stand, so that it may also run a block.
    pub fn action(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        match expr.kind {
            ast::Kind::Call(..) | ast::Kind::Run(..) => self.deeper(expr.span, |this| this.call(expr, true)),
            _ => self.expr(expr),
        }
    }

    fn node(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let span = expr.span;
        match &expr.kind {
            ast::Kind::Int(value) => Ok(Expr::int(*value, span)),
            ast::Kind::Real(value) => Ok(Expr::real(*value, span)),
            ast::Kind::Text(_) => Err(Diagnostic::at(span, "text is not a value").hint("use an `enum` for names")),
            ast::Kind::Negate(operand) => Ok(match self.number(operand)? {
                Expr { kind: Kind::Int(value), .. } if value != i64::MIN => Expr::int(-value, span),
                Expr { kind: Kind::Real(value), .. } => Expr::real(-value, span),
                operand => {
                    let ty = widened(&operand.ty);
                    Expr::unary(Unary::Negate, operand, ty, span)
                }
            }),
            ast::Kind::Not(operand) => Ok(Expr::negation(self.condition(operand)?, span)),
            ast::Kind::Binary(operator, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.binary(*operator, left, right, span)
            }
            ast::Kind::Is(of, mode) => {
                let (id, of) = self.expr(of).and_then(|of| self.reference(of))?;
                Ok(Expr::new(Kind::Is(Box::new(of), id, self.mode(id, mode)?), Type::Bool, span))
            }
            ast::Kind::Derivative(variable) => self.derivative(variable, span),
            ast::Kind::Call(..) | ast::Kind::Run(..) => self.call(expr, false),
            ast::Kind::Aggregate(name, term, iteration) => self.generator(name, term, iteration, span),
            ast::Kind::Array(items) => {
                let items = items.iter().map(|item| self.expr(item)).collect::<Result<_>>()?;
                let (items, ty) = self.unify(items)?;
                let array = Expr::new(Kind::Array(Vec::new()), array_of(ty, items.len() as i64, span)?, span);
                let literal = items.iter().all(|item| matches!(item.kind, Kind::Int(_) | Kind::Real(_)));
                if literal {
                    fold(Expr { kind: Kind::Array(items), ..array })
                } else {
                    Ok(Expr { kind: Kind::Array(items), ..array })
                }
            }
            ast::Kind::Repeat(item, length) => {
                let item = self.expr(item)?;
                let ty = array_of(item.ty.clone(), self.constant_int(length)?, length.span)?;
                Ok(Expr::new(Kind::Tabulate(self.new_local(), Box::new(item)), ty, span))
            }
            ast::Kind::Comprehension(item, iteration) => self.comprehension(item, iteration, span),
            ast::Kind::If(condition, then, Some(otherwise)) => {
                let condition = self.condition(condition)?;
                let branches = vec![self.expr(then)?, self.expr(otherwise)?];
                let (mut branches, ty) = self.alternatives(branches)?;
                let (otherwise, then) = (branches.remove(1), branches.remove(0));
                Ok(Expr { ty, ..Expr::either(condition, then, otherwise, span) })
            }
            ast::Kind::Block(statements) => self.block(statements, true, span),
            ast::Kind::Choose { weighted, arms } => self.choose(*weighted, arms, true, span),
            ast::Kind::Spawn(call) => self.spawn(call, None, span),
            ast::Kind::Quantifier { universal, iteration, body } => self.scoped(|this| {
                let iteration = this.iteration(iteration, false)?;
                let body = this.condition(body)?;
                let witness = if *universal { Expr::negation(body, span) } else { body };
                let count = count(Iteration { filter: Some(both(iteration.filter, witness)), ..iteration }, span);
                Ok(Expr::compare(
                    if *universal { Comparison::Equal } else { Comparison::NotEqual },
                    count,
                    Expr::int(0, span),
                    span,
                ))
            }),
            ast::Kind::Temporal(..) | ast::Kind::Until(..) | ast::Kind::Paths { .. } => {
                Err(Diagnostic::at(span, "a temporal formula cannot stand inside an expression")
                    .hint("join temporal formulas with `!`, `&&`, `||`, `->`, `<->`, `forall` and `exists`"))
            }
            _ => self.statement(expr),
        }
    }

    pub fn condition(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        self.typed(expr, &Type::Bool)
    }

    pub fn number(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let expr = self.expr(expr)?;
        self.numeric(expr)
    }

    pub fn numeric(&mut self, expr: Expr) -> Result<Expr> {
        if expr.ty.is_number() { Ok(expr) } else { self.convert(expr, &Type::Real) }
    }

    /// The branches of a choice, with their common type. If any has no value, neither has the choice.
    pub fn alternatives(&mut self, branches: Vec<Expr>) -> Result<(Vec<Expr>, Type)> {
        if branches.iter().any(|branch| branch.ty == Type::Unit) {
            Ok((branches, Type::Unit))
        } else {
            self.unify(branches)
        }
    }

    /// Applies an operator to two numbers, as reals if either is one or `real` asks for it.
    pub fn arithmetic(&mut self, operator: Binary, left: Expr, right: Expr, real: bool, span: Span) -> Result<Expr> {
        let (left, right) = (self.numeric(left)?, self.numeric(right)?);
        if real || left.ty == Type::Real || right.ty == Type::Real {
            return Ok(Expr::binary(
                operator,
                self.convert(left, &Type::Real)?,
                self.convert(right, &Type::Real)?,
                span,
            ));
        }
        Ok(Expr::binary(operator, left, right, span))
    }

    pub fn binary(&mut self, operator: Operator, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let comparison = match operator {
            Operator::Add => return self.arithmetic(Binary::Add, left, right, false, span),
            Operator::Subtract => return self.arithmetic(Binary::Subtract, left, right, false, span),
            Operator::Multiply => return self.arithmetic(Binary::Multiply, left, right, false, span),
            Operator::Divide => return self.arithmetic(Binary::Divide, left, right, true, span),
            Operator::Remainder => return self.arithmetic(Binary::Remainder, left, right, false, span),
            Operator::Power => {
                let negative = matches!(right.kind, Kind::Int(..0) | Kind::Unary(Unary::Negate, _));
                return self.arithmetic(Binary::Power, left, right, negative, span);
            }
            Operator::And | Operator::Or | Operator::Implies | Operator::Iff => {
                let (left, right) = (self.convert(left, &Type::Bool)?, self.convert(right, &Type::Bool)?);
                return Ok(match operator {
                    Operator::And => Expr::either(left, right, Expr::truth(false, span), span),
                    Operator::Or => Expr::either(left, Expr::truth(true, span), right, span),
                    Operator::Implies => Expr::either(left, right, Expr::truth(true, span), span),
                    _ => Expr::compare(Comparison::Equal, left, right, span),
                });
            }
            _ => comparison(operator).expect("the others compare"),
        };
        self.compare(comparison, left, right, span)
    }

    fn compare(&mut self, comparison: Comparison, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let equation = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let (left, right) = if equation { (left, right) } else { (self.numeric(left)?, self.numeric(right)?) };
        let unrelated = matches!((&left.ty, &right.ty), (Type::Entity(a), Type::Entity(b)) if a != b);
        match join(&left.ty, &right.ty).filter(|ty| !unrelated && *ty != Type::Unit) {
            Some(Type::Real) => {
                Ok(Expr::compare(comparison, self.convert(left, &Type::Real)?, self.convert(right, &Type::Real)?, span))
            }
            Some(Type::Array(_, length)) => {
                let (mut setup, item) = (Vec::new(), self.new_local());
                let [left, right] = [left, right].map(|array| {
                    let Type::Array(ty, _) = array.ty.clone() else { unreachable!("only arrays join to an array") };
                    let index = Expr::new(Kind::Local(item), Type::Int, span);
                    Expr::new(Kind::Index(Box::new(self.share(array, &mut setup)), Box::new(index)), *ty, span)
                });
                let source = Source::Range(Expr::int(0, span), Expr::int(length as i64, span));
                let filter = Some(self.compare(Comparison::NotEqual, left, right, span)?);
                Ok(after(
                    setup,
                    Expr::compare(
                        comparison,
                        count(Iteration { item, source, filter }, span),
                        Expr::int(0, span),
                        span,
                    ),
                    span,
                ))
            }
            Some(_) => Ok(Expr::compare(comparison, left, right, span)),
            None => Err(Diagnostic::at(
                span,
                format_args!("cannot compare {} with {}", self.show(&left.ty), self.show(&right.ty)),
            )
            .hint("both sides must have the same type")),
        }
    }

    fn index(&mut self, array: &'a ast::Expr, index: &'a ast::Expr, span: Span) -> Result<Found> {
        if let Some(Global::Family(family)) = self.global(array)
            && let Some((first, size)) = self.family_range(family)?
        {
            let index = self.typed(index, &Type::Int)?;
            return self.instance(family, offset(index, first, size as usize, span), span).map(Found::Value);
        }
        let array = match self.find(array)? {
            Found::Value(array) => array,
            Found::Block(place) => return self.block_item(place, index, span).map(Found::Block),
        };
        let Type::Array(item, length) = array.ty.clone() else {
            return Err(self.mismatch(&array, "an array").hint("only an array or a family of instances takes `[i]`"));
        };
        let index = offset(self.typed(index, &Type::Int)?, 0, length, span);
        Ok(Expr::new(Kind::Index(Box::new(array), Box::new(index)), *item, span).into())
    }

    fn comprehension(&mut self, item: &'a ast::Expr, iteration: &'a ast::Iteration, span: Span) -> Result<Expr> {
        let (ast::Source::Range(range), None, None) = (&iteration.source, &iteration.filter, &iteration.key) else {
            return Err(Diagnostic::at(span, "an array's length must be known beforehand")
                .hint("build it over a constant range: `[f(i) for i in 0..N]`"));
        };
        let (first, length) = self.constant_count(range)?;
        self.scoped(|this| {
            let offset = this.new_local();
            this.alias(&iteration.name.text, index_from(offset, first, span));
            let item = this.expr(item)?;
            let ty = array_of(item.ty.clone(), length, span)?;
            Ok(Expr::new(Kind::Tabulate(offset, Box::new(item)), ty, span))
        })
    }

    /// Binds the iteration's name in the current scope.
    pub fn iteration(&mut self, iteration: &'a ast::Iteration, may_sort: bool) -> Result<Iteration> {
        let (name, span) = (&iteration.name, iteration.name.span);
        if let Some(key) = iteration.key.as_ref().filter(|_| !may_sort) {
            return Err(Diagnostic::at(key.span, "only a `for` loop takes `by`")
                .hint("the order makes no difference here, so remove it"));
        }
        let mut living = None;
        let (source, item) = match &iteration.source {
            ast::Source::Range(range) => {
                let (start, mut end) = (self.typed(&range.start, &Type::Int)?, self.typed(&range.end, &Type::Int)?);
                if range.inclusive {
                    end = Expr::binary(Binary::Add, end, Expr::int(1, span), range.end.span);
                }
                (Source::Range(start, end), self.bind(name, Type::Int, false))
            }
            ast::Source::Items(items) => match self.global(items) {
                Some(Global::Entity(id)) => (Source::Entities(id), self.bind(name, Type::Entity(id), false)),
                Some(Global::Family(family)) if let Some((_, size)) = self.family_range(family)? => {
                    let offset = self.new_local();
                    let member = self.instance(family, Expr::new(Kind::Local(offset), Type::Int, span), span)?;
                    living = Some(Expr::new(Kind::Alive(Box::new(member.clone())), Type::Bool, span));
                    self.alias(&name.text, member);
                    (Source::Range(Expr::int(0, span), Expr::int(size, span)), offset)
                }
                _ => match self.find(items)? {
                    Found::Block(place) => self.block_items(place, name, items.span)?,
                    Found::Value(array) => {
                        let Type::Array(ty, _) = array.ty.clone() else {
                            return Err(self
                                .mismatch(&array, "an entity type, a range or an array")
                                .hint("a range is written `0..n`"));
                        };
                        (Source::Array(array), self.bind(name, *ty, false))
                    }
                },
            },
        };
        let filter = match &iteration.filter {
            Some(filter) => Some(both(living, self.condition(filter)?)),
            None => living,
        };
        Ok(Iteration { item, source, filter })
    }
}

/// An index less `first`, which must then lie in `0..length`.
pub fn offset(index: Expr, first: i64, length: usize, span: Span) -> Expr {
    match index.kind {
        Kind::Int(value) if value.checked_sub(first).is_some_and(|offset| (0..length as i64).contains(&offset)) => {
            Expr::int(value - first, index.span)
        }
        _ => Expr::new(Kind::Offset { index: Box::new(index), first, length }, Type::Int, span),
    }
}

/// The index that lies `offset`, a local, after `first`.
pub fn index_from(offset: usize, first: i64, span: Span) -> Expr {
    let offset = Expr::new(Kind::Local(offset), Type::Int, span);
    if first == 0 { offset } else { Expr::binary(Binary::Add, offset, Expr::int(first, span), span) }
}

fn both(first: Option<Expr>, second: Expr) -> Expr {
    let span = second.span;
    match first {
        Some(first) => Expr::either(first, second, Expr::truth(false, span), span),
        None => second,
    }
}

pub fn count(iteration: Iteration, span: Span) -> Expr {
    Expr::new(Kind::Aggregate(Fold::Sum, Box::new(iteration), Box::new(Expr::int(1, span))), Type::Int, span)
}
