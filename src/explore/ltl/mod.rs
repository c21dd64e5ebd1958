//! Looks for a behaviour on which an LTL formula has a given value, in the product of the graph and an automaton.

mod automaton;
mod duties;
mod loops;

use foldhash::HashMap;

use super::graph::{Graph, Lists, Path, State};
use super::store::{bytes, push};
use super::{Limit, Question};
use automaton::{Automaton, FREE, Move};

/// The automaton's first states each get a table over all states of the graph.
const TABLES: usize = 6;
const NONE: u32 = u32::MAX;

pub enum Found {
    /// With whether a larger part of the graph could have a shorter one.
    Behaviour(Path, bool),
    /// With whether the whole graph could have one.
    Nothing(bool),
}

struct Product<'a> {
    graph: &'a Graph,
    automaton: Automaton<'a>,
    /// Pairs of a state of the graph and one of the automaton, breadth first, each with the node that led to it.
    nodes: Vec<(State, u32, u32)>,
    tables: [Vec<u32>; TABLES],
    others: HashMap<(State, u32), u32>,
    /// For a state of the graph and a countdown's part of the formula, the furthest that it has come so far.
    furthest: HashMap<(State, u32), u64>,
    /// The steps that an accepted loop could take.
    arcs: Lists,
    /// Those of each arc, up to the last that has any.
    promises: Vec<u32>,
}

