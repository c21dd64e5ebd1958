//! The findings of the water, high-voltage and energy storage scenarios.

use std::collections::HashMap;

use oddsmith::{Behaviour, Input, Report, Verdict};

use crate::support::sampling;

fn scenario(name: &str) -> Input {
    Input::file(format!("scenarios/{name}.odds"))
}

fn check(input: Input, traces: u64) -> Report {
    let model = input.compile().unwrap_or_else(|error| panic!("{error}"));
    model.check(&sampling(traces)).unwrap_or_else(|error| panic!("{error}"))
}

/// The estimates of some formulas, all from the same traces.
fn estimates<const N: usize>(input: Input, traces: u64, formulas: [&str; N]) -> [f64; N] {
    let report = check(formulas.into_iter().fold(input, Input::formula), traces);
    assert_eq!(report.results.len(), N);
    std::array::from_fn(|index| report.results[index].estimate.unwrap())
}

fn estimate(report: &Report, property: &str) -> f64 {
    report.result(property).unwrap().estimate.unwrap()
}

#[track_caller]
fn assert_covers(report: &Report, exact: f64) {
    let [result] = &report.results[..] else { panic!("expected one result") };
    assert!((result.lower..=result.upper).contains(&exact), "{result} misses {exact}");
}

#[track_caller]
fn assert_near(value: f64, exact: f64, tolerance: f64) {
    assert!((value - exact).abs() <= tolerance, "{value} is not within {tolerance} of {exact}");
}

/// The names of the violated properties. All others must hold, and none vacuously.
#[track_caller]
fn violated(report: &Report) -> Vec<&str> {
    let (violated, others): (Vec<_>, Vec<_>) =
        report.results.iter().partition(|result| result.verdict == Some(Verdict::Violated));
    for result in others {
        assert_eq!(result.verdict, Some(Verdict::Holds), "{result}");
        assert!(result.proof.as_ref().unwrap().vacuous.is_empty(), "{result} is vacuous");
    }
    violated.into_iter().map(|result| result.property.as_str()).collect()
}

/// A counterexample, with every value at every step.
#[derive(Debug)]
struct Story(Vec<HashMap<String, String>>);

impl Story {
    fn of(report: &Report, property: &str) -> Self {
        let mut state = HashMap::new();
        let states = counterexample(report, property).steps.iter().map(|step| {
            state.extend(step.changes.iter().map(|change| (change.name.clone(), change.value.to_string())));
            state.clone()
        });
        Self(states.collect())
    }

    /// Each scene, such as `power=false hvc=Error`, describes a later state than the one before it. The last scene
    /// describes the last state.
    #[track_caller]
    fn shows(&self, scenes: &[&str]) {
        let fits = |state: &HashMap<String, String>, scene: &str| {
            scene.split(' ').map(|fact| fact.split_once('=').unwrap()).all(|(name, value)| state[name] == value)
        };
        let mut states = self.0.iter();
        for scene in scenes {
            assert!(states.any(|state| fits(state, scene)), "`{scene}` is missing from {self:#?}");
        }
        assert!(fits(self.0.last().unwrap(), scenes.last().unwrap()), "the end differs in {self:#?}");
    }
}

fn counterexample<'a>(report: &'a Report, property: &str) -> &'a Behaviour {
    report.result(property).unwrap().proof.as_ref().unwrap().counterexample.as_ref().unwrap()
}

#[test]
fn the_water_level_monitor_breaks_only_the_two_requirements_that_are_too_strict() {
    let report = check(scenario("water_level"), 1);
    assert_eq!(report.results.len(), 7);
    assert_eq!(violated(&report), ["no_deadlock", "exactly_one_healthy"]);

    assert!(counterexample(&report, "no_deadlock").deadlock);
    Story::of(&report, "no_deadlock").shows(&["probes_ok=false floats_ok=false timer_ok=false motor=Off"]);

    let Story(states) = Story::of(&report, "exactly_one_healthy");
    let last = states.last().unwrap();
    assert_eq!(last["motor"], "On");
    assert!(["probes_ok", "floats_ok", "timer_ok"].iter().filter(|&&unit| last[unit] == "true").count() > 1);
}

#[test]
fn the_motor_is_bounded_by_its_cut_out() {
    let report = check(scenario("water_level").set("cut_out", 91).property("bounded_run"), 1);
    assert_eq!(violated(&report), ["bounded_run"]);
}

