//! Judges a model's claims: picks an engine, and puts what it finds into words.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::watch::Session;
use super::workers::pool;
use super::{Engine, Error, Exhaustive, Model, Progress, Proof, PropertyResult};
use crate::diag::Diagnostic;
use crate::exec::Backend;
use crate::explore::{self, Conclusion, Failure, Limit, Subject};
use crate::ir::{EntityId, ModeId};
use crate::stats::{IntervalKind, Verdict};
use crate::symbolic::{Circuit, Effort, Outcome};

/// The SAT engine goes first if one step has more free bits than this, and alone if it has more than that.
const FEW_FREE_BITS: u32 = 8;
const MOST_FREE_BITS: u32 = 16;

/// What the claims of all of a scenario's models came to.
#[derive(Default)]
pub struct Proofs {
    pub results: Vec<PropertyResult>,
    pub unreached_modes: Vec<String>,
}

/// The claims of one model, as far as they have been judged.
struct Case<'a> {
    subject: Subject<'a>,
    settings: Exhaustive,
    /// Each with the engine that decided it or else tried first, and what kept each engine from a verdict.
    answers: Vec<Option<(Engine, Conclusion)>>,
    reasons: Vec<Vec<String>>,
    unreached_modes: Option<Vec<(EntityId, ModeId)>>,
    /// The depth that the SAT engine is at.
    depth: &'a AtomicU64,
}

