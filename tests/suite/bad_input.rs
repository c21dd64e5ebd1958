//! Checks the messages for the scenarios in `tests/bad_input/*.cases`.
//!
//! A case starts with `--- its name`. Lines that start with `|` are expectations, and the rest is the scenario.
//!
//! - `|     ^^^`: the message marks exactly these columns of the line above.
//! - `| error: text`, `| note: text`, `| help: text`: a line of that kind holds the text.

use std::fs;

use oddsmith::{Error, ErrorKind, Input, Options};

use crate::support::{assert_contains, assert_none, data, sampling};

const DEFAULT_PROPERTY: &str = "property p = P=? [ G[0, 9] time < 99 ]";

#[derive(Default)]
struct Case<'a> {
    name: &'a str,
    lines: Vec<&'a str>,
    /// The line and column, from 1, and the width.
    caret: Option<(usize, usize, usize)>,
    /// A kind of line, and a part of its text.
    parts: Vec<(&'a str, &'a str)>,
}

impl<'a> Case<'a> {
    fn parse(text: &'a str) -> Self {
        let (name, body) = text.split_once('\n').unwrap();
        let mut case = Case { name, ..Case::default() };
        for line in body.lines() {
            match line.strip_prefix('|').map(str::trim) {
                None => case.lines.push(line),
                Some(carets) if carets.starts_with('^') => {
                    case.caret = Some((case.lines.len(), line.find('^').unwrap() + 1, carets.len()));
                }
                Some(part) => case.parts.push(part.split_once(": ").unwrap()),
            }
        }
        assert!(!case.parts.is_empty(), "`{name}` expects no text");
        case
    }

    fn input(&self) -> Input {
        let text = self.lines.join("\n");
        Input::text(if text.contains("property ") { text } else { format!("{text}\n{DEFAULT_PROPERTY}") })
    }

    fn compare(&self, message: &str) -> Result<(), String> {
        let require = |found: bool, what: String| found.then_some(()).ok_or(format!("expected {what} in\n{message}"));
        for (kind, part) in &self.parts {
            let found = message.lines().any(|line| line.contains(&format!("{kind}: ")) && line.contains(part));
            require(found, format!("{kind} {part:?}"))?;
        }
        let quotes = |(index, line): (usize, &&str)| message.contains(&format!("{} | {line}\n", index + 1));
        require(self.lines.iter().enumerate().any(quotes) && message.contains('^'), "a marked source line".into())?;
        self.caret.map_or(Ok(()), |(line, column, width)| {
            let marked = message.split_whitespace().any(|word| word == "^".repeat(width));
            require(marked && message.contains(&format!(":{line}:{column}\n")), format!("{width} at {line}:{column}"))
        })
    }
}

fn check_cases(file: &str, provoke: impl Fn(Input) -> Result<Error, String>) {
    let text = fs::read_to_string(data("bad_input").join(file)).unwrap();
    let cases: Vec<_> = text.split("--- ").skip(1).map(Case::parse).collect();
    assert!(!cases.is_empty());
    assert_none(cases.iter().filter_map(|case| {
        let complaint = provoke(case.input()).and_then(|error| case.compare(&error.message)).err()?;
        Some(format!("{file}, {}: {complaint}", case.name))
    }));
}

fn refusal(input: Input) -> Result<Error, String> {
    input.compile().err().filter(|error| error.kind == ErrorKind::Input).ok_or("it was accepted".into())
}

/// The fault of the first trace.
fn fault(input: Input) -> Result<Error, String> {
    let model = input.compile().map_err(|error| format!("it was refused:\n{error}"))?;
    match model.check(&sampling(1)) {
        Err(error)
            if error.kind == (ErrorKind::Fault { seed: 1, trace: 0 })
                && error.message.contains("--seed 1 --trace 0") =>
        {
            Ok(error)
        }
        other => Err(format!("expected a fault that says how to replay it, got {other:?}")),
    }
}

#[test]
fn syntax_errors() {
    check_cases("syntax.cases", refusal);
}

#[test]
fn name_and_type_errors() {
    check_cases("types.cases", refusal);
}

#[test]
fn misused_blocks() {
    check_cases("blocks.cases", refusal);
}

#[test]
fn faults_are_reported_and_replay() {
    check_cases("faults.cases", |input| {
        let error = fault(input.clone())?;
        let replay = input.compile().unwrap().check(&Options { trace: Some(0), ..sampling(1) });
        if replay.as_ref().err() == Some(&error) { Ok(error) } else { Err(format!("the replay gave {replay:?}")) }
    });
}

#[test]
fn measures_that_make_no_sense() {
    check_cases("measures.cases", refusal);
}

#[test]
fn faults_within_the_bounds_of_a_measure() {
    check_cases("measure_faults.cases", fault);
}

#[test]
fn endless_events_are_faults() {
    check_cases("endless.cases", fault);
}

#[test]
fn what_cannot_be_searched_is_refused() {
    check_cases("exhaustive.cases", |input| exhaustive_error(input, ErrorKind::Input));
}

#[test]
fn faults_that_a_search_reaches() {
    check_cases("reached.cases", |input| exhaustive_error(input, ErrorKind::Reached));
}

fn exhaustive_error(input: Input, kind: ErrorKind) -> Result<Error, String> {
    match input.compile().and_then(|model| model.check(&sampling(1))) {
        Err(error) if error.kind == kind => Ok(error),
        other => Err(format!("it gave {other:?}")),
    }
}

#[test]
fn a_scenario_needs_a_property() {
    for text in ["", "// nothing", "var x = 0"] {
        assert_contains(&refusal(Input::text(text)).unwrap().message, "no property");
    }
}

/// What an editor holds while a scenario is being typed.
#[test]
fn a_truncated_scenario_is_refused_with_a_message() {
    let text = fs::read_to_string(data("models/channels/links.odds")).unwrap();
    for end in 0..=text.find(" ] //").unwrap() {
        let error = refusal(Input::text(&text[..end])).unwrap_or_else(|_| panic!("accepted:\n{}", &text[..end]));
        assert!(error.message.starts_with("error: "), "{error}");
    }
}
