//! Properties: their questions, and their formulas down to the atoms.

use super::{Elaborator, Global, Scope, pure};
use crate::diag::{Diagnostic, Number, Result, Span};
use crate::ir::{Atom, EntityId, Expr, Formula, Goal, Kind, LocalId, Measure, Property, Summary, Type};
use crate::stats::{Question, Statistic};
use crate::syntax::ast::{self, Operator, Temporal};

#[derive(Default)]
struct Atoms {
    all: Vec<Atom>,
    bound: Vec<(LocalId, EntityId)>,
    earliest: f64,
}

impl Atoms {
    fn add(&mut self, condition: Expr) -> Result<Formula> {
        self.all.push(Atom {
            condition: pure(condition, "a property")?,
            bound: self.bound.clone(),
            earliest: self.earliest,
        });
        Ok(Formula::Atom(self.all.len() - 1))
    }
}

impl<'a> Elaborator<'a> {
    pub fn property(&mut self, name: &str, query: &'a ast::Query) -> Result<Property> {
        self.within(Scope::default(), |this| {
            let mut atoms = Atoms::default();
            let goal = match &query.question {
                ast::Question::Probability(bound) => {
                    Goal::Probability(this.question(bound.as_ref())?, this.formula(&query.body, &mut atoms)?)
                }
                ast::Question::Measure { quantile, measure, times } => Goal::Measure(
                    this.statistic(quantile.as_ref())?,
                    this.measure(measure, times, &query.body, &mut atoms)?,
                ),
            };
            Ok(Property { name: name.to_owned(), goal, atoms: atoms.all, span: query.span })
        })
    }

    fn statistic(&mut self, quantile: Option<&'a ast::Expr>) -> Result<Statistic> {
        let Some(written) = quantile else { return Ok(Statistic::Mean) };
        match self.constant_real(written)? {
            level if level > 0.0 && level < 1.0 => Ok(Statistic::Quantile(level)),
            _ => Err(Diagnostic::at(written.span, "a quantile's level lies strictly between 0 and 1")
                .hint("write the 95th percentile as `Q(0.95)`")),
        }
    }

    /// A number to measure or record. A condition counts as 0 or 1.
    pub fn quantity(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let (value, span) = (self.expr(expr)?, expr.span);
        if value.ty == Type::Bool {
            Ok(Expr::either(value, Expr::real(1.0, span), Expr::real(0.0, span), span))
        } else {
            self.convert(value, &Type::Real)
        }
    }

    fn measure(
        &mut self,
        name: &ast::Name,
        times: &'a [ast::Expr],
        body: &'a ast::Expr,
        atoms: &mut Atoms,
    ) -> Result<Measure> {
        let summary = match (name.text.as_str(), &body.kind) {
            ("at", _) => Summary::Last,
            ("max", _) => Summary::Max,
            ("min", _) => Summary::Min,
            ("integral", _) => Summary::Integral,
            ("average", _) => Summary::Average,
            ("each", ast::Kind::Name(wanted)) => {
                Summary::Each(self.records.iter().position(|name| name == wanted).ok_or_else(|| {
                    Diagnostic::at(body.span, format_args!("nothing is recorded as `{wanted}`"))
                        .suggest(wanted, self.records.iter().map(String::as_str))
                        .hint(format_args!("log an observation with `record {wanted}(value)`"))
                })?)
            }
            ("each", _) => {
                return Err(Diagnostic::at(body.span, "`each` takes the name of a `record`")
                    .hint("write `record wait(...)` in a block, and `each[0, 100] wait` here"));
            }
            (other, _) => {
                return Err(Diagnostic::at(name.span, format_args!("there is no measure `{other}`"))
                    .suggest(other, ["at", "max", "min", "integral", "average", "each"]));
            }
        };
        let (from, to) = match (times, summary == Summary::Last) {
            ([time], true) => self.interval(time, time)?,
            ([from, to], false) => self.interval(from, to)?,
            _ => {
                return Err(Diagnostic::at(name.span, "this measure has the wrong number of times")
                    .hint("`at` takes `[t]`, and the others `[from, to]`"));
            }
        };
        if summary == Summary::Average && from == to {
            return Err(
                Diagnostic::at(name.span, "there is no time to average over").hint("read one instant with `at[t]`")
            );
        } else if !matches!(summary, Summary::Each(_)) {
            atoms.earliest = from;
            atoms.add(self.quantity(body)?)?;
        }
        Ok(Measure { summary, from, to })
    }

