//! On random models and formulas, the explicit engine, the SAT engine and NuSMV give the same verdicts.

use std::collections::BTreeMap;
use std::ops::Range;

use oddsmith::{Backend, Engine, Error, ErrorKind, Exhaustive, Format, Input, Options, PropertyResult, Verdict};
use rayon::prelude::*;

use crate::nusmv::NuSmv;
use crate::random_logic::Writer;
use crate::support::assert_none;

const PROPERTIES: usize = 6;

type Answer = Result<PropertyResult, Error>;

/// `ODDSMITH_RANDOM_MODELS` gives their number, and `ODDSMITH_FIRST_SEED` the first.
fn seeds(default: u64) -> Range<u64> {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse().expect("a number"));
    let first = number("ODDSMITH_FIRST_SEED", 0);
    first..first + number("ODDSMITH_RANDOM_MODELS", default)
}

/// Each property's answer. One that faults does not hide the others.
fn answers(text: &str, engine: Engine) -> Vec<Answer> {
    let exhaustive = Exhaustive { engine: Some(engine), ..Exhaustive::default() };
    let check = |input: Input| {
        let model = Input { backend: Backend::Interpreted, ..input }.compile();
        let checked =
            model.and_then(|model| model.check(&Options { exhaustive, threads: Some(1), ..Options::default() }));
        checked.map(|report| report.results)
    };
    let alone = |index| check(Input::text(text).property(format!("p{index}"))).map(|mut results| results.remove(0));
    check(Input::text(text))
        .map_or_else(|_| (0..PROPERTIES).map(alone).collect(), |all| all.into_iter().map(Ok).collect())
}

fn verdict(answer: &Answer) -> Option<Verdict> {
    answer.as_ref().ok().and_then(|result| result.verdict)
}

fn is_refused(answer: &Answer) -> bool {
    answer.as_ref().is_err_and(|error| error.kind != ErrorKind::Reached)
}

/// The events of a counterexample that is no lasso.
fn prefix_length(answer: &Answer) -> Option<usize> {
    let behaviour = answer.as_ref().ok()?.proof.as_ref()?.counterexample.as_ref()?;
    let events = behaviour.steps.iter().filter(|step| !step.trigger.is_empty());
    (behaviour.loop_start.is_none() && !behaviour.deadlock).then(|| events.count())
}

/// How often each kind of answer came, and the complaints.
#[derive(Default)]
struct Tally {
    counts: BTreeMap<String, usize>,
    complaints: Vec<String>,
}

impl Tally {
    fn count(&mut self, answer: Option<Verdict>) {
        *self.counts.entry(answer.map_or("fault".to_owned(), |verdict| verdict.to_string())).or_default() += 1;
    }

    /// Agreement means little unless both verdicts are common.
    fn conclude(self) {
        assert_none(self.complaints);
        let all: usize = self.counts.values().sum();
        println!("{:?}", self.counts);
        for verdict in [Verdict::Holds, Verdict::Violated] {
            assert!(self.counts.get(&verdict.to_string()).is_some_and(|count| 6 * count > all), "{:?}", self.counts);
        }
    }
}

#[test]
fn the_sat_engine_agrees_with_the_explicit_one() {
    compare_engines(seeds(66), Writer::scenario, |_| true);
}

#[test]
fn the_engines_agree_on_time_bounds_among_several_periods() {
    let is_excused = |note: &str| note.contains("--depth") || note.contains("at one instant");
    compare_engines(seeds(44), Writer::timed_scenario, is_excused);
}

/// The SAT engine may stay undecided if its note `is_excused`.
fn compare_engines(seeds: Range<u64>, scenario: fn(u64, usize) -> String, is_excused: fn(&str) -> bool) {
    let run = |seed| {
        let text = scenario(seed, PROPERTIES);
        (seed, answers(&text, Engine::Explicit), answers(&text, Engine::Sat), text)
    };
    let mut tally = Tally::default();
    for (seed, explicit, sat, text) in seeds.into_par_iter().map(run).collect::<Vec<_>>() {
        for (index, (explicit, sat)) in explicit.iter().zip(&sat).enumerate() {
            tally.count(verdict(sat));
            let stalls = explicit.as_ref().is_err_and(|error| error.to_string().contains("endless events"));
            let lengths =
                prefix_length(explicit).zip(prefix_length(sat)).filter(|_| text.contains(&format!("p{index} = LTL")));
            let agree = match verdict(sat) {
                _ if is_refused(explicit) || is_refused(sat) => false,
                Some(Verdict::Undecided) => {
                    let note = sat.as_ref().ok().and_then(|result| result.note.as_deref()).unwrap_or_default();
                    *tally.counts.entry("undecided for want of a proof".to_owned()).or_default() +=
                        usize::from(note.contains("--depth"));
                    is_excused(note)
                }
                // A counterexample stands even if time can stop elsewhere.
                Some(Verdict::Violated) if stalls => true,
                found => found == verdict(explicit) && lengths.is_none_or(|(a, b)| a == b),
            };
            if !agree {
                let [explicit, sat] =
                    [explicit, sat].map(|answer| answer.as_ref().map(|it| it.verdict).map_err(Error::to_string));
                tally
                    .complaints
                    .push(format!("seed {seed}, p{index}: {explicit:?} against {sat:?}, {lengths:?}\n{text}"));
            }
        }
    }
    tally.conclude();
}

#[test]
fn nusmv_agrees_with_the_explicit_engine() {
    let Some(nusmv) = NuSmv::find("the random models in NuSMV") else { return };
    let texts: Vec<_> = seeds(24).map(|seed| Writer::scenario(seed, PROPERTIES)).collect();
    let export = |text: &String| Input::text(text).load().and_then(|project| project.export(Format::Smv)).unwrap();
    let theirs = texts.par_chunks(6).flat_map(|texts| nusmv.verdicts(&Vec::from_iter(texts.iter().map(export))));
    let mut tally = Tally::default();
    for ((seed, text), specs) in seeds(24).zip(&texts).zip(theirs.collect::<Vec<_>>()) {
        let fails = |name: &str| specs.get(name) == Some(&false);
        for (index, ours) in answers(text, Engine::Explicit).iter().enumerate() {
            let Some(&holds) = specs.get(&format!("p{index}")) else { continue };
            let needs_fault = !holds && specs.get(&format!("p{index}_unless_fault")) == Some(&true);
            let theirs = match holds {
                // Events may pile up in a model that never starts a timer.
                _ if fails("no_fault") || needs_fault || (fails("time_passes") && ours.is_err()) => None,
                true => Some(Verdict::Holds),
                false => Some(Verdict::Violated),
            };
            tally.count(theirs);
            if theirs != verdict(ours) || is_refused(ours) {
                tally.complaints.push(format!("seed {seed}, p{index}: {:?} against {specs:?}\n{text}", verdict(ours)));
            }
        }
    }
    tally.conclude();
}
