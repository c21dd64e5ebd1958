//! What exhaustive checking gives besides its verdicts, which `tests/models/exhaustive` has.

use oddsmith::{
    Backend, Behaviour, Engine, Exhaustive, Input, Limits, Options, Outcome, PropertyResult, Report, Verdict,
};
use serde_json::json;

use crate::program::Folder;
use crate::support::assert_contains;

const LOCK: &str = include_str!("../models/exhaustive/racy_lock.odds");
const ENDLESS: &str = "var n = 0; every 1 { n += 1 }";

fn explicit() -> Options {
    let exhaustive = Exhaustive { engine: Some(Engine::Explicit), ..Exhaustive::default() };
    Options { exhaustive, time_limit: Some(60.0), ..Options::default() }
}

#[track_caller]
fn check(model: &str, formula: &str, options: &Options) -> Report {
    Input::text(model).formula(formula).compile().unwrap().check(options).unwrap()
}

#[track_caller]
fn result(model: &str, formula: &str) -> PropertyResult {
    check(model, formula, &explicit()).results.remove(0)
}

#[track_caller]
fn counterexample(model: &str, formula: &str) -> Behaviour {
    result(model, formula).proof.unwrap().counterexample.unwrap()
}

fn history(behaviour: &Behaviour, name: &str) -> Vec<String> {
    let changes = behaviour.steps.iter().flat_map(|step| &step.changes).filter(|change| change.name == name);
    changes.map(|change| change.value.to_string()).collect()
}

#[test]
fn states_are_counted_as_a_closed_form_has_them() {
    let cases = [
        // Every subset of the flags.
        (
            "entity A { var on = false; when true { on = !on } }; instance a[i in 0..10] = A()",
            "count(x for x in A if x.on) <= 10",
            1 << 10,
        ),
        // Within the period of 0.6, a state after each firing, and one for each order of those that tie.
        ("every 0.2 {}; every 0.3 {}", "true", 6),
        // Every word of up to three letters, since the tally and the count of messages bear on nothing.
        (
            "channel c(b: bool) { capacity: 3 }; var tally = 0; every 1 { send c(bernoulli(0.5)); tally += 1 }",
            "true",
            15,
        ),
        // Entities count by age alone: each of the last three ticks made one or did not.
        ("entity A { after 2.5 { die } }; every 1 { if bernoulli(0.5) { spawn A() } }", "true", 8 + 4),
        ("var n = 0; every 1 { n = (n + 1) % 70000 }", "n >= 0", 70_000),
    ];
    for (model, invariant, states) in cases {
        let proof = result(model, &format!("LTL [ G ({invariant}) ]")).proof.unwrap();
        assert_eq!((proof.states, proof.counterexample), (states, None), "{model}");
    }
}

#[test]
fn a_safety_counterexample_is_the_shortest() {
    let model = "var n: 0..=99 = 0; every 1 { n = min(99, n + choose { 0.9 => 1, 0.1 => 10 }) }";
    for formula in ["LTL [ G n != 73 ]", "CTL [ AG n != 73 ]", "LTL [ G (n == 63 -> X n != 73) ]"] {
        let found = counterexample(model, formula);
        assert_eq!((found.steps.len(), found.loop_start), (11, None), "{formula}");
        assert_eq!(history(&found, "n").last().unwrap(), "73");
    }
}

#[test]
fn a_missed_deadline_ends_in_the_state_that_lasts_too_long() {
    let found = counterexample("var done = false; after 2 {}; after 7 { done = true }", "LTL [ F[0, 5] done ]");
    assert_eq!((found.steps.len(), found.steps[1].time, found.until), (2, 2.0, Some(7.0)));
}

#[test]
fn a_liveness_counterexample_is_a_lasso_that_is_fair_where_it_must_be() {
    let model = "var a = false; var b = false; var c = false\n\
        every 1 { choose weighted { 1 => { a = !a }, 1 => { b = !b }, 1 => { c = !c } } }";
    let found = counterexample(model, "LTL [ ((G F a) && (G F !a) && (G F b) && (G F !b)) -> (F c) ]");
    let looped = Behaviour { steps: found.steps[found.loop_start.unwrap() + 1..].to_vec(), ..Behaviour::default() };
    assert_eq!(history(&found, "c"), ["false"]);
    assert!(
        ["a", "b"]
            .iter()
            .all(|name| history(&looped, name).len() >= 2 && history(&looped, name).len().is_multiple_of(2))
    );

    let found = counterexample("var up = true; after 3 { up = false }", "CTL [ AG AF up ]");
    assert_eq!((found.steps.len(), found.loop_start, found.deadlock), (2, Some(1), true));
}

