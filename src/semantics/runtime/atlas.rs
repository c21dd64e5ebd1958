//! The steps of a chain that earlier traces have taken: for each state, the draws that it makes and where they lead.

use foldhash::{HashMap, HashMapExt};

use super::chooser::Chooser;
use super::states::States;

/// The most memory for one thread: 32 MiB.
pub const MOST_WORDS: usize = 1 << 22;

/// The words of a state's entry.
mod place {
    pub const TOTAL: usize = 0;
    pub const LINK: usize = 1;
    pub const STATE: usize = 2;
    /// One for each earning.
    pub const RATES: usize = 3;
}

/// The words that say what a step does besides changing the state.
pub mod effect {
    /// A bit for each property that is known to see no change.
    pub const QUIET: usize = 0;
    pub const SLIM: usize = 1;
    pub const STIRRED: usize = 2;
    /// One for each earning.
    pub const GAINS: usize = 3;
}

/// The address of a state's entry.
#[derive(Clone, Copy, PartialEq)]
pub struct Place(usize);

/// A link is 0 if it has never been taken. Otherwise its low half is the address of a draw, or of a state's entry if its
/// high half is that of an effect. A draw has the number of its outcomes, their running totals, and then their links.
pub struct Atlas {
    words: Vec<u64>,
    states: States,
    /// By the number of a state.
    places: Vec<Place>,
    effects: HashMap<Box<[u64]>, usize>,
    earnings: usize,
}

impl Atlas {
    pub fn new(earnings: usize) -> Self {
        Self { words: vec![0], states: States::default(), places: Vec::new(), effects: HashMap::new(), earnings }
    }

    /// The memory that it takes.
    pub fn words(&self) -> usize {
        self.words.len() + self.states.words() + self.places.len() + self.effects.len() * 16
    }

    fn is_full(&self) -> bool {
        self.words() > MOST_WORDS
    }

    fn append(&mut self, words: impl IntoIterator<Item = u64>) -> usize {
        let address = self.words.len();
        self.words.extend(words);
        address
    }

    /// Finds a state, or enters it with the sum of the weights of its moves and the rates of the earnings.
    pub fn locate(&mut self, state: &[u64], total: u64, rates: impl Iterator<Item = u64>) -> Option<Place> {
        let number = if self.is_full() { self.states.find(state)? } else { self.states.add(state) };
        if number == self.places.len() {
            let address = self.append([total, 0, number as u64].into_iter().chain(rates));
            self.places.push(Place(address));
        }
        Some(self.places[number])
    }

    #[inline(always)]
    pub fn total(&self, Place(address): Place) -> f64 {
        f64::from_bits(self.words[address + place::TOTAL])
    }

    #[inline(always)]
    pub fn rate(&self, Place(address): Place, earning: usize) -> f64 {
        f64::from_bits(self.words[address + place::RATES + earning])
    }

    pub fn state(&self, Place(address): Place, width: usize) -> &[u64] {
        self.states.get(self.words[address + place::STATE] as usize, width)
    }

    /// Makes the draw at this address, and gives the address of the link that it picks.
    #[inline(always)]
    fn draw(&self, address: usize, chooser: &mut Chooser) -> usize {
        let count = self.words[address] as usize;
        address + 1 + count + chooser.position(&self.words[address + 1..][..count])
    }

    /// Makes the draws of a step. If it has been taken before, gives where it leads and its [`effect`].
    #[inline(always)]
    pub fn step(&self, Place(from): Place, chooser: &mut Chooser) -> Option<(Place, &[u64])> {
        let mut link = self.words[from + place::LINK];
        while link >> 32 == 0 {
            if link == 0 {
                return None;
            }
            link = self.words[self.draw(link as usize, chooser)];
        }
        Some((Place(link as u32 as usize), &self.words[(link >> 32) as usize..][..effect::GAINS + self.earnings]))
    }

    /// Enters a step. The `chooser` stands where it did before the `draws`, each of which is a list of running totals.
    pub fn link<'d>(
        &mut self,
        [Place(from), Place(to)]: [Place; 2],
        draws: impl Iterator<Item = &'d [u64]>,
        effect: &[u64],
        chooser: &mut Chooser,
    ) {
        if self.is_full() {
            return;
        }
        let mut link = from + place::LINK;
        for totals in draws {
            if self.words[link] == 0 {
                // Outcomes without a chance are left out.
                let rising = || {
                    totals.iter().zip([&0].into_iter().chain(totals)).filter(|(a, b)| a != b).map(|(total, _)| *total)
                };
                let count = rising().count();
                self.words[link] =
                    self.append([count as u64].into_iter().chain(rising()).chain(rising().map(|_| 0))) as u64;
            }
            link = self.draw(self.words[link] as usize, chooser);
        }
        let address = self.effects.get(effect).copied().unwrap_or_else(|| {
            let address = self.append(effect.iter().copied());
            self.effects.insert(effect.into(), address);
            address
        });
        self.words[link] = ((address << 32) | to) as u64;
    }
}
