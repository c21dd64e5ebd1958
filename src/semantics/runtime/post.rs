//! Channels: transmission, waiting messages, who may take them, and expiry.

use super::Runtime;
use super::agenda::Agenda;
use super::lists::{self, NEXT, PREVIOUS};
use super::precise::Instant;
use super::schedule::State;
use super::snapshot::{copy, copy_each};
use super::transit::{Flight, Transit};
use crate::exec::Memory;
use crate::semantics::fault::Halt;
use crate::semantics::plan::list::{HEAD, TAIL};
use crate::semantics::plan::{Plan, Purpose, channel, message, record};

#[derive(Default)]
pub struct Line {
    pub counters: usize,
    pub direct: bool,
    /// The messages that are queued, in flight or waiting.
    pub held: u64,
    /// The first of a list of unused records.
    free: usize,
    /// Every record of this channel, used or not.
    pub records: Vec<u32>,
    /// When the last queued message will have been transmitted.
    pub busy_until: Instant,
}

#[derive(Default)]
pub struct Post {
    pub lines: Vec<Line>,
    pub transit: Transit,
    /// The channels that hold a message which anyone may take, and the queues whose gates are open.
    pub backlog: Vec<usize>,
    pub expiries: Agenda,
    /// The channel and record behind each index of `expiries`.
    expiring: Vec<(u32, u32)>,
    arrived: u64,
}

impl Post {
    pub fn reset(&mut self, plan: &Plan) {
        self.lines.resize_with(plan.channels.len(), Line::default);
        for (line, channel) in self.lines.iter_mut().zip(&plan.channels) {
            line.records.clear();
            (line.counters, line.held, line.free, line.busy_until) = (channel.counters, 0, 0, Instant::default());
            line.direct = channel.direct;
        }
        self.transit.reset();
        self.backlog.clear();
        self.expiries.reset();
        self.expiring.clear();
        self.arrived = 0;
    }

    #[inline(always)]
    pub fn copy_from(&mut self, Self { lines, transit, backlog, expiries, expiring, arrived }: &Self) {
        copy_each(&mut self.lines, lines, |line, source| {
            copy(&mut line.records, &source.records);
            (line.counters, line.direct) = (source.counters, source.direct);
            (line.held, line.free, line.busy_until) = (source.held, source.free, source.busy_until);
        });
        self.transit.copy_from(transit);
        copy(&mut self.backlog, backlog);
        self.expiries.copy_from(expiries);
        copy(&mut self.expiring, expiring);
        self.arrived = *arrived;
    }

    pub fn set_gate(&mut self, queue: usize, open: bool) {
        match (self.backlog.iter().position(|&other| other == queue), open) {
            (None, true) => self.backlog.push(queue),
            (Some(place), false) => _ = self.backlog.remove(place),
            _ => {}
        }
    }

    pub fn held(&self) -> u64 {
        self.lines.iter().map(|line| line.held).sum()
    }

    pub fn bytes(&self) -> usize {
        self.transit.len() * size_of::<Flight>() + self.expiries.bytes() + size_of_val(&self.expiring[..])
    }

    /// Ends a message's stay on its channel. Its fields can be read until the next message is sent.
    #[inline(always)]
    pub fn release(&mut self, memory: &mut Memory, channel: usize, message: usize) {
        let line = &mut self.lines[channel];
        line.held -= 1;
        if message != 0 {
            memory.set_link(message + NEXT, std::mem::replace(&mut line.free, message));
        }
    }
}

impl Runtime {
    /// Queues a message for transmission. It leaves at the line's [`Line::busy_until`].
    pub fn transmit(&mut self, channel: usize, duration: f64) {
        let (line, now) = (&mut self.post.lines[channel], self.schedule.now);
        line.busy_until = if line.busy_until > now { line.busy_until } else { now }.after(duration);
    }

    /// Sends a message, which has just been `queued` or else leaves now, and gives its record.
    #[inline(always)]
    pub fn send(&mut self, memory: &mut Memory, channel: usize, latency: f64, queued: bool) -> Result<usize, Halt> {
        let message = self.hold(memory, channel)?;
        let departure = if queued { self.post.lines[channel].busy_until } else { self.schedule.now };
        self.post.transit.push(departure.after(latency), channel, message);
        Ok(message)
    }

    /// Gives a record for one more message on the channel.
    #[inline(always)]
    pub fn hold(&mut self, memory: &mut Memory, channel: usize) -> Result<usize, Halt> {
        if self.post.lines[channel].free == 0 {
            self.post.lines[channel].free = self.new_message(memory, channel)?;
        }
        let line = &mut self.post.lines[channel];
        let message = line.free;
        (line.free, line.held) = (memory.link(message + NEXT), line.held + 1);
        Ok(message)
    }

    /// Lets a message that has just been queued hold its place until it has been transmitted, and be lost then.
    pub fn send_lost(&mut self, channel: usize) -> Result<(), Halt> {
        self.admit_message()?;
        let line = &mut self.post.lines[channel];
        line.held += 1;
        self.post.transit.push(line.busy_until, channel, 0);
        Ok(())
    }

    fn admit_message(&self) -> Result<(), Halt> {
        if self.post.held() < self.environment.limits.messages { Ok(()) } else { Err(Halt::Messages) }
    }

    #[cold]
    fn new_message(&mut self, memory: &mut Memory, channel: usize) -> Result<usize, Halt> {
        self.admit_message()?;
        let message = self.grow(memory, self.plan.channels[channel].words)?;
        self.post.lines[channel].records.push(message as u32);
        if let Some(expiry) = self.plan.channels[channel].expiry {
            memory.set_link(message + expiry + 1, self.post.expiring.len());
            self.post.expiring.push((channel as u32, message as u32));
            self.post.expiries.reserve(self.post.expiring.len());
        }
        Ok(message)
    }

