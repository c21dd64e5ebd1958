//! What the forms of property mean, against closed forms.

use super::*;
use crate::support::assert_contains;

fn heads(count: i64) -> Value {
    op("x", "=", count)
}

/// `x` counts up to 3 at rate 2. Each step gives `fee` the value 5, and each state gives it that of `x`.
fn arrivals() -> Value {
    let arrive = at_rate(2, step(op("x", "<", 3), &[set("x", op("x", "+", 1)), set("fee", 5)]));
    let mut source = automaton("source", &[arrive]);
    source["locations"][0]["transient-values"] = json!([set("fee", "x"), set("label_full", heads(3))]);
    model("ctmc", &[counter("x", 3), transient("fee", "real", 0), transient("label_full", "bool", false)], &[source])
}

#[test]
fn step_bounds_and_temporal_operators() {
    let within = |path, bounds: Value| chance(with(path, json!({"step-bounds": bounds})));
    assert_answers(
        tosses(),
        [
            (within(unary("F", heads(1)), json!({"upper": 2})), 0.75),
            (within(unary("F", heads(1)), json!({"upper": 2, "upper-exclusive": true})), 0.5),
            (within(unary("F", heads(0)), json!({"lower": 1, "lower-exclusive": true})), 0.25),
            (within(unary("G", heads(0)), json!({"upper": 3})), 0.125),
            (within(op(heads(0), "U", heads(1)), json!({"lower": 2, "upper": 3})), 0.375),
            (within(op(heads(0), "W", heads(2)), json!({"upper": 2})), 0.25),
            (within(op(heads(1), "R", heads(0)), json!({"upper": 1})), 0.5),
            (chance(op(unary("F", heads(3)), "⇒", unary("¬", unary("F", heads(2))))), 0.0),
            (chance(op(op("x", "<", 3), "U", op(json!({"op": "deadlock"}), "∧", heads(3)))), 1.0),
        ],
    );
}

#[test]
fn reward_bounds_limit_what_is_earned_on_the_way() {
    let tails = |bounds: Value| json!({"exp": "n", "accumulate": ["steps"], "bounds": bounds});
    let finish = |limits: Value| chance(with(unary("F", heads(3)), limits));
    assert_answers(
        tosses(),
        [
            (finish(json!({"reward-bounds": [tails(json!({"upper": 1}))]})), 1.0 / 8.0 + 3.0 / 16.0),
            (finish(json!({"reward-bounds": [tails(json!({"upper": 1, "upper-exclusive": true}))]})), 1.0 / 8.0),
            (finish(json!({"reward-bounds": [tails(json!({"lower": 1}))], "step-bounds": {"upper": 4}})), 3.0 / 16.0),
        ],
    );
}

#[test]
fn bounds_in_continuous_time() {
    let first = |limits| chance(with(unary("F", heads(1)), limits));
    let rent = json!({"exp": "fee", "accumulate": ["time"], "bounds": {"upper": 0.5}});
    assert_answers(
        arrivals(),
        [
            (first(json!({"time-bounds": {"upper": 0.5}})), 1.0 - (-1f64).exp()),
            (first(json!({"time-bounds": {"lower": 0.5, "upper": 0.5}})), (-1f64).exp()),
            (first(json!({"step-bounds": {"lower": 2}})), 0.0),
            (chance(with(unary("F", heads(2)), json!({"reward-bounds": [rent]}))), 1.0 - (-1f64).exp()),
        ],
    );
}

#[test]
fn rewards_accumulate_over_steps_time_and_exits() {
    let until_full = |value: &str, how: Value| expected(value, json!({"accumulate": how, "reach": "label_full"}));
    assert_answers(
        arrivals(),
        [
            (until_full("fee", json!(["steps"])), 15.0),
            (until_full("fee", json!(["time"])), 1.5),
            (until_full("fee", json!(["exit"])), 3.0),
            (until_full("fee", json!(["steps", "time"])), 16.5),
            // A step's reward is evaluated after its assignments.
            (until_full("x", json!(["steps"])), 6.0),
            (expected("fee", json!({"accumulate": ["steps"]})), 15.0),
            (expected(1, json!({"accumulate": ["time"], "time-instant": 7})), 7.0),
            (expected(op("x", "min", 1), json!({"time-instant": 0.5})), 1.0 - (-1f64).exp()),
        ],
    );
    let two_steps = |value, how| expected(value, json!({"accumulate": [how], "step-instant": 2}));
    assert_answers(
        tosses(),
        [(two_steps("n", "steps"), 1.0), (two_steps("x", "exit"), 0.5), (two_steps("x", "time"), 0.0)],
    );
}

#[test]
fn a_comparison_is_a_requirement_from_either_side() {
    let half = || chance(with(unary("F", heads(1)), json!({"step-bounds": {"upper": 1}})));
    let model = asking(tosses(), [op(half(), "≥", 0.4), op(0.4, ">", half()), op(half(), "=", 0)]);
    let results = check(&model, "").exits(1).results();
    assert!(list(&results).iter().map(|result| &result["verdict"]).eq(["holds", "violated", "violated"]));
}

#[test]
fn a_formula_reads_transient_variables_as_labels_and_rewards() {
    let formulas = r#"--formula 'P=? [ F<=1 "full" ]' --formula 'R{"fee"}=? [ F x=3 ]' --formula 'T=? [ F x=3 ]'"#;
    assert_results(check(&arrivals(), formulas), &[1.0 - 5.0 * (-2f64).exp(), 16.5, 1.5]);
}

#[test]
fn an_unsupported_property_leaves_the_others() {
    let model = asking(tosses(), [unary("Smax", heads(3)), reach(heads(3))]);
    assert_results(check(&model, "--property p1"), &[1.0]);
    let all = check(&model, "");
    assert_contains(&all.err, "steady-state");
    assert!(
        list(&all.results()).iter().any(|result| result["property"] == "p1" && result["lower"].as_f64() > Some(0.99))
    );
}
