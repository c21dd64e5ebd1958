//! The `oddsmith` program, as scripts use it.

use serde_json::{Value, json};

use crate::program::{Folder, Run, number};
use crate::support::assert_contains;

const LINK: &str = "\
param repair = 1.0
param spares = 2
param enabled = true
var up = false
rate if enabled && !up { repair } else { 0 } { up = true }

property repaired = P=? [ F[0, 1] up ]
property likely = P>=0.5 [ F[0, 1] up ]
";

impl Folder {
    fn check(&self, options: &str) -> Run {
        self.run(&format!("check model.odds --seed 1 {options}"))
    }

    fn ask(&self, formula: &str, options: &str) -> Run {
        let mut command = self.command(&format!("check model.odds --seed 1 {options}"));
        command.args(["--formula", formula]).output().unwrap().into()
    }
}

fn width(result: &Value) -> f64 {
    number(&result["upper"]) - number(&result["lower"])
}

/// The chance of a repair by time 1 is `1 - exp(-rate)`.
#[track_caller]
fn assert_covers_repair(result: &Value, rate: f64) {
    let exact = 1.0 - (-rate).exp();
    assert!((number(&result["lower"])..=number(&result["upper"])).contains(&exact), "{exact} is outside {result}");
}

#[test]
fn json_has_the_promised_fields() {
    let run = Folder::new(LINK).check("--json --confidence 0.9999").exits(0);
    let (report, results) = (run.json(), run.results());
    assert_eq!((&report["seed"], run.err.as_str()), (&json!(1), ""));
    assert!(report["events"].as_u64().unwrap() > 0 && report["seconds"].is_number());
    let [estimate, requirement] = &results.as_array().unwrap()[..] else { panic!("{results}") };
    assert_eq!((&estimate["property"], estimate.get("verdict")), (&json!("repaired"), Some(&Value::Null)));
    assert_eq!((&requirement["property"], &requirement["verdict"]), (&json!("likely"), &json!("holds")));
    assert_covers_repair(estimate, 1.0);
    assert!(width(estimate) <= 0.02 + 1e-12);
    let share = number(&estimate["successes"]) / number(&estimate["samples"]);
    assert!((number(&estimate["estimate"]) - share).abs() < 1e-3);
}

#[test]
fn the_table_shows_what_the_json_does() {
    let folder = Folder::new(LINK);
    let (table, results) = (folder.check("--samples 900").exits(0).out, folder.check("--samples 900 --json").results());
    let row = |name| table.lines().find(|line| line.starts_with(name)).unwrap();
    assert_contains(row("property"), "95%");
    assert_contains(row("repaired"), &format!("{:.4}", number(&results[0]["estimate"])));
    assert_contains(row("repaired"), " 900 ");
    assert_contains(row("likely"), "holds");
    assert_contains(&table, "seed 1");
    assert!(!table.contains('\x1b'), "colour codes in a pipe");
}

#[test]
fn exit_codes_follow_the_verdicts() {
    let folder = Folder::new(LINK);
    for (formula, options, code, verdict) in [
        ("P>=0.5 [ F[0, 1] up ]", "--json", 0, "holds"),
        ("P<=0.5 [ F[0, 1] up ]", "--json", 1, "violated"),
        ("P>=0.63 [ F[0, 1] up ]", "--json --samples 10", 3, "undecided"),
    ] {
        assert_eq!(folder.ask(formula, options).exits(code).results()[0]["verdict"], verdict);
    }
    folder.ask("P>=0.9 [ F[0, 1] up ]", "--property likely").exits(1);
}

#[test]
fn a_fault_exits_with_2_and_says_how_to_replay_it() {
    let folder = Folder::new("var n = uniform_int(0, 99)\nproperty p = P=? [ 1 / n > 0.02 ]");
    let run = folder.check("--json").exits(2);
    assert_eq!(run.out, "");
    assert_contains(&run.err, "model.odds:2:20");
    let replay = run.err.split('`').find(|part| part.starts_with("--seed")).unwrap();
    assert_eq!(folder.run(&format!("check model.odds {replay}")).exits(2).err, run.err);
}

