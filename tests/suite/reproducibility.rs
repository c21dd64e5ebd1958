//! A seed and an index decide a trace, and nothing else does.

use oddsmith::{ErrorKind, Input, Model, Options, Precision, Report};

use crate::support::sampling;

/// Timers, rates, ties, curved flows, churn and lossy messages, with properties that stop at different times.
pub const BUSY: &str = "
    channel report(heat: real) { delivery: 0.8, latency: uniform(0, 1) }
    entity Cell {
        var heat = uniform(1, 2)
        flow heat' = -heat
        every 0.5 { send report(heat) }
        rate heat { die }
        after 3 { die }
    }
    var last = 0.0
    var drift = 1.0
    flow drift' = last - drift
    rate 1 { spawn Cell() }
    every 1 { spawn Cell() }
    on report(heat) { last = heat }

    property early = P=? [ F[0, 1] last > 0 ]
    property late = P=? [ G[0, 8] count(Cell) < 5 ]
    property warm = P=? [ F[0, 6] sum(c.heat for c in Cell) > 4 ]
    property brief = P=? [ G[0, 2] forall c in Cell: F[0, 2] !alive(c) ]
    property drifts = P=? [ G[0, 5] drift > 0.3 ]
    property required = P>=0.1 [ F[0, 3] last > 0.8 ]";

/// One trace in five hundred divides by zero at time 2.
pub const RARE_FAULT: &str = "
    var n = uniform_int(0, 499)
    var heads = bernoulli(0.5)
    after 2 { n = div(1, n) }
    property before = P=? [ G[0, 1] heads ]
    property beyond = P=? [ G[0, 3] n >= 0 ]";

fn sequential(seed: u64, threads: usize) -> Options {
    let precision = Precision { half_width: 0.03, ..Precision::default() };
    Options { precision, seed: Some(seed), threads: Some(threads), ..Options::default() }
}

fn untimed(model: &Model, options: &Options) -> Report {
    Report { seconds: 0.0, ..model.check(options).unwrap() }
}

#[test]
fn threads_never_change_a_report() {
    let model = Input::text(BUSY).compile().unwrap();
    let alone = untimed(&model, &sequential(7, 1));
    for threads in [1, 2, 3, 8] {
        assert_eq!(untimed(&model, &sequential(7, threads)), alone, "{threads} threads");
    }
    assert_ne!(untimed(&model, &sequential(8, 1)).results, alone.results);
}

#[test]
fn a_property_gets_the_same_answer_alone() {
    for together in untimed(&Input::text(BUSY).compile().unwrap(), &sequential(7, 2)).results {
        let model = Input::text(BUSY).property(&together.property).compile().unwrap();
        assert_eq!(untimed(&model, &sequential(7, 1)).results, [together]);
    }
}

#[test]
fn a_run_is_the_sum_of_its_replayed_traces() {
    let model = Input::text(BUSY).compile().unwrap();
    let replays: Vec<_> = (0..60).map(|i| untimed(&model, &Options { trace: Some(i), ..sampling(1) })).collect();
    for (index, result) in untimed(&model, &sampling(60)).results.iter().enumerate() {
        let alone = || replays.iter().map(|replay| &replay.results[index]);
        assert_eq!(alone().map(|one| one.successes).sum::<Option<u64>>(), result.successes, "{}", result.property);
        assert_eq!(alone().find_map(|one| one.first_failure), result.first_failure, "{}", result.property);
    }
}

#[test]
fn the_first_fault_by_index_is_reported() {
    let model = Input::text(RARE_FAULT).compile().unwrap();
    let error = model.check(&sampling(100_000)).unwrap_err();
    let ErrorKind::Fault { seed: 1, trace } = error.kind else { panic!("{error}") };
    assert!(trace > 10, "this seed should fault late, not on trace {trace}");
    for threads in [Some(2), Some(3), Some(8)] {
        assert_eq!(model.check(&Options { threads, ..sampling(100_000) }).unwrap_err(), error);
        // Other threads run ahead into the fault, which lies just past the stopping point.
        assert_eq!(model.check(&Options { threads, ..sampling(trace) }).unwrap().traces, trace);
        assert_eq!(model.check(&Options { threads, ..sampling(trace + 1) }).unwrap_err(), error);
    }
    assert_eq!(model.check(&Options { trace: Some(trace), ..sampling(1) }).unwrap_err(), error);
}

#[test]
fn a_fault_beyond_the_horizon_is_never_met() {
    let model = Input::text(RARE_FAULT).property("before").compile().unwrap();
    assert_eq!(model.check(&sampling(10_000)).unwrap().traces, 10_000);
}
