//! Keeps the monitors told of the entities that their quantifiers range over.

use super::observer::{Observer, each_monitor};
use super::reading;
use crate::monitor::{Position, Readers};
use crate::semantics::plan::{Plan, cell, record};
use crate::semantics::{Agenda, World};

#[derive(Clone, Copy)]
struct Watched {
    /// Zero once the number is free.
    address: usize,
    /// The word of its record that holds its number, plus one. That also keeps the record from being reused.
    word: usize,
    alive: bool,
}

/// Gives each entity of a quantified type a small number.
#[derive(Clone, Default)]
pub struct Quantified {
    entities: Vec<Watched>,
    free: Vec<usize>,
    /// When each entity's flowing atoms must be read again.
    pub wakes: Agenda,
    /// Pairs of instances and the bits of their atoms that are to be read.
    stale: Vec<(Readers, u64)>,
    /// Entities that have just died, or that a monitor has let go of.
    unneeded: Vec<usize>,
}

impl Quantified {
    pub fn reset(&mut self) {
        if !self.entities.is_empty() {
            self.entities.clear();
            self.free.clear();
            self.unneeded.clear();
            self.wakes.reset();
        }
    }

    /// Takes the births, deaths and changes since the last call from the world, and passes them on.
    pub fn gather(
        &mut self,
        plan: &Plan,
        world: &mut World,
        observers: &mut [Observer],
        active: &[usize],
        position: Position,
    ) {
        let memory = world.memory();
        for (stage, word) in plan.entities.iter().filter_map(|entity| entity.observed) {
            let (all, own) =
                (std::mem::take(&mut memory[stage.all]), stage.own.expect("an observed entity keeps its own bits"));
            self.stale.extend((all != 0).then_some((Readers::OfType(stage.entity), all)));
            let mut next = std::mem::take(&mut memory[stage.all + 1]) as usize;
            while next != 0 {
                let address = next;
                next = memory.link(address + own + 1);
                let bits = std::mem::take(&mut memory[address + own]);
                let alive = memory[address + record::MODE] as i64 > record::UNBORN;
                let Some(number) = memory.link(address + word).checked_sub(1) else {
                    if alive {
                        let number = self.enrol(Watched { address, word: address + word, alive });
                        memory.set_link(address + word, number + 1);
                        each_monitor(observers, active, |_, monitor| {
                            monitor.note_birth(number, stage.entity, position)
                        });
                    }
                    continue;
                };
                if !alive && std::mem::take(&mut self.entities[number].alive) {
                    each_monitor(observers, active, |_, monitor| monitor.note_death(number, position));
                    self.unneeded.push(number);
                }
                self.stale.extend((bits & !all != 0).then_some((Readers::OfEntity(number), bits & !all)));
            }
        }
        self.stale.push((Readers::Newborn, u64::MAX));
    }

    fn enrol(&mut self, entity: Watched) -> usize {
        let number = self.free.pop().unwrap_or(self.entities.len());
        self.entities.resize(self.entities.len().max(number + 1), entity);
        self.entities[number] = entity;
        self.wakes.reserve(self.entities.len());
        number
    }

    /// Marks the atoms whose crossings are due by `limit` to be read.
    pub fn wake(&mut self, limit: f64) {
        while let (due, number) = self.wakes.earliest()
            && due <= limit
        {
            self.wakes.set(number, f64::INFINITY);
            self.stale.push((Readers::OfEntity(number), u64::MAX));
        }
    }

    /// Reads the stale atoms, and gives how many there were.
    pub fn read(
        &mut self,
        plan: &Plan,
        world: &mut World,
        observers: &mut [Observer],
        active: &[usize],
        position: Position,
    ) -> u64 {
        let mut count = 0;
        for (readers, bits) in self.stale.drain(..) {
            each_monitor(observers, active, |property, monitor| {
                monitor.read(readers, position, |atom, bound| {
                    let atom = Some(&plan.atoms[property][atom]).filter(|atom| atom.bit & bits != 0)?;
                    for (depth, &number) in bound.iter().enumerate() {
                        world.memory().set_link(plan.bindings + depth, self.entities[number].address);
                    }
                    world.memory().set_real(atom.cell + cell::WAKE, f64::INFINITY);
                    world.run(atom.read?, 0);
                    let (wake, &subject) = (world.memory().real(atom.cell + cell::WAKE), bound.last()?);
                    if wake < self.wakes.due(subject) {
                        self.wakes.set(subject, wake);
                    }
                    count += 1;
                    Some(reading(world.memory()[atom.cell + cell::READING], world.fault_details(), position.time))
                });
            });
        }
        count
    }

    /// Frees the numbers and records of the dead that no monitor needs any more.
    pub fn release(&mut self, world: &mut World, observers: &mut [Observer], active: &[usize]) {
        observers.iter_mut().filter_map(Observer::monitor).for_each(|monitor| self.unneeded.append(monitor.released()));
        for number in self.unneeded.drain(..) {
            let entity = &mut self.entities[number];
            if entity.address != 0
                && !entity.alive
                && !active
                    .iter()
                    .any(|&other| observers[other].monitor().is_some_and(|monitor| monitor.holds_entity(number)))
            {
                world.memory()[entity.word] = 0;
                entity.address = 0;
                self.wakes.set(number, f64::INFINITY);
                self.free.push(number);
            }
        }
    }
}
