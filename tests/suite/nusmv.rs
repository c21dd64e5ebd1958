//! Runs real NuSMV, from the Python that `NUSMV_PYTHON` names. The benchmarks share this file.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;
use std::{env, fs, io};

pub struct NuSmv(std::ffi::OsString);

/// What NuSMV printed for one model, and the seconds that it took.
pub struct Run {
    pub output: String,
    pub seconds: Option<f64>,
}

impl NuSmv {
    /// Says that `what` is skipped if there is none.
    pub fn find(what: &str) -> Option<NuSmv> {
        let python = env::var_os("NUSMV_PYTHON");
        if python.is_none() {
            assert!(env::var_os("ODDSMITH_REQUIRE_NUSMV").is_none(), "NUSMV_PYTHON is not set");
            // Past the harness, which hides what a passing test prints.
            io::stderr().write_all(format!("skipped: {what}, since NUSMV_PYTHON is not set\n").as_bytes()).unwrap();
        }
        python.map(NuSmv)
    }

    /// For each model, the verdict of each named specification.
    pub fn verdicts(&self, models: &[String]) -> Vec<BTreeMap<String, bool>> {
        let runs = self.run("unset counter_examples; set dynamic_reorder; go; check_property; show_property", models);
        let verdicts = |(run, model): (&Run, &String)| {
            assert!(run.seconds.is_some(), "{}\n{model}", run.output);
            let rows = run.output.lines().filter_map(|line| line.strip_prefix("  [")?.strip_suffix(']'));
            let rows = rows.map(|row| row.split_whitespace().collect::<Vec<_>>());
            rows.map(|row| (row[3].to_owned(), row[1].to_lowercase().parse().expect("a verdict"))).collect()
        };
        runs.iter().zip(models).map(verdicts).collect()
    }

    /// Carries out the same commands on each model.
    pub fn run(&self, commands: &str, models: &[String]) -> Vec<Run> {
        let folder = tempfile::tempdir().unwrap();
        let files: Vec<_> = (0..models.len()).map(|index| folder.path().join(format!("{index}.smv"))).collect();
        files.iter().zip(models).for_each(|(file, model)| fs::write(file, model).unwrap());
        let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nusmv/run.py");
        let printed = Command::new(&self.0).args([driver, commands]).args(files).output().expect("NUSMV_PYTHON runs");
        let (mut runs, mut output) = (Vec::new(), String::new());
        for line in String::from_utf8_lossy(&printed.stdout).lines() {
            match line.strip_prefix("finished ").map(|seconds| seconds.parse().unwrap()) {
                None if line != "failed" => output += &format!("{line}\n"),
                seconds => runs.push(Run { output: std::mem::take(&mut output), seconds }),
            }
        }
        assert_eq!(runs.len(), models.len(), "{output}{}", String::from_utf8_lossy(&printed.stderr));
        runs
    }
}