#[test]
fn a_counterexample_follows_the_entity_that_starves() {
    let model =
        "channel go; entity Job { on go { die } }\nevery 1 { if count(Job) < 2 { spawn Job() } else { send go } }";
    for formula in ["LTL [ G forall j in Job: F !alive(j) ]", "CTL [ AG forall j in Job: AF !alive(j) ]"] {
        let found = counterexample(model, formula);
        assert_eq!(
            (history(&found, "Job#1"), found.loop_start.is_some()),
            (vec!["(alive)".to_owned()], true),
            "{formula}"
        );
        assert_eq!(history(&found, "Job#2"), ["(alive)", "(dead)"]);
    }
}

#[test]
fn a_counterexample_shows_signals_and_messages_and_no_empty_steps() {
    let model = "enum Gear { Low, High }; channel shift(gear: Gear) { delivery: 0.5 }; var n: 0..=3 = 0\n\
        signal half = n / 2; every 1 { n = min(3, n + 1); if n == 1 { send shift(Gear.High) } }\n\
        property quiet = LTL [ G F settled ]; property low = CTL [ AG EF half < 1 ]";
    let report = Input::text(model).compile().unwrap().check(&explicit()).unwrap();
    let found = report.results[1].proof.clone().unwrap().counterexample.unwrap();
    assert_eq!((found.steps.len(), found.branches, &found.focus[..]), (3, true, &["half".to_owned()][..]));
    assert_eq!(history(&found, "half"), ["0", "0.5", "1"]);
    assert_eq!(found.steps[1].messages[0], "sent shift(High)");
}

#[test]
fn a_reachability_formula_gives_its_witness() {
    let witness = |formula| result(LOCK, formula).proof.unwrap().witness;
    assert_eq!(history(&witness("CTL [ EF b is Inside ]").unwrap(), "b"), ["Idle", "Testing", "Setting", "Inside"]);
    assert_eq!(witness("CTL [ EF[3, 4] (a is Inside) ]").unwrap().steps.last().unwrap().time, 2.0);
    assert_eq!(witness("LTL [ F !settled ]").unwrap().steps.len(), 2);
    assert_eq!(
        [witness("CTL [ AG !deadlock ]"), witness("CTL [ (EF a is Inside) && (EF b is Inside) ]")],
        [None, None]
    );
}

#[test]
fn a_vacuous_pass_and_unreached_modes_are_named() {
    let model = "entity Pump { mode Off { after 1 { goto Priming } }; mode Priming { enter { goto On } }; mode On {}\n\
        mode Broken {} }; instance pump[i in 0..2] = Pump()";
    for (formula, premises) in [
        ("LTL [ G (pump[0] is Broken -> F pump[0] is Off) ]", &["pump[0] is Broken"][..]),
        ("CTL [ AG forall p in Pump: (p is Broken -> AX false) ]", &["p is Broken"]),
        ("LTL [ G forall p in Pump: (p is On -> (p is Off -> false)) ]", &["p is Off"]),
        ("LTL [ pump[0] is On -> G false ]", &["pump[0] is On"]),
        ("LTL [ (F G pump[0] is Off) -> (G false) ]", &["F G pump[0] is Off"]),
        ("LTL [ G (pump[0] is On -> X pump[0] is On) ]", &[]),
    ] {
        let report = check(model, formula, &explicit());
        assert_eq!(report.results[0].proof.as_ref().unwrap().vacuous, premises, "{formula}");
        assert_eq!((report.exit_code(), report.to_string().contains("vacuously")), (0, !premises.is_empty()));
        assert_contains(&report.to_string(), "Modes never reached: Pump.Broken\n");
    }
}

#[test]
fn a_limit_leaves_a_claim_undecided_but_lets_a_counterexample_stand() {
    let few_states = Options { exhaustive: Exhaustive { max_states: 500, ..explicit().exhaustive }, ..explicit() };
    let little_memory = Options { limits: Limits { memory: 2, ..Limits::default() }, ..explicit() };
    let no_time = Options { time_limit: Some(1e-9), ..explicit() };
    for (options, reason) in [(&few_states, "--max-states"), (&little_memory, "--max-memory"), (&no_time, "time limit")]
    {
        for formula in ["LTL [ G n >= 0 ]", "CTL [ AG n >= 0 ]", "LTL [ G F n % 2 == 0 ]", "CTL [ !EF n < 0 ]"] {
            let report = check(ENDLESS, formula, options);
            assert_eq!((report.results[0].verdict, report.exit_code()), (Some(Verdict::Undecided), 3), "{formula}");
            assert_contains(&report.to_string(), reason);
        }
    }
    for (options, last) in [(&few_states, 400), (&explicit(), 150_000)] {
        let found =
            check(ENDLESS, &format!("LTL [ G n < {last} ]"), options).results.remove(0).proof.unwrap().counterexample;
        assert_eq!(found.unwrap().steps.last().unwrap().step, last);
    }
    assert_contains(&check(ENDLESS, "LTL [ G n >= 0 ]", &few_states).to_string(), "`n` has reached 500");
    let crowd = result("channel c; every 1 { for i in 0..5000 { send c } }", "LTL [ G true ]");
    assert_contains(&crowd.note.unwrap(), "more than 10000 spawned entities and messages");
}

