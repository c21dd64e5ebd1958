//! From searches to verdicts.

use std::sync::OnceLock;

use super::circuit::Circuit;
use super::gates::{Bit, Gates};
use super::observer::Observer;
use super::playback::{Run, play};
use super::search::{Effort, GoOn, Reach, System, search};
use super::steps::{Readings, Steps, is_linear};
use crate::ir::{EntityId, Formula, Logic, ModeId};
use crate::semantics::Script;

/// The most first states from which `EF` is tried one by one.
const MAX_FIRST_STATES: usize = 64;
/// How far to look for a break in a cycle, while proving that there is none.
const CYCLE_DEPTH: usize = 8;

#[derive(Debug)]
pub enum Outcome {
    /// Proved, and no fault can be reached. The proof looked this many steps ahead.
    Holds { depth: usize },
    /// A shortest bad prefix, or a lasso. For `EF`, a first state from which the goal cannot be reached.
    Violated(Script),
    /// An `EF` holds, and this reaches its goal.
    Witnessed(Script),
    /// This ends in a fault, or the formula needs an atom that faults along it.
    Faulted(Script),
    /// No counterexample has this many steps or fewer.
    Undecided { depth: usize },
    /// It holds unless the model faults, which it does not within this many steps.
    MayFault { depth: usize },
    /// Why the formula cannot be checked.
    Unsupported(String),
}

#[derive(Clone)]
pub(super) enum Finding {
    Found(Run),
    Never { depth: usize },
    Unknown { depth: usize },
}

/// The checking of one formula.
struct Inquiry<'a> {
    circuit: &'a Circuit,
    steps: Steps<'a>,
    effort: Effort<'a>,
}

impl Circuit {
    /// Checks a formula over a property's atoms. It looks for counterexamples of up to `depth` steps, for as long as
    /// `go_on` allows, which is told the depth at hand.
    pub fn check(&self, property: usize, logic: Logic, formula: &Formula, depth: usize, go_on: GoOn) -> Outcome {
        let is_universal = logic == Logic::Ltl || is_linear(formula, true);
        let is_reachability = matches!(formula, Formula::Paths { all: false, .. }) && is_linear(formula, false);
        if !is_universal && !is_reachability {
            return Outcome::Unsupported("this CTL formula is neither an `EF` nor equal to one of LTL".to_owned());
        }
        let (steps, readings) = match Steps::rewrite(self, property, formula, false, || self.period(go_on)) {
            Ok(rewritten) => rewritten,
            Err(reason) => return Outcome::Unsupported(reason),
        };
        let effort = Effort::new(depth, go_on);
        let mut inquiry = Inquiry { circuit: self, steps, effort };
        let outcome = if is_universal { inquiry.on_all_paths(readings) } else { inquiry.on_some_path(readings) };
        if matches!(outcome, Outcome::Faulted(_) | Outcome::Unsupported(_)) {
            return outcome;
        }
        let passes = matches!(outcome, Outcome::Holds { .. } | Outcome::Witnessed(_));
        match remember(&self.faults, effort, || self.find_fault(effort)) {
            Finding::Found(run) => return Outcome::Faulted(run.script),
            Finding::Unknown { depth } if passes => return Outcome::MayFault { depth },
            _ => {}
        }
        match (passes && self.may_stall).then(|| remember(&self.stalls, effort, || self.find_stall(effort))) {
            Some(Finding::Found(_)) => Outcome::Unsupported(
                "events can follow one another for ever at one instant, and only the explicit engine can tell \
                whether time must stop"
                    .to_owned(),
            ),
            Some(Finding::Unknown { depth }) => Outcome::MayFault { depth },
            _ => outcome,
        }
    }

    /// The modes that are proved never to be entered.
    pub fn unreached_modes(&self, depth: usize, go_on: GoOn) -> Vec<(EntityId, ModeId)> {
        let effort = Effort::new(depth, go_on).slight();
        let unreached = self.entries.iter().filter(|(_, entered)| self.never_holds(**entered, effort));
        unreached.map(|(mode, _)| *mode).collect()
    }

    /// The time between events, if that is proved to be always the same.
    pub(super) fn period(&self, go_on: GoOn) -> Option<f64> {
        self.cycle
            .filter(|cycle| self.never_holds(cycle.broken, Effort::new(CYCLE_DEPTH, go_on)))
            .map(|cycle| cycle.period)
    }

    fn never_holds(&self, bit: Bit, effort: Effort) -> bool {
        bit == Bit::FALSE || matches!(self.find(Observer::of_bit(self, |_| bit), effort), Finding::Never { .. })
    }

    fn find_fault(&self, effort: Effort) -> Finding {
        let any_fault = |gates: &mut Gates| {
            let at_start = gates.and(self.at_start.now, self.start_fault);
            gates.any([at_start, self.state_fault, self.step_fault])
        };
        self.find(Observer::of_bit(self, any_fault), effort)
    }

