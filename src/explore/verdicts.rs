//! Searches ever further, and judges the claims on the way, until each has its verdict or a limit is met.

use std::cell::OnceCell;

use super::ctl::Ctl;
use super::graph::{Exit, Label, Path, State};
use super::question::{Finding, Question};
use super::readout::Readout;
use super::replay::Replay;
use super::search::{Search, Setback};
use super::stepper::Reading;
use super::{Behaviour, Change, Failure, Limit, Subject, Trouble, Value};
use crate::diag::Span;
use crate::exec::Backend;
use crate::ir::{Claim, EntityId, Formula, Logic, ModeId};
use crate::semantics::{Build, Compiled, Stop, compile};

/// The claims are first judged after this many steps, and again whenever the graph has grown this many times.
const FIRST_LOOK: usize = 1 << 17;
const GROWTH: usize = 4;
const SUSPECT_SIZE: u64 = 100;
const MOST_REMARKS: usize = 5;

pub struct Conclusion {
    /// Whether the claim holds, or why that is not known.
    pub holds: Result<bool, Limit>,
    /// The counterexample or the witness.
    pub behaviour: Option<Behaviour>,
    /// The premises that never hold.
    pub vacuous: Vec<Span>,
    /// On the first parts of the claim that are violated.
    pub remarks: Vec<String>,
    pub states: u64,
}

pub struct Exploration {
    pub conclusions: Vec<Conclusion>,
    /// Known only if every state was found.
    pub unreached_modes: Option<Vec<(EntityId, ModeId)>>,
}

impl Conclusion {
    fn bare(holds: Result<bool, Limit>, states: usize) -> Self {
        Self { holds, behaviour: None, vacuous: Vec::new(), remarks: Vec::new(), states: states as u64 }
    }
}

struct Inquiry<'a> {
    subject: &'a Subject<'a>,
    search: Search<'a>,
    build: Build<'a>,
    /// The model compiled to keep a journal.
    logging: &'a OnceCell<(Compiled, Reading)>,
}

fn prepare(subject: &Subject, build: Build) -> crate::diag::Result<(Compiled, Reading)> {
    let compiled = compile(subject.model, build)?;
    let reading = Reading::new(subject.model, &compiled.plan);
    Ok((compiled, reading))
}

