//! Runs a trace an event at a time, so that it can be suspended and forked.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::quantified::Quantified;
use super::sampler::{MERGE, Sampler, Step};
use super::{Monitor, Outcome};
use crate::semantics::plan::word;
use crate::semantics::{Saved, World};

/// A moment from which a trace goes on with other random numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fork {
    /// The events before it.
    pub events: u64,
    /// Present if it lies between two events.
    pub time: Option<f64>,
    pub stream: u64,
}

/// Where a trace that splitting made takes other random numbers than the plain trace of its index.
///
/// It is written as `12:7,15@2.5:340`: after event 12 it takes stream 7, and after event 15, at time 2.5, stream 340.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Forks(pub(crate) Vec<Fork>);

impl Forks {
    /// Whether this is a plain trace.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// As it follows `--trace` on the command line.
    pub(crate) fn option(&self) -> String {
        if self.is_empty() { String::new() } else { format!(" --forks {self}") }
    }
}

impl fmt::Display for Forks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, Fork { events, time, stream }) in self.0.iter().enumerate() {
            let time = time.map_or(String::new(), |time| format!("@{time:?}"));
            write!(f, "{}{events}{time}:{stream}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl FromStr for Forks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let fork = |text: &str| {
            let (moment, stream) = text.trim().split_once(':')?;
            let (events, time) = match moment.split_once('@') {
                Some((events, time)) => (events, Some(time.parse().ok().filter(|time| (0.0..=1e300).contains(time))?)),
                None => (moment, None),
            };
            Some(Fork { events: events.parse().ok()?, time, stream: stream.parse().ok()? })
        };
        let forks = text.split_terminator(',').map(fork).collect::<Option<_>>();
        forks.map(Self).ok_or_else(|| "copy the forks as `check` gave them, such as 12:7,15@2.5:340".to_owned())
    }
}

impl TryFrom<String> for Forks {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Forks> for String {
    fn from(forks: Forks) -> String {
        forks.to_string()
    }
}

/// A suspended trace of a model with one formula.
pub struct Moment<'a> {
    world: Saved,
    monitor: Monitor<'a>,
    quantified: Option<Box<Quantified>>,
    looked_at: f64,
    events_noted: u64,
    review: u64,
}

impl<'a> Sampler<'a> {
    pub fn world(&mut self) -> &mut World<'a> {
        &mut self.world
    }

    /// That of the first property, once the trace has ended.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.active.is_empty().then(|| &self.outcomes[0])
    }

    /// Runs up to the next event. If the time `until` comes first, it stops there and gives that time.
    pub fn advance(&mut self, until: f64) -> Option<f64> {
        self.attempt(
            |this| if this.plan.chain.is_some() { this.advance_chain(until) } else { this.advance_world(until) },
        )
    }

    fn advance_chain(&mut self, until: f64) -> Step<Option<f64>> {
        let before = self.world.events();
        while self.world.events() == before && !self.active.is_empty() {
            let memory = self.world.memory();
            memory.set_real(word::ATTENTION, memory.real(word::ATTENTION).min(until));
            if self.step_chain(before + 1, until)? {
                return Ok(Some(until));
            }
        }
        Ok(None)
    }

    fn advance_world(&mut self, until: f64) -> Step<Option<f64>> {
        let before = self.world.events();
        while self.world.events() == before && !self.active.is_empty() {
            let (next, until) = (self.world.next_time(), until.max(self.world.time()));
            if next > until * (1.0 + 4.0 * MERGE) {
                if self.needs_attention(until) {
                    self.attend(until)?;
                }
                return Ok(Some(until));
            }
            self.step(next, self.plan.every_state_shows)?;
        }
        // Whether an event leaves its messages for later depends on what is watched, and a fork must not.
        if !self.active.is_empty() {
            self.world.catch_up()?;
            if self.world.memory().fixed()[word::OBSERVE] != 0 {
                self.observe(self.position())?;
            }
        }
        Ok(None)
    }

    pub fn suspend(&mut self) -> Moment<'a> {
        Moment {
            world: self.world.suspend(),
            monitor: self.observers[0].monitor().expect("only a formula is split").clone(),
            quantified: self.plan.atoms[0]
                .iter()
                .any(|atom| atom.read.is_some())
                .then(|| self.quantified.clone().into()),
            looked_at: self.looked_at,
            events_noted: self.events_noted,
            review: self.review,
        }
    }

    /// Goes back to a moment, which must be followed by a [`Self::fork`].
    pub fn resume(&mut self, moment: &Moment<'a>) {
        self.world.resume(&moment.world);
        self.observers[0].monitor().expect("only a formula is split").clone_from(&moment.monitor);
        moment.quantified.iter().for_each(|quantified| self.quantified.clone_from(quantified));
        (self.looked_at, self.events_noted, self.review) = (moment.looked_at, moment.events_noted, moment.review);
        self.active.clear();
        self.active.push(0);
        self.list_cells();
    }

    /// Takes a fork at the moment that has been reached.
    pub fn fork(&mut self, seed: u64, trace: u64, fork: Fork) {
        let time = fork.time.unwrap_or(0.0).max(self.world.time());
        self.attempt(|this| this.world.fork(seed, trace, fork.stream, time));
    }

    /// As [`Self::run`], for a trace with forks.
    pub fn replay(&mut self, seed: u64, trace: u64, forks: &Forks, watched: &[usize]) -> &[Outcome] {
        self.open(seed, trace, watched);
        for &fork in &forks.0 {
            while self.world.events() < fork.events && !self.active.is_empty() {
                self.advance(f64::INFINITY);
            }
            fork.time.into_iter().for_each(|time| _ = self.advance(time));
            if !self.active.is_empty() {
                self.fork(seed, trace, fork);
            }
        }
        self.finish()
    }
}
