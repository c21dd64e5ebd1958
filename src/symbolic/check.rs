//! From searches to verdicts.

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
        let effort = Effort { depth, proves: true, go_on };
        let mut inquiry = Inquiry { circuit: self, steps, effort };
        let outcome = if is_universal { inquiry.on_all_paths(readings) } else { inquiry.on_some_path(readings) };
        let effort = match &outcome {
            Outcome::Holds { .. } | Outcome::Witnessed(_) => effort,
            Outcome::Undecided { depth } => effort.up_to(*depth),
            Outcome::Violated(script) if is_universal => effort.up_to(script.firings.len().min(depth)),
            Outcome::Violated(_) => effort.up_to(depth),
            Outcome::Faulted(_) | Outcome::Unsupported(_) => return outcome,
        };
        match (outcome, self.find_fault(effort)) {
            (_, Finding::Found(run)) => Outcome::Faulted(run.script),
            (Outcome::Holds { .. } | Outcome::Witnessed(_), Finding::Unknown { depth }) => Outcome::Undecided { depth },
            (outcome, _) => outcome,
        }
    }

    /// The modes that are proved never to be entered.
    pub fn unreached_modes(&self, depth: usize, go_on: GoOn) -> Vec<(EntityId, ModeId)> {
        let unreached = self.entries.iter().filter(|(_, entered)| self.never_holds(**entered, depth, go_on));
        unreached.map(|(mode, _)| *mode).collect()
    }

    /// The time between events, if that is proved to be always the same.
    pub(super) fn period(&self, go_on: GoOn) -> Option<f64> {
        self.cycle.filter(|cycle| self.never_holds(cycle.broken, CYCLE_DEPTH, go_on)).map(|cycle| cycle.period)
    }

    fn never_holds(&self, bit: Bit, depth: usize, go_on: GoOn) -> bool {
        let effort = Effort { depth, proves: true, go_on };
        bit == Bit::FALSE || matches!(self.find(Observer::of_bit(self, |_| bit), effort), Finding::Never { .. })
    }

    fn find_fault(&self, effort: Effort) -> Finding {
        let known = self.faults.lock().ok().and_then(|known| known.clone());
        match known {
            Some(Finding::Unknown { depth }) if depth < effort.depth => {}
            Some(finding) => return finding,
            None => {}
        }
        let any_fault = |gates: &mut Gates| {
            let at_start = gates.and(self.at_start.now, self.start_fault);
            gates.any([at_start, self.state_fault, self.step_fault])
        };
        let finding = self.find(Observer::of_bit(self, any_fault), effort);
        if let (Ok(mut known), true) = (self.faults.lock(), effort.proves && (effort.go_on)(effort.depth)) {
            *known = Some(finding.clone());
        }
        finding
    }

    fn find(&self, mut observer: Observer, effort: Effort) -> Finding {
        let target = observer.gates.or(observer.finished, observer.closed);
        let ranges = self.variables.iter().filter(|it| it.valid != Bit::TRUE).map(|it| (it.valid, it.now.bits()));
        match search(&System::new(&observer.gates, &observer.latches, ranges, target), effort) {
            Reach::Reached(inputs) => match play(self, &observer, &inputs) {
                Some(run) => Finding::Found(run),
                None => Finding::Unknown { depth: inputs.len().saturating_sub(2) },
            },
            Reach::Never { depth } => Finding::Never { depth },
            Reach::Unknown { depth } => Finding::Unknown { depth },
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
            Finding::Found(run) if sure != hopeful && !run.faults => {
                // The observer of a lasso may take longer to repeat than the model does.
                let depth = if run.script.returns_to.is_some() { self.effort.depth } else { run.script.firings.len() };
                match self.find(sure, self.effort.up_to(depth)) {
                    Finding::Found(sure) => Finding::Found(sure),
                    _ => Finding::Found(Run { faults: true, ..run }),
                }
            }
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
