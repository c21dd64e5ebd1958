//! A full disk, a closed pipe or a kill leaves no half-written result.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::program::{Folder, Run};
use crate::support::{assert_contains, entries};

const MODEL: &str = "\
param p = 0.5
var heads = 0
every 0.01 { if bernoulli(p) { heads += 1 } }
property many = P=? [ F[0, 5] heads > 250 ]
";
/// Past 1 KiB of a file, a write fails.
const DISK_FILLS: &str = "trap '' XFSZ; ulimit -f 1";
/// Past 1 KiB of a file, the program is killed.
const KILL_COMES: &str = "ulimit -c 0 -f 1";
const WRITERS: [&str; 4] = [
    "simulate model.odds --out old.svg",
    "simulate model.odds --log old.svg",
    "check model.odds --samples 5 --plot old.svg",
    "check model.odds --samples 5 --report old.svg",
];

#[test]
fn a_full_disk_keeps_the_earlier_file() {
    for command in WRITERS {
        let folder = Folder::new(MODEL).with("old.svg", "earlier");
        let run = folder.script(&format!("{DISK_FILLS}; oddsmith {command}")).exits(2);
        assert_contains(&run.err, "cannot write `old.svg`");
        assert_contains(&run.out, "seed");
        assert_eq!((folder.read("old.svg").as_str(), entries(&folder.path("")).len()), ("earlier", 2));
    }
}

#[test]
fn a_kill_in_mid_write_keeps_the_earlier_file() {
    for command in WRITERS {
        let folder = Folder::new(MODEL).with("old.svg", "earlier");
        assert_contains(&folder.script(&format!("{KILL_COMES}; oddsmith {command}; kill -l $?")).out, "XFSZ");
        assert_eq!(folder.read("old.svg"), "earlier");
    }
}

#[test]
fn a_sweep_on_a_full_disk_keeps_whole_rows_and_resumes() {
    let (folder, sweep) = (Folder::new(MODEL), "sweep model.odds --vary p=0.4..0.6:0.02 --samples 9 --seed 1 --out");
    folder.run(&format!("{sweep} whole.csv")).exits(0);
    let whole = folder.read("whole.csv");
    folder.script(&format!("{DISK_FILLS}; oddsmith {sweep} cut.csv")).fails_with("cannot write");
    let cut = folder.read("cut.csv");
    assert!(whole.starts_with(&cut) && cut.ends_with('\n') && cut.lines().count() > 1, "{cut}");
    folder.run(&format!("{sweep} cut.csv")).exits(0);
    assert_eq!(folder.read("cut.csv"), whole);
}

#[test]
fn an_output_that_is_sure_to_fail_is_reported_before_sampling() {
    let (folder, check) = (Folder::new(MODEL), "oddsmith check model.odds --report");
    folder.script(&format!("trap '' XFSZ; ulimit -f 0; {check} a.html")).fails_with("cannot write");
    folder.script(&format!("{check} {}.html", "a".repeat(300))).fails_with("cannot write");
    folder.script(&format!("{check} /dev/fd/99")).fails_with("cannot write");
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let folder = Folder::new(MODEL).with("old.svg", "earlier");
    fs::set_permissions(folder.path("old.svg"), Permissions::from_mode(0o600)).unwrap();
    folder.run(WRITERS[2]).exits(0);
    assert_contains(&folder.read("old.svg"), "</svg>");
    assert_eq!(fs::metadata(folder.path("old.svg")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn full_standard_output_is_an_error() {
    let run = Folder::new(MODEL).script("oddsmith check model.odds --samples 5 > /dev/full");
    run.fails_with("cannot write the results");
}

#[test]
fn a_closed_pipe_is_no_error_and_stops_no_file() {
    let folder = Folder::new(MODEL);
    for command in ["simulate model.odds --out /dev/stdout --log log.csv", "completions bash", "check --help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Run::from(folder.command(command).stdout(writer).output().unwrap()).exits(0).err, "");
    }
    assert_contains(&folder.read("log.csv"), "fired");
}
