//! The cost of an event in models of many kinds, each at two sizes.

use std::process::Command;

use oddsmith::Input;

use crate::spin::cost;
use crate::{check, compile, race, sessions, towers};

/// The model with any setting, its property or all of them, its small size, and the traces at a hundred times that size.
const CASES: &[(&str, &str, u64, u64)] = &[
    ("demand_response", "peak", 5, 2),
    ("demand_response", "comfort", 5, 2),
    ("demand_response", "discomfort", 5, 2),
    ("charging", "queue", 10, 1),
    ("frequency", "nadir", 10, 1),
    ("frequency start=0", "nadir", 10, 1),
    ("towers", "pumping", 10, 2),
    ("towers", "stored", 10, 2),
    ("towers", "lowest", 10, 1),
    ("relays", "nadir", 100, 2),
    ("batteries", "peak", 100, 2),
    ("epidemic", "peak", 100, 2),
    ("platoon", "held", 10, 4),
    ("beacons", "silent", 100, 1),
    ("repairs", "backlog", 100, 4),
    ("workers", "counts", 100, 1),
    ("sessions", "busiest", 100, 1),
    ("sessions", "answered", 100, 1),
    ("ramps", "total", 100, 2),
    ("ramps", "response", 100, 2),
    ("reclosers", "sequence", 100, 1),
    ("storage", "lowest", 10, 10),
    ("audit", "", 10, 1),
    ("pings", "heard", 2, 2000),
];

fn file(name: &str) -> String {
    format!("benches/speed/models/{name}.odds")
}

/// The seconds of `oddsmith check` from its start to its exit, its peak MiB and its events.
fn command_line(file: &str, arguments: &str) -> (f64, u64, u64) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oddsmith"));
    command.args(["check", file, "--seed=1", "--threads=1", "--json"]).args(arguments.split_whitespace());
    let (cost, out) = cost(&mut command).expect("the program is built");
    let report: serde_json::Value = serde_json::from_str(&out).expect("a report");
    (cost.seconds, cost.mebibytes, report["events"].as_u64().expect("a count"))
}

/// Both sizes run about as many events.
pub fn both_sizes() {
    println!("model             property        N  ns/event  command        N  ns/event  command  ratio");
    for &(label, property, small, traces) in CASES {
        let (name, setting) = label.split_once(' ').unwrap_or((label, ""));
        let more = if name == "workers" { 1 } else { 100 };
        let [few, many] = [(small, more * traces), (100 * small, traces)].map(|(size, traces)| {
            let input = Input::file(file(name)).set("N", size);
            let input =
                setting.split_once('=').into_iter().fold(input, |input, (param, value)| input.set(param, value));
            (compile(if property.is_empty() { input } else { input.property(property) }), size, traces)
        });
        let (quick, slow) = race(|| check(&few.0, few.2, 1), || check(&many.0, many.2, 1));
        print!("{label:17} {property:10}");
        let [quick, slow] = [(quick, few), (slow, many)].map(|(seconds, (_, size, traces))| {
            let options =
                [("--property", property), ("--set", setting)].into_iter().filter(|(_, value)| !value.is_empty());
            let only = options.map(|(option, value)| format!("{option}={value}")).collect::<Vec<_>>().join(" ");
            let (whole, _, events) = command_line(&file(name), &format!("--set=N={size} --samples={traces} {only}"));
            let events = events as f64;
            print!(" {size:6}  {:8.0}  {:7.0}  ", 1e9 * seconds / events, 1e9 * whole / events);
            seconds / events
        });
        println!("{:5.2}", slow / quick);
    }
}

pub fn city() {
    println!("    homes  events a day  ns/event  seconds  peak MiB");
    for (homes, traces) in [(100, 10_000), (10_000, 100), (1_000_000, 1)] {
        let file = "scenarios/city.odds";
        let (seconds, mebibytes, events) = command_line(file, &format!("--set=homes={homes} --samples={traces}"));
        let (each, day) = (1e9 * seconds / events as f64, seconds / traces as f64);
        println!("{homes:9}  {:12}  {each:8.0}  {day:7.4}  {mebibytes:8}", events / traces);
    }
}

/// The root mean square of the relative error in one tower's level after a day: ours, and that of plain Rust at each
/// tolerance. The reference is plain Rust at 1e-14.
fn tower_errors<const N: usize>(tolerances: [f64; N]) -> (f64, [f64; N]) {
    let openings: Vec<f64> = (20..=80).map(|percent| f64::from(percent) / 100.0).collect();
    let plain = |opening, tolerance| {
        let (mut tower, mut left) = (towers::Tower { level: 4.0, opening, filling: false, pace: 0.25 }, 24.0);
        while let Some(hours) = tower.advance(left, tolerance) {
            left -= hours;
        }
        tower.level
    };
    let text = std::fs::read_to_string(file("towers")).expect("the model is there");
    let ours = |opening: f64| {
        let steady = text.replace("uniform(3, 5)", "4.0").replace("uniform(0.2, 0.8)", "opening");
        let input = Input::text(steady.replace("opening = 0.5", &format!("opening = {opening}")));
        let report = check(&compile(input.formula("E=? [ at[24] tower[0].level ]")), 1, 1);
        report.results[0].estimate.expect("a level")
    };
    let error = |level: &dyn Fn(f64) -> f64| {
        let squares = openings.iter().map(|&opening| (level(opening) / plain(opening, 1e-14) - 1.0).powi(2));
        (squares.sum::<f64>() / openings.len() as f64).sqrt()
    };
    (error(&ours), tolerances.map(|tolerance| error(&|opening| plain(opening, tolerance))))
}

fn race_plain(name: &str, property: &str, label: &str, plain: impl Fn(u64, u64) -> (Vec<f64>, u64)) {
    for (size, traces) in [(10, 500), (1000, 5)] {
        let model = compile(Input::file(file(name)).set("N", size).property(property));
        let (ours, theirs) = race(|| check(&model, traces, 1), || plain(size, traces));
        let (our_cost, their_cost) =
            (1e9 * ours / check(&model, traces, 1).events as f64, 1e9 * theirs / plain(size, traces).1 as f64);
        println!("{name:9} {size:5}  {our_cost:17.0}  {their_cost:19.0}  {:5.2}  {label}", our_cost / their_cost);
    }
}

pub fn against_plain_rust() {
    println!("model         N  oddsmith ns/event  plain Rust ns/event  ratio");
    race_plain("sessions", "busiest", "", sessions::sample);
    let tolerances = [1e-8, 1e-11];
    let (ours, theirs) = tower_errors(tolerances);
    for (tolerance, error) in tolerances.into_iter().zip(theirs) {
        let label = format!("at the tolerance {tolerance:e}, its error is {error:.1e} and ours {ours:.1e}");
        race_plain("towers", "pumping", &label, |size, traces| towers::sample(size, traces, tolerance));
    }
}
