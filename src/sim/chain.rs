//! Runs one trace of a Markov chain, until every property is decided or has nothing more to see.

use super::observer::{Observer, Task, each_monitor};
use super::sampler::{Sampler, Step};
use crate::ir::chain::Horizon;
use crate::monitor::Position;
use crate::semantics::{Effort, Pause};

/// After this many steps, and whenever they have doubled, a trace is looked at for being absorbed.
const FIRST_REVIEW: u64 = 512;
/// A review may search one step for this many that were sampled.
const SAMPLED_PER_SEARCHED: u64 = 96;
/// A bound that is within this factor of the time is soon reached, and not worth a review.
const NEAR: f64 = 16.0;
const SELF_LOOP: Effort = Effort { states: 1, steps: 256 };

impl Sampler<'_> {
    pub(super) fn begin_chain(&mut self) {
        self.reset();
        // A monitor names its own deadline when it hears of the first state.
        let others = self.active.iter().map(|&id| &self.tasks[id]).filter(|task| !matches!(task, Task::Judge(_)));
        self.world.begin_chain(others.map(Task::horizon).fold(f64::INFINITY, f64::min));
        self.review = FIRST_REVIEW;
    }

    pub(super) fn sample_chain(&mut self) -> Step {
        while !self.active.is_empty() {
            self.step_chain(u64::MAX, f64::INFINITY)?;
        }
        Ok(())
    }

    /// Takes steps up to the next news, and at most until there have been `most` in all. Gives whether the next step
    /// lies beyond the time `until`.
    ///
    /// When a property is looked at depends on the trace alone, and not on which others are watched.
    #[inline(always)]
    pub(super) fn step_chain(&mut self, most: u64, until: f64) -> Step<bool> {
        let before = self.world.events();
        let sees_steps = self.active.iter().any(|&id| matches!(&self.tasks[id], Task::Judge(it) if it.has_next));
        let pause = self.world.advance_chain(if sees_steps { before + 1 } else { self.review.min(most) })?;
        let (events, position) = (self.world.events(), self.position());
        if sees_steps && events > before {
            each_monitor(&mut self.observers, &self.active, |_, monitor| monitor.note_event(position));
        }
        if sees_steps || !self.world.news().is_empty() {
            self.pass_on(false, position)?;
        }
        match pause {
            Pause::Before(f64::INFINITY) => self.conclude(),
            Pause::Before(next) if next > until => return self.attend(until).map(|_| true),
            Pause::Before(next) => _ = self.attend(next)?,
            Pause::Idle => self.conclude_absorbed(SELF_LOOP, 0.0),
            Pause::Other => {}
        }
        if events >= self.review {
            self.review *= 2;
            // An inner bound may have run out while nothing changed.
            self.judge(position.next(), |observer| observer.monitor().is_some());
            let steps = (events / SAMPLED_PER_SEARCHED) as usize;
            self.conclude_absorbed(Effort { states: steps, steps }, NEAR * position.time);
        }
        Ok(false)
    }

    /// Judges the active properties on a trace in which nothing that they read changes any more.
    fn conclude(&mut self) {
        let position = self.position();
        each_monitor(&mut self.observers, &self.active, |_, monitor| monitor.note_halt(position));
        self.judge(Position::END, |_| true);
        assert!(self.active.is_empty(), "a whole trace decides every formula");
    }

    /// Concludes the properties that look beyond `time`, if they have nothing more to see.
    fn conclude_absorbed(&mut self, effort: Effort, time: f64) {
        let mut absorbed = std::mem::take(&mut self.absorbed);
        absorbed.clear();
        absorbed.extend(self.active.iter().filter(|&&property| self.tasks[property].horizon() > time));
        if !absorbed.is_empty() {
            self.world.retain_absorbed(&mut absorbed, effort, &mut self.search);
        }
        for &property in &self.active {
            if let Observer::Earner(earner) = &mut self.observers[property]
                && earner.goal.horizon == Horizon::Time(f64::INFINITY)
                && !absorbed.contains(&property)
            {
                earner.limit = self.world.endless_total(earner.goal.earning, effort, &mut self.search);
                absorbed.extend(earner.limit.map(|_| property));
            }
        }
        if absorbed.len() < self.active.len() {
            // The end of a table would end the other properties too.
            absorbed.retain(|&property| !matches!(self.observers[property], Observer::Recorder(_)));
        }
        if !absorbed.is_empty() {
            self.active.retain(|property| !absorbed.contains(property));
            std::mem::swap(&mut self.active, &mut absorbed);
            self.conclude();
            std::mem::swap(&mut self.active, &mut absorbed);
        }
        self.absorbed = absorbed;
    }
}
