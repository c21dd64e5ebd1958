//! A sweep's estimates against its params.

use std::collections::HashMap;

use super::intervals::{of_results, of_verdicts, standing};
use super::{panel_height, required, value_axis};
use crate::report::figure::{Axis, Cell, Figure, Heat, MOST_PANELS, Mark, Panel, Pen, Scale, Series};
use crate::report::text::{VERDICTS, distinct, exponent, point, to_place};
use crate::run::{Error, PropertyResult, SweepRow, SweepTable};
use crate::stats::Verdict;

/// The values that a param takes.
struct Param<'a> {
    name: &'a String,
    column: usize,
    /// Rising if they are all numbers, and otherwise as they were given.
    values: Vec<&'a String>,
    ranks: HashMap<&'a String, usize>,
    /// The same as numbers, if they all are.
    numbers: Option<Vec<f64>>,
}

impl<'a> Param<'a> {
    fn new(table: &'a SweepTable, column: usize) -> Self {
        let mut values = distinct(table.results.iter().map(|row| &row.values[column]));
        let number = |value: &'a String| {
            let (above, below) = value.split_once('/').unwrap_or((value, "1"));
            let quotient = above.trim().parse::<f64>().ok()? / below.trim().parse::<f64>().ok()?;
            quotient.is_finite().then_some((quotient, value))
        };
        let numbers = values.iter().copied().map(number).collect::<Option<Vec<_>>>().map(|mut pairs| {
            pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
            values = pairs.iter().map(|pair| pair.1).collect();
            pairs.iter().map(|pair| pair.0).collect()
        });
        let ranks = values.iter().copied().zip(0..).collect();
        Self { name: &table.params[column], column, values, ranks, numbers }
    }

    fn rank(&self, row: &SweepRow) -> usize {
        self.ranks[&row.values[self.column]]
    }

    fn axis(&self) -> Axis {
        let Some(numbers) = &self.numbers else { return self.categories() };
        let plain = if numbers.iter().all(|x| x.fract() == 0.0) { Scale::Whole } else { Scale::Linear };
        Axis::new(self.name, Scale::suiting(numbers.iter().copied(), 100.0, plain))
    }

    fn categories(&self) -> Axis {
        Axis::new(self.name, Scale::Categories(self.values.iter().copied().cloned().collect()))
    }
}

/// The rows that share each key, in order of first appearance.
pub fn grouped<'a, K: Eq + std::hash::Hash>(
    rows: impl IntoIterator<Item = &'a SweepRow>,
    key: impl Fn(&'a SweepRow) -> K,
) -> Vec<Vec<&'a SweepRow>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::new());
    for row in rows {
        let place = *places.entry(key(row)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(row);
    }
    groups
}

pub fn estimates(table: &SweepTable) -> Result<Figure, Error> {
    if table.results.is_empty() {
        return Err(Error::refusal("the sweep has no rows to plot"));
    }
    let params = (0..table.params.len()).map(|column| Param::new(table, column));
    let (varied, fixed): (Vec<_>, Vec<_>) = params.partition(|param| param.values.len() > 1);
    let fixed = point(fixed.iter().map(|param| (param.name, param.values[0])));
    let mut captions: Vec<_> = (!fixed.is_empty()).then(|| format!("With {fixed}.")).into_iter().collect();
    let (proved, sampled): (Vec<_>, Vec<_>) = table.results.iter().partition(|row| row.result.is_exhaustive());
    let properties = grouped(sampled, |row| &row.result.property);
    let subject = match &properties[..] {
        [] => "Verdicts",
        [only] => &only[0].result.property,
        _ if properties.iter().all(|rows| is_probability(rows)) => "Probability",
        _ => "Estimates",
    };
    match &varied[..] {
        [] => Ok(of_results(table.results.iter().map(|row| &row.result), "Estimates with intervals".into(), captions)),
        [x] => {
            let shapes = if x.numbers.is_some() { "Bands" } else { "Bars" };
            captions.extend((!properties.is_empty()).then(|| format!("{shapes} show the intervals.")));
            let place = |row: &SweepRow| x.numbers.as_ref().map_or(x.rank(row) as f64, |numbers| numbers[x.rank(row)]);
            let verdicts =
                of_verdicts(x.axis(), &proved.iter().map(|row| (place(row), &row.result)).collect::<Vec<_>>());
            let panels = curves(x, &properties).into_iter().chain(verdicts).collect();
            Ok(Figure { title: format!("{subject} against {}", x.name), captions, panels, shared_x: true })
        }
        [x, y, others @ ..] => {
            let claims = grouped(proved, |row| &row.result.property);
            let mut panels: Vec<_> =
                properties.iter().chain(&claims).flat_map(|rows| heat_maps(x, y, others, rows)).collect();
            if let [only] = &mut panels[..] {
                only.title.clear();
            }
            if !others.is_empty() && panels.len() > MOST_PANELS {
                return Err(Error::refusal(format_args!(
                    "{} varied params would need {} heat maps, and a figure holds {MOST_PANELS}; vary fewer params or \
                     values, or ask for fewer properties",
                    varied.len(),
                    panels.len()
                )));
            }
            if table.results.iter().any(|row| row.result.verdict.is_some()) {
                captions.push("A cell with × violates its requirement, and one with ? is undecided.".to_owned());
            }
            Ok(Figure {
                title: format!("{subject} against {} and {}", x.name, y.name),
                captions,
                panels,
                shared_x: false,
            })
        }
    }
}

