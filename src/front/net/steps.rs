//! A net as its controller runs it: all enabled rules fire together, once in each unit of time.

use std::collections::BTreeSet;

use super::SCENARIO;
use super::guards::Guards;
use crate::diag::Result;
use crate::ir::net::{Condition, Net, Term};

/// That no rule can fire, whatever the inputs that are free do. The steps themselves never stop.
fn deadlock(net: &Net) -> Result<Condition> {
    let (mut guards, mut able) = (Guards::new(net), Vec::new());
    for rule in &net.rules {
        let only_if_listed = |term| match term {
            Term::Input(input) if net.inputs[input].places.is_disjoint(&rule.needs) => {
                Some(Condition::any([Condition::Term(term).negated(), net.inputs[input].is_listed()]))
            }
            _ => None,
        };
        let limits: Vec<_> = BTreeSet::from_iter(rule.guard.terms()).into_iter().filter_map(only_if_listed).collect();
        able.push(guards.possible(rule.guard.conjuncts().iter().chain(&limits), rule.span)?.marking);
    }
    Ok(Condition::any(able).negated())
}

/// The text of a scenario with one variable for each place, input and output.
pub fn scenario(net: &Net) -> Result<String> {
    let variables: Vec<_> = net.variables().collect();
    let underscores = variables.iter().map(|(name, _)| name.bytes().take_while(|&byte| byte == b'_').count()).max();
    let unused_prefix = "_".repeat(underscores.unwrap_or(0) + 1);
    let name = |term| match term {
        Term::Fires(rule) => format!("{unused_prefix}t{}", rule + 1),
        _ => net.name_of(term).to_owned(),
    };
    let text = |condition: &Condition| condition.text(&SCENARIO, &name);

    let mut lines: Vec<_> = variables.iter().map(|(name, value)| format!("var {name} = {value}")).collect();
    if variables.iter().all(|(name, _)| *name != "deadlock") {
        lines.push(format!("signal deadlock = {}", text(&deadlock(net)?)));
    }
    lines.push("every 1 {".to_owned());
    let fires =
        net.rules.iter().zip(0..).map(|(rule, at)| (format!("let {}", name(Term::Fires(at))), text(&rule.guard)));
    let marks = net.places.iter().zip(net.next_marking()).map(|(place, next)| (place.name.clone(), text(&next)));
    let inputs = net
        .inputs
        .iter()
        .map(|input| (input.name.clone(), format!("({}) && bernoulli(0.5)", text(&input.is_listed()))));
    let outputs = net.outputs.iter().map(|output| (output.name.clone(), text(&output.is_listed())));
    lines.extend(fires.chain(marks).chain(inputs).chain(outputs).map(|(left, right)| format!("    {left} = {right}")));
    Ok(lines.join("\n") + "\n}\n")
}
