//! Runs the inputs that a search found through the whole circuit, and writes down the choices.

use std::collections::HashMap;

use super::circuit::Circuit;
use super::machine::Draw;
use super::observer::Observer;
use super::search::Inputs;
use crate::semantics::{Firing, Script};

/// The most gates to evaluate, and the most steps to take, while waiting for the whole state to repeat.
const MAX_EVALUATIONS: usize = 200_000_000;
const MAX_STEPS: usize = 100_000;

#[derive(Clone)]
pub struct Run {
    pub script: Script,
    /// Whether it ends in a fault of the model.
    pub faults: bool,
    /// The value of each of the circuit's latches in the first state.
    pub first_state: Vec<bool>,
}

struct Player<'a> {
    circuit: &'a Circuit,
    observer: &'a Observer,
    values: Vec<bool>,
    /// The circuit's latches in each state so far.
    states: Vec<Vec<bool>>,
    script: Script,
}

impl Player<'_> {
    fn outcomes(&self, draws: &[Draw]) -> Vec<i64> {
        let drawn = draws.iter().filter(|draw| draw.runs.value(&self.values));
        drawn.map(|draw| draw.outcome.value(|bit| bit.value(&self.values)) as i64).collect()
    }

    fn enter(&mut self, latches: Vec<bool>, inputs: &[usize]) {
        self.values.fill(false);
        inputs.iter().for_each(|&node| self.values[node] = true);
        self.observer.latches.iter().zip(&latches).for_each(|(latch, &value)| self.values[latch.now.node()] = value);
        self.observer.gates.evaluate(&mut self.values);
        self.states.push(latches[..self.circuit.latches.len()].to_vec());
    }

    fn finish(mut self, faults: bool, returns_to: Option<usize>) -> Run {
        self.script.returns_to = returns_to;
        Run { script: self.script, faults, first_state: self.states.swap_remove(0) }
    }

    /// Closes the loop as early as the same states allow.
    fn close(mut self, mut from: usize) -> Run {
        let mut last = self.states.len() - 1;
        while from > 0 && self.states[from - 1] == self.states[last - 1] {
            (from, last) = (from - 1, last - 1);
        }
        self.script.firings.truncate(last);
        self.finish(false, Some(from))
    }
}

/// Gives nothing if a lasso takes too long to close.
pub fn play(circuit: &Circuit, observer: &Observer, inputs: &Inputs) -> Option<Run> {
    let values = vec![false; observer.gates.len()];
    let mut player = Player { circuit, observer, values, states: Vec::new(), script: Script::default() };
    player.enter(vec![false; observer.latches.len()], &inputs[0]);
    player.states.clear();
    player.script.start = player.outcomes(&circuit.start_draws);
    let start_faults = circuit.start_fault.value(&player.values);
    let mut latches: Vec<_> = observer.latches.iter().map(|latch| latch.first.value(&player.values)).collect();
    let (last, mut loop_start, mut turns) = (inputs.len() - 1, 0, HashMap::new());
    for step in 0..=last + MAX_STEPS.min(MAX_EVALUATIONS / observer.gates.len()) {
        player.enter(latches.clone(), &inputs[step.min(last)]);
        let is_finished = step == last && observer.finished.value(&player.values);
        if start_faults || circuit.state_fault.value(&player.values) {
            return Some(player.finish(true, None));
        } else if is_finished && !observer.sees_steps {
            return Some(player.finish(false, None));
        } else if circuit.deadlock.value(&player.values) {
            return Some(player.finish(false, Some(step)));
        } else if step < last && observer.saves.value(&player.values) {
            loop_start = step;
            turns.insert(player.states[step].clone(), step);
        } else if step >= last && !is_finished {
            let within = (step - loop_start) % (last - loop_start);
            if let Some(from) = (within == 0).then(|| turns.insert(player.states[step].clone(), step)).flatten() {
                return Some(player.close(from));
            }
            player.states.pop();
            player.enter(latches, &inputs[loop_start + within]);
        }
        let event = circuit.events.iter().find(|it| it.fires.value(&player.values)).expect("this is no deadlock");
        let draws = player.outcomes(&event.draws);
        player.script.firings.push(Firing { instance: event.instance, trigger: event.trigger, draws });
        let faults = circuit.step_fault.value(&player.values);
        if faults || is_finished {
            return Some(player.finish(faults, None));
        }
        latches = observer.latches.iter().map(|latch| latch.next.value(&player.values)).collect();
    }
    None
}
