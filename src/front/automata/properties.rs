//! Properties and their path formulas, and the columns of a simulated trace.

use super::Elaborator;
use super::form::{self, Bound, End, Network, Path, Query, Scale};
use super::values::quantity;
use super::variables::scalars;
use crate::diag::{Diagnostic, Result, Span};
use crate::front::odds::MOST_BY_DEFAULT;
use crate::front::threshold::requirement;
use crate::ir::{Atom, ColumnKind, Expr, Formula, Goal, Heading, Property, Type};
use crate::stats::Question;

/// The most conditions that one formula may come to.
const MAX_ATOMS: usize = 1000;

/// The times at which a goal counts.
struct Window {
    from: f64,
    to: f64,
    /// Whether `from` itself is left out, which in continuous time matters only at 0.
    is_open: bool,
}

fn atom(condition: Expr, atoms: &mut Vec<Atom>) -> Result<Formula> {
    if atoms.len() == MAX_ATOMS {
        return Err(Diagnostic::at(condition.span, format_args!("a formula may have at most {MAX_ATOMS} conditions")));
    }
    atoms.push(Atom { condition, bound: Vec::new(), earliest: 0.0 });
    Ok(Formula::Atom(atoms.len() - 1))
}

fn until(hold: Option<Formula>, from: f64, to: f64, goal: Formula) -> Formula {
    Formula::Until { hold: hold.map(Box::new), from, to, goal: Box::new(goal) }
}

fn all(mut parts: Vec<Formula>) -> Option<Formula> {
    if parts.len() > 1 { Some(Formula::all(parts)) } else { parts.pop() }
}

impl<'a> Elaborator<'a> {
    pub fn property(&mut self, property: &'a form::Property, network: &'a Network) -> Result<Property> {
        let (earnings, mut atoms) = (self.chain.earnings.len(), Vec::new());
        let goal =
            self.goal(property.query.as_ref().map_err(Clone::clone)?, network, &mut atoms).inspect_err(|_| {
                self.chain.earnings.truncate(earnings);
                self.earnings.retain(|_, id| *id < earnings);
            })?;
        Ok(Property { name: property.name.clone(), goal, atoms, span: property.span })
    }

    fn goal(&mut self, query: &'a Query, network: &'a Network, atoms: &mut Vec<Atom>) -> Result<Goal> {
        match query {
            Query::Probability(threshold, path) => {
                let question = match threshold {
                    Some((comparison, bound)) => requirement(*comparison, self.real(bound)?, bound.span)?,
                    None => Question::Estimate,
                };
                Ok(Goal::Probability(question, self.path(path, false, atoms)?))
            }
            Query::Expectation(rewarded, horizon) => {
                let (expectation, target) = self.expectation(rewarded, horizon, network)?;
                target.map(|target| atom(target, atoms)).transpose()?;
                Ok(Goal::Expectation(expectation))
            }
        }
    }

