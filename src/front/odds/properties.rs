//! Properties: their questions, and their formulas down to the atoms.

use super::{Elaborator, Global, Scope, pure};
use crate::diag::{Diagnostic, Number, Result, Span};
use crate::ir::{Atom, EntityId, Expr, Formula, Kind, LocalId, Property, Type};
use crate::stats::Question;
use crate::syntax::ast::{self, Operator, Temporal};

#[derive(Default)]
struct Atoms {
    all: Vec<Atom>,
    bound: Vec<(LocalId, EntityId)>,
}

impl Atoms {
    fn add(&mut self, condition: Expr) -> Result<Formula> {
        self.all.push(Atom { condition: pure(condition, "a property")?, bound: self.bound.clone() });
        Ok(Formula::Atom(self.all.len() - 1))
    }
}

impl<'a> Elaborator<'a> {
    pub fn property(&mut self, name: &str, query: &'a ast::Query) -> Result<Property> {
        self.within(Scope::default(), |this| {
            let mut atoms = Atoms::default();
            let (question, formula) = (this.question(query)?, this.formula(&query.formula, &mut atoms)?);
            Ok(Property { name: name.to_owned(), question, formula, atoms: atoms.all, span: query.span })
        })
    }

    fn question(&mut self, query: &'a ast::Query) -> Result<Question> {
        let Some((operator, written)) = &query.requirement else { return Ok(Question::Estimate) };
        let threshold = self.constant_real(written)?;
        let refuse = |message: &str, hint: &str| Err(Diagnostic::at(written.span, message).hint(hint));
        match operator {
            _ if !(0.0..=1.0).contains(&threshold) => {
                refuse(&format!("{} is not a probability", Number(threshold)), "write 95% as 0.95")
            }
            Operator::Greater | Operator::Less if threshold == 0.0 || threshold == 1.0 => refuse(
                "a strict bound at 0 or 1 is not supported",
                "ask `P<=0` or `P>=1`: one trace to the contrary violates it",
            ),
            // Sampling cannot tell a strict bound from the other kind.
            Operator::GreaterEqual | Operator::Greater => Ok(Question::AtLeast(threshold)),
            Operator::LessEqual | Operator::Less => Ok(Question::AtMost(threshold)),
            _ => refuse("sampling cannot show that a probability equals a number", "ask `P=?`, `P>=` or `P<=`"),
        }
    }

    fn bounds(&mut self, bounds: Option<&'a [ast::Expr; 2]>, span: Span) -> Result<(f64, f64)> {
        let Some([from, to]) = bounds else {
            return Err(
                Diagnostic::at(span, "this needs a time bound").hint("write `G[0, 100]`, `F[0, 100]` or `U[0, 100]`")
            );
        };
        let (start, end) = (self.constant_real(from)? + 0.0, self.constant_real(to)? + 0.0);
        // `[0.1 + 0.2, 0.3]` is one instant.
        if start >= 0.0 && start <= end * (1.0 + 4.0 * f64::EPSILON) && end <= 1e300 {
            return Ok((start.min(end), end));
        }
        Err(Diagnostic::at(
            from.span.to(to.span),
            format_args!("[{}, {}] is not a time bound", Number(start), Number(end)),
        )
        .hint("both ends must be finite, with 0 <= from <= to"))
    }

