//! Stopping rules for means, quantiles and differences.

mod betting;
mod difference_rule;
mod mean;
mod measure_rule;
mod moments;
mod quantile;
mod replications;
mod run;
mod sketch;
mod target;

pub use difference_rule::DifferenceRule;
pub use measure_rule::{MeasureRule, Statistic};
pub use replications::{Assessment, Doubt, FEWEST_REPLICATIONS, Replication, Standing, assess, unevenness};
pub use target::DEFAULT_RELATIVE;
