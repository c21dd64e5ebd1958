//! The `oddsmith` command, a thin client of the library. It is here for the binary and the Python package to share.

mod arguments;
mod commands;
mod completions;
mod export;
mod new;
mod output;
mod progress;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};

use clap::Parser;

use arguments::{Cli, Command};

/// Why a command ends without a result.
struct Failure {
    message: String,
    exit_code: u8,
}

impl Failure {
    fn refusal(message: impl Display) -> Self {
        Self { message: format!("error: {message}"), exit_code: 2 }
    }
}

impl From<oddsmith::Error> for Failure {
    fn from(error: oddsmith::Error) -> Self {
        Self { exit_code: error.exit_code(), message: error.message }
    }
}

fn complain(message: &str) {
    // There is nowhere left to report a closed standard error.
    _ = writeln!(io::stderr(), "{message}");
}

/// Runs the command that these words follow the program's name in, and gives its exit code.
///
/// It takes the process for its own: it handles Ctrl-C, and exits after `--help` or a mistake in the words.
pub fn run(words: Vec<OsString>) -> u8 {
    let words: Vec<_> = ["oddsmith".into()].into_iter().chain(words).collect();
    let mut command = Cli::parse_from(&words).command;
    let junit = command.study().and_then(|study| {
        study.outputs.words = words;
        study.outputs.junit.clone()
    });
    let outcome = match command {
        Command::Check(arguments) => commands::check(arguments),
        Command::Simulate(arguments) => commands::simulate(arguments),
        Command::Sweep(arguments) => commands::sweep(arguments),
        Command::Solve(arguments) => commands::solve(arguments),
        Command::Compare(arguments) => commands::compare(arguments),
        Command::Plot(arguments) => commands::plot(arguments),
        Command::Export(arguments) => export::export(arguments),
        Command::New(arguments) => new::new(arguments),
        Command::Completions(arguments) => completions::completions(arguments),
    };
    let report = |failure: Failure| {
        complain(&failure.message);
        // The first failure is the one to tell of, and may be that this file cannot be written.
        _ = junit.map(|path| output::retract_junit(&path, &failure.message));
        failure.exit_code
    };
    outcome.unwrap_or_else(report)
}
