//! The `new` command.

use std::path::PathBuf;

use clap::Args;

use super::{Failure, output};

#[derive(Args)]
pub struct New {
    /// The file to write, which must not exist; `.odds` is added if it is missing
    #[arg(default_value = "model.odds")]
    file: PathBuf,
}

pub fn new(New { mut file }: New) -> Result<u8, Failure> {
    if !file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("odds")) {
        file.add_extension("odds");
    }
    output::create(&file, include_str!("starter.odds"))?;
    let name = file.to_string_lossy();
    let word = shlex::try_quote(&name).map_err(Failure::refusal)?;
    output::print(&format!("Wrote {name}. To answer its properties:\n\n    oddsmith check {word}"), false)?;
    Ok(0)
}
