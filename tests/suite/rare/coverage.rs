//! Measures how often the intervals of splitting hold the exact value.

use std::env;

use oddsmith::{Options, Precision};

use super::{exact, finds};

/// `BRP` may name the folder of that benchmark, `CASES` some cases, and `SEEDS`, `RELATIVE` and `THREADS` other figures.
#[test]
#[ignore = "takes hours"]
fn intervals_cover_over_many_seeds() {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse().expect("a number"));
    let (seeds, relative) = (number("SEEDS", 200.0), number("RELATIVE", 0.2));
    let cases = exact::cases().into_iter().chain(env::var_os("BRP").map(|folder| exact::brp(folder.into())));
    let mut worst = 1.0_f64;
    println!("| Case | Exact | Covered | Mean estimate over exact | Median events | Plain sampling's, over those |");
    for case in cases.filter(|case| env::var("CASES").map_or(true, |names| names.split(',').any(|it| it == case.name)))
    {
        let model = case.input.compile().unwrap();
        let threads = env::var("THREADS").ok().map(|text| text.parse().expect("a number"));
        let check = |precision, seed| {
            model.check(&Options { precision, threads, seed: Some(seed), ..Options::default() }).unwrap()
        };
        let precision = Precision { relative: Some(relative), ..Precision::default() };
        let mut reports: Vec<_> = (1..=seeds as u64).map(|seed| check(precision.clone(), seed)).collect();
        reports.sort_by_key(|report| report.events);
        let results = || reports.iter().map(|report| &report.results[0]);
        let covered = results().filter(|result| finds(result, case.chance)).count() as f64 / seeds;
        let ratio =
            results().filter_map(|it| it.splitting.as_ref()).map(|it| it.estimate).sum::<f64>() / seeds / case.chance;
        let plain = check(Precision { samples: Some(10_000), ..Precision::default() }, 1);
        let needed = (1.96 / relative).powi(2) / case.chance * plain.events as f64 / plain.traces as f64;
        let events = reports[reports.len() / 2].events as f64;
        println!(
            "| {} | {:.3e} | {covered:.3} | {ratio:.3} | {events:.1e} | {:.1e} |",
            case.name,
            case.chance,
            needed / events
        );
        worst = worst.min(covered);
    }
    assert!(worst >= 0.92, "{worst}");
}
