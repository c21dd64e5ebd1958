//! The automaton that accepts the behaviours which satisfy a formula. It is built as far as a graph needs it.
//!
//! Its states are sets of duties that the rest of a behaviour has. Time is dense, and all that happens does so at a
//! whole tick, so it goes by halves: an even position is an instant, and an odd one is all of the time between two.

use std::ops::Range;

use foldhash::HashMap;

use super::duties::{Branches, Duty, Node, PLAIN, Tree, Window};
use crate::explore::graph::{Exit, Graph, State};
use crate::explore::store::Store;
use crate::explore::{Limit, Question};

/// The state without duties, from which every behaviour is accepted. Also the empty set of promises.
pub const FREE: u32 = 0;
/// The promise that stands for all those about followed entities.
const OWED: u64 = u64::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Move {
    pub target: u32,
    /// The eventualities that it puts off without coming nearer to their end. No loop may do so with one for ever.
    pub promises: u32,
}

/// A position within the time that a state lasts.
#[derive(Clone, Copy)]
struct Position {
    state: State,
    is_between: bool,
    /// The half ticks up to the next position.
    step: u64,
    /// Whether an event leads there.
    event: bool,
}

pub struct Automaton<'a> {
    graph: &'a Graph,
    question: &'a Question<'a>,
    tree: Tree,
    /// What a literal whose atom faults counts as.
    faults_pass: bool,
    states: Store,
    /// Whether each state has a duty that is never renewed, so that no accepted loop passes it.
    transient: Vec<bool>,
    /// The only duty of each state, if that is a countdown.
    pub countdowns: Vec<Option<Duty>>,
    pub promises: Store,
    pub moves: Vec<Move>,
    known: HashMap<(u32, u32), Range<usize>>,
    /// Whether it has met a followed state that the search has not looked at.
    pub met_unknown: bool,
}

impl<'a> Automaton<'a> {
    pub const START: u32 = 1;

    /// For the behaviours on which the question's formula has this value.
    pub fn new(graph: &'a Graph, question: &'a Question, value: bool, faults_pass: bool) -> Self {
        let (tree, root) = Tree::new(question, value);
        let (states, transient, countdowns, promises, moves, known) = Default::default();
        let mut this = Self {
            graph,
            question,
            tree,
            faults_pass,
            states,
            transient,
            countdowns,
            promises,
            moves,
            known,
            met_unknown: false,
        };
        this.promises.intern(&[]);
        this.state(&[]);
        this.state(&[Duty::new(root, PLAIN)]);
        this
    }

    pub fn bytes(&self) -> usize {
        self.states.bytes() + self.promises.bytes() + size_of_val(&self.moves[..]) + 32 * self.known.capacity()
    }

    pub fn is_transient(&self, state: u32) -> bool {
        self.transient[state as usize]
    }

    pub fn follows_entities(&self) -> bool {
        self.tree.has_quantifier
    }

    fn state(&mut self, duties: &[Duty]) -> u32 {
        let id = self.states.intern(&duties.iter().flat_map(|duty| duty.pack()).collect::<Vec<_>>());
        if id as usize == self.transient.len() {
            self.transient.push(duties.iter().any(|duty| self.tree.is_once(duty.node)));
            self.countdowns
                .push(duties.first().copied().filter(|only| duties.len() == 1 && self.tree.is_countdown(only)));
        }
        id
    }

    fn duties(&self, state: u32) -> Vec<Duty> {
        self.states.get(state).chunks(2).map(Duty::unpack).collect()
    }

    /// The places in [`Self::moves`] of the moves out of `from`, while the graph is in `state`.
    #[inline]
    pub fn moves_from(&mut self, from: u32, state: State) -> Result<Range<usize>, Limit> {
        let key = (from, self.graph.label_ids.get(state));
        if self.follows_entities() {
            self.moves.clear();
        } else if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let start = self.moves.len();
        for mut duties in self.cross(self.begin(from), state)?.0 {
            let promise = |duty: &Duty| if duty.context == PLAIN { duty.identity() } else { OWED };
            let mut promises: Vec<u64> = duties.iter().filter(|duty| duty.owed).map(promise).collect();
            promises.sort_unstable();
            promises.dedup();
            let renewed = self.renewed(&duties);
            duties.retain(|duty| duty.context != PLAIN || !renewed.contains(&duty.node));
            duties.iter_mut().for_each(|duty| duty.owed &= duty.context != PLAIN);
            let found = Move { target: self.state(&duties), promises: self.promises.intern(&promises) };
            self.moves.push(found);
        }
        self.known.extend((!self.follows_entities()).then_some((key, start..self.moves.len())));
        Ok(start..self.moves.len())
    }

    /// The state once its followed entities have taken the step with this number.
    pub fn shifted(&mut self, state: u32, edge: usize) -> u32 {
        let mut duties = self.duties(state);
        for duty in duties.iter_mut().filter(|duty| duty.context != PLAIN) {
            duty.context = self.graph.successors.get(duty.context)[edge];
        }
        self.tree.tidy(&mut duties);
        self.state(&duties)
    }

