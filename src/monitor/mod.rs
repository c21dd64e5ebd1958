//! Watches a trace while it is being made: judges a QBLTL formula in dense time, takes a measure, or keeps a table.
//!
//! The monitor is told when atoms change and when entities come and go. It judges in batches that grow with what it
//! keeps, so a change costs the same however many entities are watched.

mod judge;
mod meter;
mod record;
mod recorder;
mod shape;
mod signals;
mod spans;
#[cfg(test)]
mod tests;

pub use meter::{Meter, Piece};
pub use recorder::Recorder;
pub use shape::Shape;
pub use spans::Position;

use crate::ir::EntityId;
use judge::Judge;
use record::{Instance, Record};
use spans::Spans;

/// Under nested operators, at most this many changes wait to be judged, unless the record is large.
const LONGEST_BATCH: usize = 32;

/// The events that make it worth seeing whether an inner bound has run out.
const FEWEST_EVENTS: u64 = 16;

/// An atom at a position, and just after that position's instant unless it is read again.
#[derive(Clone)]
pub enum Reading<F> {
    Known {
        at: bool,
        after: bool,
    },
    /// The fault counts only if the formula needs the atom here.
    Faulted(F),
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Decision {
    pub holds: bool,
    /// When the trace first showed it: the violation of a `G`, the goal of an `F`, or the end of a bound.
    pub time: f64,
}

/// Which instances of quantified atoms to read.
#[derive(Clone, Copy)]
pub enum Readers {
    /// Those that have never been read.
    Newborn,
    /// Those whose innermost name stands for this entity.
    OfEntity(usize),
    OfType(EntityId),
}

/// Entities are known by small numbers, which the caller may reuse once [`Self::holds_entity`] is false.
#[derive(Clone)]
pub struct Monitor<'a, F> {
    shape: &'a Shape,
    record: Record<F>,
    spare: Vec<Spans>,
    /// The living entities of the types that inner quantifiers range over.
    living: Vec<(EntityId, usize)>,
    newborn: Vec<usize>,
    bound: Vec<usize>,
    batch: usize,
    judgements: usize,
    /// The next end of a bound, and the next time to see if an inner one has run out.
    deadline: f64,
    glance: f64,
    /// The trace's events at the last glance.
    glanced_at: u64,
}

impl<'a, F: Clone> Monitor<'a, F> {
    pub fn new(shape: &'a Shape) -> Self {
        let (spare, living, newborn, bound) = Default::default();
        Self {
            shape,
            record: Record::new(shape),
            spare,
            living,
            newborn,
            bound,
            batch: 0,
            judgements: 0,
            deadline: 0.0,
            glance: 0.0,
            glanced_at: 0,
        }
    }

    /// Starts a trace.
    pub fn reset(&mut self) {
        self.record.reset(self.shape);
        self.living.clear();
        self.newborn.clear();
        (self.batch, self.judgements, self.deadline, self.glance, self.glanced_at) = (0, 0, 0.0, f64::INFINITY, 0);
    }

    pub fn bytes(&self) -> usize {
        self.record.size * 32 + self.record.instances.len() * (size_of::<Instance<F>>() + 32)
    }

    /// Notes an unquantified atom's reading.
    pub fn note(&mut self, atom: usize, position: Position, reading: Reading<F>) {
        self.record.write(0, self.shape.slots[atom], position, reading);
    }

    /// Notes that `position` comes just after an event.
    pub fn note_event(&mut self, position: Position) {
        if self.shape.has_next {
            self.record.events.push(position);
            self.record.note_change();
        }
    }

    /// Notes that no event will follow `position`.
    pub fn note_halt(&mut self, position: Position) {
        if self.shape.has_next && self.record.halted.is_none() {
            (self.record.halted, self.batch) = (Some(position), 0);
        }
    }

    pub fn note_birth(&mut self, entity: usize, ty: EntityId, position: Position) {
        let shape = self.shape;
        let scopes = || shape.scopes.iter().enumerate().skip(1).filter(|(_, scope)| scope.entity == ty);
        if scopes().any(|(_, scope)| scope.parent.0 != 0) {
            self.living.push((ty, entity));
        }
        // Inner scopes go first, since a new outer instance makes its own inner ones.
        for (scope, layout) in scopes().rev() {
            for index in 0..self.record.pools[layout.parent.0].used.len() {
                let parent = self.record.pools[layout.parent.0].used[index];
                if self.record.instances[parent].groups[layout.parent.1].open {
                    self.instantiate(scope, parent, entity, position);
                }
            }
        }
    }

    fn instantiate(&mut self, scope: usize, parent: usize, entity: usize, position: Position) {
        let id = self.record.create(self.shape, scope, parent, entity, position);
        self.newborn.push(id);
        for &inner in &self.shape.scopes[scope].inner {
            for index in 0..self.living.len() {
                if self.living[index].0 == self.shape.scopes[inner].entity {
                    self.instantiate(inner, id, self.living[index].1, position);
                }
            }
        }
    }

