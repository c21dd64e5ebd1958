//! Answers a model's sampled properties: each by plain sampling, or by splitting where it is rare.

use super::tally::Tally;
use super::workers::Job;
use super::{Error, PropertyResult, Stopped};

/// Feeds a job's tally, until it wants no more or the work is broken off.
pub trait Feed: FnMut(&Job, Tally) -> Result<Tally, Error> {}

impl<F: FnMut(&Job, Tally) -> Result<Tally, Error>> Feed for F {}

/// Why a property was left unfinished.
pub enum Break {
    /// By the caller, by the time limit, or with this limit on a trace.
    Stopped(Option<Stopped>),
    TooCostly,
    Error(Error),
}

impl From<Error> for Break {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub struct Answers {
    pub results: Vec<PropertyResult>,
    pub traces: u64,
    pub events: u64,
    /// The first limit that a trace met.
    pub limit: Option<Stopped>,
    /// Whether every rule came to an end.
    pub is_complete: bool,
}

impl Answers {
    /// Runs a job, and counts its work.
    pub fn run(&mut self, job: &Job, tally: Tally, feed: &mut impl Feed) -> Result<Tally, Error> {
        let tally = feed(job, tally)?;
        self.events += tally.events;
        self.limit = self.limit.take().or(tally.ending(job)?);
        self.is_complete &= tally.is_complete();
        Ok(tally)
    }
}

impl Job<'_> {
    pub fn answer(&self, mut tally: Tally, mut feed: impl Feed) -> Result<Answers, Error> {
        let model = self.sides[0].0;
        let mut answers = Answers { results: Vec::new(), traces: 0, events: 0, limit: None, is_complete: true };
        let rarities = self.find_rarities(&tally.wanted, &mut answers, &mut feed)?;
        tally.wanted.retain(|&property| rarities.iter().all(|rarity| rarity.property != property));
        let tally = answers.run(self, tally, &mut feed)?;
        (answers.results, answers.traces) = (tally.results(model), tally.traces);
        for rarity in rarities {
            let property = rarity.property;
            answers.results[property] = rarity.answer(self, &mut answers, &mut feed)?;
        }
        Ok(answers)
    }
}
