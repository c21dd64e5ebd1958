//! Samples traces and judges them.

mod chain;
mod earner;
mod fork;
mod observer;
mod quantified;
mod sampler;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use fork::{Fork, Forks, Moment};
pub use observer::Task;
pub use sampler::Sampler;

use crate::monitor::{Decision, Reading};
use crate::semantics::plan::cell;
use crate::semantics::{Luck, Stop};

/// What one trace showed of one property. It does not depend on which other properties were watched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Unwatched,
    /// With the number of events that the trace took to show it.
    Found(Finding, u64),
    /// A trace that may have no end met a limit after this many events. Sampling can go on.
    CutOff(Arc<Stop>, u64),
    Stopped(Arc<Stop>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Finding {
    Decision(Decision),
    Value(f64, Luck),
    Observations(Box<[f64]>, Luck),
    /// A sum without end, which makes its mean infinite.
    Infinite,
    /// It is left with the sampler.
    Table,
    /// What a mission of splitting, in the place of a trace, has brought in.
    Haul(Box<crate::rare::Haul>),
}

impl Finding {
    /// What the trace adds to a sample, with a truth value as 0 or 1, and what chance may have done to that.
    pub fn values(&self) -> (&[f64], Luck) {
        let random = Luck { has_drawn: true, slim: 0 };
        match self {
            Finding::Decision(decision) => (if decision.holds { &[1.0] } else { &[0.0] }, random),
            Finding::Value(value, luck) => (std::slice::from_ref(value), *luck),
            Finding::Observations(values, luck) => (values, *luck),
            Finding::Infinite => (&[f64::INFINITY], random),
            Finding::Table | Finding::Haul(_) => (&[], Luck::default()),
        }
    }
}

/// A fault in an atom, which is put into words only if it turns out to matter.
pub struct AtomFault {
    status: u64,
    details: [u64; 4],
    time: f64,
}

type Monitor<'a> = crate::monitor::Monitor<'a, std::rc::Rc<AtomFault>>;

/// What generated code read, as the monitor takes it.
fn reading(bits: u64, details: [u64; 4], time: f64) -> Reading<std::rc::Rc<AtomFault>> {
    match bits >> cell::FAULT_SHIFT {
        0 => Reading::Known { at: bits & cell::AT != 0, after: bits & cell::AFTER != 0 },
        status => Reading::Faulted(AtomFault { status, details, time }.into()),
    }
}