    pub fn note_death(&mut self, entity: usize, position: Position) {
        self.living.retain(|&(_, other)| other != entity);
        for &id in self.record.by_entity.get(entity).into_iter().flatten() {
            self.record.instances[id].died = position;
            self.record.unjudged += 1;
        }
    }

    pub fn holds_entity(&self, entity: usize) -> bool {
        self.record.by_entity.get(entity).is_some_and(|instances| !instances.is_empty())
    }

    /// The entities that this monitor has let go of since it was last asked.
    pub fn released(&mut self) -> &mut Vec<usize> {
        &mut self.record.released
    }

    /// Reads quantified atoms. `read` is given an atom and its entities, outermost first, and may pass.
    pub fn read(
        &mut self,
        readers: Readers,
        position: Position,
        mut read: impl FnMut(usize, &[usize]) -> Option<Reading<F>>,
    ) {
        match readers {
            Readers::Newborn => {
                while let Some(id) = self.newborn.pop() {
                    self.read_instance(id, position, &mut read);
                }
            }
            Readers::OfEntity(entity) => {
                for index in 0..self.record.by_entity.get(entity).map_or(0, |instances| instances.len()) {
                    self.read_instance(self.record.by_entity[entity][index], position, &mut read);
                }
            }
            Readers::OfType(ty) => {
                for scope in (1..self.shape.scopes.len()).filter(|&scope| self.shape.scopes[scope].entity == ty) {
                    for index in 0..self.record.pools[scope].used.len() {
                        self.read_instance(self.record.pools[scope].used[index], position, &mut read);
                    }
                }
            }
        }
    }

    fn read_instance(
        &mut self,
        id: usize,
        position: Position,
        read: &mut impl FnMut(usize, &[usize]) -> Option<Reading<F>>,
    ) {
        let instances = &self.record.instances;
        self.bound.clear();
        self.bound.extend(
            std::iter::successors(Some(id), |&id| Some(instances[id].parent))
                .take_while(|&id| id != 0)
                .map(|id| instances[id].entity),
        );
        self.bound.reverse();
        for (slot, &atom) in self.shape.scopes[instances[id].scope].atoms.iter().enumerate() {
            if self.record.instances[id].histories[slot].open
                && let Some(reading) = read(atom, &self.bound)
            {
                self.record.write(id, slot, position, reading);
            }
        }
    }

    /// Whether enough has changed to judge again.
    pub fn is_due(&self) -> bool {
        self.record.unjudged >= self.batch
    }

    /// The time after which to judge again, even if nothing changes.
    pub fn deadline(&self) -> f64 {
        self.deadline.min(self.glance)
    }

    /// Whether to judge now that the deadline has come, after this many events.
    /// A short trace costs less to finish than to judge often.
    pub fn meets_deadline(&mut self, events: u64) -> bool {
        let worthwhile =
            self.deadline <= self.glance || self.deadline.is_infinite() || events >= self.glanced_at + FEWEST_EVENTS;
        if worthwhile {
            self.glanced_at = events
        } else {
            self.plan_glance(self.glance)
        }
        worthwhile
    }

    fn plan_glance(&mut self, now: f64) {
        let (reach, share) = (self.shape.root.reach, if self.record.size <= LONGEST_BATCH { 8.0 } else { 2.0 });
        self.glance = if reach > 0.0 { now + reach.max(now) / share } else { f64::INFINITY };
    }

    /// Judges the trace up to `frontier`, the first position that is not known yet.
    pub fn judge(&mut self, frontier: Position) -> Result<Option<Decision>, F> {
        let (root, record, spare) = (&self.shape.root, &mut self.record, &mut self.spare);
        let mut judge =
            Judge { record, spare, frontier, lenient: false, deadline: f64::INFINITY, needed_from: frontier };
        if let Some(decision) = judge.decide(root, 0, Position::START) {
            return Ok(Some(decision));
        }
        let (deadline, needed_from) = (judge.deadline, judge.needed_from);
        judge.lenient = true;
        if judge.record.has_faults
            && judge.decide(root, 0, Position::START).is_some()
            && let Some(fault) = self.record.first_fault()
        {
            return Err(fault);
        }
        let passed = self.record.events.partition_point(|&event| event < needed_from);
        self.record.events.drain(..passed);
        (self.record.size, self.record.unjudged, self.deadline) = (self.record.size - passed, 0, deadline);
        self.judgements += 1;
        self.batch = if self.record.size <= LONGEST_BATCH { (self.record.size / 4).max(1) } else { self.record.size };
        if self.shape.nested {
            self.batch = self.batch.max((2 * self.judgements).min(LONGEST_BATCH));
            self.plan_glance(frontier.time);
        }
        Ok(None)
    }
}
