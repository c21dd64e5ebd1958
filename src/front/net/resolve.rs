//! Resolves the names of a net, and checks that its sections agree.

use std::collections::{BTreeSet, HashMap};

use crate::diag::{Diagnostic, Result, Span};
use crate::front::odds::{distinct, nameable};
use crate::ir::net::{Condition, Net, Place, PlaceId, Rule, Signal, Term};
use crate::syntax::ast::{Expr, Kind, Name, Operator};
use crate::syntax::net as written;

/// The most places, inputs, outputs and rules, each.
const MOST: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Place,
    Input,
    Output,
}

impl Role {
    fn noun(self) -> &'static str {
        ["a place", "an input", "an output"][self as usize]
    }
}

type Variable = (Role, usize);

struct Names<'a>(HashMap<&'a str, Variable>);

/// The operands of a chain of one operator.
fn operands(expr: &Expr, operator: Operator) -> Vec<&Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(part) = pending.pop() {
        match &part.kind {
            Kind::Binary(joint, left, right) if *joint == operator => pending.extend([&**right, &**left]),
            _ => found.push(part),
        }
    }
    found
}

impl Names<'_> {
    fn variable(&self, expr: &Expr, hint: &str) -> Result<Variable> {
        let Kind::Name(name) = &expr.kind else { return Err(Diagnostic::at(expr.span, "expected a name").hint(hint)) };
        self.0.get(name.as_str()).copied().ok_or_else(|| {
            Diagnostic::at(expr.span, format_args!("`{name}` is not declared under `VARIABLES`"))
                .suggest(name, self.0.keys().copied())
        })
    }

    fn index(&self, expr: &Expr, wanted: Role, hint: &str) -> Result<usize> {
        match self.variable(expr, hint)? {
            (role, index) if role == wanted => Ok(index),
            (role, _) => {
                Err(Diagnostic::at(expr.span, format_args!("expected {}, found {}", wanted.noun(), role.noun()))
                    .hint(hint))
            }
        }
    }

    fn guard(&self, expr: &Expr) -> Result<Condition> {
        let each = |operator| operands(expr, operator).into_iter().map(|part| self.guard(part));
        let hint = "a guard joins places and inputs with `!`, `&` and `|`";
        Ok(match &expr.kind {
            Kind::Name(name) if let Ok(value) = name.parse() => Condition::Constant(value),
            Kind::Not(inner) => self.guard(inner)?.negated(),
            Kind::Binary(Operator::And, ..) => Condition::all(each(Operator::And).collect::<Result<Vec<_>>>()?),
            Kind::Binary(Operator::Or, ..) => Condition::any(each(Operator::Or).collect::<Result<Vec<_>>>()?),
            Kind::Binary(Operator::Implies, left, right) => {
                Condition::any([self.guard(left)?.negated(), self.guard(right)?])
            }
            Kind::Binary(operator @ (Operator::Iff | Operator::Equal | Operator::NotEqual), left, right) => {
                let same = match [self.guard(left)?, self.guard(right)?] {
                    [other, Condition::Constant(true)] => other,
                    [other, Condition::Constant(false)] => other.negated(),
                    sides => Condition::Same(Box::new(sides)),
                };
                if *operator == Operator::NotEqual { same.negated() } else { same }
            }
            _ => Condition::Term(match self.variable(expr, hint)? {
                (Role::Place, place) => Term::Place(place),
                _ => Term::Input(self.index(expr, Role::Input, hint)?),
            }),
        })
    }

    fn rule(&self, position: usize, rule: &written::Rule) -> Result<Rule> {
        let (guard, mut clears, mut marks) = (self.guard(&rule.guard)?, BTreeSet::new(), BTreeSet::new());
        for (name, value) in literals(&rule.next) {
            let hint = "a rule clears and marks places, as in `X (!p1 & p2)`; outputs follow from `OUTPUTS`";
            if value { &mut marks } else { &mut clears }.insert(self.index(name, Role::Place, hint)?);
        }
        let name = rule.name.as_ref().map_or_else(|| format!("t{}", position + 1), |name| name.text.clone());
        Ok(Rule { name, needs: guard.needs(true), guard, clears, marks, span: rule.span })
    }

    fn places(&self, expr: &Expr) -> Result<Vec<PlaceId>> {
        let place = |part| self.index(part, Role::Place, "a place stands before `->`, or several joined by `|`");
        operands(expr, Operator::Or).into_iter().map(place).collect()
    }

    fn output(&self, expr: &Expr) -> Result<usize> {
        self.index(expr, Role::Output, "list the outputs that are true, as in `p2 -> lamp & horn`; the rest are false")
    }

    /// The input of `!go | go`.
    fn free_input(&self, expr: &Expr) -> Result<usize> {
        let hint = "an input is free while the place is marked: write `p1 -> (!go | go) & (!stop | stop)`";
        if let [left, right] = operands(expr, Operator::Or)[..]
            && let ([(first, a)], [(second, b)]) = (&literals(left)[..], &literals(right)[..])
            && let input = self.index(first, Role::Input, hint)?
            && input == self.index(second, Role::Input, hint)?
            && a != b
        {
            return Ok(input);
        }
        Err(Diagnostic::at(expr.span, "expected both values of one input").hint(hint))
    }

    /// What `INITIALLY` says of each variable that it names, and where.
    fn initial_values(&self, entries: &[Expr]) -> Result<HashMap<Variable, (bool, Span)>> {
        let mut values = HashMap::new();
        for (name, value) in entries.iter().flat_map(literals) {
            let variable = self.variable(name, "write `p1;` for true and `!p1;` for false")?;
            if values.insert(variable, (value, name.span)).is_some_and(|(earlier, _)| earlier != value) {
                return Err(Diagnostic::at(name.span, "this starts both true and false").hint("remove one of the two"));
            }
        }
        Ok(values)
    }
}

