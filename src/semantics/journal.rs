//! The log of what happens along a trace. Code writes to it only if it was compiled to.

use serde::{Deserialize, Serialize};

use crate::diag::Span;
use crate::ir::Type;

/// The kinds of thing that a log holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    /// A trigger fired.
    Fired,
    /// An entity was made.
    Born,
    /// An entity entered a mode.
    Entered,
    /// An entity died.
    Died,
    /// A message was sent.
    Sent,
    /// A message was lost on its way.
    Lost,
    /// A message found its channel full.
    Dropped,
    /// A message waited too long.
    Expired,
    /// An observation was recorded.
    Recorded,
}

impl LogKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fired => "fired",
            Self::Born => "born",
            Self::Entered => "entered",
            Self::Died => "died",
            Self::Sent => "sent",
            Self::Lost => "lost",
            Self::Dropped => "dropped",
            Self::Expired => "expired",
            Self::Recorded => "recorded",
        }
    }
}

/// A place in the code that writes to the log.
#[derive(Clone, Debug)]
pub struct Note {
    pub kind: LogKind,
    /// A name, which the values follow in parentheses.
    pub name: String,
    pub values: Vec<Type>,
    /// The source text that stands in for a name.
    pub quote: Option<Span>,
}

pub struct Entry {
    pub time: f64,
    pub entity: Option<String>,
    pub kind: LogKind,
    pub detail: String,
    pub quote: Option<Span>,
}
