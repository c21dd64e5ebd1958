//! Random well-typed models. Native code must agree with the interpreter, and what the engine keeps up to date by
//! differences must agree with plain loops.

use oddsmith::{Backend, Error, Input, Limits, Options, Precision, Report};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// What an expression may use.
#[derive(Clone, Copy)]
struct Place {
    /// The prefix of the entity's variables, if one is in reach.
    entity: Option<&'static str>,
    draws: bool,
    flowing: bool,
}

const BLOCK: Place = Place { entity: Some("self."), draws: true, flowing: true };
const GUARD: Place = Place { draws: false, ..BLOCK };
const ITEM: Place = Place { entity: Some("c."), ..GUARD };
const PROPERTY: Place = Place { entity: None, ..GUARD };

struct Writer(Xoshiro256PlusPlus);

impl Writer {
    /// Picks a template and fills in its holes: `#` an integer, `$` a real, `?` a condition, `@` a block.
    fn fill(&mut self, templates: &[&str], place: Place, depth: u32) -> String {
        let template = templates.choose(&mut self.0).unwrap();
        let piece = |character| match character {
            '#' => self.int(place, depth - 1),
            '$' => self.real(place, depth - 1),
            '?' => self.condition(place, depth - 1),
            '@' => self.block(depth - 1),
            '~' => place.entity.unwrap_or("first.").to_owned(),
            other => other.to_string(),
        };
        template.chars().map(piece).collect()
    }

    fn int(&mut self, place: Place, depth: u32) -> String {
        let mut all =
            vec!["0", "1", "2", "-3", "total", "~n", "~n", "table[2]", "waiting(mail)", "lost(news)", "count(Cell)"];
        if depth > 0 {
            all.extend([
                "(# + #)",
                "(# - #)",
                "(# * # % 7)",
                "div(#, 3)",
                "abs(#)",
                "min(#, #)",
                "table[# % 9]",
                "floor(clamp($, -9, 9))",
            ]);
            all.extend([
                "(if ? { # } else { # })",
                "sum(table)",
                "sum(d.n for d in Cell if d is Busy)",
                "count(t for t in table if t > 1)",
            ]);
            all.extend(["uniform_int(-2, 5)", "poisson(2)", "binomial(5, 0.3)"].iter().filter(|_| place.draws));
        }
        self.fill(&all, place, depth)
    }

    fn real(&mut self, place: Place, depth: u32) -> String {
        let mut all = vec!["0.5", "-1.25", "2.0", "price", "~speed"];
        all.extend(["~line", "~line", "~curve", "time"].iter().filter(|_| place.flowing));
        if depth > 0 {
            all.extend([
                "($ + $)",
                "($ - #)",
                "($ * $)",
                "($ / (2 + abs($)))",
                "max($, $)",
                "sin($)",
                "sqrt(1 + ($)^2)",
                "($ % 1.5)",
            ]);
            all.extend(["(if ? { $ } else { $ })", "exp(-abs($))", "sum(d.speed for d in Cell)"]);
            all.extend(
                ["sum(d.line for d in Cell)", "max(0, max(d.curve for d in Cell))"].iter().filter(|_| place.flowing),
            );
            all.extend(["uniform(-1, 2)", "normal(0, 1)", "gamma(2, 1)"].iter().filter(|_| place.draws));
        }
        self.fill(&all, place, depth)
    }

    fn condition(&mut self, place: Place, depth: u32) -> String {
        let mut all = vec!["(first is Busy)", "alive(last)", "(~n > 0)"];
        if depth > 0 {
            all.extend(["(# < #)", "(# == #)", "($ < $)", "($ >= $)", "(abs($) < $)", "(? && ?)", "(? || ?)", "(!?)"]);
            all.extend(["bernoulli(0.4)"].iter().filter(|_| place.draws));
        }
        self.fill(&all, place, depth)
    }

    fn block(&mut self, depth: u32) -> String {
        let mut all = vec![
            "n = # % 5",
            "total = (total + #) % 11",
            "table[# % 9] = # % 4",
            "speed = clamp($, -2, 2)",
            "price = clamp($, -3, 3)",
        ];
        all.extend([
            "line = clamp($, -5, 5)",
            "curve = clamp($, -5, 5)",
            "send mail(# % 3)",
            "send mail(1) to last",
            "broadcast news",
        ]);
        all.extend(["if count(Cell) < 6 { last = spawn Cell() }", "receive mail(k) { n = k } else { n = 0 }"]);
        if depth > 1 {
            all.extend([
                "if ? { @ } else { @ }",
                "choose { 0.3 => { @ }, else => { @ } }",
                "if ? { goto Busy }",
                "if ? && self != first { die }",
            ]);
            all.extend(["for d in Cell if d.n > 0 by d.speed { total = (total + d.n) % 11; if ? { break } }"]);
        }
        let statements = self.0.random_range(1..4);
        (0..statements).map(|_| self.fill(&all, BLOCK, depth.max(1))).collect::<Vec<_>>().join("; ")
    }

