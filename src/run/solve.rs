//! Brackets the value of a param at which a requirement starts to hold.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::grid::{decimal, ends, number};
use super::model::Ask;
use super::project::Variant;
use super::tally::Tally;
use super::watch::{Session, Watch};
use super::workers::Job;
use super::{Bracket, Error, Model, Options, Progress, Project, PropertyResult, Solution, SweepRow};
use crate::diag::Number;
use crate::stats::{Counts, Method, Precision, Question, Verdict};

/// The range is first tested at the ends of this many equal parts, which may show that the effect is not monotone.
const PARTS: u32 = 8;
/// The odds against a monotone effect at which several short tests together refute it.
const POOLED_ODDS: f64 = 1e5;
const MAX_HALVINGS: f64 = 30.0;
/// Which test comes next depends on the earlier ones, so each has traces of its own, this far apart.
const TRACES_PER_TEST: u64 = 1_000_000_000_000;

/// Where to look for a threshold. It parses from `NAME=FROM..TO`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// The param.
    pub name: String,
    /// One end of its range.
    pub from: f64,
    /// The other end.
    pub to: f64,
    /// The width of bracket to aim for: 1% of the range if absent.
    pub width: Option<f64>,
}

impl FromStr for Search {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts =
            text.split_once('=').and_then(|(name, range)| Some((name, ends(range)?))).filter(|_| !text.contains(':'));
        let (name, (from, to)) = parts.ok_or("write NAME=FROM..TO, and give the precision with --width")?;
        Ok(Self { name: name.trim().to_owned(), from: number(from)?, to: number(to)?, width: None })
    }
}

fn pooled(tests: &[Test]) -> Counts {
    Counts {
        samples: tests.iter().map(|test| test.result.samples).sum(),
        successes: tests.iter().filter_map(|test| test.result.successes).sum(),
    }
}

struct Test {
    value: f64,
    result: PropertyResult,
}

impl Test {
    fn verdict(&self) -> Verdict {
        self.result.verdict.unwrap_or(Verdict::Undecided)
    }
}

struct Solver<'a> {
    project: &'a Project,
    name: &'a str,
    session: Session<'a>,
    model: Model,
    threshold: f64,
    precision: Precision,
    seed: u64,
    /// By rising value.
    tests: Vec<Test>,
    events: u64,
}

