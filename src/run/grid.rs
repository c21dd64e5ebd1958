//! The values that a sweep goes through.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The most points in one sweep.
pub const MAX_POINTS: usize = 1_000_000;

/// A param and its values, each written as in a scenario.
///
/// It parses from a list of values and ranges. A range includes both ends, and its step is 1 unless it is given.
///
/// ```
/// let vary: oddsmith::Vary = "latency=0..0.3:0.1,1,5..6".parse().unwrap();
/// assert_eq!(vary.values, ["0", "0.1", "0.2", "0.3", "1", "5", "6"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vary {
    /// The param.
    pub name: String,
    /// Its values, in the order of the rows.
    pub values: Vec<String>,
}

impl Vary {
    /// A param and values of any kind.
    pub fn new(name: impl Into<String>, values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { name: name.into(), values: values.into_iter().map(|value| value.to_string()).collect() }
    }
}

/// Splits a list of values at the commas that stand outside brackets, so that a value may be an array.
pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.split(move |character| {
        depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
        character == ',' && depth == 0
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

pub fn number(text: &str) -> Result<f64, String> {
    text.trim()
        .replace('_', "")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| format!("`{}` is not a number", text.trim()))
}

/// The two ends of `a..b` or `a..=b`.
pub fn ends(text: &str) -> Option<(&str, &str)> {
    text.split_once("..").map(|(first, last)| (first, last.trim_start_matches('=')))
}

/// The shortest decimal that differs from `value` by no more than rounding in numbers of this `scale` does.
pub fn decimal(value: f64, scale: f64) -> String {
    let decimals = (14.0 - scale.abs().log10()).clamp(0.0, 320.0) as usize;
    let rounded = format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0;
    if rounded == 0.0 || (1e-5..1e15).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

fn range(first: &str, rest: &str) -> Result<Vec<String>, String> {
    let (last, given) = rest.split_once(':').map_or((rest, None), |(last, step)| (last, Some(step)));
    let (first, last, step) = (number(first)?, number(last)?, given.map_or(Ok(1.0), number)?.abs());
    let steps = (last - first).abs() / step;
    if steps.is_nan() || steps >= MAX_POINTS as f64 {
        return Err(format!("a range may have at most {MAX_POINTS} values, so its step must be larger"));
    } else if given.is_none() && (first.fract() != 0.0 || last.fract() != 0.0) {
        return Err("give the range a step, as in 0.8..1:0.05".to_owned());
    }
    // The last end is included even where the step does not land on it.
    let inner = (0..(steps - 1e-9).ceil() as usize).map(|index| first + (index as f64 * step).copysign(last - first));
    Ok(inner.chain([last]).map(|value| decimal(value, first.abs().max(last.abs()))).collect())
}

impl FromStr for Vary {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, list) = text.split_once('=').ok_or("write NAME=A,B,C or NAME=FROM..TO:STEP")?;
        let mut values = Vec::new();
        for part in split_list(list) {
            match ends(part) {
                Some((first, rest)) => values.extend(range(first, rest)?),
                None if part.contains('=') => return Err("give each param its own --vary".to_owned()),
                None => values.push(part.to_owned()),
            }
        }
        Ok(Self { name: name.trim().to_owned(), values })
    }
}
