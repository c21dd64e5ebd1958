//! Reads a scenario file and those that it imports.

use std::path::{Path, PathBuf};

use super::automata::form::Network;
use super::store::{Files, unreadable};
use super::{Scenario, jani, net, prism};
use crate::diag::{Result, Sources, Span};
use crate::ir::net::Net;
use crate::syntax::{self, ast::Declaration};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// JANI is written by programs, and indented.
const MAX_JANI_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 1000;

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether the file's ending is that of a PRISM or JANI model.
pub fn is_chain(path: &Path) -> bool {
    ["prism", "pm", "sm", "nm", "jani"].contains(&extension(path).as_str())
}

/// Whether the file's ending is that of any kind of model.
pub fn is_model(path: &Path) -> bool {
    is_chain(path) || ["odds", "ipn"].contains(&extension(path).as_str())
}

pub struct Loader<'a> {
    files: &'a mut Files,
    sources: &'a mut Sources,
    /// A file is read once, however often it is imported.
    pub seen: Vec<PathBuf>,
    /// The folder of each of the sources.
    pub folders: Vec<PathBuf>,
    pub declarations: Vec<Declaration>,
    pub net: Option<Net>,
    pub network: Option<Network>,
}

impl<'a> Loader<'a> {
    /// Reads a scenario, and a file of further properties.
    pub fn read(
        scenario: &Scenario,
        properties: Option<&PathBuf>,
        files: &'a mut Files,
        sources: &'a mut Sources,
    ) -> Result<Self> {
        let (seen, folders, declarations) = Default::default();
        let mut loader = Self { files, sources, seen, folders, declarations, net: None, network: None };
        match scenario {
            Scenario::File(path) => loader.file(path, None)?,
            Scenario::Text(text) => loader.text("scenario", text, "".as_ref())?,
        }
        properties.map_or(Ok(()), |path| loader.file(path, None))?;
        Ok(loader)
    }

    fn file(&mut self, path: &Path, import: Option<Span>) -> Result<()> {
        let (extension, is_chain) = (extension(path), is_chain(path));
        if is_chain && !self.folders.is_empty() {
            return Err(unreadable(path, format_args!("a `.{extension}` model cannot be part of another"), import)
                .hint("give it as the first file"));
        }
        if extension == "ipn" && !self.folders.is_empty() {
            return Err(unreadable(path, "a Petri net cannot be part of another model", import)
                .hint("give the net as the first file, and further declarations in an `.odds` file after it"));
        }
        let identity = self.files.identity(path);
        if self.seen.contains(&identity) {
            return Ok(());
        }
        if self.seen.len() == MAX_FILES {
            return Err(unreadable(path, format_args!("a scenario may have at most {MAX_FILES} files"), import));
        }
        self.seen.push(identity);
        let bytes = self.files.read(path, if extension == "jani" { MAX_JANI_BYTES } else { MAX_FILE_BYTES }, import)?;
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        let name = path.display().to_string();
        if let Some(network) = &mut self.network {
            return prism::read_properties(&name, &text, self.sources, network);
        } else if is_chain {
            let read = if extension == "jani" { jani::read } else { prism::read };
            self.network = Some(read(&name, &text, self.sources)?);
            self.folders.push(PathBuf::new());
            return Ok(());
        } else if extension == "ipn" {
            return self.net(path, &text);
        }
        self.text(&name, &text, path.parent().unwrap_or("".as_ref()))
    }

    fn net(&mut self, path: &Path, text: &str) -> Result<()> {
        let written = syntax::parse_net(text, self.sources.add(path.display().to_string(), text))?;
        self.folders.push(PathBuf::new());
        let net = net::resolve(&path.file_stem().unwrap_or_default().to_string_lossy(), &written)?;
        self.text("the net as a scenario", &net::scenario(&net)?, "".as_ref())?;
        self.declarations
            .extend(written.properties.into_iter().map(|(name, query)| Declaration::Property(name, query)));
        self.net = Some(net);
        Ok(())
    }

    fn text(&mut self, name: &str, text: &str, folder: &Path) -> Result<()> {
        let file = self.sources.add(name, text);
        self.folders.push(folder.to_owned());
        for declaration in syntax::parse_file(text, file)? {
            match declaration {
                Declaration::Import(path) => self.file(&folder.join(&path.text), Some(path.span))?,
                other => self.declarations.push(other),
            }
        }
        Ok(())
    }
}
