//! The plots of a check, a comparison and a search for a threshold.

use super::{panel_height, requirement, value_axis};
use crate::report::figure::{Axis, Figure, Mark, Panel, Pen, Scale, Series};
use crate::report::text::{Estimate, distinct, percent};
use crate::run::{Comparison, PropertyResult, Report, Solution};
use crate::stats::Verdict;

/// The most intervals in one panel.
const MOST_ROWS: usize = 12;

/// The legend's name and the pen for each verdict.
const VERDICTS: [(Option<Verdict>, &str, Pen); 4] = [
    (Some(Verdict::Holds), "holds", Pen::BLUE),
    (Some(Verdict::Violated), "violated", Pen::RED),
    (Some(Verdict::Undecided), "undecided", Pen::GREY),
    (None, "", Pen::nth(6)),
];

/// A series for each verdict that occurs.
fn by_verdict<const N: usize>(marks: &[(Option<Verdict>, [Mark; N])]) -> Vec<Series> {
    let series = VERDICTS.into_iter().map(|(verdict, name, pen)| {
        let marks = marks.iter().filter(|marks| marks.0 == verdict).flat_map(|marks| marks.1.clone());
        Series::new(name, pen, marks.collect::<Vec<_>>())
    });
    series.filter(|series| !series.marks.is_empty()).collect()
}

fn lying(estimate: Estimate, y: f64) -> [Mark; 2] {
    [Mark::Whisker((estimate.lower, y), (estimate.upper, y)), Mark::Dots(vec![(estimate.value.unwrap_or(f64::NAN), y)])]
}

pub fn standing(estimate: Estimate, x: f64) -> [Mark; 2] {
    [Mark::Whisker((x, estimate.lower), (x, estimate.upper)), Mark::Dots(vec![(x, estimate.value.unwrap_or(f64::NAN))])]
}

/// A panel with a row for each name, the first on top.
fn rows_panel<'a>(x: Axis, names: impl DoubleEndedIterator<Item = &'a String>, series: Vec<Series>) -> Panel {
    let names: Vec<_> = names.rev().cloned().collect();
    let height = 14.0 + 30.0 * names.len() as f64;
    Panel { x, y: Axis::new("", Scale::Categories(names)), height, series, ..Panel::default() }
}

/// The verdicts of properties that have no estimate, each at a place along `x`.
pub fn of_verdicts(x: Axis, results: &[(f64, &PropertyResult)]) -> Option<Panel> {
    let names = distinct(results.iter().map(|(_, result)| &result.property));
    let row =
        |result: &PropertyResult| names.iter().rev().position(|name| **name == result.property).unwrap_or(0) as f64;
    let dots: Vec<_> =
        results.iter().map(|&(x, result)| (result.verdict, [Mark::Dots(vec![(x, row(result))])])).collect();
    (!names.is_empty()).then(|| rows_panel(x, names.iter().copied(), by_verdict(&dots)))
}

/// The probabilities share an axis, and each measure has its own.
pub fn of_results<'a>(
    results: impl Iterator<Item = &'a PropertyResult>,
    title: String,
    captions: Vec<String>,
) -> Figure {
    let (proved, sampled): (Vec<_>, Vec<_>) = results.partition(|result| result.is_exhaustive());
    let proved: Vec<_> = proved.into_iter().map(|result| (0.0, result)).collect();
    let verdicts = of_verdicts(Axis::new("", Scale::Categories(vec!["on every behaviour".to_owned()])), &proved);
    let (probabilities, measures): (Vec<_>, Vec<_>) =
        sampled.into_iter().partition(|result| result.successes.is_some());
    let panel = |results: &[&PropertyResult]| {
        let rows = || results.iter().rev().zip((0..).map(f64::from));
        let mut series =
            by_verdict(&rows().map(|(&result, y)| (result.verdict, lying(result.into(), y))).collect::<Vec<_>>());
        let bounds: Vec<_> = rows().filter_map(|(result, y)| Some((requirement(&result.formula)?.1, y))).collect();
        if !bounds.is_empty() {
            series.push(Series::new("required", Pen::ORANGE, [Mark::Bounds(bounds)]));
        }
        rows_panel(value_axis(results.iter().copied()), results.iter().map(|result| &result.property), series)
    };
    let panels = probabilities.chunks(MOST_ROWS).chain(measures.chunks(1)).map(panel).chain(verdicts).collect();
    Figure { title, captions, panels, shared_x: false }
}

