//! Files that a command writes. They are checked before the work starts, and replaced whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use oddsmith::{Figure, Grid};
use tempfile::NamedTempFile;

use super::Failure;

fn unwritable(path: &Path, reason: impl std::fmt::Display) -> Failure {
    Failure::refusal(format_args!("cannot write `{}`: {reason}", path.display()))
}

/// Where a path leads, whether or not the file exists yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let (path, no_name) = (std::path::absolute(path)?, || io::Error::other("it names no file"));
        Ok(path.parent().ok_or_else(no_name)?.canonicalize()?.join(path.file_name().ok_or_else(no_name)?))
    })
}

/// A device or a pipe, which is added to in place. `/dev/stdout` is one even where it leads to a plain file.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name));
    is_descriptor || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// A new file beside `target`, with its permissions, or else with those that any new file gets.
fn draft(target: &Path) -> io::Result<NamedTempFile> {
    if target.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    let draft = tempfile::Builder::new()
        .prefix(".oddsmith")
        .make_in(target.parent().unwrap_or(target), |path| File::create_new(path))?;
    // Renaming would replace a read-only file, and would fail too late on one that a spreadsheet holds open.
    match File::options().write(true).open(target) {
        Ok(old) => _ = draft.as_file().set_permissions(old.metadata()?.permissions()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    Ok(draft)
}

/// Where a path leads, if there is room for a file.
fn probe(path: &Path) -> io::Result<PathBuf> {
    let target = resolve(path)?;
    draft(&target)?.as_file().write_all(b"\n")?;
    Ok(target)
}

/// A reader that has gone away is no error.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn is_png(path: &Path) -> Result<bool, Failure> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some(extension @ ("svg" | "png")) => Ok(extension == "png"),
        _ => Err(unwritable(path, "a picture's name ends in `.svg` or `.png`")),
    }
}

/// Refuses outputs that cannot be written, or that would overwrite an input, a scenario, a sweep or one another.
pub fn check<'a>(
    inputs: &[PathBuf],
    pictures: impl IntoIterator<Item = &'a PathBuf>,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let pictures: Vec<&PathBuf> = pictures.into_iter().collect();
    let (streams, outputs): (Vec<&PathBuf>, Vec<_>) =
        pictures.iter().copied().chain(others).partition(|path| is_stream(path));
    streams.into_iter().try_for_each(|path| path.metadata().map(drop).map_err(|error| unwritable(path, error)))?;
    let holds_another_sweep = |path: &Path| {
        let files = Grid { out: Some(path.into()), ..Grid::default() }.files();
        files.iter().all(|file| file.exists()) && !files.iter().all(|file| outputs.contains(&file))
    };
    let mut taken = Vec::new();
    for &path in &outputs {
        let target = probe(path).map_err(|error| unwritable(path, error))?;
        if inputs.iter().any(|input| same_file::is_same_file(input, path).unwrap_or(false)) {
            return Err(unwritable(path, "it is an input, which is never overwritten"));
        } else if let Some(ending @ ("odds" | "ipn")) =
            path.extension().unwrap_or_default().to_ascii_lowercase().to_str()
        {
            return Err(unwritable(path, format_args!("`.{ending}` is the ending of a scenario")));
        } else if holds_another_sweep(path) {
            return Err(unwritable(path, "it holds the results of a sweep; give another name, or delete it first"));
        } else if taken.contains(&target) {
            return Err(unwritable(path, "it is named as two outputs"));
        }
        taken.push(target);
    }
    pictures.into_iter().try_for_each(|path| is_png(path).map(drop))
}

pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        fill(&mut writer).and_then(|()| writer.flush())
    };
    let written = if is_stream(path) {
        unless_closed(File::options().append(true).open(path).and_then(|file| fill(&file)))
    } else {
        resolve(path).and_then(|target| {
            let draft = draft(&target)?;
            fill(draft.as_file())?;
            // A network drive tells of a full disk only now.
            draft.as_file().sync_data()?;
            Ok(draft.persist(target).map(drop)?)
        })
    };
    written.map_err(|error| unwritable(path, error))
}

pub fn write_text(path: &Path, text: &str) -> Result<(), Failure> {
    write(path, |out| out.write_all(text.as_bytes()))
}

/// Writes a file that does not exist yet.
pub fn create(path: &Path, text: &str) -> Result<(), Failure> {
    if path.exists() {
        return Err(unwritable(path, "it exists; give another name, or delete it first"));
    }
    write_text(path, text)
}

/// Replaces the JUnit file of an earlier run, which must not stand as the result of one that failed.
pub fn retract_junit(path: &Path, message: &str) -> Result<(), Failure> {
    let is_ours = |text: String| text.contains("<testsuites name=\"oddsmith");
    // The inputs may not be known yet, so nothing else is replaced.
    let is_new = !path.exists() && path.extension().is_some_and(|extension| extension == "xml");
    match is_new || (!is_stream(path) && std::fs::read_to_string(path).is_ok_and(is_ours)) {
        true => write_text(path, &oddsmith::junit_of_error(message)),
        false => Ok(()),
    }
}

/// Draws the figure, if there is any picture to write.
pub fn write_pictures<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
    figure: impl Fn() -> Result<Figure, oddsmith::Error>,
) -> Result<(), Failure> {
    paths.into_iter().try_for_each(|path| {
        let bytes = if is_png(path)? { figure()?.png()? } else { figure()?.svg()?.into_bytes() };
        write(path, |out| out.write_all(&bytes))
    })
}

pub fn print(result: &(impl std::fmt::Display + serde::Serialize), json: bool) -> Result<(), Failure> {
    let text = if json { serde_json::to_string_pretty(result).map_err(Failure::refusal)? } else { result.to_string() };
    unless_closed(writeln!(io::stdout(), "{text}"))
        .map_err(|error| Failure::refusal(format_args!("cannot write the results: {error}")))
}
