//! What a search of all behaviours asks of a world, besides its steps.

use super::population::type_of;
use super::trail::Trail;
use super::{World, lists};
use crate::exec::FunctionId;
use crate::ir::{EntityId, ModeId};
use crate::semantics::plan::word;

impl World<'_> {
    /// The choices that the next step makes. From now on nothing is drawn at random.
    #[inline(always)]
    pub fn trail(&mut self) -> &mut Trail {
        self.machine.host.chooser.trail.get_or_insert_default()
    }

    /// Whether to leave the guards stale, if the model was compiled for that.
    pub fn skip_guards(&mut self, skip: bool) {
        self.skips_guards = skip && self.plan.anatomy.is_lean;
    }

    /// Whether a timer runs or a message is on its way.
    pub fn awaits_time(&self) -> bool {
        let host = &self.machine.host;
        host.post.transit.len() > 0
            || host.schedule.agenda.earliest().0.min(host.post.expiries.earliest().0).is_finite()
    }

    /// Brings `settled` and `deadlock` up to date.
    pub fn note_rest(&mut self) {
        let settled = !self.has_candidate();
        let rest = [settled, settled && self.is_deadlocked()].map(u64::from);
        self.machine.memory.fixed()[word::SETTLED..=word::DEADLOCK].copy_from_slice(&rest);
    }

    /// The choices that pick this trigger of this entity, in a model without channels. Absent if it is not enabled.
    pub fn choices_for(&self, entity: usize, function: FunctionId) -> Option<Option<i64>> {
        let schedule = &self.machine.host.schedule;
        let mut ready = schedule.ready.iter().map(|&index| &schedule.slots[index as usize]);
        let rank = ready.position(|slot| slot.entity as usize == entity && slot.function == function)?;
        Some((schedule.ready.len() > 1).then_some(rank as i64))
    }

    /// The living entities of a type, oldest first.
    pub fn members(&self, ty: EntityId) -> impl Iterator<Item = usize> {
        lists::items(&self.machine.memory, self.plan.entities[ty].members)
    }

    /// The types of the entities that a formula follows, outermost first.
    pub fn followed(&self) -> impl Iterator<Item = EntityId> {
        let memory = &self.machine.memory;
        let bound = memory[self.plan.bindings..][..self.plan.anatomy.bindings].iter();
        bound.take_while(|&&entity| entity != 0).map(|&entity| type_of(memory, entity as usize))
    }

    pub fn words(&self) -> &[u64] {
        &self.machine.memory
    }

    /// Whether any step of this world, in any trace, has entered the mode.
    pub fn has_entered(&self, ty: EntityId, mode: ModeId) -> bool {
        self.machine.memory[self.plan.anatomy.entities[ty].entered + mode] != 0
    }

    /// The entity whose trigger fired last.
    pub fn last_actor(&self) -> usize {
        self.last.entity as usize
    }
}
