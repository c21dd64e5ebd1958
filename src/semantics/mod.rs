//! What one step of a model means: its state, timers, channels and flows.
//!
//! [`compile`] lowers a model to low-level code and a [`Plan`]. A [`World`] runs that code, and is its host.

mod compile;
mod curves;
mod fault;
mod operation;
pub mod plan;
mod runtime;

pub use compile::{Compiled, compile, evaluate_constant};
pub use fault::{Fault, Limits, Stop};
pub use runtime::{Agenda, Environment, News, Supervisor, World};
