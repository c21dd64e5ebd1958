//! One trace, as panels over one axis of time.

use crate::report::figure::{Axis, Figure, Mark, Panel, Pen, Point, Scale, Series};
use crate::report::text::counted;
use crate::report::trace::LOSSES;
use crate::run::{Column, ColumnKind, Trace};

/// At least as many as a panel has pixels across.
const SLICES: f64 = 1600.0;
/// With more numbers than this, those of a kind share panels.
const MOST_SEPARATE: usize = 8;
/// The most panels for modes and other named values.
const MOST_LABELLED: usize = 8;

impl Trace {
    /// Stacked panels for the signals, variables, counts and modes, with lost messages and failures marked.
    pub fn plot(&self) -> Figure {
        let (labelled, numbers): (Vec<_>, Vec<_>) = self.columns.iter().partition(|column| !column.labels.is_empty());
        let mut panels: Vec<_> = self.events().into_iter().collect();
        let kinds = [
            (ColumnKind::Signal, "signals"),
            (ColumnKind::Variable, "variables"),
            (ColumnKind::Count, "counts"),
            (ColumnKind::Mode, "modes"),
        ];
        for (kind, name) in kinds {
            let columns: Vec<_> = numbers.iter().copied().filter(|column| column.kind == kind).collect();
            let crowded = kind == ColumnKind::Count || numbers.len() > MOST_SEPARATE;
            let groups =
                columns.chunk_by(|a, b| crowded || are_alike(a, b)).flat_map(|group| group.chunks(Pen::DISTINCT));
            let height = |group: &[&Column]| if self.columns.len() <= 2 || group.len() > 1 { 220.0 } else { 120.0 };
            panels.extend(groups.map(|group| self.panel(name, group, height(group))));
        }
        let (shown, hidden) = labelled.split_at(labelled.len().min(MOST_LABELLED));
        panels.extend(shown.iter().map(|&column| self.panel("", &[column], rows_height(column.labels.len()))));

        let failures: Vec<_> = self.failures().map(|finding| Mark::Upright(finding.time)).collect();
        let ends: Vec<_> = self.times.first().into_iter().chain(self.times.last()).copied().collect();
        for panel in &mut panels {
            panel.x = Axis::new("time", Scale::Linear).including(ends.clone());
        }
        for panel in panels.iter_mut().filter(|panel| !panel.title.is_empty()) {
            panel.series.push(Series::new("", Pen::RED, failures.clone()));
        }
        let mut captions = Vec::new();
        captions.extend(self.error.as_ref().map(|_| "A fault or a limit ended it early.".to_owned()));
        if !hidden.is_empty() {
            captions.push(format!(
                "Left out for lack of room: {} of named values.",
                counted(hidden.len() as u64, "column")
            ));
        }
        Figure { title: format!("Trace {} of seed {}", self.trace, self.seed), captions, panels, shared_x: true }
    }

    fn panel(&self, kind: &str, columns: &[&Column], height: f64) -> Panel {
        let alone = columns.len() == 1;
        let series = columns.iter().enumerate().map(|(index, column)| {
            Series::new(
                if alone { "" } else { &column.name },
                Pen::nth(index),
                [Mark::Line(self.thinned(&column.values))],
            )
        });
        let whole =
            || columns.iter().flat_map(|column| &column.values).all(|value| value.is_nan() || value.fract() == 0.0);
        let scale = match &columns[0].labels[..] {
            [] if whole() => Scale::Whole,
            [] => Scale::Linear,
            labels => Scale::Categories(labels.to_vec()),
        };
        let title = if alone { &columns[0].name } else { kind }.to_owned();
        Panel { title, y: Axis::new("", scale), height, series: series.collect(), ..Panel::default() }
    }

    /// A row for each failed property and each way of losing a message.
    fn events(&self) -> Option<Panel> {
        let (mut names, mut series) = (Vec::new(), Vec::new());
        for kind in LOSSES.into_iter().rev() {
            let mut ticks: Vec<Point> = self.times_of(kind).map(|time| (time, names.len() as f64)).collect();
            ticks.dedup_by_key(|tick| self.slice(tick.0));
            if !ticks.is_empty() {
                series.push(Series::new("", Pen::GREY, [Mark::Ticks(ticks)]));
                names.push(format!("{} messages", kind.name()));
            }
        }
        for finding in self.findings.iter().rev().filter(|finding| finding.failed) {
            let point = (finding.time, names.len() as f64);
            series.push(Series::new("", Pen::RED, [Mark::Dots(vec![point]), Mark::Note(point, finding.text())]));
            names.push(finding.property.clone());
        }
        let height = rows_height(names.len());
        (!names.is_empty()).then(|| Panel {
            y: Axis::new("", Scale::Categories(names)),
            height,
            series,
            ..Panel::default()
        })
    }

    fn slice(&self, time: f64) -> i64 {
        let (start, end) = (self.times.first().unwrap_or(&0.0), self.times.last().unwrap_or(&0.0));
        ((time - start) / (end - start) * SLICES) as i64
    }

    /// Keeps the ends, the extremes and one gap of each slice of time, which looks the same as the whole line.
    fn thinned(&self, values: &[f64]) -> Vec<Point> {
        let (mut points, mut rest) = (Vec::new(), values);
        for times in self.times[..self.times.len().min(values.len())].chunk_by(|&a, &b| self.slice(a) == self.slice(b))
        {
            let values = rest.split_off(..times.len()).unwrap_or_default();
            let finite = || (0..values.len()).filter(|&row| values[row].is_finite());
            let order = |&a: &usize, &b: &usize| values[a].total_cmp(&values[b]);
            let gap = values.iter().position(|value| !value.is_finite());
            let rows = [Some(0), finite().min_by(order), finite().max_by(order), gap, Some(values.len() - 1)];
            let mut rows: Vec<_> = rows.into_iter().flatten().collect();
            rows.sort_unstable();
            rows.dedup();
            points.extend(rows.into_iter().map(|row| (times[row], values[row])));
        }
        points
    }
}

/// Whether two quantities cover much the same range, so that one axis serves both and shows how they differ.
fn are_alike(a: &Column, b: &Column) -> bool {
    let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|column| {
        column
            .values
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)))
    });
    a_high.min(b_high) - a_low.max(b_low) > 0.5 * (a_high.max(b_high) - a_low.min(b_low))
}

fn rows_height(rows: usize) -> f64 {
    (6.0 + 20.0 * rows as f64).min(400.0)
}
