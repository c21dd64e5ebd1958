//! Random finite models with channels, spawning and timers, under random formulas. The explicit engine must agree with
//! the monitor that judges sampled traces, which shares no code with it, and its two logics with each other.

use oddsmith::{Behaviour, Exhaustive, Input, Options, PropertyResult, Verdict};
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

/// Such a behaviour has probability 0, so no trace shows it.
fn stops_time(behaviour: &Behaviour) -> bool {
    let end = behaviour.steps.last().unwrap().time;
    !behaviour.deadlock && behaviour.loop_start.is_some_and(|start| behaviour.steps[start].time == end)
}

/// For each formula, whether it holds on every behaviour or on every one of the traces. Absent if a limit is met, or if
/// the model traps time, as some that answer their own messages do.
fn answers(model: &str, form: &str, paths: &str, formulas: &[String], traces: u64) -> Vec<Option<bool>> {
    let texts = formulas.iter().map(|formula| format!("{form} [ {} ]", formula.replace('~', paths)));
    let (input, exhaustive) =
        (texts.fold(Input::text(model), Input::formula), Exhaustive { max_states: 20_000, ..Exhaustive::default() });
    let answer = |result: &PropertyResult| match result.verdict {
        Some(Verdict::Undecided) => None,
        _ if result.proof.as_ref().and_then(|proof| proof.counterexample.as_ref()).is_some_and(stops_time) => None,
        verdict => Some(verdict == Some(Verdict::Holds) || result.successes == Some(traces)),
    };
    match input.compile().and_then(|model| model.check(&Options { threads: Some(2), exhaustive, ..sampling(traces) })) {
        Ok(report) => report.results.iter().map(answer).collect(),
        Err(error) if error.message.contains("endless events") => vec![None; formulas.len()],
        Err(error) => panic!("{error}\n{model}\n{:#?}", input.formulas),
    }
}

/// `ask` gives formulas, and rows of answers to them that must agree.
fn agree_on_models(branches: bool, ask: impl Fn(&mut Writer, &str) -> (Vec<String>, Vec<Vec<Option<bool>>>)) {
    let count = std::env::var("ODDSMITH_RANDOM_MODELS").map_or(20, |count| count.parse().unwrap());
    let (mut complaints, mut tally) = (Vec::new(), [0; 3]);
    for seed in 0..count {
        let mut writer = Writer { random: Xoshiro256PlusPlus::seed_from_u64(seed), branches };
        let model = writer.model();
        let (formulas, rows) = ask(&mut writer, &model);
        for (index, formula) in formulas.iter().enumerate() {
            let given: Vec<_> = rows.iter().filter_map(|row| row.get(index).copied().flatten()).collect();
            tally[if given.len() < 2 { 2 } else { usize::from(given[0]) }] += 1;
            complaints.extend(
                given
                    .contains(&given.first().is_some_and(|first| !first))
                    .then(|| format!("seed {seed}: {formula} gives {given:?}\n{model}")),
            );
        }
    }
    assert_none(complaints);
    assert!(tally[0].min(tally[1]) > tally[2], "violated, holding and unanswered: {tally:?}");
}

#[test]
fn a_claim_holds_just_if_no_trace_fails_it() {
    agree_on_models(true, |writer, model| {
        let formulas = (0..FORMULAS / 2).map(|_| writer.formula(3, 0, true));
        let formulas: Vec<_> = formulas.flat_map(|formula| [format!("!{formula}"), formula]).collect();
        let proved = answers(model, "LTL", "", &formulas, 1);
        let mut sampled =
            if proved.iter().all(Option::is_none) { Vec::new() } else { answers(model, "P=?", "", &formulas, 2000) };
        // A counterexample may be rare.
        for (index, seen) in
            sampled.iter_mut().enumerate().filter(|(index, seen)| **seen == Some(true) && proved[*index] == Some(false))
        {
            *seen = answers(model, "P=?", "", &formulas[index..=index], 1_000_000)[0];
        }
        (formulas, vec![proved, sampled])
    });
}

#[test]
fn all_logics_agree_on_a_single_behaviour() {
    agree_on_models(false, |writer, model| {
        let formulas: Vec<_> = (0..2 * FORMULAS).map(|index| writer.formula(4, 0, index < FORMULAS)).collect();
        let mut rows = Vec::from(
            [("LTL", ""), ("CTL", "A"), ("CTL", "E")].map(|(form, paths)| answers(model, form, paths, &formulas, 1)),
        );
        rows.push(answers(model, "P=?", "", &formulas[..FORMULAS], 1));
        (formulas, rows)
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
    agree_on_models(true, |writer, model| {
        let mut piece = |character| match character {
            '@' => writer.pick(&["", "", "[0, 2]", "[1, 3]", "[0, 12]", "[2, INFINITY]"]),
            '?' | '$' => writer.formula(0, usize::from(character == '$'), false),
            other => other.to_string(),
        };
        let formulas = forms.map(|form| form.chars().map(&mut piece).collect::<String>());
        (formulas.to_vec(), vec![answers(model, "LTL", "", &formulas, 1), answers(model, "CTL", "A", &formulas, 1)])
    });
}
