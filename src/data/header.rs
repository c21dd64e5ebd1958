//! Finds the requested columns and the first row of data, below any titles and headers.

use super::records::{Row, Source, is_data};
use super::{Column, Problem, Request, number, quoted, stamp};

/// Where a file keeps the series.
pub struct Layout<'a> {
    /// The index of the column of times.
    pub time: usize,
    /// The index of the column of values.
    pub value: usize,
    /// The row that names the columns.
    pub header: Option<&'a Row>,
    /// The first row of data.
    pub first: &'a Row,
}

impl Layout<'_> {
    /// The column of dates that stands beside a column of bare clock times.
    pub fn date(&self) -> Option<usize> {
        let has_day = |index: usize| stamp::parse(self.first.cell(index)).map(|stamp| stamp.day.is_some());
        let is_date = |&index: &usize| {
            index != self.value && has_day(index) == Some(true) && !self.first.cell(index).contains(':')
        };
        let beside = self.time.checked_sub(1).into_iter().chain([self.time + 1]).find(is_date);
        beside.filter(|_| has_day(self.time) == Some(false))
    }
}

/// Lays out a file, given the rows at its top.
pub fn locate<'a>(source: Source, top: &'a [Row], request: &Request) -> Result<Layout<'a>, Problem> {
    let wanted = [&request.time, &request.value];
    if top.is_empty() {
        return Err(Problem::new("the file is empty", "it needs a column of times and a column of values"));
    }
    if top.iter().all(|row| row.width() < 2) {
        let message = "the file has only one column";
        return Err(Problem::new(
            message,
            "save it as CSV in UTF-8, with commas, semicolons or tabs between the cells",
        ));
    }
    let names = || wanted.into_iter().filter_map(name_of);
    let has_names = |row: &Row| names().all(|name| !matches(row, name).is_empty());
    let named_at = match names().next() {
        None => None,
        Some(_) => Some(top.iter().position(has_names).ok_or_else(|| unknown_name(source, top, names().collect()))?),
    };
    let columns_in = |row| Ok([index(source, row, wanted[0])?, index(source, row, wanted[1])?]);
    let [time, value] = columns_in(&top[named_at.unwrap_or(0)])?;
    if time == value {
        return Err(Problem::new(format!("`time` and `value` are both column {}", time + 1), "choose two columns"));
    }
    let widest = top.iter().map(Row::width).max().unwrap_or(0);
    if time.max(value) >= widest {
        let message = format!("there is no column {}", time.max(value) + 1);
        return Err(Problem::new(message, format!("the file has {widest} columns, numbered from 1")));
    }

    let mut header = named_at.map(|at| &top[at]);
    // A damaged row of data must not pass for a title, unless a header follows it.
    let mut damaged = None;
    for row in top[named_at.map_or(0, |at| at + 1)..].iter().filter(|row| !row.is_comment()) {
        let (time_cell, value_cell) = (row.cell(time), row.cell(value));
        let has_time = is_data(time_cell);
        if has_time && number::is_number(value_cell) {
            return Ok(Layout { time, value, header, first: damaged.unwrap_or(row) });
        }
        if named_at.is_some() && has_names(row) && columns_in(row).is_ok_and(|other| other != [time, value]) {
            let message = "this row has the requested names too, in other columns";
            return Err(source.problem(row.offset(), message, "give the columns by number, from 1"));
        }
        let begins_like_time = row.width() > 1 && time_cell.starts_with(|c: char| c.is_ascii_digit());
        let has_unit =
            named_at.is_some() && value_cell.split_once(' ').is_some_and(|(first, _)| number::is_number(first));
        if has_time || begins_like_time || has_unit || number::is_number(value_cell) {
            damaged = damaged.or(Some(row));
        } else if named_at.is_none() && !value_cell.is_empty() && !number::is_missing(value_cell) {
            (header, damaged) = (Some(row), None);
        }
    }
    let hint = format!("column {} should hold numbers, dates or clock times", time + 1);
    let first = damaged.ok_or_else(|| Problem::new("the file has no rows of data", hint))?;
    Ok(Layout { time, value, header, first })
}

fn name_of(column: &Column) -> Option<&str> {
    match column {
        Column::Name(name) => Some(name),
        Column::Number(_) => None,
    }
}

fn index(source: Source, header: &Row, column: &Column) -> Result<usize, Problem> {
    match column {
        Column::Number(number) => {
            number.checked_sub(1).ok_or_else(|| Problem::new("there is no column 0", "columns are numbered from 1"))
        }
        Column::Name(name) => match matches(header, name)[..] {
            [index] => Ok(index),
            ref indices => {
                let numbers = listed(indices.iter().map(|index| (index + 1).to_string()));
                let message = format!("{} columns are named {}", indices.len(), quoted(name));
                Err(source.problem(header.offset(), message, format!("choose one by its number: {numbers}")))
            }
        },
    }
}

/// The columns called `name`. An exact match wins, since `mW` is not `MW`.
fn matches(row: &Row, name: &str) -> Vec<usize> {
    let such_that = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        row.cells().enumerate().filter(|(_, cell)| test(cell)).map(|(index, _)| index).collect()
    };
    let (exact, name) = (such_that(&|cell| cell == name), folded(name));
    if exact.is_empty() { such_that(&|cell| folded(cell) == name) } else { exact }
}

/// A name without its letter case, its spacing and the `#` that some tools put before a header.
fn folded(name: &str) -> String {
    let words = name.trim_start_matches('#').split(|c: char| c.is_whitespace() || c == '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

fn unknown_name(source: Source, top: &[Row], names: Vec<&str>) -> Problem {
    let above_data = top.iter().take_while(|row| row.cells().filter(|cell| is_data(cell)).count() < 2);
    let found = |row: &Row| names.iter().filter(|name| !matches(row, name).is_empty()).count();
    let filled = |row: &Row| row.cells().filter(|cell| !cell.is_empty() && !is_data(cell)).count();
    let Some(header) = above_data.max_by_key(|row| (found(row), filled(row))) else {
        return Problem::new("the file has no header", "give the columns by number, as in `time: 1, value: 2`");
    };
    let name = names.iter().find(|name| matches(header, name).is_empty()).copied().unwrap_or_default();
    let cells = || header.cells().filter(|cell| !cell.is_empty());
    let likeness = |cell: &str| strsim::jaro_winkler(&folded(cell), &folded(name));
    let nearest = cells().map(|cell| (likeness(cell), cell)).max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest {
        Some((likeness, cell)) if likeness > 0.75 => format!("did you mean {}?", quoted(cell)),
        _ => format!("the columns are {}", listed(cells().map(quoted))),
    };
    let encoding = if hint.contains(char::REPLACEMENT_CHARACTER) { " (save the file as UTF-8)" } else { "" };
    source.problem(header.offset(), format!("no column is named {}", quoted(name)), hint + encoding)
}

fn listed(mut items: impl Iterator<Item = String>) -> String {
    let shown: Vec<_> = items.by_ref().take(12).collect();
    shown.join(", ") + if items.next().is_some() { ", …" } else { "" }
}
