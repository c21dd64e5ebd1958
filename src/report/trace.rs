//! One trace in words.

use std::fmt;

use super::summary::Summary;
use super::table::{Align, Table};
use super::text::{Count, short};
use crate::run::{Column, Finding, LogKind, Trace};

/// The ways in which a message fails to arrive.
pub const LOSSES: [LogKind; 3] = [LogKind::Lost, LogKind::Dropped, LogKind::Expired];

impl Column {
    /// The name of a value, if it has one.
    pub(super) fn label(&self, value: f64) -> Option<&str> {
        self.labels.get(value as usize).filter(|_| value >= 0.0).map(String::as_str)
    }

    fn final_text(&self) -> String {
        match self.values.last() {
            Some(&value) if !value.is_nan() => self.label(value).map_or_else(|| short(value), str::to_owned),
            _ => "-".to_owned(),
        }
    }
}

impl Finding {
    pub(super) fn text(&self) -> String {
        let time = short(self.time);
        match (self.holds, self.value) {
            _ if self.failed => format!("failed at time {time}"),
            (Some(holds), _) => format!("{holds}, decided at time {time}"),
            (None, Some(value)) => short(value),
            (None, None) => format!("no answer by time {time}"),
        }
    }
}

impl Trace {
    pub(super) fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.failed)
    }

    pub(super) fn times_of(&self, kind: LogKind) -> impl Iterator<Item = f64> {
        self.log.iter().filter(move |entry| entry.kind == kind).map(|entry| entry.time)
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.summary().fmt(f)
    }
}

impl Trace {
    /// The final values, what the trace showed of each property, and the fate of its messages.
    pub(super) fn summary(&self) -> Summary<'_> {
        let mut table = Table::default();
        table.column("quantity", Align::Left, self.columns.iter().map(|column| Some(column.name.clone())));
        table.column("final value", Align::Right, self.columns.iter().map(|column| Some(column.final_text())));
        let mut notes: Vec<_> =
            self.findings.iter().map(|finding| format!("{}: {}", finding.property, finding.text())).collect();
        let counts = [LogKind::Sent].into_iter().chain(LOSSES).map(|kind| (kind, self.times_of(kind).count() as u64));
        let counts: Vec<_> = counts.filter(|&(kind, count)| count > 0 || kind == LogKind::Lost).collect();
        if counts.iter().any(|&(_, count)| count > 0) {
            let parts: Vec<_> =
                counts.iter().map(|&(kind, count)| format!("{} {}", Count(count), kind.name())).collect();
            notes.push(format!("Messages: {}", parts.join(", ")));
        }
        let (end, early) =
            (self.times.last().copied().unwrap_or(0.0), if self.error.is_some() { " early" } else { "" });
        let footer = format!("trace {} of seed {}, ended{early} at time {}", self.trace, self.seed, short(end));
        Summary { table, notes, behaviours: Vec::new(), footer }
    }
}