impl<'a> Inquiry<'a> {
    fn replay(&self, path: &Path, property: Option<usize>) -> Result<Replay<'a>, Trouble> {
        if self.logging.get().is_none() {
            _ = self.logging.set(prepare(self.subject, Build { journal: true, ..self.build })?);
        }
        let (compiled, reading) = self.logging.get().expect("it was just set");
        let readout = Readout::new(self.subject, property, path.steps.len());
        let mut replay = Replay::new(self.subject, (compiled, reading), self.search.codec().scale, None, readout)?;
        replay.follow(&self.search.atlas, path).map(|()| replay)
    }

    fn question<'b>(&self, property: usize, formula: &'b Formula) -> Question<'b>
    where
        'a: 'b,
    {
        let atlas = &self.search.atlas;
        Question::new(self.subject, property, formula, &atlas.graph, atlas.bytes())
    }

    /// The limit that a search met. Anything else ends it, a fault once it has been replayed.
    fn limit(&self, (state, trouble): Setback) -> Result<Limit, Trouble> {
        let atlas = &self.search.atlas;
        match (state, trouble) {
            (Some(state), Trouble::Stop(stop)) if matches!(*stop, Stop::Fault(_)) => {
                let path = atlas.graph.path_to(state);
                Err(self.replay(&path, None)?.step_fault(atlas.keys.get(path.last())))
            }
            (_, trouble) => match trouble.after(Behaviour::default) {
                Trouble::Limit(limit @ (Limit::States | Limit::Memory)) => Ok(self.with_suspect(limit)),
                Trouble::Limit(limit) => Ok(limit),
                other => Err(other),
            },
        }
    }

    /// The limit, with the largest integer that the last state found has changed, if that is large.
    fn with_suspect(&self, limit: Limit) -> Limit {
        let mut readout = Readout::new(self.subject, None, 2);
        let last = self.search.atlas.keys.len().saturating_sub(1) as State;
        [0, last].into_iter().for_each(|state| self.search.visit(state, |world| readout.note(world, false)));
        let size = |change: &&Change| if let Value::Int(value) = change.value { value.unsigned_abs() } else { 0 };
        let largest = readout.behaviour.steps.iter().skip(1).flat_map(|step| &step.changes).max_by_key(size);
        match largest.filter(|change| size(change) >= SUSPECT_SIZE) {
            Some(Change { name, value }) => Limit::Other(format!(
                "`{name}` has reached {value} and may need a bound; {}",
                self.subject.explain(&limit)
            )),
            None => limit,
        }
    }

    /// Fails if the model can get into events that never let time pass, unless it has no notion of time.
    fn check_time_passes(&self) -> Result<(), Trouble> {
        let graph = &self.search.atlas.graph;
        let is_timed = graph.all_labels().any(|label| label.exit().awaits_time)
            || self.subject.model.claims().any(|claim| claim.formula.is_timed());
        let question = self.question(0, &self.subject.model.claim(0).formula);
        let ends_instant = |label: Label| label.exit().delay > 0 || label.exit().halts;
        let stuck = is_timed.then(|| Ctl::new(graph, &question).first_cut_off(ends_instant));
        let Some(state) = stuck.transpose()?.flatten() else { return Ok(()) };
        // The trigger to blame is one that fires from there.
        let mut path = graph.path_to(state);
        path.steps.push((graph.successors.get(path.last())[0], 0));
        let mut replay = self.replay(&path, None)?;
        let fault = replay.stepper.world.standstill();
        Err(replay.blame(Trouble::Stop(Stop::Fault(fault).into())))
    }

    /// Absent while a larger graph may say more.
    fn conclude(&self, property: usize, last: bool) -> Result<Option<Conclusion>, Trouble> {
        let (claim, atlas) = (self.subject.model.claim(property), &self.search.atlas);
        let (graph, question) = (&atlas.graph, self.question(property, &claim.formula));
        let (holds, path) = match question.judge(graph, claim.logic, last)? {
            Finding::Open => return Ok(None),
            Finding::Holds(path) => (true, path),
            Finding::Violated(path) => (false, Some(path)),
            Finding::Faulted(path) => {
                let everywhere = 0..graph.successors.len() as State;
                let mut states = path.steps.iter().rev().map(|step| step.0).chain(everywhere);
                let state = states.find(|&state| question.has_fault(graph.label(state))).expect("a label has a fault");
                let mut replay = self.replay(&graph.path_to(state), Some(property))?;
                return Err(replay.atom_fault(atlas.keys.get(state), &question.atoms));
            }
        };
        let mut conclusion = Conclusion::bare(Ok(holds), graph.size);
        if let Some(path) = path {
            let exit = if graph.is_expanded(path.last()) { graph.label(path.last()).exit() } else { Exit::default() };
            let behaviour = self.replay(&path, Some(property))?.finish(exit, path.returns_to, question.reach > 0);
            conclusion.behaviour = Some(Behaviour { branches: path.branches, ..behaviour });
        }
        for (span, never) in claim.premises.iter().filter(|_| holds) {
            let finding = self.question(property, never).judge(graph, claim.logic, true);
            conclusion.vacuous.extend(matches!(finding, Ok(Finding::Holds(_))).then_some(*span));
        }
        let fails =
            |part| matches!(self.question(property, part).judge(graph, claim.logic, true), Ok(Finding::Violated(_)));
        let failing = claim.parts.iter().filter(|(_, part)| !holds && fails(part));
        conclusion.remarks.extend(failing.take(MOST_REMARKS).map(|(remark, _)| remark.clone()));
        Ok(Some(conclusion))
    }

    fn run(&mut self, properties: &[usize]) -> Result<Exploration, Trouble> {
        let mut conclusions: Vec<Option<Conclusion>> = properties.iter().map(|_| None).collect();
        let (mut setback, mut steps) = (self.search.find_starts().err(), FIRST_LOOK);
        loop {
            setback = setback.or_else(|| self.search.run(steps).err());
            let mut limit = setback.take().map(|setback| self.limit(setback)).transpose()?;
            match self.check_time_passes() {
                Err(Trouble::Limit(met)) => limit = limit.or(Some(met)),
                other => other?,
            }
            let graph = &self.search.atlas.graph;
            let last = limit.is_some() || graph.is_complete();
            let mut open: Vec<_> =
                properties.iter().zip(&mut conclusions).filter(|(_, known)| known.is_none()).collect();
            // Time bounds can cost much more, above all in LTL, and must not keep the others from their verdicts.
            let cost = |claim: &Claim| (claim.formula.is_timed(), claim.logic == Logic::Ltl);
            open.sort_by_key(|(property, _)| cost(self.subject.model.claim(**property)));
            for (&property, conclusion) in open {
                *conclusion = match (self.conclude(property, last), &limit) {
                    // At a limit a counterexample still stands, and nothing else does.
                    (Ok(Some(found)), limit) if limit.is_none() || matches!(found.holds, Ok(false)) => Some(found),
                    (Ok(_) | Err(Trouble::Limit(_)), Some(limit)) => {
                        Some(Conclusion::bare(Err(limit.clone()), graph.size))
                    }
                    (Ok(_), None) => None,
                    (Err(Trouble::Limit(limit)), None) => Some(Conclusion::bare(Err(limit), graph.size)),
                    (Err(trouble), _) => return Err(trouble),
                };
            }
            if conclusions.iter().all(Option::is_some) {
                let unreached_modes = graph.is_complete().then(|| self.search.unentered_modes());
                return Ok(Exploration { conclusions: conclusions.into_iter().flatten().collect(), unreached_modes });
            }
            steps *= GROWTH;
        }
    }
}

/// Judges some of the subject's properties by going through its states.
pub fn explore(subject: &Subject, properties: &[usize], backend: Backend) -> Result<Exploration, Failure> {
    let build = Build { backend, exhaustive: true, ..Build::default() };
    let ((compiled, reading), logging) = (prepare(subject, build).map_err(Failure::Refused)?, OnceCell::new());
    let explored = subject.scaled(|scale| {
        Inquiry { subject, search: Search::new(subject, &compiled, &reading, scale)?, build, logging: &logging }
            .run(properties)
    })?;
    Ok(explored.unwrap_or_else(|limit| Exploration {
        conclusions: properties.iter().map(|_| Conclusion::bare(Err(limit.clone()), 0)).collect(),
        unreached_modes: None,
    }))
}
