//! Keeps a table of values along a trace, such that straight lines between its rows follow the flows.

use super::meter::{Piece, is_before};
use crate::semantics::Curve;

/// Where something curves, rows are added at this many evenly spaced times.
const GRID: f64 = 2000.0;

#[derive(Default)]
pub struct Recorder {
    pub until: f64,
    pub times: Vec<f64>,
    pub columns: Vec<Vec<f64>>,
    /// Each column's value since this time.
    current: Vec<(f64, Piece)>,
    /// The time of the changes that have no row yet.
    changed_at: Option<f64>,
}

impl Recorder {
    pub fn new(columns: usize, until: f64) -> Self {
        let unknown = (0.0, Piece { at: f64::NAN, curve: Curve::line(f64::NAN, 0.0) });
        Self {
            until,
            times: Vec::new(),
            columns: vec![Vec::new(); columns],
            current: vec![unknown; columns],
            changed_at: None,
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.times[..]) * (self.columns.len() + 1)
    }

    /// Notes a column's value from `time` on, or that it has none.
    pub fn note(&mut self, column: usize, time: f64, value: Option<Piece>) {
        let piece = value.unwrap_or(Piece { at: f64::NAN, curve: Curve::line(f64::NAN, 0.0) });
        let old = self.current[column].1.curve;
        if is_before(self.until, time) || (old.is_constant() && old == piece.curve && piece.at == old.c[0]) {
            return;
        }
        let time = time.min(self.until);
        if self.changed_at.replace(time).is_none() && !self.times.is_empty() {
            self.advance(time);
        }
        self.current[column] = (time, piece);
    }

    /// Ends a state: writes what was noted of it.
    pub fn commit(&mut self) {
        if let Some(time) = self.changed_at.take() {
            self.write(time, true);
            if is_before(time, self.until) {
                self.write(time, false);
            }
        }
    }

    /// Writes the rows up to `end`.
    pub fn advance(&mut self, end: f64) {
        let last = self.times.last().copied();
        if let Some(last) = last.filter(|_| self.current.iter().any(|(_, piece)| piece.curve.len > 2)) {
            let grid = ((last / self.until * GRID) as u32 + 1..).map(|point| self.until * f64::from(point) / GRID);
            grid.take_while(|&time| is_before(time, end))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|time| self.write(time, false));
        }
        if last.is_none_or(|last| is_before(last, end)) {
            self.write(end, false);
        }
    }

    /// Adds a row, unless it only repeats the last: for the `instant` itself, or else for just around it.
    fn write(&mut self, time: f64, instant: bool) {
        let value = |(start, piece): &(f64, Piece)| {
            if instant && *start == time { piece.at } else { piece.curve.probe(time - start).0 }
        };
        let repeats = |column: &[f64], now: &(f64, Piece)| {
            let (a, b, before) = (column[column.len() - 1], value(now), column[column.len().saturating_sub(2)]);
            // The steps of a curve join only to within the error of integration.
            let gap = if now.1.curve.len > 2 { 1e-9 * a.abs().max(before.abs()) } else { 1e-12 * a.abs() };
            a == b || ((a - b).abs() <= gap && gap.is_finite()) || (a.is_nan() && b.is_nan())
        };
        if self.times.last() == Some(&time)
            && self.columns.iter().zip(&self.current).all(|(column, now)| repeats(column, now))
        {
            self.columns.iter_mut().for_each(|column| _ = column.pop());
        } else {
            self.times.push(time);
        }
        self.columns.iter_mut().zip(&self.current).for_each(|(column, now)| column.push(value(now)));
    }
}