    fn model(&mut self) -> String {
        let steady = Place { flowing: false, ..GUARD };
        let mut block = || self.block(3);
        let [a, b, c, d, e, f, g] = std::array::from_fn(|_| block());
        let (slope, force, rate) =
            (self.real(steady, 1), self.real(Place { entity: None, ..steady }, 1), self.real(GUARD, 1));
        let (guard, held, wanted) = (self.condition(ITEM, 2), self.condition(GUARD, 2), self.int(steady, 1));
        let own_guard = guard.replace("c.", "self.");
        let (filter, count, share) = (
            self.condition(Place { flowing: false, ..ITEM }, 1),
            self.int(Place { flowing: false, ..ITEM }, 1),
            self.real(ITEM, 1),
        );
        let (p, q, r) = (self.condition(PROPERTY, 2), self.condition(ITEM, 2), self.condition(PROPERTY, 2));
        format!(
            "var total = 0; var price = 1.0; var table = [0; 9]; var last = first
            channel mail(k: int) {{ delivery: 0.8, latency: uniform(0, 1), capacity: 6, expires: 2 }}
            channel news {{ delivery: 0.5, bandwidth: 4, capacity: 9 }}
            entity Cell {{
                var n = 1; var speed = 1.0; var line = 0.0; var curve = 1.0
                flow line' = clamp({slope}, -2, 2), curve' = {force} - curve
                every 0.7 {{ {a} }}
                on news {{ n = (n + 1) % 3 }}
                mode Idle {{
                    when {own_guard} {{ {b}; goto Busy }}
                    on mail(k) if k >= {wanted} {{ price = 0.5 * k }}
                    after 1.4 {{ {c} }}
                }}
                mode Busy {{
                    flow line' = -speed
                    rate min(3, abs({rate})) {{ {d} }}
                    when {held} for 0.3 {{ {e} }}
                    after 0.1 + exponential(mean: 1) {{ {f}; goto Idle }}
                    after 0.7 {{ {g} }}
                }}
            }}
            instance first = Cell()
            instance second = Cell()
            fn slow_sum() -> int {{ let s = 0; for c in Cell {{ if {filter} {{ s += {count} }} }}; s }}
            fn slow_max() -> int {{ let s = -99999; for c in Cell {{ s = max(s, {count}) }}; s }}
            fn slow_share() -> real {{ let s = 0.0; for c in Cell {{ s += {share} }}; s }}
            fn slow_curves() -> real {{ let s = 0.0; for c in Cell {{ if {filter} {{ s += 2 * c.curve - c.line }} }}; s }}
            fn slow_table() -> int {{ let s = 0; for i in 0..9 {{ s += table[i] }}; s }}
            property sums = P=? [ G[0, 6] sum({count} for c in Cell if {filter}) == slow_sum() ]
            property maxima = P=? [ G[0, 6] max({count} for c in Cell) == slow_max() ]
            property shares = P=? [ G[0, 6] abs(sum({share} for c in Cell) - slow_share()) < 1e-6 ]
            property curves = P=? [ G[0, 6] abs(sum(2 * c.curve - c.line for c in Cell if {filter}) - slow_curves()) < 1e-7 ]
            property tables = P=? [ G[0, 6] sum(table) == slow_table() ]
            property guards = P=? [ G[0, 6] forall c in Cell: !(G[0, 0.01] (c is Idle && {guard})) ]
            property plain = P=? [ {p} U[0, 5] {r} ]
            property nested = P=? [ G[0, 4] exists c in Cell: ({q} || (F[0.5, 1] {r}) || X {p}) ]"
        )
    }
}

const ALWAYS_TRUE: [&str; 6] = ["sums", "curves", "maxima", "shares", "tables", "guards"];

fn check(input: Input) -> Result<Report, Error> {
    let (precision, limits) =
        (Precision { samples: Some(6), ..Precision::default() }, Limits { steps: 300_000, ..Limits::default() });
    let model = input.compile().unwrap_or_else(|error| panic!("{error}"));
    let report = model.check(&Options { precision, limits, seed: Some(1), threads: Some(1), ..Options::default() })?;
    Ok(Report { seconds: 0.0, ..report })
}

#[test]
fn random_models_agree_with_the_interpreter_and_with_plain_loops() {
    let models = std::env::var("ODDSMITH_RANDOM_MODELS").map_or(24, |count| count.parse().expect("a count"));
    let mut completed = 0;
    for seed in 0..models {
        let text = Writer(Xoshiro256PlusPlus::seed_from_u64(seed)).model();
        let interpreted = Input { backend: Backend::Interpreted, ..Input::text(&text) };
        let outcome = check(Input::text(&text));
        assert_eq!(outcome, check(interpreted.clone()), "seed {seed}:\n{text}");
        let Some(report) = outcome.ok().filter(|report| report.stopped.is_none()) else { continue };
        completed += 1;
        for name in ALWAYS_TRUE {
            assert_eq!(report.result(name).unwrap().first_failure, None, "{name}, seed {seed}:\n{text}");
        }
        // Watching fewer properties changes how the engine steps, and must not change the traces.
        let alone = check(interpreted.property("plain")).unwrap();
        assert_eq!(alone.result("plain"), report.result("plain"), "seed {seed}:\n{text}");
    }
    assert!(completed * 4 >= models * 3, "only {completed} of {models} models ran to their end");
}
