//! The points and rows of `oddsmith sweep`.

use oddsmith::{Backend, Grid, Input, Vary, unwatched};
use serde_json::json;

use crate::program::{Folder, assert_covers, list};
use crate::support::{assert_contains, assert_none, sampling};

const COIN: &str = "\
param p = 0.5
param tosses = 1
var heads = binomial(tosses, p)
property all = P=? [ heads == tosses ]
property mean = E=? [ at[0] heads ]
";

/// A param in each kind of place where a compiler might fold its value away.
const PLANT: &str = "\
enum Policy { Eager, Lazy }
param size = 2
param enabled = true
param policy = Policy.Eager
param power = 1.0
param gain = 1.0
param period = 0.1
param horizon = 2.0
param bound = 0.5
param delivery = 0.5
param latency = 0.5
param capacity = 3
param weights = [1.0, 2.0]
param share = 0.5
param level = 0.5
const TWICE = 2 * size
var slots = [1; TWICE]
var x = 0.5
var heard = 0
var stage: 0..=size = 0
flow x' = gain * (1 - x ^ power) + gain * time
channel news { delivery: delivery, latency: latency, capacity: capacity }
entity Node(k: int) {
    every period { if enabled { send news } }
    on news { heard += if policy == Policy.Eager { sum(slots) } else { k } }
    rate gain * x { choose { share => { stage = min(stage + 1, size) }, else => { x += weights[1] / 10 } } }
}
instance node[i in 0..size] = Node(i)
property told = P=? [ F[0, horizon] heard > 6 ]
property low = P>=bound [ G[0, horizon] x < 2 + gain ]
property total = E=? [ integral[0, horizon] x * gain + stage + heard ^ power ]
property ties = E=? [ at[0.3] sent(news) ]
property tail = Q(level)=? [ max[0, horizon] x ]
";

#[test]
fn lists_and_ranges_include_both_ends() {
    for (text, values) in [
        ("1,0.99,0.9", "1 0.99 0.9"),
        ("0..2:0.5", "0 0.5 1 1.5 2"),
        ("0.1..0.7:0.2", "0.1 0.3 0.5 0.7"),
        ("1..0.7:0.1", "1 0.9 0.8 0.7"),
        ("-0.2..0.1:0.1", "-0.2 -0.1 0 0.1"),
        ("0..1:0.4", "0 0.4 0.8 1"),
        ("1..3, 10", "1 2 3 10"),
        ("2..2", "2"),
        ("[1,2],[3,4]", "[1,2] [3,4]"),
    ] {
        assert_eq!(format!("x={text}").parse::<Vary>().unwrap().values.join(" "), values);
    }
}

#[test]
fn a_grid_has_a_row_for_each_point_and_property() {
    let folder = Folder::new(COIN);
    let options = "--vary p=0.2,0.9 --vary tosses=1..3 --seed 1 --samples 2000 --confidence 0.9999";
    let results = folder.run(&format!("sweep model.odds {options} --out out.csv --json")).exits(0).results();
    let table = folder.read("out.csv");
    let (mut lines, mut results) = (table.lines(), list(&results).iter());
    assert_eq!(lines.next(), Some("p,tosses,property,estimate,lower,upper,verdict,samples,successes"));
    for (p, tosses) in [0.2_f64, 0.9].into_iter().flat_map(|p| [(p, 1), (p, 2), (p, 3)]) {
        for (property, exact) in [("all", p.powi(tosses)), ("mean", p * f64::from(tosses))] {
            let (cells, result) = (lines.next().unwrap().split(',').collect::<Vec<_>>(), results.next().unwrap());
            assert_eq!(cells[..3], [&p.to_string(), &tosses.to_string(), property]);
            for (cell, field) in cells[3..6].iter().zip(["estimate", "lower", "upper"]) {
                assert_eq!(result[field], cell.parse::<f64>().unwrap());
            }
            assert_covers(result, exact);
        }
    }
    assert_eq!(lines.next(), None);
}

