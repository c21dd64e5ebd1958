//! A formula with its negations pushed down to the atoms, and the duties that its parts give rise to.

use std::rc::Rc;

use crate::explore::graph::State;
pub use crate::explore::question::Window;
use crate::explore::{Limit, Question};
use crate::ir::{EntityId, Formula};

/// The context of a duty that follows no entity.
pub const PLAIN: State = State::MAX;
/// The most ways to go on that a formula may have at one position.
const MAX_BRANCHES: usize = 1 << 12;
/// Branches that ask more than another are dropped. Of more than this many, only neighbours are compared.
const MOST_COMPARED: usize = 64;

#[derive(Clone)]
pub enum Node {
    Literal(usize, bool),
    Join {
        all: bool,
        parts: Rc<[u32]>,
    },
    Next(u32),
    Quantifier {
        all: bool,
        ty: EntityId,
        body: u32,
    },
    /// With `release`, the negation of an until over the negations of these parts.
    Until {
        release: bool,
        hold: Option<u32>,
        window: Window,
        goal: u32,
        /// Whether an operator around it can start it again and again.
        repeats: bool,
    },
}

/// A part of the formula that the behaviour from here on must satisfy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duty {
    pub node: u32,
    /// The state that follows its entities.
    pub context: State,
    /// The half ticks since it began.
    pub clock: u64,
    /// Whether it is an eventuality that has stood still since it was marked.
    pub owed: bool,
}

impl Duty {
    pub fn new(node: u32, context: State) -> Self {
        Self { node, context, clock: 0, owed: false }
    }

    pub fn identity(self) -> u64 {
        u64::from(self.node) << 42 | self.clock
    }

    pub fn pack(self) -> [u64; 2] {
        [u64::from(self.node) << 32 | u64::from(self.context), self.clock << 1 | u64::from(self.owed)]
    }

    pub fn unpack(words: &[u64]) -> Self {
        Self { node: (words[0] >> 32) as u32, context: words[0] as u32, clock: words[1] >> 1, owed: words[1] & 1 != 0 }
    }
}

/// Sorted sets of duties, any one of which will do.
#[derive(Clone)]
pub struct Branches(pub Vec<Vec<Duty>>);

impl Branches {
    pub fn constant(value: bool) -> Self {
        Self(if value { vec![Vec::new()] } else { Vec::new() })
    }

    pub fn is(&self, value: bool) -> bool {
        if value { self.0.first().is_some_and(Vec::is_empty) } else { self.0.is_empty() }
    }

    pub fn is_decided(&self) -> bool {
        self.is(true) || self.is(false)
    }
}

/// Drops each item that is `needless` beside its neighbour.
fn drop_neighbours<T>(items: &mut Vec<T>, needless: impl Fn(&T, &T) -> bool) {
    items.dedup_by(|later, earlier| {
        let replaces = needless(earlier, later);
        if replaces {
            std::mem::swap(earlier, later);
        }
        replaces || needless(later, earlier)
    });
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    pub has_quantifier: bool,
}

impl Tree {
    /// With its root, which says that the question's formula has this value.
    pub fn new(question: &Question, value: bool) -> (Self, u32) {
        let mut tree = Self::default();
        let root = tree.add(question, question.formula, value, false);
        (tree, root)
    }

