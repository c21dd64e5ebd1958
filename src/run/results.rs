//! What a check found.

use serde::{Deserialize, Deserializer, Serialize};

use super::{Proof, Splitting};
use crate::stats::{IntervalKind, Method, Verdict};

/// The answers to a model's properties. It displays as a table, and serialises as the command line's JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// With the same model and options, this seed gives the same report again.
    pub seed: u64,
    /// The traces that were judged. The properties share them.
    pub traces: u64,
    /// The events in those traces, up to where their properties were decided.
    pub events: u64,
    /// The time spent on sampling and searching.
    pub seconds: f64,
    /// The stopping rule.
    pub method: Method,
    /// The level of the intervals.
    pub confidence: f64,
    /// One for each property.
    pub results: Vec<PropertyResult>,
    /// Why sampling ended early, if it did. The intervals are valid all the same.
    pub stopped: Option<Stopped>,
    /// The modes, such as `Pump.Broken`, that exhaustive checking has shown no behaviour to enter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreached_modes: Vec<String>,
    /// The properties of a PRISM or JANI file that cannot be answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
}

/// A property that is left out, while the others of its file are answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// Its name.
    pub property: String,
    /// The reason, with the line.
    pub message: String,
}

/// The answer to one property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PropertyResult {
    /// Its name.
    pub property: String,
    /// Its text.
    pub formula: String,
    /// The probability that a trace satisfies the formula, or a measure's mean or quantile. Absent if no trace was
    /// judged.
    pub estimate: Option<f64>,
    /// The low end of the interval. A measure's can be infinite, which JSON writes as null.
    #[serde(deserialize_with = "low_end")]
    pub lower: f64,
    /// The high end of the interval.
    #[serde(deserialize_with = "high_end")]
    pub upper: f64,
    /// Present for a requirement.
    pub verdict: Option<Verdict>,
    /// The traces that count toward this property.
    pub samples: u64,
    /// Those that satisfied the formula. Absent for a measure.
    pub successes: Option<u64>,
    /// What the interval promises.
    pub interval: IntervalKind,
    /// Whether the stopping rule came to its end.
    pub complete: bool,
    /// The first trace that counts against the property: one that fails its formula or, under `P<=`, satisfies it.
    pub first_failure: Option<Failure>,
    /// What else a reader should know.
    pub note: Option<String>,
    /// Present if the property was found rare. Where splitting is trusted, `samples` counts its replications, and
    /// `successes` those that reached the rare outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub splitting: Option<Splitting>,
    /// Present for an `LTL` or `CTL` property, which has a verdict and no estimate.
    #[serde(flatten)]
    pub proof: Option<Proof>,
}

impl PropertyResult {
    /// Whether its figures come from importance splitting.
    pub fn is_split(&self) -> bool {
        self.splitting.as_ref().is_some_and(|splitting| splitting.trusted)
    }

    /// Whether the property was checked on every behaviour, and not sampled.
    pub fn is_exhaustive(&self) -> bool {
        self.verdict.is_some() && self.successes.is_none()
    }
}

fn low_end<'de, D: Deserializer<'de>>(json: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or(f64::NEG_INFINITY))
}

fn high_end<'de, D: Deserializer<'de>>(json: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(json)?.unwrap_or(f64::INFINITY))
}

/// A trace that counts against a property.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// Its index, which replays it together with the seed.
    pub trace: u64,
    /// The model time at which it failed.
    pub time: f64,
}

/// Why sampling ended before every rule had.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stopped {
    /// The kind of cause.
    pub reason: StopReason,
    /// The cause in words. For a limit on one trace, it names the line and the trace.
    pub message: String,
}

/// The kinds of cause for which sampling ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The caller asked for it.
    Interrupted,
    /// [`Options::time_limit`](crate::Options::time_limit) ran out.
    TimeLimit,
    /// A trace outgrew one of its [`Limits`](crate::Limits).
    TraceLimit,
}

/// Work that is under way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// Which part of a study is running, in words. Empty for a plain check.
    pub stage: String,
    /// The traces judged so far.
    pub traces: u64,
    /// A guess at how many there will be.
    pub expected_traces: u64,
    /// The answers so far.
    pub results: Vec<PropertyResult>,
}

impl Report {
    /// The result of the property with this name.
    pub fn result(&self, property: &str) -> Option<&PropertyResult> {
        self.results.iter().find(|result| result.property == property)
    }
}
