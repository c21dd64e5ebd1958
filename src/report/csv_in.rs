//! A sweep's CSV read back, also as a spreadsheet saves it.

use csv::StringRecord;

use super::csv_out::{RESULT_COLUMNS, needs_defusing};
use super::text::{VERDICTS, one_line};
use crate::data::number::{self, Mark};
use crate::data::records::line_at;
use crate::run::{Error, PropertyResult, SweepRow, SweepTable};
use crate::stats::IntervalKind;

impl SweepTable {
    /// Reads a sweep's CSV file, also after a spreadsheet has saved it again. A last line that was cut off is left
    /// out. The file holds no formulas, notes or failures, so the rows have none, and count as complete.
    pub fn from_csv(bytes: &[u8]) -> Result<SweepTable, Error> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let (header, mut records) = find_header(&text).ok_or_else(|| {
            Error::refusal(format_args!(
                "this is not a sweep's CSV: no line names the columns {}",
                RESULT_COLUMNS.join(", ")
            ))
        })?;
        let refusal = |record: &StringRecord, message: String| {
            let line = line_at(&text, record.position().map_or(0, |position| position.byte() as usize));
            Error::refusal(one_line(&format!("line {line}: {message}")))
        };
        let mut layout = Layout::new(&header).map_err(|message| refusal(&header, message))?;
        if !text.ends_with(['\n', '\r']) {
            records.pop_if(|last| last.len() < layout.width());
        }
        records.retain(|record| !record.iter().all(str::is_empty) && !record.iter().eq(&header));
        layout.decimal = layout.decimal_mark(&records);
        let results = records.iter().map(|record| layout.row(record).map_err(|message| refusal(record, message)));
        let params = layout.params.iter().map(|&index| undefused(&header[index]).to_owned()).collect();
        Ok(SweepTable { params, results: results.collect::<Result<_, _>>()? })
    }
}

/// The last column of this name, since a param may have the same.
fn position(header: &StringRecord, name: &str) -> Option<usize> {
    (0..header.len()).rfind(|&index| header[index].eq_ignore_ascii_case(name))
}

/// The header and the records below it, under the separator that gives a header.
fn find_header(text: &str) -> Option<(StringRecord, Vec<StringRecord>)> {
    b",;\t|".iter().find_map(|&separator| {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut records = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
        let header =
            records.find(|record| RESULT_COLUMNS.iter().filter_map(|name| position(record, name)).count() > 2)?;
        Some((header, records.collect()))
    })
}

fn undefused(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_defusing(text)).unwrap_or(cell)
}

/// Where the columns are, and how numbers are spelled.
struct Layout {
    params: Vec<usize>,
    results: [usize; RESULT_COLUMNS.len()],
    header_width: usize,
    /// Absent if no cell settles it.
    decimal: Option<Mark>,
}

impl Layout {
    fn new(header: &StringRecord) -> Result<Self, String> {
        let mut results = [0; RESULT_COLUMNS.len()];
        for (index, name) in results.iter_mut().zip(RESULT_COLUMNS) {
            *index = position(header, name).ok_or(format!("the header has no column `{name}`"))?;
        }
        let others = (0..header.len()).filter(|index| !results.contains(index) && !header[*index].is_empty());
        // Columns to the right of `property` are a user's own, unless the params were moved there.
        let (before, after): (Vec<_>, Vec<_>) = others.partition(|&index| index < results[0]);
        let params = if before.is_empty() { after } else { before };
        Ok(Self { params, results, header_width: header.len(), decimal: None })
    }

    fn width(&self) -> usize {
        self.params.iter().chain(&self.results).max().map_or(0, |last| last + 1)
    }

    /// The mark in the first number that can be read in only one way.
    fn decimal_mark(&self, records: &[StringRecord]) -> Option<Mark> {
        let columns = || self.results[1..4].iter().chain(&self.params);
        let mut cells = records.iter().flat_map(|record| columns().filter_map(|&index| record.get(index)));
        cells.find_map(|cell| match (number(cell, Mark::Point), number(cell, Mark::Comma)) {
            (Some(_), None) => Some(Mark::Point),
            (None, Some(_)) => Some(Mark::Comma),
            _ => None,
        })
    }

