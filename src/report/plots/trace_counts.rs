//! The traces that a sweep needed, beside what its stopping rule is expected to need.

use super::panel_height;
use super::sweep::grouped;
use crate::diag::Number;
use crate::report::figure::{Axis, Figure, Mark, Panel, Pen, Scale, Series};
use crate::report::text::{counted, percent};
use crate::run::{Error, SweepTable};
use crate::stats::{Precision, expected_traces};

/// The points of an expected curve, less one.
const STEPS: u32 = 100;

pub fn plot(table: &SweepTable, rules: &[Precision]) -> Result<Figure, Error> {
    rules.iter().try_for_each(Precision::validate).map_err(Error::refusal)?;
    let rows: Vec<_> = table.results.iter().filter(|row| row.result.successes.is_some()).collect();
    if rows.is_empty() && !table.results.is_empty() {
        return Err(Error::refusal("trace counts are plotted against probabilities, and this sweep has only measures"));
    }
    // The curves are steepest at the ends, so the points are densest there.
    let shares = (0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS));
    let probabilities: Vec<f64> = shares.map(|share| share * share * (3.0 - 2.0 * share)).collect();

    let (mut series, mut captions) = (Vec::new(), Vec::new());
    for rule in rules {
        match expected_traces(rule, &probabilities) {
            Some(traces) => {
                let curve = Mark::Line(probabilities.iter().copied().zip(traces).collect());
                series.push(Series::new(name(rule), Pen::nth(series.len()), [curve]));
            }
            None => captions.push(format!("There is no exact curve for {}.", name(rule))),
        }
    }
    if !series.is_empty() {
        captions.insert(0, "Lines are the exact mean number of traces of each rule, and points are runs.".to_owned());
    }
    for rows in grouped(rows, |row| &row.result.property) {
        let first = &rows[0].result;
        let name = format!("{}{}", first.property, if first.verdict.is_some() { " (a test)" } else { "" });
        let points = rows.iter().filter_map(|row| Some((row.result.estimate?, row.result.samples as f64)));
        series.push(Series::new(name, Pen::nth(series.len()), [Mark::Dots(points.collect())]));
    }
    // A relative rule needs ever more traces as the probability falls.
    let relative = rules.iter().any(|rule| rule.relative.is_some());
    let (x, y) = if relative { (Scale::Log, Scale::Log) } else { (Scale::Probability, Scale::Whole) };
    let (x, y) = (Axis::new("probability found", x).including([0.0, 1.0]), Axis::new("traces", y).including([0.0]));
    let panels = vec![Panel { x, y, height: panel_height(1), series, ..Panel::default() }];
    Ok(Figure { title: "Traces needed against the probability found".to_owned(), captions, panels, shared_x: false })
}

fn name(rule: &Precision) -> String {
    let width = rule.relative.map_or_else(|| Number(rule.half_width).to_string(), percent);
    match rule.samples {
        Some(samples) => counted(samples, "trace"),
        None => format!("{} ±{width} at {}", rule.method, percent(rule.confidence)),
    }
}
