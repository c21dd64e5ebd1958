//! What the studies find: one trace, a sweep, a threshold and a comparison.

use serde::{Deserialize, Serialize};

use super::{Error, PropertyResult, Refusal, Report, Stopped};
pub use crate::ir::ColumnKind;
pub use crate::semantics::LogKind;
use crate::stats::{IntervalKind, Precision};

/// One trace, as a table of values over time and a log of what happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The seed of the run that the trace belongs to.
    pub seed: u64,
    /// Its index in that run.
    pub trace: u64,
    /// The options that replay it besides the seed and the index, such as ` --set delivery=0.9`.
    #[serde(skip)]
    pub setting: String,
    /// The time of each row. A jump has two rows at one time, and straight lines between rows follow the flows.
    pub times: Vec<f64>,
    /// Each has a value for every row.
    pub columns: Vec<Column>,
    /// Empty unless it was asked for.
    pub log: Vec<LogEntry>,
    /// What the trace showed of each property.
    pub findings: Vec<Finding>,
    /// The fault or the limit that ended the trace early.
    pub error: Option<Error>,
}

/// One quantity along a trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// As it is written in the scenario.
    pub name: String,
    /// What kind of quantity it is.
    pub kind: ColumnKind,
    /// For a mode, an enum or a Boolean: the names of the values 0, 1, 2 and so on. Empty for a number.
    pub labels: Vec<String>,
    /// NaN where the quantity has no value.
    pub values: Vec<f64>,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    /// When.
    pub time: f64,
    /// To whom, or empty for the world.
    pub entity: String,
    /// What kind of thing.
    pub kind: LogKind,
    /// The trigger, the mode, the message or the observation.
    pub detail: String,
}

/// What one trace showed of a property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Its name.
    pub property: String,
    /// Whether the trace satisfies the formula. Absent for a measure, and if the trace ended too soon to tell.
    pub holds: Option<bool>,
    /// Whether the trace counts against the property.
    pub failed: bool,
    /// When the trace showed it.
    pub time: f64,
    /// The value of a measure; for `each`, the mean of the observations.
    pub value: Option<f64>,
}

/// The answers at many values of some params.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    /// Every point uses this seed.
    pub seed: u64,
    /// The events that this run sampled.
    pub events: u64,
    /// The time that this run took.
    pub seconds: f64,
    /// The stopping rule.
    pub precision: Precision,
    /// How many points were taken over from an earlier run.
    pub resumed: usize,
    /// The rows.
    #[serde(flatten)]
    pub table: SweepTable,
    /// Why the sweep ended before its last point, or the first limit that a trace met.
    pub stopped: Option<Stopped>,
    /// The properties of a PRISM or JANI file that cannot be answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
}

/// The rows of a sweep, as its CSV file holds them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SweepTable {
    /// The names of the varied params.
    pub params: Vec<String>,
    /// One for each point and property. The last param varies fastest.
    pub results: Vec<SweepRow>,
}

/// One property at one point of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepRow {
    /// The value of each varied param, as it would be written in the scenario.
    pub values: Vec<String>,
    /// The answer there.
    #[serde(flatten)]
    pub result: PropertyResult,
}

impl Report {
    /// The results, as those of a sweep that varies nothing.
    pub fn sweep_rows(&self) -> Vec<SweepRow> {
        self.results.iter().map(|result| SweepRow { values: Vec::new(), result: result.clone() }).collect()
    }
}

/// Where a requirement starts to hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Solution {
    /// It decides every test.
    pub seed: u64,
    /// The events in all the tests.
    pub events: u64,
    /// The time that the search took.
    pub seconds: f64,
    /// If the param's effect is monotone, the bracket holds the threshold with at least this probability.
    pub confidence: f64,
    /// The one result.
    pub results: [Bracket; 1],
    /// Why the search ended early. The bracket is valid all the same.
    pub stopped: Option<Stopped>,
}

/// Two values of a param, with the requirement holding at one and violated at the other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bracket {
    /// The requirement's name.
    pub property: String,
    /// Its text.
    pub formula: String,
    /// The probability that it asks for.
    pub threshold: f64,
    /// The param.
    pub param: String,
    /// The middle of the bracket.
    pub estimate: f64,
    /// The low end.
    pub lower: f64,
    /// The high end.
    pub upper: f64,
    /// Whether the requirement holds from `upper` on, and not up to `lower`.
    pub holds_above: bool,
    /// The traces in all the tests.
    pub samples: u64,
    /// Every test, by rising value. The one param of each row is `param`.
    pub tests: Vec<SweepRow>,
    /// What a reader should know: the assumption of a monotone effect, and why the bracket is wider than asked.
    pub note: String,
}

/// How much two designs differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// It decides every pair of traces.
    pub seed: u64,
    /// The events on both sides.
    pub events: u64,
    /// The time spent on sampling.
    pub seconds: f64,
    /// The level of the intervals.
    pub confidence: f64,
    /// How design A was given.
    pub a: String,
    /// How design B was given.
    pub b: String,
    /// Whether the two traces of a pair share their random numbers.
    pub paired: bool,
    /// One for each property.
    pub results: Vec<Difference>,
    /// Why sampling ended early, if it did.
    pub stopped: Option<Stopped>,
    /// The properties of a PRISM or JANI file that cannot be answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Refusal>,
}

/// A property's value in design B, less its value in design A.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// Its name.
    pub property: String,
    /// Its text in design A.
    pub formula: String,
    /// B minus A. Absent if no pair was judged.
    pub estimate: Option<f64>,
    /// The low end of the interval.
    pub lower: f64,
    /// The high end of the interval.
    pub upper: f64,
    /// The mean in design A.
    pub a: Option<f64>,
    /// The mean in design B.
    pub b: Option<f64>,
    /// The pairs of traces.
    pub samples: u64,
    /// What the interval promises.
    pub interval: IntervalKind,
    /// What else a reader should know.
    pub note: Option<String>,
}
