//! What the parts of a model mean, against closed forms.

use super::*;

#[test]
fn locations_guard_edges_and_give_transient_values() {
    let go = |from: &str, targets: &[(&str, f64)]| {
        let to = |(to, probability): &(&str, f64)| json!({"location": to, "probability": {"exp": probability}});
        json!({"location": from, "destinations": targets.iter().map(to).collect::<Vec<_>>()})
    };
    let place = |name: &str, values: &[Value]| json!({"name": name, "transient-values": values});
    let walk = json!({
        "name": "walk",
        "locations": [
            place("lost", &[set("pay", 1)]), place("start", &[]), place("near", &[set("pay", 5)]),
            place("won", &[set("done", true), set("pay", 7)]),
        ],
        "initial-locations": ["start"],
        "edges": [go("start", &[("near", 0.5), ("lost", 0.5)]), go("near", &[("won", 0.4), ("start", 0.6)])],
    });
    let variables = [transient("done", "bool", false), transient("pay", "real", 2)];
    assert_answers(
        model("dtmc", &variables, &[walk]),
        [
            (reach("done"), 0.2 / 0.7),
            (expected("pay", json!({"step-instant": 0})), 2.0),
            (expected("pay", json!({"step-instant": 2})), 0.5 * 1.0 + 0.2 * 7.0 + 0.3 * 2.0),
        ],
    );
}

#[test]
fn sync_vectors_join_different_actions_and_multiply_rates() {
    let mover = |name, action, variable, rate: i64| {
        automaton(name, &[at_rate(rate, on(action, step(op(variable, "=", 0), &[set(variable, 1)])))])
    };
    let automata = [mover("left", "a", "x", 2), mover("right", "b", "y", 3), mover("unheard", "a", "z", 100)];
    let mut model = model("ctmc", &["x", "y", "z"].map(|name| counter(name, 1)), &automata);
    model["system"]["syncs"] = json!([{"synchronise": ["a", "b", null]}]);
    let wait = expected(1, json!({"accumulate": ["time"], "reach": op("x", "=", 1)}));
    assert_answers(model, [(wait, 1.0 / 6.0), (reach(op("x", "≠", "y")), 0.0), (reach(op("z", "=", 1)), 0.0)]);
}

#[test]
fn an_input_enabled_automaton_never_blocks() {
    let count = |variable, top: i64| on("a", step(op(variable, "<", top), &[set(variable, op(variable, "+", 1))]));
    let automata = [automaton("sender", &[count("x", 3)]), automaton("hearer", &[count("y", 1)])];
    let mut model = model("dtmc", &[counter("x", 3), counter("y", 1)], &automata);
    model["system"]["syncs"] = json!([{"synchronise": ["a", "a"], "result": "a"}]);
    model["system"]["elements"][1]["input-enable"] = json!(["a"]);
    assert_answers(model, [(reach(op("x", "=", 3)), 1.0), (reach(op(op("x", "=", 1), "∧", op("y", "=", 0))), 0.0)]);
}

#[test]
fn each_instance_has_its_own_variables_and_functions() {
    let once = step(call("idle", 0), &[set("mine", 1), set("total", op("total", "+", 1))]);
    let idle = json!({
        "name": "idle", "type": "bool", "parameters": [{"name": "total", "type": "int"}],
        "body": op("mine", "=", "total"),
    });
    let locals = json!({"variables": [counter("mine", 1)], "functions": [idle]});
    let worker = with(automaton("worker", &[at_rate(1, once)]), locals);
    let mut model = model("ctmc", &[counter("total", 3)], &[worker]);
    model["system"]["elements"] = json!(vec![json!({"automaton": "worker"}); 3]);
    let last = expected(1, json!({"accumulate": ["time"], "reach": op("total", "=", 3)}));
    assert_answers(model, [(last, 1.0 / 3.0 + 0.5 + 1.0)]);
}

