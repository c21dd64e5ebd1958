//! `oddsmith solve`.

use oddsmith::{Input, Options, Precision, Search, unwatched};
use serde_json::Value;

use crate::program::{Folder, Run, assert_covers, list, number};
use crate::support::assert_contains;

const MODEL: &str = "\
param x = 1.0
param spares = 1
var life = exponential(mean: 1)
var u = uniform(0, 1)
var working = binomial(spares, 0.5)
";

fn solve(formula: &str, options: &str) -> Run {
    Folder::new(MODEL).run(&format!("solve model.odds --seed 1 --formula '{formula}' {options}"))
}

fn bracket(formula: &str, options: &str) -> Value {
    solve(formula, &format!("{options} --json")).exits(0).results()[0].take()
}

#[test]
fn the_bracket_holds_the_threshold_in_each_direction() {
    for (formula, chance, holds_above) in [
        ("P>=0.8 [ life < x ]", 0.2_f64, true),
        ("P<=0.8 [ life < x ]", 0.2, false),
        ("P>=0.3 [ life > x ]", 0.3, false),
        ("P<=0.3 [ life > x ]", 0.3, true),
        ("P>=0.5 [ F[0, x] time > life ]", 0.5, true),
    ] {
        let bracket = bracket(formula, "--vary x=0..4 --width 0.25");
        assert_covers(&bracket, -chance.ln());
        assert!(number(&bracket["upper"]) - number(&bracket["lower"]) <= 0.25, "{bracket}");
        assert_eq!(bracket["holds_above"], holds_above, "{formula}");
    }
}

#[test]
fn a_sharp_threshold_is_bracketed_to_the_width_at_any_scale() {
    for (range, threshold, width) in [
        ("0..1", 0.123_456, 0.01),
        ("1..0", 0.999, 0.01),
        ("-5..-1 --width 1e-6", -1.234_567_89, 1e-6),
        ("0..1e-9", 3.3e-10, 1e-11),
        ("1000000..1000001", 1_000_000.777, 0.01),
        ("0..1e18", 3.3e17, 1e16),
    ] {
        let bracket = bracket(&format!("P>=0.5 [ x > {threshold:e} ]"), &format!("--vary x={range}"));
        assert_covers(&bracket, threshold);
        assert!(number(&bracket["upper"]) - number(&bracket["lower"]) <= width * 1.000_001, "{bracket}");
    }
}

/// 1 - 2^-n is 0.875 at 3 and 0.9375 at 4.
#[test]
fn an_integer_param_is_bracketed_by_neighbours() {
    for range in ["0..20", "3..4"] {
        let bracket = bracket("P>=0.9 [ working > 0 ]", &format!("--vary spares={range}"));
        assert_eq!([&bracket["lower"], &bracket["upper"]], [3.0, 4.0]);
    }
}

#[test]
fn a_plateau_at_the_requirement_stays_inside_the_bracket() {
    let bracket = bracket("P>=0.5 [ u < min(x, 0.5) + max(x - 1.5, 0) ]", "--vary x=0..2 --half-width 0.1");
    assert_covers(&bracket, 0.5);
    assert_covers(&bracket, 1.5);
    assert_contains(bracket["note"].as_str().unwrap(), "wider than asked");
}

#[test]
fn brackets_cover_over_many_seeds() {
    let project = Input::text("param p = 0.5; var heads = bernoulli(p)").formula("P>=0.7 [ heads ]").load().unwrap();
    let search = Search { width: Some(0.1), .."p=0..1".parse().unwrap() };
    let misses = (0..40).filter(|&seed| {
        let precision = Precision { half_width: 0.05, bayes_factor: 2.0, ..Precision::default() };
        let options = Options { seed: Some(seed), threads: Some(1), precision, ..Options::default() };
        let [bracket] = project.solve(&search, &options, unwatched).unwrap().results;
        assert!(bracket.upper - bracket.lower < 0.3, "{bracket:?}");
        !(bracket.lower..=bracket.upper).contains(&0.7)
    });
    // At 95%, seven or more of 40 miss with a chance of 0.003.
    assert!(misses.count() < 7);
}

#[test]
fn it_states_its_assumption_and_does_not_depend_on_threads() {
    let (formula, options) = ("P>=0.8 [ u < x ]", "--vary x=0..1 --width 0.1");
    assert_contains(&solve(formula, options).exits(0).out, "monotone");
    assert_eq!(
        bracket(formula, &format!("{options} --threads 1")),
        bracket(formula, &format!("{options} --threads 3"))
    );
}

#[test]
fn a_failure_of_one_of_its_tests_replays() {
    let bracket = bracket("P>=0.8 [ G[0, 1] time < life * x ]", "--vary x=1..20 --width 4");
    let test = &list(&bracket["tests"])[1];
    let (failure, value) = (&test["first_failure"], test["values"][0].as_str().unwrap());
    let options = format!("--seed 1 --trace {} --set x={value} --formula {}", failure["trace"], test["formula"]);
    let trace = Folder::new(MODEL).run(&format!("simulate model.odds --json {options}")).json();
    assert_eq!(trace["findings"][0]["time"], failure["time"]);
}

#[test]
fn searches_without_an_answer_are_refused() {
    for (formula, options, part) in [
        ("P>=0.5 [ u < 0.5 - 0.4 * cos(3 * PI * x) ]", "x=0..1 --half-width 0.05", "not monotone"),
        ("P<=0.5 [ u < 0.5 + 0.4 * cos(3 * PI * x) ]", "x=0..1 --half-width 0.05", "not monotone"),
        ("P>=0.9 [ u < (if x < 0.3 { 0.85 } else { if x < 0.7 { 0.0 } else { 0.99 } }) ]", "x=0..1", "not monotone"),
        ("P>=0.5 [ u < x ]", "x=0.7..1", "holds at both ends"),
        ("P>=0.5 [ u < x ]", "x=0..0.3", "violated at both ends"),
        ("P>=0.5 [ u < x ]", "x=0.5..1 --half-width 0.1", "too close"),
        ("P>=0.5 [ u < x ]", "x=1..1", "nothing to search"),
        ("P>=0.5 [ u < x ]", "x=0..1 --width 0", "--width"),
        ("P>=0.5 [ u < x ]", "x=0..1:0.1", "--width"),
        ("P>=0.5 [ u < x ]", "x=0..1 --method sprt", "--method"),
        ("P>=0.5 [ u < x ]", "x=0..1 --set x=1", "both set and varied"),
        ("P>=0.5 [ u < x ]", "x=0..1 --formula 'P>=0.6 [ u < x ]'", "--property"),
        ("P>=0.5 [ u < x ]", "y=0..1", "`y`"),
        ("P=? [ u < x ]", "x=0..1", "not a requirement"),
        ("E=? [ at[0] x ]", "x=0..1", "not a requirement"),
    ] {
        solve(formula, &format!("--vary {options}")).fails_with(part);
    }
}

#[test]
fn a_time_limit_leaves_a_valid_bracket() {
    let run = solve("P>=0.5 [ u < x ]", "--vary x=0..1 --width 1e-8 --half-width 1e-9 --time-limit 1 --json").exits(3);
    assert_eq!(run.json()["stopped"]["reason"], "time_limit");
    assert_covers(&run.results()[0], 0.5);
}
