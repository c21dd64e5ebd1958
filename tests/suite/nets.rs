//! Petri nets: the format, the steps, the structural properties and the shipped scenarios.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use oddsmith::{Exhaustive, Input, Options, Report, Simulation, Trace, Verdict, unwatched};

use crate::program::Folder;
use crate::random_nets::{INPUTS, RandomNet};
use crate::support::{assert_contains, sampling};

const STRUCTURE: [&str; 4] = ["live", "safe", "reversible", "deterministic"];
pub const LAMP: &str = "VARIABLES
  places: p1, p2
  inputs: go
  outputs: lamp
INITIALLY
  p1; !p2; !go; !lamp;
TRANSITIONS
  t1: p1 & go -> X (!p1 & p2);
  t2: p2 & !go -> X (!p2 & p1);
OUTPUTS
  p2 -> lamp;
INPUTS
  p1 -> (!go | go);
  p2 -> (!go | go);
PROPERTIES
  lit: CTL AG (p2 -> lamp);
";

/// Each shipped net, with the properties that it violates.
pub const SCENARIOS: [(&str, &[&str]); 4] = [
    ("scenarios/two_bit_counter.ipn", &[]),
    ("scenarios/conflict.ipn", &["formula2", "deterministic"]),
    ("scenarios/conflict_corrected.ipn", &[]),
    ("scenarios/energy_storage.ipn", &["formula11"]),
];

pub fn with_net<T>(text: &str, job: impl FnOnce(Input) -> T) -> T {
    let folder = Folder::new("").with("net.ipn", text);
    job(Input::file(folder.path("net.ipn")))
}

fn check(input: Input) -> Report {
    let options = Options { exhaustive: Exhaustive { max_states: 20_000, ..Exhaustive::default() }, ..sampling(1) };
    input.compile().and_then(|model| model.check(&options)).unwrap_or_else(|error| panic!("{error}"))
}

/// The properties that do not hold, each of which must be violated.
fn violated(report: &Report) -> Vec<&str> {
    let failing = report.results.iter().filter(|result| result.verdict != Some(Verdict::Holds));
    let failing = failing.inspect(|result| assert_eq!(result.verdict, Some(Verdict::Violated), "{report}"));
    failing.map(|result| result.property.as_str()).collect()
}

/// A net of these rules, in which `a` is marked and the inputs are `x`, `y` and `x0` to `x99`.
fn small(rules: &str) -> Report {
    let inputs: String = (0..100).map(|input| format!(", x{input}")).collect();
    let variables = format!("VARIABLES places: a, b, c, d; inputs: x, y{inputs}");
    with_net(&format!("{variables}\nINITIALLY a\nTRANSITIONS {rules}"), check)
}

/// The value of every column after each of the first steps.
pub fn steps(input: &Input, count: usize) -> Vec<BTreeMap<String, bool>> {
    let simulation = Simulation { until: Some(count as f64), ..Simulation::default() };
    let Trace { times, columns, .. } = input.load().unwrap().simulate(&simulation, &sampling(1), unwatched).unwrap();
    let row = |step: usize| {
        let last = times.iter().rposition(|&time| time <= step as f64).unwrap();
        columns.iter().map(|column| (column.name.clone(), column.values[last] == 1.0)).collect()
    };
    (0..=count).map(row).collect()
}

#[test]
fn the_scenarios_show_the_papers_findings() {
    for (path, expected) in SCENARIOS {
        let report = check(Input::file(path));
        assert_eq!(violated(&report), expected, "{path}");
        assert!(report.results.iter().rev().take(4).map(|result| &result.property).eq(STRUCTURE.iter().rev()));
        assert!(report.results.iter().all(|result| result.proof.as_ref().unwrap().vacuous.is_empty()), "{report}");
    }
}

#[test]
fn the_lost_request_to_quit_comes_during_initialisation() {
    let report = check(Input::file("scenarios/energy_storage.ipn").property("formula11"));
    let lasso = report.results[0].proof.as_ref().unwrap().counterexample.as_ref().unwrap();
    let sets = |step: &oddsmith::Step, name| {
        step.changes.iter().any(|change| change.name == name && change.value == oddsmith::Value::Bool(true))
    };
    assert!(lasso.loop_start.is_some() && lasso.steps.iter().any(|step| sets(step, "x2") && sets(step, "p2")));
}

#[test]
fn the_counter_counts_changes_of_its_input() {
    let (mut count, mut was_going) = (0, false);
    for row in steps(&Input::file("scenarios/two_bit_counter.ipn"), 60) {
        assert_eq!(2 * usize::from(row["y1"]) + usize::from(row["y0"]), count % 4);
        count += usize::from(std::mem::replace(&mut was_going, row["go"]) != row["go"]);
    }
    assert!(count > 8);
}

