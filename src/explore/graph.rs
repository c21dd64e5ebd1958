//! The states that a search has found, and the steps between them.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

use super::store::{Store, bytes, push, reserve};

/// States are numbered breadth first.
pub type State = u32;

/// A list of numbers for each of `0..len`.
#[derive(Default)]
pub struct Lists {
    ends: Vec<u32>,
    pub items: Vec<u32>,
}

impl Lists {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    pub fn range(&self, index: u32) -> std::ops::Range<usize> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        start as usize..self.ends[index as usize] as usize
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> &[u32] {
        &self.items[self.range(index)]
    }

    #[inline(always)]
    pub fn push(&mut self, list: impl ExactSizeIterator<Item = u32>) {
        reserve(&mut self.items, list.len());
        self.items.extend(list);
        push(&mut self.ends, self.items.len() as u32);
    }

    pub fn bytes(&self) -> usize {
        bytes(&self.ends) + bytes(&self.items)
    }

    /// For each of `0..count`, the lists that hold it.
    pub fn reversed(&self, count: usize) -> Lists {
        let (mut ends, mut items, mut total) = (vec![0; count], vec![0; self.items.len()], 0);
        self.items.iter().for_each(|&item| ends[item as usize] += 1);
        ends.iter_mut().for_each(|end| (*end, total) = (total, total + *end));
        for index in 0..self.len() as u32 {
            for &item in self.get(index) {
                items[ends[item as usize] as usize] = index;
                ends[item as usize] += 1;
            }
        }
        Lists { ends, items }
    }
}

/// A list of numbers that take a byte each, up to the first that needs more.
#[derive(Default)]
pub struct Numbers {
    small: Vec<u8>,
    rest: Vec<u32>,
}

impl Numbers {
    #[inline(always)]
    pub fn push(&mut self, number: u32) {
        match u8::try_from(number) {
            Ok(small) if self.rest.is_empty() => push(&mut self.small, small),
            _ => push(&mut self.rest, number),
        }
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> u32 {
        self.small
            .get(index as usize)
            .map_or_else(|| self.rest[index as usize - self.small.len()], |&small| small.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.small.iter().map(|&small| small.into()).chain(self.rest.iter().copied())
    }

    fn bytes(&self) -> usize {
        bytes(&self.small) + bytes(&self.rest)
    }
}

/// How a state is left. It is the same for all of its successors.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exit {
    /// The ticks that pass first.
    pub delay: u64,
    /// Whether a trigger fires then. Otherwise messages arrive or expire, or triggers become enabled.
    pub event: bool,
    /// Whether nothing ever happens. The state is its own successor, by what counts as an event.
    pub halts: bool,
    /// Whether a timer runs or a message is on its way.
    pub awaits_time: bool,
}

/// A state's exit, and then two bits for each atom.
#[derive(Clone, Copy)]
pub struct Label<'a>(pub &'a [u64]);

impl Label<'_> {
    pub const HOLDS: u64 = 1;
    pub const FAULTED: u64 = 2;

    pub fn pack(Exit { delay, event, halts, awaits_time }: Exit) -> u64 {
        delay << 3 | u64::from(event) << 2 | u64::from(halts) << 1 | u64::from(awaits_time)
    }

    #[inline(always)]
    pub fn exit(self) -> Exit {
        let word = self.0[0];
        Exit { delay: word >> 3, event: word & 4 != 0, halts: word & 2 != 0, awaits_time: word & 1 != 0 }
    }

    /// The word and the shift of an atom's bits.
    pub fn place(atom: usize) -> (usize, usize) {
        (1 + atom / 32, atom % 32 * 2)
    }

    /// Absent if reading the atom is a fault.
    #[inline(always)]
    pub fn atom(self, atom: usize) -> Option<bool> {
        let (word, shift) = Self::place(atom);
        let bits = self.0[word] >> shift;
        (bits & Self::FAULTED == 0).then_some(bits & Self::HOLDS != 0)
    }
}

/// A formula that quantifies over spawned entities follows them. A state in which it does is a state of its own, whose
/// successors come in the same order as those of the plain state.
#[derive(Default)]
pub struct Graph {
    /// How many states are known. Only those with successors have been looked at.
    pub size: usize,
    /// The first states come first.
    pub starts: usize,
    pub successors: Lists,
    pub label_ids: Numbers,
    pub labels: Store,
    /// Pairs of an entity type and the same state with one more entity of that type followed. Empty if none ever is.
    pub followers: Lists,
    pub tick: f64,
}

