//! Exhaustive checking against SPIN, on systems that are written for both.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

const ROUNDS: usize = 3;

struct System {
    name: &'static str,
    size: u32,
    property: &'static str,
    /// What suits SPIN best here: how to compile its verifier, and the sizes of its stack and its table.
    compiling: &'static [&'static str],
    searching: &'static [&'static str],
}

const fn system(name: &'static str, size: u32, searching: &'static [&'static str]) -> System {
    System { name, size, property: "safety", compiling: &["-DSAFETY"], searching }
}

const SYSTEMS: [System; 5] = [
    System { compiling: &["-DSAFETY", "-DBFS"], ..system("philosophers", 13, &["-w21"]) },
    System { property: "liveness", compiling: &[], ..system("philosophers", 13, &["-a", "-m3000000", "-w22"]) },
    system("filter_lock", 4, &["-m70000", "-w20"]),
    system("go_back_n", 5, &["-m4600000", "-w23"]),
    system("fischer", 7, &["-m2000", "-w22"]),
];

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub mebibytes: u64,
}

/// With what it printed. Absent if the program is missing.
pub fn cost(command: &mut Command) -> Option<(Cost, String)> {
    // On Linux a child starts with the peak memory of its parent, unless that is reset.
    _ = std::fs::write("/proc/self/clear_refs", "5");
    let started = Instant::now();
    let (mut child, mut out) = (command.stdout(Stdio::piped()).spawn().ok()?, String::new());
    child.stdout.take()?.read_to_string(&mut out).ok()?;
    let used = child.wait4().ok()?;
    assert!(used.status.success(), "{command:?}: {out}");
    Some((Cost { seconds: started.elapsed().as_secs_f64(), mebibytes: used.rusage.maxrss >> 20 }, out))
}

/// The costs of compiling and of searching, and the number of states.
fn spin(system: &System, model: &Path) -> Option<([Cost; 2], String)> {
    let folder = tempfile::tempdir().ok()?;
    let run = |program: &Path, arguments: &[&str]| cost(Command::new(program).args(arguments).current_dir(&folder));
    let (size, property) = (format!("-DN={}", system.size), format!("-D{}", system.property.to_uppercase()));
    let (writing, _) = run("spin".as_ref(), &[&size, &property, "-a", model.with_extension("pml").to_str()?])?;
    let (compiling, _) = run("gcc".as_ref(), &[&["-O2", "-w", "-o", "pan", "pan.c"], system.compiling].concat())?;
    let (searching, out) = run(&folder.path().join("pan"), system.searching)?;
    assert!(out.contains("errors: 0") && !out.contains("too small"), "{out}");
    let states = out.lines().find(|line| line.contains("states, stored"))?.split_whitespace().next()?;
    Some(([Cost { seconds: writing.seconds + compiling.seconds, ..compiling }, searching], states.to_owned()))
}

fn oddsmith(system: &System, model: &Path, threads: &str) -> (Cost, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oddsmith"));
    command.arg("check").arg(model).args(["--json", "--threads", threads, "--property", system.property]);
    let (cost, out) = cost(command.arg(format!("--set=N={}", system.size))).expect("the program runs");
    (cost, serde_json::from_str::<serde_json::Value>(&out).expect("it prints JSON")["results"][0]["states"].to_string())
}

pub fn race() {
    println!(
        "                              ------------ SPIN ------------  ------- oddsmith -------  - of SPIN's total -"
    );
    println!(
        "system        property         states  compile  search   MiB   states  1 thr  2 thr  MiB      1 thr   2 thr"
    );
    for system in &SYSTEMS {
        let model = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benches/speed/systems/{}.odds", system.name));
        let (mut best, mut states) = ([Cost { seconds: f64::INFINITY, mebibytes: 0 }; 4], Default::default());
        for _ in 0..ROUNDS {
            let Some(([compiling, searching], theirs)) = spin(system, &model) else {
                return println!("skipped: this needs `spin` and `gcc`");
            };
            let [(one, ours), (two, _)] = ["1", "2"].map(|threads| oddsmith(system, &model, threads));
            for (best, cost) in best.iter_mut().zip([compiling, searching, one, two]) {
                *best = if cost.seconds < best.seconds { cost } else { *best };
            }
            states = (theirs, ours);
        }
        let ([compiling, searching, one, two], (theirs, ours)) = (best.map(|cost| cost.seconds), states);
        print!(
            "{:12}  {:12}  {theirs:>9}  {compiling:7.2}  {searching:6.2}  {:4}",
            system.name, system.property, best[1].mebibytes
        );
        let ratios = [one, two].map(|seconds| seconds / (compiling + searching));
        println!("{ours:>9}  {one:5.2}  {two:5.2}  {:3}  {:9.2}  {:6.2}", best[3].mebibytes, ratios[0], ratios[1]);
    }
}
