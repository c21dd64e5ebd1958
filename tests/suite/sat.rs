//! The SAT engine and the SMV export on models whose answers are known.

use std::ops::ControlFlow;

use oddsmith::{Engine, Error, ErrorKind, Exhaustive, Format, Input, Options, Progress, PropertyResult, Verdict};

use crate::nusmv::NuSmv;
use crate::support::assert_contains;

/// An on-delay timer with a plain `int`, a latch behind it, and a log that nothing reads.
const TIMER: &str = "
    var run = false
    var elapsed = 0
    var done = false
    var log = [false; 40]
    every 10 {
        run = bernoulli(0.5)
        log = [bernoulli(0.5) for i in 0..40]
        if !run { elapsed = 0 } else if elapsed < 30 { elapsed += 1 }
        done = run && (done || elapsed == 30)
    }";

fn check_to(depth: usize, scenario: &str, formula: &str) -> Result<PropertyResult, Error> {
    let exhaustive = Exhaustive { engine: Some(Engine::Sat), depth, ..Exhaustive::default() };
    let report = Input::text(scenario).formula(formula).compile()?.check(&Options { exhaustive, ..Options::default() });
    report.map(|mut report| report.results.remove(0))
}

fn check(scenario: &str, formula: &str) -> PropertyResult {
    check_to(Exhaustive::default().depth, scenario, formula).unwrap_or_else(|error| panic!("{formula}: {error}"))
}

#[track_caller]
fn assert_verdicts(scenario: &str, cases: &[(&str, Verdict)]) {
    for (formula, verdict) in cases {
        let result = check(scenario, formula);
        assert_eq!(result.verdict, Some(*verdict), "{result}");
    }
}

fn events(result: &PropertyResult) -> usize {
    result.proof.as_ref().unwrap().counterexample.as_ref().unwrap().steps.len() - 1
}

#[test]
fn a_counterexample_is_a_shortest_and_none_within_the_depth_proves_nothing() {
    assert_eq!(events(&check(TIMER, "LTL [ G !done ]")), 30);
    assert_eq!(check_to(30, TIMER, "LTL [ G !done ]").unwrap().verdict, Some(Verdict::Violated));
    assert_eq!(check_to(29, TIMER, "LTL [ G !done ]").unwrap().verdict, Some(Verdict::Undecided));
}

#[test]
fn invariants_and_liveness_are_proved() {
    let holds = [
        "LTL [ G (done -> elapsed == 30) ]",
        "LTL [ (F G run) -> (F G done) ]",
        "CTL [ AG (done -> AX (done || !run)) ]",
    ];
    assert_verdicts(TIMER, &holds.map(|formula| (formula, Verdict::Holds)));
    // No number of good steps in a row rules out a bad one here, unless the two counters are known to be equal.
    let twins = "var a: 0..=63 = 0; var b: 0..=63 = 0; var noise = 0
        every 1 { noise = uniform_int(0, 1000); if noise % 2 == 0 { a = (a + 1) % 64; b = (b + 1) % 64 } }";
    assert_verdicts(twins, &[("LTL [ G (a == 63 -> b == 63) ]", Verdict::Holds)]);
}

#[test]
fn a_lasso_repeats_the_whole_state() {
    let scenario = "var on = false; var turn: 0..=6 = 0; every 1 { on = bernoulli(0.5); turn = (turn + 1) % 7 }";
    let result = check(scenario, "LTL [ F on ]");
    assert_eq!((events(&result), result.proof.unwrap().counterexample.unwrap().loop_start), (7, Some(0)));
    let counting =
        "var on = false; var misses = 0; every 1 { on = bernoulli(0.5); if !bernoulli(0.5) { misses = 1 + misses } }";
    assert_eq!(check_to(3, counting, "LTL [ F on ]").unwrap().verdict, Some(Verdict::Violated));
}

#[test]
fn bounds_look_between_events() {
    let scenario = "var n: 0..=3 = 0; every 10 { n = (n + 1) % 4 }";
    let cases = [
        ("LTL [ G (n == 1 -> F[0, 20] n == 3) ]", Verdict::Holds),
        ("LTL [ G (n == 1 -> F[0, 19.5] n == 3) ]", Verdict::Violated),
        ("LTL [ G[0, 9.9] n == 0 ]", Verdict::Holds),
        ("LTL [ G[0, 10] n == 0 ]", Verdict::Violated),
        ("LTL [ F[10, 10] n == 0 ]", Verdict::Holds),
        ("LTL [ F[10.1, 39] n == 0 ]", Verdict::Violated),
    ];
    assert_verdicts(scenario, &cases);
}

#[test]
fn reachability_must_hold_in_every_first_state() {
    let scenario = "var n: 0..=5 = uniform_int(0, 3); every 1 { n = min(n + 1, 4) }";
    let cases = [
        ("CTL [ EF n == 3 ]", Verdict::Holds),
        ("CTL [ EF n == 2 ]", Verdict::Violated),
        ("CTL [ EF n == 5 ]", Verdict::Violated),
    ];
    assert_verdicts(scenario, &cases);
}

