//! A sweep's CSV file, and the journal beside it that lets the sweep resume.
//!
//! The journal is JSON, a line at a time: a header, then the rows of each point. A point goes to the journal first, so
//! after a kill the CSV is a beginning of what the journal gives. Whatever the sweep would not write is refused.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Error, SweepRow, SweepTable};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: u32,
    /// A digest of the model, its data and the settings.
    digest: String,
    pub seed: u64,
}

impl Header {
    pub fn new(digest: String, seed: u64) -> Self {
        Self { format: FORMAT, digest, seed }
    }
}

/// JSON has no infinity, so a row that holds one has its three numbers as text too.
#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    row: SweepRow,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spelled: Option<[String; 3]>,
}

impl Entry {
    fn new(row: &SweepRow) -> Self {
        let numbers = [row.result.estimate, Some(row.result.lower), Some(row.result.upper)];
        let infinite = numbers.iter().flatten().any(|number| number.is_infinite());
        Self {
            row: row.clone(),
            spelled: infinite.then(|| numbers.map(|number| number.map_or(String::new(), |number| number.to_string()))),
        }
    }

    fn into_row(mut self) -> SweepRow {
        if let Some([estimate, Some(lower), Some(upper)]) =
            self.spelled.map(|texts| texts.map(|text| text.parse().ok()))
        {
            (self.row.result.estimate, self.row.result.lower, self.row.result.upper) = (estimate, lower, upper);
        }
        self.row
    }
}

pub struct SweepFile {
    path: PathBuf,
    table: File,
    journal: File,
    /// What the table holds past the journal, as after a power cut. The coming rows must match it.
    unconfirmed: Vec<u8>,
    pub seed: u64,
    /// The rows of each point that an earlier run finished.
    pub earlier: Vec<Vec<SweepRow>>,
}

pub fn journal_path(table: &Path) -> PathBuf {
    table.with_added_extension("sweep")
}

const CHANGED: &str = "has been changed since its sweep wrote it";

fn refusal(path: &Path, why: &str) -> Error {
    Error::advice(format_args!("`{}` {why}", path.display()), "give another --out, or start afresh with --overwrite")
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::refusal(format_args!("cannot write `{}`: {error}", path.display()))
}

fn open(path: &Path, create: bool) -> io::Result<(File, Vec<u8>)> {
    let (mut file, mut bytes) =
        (OpenOptions::new().read(true).write(true).create(create).truncate(false).open(path)?, Vec::new());
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("a sweep needs a plain file"));
    }
    file.read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

/// Keeps the first `length` bytes of a file, and adds `rest`.
fn continue_from(file: &mut File, length: usize, rest: &[u8]) -> io::Result<()> {
    file.set_len(length as u64)?;
    add_whole(file, rest)
}

/// Adds all of `bytes` or none, since a row that a full disk cuts off in its last number would pass for a whole one.
fn add_whole(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    let length = file.seek(io::SeekFrom::End(0))?;
    file.write_all(bytes).inspect_err(|_| _ = file.set_len(length))
}

fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("results serialise") + "\n"
}

impl SweepFile {
    /// Resumes the sweep in `path` if there is one, or else starts it. Only a `chosen` seed must match the earlier one.
    pub fn open(
        path: &Path,
        mut header: Header,
        chosen: bool,
        params: &[String],
        points: usize,
        overwrite: bool,
    ) -> Result<Self, Error> {
        let refuse = |why: &str| refusal(path, why);
        let (mut table, mut written) = open(path, true).map_err(|error| unwritable(path, &error))?;
        if let Err(std::fs::TryLockError::WouldBlock) = table.try_lock() {
            return Err(Error::advice(
                format_args!("another sweep is writing `{}`", path.display()),
                "wait for it, or give another --out",
            ));
        }
        if overwrite {
            written.clear();
        }
        let (mut journal, lines) =
            open(&journal_path(path), written.is_empty()).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => refuse("exists, and there is no record of the sweep that wrote it"),
                _ => unwritable(&journal_path(path), &error),
            })?;
        let (mut expected, mut earlier, mut kept) = (SweepTable::csv_header(params), Vec::new(), 0);
        if !written.is_empty() {
            let mut lines = lines.split_inclusive(|&byte| byte == b'\n').take_while(|line| line.ends_with(b"\n"));
            let first = lines.next().unwrap_or_default();
            let known: Header =
                serde_json::from_slice(first).map_err(|_| refuse("has a damaged record of its sweep"))?;
            if known.format > FORMAT {
                return Err(refuse("was written by a later oddsmith"));
            } else if known.digest != header.digest {
                return Err(refuse("holds a sweep of another model or with other settings"));
            } else if chosen && known.seed != header.seed {
                return Err(refuse(&format!("holds a sweep with another seed, {}", known.seed)));
            }
            (header, kept) = (known, first.len());
            for (line, rows) in lines.map_while(|line| Some((line, serde_json::from_slice::<Vec<Entry>>(line).ok()?))) {
                let rows: Vec<SweepRow> = rows.into_iter().map(Entry::into_row).collect();
                expected += &SweepTable::csv_rows(&rows);
                earlier.push(rows);
                kept += line.len();
            }
        }
        let (confirmed, unconfirmed) = written.split_at(written.len().min(expected.len()));
        let missing =
            expected.as_bytes().strip_prefix(confirmed).filter(|_| unconfirmed.is_empty() || earlier.len() < points);
        let (missing, unconfirmed) = (missing.ok_or_else(|| refuse(CHANGED))?, unconfirmed.to_vec());
        let opening = if kept == 0 { json_line(&header) } else { String::new() };
        // An old table goes before its journal does, so that a kill in between leaves nothing that could mislead.
        continue_from(&mut table, written.len(), &[])
            .and_then(|()| continue_from(&mut journal, kept, opening.as_bytes()))
            .and_then(|()| add_whole(&mut table, missing))
            .map_err(|error| unwritable(path, &error))?;
        Ok(Self { path: path.to_owned(), table, journal, unconfirmed, seed: header.seed, earlier })
    }

    pub fn append(&mut self, rows: &[SweepRow]) -> Result<(), Error> {
        let (text, entries) = (SweepTable::csv_rows(rows), rows.iter().map(Entry::new).collect::<Vec<_>>());
        let (known, new) = text.as_bytes().split_at(text.len().min(self.unconfirmed.len()));
        if !self.unconfirmed.drain(..known.len()).eq(known.iter().copied()) {
            return Err(refusal(&self.path, CHANGED));
        }
        let written = self.journal.write_all(json_line(&entries).as_bytes());
        written.and_then(|()| add_whole(&mut self.table, new)).map_err(|error| unwritable(&self.path, &error))
    }
}