impl Solver<'_> {
    fn test(&mut self, value: f64) -> Result<(), Error> {
        let place = self.tests.partition_point(|test| test.value < value);
        if self.session.stopped.is_some() || self.tests.get(place).is_some_and(|test| test.value == value) {
            return Ok(());
        }
        let params = [(self.name.to_owned(), decimal(value, value))];
        self.session.stage = format!("test {}: {}={}", self.tests.len() + 1, self.name, params[0].1);
        self.model =
            self.project.build(Variant { samples_only: true, ..Variant::point(&params, Some(&self.model)) })?;
        if requirement(&self.model)?.0 != self.threshold {
            return Err(Error::advice(
                format_args!("the requirement's bound depends on `{}`", self.name),
                "give it a fixed bound",
            ));
        }
        let first_trace = self.tests.len() as u64 * TRACES_PER_TEST;
        let job = Job {
            precision: self.precision.clone(),
            first_trace,
            ..Job::new(&self.model, self.session.options, self.seed)
        };
        let tally = job.run(Tally::new(&job)?, &mut self.session)?;
        self.events += tally.events;
        self.session.stopped = tally.ending(&job)?.or(self.session.stopped.take());
        if tally.is_complete() {
            self.tests.insert(place, Test { value, result: tally.results(&self.model).remove(0) });
        }
        self.session.permits(&Progress::default);
        Ok(())
    }

    /// The last test that agrees with the low end, and the first that agrees with the high end.
    fn bracket(&self, rising: bool) -> Result<(usize, usize), Error> {
        let (low, high) = (self.tests[0].verdict(), self.tests[self.tests.len() - 1].verdict());
        for (index, first) in self.tests.iter().enumerate() {
            let contradicts = |later: &&Test| {
                let (lesser, greater) =
                    if rising { (&first.result, &later.result) } else { (&later.result, &first.result) };
                lesser.lower > greater.upper || (first.verdict(), later.verdict()) == (high, low)
            };
            if let Some(later) = self.tests[index + 1..].iter().find(contradicts) {
                let at =
                    |test: &Test| format!("{:.4} at {}", test.result.estimate.unwrap_or(f64::NAN), Number(test.value));
                return Err(self.not_monotone(format_args!("{} and {}", at(first), at(later))));
            }
        }
        if let Some((test, run)) = self.pooled_contradiction(rising) {
            let (at, from, to) = (Number(test.value), Number(run[0].value), Number(run[run.len() - 1].value));
            return Err(self.not_monotone(format_args!(
                "{:.4} at {at} and {:.4} from {from} to {to}",
                test.result.estimate.unwrap_or(f64::NAN),
                pooled(run).proportion()
            )));
        }
        let (last_low, first_high) = (
            self.tests.iter().rposition(|test| test.verdict() == low),
            self.tests.iter().position(|test| test.verdict() == high),
        );
        Ok(last_low.zip(first_high).expect("the ends have these verdicts"))
    }

    /// A test, and a run of others that are each too short to contradict it but do so together.
    fn pooled_contradiction(&self, rising: bool) -> Option<(&Test, &[Test])> {
        let count = self.tests.len();
        let mut runs = (0..count).flat_map(|start| (start + 2..=count).map(move |end| start..end));
        runs.find_map(|run| {
            let counts = pooled(&self.tests[run.clone()]);
            let share = counts.proportion();
            let contradicts = |&index: &usize| {
                let result = &self.tests[index].result;
                let bound =
                    if (index < run.start) == rising { result.lower.max(share) } else { result.upper.min(share) };
                // The likelihood ratio of the share over the bound, less the price of fitting the share.
                counts.divergence_from(bound) > ((counts.samples + 1) as f64 * POOLED_ODDS).ln()
            };
            let index = (0..run.start).chain(run.end..count).find(contradicts)?;
            Some((&self.tests[index], &self.tests[run]))
        })
    }

    fn not_monotone(&self, probabilities: std::fmt::Arguments) -> Error {
        Error::advice(
            format_args!("the effect of `{}` is not monotone: the probability is about {probabilities}", self.name),
            "look at the whole range with `sweep`, and solve on a part of it",
        )
    }

    /// Refuses a range whose ends do not differ, and gives whether the requirement holds at the high end.
    fn check_ends(&self) -> Result<bool, Error> {
        let [low, high] = &self.tests[..] else { unreachable!("both ends have been tested") };
        let at = |test: &Test| format!("{}={}", self.name, Number(test.value));
        match (low.verdict(), high.verdict()) {
            (Verdict::Violated, Verdict::Holds) => Ok(true),
            (Verdict::Holds, Verdict::Violated) => Ok(false),
            (Verdict::Undecided, _) | (_, Verdict::Undecided) => {
                let end = if low.verdict() == Verdict::Undecided { low } else { high };
                Err(Error::advice(
                    format_args!("at the end {} the probability is too close to the requirement to tell", at(end)),
                    "widen the range, or lower --half-width",
                ))
            }
            (verdict, _) => {
                let state = if verdict == Verdict::Holds { "holds" } else { "is violated" };
                Err(Error::advice(
                    format_args!("the requirement {state} at both ends, {} and {}", at(low), at(high)),
                    "give a range over which the verdict changes; `sweep` shows where",
                ))
            }
        }
    }
}

/// The bound of the model's one requirement, and whether it is a least probability.
fn requirement(model: &Model) -> Result<(f64, bool), Error> {
    match &model.properties[..] {
        [only] => match only.ask {
            Ask::Probability(Question::AtLeast(bound)) => Ok((bound, true)),
            Ask::Probability(Question::AtMost(bound)) => Ok((bound, false)),
            _ => Err(Error::advice(
                format_args!("`{}` is not a requirement", only.name),
                "give a bound to solve for, as in `--formula 'P>=0.95 [ ... ]'`",
            )),
        },
        _ => Err(Error::advice("`solve` takes one requirement", "name it with --property")),
    }
}

