//! Lets a trace go on in several ways from one moment.
//!
//! A timer's end is drawn when it starts, so copies of a trace would share that much of their future. A fork draws
//! each wait again, given how long it has lasted.

use statrs::distribution::{Beta, ContinuousCDF, Gamma, LogNormal, Normal, Triangular, Uniform, Weibull};

use super::chooser::Chooser;
use super::precise::Instant;
use super::progress::Progress;
use super::schedule::{Slot, State};
use super::{Growth, Runtime, Snapshot, World};
use crate::exec::{Machine, Memory};
use crate::semantics::fault::Stop;
use crate::semantics::operation::Op;
use crate::semantics::plan::{Purpose, pace, word};
use crate::stats::edge;

/// Plain draws are cheaper than inverting the law, as long as most outlast the wait so far.
const PLAIN_TRIES: usize = 16;

/// How a running timer's end was drawn.
#[derive(Clone, Copy)]
pub struct Wait {
    law: Op,
    arguments: [u64; 4],
    /// The end is this plus the draw.
    origin: f64,
    /// Tells this timer from a later one in the same slot.
    due: f64,
}

/// All that a trace's future depends on, but for its random numbers.
pub struct Saved {
    snapshot: Snapshot,
    waits: Vec<Option<Wait>>,
    place: u32,
    last: Slot,
}

/// The chance that a draw exceeds a value.
fn survival(law: Op, arguments: [u64; 4]) -> Option<Box<dyn Fn(f64) -> f64>> {
    fn of<E>(law: Result<impl ContinuousCDF<f64, f64> + 'static, E>) -> Option<Box<dyn Fn(f64) -> f64>> {
        law.ok().map(|law| Box::new(move |value| law.sf(value)) as _)
    }
    let [a, b, c, _] = arguments.map(f64::from_bits);
    match law {
        Op::Uniform => of(Uniform::new(a, b)),
        Op::Normal => of(Normal::new(a, b)),
        Op::Lognormal => of(LogNormal::new(a, b)),
        Op::Gamma => of(Gamma::new(a, b.recip())),
        Op::Weibull => of(Weibull::new(a, b)),
        Op::Beta => of(Beta::new(a, b)),
        Op::Triangular => of(Triangular::new(a, c, b)),
        _ => None,
    }
}

impl Wait {
    /// A new time from `now` to the end, given that it has not come yet.
    fn rest(&self, now: f64, chooser: &mut Chooser) -> Option<f64> {
        let (waited, mut draw) = (now - self.origin, || chooser.draw_real(self.law, self.arguments));
        if matches!(self.law, Op::ExponentialRate | Op::ExponentialMean) {
            return Some(draw() - waited.min(0.0));
        } else if let Some(value) = (0..PLAIN_TRIES).map(|_| draw()).find(|&value| value > waited) {
            return Some(value - waited);
        }
        let survival = survival(self.law, self.arguments)?;
        let chance = survival(waited) * (-chooser.unit_exponential()).exp();
        (chance > 0.0).then(|| edge(0.0, 1e300, |rest| survival(waited + rest) <= chance))
    }
}

impl Runtime {
    /// Notes that the timer just started in a slot ends by a `value` from this law.
    pub(super) fn note_wait(&mut self, memory: &Memory, slot: usize, law: Option<Op>, value: f64) {
        let (due, arguments) = (self.schedule.agenda.due(slot), std::array::from_fn(|at| memory[word::EXTRA + at]));
        self.waits.resize(self.waits.len().max(slot + 1), None);
        self.waits[slot] = law.map(|law| Wait { law, arguments, origin: due - value, due });
    }

    fn redraw_waits(&mut self) {
        for (index, wait) in self.waits.iter_mut().enumerate() {
            let (slot, due) = (self.schedule.slots[index], self.schedule.agenda.due(index));
            let is_random =
                slot.state == State::Scheduled && matches!(slot.purpose, Purpose::Random | Purpose::Imminent);
            if let Some(wait) = wait.as_mut().filter(|wait| is_random && wait.due == due)
                && let Some(rest) = wait.rest(self.schedule.now.time, &mut self.chooser)
            {
                self.schedule.start_random(index, slot.entity.into(), slot.function.into(), rest);
                wait.due = self.schedule.agenda.due(index);
            }
        }
    }
}

impl World<'_> {
    pub fn suspend(&self) -> Saved {
        let mut snapshot = Snapshot::default();
        self.save(&mut snapshot);
        Saved { snapshot, waits: self.machine.host.waits.clone(), place: self.place, last: self.last }
    }

    /// Goes back to a saved moment, which must be followed by a [`Self::fork`].
    pub fn resume(&mut self, saved: &Saved) {
        // The count of passes runs on, since scratch space remembers it.
        let pass = self.machine.memory[word::PASS];
        self.restore(&saved.snapshot);
        let Machine { memory, host } = &mut self.machine;
        (memory[word::PASS], memory[word::SLIM]) = (pass, 0);
        self.plan.chain.iter().for_each(|chain| memory[chain.stale.clone()].fill(u64::MAX));
        host.waits.clone_from(&saved.waits);
        host.news.clear();
        host.region.reset(self.plan.networks.len());
        (host.growth, host.halt) = (Growth::default(), None);
        (self.place, self.last, self.progress) = (saved.place, saved.last, Progress::default());
    }

    /// Goes on from `time`, up to which nothing has happened, with random numbers that only this `stream` has.
    pub fn fork(&mut self, seed: u64, trace: u64, stream: u64, time: f64) -> Result<(), Box<Stop>> {
        self.machine.host.chooser.fork(seed, trace, stream);
        if let Some(chain) = &self.plan.chain {
            self.machine.memory.set_real(chain.pace + pace::NEXT, pace::UNDRAWN);
            self.machine.memory.set_real(chain.pace + pace::QUIET_UNTIL, time);
            return Ok(());
        }
        self.move_to(Instant { time, error: 0.0 });
        self.machine.host.redraw_waits();
        self.plan.forget_hazards.into_iter().for_each(|function| _ = self.run(function, 0));
        self.settle()
    }

    /// Lets the messages arrive that the last event left for the next step.
    pub fn catch_up(&mut self) -> Result<(), Box<Stop>> {
        let host = &self.machine.host;
        if host.post.transit.next().time <= host.schedule.now.end() { self.deliver() } else { Ok(()) }
    }

    /// Reads a group of the build's gauges at a time before the next event. One that faults is NaN. Of the first 64, only
    /// those whose bits are `wanted` are brought up to date.
    pub fn gauge(&mut self, group: usize, wanted: u64, time: f64) -> impl ExactSizeIterator<Item = f64> + Clone {
        let (function, words) = &self.plan.gauges[group];
        let now = std::mem::replace(&mut self.machine.memory.fixed()[word::NOW], time.to_bits());
        self.run(*function, wanted);
        self.machine.memory.fixed()[word::NOW] = now;
        self.machine.memory[words.clone()].iter().map(|&bits| f64::from_bits(bits))
    }

    /// Asks whether the run goes on.
    pub fn permit(&self) -> Result<(), Box<Stop>> {
        let Machine { memory, host } = &self.machine;
        host.check_memory(memory.len()).map_err(|halt| self.halted(halt, None, 0).into())
    }
}
