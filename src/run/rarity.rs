//! Finds the properties that are rare, by a pilot of plain traces.

use super::answers::{Answers, Feed};
use super::model::Ask;
use super::tally::Tally;
use super::workers::Job;
use super::{Error, PropertyResult};
use crate::stats::{Method, Precision, Question, Verdict};

/// The most that a requirement's bound may be from 0 or 1, with room for the rounding of `1 - 1e-5`.
const NEAR_EXTREME: f64 = 1.000001e-5;
/// An outcome is rare if this many plain traces show it fewer than so many times.
pub const PILOT_TRACES: u64 = 10_000;
const COMMON_HITS: u64 = 10;
/// The indices of the pilot's traces and missions lie apart from all others, and below 2^53.
pub const FIRST_PILOT_TRACE: u64 = 1 << 52;

/// A property that the pilot found rare.
pub struct Rarity {
    pub property: usize,
    pub outcome: bool,
    /// About the chance of that outcome.
    pub question: Question,
    /// What the pilot's plain traces say, and the events that each took.
    pub plain: PropertyResult,
    pub events_per_trace: f64,
}

/// The question about one outcome, if it may be split should that be rare.
fn question_about(outcome: bool, question: Question, precision: &Precision) -> Option<Question> {
    let turned = match question {
        Question::AtLeast(bound) if !outcome => Question::AtMost(1.0 - bound),
        Question::AtMost(bound) if !outcome => Question::AtLeast(1.0 - bound),
        same => same,
    };
    match turned {
        Question::Estimate => precision.relative.map(|_| turned),
        Question::AtLeast(bound) | Question::AtMost(bound) => (bound > 0.0 && bound <= NEAR_EXTREME).then_some(turned),
    }
}

pub fn hits(result: &PropertyResult, outcome: bool) -> u64 {
    let successes = result.successes.unwrap_or(0);
    if outcome { successes } else { result.samples - successes }
}

impl Job<'_> {
    /// Runs the pilot's plain traces for those of the `wanted` properties that may be split.
    pub(super) fn find_rarities(
        &self,
        wanted: &[usize],
        answers: &mut Answers,
        feed: &mut impl Feed,
    ) -> Result<Vec<Rarity>, Error> {
        let (model, precision) = (self.sides[0].0, &self.precision);
        let may_split = self.options.splitting && precision.method == Method::Bayes && precision.samples.is_none();
        let mut open = Vec::new();
        for &property in wanted.iter().filter(|_| may_split) {
            if let Ask::Probability(question) = model.properties[property].ask {
                let about = |outcome| Some((property, outcome, question_about(outcome, question, precision)?));
                open.extend([true, false].into_iter().filter_map(about));
            }
        }
        let mut samples = PILOT_TRACES / 100;
        while !open.is_empty() {
            let precision = Precision { samples: Some(samples), ..precision.clone() };
            let job = Job { precision, first_trace: FIRST_PILOT_TRACE, ..self.clone() };
            let mut tally = Tally::new(&job)?;
            tally.wanted.retain(|property| open.iter().any(|(other, ..)| other == property));
            let tally = feed(&job, tally)?;
            let results = tally.results(model);
            answers.events += tally.events;
            // A trace that met a limit is for plain sampling to account for.
            let is_whole = tally.ending(&job)?.is_none();
            open.retain(|&(property, outcome, _)| is_whole && hits(&results[property], outcome) < COMMON_HITS);
            if samples == PILOT_TRACES || !tally.is_complete() {
                let events_per_trace = tally.events as f64 / tally.traces.max(1) as f64;
                open.dedup_by_key(|(property, ..)| *property);
                let rarity = |(property, outcome, question): (usize, _, _)| {
                    let verdict = results[property].verdict.map(|_| Verdict::Undecided);
                    let plain =
                        PropertyResult { verdict, complete: false, first_failure: None, ..results[property].clone() };
                    Rarity { property, outcome, question, plain, events_per_trace }
                };
                return Ok(open.into_iter().map(rarity).collect());
            }
            samples *= 10;
        }
        Ok(Vec::new())
    }
}
