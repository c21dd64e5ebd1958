//! Writes down the states that a world goes through, by the names in its model.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Behaviour, Change, Step, Subject, Value};
use crate::diag::Number;
use crate::ir::{Atom, Counter, EntityId, Expr, Kind, Signal, Type, VarId, WORLD};
use crate::semantics::plan::{channel, record, word};
use crate::semantics::{LogKind, World};

/// Of a longer behaviour, this many steps are kept at each end.
const KEPT_STEPS: usize = 50_000;

const COUNTERS: [(Counter, &str); 4] =
    [(Counter::Waiting, "waiting"), (Counter::Sent, "sent"), (Counter::Lost, "lost"), (Counter::Expired, "expired")];

/// Something that a formula reads: a mode, or some words of a variable.
struct Focus {
    ty: EntityId,
    /// Absent if it may be any entity's.
    instance: Option<(usize, usize)>,
    words: Option<(VarId, Range<usize>)>,
}

/// The place of the variable or item that `expr` reads.
fn focus_of(expr: &Expr) -> Option<Focus> {
    Some(match &expr.kind {
        Kind::Is(of, ty, _) => Focus { ty: *ty, instance: of.known_instance(), words: None },
        Kind::Field(of, ty, var) => {
            Focus { ty: *ty, instance: of.known_instance(), words: Some((*var, 0..expr.ty.words())) }
        }
        Kind::Index(array, index) if let Kind::Int(index) = index.kind => {
            let mut focus = focus_of(array)?;
            let (_, words) = focus.words.as_mut()?;
            words.start += index as usize * expr.ty.words();
            words.end = words.start + expr.ty.words();
            focus
        }
        _ => return None,
    })
}

/// A signal is shown itself, in place of what it reads.
fn add_focus(expr: &Expr, signals: &[Signal], found: &mut Vec<Focus>) {
    if signals.iter().any(|signal| signal.value.span == expr.span) {
        return;
    }
    let focus = focus_of(expr);
    let inner = if focus.is_some() { expr.place() } else { expr };
    found.extend(focus);
    inner.children().into_iter().for_each(|child| add_focus(child, signals, found));
}

pub struct Readout<'a> {
    subject: &'a Subject<'a>,
    property: Option<usize>,
    atoms: &'a [Atom],
    focus: Vec<Focus>,
    /// The name and the record of each entity as it was last written down, by its type and its order of birth.
    seen: BTreeMap<(EntityId, u64), (String, Vec<u64>)>,
    /// The last of each of [`Self::readings`].
    values: BTreeMap<usize, Value>,
    /// How many states there will be.
    length: usize,
    /// For each state so far, the number of the step that shows it.
    pub numbers: Vec<usize>,
    /// That of the last state.
    pub time: f64,
    pub behaviour: Behaviour,
}

impl<'a> Readout<'a> {
    pub fn new(subject: &'a Subject, property: Option<usize>, length: usize) -> Self {
        let (atoms, mut focus) = (property.map_or(&[][..], |index| &subject.model.properties[index].atoms), Vec::new());
        let signals = property.map_or(&[][..], |index| &subject.model.claim(index).signals);
        atoms.iter().for_each(|atom| add_focus(&atom.condition, signals, &mut focus));
        let (seen, values, numbers, behaviour) = Default::default();
        Self { subject, property, atoms, focus, seen, values, length, numbers, time: 0.0, behaviour }
    }

    /// Writes down the step that has just been taken, unless it was no `event` and has nothing to show.
    pub fn note(&mut self, world: &mut World, event: bool) {
        let (journal, step) = (world.take_journal(), self.numbers.last().map_or(0, |last| last + 1));
        self.time = world.time();
        if step >= KEPT_STEPS && self.numbers.len() + KEPT_STEPS < self.length {
            return self.numbers.push(step);
        }
        let mut changes = Vec::new();
        for (index, (change, is_read)) in self.readings(world).into_iter().enumerate() {
            self.behaviour.focus.extend((is_read && step == 0).then(|| change.name.clone()));
            changes.extend(
                (self.values.insert(index, change.value.clone()).as_ref() != Some(&change.value)).then_some(change),
            );
        }
        changes.extend(self.changes(world));
        let fates = [LogKind::Sent, LogKind::Lost, LogKind::Dropped, LogKind::Expired];
        let fates = journal.iter().filter(|entry| fates.contains(&entry.kind));
        let messages: Vec<_> = fates
            .map(|entry| format!("{} {}", entry.kind.name(), entry.detail.replace('`', "").replace(" number ", "#")))
            .collect();
        if step > 0 && !event && changes.is_empty() && messages.is_empty() {
            return self.numbers.push(step - 1);
        }
        let entity = if event { self.name(world, world.last_actor()) } else { String::new() };
        let trigger = journal.iter().find_map(|entry| entry.quote).map(|span| self.subject.sources.quote(span));
        let (time, trigger) = (Number(self.time).rounded(), trigger.unwrap_or_default());
        self.behaviour.steps.push(Step { step, time, entity, trigger, messages, changes });
        self.numbers.push(step);
    }

