//! A sweep's file: it resumes to what an unbroken run writes, and takes no rows of another sweep.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use oddsmith::{Backend, Grid, Input, Options, unwatched};

use crate::program::Folder;
use crate::support::{assert_none, data, sampling};

const MODEL: &str = "\
import \"part.odds\"
param p = 0.5
param scale = 1.0
var heads = bernoulli(p)
property fair = P=? [ heads ]
property prize = E=? [ at[0] if heads { scale * load(0) * BONUS } else { 0 } ]
";
const PART: &str = "const BONUS = 2; series load = csv(\"load.csv\", time: 1, value: 2)";
const SWEEP: &str = "sweep model.odds --vary p=0.2,0.4,0.6 --samples 50 --out out.csv";
const FILES: [&str; 2] = ["out.csv", "out.csv.sweep"];

fn folder() -> Folder {
    Folder::new(MODEL).with("part.odds", PART).with("load.csv", "0,3\n1,4\n")
}

fn files(folder: &Folder) -> [String; 2] {
    FILES.map(|name| folder.read(name))
}

fn swept() -> Folder {
    let folder = folder();
    folder.run(&format!("{SWEEP} --seed 1")).exits(0);
    folder
}

#[track_caller]
fn assert_refused(folder: &Folder, command: &str, part: &str) {
    let before = files(folder);
    folder.run(command).fails_with(part);
    assert_eq!(files(folder), before);
}

/// Resumes a finished sweep from each pair of lengths that `cuts` gives for its table and its journal.
fn assert_resumes(seed: Option<u64>, cuts: impl Fn(&str, &str) -> Vec<[usize; 2]>) {
    let folder = Folder::new("param p = 0.5; var heads = bernoulli(p); property a = P=? [ heads ]");
    let project = Input { backend: Backend::Interpreted, ..Input::file(folder.path("model.odds")) }.load().unwrap();
    let grid = Grid { vary: vec!["p=0.3,0.6".parse().unwrap()], out: Some(folder.path("out.csv")), overwrite: false };
    let sweep = |seed| project.sweep(&grid, &Options { seed, ..sampling(20) }, unwatched).map(|sweep| sweep.table);
    let (table, whole) = (sweep(Some(1)).unwrap(), files(&folder));
    let complaint = |cut: [usize; 2]| {
        (0..2).for_each(|index| folder.write(FILES[index], &whole[index][..cut[index]]));
        match sweep(seed) {
            Ok(resumed) => (resumed != table || files(&folder) != whole).then(|| format!("{cut:?}: other rows")),
            Err(error) => Some(format!("{cut:?}: {error}")),
        }
    };
    assert_none(cuts(&whole[0], &whole[1]).into_iter().filter_map(complaint).take(5));
}

#[test]
fn a_table_cut_at_any_byte_resumes() {
    assert_resumes(Some(1), |table, journal| (0..=table.len()).map(|cut| [cut, journal.len()]).collect());
    // An emptied table starts afresh, and so draws a new seed.
    assert_resumes(None, |table, journal| (1..=table.len()).map(|cut| [cut, journal.len()]).collect());
}

/// What a kill leaves: the table has the rows of the journal's whole lines.
#[test]
fn a_kill_at_any_byte_of_the_journal_resumes() {
    let cuts = |table: &str, journal: &str, first: usize| {
        let rows =
            |cut: usize| table.split_inclusive('\n').take(journal[..cut].matches('\n').count()).map(str::len).sum();
        (first..=journal.len()).map(|cut| [rows(cut), cut]).collect()
    };
    assert_resumes(Some(1), |table, journal| cuts(table, journal, 0));
    assert_resumes(None, |table, journal| cuts(table, journal, journal.find('\n').unwrap() + 1));
}

/// What a power cut or a copy of a running sweep may leave: the table is ahead of the journal.
#[test]
fn a_journal_cut_after_its_header_resumes() {
    assert_resumes(None, |table, journal| {
        (journal.find('\n').unwrap() + 1..=journal.len()).map(|cut| [table.len(), cut]).collect()
    });
}

#[test]
fn a_killed_sweep_resumes_with_the_seed_that_it_drew() {
    let folder = folder();
    let sweep = "sweep model.odds --vary p=0..1:0.02 --samples 10000 --json";
    let mut child =
        folder.command(&format!("{sweep} --out out.csv --threads 2")).stdout(Stdio::null()).spawn().unwrap();
    let lines = || fs::read_to_string(folder.path("out.csv")).map_or(0, |table| table.lines().count());
    while lines() < 5 && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let resumed = folder.run(&format!("{sweep} --out out.csv --threads 1")).exits(0).json();
    assert!(resumed["resumed"].as_u64().unwrap() >= 2);
    let unbroken = folder.run(&format!("{sweep} --out whole.csv --seed {}", resumed["seed"])).exits(0);
    assert_eq!(folder.read("out.csv"), folder.read("whole.csv"));
    assert_eq!(resumed["results"], unbroken.results());
}

#[test]
fn a_time_limit_leaves_only_whole_points() {
    let folder = folder();
    let sweep = "sweep model.odds --vary p=1,0 --property fair --relative 0.1 --seed 1 --out out.csv --json";
    let report = folder.run(&format!("{sweep} --time-limit 0.3")).exits(3).json();
    assert_eq!(report["stopped"]["reason"], "time_limit");
    assert!(!folder.read("out.csv").contains("\n0,"), "a relative half-width is never met at a probability of 0");
    folder.run(&format!("{sweep} --time-limit 0.1")).exits(3);
}

