//! A thin client of the library.

mod arguments;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use oddsmith::{Input, Progress, Report, StopReason};

use arguments::{Check, Cli, Command};

const BAD_INPUT: u8 = 2;
/// A check that ends sooner shows no progress bar.
const QUIET_START: Duration = Duration::from_millis(150);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn main() -> ExitCode {
    let Command::Check(arguments) = Cli::parse().command;
    check(arguments)
        .unwrap_or_else(|error| {
            complain(&error);
            BAD_INPUT
        })
        .into()
}

fn complain(message: &dyn std::fmt::Display) {
    // There is nowhere left to report a closed standard error.
    _ = writeln!(io::stderr(), "{message}");
}

fn check(arguments: Check) -> Result<u8, Box<dyn std::error::Error>> {
    let model = Input::from(arguments.model).compile()?;
    // If the handler cannot be set, Ctrl-C ends the program without a partial answer.
    _ = ctrlc::set_handler(|| INTERRUPTED.store(true, Relaxed));
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(
        "{bar:30} {human_pos} of about {human_len} traces, {elapsed}\n{msg}",
    )?);
    let report = model.check_with(&arguments.sampling.into(), |progress| {
        if !bar.is_hidden() && bar.elapsed() > QUIET_START {
            show(&bar, &progress());
        }
        if INTERRUPTED.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    bar.finish_and_clear();
    let report = report?;
    if let Some(stopped) = report.stopped.as_ref().filter(|stopped| stopped.reason == StopReason::TraceLimit) {
        complain(&stopped.message);
    }
    match print(&report, arguments.json) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("error: cannot write the results: {error}").into())
        }
        _ => Ok(report.exit_code()),
    }
}

fn show(bar: &ProgressBar, progress: &Progress) {
    let lines: Vec<String> = progress.results.iter().take(10).map(ToString::to_string).collect();
    bar.update(|state| {
        state.set_len(progress.expected_traces);
        state.set_pos(progress.traces);
    });
    bar.set_message(lines.join("\n"));
}

fn print(report: &Report, json: bool) -> io::Result<()> {
    let text = if json { serde_json::to_string_pretty(report)? } else { report.to_string() };
    writeln!(io::stdout(), "{text}")
}
