//! A tournament tree of due times.
//!
//! Times are never negative, so their bits sort as they do. The tree is built of blocks of 64 leaves, and a key's
//! lowest six bits name its leaf, so that a match is one integer comparison. Times that differ only in those bits tie
//! anyway.

use super::snapshot::{copy, copy_each};

const WIDTH: usize = 64;
const LEAF: u64 = WIDTH as u64 - 1;
const NEVER: u64 = f64::INFINITY.to_bits();

/// Node 1 is the winner, and the second half are the leaves.
#[derive(Clone, Copy)]
struct Block([u64; 2 * WIDTH]);

impl Block {
    const EMPTY: Block = Block([NEVER; 2 * WIDTH]);

    /// Gives the new winner.
    #[inline(always)]
    fn set(&mut self, leaf: usize, time: u64) -> u64 {
        let (mut at, mut key) = (WIDTH + leaf, time & !LEAF | leaf as u64);
        for _ in 0..WIDTH.ilog2() {
            self.0[at] = key;
            key = key.min(self.0[at ^ 1]);
            at /= 2;
        }
        self.0[1] = key;
        key
    }

    #[inline(always)]
    fn best_besides(&self, leaf: usize) -> u64 {
        (0..WIDTH.ilog2()).map(|level| self.0[((WIDTH + leaf) >> level) ^ 1]).fold(NEVER, u64::min)
    }

    fn for_each_due(&self, at: usize, limit: u64, found: &mut impl FnMut(usize)) {
        if self.0[at] & !LEAF > limit {
        } else if let Some(leaf) = at.checked_sub(WIDTH) {
            found(leaf);
        } else {
            self.for_each_due(2 * at, limit, found);
            self.for_each_due(2 * at + 1, limit, found);
        }
    }
}

/// A due time for each of a growing number of indices, and the earliest of them.
#[derive(Clone)]
pub struct Agenda {
    top: Block,
    /// The layers under the top, lowest first. Each block is a leaf of the layer above.
    lower: Vec<Vec<Block>>,
    dues: Vec<f64>,
    earliest: (f64, usize),
}

impl Default for Agenda {
    fn default() -> Self {
        Self { top: Block::EMPTY, lower: Vec::new(), dues: Vec::new(), earliest: (f64::INFINITY, 0) }
    }
}

impl Agenda {
    pub fn bytes(&self) -> usize {
        self.dues.len() * (size_of::<f64>() + size_of::<Block>() / WIDTH)
    }

    #[inline(always)]
    pub fn copy_from(&mut self, Self { top, lower, dues, earliest }: &Self) {
        let are_idle = self.earliest.0.to_bits().min(earliest.0.to_bits()) == NEVER && self.dues.len() == dues.len();
        if !are_idle {
            (self.top, self.earliest) = (*top, *earliest);
            copy_each(&mut self.lower, lower, |layer, source| copy(layer, source));
            copy(&mut self.dues, dues);
        }
    }

    /// Forgets every index.
    pub fn reset(&mut self) {
        if !self.dues.is_empty() {
            self.dues.clear();
            self.lower.clear();
            (self.top, self.earliest) = (Block::EMPTY, (f64::INFINITY, 0));
        }
    }

    /// Makes room for `indices`.
    pub fn reserve(&mut self, indices: usize) {
        self.dues.resize(self.dues.len().max(indices), f64::INFINITY);
        let (mut leaves, mut layer) = (self.dues.len(), 0);
        while leaves > WIDTH {
            if layer == self.lower.len() {
                let old = std::mem::replace(&mut self.top, Block::EMPTY);
                self.top.set(0, old.0[1]);
                self.lower.push(vec![old]);
            }
            leaves = leaves.div_ceil(WIDTH);
            self.lower[layer].resize(leaves, Block::EMPTY);
            layer += 1;
        }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, due: f64) {
        self.dues[index] = due;
        let first = if self.lower.is_empty() {
            (self.top.set(index % WIDTH, due.to_bits()) & LEAF) as usize
        } else {
            self.set_deep(index, due)
        };
        self.earliest = (self.dues[first], first);
    }

