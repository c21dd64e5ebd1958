//! The reader of JANI files.

use super::automata::form::Network;
use crate::diag::{Diagnostic, Result, Sources};

/// Reads a model and its properties, adding to `sources` whatever its spans point into.
pub fn read(name: &str, _text: &str, _sources: &mut Sources) -> Result<Network> {
    Err(Diagnostic::unplaced(format_args!("cannot read `{name}`: `.jani` models are not supported yet")))
}