#[test]
fn every_row_is_what_a_check_with_its_params_gives() {
    let mut complaints = Vec::new();
    for text in [
        "size=1,2,3,1",
        "enabled=true,false,true",
        "policy=Policy.Lazy,Policy.Eager",
        "power=0,1,2,0.5,3",
        "gain=0,1,2,0.5,0",
        "period=0.1,0.15,0.3,1",
        "horizon=0,1,2",
        "bound=0,0.1,0.99,1",
        "delivery=1,0,0.5,1",
        "latency=0,0.1,0.2,0",
        "capacity=1,2,50",
        "weights=[1.0,2.0],[1.0,0.0],[0.0,5.0]",
        "share=0,1,0.5",
        "level=0.5,0.9",
    ] {
        let (input, vary) = (Input::text(PLANT), text.parse::<Vary>().unwrap());
        let grid = Grid { vary: vec![vary.clone()], ..Grid::default() };
        let rows = input.load().unwrap().sweep(&grid, &sampling(40), unwatched).unwrap().table.results;
        assert_eq!(rows.len(), 5 * vary.values.len());
        for (value, rows) in vary.values.iter().zip(rows.chunks(5)) {
            let input = Input { backend: Backend::Interpreted, ..input.clone() }.set(&vary.name, value);
            let report = input.compile().unwrap().check(&sampling(40)).unwrap();
            for (row, result) in rows.iter().zip(report.results).filter(|(row, result)| row.result != *result) {
                complaints.push(format!("{}={value}\nsweep: {:?}\ncheck: {result:?}", vary.name, row.result));
            }
        }
    }
    assert_none(complaints);
}

#[test]
fn hundreds_of_tiny_points_do_not_depend_on_threads() {
    let folder = Folder::new(COIN);
    let [one, many] = [1, 5].map(|threads| {
        let options = format!("--seed 3 --property all --half-width 0.1 --threads {threads} --overwrite");
        folder.run(&format!("sweep model.odds --vary p=0..1:0.01 --vary tosses=0..2 --out out.csv {options}")).exits(0);
        folder.read("out.csv")
    });
    assert_eq!(one, many);
    assert_eq!(one.lines().count(), 1 + 303);
    let check =
        folder.run("check model.odds --set p=0.83,tosses=2 --seed 3 --property all --half-width 0.1 --json").results();
    let row = one.lines().find(|line| line.starts_with("0.83,2,")).unwrap();
    assert!(row.ends_with(&format!(",{},{}", check[0]["samples"], check[0]["successes"])), "{row}\n{check}");
}

#[test]
fn a_fault_names_its_point_and_keeps_the_rows_before_it() {
    let folder = Folder::new("param n = 0; var x = uniform_int(1, 6) / (40 - n); property p = P=? [ x > 0.1 ]");
    for threads in [1, 4] {
        let options = format!("--seed 1 --samples 10 --threads {threads} --overwrite");
        let run = folder.run(&format!("sweep model.odds --vary n=0..80 --out out.csv {options}")).exits(2);
        assert_contains(run.replay_options(), "--set n=40");
        assert_contains(&folder.run(&format!("simulate model.odds {}", run.replay_options())).exits(2).err, "zero");
        assert_eq!(folder.read("out.csv").lines().count(), 1 + 40);
    }
}

#[test]
fn the_exit_code_is_that_of_the_worst_row() {
    let folder = Folder::new(COIN);
    for (values, code, verdicts) in [
        ("0.8,0.9", 0, json!(["holds", "holds"])),
        ("0.5,0.9", 3, json!(["undecided", "holds"])),
        ("0.1,0.5,0.9", 1, json!(["violated", "undecided", "holds"])),
    ] {
        let options = "--formula 'P>=0.5 [ heads == 1 ]' --seed 1 --half-width 0.1 --json";
        let results = folder.run(&format!("sweep model.odds --vary p={values} {options}")).exits(code).results();
        assert_eq!(json!(list(&results).iter().map(|row| &row["verdict"]).collect::<Vec<_>>()), verdicts);
    }
}

#[test]
fn bad_grids_are_refused_before_a_file_is_written() {
    let folder = Folder::new(COIN);
    for (options, part) in [
        ("--vary toses=1,2", "tosses"),
        ("--vary p", "NAME="),
        ("--vary p=", "no values"),
        ("--vary p=0.1..0.9", "step"),
        ("--vary p=0..1:0", "step"),
        ("--vary p=0..x:1", "not a number"),
        ("--vary p=0.1 --vary p=0.2", "twice"),
        ("--vary p=0.1 --set p=0.2", "both set and varied"),
        ("--vary p=0.1,tosses=2", "its own --vary"),
        ("--vary p=0..1:0.0001 --vary tosses=1..1000", "at most"),
        ("--vary tosses=1.5,2", "tosses"),
    ] {
        folder.run(&format!("sweep model.odds --out out.csv {options}")).fails_with(part);
        assert!(!folder.path("out.csv").exists(), "{options}");
    }
}

/// Else the mistake shows only after hours, and the corrected command cannot resume the file.
#[test]
fn a_mistyped_later_value_is_refused_before_sampling() {
    let folder = Folder::new(COIN);
    for vary in ["p=0.1,0.2,O.3", "tosses=1,2,2.5"] {
        folder.run(&format!("sweep model.odds --vary {vary} --samples 10 --out out.csv")).exits(2);
        assert!(!folder.path("out.csv").exists(), "{vary}");
    }
}
