//! Why there is no answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Behaviour, StopReason, Stopped};
use crate::diag::{Diagnostic, Number, Sources};
use crate::semantics::Fault;
use crate::sim::Forks;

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
    /// The model goes wrong in a behaviour that exhaustive checking found. The message shows it.
    Reached,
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
    /// For a fault in a trace that splitting made: the [`Forks`] that its replay needs too, as text.
    #[serde(default)]
    pub forks: Option<String>,
}

impl Error {
    /// The command line's exit code: 2 for bad input or a fault, 3 for a limit, and 130 for an interruption.
    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::Input | ErrorKind::Fault { .. } | ErrorKind::Reached => 2,
            ErrorKind::Stopped(StopReason::Interrupted) => 130,
            ErrorKind::Stopped(_) => 3,
        }
    }

    fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message, forks: None }
    }

    pub(crate) fn stopped(stopped: &Stopped) -> Self {
        Self::new(ErrorKind::Stopped(stopped.reason), stopped.message.clone())
    }

    pub(crate) fn input(sources: &Sources, diagnostic: &Diagnostic) -> Self {
        Self::new(ErrorKind::Input, sources.render(diagnostic))
    }

    pub(crate) fn refusal(message: impl fmt::Display) -> Self {
        Self::input(&Sources::default(), &Diagnostic::unplaced(message))
    }

    pub(crate) fn advice(message: impl fmt::Display, hint: impl fmt::Display) -> Self {
        Self::input(&Sources::default(), &Diagnostic::unplaced(message).hint(hint))
    }

    /// `setting` holds the further options that the replay needs.
    pub(crate) fn fault(sources: &Sources, fault: &Fault, seed: u64, trace: u64, forks: &Forks, setting: &str) -> Self {
        let replay = format!("replay it with `--seed {seed} --trace {trace}{}{setting}`", forks.option());
        let (message, forks) =
            (sources.render(&placed(fault).note(replay)), (!forks.is_empty()).then(|| forks.to_string()));
        Self { kind: ErrorKind::Fault { seed, trace }, message, forks }
    }

    /// A fault that comes after this behaviour, in the model that has this `setting`.
    pub(crate) fn reached(sources: &Sources, fault: &Fault, before: &Behaviour, setting: &str) -> Self {
        let way = if before.steps.is_empty() { "it comes at the start" } else { "the steps below lead to it" };
        let with = if setting.is_empty() { String::new() } else { format!(" with `{}`", setting.trim()) };
        let note = format!("a search of all behaviours{with} found this, so no `--trace` replays it; {way}");
        let message = format!("{}\n\n{before}", sources.render(&placed(fault).note(note)));
        Self::new(ErrorKind::Reached, message.trim_end().to_owned())
    }
}

fn placed(fault: &Fault) -> Box<Diagnostic> {
    let entity = fault.entity.as_ref().map_or(String::new(), |entity| format!(" in {entity}"));
    fault.diagnostic.clone().note(format_args!("at time {}{entity}", Number(fault.time)))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
