//! Finds a loop that puts off no eventuality for ever.

use super::automaton::FREE;
use crate::explore::graph::{Lists, shortest_way};
use crate::explore::store::Store;

/// The most that the search for components takes.
pub const BYTES_PER_NODE: usize = 24;

/// Names each node's strongly connected component, by Tarjan's algorithm with one number for each node.
fn components(arcs: &Lists) -> Vec<u32> {
    let count = arcs.len() as u32;
    // 0 until a node is met. Then its least rank on the stack, and at last a name that is above all ranks.
    let (mut ranks, mut name) = (vec![0; arcs.len()], u32::MAX);
    let (mut open, mut calls) = (Vec::new(), Vec::<(u32, u32, u32)>::new());
    for root in 0..count {
        let mut unmet = (ranks[root as usize] == 0).then_some(root);
        loop {
            if let Some(node) = unmet.take() {
                open.push(node);
                ranks[node as usize] = open.len() as u32;
                calls.push((node, arcs.range(node).start as u32, open.len() as u32));
            }
            let Some((node, arc, rank)) = calls.last_mut() else { break };
            let (end, mut least) = (arcs.range(*node).end as u32, ranks[*node as usize]);
            while *arc < end && unmet.is_none() {
                let next = arcs.items[*arc as usize];
                match ranks[next as usize] {
                    0 => unmet = Some(next),
                    known => (least, *arc) = (least.min(known), *arc + 1),
                }
            }
            ranks[*node as usize] = least;
            if unmet.is_none() {
                if least == *rank {
                    open.drain(least as usize - 1..).for_each(|member| ranks[member as usize] = name);
                    name -= 1;
                }
                calls.pop();
            }
        }
    }
    ranks.iter_mut().for_each(|name| *name = u32::MAX - *name);
    ranks
}

/// The nodes of such a loop. The last is where it begins, and is the earliest node that is on any.
pub fn accepted(arcs: &Lists, promises: &[u32], sets: &Store) -> Option<Vec<u32>> {
    const UNSEEN: u32 = u32::MAX;
    if arcs.items.is_empty() {
        return None;
    }
    let components = components(arcs);
    let component = |node: u32| components[node as usize] as usize;
    let inner = |node: u32| {
        let stays = move |&(next, _): &(u32, u32)| component(next) == component(node);
        arcs.range(node).map(|arc| (arcs.items[arc], promises.get(arc).copied().unwrap_or(FREE))).filter(stays)
    };
    // For each component, the promises that all of its arcs make.
    let (mut common, mut shared) = (vec![UNSEEN; arcs.len()], Store::default());
    (0..sets.len() as u32).for_each(|set| _ = shared.intern(sets.get(set)));
    for node in 0..arcs.len() as u32 {
        let common = &mut common[component(node)];
        for (_, made) in inner(node) {
            if *common == UNSEEN {
                *common = made;
            } else if *common != made && *common != FREE {
                *common = shared.intern(&both(shared.get(*common), sets.get(made)));
            }
        }
    }
    let entry = (0..arcs.len() as u32).find(|&node| common[component(node)] == FREE)?;

    // Goes on to an arc that drops one of the promises made so far, until none is left, and then back.
    let (mut cycle, mut standing) = (vec![entry], None::<Vec<u64>>);
    while standing.as_ref().is_none_or(|left| !left.is_empty()) || cycle[cycle.len() - 1] != entry {
        let ends = |next: u32, made: u32| match &standing {
            Some(left) if !left.is_empty() => left.iter().any(|promise| !sets.get(made).contains(promise)),
            _ => next == entry,
        };
        let successors = |node| inner(node).map(|(next, made)| (next, ends(next, made))).collect();
        for next in shortest_way(cycle[cycle.len() - 1], successors).expect("the component has such an arc") {
            // Several arcs may join two nodes, and the behaviour can take each of them in turn.
            for (_, made) in inner(cycle[cycle.len() - 1]).filter(|arc| arc.0 == next) {
                standing = Some(both(standing.as_deref().unwrap_or(sets.get(made)), sets.get(made)));
            }
            cycle.push(next);
        }
    }
    Some(cycle.split_off(1))
}

fn both(a: &[u64], b: &[u64]) -> Vec<u64> {
    a.iter().copied().filter(|promise| b.contains(promise)).collect()
}
