//! Writes a circuit and its claims in the language of NuSMV.

mod names;
mod printer;

use std::collections::{BTreeMap, HashMap};

use super::circuit::Circuit;
use super::gates::{Bit, Gates};
use super::state::{Sort, Variable};
use super::steps::Steps;
use super::word::Word;
use crate::diag::Result;
use crate::ir::{Claim, Goal, Logic, Model};
use names::Names;
use printer::Printer;

/// NuSMV lists the values of a range one by one, so an integer with more becomes a word.
const MAX_RANGE: i128 = 256;

/// How a variable is declared.
enum Shape {
    Boolean,
    Range,
    Word,
    Named(Vec<String>),
}

/// The model so far, by section.
#[derive(Default)]
struct Writer {
    names: Names,
    /// Specifications have names of their own.
    spec_names: Names,
    labels: HashMap<String, String>,
    printer: Printer,
    variables: Vec<String>,
    frozen: Vec<String>,
    inputs: Vec<String>,
    definitions: Vec<String>,
    assignments: Vec<String>,
    specs: Vec<String>,
}

/// The model with its `LTL` and `CTL` properties. One step of it is one event.
pub fn smv(model: &Model) -> Result<String> {
    let circuit = Circuit::new(model)?;
    let mut writer = Writer::default();
    let names: Vec<_> = circuit.variables.iter().map(|variable| writer.names.fresh(&variable.name)).collect();
    let claims = model.properties.iter().enumerate().filter_map(|(index, property)| match &property.goal {
        Goal::Proof(claim) => Some((index, writer.spec_names.fresh(&property.name), claim)),
        _ => None,
    });
    let claims: Vec<_> = claims.collect();
    writer.write_state(&circuit, &names);
    claims.into_iter().for_each(|(index, name, claim)| writer.write_claim(&circuit, index, &name, claim));
    Ok(writer.finish())
}

impl Writer {
    fn declare(&mut self, name: &str, variable: &Variable) -> Shape {
        let Word { low, high, .. } = variable.now;
        let bits = variable.now.bits();
        let (shape, declared) = match &variable.sort {
            Sort::Bool => (Shape::Boolean, "boolean".to_owned()),
            Sort::Named(labels) => {
                let label = |label: &String| {
                    self.labels.entry(label.clone()).or_insert_with(|| self.names.fresh(label)).clone()
                };
                let labels: Vec<_> = labels.iter().map(label).collect();
                let declared = format!("{{{}}}", labels.join(", "));
                (Shape::Named(labels), declared)
            }
            Sort::Int if high - low < MAX_RANGE && low.abs().max(high.abs()) < 1 << 20 => {
                (Shape::Range, format!("{low}..{high}"))
            }
            Sort::Int => (Shape::Word, format!("{}signed word[{}]", if low < 0 { "" } else { "un" }, width(variable))),
        };
        self.variables.push(format!("{name} : {declared};"));
        for (place, &leaf) in bits.iter().enumerate().filter(|(_, bit)| bit.constant().is_none()) {
            let values = (low..=high).filter(|value| value >> place & 1 == 1);
            let meaning = match &shape {
                Shape::Boolean => {
                    self.printer.name(leaf, name.to_owned());
                    continue;
                }
                Shape::Word => format!("bool({name}[{place}:{place}])"),
                Shape::Range => among(name, values.map(|value| value.to_string())),
                Shape::Named(labels) => among(name, values.map(|value| labels[value as usize].clone())),
            };
            let bit = self.names.fresh(&format!("{name}_bit{place}"));
            self.definitions.push(format!("{bit} := {meaning};"));
            self.printer.name(leaf, bit);
        }
        shape
    }

    fn write_state(&mut self, circuit: &Circuit, names: &[String]) {
        let shapes: Vec<_> = circuit.variables.iter().zip(names).map(|(it, name)| self.declare(name, it)).collect();
        let mut gates = circuit.gates.clone();
        let bits = |side: fn(&Variable) -> &Word| {
            circuit.variables.iter().flat_map(move |it| (0..width(it)).map(move |place| side(it).bit(place)))
        };
        let firsts: Vec<_> = bits(|it| &it.first).chain([circuit.start_fault]).collect();
        let fault = gates.or(circuit.state_fault, circuit.step_fault);
        let nexts: Vec<_> = bits(|it| &it.next).chain([fault]).collect();
        for (roots, is_start) in [(&firsts, true), (&nexts, false)] {
            self.declare_inputs(&gates, roots, is_start);
        }
        self.printer.prepare(
            &gates,
            &BTreeMap::new(),
            &[firsts, nexts].concat(),
            &mut self.names,
            &mut self.definitions,
        );
        for ((variable, name), shape) in circuit.variables.iter().zip(names).zip(&shapes) {
            for (moment, word) in [("init", &variable.first), ("next", &variable.next)] {
                let value = self.value(name, variable, shape, word);
                self.assignments.push(format!("{moment}({name}) := {value};"));
            }
        }
        if fault != Bit::FALSE || circuit.start_fault != Bit::FALSE {
            let (name, spec) = (self.names.fresh("faulted"), self.spec_names.fresh("no_fault"));
            self.variables.push(format!("{name} : boolean;"));
            self.assignments.push(format!("init({name}) := {};", self.printer.whole(circuit.start_fault)));
            self.assignments.push(format!("next({name}) := {name} | {};", self.printer.operand(fault, "|")));
            self.specs
                .push("-- If this is false the model has a fault, and the other verdicts mean nothing.".to_owned());
            self.specs.push(format!("INVARSPEC NAME {spec} := !{name};"));
        }
    }

