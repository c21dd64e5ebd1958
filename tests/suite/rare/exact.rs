//! The models of `tests/rare`, with their chances from closed forms and from naive recursions.

use std::path::PathBuf;

use oddsmith::Input;
use statrs::distribution::{Binomial, Continuous, ContinuousCDF, Discrete, DiscreteCDF, Normal, Poisson};

use crate::support::data;

pub struct Case {
    pub name: &'static str,
    pub input: Input,
    /// That of the rare outcome.
    pub chance: f64,
}

pub fn model(file: &str) -> Input {
    Input::file(data("rare").join(file))
}

/// Gambler's ruin, from one above the bottom.
pub fn overflow(limit: i32) -> f64 {
    2.0 / (3f64.powi(limit) - 1.0)
}

pub fn burst(many: u64) -> f64 {
    Poisson::new(5.0).unwrap().sf(many - 1)
}

/// That `x = keep * x + normal(0, 1)` from 0 reaches `top` or, with `both`, `-top` within so many steps.
fn walk(keep: f64, top: f64, both: bool, steps: usize) -> f64 {
    let (normal, bottom, cells) = (Normal::standard(), if both { -top } else { -30.0 }, 900);
    let width = (top - bottom) / f64::from(cells);
    let points: Vec<_> = (0..cells).map(|cell| bottom + width * (f64::from(cell) + 0.5)).collect();
    let leaves = |from: f64| normal.sf(top - keep * from) + if both { normal.cdf(bottom - keep * from) } else { 0.0 };
    let moves = |from: f64| points.iter().map(|to| width * normal.pdf(to - keep * from)).collect::<Vec<_>>();
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (table, mut chances) =
        (Vec::from_iter(points.iter().map(|&from| (leaves(from), moves(from)))), vec![0.0; points.len()]);
    for _ in 1..steps {
        chances = table.iter().map(|(leaves, moves)| leaves + dot(moves, &chances)).collect();
    }
    leaves(0.0) + dot(&moves(0.0), &chances)
}

/// That the second queue reaches `LIMIT` before both are empty, by Gauss-Seidel sweeps.
fn tandem<const LIMIT: usize>(first_rate: f64, second_rate: f64) -> f64 {
    let mut chances = [[0.0; LIMIT]; 81];
    for _ in 0..3000 {
        for (first, second) in (0..=80).flat_map(|first| (0..LIMIT).rev().map(move |second| (first, second))) {
            let moves = [
                (first < 80).then(|| (1.0, chances[first + 1][second])),
                (first > 0).then(|| (first_rate, chances[first - 1].get(second + 1).copied().unwrap_or(1.0))),
                (second > 0).then(|| (second_rate, chances[first][second - 1])),
            ];
            let (sum, total) =
                moves.into_iter().flatten().fold((0.0, 0.0), |(a, b), (rate, to)| (a + rate * to, b + rate));
            chances[first][second] = if first + second > 0 { sum / total } else { 0.0 };
        }
    }
    chances[1][0]
}

/// That five of eight pumps are down at once within 100, by small steps of the forward equation.
fn redundancy() -> f64 {
    let (mut chances, step) = ([1.0, 0.0, 0.0, 0.0, 0.0, 0.0], 0.002);
    for _ in 0..50_000 {
        let old = chances;
        for down in 0..5 {
            let (worse, better) = (step * old[down] * (8 - down) as f64 / 200.0, step * old[down] * down as f64);
            chances[down] -= worse + better;
            chances[down + 1] += worse;
            chances[down.saturating_sub(1)] += better;
        }
    }
    chances[5]
}

/// That a queue holds 20 by time 20, if it is served only while one of three feeds is up. By uniformisation.
fn feeds() -> f64 {
    let (mut chances, pace, mut total) = ([[0.0; 4]; 21], 4.5, 0.0);
    chances[0][0] = 1.0;
    for steps in 0..250 {
        total += Poisson::new(20.0 * pace).unwrap().pmf(steps) * chances[20].iter().sum::<f64>();
        let old = chances;
        for (waiting, down) in (0..20).flat_map(|waiting| (0..4).map(move |down| (waiting, down))) {
            let moves = [
                Some((1.0, waiting + 1, down)),
                (waiting > 0 && down < 3).then(|| (3.0, waiting - 1, down)),
                (down < 3).then(|| (1e-3 * (3 - down) as f64, waiting, down + 1)),
                (down > 0).then(|| (0.1 * down as f64, waiting, down - 1)),
            ];
            for (rate, to_waiting, to_down) in moves.into_iter().flatten() {
                chances[waiting][down] -= old[waiting][down] * rate / pace;
                chances[to_waiting][to_down] += old[waiting][down] * rate / pace;
            }
        }
    }
    total
}

/// That one of three sensors loses seven beats in a row among the 37 after its first.
fn heartbeat() -> f64 {
    let mut runs = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    for _ in 0..37 {
        let old = runs;
        runs =
            std::array::from_fn(|run| if run == 0 { 0.97 * old[..7].iter().sum::<f64>() } else { 0.03 * old[run - 1] });
        runs[7] += old[7];
    }
    3.0 * runs[7]
}

pub fn cases() -> Vec<Case> {
    let queues = |first: u32, second: u32, limit: u32| {
        let formula = format!("P=? [ first + second > 0 U second >= {limit} ]");
        model("tandem.prism").set("first_rate", first).set("second_rate", second).formula(formula)
    };
    let coins = model("coins.prism").formula("P=? [ F tossed = 50 & heads >= 45 ]");
    let all = [
        ("overflow", model("overflow.odds"), overflow(20)),
        ("sum_by_then", model("gaussian_sum.odds").property("by_then"), walk(1.0, 42.0, false, 50)),
        ("sum_at_end", model("gaussian_sum.odds").property("at_the_end"), Normal::standard().sf(42.0 / 50f64.sqrt())),
        ("burst", model("burst.odds"), burst(24)),
        ("coins", coins, Binomial::new(0.5, 50).unwrap().sf(44)),
        ("tandem", queues(2, 3, 20), tandem::<20>(2.0, 3.0)),
        ("ruin", model("ruin.odds"), 0.5 * (-20f64).exp()),
        ("drift", model("drift.odds"), walk(0.95, 20.0, true, 200)),
        ("redundancy", model("redundancy.odds"), redundancy()),
        ("long_repair", model("long_repair.odds"), (-4.5f64.powi(2)).exp()),
        ("wear", model("wear.odds"), (-6.5f64.powi(2) / 2.0).exp()),
        ("feeds", model("feeds.odds"), feeds()),
        ("heartbeat", model("heartbeat.odds"), heartbeat()),
    ];
    all.into_iter().map(|(name, input, chance)| Case { name, input, chance }).collect()
}

/// From the folder of the Quantitative Verification Benchmark Set that holds it, with the value that the set gives.
pub fn brp(folder: PathBuf) -> Case {
    let input = Input { property_file: Some(folder.join("brp.props")), ..Input::file(folder.join("brp.prism")) };
    Case { name: "brp", input: input.set("N", 16).set("MAX", 5).property("p1"), chance: 1.1205147161661327e-8 }
}
