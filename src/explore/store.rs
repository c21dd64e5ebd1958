//! Numbers runs of words in the order of their first appearance.

use hashbrown::HashTable;

/// A list of more bytes than this reserves so much that it gets pages of its own. Those cost nothing until they are used,
/// and grow without being copied or leaving holes.
const LONG_LIST: usize = 1 << 18;
const MAPPED_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Store {
    words: Vec<u64>,
    len: usize,
    /// The length of every run, until one differs.
    stride: usize,
    /// From then on: where each starts, and where the last ends.
    starts: Vec<usize>,
    table: HashTable<u32>,
}

/// Folds each word in by a wide multiplication. A general hasher takes longer than looking a short run up.
#[inline(always)]
pub fn hash(run: &[u64]) -> u64 {
    let fold = |hash: u64, word: &u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    fold(run.iter().fold(0x243f_6a88_85a3_08d3, fold), &0)
}

/// Makes room for `more` items. Doubling would waste too much of the memory limit.
#[inline(always)]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) {
    if items.capacity() - items.len() < more {
        let is_long = size_of_val(&items[..]) > LONG_LIST;
        items.reserve_exact(more + (items.len() / 4).max(if is_long { MAPPED_BYTES / size_of::<T>() } else { 64 }));
    }
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) {
    reserve(items, 1);
    items.push(item);
}

/// With the room that [`reserve`] may add.
pub fn bytes<T>(items: &[T]) -> usize {
    size_of_val(items) / 4 * 5
}

impl Store {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        bytes(&self.words) + bytes(&self.starts) + self.table.allocation_size()
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> &[u64] {
        match self.starts.get(id as usize..id as usize + 2) {
            Some(&[start, end]) => &self.words[start..end],
            _ => &self.words[id as usize * self.stride..][..self.stride],
        }
    }

    /// Frees the means of finding a run. Nothing can be added after this.
    pub fn seal(&mut self) {
        self.table = HashTable::new();
    }

    pub fn intern(&mut self, run: &[u64]) -> u32 {
        self.intern_hashed(run, hash(run))
    }

    #[inline(always)]
    pub fn intern_hashed(&mut self, run: &[u64], hashed: u64) -> u32 {
        // Runs are short, and comparing slices would call into the C library.
        let is_same = |known: &[u64]| known.len() == run.len() && known.iter().zip(run).all(|(a, b)| a == b);
        match self.table.find(hashed, |&id| is_same(self.get(id))) {
            Some(&id) => id,
            None => self.add(run, hashed),
        }
    }

    #[inline]
    fn add(&mut self, run: &[u64], hashed: u64) -> u32 {
        if self.len == self.table.capacity() {
            self.grow_table();
        }
        if self.len == 0 {
            self.stride = run.len();
        } else if self.starts.is_empty() && run.len() != self.stride {
            self.starts.extend((0..=self.len).map(|id| id * self.stride));
        }
        reserve(&mut self.words, run.len());
        self.words.extend(run.iter().copied());
        if !self.starts.is_empty() {
            push(&mut self.starts, self.words.len());
        }
        self.table.insert_unique(hashed, self.len as u32, |_| unreachable!("there is room"));
        self.len += 1;
        self.len as u32 - 1
    }

    /// Frees the old table first, and reads the runs in order.
    #[cold]
    fn grow_table(&mut self) {
        self.table = HashTable::new();
        self.table = HashTable::with_capacity(2 * self.len + 4);
        for id in 0..self.len as u32 {
            self.table.insert_unique(hash(self.get(id)), id, |_| unreachable!("there is room"));
        }
    }
}
