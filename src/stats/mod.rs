//! Stopping rules and intervals over plain counts. Knows nothing of models.
//!
//! A [`Rule`] is fed the outcome of each trace in turn, says when it has seen enough, and gives an
//! [`Answer`]. `docs/statistics.md` states what each method guarantees.

mod answer;
mod beta;
mod counts;
mod criteria;
mod evidence;
mod interval;
mod paths;
mod precision;
mod rule;
#[cfg(test)]
mod tests;

pub use answer::{Answer, IntervalKind, Question, Verdict};
pub use counts::Counts;
pub use paths::expected_traces;
pub use precision::{Method, Precision};
pub use rule::Rule;
