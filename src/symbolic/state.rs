//! The words that make up a circuit's state, and the ranges that they take.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::gates::{Bit, Gates, Latch};
use super::machine::{Machine, Value, refusal};
use super::search::possible;
use super::word::Word;
use crate::diag::{Result, Span};
use crate::ir::{Cause, Entity, Expr, Kind, Model, Type};

const ANY_INT: (i128, i128) = (i64::MIN as i128, i64::MAX as i128);
/// A range that has grown this often may be a counter's, and grows by leaps from then on.
const EXACT_WIDENINGS: usize = 2;
const MAX_WIDENINGS: usize = 32;

#[derive(Clone, PartialEq)]
pub enum Sort {
    Bool,
    Int,
    /// An enum or a mode, with the name of each value.
    Named(Vec<String>),
}

pub struct Variable {
    pub name: String,
    pub sort: Sort,
    /// Its leaves, and whether they spell a value in its range.
    pub now: Word,
    pub valid: Bit,
    pub first: Word,
    pub next: Word,
}

impl Variable {
    /// It keeps its value until `next` is set.
    pub fn new(gates: &mut Gates, name: String, sort: Sort, first: Word, (low, high): (i128, i128)) -> Self {
        let (now, valid) = gates.free_word(low, high);
        Self { name, sort, next: now.clone(), now, valid, first }
    }

    pub fn latches(&self) -> impl Iterator<Item = Latch> {
        let leaves = self.now.bits().iter().enumerate().filter(|(_, bit)| bit.constant().is_none());
        leaves.map(|(place, &now)| Latch { now, first: self.first.bit(place), next: self.next.bit(place) })
    }
}

/// A word of an instance.
struct Slot<'a> {
    address: usize,
    name: String,
    ty: &'a Type,
    labels: Vec<String>,
    /// Where it is changed, unless only the start sets it.
    changed: Option<Span>,
}

/// The code of an entity type that can run after the start.
fn running_code(entity: &Entity) -> impl Iterator<Item = &Expr> {
    entity.triggers.iter().map(|trigger| &trigger.body).chain(entity.modes.iter().flat_map(|mode| &mode.enter))
}

/// A name within an instance, as it is written outside.
pub fn qualified(model: &Model, (family, offset): (usize, usize), name: &str) -> String {
    if family == 0 { name.to_owned() } else { format!("{}.{name}", model.families[family].member_name(offset)) }
}

fn slots<'a>(model: &'a Model, machine: &Machine) -> Vec<Slot<'a>> {
    let (mut assignments, mut deaths) = (BTreeMap::new(), HashSet::new());
    for (id, entity) in model.entities.iter().enumerate() {
        running_code(entity).for_each(|code| {
            code.walk(&mut |part| match &part.kind {
                Kind::Assign(target, _) if let Some(variable) = target.field() => {
                    assignments.insert(variable, part.span);
                }
                Kind::Die => _ = deaths.insert(id),
                _ => {}
            })
        });
    }
    let mut slots = Vec::new();
    for instance in &machine.instances {
        let entity = &model.entities[instance.entity];
        let mut add = |address, name: &str, ty, labels, changed| {
            slots.push(Slot { address, name: qualified(model, instance.place, name), ty, labels, changed })
        };
        let vars = entity.vars.iter().zip(&instance.vars).enumerate();
        for (id, (var, address)) in vars.filter(|(id, _)| !machine.usage.is_tally((instance.entity, *id))) {
            let changed = assignments.get(&(instance.entity, id)).copied();
            for offset in 0..var.ty.words() {
                let labels = if let Type::Enum(id) = var.ty.scalar() { model.enums[*id].clone() } else { vec![] };
                add(address + offset, &var.word_name(offset), var.ty.scalar(), labels, changed);
            }
        }
        if let [first, _, ..] = &entity.modes[..] {
            let names = entity.modes.iter().map(|mode| mode.name.clone()).collect();
            add(instance.mode, "mode", &Type::Int, names, Some(first.span));
        }
        if deaths.contains(&instance.entity) {
            add(instance.alive, "alive", &Type::Bool, vec![], Some(Span::default()));
        }
        for (index, trigger) in entity.triggers.iter().enumerate() {
            if matches!(trigger.cause, Cause::HeldFor { .. }) {
                add(instance.held[index], &format!("held{}", index + 1), &Type::Bool, vec![], Some(trigger.span));
            }
        }
    }
    slots
}

