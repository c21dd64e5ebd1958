//! Results as one self-contained page.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Figure;
use super::junit::Case;
use super::summary::Summary;
use super::table::{Align, Table};
use super::text::{Count, VERDICTS, printable, short};
use super::trace::LOSSES;
use crate::run::{Behaviour, Error, LogEntry, StopReason, Stopped, Trace};

/// Where a result came from, for its HTML page.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    /// The shell command that reproduces the result, seed included.
    pub command: String,
    /// The name and the text of each file of the model.
    pub sources: Vec<(String, String)>,
    /// A trace that counts against a property, best with its log.
    pub failing_trace: Option<Trace>,
}

/// How many entries of the log are shown up to a failure, and after it.
const LOG_WINDOW: (usize, usize) = (30, 5);

/// Of a longer counterexample, this many steps are shown at each end.
const END_ROWS: usize = 500;

pub struct Page<'a> {
    pub command: &'a str,
    pub summary: Summary<'a>,
    pub formulas: Vec<(&'a str, &'a str)>,
    pub cases: Vec<Case>,
    /// Each plot, or why there is none.
    pub figures: Vec<Result<Figure, Error>>,
    pub seed: u64,
    pub stopped: Option<&'a Stopped>,
    pub provenance: &'a Provenance,
}

impl Page<'_> {
    pub fn render(&self) -> Result<String, Error> {
        let Provenance { command, sources, failing_trace } = self.provenance;
        let title = match sources.first() {
            Some((file, _)) => format!("oddsmith {}: {file}", self.command),
            None => format!("oddsmith {}", self.command),
        };
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (title) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header { h1 { (title) } (self.badges()) }
                    (self.results()?)
                    @for (heading, shown) in &self.summary.behaviours { (behaviour(heading, shown)?) }
                    @if let Some(trace) = failing_trace { (failure(trace)?) }
                    section #reproduce {
                        h2 { "Reproduce" }
                        pre.command { (command) }
                        p.quiet { "Seed " (self.seed) ", oddsmith " (env!("CARGO_PKG_VERSION")) }
                    }
                    @if !sources.is_empty() {
                        section #model {
                            h2 { "Model" }
                            @for (file, text) in sources {
                                details open {
                                    summary { (file) }
                                    pre.source { @for line in text.lines() { span { (line) } "\n" } }
                                }
                            }
                        }
                    }
                }
            }
        };
        Ok(printable(&page.into_string()) + "\n")
    }

    fn badges(&self) -> Markup {
        html! {
            @for verdict in VERDICTS {
                @let count = self.cases.iter().filter(|case| case.verdict == Some(verdict)).count();
                @if count > 0 { span.badge.(verdict) { (verdict) ": " (Count(count as u64)) } " " }
            }
            @if self.stopped.is_some() { span.badge.undecided { "stopped early" } }
        }
    }

    fn results(&self) -> Result<Markup, Error> {
        Ok(html! {
            section #results {
                h2 { "Results" }
                (table(&self.summary.table, |_| false))
                @for note in &self.summary.notes { p { (note) } }
                @if let Some(Stopped { reason: StopReason::TraceLimit, message }) = self.stopped { pre { (message) } }
                p.quiet { (self.summary.footer) }
                dl { @for (name, formula) in &self.formulas { dt { (name) } dd { code { (formula) } } } }
                @for plot in &self.figures {
                    @match plot {
                        Ok(plot) => (figure(plot)?),
                        Err(why) => p.quiet { "No plot: " (why.message.trim_start_matches("error: ")) },
                    }
                }
            }
        })
    }
}

fn figure(figure: &Figure) -> Result<Markup, Error> {
    Ok(html! { figure role="img" aria-label=(figure.title) { (PreEscaped(figure.svg()?)) } })
}

pub fn table(table: &Table, marked: impl Fn(usize) -> bool) -> Markup {
    html! {
        div.scroll {
            table {
                thead {
                    tr { @for column in &table.columns { th.right[column.align == Align::Right] { (column.heading) } } }
                }
                tbody {
                    @for row in 0..table.rows() {
                        tr.marked[marked(row)] {
                            @for column in &table.columns {
                                @let cell = &column.cells[row];
                                td.right[column.align == Align::Right] {
                                    @if column.heading == "verdict" && VERDICTS.iter().any(|v| v.to_string() == *cell) {
                                        span.badge.(cell) { (cell) }
                                    } @else { (cell) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub fn behaviour(heading: &str, behaviour: &Behaviour) -> Result<Markup, Error> {
    let steps = behaviour.ends(END_ROWS);
    let repeats = |row: usize| behaviour.loop_start.is_some_and(|start| steps[row].step > start);
    Ok(html! {
        section.behaviour {
            h2 { (heading) }
            (figure(&behaviour.plot("Timing diagram"))?)
            (table(&behaviour.table(&steps), repeats))
            @for remark in behaviour.remarks(&steps) { p { (remark) } }
        }
    })
}

fn failure(trace: &Trace) -> Result<Markup, Error> {
    let time = trace.failures().map(|finding| finding.time).fold(f64::INFINITY, f64::min);
    let until = trace.log.partition_point(|entry| entry.time <= time);
    let start = until.saturating_sub(LOG_WINDOW.0);
    let entries = &trace.log[start..trace.log.len().min(until + LOG_WINDOW.1)];
    let each = |cell: fn(&LogEntry) -> String| entries.iter().map(move |entry| Some(cell(entry)));
    let mut log = Table::default();
    log.column("time", Align::Right, each(|entry| short(entry.time)));
    log.column("entity", Align::Left, each(|entry| entry.entity.clone()));
    log.column("kind", Align::Left, each(|entry| entry.kind.name().to_owned()));
    log.column("detail", Align::Left, each(|entry| entry.detail.clone()));
    let after = |entry: &LogEntry| (entry.time > time).then(|| "after the failure".to_owned());
    log.column("", Align::Left, entries.iter().map(after));
    Ok(html! {
        section #trace {
            h2 { "A failing trace" }
            p {
                @for finding in trace.failures() { strong { (finding.property) } " " (finding.text()) ". " }
                "To replay the trace, give " code { "simulate" } " the same scenario and params, with "
                code { "--seed " (trace.seed) " --trace " (trace.trace) (trace.setting) } "."
            }
            @if let Some(error) = &trace.error { pre { (error) } }
            (figure(&trace.plot())?)
            @if !entries.is_empty() {
                h3 { "The log around the failure" }
                (table(&log, |row| LOSSES.contains(&entries[row].kind)))
                p.quiet {
                    "Entries " (Count(start as u64 + 1)) " to " (Count((start + entries.len()) as u64))
                    " of " (Count(trace.log.len() as u64)) ". Messages that did not arrive are shaded."
                }
            }
        }
    })
}
