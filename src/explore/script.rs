//! Checks a behaviour that another engine has found: runs it, and judges the claim on it.

use super::graph::{Exit, Graph, Label, State};
use super::question::{Finding, Question};
use super::readout::Readout;
use super::replay::{Replay, inconsistency};
use super::stepper::{Outcome, Reading};
use super::{Behaviour, Failure, Limit, Subject, Trouble};
use crate::exec::Backend;
use crate::ir::{Formula, Logic};
use crate::semantics::{Build, Firing, Script, compile};

/// A replay that keeps its states as a graph of one path.
struct Run<'a> {
    replay: Replay<'a>,
    graph: Graph,
    keys: Vec<Vec<u64>>,
}

impl Run<'_> {
    fn obeyed(&mut self, result: Result<(), Box<crate::semantics::Stop>>, event: bool) -> Outcome {
        let Replay { stepper, readout, .. } = &mut self.replay;
        result.map_err(Trouble::Stop)?;
        readout.note(&mut stepper.world, event);
        if stepper.world.trail().was_obeyed() { Ok(()) } else { Err(inconsistency("a script's draws do not replay")) }
    }

    fn key(&mut self) -> Result<Vec<u64>, Trouble> {
        let (Replay { stepper, codec, .. }, mut key) = (&mut self.replay, Vec::new());
        codec.pack(&stepper.world, &mut stepper.space, &mut key)?;
        Ok(key)
    }

    /// Adds the present state to the graph, and goes up to its exit.
    fn add_state(&mut self) -> Result<Exit, Trouble> {
        let (key, mut label) = (self.key()?, Vec::new());
        self.replay.stepper.label(&mut label);
        let exit = self.replay.stepper.approach(&self.replay.codec)?;
        label[0] = Label::pack(exit);
        self.graph.label_ids.push(self.graph.labels.intern(&label));
        self.keys.push(key);
        Ok(exit)
    }

    fn step(&mut self, choices: impl Iterator<Item = i64>, event: bool) -> Outcome {
        let world = &mut self.replay.stepper.world;
        world.trail().dictate(choices);
        let result = world.step_slowly(world.next_time());
        self.obeyed(result, event)
    }

    fn fire(&mut self, Firing { instance: (family, offset), trigger, draws }: &Firing) -> Outcome {
        if !self.add_state()?.event {
            self.step([].into_iter(), false)?;
            self.add_state()?;
        }
        let world = &self.replay.stepper.world;
        let family = &world.plan.families[*family];
        let entity = family.address + offset * world.plan.entities[family.entity].words;
        let choice = world.choices_for(entity, world.plan.anatomy.entities[family.entity].triggers[*trigger]);
        let choice = choice.ok_or_else(|| inconsistency("a script fires a trigger that is not enabled"))?;
        self.step(choice.into_iter().chain(draws.iter().copied()), true)
    }

    /// Gives the exit of the last state, and the state that a lasso returns to. If it `waits`, time passes at the end.
    fn play(&mut self, script: &Script, waits: bool) -> Result<(Exit, Option<usize>), Trouble> {
        self.replay.stepper.world.trail().dictate(script.start.iter().copied());
        let (result, mut places) = (self.replay.stepper.start(), vec![0]);
        self.obeyed(result, false)?;
        for firing in &script.firings {
            self.fire(firing)?;
            places.push(self.keys.len());
        }
        if waits {
            self.add_state()?;
            self.step([].into_iter(), false)?;
        }
        let (last, returns_to) = (self.keys.len(), script.returns_to.map(|state| places[state]));
        let exit = self.add_state()?;
        if returns_to.is_some_and(|state| self.keys[state] != self.keys[last] || (state == last && !exit.halts)) {
            return Err(inconsistency("a script's loop does not close"));
        }
        // What follows a mere beginning is a state that is never looked at.
        let after_last = if exit.halts { last } else { returns_to.unwrap_or(last) + 1 };
        (1..=last).chain([after_last]).for_each(|next| self.graph.successors.push([next as State].into_iter()));
        (self.graph.starts, self.graph.size) = (1, 1 + after_last.max(last));
        Ok((exit, returns_to))
    }
}

/// The behaviour, if it shows that the property `holds` or does not. With neither, the script is to lead to a fault.
pub fn confirm(
    subject: &Subject,
    property: usize,
    script: &Script,
    holds: Option<bool>,
) -> Result<Result<Behaviour, Limit>, Failure> {
    let build = Build { backend: Backend::Interpreted, journal: true, exhaustive: true, ..Build::default() };
    let compiled = compile(subject.model, build).map_err(Failure::Refused)?;
    let (reading, claim) = (Reading::new(subject.model, &compiled.plan), subject.model.claim(property));
    // No one behaviour shows that a goal cannot be reached, so its first state stands for all.
    let is_out_of_reach = holds == Some(false) && matches!(claim.formula, Formula::Paths { all: false, .. });
    let show = |scale, waits: bool| {
        let readout = Readout::new(subject, Some(property), script.firings.len() + usize::from(waits));
        let replay = Replay::new(subject, (&compiled, &reading), scale, Some(&script.start), readout)?;
        let mut run = Run { replay, graph: Graph { tick: scale.tick, ..Graph::default() }, keys: Vec::new() };
        let (exit, returns_to) = run.play(script, waits).map_err(|trouble| run.replay.blame(trouble))?;
        let question = Question::new(subject, property, &claim.formula, &run.graph, 0);
        // On a single behaviour `A` says nothing, and a bound that has run out is only seen without it.
        let logic = if holds == Some(true) { claim.logic } else { Logic::Ltl };
        let is_shown = match question.judge(&run.graph, logic, true)? {
            Finding::Holds(_) => holds == Some(true),
            Finding::Violated(_) => holds != Some(true),
            Finding::Open | Finding::Faulted(_) => is_out_of_reach,
        };
        match (0..run.keys.len()).rfind(|&state| question.has_fault(run.graph.label(state as State))) {
            _ if is_shown => Ok(Some(run.replay.finish(exit, returns_to, question.reach > 0))),
            Some(state) if holds.is_none() => Err(run.replay.atom_fault(&run.keys[state], &question.atoms)),
            // What is missing may be the state just before the next event.
            _ if !exit.event && returns_to.is_none() && !waits => Ok(None),
            _ => Err(inconsistency("a script does not show what it was to")),
        }
    };
    subject.scaled(|scale| match show(scale, false)? {
        Some(behaviour) => Ok(behaviour),
        None => show(scale, true).map(Option::unwrap_or_default),
    })
}
