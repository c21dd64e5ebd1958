//! Stopping rules and intervals over plain counts and numbers. Knows nothing of models.
//!
//! A [`Rule`] is fed the outcome of each trace in turn, says when it has seen enough, and gives an
//! [`Answer`]. A [`MeasureRule`] does so for a mean or a quantile, and a [`DifferenceRule`] for paired
//! traces. `docs/statistics.md` states what each method guarantees.

mod answer;
mod beta;
mod censored;
mod counts;
mod criteria;
mod evidence;
mod interval;
mod measures;
mod paths;
mod precision;
mod rule;
mod student;
#[cfg(test)]
mod tests;

pub use answer::{Answer, IntervalKind, Question, Verdict};
pub use censored::CensoredRule;
pub use counts::Counts;
pub use interval::edge;
pub use measures::*;
pub use paths::expected_traces;
pub use precision::{Method, Precision};
pub use rule::Rule;