impl Case<'_> {
    fn open(&self) -> Vec<usize> {
        let is_open = |&property: &usize| match &self.answers[property] {
            Some((_, conclusion)) => !matches!(conclusion.holds, Ok(_) | Err(Limit::Cancelled)),
            None => true,
        };
        (0..self.answers.len()).filter(is_open).collect()
    }

    fn note(&mut self, property: usize, engine: Engine, conclusion: Conclusion) {
        // That the run was stopped is said once, for all properties.
        let limit = conclusion.holds.as_ref().err().filter(|limit| !matches!(limit, Limit::Cancelled));
        self.reasons[property].extend(limit.map(|limit| self.subject.explain(limit)));
        match &mut self.answers[property] {
            Some((_, first)) if conclusion.holds.is_err() => first.holds = conclusion.holds,
            answer => *answer = Some((engine, conclusion)),
        }
    }

    fn enumerate(&mut self, backend: Backend) -> Result<(), Failure> {
        let open = self.open();
        if !open.is_empty() {
            self.depth.store(0, Relaxed);
            let found = explore::explore(&self.subject, &open, backend)?;
            open.into_iter()
                .zip(found.conclusions)
                .for_each(|(property, found)| self.note(property, Engine::Explicit, found));
            self.unreached_modes = found.unreached_modes.or(self.unreached_modes.take());
        }
        Ok(())
    }

    /// Replays what the SAT engine found, and puts into words what it did not.
    fn conclude(&self, property: usize, outcome: &Outcome, effort: Effort) -> Result<Conclusion, Failure> {
        let shown = |script, holds: Option<bool>| {
            let behaviour = explore::confirm(&self.subject, property, script, holds)?;
            let verdict = behaviour.as_ref().map(|_| holds == Some(true)).map_err(Limit::clone);
            Ok((verdict, behaviour.ok(), script.firings.len()))
        };
        let (holds, behaviour, depth) = match outcome {
            Outcome::Holds { depth } => (Ok(true), None, *depth),
            Outcome::Witnessed(script) => shown(script, Some(true))?,
            Outcome::Violated(script) => shown(script, Some(false))?,
            Outcome::Faulted(script) => shown(script, None)?,
            Outcome::Undecided { depth } if !(effort.go_on)(*depth) => (Err(Limit::Cancelled), None, *depth),
            Outcome::Undecided { depth } => {
                let reason = format!("there is no counterexample of up to {depth} steps, and no proof; raise --depth");
                (Err(Limit::Other(reason)), None, *depth)
            }
            Outcome::Unsupported(reason) => (Err(Limit::Other(reason.explain(self.subject.sources))), None, 0),
        };
        Ok(Conclusion { vacuous: Vec::new(), remarks: Vec::new(), holds, behaviour, states: depth as u64 + 1 })
    }

    /// What keeps a formula that is proved from holding, and the depth that was reached.
    fn doubt(&self, circuit: &Circuit, [faults, stalls]: [&Outcome; 2], effort: Effort) -> Option<(Limit, usize)> {
        let (reason, depth) = match (faults, stalls) {
            (&Outcome::Undecided { depth }, _) => {
                let doubt = circuit.doubt(depth, effort).explain(self.subject.sources);
                (format!("{doubt}; make a counter stop or wrap, or raise --depth to find the fault"), depth)
            }
            (_, &Outcome::Undecided { depth }) => {
                let doubt = "it holds unless events come to follow one another for ever at one instant";
                (format!("{doubt}, and there is no proof that they cannot; raise --depth"), depth)
            }
            (_, Outcome::Unsupported(reason)) => return Some((Limit::Other(reason.explain(self.subject.sources)), 0)),
            _ => return None,
        };
        Some((if (effort.go_on)(depth) { Limit::Other(reason) } else { Limit::Cancelled }, depth))
    }

    fn solve(&mut self, circuit: &Circuit, full: Effort) -> Result<(), Failure> {
        let (open, is_open) = (self.open(), |outcome: &Outcome| matches!(outcome, Outcome::Undecided { .. }));
        let [mut faults, mut stalls] = [(); 2].map(|()| Outcome::Undecided { depth: 0 });
        let (mut pending, mut found, mut doubt) = (open.clone(), BTreeMap::<_, Conclusion>::new(), None);
        for effort in full.passes() {
            if is_open(&faults) {
                faults = circuit.check_faults(effort);
            }
            if let Outcome::Faulted(_) = faults {
                for &property in &open {
                    found.insert(property, self.conclude(property, &faults, effort)?);
                }
                break;
            }
            if !pending.is_empty() || found.values().any(|found| matches!(found.holds, Ok(true))) {
                if is_open(&stalls) {
                    stalls = circuit.check_stalls(effort);
                }
                doubt = effort.is_full().then(|| self.doubt(circuit, [&faults, &stalls], effort)).flatten();
            }
            for property in std::mem::take(&mut pending) {
                let claim = self.subject.model.claim(property);
                let outcome = circuit.check(property, claim.logic, &claim.formula, effort);
                pending.extend(is_open(&outcome).then_some(property));
                let mut conclusion = self.conclude(property, &outcome, effort)?;
                if let Some(earlier) = found.get(&property).filter(|_| is_open(&outcome)) {
                    conclusion.states = conclusion.states.max(earlier.states);
                }
                found.insert(property, conclusion);
            }
        }
        for (property, mut conclusion) in found {
            if let (Ok(true), Some((limit, depth))) = (&conclusion.holds, &doubt) {
                (conclusion.holds, conclusion.states) = (Err(limit.clone()), *depth as u64 + 1);
            }
            self.note(property, Engine::Sat, conclusion);
        }
        Ok(())
    }

    /// Looks for vacuous passes of the SAT engine, and for modes that are never reached. No verdict waits for this.
    fn add_warnings(&mut self, circuit: &Circuit, effort: Effort) {
        for (property, answer) in self.answers.iter_mut().enumerate() {
            let Some((Engine::Sat, Conclusion { holds: Ok(true), vacuous, .. })) = answer else { continue };
            let claim = self.subject.model.claim(property);
            let holds = |never| matches!(circuit.check(property, claim.logic, never, effort), Outcome::Holds { .. });
            vacuous.extend(claim.premises.iter().filter(|(_, never)| holds(never)).map(|(span, _)| *span));
        }
        self.unreached_modes.get_or_insert_with(|| circuit.unreached_modes(effort));
    }

    /// Tells of each property without a verdict why the SAT engine was not tried.
    fn note_refusal(&mut self, refusal: &Diagnostic) {
        let place = refusal.span.map(|span| format!(", on {}", self.subject.sources.locate(span)));
        let reason = refusal.message.clone() + &place.unwrap_or_default();
        self.reasons.iter_mut().for_each(|reasons| reasons.push(reason.clone()));
    }

    fn judge(&mut self, backend: Backend) -> Result<(), Failure> {
        let circuit = match self.settings.engine {
            Some(Engine::Explicit) => return self.enumerate(backend),
            Some(Engine::Sat) => Circuit::new(self.subject.model).map_err(Failure::Refused)?,
            None => match Circuit::new(self.subject.model) {
                Ok(circuit) => circuit,
                Err(refusal) => return self.enumerate(backend).map(|()| self.note_refusal(&refusal)),
            },
        };
        let (progress, supervisor) = (self.depth, self.subject.environment.supervisor.clone());
        let go_on = |depth: usize| {
            progress.store(depth as u64 + 1, Relaxed);
            supervisor.as_ref().is_none_or(|supervisor| supervisor.permits(0))
        };
        let (effort, is_picked) = (Effort::new(self.settings.depth, &go_on), self.settings.engine.is_none());
        if is_picked && circuit.free_bits() <= FEW_FREE_BITS {
            self.enumerate(backend)?;
            if self.open().is_empty() {
                return Ok(());
            }
        }
        self.solve(&circuit, effort)?;
        if is_picked && (FEW_FREE_BITS + 1..=MOST_FREE_BITS).contains(&circuit.free_bits()) {
            self.enumerate(backend)?;
        }
        self.add_warnings(&circuit, effort);
        Ok(())
    }

    fn add_to(self, proofs: &mut Proofs) {
        let Subject { model, sources, .. } = self.subject;
        for ((answer, reasons), property) in self.answers.into_iter().zip(self.reasons).zip(&model.properties) {
            let (engine, Conclusion { holds, behaviour, vacuous, remarks, states }) =
                answer.expect("an engine has tried");
            let (verdict, counterexample, witness) = match holds {
                Ok(true) => (Verdict::Holds, None, behaviour),
                Ok(false) => (Verdict::Violated, behaviour, None),
                Err(_) => (Verdict::Undecided, None, None),
            };
            let vacuous: Vec<String> = vacuous.into_iter().map(|span| sources.quote(span)).collect();
            let remarks = match verdict {
                Verdict::Undecided => reasons,
                Verdict::Violated => remarks,
                _ => {
                    vacuous.iter().map(|premise| format!("it holds vacuously, since `{premise}` never does")).collect()
                }
            };
            proofs.results.push(PropertyResult {
                property: property.name.clone(),
                formula: sources.quote(property.span),
                estimate: None,
                lower: f64::NEG_INFINITY,
                upper: f64::INFINITY,
                verdict: Some(verdict),
                samples: 0,
                successes: None,
                interval: IntervalKind::Exact,
                complete: !matches!(holds, Err(Limit::Cancelled)),
                first_failure: None,
                note: (!remarks.is_empty()).then(|| remarks.join("; ")),
                splitting: None,
                proof: Some(Proof { engine, states, counterexample, witness, vacuous }),
            });
        }
        let name = |(ty, mode): (EntityId, ModeId)| {
            format!("{}.{}", model.entities[ty].name, model.entities[ty].modes[mode].name)
        };
        proofs.unreached_modes.extend(self.unreached_modes.into_iter().flatten().map(name));
    }
}

