//! Numbers of any width, packed into words.

/// How many bits the numbers up to `largest` take.
pub fn width(largest: u64) -> u32 {
    u64::BITS - largest.leading_zeros()
}

/// The largest number of this many bits.
#[inline(always)]
pub fn mask(bits: u32) -> u64 {
    u64::MAX.unbounded_shr(u64::BITS - bits)
}

/// Writes over a run of bits, and past the end of the words.
pub struct Writer<'a> {
    words: &'a mut Vec<u64>,
    word: usize,
    pending: u64,
    used: u32,
}

impl<'a> Writer<'a> {
    #[inline(always)]
    pub fn new(words: &'a mut Vec<u64>, position: usize) -> Self {
        let (word, used) = (position / 64, position as u32 % 64);
        let pending = words.get(word).map_or(0, |old| old & mask(used));
        Self { words, word, pending, used }
    }

    #[inline(always)]
    pub fn put(&mut self, value: u64, bits: u32) {
        self.pending |= value << self.used;
        self.used += bits;
        if self.used >= 64 {
            self.flush(0);
            (self.word, self.used) = (self.word + 1, self.used - 64);
            self.pending = value.unbounded_shr(bits - self.used);
        }
    }

    #[inline(always)]
    fn flush(&mut self, kept: u64) {
        match self.words.get_mut(self.word) {
            Some(word) => *word = *word & kept | self.pending,
            None => self.words.push(self.pending),
        }
    }

    /// Stops, and clears the rest of the last word.
    #[inline(always)]
    pub fn end(mut self) {
        if self.used > 0 {
            self.flush(0);
        }
    }

    /// Stops, and keeps the rest of the last word.
    #[inline(always)]
    pub fn finish(mut self) {
        if self.used > 0 {
            self.flush(u64::MAX << self.used);
        }
    }
}

pub struct Reader<'a> {
    words: &'a [u64],
    pending: u64,
    /// How many bits that still has.
    left: u32,
}

impl<'a> Reader<'a> {
    pub fn new(words: &'a [u64]) -> Self {
        Self { words, pending: 0, left: 0 }
    }

    /// Zeros follow the words.
    #[inline(always)]
    pub fn get(&mut self, bits: u32) -> u64 {
        if bits <= self.left {
            let value = self.pending & mask(bits);
            (self.pending, self.left) = (self.pending.unbounded_shr(bits), self.left - bits);
            return value;
        }
        let (next, taken) = (self.words.split_off_first().copied().unwrap_or(0), bits - self.left);
        let value = (self.pending | next << self.left) & mask(bits);
        (self.pending, self.left) = (next.unbounded_shr(taken), 64 - taken);
        value
    }
}
