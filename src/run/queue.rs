//! Hands the outcomes of batches to the stopping rules in the order of their indices, whatever order they come in.

use std::collections::BTreeMap;

use super::tally::Tally;
use super::workers::Job;
use crate::sim::Outcome;

pub struct Queue {
    pub tally: Tally,
    /// The outcomes of one trace.
    width: usize,
    /// The first trace that has not been tallied.
    pub next: u64,
    /// Batches that are done, by their first trace.
    waiting: BTreeMap<u64, Vec<Outcome>>,
    pub waiting_outcomes: usize,
}

impl Queue {
    pub fn new(job: &Job, tally: Tally) -> Self {
        let width = job.sides.len() * job.sides[0].0.tasks.len();
        Self { tally, width, next: 0, waiting: BTreeMap::new(), waiting_outcomes: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.tally.wanted.is_empty()
    }

    /// Takes the `outcomes` of the traces from `first` on, and leaves the buffer empty.
    pub fn add(&mut self, first: u64, outcomes: &mut Vec<Outcome>) {
        if first != self.next {
            self.waiting_outcomes += outcomes.len();
            self.waiting.insert(first, std::mem::take(outcomes));
            return;
        }
        loop {
            for trace in outcomes.chunks(self.width) {
                if self.is_done() {
                    break;
                }
                self.tally.add(trace);
                self.next += 1;
            }
            let Some(batch) = self.waiting.remove(&self.next) else { return outcomes.clear() };
            self.waiting_outcomes -= batch.len();
            *outcomes = batch;
        }
    }
}
