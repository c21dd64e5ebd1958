//! Time and memory for a job, and for one ten times as large.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use crate::GRID;
use crate::spin::cost;

/// A plant with this many kinds of unit, each with its own modes, flow, guards and property.
fn plant(kinds: u64) -> String {
    (0..kinds).fold(String::new(), |mut text, kind| {
        let upstream = if kind == 0 { "true".to_owned() } else { format!("unit{}.level > 1", kind - 1) };
        _ = writeln!(
            text,
            "entity Unit{kind} {{
                var level = 5.0
                mode Filling {{ flow level' = if {upstream} {{ 1 }} else {{ 0.5 }}; when level >= 9 {{ goto Draining }} }}
                mode Draining {{ flow level' = -2; when level <= 2 {{ goto Filling }}; rate 0.1 {{ goto Stuck }} }}
                mode Stuck {{ after uniform(1, 2) {{ goto Draining }} }}
            }}
            instance unit{kind} = Unit{kind}()
            property full{kind} = P=? [ G[0, 100] unit{kind}.level < 10 ]"
        );
        text
    })
}

fn write(folder: &Path, name: &str, text: String) {
    std::fs::write(folder.join(name), text).expect("room for the file");
}

/// Writes what a job of this size needs, and gives its arguments.
type Job = fn(&Path, u64) -> String;

const JOBS: &[(&str, u64, Job)] = &[
    ("file, in kinds of entity", 50, |folder, kinds| {
        write(folder, "plant.odds", plant(kinds));
        "check plant.odds --samples=20".into()
    }),
    // With losses, every slot of the grid is blocked within weeks, and little happens after that.
    ("horizon, in days", 1000, |_, days| {
        format!(
            "check grid.odds --set=delivery=1 --samples=1 --formula 'P=? [ G[0, {days} * DAY] (demand > 500 -> F[0, 60] supply > -1e9) ]'"
        )
    }),
    ("simulated horizon, in days", 50, |_, days| {
        format!("simulate grid.odds --set=delivery=1 --until {} --out trace.csv", days * 1440)
    }),
    ("sweep, in points", 200, |_, points| {
        format!("sweep grid.odds --samples=2 --vary latency=0..1:{} --out sweep.csv --overwrite", 1.0 / points as f64)
    }),
    ("series, in rows", 200_000, |folder, rows| {
        let mut file = BufWriter::new(File::create(folder.join("load.csv")).expect("a file"));
        (0..=rows).try_for_each(|row| writeln!(file, "{row},{}", row % 97)).expect("room for the file");
        let series = "series load = csv(\"load.csv\", time: 1, value: 2)";
        write(folder, "load.odds", format!("{series}\nproperty low = P=? [ G[0, {rows}] load(time) < 100 ]"));
        "check load.odds --samples=1".into()
    }),
];

pub fn tenfold() {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::copy(GRID, folder.path().join("grid.odds")).expect("room for the file");
    println!("job                            size  seconds  peak MiB  ten times: seconds  peak MiB");
    for &(name, size, job) in JOBS {
        let [small, large] = [size, 10 * size].map(|size| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_oddsmith"));
            let arguments = shlex::split(&job(folder.path(), size)).expect("the quotes match");
            command.args(arguments).args(["--seed=1", "--threads=1"]).current_dir(&folder);
            let costs = (0..3).map(|_| cost(&mut command).expect("the program is built").0);
            costs.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("it ran")
        });
        println!(
            "{name:27} {size:7}  {:7.2}  {:8}  {:18.2}  {:8}",
            small.seconds, small.mebibytes, large.seconds, large.mebibytes
        );
    }
}
