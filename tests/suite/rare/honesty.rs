//! Where splitting cannot work, the interval still holds the truth.

use std::ops::ControlFlow;

use oddsmith::{Input, Options, Outcome, Progress, Verdict};
use statrs::distribution::{ContinuousCDF, DiscreteCDF, Normal, Poisson};

use super::exact::{self, model};
use super::{check, finds, only, relative};
use crate::support::assert_contains;

#[track_caller]
fn assert_gives_up(input: &Input, options: &Options, chance: f64, reason: &str) {
    let report = check(input, options);
    let result = &report.results[0];
    assert!(!result.is_split() && (result.lower..=result.upper).contains(&chance), "{report}");
    assert!(result.verdict.is_none_or(|verdict| verdict == Verdict::Undecided), "{report}");
    assert_eq!(report.exit_code(), if result.complete { 0 } else { 3 });
    assert_contains(&report.to_string(), reason);
}

#[test]
fn a_score_that_leads_away_gives_no_verdict() {
    let input = model("burst.odds").formula("P<=1e-10 [ F[0, 5] arrivals >= many ]");
    let input = Input { score: Some("-arrivals".into()), ..input };
    assert_gives_up(&input, &relative(0.5, 1), exact::burst(24), "the score did not lead to the outcome");
}

#[test]
fn forks_of_one_trace_are_not_taken_for_independent_trials() {
    let input = model("hard/born_bad.odds").formula("P<=1e-9 [ F[0, 5] flaw > 6 ]");
    assert_gives_up(&input, &relative(0.5, 1), Normal::standard().sf(6.0), "splitting was given up");
}

#[test]
fn a_slim_chance_that_no_trial_met_is_not_left_out() {
    // The flood comes in a busy period of mean length 1/2.
    let input = model("hard/sudden_jump.odds").set("flood", 1e-8);
    assert_gives_up(&input, &relative(0.5, 1), 5e-9 + exact::overflow(20), "a chance of 1.0e-5 at line 9");
}

#[test]
fn a_way_without_levels_is_not_left_out() {
    let scenario =
        "var arrivals = 0; rate 1 { arrivals += 1 }; var hit = false; after 1 { hit = binomial(8, 0.1) == 8 }";
    let input = Input::text(scenario).formula("P=? [ F[0, 5] (arrivals >= 24 || hit) ]");
    assert_gives_up(
        &input,
        &relative(0.5, 1),
        1e-8 + exact::burst(24),
        "found no way to `hit = binomial(8, 0.1) == 8`",
    );
}

#[test]
fn the_likelier_way_is_found_though_the_other_is_nearer() {
    let result = only(&model("hard/two_ways.odds"), &relative(0.5, 1));
    assert!(finds(&result, exact::burst(24) + Poisson::new(0.01).unwrap().sf(4)), "{result:?}");
}

