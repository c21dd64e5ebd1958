//! Loads the series that a scenario declares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::read_bytes;
use crate::data::{self, Column};
use crate::diag::{Diagnostic, Result};
use crate::ir::Series;
use crate::syntax::ast::{Argument, Call, Declaration, Kind, Name};

const MAX_DATA_BYTES: u64 = 1 << 30;
const USAGE: &str = "write `csv(\"load.csv\", time: \"time\", value: \"kw\")`";

/// `folders` has the folder of each source file. The files that are named or read are added to `paths`.
pub fn load_all(
    declarations: &[Declaration],
    folders: &[PathBuf],
    data: &[(String, PathBuf)],
    paths: &mut Vec<PathBuf>,
) -> Result<Vec<Arc<Series>>> {
    let declared = || {
        declarations.iter().filter_map(|declaration| {
            if let Declaration::Series(name, call) = declaration { Some((name, call)) } else { None }
        })
    };
    if let Some((unknown, _)) = data.iter().find(|(given, _)| declared().all(|(name, _)| name.text != *given)) {
        return Err(Diagnostic::unplaced(format_args!("there is no series `{unknown}` to give data for"))
            .suggest(unknown, declared().map(|(name, _)| name.text.as_str())));
    }
    let load_one = |(name, call): (&Name, &Call)| {
        let Some(Argument { label: None, value }) = call.arguments.first().filter(|_| call.name.text == "csv") else {
            return Err(
                Diagnostic::at(call.span, "a series comes from `csv`, whose first argument is a path").hint(USAGE)
            );
        };
        let Kind::Text(written) = &value.kind else {
            return Err(Diagnostic::at(value.span, "expected a path in quotes").hint(USAGE));
        };
        let given = data.iter().rfind(|(given, _)| *given == name.text).map(|(_, path)| path.clone());
        let declared = folders[call.span.file as usize].join(written);
        let series = load(name, call, given.as_ref().unwrap_or(&declared))?;
        paths.extend([declared].into_iter().chain(given));
        Ok(Arc::new(series))
    };
    declared().map(load_one).collect()
}

fn load(name: &Name, call: &Call, path: &Path) -> Result<Series> {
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
    let bytes = read_bytes(path, MAX_DATA_BYTES, Some(call.span))?;
    let data::Samples { times, values, span } =
        data::read(&bytes, &data::Request { time, value, options }).map_err(|problem| {
            let line = problem.line.map_or(String::new(), |line| format!(", line {line}"));
            Diagnostic::at(call.span, format_args!("{}{line}: {}", path.display(), problem.message)).hint(problem.hint)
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
