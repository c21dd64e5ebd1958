//! How runs of measures end. Their values are checked in `tests/models/measures`.

use serde_json::{Value, json};
use statrs::distribution::{DiscreteCDF, Poisson};

use crate::program::{Folder, assert_covers, number};
use crate::support::assert_contains;

const DRAWS: &str = "var life = exponential(mean: 50); var noise = normal(0, 1); every 1 { record reading(life) }";

fn ask(model: &str, formula: &str, options: &str) -> Value {
    Folder::new(model).run(&format!("check model.odds --seed 1 --json --formula '{formula}' {options}")).results()[0]
        .take()
}

fn half_width(result: &Value) -> f64 {
    (number(&result["upper"]) - number(&result["lower"])) / 2.0
}

#[test]
fn a_trace_without_randomness_is_run_once() {
    for formula in ["E=? [ integral[0, 3] x ]", "Q(0.9)=? [ integral[0, 3] x ]", "E=? [ each[0, 2] seen ]"] {
        let result = ask("var x = 0.0; flow x' = 2; every 1 { record seen(3 * x) }", formula, "");
        assert_eq!((&result["samples"], &result["interval"]), (&json!(1), &json!("exact")), "{result}");
        assert_eq!(["lower", "estimate", "upper"].map(|field| number(&result[field])), [9.0; 3]);
        assert!(result["successes"].is_null() && result["verdict"].is_null());
    }
}

/// In each model the first trace most likely gives 0, and has used randomness in a way that is easy to overlook.
#[test]
fn hidden_randomness_is_not_called_exact() {
    for (model, mean) in [
        ("rate 0.1 { x += 1 }", 0.1),
        ("rate time / 5 { x += 1 }", 0.1),
        ("after exponential(rate: 0.1) { x = 1 }", 1.0 - (-0.1_f64).exp()),
        ("after 1 { choose { 0.1 => { x = 1 }, else => { } } }", 0.1),
        ("after 1 { x = 1 }; after 1 { x = 0 }", 0.5),
        ("channel c { delivery: 0.1 }; init { send c }; entity R { on c { x = 1 } }; instance r = R()", 0.1),
        ("channel c; init { send c }; entity R(k: int) { on c { x = k } }; instance r[i in 0..2] = R(i)", 0.5),
    ] {
        let result = ask(&format!("var x = 0; {model}"), "E=? [ at[1] x ]", "--half-width 0.05 --confidence 0.9999");
        assert_eq!(result["interval"], "approximate", "{model}");
        assert_covers(&result, mean);
    }
}

#[test]
fn a_measure_stops_at_its_target() {
    for (formula, exact) in [("E=? [ at[0] life ]", 50.0), ("Q(0.5)=? [ at[0] life ]", 50.0 * 2.0_f64.ln())] {
        let result = ask(DRAWS, formula, "");
        assert!(half_width(&result) <= 0.01 * number(&result["estimate"]), "{result}");
        let result = ask(DRAWS, formula, "--half-width 1.5 --confidence 0.999");
        assert!((0.75..=1.5).contains(&half_width(&result)), "{result}");
        assert_covers(&result, exact);
    }
}

#[test]
fn copies_of_an_observation_do_not_narrow_the_interval() {
    let [one, many] = [1, 20].map(|end| ask(DRAWS, &format!("E=? [ each[0, {end}] reading ]"), "--samples 2000"));
    assert!((half_width(&many) / half_width(&one) - 1.0).abs() < 1e-6, "{one}\n{many}");
}

#[test]
fn a_mean_of_zero_ends_with_a_note() {
    let result = ask(DRAWS, "E=? [ at[0] noise ]", "");
    assert_covers(&result, 0.0);
    assert_contains(result["note"].as_str().unwrap(), "zero");
}

#[test]
fn a_mean_of_nothing_or_of_infinity_has_no_estimate() {
    let model = format!("{DRAWS}; entity Car {{ var charge = 1.0 }}; rate 1 {{ spawn Car() }}");
    for formula in [
        "E=? [ each[0, 0.5] reading ]",
        "Q(0.5)=? [ each[0, 0.5] reading ]",
        "E=? [ at[1] max(c.charge for c in Car) ]",
    ] {
        let result = ask(&model, formula, "--samples 100");
        assert!(result["estimate"].is_null() && result["note"].is_string(), "{result}");
    }
}

#[test]
fn measures_do_not_depend_on_threads_or_on_other_properties() {
    let formulas =
        ["E=? [ max[0, 3] life * sin(time) ]", "Q(0.9)=? [ at[1] noise ]", "Q(0.3)=? [ each[0, 3] reading ]"];
    let all = formulas.map(|formula| format!("--formula '{formula}'")).join(" ");
    let together =
        Folder::new(DRAWS).run(&format!("check model.odds --seed 1 --json --relative 0.1 --threads 3 {all}"));
    assert_eq!(together.results(), json!(formulas.map(|formula| ask(DRAWS, formula, "--relative 0.1 --threads 1"))));
}

/// Either a fault or an infinite value will do. The time limit only turns a hang into a failure.
#[test]
fn a_measure_that_overflows_ends() {
    let folder = Folder::new("property p = E=? [ max[0, 0.9] exp(1000 * time) ]");
    let run = folder.run("check model.odds --seed 1 --threads 1 --json --time-limit 10");
    assert!(run.code == Some(2) || run.exits(0).results()[0]["estimate"].is_null());
}

