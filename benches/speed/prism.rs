//! Sampling against PRISM's simulator, on the workloads of a table.
//!
//! `PRISM` names its launcher and `PRISM_WORKLOADS` the table, whose paths are relative to itself.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use oddsmith::{Input, Model};
use serde::Deserialize;

use crate::{check, compile, race};

/// Long enough for Java's warming up to be a small part of it.
const PRISM_SECONDS: f64 = 8.0;
const OUR_SECONDS: f64 = 2.0;

#[derive(Deserialize)]
struct Workload {
    model: PathBuf,
    constants: String,
    formula: String,
    /// A rough figure, which only sets the number of paths.
    prism_paths_per_second: f64,
}

impl Workload {
    /// The paths per second of PRISM's sampling, and the seconds that it spends on all else.
    fn prism(&self, launcher: &OsStr, model: &Path) -> (f64, f64) {
        let paths = (PRISM_SECONDS * self.prism_paths_per_second).ceil();
        let mut command = Command::new(launcher);
        command.arg(model).args(["-pf", &self.formula, "-sim", "-simpathlen", "100000000"]);
        command.args(["-simsamples", &paths.to_string()]);
        if !self.constants.is_empty() {
            command.args(["-const", &self.constants]);
        }
        let started = Instant::now();
        let out = String::from_utf8(command.output().expect("PRISM runs").stdout).expect("it prints text");
        let whole = started.elapsed().as_secs_f64();
        let seconds = out.split_once(" iterations in ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
        let seconds: f64 = seconds.unwrap_or_else(|| panic!("{command:?}: {out}"));
        (paths / seconds, whole - seconds)
    }

    /// With the seconds that reading and compiling took.
    fn ours(&self, model: &Path) -> (Model, f64) {
        let constants = self.constants.split(',').filter_map(|pair| pair.split_once('='));
        let input = constants.fold(Input::file(model), |input, (name, value)| input.set(name, value));
        let started = Instant::now();
        (compile(input.formula(&self.formula)), started.elapsed().as_secs_f64())
    }
}

fn paths_per_second(model: &Model) -> f64 {
    let rate = |paths: f64| {
        let started = Instant::now();
        check(model, paths as u64, 1).results[0].samples as f64 / started.elapsed().as_secs_f64()
    };
    let rough = rate(0.1 * rate(200.0) + 1.0);
    rate(OUR_SECONDS * rough + 1.0)
}

pub fn against_prism() {
    let (Some(launcher), Some(table)) = (env::var_os("PRISM"), env::var_os("PRISM_WORKLOADS").map(PathBuf::from))
    else {
        return println!("skipped: this needs `PRISM` and `PRISM_WORKLOADS`");
    };
    println!("                 ----- paths per second -----  JANI's    ------ start-up, ms ------");
    println!("model               PRISM    oddsmith   ratio   speed     PRISM  oddsmith  from JANI");
    let mut ratios = Vec::new();
    for workload in csv::Reader::from_path(&table).expect("the table opens").deserialize() {
        let workload: Workload = workload.expect("the row is a workload");
        let path = table.with_file_name(&workload.model);
        let (theirs, starting) = workload.prism(&launcher, &path);
        let (model, compiling) = workload.ours(&path);
        let ours = paths_per_second(&model);
        let twin = Some(path.with_extension("jani")).filter(|twin| twin.exists()).map(|twin| workload.ours(&twin));
        let [speed, twin_compiling] = twin.map_or([f64::NAN; 2], |(twin, compiling)| {
            let paths = (0.2 * ours).ceil() as u64;
            let (original, converted) = race(|| check(&model, paths, 1), || check(&twin, paths, 1));
            [original / converted, compiling]
        });
        ratios.push(ours / theirs);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        print!("{name:15}  {theirs:8.0}  {ours:10.0}  {:6.1}  {speed:6.2}", ours / theirs);
        println!("  {:8.0}  {:8.0}  {:9.0}", 1e3 * starting, 1e3 * compiling, 1e3 * twin_compiling);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("the ratios have a geometric mean of {mean:.1}");
}
