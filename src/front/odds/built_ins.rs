//! Built-in functions, draws and aggregates.

use super::calls::arguments;
use super::expressions::count;
use super::types::widened;
use super::{Elaborator, Found, Global, after};
use crate::diag::{Diagnostic, Result, Span, nearest};
use crate::ir::{Binary, Comparison, Counter, Expr, Fold, Iteration, Kind, Law, Source, Type, Unary, WORLD};
use crate::syntax::ast::{self, Call, Name, Operator};

const AGGREGATES: [&str; 5] = ["sum", "min", "max", "mean", "count"];

#[derive(Clone, Copy)]
enum Builtin {
    Real(Unary),
    Rounding(Unary),
    Abs,
    Div,
    Clamp,
    Alive,
    Counter(Counter),
    Draw(Law, &'static [Type], &'static Type),
}

const REALS: &[Type] = &[Type::Real, Type::Real, Type::Real];

/// Each with the names of its parameters.
const BUILTINS: &[(&str, &[&str], Builtin)] = &[
    ("sqrt", &["x"], Builtin::Real(Unary::Sqrt)),
    ("exp", &["x"], Builtin::Real(Unary::Exp)),
    ("ln", &["x"], Builtin::Real(Unary::Ln)),
    ("sin", &["x"], Builtin::Real(Unary::Sin)),
    ("cos", &["x"], Builtin::Real(Unary::Cos)),
    ("tan", &["x"], Builtin::Real(Unary::Tan)),
    ("floor", &["x"], Builtin::Rounding(Unary::Floor)),
    ("ceil", &["x"], Builtin::Rounding(Unary::Ceil)),
    ("round", &["x"], Builtin::Rounding(Unary::Round)),
    ("abs", &["x"], Builtin::Abs),
    ("div", &["a", "b"], Builtin::Div),
    ("clamp", &["x", "low", "high"], Builtin::Clamp),
    ("alive", &["entity"], Builtin::Alive),
    ("sent", &["channel"], Builtin::Counter(Counter::Sent)),
    ("lost", &["channel"], Builtin::Counter(Counter::Lost)),
    ("expired", &["channel"], Builtin::Counter(Counter::Expired)),
    ("waiting", &["channel"], Builtin::Counter(Counter::Waiting)),
    ("bernoulli", &["p"], Builtin::Draw(Law::Bernoulli, REALS, &Type::Bool)),
    ("uniform", &["a", "b"], Builtin::Draw(Law::Uniform, REALS, &Type::Real)),
    ("uniform_int", &["a", "b"], Builtin::Draw(Law::UniformInt, &[Type::Int, Type::Int], &Type::Int)),
    ("normal", &["mean", "sd"], Builtin::Draw(Law::Normal, REALS, &Type::Real)),
    ("exponential", &["rate"], Builtin::Draw(Law::ExponentialRate, REALS, &Type::Real)),
    ("exponential", &["mean"], Builtin::Draw(Law::ExponentialMean, REALS, &Type::Real)),
    ("lognormal", &["mu", "sigma"], Builtin::Draw(Law::Lognormal, REALS, &Type::Real)),
    ("gamma", &["shape", "scale"], Builtin::Draw(Law::Gamma, REALS, &Type::Real)),
    ("weibull", &["shape", "scale"], Builtin::Draw(Law::Weibull, REALS, &Type::Real)),
    ("beta", &["a", "b"], Builtin::Draw(Law::Beta, REALS, &Type::Real)),
    ("triangular", &["low", "mode", "high"], Builtin::Draw(Law::Triangular, REALS, &Type::Real)),
    ("poisson", &["mean"], Builtin::Draw(Law::Poisson, REALS, &Type::Int)),
    ("binomial", &["n", "p"], Builtin::Draw(Law::Binomial, &[Type::Int, Type::Real], &Type::Int)),
];

impl<'a> Elaborator<'a> {
    pub fn built_in_call(&mut self, call: &'a Call, span: Span) -> Result<Expr> {
        let name = call.name.text.as_str();
        if let Some(&Global::Series(series)) = self.globals.get(name) {
            let time = self.typed(arguments(call, &["time"])?[0], &Type::Real)?;
            return Ok(Expr::new(Kind::Series(series, Box::new(time)), Type::Real, span));
        }
        if AGGREGATES.contains(&name) {
            return self.aggregate_call(call, span);
        }
        let label = call.arguments.first().and_then(|first| first.label.as_ref()).map(|label| label.text.as_str());
        match BUILTINS
            .iter()
            .find(|(known, parameters, _)| *known == name && (name != "exponential" || label == Some(parameters[0])))
        {
            Some(&(_, parameters, builtin)) => self.builtin(builtin, &arguments(call, parameters)?, span),
            None => Err(self.unknown_function(call)),
        }
    }

