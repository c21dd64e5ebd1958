//! A compiled model and what its properties ask.

use std::fmt;
use std::sync::OnceLock;

use super::project::on_deep_stack;
use super::remote::Recipe;
use super::{Engine, Error, PropertyResult, Refusal, StopReason, Stopped};
use crate::diag::{self, Sources};
use crate::exec::Backend;
use crate::explore;
use crate::ir::{self, Goal, Heading, Summary};
use crate::rare::Ground;
use crate::semantics::{self, Build, Compiled, Stop};
use crate::sim::{Forks, Task};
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
    pub(super) recipe: Recipe,
    pub(super) compiled: Compiled,
    pub(super) tasks: Vec<Task>,
    /// What was compiled, and by property and rare outcome what is compiled from it for splitting.
    pub(super) source: ir::Model,
    grounds: Vec<[OnceLock<Result<Ground, Error>>; 2]>,
    /// Those that are sampled.
    pub(super) properties: Vec<Property>,
    /// Models whose properties are all claims, each with the engine that it needs, if it needs one.
    pub(super) claims: Vec<(ir::Model, Option<Engine>)>,
    /// The name of every property, and whether it is a claim.
    order: Vec<(String, bool)>,
    pub(super) backend: Backend,
    pub(super) refused: Vec<Refusal>,
}

impl Model {
    /// The first model is the scenario's own. The others have nothing but claims.
    pub(super) fn new(
        mut models: Vec<ir::Model>,
        build: Build,
        recipe: Recipe,
        sources: &Sources,
    ) -> diag::Result<Self> {
        let all = models.iter().flat_map(|model| &model.properties);
        let order = all.map(|property| (property.name.clone(), property.claim().is_some())).collect();
        let (mut model, mut claims) = (models.remove(0), Vec::new());
        let properties: Vec<_> = model.properties.extract_if(.., |property| property.claim().is_some()).collect();
        if !properties.is_empty() {
            claims.push((ir::Model { properties, ..model.clone() }, None));
        }
        models.retain(|model| !model.properties.is_empty());
        claims.extend(models.into_iter().map(|model| (model, Some(Engine::Explicit))));
        claims.iter().try_for_each(|(model, _)| explore::require_finite(model))?;
        // Machine code that no trace will run is not worth making.
        let backend = if model.properties.is_empty() { Backend::Interpreted } else { build.backend };
        let compiled = semantics::compile(&model, Build { backend, ..build })?;
        let tasks = model.properties.iter().map(Task::new).collect();
        let describe = |property: &ir::Property| Property {
            name: property.name.clone(),
            text: sources.quote(property.span),
            ask: match property.goal {
                Goal::Probability(question, _) => Ask::Probability(question),
                Goal::Measure(statistic, measure) => {
                    Ask::Measure(statistic, matches!(measure.summary, Summary::Each(_)))
                }
                Goal::Expectation(_) => Ask::Measure(Statistic::Mean, false),
                Goal::Proof(_) => unreachable!("claims are not sampled"),
                Goal::Table(ref headings) => Ask::Table(headings.clone()),
            },
        };
        let properties = model.properties.iter().map(describe).collect();
        let refusal =
            |(property, reason): (String, diag::Diagnostic)| Refusal { property, message: sources.render(&reason) };
        let refused = model.refused.drain(..).map(refusal).collect();
        let (sources, setting, backend) = (Sources::default(), String::new(), build.backend);
        Ok(Self {
            sources,
            setting,
            recipe,
            compiled,
            tasks,
            properties,
            claims,
            order,
            backend,
            refused,
            grounds: model.properties.iter().map(|_| Default::default()).collect(),
            source: model,
        })
    }

    /// The names of the properties, in the order of a report's results.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        self.order.iter().map(|(name, _)| name.as_str())
    }

    /// Puts the results of sampling and those of the claims in the order of the properties.
    pub(super) fn merged(&self, sampled: Vec<PropertyResult>, proved: Vec<PropertyResult>) -> Vec<PropertyResult> {
        let mut kinds = [sampled, proved].map(Vec::into_iter);
        self.order.iter().filter_map(|&(_, is_claim)| kinds[usize::from(is_claim)].next()).collect()
    }

    /// The model compiled for splitting one property, the first time that it is asked for.
    pub(super) fn ground(&self, property: usize, rare: bool) -> Result<&Ground, Error> {
        let make = |_: &mut Sources| Ground::new(&self.source, &self.source.properties[property], rare, self.backend);
        let ground =
            self.grounds[property][usize::from(rare)].get_or_init(|| Ok(on_deep_stack(self.sources.clone(), make)?.1));
        ground.as_ref().map_err(Error::clone)
    }

    /// What stopped a trace: a fault as an error, or a limit. A cancellation is the caller's to explain.
    pub(super) fn ending(&self, stop: &Stop, seed: u64, trace: u64, forks: &Forks) -> Result<Option<Stopped>, Error> {
        let describe = |fault| Error::fault(&self.sources, fault, seed, trace, forks, &self.setting);
        match stop {
            Stop::Fault(fault) => Err(describe(fault)),
            Stop::Limit(fault) => {
                Ok(Some(Stopped { reason: StopReason::TraceLimit, message: describe(fault).message }))
            }
            Stop::Cancelled => Ok(None),
        }
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Model").field("properties", &self.properties().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