    fn add(&mut self, question: &Question, formula: &Formula, value: bool, repeats: bool) -> u32 {
        let mut add = |part: &Formula, repeats: bool| self.add(question, part, value, repeats);
        let node = match formula {
            Formula::Not(inner) => return self.add(question, inner, !value, repeats),
            Formula::Paths { path, .. } => return add(path, repeats),
            Formula::Atom(atom) => Node::Literal(question.atoms.start + atom, value),
            Formula::Or(parts) => {
                Node::Join { all: !value, parts: parts.iter().map(|part| add(part, repeats)).collect() }
            }
            Formula::Next(inner) => Node::Next(add(inner, repeats)),
            Formula::Exists(ty, body) => Node::Quantifier { all: !value, ty: *ty, body: add(body, repeats) },
            Formula::Until { hold, from, to, goal } => Node::Until {
                release: !value,
                hold: hold.as_ref().map(|hold| add(hold, repeats || value)),
                window: question.window(*from, *to),
                goal: add(goal, repeats || !value),
                repeats,
            },
        };
        self.has_quantifier |= matches!(node, Node::Quantifier { .. });
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    pub fn is_eventuality(&self, node: u32) -> bool {
        matches!(self.nodes[node as usize], Node::Until { release: false, .. })
    }

    pub fn is_once(&self, node: u32) -> bool {
        matches!(self.nodes[node as usize], Node::Until { release: false, repeats: false, .. })
    }

    /// Whether a duty only keeps some atoms from now up to a time, so that an older one of its node asks less.
    pub fn is_countdown(&self, duty: &Duty) -> bool {
        let Node::Until { release: true, hold, window, goal, .. } = self.nodes[duty.node as usize] else {
            return false;
        };
        let is_running = duty.context == PLAIN && duty.clock >= window.from && window.to < Window::ENDLESS;
        is_running && hold.into_iter().chain([goal]).all(|part| self.is_timeless(part))
    }

    fn is_timeless(&self, node: u32) -> bool {
        match &self.nodes[node as usize] {
            Node::Join { parts, .. } => parts.iter().all(|&part| self.is_timeless(part)),
            other => matches!(other, Node::Literal(..)),
        }
    }

    /// The unbounded eventualities that this node asks for at every position, if it is an unbounded `G`.
    pub fn renewed_by(&self, node: u32) -> Vec<u32> {
        let Node::Until { release: true, hold: None, window: Window::ALWAYS, goal, .. } = self.nodes[node as usize]
        else {
            return Vec::new();
        };
        let (mut pending, mut found) = (vec![goal], Vec::new());
        while let Some(node) = pending.pop() {
            match &self.nodes[node as usize] {
                Node::Join { all: true, parts } => pending.extend(&parts[..]),
                Node::Until { release: false, window: Window::ALWAYS, .. } => found.push(node),
                _ => {}
            }
        }
        found
    }

    /// Whether meeting `strong` meets `weak`.
    fn implies(&self, strong: &Duty, weak: &Duty) -> bool {
        let outlasts = || match self.nodes[strong.node as usize] {
            Node::Until { release, window, .. } if strong.clock.min(weak.clock) >= window.from => {
                (strong.clock < weak.clock) == release
            }
            _ => false,
        };
        (strong.node, strong.context) == (weak.node, weak.context)
            && strong.owed >= weak.owed
            && (strong.clock == weak.clock || outlasts())
    }

    /// Sorts the duties, and drops those that others imply.
    pub fn tidy(&self, duties: &mut Vec<Duty>) {
        duties.sort_unstable();
        drop_neighbours(duties, |weak, strong| self.implies(strong, weak));
    }

    /// Both, if `all`, or else either.
    pub fn join(&self, all: bool, a: Branches, b: Branches) -> Result<Branches, Limit> {
        if a.is(all) || b.is(!all) {
            return Ok(b);
        } else if b.is(all) || a.is(!all) {
            return Ok(a);
        } else if all && a.0.len() * b.0.len() > MAX_BRANCHES {
            return Err(Limit::Formula);
        }
        self.any_of(if all {
            let both = |first: &Vec<Duty>, second: &Vec<Duty>| {
                let mut duties = [&first[..], second].concat();
                self.tidy(&mut duties);
                duties
            };
            a.0.iter().flat_map(|first| b.0.iter().map(|second| both(first, second))).collect()
        } else {
            a.0.into_iter().chain(b.0).collect()
        })
    }

    pub fn any_of(&self, mut branches: Vec<Vec<Duty>>) -> Result<Branches, Limit> {
        branches.sort();
        let asks_more = |strong: &Vec<Duty>, weak: &Vec<Duty>| {
            weak.iter().all(|duty| strong.iter().any(|other| self.implies(other, duty)))
        };
        drop_neighbours(&mut branches, asks_more);
        let compared = if branches.len() <= MOST_COMPARED { branches.len() } else { 0 };
        for index in (0..compared).rev() {
            if (0..branches.len()).any(|other| other != index && asks_more(&branches[index], &branches[other])) {
                branches.remove(index);
            }
        }
        if branches.len() > MAX_BRANCHES { Err(Limit::Formula) } else { Ok(Branches(branches)) }
    }

    /// If a tick did nothing but advance some clocks, so will the next ones, until a clock nears an end of its window.
    /// Advances them by at most `left` half ticks, and gives how many.
    pub fn skip(&self, before: &Branches, after: &mut Branches, left: u64) -> u64 {
        /// Nearer than this to a fresh clock or to an end, a clock is stepped.
        const MARGIN: u64 = 4;
        if !before.0.iter().map(Vec::len).eq(after.0.iter().map(Vec::len)) {
            return 0;
        }
        let (old, mut room) = (|| before.0.iter().flatten(), left);
        for (old, new) in old().zip(after.0.iter().flatten()).filter(|(old, new)| old != new) {
            match self.nodes[old.node as usize] {
                Node::Until { window, .. }
                    if old.clock >= MARGIN && *new == (Duty { clock: old.clock + 2, ..*old }) =>
                {
                    let end = if old.clock <= window.from { window.from } else { window.to };
                    room = room.min(end.saturating_sub(new.clock + MARGIN));
                }
                _ => return 0,
            }
        }
        room -= room % 2;
        old().zip(after.0.iter_mut().flatten()).filter(|(old, new)| old != new).for_each(|(_, new)| new.clock += room);
        room
    }
}
