//! What the studies share on the command line: their JSON, and the files that they write.

use std::fs;

use crate::program::Folder;
use crate::support::{assert_contains, entries};

const MODEL: &str = "\
param p = 0.9
var up = true
signal supply = if up { 1 } else { 0 }
after 1 { up = bernoulli(p) }
property reliable = P>=0.5 [ G[0, 2] up ]
";
const STUDIES: [&str; 4] = [
    "check model.odds",
    "sweep model.odds --vary p=0.8,0.9",
    "solve model.odds --vary p=0..0.9 --width 0.3",
    "compare model.odds --b p=0.7",
];

#[test]
fn each_study_prints_json_and_writes_its_files() {
    for study in STUDIES {
        let folder = Folder::new(MODEL);
        let outputs = "--json --plot a.svg --plot a.png --report a.html --junit a.xml";
        let report = folder.run(&format!("{study} --seed 42 --half-width 0.1 {outputs}")).exits(0).json();
        assert_eq!(report["seed"], 42);
        assert!(report["events"].is_u64() && report["seconds"].is_f64(), "{report}");
        let result = &report["results"][0];
        assert_eq!(result["property"], "reliable");
        assert!(["estimate", "lower", "upper", "samples"].iter().all(|field| result[field].is_number()), "{result}");
        assert_contains(&folder.read("a.svg"), "</svg>");
        assert_contains(&folder.read("a.xml"), "reliable");
        assert_contains(&folder.read("a.html"), "--seed 42");
        assert!(fs::read(folder.path("a.png")).unwrap().starts_with(b"\x89PNG"));
        assert_eq!(entries(&folder.path("")).len(), 5, "a draft was left behind");
    }
}

/// The first trace of this model is a fault, which would be reported if sampling had begun.
#[test]
fn a_bad_output_is_reported_before_sampling() {
    let model = format!("{MODEL}var zero = 0; init {{ zero = div(1, zero) }}");
    let folder = Folder::new(&model).with("folder/file", "");
    for study in STUDIES {
        for output in ["--plot absent/a.svg", "--plot a.pdf", "--report folder", "--junit model.odds"] {
            folder.run(&format!("{study} {output}")).fails_with("cannot write");
        }
    }
    for output in ["--out absent/a.csv", "--out folder", "--plot-traces a.pdf", "--out a.csv --junit a.csv.sweep"] {
        folder.run(&format!("{} {output}", STUDIES[1])).fails_with("cannot write");
    }
    for output in ["--out absent/a.csv", "--log folder", "--plot a.pdf"] {
        folder.run(&format!("simulate model.odds {output}")).fails_with("cannot write");
    }
    assert_eq!((folder.read("model.odds"), entries(&folder.path("")).len()), (model, 2));
}

#[test]
fn a_trace_and_a_saved_sweep_are_plotted() {
    let folder = Folder::new(MODEL);
    folder.run("simulate model.odds --seed 1 --plot trace.svg").exits(0);
    assert_contains(&folder.read("trace.svg"), "supply");
    folder.run(&format!("{} --seed 1 --out out.csv --plot-traces counts.svg", STUDIES[1])).exits(0);
    folder.run("plot out.csv --out saved.svg --property reliable").exits(0);
    folder.run("plot out.csv --out saved_counts.svg --traces").exits(0);
    assert_contains(&folder.read("saved.svg"), "reliable");
    for name in ["counts.svg", "saved_counts.svg"] {
        assert_contains(&folder.read(name).to_lowercase(), "traces");
    }
    for (arguments, part) in [
        ("absent.csv --out a.svg", "absent.csv"),
        ("model.odds --out a.svg", "property"),
        ("out.csv --out a.svg --property other", "other"),
        ("out.csv --out out.csv", "input"),
    ] {
        folder.run(&format!("plot {arguments}")).fails_with(part);
    }
    assert!(!folder.path("a.svg").exists());
}

#[test]
fn scenarios_sweeps_and_declared_data_are_never_overwritten() {
    let data = "0,1\n1,2\n";
    let folder = Folder::new(format!("{MODEL}series s = csv(\"s.csv\", time: 1, value: 2)"));
    let folder = folder.with("s.csv", data).with("t.csv", data);
    folder.run(&format!("{} --out sweep.csv", STUDIES[1])).exits(0);
    for output in ["--out sweep.csv", "--log other.odds", "--data s=t.csv --out s.csv"] {
        folder.run(&format!("simulate model.odds {output}")).fails_with("cannot write");
    }
}

#[test]
fn a_run_without_an_answer_leaves_no_passing_junit_file() {
    let folder = Folder::new(MODEL).with("notes.txt", "mine");
    let no_mean = "--formula 'E=? [ at[0] INFINITY ]'";
    for (options, code) in [("--set p=2", 2), ("--set q=1", 2), (no_mean, 3)] {
        folder.run("check model.odds --junit a.xml").exits(0);
        assert_contains(&folder.read("a.xml"), "errors=\"0\"");
        folder.run(&format!("check model.odds --junit a.xml {options}")).exits(code);
        assert_contains(&folder.read("a.xml"), "errors=\"1\"");
    }
    folder.run("check absent.odds --junit notes.txt").exits(2);
    assert_eq!(folder.read("notes.txt"), "mine");
}

#[test]
fn trace_counts_are_plotted_at_the_precision_of_the_sweep() {
    let folder = Folder::new(MODEL);
    let sweep = format!("{} --formula 'P=? [ G[0, 2] up ]' --plot-traces a.svg", STUDIES[1]);
    for options in ["--relative 0.2", "--samples 50", "--half-width 0.04 --out out.csv"] {
        folder.run(&format!("{sweep} {options}")).exits(0);
    }
    folder.run("plot out.csv --traces --out saved.svg").exits(0);
    assert_contains(&folder.read("saved.svg"), "bayes ±0.04");
}
