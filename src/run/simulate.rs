//! Runs one trace, and keeps its values and its log.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};

use super::model::{Ask, Property};
use super::project::Variant;
use super::watch::{Session, Watch};
use super::workers::{self, Overseer, TICK};
use super::{Column, Error, Finding, LogEntry, Options, Progress, Project, StopReason, Stopped, Trace};
use crate::diag::Number;
use crate::ir::Heading;
use crate::semantics::{Entry, Stop};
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

fn finding(property: &Property, task: &Task, outcome: &Outcome) -> Option<Finding> {
    let Outcome::Found(found, _) = outcome else { return None };
    let (property, bad_value, values) = (property.name.clone(), property.bad_value(), found.values().0);
    Some(match found {
        sim::Finding::Decision(decision) => Finding {
            property,
            holds: Some(decision.holds),
            failed: decision.holds == bad_value,
            time: Number(decision.time).rounded(),
            value: None,
        },
        sim::Finding::Table => return None,
        _ => {
            let value = (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
            Finding { property, holds: None, failed: false, time: task.horizon(), value }
        }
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
    /// let trace = project.simulate(&Simulation { until: Some(3.0), ..Simulation::default() }, &Options::default(), unwatched)?;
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
            ..Variant::default()
        })?;
        let (Some(Property { ask: Ask::Table(headings), .. }), table) =
            (model.properties.pop(), model.properties.len())
        else {
            unreachable!("the table comes last")
        };
        let until = simulation.until.or(model.tasks[..table].iter().map(Task::horizon).reduce(f64::max));
        let until = until
            .filter(|until| (0.0..=1e300).contains(until))
            .ok_or_else(|| Error::advice("the trace needs an end", "give a time that is not negative with --until"))?;
        model.tasks[table] = Task::Record { columns: headings.len(), until };

        let (overseer, (sender, receiver), model) = (Arc::new(Overseer::default()), mpsc::channel(), &model);
        let environment = options.environment(&overseer);
        let (outcomes, (recorder, journal)) = workers::pool(1)?
            .in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let mut sampler = Sampler::new(&model.compiled, &model.tasks, environment);
                    let outcomes = sampler.run(seed, trace, &(0..=table).collect::<Vec<_>>()).to_vec();
                    _ = sender.send((outcomes, sampler.into_records()));
                });
                loop {
                    match receiver.recv_timeout(TICK) {
                        Err(mpsc::RecvTimeoutError::Timeout) => {
                            overseer.signals.cancelled.store(!session.permits(&Progress::default), Relaxed)
                        }
                        received => break received.ok(),
                    }
                }
            })
            .expect("a worker's panic is passed on by its scope");

        // The table's own ending comes first, since a property may have failed on its own atom alone.
        let stop = outcomes
            .iter()
            .rev()
            .find_map(|outcome| if let Outcome::Stopped(stop) = outcome { Some(&**stop) } else { None });
        let error = stop.and_then(|stop| match stop {
            Stop::Fault(fault) => Some(model.describe(fault, seed, trace)),
            Stop::Limit(fault) => Some(Error::stopped(&Stopped {
                reason: StopReason::TraceLimit,
                message: model.describe(fault, seed, trace).message,
            })),
            Stop::Cancelled => session.stopped.as_ref().map(Error::stopped),
        });
        let entry = |Entry { time, entity, kind, detail, quote }| LogEntry {
            entity: entity.unwrap_or_default().replace('`', ""),
            detail: quote.map_or_else(|| detail.replace('`', ""), |span| model.sources.quote(span)),
            time,
            kind,
        };
        let column = |(Heading { name, kind, labels }, values)| Column { name, kind, labels, values };
        let findings = model
            .properties
            .iter()
            .zip(&model.tasks)
            .zip(&outcomes)
            .filter_map(|((property, task), outcome)| finding(property, task, outcome));
        Ok(Trace {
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