/// The chance that two units, which fail and are repaired independently, are ever faulty together in a year.
fn both_fail(lives: [f64; 2], repair: f64) -> f64 {
    const STEP: f64 = 0.01;
    let [a, b] = lives.map(|life| STEP / life);
    let mend = STEP / repair;
    let (mut neither, mut first, mut second) = (1.0, 0.0, 0.0);
    for _ in 0..36_500 {
        (neither, first, second) = (
            neither * (1.0 - a - b) + (first + second) * mend,
            first * (1.0 - mend - b) + neither * a,
            second * (1.0 - mend - a) + neither * b,
        );
    }
    1.0 - neither - first - second
}

#[test]
fn the_tank_falls_back_as_its_markov_chain_says() {
    assert_covers(&check(scenario("water_tank").property("falls_back"), 2000), both_fail([120.0, 240.0], 21.0));
}

#[test]
fn the_tank_conserves_water_and_is_safe_while_a_sensor_works() {
    let [level, pumped, served, spilled, within_walls, safe] = estimates(
        scenario("water_tank"),
        200,
        [
            "E=? [ at[YEAR] level ]",
            "E=? [ integral[0, YEAR] inflow ]",
            "E=? [ integral[0, YEAR] served ]",
            "E=? [ integral[0, YEAR] spill ]",
            "P=? [ G[0, YEAR] (level > -1e-6 && level < CAPACITY + 1e-6) ]",
            "P=? [ (G[0, YEAR] sensing) -> (G[0, YEAR] (level > 0 && level < CAPACITY)) ]",
        ],
    );
    assert!(spilled > 0.0);
    assert_near(1700.0 + pumped - served - spilled, level, 1e-3);
    assert_near(served / 365.0, 400.0, 8.0);
    assert_eq!([within_walls, safe], [1.0; 2]);
}

#[test]
fn a_larger_dose_trades_dry_spells_for_overflows() {
    let [small, large] = [300, 500].map(|dose| check(scenario("water_tank").set("dose", dose), 500));
    assert!(estimate(&small, "runs_dry") > 2.0 * estimate(&large, "runs_dry"));
    assert!(estimate(&large, "overflows") > 2.0 * estimate(&small, "overflows"));
}

#[test]
fn the_corrected_high_voltage_controller_meets_every_requirement() {
    let report = check(scenario("high_voltage"), 1);
    assert_eq!(report.results.len(), 11);
    assert_eq!(violated(&report), [""; 0]);

    // It does produce the full voltage, and it needs a step to react to a loss of power.
    let verdict = |formula| check(scenario("high_voltage").formula(formula), 1).results[0].verdict;
    assert_eq!(verdict("CTL [ AG EF (settled && voltage == 80) ]"), Some(Verdict::Holds));
    assert_eq!(verdict("LTL [ G (!power -> hvc.pwm == 0) ]"), Some(Verdict::Violated));
}

#[test]
fn the_faulty_high_voltage_controller_shows_each_of_its_errors() {
    let report = check(scenario("high_voltage").set("faulty", true), 1);
    assert_eq!(violated(&report)[..3], ["p1_follows", "p2_pwm_off", "p4_no_deadlock"]);

    // With power and no surge, the voltage equals the PWM.
    Story::of(&report, "no_stuck_voltage").shows(&[
        "hvc.setpoint=40 hvc.pwm=40",
        "power=false hvc.setpoint=0 hvc.pwm=40",
        "power=true surge=false hvc=ClosedLoop hvc.setpoint=80 hvc.pwm=40 hvc.frozen=false",
    ]);
    Story::of(&report, "no_stray_voltage").shows(&[
        "hvc.setpoint=40 hvc.pwm=40",
        "power=false hvc.setpoint=0 hvc.pwm=40",
        "power=true surge=false hvc.setpoint=0 hvc.pwm=40 hvc.frozen=false",
    ]);
    Story::of(&report, "no_dead_output").shows(&[
        "power=false hvc.setpoint=0 hvc.stalled=true",
        "power=true hvc=Error hvc.pwm=0",
        "power=true hvc=ClosedLoop hvc.pwm=0 hvc.stalled=true hvc.frozen=false",
    ]);
    Story::of(&report, "no_false_alarm").shows(&[
        "power=false hvc=Error hvc.missing=true",
        "power=false hvc=Init",
        "power=true hvc.missing=true hvc.stalled=false hvc.frozen=false",
    ]);
    Story::of(&report, "no_runaway")
        .shows(&["power=false hvc.frozen=true", "power=true hvc=Error hvc.setpoint=0 hvc.frozen=true"]);

    // In 1a, no later set-point moves the voltage to another level.
    let stuck = "CTL [ AG (hvc.stalled && hvc.pwm == 40 -> AG (hvc.pwm == 40 || hvc.pwm == 0)) ]";
    assert_eq!(violated(&check(scenario("high_voltage").set("faulty", true).formula(stuck), 1)), [""; 0]);

    let last = |property, name: &str| Story::of(&report, property).0.pop().unwrap().remove(name).unwrap();
    assert_ne!(last("no_dead_output", "hvc.setpoint"), "0");
    assert_ne!(last("no_runaway", "hvc.pwm"), "0");
}

