//! Numbers and names, made fit to print.

use std::fmt;

use crate::diag::Number;
use crate::run::{Difference, PropertyResult};
use crate::stats::{IntervalKind, Verdict};

/// The worst first.
pub const VERDICTS: [Verdict; 3] = [Verdict::Violated, Verdict::Undecided, Verdict::Holds];

/// Replaces the characters that XML forbids or a terminal would obey.
pub fn printable(text: &str) -> String {
    let unfit = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace("\r\n", "\n").replace(unfit, "\u{fffd}")
}

pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// With at most six significant digits.
pub fn short(value: f64) -> String {
    Number(value).short().to_string()
}

pub fn percent(share: f64) -> String {
    format!("{}%", Number(100.0 * share))
}

/// A count with its thousands set apart.
pub struct Count(pub u64);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            0..1000 => write!(f, "{}", self.0),
            _ => write!(f, "{},{:03}", Count(self.0 / 1000), self.0 % 1000),
        }
    }
}

/// Such as "1 trace" or "2,480 traces".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", Count(count), if count == 1 { "" } else { "s" })
}

/// The power of ten of the leading digit.
pub fn exponent(value: f64) -> i32 {
    value.abs().log10().floor().clamp(-300.0, 308.0) as i32
}

/// Down to the digit for `10^place`, with an exponent if that is much shorter.
pub fn to_place(value: f64, place: i32, scientific: bool) -> String {
    if !scientific {
        format!("{:.*}", (-place).max(0) as usize, value + 0.0)
    } else if value == 0.0 {
        "0".to_owned()
    } else {
        format!("{value:.*e}", (exponent(value) - place).clamp(0, 16) as usize)
    }
}

/// An estimate and its interval, shown to two digits of the interval's width.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: Option<f64>,
    pub lower: f64,
    pub upper: f64,
    pub probability: bool,
    pub approximate: bool,
}

impl Estimate {
    fn number(&self, value: f64, round: fn(f64) -> f64) -> String {
        if self.lower == self.upper || !value.is_finite() {
            return Number(value).to_string();
        }
        let numbers = [self.lower, self.upper].into_iter().chain(self.value).filter(|number| number.is_finite());
        let largest = numbers.map(f64::abs).fold(0.0, f64::max);
        let size = if largest > 0.0 { exponent(largest) } else { 0 };
        let width = self.upper - self.lower;
        let place = if width.is_finite() { exponent(width * (1.0 - 1e-12)) - 1 } else { size - 3 };
        let scientific = !(if self.probability { -4..9 } else { -5..9 }).contains(&size);
        let place = match (self.probability, scientific) {
            (true, false) => place.clamp(-15, -4),
            (_, true) => place.min(size - 2).max(size - 14),
            (_, false) => place.min(size - 2).min(0).max(size - 14),
        };
        let unit = 10f64.powi(place.max(-307));
        to_place(round(value / unit) * unit, place, scientific)
    }

    pub fn value_text(&self) -> String {
        self.value.map_or("-".to_owned(), |value| self.number(value, f64::round))
    }

    /// Rounded outward, so that what is printed holds too.
    pub fn ends(&self) -> [String; 2] {
        [
            self.number(self.lower, |units| (units + 1e-6).floor()),
            self.number(self.upper, |units| (units - 1e-6).ceil()),
        ]
    }

    pub fn interval_text(&self) -> String {
        format!("[{}]", self.ends().join(", "))
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} {}{}",
            self.value_text(),
            self.interval_text(),
            if self.approximate { " approximate" } else { "" }
        )
    }
}

impl From<&PropertyResult> for Estimate {
    fn from(result: &PropertyResult) -> Self {
        Self {
            value: result.estimate,
            lower: result.lower,
            upper: result.upper,
            probability: result.successes.is_some(),
            approximate: result.interval == IntervalKind::Approximate,
        }
    }
}

impl From<&Difference> for Estimate {
    fn from(difference: &Difference) -> Self {
        Self {
            value: difference.estimate,
            lower: difference.lower,
            upper: difference.upper,
            probability: false,
            approximate: difference.interval == IntervalKind::Approximate,
        }
    }
}

/// The name, and the estimate and the interval or else the verdict, on one line.
impl fmt::Display for PropertyResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.verdict.filter(|_| self.is_exhaustive()) {
            Some(verdict) => write!(f, "{} {verdict}", one_line(&self.property)),
            None => write!(f, "{} {}", one_line(&self.property), Estimate::from(self)),
        }
    }
}

/// Such as "delivery=0.9, latency=2".
pub fn point<'a>(settings: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    settings.into_iter().map(|(param, value)| format!("{param}={value}")).collect::<Vec<_>>().join(", ")
}

/// Each item once, in order of first appearance.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
