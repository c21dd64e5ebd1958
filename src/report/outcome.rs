//! What the results of check, sweep, solve and compare have in common.

use std::fmt;

use super::html::{Page, Provenance};
use super::junit::{self, Case};
use super::summary::{Row, rows};
use super::text::{Estimate, distinct};
use super::{Figure, SweepPlot};
use crate::run::{Comparison, Error, Refusal, Report, Solution, StopReason, Stopped, Sweep};
use crate::stats::Verdict;

/// The result of a check or a study. It displays as a table.
pub trait Outcome: fmt::Display {
    /// The command line's exit code: 130 if interrupted, else 2 if a property was refused, else 1 if a requirement is
    /// violated, else 3 if one is undecided, an estimate is lacking or a limit was met, else 0. A solution or a
    /// comparison has no verdicts.
    fn exit_code(&self) -> u8;

    /// The properties that were left out, since they cannot be answered.
    fn refused(&self) -> &[Refusal];

    /// One self-contained page: the results, their plots, a failing trace, the model, and how to get them again.
    fn html(&self, provenance: &Provenance) -> Result<String, Error>;

    /// JUnit XML with a test case for each property and point. A violated requirement is a failure, and an undecided
    /// or unfinished answer is an error.
    fn junit(&self) -> String;
}

/// What differs between the outcomes, besides their summaries.
struct Parts<'a> {
    command: &'static str,
    /// The name and the text of each property.
    formulas: Vec<(&'a str, &'a str)>,
    cases: Vec<Case>,
}

impl<'a> Parts<'a> {
    fn of_rows(command: &'static str, params: &[String], rows: &[Row<'a>]) -> Self {
        Self {
            command,
            formulas: distinct(rows.iter().map(|row| (&*row.1.property, &*row.1.formula))),
            cases: rows.iter().map(|&row| Case::of_row(params, row)).collect(),
        }
    }

    fn exit_code(&self, stopped: &Option<Stopped>, refused: &[Refusal]) -> u8 {
        let any = |verdict| self.cases.iter().any(|case| case.verdict == Some(verdict));
        match stopped {
            Some(Stopped { reason: StopReason::Interrupted, .. }) => 130,
            _ if !refused.is_empty() => 2,
            _ if any(Verdict::Violated) => 1,
            None if !any(Verdict::Undecided) && self.cases.iter().all(|case| case.complete) => 0,
            _ => 3,
        }
    }
}

impl Report {
    fn parts(&self) -> Parts<'_> {
        Parts::of_rows("check", &[], &self.rows())
    }

    /// Verdicts need no picture, and timing diagrams stand beside their tables.
    fn figures(&self) -> Vec<Result<Figure, Error>> {
        self.results.iter().any(|result| !result.is_exhaustive()).then(|| Ok(self.plot())).into_iter().collect()
    }
}

impl Sweep {
    fn parts(&self) -> Parts<'_> {
        Parts::of_rows("sweep", &self.table.params, &rows(&self.table.results))
    }

    fn figures(&self) -> Vec<Result<Figure, Error>> {
        let estimated =
            self.table.results.iter().any(|row| row.result.successes.is_some() && row.result.verdict.is_none());
        let traces =
            (estimated && self.precision.samples.is_none()).then(|| SweepPlot::Traces(vec![self.precision.clone()]));
        [SweepPlot::Estimates].into_iter().chain(traces).map(|kind| self.table.plot(kind)).collect()
    }
}

impl Solution {
    fn parts(&self) -> Parts<'_> {
        let [bracket] = &self.results;
        let name = format!("{} [{}]", bracket.property, bracket.param);
        let case = Case { name, verdict: None, complete: self.stopped.is_none(), text: self.conclusion() };
        Parts { command: "solve", formulas: vec![(&bracket.property, &bracket.formula)], cases: vec![case] }
    }
}

impl Comparison {
    fn parts(&self) -> Parts<'_> {
        let cases = self.results.iter().map(|result| Case {
            name: result.property.clone(),
            verdict: None,
            complete: self.stopped.is_none() && result.estimate.is_some(),
            text: format!("B - A = {}: {}", Estimate::from(result), result.conclusion()),
        });
        let formulas = self.results.iter().map(|result| (&*result.property, &*result.formula)).collect();
        Parts { command: "compare", formulas, cases: cases.collect() }
    }
}

macro_rules! outcome {
    ($kind:ty, $figures:expr $(, $refused:ident)?) => {
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.summary().fmt(f)
            }
        }

        impl Outcome for $kind {
            fn exit_code(&self) -> u8 {
                self.parts().exit_code(&self.stopped, self.refused())
            }

            fn refused(&self) -> &[Refusal] {
                [$(&self.$refused[..],)? &[]][0]
            }

            fn html(&self, provenance: &Provenance) -> Result<String, Error> {
                let (Parts { command, formulas, cases }, figures) = (self.parts(), $figures(self));
                let (summary, seed, stopped) = (self.summary(), self.seed, self.stopped.as_ref());
                Page { command, summary, formulas, cases, figures, seed, stopped, provenance }.render()
            }

            fn junit(&self) -> String {
                let Parts { command, mut cases, .. } = self.parts();
                cases.extend(self.refused().iter().map(Case::refused));
                junit::document(command, cases, self.stopped.as_ref(), Some(self.seed), self.seconds)
            }
        }
    };
}

outcome!(Report, Report::figures, refused);
outcome!(Sweep, Sweep::figures, refused);
outcome!(Solution, |solution: &Solution| vec![Ok(solution.plot())]);
outcome!(Comparison, |comparison: &Comparison| vec![Ok(comparison.plot())], refused);
