//! Random finite models with channels, spawning and timers, under random formulas. The explicit engine must agree with
//! the monitor that judges sampled traces, which shares no code with it, and its two logics with each other.

use oddsmith::{Input, Options, PropertyResult, Verdict};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_none, sampling};

const FORMULAS: usize = 12;

struct Writer {
    random: Xoshiro256PlusPlus,
    /// Whether the model may draw, and have ties.
    branches: bool,
}

impl Writer {
    fn pick(&mut self, items: &[&str]) -> String {
        (*items.choose(&mut self.random).unwrap()).to_owned()
    }

    /// Fills the holes of a template: `#` a small number, `$` a delay, `?` a condition, `@` a statement.
    fn fill(&mut self, template: &str, in_job: bool) -> String {
        let piece = |character| match character {
            '#' if self.branches => self.pick(&["0", "1", "2", "uniform_int(0, 1)", "(x + 1) % 3", "binomial(2, 0.5)"]),
            '#' => self.pick(&["0", "1", "2", "(x + 1) % 3"]),
            '$' if self.branches => self.pick(&["0.5", "1", "1", "1.5", "2", "uniform_int(-1, 1) + 1 / 2", "1 + x"]),
            '$' => self.pick(&["0.5", "1", "1.5", "2", "3", "1 + x"]),
            '?' => self.pick(&["x == 0", "x > 0", "x == 2", "up", "!up", "waiting(mail) > 0"]),
            '@' => self.statement(in_job),
            other => other.to_string(),
        };
        template.chars().map(piece).collect()
    }

    fn statement(&mut self, in_job: bool) -> String {
        let mut templates = vec!["x = #", "x = #", "up = !up", "if ? { @ }", "@; @", "send mail(#)", "tally += 1"];
        templates.extend(["if count(Job) < 2 { last = spawn Job(#) }", "if alive(last) { send mail(#) to last }"]);
        if self.branches {
            templates.extend(["if bernoulli(0.5) { @ }", "choose { 0.5 => { @ }, 0 => { x = 2 }, else => { @ } }"]);
            templates.extend(["broadcast mail(#)", "if last != none { x = last.size }"]);
        }
        if in_job {
            templates.extend(["size = #", "if ? { die }", "if ? { goto Fresh }", "receive mail(n) { size = n }"]);
        }
        let template = self.pick(&templates);
        self.fill(&template, in_job)
    }

    fn model(&mut self) -> String {
        let head = "var x: 0..=2 = 0\nvar up = false\nvar tally = 0\nvar last: Job = none\n";
        if !self.branches {
            // One timer, and arrivals that take no one's turn.
            let channel = self.pick(&["latency: 1", "latency: 0.5, expires: 2", "bandwidth: 1, expires: 0.5"]);
            let body = "entity Job(first: 0..=2) { var size = first; mode Fresh {}; mode Old {} }\n\
                entity Clock { mode A { after $ { @; @; goto B } }; mode B { after $ { @; if ? { goto C }; goto A } }\n\
                mode C { after $ { @; if ? { goto A } } } }\ninstance clock = Clock()\n";
            return format!("{head}channel mail(n: 0..=2) {{ capacity: 2, {channel} }}\n{}", self.fill(body, false));
        }
        let options =
            ["latency: 1", "delivery: 0.5", "latency: $, expires: 1", "bandwidth: 2, delivery: 0.5", "expires: 0"];
        let channel = format!("channel mail(n: 0..=2) {{ capacity: 2, {} }}\n", self.pick(&options));
        let triggers =
            ["on mail(n) { size = n; @ }", "on mail(n) if n > x { @ }", "when ? for $ { @ }", "every $ { @ }"];
        let [first, second] = [(); 2].map(|()| self.pick(&triggers));
        let job = format!(
            "entity Job(first: 0..=2) {{\n var size: 0..=2 = first\n mode Fresh {{ after $ {{ @; goto Old }}; {first} }}\n \
            mode Old {{ after $ {{ @; die }}; {second} }}\n}}\n"
        );
        let world = self.pick(&["every 1 { @; @ }", "every $ { @ }; after $ { @ }", "after 1 { @; @ }; after 1 { @ }"]);
        let start = self.pick(&["instance keeper = Job(#)", "init { last = spawn Job(#) }"]);
        [
            head.to_owned(),
            self.fill(&channel, false),
            self.fill(&job, true),
            self.fill(&format!("{world}\n{start}\n"), false),
        ]
        .concat()
    }

    /// A formula with `~` before each temporal operator, where CTL needs `A` or `E`.
    fn formula(&mut self, depth: u32, names: usize, bounded: bool) -> String {
        if depth == 0 || self.random.random_bool(0.1) {
            let name = format!("j{}", self.random.random_range(0..names.max(1)));
            let mut atoms =
                vec!["x == 0", "x == 1", "x < 2", "up", "count(Job) > 0", "waiting(mail) > 0", "settled", "deadlock"];
            atoms.truncate(if self.random.random_bool(0.3) { 8 } else { 5 });
            atoms.extend(
                ["alive(J)", "J is Old", "J.size == x", "J is Fresh", "J == last"].iter().filter(|_| names > 0),
            );
            return format!("({})", self.pick(&atoms).replace('J', &name).replace(&format!("{name}ob"), "Job"));
        }
        let mut bounds = vec!["[0, 1]", "[0, 2]", "[1, 1]", "[0.5, 2]", "[0, 0]", "[1, 2.5]", "[0, 0.25]"];
        bounds.extend(["", "", "", "", "", "[1, INFINITY]"].iter().filter(|_| !bounded));
        let (bound, kind) = (self.pick(&bounds), self.random.random_range(0..9));
        let first = self.formula(depth - 1, names + usize::from(kind == 8), bounded);
        match kind {
            0 | 1 => format!("(~G{bound} {first})"),
            2 | 3 => format!("(~F{bound} {first})"),
            4 => format!("(~({first} U{bound} {}))", self.formula(depth - 1, names, bounded)),
            5 => format!("(~X {first})"),
            6 => format!("(!{first})"),
            7 => format!("({first} {} {})", self.pick(&["&&", "||", "->"]), self.formula(depth - 1, names, bounded)),
            _ => format!("({} j{names} in Job: {first})", self.pick(&["forall", "exists"])),
        }
    }
}

