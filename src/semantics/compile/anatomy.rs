//! Works out which words make up a state, for exhaustive checking.

use std::collections::HashSet;

use super::{Context, Output, Routine};
use crate::ir::{Cause, ChannelId, Counter, EntityId, Expr, Kind, Model, Type, Usage, VarId};
use crate::semantics::anatomy::{Anatomy, ChannelAnatomy, Domain, EntityAnatomy, Listener, ModeAnatomy, Part, Timer};
use crate::semantics::plan::{channel, message, word};

fn part(model: &Model, offset: usize, ty: &Type) -> Part {
    let domain = match *ty.scalar() {
        Type::Bool => Domain::Finite(0, 1),
        Type::Range(low, high) => Domain::Finite(low, high),
        Type::Enum(id) => Domain::Finite(0, model.enums[id].len() as i64 - 1),
        Type::Int => Domain::Int,
        Type::Real => Domain::Real,
        _ => Domain::Reference,
    };
    Part { offset, words: ty.words(), domain }
}

impl Context<'_> {
    pub fn anatomy(&self, output: &mut Output) -> Anatomy {
        let (model, usage) = (self.model, Usage::of(self.model, &self.model.properties));
        let atoms = || model.properties.iter().flat_map(|property| &property.atoms);
        let triggers = || model.entities.iter().flat_map(|entity| &entity.triggers);
        let mut assigned = HashSet::new();
        for entity in &model.entities {
            let bodies = entity.triggers.iter().map(|trigger| &trigger.body);
            // A birth after the start may write to globals, but sets its own variables only once.
            let initial = entity.initialise.iter().flat_map(Expr::children);
            for code in bodies.chain(entity.modes.iter().flat_map(|mode| &mode.enter)).chain(initial) {
                code.walk(&mut |expr| {
                    assigned.extend(if let Kind::Assign(target, _) = &expr.kind { target.field() } else { None })
                });
            }
        }
        let stages = self.wiring.stages.iter().map(|(stage, _)| stage).filter(|stage| stage.flag.0 == word::PENDING);
        let entities: Vec<_> =
            (0..model.entities.len()).map(|id| self.entity_anatomy(id, &usage, &assigned, output)).collect();
        let population_changes = entities.iter().any(|entity| entity.spawned || entity.dies);
        let has_only_guards = triggers().all(|trigger| matches!(trigger.cause, Cause::When(_)));
        Anatomy {
            population_changes,
            events_keep_schedule: self.lean && !population_changes && model.channels.is_empty() && has_only_guards,
            entities,
            channels: (0..model.channels.len()).map(|id| self.channel_anatomy(id, &usage)).collect(),
            stale: stages.flat_map(|stage| [stage.flag.0, stage.all]).collect(),
            bindings: atoms().map(|atom| atom.bound.len()).max().unwrap_or(0),
            guards_keep_time: model.has_held_conditions(),
            is_lean: self.lean,
        }
    }

    fn entity_anatomy(
        &self,
        id: EntityId,
        usage: &Usage,
        assigned: &HashSet<(EntityId, VarId)>,
        output: &mut Output,
    ) -> EntityAnatomy {
        let (entity, layout) = (&self.model.entities[id], &self.layout.entities[id]);
        let mut anatomy = EntityAnatomy {
            vars: layout.vars.clone(),
            triggers: (0..entity.triggers.len()).map(|index| output.id(Routine::Fire(id, index))).collect(),
            entered: output.static_words,
            spawned: self.model.is_spawned(id),
            dies: entity.can_die(),
            ..EntityAnatomy::default()
        };
        output.static_words += entity.modes.len();
        for var in (0..entity.vars.len()).filter(|&var| usage.read.contains(&(id, var))) {
            let list = if assigned.contains(&(id, var)) { &mut anatomy.changing } else { &mut anatomy.constant };
            list.push(part(self.model, layout.vars[var], &entity.vars[var].ty));
        }
        for mode in 0..entity.modes.len().max(1) {
            let mut running = ModeAnatomy::default();
            for ((trigger, place), &function) in entity.triggers.iter().zip(&layout.triggers).zip(&anatomy.triggers) {
                let slot = place.slot;
                match &trigger.cause {
                    _ if trigger.mode.is_some_and(|own| own != mode) => {}
                    Cause::After(_) | Cause::Every(_) => running.timers.push(Timer { slot, function, held: None }),
                    Cause::HeldFor { .. } => {
                        running.timers.push(Timer { slot: slot + 1, function, held: Some(place.state) })
                    }
                    Cause::On { pattern, guard: None } => {
                        running.listeners.push(Listener { slot, function, channel: pattern.channel })
                    }
                    _ => {}
                }
            }
            anatomy.modes.push(running);
        }
        anatomy
    }

    fn channel_anatomy(&self, id: ChannelId, usage: &Usage) -> ChannelAnatomy {
        let (model, channel) = (self.model, &self.model.channels[id]);
        let has_sender = usage.senders.iter().any(|(channel, local)| *channel == id && usage.locals.contains(local));
        let is_addressed = usage.addressed.contains(&id);
        let ends = is_addressed.then_some(message::TARGET).into_iter().chain(has_sender.then_some(message::SENDER));
        let fields = self.layout.fields[id].iter().zip(&channel.fields).map(|(&offset, ty)| part(model, offset, ty));
        let counters = [Counter::Sent, Counter::Lost, Counter::Expired].into_iter();
        ChannelAnatomy {
            parts: ends.map(|offset| part(model, offset, &Type::AnyEntity)).chain(fields).collect(),
            counters: counters
                .filter(|&counter| usage.counters.contains(&(id, counter)))
                .map(|counter| {
                    part(model, self.layout.plan.channels[id].counters + channel::offset(counter), &Type::Int)
                })
                .collect(),
            capacity: channel
                .capacity
                .as_ref()
                .and_then(|limit| if let Kind::Int(limit @ 0..) = limit.kind { Some(limit as usize) } else { None }),
            queues: channel.bandwidth.is_some(),
            shared: usage.shared.contains(&id),
            is_plain: !is_addressed && channel.latency.is_none() && channel.bandwidth.is_none(),
        }
    }
}
