//! Loads the series that a scenario declares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Files;
use crate::data::{self, Column};
use crate::diag::{Diagnostic, Result};
use crate::ir::Series;
use crate::syntax::ast::{Argument, Call, Declaration, Kind, Name};

const MAX_DATA_BYTES: u64 = 1 << 30;
const USAGE: &str = "write `csv(\"load.csv\", time: \"time\", value: \"kw\")`";

/// What stands in for the files of some series, by the name of each.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub paths: &'a [(String, PathBuf)],
    pub rows: &'a [(String, String)],
}

enum Origin<'a> {
    File(&'a Path, &'a mut Files),
    Rows(&'a str),
}

fn declared(declarations: &[Declaration]) -> impl Iterator<Item = (&Name, &Call)> {
    declarations.iter().filter_map(|declaration| {
        if let Declaration::Series(name, call) = declaration { Some((name, call)) } else { None }
    })
}

fn declared_path(call: &Call, folders: &[PathBuf]) -> Result<PathBuf> {
    let Some(Argument { label: None, value }) = call.arguments.first().filter(|_| call.name.text == "csv") else {
        return Err(Diagnostic::at(call.span, "a series comes from `csv`, whose first argument is a path").hint(USAGE));
    };
    let Kind::Text(written) = &value.kind else {
        return Err(Diagnostic::at(value.span, "expected a path in quotes").hint(USAGE));
    };
    Ok(folders[call.span.file as usize].join(written))
}

/// Adds the declared files to `files`. One that cannot be read is no error until it is needed.
pub fn gather(declarations: &[Declaration], folders: &[PathBuf], files: &mut Files) -> Result<()> {
    declared(declarations)
        .try_for_each(|(_, call)| declared_path(call, folders).map(|path| _ = files.read(&path, MAX_DATA_BYTES, None)))
}

/// `folders` has the folder of each source file. The files that are named or read are added to `paths`.
pub fn load_all(
    declarations: &[Declaration],
    folders: &[PathBuf],
    given: Given,
    files: &mut Files,
    paths: &mut Vec<PathBuf>,
) -> Result<Vec<Arc<Series>>> {
    let names = || declared(declarations).map(|(name, _)| name.text.as_str());
    let mut replaced = given.paths.iter().map(|(name, _)| name).chain(given.rows.iter().map(|(name, _)| name));
    if let Some(unknown) = replaced.find(|given| names().all(|name| name != *given)) {
        return Err(Diagnostic::unplaced(format_args!("there is no series `{unknown}` to give data for"))
            .suggest(unknown, names()));
    }
    let load_one = |(name, call): (&Name, &Call)| {
        let declared = declared_path(call, folders)?;
        let other = given.paths.iter().rfind(|(given, _)| *given == name.text).map(|(_, path)| path.clone());
        let origin = match given.rows.iter().rfind(|(given, _)| *given == name.text) {
            Some((_, rows)) => Origin::Rows(rows),
            None => Origin::File(other.as_ref().unwrap_or(&declared), files),
        };
        let series = load(name, call, origin)?;
        paths.extend([declared].into_iter().chain(other));
        Ok(Arc::new(series))
    };
    declared(declarations).map(load_one).collect()
}

fn load(name: &Name, call: &Call, origin: Origin) -> Result<Series> {
    let (mut time, mut value, mut options, mut linear, mut repeats) = (None, None, Vec::new(), false, false);
    let mut seen = Vec::new();
    for Argument { label, value: given } in &call.arguments[1..] {
        let label =
            label.as_ref().ok_or_else(|| Diagnostic::at(given.span, "this argument needs a name").hint(USAGE))?;
        let (option, refuse) = (label.text.as_str(), |hint: &str| {
            Diagnostic::at(given.span, format_args!("this is no value for `{}`", label.text)).hint(hint)
        });
        if seen.contains(&option) {
            return Err(
                Diagnostic::at(label.span, format_args!("`{option}` is given twice")).hint("remove one of the two")
            );
        }
        seen.push(option);
        match (option, &given.kind) {
            ("time" | "value", kind) => {
                *(if option == "time" { &mut time } else { &mut value }) = Some(match kind {
                    Kind::Text(header) => Column::Name(header.clone()),
                    Kind::Int(number @ 1..) => Column::Number(*number as usize),
                    _ => return Err(refuse("give a column's header in quotes, or its number from 1")),
                });
            }
            ("interpolate", Kind::Text(text)) if text == "linear" || text == "hold" => linear = text == "linear",
            ("interpolate", _) => return Err(refuse("write `\"linear\"` or `\"hold\"`")),
            ("repeat", Kind::Name(text)) if text == "true" || text == "false" => repeats = text == "true",
            ("repeat", _) => return Err(refuse("write `true` or `false`")),
            (_, Kind::Text(text)) if data::OPTIONS.contains(&option) => options.push((option.to_owned(), text.clone())),
            _ if data::OPTIONS.contains(&option) => return Err(refuse("write it in quotes")),
            _ => {
                let known = ["time", "value", "interpolate", "repeat"].into_iter().chain(data::OPTIONS.iter().copied());
                return Err(
                    Diagnostic::at(label.span, format_args!("`csv` has no option `{option}`")).suggest(option, known)
                );
            }
        }
    }
    let (time, value) = time
        .zip(value)
        .ok_or_else(|| Diagnostic::at(call.span, "`csv` needs the columns `time` and `value`").hint(USAGE))?;
    let (samples, source, noun) = match origin {
        Origin::File(path, files) => {
            let bytes = files.read(path, MAX_DATA_BYTES, Some(call.span))?;
            (data::read(&bytes, &data::Request { time, value, options }), path.display().to_string(), "line")
        }
        Origin::Rows(rows) => (data::read_rows(rows, options), format!("the data given for `{}`", name.text), "row"),
    };
    let data::Samples { times, values, span } = samples.map_err(|problem| {
        let line = problem.line.map_or(String::new(), |line| format!(", {noun} {line}"));
        Diagnostic::at(call.span, format_args!("{source}{line}: {}", problem.message)).hint(problem.hint)
    })?;
    // A period is as long as the file, and starts at the first value.
    let end = match (repeats, linear) {
        (true, _) => span.1 + (times[0] - span.0),
        (false, true) => times[times.len() - 1],
        (false, false) => span.1,
    };
    let extent = (times[0], end);
    Ok(Series { name: name.text.clone(), times, values, extent, linear, repeats })
}
