//! A behaviour as its reader sees it: what happens at each step, and what that changes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::diag::Number;

/// A counterexample or a witness. The step function has run it from the start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Behaviour {
    /// The first is the start, and lists every value. Of more than 100,000 steps, some in the middle are left out.
    pub steps: Vec<Step>,
    /// For a lasso: the number of the step whose state the last one returns to. What follows it repeats for ever.
    pub loop_start: Option<usize>,
    /// Whether nothing ever happens after the last step.
    pub deadlock: bool,
    /// For a formula with time bounds: the time up to which the last state lasts.
    pub until: Option<f64>,
    /// For CTL: whether the verdict rests on all that can follow the last state, which one behaviour cannot show.
    pub branches: bool,
    /// The names of the values that the formula reads.
    pub focus: Vec<String>,
}

/// One event, or the arrival or expiry of messages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Counted from 0, which is the start.
    pub step: usize,
    /// When it happens.
    pub time: f64,
    /// Whose trigger fires. Empty for the world's, and if none does.
    pub entity: String,
    /// The trigger as it is written. Empty if none fires.
    pub trigger: String,
    /// The messages that are sent, lost, dropped or expire.
    pub messages: Vec<String>,
    /// The values that differ from those of the step before.
    pub changes: Vec<Change>,
}

/// A new value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A variable, such as `pump.on`; an entity, for its mode; or a count of messages, such as `waiting(order)`.
    pub name: String,
    /// What it is from this step on.
    pub value: Value,
}

/// What a variable holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// A Boolean.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A finite real.
    Real(f64),
    /// A mode, an enum's value, an entity, or an infinity.
    Name(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Real(value) => Number(*value).fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