    /// A formula that is `nested` in a temporal operator is judged at more than the start.
    fn path(&mut self, path: &'a Path, nested: bool, atoms: &mut Vec<Atom>) -> Result<Formula> {
        match path {
            Path::State(condition) => atom(self.typed(condition, &Type::Bool)?, atoms),
            Path::Not(inner) => Ok(self.path(inner, nested, atoms)?.negated()),
            Path::Or(parts) => {
                parts.iter().map(|part| self.path(part, nested, atoms)).collect::<Result<_>>().map(Formula::Or)
            }
            Path::Next(inner) if self.chain.continuous => Ok(Formula::Next(self.path(inner, true, atoms)?.into())),
            Path::Next(inner) => Ok(until(None, 1.0, 1.0, self.path(inner, true, atoms)?)),
            Path::Until { hold, bounds, goal, span } => {
                let continuous = self.chain.continuous;
                let is_timed =
                    |bound: &&Bound| matches!((&bound.on, continuous), (Scale::Time, _) | (Scale::Steps, false));
                let (times, others): (Vec<_>, Vec<_>) = bounds.iter().partition(is_timed);
                let Window { from, to, is_open } = self.window(&times, *span)?;
                if nested && !others.is_empty() {
                    return Err(Diagnostic::at(*span, "a bound on a reward inside another operator is not supported"));
                }
                let (mut holds, mut goals) = (Vec::new(), vec![self.path(goal, true, atoms)?]);
                holds.extend(hold.as_ref().map(|hold| self.path(hold, true, atoms)).transpose()?);
                for bound in others {
                    let [reached, within] =
                        self.reward_bound(bound, bounds.iter().any(|it| it.lower.is_some()), *span)?;
                    holds.extend(within.clone().map(|within| atom(within, atoms)).transpose()?);
                    reached
                        .into_iter()
                        .chain(within)
                        .try_for_each(|test| atom(test, atoms).map(|it| goals.push(it)))?;
                }
                let (holds, goal) = (all(holds), all(goals).expect("there is a goal"));
                Ok(match hold {
                    Some(hold) if is_open => {
                        Formula::all(vec![self.path(hold, true, atoms)?, until(holds, from, to, goal)])
                    }
                    // Between two steps, `hold` would also be asked of the state that has the goal.
                    Some(hold) if nested && !continuous && from > 0.0 => {
                        let broken = until(None, 0.0, from - 1.0, self.path(hold, true, atoms)?.negated());
                        Formula::all(vec![
                            broken.negated(),
                            until(None, from, from, until(holds, 0.0, to - from, goal)),
                        ])
                    }
                    _ => until(holds, from, to, goal),
                })
            }
        }
    }

    fn window(&mut self, bounds: &[&'a Bound], span: Span) -> Result<Window> {
        let (mut window, mut is_half_open) = (Window { from: 0.0, to: f64::INFINITY, is_open: false }, false);
        for (end, is_upper) in bounds.iter().flat_map(|bound| [(&bound.lower, false), (&bound.upper, true)]) {
            let Some(End { value, exclusive }) = end else { continue };
            let time = self.instant(value)?;
            let time = match (*exclusive && !self.chain.continuous, is_upper) {
                (false, _) => time,
                (true, true) => time - 1.0,
                (true, false) => time + 1.0,
            };
            let exclusive = *exclusive && self.chain.continuous;
            is_half_open |= exclusive;
            if is_upper {
                window.to = window.to.min(time);
            } else {
                (window.from, window.is_open) = (window.from.max(time), exclusive && time == 0.0);
            }
        }
        if window.from > window.to || (is_half_open && window.from == window.to) {
            return Err(Diagnostic::at(span, "no time lies within this bound"));
        }
        Ok(window)
    }

    /// The `shown` expressions, or else the first variables.
    pub fn table(&mut self, shown: &'a [(&str, form::Expr)]) -> Result<Property> {
        let span = Span::default();
        let mut columns: Vec<_> =
            shown.iter().map(|(text, expr)| Ok(((*text).to_owned(), self.expr(expr)?))).collect::<Result<_>>()?;
        let words = |var| scalars(self.field(var, span)).into_iter().enumerate().map(move |(at, it)| (var, at, it));
        let variables = (0..self.chain.state).filter(|_| shown.is_empty()).flat_map(words).take(MOST_BY_DEFAULT);
        columns.extend(variables.map(|(var, offset, value)| (self.vars[var].word_name(offset), value)));
        let (mut headings, mut atoms) = (Vec::new(), Vec::new());
        for (name, value) in columns {
            let labels = if value.ty == Type::Bool { vec!["false".to_owned(), "true".to_owned()] } else { Vec::new() };
            headings.push(Heading { name, kind: ColumnKind::Variable, labels });
            atom(quantity(value)?, &mut atoms)?;
        }
        Ok(Property { name: String::new(), goal: Goal::Table(headings), atoms, span })
    }
}
