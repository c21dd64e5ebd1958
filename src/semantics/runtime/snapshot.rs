//! Copies of a world's state, to try one outcome of a step after another.

use super::levels::Levels;
use super::population::Population;
use super::post::Post;
use super::schedule::Schedule;
use super::{Runtime, World};
use crate::exec::Machine;

/// Makes a list the same as another. Most are short and keep their length, which `clone_from` is slow to see.
#[inline(always)]
pub fn copy<T: Copy>(list: &mut Vec<T>, source: &[T]) {
    match (&mut list[..], source) {
        ([], []) => {}
        ([only], [other]) => *only = *other,
        (items, _) if items.len() == source.len() => items.copy_from_slice(source),
        _ => {
            list.clear();
            list.extend_from_slice(source);
        }
    }
}

/// As [`copy`], for items that have lists of their own.
#[inline(always)]
pub fn copy_each<T: Default>(list: &mut Vec<T>, source: &[T], copy: impl Fn(&mut T, &T)) {
    if list.len() != source.len() {
        list.resize_with(source.len(), T::default);
    }
    list.iter_mut().zip(source).for_each(|(item, source)| copy(item, source));
}

#[derive(Default)]
pub struct Snapshot {
    pub(super) fixed: Vec<u64>,
    allocated: Vec<u64>,
    schedule: Schedule,
    levels: Vec<Levels>,
    post: Post,
    population: Population,
    journal: usize,
    events: u64,
}

impl World<'_> {
    pub fn save(&self, into: &mut Snapshot) {
        let Machine { memory, host } = &self.machine;
        copy(&mut into.fixed, &memory[..self.plan.state_words]);
        into.schedule.copy_from(&host.schedule);
        copy(&mut into.allocated, &memory[self.plan.static_words..]);
        if !host.levels.is_empty() {
            into.levels.clone_from(&host.levels);
        }
        if !host.schedule.listeners.is_empty() {
            into.post.copy_from(&host.post);
        }
        if self.plan.anatomy.population_changes {
            into.population.copy_from(&host.population);
        }
        (into.journal, into.events) = (host.journal.len(), host.events);
    }

    /// As [`Self::restore`], after one event.
    #[inline(always)]
    pub fn undo(&mut self, from: &Snapshot) {
        if self.plan.anatomy.events_keep_schedule {
            self.machine.memory[..from.fixed.len()].copy_from_slice(&from.fixed);
            (self.machine.host.steps, self.moves) = (0, 0);
        } else {
            self.restore(from);
        }
    }

    #[inline(always)]
    pub fn restore(&mut self, from: &Snapshot) {
        let Machine { memory, host: Runtime { schedule, levels, post, population, journal, events, steps, stack, .. } } =
            &mut self.machine;
        memory[..from.fixed.len()].copy_from_slice(&from.fixed);
        schedule.copy_from(&from.schedule);
        if memory.len() + from.allocated.len() > self.plan.static_words {
            if memory.len() != self.plan.static_words + from.allocated.len() {
                memory.resize(self.plan.static_words + from.allocated.len());
            }
            memory[self.plan.static_words..].copy_from_slice(&from.allocated);
        }
        if !levels.is_empty() {
            levels.clone_from(&from.levels);
        }
        if !schedule.listeners.is_empty() {
            post.copy_from(&from.post);
        }
        if self.plan.anatomy.population_changes {
            population.copy_from(&from.population);
        }
        journal.truncate(from.journal);
        stack.clear();
        (*events, *steps, self.moves) = (from.events, 0, 0);
    }
}
