//! Tests of the stopping rules. The CSV files in `../tables` were computed independently, the
//! special functions with 40 digits.

mod behaviour;
mod coverage;
mod exact;
mod measures;
mod skipping;
mod tables;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Method, Precision, Question, Rule};

fn precision(method: Method, half_width: f64, confidence: f64) -> Precision {
    Precision { method, half_width, confidence, ..Precision::default() }
}

fn fixed(samples: u64) -> Precision {
    Precision { samples: Some(samples), ..Precision::default() }
}

fn relative(share: f64) -> Precision {
    Precision { relative: Some(share), ..Precision::default() }
}

/// An endless, seeded sequence of outcomes that succeed with probability `p`.
fn coin(p: f64, seed: u64) -> impl Iterator<Item = bool> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    std::iter::repeat_with(move || rng.random_bool(p))
}

/// The rule after it stopped or the outcomes ran out.
fn run(question: Question, precision: &Precision, mut outcomes: impl Iterator<Item = bool>) -> Rule {
    let mut rule = Rule::new(question, precision).unwrap();
    outcomes.any(|success| rule.push(success));
    rule
}

/// The rows of a table, without its header.
fn rows<Row: serde::de::DeserializeOwned>(table: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let rows: Vec<Row> = reader.deserialize().map(Result::unwrap).collect();
    assert!(!rows.is_empty());
    rows
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
