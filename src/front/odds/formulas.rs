//! Temporal formulas, down to their atoms.

use super::{Elaborator, Global, pure};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Atom, Claim, EntityId, Expr, Formula, Kind, LocalId, Logic, Model, Type};
use crate::syntax::ast::{self, Operator, Temporal};

/// The atoms of one property, and where its elaboration stands.
pub struct Atoms<'m> {
    model: &'m Model,
    /// Absent unless the property is checked exhaustively.
    logic: Option<Logic>,
    pub all: Vec<Atom>,
    bound: Vec<(LocalId, EntityId)>,
    pub earliest: f64,
}

impl<'m> Atoms<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, logic: None, all: Vec::new(), bound: Vec::new(), earliest: 0.0 }
    }

    pub fn add(&mut self, condition: Expr) -> Result<Formula> {
        self.all.push(Atom {
            condition: pure(condition, "a property")?,
            bound: self.bound.clone(),
            earliest: self.earliest,
        });
        Ok(Formula::Atom(self.all.len() - 1))
    }
}

/// The parts of a formula that are formulas.
fn operands(expr: &ast::Expr) -> Vec<&ast::Expr> {
    match &expr.kind {
        ast::Kind::Not(only)
        | ast::Kind::Temporal(_, _, only)
        | ast::Kind::Quantifier { body: only, .. }
        | ast::Kind::Paths { path: only, .. } => vec![only],
        ast::Kind::Binary(Operator::Iff | Operator::Implies | Operator::Or | Operator::And, left, right)
        | ast::Kind::Until(left, _, right) => vec![left, right],
        _ => vec![],
    }
}

/// Adds the way from the whole formula down to each premise that a pass could hang on.
fn find_premises<'a>(way: &mut Vec<&'a ast::Expr>, found: &mut Vec<Vec<&'a ast::Expr>>) {
    let expr = way[way.len() - 1];
    for (index, operand) in operands(expr).into_iter().enumerate() {
        way.push(operand);
        match expr.kind {
            ast::Kind::Binary(Operator::Implies, ..) if index == 0 => found.push(way.clone()),
            _ => find_premises(way, found),
        }
        way.pop();
    }
}

impl<'a> Elaborator<'a> {
    pub fn claim(&mut self, logic: Logic, body: &'a ast::Expr, atoms: &mut Atoms) -> Result<Claim> {
        (atoms.logic, self.signals_named) = (Some(logic), Some(Vec::new()));
        let (formula, mut ways) = (self.formula(body, atoms)?, Vec::new());
        let signals = self.signals_named.take().unwrap_or_default();
        find_premises(&mut vec![body], &mut ways);
        // The formula itself is sound, so this can only fail for a premise under a quantifier over an array.
        let never = |way: &Vec<&'a ast::Expr>| Some((way[way.len() - 1].span, self.occurs(way, atoms).ok()?.negated()));
        Ok(Claim { logic, formula, premises: ways.iter().filter_map(never).collect(), signals, parts: Vec::new() })
    }

    /// The formula that the last of `way` holds somewhere within the reach of the first.
    fn occurs(&mut self, way: &[&'a ast::Expr], atoms: &mut Atoms) -> Result<Formula> {
        let (expr, rest) = match way {
            [premise] => return self.formula(premise, atoms),
            _ => (way[0], &way[1..]),
        };
        Ok(match &expr.kind {
            ast::Kind::Temporal(..) | ast::Kind::Until(..) => {
                let path = Box::new(self.occurs(rest, atoms)?.eventually());
                if atoms.logic == Some(Logic::Ctl) { Formula::Paths { all: false, path } } else { *path }
            }
            ast::Kind::Quantifier { iteration, .. } => {
                self.witness(iteration, &|this, atoms| this.occurs(rest, atoms), atoms)?
            }
            // The left side may be what keeps the right one from a fault.
            ast::Kind::Binary(operator @ (Operator::Implies | Operator::And | Operator::Or), left, right)
                if std::ptr::eq(&**right, rest[0]) && !left.is_temporal() =>
            {
                let guard = self.formula(left, atoms)?;
                let guard = if *operator == Operator::Or { guard.negated() } else { guard };
                Formula::all(vec![guard, self.occurs(rest, atoms)?])
            }
            _ => self.occurs(rest, atoms)?,
        })
    }

    fn bounds(&mut self, bounds: Option<&'a [ast::Expr; 2]>, atoms: &Atoms, span: Span) -> Result<(f64, f64)> {
        match bounds {
            Some([from, to]) => self.interval(from, to, atoms.logic.is_some()),
            None if atoms.logic.is_some() => Ok((0.0, f64::INFINITY)),
            None => {
                Err(Diagnostic::at(span, "this needs a time bound")
                    .hint("write `G[0, 100]`, `F[0, 100]` or `U[0, 100]`"))
            }
        }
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
            ast::Kind::Temporal(..) | ast::Kind::Until(..) | ast::Kind::Paths { .. } => true,
            ast::Kind::Quantifier { iteration, body, .. } => {
                let flows = |items| self.population(items).is_some_and(|(id, _)| !self.entities[id].flows.is_empty());
                matches!(&iteration.source, ast::Source::Items(items) if flows(items)) || body.is_temporal()
            }
            _ => operands(expr).into_iter().any(|operand| self.needs_monitor(operand)),
        }
    }

