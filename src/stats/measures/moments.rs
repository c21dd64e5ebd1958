//! Running moments of observations that come in independent traces, in constant memory.

/// Powers 0 to 4.
const POWERS: usize = 5;
const BINOMIALS: [[f64; POWERS]; POWERS] = [
    [1.0, 0.0, 0.0, 0.0, 0.0],
    [1.0, 1.0, 0.0, 0.0, 0.0],
    [1.0, 2.0, 1.0, 0.0, 0.0],
    [1.0, 3.0, 3.0, 1.0, 0.0],
    [1.0, 4.0, 6.0, 4.0, 1.0],
];

/// Sums of dⁱ kʲ, where a trace has k observations whose total exceeds k · `origin` by d · `unit`.
///
/// The origin keeps a large mean from drowning the spread, and the unit keeps powers in range.
#[derive(Clone, Debug, Default)]
pub(super) struct Moments {
    /// The mean of the first trace with observations.
    origin: Option<f64>,
    /// The largest excess so far.
    unit: f64,
    /// By i, for traces with one observation.
    singles: [f64; POWERS],
    /// By i and j, for traces with several.
    groups: [[f64; POWERS]; POWERS],
    positive: bool,
    negative: bool,
    /// An observation that was not finite.
    spoiler: Option<f64>,
}

/// The mean of all observations, and the shape of its error.
#[derive(Clone, Copy, Debug)]
pub(super) struct Summary {
    pub mean: f64,
    /// By the delta method, with traces as the independent units. Zero if they all agree.
    pub standard_error: f64,
    /// The skewness of the mean: that of a trace over √n.
    pub skewness: f64,
    /// The degrees of freedom of the standard error, which heavy tails reduce (Satterthwaite).
    pub freedom: f64,
    /// The traces with observations.
    pub traces: f64,
    /// As many equal traces as these are worth (Kish).
    pub effective_traces: f64,
    /// Whether traces were seen on both sides of zero.
    pub mixed_signs: bool,
}

impl Moments {
    /// Adds a trace with one observation.
    #[inline]
    pub fn push(&mut self, value: f64) {
        if let Some(excess) = self.excess(value, 1.0) {
            for (sum, power) in self.singles.iter_mut().zip(powers(excess)) {
                *sum += power;
            }
        }
    }

    /// Adds a trace with any number of observations.
    #[inline]
    pub fn push_all(&mut self, observations: &[f64]) {
        match *observations {
            [] => {}
            [value] => self.push(value),
            _ => self.push_group(observations),
        }
    }

    /// The observation that leaves the mean without a value, if there was one.
    pub fn spoiler(&self) -> Option<f64> {
        self.spoiler
    }

    /// `None` with no observations.
    pub fn summary(&self) -> Option<Summary> {
        let origin = self.origin?;
        let sum = |i: usize, j: usize| self.singles[i] + self.groups[i][j];
        let (traces, observations) = (sum(0, 0), sum(0, 1));
        let shift = sum(1, 0) / observations;
        let [second, third, fourth] = [2, 3, 4].map(|order| {
            let term = |j: usize| BINOMIALS[order][j] * (-shift).powi(j as i32) * sum(order - j, j);
            (0..=order).map(term).sum::<f64>()
        });
        let mut summary = Summary {
            mean: origin + shift * self.unit,
            standard_error: 0.0,
            skewness: 0.0,
            freedom: traces - 1.0,
            traces,
            effective_traces: observations * observations / sum(0, 2),
            mixed_signs: self.positive && self.negative,
        };
        if second > 0.0 && traces > 1.0 {
            summary.standard_error = (second * traces / (traces - 1.0)).sqrt() / observations * self.unit;
            summary.skewness = third / second.powf(1.5);
            let relative_variance = (fourth / (second * second) - 1.0 / traces).max(f64::MIN_POSITIVE);
            summary.freedom = (2.0 / relative_variance).min(summary.effective_traces - 1.0).max(1.0);
        }
        Some(summary)
    }

    fn push_group(&mut self, observations: &[f64]) {
        let (mut total, size) = (observations.iter().sum::<f64>(), observations.len() as f64);
        if total.is_nan() {
            // Opposite infinities are reported as infinite, not as undefined.
            total = observations.iter().copied().find(|value| !value.is_finite()).unwrap_or(f64::INFINITY);
        }
        if let Some(excess) = self.excess(total, size) {
            let sizes = powers(size);
            for (i, power) in powers(excess).into_iter().enumerate() {
                for (sum, size) in self.groups[i].iter_mut().zip(&sizes[..POWERS - i]) {
                    *sum += power * size;
                }
            }
        }
    }

    /// The d of a trace, after widening the unit to hold it. `None` if it is not finite.
    #[inline]
    fn excess(&mut self, total: f64, size: f64) -> Option<f64> {
        let excess = total - size * self.origin.unwrap_or(total / size);
        if !excess.is_finite() {
            self.spoiler.get_or_insert(if total.is_finite() { excess } else { total });
            return None;
        }
        self.origin.get_or_insert(total / size);
        self.positive |= total > 0.0;
        self.negative |= total < 0.0;
        if excess.abs() > self.unit {
            self.rescale(excess.abs());
        }
        Some(if self.unit == 0.0 { 0.0 } else { excess / self.unit })
    }

    #[cold]
    fn rescale(&mut self, unit: f64) {
        for (i, factor) in powers(self.unit / unit).into_iter().enumerate() {
            self.singles[i] *= factor;
            self.groups[i] = self.groups[i].map(|sum| sum * factor);
        }
        self.unit = unit;
    }
}

#[inline]
fn powers(x: f64) -> [f64; POWERS] {
    let square = x * x;
    [1.0, x, square, square * x, square * square]
}