    fn mailbox(&self, memory: &Memory, channel: usize, entity: usize) -> Option<usize> {
        self.entity_plan(memory, entity).mailboxes[channel].map(|offset| entity + offset)
    }

    fn queue(&self, memory: &Memory, channel: usize, target: usize) -> usize {
        match target {
            0 => self.post.lines[channel].counters + channel::SHARED,
            _ => self.mailbox(memory, channel, target).expect("every possible target has a mailbox"),
        }
    }

    /// Lets a message wait, and gives whom it is reserved for.
    #[inline(always)]
    pub fn arrive(&mut self, memory: &mut Memory, channel: usize, message: usize) -> usize {
        let counters = self.post.lines[channel].counters;
        let target = if message == 0 { 0 } else { memory.link(message + message::TARGET) };
        if message == 0 || (target != 0 && memory[target + record::MODE] as i64 == record::DEAD) {
            memory[counters + channel::LOST] += u64::from(message == 0);
            self.post.release(memory, channel, message);
            return 0;
        }
        let queue = self.queue(memory, channel, target);
        let was_empty = memory[queue + HEAD] == 0;
        lists::append(memory, queue, message);
        self.post.arrived += 1;
        memory[message + message::ORDER] = self.post.arrived;
        memory[counters + channel::WAITING] += 1;
        if let Some(expiry) = self.plan.channels[channel].expiry {
            let due = self.schedule.now.after(memory.real(message + expiry));
            self.post.expiries.set(memory.link(message + expiry + 1), due.time);
        }
        match (was_empty, target) {
            (false, _) => {}
            (true, 0) => self.post.backlog.push(channel),
            (true, _) => self.alert_listeners(memory, channel, target, State::Ready),
        }
        target
    }

    /// The slots of an entity's running `on` triggers for a channel, among those without a guard.
    #[inline]
    pub fn is_listener(&self, slot: usize, channel: usize) -> bool {
        let slot = &self.schedule.slots[slot];
        slot.purpose == Purpose::Listener && slot.state != State::Idle && slot.channel as usize == channel
    }

    fn alert_listeners(&mut self, memory: &Memory, channel: usize, entity: usize, state: State) {
        for slot in self.slots_of(memory, entity) {
            if self.is_listener(slot, channel) {
                self.schedule.enlist(slot, state);
            }
        }
    }

    pub fn listen(&mut self, memory: &Memory, slot: usize, entity: usize, action: u64, channel: usize) {
        self.schedule.assign(slot, entity as u64, action).channel = channel as u32;
        let has_mail = self.mailbox(memory, channel, entity).is_some_and(|mailbox| memory[mailbox + HEAD] != 0);
        self.schedule.enlist(slot, if has_mail { State::Ready } else { State::Listening });
    }

    /// Takes the oldest message that `entity` may take, or gives 0.
    pub fn take(&mut self, memory: &mut Memory, channel: usize, entity: usize) -> usize {
        let shared = memory.link(self.queue(memory, channel, 0) + HEAD);
        let own = self.mailbox(memory, channel, entity).map_or(0, |mailbox| memory.link(mailbox + HEAD));
        let oldest = [shared, own]
            .into_iter()
            .filter(|&message| message != 0)
            .min_by_key(|&message| memory[message + message::ORDER]);
        oldest.inspect(|&message| self.remove(memory, channel, message)).unwrap_or(0)
    }

    /// Takes a waiting message off its channel.
    pub fn remove(&mut self, memory: &mut Memory, channel: usize, message: usize) {
        let target = memory.link(message + message::TARGET);
        let queue = self.queue(memory, channel, target);
        lists::unlink(memory, queue, message);
        memory[self.post.lines[channel].counters + channel::WAITING] -= 1;
        if let Some(expiry) = self.plan.channels[channel].expiry {
            self.post.expiries.set(memory.link(message + expiry + 1), f64::INFINITY);
        }
        self.post.release(memory, channel, message);
        match (memory[queue + HEAD], target) {
            (0, 0) => self.post.backlog.retain(|&other| other != channel),
            (0, _) => self.alert_listeners(memory, channel, target, State::Listening),
            _ => {}
        }
    }

    pub fn discard_mail(&mut self, memory: &mut Memory, entity: usize) {
        for channel in 0..self.post.lines.len() {
            if let Some(mailbox) = self.mailbox(memory, channel, entity) {
                while let message @ 1.. = memory.link(mailbox + HEAD) {
                    self.remove(memory, channel, message);
                }
            }
        }
    }

    /// Discards the message at this index of the expiries, and gives its channel and whom it was reserved for.
    pub fn expire(&mut self, memory: &mut Memory, index: usize) -> (usize, usize) {
        let (channel, message) = self.post.expiring[index];
        let (channel, message) = (channel as usize, message as usize);
        memory[self.post.lines[channel].counters + channel::EXPIRED] += 1;
        if let Some(note) = self.plan.channels[channel].expiry_note {
            self.log(memory, note, memory.link(message + message::SENDER), memory.link(message + message::TARGET));
        }
        self.remove(memory, channel, message);
        (channel, memory.link(message + message::TARGET))
    }
}

/// The first message of a list that arrived after `order`, or 0. It is sought from both ends, as either may be far.
pub fn first_after(memory: &Memory, list: usize, order: u64) -> usize {
    let is_later = |message: usize| memory[message + message::ORDER] > order;
    let (mut front, mut back) = (memory.link(list + HEAD), memory.link(list + TAIL));
    while front != 0 && !is_later(front) {
        if !is_later(back) {
            return memory.link(back + NEXT);
        }
        (front, back) = (memory.link(front + NEXT), memory.link(back + PREVIOUS));
    }
    front
}
