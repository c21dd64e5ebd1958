//! A tournament tree of due times.

use std::hint::select_unpredictable;

const NEVER: u64 = f64::INFINITY.to_bits();

/// Times are never negative, so their bits sort as they do.
#[derive(Clone, Copy)]
struct Node {
    due: u64,
    index: u64,
}

/// A due time for each of a growing number of indices, and the earliest of them.
pub struct Agenda {
    /// Node 1 is the root, and the second half are the leaves.
    nodes: Vec<Node>,
}

impl Default for Agenda {
    fn default() -> Self {
        Self { nodes: vec![Node { due: NEVER, index: 0 }; 2] }
    }
}

impl Agenda {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
    }

    /// Forgets every time, and keeps room for `indices`.
    pub fn reset(&mut self, indices: usize) {
        self.nodes.clear();
        self.nodes.resize(2 * indices.next_power_of_two(), Node { due: NEVER, index: 0 });
    }

    /// Makes room for `indices`.
    #[inline]
    pub fn reserve(&mut self, indices: usize) {
        if 2 * indices > self.nodes.len() {
            self.grow(indices.next_power_of_two());
        }
    }

    #[cold]
    fn grow(&mut self, leaves: usize) {
        let old = self.nodes.len() / 2;
        self.nodes.resize(2 * leaves, Node { due: NEVER, index: 0 });
        self.nodes.copy_within(old..2 * old, leaves);
        for parent in (1..leaves).rev() {
            let (left, right) = (self.nodes[2 * parent], self.nodes[2 * parent + 1]);
            self.nodes[parent] = if right.due < left.due { right } else { left };
        }
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, due: f64) {
        let nodes = &mut self.nodes[..];
        let mask = nodes.len() - 1;
        assert!(mask < nodes.len());
        let mut at = nodes.len() / 2 + index;
        let (mut due, mut index) = (due.to_bits(), index as u64);
        while at > 1 {
            nodes[at & mask] = Node { due, index };
            let rival = nodes[(at ^ 1) & mask];
            index = select_unpredictable(rival.due < due, rival.index, index);
            due = due.min(rival.due);
            at /= 2;
        }
        nodes[1] = Node { due, index };
    }

    pub fn due(&self, index: usize) -> f64 {
        f64::from_bits(self.nodes[self.nodes.len() / 2 + index].due)
    }

    /// The earliest time, and its index unless that time is infinite.
    #[inline(always)]
    pub fn earliest(&self) -> (f64, usize) {
        (f64::from_bits(self.nodes[1].due), self.nodes[1].index as usize)
    }

    /// The earliest time of any index but this one.
    #[inline(always)]
    pub fn earliest_besides(&self, index: usize) -> f64 {
        let (mut at, mut due) = (self.nodes.len() / 2 + index, NEVER);
        while at > 1 {
            due = due.min(self.nodes[at ^ 1].due);
            at /= 2;
        }
        f64::from_bits(due)
    }

    /// Calls `found` with each index that is due by `limit`, in ascending order.
    pub fn for_each_due(&self, limit: f64, found: &mut impl FnMut(usize)) {
        self.search(1, limit.to_bits().min(NEVER - 1), found);
    }

    fn search(&self, at: usize, limit: u64, found: &mut impl FnMut(usize)) {
        if self.nodes[at].due > limit {
        } else if let Some(index) = at.checked_sub(self.nodes.len() / 2) {
            found(index);
        } else {
            self.search(2 * at, limit, found);
            self.search(2 * at + 1, limit, found);
        }
    }
}
