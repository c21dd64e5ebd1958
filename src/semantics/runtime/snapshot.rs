//! Copies of a world's state, to try one outcome of a step after another.

use super::population::Population;
use super::post::Post;
use super::schedule::Schedule;
use super::{Runtime, World};
use crate::exec::Machine;

/// Implements `Clone` with a `clone_from` that keeps each field's buffers, as the derived one does not.
macro_rules! clone_in_place {
    ($name:ident: $($field:ident),*) => {
        impl Clone for $name {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone()),* }
            }

            #[inline]
            fn clone_from(&mut self, source: &Self) {
                $(self.$field.clone_from(&source.$field);)*
            }
        }
    };
}
pub(super) use clone_in_place;

#[derive(Clone, Default)]
pub struct Snapshot {
    pub(super) fixed: Vec<u64>,
    allocated: Vec<u64>,
    schedule: Schedule,
    post: Post,
    population: Population,
    journal: usize,
    events: u64,
}

impl World<'_> {
    pub fn save(&self, into: &mut Snapshot) {
        let Machine { memory, host } = &self.machine;
        memory[..self.plan.state_words].clone_into(&mut into.fixed);
        into.schedule.clone_from(&host.schedule);
        memory[self.plan.static_words..].clone_into(&mut into.allocated);
        if !self.plan.channels.is_empty() {
            into.post.clone_from(&host.post);
        }
        if self.plan.anatomy.population_changes {
            into.population.clone_from(&host.population);
        }
        (into.journal, into.events) = (host.journal.len(), host.events);
    }

    #[inline]
    pub fn restore(&mut self, from: &Snapshot) {
        let Machine { memory, host: Runtime { schedule, post, population, journal, events, steps, stack, .. } } =
            &mut self.machine;
        memory[..from.fixed.len()].copy_from_slice(&from.fixed);
        schedule.clone_from(&from.schedule);
        if memory.len() + from.allocated.len() > self.plan.static_words {
            memory.resize(self.plan.static_words + from.allocated.len());
            memory[self.plan.static_words..].copy_from_slice(&from.allocated);
        }
        if !self.plan.channels.is_empty() {
            post.clone_from(&from.post);
        }
        if self.plan.anatomy.population_changes {
            population.clone_from(&from.population);
        }
        journal.truncate(from.journal);
        stack.clear();
        (*events, *steps, self.moves) = (from.events, 0, 0);
    }
}