#[test]
fn assignments_run_in_order_of_index_across_automata() {
    let swap = [set("x", op("y", "+", 1)), set("y", op("x", "+", 2)), at_index(2, set("z", op("z", "+", "message")))];
    let sender = automaton("sender", &[on("a", step(op("x", "=", 0), &swap))]);
    let between = [at_index(1, set("message", op("x", "+", "y"))), at_index(-1, set("z", op("message", "+", 4)))];
    let relay = automaton("relay", &[on("a", step(true, &between))]);
    let variables = [counter("x", 9), counter("y", 9), counter("z", 99), transient("message", "int", 10)];
    let mut model = model("dtmc", &variables, &[sender, relay]);
    model["system"]["syncs"] = json!([{"synchronise": ["a", "a"]}]);
    let after = |name| expected(name, json!({"step-instant": 1}));
    assert_answers(model, [(after("x"), 1.0), (after("y"), 2.0), (after("z"), 17.0), (after("message"), 10.0)]);
}

#[test]
fn arrays_are_built_indexed_and_copied() {
    let array = |base: Value| json!({"kind": "array", "base": base});
    let squares = json!({"op": "ac", "var": "k", "length": 3, "exp": op("k", "*", "k")});
    let grid = json!({"op": "ac", "var": "row", "length": 2, "exp": {"op": "av", "elements": ["row", 5]}});
    let variables = [
        counter("i", 3),
        json!({"name": "v", "type": array(counter("", 9)["type"].take()), "initial-value": squares}),
        json!({"name": "old", "type": array("int".into()), "initial-value": {"op": "av", "elements": [7, 7, 7]}}),
        json!({"name": "grid", "type": array(array("int".into())), "initial-value": grid}),
    ];
    let next = [set("i", op("i", "+", 1)), set("old", "v"), set(item(item("grid", 1), op("i", "%", 2)), "i")];
    let raise = [&next[..], &[set(item("v", "i"), op(item("v", "i"), "+", 1))]].concat();
    let sweep = edge(op("i", "<", 3), &[branch(0.25, &raise), branch(0.75, &next)]);
    let at_end = |value| expected(value, json!({"step-instant": 3}));
    assert_answers(
        model("dtmc", &variables, &[automaton("sweep", &[sweep])]),
        [
            (at_end(item("v", 2)), 4.25),
            (at_end(item("old", 2)), 4.0),
            (at_end(item("old", 1)), 1.25),
            (at_end(item(item("grid", 1), 0)), 2.0),
            (at_end(item(item("grid", 0), 1)), 5.0),
        ],
    );
}

#[test]
fn operators_have_their_values() {
    let product = op("n", "*", call("factorial", op("n", "-", 1)));
    let factorial = json!({
        "name": "factorial", "type": "int", "parameters": [{"name": "n", "type": "int"}],
        "body": {"op": "ite", "if": op("n", "≤", 1), "then": 1, "else": product},
    });
    let constants = json!([{"name": "eight", "type": "int", "value": op(2, "pow", 3.0)}]);
    let less = |amount: f64| op("x", "-", amount);
    let cases = [
        (call("factorial", 5), 120.0),
        ("eight".into(), 8.0),
        (op(op("x", "+", 2), "pow", -1), 0.5),
        (op(op(op("x", "+", 100), "pow", 10), "/", 1e20), 1.0),
        (op(op("x", "-", 7), "%", 3), 2.0),
        (op(7, "/", 2), 3.5),
        (op(8, "log", 2), 3.0),
        (op(op(10, "-", 3), "-", 2), 5.0),
        (op(op(1, "max", 4), "min", 2.5), 2.5),
        (unary("abs", unary("trc", less(2.7))), 2.0),
        (unary("abs", unary("floor", less(2.2))), 3.0),
        (unary("ceil", 2.2), 3.0),
        (op(unary("sgn", less(0.5)), "+", 2), 1.0),
        (unary("sin", op(json!({"constant": "π"}), "/", 6)), 0.5),
        (json!({"op": "ite", "if": op(false, "⇒", false), "then": {"constant": "e"}, "else": 0}), 1f64.exp()),
    ];
    assert_answers(
        with(tosses(), json!({"functions": [factorial], "constants": constants})),
        cases.map(|(value, exact)| (expected(value, json!({"step-instant": 0})), exact)),
    );
}

