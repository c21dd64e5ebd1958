//! What is refused or faults, and the line that the message marks.

use super::*;

/// The message must hold `part`, and point at a line that holds `marked`.
fn complaint(model: &Value, part: &str, marked: &str) -> Option<String> {
    let (run, text) = (check(model, ""), format!("{model:#}"));
    let line = run.err.split_once("model.jani:").and_then(|(_, rest)| rest.split(':').next()?.parse::<usize>().ok());
    let placed = line.and_then(|line| text.lines().nth(line - 1)).is_some_and(|line| line.contains(marked));
    let refused = run.code == Some(2) && run.err.contains(part) && placed;
    (!refused).then(|| format!("expected {part:?} at {marked:?}, got\n{}{}", run.out, run.err))
}

#[test]
fn models_are_refused_by_name_and_line() {
    let (edge, automaton) = ("/automata/0/edges/0", "/automata/0");
    let guard = |condition: Value| json!({"guard": {"exp": condition}});
    let assign = |assignments: &[Value]| json!({"destinations": [branch(1, assignments)]});
    let starts = json!({"locations": [{"name": "l"}, {"name": "m"}], "initial-locations": ["l", "m"]});
    let cases = [
        ("", json!({"type": "mdp"}), "nondeterminism", "mdp"),
        ("", json!({"type": "pta"}), "timed", "pta"),
        ("", json!({"type": "ctmc"}), "needs a `rate`", "{"),
        ("", json!({"jani-version": 2}), "version 1", "jani-version"),
        ("/variables/0", json!({"initial-value": null}), "initial", "\"x\""),
        ("/variables/0", json!({"initial-value": 4}), "4", "initial-value"),
        ("/variables/0", json!({"type": "clock"}), "`clock`", "clock"),
        ("/variables/1", json!({"name": "x"}), "declared twice", "\"x\""),
        ("/variables/1", json!({"initial-value": null}), "needs an `initial-value`", "{"),
        ("/system", json!({"syncs": [{"synchronise": ["a", "a"]}]}), "one for each element", "synchronise"),
        ("/system/elements/0", json!({"automaton": "con"}), "did you mean `coin`", "con"),
        (automaton, starts, "several initial", "\"m\""),
        ("/automata/0/locations/0", json!({"transient-values": [set("x", 1)]}), "not a transient", "value"),
        (edge, json!({"gaurd": {"exp": true}}), "did you mean `guard`", "gaurd"),
        (edge, json!({"priority": {"exp": 1}}), "`priority` is not supported", "priority"),
        (edge, json!({"rate": {"exp": 17}}), "in a DTMC", "17"),
        (edge, json!({"action": "c"}), "no action `c`", "action"),
        (edge, guard("ghost".into()), "`ghost`", "ghost"),
        (edge, guard(17.into()), "expected", "17"),
        (edge, guard(json!({"op": "nondet", "var": "y", "exp": true})), "nondeterminism", "nondet"),
        (edge, assign(&[set("x", json!({"distribution": "Bernoulli", "args": [0.5]}))]), "distribution", "value"),
        (edge, assign(&[set("x", op("x", "-", 1))]), "--trace", "ref"),
        (edge, json!({"destinations": [branch(0.9, &[])]}), "sum", "{"),
        (edge, json!({"destinations": []}), "is empty", "destinations"),
    ];
    assert_none(cases.into_iter().filter_map(|(place, change, part, marked)| {
        let mut model = asking(tosses(), [reach(op("x", "=", 3))]);
        let changed = model.pointer_mut(place).unwrap();
        *changed = with(changed.take(), change);
        complaint(&model, part, marked)
    }));
}

#[test]
fn properties_are_refused_by_name_and_line() {
    let filter =
        |function, states: Value| json!({"op": "filter", "fun": function, "states": states, "values": reach(true)});
    let cases = [
        (unary("Smin", "x"), "steady-state", "Smin"),
        (op(unary("Smin", "x"), ">", 1), "steady-state", "Smin"),
        (reach(op(unary("Pmin", unary("F", true)), ">", 0.5)), "nested `Pmin`", "Pmin"),
        (filter("max", true.into()), "other states", "states"),
        (filter("argmax", json!({"op": "initial"})), "`argmax`", "argmax"),
        (op(reach(true), "=", 0.5), "equals", "0.5"),
        (op(reach(true), "/", reach(true)), "form of property", "values"),
        (expected("x", json!({"reach": true})), "needs `accumulate`", "values"),
        (expected("x", json!({"reward-instants": []})), "`reward-instants` is not supported", "reward-instants"),
    ];
    assert_none(
        cases.into_iter().filter_map(|(query, part, marked)| complaint(&asking(tosses(), [query]), part, marked)),
    );
}

#[test]
fn broken_and_endless_json_is_refused() {
    check_text("{\n\"type\": \"∧\",\n}", "").fails_with("model.jani:3:1");
    check_text("", "").fails_with("as JSON");
    check_text("17", "").fails_with("jani-version");
    check_text("[".repeat(1_000_000), "").fails_with("nested more than");
    let negations = r#"{"op": "¬", "exp": "#.repeat(3000) + "true" + &"}".repeat(3000);
    let text = asking(tosses(), [reach("DEEP")]).to_string().replace(r#""DEEP""#, &negations);
    check_text(text, "").fails_with("nested more than");
}
