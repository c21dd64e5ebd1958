//! Transient variables: their values in states, and the labels and rewards that PRISM's properties know them as.

use std::collections::{BTreeMap, HashSet};

use super::automaton::Location;
use crate::diag::{Diagnostic, Result};
use crate::front::automata::form::{Expr, Function, Kind, Name, Network, Operator, Reward, Type, Variable};
use crate::ir::Comparison;

/// The value that one location gives to a transient variable.
pub struct Given {
    pub automaton: usize,
    pub location: Location,
    pub number: usize,
    pub value: Expr,
}

/// For each variable, in order of automaton and location.
#[derive(Default)]
pub struct Transients(BTreeMap<String, Vec<Given>>);

impl Transients {
    pub fn give(&mut self, target: Expr, given: Given) -> Result<()> {
        let Kind::Name(name) = target.kind else {
            return Err(Diagnostic::at(target.span, "a location cannot give a value to a part of an array")
                .hint("give the whole array, with `av` or `ac`"));
        };
        let earlier = self.0.entry(name.clone()).or_default();
        if earlier.last().is_some_and(|last| (last.automaton, last.number) == (given.automaton, given.number)) {
            return Err(Diagnostic::at(target.span, format_args!("this location gives `{name}` two values")));
        }
        earlier.push(given);
        Ok(())
    }

    pub fn settle(mut self, network: &mut Network) -> Result<()> {
        let branches = network.automata.iter().flat_map(|each| &each.commands).flat_map(|command| &command.branches);
        let assigned: HashSet<_> = branches
            .flat_map(|branch| &branch.updates)
            .filter_map(|update| if let Kind::Name(name) = &update.target.kind { Some(name) } else { None })
            .collect();
        let declared: HashSet<_> = network.variables.iter().map(|variable| variable.name.text.clone()).collect();
        for Variable { name, ty, transient, .. } in &mut network.variables {
            let Some(value) = transient else { continue };
            let givens = self.0.remove(&name.text).unwrap_or_default();
            *value = value_in_state(&givens, value);
            let read = Expr::new(Kind::Name(name.text.clone()), name.span);
            // Storm puts these prefixes before a name that a PRISM model also uses for a formula.
            let spellings = |prefix| {
                let bare = name.text.strip_prefix(prefix).filter(|bare| !declared.contains(*bare));
                bare.into_iter().chain([name.text.as_str()])
            };
            let named = |text| Name { text, span: name.span };
            match ty {
                Type::Bool => network.functions.extend(spellings("label_").map(|label| Function {
                    name: named(format!("\"{label}\"")),
                    parameters: Vec::new(),
                    result: None,
                    body: read.clone(),
                })),
                Type::Array(_) => {}
                _ => {
                    let on_edges = assigned.contains(&name.text);
                    let state = (!givens.is_empty() || !on_edges).then(|| read.clone());
                    let reward = Reward { state, transition: on_edges.then_some(read), ..Reward::default() };
                    let names = spellings("rewardmodel_").map(|text| Some(named(text.to_owned())));
                    network.rewards.extend(names.map(|name| (name, reward.clone())));
                }
            }
        }
        self.0.pop_first().map_or(Ok(()), |(name, givens)| {
            let message = format_args!("a location gives a value to `{name}`, which is not a transient variable");
            Err(Diagnostic::at(givens[0].value.span, message))
        })
    }
}

fn value_in_state(givens: &[Given], initial: &Expr) -> Expr {
    let automata: Vec<_> = givens.chunk_by(|a, b| a.automaton == b.automaton).collect();
    let [_, [rival, ..], ..] = automata[..] else { return selection(givens, &|given| given.value.clone(), initial) };
    let span = rival.value.span;
    let int = |value| Expr::new(Kind::Int(value), span);
    let counts: Vec<_> = automata.iter().map(|givens| selection(givens, &|_| int(1), &int(0))).collect();
    let choose = |rest, (givens, count): (&&[Given], &Expr)| {
        let gives = Expr::apply(Operator::Compare(Comparison::Equal), [count.clone(), int(1)], span);
        Expr::apply(Operator::If, [gives, value_in_state(givens, initial), rest], span)
    };
    let value = automata.iter().zip(&counts).fold(initial.clone(), choose).into();
    let sides = [Expr::apply(Operator::Add, counts, span), int(1)];
    let condition = Expr::apply(Operator::Compare(Comparison::LessEqual), sides, span).into();
    Expr::new(Kind::Require { condition, value, otherwise: "two locations give this variable a value at once" }, span)
}

/// The outcome for the location that one automaton is in, found by halving.
fn selection(givens: &[Given], outcome: &dyn Fn(&Given) -> Expr, otherwise: &Expr) -> Expr {
    let (before, after) = givens.split_at(givens.len() / 2);
    let Some(given @ Given { location, number, value, .. }) = after.first() else { return otherwise.clone() };
    let (comparison, then, rest) = match before {
        [] => (Comparison::Equal, outcome(given), otherwise.clone()),
        _ => (Comparison::Less, selection(before, outcome, otherwise), selection(after, outcome, otherwise)),
    };
    match location.compared(comparison, *number, value.span) {
        Some(test) => Expr::apply(Operator::If, [test, then, rest], value.span),
        None => then,
    }
}
