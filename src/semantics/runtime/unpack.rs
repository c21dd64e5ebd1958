//! From a key to a world in that state, at time 0.

use super::bits::Reader;
use super::codec::{Codec, Field, Shape, tag};
use super::pack::Workspace;
use super::precise::Instant;
use super::{Runtime, World, lists};
use crate::exec::{Machine, Memory};
use crate::ir::EntityId;
use crate::semantics::fault::{Halt, Stop};
use crate::semantics::plan::{Plan, Purpose, message, record, word};

struct Unpacker<'a> {
    codec: &'a Codec<'a>,
    plan: &'a Plan,
    memory: &'a mut Memory,
    host: &'a mut Runtime,
    space: &'a mut Workspace,
    key: Reader<'a>,
}

impl Unpacker<'_> {
    #[inline(always)]
    fn fields(&mut self, base: usize, fields: &[Field]) {
        for field in fields {
            let (mut packed, address) = (self.key.get(field.total_bits), base + field.offset);
            if field.is_reference {
                self.space.references.push((address, packed));
                continue;
            } else if field.words == 1 {
                self.memory[address] = packed.wrapping_add(field.low);
                continue;
            }
            for word in self.memory[address..][..field.words].iter_mut().rev() {
                *word = (packed & !field.excess).wrapping_add(field.low);
                packed = packed.wrapping_shr(field.bits);
            }
        }
    }

    #[inline(always)]
    fn span(&self, code: u64) -> f64 {
        if code == 0 { f64::INFINITY } else { (code - 1) as i64 as f64 * self.codec.scale.tick }
    }

    #[inline(always)]
    fn next_span(&mut self) -> f64 {
        let code = self.key.get(self.codec.scale.tick_bits);
        self.span(code)
    }

    /// Fills in an entity that is counted among the living.
    #[inline(always)]
    fn entity(&mut self, entity: usize, ty: EntityId, shape: &Shape, fields: &[Field]) {
        let mode = self.key.get(shape.mode_bits);
        self.memory[entity + record::MODE] = mode + 1;
        self.fields(entity, fields);
        if shape.is_simple {
            return;
        }
        let (mode, first) =
            (self.codec.anatomy.entities[ty].modes.get(mode as usize), self.memory.link(entity + record::SLOTS));
        for index in 0..shape.timers {
            let packed = self.key.get(self.codec.scale.tick_bits + shape.held_bits);
            if let Some(timer) = mode.and_then(|mode| mode.timers.get(index)) {
                timer.held.into_iter().for_each(|word| self.memory[entity + word] = packed & 1);
                let (action, delay) = (Purpose::Timer.with(timer.function), self.span(packed >> shape.held_bits));
                self.host.schedule.start_timer(first + timer.slot, entity as u64, action as u64, delay);
            }
        }
        let Some(mode) = mode else { return self.host.leave(self.memory, entity) };
        for listener in &mode.listeners {
            let action = Purpose::Listener.with(listener.function) as u64;
            self.host.listen(self.memory, first + listener.slot, entity, action, listener.channel);
        }
    }

    #[inline(always)]
    fn spawned(&mut self, ty: EntityId) -> Result<(), Halt> {
        let entity = self.host.allocate(self.memory, ty, 0)?;
        self.host.join(self.memory, entity);
        self.space.spawned.push(entity);
        self.entity(entity, ty, &self.codec.shapes[ty], &self.codec.shapes[ty].of_spawned);
        Ok(())
    }

    #[inline(always)]
    fn tail(&mut self) -> Result<(), Halt> {
        let (codec, plan) = (self.codec, self.plan);
        for &ty in &codec.spawned_types {
            while let tag @ 1.. = self.key.get(tag::BITS) {
                if tag == tag::SPAWNED {
                    self.spawned(ty)?;
                } else {
                    let instance = codec.instances[self.key.get(codec.reference_bits) as usize - 1].address;
                    lists::unlink(self.memory, plan.entities[ty].members, instance);
                    lists::append(self.memory, plan.entities[ty].members, instance);
                }
            }
        }
        (0..plan.channels.len()).try_for_each(|channel| self.channel(channel))?;
        for address in (plan.bindings..).take(codec.anatomy.bindings) {
            self.space.references.push((address, self.key.get(codec.reference_bits)));
        }
        // The world is never among the dead, so the zeros after a key end them.
        while let ty @ 1.. = self.key.get(codec.type_bits) {
            self.spawned(ty as EntityId)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn channel(&mut self, id: usize) -> Result<(), Halt> {
        let [fields, counters] = &self.codec.channels[id];
        self.fields(0, counters);
        let busy = if self.codec.anatomy.channels[id].queues { self.next_span() } else { 0.0 };
        while let tag @ 1.. = self.key.get(tag::BITS) {
            let latency = if self.codec.anatomy.channels[id].is_plain { 0.0 } else { self.next_span() };
            if tag == tag::LOST {
                self.host.post.lines[id].busy_until = Instant { time: latency, error: 0.0 };
                self.host.send_lost(id)?;
                continue;
            }
            let message = self.host.hold(self.memory, id)?;
            if latency == 0.0 {
                self.space.waiting.push((id, message));
            } else {
                self.host.post.transit.push(Instant { time: latency, error: 0.0 }, id, message);
            }
            if tag == tag::ORPHAN {
                self.memory.set_link(message + message::TARGET, word::DEPARTED);
                continue;
            }
            self.fields(message, fields);
            if let Some(expiry) = self.plan.channels[id].expiry {
                let patience = self.next_span();
                self.memory.set_real(message + expiry, patience);
            }
        }
        self.host.post.lines[id].busy_until = Instant { time: busy, error: 0.0 };
        Ok(())
    }
}

impl Codec<'_> {
    pub fn unpack(&self, key: &[u64], space: &mut Workspace, world: &mut World) -> Result<(), Box<Stop>> {
        world.restore(&self.blank);
        space.spawned.clear();
        let (plan, Machine { memory, host }) = (world.plan, &mut world.machine);
        let mut unpacker = Unpacker { codec: self, plan, memory, host, space, key: Reader::new(key) };
        for instance in &self.instances {
            let shape = &self.shapes[instance.ty];
            unpacker.entity(instance.address, instance.ty, shape, &shape.of_instance);
        }
        let unpacked = if self.has_tail() { unpacker.tail() } else { Ok(()) };
        for (address, number) in space.references.drain(..).filter(|_| unpacked.is_ok()) {
            let entity = match (number as usize).checked_sub(1) {
                Some(index) if index < self.instances.len() => self.instances[index].address,
                Some(index) => space.spawned[index - self.instances.len()],
                None => 0,
            };
            memory.set_link(address, entity);
        }
        for (channel, message) in space.waiting.drain(..).filter(|_| unpacked.is_ok()) {
            host.arrive(memory, channel, message);
        }
        unpacked.map_err(|halt| world.halted(halt, None, 0))?;
        world.settle()
    }
}
