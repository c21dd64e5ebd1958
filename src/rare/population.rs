//! The traces that have reached a level, and how the trials toward the next are shared among them.

use std::collections::BTreeMap;
use std::rc::Rc;

use rand::{Rng, RngExt};

use crate::sim::{Fork, Forks, Moment};

/// The way to a moment: a plain trace, and its forks from the last to the first.
#[derive(Clone)]
pub struct Lineage {
    pub trace: u64,
    forks: Option<Rc<(Fork, Lineage)>>,
}

impl Lineage {
    pub fn plain(trace: u64) -> Self {
        Self { trace, forks: None }
    }

    pub fn then(&self, fork: Fork) -> Self {
        Self { trace: self.trace, forks: Some(Rc::new((fork, self.clone()))) }
    }

    pub fn forks(&self) -> Forks {
        let links = std::iter::successors(self.forks.as_deref(), |(_, earlier)| earlier.forks.as_deref());
        let mut forks: Vec<_> = links.map(|(fork, _)| *fork).collect();
        forks.reverse();
        Forks(forks)
    }
}

/// The detours whose switches have held on a trace: a bit for each, and the one that joined them last.
#[derive(Clone, Copy, Default)]
pub struct Latches {
    pub held: u64,
    pub last: Option<usize>,
}

/// A trace where it reached a level.
pub struct Entrant<'a> {
    pub moment: Moment<'a>,
    pub lineage: Lineage,
    /// The place of its forks, whose stream is still open.
    pub fork: Fork,
    pub distance: f64,
    pub latches: Latches,
    /// The terms after its last event.
    pub terms: Vec<f64>,
    /// Empty except in a survey.
    pub features: Vec<f64>,
}

pub struct Member<'a> {
    pub entrant: Rc<Entrant<'a>>,
    /// The probability that it stands for.
    pub weight: f64,
    /// Its index in the population before.
    pub parent: usize,
}

/// Before the first level there is none, and trials are plain traces.
#[derive(Default)]
pub struct Population<'a> {
    pub members: Vec<Member<'a>>,
}

impl Population<'_> {
    pub fn mass(&self) -> f64 {
        if self.members.is_empty() { 1.0 } else { self.members.iter().map(|member| member.weight).sum() }
    }

    /// The member of each of `count` trials, by systematic sampling from a random `offset` below 1.
    pub fn share_out(&self, count: usize, offset: f64) -> impl Iterator<Item = usize> {
        let (slice, mut index, mut passed) = (self.mass() / count as f64, 0, 0.0);
        (0..count).map(move |trial| {
            while index + 1 < self.members.len()
                && passed + self.members[index].weight <= (trial as f64 + offset) * slice
            {
                (passed, index) = (passed + self.members[index].weight, index + 1);
            }
            index
        })
    }

    /// Keeps each member with a chance of one half.
    pub fn thin(&mut self, random: &mut impl Rng) {
        self.members.retain(|_| random.random());
        self.members.iter_mut().for_each(|member| member.weight *= 2.0);
    }

    /// The probability that the descendants of one plain trace stand for. What sets them apart may have been drawn at
    /// its start, so their trials say no more than one would.
    pub fn mass_per_trace(&self) -> f64 {
        let (mass, mut by_trace) = (self.mass(), BTreeMap::<u64, f64>::new());
        self.members.iter().for_each(|it| *by_trace.entry(it.entrant.lineage.trace).or_default() += it.weight);
        by_trace.values().map(|weight| weight * (weight / mass)).sum()
    }
}
