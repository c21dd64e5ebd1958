//! Finds the properties for which a chain's trace has nothing more to show.
//!
//! The states within reach are searched, with the code that samples them. If they are few, and nothing that a property
//! reads differs among them, then it never will. That covers a self-loop, a bottom component, and any other dead end.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::hull::Hulls;
use super::trail::Trail;
use super::{News, World};
use crate::semantics::plan::{pace, word};

/// The most words that the states of a search may take.
const MOST_WORDS: usize = 1 << 22;

/// How far to search.
#[derive(Clone, Copy)]
pub struct Effort {
    pub states: usize,
    pub steps: usize,
}

/// Buffers that serve one search after another.
#[derive(Default)]
pub struct Search {
    origin: Vec<u64>,
    /// One after another, in the order of their finding.
    states: Vec<u64>,
    known: HashTable<usize>,
    trail: Option<Box<Trail>>,
}

impl Search {
    fn add(&mut self, state: &[u64]) {
        let (states, hash) = (&self.states, |state: &[u64]| FixedState::default().hash_one(state));
        let at = |&index: &usize| &states[index * state.len()..][..state.len()];
        if self.known.find(hash(state), |index| at(index) == state).is_none() {
            self.known.insert_unique(hash(state), self.known.len(), |index| hash(at(index)));
            self.states.extend(state);
        }
    }
}

impl World<'_> {
    /// Keeps those of the properties for which nothing can change any more. The trace is left as it was.
    pub fn retain_absorbed(&mut self, properties: &mut Vec<usize>, effort: Effort, search: &mut Search) {
        let (chain, words, logged) = (self.chain(), self.plan.state_words, self.machine.host.journal.len());
        let hulls = (effort.states > 1).then(|| Hulls::new(chain, &self.machine.memory, 8 * effort.steps)).flatten();
        let is_fixed = |property: &mut usize| hulls.as_ref().is_some_and(|hulls| hulls.fix(*property));
        let fixed: Vec<_> = properties.extract_if(.., is_fixed).collect();

        search.origin.clear();
        search.origin.extend(&self.machine.memory[..words]);
        self.machine.host.chooser.trail = search.trail.take();
        if self.search(properties, effort, search).is_none() {
            properties.clear();
        }
        let (memory, host) = (&mut self.machine.memory, &mut self.machine.host);
        search.trail = host.chooser.trail.take();
        host.news.clear();
        host.journal.truncate(logged);
        memory[..words].copy_from_slice(&search.origin);
        memory[chain.stale.clone()].fill(u64::MAX);
        properties.extend(fixed);
    }

    /// Drops the properties that see a change. Gives nothing unless it came to an end.
    fn search(&mut self, properties: &mut Vec<usize>, mut effort: Effort, search: &mut Search) -> Option<()> {
        let (chain, width) = (self.chain(), self.chain().state.len());
        search.states.clear();
        search.known.clear();
        search.add(&self.machine.memory[chain.state.clone()]);
        self.machine.memory.set_real(word::ATTENTION, f64::INFINITY);
        let mut next = 0;
        while next < search.known.len() {
            self.trail().clear();
            loop {
                // A step from a state that was not reached by stepping works out the whole model.
                effort.steps = effort.steps.checked_sub(1 + chain.stale.len()).filter(|_| !properties.is_empty())?;
                self.step_from(&search.states[next * width..][..width])?;
                let (memory, host) = (&self.machine.memory, &mut self.machine.host);
                let is_steady = |address: &usize| memory[*address] == search.origin[*address];
                let concerns = |news: &News, own: usize| matches!(news, News::Reading { property, .. } | News::Value { property, .. } if *property == own);
                properties.retain(|&property| {
                    chain.sums[property].iter().all(is_steady) && !host.news.iter().any(|news| concerns(news, property))
                });
                host.news.clear();
                search.add(&memory[chain.state.clone()]);
                if search.known.len() > effort.states || search.states.len() > MOST_WORDS {
                    return None;
                } else if !self.trail().next() {
                    break;
                }
            }
            next += 1;
        }
        Some(())
    }

    /// Takes one step from this state, in no time. Gives nothing on a fault, which is left for a trace to meet.
    fn step_from(&mut self, state: &[u64]) -> Option<()> {
        let (chain, memory) = (self.chain(), &mut self.machine.memory);
        memory[chain.state.clone()].copy_from_slice(state);
        memory[chain.stale.clone()].fill(u64::MAX);
        memory[chain.pace + pace::NEXT] = memory[word::NOW];
        let moves = memory[chain.pace + pace::MOVES];
        (self.run_chain(moves + 1) == 0).then_some(())
    }
}
