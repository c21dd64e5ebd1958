//! What the modules share.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use oddsmith::{Options, Precision};

/// A path under `tests/`.
pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

/// What a folder holds, in order of name.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A program on the `PATH`. Without it `what` is skipped, unless `ODDSMITH_REQUIRE_<NAME>` is set.
pub fn find_program(name: &str, what: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file());
    if found.is_none() {
        assert!(env::var_os(format!("ODDSMITH_REQUIRE_{}", name.to_uppercase())).is_none(), "{name} is not on PATH");
        // Past the harness, which hides what a passing test prints.
        io::stderr().write_all(format!("skipped: {what}, since {name} is not on PATH\n").as_bytes()).unwrap();
    }
    found
}

/// A seeded run of this many traces on one thread. The time limit only turns a hang into a failure.
pub fn sampling(traces: u64) -> Options {
    Options {
        precision: Precision { samples: Some(traces), confidence: 0.9999, ..Precision::default() },
        seed: Some(1),
        threads: Some(1),
        time_limit: Some(60.0),
        ..Options::default()
    }
}

/// Fails with every complaint, so that one does not hide the next.
#[track_caller]
pub fn assert_none(complaints: impl IntoIterator<Item = String>) {
    let complaints: Vec<_> = complaints.into_iter().collect();
    assert!(complaints.is_empty(), "{} failed:\n\n{}\n", complaints.len(), complaints.join("\n\n"));
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
