//! Numbers with either decimal mark, and with or without separators between thousands.

use super::table::Cells;
use super::{Problem, quoted};

/// A decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// As in 1,234.5.
    Point,
    /// As in 1.234,5.
    Comma,
}

impl Mark {
    fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What a cell says about the decimal mark.
enum Evidence {
    /// It has no mark, or is no number.
    Nothing,
    /// It is a number with only this decimal mark.
    Shows(Mark),
    /// It is like 1.234, where this mark may set off decimals or thousands.
    Open(Mark),
}

fn evidence(cell: &str) -> Evidence {
    match (parse(cell, Mark::Point), parse(cell, Mark::Comma)) {
        (Some(_), None) => Evidence::Shows(Mark::Point),
        (None, Some(_)) => Evidence::Shows(Mark::Comma),
        (Some(a), Some(b)) if a != b => Evidence::Open(if cell.contains('.') { Mark::Point } else { Mark::Comma }),
        _ => Evidence::Nothing,
    }
}

/// Whether a cell is a finite number with either mark.
pub fn is_number(cell: &str) -> bool {
    parse(cell, Mark::Point).or_else(|| parse(cell, Mark::Comma)).is_some()
}

/// Whether a cell is empty or holds one of the usual words for no value.
pub fn is_missing(cell: &str) -> bool {
    let words = ["", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "#n/a", "#nv", "nan", "null", "none"];
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The decimal mark that some of the cells show and none contradicts.
pub fn shown_mark<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Mark> {
    let mut marks = cells.filter_map(|cell| if let Evidence::Shows(mark) = evidence(cell) { Some(mark) } else { None });
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}

/// The numbers of a column, with `None` where one is missing.
pub fn column(cells: &Cells, given: Option<Mark>) -> Result<Vec<Option<f64>>, Problem> {
    let mark = given.map_or_else(|| settle_mark(cells), Ok)?;
    let read = |(row, cell)| match parse(cell, mark) {
        Some(number) => Ok(Some(number)),
        None if is_missing(cell) => Ok(None),
        None if is_number(cell) => {
            let complaint = format!("does not fit `decimal: \"{}\"`", mark.symbol());
            Err(cells.problem(row, &complaint, "correct the cell or the option"))
        }
        None => {
            Err(cells.problem(row, "is not a finite number", "write a number alone in the cell, or remove the row"))
        }
    };
    cells.iter().enumerate().map(read).collect()
}

fn settle_mark(cells: &Cells) -> Result<Mark, Problem> {
    let (mut shown, mut first_open) = (None, [None; 2]);
    let (mut showing, mut open, mut shows_thousands) = (0, [0; 2], false);
    for (row, cell) in cells.iter().enumerate() {
        match evidence(cell) {
            Evidence::Nothing => {}
            Evidence::Open(mark) => {
                first_open[mark as usize].get_or_insert(row);
                open[mark as usize] += 1;
            }
            Evidence::Shows(mark) => {
                let &mut (first_mark, first_row) = shown.get_or_insert((mark, row));
                if mark != first_mark {
                    let complaint = format!("has another decimal mark than {} above", quoted(cells.get(first_row)));
                    return Err(cells.problem(row, &complaint, "use one decimal mark in the whole column"));
                }
                showing += 1;
                shows_thousands |= cell.contains(mark.other().symbol());
            }
        }
    }
    let mark = shown.map(|(mark, _)| mark).or(cells.usual_mark);
    let doubtful = match mark {
        // One mistyped `1,5` must not turn a whole column of `1.234` into thousands.
        Some(mark) if shows_thousands || showing > open[mark.other() as usize] => None,
        Some(mark) => first_open[mark.other() as usize],
        None => first_open.into_iter().flatten().min(),
    };
    let Some(row) = doubtful else { return Ok(mark.unwrap_or(Mark::Point)) };
    let [point, comma] = [Mark::Point, Mark::Comma].map(|mark| parse(cells.get(row), mark).unwrap_or_default());
    let hint = format!("add `decimal: \".\"` for {point}, or `decimal: \",\"` for {comma}");
    Err(cells.problem(row, &format!("may be {point} or {comma}"), hint))
}

/// A finite number with this decimal mark.
pub fn parse(cell: &str, mark: Mark) -> Option<f64> {
    let plain = if mark == Mark::Comma && cell.contains('.') { None } else { cell.parse().ok() };
    plain.or_else(|| respelled(cell, mark)?.parse().ok()).filter(|number: &f64| number.is_finite())
}

/// The cell as Rust would spell it, if any separators stand between groups of three digits.
fn respelled(cell: &str, mark: Mark) -> Option<String> {
    let unsigned = cell.strip_prefix(['-', '−', '+']).unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once(mark.symbol()).unwrap_or((unsigned, ""));
    let is_separator =
        |c| c == mark.other().symbol() || matches!(c, ' ' | '\u{a0}' | '\u{2009}' | '\u{202f}' | '\'' | '’');
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(is_separator);
    let lead = groups.next().filter(|lead| is_digits(lead))?;
    let may_lead = (1..=3).contains(&lead.len()) && !lead.starts_with('0');
    if !groups.all(|group| may_lead && group.len() == 3 && is_digits(group)) {
        return None;
    }
    let mut plain = String::with_capacity(cell.len() + 1);
    plain.extend(cell.starts_with(['-', '−']).then_some('-'));
    plain.extend(whole.split(is_separator));
    plain.extend([".", fraction]);
    Some(plain)
}
