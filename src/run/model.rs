//! A compiled model and what its properties ask.

use std::fmt;

use super::{Error, StopReason, Stopped};
use crate::diag::Sources;
use crate::ir::{self, Goal, Heading, Summary};
use crate::semantics::{Compiled, Fault, Stop};
use crate::sim::Task;
use crate::stats::{Question, Statistic};

pub enum Ask {
    Probability(Question),
    /// With whether a trace gives any number of observations.
    Measure(Statistic, bool),
    Table(Vec<Heading>),
}

pub struct Property {
    pub name: String,
    pub text: String,
    pub ask: Ask,
}

impl Property {
    /// The truth value of the formula that counts against the property.
    pub fn bad_value(&self) -> bool {
        matches!(self.ask, Ask::Probability(Question::AtMost(_)))
    }
}

/// A scenario that has been compiled to native code, with its properties. It can be checked many times.
pub struct Model {
    pub(super) sources: Sources,
    /// The options by which a study made this model differ from its input.
    pub(super) setting: String,
    pub(super) compiled: Compiled,
    pub(super) tasks: Vec<Task>,
    pub(super) properties: Vec<Property>,
    pub(super) integer_params: Vec<String>,
}

impl Model {
    pub(super) fn new(compiled: Compiled, model: ir::Model, sources: &Sources) -> Self {
        let tasks = model.properties.iter().map(Task::new).collect();
        let describe = |property: ir::Property| Property {
            name: property.name,
            text: sources.quote(property.span),
            ask: match property.goal {
                Goal::Probability(question, _) => Ask::Probability(question),
                Goal::Measure(statistic, measure) => {
                    Ask::Measure(statistic, matches!(measure.summary, Summary::Each(_)))
                }
                Goal::Proof(_) => unreachable!("claims are not sampled"),
                Goal::Table(headings) => Ask::Table(headings),
            },
        };
        let (properties, integer_params) = (model.properties.into_iter().map(describe).collect(), model.integer_params);
        Self { sources: Sources::default(), setting: String::new(), compiled, tasks, properties, integer_params }
    }

    /// The names of the properties, in the order of a report's results.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        self.properties.iter().map(|property| property.name.as_str())
    }

    /// What stopped a trace: a fault as an error, or a limit. A cancellation is the caller's to explain.
    pub(super) fn ending(&self, stop: &Stop, seed: u64, trace: u64) -> Result<Option<Stopped>, Error> {
        match stop {
            Stop::Fault(fault) => Err(self.describe(fault, seed, trace)),
            Stop::Limit(fault) => {
                Ok(Some(Stopped { reason: StopReason::TraceLimit, message: self.describe(fault, seed, trace).message }))
            }
            Stop::Cancelled => Ok(None),
        }
    }

    fn describe(&self, fault: &Fault, seed: u64, trace: u64) -> Error {
        Error::fault(&self.sources, fault, seed, trace, &self.setting)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("properties", &self.properties().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