#[test]
fn the_nominal_voltage_follows_the_exact_solution_of_its_loop() {
    let (mut voltage, mut integral, mut pwm) = (0.0, 0.0, 0.0);
    let mut exact = vec![voltage];
    for _ in 0..300 {
        voltage = pwm + (voltage - pwm) * f64::exp(-0.01 / 0.35);
        integral += 2.5 * (70.0 - voltage) * 0.01;
        pwm = 0.5 * (70.0 - voltage) + integral;
        exact.push(voltage);
    }
    let sampled = estimates(
        scenario("high_voltage_hybrid").set("spread", 0).set("noise", 0),
        2,
        ["E=? [ at[0.2] cascade.voltage ]", "E=? [ at[1] cascade.voltage ]", "E=? [ at[3] cascade.voltage ]"],
    );
    for (value, cycle) in sampled.into_iter().zip([20, 100, 300]) {
        assert_near(value, exact[cycle], 1e-4);
    }
}

#[test]
fn the_voltage_converges_only_with_a_fitting_gain() {
    let verdict =
        |ki| check(scenario("high_voltage_hybrid").set("ki", ki).property("converges"), 1000).results[0].verdict;
    assert_eq!([1.5, 2.5, 4.0].map(verdict), [Verdict::Violated, Verdict::Holds, Verdict::Violated].map(Some));
}

/// Full PWM gives 98 kV if the gain is at least 0.98, which is 0.2 deviations below its mean.
#[test]
fn a_weak_cascade_cannot_reach_the_highest_voltage() {
    let input = scenario("high_voltage_hybrid").set("target", 100).formula("P=? [ F[0, 8] on_target ]");
    assert_covers(&check(input, 1000), 0.57926);
}

#[test]
fn the_battery_is_ready_as_its_closed_form_says() {
    let moved = 40.0 * (10.0 - 4.0 / 60.0) / (35.0 * 60.0);
    let exact = (0.05 + moved * 0.93 + moved / 0.93) / 0.6;
    assert_covers(&check(scenario("energy_storage_hybrid").property("ready"), 10_000), exact);
}

#[test]
fn the_battery_conserves_energy_and_keeps_its_limits() {
    let [before, after, charged, discharged, within_limits, largest_step] = estimates(
        scenario("energy_storage_hybrid").set("power_limit", 50).set("short_circuit", 500).set("capacity", 10),
        100,
        [
            "E=? [ at[0] battery.soc ]",
            "E=? [ at[SHIFT] battery.soc ]",
            "E=? [ integral[0, SHIFT] max(grid - load, 0) / HOUR ]",
            "E=? [ integral[0, SHIFT] max(load - grid, 0) / HOUR ]",
            "P=? [ G[0, SHIFT] (abs(battery.power) <= 50 && battery.soc >= 0.1 && battery.soc <= 0.95) ]",
            "Q(0.999)=? [ each[0, SHIFT] step ]",
        ],
    );
    assert_near(0.93 * charged - discharged / 0.93, 10.0 * (after - before), 1e-4);
    assert_eq!(within_limits, 1.0);
    assert_near(largest_step, 15.0, 0.1);
}

/// The grid repays each minute's load in the next, so the battery lends at most two minutes of the 120 kW swing.
#[test]
fn an_ideal_battery_never_drifts() {
    let ideal =
        scenario("energy_storage_hybrid").set("efficiency", 1).set("power_limit", 1e3).set("short_circuit", 1e6);
    let near = "P=? [ G[30, SHIFT] abs(battery.soc - 0.625) <= 0.025 + 2 * 120 / (35 * HOUR) ]";
    assert_eq!(estimates(ideal, 100, [near]), [1.0]);
    assert!(estimates(scenario("energy_storage_hybrid"), 100, [near])[0] < 0.05);
}
