//! Numbers the states of a chain in the order of their finding.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

/// All have the same number of words.
#[derive(Default)]
pub struct States {
    words: Vec<u64>,
    known: HashTable<usize>,
}

fn hash(state: &[u64]) -> u64 {
    FixedState::default().hash_one(state)
}

impl States {
    pub fn len(&self) -> usize {
        self.known.len()
    }

    /// The memory that they take.
    pub fn words(&self) -> usize {
        self.words.len() + 2 * self.len()
    }

    pub fn clear(&mut self) {
        self.words.clear();
        self.known.clear();
    }

    pub fn get(&self, number: usize, width: usize) -> &[u64] {
        &self.words[number * width..][..width]
    }

    pub fn find(&self, state: &[u64]) -> Option<usize> {
        self.known.find(hash(state), |&number| self.get(number, state.len()) == state).copied()
    }

    /// Gives the state's number.
    pub fn add(&mut self, state: &[u64]) -> usize {
        self.find(state).unwrap_or_else(|| {
            let (number, width) = (self.len(), state.len());
            self.known.insert_unique(hash(state), number, |&other| hash(&self.words[other * width..][..width]));
            self.words.extend(state);
            number
        })
    }
}
