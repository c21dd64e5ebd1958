//! The flat memory that code addresses by word index.

use std::ops::{Deref, DerefMut};

/// Growable 64-bit words, with the address of the first where native code can read it.
#[repr(C)]
pub struct Memory {
    base: usize,
    words: Vec<u64>,
}

impl Default for Memory {
    fn default() -> Self {
        let mut memory = Self { base: 0, words: Vec::new() };
        memory.resize(0);
        memory
    }
}

impl Memory {
    /// The words that every memory has.
    pub const FIXED: usize = 32;

    /// Those words, without the check that indexing costs.
    #[inline(always)]
    pub fn fixed(&mut self) -> &mut [u64; Self::FIXED] {
        // SAFETY: `resize`, which alone changes the length, never goes below `FIXED`.
        unsafe { &mut *self.words.as_mut_ptr().cast() }
    }

    /// Cuts the memory to `length` words, or extends it with zeros.
    pub fn resize(&mut self, length: usize) {
        let length = length.max(Self::FIXED);
        if length > self.words.capacity() {
            // Doubling would waste too much of a large trace's allowance.
            self.words.reserve_exact(length - self.words.len() + length / 4);
        }
        self.words.resize(length, 0);
        self.base = self.words.as_mut_ptr().expose_provenance();
    }

    #[inline(always)]
    pub fn real(&self, address: usize) -> f64 {
        f64::from_bits(self.words[address])
    }

    #[inline(always)]
    pub fn set_real(&mut self, address: usize, value: f64) {
        self.words[address] = value.to_bits();
    }

    /// The word at `address`, read as another address.
    #[inline(always)]
    pub fn link(&self, address: usize) -> usize {
        self.words[address] as usize
    }

    #[inline(always)]
    pub fn set_link(&mut self, address: usize, target: usize) {
        self.words[address] = target as u64;
    }
}

impl Deref for Memory {
    type Target = [u64];

    #[inline(always)]
    fn deref(&self) -> &[u64] {
        &self.words
    }
}

impl DerefMut for Memory {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }
}