#[test]
fn a_rate_is_shared_among_destinations_however_it_is_written() {
    let (first, second) = (op("x", "+", 1), op("x", "+", 3));
    let sum = op(first.clone(), "+", second.clone());
    for rate in [sum, json!(4)] {
        let share = |part: &Value, to: i64| branch(op(part.clone(), "/", rate.clone()), &[set("x", to)]);
        let race = at_rate(rate.clone(), edge(op("x", "=", 0), &[share(&first, 1), share(&second, 2)]));
        let wait = expected(1, json!({"accumulate": ["time"], "reach": op("x", ">", 0)}));
        let model = model("ctmc", &[counter("x", 2)], &[automaton("race", &[race])]);
        assert_answers(model, [(reach(op("x", "=", 1)), 0.25), (wait, 0.25)]);
    }
}

#[test]
fn a_restriction_and_an_open_constant_fix_the_start() {
    let mut model = with(tosses(), json!({"constants": [{"name": "lead", "type": "int"}]}));
    model["variables"][0]["initial-value"] = Value::Null;
    model["restrict-initial"] = json!({"exp": op("x", "=", "lead")});
    let model = asking(model, [expected(1, json!({"accumulate": ["steps"], "reach": op("x", "=", 3)}))]);
    assert_results(check(&model, "--set lead=2"), &[2.0]);
    check(&model, "").fails_with("`lead`");
}

#[test]
fn a_long_chain_and_a_byte_order_mark_are_read() {
    let depth = 5000;
    let sum = r#"{"op": "+", "right": 1, "left": "#.repeat(depth) + r#""x""# + &"}".repeat(depth);
    let model = asking(tosses(), [expected("SUM", json!({"step-instant": 0}))]);
    let text = format!("\u{feff}{model:#}").replace('\n', "\r\n").replace(r#""SUM""#, &sum);
    assert_results(check_text(text, ""), &[5000.0]);
}

#[test]
fn a_guard_says_nothing_about_what_a_lower_index_has_assigned() {
    let restore = on("a", edge(op("x", "=", 0), &[branch(0.25, &[at_index(1, set("x", 0))]), branch(0.75, &[])]));
    let automata = [automaton("late", &[restore]), automaton("early", &[on("a", step(true, &[set("x", 1)]))])];
    let mut model = model("dtmc", &[counter("x", 1)], &automata);
    model["system"]["syncs"] = json!([{"synchronise": ["a", "a"]}]);
    assert_answers(model, [(expected("x", json!({"step-instant": 1})), 0.75)]);
}

#[test]
fn automata_may_give_a_transient_value_in_turn_but_not_at_once() {
    let taker = |name: &str, start: &str, price: i64| {
        let go = |from, to| json!({"location": from, "action": "a", "destinations": [{"location": to}]});
        let locations = json!([{"name": "on", "transient-values": [set("price", price)]}, {"name": "off"}]);
        let edges = [go("on", "off"), go("off", "on")];
        json!({"name": name, "locations": locations, "initial-locations": [start], "edges": edges})
    };
    let shifts = |second| {
        let automata = [taker("day", "on", 3), taker("night", second, 5)];
        let mut model = model("dtmc", &[transient("price", "int", 0)], &automata);
        model["system"]["syncs"] = json!([{"synchronise": ["a", "a"]}]);
        check(&asking(model, [expected("price", json!({"accumulate": ["exit"], "step-instant": 3}))]), "")
    };
    assert_results(shifts("off"), &[11.0]);
    shifts("on").fails_with("at once");
}

#[test]
fn a_bounded_real_keeps_to_its_bounds() {
    let ty = json!({"kind": "bounded", "base": "real", "lower-bound": 0, "upper-bound": 1});
    let fill = automaton("fill", &[step(true, &[set("level", op("level", "+", "dose"))])]);
    let model = model("dtmc", &[json!({"name": "level", "type": ty, "initial-value": 0})], &[fill]);
    let model = with(model, json!({"constants": [{"name": "dose", "type": ty}]}));
    let model = asking(model, [expected("level", json!({"step-instant": 4}))]);
    assert_results(check(&model, "--set dose=0.25"), &[1.0]);
    check(&model, "--set dose=0.3").fails_with("--trace");
    check(&model, "--set dose=-0.1").fails_with("outside the bounds");
}
