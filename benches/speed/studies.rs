//! What the studies cost beyond their traces.

use std::fmt::Write;

use oddsmith::{Grid, Input, Options, Precision, Simulation, Vary, unwatched};

use crate::{GRID, check, compile, race};

/// Sets a sweep on two threads against half the time that its traces take on one, with compiling left out.
fn sweep(label: &str, input: &Input, values: &[f64], half_width: f64) {
    let precision = Precision { half_width, ..Precision::default() };
    let options =
        |threads| Options { precision: precision.clone(), seed: Some(1), threads: Some(threads), ..Options::default() };
    let models: Vec<_> = values.iter().map(|value| compile(input.clone().set("delivery", value))).collect();
    let (folder, vary) = (tempfile::tempdir().expect("a folder"), vec![Vary::new("delivery", values)]);
    let grid = Grid { vary, out: Some(folder.path().join("sweep.csv")), overwrite: true };
    let swept =
        || input.load().and_then(|project| project.sweep(&grid, &options(2), unwatched)).expect("the sweep runs");
    let (whole, alone) = race(swept, || models.iter().for_each(|model| _ = model.check(&options(1))));
    println!("{label}: {whole:.2} s, which is {:.2} times its traces alone on both cores", whole / (alone / 2.0));
}

pub fn sweeps() {
    sweep("six large points", &Input::file(GRID), &[1.0, 0.99, 0.98, 0.97, 0.95, 0.9], 0.025);
    let values: Vec<f64> = (1..=1000).map(|step| f64::from(step) / 1000.0).collect();
    sweep("a thousand tiny points", &Input::file("benches/speed/models/short.odds").property("heard"), &values, 0.01);
}

pub fn series() {
    println!("    rows  load ns/row  read ns/row");
    for rows in [10_000, 1_000_000] {
        let file = tempfile::NamedTempFile::new().expect("a file");
        let text = (0..rows).fold("t,v\n".to_owned(), |mut text, row| {
            _ = writeln!(text, "{}.{},{}", row, row * 7 % 10, row % 97);
            text
        });
        std::fs::write(&file, text).expect("room for the file");
        let scenario = "series s = csv(\"\", time: 1, value: 2)";
        let input = Input { data: vec![("s".into(), file.path().into())], ..Input::text(scenario) }
            .formula(format!("P=? [ G[0, {}] s(time) < 100 ]", rows - 1));
        let model = compile(input.clone());
        let (loading, reading) = race(|| input.load(), || check(&model, 1, 1));
        println!("{rows:8}  {:11.0}  {:11.0}", 1e9 * loading / f64::from(rows), 1e9 * reading / f64::from(rows));
    }
}

pub fn recording() {
    const DAYS: f64 = 100.0;
    let input = Input::file(GRID).formula(format!("P=? [ G[0, {DAYS} * DAY] abs(supply - demand) < 1e9 ]"));
    let (model, project) = (compile(input.clone()), input.load().expect("the scenario loads"));
    for (label, log) in [("values", false), ("values and log", true)] {
        let simulate = || {
            project.simulate(
                &Simulation { log, ..Simulation::default() },
                &Options { seed: Some(1), ..Options::default() },
                unwatched,
            )
        };
        let (kept, plain) = race(simulate, || check(&model, 1, 1));
        println!("keeping a trace's {label} takes {:.1} times as long as judging it", kept / plain);
    }
}
