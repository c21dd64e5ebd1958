//! Turns a fixed population with finite state into a circuit, to check with a SAT solver or to write as SMV.
//!
//! This is the one engine that does not run the step function, so what it finds is a script to replay through that.

mod check;
mod circuit;
mod clocks;
mod faults;
mod gates;
mod machine;
mod observer;
mod playback;
mod reason;
mod schedule;
mod search;
mod smv;
mod state;
mod steps;
mod word;

pub use check::Outcome;
pub use circuit::Circuit;
pub use search::Effort;
pub use smv::smv;
