//! Sweeps and traces, written as CSV.

use std::fmt::{self, Write};
use std::io;

use crate::run::{SweepRow, SweepTable, Trace};

/// The columns of a sweep that follow its params.
pub const RESULT_COLUMNS: [&str; 7] = ["property", "estimate", "lower", "upper", "verdict", "samples", "successes"];

/// Whether a cell is written behind an apostrophe, so that a spreadsheet does not run it. Apostrophes of its own are
/// looked past, which lets a reader undo this.
pub fn needs_defusing(text: &str) -> bool {
    text.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r'])
        && !text.parse().is_ok_and(f64::is_finite)
}

struct Sheet<W: io::Write> {
    writer: csv::Writer<W>,
    cell: String,
}

impl<W: io::Write> Sheet<W> {
    fn new(out: W) -> Self {
        Self {
            writer: csv::WriterBuilder::new().flexible(true).buffer_capacity(1 << 16).from_writer(out),
            cell: String::new(),
        }
    }

    fn put(&mut self, value: impl fmt::Display) -> io::Result<()> {
        self.cell.clear();
        write!(self.cell, "{value}").map_err(io::Error::other)?;
        self.writer.write_field(&self.cell).map_err(io_error)
    }

    fn optional(&mut self, value: Option<impl fmt::Display>) -> io::Result<()> {
        match value {
            Some(value) => self.put(value),
            None => self.put(""),
        }
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.put(format_args!("{}{text}", if needs_defusing(text) { "'" } else { "" }))
    }

    /// The shortest text that reads back as the same number, and nothing for NaN.
    fn number(&mut self, value: f64) -> io::Result<()> {
        match value.abs() {
            size if size.is_nan() => self.put(""),
            0.0 | 1e-5..1e15 => self.put(value + 0.0),
            _ => self.put(format_args!("{value:e}")),
        }
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.writer.write_record(None::<&[u8]>).map_err(io_error)
    }

    fn header<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> io::Result<()> {
        names.into_iter().try_for_each(|name| self.text(name))?;
        self.end_row()
    }

    fn sweep_row(&mut self, SweepRow { values, result }: &SweepRow) -> io::Result<()> {
        values.iter().chain([&result.property]).try_for_each(|text| self.text(text))?;
        [result.estimate.unwrap_or(f64::NAN), result.lower, result.upper]
            .into_iter()
            .try_for_each(|x| self.number(if result.is_exhaustive() { f64::NAN } else { x }))?;
        self.optional(result.verdict)?;
        self.put(result.samples)?;
        self.optional(result.successes)?;
        self.end_row()
    }
}

/// Keeps the kind of the error, by which a caller knows a closed pipe.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn write(
    mut out: impl io::Write,
    fill: impl FnOnce(&mut Sheet<&mut dyn io::Write>) -> io::Result<()>,
) -> io::Result<()> {
    let mut sheet = Sheet::new(&mut out as &mut dyn io::Write);
    fill(&mut sheet)?;
    sheet.writer.flush()
}

fn to_string(fill: impl FnOnce(&mut Sheet<&mut dyn io::Write>) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes, fill).expect("writing to memory does not fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

impl SweepTable {
    /// The first line of a sweep's CSV file, with its line end.
    pub fn csv_header(params: &[String]) -> String {
        to_string(|sheet| sheet.header(params.iter().map(String::as_str).chain(RESULT_COLUMNS)))
    }

    /// The lines for these rows. Every number reads back exactly.
    pub fn csv_rows(rows: &[SweepRow]) -> String {
        to_string(|sheet| rows.iter().try_for_each(|row| sheet.sweep_row(row)))
    }
}

impl Trace {
    /// Writes `time` and the columns as CSV. A quantity without a value has an empty cell.
    pub fn write_csv(&self, out: impl io::Write) -> io::Result<()> {
        write(out, |sheet| {
            sheet.header(["time"].into_iter().chain(self.columns.iter().map(|column| column.name.as_str())))?;
            for (row, &time) in self.times.iter().enumerate() {
                sheet.number(time)?;
                for column in &self.columns {
                    let value = column.values.get(row).copied().unwrap_or(f64::NAN);
                    match column.label(value) {
                        Some(label) => sheet.text(label)?,
                        None => sheet.number(value)?,
                    }
                }
                sheet.end_row()?;
            }
            Ok(())
        })
    }

    /// Writes the log as CSV, with the columns `time`, `entity`, `kind` and `detail`.
    pub fn write_log(&self, out: impl io::Write) -> io::Result<()> {
        write(out, |sheet| {
            sheet.header(["time", "entity", "kind", "detail"])?;
            self.log.iter().try_for_each(|entry| {
                sheet.number(entry.time)?;
                [&entry.entity, entry.kind.name(), &entry.detail].into_iter().try_for_each(|text| sheet.text(text))?;
                sheet.end_row()
            })
        })
    }
}
