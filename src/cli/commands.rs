//! Each command: build the request, call the library, and hand over the result. They give the exit code.

use std::cmp::Reverse;
use std::path::PathBuf;

use oddsmith::{
    Design, Error, Figure, Forks, Grid, Input, Method, Options, Outcome, Precision, Project, PropertyResult,
    Provenance, Scenario, Search, Simulation, StopReason, Stopped, SweepPlot, SweepRow, SweepTable, Trace, Verdict,
    split_list,
};

use super::arguments::{Check, Compare, OutputArguments, Plot, Simulate, Solve, Study, Sweep, pairs};
use super::progress::watched;
use super::{Failure, complain, output};

/// A report's failing trace comes without its log if the traces have more events than this.
const LONGEST_LOGGED_TRACE: u64 = 200_000;
/// The most traces to run in search of a failing one, for a study that does not name any.
const TRACES_FOR_EXAMPLE: u64 = 1000;

/// A study that is about to run.
struct Prepared {
    input: Input,
    project: Project,
    options: Options,
    outputs: OutputArguments,
    /// The name and text of each file of the scenarios.
    sources: Vec<(String, String)>,
}

/// What a study's result is handed over with.
struct Handover<'a> {
    seed: u64,
    stopped: &'a Option<Stopped>,
    figure: &'a dyn Fn() -> Result<Figure, Error>,
    failing_trace: &'a dyn Fn() -> Result<Option<Trace>, Error>,
}

impl Prepared {
    fn new(study: Study, props: Option<PathBuf>, paired: bool, score: Option<String>) -> Result<Self, Failure> {
        let input = Input { paired, score, ..study.model.input(props) };
        let project = input.load()?;
        Ok(Self {
            sources: project.sources(),
            input,
            project,
            options: study.running.options(study.precision.into(), None),
            outputs: study.outputs,
        })
    }

    fn check_outputs(&self, inputs: &[PathBuf], picture: Option<&PathBuf>, others: &[PathBuf]) -> Result<(), Failure> {
        let OutputArguments { plot, report, junit, .. } = &self.outputs;
        output::check(
            &[self.project.files(), inputs].concat(),
            plot.iter().chain(picture),
            report.iter().chain(junit).chain(others),
        )
    }

    /// Replays the first failing trace of the row that most needs one: a violated requirement's, if there is any.
    fn replay(
        &self,
        project: &Project,
        seed: u64,
        events: u64,
        names: &[String],
        rows: &[SweepRow],
    ) -> Result<Option<Trace>, Error> {
        // The row with the most traces is the closest call, and says more than a hopeless one.
        let rank = |row: &&SweepRow| (row.result.verdict != Some(Verdict::Violated), Reverse(row.result.samples));
        let example = |result: &PropertyResult| {
            let witness = result.splitting.as_ref().and_then(|splitting| splitting.witness.clone());
            let plain = result.first_failure.map(|failure| (failure.trace, Forks::default()));
            witness.map(|witness| (witness.trace, witness.forks)).or(plain)
        };
        let failing = rows.iter().filter_map(|row| Some((row, example(&row.result)?)));
        let Some((row, (trace, forks))) = failing.min_by_key(|(row, _)| rank(row)) else {
            return Ok(None);
        };
        let (params, traces) = (
            names.iter().cloned().zip(row.values.iter().cloned()).collect(),
            rows.iter().map(|row| row.result.samples).max(),
        );
        let simulation = Simulation {
            params,
            log: row.result.splitting.is_some() || events / traces.unwrap_or(1).max(1) < LONGEST_LOGGED_TRACE,
            ..Simulation::default()
        };
        let options = Options { seed: Some(seed), trace: Some(trace), forks, ..self.options.clone() };
        watched(|watch| project.simulate(&simulation, &options, watch)).map(Some)
    }

