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
    pub words: &'a [u64],
    pub position: usize,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn get(&mut self, bits: u32) -> u64 {
        let (word, used) = (self.position / 64, self.position as u32 % 64);
        let at = |word: usize| self.words.get(word).copied().unwrap_or(0);
        let high = if used + bits > 64 { at(word + 1) << (64 - used) } else { 0 };
        self.position += bits as usize;
        (at(word) >> used | high) & mask(bits)
    }
}
