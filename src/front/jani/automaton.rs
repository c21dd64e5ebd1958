//! One instance of an automaton: its locations become a variable, and its edges commands.

use super::Reader;
use super::json::{Json, Value};
use super::scope::{Scope, Table};
use super::transients::Given;
use crate::diag::{Result, Span};
use crate::front::automata::form::{
    Automaton, Branch, Command, Expr, Kind, Name, Operator, Time, Type, Update, Variable,
};
use crate::ir::Comparison;

/// The variable that numbers an automaton's locations. With one location there is no need for it.
#[derive(Clone)]
pub struct Location(Option<String>);

impl Location {
    pub fn compared(&self, comparison: Comparison, number: usize, span: Span) -> Option<Expr> {
        let sides = [Kind::Name(self.0.clone()?), Kind::Int(number as i64)].map(|kind| Expr::new(kind, span));
        Some(Expr::apply(Operator::Compare(comparison), sides, span))
    }

    fn set_to(&self, number: usize, span: Span) -> Option<Update> {
        let target = Expr::new(Kind::Name(self.0.clone()?), span);
        Some(Update { target, value: Expr::new(Kind::Int(number as i64), span), level: 0 })
    }
}

struct Instance<'a> {
    scope: &'a Scope<'a>,
    time: Time,
    actions: &'a Table<'a, usize>,
    locations: Table<'a, usize>,
    location: Location,
}

impl<'a> Reader<'a> {
    pub fn instantiate(&mut self, json: &Json, element: &Json, name: Name, globals: &Scope) -> Result<()> {
        let known = ["name", "variables", "functions", "restrict-initial", "locations", "initial-locations", "edges"];
        let mut scope = Scope::inside(Some(globals));
        self.declare(json.only("an automaton", &known)?, Some(&name.text), &mut scope)?;
        let places = json.some("locations")?;
        let locations = Table::numbering("location", places)?;
        let location = self.location_variable(json, &name.text, &locations)?;
        for (number, place) in places.iter().enumerate() {
            for assignment in place.only("a location", &["name", "transient-values"])?.list("transient-values")? {
                let Update { target, value, .. } = scope.update(assignment)?;
                let given = Given { automaton: self.network.automata.len(), location: location.clone(), number, value };
                self.transients.give(target, given)?;
            }
        }
        let instance = Instance { scope: &scope, time: self.network.time, actions: &self.actions, locations, location };
        let mut commands: Vec<_> =
            json.list("edges")?.iter().map(|edge| instance.command(edge)).collect::<Result<_>>()?;
        for action in element.list("input-enable")? {
            commands.push(idle_command(instance.action(action)?, &commands));
        }
        self.network.automata.push(Automaton { name, commands });
        Ok(())
    }

    fn location_variable(&mut self, json: &Json, automaton: &str, locations: &Table<usize>) -> Result<Location> {
        let starts = json.some("initial-locations")?;
        if let Some(second) = starts.iter().find(|start| **start != starts[0]) {
            return Err(second
                .error(format_args!("`{automaton}` has several initial locations, so there are several initial states"))
                .note("they have no probabilities, and the answer may differ between them"));
        }
        let (first, last) = (*locations.find(&starts[0])?, json.some("locations")?.len() - 1);
        if last == 0 {
            return Ok(Location(None));
        }
        let name = Name { text: self.names.fresh(format!("{automaton}.location")), span: starts[0].span };
        let number = |number: usize| Some(Expr::new(Kind::Int(number as i64), starts[0].span));
        let (location, ty) = (Location(Some(name.text.clone())), Type::Int(number(0), number(last)));
        self.network.variables.push(Variable { name, ty, initial: number(first), transient: None });
        Ok(location)
    }
}

/// Lets an automaton take part in an action, without effect, wherever none of its own commands can.
fn idle_command(action: Name, commands: &[Command]) -> Command {
    let span = action.span;
    let rivals = commands.iter().filter(|command| command.action.as_ref().is_some_and(|own| own.text == action.text));
    let guards = rivals.map(|command| command.guard.clone()).chain([Expr::new(Kind::Bool(false), span)]);
    let guard = Expr::apply(Operator::Not, [Expr::apply(Operator::Or, guards.collect::<Vec<_>>(), span)], span);
    let branches = vec![Branch { weight: Expr::new(Kind::Int(1), span), updates: Vec::new() }];
    Command { action: Some(action), guard, rate: None, branches, span }
}

