//! From a world to its key.

use super::bits::Writer;
use super::codec::{Codec, Field, Instance, MAX_CROWD, tag};
use super::population::type_of;
use super::precise::Instant;
use super::schedule::State;
use super::{Runtime, World, lists};
use crate::exec::{Machine, Memory};
use crate::ir::EntityId;
use crate::semantics::plan::{Plan, channel, message, record};
use crate::semantics::scale::Misfit;

/// The code of a time that has come.
const NOW: u64 = 1;

/// A message on a channel. They sort as a key holds them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Letter {
    /// The receiver, where the order among the messages for different ones does not matter.
    group: u64,
    /// The code of its arrival, which is that of now for one that waits.
    arrival: u64,
    tag: u64,
    order: u64,
    address: usize,
}

/// Buffers that serve one state after another.
#[derive(Default)]
pub struct Workspace {
    /// The spawned entities, in the order of their numbers.
    pub(super) spawned: Vec<usize>,
    /// As [`Codec::numbers`], and stale except for those in `spawned`.
    places: Vec<u32>,
    letters: Vec<Letter>,
    /// The words that are to refer to an entity, and its number.
    pub(super) references: Vec<(usize, u64)>,
    /// The channels and records of the messages that arrive once those are known.
    pub(super) waiting: Vec<(usize, usize)>,
}

struct Packer<'a> {
    codec: &'a Codec<'a>,
    plan: &'a Plan,
    memory: &'a Memory,
    host: &'a Runtime,
    space: &'a mut Workspace,
    /// How many of the spawned entities are alive.
    living: usize,
    /// Boxed, since a wide result would stall the loop that packs one successor after another.
    misfit: Option<Box<Misfit>>,
}