fn results(model: &str, formulas: impl IntoIterator<Item = String>, traces: u64) -> Vec<PropertyResult> {
    let input = formulas.into_iter().fold(Input::text(model), Input::formula);
    let report = input.compile().and_then(|model| model.check(&Options { threads: Some(2), ..sampling(traces) }));
    report.unwrap_or_else(|error| panic!("{error}\n{model}\n{:#?}", input.formulas)).results
}

fn holds(result: &PropertyResult) -> bool {
    assert_ne!(result.verdict, Some(Verdict::Undecided), "{result:?}");
    result.verdict == Some(Verdict::Holds)
}

fn for_each_model(branches: bool, check: impl Fn(&mut Writer, &str) -> Vec<String>) {
    let count = std::env::var("ODDSMITH_RANDOM_MODELS").map_or(20, |count| count.parse().unwrap());
    assert_none((0..count).flat_map(|seed| {
        let mut writer = Writer { random: Xoshiro256PlusPlus::seed_from_u64(seed), branches };
        let model = writer.model();
        check(&mut writer, &model).into_iter().map(move |complaint| format!("seed {seed}: {complaint}\n{model}"))
    }));
}

#[test]
fn a_claim_holds_just_if_no_trace_fails_it() {
    for_each_model(true, |writer, model| {
        let formulas = (0..FORMULAS / 2).map(|_| writer.formula(3, 0, true).replace('~', ""));
        let formulas: Vec<_> = formulas.flat_map(|formula| [format!("!{formula}"), formula]).collect();
        let proved = results(model, formulas.iter().map(|formula| format!("LTL [ {formula} ]")), 1);
        let always = |formulas: &[String], traces| {
            let sampled = results(model, formulas.iter().map(|formula| format!("P=? [ {formula} ]")), traces);
            sampled.iter().map(|result| result.successes == Some(traces)).collect::<Vec<_>>()
        };
        // A counterexample may be rare.
        let differs = |((formula, proved), seen): &((&String, &PropertyResult), bool)| {
            holds(proved) != *seen && (holds(proved) || always(std::slice::from_ref(formula), 1_000_000)[0])
        };
        let cases = formulas.iter().zip(&proved).zip(always(&formulas, 2000));
        cases.filter(differs).map(|((_, proved), _)| format!("sampling disagrees with {proved}")).collect()
    });
}

#[test]
fn all_logics_agree_on_a_single_behaviour() {
    for_each_model(false, |writer, model| {
        let mut complaints = Vec::new();
        for bounded in [true, false] {
            let formulas: Vec<_> = (0..FORMULAS).map(|_| writer.formula(4, 0, bounded)).collect();
            let ask = |form: &str, paths: &str| {
                results(model, formulas.iter().map(|formula| format!("{form} [ {} ]", formula.replace('~', paths))), 1)
            };
            let (linear, all, some) = (ask("LTL", ""), ask("CTL", "A"), ask("CTL", "E"));
            let sampled = bounded.then(|| ask("P=?", ""));
            for (index, linear) in linear.iter().enumerate() {
                let seen = sampled.as_ref().map_or(holds(linear), |sampled| sampled[index].successes == Some(1));
                let others = [holds(&all[index]), holds(&some[index]), seen];
                complaints.extend(
                    (others != [holds(linear); 3]).then(|| format!("{linear}, but A, E and P give {others:?}")),
                );
            }
        }
        complaints
    });
}

#[test]
fn both_logics_agree_where_they_mean_the_same() {
    let forms = [
        "~G@ (? -> ~F@ ?)",
        "~G (? -> ~X ?)",
        "~G ~F@ ?",
        "~(? U@ ?)",
        "~G@ (? -> ~G@ ?)",
        "~G forall j0 in Job: ($ -> ~F@ $)",
        "~G forall j0 in Job: ($ -> ~($ U@ $))",
    ];
    for_each_model(true, |writer, model| {
        let mut piece = |character| match character {
            '@' => writer.pick(&["", "", "[0, 2]", "[1, 3]", "[0, 40]", "[2, INFINITY]"]),
            '?' | '$' => writer.formula(0, usize::from(character == '$'), false),
            other => other.to_string(),
        };
        let formulas = forms.map(|form| form.chars().map(&mut piece).collect::<String>());
        let [linear, branching] = [("LTL", ""), ("CTL", "A")].map(|(logic, paths)| {
            results(model, formulas.iter().map(|formula| format!("{logic} [ {} ]", formula.replace('~', paths))), 1)
        });
        let differing = linear.iter().zip(&branching).filter(|(linear, branching)| holds(linear) != holds(branching));
        differing.map(|(linear, branching)| format!("{linear}, but {branching}")).collect()
    });
}
