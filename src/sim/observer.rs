//! The ways of watching a trace, behind one face.

use std::rc::Rc;

use super::earner::Earner;
use super::{AtomFault, Finding, Monitor, reading};
use crate::ir::chain::Expectation;
use crate::ir::{Goal, Measure, Property};
use crate::monitor::{Decision, Meter, Piece, Position, Reading, Recorder, Shape};
use crate::semantics::{News, World};

/// What a property asks of each trace.
pub enum Task {
    Judge(Shape),
    Measure(Measure),
    Earn(Expectation),
    Record { columns: usize, until: f64 },
}

impl Task {
    /// A table is recorded up to time 0, until the caller says otherwise.
    pub fn new(property: &Property) -> Self {
        match &property.goal {
            Goal::Probability(_, formula) => Task::Judge(Shape::new(formula)),
            Goal::Measure(_, measure) => Task::Measure(*measure),
            Goal::Expectation(goal) => Task::Earn(*goal),
            Goal::Proof(_) => unreachable!("claims are not sampled"),
            Goal::Table(headings) => Task::Record { columns: headings.len(), until: 0.0 },
        }
    }

    /// The latest time that matters, unless an `X` waits longer.
    pub fn horizon(&self) -> f64 {
        match self {
            Task::Judge(shape) => shape.root.reach,
            Task::Earn(goal) => goal.horizon.time(),
            Task::Measure(Measure { to, .. }) | Task::Record { until: to, .. } => *to,
        }
    }
}

pub enum Observer<'a> {
    Monitor(Box<Monitor<'a>>),
    Meter(Box<Meter<Rc<AtomFault>>>),
    Earner(Earner),
    Recorder(Box<Recorder>),
}

impl<'a> Observer<'a> {
    pub fn new(task: &'a Task) -> Self {
        match task {
            Task::Judge(shape) => Observer::Monitor(Monitor::new(shape).into()),
            Task::Measure(measure) => Observer::Meter(Meter::new(*measure).into()),
            Task::Earn(goal) => Observer::Earner(Earner::new(*goal)),
            Task::Record { columns, until } => Observer::Recorder(Recorder::new(*columns, *until).into()),
        }
    }

    pub fn monitor(&mut self) -> Option<&mut Monitor<'a>> {
        if let Observer::Monitor(monitor) = self { Some(monitor) } else { None }
    }

    pub fn reset(&mut self) {
        match self {
            Observer::Monitor(monitor) => monitor.reset(),
            Observer::Meter(meter) => meter.reset(),
            Observer::Earner(earner) => *earner = Earner::new(earner.goal),
            Observer::Recorder(recorder) => **recorder = Recorder::new(recorder.columns.len(), recorder.until),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Observer::Monitor(monitor) => monitor.bytes(),
            Observer::Meter(meter) => meter.bytes(),
            Observer::Earner(_) => 0,
            Observer::Recorder(recorder) => recorder.bytes(),
        }
    }

    pub fn note(&mut self, news: &News, position: Position) {
        let (atom, value) = match *news {
            News::Reading { atom, reading: bits, details, .. } => {
                match (reading(bits, details, position.time), &mut *self) {
                    (reading, Observer::Monitor(monitor)) => return monitor.note(atom, position, reading),
                    (reading, Observer::Earner(earner)) => return earner.note(reading),
                    (Reading::Faulted(fault), _) => (atom, Err(fault)),
                    (Reading::Known { .. }, _) => unreachable!("only a formula has conditions"),
                }
            }
            News::Value { atom, at, ref curve, .. } => (atom, Ok((at, curve))),
            News::Observation { name, value } => {
                if let Observer::Meter(meter) = self {
                    meter.note_observation(name, position.time, value);
                }
                return;
            }
        };
        match self {
            Observer::Monitor(_) | Observer::Earner(_) => unreachable!("a formula measures nothing"),
            Observer::Meter(meter) => meter.note(position, value),
            Observer::Recorder(recorder) => {
                recorder.note(atom, position.time, value.ok().map(|(at, &curve)| Piece { at, curve }))
            }
        }
    }

    /// Ends a state, and gives whether enough has changed to judge again.
    pub fn end_state(&mut self) -> bool {
        match self {
            Observer::Monitor(monitor) => return monitor.is_due(),
            Observer::Earner(earner) => return earner.arrival.is_some(),
            Observer::Recorder(recorder) => recorder.commit(),
            Observer::Meter(_) => {}
        }
        false
    }

    /// The time after which to judge, even if nothing changes.
    pub fn deadline(&self) -> f64 {
        match self {
            Observer::Monitor(monitor) => monitor.deadline(),
            Observer::Meter(meter) => meter.measure.to,
            Observer::Earner(earner) => earner.goal.horizon.time(),
            Observer::Recorder(recorder) => recorder.until,
        }
    }

    /// Judges the trace up to `frontier`, the first position that is not known yet.
    pub fn judge(&mut self, frontier: Position, world: &World) -> Result<Option<Finding>, Rc<AtomFault>> {
        Ok(match self {
            Observer::Monitor(monitor) => monitor.judge(frontier)?.map(|decision| {
                // What is decided by never happening shows when the trace is found to be absorbed.
                let time = if decision.time.is_finite() { decision.time } else { world.time() };
                Finding::Decision(Decision { time, ..decision })
            }),
            Observer::Earner(earner) => earner.judge(frontier, world)?,
            Observer::Meter(meter) => {
                let from = meter.measure.from;
                // A fault counts from when the measure starts.
                let values =
                    meter.judge(frontier).map_err(|fault| AtomFault { time: fault.time.max(from), ..*fault })?;
                values.map(|values| match *values {
                    [value] => Finding::Value(value, world.luck()),
                    _ => Finding::Observations(values.into(), world.luck()),
                })
            }
            Observer::Recorder(recorder) => {
                recorder.advance(frontier.time.min(recorder.until));
                (Position::START.moved(recorder.until, true) <= frontier).then_some(Finding::Table)
            }
        })
    }
}

/// Calls `visit` with each of the `active` properties that has a monitor.
pub fn each_monitor<'a>(
    observers: &mut [Observer<'a>],
    active: &[usize],
    mut visit: impl FnMut(usize, &mut Monitor<'a>),
) {
    active
        .iter()
        .for_each(|&property| observers[property].monitor().into_iter().for_each(|monitor| visit(property, monitor)));
}
