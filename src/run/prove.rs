//! Judges a model's claims: picks an engine, and puts what it finds into words.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::watch::Session;
use super::workers::pool;
use super::{Engine, Error, Exhaustive, Model, Progress, Proof, PropertyResult};
use crate::exec::Backend;
use crate::explore::{self, Conclusion, Failure, Limit, Subject};
use crate::ir::{EntityId, ModeId};
use crate::semantics::Script;
use crate::stats::{IntervalKind, Verdict};
use crate::symbolic::{Circuit, Outcome};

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
    /// Each with the engine that last tried, and what kept those before from a verdict.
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
        self.reasons[property].extend(conclusion.holds.as_ref().err().map(|limit| self.subject.explain(limit)));
        self.answers[property] = Some((engine, conclusion));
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

    fn solve(&mut self, circuit: &Circuit) -> Result<(), Failure> {
        let (progress, supervisor, most) =
            (self.depth, self.subject.environment.supervisor.clone(), self.settings.depth);
        let go_on = |depth: usize| {
            progress.store(depth as u64 + 1, Relaxed);
            supervisor.as_ref().is_none_or(|supervisor| supervisor.permits(0))
        };
        for property in self.open() {
            let claim = self.subject.model.claim(property);
            let check = |formula| circuit.check(property, claim.logic, formula, most, &go_on);
            let shown = |script: &Script, holds: Option<bool>| {
                let behaviour = explore::confirm(&self.subject, property, script, holds)?;
                Ok((
                    behaviour.as_ref().map(|_| holds == Some(true)).map_err(Limit::clone),
                    behaviour.ok(),
                    script.firings.len(),
                ))
            };
            let (holds, behaviour, depth) = match check(&claim.formula) {
                Outcome::Holds { depth } => (Ok(true), None, depth),
                Outcome::Witnessed(script) => shown(&script, Some(true))?,
                Outcome::Violated(script) => shown(&script, Some(false))?,
                Outcome::Faulted(script) => shown(&script, None)?,
                Outcome::Undecided { depth } | Outcome::MayFault { depth } if !go_on(depth) => {
                    (Err(Limit::Cancelled), None, depth)
                }
                Outcome::Undecided { depth } => {
                    let reason =
                        format!("there is no counterexample of up to {depth} steps, and no proof; raise --depth");
                    (Err(Limit::Other(reason)), None, depth)
                }
                Outcome::MayFault { depth } => {
                    let reason = format!(
                        "it holds unless the model faults after more than {depth} steps, and there is no proof that it \
                        cannot; raise --depth, and stop any counter that grows for ever"
                    );
                    (Err(Limit::Other(reason)), None, depth)
                }
                Outcome::Unsupported(reason) => (Err(Limit::Other(reason)), None, 0),
            };
            let premises = claim.premises.iter().filter(|_| matches!(holds, Ok(true)));
            let vacuous =
                premises.filter(|(_, never)| matches!(check(never), Outcome::Holds { .. })).map(|(span, _)| *span);
            let conclusion = Conclusion {
                vacuous: vacuous.collect(),
                remarks: Vec::new(),
                holds,
                behaviour,
                states: depth as u64 + 1,
            };
            self.note(property, Engine::Sat, conclusion);
        }
        self.unreached_modes.get_or_insert_with(|| circuit.unreached_modes(most, &go_on));
        Ok(())
    }

    fn judge(&mut self, backend: Backend) -> Result<(), Failure> {
        let circuit = match self.settings.engine {
            Some(Engine::Explicit) => return self.enumerate(backend),
            Some(Engine::Sat) => return self.solve(&Circuit::new(self.subject.model).map_err(Failure::Refused)?),
            None => Circuit::new(self.subject.model).ok(),
        };
        match circuit {
            Some(circuit) if circuit.free_bits() > FEW_FREE_BITS => {
                self.solve(&circuit)?;
                if circuit.free_bits() <= MOST_FREE_BITS { self.enumerate(backend) } else { Ok(()) }
            }
            circuit => {
                self.enumerate(backend)?;
                circuit.filter(|_| !self.open().is_empty()).map_or(Ok(()), |circuit| self.solve(&circuit))
            }
        }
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
