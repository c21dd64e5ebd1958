//! The user's choice of method and accuracy.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A family of stopping rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Bayesian rules whose error bounds hold for every true probability.
    #[default]
    Bayes,
    /// The rules of Zuliani, Platzer and Clarke, whose bounds hold on average over a prior.
    Zuliani,
    /// A fixed number of traces, from the Okamoto (Chernoff-Hoeffding) bound.
    Okamoto,
    /// Wald's sequential probability ratio test. It answers only requirements.
    Sprt,
}

impl Method {
    const ALL: [Self; 4] = [Self::Bayes, Self::Zuliani, Self::Okamoto, Self::Sprt];

    fn name(self) -> &'static str {
        match self {
            Self::Bayes => "bayes",
            Self::Zuliani => "zuliani",
            Self::Okamoto => "okamoto",
            Self::Sprt => "sprt",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|method| method.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("unknown method `{text}`; the methods are {names}")
        })
    }
}

/// How a question is to be answered, and how accurately.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Precision {
    /// The family of stopping rules.
    pub method: Method,
    /// The half-width of an estimate's interval, and how near its bound a test may stay undecided.
    pub half_width: f64,
    /// The half-width as a share of the estimate. For estimates it replaces `half_width`.
    pub relative: Option<f64>,
    /// The half-width of a measure's interval, in its own unit: `--half-width` where the user gave
    /// it. With `relative` as well, meeting either suffices.
    pub absolute: Option<f64>,
    /// The probability that an interval covers the true value.
    pub confidence: f64,
    /// A test errs with probability at most one over this.
    pub bayes_factor: f64,
    /// The Beta prior of [`Method::Zuliani`]; uniform if absent.
    pub prior: Option<(f64, f64)>,
    /// Exactly this many traces, in place of a stopping rule.
    pub samples: Option<u64>,
}

impl Default for Precision {
    fn default() -> Self {
        Self {
            method: Method::default(),
            half_width: 0.01,
            relative: None,
            absolute: None,
            confidence: 0.95,
            bayes_factor: 1000.0,
            prior: None,
            samples: None,
        }
    }
}

/// Narrower intervals would drown in the rounding of their own ends.
const NARROWEST: f64 = 1e-12;

impl Precision {
    /// Checks that every value is in range and that the options agree.
    ///
    /// # Errors
    ///
    /// A message for the user that names the command-line option at fault.
    pub fn validate(&self) -> Result<(), String> {
        self.check_ranges()?;
        self.check_combination()
    }

    /// As [`validate`](Self::validate), and refuses a half-width that only a measure can have.
    pub(super) fn validate_for_probabilities(&self) -> Result<(), String> {
        self.validate()?;
        self.check_half_width()
    }

    fn check_half_width(&self) -> Result<(), String> {
        check_range("--half-width", self.half_width, NARROWEST..=0.5)
    }

    fn check_ranges(&self) -> Result<(), String> {
        match self.absolute {
            Some(absolute) => check_range("--half-width", absolute, 1e-300..=1e300)?,
            None => self.check_half_width()?,
        }
        if let Some(relative) = self.relative {
            check_range("--relative", relative, NARROWEST..=1.0)?;
        }
        if !(self.confidence > 0.0 && self.confidence < 1.0) {
            return Err(format!("--confidence must be above 0 and below 1, such as 0.95, not {:?}", self.confidence));
        }
        // An error probability above one half is worse than tossing a coin.
        check_range("--bayes-factor", self.bayes_factor, 2.0..=1e300)?;
        if let Some((a, b)) = self.prior {
            for shape in [a, b] {
                check_range("each number of --prior", shape, 1e-3..=1e6)?;
            }
        }
        if self.samples == Some(0) {
            return Err("--samples must be at least 1".into());
        }
        Ok(())
    }

    fn check_combination(&self) -> Result<(), String> {
        let method = self.method;
        if self.prior.is_some() && method != Method::Zuliani {
            return Err(format!("--prior needs --method zuliani; {method} takes no prior"));
        }
        if self.relative.is_some() && method != Method::Bayes {
            return Err(format!("--relative needs --method bayes; {method} has no rule for a relative width"));
        }
        if self.samples.is_some() && method != Method::Bayes {
            return Err("--samples fixes the number of traces, so --method would have no effect".into());
        }
        Ok(())
    }

    /// The probability α that an interval may miss.
    pub(super) fn alpha(&self) -> f64 {
        1.0 - self.confidence
    }
}

fn check_range(what: &str, value: f64, range: RangeInclusive<f64>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(format!("{what} must be between {least:?} and {most:?}, not {value:?}"))
}
