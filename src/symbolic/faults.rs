//! Whether a model can fault or stop time, which every pass depends on.

use super::check::{Finding, Outcome};
use super::circuit::Circuit;
use super::gates::{Bit, Gates};
use super::observer::Observer;
use super::reason::{Culprit, Reason, distinct};
use super::search::Effort;
use super::steps::Steps;

/// The most places that a doubt names.
const MAX_SUSPECTS: usize = 3;

impl Circuit {
    /// Checks that no fault can be reached.
    pub fn check_faults(&self, effort: Effort) -> Outcome {
        let any_fault = |gates: &mut Gates| {
            let at_start = gates.and(self.at_start.now, self.start_fault);
            gates.any([at_start, self.state_fault, self.step_fault])
        };
        match self.find(Observer::of_bit(self, any_fault), effort) {
            Finding::Found(run) => Outcome::Faulted(run.script),
            Finding::Never { depth } => Outcome::Holds { depth },
            Finding::Unknown { depth } if self.suspects(effort).next().is_none() => Outcome::Holds { depth },
            Finding::Unknown { depth } => Outcome::Undecided { depth },
        }
    }

    /// Names the faults that are in doubt, after none was found within this many steps.
    pub fn doubt(&self, depth: usize, effort: Effort) -> Reason {
        Reason {
            text: format!("it holds unless the model faults after more than {depth} steps, which is not ruled out"),
            culprits: self.suspects(effort).take(MAX_SUSPECTS).collect(),
        }
    }

    /// The places that a quick proof does not clear of the first fault.
    fn suspects(&self, effort: Effort) -> impl Iterator<Item = Culprit> {
        distinct(self.faults.iter().map(|(_, culprit)| *culprit)).into_iter().filter(move |suspect| {
            let faults_there = |gates: &mut Gates| {
                let own = self.faults.iter().filter(|(_, culprit)| culprit == suspect);
                let own: Vec<_> = own.map(|(both, _)| gates.all(*both)).collect();
                gates.any(own)
            };
            !matches!(self.find(Observer::of_bit(self, faults_there), effort.quick()), Finding::Never { .. })
        })
    }

    /// Checks that time can pass from every state. It can if holding all inputs at one value always lets it.
    pub fn check_stalls(&self, effort: Effort) -> Outcome {
        if !self.may_stall {
            return Outcome::Holds { depth: 0 };
        }
        let mut inputs = self.gates.cone([self.settled], &self.latches);
        self.latches.iter().for_each(|latch| inputs[latch.now.node()] = false);
        let inputs = (1..inputs.len()).filter(|&node| inputs[node] && self.gates.operands(node).is_none());
        let with_all = |value: bool| {
            let mut steps = Steps::new(self);
            let held = steps.gates.all(inputs.clone().map(|node| Bit::of(node).negated_if(!value)));
            let moves_on = steps.gates.or(self.settled, !held);
            let stuck = !steps.eventually(moves_on);
            let stalls = steps.eventually(stuck);
            self.find_behaviour(&steps, stalls, effort)
        };
        let mut depth_in_doubt = None;
        for value in [false, true] {
            match with_all(value) {
                Finding::Never { depth } => return Outcome::Holds { depth },
                Finding::Unknown { depth } => depth_in_doubt = Some(depth),
                Finding::Found(_) => {}
            }
        }
        let endless = "events can follow one another for ever at one instant, and only the explicit engine can tell \
            whether time must stop";
        depth_in_doubt.map_or_else(|| Outcome::Unsupported(endless.into()), |depth| Outcome::Undecided { depth })
    }
}