    fn number(&self, cell: &str) -> Result<Option<f64>, String> {
        match self.decimal {
            None if cell.contains(',') && number(cell, Mark::Comma).is_some() => Err(format!(
                "the comma in `{cell}` could mark decimals or thousands; save the file with decimal points"
            )),
            // A column that was kept as text still has its points among decimal commas.
            decimal => Ok(number(cell, decimal.unwrap_or(Mark::Point)).or_else(|| cell.parse().ok())),
        }
    }

    /// A param's value, as it would be written in the scenario.
    fn value(&self, cell: &str) -> Result<String, String> {
        Ok(match self.number(cell)? {
            Some(value) if cell.parse() != Ok(value) && value.is_finite() => value.to_string(),
            _ if ["TRUE", "FALSE"].contains(&cell) => cell.to_lowercase(),
            _ => undefused(cell).to_owned(),
        })
    }

    fn row(&self, record: &StringRecord) -> Result<SweepRow, String> {
        if record.iter().skip(self.header_width).any(|cell| !cell.is_empty()) {
            return Err(format!("there are {} cells, and the header has {}", record.len(), self.header_width));
        }
        let cell = |index: usize| record.get(index).unwrap_or("");
        let [property, estimate, lower, upper, verdict, samples, successes] =
            std::array::from_fn(|column| (RESULT_COLUMNS[column], cell(self.results[column])));
        let wrong = |(column, cell): (&str, &str), wanted: &str| match cell {
            "" => format!("`{column}` is empty, and should be {wanted}"),
            _ => format!("`{column}` is `{cell}`, and should be {wanted}"),
        };
        let real = |field: (&str, &str)| self.number(field.1)?.ok_or_else(|| wrong(field, "a number"));
        let whole = |field: (&str, &str)| count(field.1).ok_or_else(|| wrong(field, "a count"));
        let known = || {
            let found = VERDICTS.into_iter().find(|known| known.to_string().eq_ignore_ascii_case(verdict.1));
            found.ok_or_else(|| wrong(verdict, "holds, violated, undecided or empty"))
        };
        if property.1.is_empty() {
            return Err(wrong(property, "a name"));
        }
        let is_bare =
            !verdict.1.is_empty() && [estimate, lower, upper, successes].iter().all(|field| field.1.is_empty());
        let result = PropertyResult {
            property: undefused(property.1).to_owned(),
            formula: String::new(),
            estimate: (!estimate.1.is_empty()).then(|| real(estimate)).transpose()?,
            // A spreadsheet takes `-inf` for a formula.
            lower: if is_bare || ["=-inf", "#NAME?"].contains(&lower.1) { f64::NEG_INFINITY } else { real(lower)? },
            upper: if is_bare { f64::INFINITY } else { real(upper)? },
            verdict: (!verdict.1.is_empty()).then(known).transpose()?,
            samples: whole(samples)?,
            successes: (!successes.1.is_empty()).then(|| whole(successes)).transpose()?,
            interval: IntervalKind::Confidence,
            complete: true,
            first_failure: None,
            note: None,
            splitting: None,
            proof: None,
        };
        if result.lower > result.upper {
            return Err(format!("`lower` is {}, which is above `upper`, {}", lower.1, upper.1));
        }
        if self.params.iter().any(|&index| cell(index).is_empty()) {
            return Err("a param has no value".to_owned());
        }
        let values = self.params.iter().map(|&index| self.value(cell(index))).collect::<Result<_, _>>()?;
        Ok(SweepRow { values, result })
    }
}

/// Reads a number with this decimal mark, and perhaps with grouped thousands or a percent sign.
fn number(cell: &str, decimal: Mark) -> Option<f64> {
    match cell.strip_suffix('%') {
        Some(digits) => format!("{}e-2", number::parse(digits.trim_end(), decimal)?).parse().ok(),
        None => number::parse(cell, decimal),
    }
}

/// A count has no fraction, so a mark before three digits groups thousands.
fn count(cell: &str) -> Option<u64> {
    let readings = [Mark::Point, Mark::Comma].into_iter().filter_map(|decimal| number(cell, decimal));
    let spelled = || readings.filter(|value| *value >= 0.0 && value.fract() == 0.0).map(|value| value as u64).max();
    cell.parse().ok().or_else(spelled)
}
