//! `oddsmith compare`.

use std::fs;

use crate::program::{Folder, assert_covers, list, number};
use crate::support::{assert_contains, data};

const MODEL: &str = "\
param speed = 1.0
param bonus = 0.0
var n = 0
rate speed { n += 1; record moment(time + bonus) }
property any = P=? [ F[0, 1] n > 0 ]
property seldom = P<=0.1 [ F[0, 1] n > 0 ]
property total = E=? [ at[2] n + bonus ]
";

#[test]
fn the_interval_holds_b_minus_a() {
    let folder = Folder::new(MODEL);
    let gain = (-1.0_f64).exp() - (-1.5_f64).exp();
    for (designs, sign) in [
        ("--b speed=1.5", 1.0),
        ("--a speed=1.5", -1.0),
        ("--set speed=1.5,bonus=3 --a speed=1", 1.0),
        ("--a speed=1 --b speed=1.5 --unpaired", 1.0),
    ] {
        let options = "--seed 1 --samples 4000 --confidence 0.9999 --json";
        let results = folder.run(&format!("compare model.odds {designs} {options}")).exits(0).results();
        assert_eq!(list(&results).len(), 3);
        for (result, exact) in list(&results).iter().zip([gain, gain, 1.0]) {
            assert_covers(result, sign * exact);
            assert!(number(&result["lower"]) * number(&result["upper"]) > 0.0, "{result}");
            assert!((number(&result["b"]) - number(&result["a"]) - number(&result["estimate"])).abs() < 1e-9);
            assert_eq!(result["samples"], 4000);
        }
    }
}

#[test]
fn a_param_that_changes_no_draw_leaves_the_pairs_equal() {
    let results = Folder::new(MODEL).run("compare model.odds --b bonus=0.25 --seed 1 --samples 500 --json").results();
    assert_eq!([&results[0]["estimate"], &results[2]["estimate"]], [0.0, 0.25]);
    assert_covers(&results[0], 0.0);
    assert_covers(&results[2], 0.25);
}

#[test]
fn designs_without_randomness_differ_exactly() {
    let folder =
        Folder::new("param p = 1.0; var heads = bernoulli(p); var x = 0.0; flow x' = if heads { 2 } else { 1 }");
    let compare = |designs: &str| {
        let options = "--seed 1 --json --confidence 0.999 --relative 0.05 --formula 'E=? [ at[1] x ]'";
        folder.run(&format!("compare model.odds {designs} {options}")).exits(0).results()[0].take()
    };
    assert_eq!(compare("--b p=0")["estimate"], -1.0);
    // One certain side does not make the difference certain.
    assert_covers(&compare("--b p=0.7"), -0.3);
    assert_covers(&compare("--a p=0.7"), 0.3);
}

#[test]
fn two_files_are_compared() {
    let folder = Folder::new(MODEL).with("other.odds", format!("var m = 0; rate 3 {{ m += 1; n += 1 }}\n{MODEL}"));
    let run =
        folder.run("compare model.odds other.odds --property total --b bonus=1 --seed 1 --confidence 0.999 --json");
    assert_covers(&run.results()[0], 7.0);
    assert_contains(run.json()["b"].as_str().unwrap(), "other.odds");
}

#[test]
fn it_does_not_depend_on_threads() {
    let folder = Folder::new(MODEL);
    let [one, many] = [1, 4].map(|threads| {
        folder
            .run(&format!("compare model.odds --b speed=2 --seed 5 --half-width 0.05 --json --threads {threads}"))
            .results()
    });
    assert_eq!(one, many);
}

#[test]
fn pairing_saves_two_thirds_of_the_traces() {
    let folder = Folder::new(fs::read(data("models/examples/retransmit.odds")).unwrap());
    let heard = |p: f64| 1.0 - (1.0 - p) * (1.0 - 0.75 * p) * (1.0 - 0.25 * p);
    let [paired, unpaired] = ["", "--unpaired"].map(|option| {
        let designs = "--a delivery=0.30 --b delivery=0.31";
        let results =
            folder.run(&format!("compare model.odds --property heard {designs} --seed 1 --json {option}")).results();
        assert_covers(&results[0], heard(0.31) - heard(0.30));
        assert!(number(&results[0]["upper"]) - number(&results[0]["lower"]) <= 0.02);
        number(&results[0]["samples"])
    });
    assert!(3.0 * paired < unpaired, "{paired} against {unpaired}");
}

#[test]
fn a_fault_on_either_side_replays() {
    let model = "param most = 99; var n: 0..=most = 0; rate 1 { n += 1 }; property p = P=? [ G[0, 2] n < 9 ]";
    let folder = Folder::new(model);
    for designs in ["--a most=4", "--b most=4", "--b most=4 --unpaired"] {
        let fault = folder.run(&format!("compare model.odds --seed 1 {designs}")).exits(2);
        let when = fault.err.lines().find(|line| line.contains("at time")).unwrap();
        for command in ["check", "simulate"] {
            assert_contains(
                &folder.run(&format!("{command} model.odds {}", fault.replay_options())).exits(2).err,
                when,
            );
        }
    }
}

#[test]
fn comparisons_that_make_no_sense_are_refused() {
    let folder = Folder::new(MODEL).with("other.odds", "var n = 0; property total = P=? [ n == 0 ]");
    for (options, part) in [
        ("", "the same"),
        ("--a speed=2 --b speed=2", "the same"),
        ("--b sped=2", "speed"),
        ("other.odds", "same properties"),
        ("other.odds --property total", "same properties"),
        ("absent.odds", "absent.odds"),
        ("--b speed=2 --formula 'Q(0.5)=? [ at[1] n ]'", "quantile"),
        ("other.odds --formula 'P=? [ n == 0 ]' --report other.odds", "input"),
    ] {
        folder.run(&format!("compare model.odds {options}")).fails_with(part);
    }
}

#[test]
fn a_time_limit_leaves_a_valid_interval() {
    let options = "--b speed=2 --property any --half-width 1e-9 --confidence 0.999999 --time-limit 0.3 --seed 1 --json";
    let run = Folder::new(MODEL).run(&format!("compare model.odds {options}")).exits(3);
    assert_eq!(run.json()["stopped"]["reason"], "time_limit");
    assert_covers(&run.results()[0], (-1.0_f64).exp() - (-2.0_f64).exp());
}

#[test]
fn different_formulas_under_one_name_are_pointed_out() {
    let model = |least| format!("var k = binomial(2, 0.5); property enough = P=? [ k >= {least} ]");
    let run = Folder::new(model(1)).with("other.odds", model(2)).run("compare model.odds other.odds --half-width 0.1");
    assert_contains(&run.exits(0).out, "B asks `P=? [ k >= 2 ]`");
}

#[test]
fn binomial_draws_stay_paired_across_one_half() {
    let folder = Folder::new("param p = 0.5; var k = binomial(2, p); property any = P=? [ k >= 1 ]");
    let result = &folder.run("compare model.odds --b p=0.51 --seed 1 --json").results()[0];
    assert_covers(result, 0.25 - 0.49 * 0.49);
    assert!(result["samples"].as_u64().unwrap() < 5000, "{result}");
}
