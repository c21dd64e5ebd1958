//! Damaged input is answered or refused. It never panics, hangs or exhausts the memory.
//!
//! `ODDSMITH_MUTANTS` sets the number of damaged files for each reader.

use std::fs;
use std::path::PathBuf;

use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use crate::program::Folder;
use crate::support::{assert_none, data, entries};

const BRIEFLY: &str = "--seed 1 --threads 1 --time-limit 1 --max-steps 1e5 --max-memory 64";
const NUMBERS: [&str; 10] =
    ["0", "-1", "1", "2", "0.5", "1e308", "1e-320", "65536", "4294967296", "9223372036854775807"];
const STRAYS: [&str; 12] = ["\"", "(", "]", "{", "\n", "\r", ",", "-", "!", "é", "\0", "\u{feff}"];

/// Words, numbers and single marks.
fn pieces(text: &str) -> Vec<String> {
    let (letters, is_word) =
        (text.chars().collect::<Vec<_>>(), |letter: &char| letter.is_alphanumeric() || *letter == '_');
    letters.chunk_by(|a, b| is_word(a) && is_word(b)).map(String::from_iter).collect()
}

fn kind(piece: &str) -> [bool; 3] {
    [char::is_numeric, char::is_alphabetic, |first| "+-*/%^<>=&|".contains(first)].map(|test| piece.starts_with(test))
}

/// Most changes put like for like, which gets past the parser.
fn mutate(text: &str, random: &mut impl Rng) -> String {
    let code: String = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut pieces = pieces(&code);
    for _ in 0..random.random_range(1..=2) {
        let wanted = kind(["1", "1", "a", "a", "+", " "].choose(random).unwrap());
        let alike = |at: &usize| kind(&pieces[*at]) == wanted;
        let [Some(at), Some(other)] = [(); 2].map(|()| (0..pieces.len()).filter(alike).choose(random)) else {
            continue;
        };
        let line = |at: usize| at..(at..pieces.len()).find(|&end| pieces[end] == "\n").unwrap_or(at + 1);
        match random.random_range(0..8) {
            0 => pieces[at] = STRAYS.choose(random).unwrap().to_string(),
            1 => pieces[at].clear(),
            2 => _ = pieces.splice(line(at), pieces[line(other)].to_vec()),
            _ if wanted == kind("1") => pieces[at] = NUMBERS.choose(random).unwrap().to_string(),
            _ => pieces[at] = pieces[other].clone(),
        }
    }
    pieces.concat()
}

/// Mostly checks, which do the most with a model.
fn uses(files: &str) -> Vec<String> {
    let mut commands = vec![format!("check {files} --samples 2 --max-states 1e3 {BRIEFLY}"); 6];
    commands.push(format!("simulate {files} --until 5 --plot trace.svg {BRIEFLY}"));
    commands.extend(["smv", "dot"].map(|format| format!("export {files} --to {format}")));
    commands
}

/// Runs one of the `commands` among the samples, with a damaged copy of one of the `texts` as the file `name`.
fn assert_survives(texts: &[String], name: &str, commands: &[String]) {
    let folder = Folder::new("");
    for sample in entries(&data("samples")) {
        folder.write(&sample.file_name().unwrap().to_string_lossy(), fs::read(&sample).unwrap());
    }
    let (mutants, mut answered) = (std::env::var("ODDSMITH_MUTANTS").map_or(60, |count| count.parse().unwrap()), 0);
    assert_none((0..mutants).filter_map(|seed| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mutant = mutate(texts.choose(&mut random).unwrap(), &mut random);
        folder.write(name, &mutant);
        let command = commands.choose(&mut random).unwrap();
        let run = folder.run_capped(command);
        answered += u64::from(run.code != Some(2));
        (!matches!(run.code, Some(0..=3)) || run.err.contains("panicked"))
            .then(|| format!("mutant {seed}: `{command}` exits with {:?}: {}\n{mutant}", run.code, run.err))
    }));
    assert!(0 < answered && answered < mutants, "{answered} of {mutants} were answered");
}

/// The files with this ending, in and below these folders.
fn texts(folders: &[&str], ending: &str) -> Vec<String> {
    let below = |path: PathBuf| if path.is_dir() { entries(&path) } else { vec![path] };
    let files = folders.iter().flat_map(|folder| entries(&data(folder))).flat_map(below);
    let wanted = files.filter(|path| path.extension().is_some_and(|extension| extension == ending));
    wanted.map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn scenarios() {
    assert_survives(&texts(&["models"], "odds"), "model.odds", &uses("model.odds"));
}

#[test]
fn nets() {
    assert_survives(&texts(&["../scenarios"], "ipn"), "net.ipn", &uses("net.ipn"));
}

#[test]
fn prism_models() {
    assert_survives(&texts(&["samples"], "prism"), "queue.prism", &uses("queue.prism queue.props"));
}

#[test]
fn prism_properties() {
    assert_survives(&texts(&["samples"], "props"), "other.props", &uses("queue.prism other.props"));
}

#[test]
fn jani_models() {
    assert_survives(&texts(&["samples"], "jani"), "queue.jani", &uses("queue.jani"));
}

#[test]
fn formulas() {
    let formulas = [
        "P>=0.5 [ G[0, 4] forall c in Cell: (c.n > 1 -> F[0, 2] !alive(c)) ]",
        "P=? [ (n < 3 U[1, 5] n == 3) && X (sum(c.n for c in Cell) <= 2 * n) ]",
        "Q(0.9)=? [ integral[0, 3] n ^ 2 / (1 + count(Cell)) ]",
        "LTL [ G (n == 1 -> F[0, 3] n % 2 == 0) ]",
        "CTL [ AG EF[1, 4] E(n < 2 U n == 2) ]",
    ];
    let texts = formulas.map(|formula| format!("property p = {formula}\n"));
    assert_survives(&texts, "model.odds", &uses("cells.odds model.odds"));
}

#[test]
fn series() {
    assert_survives(&texts(&["samples"], "csv"), "load.csv", &uses("load.odds"));
}

#[test]
fn sweep_tables() {
    let texts = ["stored/0.1.0/out.csv", "../results/network.csv"].map(|file| fs::read_to_string(data(file)).unwrap());
    assert_survives(&texts, "sweep.csv", &["plot sweep.csv --out sweep.svg".into()]);
}
