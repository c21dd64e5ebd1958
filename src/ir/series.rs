//! Measured data as a function of time.

/// At least two rows, with rising times.
#[derive(Debug)]
pub struct Series {
    pub name: String,
    pub times: Vec<f64>,
    pub values: Vec<f64>,
    /// The first and the last time that the data cover, or those of their first period.
    pub extent: (f64, f64),
    /// Whether straight lines join the rows. Otherwise a value holds until the next row.
    pub linear: bool,
    pub repeats: bool,
}

/// A stretch of time over which a series is one straight line.
pub struct Row {
    pub start: f64,
    pub end: f64,
    pub value: f64,
    pub slope: f64,
}

impl Series {
    /// The row that `time`, give or take `noise`, lies in. The search starts from the row found last, in `hint`.
    #[inline]
    pub fn row(&self, time: f64, noise: f64, hint: &mut usize) -> Option<Row> {
        let ((first, end), last) = (self.extent, self.times.len() - 1);
        let shift = if self.repeats { ((time + noise - first) / (end - first)).floor() * (end - first) } else { 0.0 };
        let local = time + noise - shift;
        if !self.repeats && local >= end {
            // The final instant belongs to the data. Whoever reads on past it is called back at once, to fault.
            return (time <= end + 2.0 * noise).then_some(Row {
                start: end,
                end: end + 4.0 * noise,
                value: self.values[last],
                slope: 0.0,
            });
        } else if !local.is_finite() || (!self.repeats && local < first) {
            return None;
        }
        let end_of = |row: usize| self.times.get(row + 1).copied().unwrap_or(end);
        let contains = |&row: &usize| row <= last && self.times[row] <= local && local < end_of(row);
        let evenly_spaced = ((local - first) / (end_of(last) - first) * (last + 1) as f64) as usize;
        let search = || self.times.partition_point(|&start| start <= local).saturating_sub(1);
        let row = [*hint, *hint + 1, evenly_spaced].into_iter().find(contains).unwrap_or_else(search);
        *hint = row;
        let (start, value) = (self.times[row], self.values[row]);
        let slope = if self.linear {
            (self.values.get(row + 1).unwrap_or(&self.values[0]) - value) / (end_of(row) - start)
        } else {
            0.0
        };
        Some(Row { start: start + shift, end: end_of(row) + shift, value, slope })
    }
}
