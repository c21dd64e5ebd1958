//! The `completions` command.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::arguments::Cli;
use super::{Failure, output};

#[derive(Args)]
pub struct Completions {
    /// The shell that will load the script
    shell: Shell,
}

pub fn completions(Completions { shell }: Completions) -> Result<u8, Failure> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "oddsmith", &mut script);
    output::print(&String::from_utf8_lossy(&script).trim_end(), false)?;
    Ok(0)
}
