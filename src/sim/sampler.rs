//! Runs one trace under its monitors, until every property is decided.

use std::sync::Arc;

use super::observer::{Observer, Task, each_monitor};
use super::quantified::Quantified;
use super::{Finding, Outcome};
use crate::monitor::{Position, Recorder};
use crate::semantics::plan::{Plan, QUANTIFIED, TIE, cell, word};
use crate::semantics::{Compiled, Entry, Environment, News, Search, Stop, World};

/// An atom's crossing this close to an event, as a share of the time, is read at that event. A guard and a property
/// on the same threshold then see the same instant, however each was rounded.
pub(super) const MERGE: f64 = 1.0 / (1u64 << 33) as f64;

pub(super) type Step<T = ()> = Result<T, Box<Stop>>;

/// One thread's means of running traces. Its buffers serve one trace after another.
pub struct Sampler<'a> {
    pub(super) plan: &'a Plan,
    pub(super) tasks: &'a [Task],
    pub(super) world: World<'a>,
    pub(super) observers: Vec<Observer<'a>>,
    horizon: f64,
    /// The properties that this trace has yet to decide.
    pub(super) active: Vec<usize>,
    /// The cells and bits of their unquantified atoms.
    cells: Vec<(usize, u64)>,
    pub(super) quantified: Quantified,
    pub(super) outcomes: Vec<Outcome>,
    /// The last time at which the atoms were read between events.
    pub(super) looked_at: f64,
    pub(super) events_noted: u64,
    /// The number of steps after which a chain is next looked at for being absorbed.
    pub(super) review: u64,
    /// Buffers for telling whether a chain is absorbed.
    pub(super) absorbed: Vec<usize>,
    pub(super) search: Search,
}

impl<'a> Sampler<'a> {
    pub fn new(compiled: &'a Compiled, tasks: &'a [Task], environment: Environment) -> Self {
        Self {
            plan: &compiled.plan,
            tasks,
            world: World::new(compiled, environment),
            observers: tasks.iter().map(Observer::new).collect(),
            horizon: tasks.iter().map(Task::horizon).fold(0.0, f64::max),
            active: Vec::new(),
            cells: Vec::new(),
            quantified: Quantified::default(),
            outcomes: Vec::new(),
            looked_at: 0.0,
            events_noted: 0,
            review: 0,
            absorbed: Vec::new(),
            search: Search::default(),
        }
    }

    /// The memory that the last trace needed.
    pub fn bytes(&self) -> usize {
        self.world.bytes()
    }

    /// Runs a trace for the `watched` properties, and gives an outcome for every property.
    pub fn run(&mut self, seed: u64, trace: u64, watched: &[usize]) -> &[Outcome] {
        self.open(seed, trace, watched);
        self.finish()
    }

    /// Goes to the first state of a trace.
    pub fn open(&mut self, seed: u64, trace: u64, watched: &[usize]) {
        self.outcomes.clear();
        self.outcomes.resize(self.observers.len(), Outcome::Unwatched);
        self.active.clear();
        self.active.extend(watched);
        match self.world.start(seed, trace, self.horizon) {
            Err(stop) => self.give_up(stop),
            Ok(()) if self.plan.chain.is_some() => self.begin_chain(),
            Ok(()) => self.attempt(Self::begin),
        }
    }

    /// Runs the trace until every property is decided.
    pub(super) fn finish(&mut self) -> &[Outcome] {
        if self.plan.chain.is_some() {
            self.attempt(Self::sample_chain)
        } else {
            self.attempt(Self::sample)
        }
        &self.outcomes
    }

    /// Takes some steps. A fault or a limit in them becomes the outcome of the undecided properties.
    #[inline(always)]
    pub(super) fn attempt<T: Default>(&mut self, steps: impl FnOnce(&mut Self) -> Step<T>) -> T {
        steps(self).unwrap_or_else(|stop| {
            // What happened before the fault may have decided a property that was not judged since.
            self.judge(self.position(), |_| true);
            self.give_up(stop);
            T::default()
        })
    }

    #[cold]
    fn give_up(&mut self, stop: Box<Stop>) {
        let outcome = match *stop {
            Stop::Limit(_) if self.plan.chain.is_some() => Outcome::CutOff(stop.into(), self.world.events()),
            _ => Outcome::Stopped(stop.into()),
        };
        self.active.drain(..).for_each(|property| self.outcomes[property] = outcome.clone());
    }

    /// The table and the log of the last trace.
    pub fn into_records(mut self) -> (Recorder, Vec<Entry>) {
        let table =
            if let Some(Observer::Recorder(recorder)) = self.observers.pop() { *recorder } else { Recorder::default() };
        (table, self.world.take_journal())
    }