    /// The eventualities that a `G` among the duties renews at each position, so that no state need list them.
    fn renewed(&self, duties: &[Duty]) -> Vec<u32> {
        duties.iter().filter(|duty| duty.context == PLAIN).flat_map(|duty| self.tree.renewed_by(duty.node)).collect()
    }

    /// A state's duties, with the eventualities marked that this step is watched for. Those about followed entities
    /// have no lasting names, so they are marked all at once, and again only when all of those have been met.
    fn begin(&self, state: u32) -> Vec<Duty> {
        let mut duties = self.duties(state);
        duties.extend(self.renewed(&duties).into_iter().map(|node| Duty::new(node, PLAIN)));
        let is_clear = duties.iter().all(|duty| !duty.owed);
        for duty in duties.iter_mut().filter(|duty| self.tree.is_eventuality(duty.node)) {
            duty.owed |= is_clear || duty.context == PLAIN;
        }
        self.tree.tidy(&mut duties);
        duties
    }

    /// What can be left of the duties when the time that the state lasts has passed, and the state is left.
    fn cross(&mut self, duties: Vec<Duty>, state: State) -> Result<Branches, Limit> {
        let exit: Exit = self.graph.label(state).exit();
        let (length, last) = self.question.extent(exit);
        let (mut branches, mut passed) = (Branches(vec![duties]), 0);
        while passed < length && !branches.is_decided() {
            let before = branches.clone();
            for is_between in [false, true] {
                branches = self.step(&branches, Position { state, is_between, step: 1, event: false })?;
            }
            passed += 2;
            passed += self.tree.skip(&before, &mut branches, length - passed);
            self.question.subject.admits(0)?;
        }
        if last < length {
            return Ok(branches);
        }
        self.step(&branches, Position { state, is_between: false, step: 0, event: exit.event })
    }

    fn step(&mut self, branches: &Branches, at: Position) -> Result<Branches, Limit> {
        let mut onward = Vec::new();
        for duties in &branches.0 {
            onward.extend(self.combine(true, duties, |this, &duty| this.expand(duty, true, at))?.0);
        }
        self.tree.any_of(onward)
    }

    /// The conjunction, if `all`, or else the disjunction.
    fn combine<T>(
        &mut self,
        all: bool,
        items: impl IntoIterator<Item = T>,
        mut each: impl FnMut(&mut Self, T) -> Result<Branches, Limit>,
    ) -> Result<Branches, Limit> {
        let mut total = Branches::constant(all);
        for item in items {
            let part = each(self, item)?;
            total = self.tree.join(all, total, part)?;
            if total.is(!all) {
                break;
            }
        }
        Ok(total)
    }

    /// What a duty leaves for the next position. It is `carried` if it began at an earlier one.
    fn expand(&mut self, duty: Duty, carried: bool, at: Position) -> Result<Branches, Limit> {
        let (graph, state) = (self.graph, if duty.context == PLAIN { at.state } else { duty.context });
        if !graph.is_expanded(state) {
            self.met_unknown = true;
            return Ok(Branches::constant(false));
        }
        let fresh = |this: &mut Self, node| this.expand(Duty::new(node, duty.context), false, at);
        Ok(match self.tree.nodes[duty.node as usize].clone() {
            Node::Literal(atom, wanted) => {
                Branches::constant(graph.label(state).atom(atom).map_or(self.faults_pass, |value| value == wanted))
            }
            Node::Join { all, parts } => self.combine(all, parts.iter().copied(), fresh)?,
            Node::Next(inner) => {
                Branches(vec![vec![Duty::new(if at.event { inner } else { duty.node }, duty.context)]])
            }
            Node::Quantifier { all, ty, body } => self.combine(all, graph.followers(state, ty), |this, context| {
                this.expand(Duty::new(body, context), false, at)
            })?,
            // A release is the dual of an until: each `and` is an `or`, and each true is false.
            Node::Until { release, hold, window: Window { from, to }, goal, .. } => {
                let mut now = if duty.clock >= from { fresh(self, goal)? } else { Branches::constant(release) };
                if now.is(!release) && !(carried && at.is_between) {
                    return Ok(now);
                }
                let hold = hold.map_or(Ok(Branches::constant(!release)), |hold| fresh(self, hold))?;
                // Some of the time between two instants comes before any point in it.
                if carried && at.is_between {
                    now = self.tree.join(!release, now, hold.clone())?;
                }
                let clock = if to == Window::ENDLESS { from.min(duty.clock + at.step) } else { duty.clock + at.step };
                let onward = Duty { clock, owed: duty.owed && clock == duty.clock, ..duty };
                let later = if clock > to { Branches::constant(release) } else { Branches(vec![vec![onward]]) };
                let later = self.tree.join(!release, hold, later)?;
                self.tree.join(release, now, later)?
            }
        })
    }
}