    /// Prints the result before it writes any file, so that a file that fails loses nothing.
    fn hand_over(&self, outcome: &(impl Outcome + serde::Serialize), handover: &Handover) -> Result<u8, Failure> {
        if let Some(stopped) = handover.stopped.as_ref().filter(|stopped| stopped.reason == StopReason::TraceLimit) {
            complain(&stopped.message);
        }
        outcome.refused().iter().for_each(|refusal| complain(&refusal.message));
        output::print(outcome, self.outputs.json)?;
        self.outputs.junit.iter().try_for_each(|path| output::write_text(path, &outcome.junit()))?;
        if let Some(path) = &self.outputs.report {
            let seed = self.options.seed.is_none().then(|| ["--seed".to_owned(), handover.seed.to_string()]);
            let arguments = self.outputs.words.iter().map(|argument| argument.to_string_lossy().into_owned());
            let words: Vec<String> = arguments.chain(seed.into_iter().flatten()).collect();
            let command = shlex::try_join(words.iter().map(String::as_str)).map_err(Failure::refusal)?;
            let provenance =
                Provenance { command, sources: self.sources.clone(), failing_trace: (handover.failing_trace)()? };
            output::write_text(path, &outcome.html(&provenance)?)?;
        }
        output::write_pictures(&self.outputs.plot, handover.figure)?;
        Ok(outcome.exit_code())
    }
}

pub fn check(arguments: Check) -> Result<u8, Failure> {
    let mut study =
        Prepared::new(arguments.study, arguments.props, arguments.replay.paired, arguments.splitting.score)?;
    study.options.splitting = !arguments.splitting.no_splitting;
    (study.options.trace, study.options.exhaustive) = (arguments.replay.trace, arguments.exhaustive.into());
    study.check_outputs(&[], None, &[])?;
    let model = study.project.compile()?;
    let report = watched(|watch| model.check_with(&study.options, watch))?;
    let failing_trace = &|| study.replay(&study.project, report.seed, report.events, &[], &report.sweep_rows());
    study.hand_over(
        &report,
        &Handover { seed: report.seed, stopped: &report.stopped, figure: &|| Ok(report.plot()), failing_trace },
    )
}

pub fn simulate(arguments: Simulate) -> Result<u8, Failure> {
    let Simulate { model, props, until, show, out, log, plot, json, replay, forks, running } = arguments;
    let project = Input { paired: replay.paired, ..model.input(props) }.load()?;
    output::check(project.files(), &plot, out.iter().chain(&log))?;
    let show = show.iter().flat_map(|list| split_list(list)).map(str::to_owned).collect();
    // Only a table for `--out` alone can do without the log, which costs more than the trace.
    let simulation =
        Simulation { until, show, log: log.is_some() || json || out.is_none() || !plot.is_empty(), params: Vec::new() };
    let options = Options { forks: forks.unwrap_or_default(), ..running.options(Precision::default(), replay.trace) };
    let trace = watched(|watch| project.simulate(&simulation, &options, watch))?;
    output::print(&trace, json)?;
    out.iter().try_for_each(|path| output::write(path, |file| trace.write_csv(file)))?;
    log.iter().try_for_each(|path| output::write(path, |file| trace.write_log(file)))?;
    output::write_pictures(&plot, || Ok(trace.plot()))?;
    trace.error.map_or(Ok(0), |error| Err(error.into()))
}

/// The methods whose expected numbers of traces are drawn.
fn curves(precision: &Precision) -> SweepPlot {
    let method = |method| Precision {
        method,
        prior: precision.prior.filter(|_| method == precision.method),
        ..precision.clone()
    };
    let rules = [Method::Bayes, Method::Zuliani, Method::Okamoto].map(method);
    SweepPlot::Traces(rules.into_iter().filter(|rule| rule.validate().is_ok()).collect())
}

pub fn sweep(arguments: Sweep) -> Result<u8, Failure> {
    let Sweep { study, props, vary, out, overwrite, mut plot_traces, splitting, exhaustive } = arguments;
    let (mut study, grid) = (Prepared::new(study, props, false, splitting.score)?, Grid { vary, out, overwrite });
    (study.options.splitting, study.options.exhaustive) = (!splitting.no_splitting, exhaustive.into());
    study.check_outputs(&[], plot_traces.as_ref(), &grid.files())?;
    let sweep = watched(|watch| study.project.sweep(&grid, &study.options, watch))?;
    if sweep.table.results.is_empty() {
        (study.outputs.plot, plot_traces) = (Vec::new(), None);
    }
    let failing_trace =
        &|| study.replay(&study.project, sweep.seed, sweep.events, &sweep.table.params, &sweep.table.results);
    let handover = Handover {
        seed: sweep.seed,
        stopped: &sweep.stopped,
        figure: &|| sweep.table.plot(SweepPlot::Estimates),
        failing_trace,
    };
    let exit_code = study.hand_over(&sweep, &handover)?;
    output::write_pictures(&plot_traces, || sweep.table.plot(curves(&sweep.precision)))?;
    Ok(exit_code)
}

