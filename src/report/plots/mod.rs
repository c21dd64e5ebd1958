//! What each kind of result shows as a figure.

mod intervals;
mod sweep;
mod timing;
mod trace;
mod trace_counts;

use super::Figure;
use super::figure::{Axis, Mark, Pen, Scale, Series};
use crate::run::{Error, PropertyResult, SweepTable};
use crate::stats::Precision;

/// The plots of a sweep.
#[derive(Clone, Debug, PartialEq)]
pub enum SweepPlot {
    /// Against one varied param, curves with their intervals. Against two, a heat map for each property, and with
    /// more, a heat map for each setting of the others. A param with a single value does not count.
    Estimates,
    /// The traces needed against the probability found, over the exact expected curve of each of these rules.
    Traces(Vec<Precision>),
}

impl SweepTable {
    /// The half-width that the estimated probabilities were sampled to, if their intervals all show the same.
    pub fn half_width(&self) -> Option<f64> {
        let results = self.results.iter().map(|row| &row.result);
        let estimates = results.filter(|result| result.successes.is_some() && result.verdict.is_none());
        let mut widths = estimates.map(|result| ((result.upper - result.lower) / 2.0 * 1e9).round() / 1e9);
        widths.next().filter(|&first| first > 0.0 && first < 0.5 && widths.all(|width| width == first))
    }

    /// A plot of the rows, or why they have none of this kind.
    pub fn plot(&self, kind: SweepPlot) -> Result<Figure, Error> {
        if self.results.iter().any(|row| row.values.len() != self.params.len()) {
            return Err(Error::refusal("each row of a sweep needs one value for each param"));
        }
        match kind {
            SweepPlot::Estimates => sweep::estimates(self),
            SweepPlot::Traces(rules) => trace_counts::plot(self, &rules),
        }
    }
}

/// The height of a panel when a figure has this many.
fn panel_height(panels: usize) -> f64 {
    if panels == 1 { 400.0 } else { 250.0 }
}

/// The axis for the estimates of some results, which are all probabilities or all of one measure.
fn value_axis<'a>(results: impl Iterator<Item = &'a PropertyResult> + Clone) -> Axis {
    let probability = results.clone().any(|result| result.successes.is_some());
    let (label, plain) = if probability { ("probability", Scale::Probability) } else { ("estimate", Scale::Linear) };
    // A logarithm would magnify estimates that cannot be told from zero.
    let values = results.filter_map(|result| if result.lower > 0.0 { result.estimate } else { Some(0.0) });
    Axis::new(label, Scale::suiting(values, 1000.0, plain))
}

/// The comparison and the bound of a requirement such as `P>=0.9 [ ... ]`.
fn requirement(formula: &str) -> Option<(&str, f64)> {
    let bound = formula.trim().strip_prefix('P')?.split('[').next()?.trim();
    let (comparison, number) = bound.split_at(bound.find(|c| !matches!(c, '<' | '>' | '='))?);
    Some((comparison, number.trim().parse().ok()?))
}

/// The dashed line at the bound of a requirement.
fn required(formula: &str, pen: Pen) -> Option<Series> {
    let (comparison, bound) = requirement(formula)?;
    Some(Series::new(format!("required: {comparison} {bound}"), pen, [Mark::Level(bound)]))
}