impl Product<'_> {
    #[inline(always)]
    fn node(&mut self, state: State, duties: u32, parent: u32) -> u32 {
        let id = match self.tables.get_mut(duties as usize) {
            Some(table) => {
                if table.is_empty() {
                    table.resize(self.graph.size, NONE);
                }
                &mut table[state as usize]
            }
            None => self.others.entry((state, duties)).or_insert(NONE),
        };
        if *id == NONE {
            *id = self.nodes.len() as u32;
            push(&mut self.nodes, (state, duties, parent));
        }
        *id
    }

    fn bytes(&self) -> usize {
        let tables: usize = self.tables.iter().map(|table| bytes(table)).sum();
        bytes(&self.nodes)
            + tables
            + 32 * (self.others.capacity() + self.furthest.capacity())
            + self.arcs.bytes()
            + bytes(&self.promises)
            + self.automaton.bytes()
    }

    /// Notes the node's countdown, if it has one. Gives whether another in its state is further on, and can do all that
    /// this one can.
    #[inline]
    fn is_overtaken(&mut self, node: usize) -> bool {
        let (state, duties, _) = self.nodes[node];
        let Some(duty) = self.automaton.countdowns[duties as usize] else { return false };
        let furthest = self.furthest.entry((state, duty.node)).or_default();
        *furthest = duty.clock.max(*furthest);
        duty.clock < *furthest
    }

    /// Adds the node's successors. Gives whether the behaviour up to it is accepted, whatever follows.
    #[inline(always)]
    fn expand(&mut self, node: u32, arcs: &mut Vec<u32>) -> Result<bool, Limit> {
        let (state, duties, _) = self.nodes[node as usize];
        let (lasts, follows) = (!self.automaton.is_transient(duties), self.automaton.follows_entities());
        for index in self.automaton.moves_from(duties, state)? {
            let Move { target, promises } = self.automaton.moves[index];
            if target == FREE {
                return Ok(true);
            }
            let (can_loop, first) = (lasts && !self.automaton.is_transient(target), arcs.len());
            for (edge, &successor) in self.graph.successors.get(state).iter().enumerate() {
                let target = if follows { self.automaton.shifted(target, edge) } else { target };
                let next = self.node(successor, target, node);
                arcs.extend(can_loop.then_some(next));
            }
            if can_loop && promises != FREE {
                self.promises.resize(self.arcs.items.len() + first, FREE);
                self.promises.resize(self.arcs.items.len() + arcs.len(), promises);
            }
        }
        Ok(false)
    }

    /// The nodes from a start up to this one.
    fn stem(&self, node: u32) -> Vec<u32> {
        let parent = |&node: &u32| Some(self.nodes[node as usize].2).filter(|&parent| parent != NONE);
        let mut nodes: Vec<_> = std::iter::successors(Some(node), parent).collect();
        nodes.reverse();
        nodes
    }

    fn path(&mut self, nodes: &[u32], returns_to: Option<usize>) -> Result<Path, Limit> {
        let mut steps = vec![(self.nodes[nodes[0] as usize].0, 0)];
        for pair in nodes.windows(2) {
            let [(from, duties, _), (to, left, _)] = [0, 1].map(|end| self.nodes[pair[end] as usize]);
            let moves = self.automaton.moves_from(duties, from)?;
            let edge = self.graph.successors.get(from).iter().zip(0..).position(|(&next, edge)| {
                let mut leads_there =
                    |index: usize| self.automaton.shifted(self.automaton.moves[index].target, edge) == left;
                next == to && moves.clone().any(&mut leads_there)
            });
            steps.push((to, edge.expect("the node was reached by an edge")));
        }
        Ok(Path { steps, returns_to, branches: false }.tightened())
    }

    /// Whether no label lets the automaton leave its start, as with an invariant that holds.
    fn is_hopeless(&mut self) -> Result<bool, Limit> {
        let mut unseen = 0;
        for (state, label) in self.graph.label_ids.iter().enumerate() {
            if label == unseen {
                unseen += 1;
                let moves = self.automaton.moves_from(Automaton::START, state as State)?;
                if self.automaton.moves[moves]
                    .iter()
                    .any(|step| step.target != Automaton::START || step.promises == FREE)
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// A shortest beginning that settles the formula's value if there is one, and else a lasso.
/// A literal whose atom faults counts as `faults_pass`.
pub fn find(graph: &Graph, question: &Question, value: bool, faults_pass: bool) -> Result<Found, Limit> {
    let automaton = Automaton::new(graph, question, value, faults_pass);
    let (nodes, tables, others, furthest, arcs, promises) = Default::default();
    let mut product = Product { graph, automaton, nodes, tables, others, furthest, arcs, promises };
    if !product.automaton.follows_entities() && product.is_hopeless()? {
        return Ok(Found::Nothing(!graph.is_complete()));
    }
    (0..graph.starts as State).for_each(|state| _ = product.node(state, Automaton::START, NONE));
    let (mut arcs, mut level_end) = (Vec::new(), 0);
    // Whether any node was left out, and whether one on an earlier level was.
    let (mut is_partial, mut skipped_earlier) = (false, false);
    while let Some(&(state, ..)) = product.nodes.get(product.arcs.len()) {
        let node = product.arcs.len();
        if node == level_end {
            (level_end, skipped_earlier) = (product.nodes.len(), is_partial);
            (node..level_end).for_each(|node| _ = product.is_overtaken(node));
        }
        if node.is_multiple_of(1024) {
            question.admits(product.bytes() + loops::BYTES_PER_NODE * node)?;
        }
        if graph.is_expanded(state) && !product.is_overtaken(node) && product.expand(node as u32, &mut arcs)? {
            return Ok(Found::Behaviour(product.path(&product.stem(node as u32), None)?, skipped_earlier));
        }
        is_partial |= !graph.is_expanded(state) || product.automaton.met_unknown;
        product.arcs.push(arcs.drain(..));
    }
    (product.tables, product.others) = Default::default();
    Ok(match loops::accepted(&product.arcs, &product.promises, &product.automaton.promises) {
        Some(cycle) => {
            let stem = product.stem(cycle[cycle.len() - 1]);
            Found::Behaviour(product.path(&[&stem[..], &cycle].concat(), Some(stem.len() - 1))?, is_partial)
        }
        None => Found::Nothing(is_partial),
    })
}
