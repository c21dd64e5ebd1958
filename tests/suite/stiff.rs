//! A stiff flow gives the right answer or a fault, and never a wrong number.

use oddsmith::{Error, Input};

use crate::support::{assert_contains, assert_none, sampling};

fn value_at(model: &str, time: f64, name: &str) -> Result<f64, Error> {
    let model = Input::text(model).formula(format!("E=? [ at[{time}] {name} ]")).compile().unwrap();
    Ok(model.check(&sampling(2))?.results[0].estimate.unwrap())
}

fn is_near(value: f64, exact: f64) -> bool {
    (value / exact - 1.0).abs() < 1e-7
}

/// The references are from SciPy's LSODA, at a relative tolerance of 1e-12.
#[test]
fn classic_stiff_systems_agree_with_an_implicit_solver() {
    let robertson = "var a = 1.0; var b = 0.0; var c = 0.0
        flow a' = -0.04 * a + 1e4 * b * c, b' = 0.04 * a - 1e4 * b * c - 3e7 * b ^ 2, c' = 3e7 * b ^ 2";
    let oregonator = "var a = 1.0; var b = 2.0; var c = 3.0
        flow a' = 77.27 * (b + a * (1 - 8.375e-6 * a - b)), b' = (c - (1 + a) * b) / 77.27, c' = 0.161 * (a - c)";
    let diode = "var b = 0.0; flow b' = 100 * (sin(time) - b) - 1e-9 * (exp(b / 0.025) - 1)";
    for (model, time, reference) in
        [(robertson, 40.0, 9.1855347647e-6), (oregonator, 30.0, 1512.7789374), (diode, 2.0, 0.60360697059)]
    {
        let value = value_at(model, time, "b").unwrap();
        assert!(is_near(value, reference), "{value} for {model}");
    }
}

#[test]
fn a_flow_that_would_take_too_many_steps_is_a_fault() {
    let error = value_at("var x = 0.0; flow x' = 1e9 * (cos(time) - x)", 2.0, "x").unwrap_err();
    assert_contains(&error.message, "too stiff");
}

/// Late in a trace, a transient can be shorter than the least step of time. Each of these moves all of `x` into `y`.
#[test]
fn a_transient_of_any_speed_is_right_or_a_fault() {
    let mut complaints = Vec::new();
    for transfer in ["x", "x * (1.001 - x)", "x * (1 + y)", "x + x ^ 3", "sqrt(max(x, 0))"] {
        for (start, exponent) in [0.0, 1.0, 1e5].into_iter().flat_map(|start| (2..=22).map(move |k| (start, k))) {
            let speed = format!("if time >= {start} {{ 1e{exponent} * ({transfer}) }} else {{ 0 }}");
            let model = format!("var x = 1.0; var y = 0.0; signal speed = {speed}; flow x' = -speed, y' = speed");
            match value_at(&model, start + 1.0, "y") {
                Ok(value) if is_near(value, 1.0) => {}
                Err(error) if exponent > 5 && error.message.contains("too stiff") => {}
                other => complaints.push(format!("{speed}: {other:?}")),
            }
        }
    }
    assert_none(complaints);
}

#[test]
fn a_decay_that_is_too_fast_is_a_fault_in_any_unit() {
    for full in [1e-15, 1e15] {
        let model = format!(
            "var x = {full:e}; var y = 0.0; var k = 0.0; after 1e5 {{ k = 1e9 }}; flow x' = -k * x, y' = k * x"
        );
        assert_contains(&value_at(&model, 1e5 + 1.0, "y").unwrap_err().message, "too stiff");
    }
}

/// Its last steps are too short as well, but nothing is left to lose in them.
#[test]
fn a_tank_in_any_unit_drains_late_in_a_trace() {
    for full in [1e-6, 1.0, 1e9] {
        let model = format!(
            "var x = {full:e}; var y = 0.0
            signal speed = if time >= 1e5 {{ {full:e} * max(x / {full:e}, 0) ^ 0.3 }} else {{ 0 }}
            flow x' = -speed, y' = speed"
        );
        assert!(is_near(value_at(&model, 1e5 + 2.0, "y").unwrap(), full), "{full}");
    }
}
