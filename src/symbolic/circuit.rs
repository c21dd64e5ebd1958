//! A model as a circuit: its first states, and one step.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::gates::{Bit, Gates, Latch};
use super::machine::{Draw, Effects, KEEP, Machine, Value};
use super::reason::Culprit;
use super::schedule::{Cycle, Schedule, Source, Wait};
use super::state::{Ranges, Variable, qualified};
use crate::diag::{Result, Span};
use crate::ir::{EntityId, Goal, Kind, ModeId, Model};

/// The gates and operations that may go into finding narrow ranges for plain integers.
const RANGE_EFFORT: usize = 5_000_000;

/// One trigger of one instance.
pub(super) struct Event {
    pub instance: (usize, usize),
    pub trigger: usize,
    pub span: Span,
    pub fires: Bit,
    pub draws: Vec<Draw>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reading {
    pub value: Bit,
    pub fault: Bit,
}

/// An atom just after an event, and just before the next. Only `settled` can tell the two apart.
pub(super) type Atom = [Reading; 2];

/// Every leaf that is not a latch is a free input. The first values read inputs of their own.
pub struct Circuit {
    pub(super) gates: Gates,
    pub(super) variables: Vec<Variable>,
    /// Those of the variables.
    pub(super) latches: Vec<Latch>,
    /// Holds in the first state alone, and is no part of the model's state.
    pub(super) at_start: Latch,
    pub(super) start_draws: Vec<Draw>,
    pub(super) events: Vec<Event>,
    pub(super) deadlock: Bit,
    pub(super) cycle: Option<Cycle>,
    /// That of the cycle if it is proved never to break, once this has been asked.
    pub(super) period: OnceLock<Option<f64>>,
    pub(super) wait: Wait,
    /// Whether events could go on for ever at one instant, and in a model with a notion of time: that is a fault.
    pub(super) may_stall: bool,
    /// Whether any trigger can fire twice in one instant.
    pub(super) has_repeats: bool,
    pub(super) settled: Bit,
    /// Whether the start faults, a condition does in this state, or this step's firing does.
    pub(super) start_fault: Bit,
    pub(super) state_fault: Bit,
    pub(super) step_fault: Bit,
    /// Those three in parts: each happens where both of its bits hold.
    pub(super) faults: Vec<([Bit; 2], Culprit)>,
    /// For each property. Those that are sampled have none.
    pub(super) atoms: Vec<Vec<Atom>>,
    /// Whether the start or this step enters each mode.
    pub(super) entries: BTreeMap<(EntityId, ModeId), Bit>,
    free_bits: f64,
}

impl Circuit {
    /// Refuses a model that is not a fixed population with finite state, timers and guards.
    pub fn new(model: &Model) -> Result<Circuit> {
        let (mut ranges, mut effort) = (Ranges::default(), 0);
        loop {
            if let Some(circuit) = Self::within(model, &mut ranges, &mut effort)? {
                return Ok(circuit);
            } else if effort > RANGE_EFFORT {
                ranges.give_up();
            }
        }
    }

    /// The logarithm of the most outcomes that the draws of one step, or of the start, can have.
    pub fn free_bits(&self) -> u32 {
        self.free_bits.ceil() as u32
    }

