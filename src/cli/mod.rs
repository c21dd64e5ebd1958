//! A thin client of the library.

mod arguments;
mod commands;
mod export;
mod output;
mod progress;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use arguments::{Cli, Command};

/// Why a command ends without a result.
pub struct Failure {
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

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let junit = command.study().and_then(|study| study.outputs.junit.clone());
    let outcome = match command {
        Command::Check(arguments) => commands::check(arguments),
        Command::Simulate(arguments) => commands::simulate(arguments),
        Command::Sweep(arguments) => commands::sweep(arguments),
        Command::Solve(arguments) => commands::solve(arguments),
        Command::Compare(arguments) => commands::compare(arguments),
        Command::Plot(arguments) => commands::plot(arguments),
        Command::Export(arguments) => export::export(arguments),
    };
    let report = |failure: Failure| {
        complain(&failure.message);
        // The first failure is the one to tell of, and may be that this file cannot be written.
        _ = junit.map(|path| output::retract_junit(&path, &failure.message));
        failure.exit_code
    };
    outcome.unwrap_or_else(report).into()
}
