//! A trace that splitting made is run again from its seed, its index and its forks alone.

use oddsmith::{ErrorKind, Input, Options, Simulation, unwatched};

use super::exact::model;
use super::{only, relative};
use crate::program::{Folder, list, number};
use crate::support::{assert_contains, assert_none};

/// Spawned entities with curves, messages in flight, timers of several laws and a rate that flows.
const BUSY: &str = "
    channel job(size: real) { delivery: 0.9, latency: uniform(0, 2), expires: 3 }
    entity Task(size: real) {
        var left = size
        flow left' = -0.5 - 0.2 * left
        when left <= 0 { die }
        after gamma(2, 4) { die }
    }
    entity Host {
        var heat = 0.0
        flow heat' = count(t for t in Task) - heat
        on job(size) { spawn Task(size) }
        rate 0.1 * heat { send job(0.5) }
    }
    instance host = Host()
    every 0.2 + weibull(1.5, 1) { send job(exponential(mean: 1)) }
    var crowd: 0..=10 = 0
    when crowd != count(t for t in Task) { crowd = count(t for t in Task) }";

/// Whether the replay, which watches other things than the trials did, shows the outcome at the very same time.
fn complaint(input: Input, beside: &str) -> Option<String> {
    let options = relative(1.0, 3);
    let splitting = only(&input, &options).splitting.expect("it is rare");
    let witness = splitting.witness.expect("the outcome was reached");
    let options = Options { trace: Some(witness.trace), forks: witness.forks.to_string().parse().unwrap(), ..options };
    let trace = input
        .clone()
        .formula(beside)
        .load()
        .unwrap()
        .simulate(&Simulation { log: true, ..Simulation::default() }, &options, unwatched)
        .unwrap();
    let found = &trace.findings[0];
    let is_same = found.holds == Some(splitting.outcome) && (found.time - witness.time).abs() < 1e-9 * witness.time;
    (!is_same || witness.forks.is_empty()).then(|| format!("{input:?}: {witness:?} against {found:?}"))
}

#[test]
fn a_witness_shows_the_outcome_again() {
    let queues = model("tandem.prism").set("first_rate", 4).set("second_rate", 2);
    let scenarios = [model("wear.odds").property("lasts"), model("long_repair.odds").property("overflows")];
    let chains = [
        model("coins.prism").formula("P=? [ F<=50 heads >= 40 ]"),
        queues.clone().formula("P=? [ F<=10 second >= 13 ]"),
        queues.formula("P=? [ G<=2 first = 1 ]"),
    ];
    assert_none(scenarios.into_iter().filter_map(|input| complaint(input, "P=? [ F[0, 1] deadlock ]")));
    assert_none(chains.into_iter().filter_map(|input| complaint(input, "P=? [ X true ]")));
}

/// The fault names the time, so its replay must match every draw of every fork.
#[test]
fn a_fork_carries_entities_messages_and_what_the_monitor_keeps() {
    for formula in [
        "P=? [ G[0, 10] host.heat < 30 ]",
        "P=? [ F[0, 10] count(t for t in Task) >= 12 ]",
        "P=? [ F[0, 10] exists t in Task: (t.left > 0 && F[0, 1] crowd > 10) ]",
    ] {
        let input = Input::text(BUSY).formula(formula);
        let fault = input.compile().unwrap().check(&relative(1.0, 3)).unwrap_err();
        let ErrorKind::Fault { trace, .. } = fault.kind else { panic!("{fault}") };
        let forks = fault.forks.as_ref().expect(&fault.message).parse().unwrap();
        let (options, simulation) = (Options { trace: Some(trace), forks, ..relative(1.0, 3) }, Simulation::default());
        let watching_more = input.formula("P=? [ F[0, 10] deadlock ]").load().unwrap();
        assert_eq!(watching_more.simulate(&simulation, &options, unwatched).unwrap().error, Some(fault));
    }
}

#[test]
fn the_command_line_replays_and_plots_a_witness_and_a_fault() {
    let folder = Folder::new("var n: 0..=18 = 0; rate 1 { n += 1 }; property high = P=? [ F[0, 5] n >= 17 ]");
    let out = folder.run("check model.odds --relative 0.5 --seed 1 --report page.html").exits(0).out;
    let replay = out[out.find("--seed").unwrap()..].lines().next().unwrap();
    let trace = folder.run(&format!("simulate model.odds {replay} --until 5 --json --plot trace.svg")).json();
    assert!(list(&trace["columns"][0]["values"]).iter().any(|value| number(value) == 17.0), "{trace}");
    assert_contains(&folder.read("trace.svg"), "<svg");
    assert_contains(&folder.read("page.html"), "--forks");

    let fault = folder.run("check model.odds --formula 'P=? [ F[0, 5] 2 * n >= 44 ]' --relative 0.5 --seed 1").exits(2);
    assert_contains(fault.replay_options(), "--forks");
    let again = folder.run(&format!("simulate model.odds {}", fault.replay_options())).exits(2);
    assert_eq!(again.err, fault.err);
    folder.run("simulate model.odds --seed 1 --trace 1 --forks 1:x").fails_with("copy the forks");
    folder.run("simulate model.odds --forks 1:2").fails_with("--forks needs");
}