#[test]
fn random_nets_step_as_defined() {
    for net in (0..40).map(RandomNet::new) {
        let (mut marking, text) = (net.initial.clone(), net.text());
        for row in with_net(&text, |input| steps(&input, 30)) {
            let read =
                |prefix| (0..marking.len()).map(|at| u8::from(row[&format!("{prefix}{at}")])).collect::<Vec<_>>();
            let inputs: usize = (0..INPUTS).map(|input| usize::from(row[&format!("x{input}")]) << input).sum();
            assert_eq!(
                (&read("p"), &read("y"), inputs & !net.free_inputs(&marking)),
                (&marking, &marking, 0),
                "{text}"
            );
            assert_eq!(row["deadlock"], net.is_deadlocked(&marking), "{text}");
            marking = net.step(&marking, inputs);
        }
    }
}

#[test]
fn random_nets_have_the_structure_that_the_definitions_give() {
    let count = std::env::var("ODDSMITH_RANDOM_MODELS").map_or(200, |count| count.parse().unwrap());
    let mut seen = HashSet::new();
    for net in (0..count).map(RandomNet::new) {
        let report = with_net(&net.text(), check);
        for (property, holds) in net.structure() {
            let expected = if holds { Verdict::Holds } else { Verdict::Violated };
            assert_eq!(report.result(property).unwrap().verdict, Some(expected), "{property} of\n{}", net.text());
            seen.insert((property, holds));
        }
    }
    assert_eq!(seen.len(), 2 * STRUCTURE.len());
}

#[test]
fn each_structural_property_fails_for_its_own_reason() {
    let back = "b & !x -> X (!b & a)";
    for (rules, expected) in [
        (format!("a & x -> X (!a & b); {back}"), &[][..]),
        (format!("a & x -> X (!a & b); {back}; a & y & !y -> X (!a & c)"), &["live"]),
        (format!("a & x -> X (!a & b & c); {back}"), &["safe", "reversible"]),
        (format!("a & x -> X (!a & b); {back}; a & y -> X (!a & b)"), &["deterministic"]),
        ("a & x -> X (!a & b); b & y -> X (!b & a)".to_owned(), &["deterministic"]),
        // A place that is only read keeps its token, and one that is cleared without being needed loses all.
        ("a & !b & x -> X (b); a & b & !x -> X (!b)".to_owned(), &[]),
        ("a & x -> X (!a & b); a & !x & y -> X (!a & c); (b | c) & !x & !y -> X (!b & !c & a)".to_owned(), &[]),
    ] {
        assert_eq!(violated(&small(&rules)), expected, "{rules}");
    }
}

#[test]
fn guards_with_many_inputs_are_not_enumerated() {
    let guard = (0..50).map(|pair| format!("(x{} | !x{})", 2 * pair, 2 * pair + 1)).collect::<Vec<_>>().join(" & ");
    let report = small(&format!("a & {guard} -> X (!a & b); b & !({guard}) -> X (!b & a)"));
    assert_eq!(violated(&report), [""; 0]);
}

#[test]
fn an_unbounded_net_is_unsafe_and_nothing_else_is_guessed() {
    let report = small("a & x -> X (!a & b & c); b & !x -> X (!b & a); c & y -> X (!c)");
    let verdicts = STRUCTURE.map(|property| report.result(property).unwrap().verdict.unwrap());
    assert_eq!(verdicts, [Verdict::Undecided, Verdict::Violated, Verdict::Undecided, Verdict::Holds]);
    assert_contains(&report.to_string(), "the net may be unbounded");
}

#[test]
fn dead_transitions_are_named() {
    let report = small("start: a -> X (!a & b); run: b & x -> X (b); never: b & y & !y -> X (c)");
    assert_eq!(report.result("live").unwrap().note.as_deref(), Some("start can be left dead; never can be left dead"));
}

#[test]
fn a_conflict_names_its_transitions() {
    let report = check(Input::file("scenarios/conflict.ipn").property("deterministic"));
    assert_contains(&report.to_string(), "t1 and t2 compete for the token in p1 when x1 & ");
}

#[test]
fn properties_are_selected_and_added() {
    with_net(LAMP, |input| {
        let names = |input: Input| input.compile().unwrap().properties().collect::<Vec<_>>().join(" ");
        assert_eq!(names(input.clone()), "lit live safe reversible deterministic");
        assert_eq!(names(input.clone().property("safe").property("lit")), "lit safe");
        assert_eq!(names(input.clone().formula("F p2")), "F p2");
        assert_contains(&input.clone().property("lvie").compile().unwrap_err().message, "did you mean `live`?");
        for (formula, holds) in [
            ("AG EF lamp", true),
            ("G (p1 & go -> X lamp);", true),
            ("LTL F lamp", false),
            ("CTL [ AG (p1 || p2) ]", true),
            ("ctl E [p1 U lamp = TRUE]", true),
            ("AG !deadlock", true),
            ("LTL G ((p1 & go) -> F[0, 1] p2)", true),
        ] {
            assert_eq!(violated(&check(input.clone().formula(formula))).is_empty(), holds, "{formula}");
        }
        let chance = input.formula("P=? [ F[0, 3] (p2 & lamp) ]").compile().unwrap().check(&sampling(20_000)).unwrap();
        assert!((chance.results[0].lower..chance.results[0].upper).contains(&0.75), "{chance}");
    });
}

