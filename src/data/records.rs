//! Splits text into rows of cells, and finds the delimiter that does so.

use csv::StringRecord;

use super::{Problem, number, stamp};

/// How many rows at the top of a file are searched for its delimiter and its header.
const TOP_ROWS: usize = 1000;

/// A file's text with its delimiter.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    text: &'a str,
    /// What separates cells.
    pub delimiter: u8,
}

/// A row that is not blank.
#[derive(Default)]
pub struct Row(StringRecord);

/// The rows of a file, one at a time.
pub struct Rows<'a>(csv::Reader<&'a [u8]>);

impl<'a> Source<'a> {
    /// Picks the delimiter that yields the most data. A comma loses ties, as it may be a decimal mark.
    pub fn new(text: &'a str) -> Self {
        let comma = Self { text, delimiter: b',' };
        let candidates = [b',', b'|', b';', b'\t'].map(|delimiter| Self { text, delimiter });
        let scored = candidates.into_iter().map(|source| (source.score(), source));
        scored.filter(|&(score, _)| score > 0).max_by_key(|&(score, _)| score).map_or(comma, |(_, source)| source)
    }

    fn score(self) -> usize {
        let data_cells = |row: &Row| row.cells().filter(|cell| is_data(cell)).take(2).count();
        self.top().iter().filter(|row| row.width() > 1).map(data_cells).sum()
    }

    /// Starts at the first row.
    pub fn rows(self) -> Rows<'a> {
        let mut builder = csv::ReaderBuilder::new();
        Rows(builder.delimiter(self.delimiter).has_headers(false).flexible(true).from_reader(self.text.as_bytes()))
    }

    /// The rows at the top of the file.
    pub fn top(self) -> Vec<Row> {
        let mut rows = self.rows();
        let next = || {
            let mut row = Row::default();
            rows.advance(&mut row).then_some(row)
        };
        std::iter::from_fn(next).take(TOP_ROWS).collect()
    }

    /// A problem with the row at `offset`.
    pub fn problem(self, offset: usize, message: impl Into<String>, hint: impl Into<String>) -> Problem {
        Problem { line: Some(line_at(self.text, offset)), ..Problem::new(message, hint) }
    }
}

impl Rows<'_> {
    /// Reads the next row that is not blank into `row`, or returns false at the end.
    pub fn advance(&mut self, row: &mut Row) -> bool {
        // A flexible reader of valid UTF-8 in memory has no way to fail.
        while self.0.read_record(&mut row.0).unwrap_or(false) {
            if row.cells().any(|cell| !cell.is_empty()) {
                return true;
            }
        }
        false
    }
}

impl Row {
    /// Where the row starts in the text.
    pub fn offset(&self) -> usize {
        self.0.position().map_or(0, |position| position.byte() as usize)
    }

    /// The number of cells, empty ones included.
    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// The cell at `index`, which is empty if the row ends before it.
    pub fn cell(&self, index: usize) -> &str {
        self.0.get(index).map_or("", tidy)
    }

    /// All cells.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(tidy)
    }

    /// Whether this is a remark. The space tells it from a spreadsheet's `#N/A`.
    pub fn is_comment(&self) -> bool {
        self.0.as_slice().starts_with("# ")
    }

    /// Whether a quoted cell holds what look like further rows, as after a quote that is never closed.
    pub fn swallows_rows(&self, delimiter: u8) -> bool {
        let is_row = |line: &str| line.split(char::from(delimiter)).filter(|cell| is_data(tidy(cell))).count() > 1;
        self.0.as_slice().bytes().any(|byte| matches!(byte, b'\r' | b'\n'))
            && self.0.iter().any(|cell| cell.split(['\r', '\n']).skip(1).any(is_row))
    }
}

/// The line of the row at `offset`. The csv crate's own count is off after blank lines and CRs.
pub fn line_at(text: &str, offset: usize) -> u64 {
    let bytes = text.as_bytes();
    let start = offset + bytes.iter().skip(offset).take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    1 + (0..start.min(bytes.len())).filter(ends_line).count() as u64
}

/// Drops padding, and the quotes that the csv crate keeps when padding comes before them.
fn tidy(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).map_or(cell, str::trim)
}

/// Whether a cell holds a number, a date or a clock time.
pub fn is_data(cell: &str) -> bool {
    number::is_number(cell) || stamp::parse(cell).is_some()
}