    pub fn formula(&mut self, expr: &'a ast::Expr, atoms: &mut Atoms) -> Result<Formula> {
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
            ast::Kind::Quantifier { universal: false, iteration, body } => {
                self.witness(iteration, &|this, atoms| this.formula(body, atoms), atoms)?
            }
            ast::Kind::Quantifier { iteration, body, .. } => {
                self.witness(iteration, &|this, atoms| Ok(this.formula(body, atoms)?.negated()), atoms)?.negated()
            }
            ast::Kind::Paths { .. } if atoms.logic != Some(Logic::Ctl) => {
                return Err(Diagnostic::at(expr.span, "`A` and `E` belong to CTL")
                    .hint("write `CTL` for `LTL`, or use plain `G`, `F`, `X` and `U`"));
            }
            ast::Kind::Paths { all, path } => match self.temporal(path, atoms)? {
                Formula::Not(path) => Formula::Paths { all: !all, path }.negated(),
                path => Formula::Paths { all: *all, path: Box::new(path) },
            },
            _ if atoms.logic == Some(Logic::Ctl) => {
                return Err(Diagnostic::at(expr.span, "in CTL, a temporal operator says which behaviours it means")
                    .hint("write `AG`, `AF`, `AX` or `A(f U g)` for all of them, and `E` in place of `A` for some")
                    .hint("or write `LTL` for `CTL`"));
            }
            _ => self.temporal(expr, atoms)?,
        })
    }

    /// A formula that starts with `G`, `F` or `X`, or whose loosest operator is `U`.
    fn temporal(&mut self, expr: &'a ast::Expr, atoms: &mut Atoms) -> Result<Formula> {
        Ok(match &expr.kind {
            ast::Kind::Temporal(Temporal::Next, Some(bounds), _) => {
                return Err(Diagnostic::at(bounds[0].span.to(bounds[1].span), "`X` takes no time bound")
                    .hint("`X f` is `f` just after the next event"));
            }
            ast::Kind::Temporal(Temporal::Next, None, inner) => Formula::Next(Box::new(self.formula(inner, atoms)?)),
            ast::Kind::Temporal(operator, bounds, inner) => {
                let (from, to) = self.bounds(bounds.as_deref(), atoms, expr.span)?;
                let inner = self.goal(inner, from, atoms)?;
                let eventually = |goal| Formula::Until { hold: None, from, to, goal: Box::new(goal) };
                if *operator == Temporal::Always { eventually(inner.negated()).negated() } else { eventually(inner) }
            }
            ast::Kind::Until(hold, bounds, goal) => {
                let (from, to) = self.bounds(bounds.as_deref(), atoms, expr.span)?;
                Formula::Until {
                    hold: Some(Box::new(self.formula(hold, atoms)?)),
                    from,
                    to,
                    goal: Box::new(self.goal(goal, from, atoms)?),
                }
            }
            _ => {
                return Err(Diagnostic::at(expr.span, "`A` and `E` take one temporal operator")
                    .hint("`U` binds tighter than `&&`, so bracket its sides: `A((a && b) U c)`"));
            }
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

    /// The formula that some item satisfies `body`.
    fn witness(
        &mut self,
        iteration: &'a ast::Iteration,
        body: &dyn Fn(&mut Self, &mut Atoms) -> Result<Formula>,
        atoms: &mut Atoms,
    ) -> Result<Formula> {
        let (name, span) = (&iteration.name, iteration.name.span);
        let case = |this: &mut Self, atoms: &mut Atoms, member: Option<Kind>| -> Result<Formula> {
            let filter = iteration.filter.as_ref().map(|filter| this.condition(filter)).transpose()?;
            let conditions = member.map(|member| Expr::new(member, Type::Bool, span)).into_iter().chain(filter);
            let mut parts = conditions.map(|condition| atoms.add(condition)).collect::<Result<Vec<_>>>()?;
            parts.push(body(this, atoms)?);
            Ok(if parts.len() == 1 { parts.remove(0) } else { Formula::all(parts) })
        };
        let items: Vec<Expr> = match &iteration.source {
            ast::Source::Range(range) => {
                let (first, count) = self.constant_count(range)?;
                self.grow(count as usize, 0, span)?;
                (0..count).map(|offset| Expr::int(first + offset, span)).collect()
            }
            ast::Source::Items(items) => match self.population(items) {
                Some((entity, only))
                    if atoms.logic.is_some() && (only.is_some() || !atoms.model.is_spawned(entity)) =>
                {
                    let families = atoms.model.families.iter().enumerate();
                    let wanted = families.filter(|(id, family)| family.entity == entity && only.unwrap_or(*id) == *id);
                    let places =
                        wanted.flat_map(|(id, family)| (0..family.size as i64).map(move |offset| (id, offset)));
                    let member = |(id, offset)| {
                        self.grow(1, 0, span)?;
                        self.instance(id, Expr::int(offset, span), span)
                    };
                    places.map(member).collect::<Result<_>>()?
                }
                Some((entity, family)) => {
                    return self.scoped(|this| {
                        let local = this.bind(name, Type::Entity(entity), false);
                        let item = Box::new(Expr::new(Kind::Local(local), Type::Entity(entity), span));
                        atoms.bound.push((local, entity));
                        let inner = case(this, atoms, family.map(|family| Kind::InFamily(family, item)));
                        atoms.bound.pop();
                        Ok(Formula::Exists(entity, Box::new(inner?)))
                    });
                }
                None => {
                    self.find(items)?;
                    return Err(Diagnostic::at(
                        items.span,
                        "a quantifier over a temporal formula needs an entity type or a constant range",
                    )
                    .hint("for an array, write `forall i in 0..N: ...`"));
                }
            },
        };
        let each = |item: Expr| {
            self.scoped(|this| {
                let living = item.ty.is_reference().then(|| Kind::Alive(Box::new(item.clone())));
                this.alias(&name.text, item);
                case(this, atoms, living)
            })
        };
        Ok(Formula::Or(items.into_iter().map(each).collect::<Result<_>>()?))
    }
}
