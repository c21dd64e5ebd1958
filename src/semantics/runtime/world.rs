//! The step function.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::precise::Instant;
use super::progress::Progress;
use super::schedule::{Slot, State};
use super::transit::Flight;
use super::travel::Traveller;
use super::{Environment, News, Runtime};
use crate::diag::{Diagnostic, Number, Span};
use crate::exec::{Executable, FunctionId, Machine, Memory};
use crate::semantics::compile::Compiled;
use crate::semantics::fault::{Fault, Halt, Stop};
use crate::semantics::journal::Entry;
use crate::semantics::plan::{Plan, Purpose, message, word};

type Step = Result<(), Box<Stop>>;

/// The steps between two looks at the limits.
const MOVES_PER_LOOK: u64 = 1024;
/// The steps between two looks at the timers that come next, and the fewest slots that make those worth it.
const MOVES_PER_PREVIEW: u64 = 128;
const SLOTS_FOR_PREVIEW: usize = 1 << 15;
/// The words in a line of the processor's cache, and the most of a record to fetch.
const CACHE_LINE: usize = 8;
const PREVIEWED_WORDS: usize = 64;

/// What chance has done to a trace so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Luck {
    /// Whether it has drawn anything at random.
    pub has_drawn: bool,
    /// As [`word::SLIM`].
    pub slim: u64,
}

/// One running trace of a model. Its buffers serve one trace after another.
pub struct World<'a> {
    code: &'a Executable<Runtime>,
    pub plan: &'a Plan,
    pub(super) machine: Machine<Runtime>,
    /// How many states came before this one in the current instant.
    pub(super) place: u32,
    pub(super) moves: u64,
    /// The trigger or flow that last ran, to blame if time stands still.
    pub(super) last: Slot,
    pub(super) skips_guards: bool,
    pub(super) progress: Progress,
    /// The time of the last preview, and how far it looked ahead.
    previewed: f64,
    pace: f64,
    due: Vec<usize>,
    arriving: Vec<Flight>,
    /// Present while a chain's steps are worth remembering.
    pub(super) traveller: Option<Box<Traveller>>,
}

impl<'a> World<'a> {
    pub fn new(compiled: &'a Compiled, environment: Environment) -> Self {
        let plan = &*compiled.plan;
        Self {
            code: &compiled.code,
            plan,
            machine: Machine { memory: plan.memory(), host: Runtime::new(Arc::clone(&compiled.plan), environment) },
            place: 0,
            moves: 0,
            last: Slot::default(),
            skips_guards: false,
            progress: Progress::default(),
            previewed: 0.0,
            pace: 0.0,
            due: Vec::new(),
            arriving: Vec::new(),
            traveller: plan.chain.as_ref().filter(|it| it.remembers).map(|it| Traveller::new(it).into()),
        }
    }

    #[inline(always)]
    pub fn memory(&mut self) -> &mut Memory {
        &mut self.machine.memory
    }

    #[inline(always)]
    pub fn time(&self) -> f64 {
        self.machine.host.schedule.now.time
    }

    pub fn place(&self) -> u32 {
        self.place
    }

    #[inline(always)]
    pub fn events(&self) -> u64 {
        self.machine.host.events
    }

    pub fn luck(&self) -> Luck {
        Luck { has_drawn: self.machine.host.chooser.has_drawn(), slim: self.machine.memory[word::SLIM] }
    }

