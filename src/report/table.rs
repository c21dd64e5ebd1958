//! Columns of text, lined up.

use std::fmt;

pub use console::Alignment as Align;

use super::text::one_line;

#[derive(Default)]
pub struct Table {
    pub columns: Vec<TableColumn>,
}

pub struct TableColumn {
    pub heading: String,
    pub align: Align,
    pub cells: Vec<String>,
}

impl Table {
    /// Adds a column, unless it would be empty.
    pub fn column(&mut self, heading: &str, align: Align, cells: impl IntoIterator<Item = Option<String>>) {
        let cells: Vec<String> = cells.into_iter().map(|cell| one_line(&cell.unwrap_or_default())).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            self.columns.push(TableColumn { heading: one_line(heading), align, cells });
        }
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }
}

/// With a blank line below, or nothing at all if there are no rows.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.columns.is_empty() {
            return Ok(());
        }
        let mut lines = vec![String::new(); self.rows() + 2];
        for column in &self.columns {
            let texts = || [&column.heading].into_iter().chain(&column.cells);
            let width = texts().map(|text| console::measure_text_width(text)).max().unwrap_or(0);
            for (line, text) in lines.iter_mut().zip(texts()) {
                *line += &format!("{}  ", console::pad_str(text, width, column.align, None));
            }
        }
        lines.iter().try_for_each(|line| writeln!(f, "{}", line.trim_end()))
    }
}