    fn unknown_function(&self, call: &Call) -> Box<Diagnostic> {
        let name = call.name.text.as_str();
        if name == "exponential" {
            return Diagnostic::at(call.span, "`exponential` must be told whether this is a rate or a mean")
                .hint("write `exponential(rate: r)` or `exponential(mean: m)`");
        }
        let owners = self.scope.this.iter().map(|(id, _)| *id).chain([WORLD]);
        let known = owners
            .flat_map(|id| self.entities[id].functions.keys().copied())
            .chain(BUILTINS.iter().map(|(name, ..)| *name))
            .chain(AGGREGATES);
        let known = known.chain(
            self.globals.iter().filter(|(_, global)| matches!(global, Global::Series(_))).map(|(name, _)| *name),
        );
        let hint = match (name, self.globals.get(name), nearest(name, known)) {
            (_, Some(Global::Entity(_)), _) => format!("make an entity with `spawn {name}(...)`"),
            (_, Some(Global::Block), _) => {
                format!("`{name}` is a kind of block: declare `var m: {name}`, and run `m(...)`")
            }
            _ if self.channel_ids.contains_key(name) => format!("send a message with `send {name}(...)`"),
            ("log", ..) => "the natural logarithm is `ln`".to_owned(),
            ("pow", ..) => "write a power as `a ^ b`".to_owned(),
            ("mod", ..) => "write a remainder as `a % b`".to_owned(),
            ("len", ..) => "`count` gives an array's length".to_owned(),
            (_, _, Some(near)) => format!("did you mean `{near}`?"),
            _ => format!("declare it with `fn {name}(...) {{ ... }}`"),
        };
        Diagnostic::at(call.name.span, format_args!("there is no function `{name}`")).hint(hint)
    }

