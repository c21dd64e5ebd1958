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
    Word,
    /// A range or an enum, with the text of each value.
    Listed(Vec<String>),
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
    // NuSMV lets nothing be assigned to a variable with one value, and the gates do not read it.
    let changing = circuit.variables.iter().filter(|variable| variable.now.known().is_none());
    let variables: Vec<_> = changing.map(|variable| (variable, writer.names.fresh(&variable.name))).collect();
    let claims = model.properties.iter().enumerate().filter_map(|(index, property)| match &property.goal {
        Goal::Proof(claim) => Some((index, writer.spec_names.fresh(&property.name), claim)),
        _ => None,
    });
    let claims: Vec<_> = claims.collect();
    writer.write_state(&circuit, &variables);
    writer.printer.forget_from(circuit.gates.len());
    claims.into_iter().for_each(|(index, name, claim)| writer.write_claim(&circuit, index, &name, claim));
    Ok(writer.finish())
}

impl Writer {
    fn declare(&mut self, gates: &mut Gates, name: &str, variable: &Variable) -> Shape {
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
                (Shape::Listed(labels), declared)
            }
            Sort::Int if high - low < MAX_RANGE && low.abs().max(high.abs()) < 1 << 20 => {
                (Shape::Listed((low..=high).map(|value| value.to_string()).collect()), format!("{low}..{high}"))
            }
            Sort::Int => (Shape::Word, format!("{}signed word[{}]", if low < 0 { "" } else { "un" }, bits.len())),
        };
        self.variables.push(format!("{name} : {declared};"));
        for (place, &leaf) in bits.iter().enumerate().filter(|(_, bit)| bit.constant().is_none()) {
            match &shape {
                Shape::Boolean => self.printer.name(leaf, name.to_owned()),
                Shape::Word => self.printer.name(leaf, format!("bool({name}[{place}:{place}])")),
                Shape::Listed(labels) => {
                    let values = (low..).zip(labels).filter(|(value, _)| value >> place & 1 == 1);
                    let values: Vec<_> = values.map(|(_, label)| label.as_str()).collect();
                    let bit = self.names.fresh(&format!("{name}_bit{place}"));
                    self.definitions.push(format!("{bit} := {name} in {{{}}};", values.join(", ")));
                    self.printer.name(leaf, bit);
                }
            }
        }
        if let Shape::Listed(labels) = &shape {
            let tests = (low..).zip(labels).map(|(value, label)| (gates.is(&variable.now, value), label));
            let tests = tests.filter(|(test, _)| test.constant().is_none());
            tests.for_each(|(test, label)| self.printer.test(test, format!("{name} = {label}")));
        }
        shape
    }

    fn write_state(&mut self, circuit: &Circuit, variables: &[(&Variable, String)]) {
        let (mut gates, mut values) = (circuit.gates.clone(), Vec::new());
        for (variable, name) in variables {
            let shape = self.declare(&mut gates, name, variable);
            let parts = [&variable.first, &variable.next].map(|word| parts(&mut gates, variable, &shape, word));
            values.push((shape, parts));
        }
        let fault = gates.or(circuit.state_fault, circuit.step_fault);
        let roots = [(0, circuit.start_fault), (1, fault)].map(|(side, fault)| {
            Vec::from_iter(values.iter().flat_map(|(_, parts)| &parts[side]).copied().chain([fault]))
        });
        self.declare_inputs(&gates, &roots[0], true);
        self.declare_inputs(&gates, &roots[1], false);
        let roots = [&roots.concat()[..], if circuit.may_stall { std::slice::from_ref(&circuit.settled) } else { &[] }]
            .concat();
        self.printer.prepare(&gates, &BTreeMap::new(), &roots, &mut self.names, &mut self.definitions);

        for ((variable, name), (shape, parts)) in variables.iter().zip(&values) {
            for (moment, parts) in ["init", "next"].into_iter().zip(parts) {
                self.assignments.push(format!("{moment}({name}) := {};", self.value(variable, shape, parts)));
            }
        }
        if circuit.may_stall {
            let (spec, settled) = (self.spec_names.fresh("time_passes"), self.printer.operand(circuit.settled, ""));
            self.specs.push(
                "-- If this is false, events can pile up at one instant without end, which is a fault.".to_owned(),
            );
            self.specs.push(format!("CTLSPEC NAME {spec} := AG EF {settled};"));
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

    /// The value with these [`parts`]. NuSMV would turn a sum of bits into a decision diagram, which can be huge.
    fn value(&self, variable: &Variable, shape: &Shape, parts: &[Bit]) -> String {
        match shape {
            Shape::Boolean => self.printer.whole(parts[0]),
            Shape::Word => {
                let bits: Vec<_> =
                    parts.iter().rev().map(|&bit| format!("word1({})", self.printer.whole(bit))).collect();
                format!("{}({})", if variable.now.low < 0 { "signed" } else { "" }, bits.join(" :: "))
            }
            Shape::Listed(labels) => {
                let mut cases: Vec<_> = parts.iter().zip(labels).filter(|(case, _)| **case != Bit::FALSE).collect();
                let last = cases.pop().map_or(&labels[0], |(_, label)| label);
                let cases: String =
                    cases.iter().map(|(case, it)| format!("{} : {it}; ", self.printer.operand(**case, ""))).collect();
                if cases.is_empty() { last.clone() } else { format!("case {cases}TRUE : {last}; esac") }
            }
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

/// A variable's new value: whether it is each of those that are listed, or else its bits.
fn parts(gates: &mut Gates, variable: &Variable, shape: &Shape, word: &Word) -> Vec<Bit> {
    let Word { low, high, .. } = variable.now;
    match shape {
        Shape::Listed(_) => (low..=high).map(|value| gates.is(word, value)).collect(),
        _ => (0..variable.now.bits().len()).map(|place| word.bit(place)).collect(),
    }
}
