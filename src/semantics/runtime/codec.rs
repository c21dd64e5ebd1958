//! The layout of a packed state: a key that is the same whenever the future is.
//!
//! The instances come first, each in a place of its own. Then come the spawned entities by age, the channels, the
//! entities that a formula follows, and the dead that any of these refer to. Times count from now.

use super::World;
use super::bits::{mask, width};
use super::snapshot::Snapshot;
use crate::exec::Machine;
use crate::ir::EntityId;
use crate::semantics::anatomy::{Anatomy, Domain, Part};
use crate::semantics::plan::{record, word};
use crate::semantics::scale::Scale;

/// The most spawned entities and messages in one state.
pub const MAX_CROWD: usize = 10_000;

/// Up to this many records for a channel's messages are made once, and not for each state.
const MOST_SPARE: usize = 12;

/// What each item of a list of entities or messages starts with.
pub mod tag {
    pub const BITS: u32 = 2;
    pub const END: u64 = 0;
    pub const SPAWNED: u64 = 1;
    pub const INSTANCE: u64 = 2;
    pub const MESSAGE: u64 = 1;
    /// A message that is lost when its transmission ends.
    pub const LOST: u64 = 2;
    /// A message on its way to the dead, which only takes up room.
    pub const ORPHAN: u64 = 3;
}

/// Some words that are packed into one number, the first highest.
#[derive(Clone, Copy)]
pub struct Field {
    pub offset: usize,
    pub words: usize,
    pub low: u64,
    pub bits: u32,
    pub total_bits: u32,
    /// The bits that no value may have.
    pub excess: u64,
    pub is_reference: bool,
}

pub struct Shape {
    pub of_instance: Vec<Field>,
    pub of_spawned: Vec<Field>,
    pub mode_bits: u32,
    /// Every mode has room for this many timers, each with a bit for its condition if `held_bits` is 1.
    pub timers: usize,
    pub held_bits: u32,
    /// Whether its mode and its fields are all there is to it.
    pub is_simple: bool,
}

#[derive(Clone, Copy)]
pub struct Instance {
    pub address: usize,
    pub ty: EntityId,
    pub position: usize,
}

pub struct Codec<'a> {
    pub(super) anatomy: &'a Anatomy,
    pub scale: Scale,
    pub(super) shapes: Vec<Shape>,
    /// By channel: the fields of a message, and the counters.
    pub(super) channels: Vec<[Vec<Field>; 2]>,
    pub(super) instances: Vec<Instance>,
    pub(super) spawned_types: Vec<EntityId>,
    /// The number by which a key refers to each instance, at its address over [`record::HEADER`].
    pub(super) numbers: Vec<u32>,
    pub(super) reference_bits: u32,
    pub(super) type_bits: u32,
    /// Where the instances end.
    pub(super) tail: usize,
    /// Whether an event changes no instance but its own entity and the world.
    pub(super) events_are_local: bool,
    /// The instances' constants that keys leave out, as ranges of addresses.
    pub(super) constants: Vec<(usize, usize)>,
    /// The instances with their constants, and nothing else.
    pub(super) blank: Snapshot,
}

/// Puts words that follow one another together, as far as they are alike and fit in one word.
fn fields(parts: &mut dyn Iterator<Item = &Part>, int_bits: u32, reference_bits: u32) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    for &Part { offset, words, domain } in parts {
        let (low, bits) = match domain {
            Domain::Finite(low, high) => (low as u64, width(high.wrapping_sub(low) as u64)),
            Domain::Int => (u64::MAX << (int_bits - 2), int_bits),
            Domain::Real => (0, 64),
            Domain::Reference => (0, reference_bits),
        };
        let is_reference = domain == Domain::Reference;
        for offset in offset..offset + words {
            match fields.last_mut().filter(|last| !last.is_reference && !is_reference && last.total_bits + bits <= 64) {
                Some(last) if (last.offset + last.words, last.low, last.bits) == (offset, low, bits) => {
                    (last.words, last.total_bits) = (last.words + 1, last.total_bits + bits)
                }
                _ => fields.push(Field {
                    offset,
                    words: 1,
                    low,
                    bits,
                    total_bits: bits,
                    excess: !mask(bits),
                    is_reference,
                }),
            }
        }
    }
    fields
}