#[test]
fn each_limit_exits_with_3() {
    let folder = Folder::new("entity Cell { var load = [0.0; 1000] }; channel c; every 1 { spawn Cell(); send c }");
    for option in ["--max-entities", "--max-messages", "--max-steps", "--max-memory"] {
        let run = folder.ask("P=? [ G[0, 1e5] time >= 0 ]", &format!("--json --threads 1 {option} 10")).exits(3);
        assert_contains(&run.err, option);
        assert_eq!(run.results()[0]["samples"], 0);
    }
}

#[test]
fn set_overrides_params() {
    let folder = Folder::new(LINK);
    assert_covers_repair(&folder.check("--json --confidence 0.9999 --set repair=2").results()[0], 2.0);
    for options in ["--set spares=-3,enabled=false", "--set spares=-3 --set enabled=false"] {
        folder.ask("P>=0.9 [ spares == -3 && !enabled ]", options).exits(0);
    }
}

#[test]
fn property_and_formula_select_what_is_answered() {
    let folder = Folder::new(LINK).with("more.odds", "property extra = P=? [ !up ]");
    let names = |run: Run| -> Value {
        run.exits(0).results().as_array().unwrap().iter().map(|result| result["property"].clone()).collect()
    };
    assert_eq!(names(folder.check("--json --property likely")), json!(["likely"]));
    assert_eq!(names(folder.check("--json --property repaired --property likely")), json!(["repaired", "likely"]));
    assert_eq!(names(folder.ask("P=? [ up ]", "--json")), json!(["P=? [ up ]"]));
    assert_eq!(names(folder.check("more.odds --json --property extra")), json!(["extra"]));
    folder.ask("P=? [ F[0, 1] upp ]", "").fails_with("did you mean `up`?");
}

#[test]
fn precision_options_shape_the_interval() {
    let folder = Folder::new(LINK);
    let result = |options: &str| folder.check(&format!("--json --property repaired {options}")).results()[0].take();
    assert_eq!(result("--samples 123")["samples"], 123);
    assert!((0.05..=0.1 + 1e-12).contains(&width(&result("--half-width 0.05"))));
    assert!(width(&result("--samples 500 --confidence 0.999")) > width(&result("--samples 500")));
    let rare = result("--set repair=0.01 --relative 0.1");
    assert!(width(&rare) <= 0.21 * number(&rare["estimate"]), "{rare}");
}

#[test]
fn bad_options_exit_with_2() {
    let folder = Folder::new(LINK);
    for (options, part) in [
        ("--set repiar=2", "did you mean `repair`?"),
        ("--set up=true", "no param `up`"),
        ("--set spares=0.5", "spares"),
        ("--set repair=fast", "fast"),
        ("--set repair", "repair"),
        ("--set repair=1,repair=2", "set twice"),
        ("--property repared", "did you mean `repaired`?"),
        ("--confidence 95", "--confidence"),
        ("--confidence NaN", "--confidence"),
        ("--half-width 0", "--half-width"),
        ("--bayes-factor 0.5", "--bayes-factor"),
        ("--samples 0", "--samples"),
        ("--threads 0", "--threads"),
        ("--time-limit 0", "--time-limit"),
        ("--tolerance 0", "--tolerance"),
        ("--method guess", "guess"),
        ("--sample 5", "--samples"),
    ] {
        folder.check(options).fails_with(part);
    }
    folder.run("check model.odds --trace 3").fails_with("--seed");
    folder.run("check").fails_with("<FILE>");
}