impl Model {
    pub(super) fn prove(&self, session: &mut Session) -> Result<Proofs, Error> {
        let (options, mut proofs) = (session.options, Proofs::default());
        let (states, depth) = (AtomicU64::new(0), AtomicU64::new(0));
        let progress = || Progress {
            stage: match depth.load(Relaxed) {
                0 => format!("{} states", states.load(Relaxed)),
                depth => format!("paths of {depth} states"),
            },
            ..Progress::default()
        };
        for (model, engine) in &self.claims {
            let (pool, sources, max_states) =
                (&pool(options.thread_count())?, &self.sources, options.exhaustive.max_states);
            let judge = |environment| {
                let subject = Subject { model, sources, environment, max_states, pool, progress: &states };
                let settings = Exhaustive { engine: engine.or(options.exhaustive.engine), ..options.exhaustive };
                let (answers, reasons) = model.properties.iter().map(|_| (None, Vec::new())).unzip();
                let mut case = Case { subject, settings, answers, reasons, unreached_modes: None, depth: &depth };
                case.judge(self.backend).map(|()| case)
            };
            match session.oversee(&progress, judge)? {
                Ok(case) => case.add_to(&mut proofs),
                Err(Failure::Refused(diagnostic)) => return Err(Error::input(&self.sources, &diagnostic)),
                Err(Failure::Fault(found)) => {
                    return Err(Error::reached(&self.sources, &found.0, &found.1, &self.setting));
                }
            }
        }
        Ok(proofs)
    }
}
