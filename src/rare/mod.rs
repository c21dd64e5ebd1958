//! Estimates the chance of a rare outcome by importance splitting.
//!
//! A [`pilot`] surveys the way to the outcome, and fixes a ladder of levels on each route. A replication then climbs
//! those ladders with fixed effort, and is unbiased whatever the pilot found. `docs/rare-events.md` has the method.

mod climber;
mod fit;
mod guide;
mod lookout;
pub mod pilot;
mod population;
mod replication;
mod score;
mod survey;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use climber::{Climber, NUMBERS_PER_MISSION};
use guide::Guide;
pub use replication::{Ladder, Witness};
use score::{Route, Score};
use survey::{Survey, SurveyPlan};

use crate::diag::Result;
use crate::exec::Backend;
use crate::ir::{Goal, Model, Property};
use crate::semantics::plan::SlimChance;
use crate::semantics::{self, Build, Compiled, Stop};
use crate::sim::{Forks, Task};
use crate::stats::Replication;

/// The groups of gauges.
const TERMS: usize = 0;
const FEATURES: usize = 1;
const SWITCHES: usize = 2;

/// A model with one formula, compiled for forking its traces toward one outcome.
pub struct Ground {
    compiled: Compiled,
    task: [Task; 1],
    /// The truth value that is rare.
    rare: bool,
    pub routes: Vec<Route>,
    /// Whether the user gave the score.
    pub has_own_score: bool,
}

impl Ground {
    pub fn new(model: &Model, property: &Property, rare: bool, backend: Backend) -> Result<Self> {
        let Goal::Probability(_, formula) = &property.goal else { unreachable!("only a formula is split") };
        let Score { routes, terms, features, switches, leaps } = Score::new(model, formula, &property.atoms, rare);
        let (model, gauges) =
            (Model { properties: vec![property.clone()], ..model.clone() }, [terms, features, switches]);
        let compiled = semantics::compile(
            &model,
            Build { backend, forks: true, gauges: &gauges, leaps: &leaps, ..Build::default() },
        )?;
        let (task, has_own_score) = ([Task::new(property)], model.score.is_some());
        Ok(Self { compiled, task, rare, routes, has_own_score })
    }

    pub fn slim(&self) -> &[SlimChance] {
        &self.compiled.plan.slim
    }
}

/// Work that takes the place of a trace: with a seed and an index, it decides a [`Haul`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Mission {
    /// One plain trace, to see the size of each distance.
    Probe,
    Survey(Guide, SurveyPlan),
    /// With a ladder for each route.
    Replicate(Guide, Vec<Ladder>),
}

/// For each term, and for each switch: its greatest finite distance, and whether that fell to 0.
pub type Probe = [Vec<(f64, bool)>; 2];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Haul {
    Probe(Probe),
    Survey(Survey),
    /// With the trials that met each slim chance.
    Replication(Replication, Option<Witness>, Vec<u64>),
    Halted(Halted),
}

/// A fault or a limit, with the trace that met it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Halted {
    pub stop: Arc<Stop>,
    pub trace: u64,
    pub forks: Forks,
}
