//! A model that runs away stops at a limit, and its unfinished trace is not counted.

use oddsmith::{Input, Limits, Options, Outcome, Report, StopReason};

use crate::support::{assert_contains, sampling};

fn check(text: &str, limits: Limits) -> Report {
    let model = Input::text(text).formula("P=? [ G[0, 1e6] time >= 0 ]").compile().unwrap();
    model.check(&Options { limits, ..sampling(1000) }).unwrap()
}

#[track_caller]
fn assert_stops(text: &str, limits: Limits, option: &str) {
    let report = check(text, limits);
    assert_eq!((report.exit_code(), report.results[0].samples, report.results[0].estimate), (3, 0, None));
    let stopped = report.stopped.unwrap();
    assert_eq!(stopped.reason, StopReason::TraceLimit);
    assert_contains(&stopped.message, option);
    assert_contains(&stopped.message, "--seed 1 --trace 0");
}

#[test]
fn runaway_spawning() {
    let limits = Limits { entities: 1000, ..Limits::default() };
    assert_stops("entity Cell { rate 1 { spawn Cell() } }; init { spawn Cell() }", limits, "--max-entities");
    assert_stops("entity Cell {}; init { for i in 0..1_000_000_000 { spawn Cell() } }", limits, "--max-entities");
}

#[test]
fn unread_messages() {
    let limits = Limits { messages: 1000, ..Limits::default() };
    for options in ["", "{ latency: 1e9 }", "{ bandwidth: 1e-9 }"] {
        assert_stops(&format!("channel c {options}; every 1 {{ send c }}"), limits, "--max-messages");
    }
}

#[test]
fn long_traces_and_loops() {
    let limits = Limits { steps: 100_000, ..Limits::default() };
    assert_stops("every 1 {}", limits, "--max-steps");
    assert_stops("var n = 0; init { for i in 0..1_000_000_000_000 { n = (n + i) % 7 } }", limits, "--max-steps");
    assert_stops("var x = 1.0; var v = 0.0; flow x' = v, v' = -1e4 * x; when x > 2 {}", limits, "--max-steps");
}

#[test]
fn memory() {
    let text = "entity Cell { var load = [0.0; 10_000] }; every 1 { spawn Cell() }";
    assert_stops(text, Limits { memory: 16, ..Limits::default() }, "--max-memory");
}

#[test]
fn the_dead_and_the_read_do_not_count() {
    let text = "
        channel c
        entity Cell { on c { die } }
        every 10_000 { for i in 0..10 { spawn Cell(); send c } }";
    let report = check(text, Limits { entities: 10, messages: 10, ..Limits::default() });
    assert_eq!((report.stopped, report.results[0].successes), (None, Some(1000)));
}

#[test]
fn the_dead_give_their_memory_back() {
    let text =
        "entity Cell { var load = [0.0; 100]; after 1 { die } }; var last: Cell; every 1 { last = spawn Cell() }";
    let model = Input::text(text).formula("P=? [ G[2, 200_000] last.load[0] == 0 ]").compile().unwrap();
    let report = model.check(&Options { limits: Limits { memory: 32, ..Limits::default() }, ..sampling(1) }).unwrap();
    assert_eq!((report.stopped, report.results[0].successes), (None, Some(1)));
}

#[test]
fn sampling_ends_at_the_first_unfinished_trace() {
    let text = "entity Cell {}; init { if bernoulli(0.02) { for i in 0..100 { spawn Cell() } } }";
    let report = check(text, Limits { entities: 10, ..Limits::default() });
    let result = &report.results[0];
    assert!(!result.complete && result.samples < 1000);
    assert_contains(&report.stopped.unwrap().message, &format!("--trace {}`", result.samples));
}
