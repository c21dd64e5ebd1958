//! Positions in a trace, and sets of them.

use std::cmp::Ordering;

use crate::semantics::plan::TIE;

/// An instant and a place among its states, or the open stretch of time that follows it.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub time: f64,
    /// A time that was moved by a bound is rounded, and equals any that is this close.
    slack: f32,
    place: u32,
}

const AFTER: u32 = u32::MAX;

impl Position {
    pub const START: Position = Position::at(0.0, 0);
    pub const END: Position = Position::after(f64::INFINITY);

    pub const fn at(time: f64, place: u32) -> Self {
        Self { time, slack: 0.0, place }
    }

    /// Just after every state of an instant.
    pub const fn after(time: f64) -> Self {
        Self::at(time, AFTER)
    }

    /// The end of a span that stops with this position. The stretch after an instant has no first position to stop
    /// with.
    pub fn next(self) -> Self {
        Self { place: self.place.saturating_add(1), ..self }
    }

    /// The start of the instant `delay` from this one, or with `after` the end of it.
    pub fn moved(self, delay: f64, after: bool) -> Self {
        if self.time == f64::INFINITY {
            return self;
        } else if delay == f64::INFINITY {
            return Self::END;
        }
        let time = self.time + delay;
        Self { time, slack: self.slack.max((TIE * time.max(self.time)) as f32), place: if after { AFTER } else { 0 } }
    }

    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    pub fn max(self, other: Self) -> Self {
        if other > self { other } else { self }
    }
}

impl PartialOrd for Position {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if (self.time - other.time).abs() > f64::from(self.slack.max(other.slack)) {
            self.time.partial_cmp(&other.time)
        } else {
            Some(self.place.cmp(&other.place))
        }
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

/// From the first position up to, and not including, the second.
pub type Span = (Position, Position);

/// A set of positions, as spans that are in order and do not touch.
#[derive(Clone, Default)]
pub struct Spans(pub Vec<Span>);

impl Spans {
    /// Adds a span that starts no earlier than the last one.
    #[inline(always)]
    pub fn push(&mut self, start: Position, end: Position) {
        match self.0.last_mut() {
            _ if start >= end => {}
            Some(last) if start <= last.1 => *last = (last.0.min(start), last.1.max(end)),
            _ => self.0.push((start, end)),
        }
    }

    /// Adds spans in any order.
    pub fn extend_unordered(&mut self, spans: &mut [Span]) {
        spans.sort_by(|(a, _), (b, _)| a.time.total_cmp(&b.time).then(a.place.cmp(&b.place)));
        spans.iter().for_each(|&(start, end)| self.push(start, end));
    }

    /// Adds the positions from `from` on that are not in `other`.
    pub fn extend_complement(&mut self, other: &Spans, mut from: Position) {
        for &(start, end) in &other.0 {
            self.push(from, start);
            from = from.max(end);
        }
        self.push(from, Position::END);
    }

    /// The parts of the spans that lie within `window`.
    pub fn within(&self, window: Span) -> impl Iterator<Item = Span> {
        let rest = &self.0[self.0.partition_point(|&(_, end)| end <= window.0)..];
        let clipped = rest.iter().map(move |&(start, end)| (start.max(window.0), end.min(window.1)));
        clipped.take_while(|(start, end)| start < end)
    }

    /// The first position from `from` on that is not in the set.
    pub fn run_from(&self, from: Position) -> Position {
        self.0.first().filter(|&&(start, _)| start <= from).map_or(from, |&(_, end)| end)
    }
}

/// The positions from which some position of `goal` lies between `from` and `to` later.
pub fn reaching((start, end): Span, from: f64, to: f64) -> Span {
    (start.moved(-to, start.place == AFTER), if from == 0.0 { end } else { end.moved(-from, end.place != 0) })
}