impl Graph {
    pub fn is_complete(&self) -> bool {
        self.successors.len() == self.size
    }

    #[inline(always)]
    pub fn is_expanded(&self, state: State) -> bool {
        (state as usize) < self.successors.len()
    }

    #[inline(always)]
    pub fn label(&self, state: State) -> Label<'_> {
        Label(self.labels.get(self.label_ids.get(state)))
    }

    pub fn all_labels(&self) -> impl Iterator<Item = Label<'_>> {
        (0..self.labels.len() as u32).map(|id| Label(self.labels.get(id)))
    }

    pub fn followers(&self, state: State, ty: usize) -> impl Iterator<Item = State> {
        self.followers.get(state).chunks(2).filter(move |pair| pair[0] as usize == ty).map(|pair| pair[1])
    }

    pub fn bytes(&self) -> usize {
        self.successors.bytes() + self.label_ids.bytes() + self.labels.bytes() + self.followers.bytes()
    }

    pub fn follows(&self) -> bool {
        self.followers.len() > 0
    }

    /// A shortest way to a state, without following anyone.
    pub fn path_to(&self, mut state: State) -> Path {
        let (mut states, mut parents) = (vec![state], vec![State::MAX; state as usize + 1]);
        for parent in (0..state.min(self.successors.len() as State)).rev() {
            let followers = self.follows().then(|| self.followers.get(parent).iter().skip(1).step_by(2));
            for &child in self.successors.get(parent).iter().chain(followers.into_iter().flatten()) {
                parents.get_mut(child as usize).into_iter().for_each(|known| *known = parent);
            }
        }
        while state as usize >= self.starts {
            state = parents[state as usize];
            states.push(state);
        }
        states.reverse();
        self.plain_path(&states, None)
    }

    /// The path through these states, which may begin to follow an entity in place of a step.
    pub fn plain_path(&self, states: &[State], returns_to: Option<usize>) -> Path {
        let mut path = Path { steps: vec![(states[0], 0)], returns_to: None, branches: false };
        for (index, pair) in states.windows(2).enumerate() {
            path.returns_to = path.returns_to.or((returns_to == Some(index)).then_some(path.steps.len() - 1));
            if let Some(edge) = self.successors.get(pair[0]).iter().position(|&next| next == pair[1]) {
                path.steps.push((self.successors.get(path.last())[edge], edge));
            }
        }
        path.tightened()
    }
}

#[derive(Clone, Debug)]
pub struct Path {
    /// Each state, with its place among the successors of the one before.
    pub steps: Vec<(State, usize)>,
    /// For a lasso: the earlier place of the last state.
    pub returns_to: Option<usize>,
    /// As [`Behaviour::branches`](super::Behaviour::branches).
    pub branches: bool,
}

impl Path {
    pub fn last(&self) -> State {
        self.steps[self.steps.len() - 1].0
    }

    /// The same endless behaviour, with its loop as short and as early as it can be.
    pub fn tightened(mut self) -> Self {
        let Some(mut start) = self.returns_to else { return self };
        let (steps, cycle) = (&self.steps, &self.steps[start + 1..]);
        let repeats =
            |&period: &usize| cycle.len().is_multiple_of(period) && cycle[period..] == cycle[..cycle.len() - period];
        let period = (1..=cycle.len()).find(repeats).expect("a loop has a step");
        while start > 0 && steps[start] == steps[start + period] && steps[start - 1].0 == steps[start - 1 + period].0 {
            start -= 1;
        }
        self.steps.truncate(start + period + 1);
        Self { returns_to: Some(start), ..self }
    }
}

/// A shortest way of at least one step from `start`, which is left out. `successors` says of each whether it ends it.
pub fn shortest_way<Node: Copy + Eq + Hash>(
    start: Node,
    mut successors: impl FnMut(Node) -> Vec<(Node, bool)>,
) -> Option<Vec<Node>> {
    let (mut parents, mut queue) = (HashMap::from_iter([(start, start)]), VecDeque::from([start]));
    while let Some(node) = queue.pop_front() {
        for (next, is_end) in successors(node) {
            if is_end {
                let earlier = std::iter::successors(Some(node), |node| Some(parents[node]));
                let mut way: Vec<_> = [next].into_iter().chain(earlier.take_while(|node| *node != start)).collect();
                way.reverse();
                return Some(way);
            }
            parents.entry(next).or_insert_with(|| {
                queue.push_back(next);
                node
            });
        }
    }
    None
}