/// A guess at the range of a plain `int`.
struct Guess {
    range: (i128, i128),
    widenings: usize,
}

/// Finds ranges that the plain `int` variables never leave. Each starts as its first value, and is widened for as long
/// as some step from within all the ranges leads out of it.
#[derive(Default)]
pub struct Ranges {
    guesses: BTreeMap<usize, Guess>,
}

impl Ranges {
    /// Puts leaves in place of the first values that the machine holds. Gives the variables by their addresses.
    pub fn open_state(&mut self, model: &Model, machine: &mut Machine) -> Result<BTreeMap<usize, Variable>> {
        let mut variables = BTreeMap::new();
        for Slot { address, name, ty, labels, changed } in slots(model, machine) {
            let first = match machine.memory[address].clone() {
                Value::Real(cases) if changed.is_none() && cases.len() == 1 => continue,
                Value::Real(_) => {
                    let mut refusal = refusal(Span::default(), format_args!("`{name}`, a real that is not constant"));
                    refusal.span = changed;
                    return Err(refusal.hint("count it in whole units, with a range such as `0..=240`"));
                }
                first => first.into_word(),
            };
            let range = match ty {
                _ if changed.is_none() && first.known().is_some() => continue,
                _ if !labels.is_empty() => (0, labels.len() as i128 - 1),
                _ if changed.is_none() => (first.low, first.high),
                Type::Bool => (0, 1),
                Type::Range(low, high) => ((*low).into(), (*high).into()),
                Type::Int => {
                    self.guesses.entry(address).or_insert(Guess { range: (first.low, first.high), widenings: 0 }).range
                }
                _ => (0, machine.instances.len() as i128),
            };
            let sort = match ty {
                Type::Bool => Sort::Bool,
                _ if labels.is_empty() => Sort::Int,
                _ => Sort::Named(labels),
            };
            let variable = Variable::new(&mut machine.gates, name, sort, first, range);
            machine.memory[address] =
                if *ty == Type::Bool { Value::Truth(variable.now.bit(0)) } else { Value::Int(variable.now.clone()) };
            variables.insert(address, variable);
        }
        Ok(variables)
    }

    /// Widens the ranges that a `sound` step can leave, and gives whether there were any.
    pub fn widen(
        &mut self,
        gates: &mut Gates,
        variables: &BTreeMap<usize, Variable>,
        sound: Bit,
        thresholds: &BTreeSet<i128>,
    ) -> bool {
        let escapes = self.guesses.iter().flat_map(|(address, guess)| {
            let (next, (low, high)) = (&variables[address].next, guess.range);
            [gates.less(next, &Word::constant(low)), gates.less(&Word::constant(high), next)]
        });
        let escapes: Vec<_> = escapes.collect();
        let found = possible(gates, sound, &escapes);
        for ((address, guess), ends) in self.guesses.iter_mut().zip(found.chunks(2)).filter(|it| it.1.contains(&true)) {
            let next = &variables[address].next;
            guess.widenings += 1;
            let (low, high) = match guess.widenings {
                count if count <= EXACT_WIDENINGS => (next.low, next.high),
                count if count <= MAX_WIDENINGS => (
                    thresholds.range(..=next.low).next_back().map_or(ANY_INT.0, |low| ANY_INT.0.max(*low)),
                    thresholds.range(next.high..).next().map_or(ANY_INT.1, |high| ANY_INT.1.min(*high)),
                ),
                _ => ANY_INT,
            };
            guess.range = (if ends[0] { low } else { guess.range.0 }, if ends[1] { high } else { guess.range.1 });
        }
        found.contains(&true)
    }

    /// Gives every plain `int` all of its 64 bits.
    pub fn give_up(&mut self) {
        self.guesses.values_mut().for_each(|guess| guess.range = ANY_INT);
    }
}
