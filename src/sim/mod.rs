//! Samples traces and judges them.

mod quantified;
mod sampler;

use std::sync::Arc;

pub use sampler::Sampler;

use crate::monitor::{Decision, Reading};
use crate::semantics::Stop;
use crate::semantics::plan::cell;

/// What one trace showed of one property. It does not depend on which other properties were watched.
#[derive(Clone, Debug)]
pub enum Outcome {
    Unwatched,
    /// With the number of events that the trace took to show it.
    Decided(Decision, u64),
    Stopped(Arc<Stop>),
}

/// A fault in an atom, which is put into words only if it turns out to matter.
struct AtomFault {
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