#[test]
fn a_fault_is_not_hidden_by_a_formula_that_does_not_read_it() {
    let scenario = "var on = true; var n: 0..=20 = 0; every 1 { if bernoulli(0.5) { n += 1 } }";
    let error = check_to(50, scenario, "LTL [ G on ]").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Reached);
    assert_contains(&error.to_string(), "21 is outside 0..=20");
    assert_eq!(check_to(10, scenario, "LTL [ G on ]").unwrap().verdict, Some(Verdict::Undecided));
    let doubling = check_to(70, "var on = true; var n = 1; every 1 { n = 2 * n }", "LTL [ G on ]");
    assert_contains(&doubling.unwrap_err().to_string(), "overflow");
}

#[test]
fn a_tally_that_nothing_reads_is_no_part_of_the_state() {
    let scenario = "var on = false; var n: 0..=2 = 2; var scans = 0; var energy = 0.0; var by_value = [0; 3]
        every 1 { on = bernoulli(0.5); scans += uniform_int(1, 2); energy += 0.1; by_value[n] -= 1; n = max(n - 1, 0) }";
    assert_verdicts(scenario, &[("LTL [ F G n == 0 ]", Verdict::Holds), ("LTL [ F on ]", Verdict::Violated)]);
    let smv = Input::text(scenario).load().and_then(|project| project.export(Format::Smv)).unwrap();
    assert!(!smv.contains("scans") && !smv.contains("no_fault"), "{smv}");
    for (old, faulty) in [("uniform_int(1, 2)", "div(2, n)"), ("by_value[n]", "by_value[n - 1]")] {
        let error = check_to(50, &scenario.replace(old, faulty), "LTL [ F G n == 0 ]").unwrap_err();
        assert_eq!(error.kind, ErrorKind::Reached);
    }
}

#[test]
fn a_fault_that_is_in_doubt_is_named() {
    let scenario = "var on = true; var safe: 0..=9 = 0; var n: 0..=20 = 0
        every 1 { if safe < 9 { safe += 1 }
            if bernoulli(0.5) { n += 1 } }";
    let note = check_to(10, scenario, "LTL [ G on ]").unwrap().note.unwrap();
    assert_contains(&note, "`n += 1` on line 3");
    assert_contains(&note, "may leave its range");
    assert!(!note.contains("safe"), "{note}");
}

#[test]
fn bounds_hold_exactly_among_several_periods() {
    let scenario = "var request = false; var seen = false; var blink = false; var late = false
        every 0.01 { seen = request; request = request || bernoulli(0.5) }
        every 0.5 { blink = !blink }
        after 0.035 { late = true }";
    let cases = [
        ("LTL [ G (request -> F[0, 0.01] seen) ]", Verdict::Holds),
        ("LTL [ G (request -> F[0, 0.0099] seen) ]", Verdict::Violated),
        ("CTL [ AG (seen -> AG[0, 60] request) ]", Verdict::Holds),
        ("LTL [ G[0, 0.034] !late ]", Verdict::Holds),
        ("LTL [ G[0, 0.035] !late ]", Verdict::Violated),
        ("LTL [ F[0.035, 0.04] !late ]", Verdict::Holds),
        ("LTL [ F[0.036, 0.04] !late ]", Verdict::Violated),
    ];
    assert_verdicts(scenario, &cases);
    let note = check(scenario, "LTL [ F G[0, 0.1] blink ]").note.unwrap();
    assert_contains(&note, "`every 0.5` on line 3");
    assert_contains(&note, "`after 0.035` on line 4");
}

#[test]
fn liveness_that_is_met_within_a_few_steps_needs_no_loop() {
    let scenario = "var noise = [false; 40]; var history = [false; 40]; var last = false; var edge = false
        every 1 {
            for i in 0..40 { history[i] = history[(i + 1) % 40] != noise[i]; noise[i] = bernoulli(0.5) }
            let now = count(h for h in history if h) > 20
            edge = now && !last; last = now
        }";
    assert_verdicts(scenario, &[("LTL [ G F !edge ]", Verdict::Holds), ("LTL [ G F edge ]", Verdict::Violated)]);
}

