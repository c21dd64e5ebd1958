//! Reads one of a chain's earnings off a trace, when its time has come.

use std::rc::Rc;

use super::{AtomFault, Finding};
use crate::ir::chain::{Expectation, Horizon};
use crate::monitor::{Position, Reading};
use crate::semantics::{Earned, World};

pub struct Earner {
    pub goal: Expectation,
    /// Present once the target holds, or has faulted.
    pub arrival: Option<Result<(), Rc<AtomFault>>>,
    /// The infinity that the total has been shown to tend to.
    pub limit: Option<f64>,
}

impl Earner {
    pub fn new(goal: Expectation) -> Self {
        Self { goal, arrival: None, limit: None }
    }

    pub fn note(&mut self, target: Reading<Rc<AtomFault>>) {
        self.arrival = match target {
            Reading::Known { at, .. } => at.then_some(Ok(())),
            Reading::Faulted(fault) => Some(Err(fault)),
        };
    }

    /// The world's state must last from its time up to `frontier`.
    pub fn judge(&self, frontier: Position, world: &World) -> Result<Option<Finding>, Rc<AtomFault>> {
        let Expectation { earning, horizon } = self.goal;
        let has_arrived = self.arrival.clone().transpose()?.is_some();
        if !has_arrived && frontier < Position::START.moved(horizon.time(), true) {
            return Ok(None);
        }
        let Earned { total, per_time, fault } = world.earned(earning);
        let value = match horizon {
            Horizon::Reaching if !has_arrived => f64::INFINITY,
            Horizon::Instant(_) => per_time,
            Horizon::Time(_) if let Some(limit) = self.limit => total + limit,
            Horizon::Time(end) if per_time != 0.0 && end > world.time() => total + per_time * (end - world.time()),
            _ => total,
        };
        match fault.filter(|_| value.is_nan()) {
            Some((status, details)) => Err(AtomFault { status, details, time: world.time() }.into()),
            None if value == f64::INFINITY => Ok(Some(Finding::Infinite)),
            None => Ok(Some(Finding::Value(value, world.luck()))),
        }
    }
}
