//! The entities that wait for a shared value to reach a level of their own, in the order of those levels.

use std::collections::BTreeMap;

use crate::exec::Memory;
use crate::ir::Comparison;
use crate::semantics::plan::record;

/// The words of a record: its key on each side or 0, and one more than its place among the restless.
pub const LEVEL_WORDS: usize = 3;
const RESTLESS: usize = 2;

/// Bits that sort as the reals do, and are never 0.
fn key(level: f64) -> u64 {
    let bits = (level + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

fn level(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 0 { !key } else { key & !(1 << 63) })
}

#[derive(Clone, Default)]
pub struct Levels {
    /// Where a record keeps its words.
    offset: usize,
    /// Those who wait for a rise, and with negated levels for a fall. Equal levels go by slot, since an address
    /// depends on what is observed.
    sides: [BTreeMap<(u64, u64), u32>; 2],
    /// Those who want to hear of any change.
    restless: Vec<u32>,
}

impl Levels {
    pub fn new(offset: usize) -> Self {
        Self { offset, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.sides[0].len() + self.sides[1].len() + self.restless.len()
    }

    pub fn bytes(&self) -> usize {
        40 * self.len()
    }

    /// Lets an entity wait until the value is at most `low` or at least `high`, unless it waits for less already.
    /// With no room between those, any change will do.
    pub fn wait(&mut self, memory: &mut Memory, entity: usize, low: f64, high: f64) {
        let (words, slot) = (entity + self.offset, memory[entity + record::SLOTS]);
        if low < high {
            for (side, level) in [high, -low].into_iter().enumerate() {
                let (old, new) = (memory[words + side], key(level));
                if level != f64::INFINITY && (old == 0 || new < old) {
                    self.leave_side(memory, entity, side);
                    self.sides[side].insert((new, slot), entity as u32);
                    memory[words + side] = new;
                }
            }
        } else if memory[words + RESTLESS] == 0 {
            self.restless.push(entity as u32);
            memory.set_link(words + RESTLESS, self.restless.len());
        }
    }

    /// Lets an entity wait until `value` may compare otherwise with `level`, which is known to within `slack`.
    pub fn wait_for_flip(&mut self, memory: &mut Memory, entity: usize, comparison: Comparison, numbers: [f64; 3]) {
        let [value, level, slack] = numbers;
        let (below, above) = match comparison {
            Comparison::Less | Comparison::GreaterEqual if slack == 0.0 => (level, level.next_down()),
            Comparison::LessEqual | Comparison::Greater if slack == 0.0 => (level.next_up(), level),
            _ => (level - slack, level + slack),
        };
        let (low, high) = match value {
            // An infinite end stands for no end, so a level that only infinity reaches is moved in.
            _ if value < below => (f64::NEG_INFINITY, below.min(f64::MAX)),
            _ if value > above => (above.max(f64::MIN), f64::INFINITY),
            _ => (value, value),
        };
        self.wait(memory, entity, low, high);
    }

    fn leave_side(&mut self, memory: &mut Memory, entity: usize, side: usize) {
        if let old @ 1.. = std::mem::take(&mut memory[entity + self.offset + side]) {
            self.sides[side].remove(&(old, memory[entity + record::SLOTS]));
        }
    }

    pub fn forget(&mut self, memory: &mut Memory, entity: usize) {
        (0..2).for_each(|side| self.leave_side(memory, entity, side));
        if let Some(place) = (std::mem::take(&mut memory[entity + self.offset + RESTLESS]) as usize).checked_sub(1) {
            self.restless.swap_remove(place);
            if let Some(&moved) = self.restless.get(place) {
                memory.set_link(moved as usize + self.offset + RESTLESS, place + 1);
            }
        }
    }

    /// Ends the waits that a value anywhere from `low` to `high` would end.
    pub fn release(&mut self, memory: &mut Memory, low: f64, high: f64, mut released: impl FnMut(u32)) {
        for entity in self.restless.drain(..) {
            memory[entity as usize + self.offset + RESTLESS] = 0;
            released(entity);
        }
        for (side, reached) in [high, -low].into_iter().enumerate() {
            let limit = if reached.is_nan() { u64::MAX } else { key(reached) };
            while let Some(first) = self.sides[side].first_entry().filter(|first| first.key().0 <= limit) {
                let entity = first.remove();
                memory[entity as usize + self.offset + side] = 0;
                released(entity);
            }
        }
    }

    /// The nearest levels below and above the value.
    pub fn nearest(&self) -> [f64; 2] {
        let first = |side: usize| self.sides[side].first_key_value().map_or(f64::INFINITY, |(key, _)| level(key.0));
        [-first(1), first(0)]
    }
}