/// The parts of a conjunction, each without its `!` and with whether it had none.
fn literals(expr: &Expr) -> Vec<(&Expr, bool)> {
    let parts = operands(expr, Operator::And).into_iter();
    parts.map(|part| if let Kind::Not(inner) = &part.kind { (&**inner, false) } else { (part, true) }).collect()
}

fn check_names(net: &written::Net) -> Result<()> {
    let excess = net.variables.iter().find_map(|list| list.get(MOST)).map(|name| name.span);
    if let Some(span) = excess.or(net.rules.get(MOST).map(|rule| rule.span)) {
        let message = format!("a net may have at most {MOST} each of places, inputs, outputs and rules");
        return Err(Diagnostic::at(span, message));
    }
    for name in net.variables.iter().flatten() {
        // These are read as the constants.
        let text = if ["TRUE", "FALSE"].contains(&&*name.text) { name.text.to_lowercase() } else { name.text.clone() };
        nameable(&Name { text, span: name.span })?;
    }
    distinct(net.variables.iter().flatten())?;
    distinct(net.rules.iter().flat_map(|rule| &rule.name))
}

pub fn resolve(name: &str, written: &written::Net) -> Result<Net> {
    check_names(written)?;
    let lists = written.variables.iter().zip([Role::Place, Role::Input, Role::Output]);
    let names = lists.flat_map(|(list, role)| list.iter().zip(0..).map(move |(name, at)| (&*name.text, (role, at))));
    let names = Names(names.collect());
    let stated = names.initial_values(&written.initially)?;

    let [places, inputs, outputs] = &written.variables;
    let place = |(index, name): (usize, &Name)| Place {
        name: name.text.clone(),
        initially: stated.get(&(Role::Place, index)).is_some_and(|(value, _)| *value),
    };
    let places: Vec<Place> = places.iter().enumerate().map(place).collect();
    let rules = written.rules.iter().enumerate().map(|(position, rule)| names.rule(position, rule));
    let rules = rules.collect::<Result<_>>()?;

    let signals = |role: Role, declared: &[Name], listings: &[[Expr; 2]]| -> Result<Vec<Signal>> {
        let signal = |name: &Name| Signal { name: name.text.clone(), initially: false, places: BTreeSet::new() };
        let mut signals: Vec<Signal> = declared.iter().map(signal).collect();
        for [listers, listed] in listings {
            let listers = names.places(listers)?;
            for part in operands(listed, Operator::And) {
                let index = if role == Role::Input { names.free_input(part)? } else { names.output(part)? };
                signals[index].places.extend(&listers);
            }
        }
        for (index, signal) in signals.iter_mut().enumerate() {
            signal.initially = initial_value(signal, role, stated.get(&(role, index)).copied(), &places)?;
        }
        Ok(signals)
    };
    let outputs = signals(Role::Output, outputs, &written.outputs)?;
    let inputs = signals(Role::Input, inputs, &written.inputs)?;
    Ok(Net { name: name.to_owned(), places, inputs, outputs, rules })
}

fn initial_value(signal: &Signal, role: Role, stated: Option<(bool, Span)>, places: &[Place]) -> Result<bool> {
    let lister = signal.places.iter().map(|&place| &places[place]).find(|place| place.initially);
    let (name, section) = (&signal.name, if role == Role::Input { "INPUTS" } else { "OUTPUTS" });
    match (stated, lister) {
        (Some((true, span)), None) => {
            Err(Diagnostic::at(span, format_args!("`{name}` starts true, but no marked place lists it"))
                .hint(format_args!("write `!{name}`, or list it for a marked place under `{section}`")))
        }
        (Some((false, span)), Some(place)) if role == Role::Output => {
            Err(Diagnostic::at(span, format_args!("`{name}` starts false, but the marked `{}` lists it", place.name))
                .hint(format_args!("an output follows the marking: write `{name}`, or leave it out here")))
        }
        (Some((value, _)), _) => Ok(value),
        (None, _) => Ok(role == Role::Output && lister.is_some()),
    }
}
