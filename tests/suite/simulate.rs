//! `oddsmith simulate`.

use serde_json::{Value, json};

use crate::program::{Folder, list, number};
use crate::support::assert_contains;

const PINGS: &str = "\
var x = 0.0
var n = 0
flow x' = 1
signal double = 2 * x
channel ping(k: int) { delivery: if k == 2 { 0 } else { 1 }, latency: 0.25 }
entity Job { after 2.125 { die } }
entity Sender { every 1 { n += 1; send ping(n) } }
entity Receiver {
    mode Idle { on ping(k) { spawn Job(); goto Busy } }
    mode Busy { after 0.5 { goto Idle } }
}
instance sender = Sender()
instance receiver = Receiver()
property early = P=? [ G[0, 1] lost(ping) == 0 ]
property lossless = P>=0.9 [ G[0, 3.5] lost(ping) == 0 ]
property area = E=? [ integral[0, 3] double ]
";

/// Draws of every kind, ties, and a failure at a crossing of a non-linear flow.
const TANK: &str = "\
var level = uniform(1, 2)
var inflow = 1.0
flow level' = inflow - sqrt(level)
channel order(amount: real) { delivery: 0.7, latency: exponential(mean: 0.3) }
entity Pump(k: int) {
    every 1 { send order(uniform(0.5, 1) * k) }
    on order(amount) { inflow = amount }
    rate level / 4 { inflow += 0.1 }
}
instance pump[i in 0..3] = Pump(i + 1)
property safe = P=? [ G[0, 8] level < 3.5 ]
property floods = P<=0.9 [ F[0, 8] level > 3.5 ]
property peak = E=? [ max[0, 8] level ]
";

/// The pairs of time and value in a column.
fn column(trace: &Value, name: &str) -> Vec<(f64, f64)> {
    let column = list(&trace["columns"]).iter().find(|column| column["name"] == name).expect(name);
    list(&trace["times"]).iter().map(number).zip(list(&column["values"]).iter().map(number)).collect()
}

fn changes(column: &[(f64, f64)]) -> Vec<(f64, f64)> {
    column.windows(2).filter(|pair| pair[0].1 != pair[1].1).map(|pair| pair[1]).collect()
}

#[test]
fn the_table_has_signals_populations_modes_and_what_is_shown() {
    let trace =
        Folder::new(PINGS).run("simulate model.odds --json --show 'n,max(x, 2)' --show 'lost(ping)'").exits(0).json();
    let double = column(&trace, "double");
    assert!(double.iter().all(|(time, value)| *value == 2.0 * time) && double.is_sorted());
    assert_eq!((double[0].0, double[double.len() - 1].0), (0.0, 3.5));
    assert_eq!(changes(&column(&trace, "n")), [(1.0, 1.0), (2.0, 2.0), (3.0, 3.0)]);
    assert_eq!(changes(&column(&trace, "lost(ping)")), [(2.0, 1.0)]);
    assert_eq!(changes(&column(&trace, "receiver")), [(1.25, 1.0), (1.75, 0.0), (3.25, 1.0)]);
    assert!(column(&trace, "max(x, 2)").iter().all(|(time, value)| *value == time.max(2.0)));
    let jobs =
        list(&trace["columns"]).iter().filter_map(|column| column["name"].as_str()).find(|name| name.contains("Job"));
    assert_eq!(changes(&column(&trace, jobs.unwrap())), [(1.25, 1.0), (3.25, 2.0), (3.375, 1.0)]);

    let findings = &trace["findings"];
    assert_eq!([&findings[0]["failed"], &findings[1]["failed"]], [false, true]);
    assert_eq!([&findings[1]["time"], &findings[2]["value"]], [2.0, 9.0]);
}

#[test]
fn the_table_ends_at_until_with_that_instants_events() {
    let folder = Folder::new("var n = 0; every 0.1 { n += 1 }");
    for (until, last) in [("0", "0,0"), ("0.3", "0.3,3"), ("0.35", "0.35,3")] {
        folder.run(&format!("simulate model.odds --show n --out trace.csv --until {until}")).exits(0);
        let table = folder.read("trace.csv");
        assert_eq!((table.lines().next(), table.lines().last()), (Some("time,n"), Some(last)));
    }
}

#[test]
fn findings_and_the_log_end_at_until() {
    let trace = Folder::new(PINGS).run("simulate model.odds --json --until 1.5").exits(0).json();
    for entry in list(&trace["log"]).iter().chain(list(&trace["findings"])) {
        assert!(number(&entry["time"]) <= 1.5, "{entry} is past the end of the trace");
    }
    assert_eq!(trace["findings"][0]["property"], "early");
}

