//! Checks `tests/models/<topic>/*.odds` against answers that are known in closed form.
//!
//! Each property has an expectation, at the end of its line or on the line above. A derivation may follow a colon.
//!
//! - `// expect 0.632121: 1 - 1/e`: the 99.99% interval holds this number.
//! - `// expect exactly 2.5`: a measure of a trace without randomness has this value, to one part in a million.
//! - `// expect always`, `// expect never`: every trace satisfies the formula, or none does.
//! - `// expect holds`, `// expect violated`: the requirement's verdict.
//!
//! A line `// traces N` sets the number of traces for its file.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use oddsmith::{Input, IntervalKind, PropertyResult, Verdict};

use crate::support::{assert_none, data, entries, sampling};

/// Enough for an interval of half-width 0.011 or less.
const TRACES: u64 = 30_000;
/// For a file that expects only `always`, `never` and `exactly`, where traces differ in little but the order of ties.
const TRACES_IF_CERTAIN: u64 = 100;
const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, Debug)]
enum Expectation {
    Always,
    Never,
    Inside(f64),
    Exactly(f64),
    Verdict(Verdict),
}

impl Expectation {
    fn parse(comment: &str) -> Result<Self, String> {
        let number = |text: &str| text.parse().map_err(|_| format!("cannot read `expect {comment}`"));
        Ok(match comment.split_once(':').map_or(comment, |(value, _derivation)| value) {
            "always" => Self::Always,
            "never" => Self::Never,
            "holds" => Self::Verdict(Verdict::Holds),
            "violated" => Self::Verdict(Verdict::Violated),
            text => text
                .strip_prefix("exactly ")
                .map_or_else(|| number(text).map(Self::Inside), |text| number(text).map(Self::Exactly))?,
        })
    }

    fn is_met_by(self, result: &PropertyResult) -> bool {
        match self {
            Self::Always => result.successes == Some(result.samples),
            Self::Never => result.successes == Some(0),
            Self::Inside(exact) => {
                (result.upper - result.lower).is_finite() && (result.lower..=result.upper).contains(&exact)
            }
            Self::Exactly(exact) => {
                let close = |value: f64| (value - exact).abs() <= TOLERANCE * exact.abs().max(1.0);
                result.interval == IntervalKind::Exact
                    && result.estimate.is_some_and(close)
                    && close(result.lower)
                    && close(result.upper)
            }
            Self::Verdict(verdict) => result.verdict == Some(verdict),
        }
    }
}

fn expectations(text: &str) -> Result<HashMap<&str, Expectation>, String> {
    let (mut found, mut pending) = (HashMap::new(), None);
    for line in text.lines() {
        if let Some((_, comment)) = line.split_once("// expect ") {
            pending = Some(Expectation::parse(comment)?);
        }
        if let Some((name, _)) = line.strip_prefix("property ").and_then(|rest| rest.split_once(' ')) {
            found.extend(pending.take().map(|expectation| (name, expectation)));
        }
    }
    Ok(found)
}

/// One line for each property that misses its expectation, or the reason why there is no answer.
fn misses(path: &Path) -> Result<Vec<String>, Box<dyn std::error::Error>> {
    let text = fs::read_to_string(path)?;
    let expected = expectations(&text)?;
    let traces = match text.lines().find_map(|line| line.strip_prefix("// traces ")) {
        Some(number) => number.parse()?,
        None if expected
            .values()
            .all(|e| matches!(e, Expectation::Always | Expectation::Never | Expectation::Exactly(_))) =>
        {
            TRACES_IF_CERTAIN
        }
        None => TRACES,
    };
    let report = Input::file(path).compile()?.check(&sampling(traces))?;
    if let Some(stopped) = report.stopped {
        return Err(stopped.message.into());
    }
    let miss = |result: &PropertyResult| match expected.get(result.property.as_str()) {
        Some(expectation) if expectation.is_met_by(result) => None,
        Some(expectation) => Some(format!("expected {expectation:?}, got {result}, {:?}", result.first_failure)),
        None => Some(format!("`{}` has no `// expect`", result.property)),
    };
    Ok(report.results.iter().filter_map(miss).collect())
}

fn check_topic(topic: &str) {
    let mut files = entries(&data("models").join(topic));
    files.retain(|path| path.is_file());
    assert!(!files.is_empty());
    assert_none(files.iter().flat_map(|path| {
        let misses = misses(path).unwrap_or_else(|error| vec![error.to_string()]);
        misses.into_iter().map(move |miss| format!("{}: {miss}", path.display()))
    }));
}

macro_rules! topics {
    ($($topic:ident),*) => {
        $(#[test]
        fn $topic() {
            check_topic(stringify!($topic));
        })*

        #[test]
        fn every_folder_is_a_topic() {
            assert_eq!(entries(&data("models")), [$(data("models").join(stringify!($topic))),*]);
        }
    };
}

topics!(
    blocks,
    channels,
    crossings,
    crowds,
    declarations,
    draws,
    examples,
    exhaustive,
    expressions,
    flows,
    logic,
    measures,
    populations,
    series,
    statements,
    time,
    triggers
);

#[test]
fn wrong_and_missing_expectations_are_reported() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wrong.odds");
    let text = "var heads = bernoulli(0.5)
property right = P=? [ heads ] // expect 0.5
property unstated = P=? [ heads ]
property biased = P=? [ heads ] // expect 0.53
property certain = P=? [ heads ] // expect always
property impossible = P=? [ heads ] // expect never
property required = P>=0.9 [ heads ] // expect holds
property near = E=? [ at[1] time ] // expect exactly 1.0001
property mean = E=? [ at[1] if heads { 1 } else { 0 } ] // expect 0.53";
    fs::write(&path, text).unwrap();
    assert_eq!(misses(&path).unwrap().len(), 7);
}
