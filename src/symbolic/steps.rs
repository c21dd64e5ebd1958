//! Formulas over dense time, rewritten to speak of steps alone.
//!
//! In a cycle, a state lasts from one event to the next. Cut that stretch at each multiple of a tick that divides the
//! period and all the bounds. A formula is then the same throughout each *phase*: each of those instants, which are
//! the even phases, and each open interval between two. Phase 0 is just after an event, and the last is just before
//! the next, at the same time as the next state's phase 0. Without bounds, three phases serve any model.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::circuit::{Atom, Circuit, Reading};
use super::gates::{Bit, Gates, Latch};
use super::schedule::{common_tick, ticks};
use crate::ir::Formula;

/// The most steps that a bound may span, and the most phases that are looked at in all.
const MAX_STEPS: usize = 10_000;
const MAX_VISITS: usize = 5_000_000;

pub const SPAWNED: &str = "it has a quantifier over entities that are spawned";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operator {
    Next(Bit),
    Until(Bit, Bit),
}

/// An operator, and in CTL whether it speaks of all paths.
pub type Temporal = (Operator, Option<bool>);

/// A circuit's gates, and more: a leaf stands for each temporal operator.
#[derive(Default)]
pub struct Steps<'a> {
    pub gates: Gates,
    /// By the node of the leaf, which comes after its operands.
    pub operators: BTreeMap<usize, Temporal>,
    /// The nodes of each `U` whose left side is sure to end, so that no loop is needed to refute it.
    pub expiring: FxHashSet<usize>,
    /// Those of the clocks.
    pub latches: Vec<Latch>,
    leaves: FxHashMap<(Option<*const Formula>, Temporal), Bit>,
    known: FxHashMap<(*const Formula, i64, bool), Bit>,
    atoms: &'a [Atom],
    /// Whether `A` and `E` are kept.
    branching: bool,
    tick: f64,
    last_phase: i64,
    visits: usize,
}

/// A formula where it surely holds, and where it may if the atoms that fault are given the benefit of the doubt.
#[derive(Clone, Copy)]
pub struct Readings {
    pub sure: Bit,
    pub hopeful: Bit,
}

impl<'a> Steps<'a> {
    pub fn new(circuit: &Circuit) -> Self {
        Self { gates: circuit.gates.clone(), ..Self::default() }
    }

    /// Ready for those parts of a formula that have no bounds.
    pub fn untimed(circuit: &'a Circuit, property: usize, formula: &Formula) -> Self {
        let atoms = &circuit.atoms[property][..];
        Self { atoms, tick: 1.0, last_phase: i64::from(sees_phases(formula, atoms)) * 2, ..Self::new(circuit) }
    }

    /// Whether a formula without bounds holds up to the next event, and whether it does just before it.
    pub fn during_and_at_end(&mut self, formula: &Formula, hopeful: bool) -> Result<[Bit; 2], String> {
        Ok([self.at(formula, 0, hopeful)?, self.at(formula, self.last_phase, hopeful)?])
    }

    /// `period` gives the time between events if that is always the same. A refusal says why.
    pub fn rewrite(
        circuit: &'a Circuit,
        property: usize,
        formula: &Formula,
        branching: bool,
        period: impl FnOnce() -> Option<f64>,
    ) -> Result<(Self, Readings), String> {
        let mut steps = Self { branching, ..Self::untimed(circuit, property, formula) };
        if formula.is_timed() {
            let period = period().ok_or("it has a time bound, and the model's events are not one period apart")?;
            steps.tick = tick_for(formula, period)?;
            steps.last_phase = 2 * ticks(period, steps.tick);
        }
        let readings = Readings { sure: steps.at(formula, 0, false)?, hopeful: steps.at(formula, 0, true)? };
        Ok((steps, readings))
    }

    pub fn eventually(&mut self, goal: Bit) -> Bit {
        self.apply(None, Operator::Until(Bit::TRUE, goal), None)
    }

    /// Nothing is concluded from what later states cannot be, not even that `F false` fails, and two parts of a formula
    /// never share a leaf. So a prefix settles the formula here only if it also does when it is replayed.
    pub fn apply(&mut self, part: Option<&Formula>, operator: Operator, all: Option<bool>) -> Bit {
        match operator {
            Operator::Until(Bit::FALSE, goal) | Operator::Until(_, goal @ Bit::TRUE) => goal,
            _ => *self.leaves.entry((part.map(std::ptr::from_ref), (operator, all))).or_insert_with(|| {
                let leaf = self.gates.leaf();
                self.operators.insert(leaf.node(), (operator, all));
                leaf
            }),
        }
    }