    fn name(&self, world: &World, entity: usize) -> String {
        let (model, tag) = (self.subject.model, world.words()[entity + record::TAG]);
        match world.plan.instance_at(entity) {
            Some((family, offset)) => model.families[family].member_name(offset),
            None => format!("{}#{}", model.entities[tag as u32 as usize].name, tag >> 32),
        }
    }

    fn value(&self, world: &World, ty: &Type, word: u64) -> Value {
        match ty.scalar() {
            Type::Bool => Value::Bool(word != 0),
            Type::Real if f64::from_bits(word).is_finite() => Value::Real(f64::from_bits(word)),
            Type::Real => Value::Name(f64::from_bits(word).to_string()),
            Type::Enum(id) => Value::Name(self.subject.model.enums[*id][word as usize].clone()),
            ty if ty.is_int() => Value::Int(word as i64),
            _ => Value::Name(if word == 0 { "none".to_owned() } else { self.name(world, word as usize) }),
        }
    }

    fn changes(&mut self, world: &World) -> Vec<Change> {
        let (mut changes, mut earlier) = (Vec::new(), std::mem::take(&mut self.seen));
        for (ty, plan) in world.plan.entities.iter().enumerate() {
            for entity in world.members(ty) {
                let words = &world.words()[entity..entity + plan.words];
                let key = (ty, words[record::TAG]);
                let (name, old) = earlier.remove(&key).unwrap_or_else(|| (self.name(world, entity), Vec::new()));
                self.compare(world, ty, (&name, entity), &old, &mut changes);
                self.seen.insert(key, (name, words.to_vec()));
            }
        }
        changes.extend(earlier.into_values().map(|(name, _)| Change { name, value: Value::Name("(dead)".to_owned()) }));
        changes
    }

    /// The values that belong to no entity, each with whether the formula reads it.
    fn readings(&self, world: &mut World) -> Vec<(Change, bool)> {
        let (model, mut found) = (self.subject.model, Vec::new());
        let reads = |test: &dyn Fn(&Kind) -> bool| {
            self.atoms.iter().any(|atom| atom.condition.contains(|part| test(&part.kind)))
        };
        world.note_rest();
        let signals = self.property.map(|index| model.claim(index).signals.iter().zip(&world.plan.signals[index]));
        for (Signal { owner: (family, offset), name, value }, &read) in signals.into_iter().flatten() {
            let name = if *family == 0 {
                name.clone()
            } else {
                format!("{}.{name}", model.families[*family].member_name(*offset))
            };
            let value = match world.run(read, 0) {
                0 => self.value(world, &value.ty, world.words()[word::EXTRA]),
                _ => Value::Name("(no value)".to_owned()),
            };
            found.push((Change { name, value }, true));
        }
        if reads(&|kind| matches!(kind, Kind::Settled)) {
            found.push((Change { name: "settled".to_owned(), value: Value::Bool(!world.has_candidate()) }, true));
        }
        for (id, (declared, plan)) in model.channels.iter().zip(&world.plan.channels).enumerate() {
            for (counter, word) in COUNTERS {
                let is_read = reads(&|kind| matches!(*kind, Kind::Counter(of, read) if (of, read) == (id, counter)));
                let (name, count) =
                    (format!("{word}({})", declared.name), world.words()[plan.counters + channel::offset(counter)]);
                found.extend(
                    (is_read || counter == Counter::Waiting)
                        .then_some((Change { name, value: Value::Int(count as i64) }, is_read)),
                );
            }
        }
        found
    }

    /// Adds what differs between an entity and its `old` record, which is empty for a newborn.
    fn compare(
        &mut self,
        world: &World,
        ty: EntityId,
        (name, entity): (&str, usize),
        old: &[u64],
        changes: &mut Vec<Change>,
    ) {
        let (declared, words, place) =
            (&self.subject.model.entities[ty], &world.words()[entity..], world.plan.instance_at(entity));
        let differs = |offset: usize| old.get(offset) != Some(&words[offset]);
        let mut found = Vec::new();
        match declared.modes.get(words[record::MODE] as usize - 1) {
            Some(mode) if differs(record::MODE) => found.push((None, name.to_owned(), Value::Name(mode.name.clone()))),
            None if old.is_empty() && place.is_none() => {
                found.push((None, name.to_owned(), Value::Name("(alive)".to_owned())))
            }
            _ => {}
        }
        for (var, (declared, &first)) in declared.vars.iter().zip(&world.plan.anatomy.entities[ty].vars).enumerate() {
            for word in (0..declared.ty.words()).filter(|word| differs(first + word)) {
                let name =
                    if ty == WORLD { declared.word_name(word) } else { format!("{name}.{}", declared.word_name(word)) };
                found.push((Some((var, word)), name, self.value(world, &declared.ty, words[first + word])));
            }
        }
        for (word, name, value) in found {
            let is_read = |focus: &Focus| {
                let covers = match (&focus.words, word) {
                    (Some((read, words)), Some((var, word))) => *read == var && words.contains(&word),
                    (words, word) => words.is_none() && word.is_none(),
                };
                covers && focus.ty == ty && (focus.instance.is_none() || focus.instance == place)
            };
            self.behaviour.focus.extend((old.is_empty() && self.focus.iter().any(is_read)).then(|| name.clone()));
            changes.push(Change { name, value });
        }
    }
}
