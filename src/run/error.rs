//! Why there is no answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{StopReason, Stopped};
use crate::diag::{Diagnostic, Number, Sources};
use crate::semantics::Fault;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// The scenario or the options were refused.
    Input,
    /// The model went wrong while it ran, on the trace that these two replay.
    Fault {
        /// The seed of the run.
        seed: u64,
        /// The index of the trace.
        trace: u64,
    },
    /// The work was stopped before it had anything to give.
    Stopped(StopReason),
}

/// Bad input, or a fault in a running model. It displays with the source line, a caret and a hint.
///
/// ```
/// let error = oddsmith::Input::text("var level = 0\nproperty p = P=? [ levle > 0 ]").compile().unwrap_err();
/// assert_eq!(error.kind, oddsmith::ErrorKind::Input);
/// assert!(error.to_string().contains("did you mean `level`?"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    /// What kind of thing went wrong.
    pub kind: ErrorKind,
    /// The whole message, as it is displayed.
    pub message: String,
}

impl Error {
    /// The command line's exit code: 2 for bad input or a fault, 3 for a limit, and 130 for an interruption.
    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::Input | ErrorKind::Fault { .. } => 2,
            ErrorKind::Stopped(StopReason::Interrupted) => 130,
            ErrorKind::Stopped(_) => 3,
        }
    }

    pub(crate) fn stopped(stopped: &Stopped) -> Self {
        Self { kind: ErrorKind::Stopped(stopped.reason), message: stopped.message.clone() }
    }

    pub(crate) fn input(sources: &Sources, diagnostic: &Diagnostic) -> Self {
        Self { kind: ErrorKind::Input, message: sources.render(diagnostic) }
    }

    pub(crate) fn refusal(message: impl fmt::Display) -> Self {
        Self::input(&Sources::default(), &Diagnostic::unplaced(message))
    }

    pub(crate) fn advice(message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        Self::input(&Sources::default(), &Diagnostic::unplaced(message).hint(hint))
    }

    /// `setting` holds the further options that the replay needs.
    pub(crate) fn fault(sources: &Sources, fault: &Fault, seed: u64, trace: u64, setting: &str) -> Self {
        let entity = fault.entity.as_ref().map_or(String::new(), |entity| format!(" in {entity}"));
        let diagnostic = fault.diagnostic.clone().note(format_args!("at time {}{entity}", Number(fault.time)));
        let diagnostic = diagnostic.note(format_args!("replay it with `--seed {seed} --trace {trace}{setting}`"));
        Self { kind: ErrorKind::Fault { seed, trace }, message: sources.render(&diagnostic) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
