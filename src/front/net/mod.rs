//! The reader of interpreted Petri nets. It writes a net out as scenarios, for the elaborator to take from there.

mod guards;
mod resolve;
mod steps;
mod structure;

pub use resolve::resolve;
pub use steps::scenario;
pub use structure::{PROPERTIES, check_property_names, models};

use crate::ir::net::Notation;

const SCENARIO: Notation = Notation { and: " && ", or: " || ", ..Notation::RULES };