#[test]
fn a_hard_property_does_not_hold_up_the_others() {
    let scenario = "var n = 0; every 1 { if bernoulli(0.5) { n = (n + 1) % 2000000000 } }
        property deep = LTL [ G n < 1000000000 ]
        property shallow = LTL [ G n < 5 ]
        property plain = LTL [ G n >= 0 ]";
    let exhaustive = Exhaustive { engine: Some(Engine::Sat), depth: 1 << 30, ..Exhaustive::default() };
    let stop_when_deep = |progress: &dyn Fn() -> Progress| {
        let is_deep = progress().stage.split(' ').any(|word| word.parse().is_ok_and(|states: u64| states > 30));
        if is_deep { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let model = Input::text(scenario).compile().unwrap();
    let report = model.check_with(&Options { exhaustive, ..Options::default() }, stop_when_deep).unwrap();
    let verdicts = Vec::from_iter(report.results.iter().filter_map(|result| result.verdict));
    assert_eq!(verdicts, [Verdict::Undecided, Verdict::Violated, Verdict::Holds]);
}

#[test]
fn a_real_is_limited_by_its_values_and_not_by_their_range() {
    let scenario = |top| {
        format!(
            "var n = 0; var high = false
        every 1 {{ n = uniform_int(0, {top}); high = n * 100 / 4095 > 80 }}"
        )
    };
    assert_verdicts(&scenario(4095), &[("LTL [ G (high <-> n > 3276) ]", Verdict::Holds)]);
    assert_contains(&check_to(1, &scenario(4096), "LTL [ G !high ]").unwrap_err().to_string(), "4096 values");
}

#[test]
fn an_undecided_row_keeps_the_first_engine_and_gives_the_reasons_of_both() {
    let undecided = |scenario: &str| {
        let exhaustive = Exhaustive { max_states: 10, depth: 5, ..Exhaustive::default() };
        let model = Input::text(scenario).formula("LTL [ G n < 100 ]").compile().unwrap();
        let result = model.check(&Options { exhaustive, ..Options::default() }).unwrap().results.remove(0);
        let proof = result.proof.unwrap();
        assert_eq!((result.verdict, proof.engine), (Some(Verdict::Undecided), Engine::Explicit));
        assert!(proof.states >= 10);
        assert_contains(result.note.as_ref().unwrap(), "--max-states");
        result.note.unwrap()
    };
    assert_contains(&undecided("var n = 0; every 1 { n += 1 }"), "--depth");
    assert_contains(&undecided("var n = 0.0\nevery 1 { n += 0.5 }"), "`n`, a real that is not constant, on line 2");
}

#[test]
fn a_fault_in_an_atom_counts_only_where_it_matters() {
    let scenario = "var n: 0..=2 = 2; every 1 { n = max(n - 1, 0) }";
    assert_verdicts(scenario, &[("LTL [ G ((X n != 0) -> (X div(2, n) > 0)) ]", Verdict::Holds)]);
    assert_eq!(check_to(50, scenario, "LTL [ G div(2, n) > 0 ]").unwrap_err().kind, ErrorKind::Reached);
}

#[test]
fn time_that_may_stop_is_never_passed_over() {
    let stuck = "var on = false; var n = false; after 1 { on = true }; when on { n = !n }";
    assert_verdicts(stuck, &[("LTL [ G (n -> on) ]", Verdict::Undecided)]);
    let retries = "var on = false; every 1 { on = true }; when on { on = bernoulli(0.5) }";
    assert_verdicts(retries, &[("LTL [ G !deadlock ]", Verdict::Holds)]);
}

#[test]
fn what_is_not_a_circuit_is_refused_by_name() {
    let cases = [
        ("entity Car {}\nevery 1 { spawn Car() }", "`spawn`"),
        ("channel ping\nevery 1 { send ping }", "a channel"),
        ("var level = 0.0\nevery 1 { level = level / 2 + 1 }", "`level`, a real"),
        ("var n = 0\nevery 1 { n += 1; for i in 0..n { n -= 1 }; n = 1000 * n + uniform_int(0, 9999) }", "a loop"),
        ("var all = [0; 1000000]\nevery 1 { all[0] = 1 }", "too large"),
    ];
    for (scenario, name) in cases {
        let error = check_to(1, scenario, "LTL [ G !deadlock ]").unwrap_err();
        assert_eq!(error.kind, ErrorKind::Input);
        assert_contains(&error.to_string(), name);
    }
}

#[test]
fn nusmv_reads_awkward_names_and_wide_integers() {
    let scenario = "
        enum Word { next, X, case }
        entity Cell { var count: -2..=2 = -2; mode A { after 1 { count = 2; goto init } }; mode init {} }
        instance cell[i in -1..1] = Cell()
        var next = Word.X
        var cell_0_count = uniform_int(0, 1)
        var wide: -1000..=1000 = -1000
        every 2 { next = Word.case; wide = if wide < 1000 { wide + 500 } else { -1000 } }
        property MODULE = LTL [ F G (cell[-1].count == 2 && next == Word.case && cell[0] is init) ]
        property word = CTL [ AG (wide % 500 == 0 && (EF wide == 1000)) ]
        property next = LTL [ G (wide < 1000 || cell_0_count == 0) ]
        property same = LTL [ X ((wide > 0 && cell[0].count == 2) || (wide <= 0 && cell[0].count == 2)) ]
        property soon = LTL [ F[0, 3] wide > 0 ]";
    let text = Input::text(scenario).load().and_then(|project| project.export(Format::Smv)).unwrap();
    assert_contains(&text, "cell_m1_count : -2..2;");
    assert_contains(&text, "-- soon is left out");
    let Some(nusmv) = NuSmv::find("awkward names in NuSMV") else { return };
    let verdicts = &nusmv.verdicts(&[text])[0];
    assert_eq!(["MODULE_", "word_", "next_", "no_fault"].map(|name| verdicts[name]), [true, true, false, true]);
}