    fn builtin(&mut self, builtin: Builtin, arguments: &[&'a ast::Expr], span: Span) -> Result<Expr> {
        let first = arguments[0];
        Ok(match builtin {
            Builtin::Real(operator) => Expr::unary(operator, self.typed(first, &Type::Real)?, Type::Real, span),
            Builtin::Rounding(operator) => match self.number(first)? {
                whole if whole.ty.is_int() => whole,
                real => Expr::unary(operator, real, Type::Int, span),
            },
            Builtin::Abs => {
                let value = self.number(first)?;
                let ty = widened(&value.ty);
                Expr::unary(Unary::Abs, value, ty, span)
            }
            Builtin::Div => {
                let (a, b) = (self.expr(first)?, self.expr(arguments[1])?);
                self.arithmetic(Binary::Quotient, a, b, false, span)?
            }
            Builtin::Clamp => {
                let mut setup = Vec::new();
                let [value, low, high] =
                    [0, 1, 2].map(|index| self.number(arguments[index]).map(|number| self.share(number, &mut setup)));
                let (low, high) = (low?, high?);
                let ordered = self.binary(Operator::LessEqual, low.clone(), high.clone(), span)?;
                let raised = self.arithmetic(Binary::Max, value?, low, false, span)?;
                let clamped = self.arithmetic(Binary::Min, raised, high, false, span)?;
                let fault = Expr::new(
                    Kind::Fault("the low end of this `clamp` is above its high end"),
                    clamped.ty.clone(),
                    span,
                );
                after(setup, Expr::either(ordered, clamped, fault, span), span)
            }
            Builtin::Alive => match self.expr(first)? {
                entity if entity.ty.is_reference() => Expr::new(Kind::Alive(Box::new(entity)), Type::Bool, span),
                other => {
                    return Err(self.mismatch(&other, "an entity").hint("`alive` tells whether an entity exists now"));
                }
            },
            Builtin::Counter(counter) => match &first.kind {
                ast::Kind::Name(name) => {
                    Expr::new(Kind::Counter(self.channel_id(name, first.span)?, counter), Type::Int, span)
                }
                _ => {
                    return Err(Diagnostic::at(first.span, "expected the name of a channel")
                        .hint("write it alone, as in `lost(usage)`"));
                }
            },
            Builtin::Draw(law, types, result) => {
                let values = arguments
                    .iter()
                    .zip(types)
                    .map(|(argument, ty)| self.typed(argument, ty))
                    .collect::<Result<_>>()?;
                Expr::new(Kind::Draw(law, values), result.clone(), span)
            }
        })
    }

    /// An aggregate of one array, or of several numbers.
    fn aggregate_call(&mut self, call: &'a Call, span: Span) -> Result<Expr> {
        let name = call.name.text.as_str();
        let values: Vec<&'a ast::Expr> = call.arguments.iter().map(|argument| &argument.value).collect();
        if let ([only], "count") = (&values[..], name)
            && let Some(Global::Entity(id)) = self.global(only)
        {
            return Ok(count(Iteration { item: self.new_local(), source: Source::Entities(id), filter: None }, span));
        }
        let found = values.iter().map(|value| self.find(value)).collect::<Result<Vec<_>>>()?;
        if let ([Found::Block(place)], "count") = (&found[..], name)
            && let Some(length) = place.length()
        {
            return Ok(Expr::int(length as i64, span));
        }
        let values = found.into_iter().zip(values).map(|(found, written)| self.value(found, written.span));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        let usage = format!("write `{name}(array)` or `{name}(c.power for c in Consumer)`");
        let total = match (values.len(), values.first().map(|first| first.ty.clone())) {
            (1, Some(Type::Array(item, length))) => match values.remove(0) {
                _ if name == "count" => return Ok(Expr::int(length as i64, span)),
                // Items that are written out may flow, which those of a stored array cannot.
                Expr { kind: Kind::Array(items), .. } => (self.fold_values(name, items, span)?, length),
                array => {
                    let local = self.new_local();
                    let term = Expr::new(Kind::Local(local), *item, array.span);
                    (
                        self.fold_over(
                            name,
                            Iteration { item: local, source: Source::Array(array), filter: None },
                            term,
                            span,
                        )?,
                        length,
                    )
                }
            },
            (length @ 2.., _) if name != "count" => (self.fold_values(name, values, span)?, length),
            _ => return Err(Diagnostic::at(span, format_args!("`{name}` needs an array or a generator")).hint(usage)),
        };
        if name == "mean" { self.mean(total.0, Expr::int(total.1 as i64, span), span) } else { Ok(total.0) }
    }

    fn fold_values(&mut self, name: &str, values: Vec<Expr>, span: Span) -> Result<Expr> {
        let operator = match name {
            "min" => Binary::Min,
            "max" => Binary::Max,
            _ => Binary::Add,
        };
        self.grow(0, values.len(), span)?;
        let mut values = values.into_iter();
        let first = self.numeric(values.next().expect("a written array has an item"))?;
        values.try_fold(first, |total, value| self.arithmetic(operator, total, value, false, span))
    }

    /// The least, the greatest, or else the sum of the terms.
    fn fold_over(&mut self, name: &str, iteration: Iteration, term: Expr, span: Span) -> Result<Expr> {
        if term.ty == Type::Bool {
            return Err(self
                .mismatch(&term, "numbers")
                .hint("count what holds with `count(x for x in ... if condition)`"));
        }
        let term = self.numeric(term)?;
        let (fold, if_empty) = match name {
            "min" => (Fold::Min, i64::MAX),
            "max" => (Fold::Max, i64::MIN),
            _ => (Fold::Sum, 0),
        };
        let ty = widened(&term.ty);
        let total = Expr::new(Kind::Aggregate(fold, Box::new(iteration), Box::new(term)), ty, span);
        if fold == Fold::Sum || total.ty == Type::Real {
            return Ok(total);
        }
        Ok(self.other_than(total, if_empty, "there are no integers to take the least or greatest of", span))
    }

    /// An integer, or a fault if it is `forbidden`.
    fn other_than(&mut self, value: Expr, forbidden: i64, complaint: &'static str, span: Span) -> Expr {
        let mut setup = Vec::new();
        let value = self.share(value, &mut setup);
        let allowed = Expr::compare(Comparison::NotEqual, value.clone(), Expr::int(forbidden, span), span);
        after(setup, Expr::either(allowed, value, Expr::new(Kind::Fault(complaint), Type::Int, span), span), span)
    }

    fn mean(&mut self, total: Expr, count: Expr, span: Span) -> Result<Expr> {
        let count = self.other_than(count, 0, "there is nothing to take the mean of", span);
        self.arithmetic(Binary::Divide, total, count, true, span)
    }

    pub fn generator(
        &mut self,
        name: &Name,
        term: &'a ast::Expr,
        source: &'a ast::Iteration,
        span: Span,
    ) -> Result<Expr> {
        let function = name.text.as_str();
        if !AGGREGATES.contains(&function) {
            let diagnostic = Diagnostic::at(name.span, format_args!("`{function}` does not take a generator"));
            return Err(match function {
                "all" | "any" => diagnostic.hint("write `forall c in Consumer: ...` or `exists c in Consumer: ...`"),
                _ => diagnostic.suggest(function, AGGREGATES),
            });
        }
        let total = self.scoped(|this| {
            let (iteration, term) = (this.iteration(source, false)?, this.expr(term)?);
            if function == "count" {
                Ok(count(iteration, span))
            } else {
                this.fold_over(function, iteration, term, span)
            }
        })?;
        if function != "mean" {
            return Ok(total);
        }
        let iteration = self.scoped(|this| this.iteration(source, false))?;
        // The items are gone through twice, so they must be the same both times.
        if let Some(part) =
            iteration.expressions().find_map(|expr| expr.find(|part| part.is_draw() || part.is_effect()))
        {
            return Err(Diagnostic::at(part.span, "the items of a `mean` cannot be picked at random")
                .hint("draw into a `let` first"));
        }
        self.mean(total, count(iteration, span), span)
    }
}