    /// Looks for a state from which time cannot pass. There is none if holding all inputs at one value always lets it.
    fn find_stall(&self, effort: Effort) -> Finding {
        let mut inputs = self.gates.cone([self.settled], &self.latches);
        self.latches.iter().for_each(|latch| inputs[latch.now.node()] = false);
        let inputs = (1..inputs.len()).filter(|&node| inputs[node] && self.gates.operands(node).is_none());
        let with_all = |value: bool| {
            let mut steps = Steps::new(self);
            let held = steps.gates.all(inputs.clone().map(|node| Bit::of(node).negated_if(!value)));
            let moves_on = steps.gates.or(self.settled, !held);
            let stuck = !steps.eventually(moves_on);
            let stalls = steps.eventually(stuck);
            self.find(Observer::of_formula(self, &steps, stalls), effort)
        };
        match with_all(false) {
            never @ Finding::Never { .. } => never,
            _ => with_all(true),
        }
    }

    fn find(&self, mut observer: Observer, effort: Effort) -> Finding {
        let target = observer.gates.or(observer.finished, observer.closed);
        let ranges = self.variables.iter().filter(|it| it.valid != Bit::TRUE).map(|it| (it.valid, it.now.bits()));
        match search(&System::new(&observer.gates, &observer.latches, ranges, target), effort) {
            Reach::Reached(inputs) => match play(self, &observer, &inputs) {
                Some(run) => Finding::Found(run),
                None => {
                    observer.require_repeat(&self.latches);
                    self.find(observer, effort.up_to(effort.depth))
                }
            },
            Reach::Never { depth } => Finding::Never { depth },
            Reach::Unknown { depth } => Finding::Unknown { depth },
        }
    }
}

/// Searches, unless the answer is known from before.
fn remember(known: &OnceLock<Finding>, effort: Effort, search: impl FnOnce() -> Finding) -> Finding {
    match known.get() {
        Some(Finding::Unknown { depth }) if *depth < effort.depth => search(),
        Some(finding) => finding.clone(),
        None => {
            let finding = search();
            if (effort.go_on)(effort.depth) { known.get_or_init(|| finding).clone() } else { finding }
        }
    }
}

impl Inquiry<'_> {
    fn find(&self, formula: Bit, effort: Effort) -> Finding {
        self.circuit.find(Observer::of_formula(self.circuit, &self.steps, formula), effort)
    }

    /// Looks for a behaviour that satisfies a formula. One that needs an atom which faults counts as a fault.
    fn find_sure(&self, Readings { sure, hopeful }: Readings) -> Finding {
        match self.find(hopeful, self.effort) {
            Finding::Found(run) if sure != hopeful && !run.faults => match self.find(sure, self.effort) {
                Finding::Found(sure) => Finding::Found(sure),
                Finding::Unknown { depth } => Finding::Unknown { depth },
                _ => Finding::Found(Run { faults: true, ..run }),
            },
            finding => finding,
        }
    }

    fn on_all_paths(&self, Readings { sure, hopeful }: Readings) -> Outcome {
        match self.find_sure(Readings { sure: !hopeful, hopeful: !sure }) {
            Finding::Found(run) if run.faults => Outcome::Faulted(run.script),
            Finding::Found(run) => Outcome::Violated(run.script),
            Finding::Never { depth } => Outcome::Holds { depth },
            Finding::Unknown { depth } => Outcome::Undecided { depth },
        }
    }

    /// Each first state needs a witness of its own, unless it differs from another only where that cannot matter.
    fn on_some_path(&mut self, readings: Readings) -> Outcome {
        let observer = Observer::of_formula(self.circuit, &self.steps, readings.hopeful);
        let other = Observer::of_formula(self.circuit, &self.steps, readings.sure);
        let cones = [observer, other].map(|it| it.gates.cone([it.finished, it.closed], &it.latches));
        let (mut untried, mut witness) = (Bit::TRUE, None);
        for _ in 0..=MAX_FIRST_STATES {
            let first = match (self.find(untried, self.effort.up_to(0)), witness.take()) {
                (Finding::Found(run), _) if run.faults => return Outcome::Faulted(run.script),
                (Finding::Found(run), _) => run,
                (_, Some(script)) if (self.effort.go_on)(0) => return Outcome::Witnessed(script),
                _ => return Outcome::Undecided { depth: 0 },
            };
            let latches = self.circuit.latches.iter().zip(first.first_state);
            let open =
                latches.filter(|(it, _)| it.first.constant().is_none() && cones.iter().any(|cone| cone[it.now.node()]));
            let gates = &mut self.steps.gates;
            let here = gates.all(open.map(|(latch, value)| latch.now.negated_if(!value)));
            untried = gates.and(untried, !here);
            let from_here =
                Readings { sure: gates.and(here, readings.sure), hopeful: gates.and(here, readings.hopeful) };
            match self.find_sure(from_here) {
                Finding::Found(run) if run.faults => return Outcome::Faulted(run.script),
                Finding::Found(run) => witness = Some(run.script),
                Finding::Never { .. } => return Outcome::Violated(first.script),
                Finding::Unknown { depth } => return Outcome::Undecided { depth },
            }
        }
        Outcome::Unsupported(format!("`EF` must hold in each first state, and there are more than {MAX_FIRST_STATES}"))
    }
}