pub fn solve(arguments: Solve) -> Result<u8, Failure> {
    let (study, search) = (
        Prepared::new(arguments.study, arguments.props, false, None)?,
        Search { width: arguments.width, ..arguments.vary },
    );
    study.check_outputs(&[], None, &[])?;
    let solution = watched(|watch| study.project.solve(&search, &study.options, watch))?;
    let failing_trace = &|| {
        study.replay(
            &study.project,
            solution.seed,
            solution.events,
            std::slice::from_ref(&search.name),
            &solution.results[0].tests,
        )
    };
    study.hand_over(
        &solution,
        &Handover { seed: solution.seed, stopped: &solution.stopped, figure: &|| Ok(solution.plot()), failing_trace },
    )
}

pub fn compare(arguments: Compare) -> Result<u8, Failure> {
    let (scenario, mut other) = (Scenario::File(arguments.study.model.file.clone()), arguments.other);
    let props = arguments.props.or_else(|| other.take_if(|file| scenario.takes_as_properties(file)));
    let (mut study, a, b) =
        (Prepared::new(arguments.study, props, false, None)?, pairs(arguments.a), pairs(arguments.b));
    if other.is_none() && a == b {
        return Err(Failure::refusal("the two designs are the same; give a second file, or params with --a and --b"));
    }
    let other = other.map(|path| Input { scenario: Scenario::File(path), ..study.input.clone() }.load()).transpose()?;
    study.sources.extend(other.iter().flat_map(Project::sources));
    let (first, second) = (
        Design { project: &study.project, params: &a },
        Design { project: other.as_ref().unwrap_or(&study.project), params: &b },
    );
    study.check_outputs(second.project.files(), None, &[])?;
    let comparison = watched(|watch| first.compare(&second, !arguments.unpaired, &study.options, watch))?;
    let failing_trace = &|| {
        // A sweep of one point is a check of design B.
        let samples = comparison.results.iter().map(|result| result.samples.clamp(1, TRACES_FOR_EXAMPLE)).max();
        let options = Options {
            precision: Precision { samples, ..Precision::default() },
            seed: Some(comparison.seed),
            ..study.options.clone()
        };
        let grid = Grid {
            vary: b.iter().map(|(name, value)| oddsmith::Vary::new(name, [value])).collect(),
            ..Grid::default()
        };
        let Ok(found) = watched(|watch| second.project.sweep(&grid, &options, watch)) else { return Ok(None) };
        study.replay(second.project, found.seed, found.events, &found.table.params, &found.table.results)
    };
    study.hand_over(
        &comparison,
        &Handover {
            seed: comparison.seed,
            stopped: &comparison.stopped,
            figure: &|| Ok(comparison.plot()),
            failing_trace,
        },
    )
}

pub fn plot(arguments: Plot) -> Result<u8, Failure> {
    let Plot { file, out, property, traces, half_width, confidence } = arguments;
    let bytes = std::fs::read(&file)
        .map_err(|error| Failure::refusal(format_args!("cannot read `{}`: {error}", file.display())))?;
    output::check(&[file], &out, [])?;
    let mut table = SweepTable::from_csv(&bytes)?;
    let half_width = half_width.or(table.half_width()).unwrap_or(Precision::default().half_width);
    let precision = Precision { half_width, confidence, ..Precision::default() };
    precision.validate().map_err(Failure::refusal)?;
    if let Some(unknown) = property.iter().find(|name| table.results.iter().all(|row| row.result.property != **name)) {
        return Err(Failure::refusal(format_args!("the file has no rows for the property `{unknown}`")));
    }
    table.results.retain(|row| property.is_empty() || property.contains(&row.result.property));
    output::write_pictures(&out, || table.plot(if traces { curves(&precision) } else { SweepPlot::Estimates }))?;
    Ok(0)
}
