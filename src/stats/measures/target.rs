//! How narrow an interval must be, and when to settle for less.

use crate::stats::Precision;

/// The half-width of a measure's interval as a share of its value, if the user set no target.
pub const DEFAULT_RELATIVE: f64 = 0.01;
/// Traces after which a measure that never varies, or cannot be told from zero, is left at that.
pub(super) const PATIENCE: u64 = 100_000;
/// Traces after which a doubtful interval, or one that spans a gap, is reported with a note.
pub(super) const LONG_PATIENCE: u64 = 1_000_000;
/// The most traces taken when the user set no target.
const DEFAULT_BUDGET: u64 = 10_000_000;
/// An approximate interval is trusted once about this many traces bear on it.
pub(super) const LEAST_BEARING: f64 = 100.0;
/// An approximate rule waits for any outcome that is at least this likely.
const RAREST_AWAITED: f64 = 1e-3;

/// The note for a run that ends because its value is near zero.
pub(super) const NEAR_ZERO: &str =
    "cannot be told from zero, so a relative width is out of reach; --half-width sets an absolute one";

/// What ends a run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub alpha: f64,
    pub relative: Option<f64>,
    pub absolute: Option<f64>,
    /// The number of traces, if the user fixed it.
    pub fixed: Option<u64>,
    /// The number of traces at which the run ends whatever it has seen.
    pub limit: u64,
}

impl Target {
    /// The target of a measure.
    pub fn new(precision: &Precision) -> Result<Self, String> {
        precision.validate()?;
        let Precision { relative, absolute, samples, .. } = *precision;
        let by_default = relative.is_none() && absolute.is_none();
        Ok(Self {
            alpha: precision.alpha(),
            relative: if by_default { Some(DEFAULT_RELATIVE) } else { relative },
            absolute,
            fixed: samples,
            limit: samples.unwrap_or(if by_default { DEFAULT_BUDGET } else { u64::MAX }),
        })
    }

    /// The target of a difference of probabilities, which is absolute by default.
    pub fn for_probabilities(precision: &Precision) -> Result<Self, String> {
        precision.validate_for_probabilities()?;
        let absolute = if precision.relative.is_some() { precision.absolute } else { Some(precision.half_width) };
        let limit = precision.samples.unwrap_or(u64::MAX);
        Ok(Self { relative: precision.relative, absolute, limit, ..Self::new(precision)? })
    }

    /// The traces in all that would narrow an interval from `samples` traces enough, for a value of
    /// this `size`. At most `samples` if and only if it is narrow enough already.
    pub fn needed(&self, samples: u64, (lower, upper): (f64, f64), size: f64) -> u64 {
        let allowed = self.absolute.unwrap_or(0.0).max(self.relative.unwrap_or(0.0) * size.abs());
        let half_width = if lower == upper { 0.0 } else { upper / 2.0 - lower / 2.0 };
        if !half_width.is_finite() {
            samples.saturating_mul(2).max(1)
        } else if half_width <= allowed {
            samples
        } else {
            ((samples as f64 * (half_width / allowed).powi(2)) as u64).max(samples + 1)
        }
    }

    /// The traces after which the rarest awaited outcome goes unseen with probability α/10.
    pub fn least_approximate(&self) -> u64 {
        ((10.0 / self.alpha).ln() / RAREST_AWAITED).ceil() as u64
    }

    /// Whether a value that cannot be told from zero ends the run.
    pub fn settles_for_zero(&self) -> bool {
        self.absolute.is_none() && self.fixed.is_none()
    }
}

/// The traces to wait for, when in effect only `bearing` of `samples` bear on an interval.
pub(super) fn trusted_after(samples: u64, bearing: f64) -> u64 {
    ((samples as f64 * LEAST_BEARING / bearing).ceil() as u64).min(LONG_PATIENCE)
}
