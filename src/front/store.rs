//! The contents of a scenario's files, kept so that each is read once and can travel to another machine.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diag::{Diagnostic, Result, Span};

/// Files in memory. Only one that is not among them is read from the disk.
///
/// ```
/// let mut input = oddsmith::Input::text("import \"coin.odds\"").formula("P=? [ heads ]");
/// input.files.insert("coin.odds", "var heads = bernoulli(0.5)");
/// assert!(input.compile().is_ok());
/// ```
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Files {
    /// The file that each path leads to.
    identities: BTreeMap<PathBuf, PathBuf>,
    contents: BTreeMap<PathBuf, Arc<[u8]>>,
}

pub fn unreadable(path: &Path, reason: impl Display, named_at: Option<Span>) -> Box<Diagnostic> {
    let mut diagnostic = Diagnostic::unplaced(format_args!("cannot read `{}`: {reason}", path.display()));
    diagnostic.span = named_at;
    diagnostic
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe has no length until it is read.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

impl Files {
    /// Lets `contents` stand in for the file at `path`.
    pub fn insert(&mut self, path: impl Into<PathBuf>, contents: impl AsRef<[u8]>) {
        let path = path.into();
        self.identities.insert(path.clone(), path.clone());
        self.contents.insert(path, contents.as_ref().into());
    }

    /// Has the file at `path` read from the disk again when it is needed.
    pub fn remove(&mut self, path: &Path) {
        self.identities.remove(path);
        let identity = self.identity(path);
        self.contents.remove(&identity);
    }

    /// The same for all paths that lead to one file.
    pub(super) fn identity(&mut self, path: &Path) -> PathBuf {
        let resolved = || path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.identities.entry(path.to_owned()).or_insert_with(resolved).clone()
    }

    pub(super) fn read(&mut self, path: &Path, limit: u64, named_at: Option<Span>) -> Result<Arc<[u8]>> {
        let identity = self.identity(path);
        if let Some(bytes) = self.contents.get(&identity) {
            return Ok(Arc::clone(bytes));
        }
        let bytes = read_at_most(path, limit).map_err(|error| unreadable(path, error, named_at))?;
        Ok(Arc::clone(self.contents.entry(identity).or_insert(bytes.into())))
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.contents.keys()).finish()
    }
}