impl Packer<'_> {
    #[inline(never)]
    fn number(&mut self, entity: usize) -> u64 {
        if entity < self.plan.state_words {
            return self.codec.numbers[entity / record::HEADER].into();
        }
        let Workspace { spawned, places, .. } = self.space;
        places.resize(places.len().max(entity / record::HEADER + 1), 0);
        let place = &mut places[entity / record::HEADER];
        if spawned.get(*place as usize) != Some(&entity) {
            *place = spawned.len() as u32;
            spawned.push(entity);
        }
        (self.codec.instances.len() + 1) as u64 + u64::from(*place)
    }

    #[inline(always)]
    fn fields(&mut self, out: &mut Writer, base: usize, fields: &[Field]) {
        for field in fields {
            let first = self.memory[base + field.offset];
            let first = if field.is_reference { self.number(first as usize) } else { first.wrapping_sub(field.low) };
            let (mut packed, mut seen) = (first, first);
            if field.words > 1 {
                for word in &self.memory[base + field.offset + 1..][..field.words - 1] {
                    let value = word.wrapping_sub(field.low);
                    (packed, seen) = (packed << field.bits | value, seen | value);
                }
            }
            out.put(packed, field.total_bits);
            if seen & field.excess != 0 {
                self.misfit = Some(Misfit::Int.boxed());
            }
        }
    }

    /// One more than the ticks in a span that ends at `end`, or 0 if it never ends.
    #[inline(always)]
    fn code(&mut self, span: f64, end: f64) -> u64 {
        match self.codec.scale.ticks(span, end) {
            Ok(ticks) if (ticks + 1) >> self.codec.scale.tick_bits == 0 => return ticks + 1,
            _ if span.is_finite() => self.misfit = Some(Misfit::Time(span, end).boxed()),
            _ => {}
        }
        0
    }

    #[inline(always)]
    fn code_of(&mut self, due: Instant) -> u64 {
        let now = self.host.schedule.now;
        if due.time <= now.end() { NOW } else { self.code((due.time - now.time) + (due.error - now.error), due.time) }
    }

    #[inline(always)]
    fn entity(&mut self, out: &mut Writer, entity: usize, ty: EntityId, fields: &[Field]) {
        let (shape, modes) = (&self.codec.shapes[ty], &self.codec.anatomy.entities[ty].modes);
        // The dead come after the last mode.
        let mode = self.memory.link(entity + record::MODE).wrapping_sub(1).min(modes.len());
        out.put(mode as u64, shape.mode_bits);
        self.fields(out, entity, fields);
        for index in 0..shape.timers {
            let (mut code, mut held) = (0, 0);
            if let Some(timer) = modes.get(mode).and_then(|mode| mode.timers.get(index)) {
                let slot = self.memory.link(entity + record::SLOTS) + timer.slot;
                code = match self.host.schedule.slots[slot].state {
                    State::Scheduled => self.code_of(self.host.schedule.due(slot)),
                    state => (state == State::Ready).into(),
                };
                held = timer.held.map_or(0, |word| self.memory[entity + word]);
            }
            out.put(code << shape.held_bits | held, self.codec.scale.tick_bits + shape.held_bits);
        }
    }

    #[inline(always)]
    fn instance(&mut self, out: &mut Writer, &Instance { address, ty, .. }: &Instance) {
        self.entity(out, address, ty, &self.codec.shapes[ty].of_instance);
    }

    /// Writes what follows the instances, which end at this position of `key`.
    fn tail(&mut self, key: &mut Vec<u64>, position: usize) {
        let mut writer = Writer::new(key, position);
        let out = &mut writer;
        let (codec, plan, memory, living) = (self.codec, self.plan, self.memory, self.living);
        for &ty in &codec.spawned_types {
            for entity in lists::items(memory, plan.entities[ty].members) {
                if entity < plan.state_words {
                    out.put(tag::INSTANCE, tag::BITS);
                    out.put(self.number(entity), codec.reference_bits);
                } else {
                    out.put(tag::SPAWNED, tag::BITS);
                    self.entity(out, entity, ty, &codec.shapes[ty].of_spawned);
                }
            }
            out.put(tag::END, tag::BITS);
        }
        for channel in 0..plan.channels.len() {
            self.channel(out, channel);
        }
        for &entity in &memory[plan.bindings..][..codec.anatomy.bindings] {
            out.put(self.number(entity as usize), codec.reference_bits);
        }
        let mut next = living;
        while let Some(&entity) = self.space.spawned.get(next) {
            let ty = type_of(memory, entity);
            out.put(ty as u64, codec.type_bits);
            self.entity(out, entity, ty, &codec.shapes[ty].of_spawned);
            next += 1;
        }
        if next + self.host.post.held() as usize > MAX_CROWD {
            self.misfit = Some(Misfit::Crowd.boxed());
        }
        writer.end();
    }

    #[inline(always)]
    fn channel(&mut self, out: &mut Writer, id: usize) {
        let (codec, memory, post, plan) = (self.codec, self.memory, &self.host.post, &self.plan.channels[id]);
        let (anatomy, [fields, counters]) = (&codec.anatomy.channels[id], &codec.channels[id]);
        self.fields(out, 0, counters);
        if anatomy.queues {
            out.put(self.code_of(post.lines[id].busy_until), codec.scale.tick_bits);
        }
        let waiting = lists::items(memory, plan.counters + channel::SHARED);
        if let (true, None, &[Field { offset, words: 1, low, bits: bits @ ..32, excess, is_reference: false, .. }]) =
            (anatomy.is_plain, plan.expiry, &fields[..])
        {
            // The commonest channel of protocols, whose long queues are most of the work.
            let values = waiting.map(|address| memory[address + offset].wrapping_sub(low));
            let seen = values.inspect(|value| out.put(value << tag::BITS | tag::MESSAGE, tag::BITS + bits));
            if seen.fold(0, |all, value| all | value) & excess != 0 {
                self.misfit = Some(Misfit::Int.boxed());
            }
        } else if anatomy.is_plain {
            for address in waiting {
                out.put(tag::MESSAGE, tag::BITS);
                self.contents(out, address, fields, plan.expiry, true);
            }
        } else if post.lines[id].held > 0 {
            let mut letters = std::mem::take(&mut self.space.letters);
            self.gather(id, &mut letters);
            for Letter { arrival, tag, address, .. } in letters.drain(..) {
                out.put(arrival << tag::BITS | tag, tag::BITS + codec.scale.tick_bits);
                if tag == tag::MESSAGE {
                    self.contents(out, address, fields, plan.expiry, arrival == NOW);
                }
            }
            self.space.letters = letters;
        }
        out.put(tag::END, tag::BITS);
    }

    #[inline(always)]
    fn contents(&mut self, out: &mut Writer, message: usize, fields: &[Field], expiry: Option<usize>, waits: bool) {
        self.fields(out, message, fields);
        if let Some(expiry) = expiry {
            let (patience, place) = (self.memory.real(message + expiry), self.memory.link(message + expiry + 1));
            let code = match waits {
                true => self.code_of(Instant { time: self.host.post.expiries.due(place), error: 0.0 }),
                false => self.code(patience, patience),
            };
            out.put(code, self.codec.scale.tick_bits);
        }
    }

    fn gather(&mut self, id: usize, letters: &mut Vec<Letter>) {
        let (memory, plan, counters) = (self.memory, self.plan, self.plan.channels[id].counters);
        let mailboxes = plan.entities.iter().filter_map(|entity| Some((entity.members, entity.mailboxes[id]?)));
        let queues = mailboxes.flat_map(|(members, at)| lists::items(memory, members).map(move |entity| entity + at));
        let waiting =
            [counters + channel::SHARED].into_iter().chain(queues).flat_map(|list| lists::items(memory, list));
        for address in waiting.take(memory.link(counters + channel::WAITING)) {
            letters.push(self.letter(id, address, None, memory[address + message::ORDER]));
        }
        for flight in self.host.post.transit.flights().filter(|flight| flight.channel as usize == id) {
            letters.push(self.letter(id, flight.message as usize, Some(flight.arrival()), flight.sequence));
        }
        letters.sort_unstable();
    }

    fn letter(&mut self, channel: usize, address: usize, arrival: Option<Instant>, order: u64) -> Letter {
        let target = if address == 0 { 0 } else { self.memory.link(address + message::TARGET) };
        let tag = match address {
            0 => tag::LOST,
            _ if target != 0 && self.memory[target + record::MODE] as i64 == record::DEAD => tag::ORPHAN,
            _ => tag::MESSAGE,
        };
        let is_private = tag == tag::MESSAGE && !self.codec.anatomy.channels[channel].shared;
        Letter {
            group: if is_private { self.number(target) } else { 0 },
            arrival: arrival.map_or(NOW, |arrival| self.code_of(arrival)),
            tag,
            order,
            address,
        }
    }
}

