//! Input past a stated limit is refused briefly, within a cap on memory and time.

use std::fs::File;

use crate::oversized::{deep, nest};
use crate::program::Folder;
use crate::support::{assert_none, data};

const PROPERTY: &str = "\nproperty p = P=? [ true ]";

fn complaint(folder: &Folder, file: &str, part: &str) -> Option<String> {
    let run = folder.run_capped(&format!("check {file} --samples 1 --threads 1"));
    let is_refused = run.code == Some(2) && run.err.contains(part) && run.err.len() < 2000;
    (!is_refused).then(|| format!("{file}, expected {part:?}: exit code {:?}\n{:.2000}", run.code, run.err))
}

fn assert_refused<'a>(file: &str, cases: impl IntoIterator<Item = (String, &'a str)>) {
    assert_none(cases.into_iter().filter_map(|(text, part)| complaint(&Folder::new("").with(file, text), file, part)));
}

#[test]
fn files_that_are_too_large() {
    let folder = Folder::new(format!("series s = csv(\"huge.csv\", time: 1, value: 2){PROPERTY}"));
    for name in ["huge.odds", "huge.ipn", "huge.prism", "huge.jani", "huge.csv"] {
        File::create(folder.path(name)).unwrap().set_len(3 << 30).unwrap();
    }
    let limits = [("huge.odds", 16), ("huge.ipn", 16), ("huge.prism", 16), ("huge.jani", 256), ("model.odds", 1024)];
    assert_none(limits.into_iter().filter_map(|(file, limit)| complaint(&folder, file, &format!("than {limit} MiB"))));
}

#[test]
fn too_many_imports() {
    let link = |folder: Folder, i| folder.with(&format!("{i}.odds"), format!("import \"{}.odds\"", i + 1));
    assert_none(complaint(&(0..1001).fold(Folder::new(""), link), "0.odds", "at most 1000 files"));
}

#[test]
fn a_cycle_of_imports_through_a_link_is_read_once() {
    let folder = Folder::new(format!("import \"again/model.odds\"{PROPERTY}"));
    std::os::unix::fs::symlink(".", folder.path("again")).unwrap();
    folder.run_capped("check model.odds --samples 1 --threads 1").exits(0);
}

#[test]
fn deep_scenarios() {
    assert_refused("model.odds", deep(30_000).into_iter().map(|(_, text)| (text, "error: ")));
}

#[test]
fn large_scenarios() {
    let repeated = |line: fn(usize) -> String, count| (0..count).map(line).collect::<String>();
    let cases = [
        ("var x = [0; 10_000_001]".into(), "an array cannot have"),
        ("const x = [[0; 10_000]; 10_000]".into(), "an array cannot have"),
        ("var x = [i for i in 0..1_000_000_000_000]".into(), "this range has"),
        ("entity E {}; instance e[i in 0..1_000_000_000] = E()".into(), "this range has"),
        ("entity E { var a = [0; 1_000_000] }; instance e[i in 0..1_000_000] = E()".into(), "more than 2 GiB"),
        (repeated(|i| format!("var x{i} = [0; 10_000_000]\n"), 100), "more than 2 GiB"),
        (repeated(|i| format!("const x{i} = [0; 10_000_000]\n"), 100), "50000000 values"),
        ("const c = sum(i for i in 0..1_000_000_000_000)".into(), "too long to compute"),
        (format!("var x = [{}]", "1,".repeat(1_000_001)), "1000000 parts"),
        ("var x = 0; property q = P=? [ forall i in 0..1_000_000_000: F[0, 1] x == i ]".into(), "this range has"),
        ("property q = P=? [ F[0, 1e301] true ]".into(), "not a time bound"),
        (format!("var {0}a = 0; var x = {0}b", "é".repeat(500_000)), "nothing called"),
    ];
    assert_refused("model.odds", cases.map(|(text, part): (String, _)| (text + PROPERTY, part)));
}

#[test]
fn nets() {
    let net = |places: &str, guard: &str| {
        format!("VARIABLES\nplaces: p {places}\ninputs: a\nINITIALLY\np;\nTRANSITIONS\nt: p & {guard} -> X !p;")
    };
    let places: String = (0..10_000).map(|i| format!(", p{i}")).collect();
    assert_refused("model.ipn", [(net("", &nest("(", "a", ")", 30_000)), "2000 deep"), (net(&places, "a"), "10000")]);
}

#[test]
fn prism_models() {
    let model =
        |formulas: &str, guard: &str| format!("dtmc {formulas} module m x: bool; [] {guard} -> true; endmodule");
    let cases = [
        (model("", &nest("(", "x", ")", 30_000)), "2000 deep"),
        (model("formula a = b; formula b = a;", "a"), "through itself"),
    ];
    assert_refused("model.prism", cases);
}

#[test]
fn jani_models() {
    let model = std::fs::read_to_string(data("samples/queue.jani")).unwrap();
    let server = r#", {"automaton": "server"}"#;
    let cases = [
        ("[".repeat(1_000_000), "20000 deep"),
        (model.replace(r#""length": 4"#, r#""length": 1000000000000"#), "4000000 parts"),
        (model.replace(server, &server.repeat(2000)), "2000 automata"),
    ];
    assert_refused("model.jani", cases);
}