    fn declare_inputs(&mut self, gates: &Gates, roots: &[Bit], is_start: bool) {
        let cone = gates.cone(roots.iter().copied(), &[]);
        for node in (1..gates.len()).filter(|&node| cone[node] && gates.operands(node).is_none()) {
            if !self.printer.knows(node) {
                let (section, kind) = if is_start { (&mut self.frozen, "start") } else { (&mut self.inputs, "choice") };
                let name = self.names.fresh(&format!("{kind}{}", section.len() + 1));
                section.push(format!("{name} : boolean;"));
                self.printer.name(Bit::of(node), name);
            }
        }
    }

    /// The variable's value that has the word's bits. NuSMV wants one in range even where a fault leaves none.
    fn value(&mut self, name: &str, variable: &Variable, shape: &Shape, word: &Word) -> String {
        let (Word { low, high, .. }, width) = (&variable.now, width(variable));
        let bit = |place| self.printer.whole(word.bit(place));
        let number = word.known().map(|value| value.clamp(*low, *high));
        let sum = || {
            let weight = |place: usize| if *low < 0 && place + 1 == width { -1 << place } else { 1 << place };
            let places = (0..width).filter(|&place| word.bit(place) != Bit::FALSE);
            let terms: Vec<_> = places.map(|place| format!("{} * toint({})", weight(place), bit(place))).collect();
            if terms.is_empty() { "0".to_owned() } else { terms.join(" + ") }
        };
        let sum = match (shape, number) {
            (Shape::Boolean, _) => return bit(0),
            (Shape::Word, _) => {
                let bits: Vec<_> = (0..width).rev().map(|place| format!("word1({})", bit(place))).collect();
                return format!("{}({})", if *low < 0 { "signed" } else { "" }, bits.join(" :: "));
            }
            (Shape::Range, Some(number)) => return number.to_string(),
            (Shape::Named(labels), Some(number)) => return labels[number as usize].clone(),
            _ if low == high => return self.value(name, variable, shape, &variable.now),
            _ => sum(),
        };
        let code = self.names.fresh(&format!("{name}_code"));
        self.definitions.push(format!("{code} := {sum};"));
        match shape {
            Shape::Named(labels) => {
                let cases =
                    labels.iter().enumerate().skip(1).map(|(value, label)| format!("{code} = {value} : {label}; "));
                format!("case {}TRUE : {}; esac", cases.collect::<String>(), labels[0])
            }
            _ => format!("{code} >= {low} & {code} <= {high} ? {code} : {low}"),
        }
    }

    fn write_claim(&mut self, circuit: &Circuit, property: usize, name: &str, claim: &Claim) {
        let branching = claim.logic == Logic::Ctl;
        let rewritten = Steps::rewrite(circuit, property, &claim.formula, branching, || circuit.period(&|_| true));
        let written = rewritten.and_then(|(steps, readings)| {
            // The nodes of one formula are not those of the next.
            let (mut printer, roots) = (self.printer.clone(), [readings.sure, readings.hopeful]);
            let roots = &roots[..if roots[0] == roots[1] { 1 } else { 2 }];
            let fits = printer.prepare(&steps.gates, &steps.operators, roots, &mut self.names, &mut self.definitions);
            fits.map(|()| Vec::from_iter(roots.iter().map(|&root| printer.whole(root)))).ok_or("it is too long".into())
        });
        let keyword = if branching { "CTLSPEC" } else { "LTLSPEC" };
        match written.as_deref() {
            Ok([only]) => self.specs.push(format!("{keyword} NAME {name} := {only};")),
            Ok(both) => {
                let lenient = self.spec_names.fresh(&format!("{name}_unless_fault"));
                self.specs.push("-- If these two differ, the formula needs an atom that faults.".to_owned());
                self.specs.extend(
                    [name, &lenient].iter().zip(both).map(|(name, it)| format!("{keyword} NAME {name} := {it};")),
                );
            }
            Err(reason) => self.specs.push(format!("-- {name} is left out: {reason}.")),
        }
    }

    fn finish(self) -> String {
        let mut text = "-- Written by oddsmith. One step is one event.\nMODULE main\n".to_owned();
        let sections = [
            ("VAR", self.variables),
            ("FROZENVAR", self.frozen),
            ("IVAR", self.inputs),
            ("DEFINE", self.definitions),
            ("ASSIGN", self.assignments),
        ];
        for (heading, lines) in sections.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            text += &format!("\n{heading}\n  {}\n", lines.join("\n  "));
        }
        text + "\n" + &self.specs.join("\n") + "\n"
    }
}

fn width(variable: &Variable) -> usize {
    let Word { low, high, .. } = variable.now;
    Word::build(low.min(0), high.max(1), |_| Bit::FALSE).bits().len()
}

fn among(name: &str, values: impl Iterator<Item = String>) -> String {
    format!("{name} in {{{}}}", values.collect::<Vec<_>>().join(", "))
}