    fn question(&mut self, bound: Option<&'a (Operator, ast::Expr)>) -> Result<Question> {
        let Some((operator, written)) = bound else { return Ok(Question::Estimate) };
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
        self.interval(from, to)
    }

    fn interval(&mut self, from: &'a ast::Expr, to: &'a ast::Expr) -> Result<(f64, f64)> {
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

    /// The entity type that `items` names, or that of the family that it names, with the family.
    fn population(&self, items: &ast::Expr) -> Option<(EntityId, Option<usize>)> {
        match self.global(items)? {
            Global::Entity(id) => Some((id, None)),
            Global::Family(family) => {
                Some((self.entity_type(&self.instances[family - 1].entity.name).ok()?, Some(family)))
            }
            _ => None,
        }
    }

    /// Whether a formula is more than one atom. A quantifier over flowing entities is too, so that each entity's
    /// crossings are found without looking at the others.
    fn needs_monitor(&self, expr: &ast::Expr) -> bool {
        match &expr.kind {
            ast::Kind::Temporal(..) | ast::Kind::Until(..) => true,
            ast::Kind::Not(body) => self.needs_monitor(body),
            ast::Kind::Quantifier { iteration, body, .. } => {
                let flows = |items| self.population(items).is_some_and(|(id, _)| !self.entities[id].flows.is_empty());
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
                let (from, to) = self.bounds(bounds.as_deref(), expr.span)?;
                let inner = self.goal(inner, from, atoms)?;
                let eventually = |goal| Formula::Until { hold: None, from, to, goal: Box::new(goal) };
                if *operator == Temporal::Always { eventually(inner.negated()).negated() } else { eventually(inner) }
            }
            ast::Kind::Until(hold, bounds, goal) => {
                let (from, to) = self.bounds(bounds.as_deref(), expr.span)?;
                Formula::Until {
                    hold: Some(Box::new(self.formula(hold, atoms)?)),
                    from,
                    to,
                    goal: Box::new(self.goal(goal, from, atoms)?),
                }
            }
            ast::Kind::Quantifier { universal, iteration, body } => {
                let exists = self.witness(iteration, body, *universal, atoms)?;
                if *universal { exists.negated() } else { exists }
            }
            _ => unreachable!("nothing else is temporal"),
        })
    }

    /// A formula that is looked at no sooner than `delay` after its operator is.
    fn goal(&mut self, expr: &'a ast::Expr, delay: f64, atoms: &mut Atoms) -> Result<Formula> {
        let outer = atoms.earliest;
        atoms.earliest += delay;
        let goal = self.formula(expr, atoms);
        atoms.earliest = outer;
        goal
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
        let case = |this: &mut Self, atoms: &mut Atoms, member: Option<Expr>| -> Result<Formula> {
            let filter = iteration.filter.as_ref().map(|filter| this.condition(filter)).transpose()?;
            let mut parts =
                member.into_iter().chain(filter).map(|condition| atoms.add(condition)).collect::<Result<Vec<_>>>()?;
            let body = this.formula(body, atoms)?;
            parts.push(if negated { body.negated() } else { body });
            Ok(if parts.len() == 1 { parts.remove(0) } else { Formula::all(parts) })
        };
        match &iteration.source {
            ast::Source::Range(range) => {
                let (first, count) = self.constant_count(range)?;
                let each = |offset| {
                    self.scoped(|this| {
                        this.alias(&name.text, Expr::int(first + offset, span));
                        case(this, atoms, None)
                    })
                };
                Ok(Formula::Or((0..count).map(each).collect::<Result<_>>()?))
            }
            ast::Source::Items(items) if let Some((entity, family)) = self.population(items) => self.scoped(|this| {
                let local = this.bind(name, Type::Entity(entity), false);
                let item = Box::new(Expr::new(Kind::Local(local), Type::Entity(entity), span));
                atoms.bound.push((local, entity));
                let inner =
                    case(this, atoms, family.map(|family| Expr::new(Kind::InFamily(family, item), Type::Bool, span)))?;
                atoms.bound.pop();
                Ok(Formula::Exists(entity, Box::new(inner)))
            }),
            ast::Source::Items(items) => {
                self.expr(items)?;
                Err(Diagnostic::at(
                    items.span,
                    "a quantifier over a temporal formula needs an entity type or a constant range",
                )
                .hint("for an array, write `forall i in 0..N: ...`"))
            }
        }
    }
}
