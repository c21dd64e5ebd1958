//! The part of a network of coupled flows that a change reaches within one step.
//!
//! Each link passes a change on to a higher power of the series, so it fades below the tolerance within a few links.

use super::population::type_of;
use super::{Runtime, lists};
use crate::exec::Memory;
use crate::semantics::curves::TERMS;
use crate::semantics::plan::{NetworkPlan, link, list, record};

#[derive(Default)]
pub struct Region {
    /// By network: the entities whose flows have changed since it was last solved.
    seeds: Vec<Vec<u32>>,
    /// Where the outermost entities start on the stack.
    rim: usize,
}

impl Region {
    pub fn reset(&mut self, networks: usize) {
        self.seeds.resize_with(networks, Vec::new);
        self.seeds.iter_mut().for_each(Vec::clear);
    }

    pub fn disturb(&mut self, network: usize, entity: usize) {
        self.seeds[network].push(entity as u32);
    }
}

/// The word of an entity's record that says whether it is in the region, if it is of the network.
fn flag(network: &NetworkPlan, memory: &Memory, entity: usize) -> Option<usize> {
    let ty = type_of(memory, entity);
    network.members.iter().find(|(member, _)| *member == ty).map(|(_, flag)| entity + flag)
}

/// The variables of an entity that others read, each with one reader.
fn readers(network: &NetworkPlan, memory: &Memory, entity: usize) -> impl Iterator<Item = (usize, usize)> {
    let ty = type_of(memory, entity);
    network.couplings.iter().filter(move |coupling| coupling.source == ty).flat_map(move |coupling| {
        lists::items(memory, entity + coupling.list)
            .map(move |node| (entity + coupling.variable, memory.link(node + link::OWNER)))
    })
}

impl Runtime {
    /// Puts the entities near the changes on the stack, or all if those are most of them. Gives whether it is a part.
    pub(super) fn gather(&mut self, memory: &mut Memory, index: usize, whole: bool) -> bool {
        let (network, start, stack) = (&self.plan.networks[index], self.stack.len(), &mut self.stack);
        let members = || network.members.iter().map(|&(ty, _)| self.plan.entities[ty].members);
        let most = members().map(|members| memory.link(members + list::WORDS)).sum::<usize>() / 2;
        let radius = memory.link(network.radius);
        if !whole && radius <= TERMS {
            let seeds = self.region.seeds[index].iter().map(|&seed| u64::from(seed));
            stack.extend(seeds.filter(|&seed| memory[seed as usize + record::MODE] as i64 > 0).map(|seed| (seed, 0)));
            let mut rim = start;
            for hops in 0..=radius {
                let mut kept = rim;
                for at in rim..stack.len() {
                    if let Some(flag) = flag(network, memory, stack[at].0 as usize).filter(|&flag| memory[flag] == 0) {
                        (memory[flag], stack[kept]) = (1, stack[at]);
                        kept += 1;
                    }
                }
                stack.truncate(kept);
                if hops == radius || kept - start > most {
                    break;
                }
                for at in std::mem::replace(&mut rim, kept)..kept {
                    stack.extend(readers(network, memory, stack[at].0 as usize).map(|(_, reader)| (reader as u64, 0)));
                }
            }
            self.region.rim = rim;
            if stack.len() - start <= most {
                return true;
            }
            dissolve(network, memory, &stack[start..]);
            stack.truncate(start);
        }
        memory.set_link(network.radius, radius.min(TERMS));
        stack.extend(members().flat_map(|members| lists::items(memory, members)).map(|entity| (entity as u64, 0)));
        self.region.seeds[index].clear();
        false
    }

    /// Whether the solution for the region, which starts at this height of the stack, leaves the flows around it as
    /// they were for `span`. If not, it is dropped, and the next region is wider.
    pub(super) fn confine(&mut self, memory: &mut Memory, index: usize, start: usize, span: f64) -> bool {
        let network = &self.plan.networks[index];
        let mut read = self.stack[self.region.rim..].iter().flat_map(|item| readers(network, memory, item.0 as usize));
        let spills = read.any(|(variable, reader)| {
            flag(network, memory, reader).is_some_and(|flag| memory[flag] == 0)
                && self.expansion.departs(memory, variable, span)
        });
        drop(read);
        dissolve(network, memory, &self.stack[start..]);
        if spills {
            self.expansion.abandon_flows(memory);
            self.stack.truncate(start);
            memory[network.radius] += 1;
        } else {
            self.region.seeds[index].clear();
        }
        !spills
    }
}

fn dissolve(network: &NetworkPlan, memory: &mut Memory, region: &[(u64, u64)]) {
    for &(entity, _) in region {
        flag(network, memory, entity as usize).into_iter().for_each(|flag| memory[flag] = 0);
    }
}