    /// The circuit, unless the ranges prove too narrow and are widened.
    fn within(model: &Model, ranges: &mut Ranges, effort: &mut usize) -> Result<Option<Circuit>> {
        let mut machine = Machine::new(model)?;
        machine.start()?;
        let (start_fault, start) = machine.take_effects();
        let mut variables = ranges.open_state(model, &mut machine)?;
        let (mut sources, triggers) = watch_triggers(model, &mut machine)?;
        let ((state_fault, watching), mut firings) = (machine.take_effects(), Vec::new());
        for (source, &[instance, trigger]) in sources.iter_mut().zip(&triggers) {
            source.writes = machine.trial(Bit::TRUE, |machine| machine.fire(instance, trigger))?.writes;
            firings.push(machine.take_effects());
        }
        let Schedule { chosen, timers, settled, deadlock, cycle, wait, has_delays, has_repeats } =
            Schedule::new(&mut machine.gates, &sources)?;
        let atoms = read_atoms(model, &mut machine, settled, deadlock)?;
        let is_timed = has_delays || model.claims().any(|claim| claim.formula.bounds().next().is_some());

        let mut next = machine.memory.clone();
        for (source, &fires) in sources.into_iter().zip(&chosen) {
            for (address, value) in source.writes.into_iter().filter(|(address, _)| variables.contains_key(address)) {
                next[address] = machine.gates.merge(fires, value, next[address].clone());
            }
            machine.spend(1)?;
        }
        variables.iter_mut().for_each(|(address, variable)| variable.next = next[*address].clone().into_word());
        let Machine { mut gates, thresholds, instances, operations, .. } = machine;
        let faults: Vec<_> = firings.iter().zip(&chosen).map(|((fault, _), &fires)| gates.and(fires, *fault)).collect();
        let step_fault = gates.any(faults);
        let sound = gates.all(variables.values().chain(&timers).map(|it| it.valid).chain([!step_fault, !state_fault]));
        if ranges.widen(&mut gates, &variables, sound, &thresholds) {
            *effort += gates.len() + operations;
            return Ok(None);
        }

        let at_start = Latch { now: gates.leaf(), first: Bit::TRUE, next: Bit::FALSE };
        let occasions = firings.iter().map(|(_, effects)| effects).zip(chosen.clone()).chain([(&start, at_start.now)]);
        let free_bits = occasions.clone().map(|(effects, _)| effects.free_bits).fold(0.0, f64::max);
        let faults = occasions.clone().chain([(&watching, Bit::TRUE)]).flat_map(|(effects, happens)| {
            effects.faults.iter().map(move |&(fault, culprit)| ([happens, fault], culprit))
        });
        let faults = faults.collect();
        let entries = entries(model, &mut gates, occasions);
        let events =
            triggers.into_iter().zip(chosen).zip(firings).map(|(([instance, trigger], fires), (_, effects))| Event {
                instance: instances[instance].place,
                trigger,
                span: model.entities[instances[instance].entity].triggers[trigger].span,
                fires,
                draws: effects.draws,
            });
        let variables: Vec<_> = variables.into_values().chain(timers).collect();
        Ok(Some(Circuit {
            latches: variables.iter().flat_map(Variable::latches).collect(),
            events: events.collect(),
            start_draws: start.draws,
            period: OnceLock::new(),
            may_stall: has_repeats && is_timed,
            has_repeats,
            settled,
            gates,
            variables,
            at_start,
            deadlock,
            cycle,
            wait,
            start_fault,
            state_fault,
            step_fault,
            faults,
            atoms,
            entries,
            free_bits,
        }))
    }
}

/// Looks at each trigger of each instance, and gives with it the index of both.
fn watch_triggers(model: &Model, machine: &mut Machine) -> Result<(Vec<Source>, Vec<[usize; 2]>)> {
    let (mut sources, mut triggers) = (Vec::new(), Vec::new());
    for (id, instance) in machine.instances.clone().into_iter().enumerate() {
        for (index, (trigger, timer)) in
            model.entities[instance.entity].triggers.iter().zip(instance.timers).enumerate()
        {
            let take = |machine: &mut Machine| std::mem::replace(&mut machine.memory[timer], Value::real(KEEP));
            sources.push(Source {
                timer_name: qualified(model, instance.place, &format!("timer{}", index + 1)),
                span: trigger.span,
                timer,
                started: take(machine),
                guard: machine.watch(id, index)?,
                watched: take(machine),
                writes: BTreeMap::new(),
            });
            triggers.push([id, index]);
        }
    }
    Ok((sources, triggers))
}

fn read_atoms(model: &Model, machine: &mut Machine, settled: Bit, deadlock: Bit) -> Result<Vec<Vec<Atom>>> {
    let mut read = |atom: &crate::ir::Atom| {
        let mut read_with = |settled| -> Result<Reading> {
            (machine.settled, machine.deadlock) = (settled, deadlock);
            Ok(Reading { value: machine.truth(&atom.condition)?, fault: machine.take_effects().0 })
        };
        let (after, differs) =
            (read_with(settled)?, atom.condition.contains(|part| matches!(part.kind, Kind::Settled)));
        Ok([after, if differs { read_with(deadlock)? } else { after }])
    };
    let claims = model.properties.iter().map(|it| if matches!(it.goal, Goal::Proof(_)) { &it.atoms[..] } else { &[] });
    claims.map(|atoms| atoms.iter().map(&mut read).collect()).collect()
}

fn entries<'a>(
    model: &Model,
    gates: &mut Gates,
    occasions: impl Iterator<Item = (&'a Effects, Bit)>,
) -> BTreeMap<(EntityId, ModeId), Bit> {
    let modes = model.entities.iter().enumerate().flat_map(|(id, it)| (0..it.modes.len()).map(move |mode| (id, mode)));
    let mut entries: BTreeMap<_, _> = modes.map(|mode| (mode, Bit::FALSE)).collect();
    for (effects, happens) in occasions {
        for &(reached, entity, mode) in &effects.entered {
            let entered = gates.and(happens, reached);
            entries.entry((entity, mode)).and_modify(|any| *any = gates.or(*any, entered));
        }
    }
    entries
}
