//! Large populations, in which each entity hears only of the changes that concern it.

use oddsmith::{Backend, Input, Options, Precision};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_none, sampling};

/// The values of the measures on the first trace.
fn values(text: &str, backend: Backend) -> Vec<f64> {
    let model = Input { backend, ..Input::text(text) }.compile().unwrap_or_else(|error| panic!("{error}"));
    let report = model.check(&sampling(1)).unwrap_or_else(|error| panic!("{error}\n{text}"));
    report.results.iter().map(|result| result.estimate.unwrap()).collect()
}

fn agree(ours: &[f64], theirs: &[f64], error: f64) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= error * b.abs().max(1.0))
}

const GUARDS: &[&str] = &[
    "price > level",
    "level >= price",
    "stock == id % 5",
    "stock != id % 5",
    "stock <= id % 5",
    "price + level < 1.1",
    "level - stock > id - 9",
    "price > 0.5 && id % 2 == 0",
    "stock > 2 && price < 0.7",
    "price < 0.3 || stock > id",
    "stock != 0 && price / stock > level / 3",
    "wave > level",
    "wave + level < 0.9",
    "abs(wave) > level",
    "ramp <= level",
    "ramp < 0.5",
    "wave > ramp",
    "wave * price > level && heat < 0.7",
    "tariff(time) > level",
    "slope(time) > level",
    "floor(3 * wave) > id % 3",
    "sum(u.heat for u in Unit) > 15 * level",
    "count(u for u in Unit if u.noise > 0.5) > id",
    "count(u for u in Unit if u.heat > 0.4) > id / 2",
    "min(u.heat for u in Unit) > level / 5",
    "max(u.heat for u in Unit) - heat > 0.3",
    "other.heat > level",
    "other.heat > heat + 0.01",
    "other is Low",
    "!alive(other) || other.other.noise > level",
    "sum(u.noise for u in near) > 2 * level",
    "sum(near[k].heat for k in 1..3) > level",
];

/// A model without chance, whose units note when their guards start and stop holding.
fn watchers(guard: &str, population: &str, seed: u64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let [a, b, c] = [(); 3].map(|()| random.random_range(0.3..0.9));
    let rows = |name, kind| {
        format!("series {name} = csv(\"tests/models/series/parts/load.csv\", time: 1, value: 2, repeat: true{kind})")
    };
    let [held, linear] = [rows("held", ""), rows("linear", ", interpolate: \"linear\"")];
    format!(
        "{held}; {linear}
        var price = 0.4; var stock = 0; var wave = 0.0; var ramp = 0.0; var turn = 1.0; var all = [first; 15]
        flow wave' = cos(time) - wave / 5, ramp' = turn
        every {a} {{ price = (price + {b}) % 1; stock = (stock + 3) % 7 }}
        every 1.3 {{ turn = -turn }}
        entity Unit(id: int) {{
            var level = (0.05 + {c} * id) % 1
            var heat = level
            var noise = 0.0
            var since = 0.0
            var held_since = 0.0
            var other = first
            var near = [first; 3]
            flow heat' = (if self is High {{ 1 }} else {{ 0 }}) + other.noise / 9 - heat
            every 0.41 + level {{
                noise = (noise + {b}) % 1
                other = all[floor(14.9 * noise)]
                near = [all[(id + 1) % 15], other, all[(id + 7) % 15]]
            }}
            after 9.05 + level {{ if id % 4 == 1 {{ die }} }}
            when {guard} for 0.137 {{ held_since += time }}
            mode Low {{ after 0.77 + level {{ goto High }} }}
            mode High {{
                when {guard} {{ since += time; goto Spent }}
                after 1.1 + level {{ goto Low }}
            }}
            mode Spent {{ after 0.29 + level {{ goto Low }} }}
        }}
        instance first = Unit(0)
        {population}
        property fired = E=? [ at[15] sum(u.since for u in all) ]
        property lasted = E=? [ at[15] sum(u.held_since for u in all) ]
        property warm = E=? [ integral[0, 15] count(u for u in Unit if u.heat > 0.45) ]
        property coldest = E=? [ integral[0, 15] min(u.heat for u in Unit) ]
        property warmest = E=? [ integral[0, 15] max(u.heat + wave for u in Unit if u.id != 3) ]"
    )
    .replace("tariff(time)", "held(time) / 5")
    .replace("slope(time)", "linear(time) / 5")
}

/// Fifteen instances are too few to be tracked, so all of them look at every change.
#[test]
fn spawned_entities_fire_when_instances_do() {
    let instances = "instance unit[i in 1..15] = Unit(i); init { for i in 1..15 { all[i] = unit[i] } }";
    let spawned = "init { for i in 1..15 { all[i] = spawn Unit(i) } }";
    assert_none(GUARDS.iter().zip(0..).filter_map(|(guard, seed)| {
        let [plain, tracked] =
            [instances, spawned].map(|population| values(&watchers(guard, population, seed), Backend::Interpreted));
        (!agree(&tracked, &plain, 1e-7) || plain[0] == 0.0).then(|| format!("{guard}: {tracked:?}, not {plain:?}"))
    }));
}

const BUSES: usize = 70;
const KICKS: usize = 24;

/// The bus that each kick hits, and the load that it leaves there.
fn kick(number: usize) -> (usize, f64) {
    (number * number * 7 % BUSES, 1.5 * (number as f64).sin())
}