fn is_probability(rows: &[&SweepRow]) -> bool {
    rows.iter().any(|row| row.result.successes.is_some())
}

/// Probabilities share a panel as far as the colours reach, and each measure has its own.
fn curves(x: &Param, properties: &[Vec<&SweepRow>]) -> Vec<Panel> {
    let (probabilities, measures): (Vec<_>, Vec<_>) = properties.iter().partition(|rows| is_probability(rows));
    let groups: Vec<_> = probabilities.chunks(Pen::DISTINCT).chain(measures.chunks(1)).collect();
    let panel = |group: &&[&Vec<&SweepRow>]| {
        let mut series = Vec::new();
        for (index, rows) in group.iter().enumerate() {
            let (first, pen) = (&rows[0].result, Pen::nth(index));
            let aside = 0.4 * ((index as f64 + 0.5) / group.len() as f64 - 0.5);
            series.push(Series::new(&first.property, pen, curve(x, rows, aside)));
            series.extend(required(&first.formula, pen));
        }
        let y = value_axis(group.iter().copied().flatten().map(|row| &row.result));
        Panel { x: x.axis(), y, height: panel_height(groups.len()), series, ..Panel::default() }
    };
    groups.iter().map(panel).collect()
}

/// Among categories there is nothing to join, and the marks stand `aside` from those of other properties.
fn curve(x: &Param, rows: &[&SweepRow], aside: f64) -> Vec<Mark> {
    let mut rows: Vec<_> = rows.iter().map(|row| (x.rank(row), &row.result)).collect();
    rows.sort_by_key(|row| row.0);
    let Some(numbers) = &x.numbers else {
        return rows.iter().flat_map(|&(rank, result)| standing(result.into(), rank as f64 + aside)).collect();
    };
    let points: Vec<_> =
        rows.iter().map(|&(rank, result)| (numbers[rank], result.estimate.unwrap_or(f64::NAN))).collect();
    let band = rows.iter().map(|&(rank, result)| (numbers[rank], result.lower, result.upper)).collect();
    let dots = (points.len() <= 120).then(|| Mark::Dots(points.clone()));
    [Mark::Band(band), Mark::Line(points)].into_iter().chain(dots).collect()
}

/// One property's map for each setting of the other params, all with the same colour bar.
fn heat_maps(x: &Param, y: &Param, others: &[Param], rows: &[&SweepRow]) -> Vec<Panel> {
    let estimates = || rows.iter().filter_map(|row| row.result.estimate).filter(|estimate| estimate.is_finite());
    let ends = [estimates().fold(f64::NAN, f64::min), estimates().fold(f64::NAN, f64::max)];
    let bar = match rows[0].result.is_exhaustive() {
        true => Axis::new("", Scale::Categories(VERDICTS.map(|verdict| verdict.to_string()).into())),
        false => value_axis(rows.iter().map(|row| &row.result)).including(ends),
    };
    let setting = |row: &SweepRow| point(others.iter().map(|param| (param.name, &row.values[param.column])));
    let panel = |rows: Vec<&SweepRow>| {
        let cell = |row: &&SweepRow| {
            let rank =
                VERDICTS.iter().position(|&verdict| row.result.is_exhaustive() && row.result.verdict == Some(verdict));
            let value = row.result.estimate.or(rank.map(|rank| rank as f64)).unwrap_or(f64::NAN);
            let sign = match row.result.verdict {
                Some(Verdict::Violated) => "×",
                Some(Verdict::Undecided) => "?",
                _ => "",
            };
            Cell { at: (x.rank(row) as f64, y.rank(row) as f64), value, text: cell_text(&row.result, value), sign }
        };
        let (property, heat) =
            (&rows[0].result.property, Heat { bar: bar.clone(), cells: rows.iter().map(cell).collect() });
        Panel {
            title: if others.is_empty() { property.clone() } else { format!("{property} at {}", setting(rows[0])) },
            x: x.categories(),
            y: y.categories(),
            height: (40.0 * y.values.len() as f64).clamp(160.0, 380.0),
            series: Vec::new(),
            heat: Some(heat),
        }
    };
    grouped(rows.iter().copied(), setting).into_iter().map(panel).collect()
}

/// A probability to the place that its interval reaches, and any other value to three digits.
fn cell_text(result: &PropertyResult, value: f64) -> String {
    if result.is_exhaustive() {
        return String::new();
    }
    // A test stops after a few traces when the answer is clear, and its estimate then means little.
    if result.verdict.is_some() && result.upper - result.lower > 0.2 {
        return format!("{:.1}–{:.1}", (10.0 * result.lower).floor() / 10.0, (10.0 * result.upper).ceil() / 10.0);
    }
    if result.successes.is_some() && result.upper - result.lower >= 1e-4 {
        return to_place(value, exponent(result.upper - result.lower).min(-2), false);
    }
    let size = if value == 0.0 { 0 } else { exponent(value) };
    let scientific = !(-3..6).contains(&size);
    to_place(value, if scientific { size - 1 } else { (size - 2).max(-4) }, scientific)
}
