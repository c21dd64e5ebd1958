//! What exhaustive checking is told, and what it finds.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use crate::explore::{Behaviour, Change, Step, Value};

/// A way of judging `LTL` and `CTL` properties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Goes through the states one by one.
    Explicit,
    /// Bounded model checking and induction with a SAT solver, for scan-cycle logic.
    Sat,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(if *self == Self::Sat { "sat" } else { "explicit" })
    }
}

impl FromStr for Engine {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut engines = [Self::Explicit, Self::Sat].into_iter();
        engines.find(|engine| text.eq_ignore_ascii_case(&engine.to_string())).ok_or("choose `explicit` or `sat`")
    }
}

/// How `LTL` and `CTL` properties are judged. The memory is that of [`Limits`](crate::Limits).
///
/// ```
/// use oddsmith::{Exhaustive, Input, Options, Verdict};
///
/// let model = Input::text("var n = 0; every 1 { n += 1 }").formula("LTL [ G n >= 0 ]").compile()?;
/// let exhaustive = Exhaustive { engine: Some(oddsmith::Engine::Explicit), max_states: 1000, ..Exhaustive::default() };
/// let report = model.check(&Options { exhaustive, ..Options::default() })?;
/// assert_eq!(report.results[0].verdict, Some(Verdict::Undecided));
/// # Ok::<(), oddsmith::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exhaustive {
    /// If absent, it is picked by the model's free inputs, and the other gets what the first leaves undecided.
    pub engine: Option<Engine>,
    /// The most steps that the SAT engine looks ahead.
    pub depth: usize,
    /// The most states that the explicit engine finds.
    pub max_states: u64,
}

impl Default for Exhaustive {
    fn default() -> Self {
        Self { engine: None, depth: 50, max_states: 50_000_000 }
    }
}

/// How an `LTL` or `CTL` property came to its verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// The engine that gave it.
    pub engine: Engine,
    /// The states that had been found by then. For the SAT engine, those along the longest path that it unrolled.
    pub states: u64,
    /// Present if the property is violated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Behaviour>,
    /// For a reachability formula that holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Behaviour>,
    /// For a property that holds: the premises of its implications that never do.
    pub vacuous: Vec<String>,
}
