//! What one step of a model means: its state, timers, channels and flows.
//!
//! [`compile`] lowers a model to low-level code and a [`Plan`]. A [`World`] runs that code, and is its host.

mod anatomy;
mod compile;
mod curves;
mod fault;
mod journal;
mod operation;
pub mod plan;
mod runtime;
mod scale;
mod script;

pub use compile::{Build, Compiled, allowed_total, compile, evaluate_constant};
pub use curves::Curve;
pub use fault::{Fault, Limits, Stop};
pub use journal::{Entry, LogKind};
pub use runtime::{
    Agenda, Codec, Earned, Effort, Environment, Luck, MAX_CROWD, News, Pause, Saved, Search, Snapshot, Supervisor,
    Workspace, World, mix,
};
pub use scale::{Misfit, Scale};
pub use script::{Firing, Script};
