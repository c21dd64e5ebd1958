//! Takes a measure of a trace. Between two changes a value is a polynomial, so extrema and integrals are exact.

use super::Position;
use crate::ir::{Measure, Summary};
use crate::semantics::Curve;
use crate::semantics::plan::TIE;

/// A value at an instant, and how it moves from then on.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub at: f64,
    pub curve: Curve,
}

/// Whether `a` is earlier than `b`, and does not tie with it.
pub fn is_before(a: f64, b: f64) -> bool {
    a * (1.0 + TIE) < b
}

pub struct Meter<F> {
    pub measure: Measure,
    /// Since when the piece holds, or there is a fault in its place.
    current: Option<(f64, Result<(), F>)>,
    piece: Piece,
    total: f64,
    observations: Vec<f64>,
    fault: Option<F>,
}

impl<F: Clone> Meter<F> {
    pub fn new(measure: Measure) -> Self {
        Self { measure, current: None, piece: Piece::default(), total: 0.0, observations: Vec::new(), fault: None }
    }

    pub fn reset(&mut self) {
        self.observations.clear();
        (self.current, self.fault) = (None, None);
        self.total = match self.measure.summary {
            Summary::Max => f64::NEG_INFINITY,
            Summary::Min => f64::INFINITY,
            _ => 0.0,
        };
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.observations[..])
    }

    pub fn note_observation(&mut self, name: usize, time: f64, value: f64) {
        let Measure { summary, from, to } = self.measure;
        if summary == Summary::Each(name) && !is_before(time, from) && !is_before(to, time) {
            self.observations.push(value);
        }
    }

    /// Notes the value from this position on. A fault counts only if the measure needs the value there.
    #[inline]
    pub fn note(&mut self, position: Position, value: Result<(f64, &Curve), F>) {
        if !is_before(self.measure.to, position.time) {
            self.close(position.time, position > Position::at(position.time, 0));
            self.current =
                Some((position.time, value.map(|(at, curve)| (self.piece.at, self.piece.curve) = (at, *curve))));
        }
    }

    /// Accounts for the current value up to `end`. With `reaches_end`, the first state at that time still has it.
    fn close(&mut self, end: f64, reaches_end: bool) {
        let (Measure { summary, from, to }, Some((start, value))) = (self.measure, &self.current) else { return };
        let (low, high) = (start.max(from), end.min(to));
        let state_counts = !is_before(*start, from);
        let stretch_counts =
            *start < end && is_before(*start, to) && (is_before(from, end) || (reaches_end && !is_before(end, from)));
        let counts = match summary {
            Summary::Max | Summary::Min => state_counts || stretch_counts,
            Summary::Integral | Summary::Average => low < high && (value.is_ok() || is_before(low, high)),
            _ => end == f64::INFINITY,
        };
        let Piece { at, curve } = match value {
            _ if !counts => return,
            Ok(()) => &self.piece,
            Err(fault) => {
                self.fault.get_or_insert(fault.clone());
                return;
            }
        };
        let length = (high - low).max(0.0);
        let curve = if low == *start { curve } else { &curve.shifted(low - start) };
        self.total = match summary {
            Summary::Integral => self.total + curve.area(length),
            Summary::Average => self.total + curve.area(length) / (to - from),
            Summary::Max | Summary::Min => {
                let (least, greatest) = if stretch_counts { curve.range(length) } else { (*at, *at) };
                let values = [least, greatest, if state_counts { *at } else { least }];
                let extreme = |a: f64, b: f64| if summary == Summary::Max { a.max(b) } else { a.min(b) };
                values.into_iter().fold(self.total, extreme)
            }
            _ if state_counts => *at,
            _ => curve.c[0],
        };
    }

    /// The trace's one value, or its observations, once all of the measure's time lies before `frontier`.
    pub fn judge(&mut self, frontier: Position) -> Result<Option<&[f64]>, F> {
        let complete = Position::START.moved(self.measure.to, true) <= frontier;
        if complete {
            self.close(f64::INFINITY, false);
        }
        let values = if matches!(self.measure.summary, Summary::Each(_)) {
            &self.observations
        } else {
            std::slice::from_ref(&self.total)
        };
        self.fault.clone().map_or(Ok(complete.then_some(values)), Err)
    }
}
