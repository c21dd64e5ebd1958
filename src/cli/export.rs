//! The `export` command.

use std::path::PathBuf;

use clap::Args;
use oddsmith::Format;

use super::arguments::ModelArguments;
use super::{Failure, output};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    model: ModelArguments,
    /// A further file that holds properties
    props: Option<PathBuf>,
    /// The language: smv, vhdl or dot
    #[arg(long, value_name = "FORMAT")]
    to: Format,
    /// Write to this file in place of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn export(Export { model, props, to, out }: Export) -> Result<u8, Failure> {
    let project = model.input(props).load()?;
    output::check(project.files(), [], &out)?;
    let text = project.export(to)?;
    out.map_or_else(
        || output::print(&text.strip_suffix('\n').unwrap_or(&text), false),
        |path| output::write_text(&path, &text),
    )?;
    Ok(0)
}
