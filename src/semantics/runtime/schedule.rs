//! Which triggers are enabled now, and which are due later.
//!
//! Each pair of an entity and one of its running triggers has a slot.

use super::agenda::Agenda;
use super::precise::Instant;
use super::snapshot::{copy, copy_each};
use crate::exec::FunctionId;
use crate::semantics::plan::Purpose;

/// A random delay below this share of the time is ordered by its exact end.
const IMMINENT: f64 = 1.0 / (1u64 << 24) as f64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Idle,
    Scheduled,
    /// A candidate.
    Ready,
    /// A candidate whenever its channel holds a message that anyone may take, or its gate is open.
    Listening,
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    /// The rounding error of its due time.
    pub error: f64,
    pub entity: u32,
    pub function: FunctionId,
    /// Its place among the ready or the listeners.
    position: u32,
    pub channel: u32,
    pub purpose: Purpose,
    pub state: State,
    /// Whether its trigger reads something that is flowing.
    pub moving: bool,
}

#[derive(Default)]
pub struct Schedule {
    pub now: Instant,
    pub slots: Vec<Slot>,
    pub agenda: Agenda,
    pub ready: Vec<u32>,
    /// By channel, and then by gate.
    pub listeners: Vec<Vec<u32>>,
}

impl Schedule {
    pub fn reset(&mut self, channels: usize) {
        self.now = Instant::default();
        self.agenda.reset();
        self.slots.clear();
        self.ready.clear();
        self.listeners.resize_with(channels, Vec::new);
        self.listeners.iter_mut().for_each(Vec::clear);
    }

    #[inline(always)]
    pub fn copy_from(&mut self, Self { now, slots, agenda, ready, listeners }: &Self) {
        self.now = *now;
        copy(&mut self.slots, slots);
        self.agenda.copy_from(agenda);
        copy(&mut self.ready, ready);
        copy_each(&mut self.listeners, listeners, |list, source| copy(list, source));
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + self.agenda.bytes()
    }

    /// Adds `count` slots and gives the first.
    pub fn extend(&mut self, count: usize) -> usize {
        let first = self.slots.len();
        self.slots.resize(first + count, Slot::default());
        self.agenda.reserve(self.slots.len());
        first
    }

    pub fn due(&self, index: usize) -> Instant {
        Instant { time: self.agenda.due(index), error: self.slots[index].error }
    }

    #[inline]
    pub fn cancel(&mut self, index: usize) {
        let slot = self.slots[index];
        let list = match slot.state {
            State::Idle => return,
            State::Scheduled => {
                self.slots[index].state = State::Idle;
                return self.agenda.set(index, f64::INFINITY);
            }
            State::Ready => &mut self.ready,
            State::Listening => &mut self.listeners[slot.channel as usize],
        };
        list.swap_remove(slot.position as usize);
        if let Some(&moved) = list.get(slot.position as usize) {
            self.slots[moved as usize].position = slot.position;
        }
        self.slots[index].state = State::Idle;
    }

    /// Moves a slot among the ready or the listeners.
    pub fn enlist(&mut self, index: usize, state: State) {
        if self.slots[index].state != state {
            self.cancel(index);
            let slot = &mut self.slots[index];
            let list = if state == State::Ready { &mut self.ready } else { &mut self.listeners[slot.channel as usize] };
            (slot.state, slot.position) = (state, list.len() as u32);
            list.push(index as u32);
        }
    }

    #[inline(always)]
    pub fn assign(&mut self, index: usize, entity: u64, action: u64) -> &mut Slot {
        let slot = &mut self.slots[index];
        (slot.purpose, slot.function) = Purpose::split(action);
        slot.entity = entity as u32;
        slot
    }

    #[inline(always)]
    fn schedule(&mut self, index: usize, due: Instant) {
        if matches!(self.slots[index].state, State::Ready | State::Listening) {
            self.cancel(index);
        }
        let slot = &mut self.slots[index];
        (slot.state, slot.error) = (State::Scheduled, due.error);
        self.agenda.set(index, due.time);
    }

    #[inline(always)]
    pub fn start_timer(&mut self, index: usize, entity: u64, action: u64, delay: f64) {
        let (due, end) = (self.now.after(delay), self.now.end());
        let purpose = self.assign(index, entity, action).purpose;
        if due.time == f64::INFINITY {
            self.cancel(index);
        } else if due.time > end {
            self.schedule(index, due);
        } else if purpose == Purpose::Wake {
            self.schedule(index, Instant { time: end.next_up(), error: 0.0 });
        } else {
            self.enlist(index, State::Ready);
        }
    }

    #[inline(always)]
    pub fn start_random(&mut self, index: usize, entity: u64, action: u64, delay: f64) {
        let slot = &mut self.slots[index];
        (slot.entity, slot.function, slot.purpose) = (entity as u32, action as FunctionId, Purpose::Random);
        if delay > self.now.time * IMMINENT && matches!(slot.state, State::Idle | State::Scheduled) {
            (slot.state, slot.error) = (State::Scheduled, 0.0);
            self.agenda.set(index, self.now.time + delay);
        } else {
            self.start_random_carefully(index, delay);
        }
    }

    #[cold]
    fn start_random_carefully(&mut self, index: usize, delay: f64) {
        // The time must not depend on whether the slot was a candidate, which an observer's pause decides.
        let mut due = Instant { time: self.now.time + delay, error: 0.0 };
        if delay <= self.now.time * IMMINENT {
            (self.slots[index].purpose, due) = (Purpose::Imminent, self.now.after(delay));
        }
        self.schedule(index, due);
    }

    /// Whether no timer runs, and no trigger reads something that is flowing.
    pub fn is_at_rest(&self) -> bool {
        let (due, first) = self.agenda.earliest();
        if due.is_finite() && self.slots[first].purpose != Purpose::Wake {
            return false;
        }
        !self.slots.iter().enumerate().any(|(index, slot)| {
            slot.moving
                || (slot.state == State::Scheduled
                    && slot.purpose != Purpose::Wake
                    && self.agenda.due(index).is_finite())
        })
    }
}
