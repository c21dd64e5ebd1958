//! From searches to verdicts.

use super::circuit::Circuit;
use super::clocks;
use super::gates::Bit;
use super::observer::{Ending, Observer};
use super::playback::{Run, play};
use super::reason::{Culprit, Reason, distinct};
use super::search::{Effort, GoOn, Reach, System, search};
use super::steps::{Readings, Steps, is_linear};
use crate::ir::{EntityId, Formula, Logic, ModeId};
use crate::semantics::Script;

/// The most first states from which `EF` is tried one by one.
const MAX_FIRST_STATES: usize = 64;
/// How far to look for a break in a cycle, while proving that there is none.
const CYCLE_DEPTH: usize = 8;
/// The numbers of rounds that are tried before a loop is looked for.
const ROUNDS: [usize; 3] = [2, 6, 16];

#[derive(Clone, Debug)]
pub enum Outcome {
    /// Proved, provided that the model does not fault. The proof looked this many steps ahead.
    Holds { depth: usize },
    /// A shortest bad prefix, or a lasso. For `EF`, a first state from which the goal cannot be reached.
    Violated(Script),
    /// An `EF` holds, and this reaches its goal.
    Witnessed(Script),
    /// This ends in a fault, or the formula needs an atom that faults along it.
    Faulted(Script),
    /// No counterexample has this many steps or fewer.
    Undecided { depth: usize },
    /// No effort would give a verdict.
    Unsupported(Reason),
}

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
    /// Checks a formula over a property's atoms.
    pub fn check(&self, property: usize, logic: Logic, formula: &Formula, effort: Effort) -> Outcome {
        let is_universal = logic == Logic::Ltl || is_linear(formula, true);
        let is_reachability = matches!(formula, Formula::Paths { all: false, .. }) && is_linear(formula, false);
        if !is_universal && !is_reachability {
            return Outcome::Unsupported("this CTL formula is neither an `EF` nor equal to one of LTL".into());
        }
        let (steps, readings) = match self.rewrite(property, formula, !is_universal, effort.go_on) {
            Ok(rewritten) => rewritten,
            Err(reason) => return Outcome::Unsupported(reason),
        };
        let mut inquiry = Inquiry { circuit: self, steps, effort };
        if is_universal { inquiry.on_all_paths(readings) } else { inquiry.on_some_path(readings) }
    }

    /// Counts a bound in cycles if it can, since that serves every formula, and else with a clock.
    fn rewrite(
        &self,
        property: usize,
        formula: &Formula,
        wanted: bool,
        go_on: GoOn,
    ) -> Result<(Steps<'_>, Readings), Reason> {
        let in_cycles = match Steps::rewrite(self, property, formula, false, || self.period(go_on)) {
            Err(reason) if formula.is_timed() => reason,
            rewritten => return rewritten.map_err(Reason::from),
        };
        clocks::rewrite(self, property, formula, wanted).map_err(|with_clocks| match self.period(go_on) {
            Some(_) => in_cycles.into(),
            None => Reason {
                text: format!("{with_clocks}, and the events of these triggers are not known to be one period apart"),
                culprits: distinct(self.events.iter().map(|event| Culprit { span: event.span, deed: None })),
            },
        })
    }

    /// The modes that are proved never to be entered.
    pub fn unreached_modes(&self, effort: Effort) -> Vec<(EntityId, ModeId)> {
        let unreached = self.entries.iter().filter(|(_, entered)| self.never_holds(**entered, effort.slight()));
        unreached.map(|(mode, _)| *mode).collect()
    }

    /// The time between events, if that is proved to be always the same.
    pub(super) fn period(&self, go_on: GoOn) -> Option<f64> {
        let unbroken = || self.cycle.filter(|cycle| self.never_holds(cycle.broken, Effort::new(CYCLE_DEPTH, go_on)));
        *self.period.get_or_init(|| unbroken().map(|cycle| cycle.period))
    }

    fn never_holds(&self, bit: Bit, effort: Effort) -> bool {
        bit == Bit::FALSE || matches!(self.find(Observer::of_bit(self, |_| bit), effort), Finding::Never { .. })
    }

    /// Looks for a behaviour that satisfies a formula. Counting rounds comes first, as it needs no copy of the state.
    pub(super) fn find_behaviour(&self, steps: &Steps, formula: Bit, effort: Effort) -> Finding {
        let observer = Observer::of_formula(self, steps, formula, Ending::Loop);
        for count in ROUNDS.into_iter().filter(|_| observer.closed != Bit::FALSE) {
            match self.reach(&mut Observer::of_formula(self, steps, formula, Ending::Rounds(count)), effort) {
                Reach::Reached(_) => {}
                Reach::Never { depth } => return Finding::Never { depth },
                Reach::Unknown { .. } => break,
            }
        }
        self.find(observer, effort)
    }

    fn reach(&self, observer: &mut Observer, effort: Effort) -> Reach {
        let target = observer.gates.or(observer.finished, observer.closed);
        let ranges = self.variables.iter().filter(|it| it.valid != Bit::TRUE).map(|it| (it.valid, it.now.bits()));
        search(&System::new(&observer.gates, &observer.latches, ranges, target), effort)
    }

    pub(super) fn find(&self, mut observer: Observer, effort: Effort) -> Finding {
        match self.reach(&mut observer, effort) {
            Reach::Reached(inputs) => match play(self, &observer, &inputs) {
                Some(run) => Finding::Found(run),
                None => {
                    observer.require_repeat(&self.latches);
                    self.find(observer, effort.without_proof())
                }
            },
            Reach::Never { depth } => Finding::Never { depth },
            Reach::Unknown { depth } => Finding::Unknown { depth },
        }
    }
}

impl Inquiry<'_> {
    fn find(&self, formula: Bit, effort: Effort) -> Finding {
        self.circuit.find_behaviour(&self.steps, formula, effort)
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
        let observers = [readings.hopeful, readings.sure];
        let observers = observers.map(|formula| Observer::of_formula(self.circuit, &self.steps, formula, Ending::Loop));
        let cones = observers.map(|it| it.gates.cone([it.finished, it.closed], &it.latches));
        // This must never give up, since finding no first state is taken to mean that none is left.
        let among_first = Effort::new(0, self.effort.go_on).without_proof();
        let (mut untried, mut witness) = (Bit::TRUE, None);
        for _ in 0..=MAX_FIRST_STATES {
            let first = match (self.find(untried, among_first), witness.take()) {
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
        let reason = format!("`EF` must hold in each first state, and there are more than {MAX_FIRST_STATES}");
        Outcome::Unsupported(reason.into())
    }
}
