//! Results as people read them.

mod table;

use std::fmt;

use crate::diag::Number;
use crate::run::{PropertyResult, Report, StopReason};
use crate::stats::IntervalKind;
use table::{Align, Table};

/// A count with its thousands set apart.
struct Count(u64);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            0..1000 => write!(f, "{}", self.0),
            _ => write!(f, "{},{:03}", Count(self.0 / 1000), self.0 % 1000),
        }
    }
}

impl PropertyResult {
    /// Enough decimals to show two digits of the interval's width.
    fn decimals(&self) -> usize {
        (2.0 - (self.upper - self.lower).log10()).clamp(4.0, 15.0) as usize
    }

    fn estimate_text(&self) -> String {
        self.estimate.map_or("-".to_owned(), |estimate| format!("{estimate:.*}", self.decimals()))
    }

    /// The ends are rounded outward, so that what is printed holds too.
    fn interval_text(&self) -> String {
        let (decimals, scale) = (self.decimals(), 10f64.powi(self.decimals() as i32));
        let (lower, upper) =
            ((self.lower * scale + 1e-6).floor() / scale, (self.upper * scale - 1e-6).ceil().abs() / scale);
        format!("[{lower:.decimals$}, {upper:.decimals$}]")
    }
}

/// The name, the estimate and the interval, on one line.
impl fmt::Display for PropertyResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {} {}", self.property, self.estimate_text(), self.interval_text())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let credible = self.results.iter().all(|result| result.interval == IntervalKind::Credible);
        let level = format!("{}% {}interval", Number(100.0 * self.confidence), if credible { "credible " } else { "" });
        let mut table = Table::new(&self.results);
        table.column("property", Align::Left, |result| Some(result.property.clone()));
        table.column("verdict", Align::Left, |result| result.verdict.map(|verdict| verdict.to_string()));
        table.column("probability", Align::Right, |result| Some(result.estimate_text()));
        table.column(&level, Align::Left, |result| Some(result.interval_text()));
        table.column("traces", Align::Right, |result| Some(Count(result.samples).to_string()));
        table.column("first failure", Align::Left, |result| {
            result
                .first_failure
                .map(|failure| format!("trace {} at time {}", failure.trace, Number(failure.time).short()))
        });
        writeln!(f, "{table}")?;
        for result in self.results.iter().filter(|result| result.complete) {
            result.note.iter().try_for_each(|note| writeln!(f, "{}: {note}", result.property))?;
        }
        if let Some(stopped) = &self.stopped {
            let cause = if stopped.reason == StopReason::TraceLimit { "a trace met a limit" } else { &stopped.message };
            writeln!(f, "Stopped early: {cause}. The intervals are wider than asked, and valid.")?;
        }
        let plural = if self.traces == 1 { "" } else { "s" };
        write!(
            f,
            "{} trace{plural}, {} events, {:.2} s, seed {}",
            Count(self.traces),
            Count(self.events),
            self.seconds,
            self.seed
        )
    }
}