#[test]
fn an_interruption_leaves_what_plain_traces_showed() {
    let stop_in_pilot = |progress: &dyn Fn() -> Progress| match progress().stage.contains("planning") {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let report =
        model("hard/one_big_claim.odds").compile().unwrap().check_with(&relative(0.5, 1), stop_in_pilot).unwrap();
    let result = &report.results[0];
    assert_eq!((report.exit_code(), result.complete, result.samples, result.lower), (130, false, 10_000, 0.0));
    assert!(result.upper > 1e-4, "{report}");
}

#[test]
fn a_common_cause_is_a_route_of_its_own() {
    let scenario = "
        var fans = 8
        rate 0.02 * fans { fans -= 1 }
        entity Unit { mode Up { rate 0.005 { goto Down }; when fans == 0 { goto Down } }; mode Down {} }
        instance unit[i in 0..6] = Unit()";
    let chance = (-(-0.2f64).exp_m1()).powi(8) + (-(-0.05f64).exp_m1()).powi(6);
    for goal in ["forall u in Unit: u is Down", "count(u for u in Unit if u is Down) >= 6"] {
        let result = only(&Input::text(scenario).formula(format!("P=? [ F[0, 10] {goal} ]")), &relative(0.5, 2));
        assert!(finds(&result, chance), "{result:?}");
    }
    let each = (0..6).map(|unit| format!("unit[{unit}] is Down")).collect::<Vec<_>>().join(" && ");
    let result = only(&Input::text(scenario).formula(format!("P<=1e-7 [ F[0, 10] ({each}) ]")), &relative(0.5, 2));
    assert!(result.verdict != Some(Verdict::Holds) && result.upper > chance, "{result:?}");
}

#[test]
fn a_rare_condition_that_opens_a_likelier_way_is_followed() {
    let misses = "var missed = 0; every 1 { if bernoulli(0.01) { missed += 1 } else { missed = 0 }";
    // Four misses in a row start at the first of five tries, or else at the second.
    for (rest, goal) in [
        ("if missed == 4 { for i in 0..30 { spawn Job() } } }; entity Job {}; rate 1 { spawn Job() }", "count(Job)"),
        ("pace = if missed >= 4 { 1000 } else { 1 } }; var pace = 1; var n = 0; rate pace { n += 1 }", "n"),
    ] {
        let input = Input::text(format!("{misses}; {rest}")).formula(format!("P=? [ F[0, 5.5] {goal} >= 28 ]"));
        let result = only(&input, &relative(0.5, 1));
        assert!(finds(&result, 1.99e-8), "{result:?}");
    }
}

#[test]
fn a_rare_failure_that_is_given_up_is_no_answer() {
    let input = model("hard/born_bad.odds").formula("P=? [ G[0, 5] flaw <= 6 ]");
    let report = check(&input, &relative(0.5, 1));
    assert!(report.exit_code() == 3 && report.results[0].lower > 0.9999, "{report}");
}

/// In each model `y` reaches 9 about a thousand times as often as `x` climbs to 12, and then hurries it.
#[test]
fn a_change_of_pace_that_no_trial_met_is_not_left_out() {
    for pace in ["rate pace { x += 1 }", "rate 1 { x += pace }", "rate (if y >= 9 { 1000 } else { 1 }) { x += 1 }"] {
        let scenario = format!("var x = 0; var y = 0; var pace = 1; rate 1 {{ y += 1 }}; {pace}");
        let scenario = scenario + "; when y == 9 && pace == 1 { pace = 1000 }";
        let report = check(&Input::text(scenario).formula("P<=1e-8 [ F[0, 1] x >= 12 ]"), &relative(0.5, 2));
        assert_ne!(report.results[0].verdict, Some(Verdict::Holds), "{report}");
    }
    let trip = "var x = 0; var pace = 1; rate pace { x += 1 }; when x >= 30 && pace > 0 { pace = 0 }";
    let result = only(&Input::text(trip).formula("P=? [ F[0, 5] x >= 17 ]"), &relative(0.5, 2));
    assert!(finds(&result, exact::burst(17)), "{result:?}");
}

/// In each model `y` reaches 9 over a thousand times as often as `x` climbs to 12.
#[test]
fn a_leap_that_no_trial_took_is_not_left_out() {
    for (leap, goal) in [("when y == 9 { y = 0; x = 12 }", "x"), ("", "x + (if y >= 9 { 12 } else { 0 })")] {
        let scenario = format!("var x = 0; var y = 0; rate 1 {{ x += 1 }}; rate 1 {{ y += 1 }}; {leap}");
        let report =
            check(&Input::text(scenario).formula(format!("P<=1e-8 [ F[0, 1] {goal} >= 12 ]")), &relative(0.5, 2));
        assert_ne!(report.results[0].verdict, Some(Verdict::Holds), "{report}");
        assert!(report.results[0].upper > Poisson::new(1.0).unwrap().sf(8), "{report}");
    }
}