/// The angles of the ring by the classical Runge-Kutta method, a quarter after the last kick.
fn ring_by_runge_kutta(swing: f64) -> Vec<f64> {
    let (mut state, mut loads) = (vec![[0.0; 2]; BUSES], [0.0; BUSES]);
    (0..BUSES).for_each(|bus| state[bus][0] = swing * (bus as f64).cos());
    let step = 0.25 / 200.0;
    for number in 1..=KICKS + 1 {
        let slopes = |state: &[[f64; 2]]| -> Vec<[f64; 2]> {
            let pull = |bus: usize, other: usize| (state[other % BUSES][0] - state[bus][0]).sin();
            let force =
                |bus| 4.0 * (pull(bus, bus + 1) + pull(bus, bus + BUSES - 1)) - state[bus][1] / 2.0 - loads[bus];
            (0..BUSES).map(|bus| [state[bus][1], force(bus)]).collect()
        };
        let moved = |state: &[[f64; 2]], slopes: &[[f64; 2]], time: f64| -> Vec<[f64; 2]> {
            state.iter().zip(slopes).map(|(y, k)| [y[0] + time * k[0], y[1] + time * k[1]]).collect()
        };
        for _ in 0..200 {
            let first = slopes(&state);
            let second = slopes(&moved(&state, &first, step / 2.0));
            let third = slopes(&moved(&state, &second, step / 2.0));
            let fourth = slopes(&moved(&state, &third, step));
            for (slopes, weight) in [(first, 6.0), (second, 3.0), (third, 3.0), (fourth, 6.0)] {
                state = moved(&state, &slopes, step / weight);
            }
        }
        loads[kick(number).0] = kick(number).1;
    }
    state.iter().map(|bus| bus[0]).collect()
}

#[test]
fn a_ring_that_is_solved_in_parts_agrees_with_runge_kutta() {
    [0.0, 0.3].into_iter().for_each(check_ring);
}

/// `swing` is the size of the angles at the start.
fn check_ring(swing: f64) {
    let entity = |name: &str, left: &str, right: &str| {
        format!(
            "entity {name}(i: int) {{
                var angle = {swing} * cos(i); var speed = 0.0; var load = 0.0; var kicks = 0
                flow angle' = speed, speed' = 4 * (sin({left}.angle - angle) + sin({right}.angle - angle)) - speed / 2 - load
                every 0.25 {{ kicks += 1; if kicks^2 * 7 % {BUSES} == i {{ load = 1.5 * sin(kicks) }} }}
            }}\n"
        )
    };
    let angles = |bus: &dyn Fn(usize) -> String| -> String {
        (0..BUSES)
            .map(|at| format!("property a{at} = E=? [ at[{}] {}.angle ]\n", (KICKS + 1) as f64 / 4.0, bus(at)))
            .collect()
    };
    let one_type = entity("Bus", &format!("bus[(i - 1) % {BUSES}]"), &format!("bus[(i + 1) % {BUSES}]"))
        + &format!("instance bus[i in 0..{BUSES}] = Bus(i)\n")
        + &angles(&|at| format!("bus[{at}]"));
    let half = BUSES / 2;
    let two_types = entity("Even", &format!("odd[(div(i, 2) - 1) % {half}]"), "odd[div(i, 2)]")
        + &entity("Odd", "even[div(i, 2)]", &format!("even[(div(i, 2) + 1) % {half}]"))
        + &format!("instance even[i in 0..{half}] = Even(2 * i)\ninstance odd[i in 0..{half}] = Odd(2 * i + 1)\n")
        + &angles(&|at| format!("{}[{}]", ["even", "odd"][at % 2], at / 2));
    let expected = ring_by_runge_kutta(swing);
    for text in [one_type, two_types] {
        let found = values(&text, Backend::Native);
        assert!(agree(&found, &expected, 1e-8), "{found:?}\n{expected:?}");
    }
}

/// Each fork must copy who waits for what, and draw the waits under the ceilings again.
#[test]
fn splitting_finds_a_rare_cascade() {
    const UNITS: usize = 20;
    const MANY: usize = 9;
    let text = format!(
        "entity Unit(share: real) {{
            mode Working {{ rate share * (4 + failed) {{ goto Failed }} }}
            mode Failed {{ when failed >= {UNITS} {{ goto Working }} }}
        }}
        instance unit[i in 0..{UNITS}] = Unit(0.005)
        signal failed = count(u for u in Unit if u is Failed)
        property cascade = P=? [ F[0, 1] failed >= {MANY} ]"
    );
    // The forward equations of the number of failures, by Taylor's series.
    let rate = |failed: usize| if failed < MANY { 0.005 * ((4 + failed) * (UNITS - failed)) as f64 } else { 0.0 };
    let (mut term, mut chance): ([f64; MANY + 1], _) = (std::array::from_fn(|failed| f64::from(failed == 0)), 0.0);
    for order in 1..60 {
        let inflow = |failed: usize| failed.checked_sub(1).map_or(0.0, |fewer| rate(fewer) * term[fewer]);
        term = std::array::from_fn(|failed| (inflow(failed) - rate(failed) * term[failed]) / f64::from(order));
        chance += term[MANY];
    }
    let precision = Precision { relative: Some(0.3), confidence: 0.999, ..Precision::default() };
    let report = Input::text(&text).compile().unwrap().check(&Options { precision, ..sampling(1) }).unwrap();
    let result = &report.results[0];
    assert!(result.splitting.is_some() && (result.lower..result.upper).contains(&chance), "{result} misses {chance}");
}