/// In each model, what happens once in 50,000 traces doubles the mean.
#[test]
fn a_mean_waits_for_a_slim_chance() {
    for model in [
        "after 0.5 { if bernoulli(slim) { x += 1 / slim } }",
        "after 0.5 { if !bernoulli(1 - slim) { x += 1 / slim } }",
        "after 0.5 { choose { 1 - slim => { }, else => { x += 1 / slim } } }",
        "after 0.5 { choose weighted { 1 => { x += 1 / slim }, 49999 => { } } }",
        "var armed = 1; rate slim * armed { x += 1 / slim }",
        "after exponential(mean: 1 / slim) { x += 1 / slim }",
        "channel c { delivery: 1 - slim }; init { send c; x += lost(c) / slim }",
    ] {
        let model = format!("param slim = 2e-5; var x = uniform(0.9, 1.1); {model}");
        assert_covers(&ask(&model, "E=? [ at[1] x ]", "--relative 0.3 --confidence 0.99"), 2.0);
    }
    let both = Folder::new("var x = uniform(0.9, 1.1); rate 2e-5 { x += 5e4 }; property start = E=? [ at[0] x ]");
    let run = both.run("check model.odds --property start --formula 'E=? [ at[1] x ]' --relative 0.3 --seed 1 --json");
    assert!(number(&run.results()[0]["samples"]) < 10_000.0, "no rate can fire by time 0");
    assert_covers(&run.results()[1], 2.0);
    let chain = "dtmc module m s : [0..2]; [] s = 0 -> 2e-5 : (s' = 1) + 0.99998 : (s' = 2); endmodule
        rewards s = 0 : 1; s = 1 : 50000; endrewards";
    let run =
        Folder::new("").with("m.pm", chain).run("check m.pm --formula 'R=? [ C<=2 ]' --relative 0.3 --seed 1 --json");
    assert_covers(&run.exits(0).results()[0], 2.0);
}

/// Six arrivals or more come with a chance of 8.3e-5 by time 0.7, and no constant says so.
#[test]
fn a_mean_waits_for_a_high_stake() {
    let chance = Poisson::new(0.7).unwrap().sf(5);
    for (penalty, measure) in [
        ("after 0.7 { if n >= 6 { x += 1e5 } }", "at[2] x"),
        ("after 0.7 { x += if n >= 6 { 1e5 } else { 0 } }", "at[2] x"),
        ("var fines = 0; after 0.7 { if n >= 6 { fines += 1 } }", "at[2] x + 100000 * fines"),
        ("fn pay(sum: real) { x += sum }; after 0.7 { pay(1e-9); if n >= 6 { pay(1e5) } }", "at[2] x"),
        ("var fine = 1e5; after 0.7 { if n >= 6 { x += fine } }", "at[2] x"),
        ("after 0.7 { if n >= 6 { x += uniform(9e4, 11e4) } }", "at[2] x"),
        ("const FINE = [0, 0, 0, 0, 0, 0, 1e5]; after 0.7 { x += FINE[min(n, 6)] }", "at[2] x"),
        ("", "at[0.7] x + 1e5 * max(0, min(n, 6) - 5)"),
        ("", "at[0.7] x + (if n >= 6 { 1e5 } else { 0 })"),
        (
            "entity Meter { var cost = 0.0; mode Off { after 0.7 { if n >= 6 { goto On } } }
                mode On { flow cost' = 1e5 } }; instance meter = Meter()",
            "at[1.7] x + meter.cost",
        ),
    ] {
        let model = format!("var x = 1.0; var n = 0; rate 1 {{ n += 1 }}; {penalty}");
        let result = ask(&model, &format!("E=? [ {measure} ]"), "--relative 0.5 --confidence 0.99");
        assert_covers(&result, 1.0 + 1e5 * chance);
    }
}

#[test]
fn a_stake_that_no_trace_met_counts_only_if_it_is_high() {
    let folder = Folder::new("param fine = 1e12\nvar x = uniform(0.9, 1.1)\nafter 1 { if x > 2 { x += fine } }");
    let check = |options: &str| folder.run(&format!("check model.odds --formula 'E=? [ at[1] x ]' --seed 1 {options}"));
    assert_contains(&check("").exits(3).out, "no trace met `x += fine` at line 3");
    let traces = |fine| number(&check(&format!("--set fine={fine} --json")).exits(0).results()[0]["samples"]);
    assert!(traces(10) < 10_000.0 && (3e4..6e4).contains(&traces(110)));
}

#[test]
fn a_mean_that_could_not_wait_for_a_slim_chance_is_no_answer() {
    let folder =
        Folder::new("param slim = 1e-12\nvar x = uniform(0.9, 1.1)\nafter 1 { if bernoulli(slim) { x = 1e12 } }");
    let check = |options: &str| folder.run(&format!("check model.odds --formula 'E=? [ at[1] x ]' --seed 1 {options}"));
    assert_contains(&check("").exits(3).out, "no trace met a chance of 1.0e-12 at line 3");
    check("--samples 100").exits(0);
    check("--set slim=0").exits(0);
    let compared = folder.run("compare model.odds --formula 'E=? [ at[1] x ]' --a slim=0 --b slim=1e-12 --seed 1");
    assert_contains(&compared.exits(3).out, "no trace met a chance");
}
