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

/// How a bit is written, with negations pushed towards the leaves.
enum Form {
    Joined(&'static str, [Bit; 2]),
    Choice([Bit; 3]),
    Prefix(String, Bit),
    Until(&'static str, [Bit; 2]),
}

impl Form {
    /// With whether it is the form of the node's negation.
    fn of(gates: &Gates, operators: &BTreeMap<usize, Temporal>, bit: Bit) -> (Form, bool) {
        let (node, negated) = (bit.node(), bit.is_negated());
        if let Some(&(operator, all)) = operators.get(&node) {
            let paths = |negated| all.map_or("", |all| if all == negated { "E" } else { "A" });
            let prefix =
                |letter, inner: Bit| Form::Prefix(format!("{}{letter}", paths(negated)), inner.negated_if(negated));
            return match operator {
                Operator::Next(inner) => (prefix('X', inner), negated),
                Operator::Until(Bit::TRUE, goal) => (prefix(if negated { 'G' } else { 'F' }, goal), negated),
                Operator::Until(hold, goal) => (Form::Until(paths(false), [hold, goal]), false),
            };
        }
        let flip = |operand: Bit| operand.negated_if(negated);
        // A temporal formula cannot stand in a choice.
        let is_plain = operators.keys().next().is_none_or(|first| node < *first);
        let form = match gates.as_choice(node) {
            Some([condition, then, otherwise]) if then == !otherwise => {
                Form::Joined("xor", [condition, flip(otherwise)])
            }
            Some([condition, then, otherwise]) if is_plain => Form::Choice([condition, flip(then), flip(otherwise)]),
            _ => Form::Joined(if negated { "|" } else { "&" }, gates.operands(node).unwrap_or([bit; 2]).map(flip)),
        };
        (form, negated)
    }

    fn operands(&self) -> &[Bit] {
        match self {
            Form::Joined(_, both) | Form::Until(_, both) => both,
            Form::Choice(all) => all,
            Form::Prefix(_, only) => std::slice::from_ref(only),
        }
    }
}

impl Printer {
    /// Says how a bit is written. The text must need no brackets.
    pub fn name(&mut self, bit: Bit, text: String) {
        self.texts.insert(bit.node(), Text { text, is_negated: bit.is_negated(), joint: None, is_temporal: false });
    }

    /// Says that a bit is written as a test of a variable.
    pub fn test(&mut self, bit: Bit, text: String) {
        self.name(bit, text);
        self.texts.entry(bit.node()).and_modify(|known| known.joint = Some("="));
    }

    /// Lets these nodes stand for other gates.
    pub fn forget_from(&mut self, first: usize) {
        self.texts.retain(|node, _| *node < first);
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

    /// Works out the text of these bits, and adds the definitions that it needs. Fails if a formula is too long.
    pub fn prepare(
        &mut self,
        gates: &Gates,
        operators: &BTreeMap<usize, Temporal>,
        roots: &[Bit],
        names: &mut Names,
        definitions: &mut Vec<String>,
    ) -> Option<()> {
        let (mut uses, mut pending) = (BTreeMap::new(), roots.to_vec());
        while let Some(bit) = pending.pop() {
            if bit.constant().is_none() && !self.knows(bit.node()) {
                let (count, (form, _)) = uses.entry(bit.node()).or_insert_with(|| (0, Form::of(gates, operators, bit)));
                *count += 1;
                if *count == 1 {
                    pending.extend(form.operands());
                }
            }
        }
        for (node, (count, (form, is_negated))) in uses {
            let mut text = self.write(&form, is_negated);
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

    fn write(&self, form: &Form, is_negated: bool) -> Text {
        let parts = |beside| Vec::from_iter(form.operands().iter().map(|&part| self.operand(part, beside)));
        let (text, joint) = match (form, &parts("")[..]) {
            (&Form::Joined(joint, _), _) => (parts(joint).join(&format!(" {joint} ")), joint),
            (Form::Choice(_), parts) => (format!("{} ? {} : {}", parts[0], parts[1], parts[2]), "?"),
            (Form::Prefix(prefix, _), parts) => (format!("{prefix} {}", parts[0]), "U"),
            (Form::Until("", _), parts) => (parts.join(" U "), "U"),
            (Form::Until(paths, _), parts) => (format!("{paths} [{}]", parts.join(" U ")), "U"),
        };
        let is_temporal = |part: &Bit| self.texts.get(&part.node()).is_some_and(|known| known.is_temporal);
        Text {
            text,
            is_negated,
            joint: Some(joint),
            is_temporal: joint == "U" || form.operands().iter().any(is_temporal),
        }
    }
}
