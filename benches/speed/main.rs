//! Measures oddsmith against its speed targets. Each ratio comes from running both sides in turn, in this one run.
//!
//! `cargo bench` runs every section, and `cargo bench -- NAME` those whose name contains NAME.

mod growth;
mod mapk;
mod populations;
mod prism;
mod railway;
mod sessions;
mod smart_grid;
mod spin;
mod studies;
mod towers;

use std::hint::black_box;
use std::time::Instant;

use oddsmith::{Input, Model, Options, Precision, Report};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const GRID: &str = "scenarios/smart_grid.odds";
const ROUNDS: usize = 5;

fn check(model: &Model, traces: u64, threads: usize) -> Report {
    let precision = Precision { samples: Some(traces), ..Precision::default() };
    model
        .check(&Options { precision, seed: Some(1), threads: Some(threads), ..Options::default() })
        .expect("the model runs")
}

fn compile(input: Input) -> Model {
    input.compile().expect("the model compiles")
}

/// The shortest time of each of two jobs, which take turns so that both meet the same noise.
fn race<A, B>(mut first: impl FnMut() -> A, mut second: impl FnMut() -> B) -> (f64, f64) {
    fn seconds<T>(job: &mut impl FnMut() -> T) -> f64 {
        let started = Instant::now();
        black_box(job());
        started.elapsed().as_secs_f64()
    }
    (0..ROUNDS)
        .fold((f64::INFINITY, f64::INFINITY), |(a, b), _| (a.min(seconds(&mut first)), b.min(seconds(&mut second))))
}

fn against_plain_rust() {
    const TRACES: u64 = 1500;
    println!("delivery  latency  oddsmith ns/event  plain Rust ns/event  ratio");
    for (delivery, latency) in [(0.98, 0.1), (1.0, 0.1), (0.9, 0.1), (0.5, 0.1), (0.98, 0.0), (0.98, 2.0), (0.98, 30.0)]
    {
        let model = compile(Input::file(GRID).set("delivery", delivery).set("latency", latency));
        let plain = || smart_grid::sample(black_box(delivery), black_box(latency), TRACES, 1);
        let (ours, theirs) = race(|| check(&model, TRACES, 1), plain);
        let (our_cost, their_cost) =
            (1e9 * ours / check(&model, TRACES, 1).events as f64, 1e9 * theirs / plain().1 as f64);
        println!("{delivery:8}  {latency:7}  {our_cost:17.1}  {their_cost:19.1}  {:5.2}", ours / theirs);
    }
}

fn threads() {
    let model = compile(Input::file(GRID));
    let (one, two) = race(|| check(&model, 3000, 1), || check(&model, 3000, 2));
    println!("two threads are {:.2} times as fast as one", one / two);
}

fn compilation() {
    let model = compile(Input::file(GRID));
    let (compiling, sampling) = race(|| compile(Input::file(GRID)), || check(&model, 500, 1));
    println!(
        "reading and compiling takes {:.1} ms, as long as {:.0} traces",
        1e3 * compiling,
        500.0 * compiling / sampling
    );
}

fn memory() {
    let peak = |horizon: u64, traces: u64| {
        let model = compile(Input::file(GRID).formula(format!("P=? [ G[0, {horizon}] demand < 1e9 ]")));
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        check(&model, traces, 1);
        println!("{horizon:9}  {traces:6}  {:13}", (HEAP.peak_usage() - before) >> 10);
    };
    println!("  horizon  traces  peak heap KiB");
    [(1440, 100), (1440, 10_000), (144_000, 1), (14_400_000, 1)]
        .into_iter()
        .for_each(|(horizon, traces)| peak(horizon, traces));
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let sections: &[(&str, fn())] = &[
        // These come first, since the memory of this process counts as that of the commands it starts.
        ("growth", growth::tenfold),
        ("city", populations::city),
        ("plain_rust", against_plain_rust),
        ("threads", threads),
        ("railway", railway::against_nusmv),
        ("compilation", compilation),
        ("memory", memory),
        ("baselines", populations::against_plain_rust),
        ("populations", populations::both_sizes),
        ("sweeps", studies::sweeps),
        ("series", studies::series),
        ("recording", studies::recording),
        ("spin", spin::race),
        ("prism", prism::against_prism),
        ("rebop", mapk::against_rebop),
    ];
    for (name, section) in sections {
        if wanted.is_empty() || wanted.iter().any(|part| name.contains(part)) {
            println!("\n## {name}");
            section();
        }
    }
}