#[test]
fn a_finished_sweep_samples_nothing_and_gives_the_same_answers() {
    let folder = Folder::new("param p = 0.5; var x = uniform(0, p); entity A { var y = 0.0 }");
    let formulas = "--formula 'P>=0.9 [ x < 0.1 ]' --formula 'Q(0.999)=? [ at[0] x ]' \
                    --formula 'Q(0.5)=? [ at[0] max(a.y for a in A) ]' --formula 'Q(0.5)=? [ at[0] min(a.y for a in A) ]'";
    let run = || folder.run(&format!("{SWEEP} --seed 1 {formulas} --json")).exits(1).json();
    let (first, before, second) = (run(), files(&folder), run());
    assert_eq!([&first["resumed"], &second["resumed"]], [0, 3]);
    assert_eq!((&first["results"], before), (&second["results"], files(&folder)));
}

#[test]
fn other_settings_are_refused() {
    let folder = swept().with("other.csv", "0,3\n1,5\n").with("more.odds", "property more = P=? [ !heads ]");
    for options in [
        "--set scale=2",
        "--confidence 0.9",
        "--tolerance 1e-6",
        "--bayes-factor 10",
        "--property fair",
        "--formula 'P=? [ heads ]'",
        "--vary scale=1",
        "--data load=other.csv",
        "more.odds",
    ] {
        assert_refused(&folder, &format!("{SWEEP} {options}"), "--overwrite");
    }
    assert_refused(&folder, &format!("{SWEEP} --seed 2"), "another seed");
    assert_refused(&folder, &SWEEP.replace("50", "51"), "other settings");
    assert_refused(&folder, &SWEEP.replace("0.4", "0.5"), "other settings");
}

#[test]
fn another_model_or_other_data_are_refused() {
    for (name, old, new) in [("model.odds", "1.0", "1.5"), ("part.odds", "= 2", "= 3"), ("load.csv", "0,3", "0,7")] {
        let folder = swept();
        folder.write(name, folder.read(name).replace(old, new));
        assert_refused(&folder, SWEEP, "another model");
    }
}

#[test]
fn an_edited_table_or_a_damaged_journal_is_refused() {
    let folder = swept();
    let [table, journal] = files(&folder);
    let without_a_row: String = table.split_inclusive('\n').filter(|line| !line.starts_with("0.2,fair")).collect();
    for edited in [table.replacen(",50,", ",51,", 1), format!("{table}my own note\n"), without_a_row] {
        folder.write("out.csv", edited);
        assert_refused(&folder, SWEEP, "changed");
    }
    folder.write("out.csv", &table);
    folder.write("out.csv.sweep", &journal[..20]);
    assert_refused(&folder, SWEEP, "damaged");
}

#[test]
fn only_overwrite_replaces_a_file() {
    let folder = folder().with("out.csv", "precious\n");
    folder.run(SWEEP).fails_with("--overwrite");
    assert_eq!(folder.read("out.csv"), "precious\n");
    folder.run(&format!("{SWEEP} --seed 2 --set scale=1000 --overwrite")).exits(0);
    assert_eq!(folder.run(&format!("{SWEEP} --seed 1 --overwrite --json")).json()["resumed"], 0);
    assert_eq!(files(&folder), files(&swept()));
}

#[test]
fn an_input_is_never_overwritten() {
    let folder = folder().with("more.odds", "// none").with("data.sweep", "0,3\n1,4\n");
    fs::hard_link(folder.path("load.csv"), folder.path("link.csv")).unwrap();
    for (out, options, input) in [
        ("./model.odds", "", "model.odds"),
        ("part.odds", "", "part.odds"),
        ("load.csv", "", "load.csv"),
        ("link.csv", "", "load.csv"),
        ("more.odds", "more.odds", "more.odds"),
        ("data", "--data load=data.sweep", "data.sweep"),
    ] {
        let before = folder.read(input);
        folder.run(&format!("sweep model.odds {options} --vary p=0.5 --overwrite --out {out}")).fails_with("input");
        assert_eq!(folder.read(input), before);
    }
}

/// `tests/stored` holds the first two points of this sweep as version 0.1.0 wrote them. Users have such files, so a
/// failure here is cured in the program, never by writing them anew.
#[test]
fn a_stored_sweep_resumes_and_plots() {
    let stored = |name: &str| fs::read_to_string(data("stored/0.1.0").join(name)).unwrap();
    let folder = ["load.csv", "out.csv", "out.csv.sweep"]
        .into_iter()
        .fold(Folder::new(stored("model.odds")), |folder, name| folder.with(name, stored(name)));
    folder.run("plot out.csv --out figure.svg").exits(0);
    let report = folder.run("sweep model.odds --vary p=0.7,0.8,0.9 --samples 200 --out out.csv --json").exits(0).json();
    assert_eq!([&report["seed"], &report["resumed"]], [1, 2]);
    let table = folder.read("out.csv");
    let added: Vec<_> = table.strip_prefix(&stored("out.csv")).unwrap().lines().collect();
    assert!(added.len() == 3 && added.iter().all(|row| row.starts_with("0.9,")), "{added:?}");
}