#[test]
fn a_long_deadline_takes_no_more_room_than_its_states() {
    let model = "var n: 0..=6000 = 0; every 0.01 { n = (n + 1) % 6001 }";
    let options = Options { limits: Limits { memory: 16, ..Limits::default() }, ..explicit() };
    for (bound, verdict) in [(60.0, Verdict::Holds), (59.995, Verdict::Violated)] {
        let report = check(model, &format!("LTL [ G (n > 0 -> F[0, {bound}] n == 0) ]"), &options);
        assert_eq!(report.results[0].verdict, Some(verdict));
    }
}

#[test]
fn neither_threads_nor_the_backend_change_a_result() {
    let model = "entity Wheel { var at: 0..=6 = 0; when true { at = (at + uniform_int(1, 2)) % 7 } }\n\
        instance wheel[i in 0..5] = Wheel()";
    let run = |threads, backend| {
        let input = Input { backend, ..Input::text(model) }.formula("LTL [ G sum(w.at for w in Wheel) < 29 ]");
        let model = input.formula("LTL [ G F wheel[2].at == 3 ]").compile().unwrap();
        model.check(&Options { threads: Some(threads), ..explicit() }).unwrap().results
    };
    let alone = run(1, Backend::Native);
    assert!(alone.iter().all(|result| result.verdict == Some(Verdict::Violated)));
    assert_eq!([run(3, Backend::Native), run(2, Backend::Interpreted)], [alone.clone(), alone]);
}

#[test]
fn the_command_line_shows_a_counterexample_in_every_form() {
    let folder = Folder::new(format!("{LOCK}\nproperty chance = P=? [ F[0, 1] a is Inside ]"));
    let run = folder.run("check model.odds --report page.html --junit out.xml --plot all.svg").exits(1);
    assert_contains(&run.out, "Counterexample to exclusive:\nstep  time  event");
    assert_contains(&run.out, "for ever: the last state is that of step 0.");
    assert_contains(&folder.read("out.xml"), "b: after 0");
    assert_eq!(folder.read("page.html").matches("aria-label=\"Timing diagram\"").count(), 2);

    let run = folder.run("check model.odds --property exclusive --json --plot one.svg").exits(1);
    assert_contains(&folder.read("one.svg"), "Counterexample to exclusive");
    let result = &run.results()[0];
    assert_eq!(
        [&result["verdict"], &result["engine"], &result["states"]],
        [&json!("violated"), &json!("explicit"), &json!(30)]
    );
    let last = json!({"step": 6, "time": 1.0, "entity": "b", "trigger": "after 0", "messages": [], "changes": [{"name": "b", "value": "Inside"}]});
    assert_eq!(result["counterexample"]["steps"][6], last);
    assert_eq!(serde_json::from_str::<Report>(&run.out).unwrap().results[0].proof.as_ref().unwrap().states, 30);
}

#[test]
fn sweeps_judge_claims_and_other_studies_set_them_aside() {
    let folder = Folder::new(
        "param top = 3; param p = 0.5; var n = 0; every 1 { if bernoulli(p) { n = min(top, n + 1) } }\n\
        property low = LTL [ G n < 4 ]; property likely = P>=0.5 [ F[0, 1] n > 0 ]",
    );
    let sweep =
        "sweep model.odds --vary top=2..5:1 --set p=0.9 --seed 1 --out rows.csv --plot rows.svg --report page.html";
    folder.run(sweep).exits(1);
    let rows = folder.read("rows.csv");
    let claims: Vec<&str> = rows.lines().filter(|row| row.contains("low,")).collect();
    assert_eq!(claims, ["2,low,,,,holds,0,", "3,low,,,,holds,0,", "4,low,,,,violated,0,", "5,low,,,,violated,0,"]);
    assert_contains(&folder.run(sweep).exits(1).out, "4 from an earlier run");
    folder.run("plot rows.csv --out again.svg").exits(0);
    folder.run("sweep model.odds --property low --vary top=3,4 --vary p=0,1 --plot map.png").exits(1);

    folder.run("simulate model.odds").exits(0);
    folder.run("solve model.odds --vary p=0.1..0.9 --width 0.4").exits(0);
    folder.run("compare model.odds --b p=0.6 --half-width 0.1").exits(0);
    folder.run("compare model.odds --b p=0.6 --property low").fails_with("`check` and `sweep` answer");
}
