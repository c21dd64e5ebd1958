//! Collects the cells of the two requested columns.

use super::number::{self, Mark};
use super::records::{Row, Source};
use super::{Problem, Request, header, quoted};

/// The two columns of a series, still as text.
pub struct Table<'a> {
    /// The column of times.
    pub times: Cells<'a>,
    /// The column of values.
    pub values: Cells<'a>,
}

/// The cells of one column, packed into one string.
pub struct Cells<'a> {
    source: Source<'a>,
    /// What a message calls a cell.
    noun: &'static str,
    packed: String,
    ends: Vec<usize>,
    row_offsets: Vec<usize>,
    /// The decimal mark that the file as a whole points to.
    pub usual_mark: Option<Mark>,
}

impl<'a> Table<'a> {
    /// Reads every row of data. There is at least one.
    pub fn read(text: &'a str, request: &Request) -> Result<Self, Problem> {
        let source = Source::new(text);
        let top = source.top();
        let layout = header::locate(source, &top, request)?;
        let start = layout.first.offset();
        let width = layout.header.unwrap_or(layout.first).width();
        // Files that were joined repeat the names and the units.
        let headings: Vec<_> = top.iter().rev().filter(|row| row.offset() < start).take(2).collect();
        let usual_mark = number::shown_mark(top.iter().filter(|row| row.offset() >= start).flat_map(Row::cells))
            .or((source.delimiter == b',').then_some(Mark::Point));
        let column =
            |noun| Cells { source, noun, packed: String::new(), ends: Vec::new(), row_offsets: Vec::new(), usual_mark };
        let mut table = Self { times: column("time"), values: column("value") };

        let (mut rows, mut row) = (source.rows(), Row::default());
        let (date_column, mut date) = (layout.date(), String::new());
        while rows.advance(&mut row) {
            if row.swallows_rows(source.delimiter) {
                let message = "a quote that opens in this row takes in the rows below";
                return Err(source.problem(row.offset(), message, "close or remove the quote"));
            }
            let repeats_header = || headings.iter().any(|heading| heading.cells().eq(row.cells()));
            if row.offset() < start || row.offset() > start && (row.is_comment() || repeats_header()) {
                continue;
            }
            if row.width() > width && row.cells().skip(width).any(|cell| !cell.is_empty()) {
                let message = format!("this row has {} cells, but the table has {width} columns", row.width());
                let hint = "name every column in the header, and put quotes around a cell that holds the delimiter, \
                            such as \"1,5\"";
                return Err(source.problem(row.offset(), message, hint));
            }
            if let Some(cell) = date_column.map(|index| row.cell(index)) {
                // Some files give the date only in the first row of each day.
                if !cell.is_empty() {
                    cell.clone_into(&mut date);
                }
                table.times.packed.extend([&date, " "]);
            }
            table.times.push(&row, layout.time);
            table.values.push(&row, layout.value);
        }
        Ok(table)
    }
}

impl Cells<'_> {
    fn push(&mut self, row: &Row, index: usize) {
        self.packed.push_str(row.cell(index));
        self.ends.push(self.packed.len());
        self.row_offsets.push(row.offset());
    }

    /// The cell of a row of data, counted from 0.
    pub fn get(&self, row: usize) -> &str {
        &self.packed[row.checked_sub(1).map_or(0, |above| self.ends[above])..self.ends[row]]
    }

    /// All cells, from the top.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    /// A problem whose message names the cell and goes on with `complaint`.
    pub fn problem(&self, row: usize, complaint: &str, hint: impl Into<String>) -> Problem {
        let message = match self.get(row) {
            "" => format!("the {} cell is empty", self.noun),
            cell => format!("the {} {} {complaint}", self.noun, quoted(cell)),
        };
        self.source.problem(self.row_offsets[row], message, hint)
    }
}