#[test]
fn straight_lines_between_rows_follow_a_curve() {
    let folder = Folder::new("var s = 0.0; var c = 1.0; flow s' = c, c' = -s; signal square = time * time / 400");
    let trace = folder.run("simulate model.odds --json --until 20 --show s").exits(0).json();
    for (name, exact) in [("s", f64::sin as fn(f64) -> f64), ("square", |time| time * time / 400.0)] {
        let rows = column(&trace, name);
        assert_eq!(rows[rows.len() - 1].0, 20.0);
        for pair in rows.windows(2) {
            assert!((pair[1].1 - exact(pair[1].0)).abs() < 1e-6, "{name}: {pair:?}");
            assert!(
                (pair[0].1.midpoint(pair[1].1) - exact(pair[0].0.midpoint(pair[1].0))).abs() < 0.01,
                "{name}: {pair:?}"
            );
        }
    }
}

#[test]
fn the_log_tells_which_message_was_lost() {
    let folder = Folder::new(PINGS);
    assert_contains(&folder.run("simulate model.odds --log log.csv").exits(0).out, "3 sent, 1 lost");
    let log = folder.read("log.csv");
    let lines = |kind: &str| log.lines().filter(|line| line.contains(kind)).collect::<Vec<_>>();
    assert_eq!(lines(",lost,"), ["2,Sender sender,lost,ping(2)"]);
    assert_eq!(lines(",entered,Busy"), ["1.25,Receiver receiver,entered,Busy", "3.25,Receiver receiver,entered,Busy"]);
    assert_eq!(lines(",sent,").len(), 3);
}

#[test]
fn it_replays_the_trace_that_check_named() {
    let folder = Folder::new(TANK);
    for seed in 1..=6 {
        let results = folder.run(&format!("check model.odds --seed {seed} --samples 100 --json")).results();
        let failure = &results[0]["first_failure"];
        assert_eq!(failure, &results[1]["first_failure"]);
        let (index, extra) = (&failure["trace"], if seed % 2 == 0 { "--show 'sin(9 * level)' --until 9" } else { "" });
        let trace = folder
            .run(&format!("simulate model.odds --seed {seed} --trace {index} --json --show level {extra}"))
            .json();
        assert_eq!((&trace["seed"], &trace["trace"]), (&json!(seed), index));
        for finding in &list(&trace["findings"])[..2] {
            assert_eq!((&finding["failed"], &finding["time"]), (&json!(true), &failure["time"]));
        }
        let before = column(&trace, "level").into_iter().filter(|(time, _)| *time < number(&failure["time"]) - 1e-6);
        assert!(before.map(|(_, level)| level).reduce(f64::max).unwrap() < 3.5);
    }
}

#[test]
fn single_traces_add_up_to_the_check() {
    let folder = Folder::new(TANK);
    let results = folder.run("check model.odds --seed 7 --samples 8 --json").results();
    let replay =
        |index| folder.run(&format!("simulate model.odds --seed 7 --trace {index} --json")).json()["findings"].take();
    let traces: Vec<_> = (0..8).map(replay).collect();
    assert_eq!(results[0]["successes"], traces.iter().filter(|found| found[0]["holds"] == true).count());
    let mean = traces.iter().map(|found| number(&found[2]["value"])).sum::<f64>() / 8.0;
    assert!((mean - number(&results[2]["estimate"])).abs() < 1e-9);
}

#[test]
fn a_fault_replays_and_keeps_what_led_up_to_it() {
    let folder = Folder::new("var n: 0..=4 = 0; rate 1 { n += 1 }; property p = P=? [ G[0, 2] n < 9 ]");
    let check = folder.run("check model.odds --seed 1").exits(2);
    let replay =
        folder.run(&format!("simulate model.odds {} --show n --out trace.csv", check.replay_options())).exits(2);
    assert_eq!(replay.err, check.err);
    assert!(folder.read("trace.csv").ends_with(",4\n"));
}

#[test]
fn a_limit_ends_the_trace_with_exit_code_3() {
    let folder = Folder::new("var n = 0; every 1 { n += 1 }");
    for limit in ["--max-steps 100", "--time-limit 0.05"] {
        folder.run(&format!("simulate model.odds --until 1e15 --out trace.csv {limit}")).exits(3);
    }
}

#[test]
fn bad_requests_are_refused() {
    let folder = Folder::new("var level = 0; var many = [0; 3]");
    for (options, part) in [
        ("", "--until"),
        ("--until=-1", "--until"),
        ("--until nan", "--until"),
        ("--until 1 --show levle", "level"),
        ("--until 1 --show 'uniform(0, 1)'", "random"),
        ("--until 1 --out model.odds", "input"),
        ("--until 1 --out a.csv --log ./a.csv", "two outputs"),
    ] {
        folder.run(&format!("simulate model.odds {options}")).fails_with(part);
    }
}

#[test]
fn a_failure_under_next_is_replayed() {
    let folder = Folder::new("var n = 0; every 1 { n += 1 }; property p = P=? [ X X n == 3 ]");
    let trace = folder.run("simulate model.odds --seed 1 --trace 0 --json").exits(0).json();
    assert_eq!((&trace["findings"][0]["failed"], &trace["findings"][0]["time"]), (&json!(true), &json!(2.0)));
}
