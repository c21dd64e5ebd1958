//! Reads a scenario file and those that it imports.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::diag::{Diagnostic, Result, Sources, Span};
use crate::syntax::{self, ast::Declaration};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_FILES: usize = 1000;

pub struct Loader<'a> {
    sources: &'a mut Sources,
    /// A file is read once, however often it is imported.
    seen: Vec<PathBuf>,
    pub declarations: Vec<Declaration>,
}

impl<'a> Loader<'a> {
    pub fn new(sources: &'a mut Sources) -> Self {
        Self { sources, seen: Vec::new(), declarations: Vec::new() }
    }

    pub fn file(&mut self, path: &Path, import: Option<Span>) -> Result<()> {
        let refuse = |reason: &dyn std::fmt::Display| {
            let mut diagnostic = Diagnostic::unplaced(format_args!("cannot read `{}`: {reason}", path.display()));
            diagnostic.span = import;
            diagnostic
        };
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if ["prism", "pm", "sm", "nm", "jani", "ipn"].contains(&extension.as_str()) {
            return Err(refuse(&format_args!("`.{extension}` models are not supported yet"))
                .hint("write the model as an `.odds` scenario"));
        }
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.seen.contains(&identity) {
            return Ok(());
        }
        if self.seen.len() == MAX_FILES {
            return Err(refuse(&format_args!("a scenario may have at most {MAX_FILES} files")));
        }
        self.seen.push(identity);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse(&error))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(refuse(&format_args!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        self.text(&path.display().to_string(), text.into_owned(), path.parent().unwrap_or("".as_ref()))
    }

    pub fn text(&mut self, name: &str, text: String, folder: &Path) -> Result<()> {
        let file = self.sources.add(name, text);
        for declaration in syntax::parse_file(self.sources.text(file), file)? {
            match declaration {
                Declaration::Import(path) => self.file(&folder.join(&path.text), Some(path.span))?,
                other => self.declarations.push(other),
            }
        }
        Ok(())
    }
}
