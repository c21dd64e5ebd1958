//! The MAPK cascade of Huang and Ferrell against the rebop crate, with its reactions put together at run time.
//!
//! `MAPK` names the cascade's PRISM file.

use oddsmith::Input;
use rebop::gillespie::{Gillespie, Rate};

use crate::{check, compile, race};

const AMOUNT: isize = 4;
/// Each kind of molecule that is no complex, with its first amount.
const SPECIES: [(&str, isize); 12] = [
    ("e1", 1),
    ("e2", 1),
    ("kptase", 1),
    ("kkptase", 1),
    ("k", AMOUNT),
    ("kp", 0),
    ("kpp", 0),
    ("kk", AMOUNT),
    ("kkp", 0),
    ("kkpp", 0),
    ("kkk", AMOUNT),
    ("kkkp", 0),
];
/// A substrate, the enzyme that binds it, and the product.
const CATALYSES: [[&str; 3]; 10] = [
    ["kkk", "e1", "kkkp"],
    ["kkkp", "e2", "kkk"],
    ["kk", "kkkp", "kkp"],
    ["kkp", "kkptase", "kk"],
    ["kkp", "kkkp", "kkpp"],
    ["kkpp", "kkptase", "kkp"],
    ["k", "kkpp", "kp"],
    ["kp", "kptase", "k"],
    ["kp", "kkpp", "kpp"],
    ["kpp", "kptase", "kp"],
];
/// After the complexes comes a count of the reactions in which `kkpp` is the enzyme.
const COUNTER: usize = SPECIES.len() + CATALYSES.len();

/// The mean of that count at time 30.
fn reactions(paths: u64, is_sparse: bool) -> f64 {
    let first: [isize; COUNTER + 1] = std::array::from_fn(|at| SPECIES.get(at).map_or(0, |species| species.1));
    let mut system = Gillespie::new_with_seed(first, is_sparse, 1);
    for (complex, names) in (SPECIES.len()..).zip(CATALYSES) {
        let [substrate, enzyme, product] =
            names.map(|name| SPECIES.iter().position(|species| species.0 == name).expect("it is listed"));
        let mut add = |rate: f64, from: &[usize], to: &[usize]| {
            let (mut taken, mut change) = ([0; COUNTER + 1], [0; COUNTER + 1]);
            from.iter().for_each(|&species| (taken[species], change[species]) = (1, -1));
            to.iter().for_each(|&species| change[species] = 1);
            change[COUNTER] = (names[1] == "kkpp").into();
            system.add_reaction(Rate::lma(rate, taken), change);
        };
        add(1.0 / AMOUNT as f64, &[substrate, enzyme], &[complex]);
        add(150.0, &[complex], &[substrate, enzyme]);
        add(150.0, &[complex], &[product, enzyme]);
    }
    let path = |_| {
        system.set_species(first);
        system.set_time(0.0);
        system.advance_until(30.0);
        system.get_species(COUNTER) as f64
    };
    (0..paths).map(path).sum::<f64>() / paths as f64
}

pub fn against_rebop() {
    let Some(file) = std::env::var_os("MAPK") else { return println!("skipped: this needs `MAPK`") };
    let model = compile(Input::file(file).set("N", AMOUNT).formula(r#"R{"reactions"}=? [ C<=30 ]"#));
    println!("  paths  rebop's form  paths/s  oddsmith, paths/s  ratio  rebop's mean  ours");
    for (paths, is_sparse) in [(2_000, true), (50_000, true), (2_000, false)] {
        let (mut mean, mut their_mean) = (0.0, 0.0);
        let ours = || mean = check(&model, paths, 1).results[0].estimate.expect("a mean");
        let (ours, theirs) = race(ours, || their_mean = reactions(paths, is_sparse));
        let (form, [speed, their_speed]) =
            (if is_sparse { "sparse" } else { "dense" }, [ours, theirs].map(|it| paths as f64 / it));
        println!(
            "{paths:7}  {form:12}  {their_speed:7.0}  {speed:17.0}  {:5.2}  {their_mean:12.2}  {mean:.2}",
            theirs / ours
        );
    }
}
