//! What each kind of result says in words, for the terminal and the page alike.

use std::collections::HashMap;
use std::fmt;

use super::table::{Align, Table};
use super::text::{Count, Estimate, counted, distinct, one_line, percent, point, short};
use crate::rare::Witness;
use crate::run::{
    Behaviour, Comparison, Difference, Engine, PropertyResult, Refusal, Report, Solution, Splitting, StopReason,
    Stopped, Sweep, SweepRow,
};
use crate::stats::IntervalKind;

pub struct Summary<'a> {
    pub table: Table,
    /// Sentences below the table.
    pub notes: Vec<String>,
    /// Counterexamples and witnesses, each with its heading.
    pub behaviours: Vec<(String, &'a Behaviour)>,
    /// The effort and the seed.
    pub footer: String,
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.table)?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", one_line(note)))?;
        if !self.notes.is_empty() && !self.behaviours.is_empty() {
            writeln!(f)?;
        }
        for (heading, behaviour) in &self.behaviours {
            writeln!(f, "{}:\n{behaviour}", one_line(heading))?;
        }
        f.write_str(&self.footer)
    }
}

/// A result, and the values of the varied params that it belongs to.
pub type Row<'a> = (&'a [String], &'a PropertyResult);

pub fn rows(rows: &[SweepRow]) -> Vec<Row<'_>> {
    rows.iter().map(|row| (&row.values[..], &row.result)).collect()
}

impl Report {
    pub(super) fn rows(&self) -> Vec<Row<'_>> {
        self.results.iter().map(|result| (&[][..], result)).collect()
    }

    fn effort(&self) -> String {
        match self.results.iter().filter(|result| result.is_split()).map(|result| result.samples).sum() {
            0 => counted(self.traces, "trace"),
            replications if self.traces == 0 => counted(replications, "replication"),
            replications => format!("{}, {}", counted(self.traces, "trace"), counted(replications, "replication")),
        }
    }

    pub(super) fn summary(&self) -> Summary<'_> {
        let rows = self.rows();
        let mut notes = notes(&[], &rows, self.stopped.is_some());
        notes.extend(self.results.iter().flat_map(|result| splitting_notes(result, self.seed)));
        notes.extend(self.refused.iter().map(refusal_note));
        if !self.unreached_modes.is_empty() {
            notes.push(format!("Modes never reached: {}", self.unreached_modes.join(", ")));
        }
        let sampled: Vec<_> =
            self.results.iter().filter(|result| !result.is_exhaustive()).map(|result| result.interval).collect();
        let footer = match sampled[..] {
            [] => format!("{:.2} s", self.seconds),
            _ => footer(self.effort(), self.events, self.seconds, self.seed),
        };
        notes.extend(stop_note(&self.stopped, if sampled.is_empty() { "" } else { comfort(sampled.into_iter()) }));
        let behaviours = self.results.iter().filter_map(PropertyResult::behaviour).collect();
        Summary { table: results_table(&[], &rows, Some(self.confidence)), notes, behaviours, footer }
    }
}

impl Sweep {
    pub(super) fn summary(&self) -> Summary<'_> {
        let (params, rows) = (&self.table.params, rows(&self.table.results));
        let mut notes = notes(params, &rows, self.stopped.is_some());
        notes.extend(self.refused.iter().map(refusal_note));
        notes.extend(stop_note(&self.stopped, "Points may be missing or unfinished."));
        let mut points = counted(distinct(rows.iter().map(|row| row.0)).len() as u64, "point");
        if self.resumed > 0 {
            points += &format!(" ({} from an earlier run)", Count(self.resumed as u64));
        }
        let footer = footer(points, self.events, self.seconds, self.seed);
        Summary {
            table: results_table(params, &rows, Some(self.precision.confidence)),
            notes,
            behaviours: Vec::new(),
            footer,
        }
    }
}

impl Solution {
    /// The answer, without the property's name.
    pub(super) fn conclusion(&self) -> String {
        let [bracket] = &self.results;
        let [lower, upper] = [bracket.lower, bracket.upper].map(crate::diag::Number);
        let (below, above) = (format!("{} <= {lower}", bracket.param), format!("{} >= {upper}", bracket.param));
        let (holds, violated) = if bracket.holds_above { (above, below) } else { (below, above) };
        format!("holds for {holds} and is violated for {violated}, with {} confidence", percent(self.confidence))
    }