impl Codec<'_> {
    #[inline(always)]
    fn packer<'a>(&'a self, world: &'a World, space: &'a mut Workspace) -> Packer<'a> {
        let Machine { memory, host } = &world.machine;
        Packer { codec: self, plan: world.plan, memory, host, space, living: 0, misfit: None }
    }

    /// Adds the key of the world's state to `key`.
    pub fn pack(&self, world: &World, space: &mut Workspace, key: &mut Vec<u64>) -> Result<(), Box<Misfit>> {
        space.spawned.clear();
        let mut packer = self.packer(world, space);
        for &ty in &self.spawned_types {
            lists::items(packer.memory, packer.plan.entities[ty].members).for_each(|entity| _ = packer.number(entity));
        }
        packer.living = packer.space.spawned.len();
        let start = key.len();
        let mut out = Writer::new(key, 64 * start);
        self.instances.iter().for_each(|instance| packer.instance(&mut out, instance));
        out.finish();
        if self.has_tail() {
            packer.tail(key, 64 * start + self.tail);
        }
        packer.misfit.map_or(Ok(()), Err)
    }

    /// As [`Self::pack`], just after an event in the state that `before` is the key of.
    #[inline(always)]
    pub fn pack_event(
        &self,
        world: &World,
        space: &mut Workspace,
        before: &[u64],
        key: &mut Vec<u64>,
    ) -> Result<(), Box<Misfit>> {
        if !self.events_are_local {
            return self.pack(world, space, key);
        }
        let (mut packer, start) = (self.packer(world, space), 64 * key.len());
        before[..self.tail.div_ceil(64)].iter().for_each(|&word| key.push(word));
        let actor = self.numbers[world.last.entity as usize / record::HEADER] as usize - 1;
        let skips_world = actor == 0 || self.instances[1].position == 0;
        for &index in &[0, actor][usize::from(skips_world)..] {
            let instance = &self.instances[index];
            let mut out = Writer::new(key, start + instance.position);
            packer.instance(&mut out, instance);
            out.finish();
        }
        if self.has_tail() {
            packer.tail(key, start + self.tail);
        }
        packer.misfit.map_or(Ok(()), Err)
    }

    /// Fails unless a first state has the constants that keys leave out.
    pub fn check_constants(&self, world: &World) -> Result<(), Box<Misfit>> {
        let same = |&(start, end): &(usize, usize)| world.machine.memory[start..end] == self.blank.fixed[start..end];
        if self.constants.iter().all(same) { Ok(()) } else { Err(Misfit::Constant.boxed()) }
    }
}
