//! Stopping rules for means, quantiles and differences.

mod betting;
mod difference_rule;
mod mean;
mod measure_rule;
mod moments;
mod quantile;
mod run;
mod sketch;
mod target;

pub use difference_rule::DifferenceRule;
pub use measure_rule::{MeasureRule, Statistic};
