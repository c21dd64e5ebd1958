//! Entities' records: birth, death and reuse.

use std::ops::Range;

use super::snapshot::{copy, copy_each};
use super::{Runtime, lists};
use crate::exec::Memory;
use crate::ir::{EntityId, WORLD};
use crate::semantics::fault::Halt;
use crate::semantics::plan::{EntityPlan, list, record};

/// The dead are not collected before there are this many.
const FEWEST_TO_COLLECT: usize = 4096;

#[derive(Default)]
struct Pool {
    records: Vec<u32>,
    /// Slots are reused apart from records, since their order decides ties and must not depend on what is observed.
    slots: Vec<u32>,
    births: u64,
}

#[derive(Default)]
pub struct Population {
    pools: Vec<Pool>,
    pub alive: u64,
    /// Died in the event with this number, and may still be on its lists.
    dying: Vec<u32>,
    dying_event: u64,
    /// Dead, and perhaps referred to.
    dead: Vec<u32>,
    collect_at: usize,
}

impl Population {
    pub fn copy_from(&mut self, Self { pools, alive, dying, dying_event, dead, collect_at }: &Self) {
        copy_each(&mut self.pools, pools, |pool, Pool { records, slots, births }| {
            copy(&mut pool.records, records);
            copy(&mut pool.slots, slots);
            pool.births = *births;
        });
        copy(&mut self.dying, dying);
        copy(&mut self.dead, dead);
        (self.alive, self.dying_event, self.collect_at) = (*alive, *dying_event, *collect_at);
    }

    pub fn reset(&mut self, types: usize) {
        self.pools.resize_with(types, Pool::default);
        for pool in &mut self.pools {
            pool.records.clear();
            pool.slots.clear();
            pool.births = 0;
        }
        self.dying.clear();
        self.dead.clear();
        (self.alive, self.dying_event, self.collect_at) = (0, 0, FEWEST_TO_COLLECT);
    }
}

pub fn type_of(memory: &Memory, entity: usize) -> EntityId {
    memory[entity + record::TAG] as u32 as EntityId
}

impl Runtime {
    #[inline]
    pub fn entity_plan(&self, memory: &Memory, entity: usize) -> &EntityPlan {
        &self.plan.entities[type_of(memory, entity)]
    }

    #[inline]
    pub fn slots_of(&self, memory: &Memory, entity: usize) -> Range<usize> {
        let first = memory.link(entity + record::SLOTS);
        first..first + self.entity_plan(memory, entity).slots
    }

    /// Gives a blank record, which is at `address` for an instance.
    pub fn allocate(&mut self, memory: &mut Memory, ty: EntityId, mut address: usize) -> Result<usize, Halt> {
        // The world is no entity of the user's.
        if self.population.alive > self.environment.limits.entities {
            return Err(Halt::Entities);
        }
        let (words, slots) = (self.plan.entities[ty].words, self.plan.entities[ty].slots);
        if address == 0 {
            self.bury(memory);
            address = match self.population.pools[ty].records.pop() {
                Some(used) => used as usize,
                None => self.grow(memory, words)?,
            };
            memory[address..address + words].fill(0);
        }
        let pool = &mut self.population.pools[ty];
        pool.births += 1;
        memory[address + record::TAG] = pool.births << 32 | ty as u64;
        let first_slot = pool.slots.pop().map_or_else(|| self.schedule.extend(slots), |slot| slot as usize);
        memory.set_link(address + record::SLOTS, first_slot);
        self.population.alive += 1;
        Ok(address)
    }

    pub fn join(&mut self, memory: &mut Memory, entity: usize) {
        let members = self.entity_plan(memory, entity).members;
        lists::append(memory, members, entity);
        memory[members + list::WORDS] += 1;
        memory[entity + record::MODE] = 1;
    }

    pub fn leave(&mut self, memory: &mut Memory, entity: usize) {
        let members = self.entity_plan(memory, entity).members;
        lists::unlink(memory, members, entity);
        memory[members + list::WORDS] -= 1;
        memory[entity + record::MODE] = record::DEAD as u64;
        let slots = self.slots_of(memory, entity);
        self.population.pools[type_of(memory, entity)].slots.push(slots.start as u32);
        for slot in slots {
            self.schedule.cancel(slot);
            self.schedule.slots[slot].moving = false;
        }
        self.discard_mail(memory, entity);
        self.population.alive -= 1;
        if entity >= self.plan.static_words {
            self.bury(memory);
            self.population.dying.push(entity as u32);
        }
    }

    /// Frees those who died in earlier events, or leaves them to [`Self::collect`] if they may be referred to.
    fn bury(&mut self, memory: &Memory) {
        if std::mem::replace(&mut self.population.dying_event, self.events) == self.events {
            return;
        }
        for entity in self.population.dying.drain(..) {
            let ty = type_of(memory, entity as usize);
            let outlives = self.plan.entities[ty].outlives_death;
            if outlives { &mut self.population.dead } else { &mut self.population.pools[ty].records }.push(entity);
        }
    }

    /// Frees the dead that nothing refers to any more, if they are many. No event may be under way.
    pub fn collect(&mut self, memory: &Memory) {
        if self.population.dead.len() < self.population.collect_at {
            return;
        }
        let is_observed = |entity: usize| {
            self.entity_plan(memory, entity).observed.is_some_and(|(_, word)| memory[entity + word] != 0)
        };
        let referents = |record: usize, ranges: &[(usize, usize)], into: &mut Vec<usize>| {
            into.extend(
                ranges
                    .iter()
                    .flat_map(|&(start, end)| &memory[record + start..record + end])
                    .map(|&word| word as usize),
            );
        };
        let mut pending: Vec<usize> =
            self.plan.entities.iter().flat_map(|plan| lists::items(memory, plan.members)).collect();
        for family in &self.plan.families {
            pending
                .extend((0..family.size).map(|index| family.address + index * self.plan.entities[family.entity].words));
        }
        pending.extend(self.population.dying.iter().map(|&entity| entity as usize));
        pending
            .extend(self.population.dead.iter().map(|&entity| entity as usize).filter(|&entity| is_observed(entity)));
        for (line, plan) in self.post.lines.iter().zip(&self.plan.channels) {
            line.records.iter().for_each(|&message| referents(message as usize, &plan.references, &mut pending));
        }
        let roots = pending.len();
        let mut reached = vec![false; memory.len() / record::HEADER + 1];
        while let Some(entity) = pending.pop() {
            if entity != 0 && !std::mem::replace(&mut reached[entity / record::HEADER], true) {
                referents(entity, &self.entity_plan(memory, entity).references, &mut pending);
            }
        }
        let Population { dead, pools, collect_at, .. } = &mut self.population;
        for entity in dead.extract_if(.., |entity| !reached[*entity as usize / record::HEADER]) {
            pools[type_of(memory, entity as usize)].records.push(entity);
        }
        *collect_at = 2 * dead.len() + roots / 2 + FEWEST_TO_COLLECT;
    }

    /// How a message names an entity.
    pub fn describe(&self, memory: &Memory, entity: usize) -> Option<String> {
        let ty = Some(entity)
            .filter(|&entity| entity != 0)
            .map(|entity| type_of(memory, entity))
            .filter(|&ty| ty != WORLD)?;
        let plan = &self.plan.entities[ty];
        Some(match self.plan.instance_at(entity) {
            Some((family, offset)) => format!("{} `{}`", plan.name, self.plan.families[family].member_name(offset)),
            None => format!("{} number {}", plan.name, memory[entity + record::TAG] >> 32),
        })
    }
}