    /// Gives the new earliest index.
    #[inline(never)]
    fn set_deep(&mut self, mut index: usize, due: f64) -> usize {
        let mut key = due.to_bits();
        let reaches_top = self.lower.iter_mut().all(|layer| {
            let block = &mut layer[index / WIDTH];
            let winner = block.0[1];
            (key, index) = (block.set(index % WIDTH, key), index / WIDTH);
            key != winner
        });
        let winner = (if reaches_top { self.top.set(index % WIDTH, key) } else { self.top.0[1] } & LEAF) as usize;
        self.lower.iter().rfold(winner, |block, layer| block * WIDTH + (layer[block].0[1] & LEAF) as usize)
    }

    pub fn due(&self, index: usize) -> f64 {
        self.dues[index]
    }

    /// The earliest time, or one that ties with it, and its index unless that time is infinite.
    #[inline(always)]
    pub fn earliest(&self) -> (f64, usize) {
        self.earliest
    }

    /// A time that no index but this one is due before.
    #[inline(always)]
    pub fn earliest_besides(&self, mut index: usize) -> f64 {
        let mut key = NEVER;
        for layer in &self.lower {
            key = key.min(layer[index / WIDTH].best_besides(index % WIDTH));
            index /= WIDTH;
        }
        f64::from_bits(key.min(self.top.best_besides(index % WIDTH)) & !LEAF)
    }

    /// Adds each index that is due by `limit` to `found`, in ascending order.
    pub fn collect_due(&self, limit: f64, found: &mut Vec<usize>) {
        self.search(&self.top, 0, self.lower.len(), limit.min(f64::MAX), found);
    }

    /// Fills the empty `found` with most indices that are due by `limit`: the first of each of the lowest blocks. It reads what
    /// setting them will, with no load waiting for another.
    pub fn preview(&self, limit: f64, found: &mut Vec<usize>) {
        let Some((lowest, above)) = self.lower.split_first() else { return };
        let mut numbers = 0..0;
        for layer in (0..=above.len()).rev() {
            let start = found.len();
            if layer == above.len() {
                self.top.for_each_due(1, limit.to_bits(), &mut |leaf| found.push(leaf));
            }
            for at in numbers {
                let number = found[at];
                above[layer][number].for_each_due(1, limit.to_bits(), &mut |leaf| found.push(number * WIDTH + leaf));
            }
            numbers = start..found.len();
        }
        found.drain(..numbers.start);
        found.iter_mut().for_each(|number| *number = *number * WIDTH + (lowest[*number].0[1] & LEAF) as usize);
        let rivals =
            found.iter().map(|&index| lowest[index / WIDTH].best_besides(index % WIDTH) ^ self.dues[index].to_bits());
        std::hint::black_box(rivals.fold(0, |all, key| all ^ key));
    }

    fn search(&self, block: &Block, number: usize, layers_below: usize, limit: f64, found: &mut Vec<usize>) {
        block.for_each_due(1, limit.to_bits(), &mut |leaf| {
            let index = number * WIDTH + leaf;
            match layers_below.checked_sub(1) {
                Some(layer) => self.search(&self.lower[layer][index], index, layer, limit, found),
                None => found.extend((self.dues[index] <= limit).then_some(index)),
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn agrees_with_a_scan_while_it_grows() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let (mut agenda, mut dues) = (Agenda::default(), Vec::new());
        for size in [1, 3, 64, 65, 700, 4096, 4097, 9000] {
            agenda.reserve(size);
            dues.resize(size, f64::INFINITY);
            for _ in 0..300 {
                let index = if random.random() { agenda.earliest().1 } else { random.random_range(0..size) };
                dues[index] = if random.random_bool(0.3) { f64::INFINITY } else { random.random_range(0..500).into() };
                agenda.set(index, dues[index]);
                let least = |skipped| {
                    (0..size).filter(|&other| other != skipped).map(|other| dues[other]).fold(f64::INFINITY, f64::min)
                };
                let (due, first) = agenda.earliest();
                assert_eq!((due, dues[first], agenda.earliest_besides(first)), (least(size), due, least(first)));
                let mut found = Vec::new();
                agenda.collect_due(100.0, &mut found);
                assert!(found.into_iter().eq((0..size).filter(|&other| dues[other] <= 100.0)));
            }
        }
    }
}