impl Instance<'_> {
    fn action(&self, name: &Json) -> Result<Name> {
        self.actions.find(name).and_then(|_| name.name())
    }

    fn command(&self, edge: &Json) -> Result<Command> {
        edge.only("an edge", &["location", "action", "rate", "guard", "assignments", "destinations"])?;
        let source = edge.need("location")?;
        let from = *self.locations.find(source)?;
        let own_guard = edge.wrapped("guard")?.map(|guard| self.scope.expression(guard)).transpose()?;
        let guard = match (self.location.compared(Comparison::Equal, from, source.span), own_guard) {
            (Some(here), Some(guard)) => Expr::apply(Operator::And, [here, guard], edge.span),
            (here, guard) => here.or(guard).unwrap_or(Expr::new(Kind::Bool(true), edge.span)),
        };
        let mut rate = edge.wrapped("rate")?;
        match (self.time, rate) {
            (Time::Continuous, None) => return Err(edge.error("an edge of a CTMC needs a `rate`")),
            (Time::Discrete, Some(rate)) => return Err(rate.error("a `rate` is not supported in a DTMC")),
            _ => {}
        }
        let destinations = edge.some("destinations")?;
        let mut weights: Vec<_> = destinations.iter().map(|each| each.wrapped("probability")).collect::<Result<_>>()?;
        if let Some(shares) = rate.and_then(|rate| shares_of(rate, &weights)) {
            (rate, weights) = (None, shares.into_iter().map(Some).collect());
        }
        let branches = destinations.iter().zip(weights).map(|(each, weight)| self.branch(edge, from, each, weight));
        Ok(Command {
            action: edge.get("action").map(|action| self.action(action)).transpose()?,
            guard,
            rate: rate.map(|rate| self.scope.expression(rate)).transpose()?,
            branches: branches.collect::<Result<_>>()?,
            span: edge.span,
        })
    }

    fn branch(&self, edge: &Json, from: usize, destination: &Json, weight: Option<&Json>) -> Result<Branch> {
        let target =
            destination.only("a destination", &["location", "probability", "assignments"])?.need("location")?;
        let to = *self.locations.find(target)?;
        let assignments = edge.list("assignments")?.iter().chain(destination.list("assignments")?);
        let mut updates: Vec<_> = assignments.map(|each| self.scope.update(each)).collect::<Result<_>>()?;
        updates.extend(self.location.set_to(to, target.span).filter(|_| to != from));
        let certain = Expr::new(Kind::Int(1), destination.span);
        Ok(Branch { weight: weight.map_or(Ok(certain), |weight| self.scope.expression(weight))?, updates })
    }
}

/// Converters write the rates `a` and `b` as the rate `a + b` with probabilities `a / (a + b)` and `b / (a + b)`.
/// This finds `a` and `b` again, which saves working out the sum once more for each.
fn shares_of<'j>(rate: &'j Json, probabilities: &[Option<&'j Json>]) -> Option<Vec<&'j Json>> {
    let share = |probability: &Option<&'j Json>| {
        probability.filter(|quotient| quotient.operator() == "/" && quotient.get("right") == Some(rate))?.get("left")
    };
    let shares: Vec<_> = probabilities.iter().map(share).collect::<Option<_>>()?;
    let first = shares[1..].iter().rev().try_fold(rate, |sum, &share| {
        sum.get("left").filter(|_| sum.operator() == "+" && sum.get("right") == Some(share))
    })?;
    (first == shares[0]).then_some(shares)
}

impl Scope<'_> {
    fn update(&self, assignment: &Json) -> Result<Update> {
        let target = assignment.only("an assignment", &["ref", "value", "index"])?.need("ref")?;
        let mut variable = target;
        while variable.operator() == "aa" {
            variable = variable.need("exp")?;
        }
        let level = match assignment.get("index") {
            None => 0,
            Some(Json { value: Value::Int(level), .. }) => *level,
            Some(other) => return Err(other.error("expected an integer")),
        };
        let value = self.value_for(assignment.need("value")?, self.value(variable)?.whole)?;
        Ok(Update { target: self.expression(target)?, value, level })
    }
}