#[test]
fn bad_files_exit_with_2() {
    let folder = Folder::new("var x = 0")
        .with("binary.odds", [0, 159, 146, 150, 255])
        .with("huge.odds", vec![b' '; 17 << 20])
        .with("outer.odds", "import \"inner.odds\"")
        .with("inner.odds", "\nvar y = missing");
    folder.check("").fails_with("no property");
    folder.run("check absent.odds").fails_with("absent.odds");
    folder.run("check .").fails_with("cannot read");
    folder.run("check binary.odds").fails_with("binary.odds");
    folder.run("check huge.odds").fails_with("larger than");
    folder.run("check outer.odds").fails_with("inner.odds:2:9");
}

#[test]
fn files_may_import_each_other() {
    let folder =
        Folder::new("import \"other.odds\"; const A = 1").with("other.odds", "import \"model.odds\"; const B = 2");
    folder.ask("P>=0.9 [ A + B == 3 ]", "").exits(0);
}

#[test]
fn a_fresh_seed_is_reported_and_repeats_the_run() {
    let folder = Folder::new(LINK);
    let arguments = "check model.odds --json --property repaired";
    let first = folder.run(arguments).exits(0);
    let again = folder.run(&format!("{arguments} --threads 3 --seed {}", first.json()["seed"]));
    assert_eq!(again.results(), first.results());
}

#[test]
fn the_first_failing_trace_replays() {
    let folder = Folder::new("var broken = false; after 2.5 { broken = bernoulli(0.01) }");
    let run = |options: &str| folder.ask("P=? [ G[0, 9] !broken ]", options).exits(0);
    let failure = run("--json --samples 5000").results()[0]["first_failure"].take();
    let trace = failure["trace"].as_u64().unwrap();
    assert_eq!(failure["time"], 2.5);
    assert_contains(&run("--samples 5000").out, &format!("trace {trace} at time 2.5"));
    assert_eq!(run(&format!("--json --samples {trace}")).results()[0]["successes"], trace);
    let replay = run(&format!("--json --trace {trace}")).results()[0].take();
    assert_eq!((&replay["samples"], &replay["successes"], &replay["first_failure"]), (&json!(1), &json!(0), &failure));
}

/// More traces than any machine finishes.
const ENDLESS: &str = "--json --threads 1 --property repaired --half-width 1e-7 --confidence 0.999999";

#[track_caller]
fn assert_partial(run: &Run, reason: &str) {
    assert_eq!(run.json()["stopped"]["reason"], reason);
    assert_eq!(run.results()[0]["complete"], false);
    assert_covers_repair(&run.results()[0], 1.0);
}

#[test]
fn a_time_limit_gives_a_partial_answer() {
    assert_partial(&Folder::new(LINK).check(&format!("{ENDLESS} --time-limit 0.2")).exits(3), "time_limit");
}

#[test]
fn a_time_limit_cuts_into_a_trace() {
    for text in ["every 1e-6 {}", "var n = 0; init { for i in 0..1_000_000_000_000_000 { n = (n + i) % 7 } }"] {
        let options = "--json --threads 1 --time-limit 0.1 --max-steps 1000000000000000";
        let run = Folder::new(text).ask("P=? [ G[0, 1e9] time >= 0 ]", options).exits(3);
        assert_eq!((&run.json()["stopped"]["reason"], &run.results()[0]["samples"]), (&json!("time_limit"), &json!(0)));
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_gives_a_partial_answer() {
    use std::process::{Command, Stdio};
    use std::time::Duration;

    let folder = Folder::new(LINK);
    let interrupt_after = |milliseconds| {
        let mut command = folder.command(&format!("check model.odds --seed 1 --time-limit 120 {ENDLESS}"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
        Run::from(child.wait_with_output().unwrap())
    };
    // A signal that comes before the model is compiled ends the program with no exit code; then wait longer.
    let run = [300, 2000, 20_000].into_iter().map(interrupt_after).find(|run| run.code.is_some()).unwrap();
    assert_partial(&run.exits(130), "interrupted");
}