impl<'a> Codec<'a> {
    /// `world` is in a first state, and is left in none.
    pub fn new(world: &mut World<'a>, scale: Scale) -> Self {
        let (plan, mut instances) = (world.plan, Vec::new());
        let (anatomy, count) = (&plan.anatomy, plan.families.iter().map(|family| family.size).sum::<usize>());
        let reference_bits = width((count + if anatomy.spawns() { 2 * MAX_CROWD } else { 0 }) as u64);
        let fields = |parts: &mut dyn Iterator<Item = &Part>| fields(parts, scale.int_bits, reference_bits);
        let is_shared =
            |part: &&Part| scale.shared_constants && !(part.domain == Domain::Reference && anatomy.spawns());
        let shapes = anatomy.entities.iter().map(|entity| Shape {
            of_instance: fields(&mut entity.constant.iter().filter(|part| !is_shared(part)).chain(&entity.changing)),
            of_spawned: fields(&mut entity.constant.iter().chain(&entity.changing)),
            mode_bits: width((entity.modes.len() - usize::from(!entity.dies)) as u64),
            timers: entity.modes.iter().map(|mode| mode.timers.len()).max().unwrap_or(0),
            is_simple: !entity.dies
                && entity.modes.iter().all(|mode| mode.timers.is_empty() && mode.listeners.is_empty()),
            held_bits: entity.modes.iter().flat_map(|mode| &mode.timers).any(|timer| timer.held.is_some()).into(),
        });
        let shapes: Vec<Shape> = shapes.collect();

        let (mut numbers, mut tail, mut constants) = (vec![0; plan.state_words / record::HEADER + 1], 0, Vec::new());
        for family in &plan.families {
            let (ty, shape) = (family.entity, &shapes[family.entity]);
            for address in (family.address..).step_by(plan.entities[ty].words).take(family.size) {
                instances.push(Instance { address, ty, position: tail });
                numbers[address / record::HEADER] = instances.len() as u32;
                tail += shape.of_instance.iter().map(|field| field.total_bits as usize).sum::<usize>();
                tail += shape.mode_bits as usize + shape.timers * (scale.tick_bits + shape.held_bits) as usize;
                let shared = anatomy.entities[ty].constant.iter().filter(is_shared);
                constants.extend(shared.map(|part| (address + part.offset, address + part.offset + part.words)));
            }
        }
        Self {
            blank: blank(world, &instances, &constants),
            channels: anatomy
                .channels
                .iter()
                .map(|channel| [&channel.parts, &channel.counters].map(|parts| fields(&mut parts.iter())))
                .collect(),
            spawned_types: (0..anatomy.entities.len()).filter(|&ty| anatomy.entities[ty].spawned).collect(),
            type_bits: width(anatomy.entities.len() as u64),
            events_are_local: !anatomy.spawns() && !anatomy.guards_keep_time,
            anatomy,
            scale,
            shapes,
            instances,
            numbers,
            reference_bits,
            tail,
            constants,
        }
    }

    /// Whether keys can have more than the instances.
    pub(super) fn has_tail(&self) -> bool {
        self.channels.len() + self.spawned_types.len() > 0
    }
}

fn blank(world: &mut World, instances: &[Instance], constants: &[(usize, usize)]) -> Snapshot {
    let (plan, Machine { memory, host }) = (world.plan, &mut world.machine);
    let first = memory[..plan.state_words].to_vec();
    host.reset(memory, 0, 0);
    for &Instance { address, ty, .. } in instances {
        memory[address + record::TAG] = first[address + record::TAG];
        memory.set_link(address + record::SLOTS, host.schedule.extend(plan.entities[ty].slots));
        host.join(memory, address);
    }
    host.population.alive = instances.len() as u64;
    for (id, channel) in plan.anatomy.channels.iter().enumerate() {
        let records: Vec<_> =
            (0..channel.capacity.unwrap_or(0).min(MOST_SPARE)).map_while(|_| host.hold(memory, id).ok()).collect();
        records.into_iter().for_each(|record| host.post.release(memory, id, record));
    }
    memory[word::DEPARTED + record::MODE] = record::DEAD as u64;
    constants.iter().for_each(|&(start, end)| memory[start..end].copy_from_slice(&first[start..end]));
    plan.anatomy.stale.iter().for_each(|&word| memory[word] = u64::MAX);
    let mut blank = Snapshot::default();
    world.save(&mut blank);
    blank
}
