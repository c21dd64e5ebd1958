//! PRISM models: their meaning against closed forms and a naive reference, and what is refused.

mod large;
mod meaning;
mod random;
mod refusals;
mod studies;

use std::fs;

use oddsmith::{Input, Options, PropertyResult};

use crate::program::Folder;
use crate::support::{assert_none, data, sampling};

const TRACES: u64 = 4000;

/// The text of a model in `tests/prism`.
fn sample(name: &str) -> String {
    fs::read_to_string(data("prism").join(name).with_extension("prism")).unwrap()
}

fn folder(model: &str) -> Folder {
    Folder::new("").with("m.prism", model)
}

fn input(folder: &Folder, formulas: &[&str]) -> Input {
    formulas.iter().fold(Input::file(folder.path("m.prism")), |input, formula| input.formula(*formula))
}

#[track_caller]
fn check(input: &Input, options: &Options) -> Vec<PropertyResult> {
    let report = input.compile().and_then(|model| model.check(options)).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(report.stopped, None);
    report.results
}

/// A probability of 0 or 1 must show on every trace.
#[track_caller]
fn assert_values(model: &str, cases: &[(&str, f64)]) {
    let formulas: Vec<_> = cases.iter().map(|(formula, _)| *formula).collect();
    let results = check(&input(&folder(model), &formulas), &sampling(TRACES));
    assert_none(results.iter().zip(cases).filter_map(|(result, &(_, exact))| {
        let is_right = match exact {
            0.0 | 1.0 if result.successes.is_some() => result.estimate == Some(exact),
            _ => result.lower - 1e-9 <= exact && exact <= result.upper + 1e-9,
        };
        (!is_right).then(|| format!("{result} is not {exact} in\n{model}"))
    }));
}