impl Report {
    /// Each property's estimate and interval, or its verdict. If nothing was sampled, the timing diagram of the first
    /// counterexample takes their place.
    pub fn plot(&self) -> Figure {
        if self.results.iter().all(PropertyResult::is_exhaustive) {
            let mut violated = self.results.iter().filter(|result| result.verdict == Some(Verdict::Violated));
            return match violated.find_map(PropertyResult::behaviour) {
                Some((title, behaviour)) => behaviour.plot(&title),
                None => of_results(self.results.iter(), "Verdicts".to_owned(), Vec::new()),
            };
        }
        of_results(self.results.iter(), format!("Estimates with {} intervals", percent(self.confidence)), Vec::new())
    }
}

impl Comparison {
    /// The interval for B minus A of each property, beside zero.
    pub fn plot(&self) -> Figure {
        let panels = self.results.iter().map(|result| {
            let series = vec![
                Series::new("", Pen::GREY, [Mark::Upright(0.0)]),
                Series::new("", Pen::BLUE, lying(result.into(), 0.0)),
            ];
            let panel = rows_panel(Axis::new("B − A", Scale::Linear), [&result.property].into_iter(), series);
            Panel { title: format!("{}: {}", result.conclusion(), Estimate::from(result)), ..panel }
        });
        let title = format!("B minus A, with {} intervals", percent(self.confidence));
        Figure { title, captions: self.designs().into(), panels: panels.collect(), shared_x: false }
    }
}

impl Solution {
    /// The interval of each test, the probability that is required, and the bracket.
    pub fn plot(&self) -> Figure {
        let [bracket] = &self.results;
        let tests = bracket.tests.iter().filter_map(|row| Some((row.values.first()?.parse().ok()?, &row.result)));
        let tests: Vec<(f64, _)> = tests.collect();
        let panel = |title: &str, tests: &[(f64, &PropertyResult)], height| {
            let marks: Vec<_> = tests.iter().map(|&(x, result)| (result.verdict, standing(result.into(), x))).collect();
            let mut series = vec![
                Series::new("bracket", Pen::ORANGE, [Mark::Span(bracket.lower, bracket.upper)]),
                Series::new(format!("required: {}", bracket.threshold), Pen::GREY, [Mark::Level(bracket.threshold)]),
            ];
            series.extend(by_verdict(&marks));
            let (x, y) = (Axis::new(&bracket.param, Scale::Linear), Axis::new("probability", Scale::Probability));
            Panel { title: title.to_owned(), x, y, height, series, heat: None }
        };
        // The last tests of a search crowd around the bracket, so they get a closer look.
        let reach = 4.0 * (bracket.upper - bracket.lower);
        let near: Vec<_> = tests.iter().copied().filter(|(x, _)| (x - bracket.estimate).abs() <= reach).collect();
        let panels = if near.len() > 1 && tests.iter().any(|(x, _)| (x - bracket.estimate).abs() > 3.0 * reach) {
            vec![panel("All tests", &tests, panel_height(2)), panel("Near the bracket", &near, panel_height(2))]
        } else {
            vec![panel("", &tests, panel_height(1))]
        };
        let title =
            format!("Where {} {} to hold", bracket.property, if bracket.holds_above { "starts" } else { "ceases" });
        Figure { title, captions: vec![format!("It {}.", self.conclusion())], panels, shared_x: false }
    }
}
