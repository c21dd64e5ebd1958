//! Reads a measured series from a CSV file. What the file leaves ambiguous is refused, never guessed.

mod header;
pub mod number;
mod options;
pub mod records;
mod stamp;
mod table;
#[cfg(test)]
mod tests;
mod timeline;

use options::Options;
use table::Table;

/// The names of the text options that [`read`] takes.
pub const OPTIONS: &[&str] = &["unit", "zone", "dates", "decimal", "missing"];

/// A column of the file.
#[derive(Clone, Debug)]
pub enum Column {
    /// By its name in the header.
    Name(String),
    /// By its position, from 1.
    Number(usize),
}

/// What to read from a file, and how.
#[derive(Clone, Debug)]
pub struct Request {
    /// The column of times.
    pub time: Column,
    /// The column of values.
    pub value: Column,
    /// Names from [`OPTIONS`] with their values.
    pub options: Vec<(String, String)>,
}

/// A series of at least two rows, all finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// Model times, strictly rising.
    pub times: Vec<f64>,
    /// The value at each time.
    pub values: Vec<f64>,
    /// From the first row to one spacing past the last, rows without a value included.
    pub span: (f64, f64),
}

/// Why a file was refused.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The line of the file, from 1, if one is to blame.
    pub line: Option<u64>,
    /// What is wrong.
    pub message: String,
    /// How to cure it.
    pub hint: String,
}

impl Problem {
    fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line: None, message: message.into(), hint: hint.into() }
    }
}

/// Reads the series that `request` names from the contents of a file.
pub fn read(bytes: &[u8], request: &Request) -> Result<Samples, Problem> {
    let options = Options::parse(&request.options)?;
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let table = Table::read(&text, request)?;
    let times = timeline::model_times(&table.times, &options)?;
    let values = number::column(&table.values, options.decimal)?;

    let (rows, last) = (times.len(), times[times.len() - 1]);
    let span = (times[0], last + (last - times[rows.saturating_sub(2)]));
    let mut samples = Samples { times: Vec::with_capacity(rows), values: Vec::with_capacity(rows), span };
    for (row, (time, value)) in times.into_iter().zip(values).enumerate() {
        match value {
            Some(value) => {
                samples.times.push(time);
                samples.values.push(value);
            }
            None if options.skip_missing => {}
            None => {
                let hint = "fill it in, or add `missing: \"skip\"` to leave out such rows";
                return Err(table.values.problem(row, "is missing", hint));
            }
        }
    }
    if samples.times.len() < 2 {
        let message = format!("a series needs two rows with values, and this file has {}", samples.times.len());
        return Err(Problem::new(message, "add rows, or use a `param` for a constant"));
    }
    Ok(samples)
}

/// Reads rows of a time and a value that a program wrote. Of a file's `options`, those on spelling do not apply, and
/// nor do those on dates if the times are numbers.
pub fn read_rows(rows: &str, mut options: Vec<(String, String)>) -> Result<Samples, Problem> {
    let is_dated = rows.split(',').next().is_some_and(|time| time.parse::<f64>().is_err());
    options.retain(|(name, _)| name == "missing" || is_dated && (name == "unit" || name == "zone"));
    let request = Request { time: Column::Name("time".into()), value: Column::Name("value".into()), options };
    read(format!("time,value\n{rows}").as_bytes(), &request)
        .map_err(|problem| Problem { line: problem.line.map(|line| line - 1), ..problem })
}

/// Text from the file as a message shows it: short, on one line and without control characters.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 48;
    let shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "…" } else { "" })
}
