//! Columns of text, lined up.

use std::fmt;

pub use console::Alignment as Align;

pub struct Table<'a, T> {
    rows: &'a [T],
    /// The heading's line, and then each row's.
    lines: Vec<String>,
}

impl<'a, T> Table<'a, T> {
    pub fn new(rows: &'a [T]) -> Self {
        Self { rows, lines: vec![String::new(); rows.len() + 1] }
    }

    /// Adds a column, unless it would be empty.
    pub fn column(&mut self, heading: &str, align: Align, cell: impl Fn(&T) -> Option<String>) {
        let cells: Vec<Option<String>> = self.rows.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let texts = || [heading].into_iter().chain(cells.iter().map(|cell| cell.as_deref().unwrap_or("")));
            let width = texts().map(console::measure_text_width).max().unwrap_or(0);
            self.lines
                .iter_mut()
                .zip(texts())
                .for_each(|(line, text)| *line += &format!("{}  ", console::pad_str(text, width, align, None)));
        }
    }
}

impl<T> fmt::Display for Table<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{}", line.trim_end()))
    }
}
