//! An and-inverter graph, in which equal gates are shared and constants fold away.

use std::ops::Not;

use rustc_hash::FxHashMap;

/// A node of the graph, or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    pub fn of(node: usize) -> Bit {
        Bit(2 * node as u32)
    }

    pub fn node(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_negated(self) -> bool {
        self.0 % 2 == 1
    }

    pub fn negated_if(self, negate: bool) -> Bit {
        Bit(self.0 ^ u32::from(negate))
    }

    pub fn constant(self) -> Option<bool> {
        (self.node() == 0).then_some(self.is_negated())
    }

    /// Its value, given that of every node.
    pub fn value(self, values: &[bool]) -> bool {
        values[self.node()] != self.is_negated()
    }

    /// What it becomes, given what every node does.
    pub fn image(self, images: &[Bit]) -> Bit {
        images[self.node()].negated_if(self.is_negated())
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        self.negated_if(true)
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Bit {
        Bit(value.into())
    }
}

/// One bit of the state: a leaf, with its first value and its value after a step.
#[derive(Clone, Copy)]
pub struct Latch {
    pub now: Bit,
    pub first: Bit,
    pub next: Bit,
}

/// Node 0 is false, and a gate comes after its operands.
#[derive(Clone)]
pub struct Gates {
    nodes: Vec<Option<[Bit; 2]>>,
    known: FxHashMap<[Bit; 2], Bit>,
}

impl Default for Gates {
    fn default() -> Self {
        Self { nodes: vec![None], known: FxHashMap::default() }
    }
}

impl Gates {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn operands(&self, node: usize) -> Option<[Bit; 2]> {
        self.nodes[node]
    }

    /// The condition and the two branches, if the node is a choice between them.
    pub fn as_choice(&self, node: usize) -> Option<[Bit; 3]> {
        self.choice_of(self.nodes[node]?)
    }

    fn choice_of(&self, operands: [Bit; 2]) -> Option<[Bit; 3]> {
        let sides = operands.map(|side| self.nodes[side.node()].filter(|_| side.is_negated()));
        let ([a, b], [c, d]) = (sides[0]?, sides[1]?);
        let pairings = [[a, b, c, d], [a, b, d, c], [b, a, c, d], [b, a, d, c]];
        let [condition, then, _, otherwise] = pairings.into_iter().find(|pairing| pairing[0] == !pairing[2])?;
        Some([condition, !then, !otherwise])
    }

    pub fn leaf(&mut self) -> Bit {
        self.nodes.push(None);
        Bit::of(self.nodes.len() - 1)
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        let (a, b) = (a.min(b), a.max(b));
        if a == Bit::FALSE || a == !b {
            return Bit::FALSE;
        } else if a == Bit::TRUE || a == b {
            return b;
        }
        match (self.nodes[b.node()], b.is_negated()) {
            (Some(inner), false) if inner.contains(&a) => return b,
            (Some(inner), false) if inner.contains(&!a) => return Bit::FALSE,
            (Some(inner), true) if inner.contains(&!a) => return a,
            _ => {}
        }
        // NuSMV fails on a formula with a choice between equals.
        if let Some([_, then, otherwise]) = self.choice_of([a, b])
            && then == otherwise
        {
            return then;
        }
        *self.known.entry([a, b]).or_insert_with(|| {
            self.nodes.push(Some([a, b]));
            Bit::of(self.nodes.len() - 1)
        })
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn all(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        bits.into_iter().fold(Bit::TRUE, |all, bit| self.and(all, bit))
    }

    pub fn any(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        !self.all(bits.into_iter().map(Not::not))
    }

    pub fn choice(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        match (then, otherwise) {
            _ if then == otherwise => then,
            (Bit::TRUE, _) => self.or(condition, otherwise),
            (_, Bit::TRUE) => self.or(!condition, then),
            _ => {
                let (then, otherwise) = (self.and(condition, then), self.and(!condition, otherwise));
                self.or(then, otherwise)
            }
        }
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        self.choice(a.min(b), !a.max(b), a.max(b))
    }

    /// Picks any one of the bits that hold, by new leaves. Gives whether each is the one.
    pub fn pick(&mut self, candidates: &[Bit]) -> Vec<Bit> {
        let (mut wanted, mut later) = (vec![Bit::FALSE; candidates.len()], Bit::FALSE);
        for (index, &candidate) in candidates.iter().enumerate().rev().filter(|(_, bit)| **bit != Bit::FALSE) {
            let free = self.leaf();
            let yields = self.and(later, free);
            (wanted[index], later) = (self.and(candidate, !yields), self.or(later, candidate));
        }
        let mut earlier = Bit::FALSE;
        for wanted in &mut wanted {
            (*wanted, earlier) = (self.and(*wanted, !earlier), self.or(earlier, *wanted));
        }
        wanted
    }

    /// Gives each gate its value, from those of the leaves.
    pub fn evaluate(&self, values: &mut [bool]) {
        for (node, operands) in self.nodes.iter().enumerate() {
            if let Some([a, b]) = operands {
                values[node] = a.value(values) & b.value(values);
            }
        }
    }

    /// Which nodes the roots depend on, now or through the latches.
    pub fn cone(&self, roots: impl IntoIterator<Item = Bit>, latches: &[Latch]) -> Vec<bool> {
        let sources: FxHashMap<_, _> = latches.iter().map(|it| (it.now.node(), [it.first, it.next])).collect();
        let (mut inside, mut pending) = (vec![false; self.len()], Vec::from_iter(roots));
        while let Some(node) = pending.pop().map(Bit::node) {
            if !std::mem::replace(&mut inside[node], true) {
                pending.extend(self.nodes[node].or_else(|| sources.get(&node).copied()).into_iter().flatten());
            }
        }
        inside
    }
}
