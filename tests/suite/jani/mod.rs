//! JANI files. The functions here write their JSON, and run them.

mod models;
mod properties;
mod refusals;

use serde_json::{Value, json};

use crate::program::{Folder, Run, list, number};
use crate::support::assert_none;

fn op(left: impl Into<Value>, operator: &str, right: impl Into<Value>) -> Value {
    json!({"op": operator, "left": left.into(), "right": right.into()})
}

fn unary(operator: &str, operand: impl Into<Value>) -> Value {
    json!({"op": operator, "exp": operand.into()})
}

fn call(function: &str, argument: impl Into<Value>) -> Value {
    json!({"op": "call", "function": function, "args": [argument.into()]})
}

fn item(array: impl Into<Value>, index: impl Into<Value>) -> Value {
    json!({"op": "aa", "exp": array.into(), "index": index.into()})
}

/// Adds members to an object, or replaces them.
fn with(mut object: Value, mut more: Value) -> Value {
    object.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    object
}

/// An integer from 0 to `top` that starts at 0.
fn counter(name: &str, top: i64) -> Value {
    let ty = json!({"kind": "bounded", "base": "int", "lower-bound": 0, "upper-bound": top});
    json!({"name": name, "type": ty, "initial-value": 0})
}

fn transient(name: &str, ty: &str, initial: impl Into<Value>) -> Value {
    json!({"name": name, "type": ty, "transient": true, "initial-value": initial.into()})
}

fn set(target: impl Into<Value>, value: impl Into<Value>) -> Value {
    json!({"ref": target.into(), "value": value.into()})
}

fn at_index(index: i64, assignment: Value) -> Value {
    with(assignment, json!({"index": index}))
}

/// A destination in the location `l`.
fn branch(probability: impl Into<Value>, assignments: &[Value]) -> Value {
    json!({"location": "l", "probability": {"exp": probability.into()}, "assignments": assignments})
}

/// An edge from the location `l`.
fn edge(guard: impl Into<Value>, destinations: &[Value]) -> Value {
    json!({"location": "l", "guard": {"exp": guard.into()}, "destinations": destinations})
}

fn step(guard: impl Into<Value>, assignments: &[Value]) -> Value {
    edge(guard, &[branch(1, assignments)])
}

fn on(action: &str, edge: Value) -> Value {
    with(edge, json!({"action": action}))
}

fn at_rate(rate: impl Into<Value>, edge: Value) -> Value {
    with(edge, json!({"rate": {"exp": rate.into()}}))
}

fn automaton(name: &str, edges: &[Value]) -> Value {
    json!({"name": name, "locations": [{"name": "l"}], "initial-locations": ["l"], "edges": edges})
}

/// With one instance of each automaton, and the actions `a` and `b`.
fn model(kind: &str, variables: &[Value], automata: &[Value]) -> Value {
    let elements: Vec<_> = automata.iter().map(|automaton| json!({"automaton": automaton["name"]})).collect();
    json!({
        "jani-version": 1, "name": "test", "type": kind, "actions": [{"name": "a"}, {"name": "b"}],
        "variables": variables, "automata": automata, "system": {"elements": elements},
    })
}

/// `x` counts the heads of a fair coin up to 3, and `n` is 1 for each toss that shows tails.
fn tosses() -> Value {
    let toss = edge(op("x", "<", 3), &[branch(0.5, &[set("x", op("x", "+", 1))]), branch(0.5, &[set("n", 1)])]);
    model("dtmc", &[counter("x", 3), transient("n", "int", 0)], &[automaton("coin", &[toss])])
}

fn chance(path: Value) -> Value {
    unary("Pmax", path)
}

fn reach(goal: impl Into<Value>) -> Value {
    chance(op(true, "U", goal))
}

fn expected(value: impl Into<Value>, how: Value) -> Value {
    with(unary("Emin", value), how)
}

/// Gives a model these properties, named `p0`, `p1` and so on.
fn asking(model: Value, questions: impl IntoIterator<Item = Value>) -> Value {
    let property = |(index, values)| {
        let expression = json!({"op": "filter", "fun": "values", "states": {"op": "initial"}, "values": values});
        json!({"name": format!("p{index}"), "expression": expression})
    };
    with(model, json!({"properties": questions.into_iter().enumerate().map(property).collect::<Vec<_>>()}))
}

fn check_text(text: impl AsRef<[u8]>, options: &str) -> Run {
    let fixed = "--json --seed 1 --threads 1 --confidence 0.9999 --samples 20000 --time-limit 60";
    Folder::new("").with("model.jani", text).run(&format!("check model.jani {fixed} {options}"))
}

fn check(model: &Value, options: &str) -> Run {
    check_text(format!("{model:#}"), options)
}

#[track_caller]
fn assert_results(run: Run, exact: &[f64]) {
    let results = run.exits(0).results();
    assert_eq!(list(&results).len(), exact.len());
    assert_none(list(&results).iter().zip(exact).filter_map(|(result, &exact)| {
        let (lower, upper) = (number(&result["lower"]), number(&result["upper"]));
        let close = lower - 1e-9 <= exact && exact <= upper + 1e-9 && upper - lower < 0.1 * exact.max(0.5);
        (!close).then(|| format!("expected {exact}, got {result}"))
    }));
}

/// Takes pairs of a question and its exact answer.
#[track_caller]
fn assert_answers<const N: usize>(model: Value, cases: [(Value, f64); N]) {
    let (questions, exact): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    assert_results(check(&asking(model, questions), ""), &exact);
}