    pub(super) fn summary(&self) -> Summary<'_> {
        let [bracket] = &self.results;
        let mut notes = vec![format!("{} {}.", bracket.property, self.conclusion())];
        notes.extend(Some(bracket.note.clone()).filter(|note| !note.is_empty()));
        notes.extend(stop_note(&self.stopped, "The bracket is wider than asked, and valid."));
        let effort = format!("{}, {}", counted(bracket.tests.len() as u64, "test"), counted(bracket.samples, "trace"));
        let table = results_table(std::slice::from_ref(&bracket.param), &rows(&bracket.tests), None);
        Summary { table, notes, behaviours: Vec::new(), footer: footer(effort, self.events, self.seconds, self.seed) }
    }
}

impl Difference {
    /// What the interval says of the sign.
    pub(super) fn conclusion(&self) -> &'static str {
        match () {
            _ if self.lower > 0.0 => "B is higher",
            _ if self.upper < 0.0 => "B is lower",
            _ if self.estimate.is_none() => "no estimate",
            _ => "no clear difference",
        }
    }
}

impl Comparison {
    pub(super) fn designs(&self) -> [String; 2] {
        [format!("A: {}", self.a), format!("B: {}", self.b)]
    }

    pub(super) fn summary(&self) -> Summary<'_> {
        let each = |cell: fn(&Difference) -> String| self.results.iter().map(move |result| Some(cell(result)));
        fn mean(result: &Difference, value: Option<f64>) -> String {
            Estimate { value, ..result.into() }.value_text()
        }
        let mut table = Table::default();
        table.column("property", Align::Left, each(|result| result.property.clone()));
        table.column("A", Align::Right, each(|result| mean(result, result.a)));
        table.column("B", Align::Right, each(|result| mean(result, result.b)));
        let estimates: Vec<_> = self.results.iter().map(|result| Some((result.into(), result.interval))).collect();
        estimate_columns(&mut table, "B - A", &estimates, Some(self.confidence));
        table.column("pairs", Align::Right, each(|result| Count(result.samples).to_string()));
        table.column("finding", Align::Left, each(|result| result.conclusion().to_owned()));

        let mut notes = self.designs().to_vec();
        let note = |result: &Difference| Some(format!("{}: {}", result.property, result.note.as_ref()?));
        notes.extend(self.results.iter().filter_map(note));
        notes.extend(self.refused.iter().map(refusal_note));
        notes.extend(stop_note(&self.stopped, comfort(self.results.iter().map(|result| result.interval))));
        let pairs = counted(self.results.iter().map(|result| result.samples).max().unwrap_or(0), "pair");
        let effort =
            format!("{pairs} of traces with {} random numbers", if self.paired { "common" } else { "separate" });
        Summary { table, notes, behaviours: Vec::new(), footer: footer(effort, self.events, self.seconds, self.seed) }
    }
}

/// Without a `confidence`, the rows are the tests of one property.
fn results_table(params: &[String], rows: &[Row], confidence: Option<f64>) -> Table {
    let each = |cell: fn(&PropertyResult) -> Option<String>| rows.iter().map(move |row| cell(row.1));
    let mut table = Table::default();
    for (index, param) in params.iter().enumerate() {
        table.column(param, Align::Left, rows.iter().map(|row| row.0.get(index).cloned()));
    }
    table.column(
        "property",
        Align::Left,
        each(|result| Some(result.property.clone())).map(|name| name.filter(|_| confidence.is_some())),
    );
    table.column("verdict", Align::Left, each(|result| Some(result.verdict?.to_string())));
    let estimate = |&(_, result): &Row| (!result.is_exhaustive()).then(|| (Estimate::from(result), result.interval));
    let estimates: Vec<_> = rows.iter().map(estimate).collect();
    let heading =
        if estimates.iter().flatten().all(|(estimate, _)| estimate.probability) { "probability" } else { "estimate" };
    estimate_columns(&mut table, heading, &estimates, confidence);
    table.column(
        "traces",
        Align::Right,
        each(|result| (!result.is_exhaustive() && !result.is_split()).then(|| Count(result.samples).to_string())),
    );
    table.column(
        "replications",
        Align::Right,
        each(|result| result.is_split().then(|| Count(result.samples).to_string())),
    );
    table.column("first failure", Align::Left, each(first_failure));
    table.column("engine", Align::Left, each(|result| Some(result.proof.as_ref()?.engine.to_string())));
    table.column("states", Align::Right, each(|result| Some(Count(effort(result, Engine::Explicit)?).to_string())));
    table.column("depth", Align::Right, each(|result| Some(Count(effort(result, Engine::Sat)? - 1).to_string())));
    table
}