impl Project {
    /// Brackets the value of a param at which the one requirement starts to hold, assuming that its effect is monotone.
    ///
    /// All the tests together err with at most the probability that [`Precision::confidence`] leaves.
    ///
    /// ```
    /// use oddsmith::{Input, Options, unwatched};
    ///
    /// let project = Input::text("param p = 0.5; var heads = bernoulli(p)").formula("P>=0.7 [ heads ]").load()?;
    /// let options = Options { seed: Some(1), ..Options::default() };
    /// let [bracket] = project.solve(&"p=0..1".parse().unwrap(), &options, unwatched)?.results;
    /// assert!(bracket.holds_above && bracket.lower <= 0.7 && 0.7 <= bracket.upper);
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn solve(&self, search: &Search, options: &Options, mut watch: impl Watch) -> Result<Solution, Error> {
        let (session, name, given) = (Session::new(options, &mut watch)?, search.name.as_str(), &options.precision);
        let (from, to) = (search.from.min(search.to), search.from.max(search.to));
        let width = search.width.unwrap_or((to - from) / 100.0);
        let halvings = ((to - from) / width).log2().ceil().max(0.0);
        if !(from < to && width > from.abs().max(to.abs()) * 1e-10 && halvings <= MAX_HALVINGS) {
            return Err(Error::advice(
                "there is nothing to search",
                "the ends must differ, and --width must be more than a billionth of the range and its ends",
            ));
        } else if given.method != Method::Bayes || given.relative.is_some() {
            return Err(Error::advice(
                "`solve` needs tests whose error is bounded for every model",
                "leave out --method and --relative",
            ));
        }
        self.check_unset(name)?;
        let first = [(name.to_owned(), decimal(from, from))];
        let model = self.build(Variant { samples_only: true, ..Variant::point(&first, None) })?;
        let ((threshold, at_least), whole) =
            (requirement(&model)?, model.source.integer_params.iter().any(|param| param == name));

        // Each side of an undecided stretch is bisected on its own. Values are rounded, so a halving may fall short.
        let most_tests = f64::from(PARTS + 1) + 3.0 * (halvings + 2.0);
        let bayes_factor = given.bayes_factor.max(most_tests / (1.0 - given.confidence));
        // At this level a test's interval leaves out the bound just when the test decides.
        let precision =
            Precision { bayes_factor, confidence: (1.0 - 2.0 / bayes_factor).min(1.0 - 1e-15), ..given.clone() };
        let mut solver = Solver {
            project: self,
            name,
            session,
            model,
            threshold,
            precision,
            seed: options.seed(),
            tests: Vec::new(),
            events: 0,
        };
        let between = |a: f64, b: f64, share: f64| {
            let grain = if whole { 1.0 } else { 10f64.powf(((b - a) * share.min(1.0 - share) / 8.0).log10().floor()) };
            let value = ((a + (b - a) * share) / grain).round() * grain;
            number(&decimal(value, a.abs().max(b.abs()))).ok().filter(|&value| a < value && value < b)
        };
        solver.test(from).and_then(|()| solver.test(to))?;
        if let Some(stopped) = solver.session.stopped.as_ref().filter(|_| solver.tests.len() < 2) {
            return Err(Error::stopped(stopped));
        }
        let holds_above = solver.check_ends()?;
        (1..PARTS)
            .filter_map(|part| between(from, to, f64::from(part) / f64::from(PARTS)))
            .try_for_each(|value| solver.test(value))?;
        let (lower, upper) = loop {
            let (low, high) = solver.bracket(holds_above == at_least)?;
            let value = |index: usize| solver.tests[index].value;
            let gaps = [(value(low), value(low + 1)), (value(high - 1), value(high))];
            let open = gaps
                .into_iter()
                .filter(|(a, b)| b - a > width / 4.0)
                .filter_map(|(a, b)| Some((b - a, between(a, b, 0.5)?)));
            let unfinished = value(high) - value(low) > width
                && solver.session.stopped.is_none()
                && (solver.tests.len() as f64) < most_tests;
            match open.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|_| unfinished) {
                Some((_, middle)) => solver.test(middle)?,
                None => break (value(low), value(high)),
            }
        };

        let Solver { mut session, model, seed, tests, events, .. } = solver;
        let mut note =
            format!("This assumes that the effect of `{name}` is monotone; the tests do not contradict that.");
        if upper - lower > width
            && tests.iter().any(|test| test.verdict() == Verdict::Undecided && (lower..upper).contains(&test.value))
        {
            note += " The bracket is wider than asked, because inside it the probability is too close to the \
                requirement to tell; a smaller --half-width narrows it.";
        }
        let property = &model.properties[0];
        let bracket = Bracket {
            property: property.name.clone(),
            formula: property.text.clone(),
            param: name.to_owned(),
            estimate: Number(lower.midpoint(upper)).rounded(),
            samples: pooled(&tests).samples,
            tests: tests
                .into_iter()
                .map(|Test { value, result }| SweepRow { values: vec![decimal(value, value)], result })
                .collect(),
            threshold,
            lower,
            upper,
            holds_above,
            note,
        };
        let stopped = session.stopped.take().filter(|_| upper - lower > width);
        Ok(Solution {
            seed,
            events,
            seconds: session.seconds(),
            confidence: given.confidence,
            results: [bracket],
            stopped,
        })
    }
}