    /// Whether the formula holds in this phase of the present state.
    fn at(&mut self, formula: &Formula, phase: i64, hopeful: bool) -> Result<Bit, String> {
        let key = (std::ptr::from_ref(formula), phase, hopeful);
        if let Some(&known) = self.known.get(&key) {
            return Ok(known);
        }
        let bit = match formula {
            _ if phase > 0 && !sees_phases(formula, self.atoms) => self.at(formula, 0, hopeful)?,
            Formula::Atom(atom) => {
                let Reading { value, fault } = self.atoms[*atom][usize::from(phase == self.last_phase)];
                self.gates.choice(fault, hopeful.into(), value)
            }
            Formula::Not(inner) => !self.at(inner, phase, !hopeful)?,
            Formula::Or(parts) => {
                let parts = parts.iter().map(|part| self.at(part, phase, hopeful)).collect::<Result<Vec<_>, _>>()?;
                self.gates.any(parts)
            }
            Formula::Paths { all, path } => self.along(path, self.branching.then_some(*all), phase, hopeful)?,
            _ => self.along(formula, None, phase, hopeful)?,
        };
        self.known.insert(key, bit);
        Ok(bit)
    }

    fn along(&mut self, formula: &Formula, all: Option<bool>, start: i64, hopeful: bool) -> Result<Bit, String> {
        let (hold, from, to, goal) = match formula {
            Formula::Next(inner) => {
                return self.at(inner, 0, hopeful).map(|it| self.apply(Some(formula), Operator::Next(it), all));
            }
            Formula::Until { hold, from, to, goal } => (hold, 2 * ticks(*from, self.tick), to, goal),
            _ => return Err(SPAWNED.to_owned()),
        };
        let to = to.is_finite().then(|| 2 * ticks(*to, self.tick));
        // For each step: whether the goal is met within it, and whether the left side holds throughout it.
        let (mut stages, mut offset) = (Vec::new(), -start);
        let rest = loop {
            if to.is_some_and(|to| offset > to) {
                break None;
            }
            let (mut met, mut held, mut tried) = (Bit::FALSE, Bit::TRUE, FxHashSet::default());
            for phase in (-offset).max(0)..=self.last_phase {
                self.visits += 1;
                if self.visits > MAX_VISITS || stages.len() > MAX_STEPS {
                    return Err("its time bounds span too many cycles, or divide them too finely".to_owned());
                }
                let (elapsed, before) = (offset + phase, held);
                let holds = hold.as_ref().map_or(Ok(Bit::TRUE), |hold| self.at(hold, phase, hopeful))?;
                held = self.gates.and(held, holds);
                if elapsed >= from && to.is_none_or(|to| elapsed <= to) {
                    let reached = self.at(goal, phase, hopeful)?;
                    // An open interval has no first position, so the left side must hold in it too.
                    let way = if phase % 2 == 1 && elapsed > 0 { held } else { before };
                    let here = if tried.insert(reached) { self.gates.and(way, reached) } else { Bit::FALSE };
                    met = self.gates.or(met, here);
                }
            }
            if to.is_none() && offset >= from {
                break Some(self.apply(Some(formula), Operator::Until(held, met), all));
            }
            stages.push((met, held));
            offset += self.last_phase;
        };
        let whole = stages.into_iter().rfold(rest, |rest, (met, held)| {
            let later = rest.map_or(Bit::FALSE, |rest| self.apply(Some(formula), Operator::Next(rest), all));
            let onward = self.gates.and(held, later);
            Some(self.gates.or(met, onward))
        });
        Ok(whole.unwrap_or(Bit::FALSE))
    }
}

/// The longest tick that divides a formula's bounds and the unit of the model's delays.
pub fn tick_for(formula: &Formula, unit: f64) -> Result<f64, String> {
    let tick = common_tick(&Vec::from_iter(formula.bounds().chain([unit])));
    tick.ok_or_else(|| "its time bounds have no common measure with the delays".to_owned())
}

fn sees_phases(formula: &Formula, atoms: &[Atom]) -> bool {
    let changes = |part: &&Formula| matches!(part, Formula::Atom(atom) if atoms[*atom][0] != atoms[*atom][1]);
    formula.is_timed() || formula.parts().iter().any(changes)
}

fn is_plain(formula: &Formula) -> bool {
    formula.parts().iter().all(|part| !matches!(part, Formula::Paths { .. }))
}

/// Whether a CTL formula, or else its negation, means the same in LTL once each `A` and `E` is dropped.
pub fn is_linear(formula: &Formula, positive: bool) -> bool {
    match formula {
        Formula::Not(inner) => is_linear(inner, !positive),
        Formula::Or(parts) => {
            let has_one_way = parts.iter().filter(|part| !is_plain(part)).count() <= 1;
            (has_one_way || !positive) && parts.iter().all(|part| is_linear(part, positive))
        }
        Formula::Paths { all, path } => *all == positive && is_linear(path, positive),
        Formula::Next(inner) => is_linear(inner, positive),
        Formula::Until { hold, goal, .. } if positive => {
            is_plain(goal) && hold.as_ref().is_none_or(|hold| is_linear(hold, true))
        }
        Formula::Until { hold, goal, .. } => hold.as_deref().is_none_or(is_plain) && is_linear(goal, false),
        Formula::Atom(_) | Formula::Exists(..) => true,
    }
}
