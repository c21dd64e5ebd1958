//! The SAT engine and the SMV export on models whose answers are known.

use oddsmith::{Engine, Error, ErrorKind, Exhaustive, Format, Input, Options, PropertyResult, Verdict};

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
        "var on = false; var misses = 0; every 1 { on = bernoulli(0.5); if !bernoulli(0.5) { misses += 1 } }";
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
        ("var level = 0.0\nevery 1 { level += 0.1 }", "`level`, a real"),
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
