//! Judges claims on every behaviour of a model, by running the step function through all of its outcomes.

mod behaviour;
mod ctl;
mod finite;
mod graph;
mod ltl;
mod question;
mod readout;
mod replay;
mod script;
mod search;
mod stepper;
mod store;
mod verdicts;

use std::sync::atomic::AtomicU64;

pub use behaviour::{Behaviour, Change, Step, Value};
pub use finite::require_finite;
pub use script::confirm;
pub use verdicts::{Conclusion, explore};

use crate::diag::{Diagnostic, Number, Sources, Span};
use crate::ir::{Cause, Model, Type};
use crate::semantics::{Environment, Fault, MAX_CROWD, Misfit, Scale, Stop};
use question::Question;

/// A model whose properties are all claims, and the conditions under which it is searched.
pub struct Subject<'a> {
    pub model: &'a Model,
    pub sources: &'a Sources,
    pub environment: Environment,
    pub max_states: u64,
    pub pool: &'a rayon::ThreadPool,
    /// Where the number of states so far is kept.
    pub progress: &'a AtomicU64,
}

/// Why a claim stays undecided.
#[derive(Clone, Debug)]
pub enum Limit {
    States,
    Memory,
    Outcomes,
    Crowd,
    Formula,
    /// In words.
    Other(String),
    Cancelled,
}

/// Why there are no verdicts.
pub enum Failure {
    Refused(Box<Diagnostic>),
    /// With the behaviour that leads up to it.
    Fault(Box<(Fault, Behaviour)>),
}

/// What keeps a search from going on.
enum Trouble {
    Misfit(Misfit),
    Stop(Box<Stop>),
    Limit(Limit),
    Failure(Failure),
}

impl From<Misfit> for Trouble {
    fn from(misfit: Misfit) -> Self {
        if let Misfit::Crowd = misfit { Self::Limit(Limit::Crowd) } else { Self::Misfit(misfit) }
    }
}

impl From<Box<Misfit>> for Trouble {
    fn from(misfit: Box<Misfit>) -> Self {
        (*misfit).into()
    }
}

impl From<Limit> for Trouble {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<Box<Diagnostic>> for Trouble {
    fn from(diagnostic: Box<Diagnostic>) -> Self {
        Self::Failure(Failure::Refused(diagnostic))
    }
}

impl Trouble {
    /// The same, with a step's stop told apart. A fault is taken to come after `before`.
    fn after(self, before: impl FnOnce() -> Behaviour) -> Self {
        match self {
            Self::Stop(stop) => match *stop {
                Stop::Fault(fault) => Self::Failure(Failure::Fault((fault, before()).into())),
                Stop::Limit(fault) => Limit::Other(fault.diagnostic.message).into(),
                Stop::Cancelled => Limit::Cancelled.into(),
            },
            other => other,
        }
    }
}

impl Subject<'_> {
    fn max_bytes(&self) -> usize {
        usize::try_from(self.environment.limits.memory.saturating_mul(1 << 20)).unwrap_or(usize::MAX)
    }

    /// Whether the work may go on with this much memory.
    fn admits(&self, bytes: usize) -> Result<(), Limit> {
        match &self.environment.supervisor {
            _ if bytes > self.max_bytes() => Err(Limit::Memory),
            Some(supervisor) if !supervisor.permits(0) => Err(Limit::Cancelled),
            _ => Ok(()),
        }
    }

    pub fn explain(&self, limit: &Limit) -> String {
        match limit {
            Limit::States => format!("there are more than {} states; raise --max-states", self.max_states),
            Limit::Memory => {
                format!("the states need more than {} MiB; raise --max-memory", self.environment.limits.memory)
            }
            Limit::Outcomes => format!("one step has more than {} outcomes", search::MAX_OUTCOMES),
            Limit::Crowd => format!("one state holds more than {MAX_CROWD} spawned entities and messages"),
            Limit::Formula => {
                "the formula leaves too many possibilities open at once; split it, or write it in CTL".to_owned()
            }
            Limit::Other(reason) => reason.clone(),
            Limit::Cancelled => "the search was stopped".to_owned(),
        }
    }

    /// Runs `job` on ever wider scales, until its states fit.
    fn scaled<T>(&self, mut job: impl FnMut(Scale) -> Result<T, Trouble>) -> Result<Result<T, Limit>, Failure> {
        let claims = self.model.properties.iter().zip(self.model.claims());
        let bounds: Vec<_> =
            claims.flat_map(|(property, claim)| claim.formula.bounds().map(|bound| (bound, property.span))).collect();
        let delays = self.constant_delays();
        let mut scale = Scale::new(delays.first().or(bounds.first().map(|(bound, _)| bound)).copied().unwrap_or(1.0));
        for (bound, span) in bounds {
            scale = scale.including(bound, bound).ok_or_else(|| incommensurable(span, bound, scale))?;
        }
        // These only save starting over, and may never be reached.
        scale = delays.iter().fold(scale, |scale, &delay| scale.including(delay, delay).unwrap_or(scale));
        loop {
            scale = match job(scale).map_err(|trouble| trouble.after(Behaviour::default)) {
                Ok(result) => return Ok(Ok(result)),
                Err(Trouble::Limit(limit)) => return Ok(Err(limit)),
                Err(Trouble::Failure(failure)) => return Err(failure),
                Err(Trouble::Misfit(misfit)) => {
                    scale.widened(misfit).map_err(|time| incommensurable(self.model.properties[0].span, time, scale))?
                }
                Err(Trouble::Stop(_)) => unreachable!("stops have been told apart"),
            };
        }
    }

    fn constant_delays(&self) -> Vec<f64> {
        let triggers = self.model.entities.iter().flat_map(|entity| &entity.triggers);
        let timers = triggers.filter_map(|trigger| match &trigger.cause {
            Cause::After(delay) | Cause::Every(delay) | Cause::HeldFor { duration: delay, .. } => Some(delay),
            _ => None,
        });
        let channels = self.model.channels.iter().flat_map(|channel| [&channel.latency, &channel.expires]).flatten();
        let values = timers.chain(channels).filter(|delay| delay.ty == Type::Real).filter_map(finite::constant);
        values.map(f64::from_bits).filter(|delay| delay.is_normal() && *delay > 0.0).collect()
    }
}

fn incommensurable(property: Span, time: f64, scale: Scale) -> Failure {
    Failure::Refused(
        Diagnostic::at(property, "exhaustive checking finds no common measure of the delays and time bounds")
            .note(format_args!(
                "{} does not go with the others, which are multiples of {}",
                Number(time),
                Number(scale.tick)
            ))
            .hint("round them, so that each is less than 1e12 times some one unit"),
    )
}