#[test]
fn the_format_is_read_as_people_type_it() {
    for text in [
        LAMP.replace('\n', "\r\n"),
        format!("\u{feff}// a lamp\n\n# and\n-- its comments\n{}", LAMP.replace(";\n", "; -- why\n\n")),
        LAMP.replace("VARIABLES", "Variables:").replace("INPUTS", "inputs:").replace("places", "PLACES"),
        LAMP.replace(";\n", "\n").replace(" & ", " && ").replace(" | ", " || ").replace("X (", "X("),
        LAMP.replace(" -> ", "\n    -> ").replace("p1, p2", "p1,\n  p2"),
        LAMP.replace('\n', " "),
        LAMP.replace("p1; !p2; !go; !lamp;", "p1 & !p2")
            .replace("t1: ", "")
            .replace("go);\n  p2 ->", "go);\n  p1 | p2 ->"),
        LAMP.replace("go", "größe").replace("p2", "_t1").replace("lamp", "time").replace("p1", "let"),
    ] {
        let report = with_net(&text, check);
        assert_eq!((report.results.len(), violated(&report).len()), (5, 0), "{text}");
    }
}

#[test]
fn mistakes_are_refused_at_their_line() {
    for (right, wrong, line, part) in [
        ("p1 & go", "p1 & goo", 8, "did you mean `go`?"),
        ("p1 & go", "p1 & lamp", 8, "found an output"),
        ("p1 & go", "p1 & go > 1", 8, "a guard joins"),
        ("p1 & go", "p1 go", 8, "expected `->`"),
        ("X (!p1 & p2)", "(!p1 & p2)", 8, "expected `X`"),
        ("!p1 & p2", "!p1 & lamp", 8, "outputs follow from `OUTPUTS`"),
        ("!p1 & p2", "!p1 | p2", 8, "a rule clears and marks places"),
        ("t2", "t1", 9, "`t1` is declared twice"),
        ("inputs: go", "inputs: go, p1", 3, "`p1` is declared twice"),
        ("inputs: go", "inputs: go, TRUE", 3, "cannot be declared"),
        ("inputs: go", "input: go", 3, "`inputs:`"),
        ("!lamp;", "lamp;", 6, "no marked place lists it"),
        ("p1; !p2", "!p1; p2", 6, "the marked `p2` lists it"),
        ("!p2; !go", "!p1; !go", 6, "both true and false"),
        ("p2 -> lamp;", "p2 -> !lamp;", 11, "list the outputs that are true"),
        ("p2 -> lamp;", "go -> lamp;", 11, "expected a place"),
        ("p1 -> (!go | go)", "p1 -> go", 13, "both values of one input"),
        ("OUTPUTS", "OUTPUT", 10, "did you mean `OUTPUTS`?"),
        ("places:", "inputs:", 16, "the net has no place"),
        ("VARIABLES", "", 2, "a net starts with `VARIABLES`"),
        ("lit:", "safe:", 16, "every net has a property `safe`"),
        ("AG (p2 -> lamp)", "AG (p2 -> lmap)", 16, "did you mean `lamp`?"),
        ("AG (p2 -> lamp)", "AG p2 -> lamp", 16, "two ways"),
    ] {
        let error = with_net(&LAMP.replacen(right, wrong, 1), |input| input.compile().expect_err(wrong));
        assert_contains(&error.message, part);
        assert_contains(&error.message, &format!("net.ipn:{line}:"));
    }
}

#[test]
fn a_truncated_net_is_read_or_refused() {
    for end in 0..LAMP.len() {
        match with_net(&LAMP[..end], |input| input.load()) {
            Ok(_) => assert!(LAMP[..end].contains("TRANSITIONS")),
            Err(error) => assert_contains(&error.message, "net.ipn"),
        }
    }
}

#[test]
fn a_net_takes_a_file_of_properties_but_cannot_be_imported() {
    let folder = Folder::new("import \"net.ipn\"").with("net.ipn", LAMP);
    folder.write("more.odds", "const N = 2\nproperty soon = LTL [ F[0, N] lamp ]");
    assert_eq!(
        folder.run("check net.ipn more.odds --property soon --json").exits(1).results()[0]["verdict"],
        "violated"
    );
    folder.run("check model.odds").fails_with("cannot be part of another model");
}

#[test]
fn the_example_in_the_manual_holds() {
    let page = fs::read_to_string("docs/petri-nets.md").unwrap();
    let example = page.split("```ipn").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(violated(&with_net(example, check)), [""; 0]);
}
