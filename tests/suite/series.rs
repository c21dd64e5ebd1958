//! Series as scenarios and the command line use them. Their values are checked in `tests/models/series`.

use crate::program::{Folder, Run, number};
use crate::support::assert_contains;

const LOAD: &str = "time,kw\n0,2\n1,6\n3,0\n4,4\n";

fn folder(options: &str, rest: &str) -> Folder {
    Folder::new(format!("series load = csv(\"load.csv\", time: \"time\", value: \"kw\"{options})\n{rest}"))
        .with("load.csv", LOAD)
}

fn measure(folder: &Folder, measure: &str, options: &str) -> Run {
    folder.run(&format!("check model.odds --seed 1 --json --formula 'E=? [ {measure} ]' {options}"))
}

#[track_caller]
fn value(run: Run) -> f64 {
    number(&run.exits(0).results()[0]["estimate"])
}

#[test]
fn reading_outside_the_data_is_a_fault() {
    for (options, rest, question, time) in [
        ("", "", "at[5.5] load(time)", "5.5"),
        ("", "", "at[1] load(time - 1.5)", "1"),
        ("", "", "integral[0, 6] load(time)", "5"),
        ("", "", "max[0, 6] load(2 - time)", "2"),
        (", interpolate: \"linear\"", "", "max[0, 4.5] load(time)", "4"),
        ("", "var x = 0.0; flow x' = load(time)", "at[6] x", "5"),
        ("", "var x = 0; when load(time) > 9 { x = 9 }", "at[6] x", "5"),
        ("", "var x = 0; rate load(time) { x += 1 }", "at[6] x", "5"),
        ("", "var x = 0.0; after 2 { x = load(7) }", "at[3] x", "2"),
    ] {
        let run = measure(&folder(options, rest), question, "").exits(2);
        for part in ["load", &format!("at time {time}"), "--seed 1 --trace 0"] {
            assert_contains(&run.err, part);
        }
    }
}

#[test]
fn flows_guards_and_rates_may_read_up_to_the_final_instant() {
    let rest =
        "var x = 0.0; var n = 0; flow x' = load(time); when load(time) > 9 { x = 0 }; rate load(time) { n += 1 }";
    for (options, end, area) in [("", 5, 18.0), (", interpolate: \"linear\"", 4, 12.0)] {
        let folder = folder(options, rest);
        assert!((value(measure(&folder, &format!("at[{end}] x"), "--samples 50")) - area).abs() < 1e-9);
        folder.run(&format!("simulate model.odds --seed 1 --until {end} --show 'load(time)'")).exits(0);
    }
}

#[test]
fn data_names_another_file_relative_to_the_working_folder() {
    let scenario =
        "series load = csv(\"absent.csv\", time: \"time\", value: \"kw\"); property p = E=? [ at[0] load(1) ]";
    let folder = Folder::new("import \"parts/plant.odds\"").with("parts/plant.odds", scenario);
    let folder = folder.with("other.csv", "KW;Time\r\n1,5;0\r\n2,5;1\r\n").with("parts/other.csv", LOAD);
    for file in ["model.odds", "parts/plant.odds"] {
        assert_eq!(value(folder.run(&format!("check {file} --json --data load=other.csv"))), 2.5);
    }
    folder.run("check model.odds").fails_with("absent.csv");
    folder.run("check model.odds --data load=missing.csv").fails_with("missing.csv");
    folder.run("check model.odds --data load=other.csv --data lode=other.csv").fails_with("lode");
}

#[test]
fn a_doubtful_file_gets_the_line_and_a_cure_that_works() {
    let autumn = "2024-10-27 01:30,1\n2024-10-27 02:30,2\n2024-10-27 02:30,3\n2024-10-27 03:30,4";
    for (rows, options, line, cure, area) in [
        ("0,1\n1,\n2,3\n3,5", "", 3, "missing: \"skip\"", 5.0),
        ("01/02/2024,1\n02/02/2024,2\n03/02/2024,3", ", unit: \"day\"", 2, "dates: \"day-first\"", 6.0),
        ("00:00,1\n01:30,3\n03:00,9", "", 2, "unit: \"h\"", 6.0),
        (autumn, ", unit: \"h\"", 4, "zone: \"Europe/Berlin\"", 6.0),
    ] {
        let ask = |options: &str| {
            measure(
                &folder(options, "").with("load.csv", format!("time,kw\n{rows}\n")),
                "integral[0, 3] load(time)",
                "",
            )
        };
        let refusal = ask(options).exits(2).err;
        assert_contains(&refusal, "load.csv");
        assert!(
            refusal.contains(&format!("line {line}")) || refusal.contains(&format!("load.csv:{line}")),
            "{refusal}"
        );
        assert_contains(&refusal, cure.split(' ').next().unwrap());
        assert_eq!(value(ask(&format!("{options}, {cure}"))), area);
    }
}

#[test]
fn mistakes_in_the_scenario_are_refused() {
    for (options, question, part) in [
        (", interpolate: \"cubic\"", "at[0] load(0)", "linear"),
        (", repaet: true", "at[0] load(0)", "repeat"),
        (", unit: \"week\"", "at[0] load(0)", "day"),
        ("", "at[0] load", "load("),
        ("", "at[0] load(0, 1)", "takes 1 value"),
        ("", "at[0] load(true)", "bool"),
    ] {
        measure(&folder(options, ""), question, "").fails_with(part);
    }
    measure(&folder("", "").with("load.csv", "time,mw\n0,1\n1,2\n"), "at[0] load(0)", "").fails_with("mw");
}

#[test]
fn no_row_of_a_long_series_is_stepped_over() {
    let rows: String =
        (0..20_000).map(|row| format!("{row},{}\n", if row == 12_345 { 1000 } else { row % 2 })).collect();
    let folder = folder("", "var x = 1.0; flow x' = load(time) / x").with("load.csv", format!("time,kw\n{rows}"));
    assert_eq!(value(measure(&folder, "max[0, 20000] load(time)", "")), 1000.0);
    assert!((value(measure(&folder, "at[20000] (x * x - 1) / 2", "")) - 10_999.0).abs() < 0.01);
}

#[test]
fn a_skipped_row_leaves_the_period_as_it_is() {
    for (rows, total) in [("0,1\n1,2\n2,4\n3,", 22.0), ("0,1\n1,2\n2,\n3,4", 18.0), ("0,\n1,1\n2,2\n3,4", 22.0)] {
        let folder = folder(", missing: \"skip\", repeat: true", "").with("load.csv", format!("time,kw\n{rows}"));
        assert_eq!(value(measure(&folder, "integral[0, 8] load(time)", "")), total, "{rows}");
    }
}