fn effort(result: &PropertyResult, engine: Engine) -> Option<u64> {
    result.proof.as_ref().filter(|proof| proof.engine == engine).map(|proof| proof.states)
}

pub fn first_failure(result: &PropertyResult) -> Option<String> {
    result.first_failure.map(|failure| format!("trace {} at time {}", failure.trace, short(failure.time)))
}

/// An interval that promises less than confidence says so: in the heading if all do, and otherwise in its row.
fn estimate_columns(
    table: &mut Table,
    heading: &str,
    rows: &[Option<(Estimate, IntervalKind)>],
    confidence: Option<f64>,
) {
    let caveat = |kind| match kind {
        IntervalKind::Credible => "credible ",
        IntervalKind::Approximate => "approximate ",
        _ => "",
    };
    let caveats = distinct(rows.iter().flatten().map(|row| caveat(row.1)));
    let shared = if let [only] = caveats[..] { only } else { "" };
    let level = confidence.map_or(String::new(), |confidence| percent(confidence) + " ");
    let interval = |(estimate, kind): &(Estimate, IntervalKind)| {
        let text = format!("{} {}", estimate.interval_text(), if shared.is_empty() { caveat(*kind) } else { "" });
        text.trim_end().to_owned()
    };
    table.column(heading, Align::Right, rows.iter().map(|row| Some(row.as_ref()?.0.value_text())));
    table.column(&format!("{level}{shared}interval"), Align::Left, rows.iter().map(|row| row.as_ref().map(interval)));
}

/// The chance that a formula near 1 fails, and how to see a trace with the rare outcome.
fn splitting_notes(result: &PropertyResult, seed: u64) -> Vec<String> {
    let Some(Splitting { outcome, trusted, estimate, lower, upper, witness, .. }) = &result.splitting else {
        return Vec::new();
    };
    let (name, verb) = (&result.property, if *outcome { "holds" } else { "fails" });
    let chance =
        Estimate { value: Some(*estimate), lower: *lower, upper: *upper, probability: true, approximate: true };
    let failing = (*trusted && !outcome).then(|| format!("{name}: it fails with probability {chance}"));
    let replay = |Witness { trace, forks, time }: &Witness| {
        format!(
            "{name}: to see a trace where it {verb} at time {}, simulate with --seed {seed} --trace {trace}{}",
            short(*time),
            forks.option()
        )
    };
    failing.into_iter().chain(witness.as_ref().map(replay)).collect()
}

/// Each note once, with the points that it applies to. What an early stop did to a result is said once for all.
fn notes(params: &[String], rows: &[Row], is_stopped: bool) -> Vec<String> {
    let is_shown = |row: &&Row| row.1.complete || !is_stopped || row.1.proof.is_some() || row.1.splitting.is_some();
    let noted = || rows.iter().filter(is_shown).filter_map(|row| Some((row, row.1.note.as_ref()?)));
    let mut places: HashMap<_, Vec<&[String]>> = HashMap::new();
    noted().for_each(|(row, note)| places.entry((&row.1.property, note)).or_default().push(row.0));
    let sentence = |(property, note)| match &places[&(property, note)][..] {
        _ if params.is_empty() => format!("{property}: {note}"),
        [values] => format!("{property} at {}: {note}", point(params.iter().zip(*values))),
        many => format!("{property} at {}: {note}", counted(many.len() as u64, "point")),
    };
    distinct(noted().map(|(row, note)| (&row.1.property, note))).into_iter().map(sentence).collect()
}

/// What the intervals are worth after an early stop.
fn comfort(mut kinds: impl Iterator<Item = IntervalKind>) -> &'static str {
    if kinds.any(|kind| kind == IntervalKind::Approximate) {
        "The intervals are wider than asked, and the approximate ones may still be too narrow."
    } else {
        "The intervals are wider than asked, and valid."
    }
}

fn refusal_note(Refusal { property, message }: &Refusal) -> String {
    format!("{property}: refused: {}", message.lines().next().unwrap_or_default().trim_start_matches("error: "))
}

fn stop_note(stopped: &Option<Stopped>, comfort: &str) -> Option<String> {
    let stopped = stopped.as_ref()?;
    let cause = if stopped.reason == StopReason::TraceLimit { "a trace met a limit" } else { &stopped.message };
    Some(format!("Stopped early: {cause}. {comfort}").trim_end().to_owned())
}

fn footer(effort: String, events: u64, seconds: f64, seed: u64) -> String {
    format!("{effort}, {} events, {seconds:.2} s, seed {seed}", Count(events))
}
