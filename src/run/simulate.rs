//! Runs one trace, and keeps its values and its log.

use serde::{Deserialize, Serialize};

use super::model::{Ask, Property};
use super::project::Variant;
use super::watch::{Session, Watch};
use super::{Column, Error, Finding, LogEntry, Model, Options, Progress, Project, Trace};
use crate::diag::Number;
use crate::ir::Heading;
use crate::monitor::Recorder;
use crate::semantics::Entry;
use crate::sim::{self, Outcome, Sampler, Task};

/// What to keep of a trace. [`Options::seed`] and [`Options::trace`] say which trace it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Simulation {
    /// When to stop. If absent, the latest time that a property looks at.
    pub until: Option<f64>,
    /// Expressions to keep beside the signals, the populations and the modes.
    pub show: Vec<String>,
    /// Whether to keep the log.
    pub log: bool,
    /// Pairs of a param and its value, such as a sweep's point. They take the place of any that the project sets.
    pub params: Vec<(String, String)>,
}

fn finding(property: &Property, task: &Task, outcome: &Outcome, end: f64) -> Finding {
    let unknown = Finding { property: property.name.clone(), holds: None, failed: false, time: end, value: None };
    let Outcome::Found(found, _) = outcome else { return unknown };
    if let sim::Finding::Decision(decision) = found {
        let failed = decision.holds == property.bad_value();
        return Finding { holds: Some(decision.holds), failed, time: Number(decision.time).rounded(), ..unknown };
    }
    let (values, _) = found.values();
    let value = (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
    Finding { time: if task.horizon().is_finite() { task.horizon() } else { end }, value, ..unknown }
}

/// The outcomes of a trace, the time of its last state, and its table and log.
type Run = (Vec<Outcome>, f64, (Recorder, Vec<Entry>));

/// Runs the session's trace for the first `tasks`.
fn run(model: &Model, seed: u64, tasks: usize, session: &mut Session) -> Result<Run, Error> {
    let (trace, forks) = (session.options.trace.unwrap_or(0), &session.options.forks);
    session.oversee(&Progress::default, |environment| {
        let mut sampler = Sampler::new(&model.compiled, &model.tasks, environment);
        let outcomes = sampler.replay(seed, trace, forks, &(0..tasks).collect::<Vec<_>>()).to_vec();
        (outcomes, sampler.position().time, sampler.into_records())
    })
}

impl Project {
    /// Runs the trace that a check with this seed runs under this index.
    ///
    /// A fault or a limit ends the trace and is told in [`Trace::error`], since what led up to it is of interest.
    ///
    /// ```
    /// use oddsmith::{Input, Options, Simulation, unwatched};
    ///
    /// let project = Input::text("var level = 1.0; flow level' = 2").load()?;
    /// let simulation = Simulation { until: Some(3.0), ..Simulation::default() };
    /// let trace = project.simulate(&simulation, &Options::default(), unwatched)?;
    /// assert_eq!((&trace.times[..], &trace.columns[0].values[..]), (&[0.0, 3.0][..], &[1.0, 7.0][..]));
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn simulate(&self, simulation: &Simulation, options: &Options, mut watch: impl Watch) -> Result<Trace, Error> {
        let (mut session, seed, trace) =
            (Session::new(options, &mut watch)?, options.seed(), options.trace.unwrap_or(0));
        let mut model = self.build(Variant {
            params: &simulation.params,
            columns: Some(&simulation.show),
            journal: simulation.log,
            forks: !options.forks.is_empty(),
            ..Variant::default()
        })?;
        let (Some(Property { ask: Ask::Table(headings), .. }), table) =
            (model.properties.pop(), model.properties.len())
        else {
            unreachable!("the table comes last")
        };
        let horizons = || model.tasks[..table].iter().map(Task::horizon);
        let until =
            simulation.until.or(horizons().map(|time| if time.is_finite() { time } else { 0.0 }).reduce(f64::max));
        let until = until
            .filter(|until| (0.0..=1e300).contains(until))
            .ok_or_else(|| Error::advice("the trace needs an end", "give a time that is not negative with --until"))?;
        let mut latest = until;
        // How long an `X` or an unbounded property waits shows only on the trace itself.
        if simulation.until.is_none()
            && (horizons().any(f64::is_infinite)
                || model.tasks.iter().any(|task| matches!(task, Task::Judge(shape) if shape.has_next)))
        {
            let (outcomes, ended, _) = run(&model, seed, table, &mut session)?;
            let decided = |outcome| {
                if let Outcome::Found(sim::Finding::Decision(decision), _) = outcome { decision.time } else { 0.0 }
            };
            latest = outcomes.into_iter().map(decided).fold(until.max(ended), f64::max);
        }
        model.tasks[table] = Task::Record { columns: headings.len(), until: latest };
        let (outcomes, _, (recorder, journal)) = run(&model, seed, table + 1, &mut session)?;

        // The table's own ending comes first, since a property may have failed on its own atom alone.
        let stop = outcomes.iter().rev().find_map(|outcome| {
            if let Outcome::Stopped(stop) | Outcome::CutOff(stop, _) = outcome { Some(&**stop) } else { None }
        });
        let error = stop.and_then(|stop| match model.ending(stop, seed, trace, &options.forks) {
            Ok(limit) => limit.as_ref().or(session.stopped.as_ref()).map(Error::stopped),
            Err(fault) => Some(fault),
        });
        let entry = |Entry { time, entity, kind, detail, quote }| LogEntry {
            entity: entity.unwrap_or_default().replace('`', ""),
            detail: quote.map_or_else(|| detail.replace('`', ""), |span| model.sources.quote(span)),
            time,
            kind,
        };
        let end = recorder.times.last().copied().unwrap_or(0.0);
        let column = |(Heading { name, kind, labels }, values)| Column { name, kind, labels, values };
        let findings = model
            .properties
            .iter()
            .zip(&model.tasks)
            .zip(&outcomes)
            .map(|((property, task), outcome)| finding(property, task, outcome, end));
        Ok(Trace {
            setting: options.forks.option() + &model.setting,
            times: recorder.times,
            columns: headings.into_iter().zip(recorder.columns).map(column).collect(),
            log: journal.into_iter().map(entry).collect(),
            findings: findings.collect(),
            seed,
            trace,
            error,
        })
    }
}
