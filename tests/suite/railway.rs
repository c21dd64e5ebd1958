//! The findings of the railway article.

use std::collections::{BTreeMap, BTreeSet};

use oddsmith::{Engine, Exhaustive, Format, Input, Options, PropertyResult, Value, Verdict};

use crate::nusmv::NuSmv;

const POINTS: &str = "scenarios/railway_points.odds";
const STATION: &str = "scenarios/railway_interlocking.odds";

fn check(input: Input, engine: Option<Engine>) -> Vec<PropertyResult> {
    let options = Options { exhaustive: Exhaustive { engine, ..Exhaustive::default() }, ..Options::default() };
    input.compile().and_then(|model| model.check(&options)).unwrap_or_else(|error| panic!("{error}")).results
}

fn smv(input: Input) -> String {
    input.load().and_then(|project| project.export(Format::Smv)).unwrap()
}

/// The values that a variable takes along the counterexample.
fn history(result: &PropertyResult, name: &str) -> Vec<String> {
    let steps = &result.proof.as_ref().unwrap().counterexample.as_ref().unwrap().steps;
    let values = steps.iter().scan(Value::Int(0), |value, step| {
        step.changes.iter().filter(|change| change.name == name).for_each(|change| *value = change.value.clone());
        Some(value.to_string())
    });
    values.collect()
}

#[test]
fn the_retained_memory_keeps_the_points_locked_in_four_states() {
    for engine in [Engine::Explicit, Engine::Sat] {
        let result = &check(Input::file(POINTS), Some(engine))[0];
        assert_eq!(history(result, "position"), ["B", "A", "A", "A"]);
        assert_eq!(history(result, "online"), ["true", "false", "true", "true"]);
        assert_eq!(history(result, "request_a"), ["false", "false", "true", "false"]);
        assert_eq!(history(result, "request_b"), ["true", "false", "true", "true"]);
        assert_eq!(history(result, "held_b.q"), ["true"; 4]);
        assert_eq!(history(result, "lock"), ["true", "false", "true", "true"]);
    }
}

#[test]
fn memories_that_clear_on_restart_mend_it() {
    for engine in [Engine::Explicit, Engine::Sat] {
        let result = &check(Input::file(POINTS).set("faulty", false), Some(engine))[0];
        assert_eq!((result.verdict, &result.note), (Some(Verdict::Holds), &None));
    }
}

#[test]
fn the_station_has_the_same_fault_and_the_same_cure() {
    let faulty = check(Input::file(STATION), None);
    assert_eq!(faulty[0].proof.as_ref().unwrap().engine, Engine::Sat);
    assert!(history(&faulty[0], "online").ends_with(&["true", "false", "true", "true"].map(String::from)));
    assert!(history(&faulty[0], "points[5].lock.held_b.q").ends_with(&["true"; 4].map(String::from)));
    assert!(history(&faulty[0], "position[5]").ends_with(&["B", "A", "A", "A"].map(String::from)));
    assert_eq!(faulty[1].verdict, Some(Verdict::Holds));
    for result in check(Input::file(STATION).set("faulty", false), None) {
        assert_eq!((result.verdict, &result.note), (Some(Verdict::Holds), &None));
    }
}

#[test]
fn the_station_is_of_full_size_and_the_lock_depends_on_all_of_its_inputs() {
    let text = smv(Input::file(STATION).property("released"));
    let words =
        |text| str::split(text, |letter: char| !letter.is_alphanumeric() && letter != '_').filter(|it| !it.is_empty());
    let declared = |test: fn(&str) -> bool| {
        text.lines().filter_map(|line| line.trim().strip_suffix(" : boolean;")).filter(|name| test(name)).count()
    };
    assert_eq!(declared(|name| name.starts_with("input_")), 143);
    assert_eq!(declared(|name| name.starts_with("output_")), 244);
    assert_eq!(declared(|name| name.ends_with("_q")), 788);

    let equations = text.lines().filter_map(|line| line.split_once(":=")).filter(|(left, _)| !left.contains("init("));
    let reads: BTreeMap<_, _> = equations.map(|(left, right)| (words(left).next_back().unwrap(), right)).collect();
    let (mut cone, mut pending) = (BTreeSet::new(), vec!["released"]);
    while let Some(name) = pending.pop() {
        if cone.insert(name) {
            pending.extend(reads.get(name).into_iter().flat_map(|right| words(right)));
        }
    }
    assert_eq!(cone.iter().filter(|name| name.starts_with("choice")).count(), 143);
    let outputs = reads.iter().filter(|(name, right)| name.starts_with("output_") && !right.contains("FALSE"));
    assert_eq!(outputs.count(), 244, "each output is driven");
}

#[test]
fn nusmv_finds_the_same() {
    let Some(nusmv) = NuSmv::find("the railway in NuSMV") else { return };
    let designs = [true, false].map(|faulty| smv(Input::file(POINTS).set("faulty", faulty)));
    assert_eq!(Vec::from_iter(nusmv.verdicts(&designs).iter().map(|verdicts| verdicts["released"])), [false, true]);
}
