//! The ways in which a trace can end without an answer.

use serde::{Deserialize, Serialize};

use crate::diag::{Diagnostic, Number, Span};
use crate::exec::Class;

/// Bounds on one trace. They catch models that run away, and lie well above real use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Entities alive at once.
    pub entities: u64,
    /// Messages that are queued, in flight or waiting at once.
    pub messages: u64,
    /// Events, turns of loops and steps of integration.
    pub steps: u64,
    /// Memory in mebibytes.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { entities: 5_000_000, messages: 10_000_000, steps: 2_000_000_000, memory: 2048 }
    }
}

/// A place where generated code can fail.
#[derive(Clone, Debug)]
pub struct Site {
    pub span: Span,
    /// Each `{}` stands for one of the values.
    pub message: String,
    pub hint: Option<&'static str>,
    pub values: Vec<Class>,
    pub is_limit: bool,
}

impl Site {
    pub fn diagnostic(&self, words: &[u64]) -> Box<Diagnostic> {
        let mut message = self.message.clone();
        for (class, &bits) in self.values.iter().zip(words) {
            let value = match class {
                Class::Int => (bits as i64).to_string(),
                Class::Real => Number(f64::from_bits(bits)).to_string(),
            };
            message = message.replacen("{}", &value, 1);
        }
        let mut diagnostic = Diagnostic::at(self.span, message);
        diagnostic.hints.extend(self.hint.map(str::to_owned));
        diagnostic
    }
}

/// What went wrong, where and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub diagnostic: Box<Diagnostic>,
    pub entity: Option<String>,
    pub time: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Stop {
    /// The model did something that has no meaning.
    Fault(Fault),
    /// The trace outgrew one of its [`Limits`].
    Limit(Fault),
    Cancelled,
}

impl Stop {
    /// The same, as having happened at `time`.
    pub fn at(mut self, time: f64) -> Self {
        if let Stop::Fault(fault) | Stop::Limit(fault) = &mut self {
            fault.time = time;
        }
        self
    }
}

/// Why the host refused to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Entities,
    Messages,
    Steps,
    Growth,
    Memory,
    Cancelled,
}

impl Halt {
    /// Absent for a cancellation, which is nobody's fault.
    pub fn diagnostic(self, limits: &Limits) -> Option<Box<Diagnostic>> {
        let (what, cause, option) = match self {
            Halt::Entities => (
                format!("more than {} entities are alive", limits.entities),
                "entities may be spawned faster than they die",
                "--max-entities",
            ),
            Halt::Messages => (
                format!("more than {} messages are unread or on their way", limits.messages),
                "take them with `on`, or give the channel a `capacity` or `expires`",
                "--max-messages",
            ),
            Halt::Steps => (
                format!("the trace takes more than {} steps", limits.steps),
                "a loop or a delay may be out of scale",
                "--max-steps",
            ),
            Halt::Growth => (
                format!("the population keeps growing, and the trace would take more than {} steps", limits.steps),
                "entities may be spawned faster than they die",
                "--max-steps",
            ),
            Halt::Memory => (
                format!("the trace needs more than {} MiB of memory", limits.memory),
                "entities or messages may be piling up",
                "--max-memory",
            ),
            Halt::Cancelled => return None,
        };
        Some(Diagnostic::unplaced(what).hint(cause).hint(format_args!("if this is intended, raise `{option}`")))
    }
}