    pub fn take_journal(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.machine.host.journal)
    }

    /// The memory that this trace needs.
    pub fn bytes(&self) -> usize {
        self.machine.host.bytes(self.machine.memory.len())
    }

    pub fn set_observer_bytes(&mut self, bytes: usize) {
        self.machine.host.observer_bytes = bytes;
    }

    #[inline(always)]
    pub fn news(&mut self) -> &mut Vec<News> {
        &mut self.machine.host.news
    }

    /// Goes to the first state of a trace that is expected to run up to `horizon`.
    pub fn start(&mut self, seed: u64, trace: u64, horizon: f64) -> Step {
        self.machine.host.reset(&mut self.machine.memory, seed, trace);
        self.machine.memory.set_real(word::HORIZON, horizon);
        (self.place, self.moves, self.progress) = (0, 0, Progress::default());
        self.call(self.plan.start, 0)?;
        self.settle()?;
        self.deliver()
    }

    /// The time of the next state.
    #[inline(always)]
    pub fn next_time(&self) -> f64 {
        let Runtime { schedule, post, .. } = &self.machine.host;
        if self.has_candidate() {
            return schedule.now.time;
        }
        let [timer, arrival, expiry] =
            [schedule.agenda.earliest().0, post.transit.next().time, post.expiries.earliest().0].map(f64::to_bits);
        f64::from_bits(timer.min(arrival).min(expiry))
    }

    #[inline(always)]
    pub fn has_candidate(&self) -> bool {
        let Runtime { schedule, post, .. } = &self.machine.host;
        schedule.ready.len() + post.backlog.len() > 0 && self.candidates() > 0
    }

    #[inline(never)]
    fn candidates(&self) -> usize {
        let Runtime { schedule, post, .. } = &self.machine.host;
        schedule.ready.len() + post.backlog.iter().map(|&channel| schedule.listeners[channel].len()).sum::<usize>()
    }

    /// Whether nothing can happen any more, as the atom `deadlock` has it.
    pub fn is_deadlocked(&self) -> bool {
        let host = &self.machine.host;
        !self.has_candidate()
            && host.post.transit.len() == 0
            && host.post.expiries.earliest().0.is_infinite()
            && host.schedule.is_at_rest()
    }

    /// Goes to the next state, which is at `next`, as [`Self::next_time`] gave it.
    ///
    /// Unless told to `pause`, it passes over the first state of an instant where that only leads up to one firing.
    #[inline(always)]
    pub fn step(&mut self, next: f64, pause: bool) -> Step {
        self.moves += 1;
        if self.moves.is_multiple_of(MOVES_PER_PREVIEW) {
            self.look_up()?;
        }
        let host = &self.machine.host;
        if !pause && !self.has_candidate() {
            let (timer, index) = host.schedule.agenda.earliest();
            let (arrival, expiry) = (host.post.transit.next().time, host.post.expiries.earliest().0);
            // This branch cannot be predicted, so it waits for nothing but the two times.
            if timer < arrival {
                let (slot, end) = (host.schedule.slots[index], Instant { time: timer, error: 0.0 }.end());
                let is_alone = || slot.purpose == Purpose::Timer && host.schedule.agenda.earliest_besides(index) > end;
                if arrival > end && expiry > end && (slot.purpose == Purpose::Random || is_alone()) {
                    self.move_to(Instant { time: timer, error: slot.error });
                    return self.fire(slot);
                }
            } else if let end = host.post.transit.next().end()
                && timer > end
                && expiry > end
            {
                return self.step_to_arrival(end);
            }
        }
        self.step_among_ties(next)
    }

    #[cold]
    fn look_up(&mut self) -> Step {
        if self.machine.host.schedule.slots.len() >= SLOTS_FOR_PREVIEW {
            self.preview();
        }
        if !self.moves.is_multiple_of(MOVES_PER_LOOK) {
            return Ok(());
        }
        self.machine.host.steps += MOVES_PER_LOOK;
        self.check_limits()
    }

    /// Reads what the next events will need. A large population does not fit in the processor's cache, and many
    /// reads side by side take little longer than one.
    fn preview(&mut self) {
        let Machine { memory, host } = &self.machine;
        let now = host.schedule.now.time;
        let ahead = (now - std::mem::replace(&mut self.previewed, now)).max(0.0);
        // A long gap says nothing of the pace that follows it.
        self.pace = if self.pace > 0.0 { ahead.min(2.0 * self.pace) } else { ahead.min(now / 1e6) };
        if self.pace == 0.0 {
            return;
        }
        self.due.clear();
        host.schedule.agenda.preview(now + self.pace, &mut self.due);
        self.due.iter_mut().for_each(|item| *item = host.schedule.slots[*item].entity as usize);
        let words = host.plan.entities.iter().map(|entity| entity.words).fold(0, usize::max).min(PREVIEWED_WORDS);
        let lines = self.due.iter().flat_map(|&entity| (entity..entity + words + CACHE_LINE - 1).step_by(CACHE_LINE));
        std::hint::black_box(lines.filter_map(|address| memory.get(address)).fold(0, |all, word| all ^ word));
    }

    /// As [`Self::step`] with a pause, for callers that are seldom reached.
    #[inline(never)]
    pub fn step_slowly(&mut self, next: f64) -> Step {
        self.step(next, true)
    }

    #[inline(always)]
    pub(super) fn move_to(&mut self, instant: Instant) {
        let now = &mut self.machine.host.schedule.now;
        if instant.time > now.time {
            (*now, self.place) = (instant, 0);
            self.machine.memory.fixed()[word::NOW] = instant.time.to_bits();
        } else if instant.time == now.time {
            now.error = now.error.max(instant.error);
        }
    }

    /// The next thing to happen is an arrival. If it comes alone and has a taker, it need not wait.
    #[inline(always)]
    fn step_to_arrival(&mut self, end: f64) -> Step {
        let host = &mut self.machine.host;
        let flight = host.post.transit.pop();
        let (channel, message) = (flight.channel as usize, flight.message as usize);
        if flight.arrival().time > host.schedule.now.end() {
            self.move_to(flight.arrival());
        }
        let Machine { memory, host } = &mut self.machine;
        if host.post.transit.next().time > end && host.post.lines[channel].direct && message != 0 {
            let listeners = &host.schedule.listeners[channel];
            if memory[message + message::TARGET] == 0 && !listeners.is_empty() {
                let taker = listeners[host.chooser.one_of(listeners.len())] as usize;
                host.post.release(memory, channel, message);
                memory.fixed()[word::MESSAGE] = message as u64;
                let slot = host.schedule.slots[taker];
                return self.fire(slot);
            }
        }
        self.arriving.push(flight);
        self.deliver()
    }

    #[inline(never)]
    fn step_among_ties(&mut self, next: f64) -> Step {
        let host = &self.machine.host;
        let end = host.schedule.now.end();
        if host.post.transit.next().time <= end {
            return self.deliver();
        }
        match self.candidates() {
            0 if host.post.expiries.earliest().0 <= end => self.expire(end),
            0 => self.advance(next),
            count => {
                let Machine { memory, host } = &mut self.machine;
                let listeners = host.post.backlog.iter().map(|&channel| &host.schedule.listeners[channel]);
                let mut candidates = host.schedule.ready.iter().chain(listeners.flatten());
                let index = *candidates.nth(host.chooser.one_of(count)).expect("they were counted") as usize;
                let slot = host.schedule.slots[index];
                if slot.purpose == Purpose::Listener {
                    let message = host.take(memory, slot.channel as usize, slot.entity as usize);
                    memory.set_link(word::MESSAGE, message);
                } else if !self.skips_guards {
                    // The order of the other candidates must not depend on whether this one had to queue with them.
                    host.schedule.cancel(index);
                }
                self.fire(slot)
            }
        }
    }

    /// Goes to the first state of the next instant.
    fn advance(&mut self, next: f64) -> Step {
        let Runtime { schedule, post, .. } = &mut self.machine.host;
        let mut instant = Instant { time: next, error: 0.0 };
        let end = instant.end();
        self.due.clear();
        match schedule.agenda.earliest() {
            (due, index) if due <= end && schedule.agenda.earliest_besides(index) > end => self.due.push(index),
            _ => schedule.agenda.collect_due(end, &mut self.due),
        }
        let earliest = |wanted: fn(Purpose) -> bool| {
            let due = self.due.iter().filter(|&&index| wanted(schedule.slots[index].purpose));
            due.map(|&index| (schedule.due(index), index)).reduce(|a, b| if b.0 < a.0 { b } else { a })
        };
        // A crossing's time is rounded, so the instant takes that of a timer or a message if it has one.
        let arrival = Some(post.transit.next()).filter(|arrival| arrival.time <= end);
        let exact = earliest(|purpose| purpose == Purpose::Timer).map(|(due, _)| due).or(arrival);
        instant = exact.or(earliest(|purpose| purpose == Purpose::Wake).map(|(due, _)| due)).unwrap_or(instant);
        let random = earliest(|purpose| matches!(purpose, Purpose::Random | Purpose::Imminent));
        if let Some((due, index)) =
            random.filter(|&(due, _)| exact.is_none_or(|exact| due < exact) && due.time <= instant.time)
        {
            schedule.enlist(index, State::Ready);
            instant = due;
        }
        self.move_to(instant);
        for turn in 0..self.due.len() {
            let index = self.due[turn];
            let schedule = &mut self.machine.host.schedule;
            let slot = schedule.slots[index];
            match slot.purpose {
                Purpose::Timer => schedule.enlist(index, State::Ready),
                Purpose::Wake => {
                    schedule.cancel(index);
                    self.last = slot;
                    self.call(slot.function, slot.entity.into())?;
                }
                _ => {}
            }
        }
        self.deliver()
    }

    #[inline(always)]
    fn fire(&mut self, slot: Slot) -> Step {
        self.machine.host.events += 1;
        self.place += 1;
        (self.last.function, self.last.entity) = (slot.function, slot.entity);
        self.call(slot.function, slot.entity.into())?;
        // Unless something would notice, what the event sent is left for the next step, which may hand it straight
        // over.
        if self.machine.memory.fixed()[word::PENDING] == 0 && !self.plan.every_state_shows {
            return Ok(());
        }
        let Runtime { schedule, post, .. } = &self.machine.host;
        if post.transit.next().time <= schedule.now.end() { self.deliver() } else { self.settle() }
    }

    /// Lets the messages of this instant arrive, in the order of their sending, and brings the state up to date.
    #[inline(never)]
    pub(super) fn deliver(&mut self) -> Step {
        let host = &mut self.machine.host;
        while host.post.transit.next().time <= host.schedule.now.end() {
            self.arriving.push(host.post.transit.pop());
        }
        self.arriving.sort_unstable_by_key(|flight| std::cmp::Reverse(flight.sequence));
        while let Some(flight) = self.arriving.pop() {
            let target =
                self.machine.host.arrive(&mut self.machine.memory, flight.channel as usize, flight.message as usize);
            self.touch(flight.channel as usize, target);
        }
        self.settle()
    }

    fn expire(&mut self, end: f64) -> Step {
        self.place += 1;
        while let (due, index) = self.machine.host.post.expiries.earliest()
            && due <= end
        {
            let (channel, target) = self.machine.host.expire(&mut self.machine.memory, index);
            self.touch(channel, target);
        }
        self.settle()
    }

    fn touch(&mut self, channel: usize, target: usize) {
        if let Some(touched) = self.plan.channels[channel].touched {
            self.run(touched, target as u64);
        }
    }

    #[inline(always)]
    pub(super) fn settle(&mut self) -> Step {
        let is_fresh = self.machine.memory.fixed()[word::PENDING] == 0;
        if is_fresh || self.skips_guards { Ok(()) } else { self.call(self.plan.settle, 0) }
    }

    /// Runs a function and gives its status.
    #[inline(always)]
    pub fn run(&mut self, function: FunctionId, argument: u64) -> u64 {
        self.code.call(function, &mut self.machine, argument)
    }

    #[inline(always)]
    fn call(&mut self, function: FunctionId, argument: u64) -> Step {
        match self.run(function, argument) {
            0 => Ok(()),
            status => Err(Box::new(self.failure(status, self.fault_details()))),
        }
    }

    pub fn fault_details(&self) -> [u64; 4] {
        std::array::from_fn(|index| self.machine.memory[word::FAULT_ENTITY + index])
    }

    /// What a function's status means, given the entity and the values that it left behind.
    #[cold]
    pub fn failure(&self, status: u64, details: [u64; 4]) -> Stop {
        let site = &self.plan.sites[status as usize - 1];
        let diagnostic = site.diagnostic(&details[1..]);
        match self.machine.host.halt {
            Some(halt) => self.halted(halt, diagnostic.span, details[0] as usize),
            None if site.is_limit => Stop::Limit(self.fault(diagnostic, details[0] as usize)),
            None => Stop::Fault(self.fault(diagnostic, details[0] as usize)),
        }
    }

    fn fault(&self, diagnostic: Box<Diagnostic>, entity: usize) -> Fault {
        let Machine { memory, host } = &self.machine;
        Fault { diagnostic, entity: host.describe(memory, entity), time: memory.real(word::NOW) }
    }

    pub(super) fn halted(&self, halt: Halt, place: Option<Span>, entity: usize) -> Stop {
        halt.diagnostic(&self.machine.host.environment.limits).map_or(Stop::Cancelled, |mut diagnostic| {
            diagnostic.span = place;
            Stop::Limit(self.fault(diagnostic, entity))
        })
    }

    /// Counts work that an observer did between two states.
    pub fn spend(&mut self, work: u64) -> Step {
        let fuel = &mut self.machine.memory[word::FUEL];
        *fuel = fuel.wrapping_sub(work);
        if (*fuel as i64) < 0 { self.check_limits() } else { Ok(()) }
    }

    #[cold]
    fn check_limits(&mut self) -> Step {
        let Machine { memory, host } = &mut self.machine;
        let refuelled = host.halt.map_or_else(|| host.refuel(memory), Err);
        host.collect(memory);
        let (time, items) = (host.schedule.now.time, host.schedule.slots.len() as u64 + host.post.held());
        let barrier = self.progress.barrier(time, self.moves, host.steps, items, memory.real(word::HORIZON));
        if refuelled.is_ok() && barrier.is_none() {
            return Ok(());
        }
        let fault = match barrier {
            Some(limit) if limit > time => self.blame_last(
                Diagnostic::unplaced(format_args!("events pile up before time {}", Number(limit).short())).hint(
                    "the gaps between events shrink without end; give them a floor, or a mode in which they stop",
                ),
            ),
            _ => self.standstill(),
        };
        Err(Box::new(match refuelled {
            Err(halt) => self.halted(halt, fault.diagnostic.span, self.last.entity as usize),
            Ok(()) => Stop::Fault(fault),
        }))
    }

    /// The fault of events that let no time pass.
    pub fn standstill(&self) -> Fault {
        self.blame_last(
            Diagnostic::unplaced("endless events in finite time")
                .hint(
                    "a `when` fires again while its condition holds, so its block must make that false or \
                    `goto` another mode",
                )
                .hint("delays that are zero or shrink without end, as a bouncing ball's do, need a floor"),
        )
    }

    fn blame_last(&self, mut diagnostic: Box<Diagnostic>) -> Fault {
        diagnostic.span = self.plan.triggers.get(self.last.function as usize).copied().flatten();
        self.fault(diagnostic, self.last.entity as usize)
    }
}
