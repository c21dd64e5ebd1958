//! Gates as SMV expressions. One that is used more than once gets a name.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::names::Names;
use crate::symbolic::gates::{Bit, Gates};
use crate::symbolic::steps::{Operator, Temporal};

/// A longer expression gets a name too.
const MAX_INLINE: usize = 90;
/// A temporal formula cannot be named, so what it shares is written out again.
const MAX_FORMULA: usize = 100_000;

/// A node as text, which is negated if that reads better.
#[derive(Clone)]
struct Text {
    text: String,
    is_negated: bool,
    /// The operator at its top, unless it needs no brackets.
    joint: Option<&'static str>,
    is_temporal: bool,
}

#[derive(Clone, Default)]
pub struct Printer {
    texts: FxHashMap<usize, Text>,
}

/// The operands that a node is written with.
fn operands(gates: &Gates, operators: &BTreeMap<usize, Temporal>, node: usize) -> Vec<Bit> {
    match (operators.get(&node), gates.as_choice(node)) {
        (Some((Operator::Next(inner), _)), _) => vec![*inner],
        (Some((Operator::Until(hold, goal), _)), _) => vec![*hold, *goal],
        (None, Some([condition, then, otherwise])) if then == !otherwise => vec![condition, otherwise],
        // A temporal formula cannot stand in a choice.
        (None, Some(choice)) if operators.keys().next().is_none_or(|first| node < *first) => choice.to_vec(),
        _ => gates.operands(node).map(Vec::from).unwrap_or_default(),
    }
}

impl Printer {
    /// Says how a leaf is written. The text must need no brackets.
    pub fn name(&mut self, leaf: Bit, text: String) {
        self.texts.insert(leaf.node(), Text { text, is_negated: false, joint: None, is_temporal: false });
    }

    pub fn knows(&self, node: usize) -> bool {
        self.texts.contains_key(&node)
    }

    /// The text of a bit that has been prepared.
    pub fn whole(&self, bit: Bit) -> String {
        match self.texts.get(&bit.node()) {
            Some(known) if known.is_negated == bit.is_negated() => known.text.clone(),
            _ => self.operand(bit, ""),
        }
    }

    /// The same, to stand beside an operator.
    pub fn operand(&self, bit: Bit, beside: &str) -> String {
        let Some(known) = self.texts.get(&bit.node()) else {
            return if bit == Bit::TRUE { "TRUE" } else { "FALSE" }.to_owned();
        };
        let sign = if known.is_negated == bit.is_negated() { "" } else { "!" };
        match known.joint {
            Some(joint) if joint != beside || !sign.is_empty() => format!("{sign}({})", known.text),
            _ => format!("{sign}{}", known.text),
        }
    }

    /// Works out the text of these bits, and adds the definitions that it needs. Gives nothing if a formula is too long.
    pub fn prepare(
        &mut self,
        gates: &Gates,
        operators: &BTreeMap<usize, Temporal>,
        roots: &[Bit],
        names: &mut Names,
        definitions: &mut Vec<String>,
    ) -> Option<()> {
        // For each node: how often it is used, and whether the last use is negated.
        let (mut uses, mut pending) = (BTreeMap::new(), roots.to_vec());
        while let Some(bit) = pending.pop() {
            if bit.constant().is_none() && !self.knows(bit.node()) {
                let (count, _) = uses.entry(bit.node()).or_insert((0, bit.is_negated()));
                *count += 1;
                if *count == 1 {
                    pending.extend(operands(gates, operators, bit.node()));
                }
            }
        }
        for (node, (count, _)) in uses {
            let parts = operands(gates, operators, node);
            let mut text = match operators.get(&node) {
                Some(&temporal) => self.temporal(temporal),
                None => self.gate(gates, node, &parts),
            };
            if text.is_temporal && text.text.len() > MAX_FORMULA {
                return None;
            } else if !text.is_temporal && (count > 1 || text.text.len() > MAX_INLINE) {
                let name = names.fresh(&format!("_{}", definitions.len() + 1));
                definitions.push(format!("{name} := {};", text.text));
                text = Text { text: name, joint: None, ..text };
            }
            self.texts.insert(node, text);
        }
        Some(())
    }

    /// Whether the bit is written with a `!` in front.
    fn reads_negated(&self, bit: Bit) -> bool {
        self.texts.get(&bit.node()).is_some_and(|known| known.is_negated != bit.is_negated())
    }

    fn gate(&self, gates: &Gates, node: usize, parts: &[Bit]) -> Text {
        let is_temporal = parts.iter().any(|part| self.texts.get(&part.node()).is_some_and(|known| known.is_temporal));
        let is_negated = parts[parts.len() - 2..].iter().all(|&part| self.reads_negated(part));
        let (text, joint, is_negated) = match *parts {
            [condition, then, otherwise] => {
                let [then, otherwise] = [then, otherwise].map(|side| self.operand(side.negated_if(is_negated), ""));
                (format!("{} ? {then} : {otherwise}", self.operand(condition, "")), "?", is_negated)
            }
            _ if gates.operands(node).is_some_and(|own| own != parts) => {
                let flips = [0, 1].map(|side| self.reads_negated(parts[side]));
                let [a, b] = [0, 1].map(|side| self.operand(parts[side].negated_if(flips[side]), ""));
                (format!("{a} xor {b}"), "xor", flips[0] != flips[1])
            }
            _ => {
                let joint = if is_negated { "|" } else { "&" };
                let [a, b] = [0, 1].map(|side| self.operand(parts[side].negated_if(is_negated), joint));
                (format!("{a} {joint} {b}"), joint, is_negated)
            }
        };
        Text { text, is_negated, joint: Some(joint), is_temporal }
    }

    fn temporal(&self, (operator, all): Temporal) -> Text {
        let quantifier = |negated: bool| all.map_or("", |all| if all == negated { "E" } else { "A" });
        let (text, is_negated) = match operator {
            Operator::Next(inner) => (format!("{}X {}", quantifier(false), self.operand(inner, "")), false),
            Operator::Until(Bit::TRUE, goal) if self.reads_negated(goal) => {
                (format!("{}G {}", quantifier(true), self.operand(!goal, "")), true)
            }
            Operator::Until(Bit::TRUE, goal) => (format!("{}F {}", quantifier(false), self.operand(goal, "")), false),
            Operator::Until(hold, goal) => {
                let text = format!("{} U {}", self.operand(hold, ""), self.operand(goal, ""));
                (if all.is_some() { format!("{} [{text}]", quantifier(false)) } else { text }, false)
            }
        };
        Text { text, is_negated, joint: Some("U"), is_temporal: true }
    }
}