    /// Whether a formula is more than one atom. A quantifier over flowing entities is too, so that each entity's
    /// crossings are found without looking at the others.
    fn needs_monitor(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ast::Kind::Temporal(..) | ast::Kind::Until(..) => true,
            ast::Kind::Not(body) => self.needs_monitor(body),
            ast::Kind::Quantifier { iteration, body, .. } => {
                let flows = |items| matches!(self.global(items), Some(Global::Entity(id)) if !self.entities[id].flows.is_empty());
                matches!(&iteration.source, ast::Source::Items(items) if flows(items)) || body.is_temporal()
            }
            ast::Kind::Binary(Operator::Iff | Operator::Implies | Operator::Or | Operator::And, left, right) => {
                self.needs_monitor(left) || self.needs_monitor(right)
            }
            _ => false,
        }
    }

    fn formula(&mut self, expr: &'a ast::Expr, atoms: &mut Atoms) -> Result<Formula> {
        self.grow(1, 0, expr.span)?;
        if !self.needs_monitor(expr) {
            return atoms.add(self.condition(expr)?);
        }
        Ok(match &expr.kind {
            ast::Kind::Not(inner) => self.formula(inner, atoms)?.negated(),
            ast::Kind::Binary(operator, left, right) => {
                let (a, b) = (self.formula(left, atoms)?, self.formula(right, atoms)?);
                match operator {
                    Operator::And => Formula::all(vec![a, b]),
                    Operator::Or => Formula::Or(vec![a, b]),
                    Operator::Implies => Formula::Or(vec![a.negated(), b]),
                    _ => {
                        let neither =
                            Formula::Or(vec![self.formula(left, atoms)?, self.formula(right, atoms)?]).negated();
                        Formula::Or(vec![Formula::all(vec![a, b]), neither])
                    }
                }
            }
            ast::Kind::Temporal(Temporal::Next, Some(bounds), _) => {
                return Err(Diagnostic::at(bounds[0].span.to(bounds[1].span), "`X` takes no time bound")
                    .hint("`X f` is `f` just after the next event"));
            }
            ast::Kind::Temporal(Temporal::Next, None, inner) => Formula::Next(Box::new(self.formula(inner, atoms)?)),
            ast::Kind::Temporal(operator, bounds, inner) => {
                let ((from, to), inner) = (self.bounds(bounds.as_deref(), expr.span)?, self.formula(inner, atoms)?);
                let eventually = |goal| Formula::Until { hold: None, from, to, goal: Box::new(goal) };
                if *operator == Temporal::Always { eventually(inner.negated()).negated() } else { eventually(inner) }
            }
            ast::Kind::Until(hold, bounds, goal) => {
                let (from, to) = self.bounds(bounds.as_deref(), expr.span)?;
                Formula::Until {
                    hold: Some(Box::new(self.formula(hold, atoms)?)),
                    from,
                    to,
                    goal: Box::new(self.formula(goal, atoms)?),
                }
            }
            ast::Kind::Quantifier { universal, iteration, body } => {
                let exists = self.witness(iteration, body, *universal, atoms)?;
                if *universal { exists.negated() } else { exists }
            }
            _ => unreachable!("nothing else is temporal"),
        })
    }

    /// The formula that some item satisfies `body`, or with `negated` that some item fails it.
    fn witness(
        &mut self,
        iteration: &'a ast::Iteration,
        body: &'a ast::Expr,
        negated: bool,
        atoms: &mut Atoms,
    ) -> Result<Formula> {
        let (name, span) = (&iteration.name, iteration.name.span);
        let case = |this: &mut Self, atoms: &mut Atoms, living: Option<Expr>| -> Result<Formula> {
            let filter = iteration.filter.as_ref().map(|filter| this.condition(filter)).transpose()?;
            let mut parts =
                living.into_iter().chain(filter).map(|condition| atoms.add(condition)).collect::<Result<Vec<_>>>()?;
            let body = this.formula(body, atoms)?;
            parts.push(if negated { body.negated() } else { body });
            Ok(if parts.len() == 1 { parts.remove(0) } else { Formula::all(parts) })
        };
        let (family, (first, count)) = match &iteration.source {
            ast::Source::Range(range) => (None, self.constant_count(range)?),
            ast::Source::Items(items) => match self.global(items) {
                Some(Global::Family(family)) if let Some((_, size)) = self.family_range(family)? => {
                    (Some(family), (0, size))
                }
                Some(Global::Entity(entity)) => {
                    return self.scoped(|this| {
                        atoms.bound.push((this.bind(name, Type::Entity(entity), false), entity));
                        let inner = case(this, atoms, None)?;
                        atoms.bound.pop();
                        Ok(Formula::Exists(entity, Box::new(inner)))
                    });
                }
                _ => {
                    self.expr(items)?;
                    return Err(Diagnostic::at(
                        items.span,
                        "a quantifier over a temporal formula needs an entity type or a constant range",
                    )
                    .hint("for an array, write `forall i in 0..N: ...`"));
                }
            },
        };
        let cases = (0..count).map(|offset| {
            self.scoped(|this| {
                let index = Expr::int(first + offset, span);
                let item = if let Some(family) = family { this.instance(family, index, span)? } else { index };
                let living = family.map(|_| Expr::new(Kind::Alive(Box::new(item.clone())), Type::Bool, span));
                this.alias(&name.text, item);
                case(this, atoms, living)
            })
        });
        Ok(Formula::Or(cases.collect::<Result<_>>()?))
    }
}