    pub fn position(&self) -> Position {
        Position::at(self.world.time(), self.world.place())
    }

    fn sample(&mut self) -> Step {
        let every_state = self.plan.every_state_shows;
        while !self.active.is_empty() {
            self.step(self.world.next_time(), every_state)?;
        }
        Ok(())
    }

    /// Goes to the world's next state, at `next`, unless every property is decided before that.
    #[inline(always)]
    pub(super) fn step(&mut self, next: f64, every_state: bool) -> Step {
        if self.needs_attention(next) {
            let crossing = self.attend(next)?;
            if self.active.is_empty() {
                return Ok(());
            } else if crossing {
                self.world.step_slowly(next)?;
                self.wake_atoms(next * (1.0 + MERGE));
                return self.observe(self.position());
            }
        }
        self.world.step(next, every_state)?;
        if every_state || self.world.memory().fixed()[word::OBSERVE] != 0 {
            self.observe(self.position())?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn needs_attention(&mut self, time: f64) -> bool {
        time * (1.0 + MERGE) >= f64::from_bits(self.world.memory().fixed()[word::ATTENTION])
    }

    /// Readies the observers and their atoms for a new trace.
    pub(super) fn reset(&mut self) {
        (self.looked_at, self.events_noted) = (0.0, 0);
        self.quantified.reset();
        self.observers.iter_mut().filter_map(Observer::monitor).for_each(|monitor| monitor.released().clear());
        self.active.iter().for_each(|&property| self.observers[property].reset());
        let memory = self.world.memory();
        self.plan.atoms.iter().flatten().for_each(|atom| memory[atom.cell + cell::READING] = cell::INACTIVE);
        self.list_cells();
        let memory = self.world.memory();
        for &(address, _) in &self.cells {
            memory[address + cell::READING] = cell::UNREAD;
            memory.set_real(address + cell::WAKE, f64::INFINITY);
        }
        memory.set_real(word::ATTENTION, f64::INFINITY);
        memory[word::OBSERVE] |= !QUANTIFIED;
    }

    fn begin(&mut self) -> Step {
        self.reset();
        self.observe(Position::START)?;
        self.judge(Position::START.next(), Observer::end_state);
        // The first pass through the loop finds the real deadline.
        self.world.memory().set_real(word::ATTENTION, 0.0);
        Ok(())
    }

    pub(super) fn list_cells(&mut self) {
        let atoms =
            self.active.iter().flat_map(|&property| &self.plan.atoms[property]).filter(|atom| atom.read.is_none());
        self.cells.clear();
        self.cells.extend(atoms.map(|atom| (atom.cell, atom.bit)));
    }

    /// Reads the atoms that may have changed.
    #[inline(always)]
    pub(super) fn observe(&mut self, position: Position) -> Step {
        let every_state = self.plan.every_state_shows;
        if every_state {
            self.note_rest(position);
        }
        let stale = std::mem::take(&mut self.world.memory().fixed()[word::OBSERVE]);
        self.world.run(self.plan.observe, stale);
        if stale & QUANTIFIED != 0 || !self.world.news().is_empty() || every_state {
            return self.pass_on(stale & QUANTIFIED != 0, position);
        }
        Ok(())
    }

    /// Brings `settled`, `deadlock` and what `X` needs up to date.
    #[inline(never)]
    fn note_rest(&mut self, position: Position) {
        let fired = std::mem::replace(&mut self.events_noted, self.world.events()) != self.world.events();
        let deadlocked = self.plan.tracks_deadlock && self.world.is_deadlocked();
        let halted = deadlocked || self.world.next_time() == f64::INFINITY;
        each_monitor(&mut self.observers, &self.active, |_, monitor| {
            if fired {
                monitor.note_event(position);
            }
            if halted {
                monitor.note_halt(position);
            }
        });
        let rest = [!self.world.has_candidate(), deadlocked].map(u64::from);
        let words = &mut self.world.memory()[word::SETTLED..=word::DEADLOCK];
        if let Some(changed) = self.plan.rest_changed.filter(|_| *words != rest) {
            words.copy_from_slice(&rest);
            self.world.run(changed, 0);
        }
    }

    /// Tells the monitors what has changed, and lets them judge.
    #[inline(never)]
    pub(super) fn pass_on(&mut self, quantified: bool, position: Position) -> Step {
        let is_metered = |news: &News| matches!(*news, News::Value { property, .. } if matches!(self.observers[property], Observer::Meter(_)));
        let all = self.world.news();
        // A meter is judged at its end, and takes no more memory as it goes.
        let is_quiet = !quantified && !self.plan.every_state_shows && !all.is_empty() && all.iter().all(is_metered);
        for news in all.iter() {
            match *news {
                News::Reading { property, .. } | News::Value { property, .. } => {
                    self.observers[property].note(news, position)
                }
                News::Observation { .. } => {
                    self.active.iter().for_each(|&property| self.observers[property].note(news, position))
                }
            }
        }
        all.clear();
        if is_quiet {
            return Ok(());
        }
        let mut work = 0;
        if quantified {
            self.quantified.gather(self.plan, &mut self.world, &mut self.observers, &self.active, position);
            work = self.quantified.read(self.plan, &mut self.world, &mut self.observers, &self.active, position);
        }
        self.judge(position.next(), Observer::end_state);
        self.quantified.release(&mut self.world, &mut self.observers, &self.active);
        self.world.set_observer_bytes(self.active.iter().map(|&property| self.observers[property].bytes()).sum());
        self.world.spend(work)
    }

    /// Lets the undecided monitors that pass the test judge the trace up to `frontier`.
    pub(super) fn judge(&mut self, frontier: Position, test: impl Fn(&mut Observer<'a>) -> bool) {
        let undecided = self.active.len();
        self.active.retain(|&property| {
            let observer = &mut self.observers[property];
            self.outcomes[property] =
                match if test(observer) { observer.judge(frontier, &self.world) } else { return true } {
                    Ok(Some(finding)) => Outcome::Found(finding, self.world.events()),
                    Ok(None) => {
                        let attention = self.world.memory().real(word::ATTENTION).min(observer.deadline());
                        self.world.memory().set_real(word::ATTENTION, attention);
                        return true;
                    }
                    Err(fault) => {
                        Outcome::Stopped(Arc::new(self.world.failure(fault.status, fault.details).at(fault.time)))
                    }
                };
            self.plan.atoms[property]
                .iter()
                .for_each(|atom| self.world.memory()[atom.cell + cell::READING] = cell::INACTIVE);
            false
        });
        if self.active.len() < undecided {
            // A simulation ends with its table, whatever is still undecided.
            if matches!(self.outcomes.last(), Some(Outcome::Found(Finding::Table, _))) {
                self.judge_last(frontier);
            }
            self.list_cells();
        }
    }

    fn judge_last(&mut self, frontier: Position) {
        for property in self.active.drain(..) {
            if let Ok(Some(finding)) = self.observers[property].judge(frontier, &self.world) {
                self.outcomes[property] = Outcome::Found(finding, self.world.events());
            }
        }
    }

    /// Marks the atoms whose crossings are due by `limit` to be read.
    fn wake_atoms(&mut self, limit: f64) {
        let memory = self.world.memory();
        for &(address, bit) in &self.cells {
            if memory.real(address + cell::WAKE) <= limit {
                memory[word::OBSERVE] |= bit;
            }
        }
        if self.quantified.wakes.earliest().0 <= limit {
            self.quantified.wake(limit);
            memory[word::OBSERVE] |= QUANTIFIED;
        }
    }

    /// Deals with the crossings and the ends of bounds that come before the world's next state, at `next`.
    /// Gives whether a crossing falls on that state.
    #[inline(never)]
    pub(super) fn attend(&mut self, next: f64) -> Step<bool> {
        while !self.active.is_empty() {
            let now = self.world.time().max(self.looked_at);
            let memory = self.world.memory();
            let wakes = self.cells.iter().map(|&(address, _)| memory.real(address + cell::WAKE));
            let wake = wakes.fold(self.quantified.wakes.earliest().0, f64::min).max((now * (1.0 + TIE)).next_up());
            let deadline =
                self.active.iter().map(|&property| self.observers[property].deadline()).fold(f64::INFINITY, f64::min);
            memory.set_real(word::ATTENTION, wake.min(deadline));
            // Whatever ties with the end of a bound lies inside it.
            let passed = deadline * (1.0 + 2.0 * TIE);
            if passed < wake.min(next) {
                let events = self.world.events();
                self.judge(Position::after(passed), |observer| {
                    observer.deadline() == deadline
                        && observer.monitor().is_none_or(|monitor| monitor.meets_deadline(events))
                });
            } else if wake * (1.0 + MERGE) < next {
                self.looked_at = wake;
                self.world.memory().set_real(word::NOW, wake);
                self.wake_atoms(wake * (1.0 + TIE));
                self.observe(Position::at(wake, 0))?;
                self.world.spend(1)?;
            } else if next == f64::INFINITY {
                self.judge(Position::END, |_| true);
                assert!(self.active.is_empty(), "a whole trace decides every formula");
            } else {
                return Ok(next > now && wake <= next * (1.0 + MERGE));
            }
        }
        Ok(false)
    }
}
