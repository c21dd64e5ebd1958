//! Which trigger fires: timers count down on a common grid, and ties go either way.

use std::collections::BTreeMap;

use super::gates::{Bit, Gates};

use super::machine::{CANCEL, KEEP, Value, refusal};
use super::state::{Sort, Variable};
use super::word::Word;
use crate::diag::{Result, Span};
use crate::semantics::Scale;

/// The ticks left on a timer that does not run.
const IDLE: i64 = -1;

/// One trigger of one instance.
pub struct Source {
    pub timer_name: String,
    pub span: Span,
    /// The address of its timer.
    pub timer: usize,
    /// What the start does to its timer, and then what looking at its condition does.
    pub started: Value,
    pub watched: Value,
    /// Whether a condition makes it a candidate.
    pub guard: Bit,
    /// What its firing writes.
    pub writes: BTreeMap<usize, Value>,
}

/// The time between events, unless a state is reached in which `broken` holds.
#[derive(Clone, Copy)]
pub struct Cycle {
    pub period: f64,
    pub broken: Bit,
}

/// The time from a state to the next event, unless it is a deadlock.
pub struct Wait {
    pub ticks: Word,
    pub tick: f64,
}

pub struct Schedule {
    /// For each source: whether it fires in this step.
    pub chosen: Vec<Bit>,
    pub timers: Vec<Variable>,
    pub settled: Bit,
    pub deadlock: Bit,
    pub cycle: Option<Cycle>,
    pub wait: Wait,
    /// Whether any timer can take time, and whether any trigger can fire twice in one instant.
    pub has_delays: bool,
    pub has_repeats: bool,
}

impl Source {
    /// Its delay, if it runs from the start and is always started again with the same.
    fn period(&self) -> Option<f64> {
        let Value::Real(cases) = &self.started else { return None };
        (cases.len() == 1 && cases[0].1 > 0.0 && self.writes.get(&self.timer) == Some(&self.started))
            .then(|| cases[0].1)
    }
}

/// The longest tick that each of these positive durations is a multiple of.
pub fn common_tick(durations: &[f64]) -> Option<f64> {
    let first = Scale::new(durations.first().copied().unwrap_or(1.0));
    durations.iter().try_fold(first, |scale, &duration| scale.including(duration, duration)).map(|scale| scale.tick)
}

pub fn ticks(duration: f64, tick: f64) -> i64 {
    (duration / tick).round() as i64
}

/// The ticks left on a timer after something is done to it.
fn apply(gates: &mut Gates, left: Word, action: &Value, tick: f64) -> Word {
    let changes = action.clone().into_cases().into_iter().filter(|(_, delay)| *delay != KEEP);
    changes.fold(left, |left, (case, delay)| {
        gates.select(case, &Word::constant(if delay == CANCEL { IDLE } else { ticks(delay, tick) }), &left)
    })
}

impl Schedule {
    pub fn new(gates: &mut Gates, sources: &[Source]) -> Result<Self> {
        if let [only] = sources
            && let Some(period) = only.period()
        {
            let cycle = Some(Cycle { period, broken: Bit::FALSE });
            return Ok(Self {
                chosen: vec![Bit::TRUE],
                timers: vec![],
                settled: Bit::TRUE,
                deadlock: Bit::FALSE,
                cycle,
                wait: Wait { ticks: Word::constant(1), tick: period },
                has_delays: true,
                has_repeats: false,
            });
        }
        // For each timer, the firings that do something to it.
        let mut actions: BTreeMap<_, _> = sources.iter().map(|source| (source.timer, Vec::new())).collect();
        for (index, source) in sources.iter().enumerate() {
            for (address, action) in &source.writes {
                actions.entry(*address).and_modify(|actions| actions.push((index, action)));
            }
        }
        let delays = |source: &Source| {
            let all =
                actions[&source.timer].iter().map(|(_, action)| *action).chain([&source.started, &source.watched]);
            Vec::from_iter(
                all.flat_map(|action| action.clone().into_cases()).map(|case| case.1).filter(|it| *it >= 0.0),
            )
        };
        let (mut durations, mut tick) = (Vec::new(), 1.0);
        for source in sources {
            let known = durations.len();
            durations.extend(delays(source).into_iter().filter(|delay| *delay > 0.0));
            durations.sort_by(f64::total_cmp);
            durations.dedup();
            if durations.len() > known {
                tick = common_tick(&durations)
                    .ok_or_else(|| refusal(source.span, "a delay that has no common measure with the others"))?;
            }
        }

        let (mut timers, mut lefts) = (Vec::new(), Vec::new());
        for source in sources {
            let most = delays(source).into_iter().map(|delay| ticks(delay, tick)).fold(IDLE, i64::max);
            let first = apply(gates, Word::constant(IDLE), &source.started, tick);
            let timer = Variable::new(gates, source.timer_name.clone(), Sort::Int, first, (IDLE.into(), most.into()));
            lefts.push(apply(gates, timer.now.clone(), &source.watched, tick));
            timers.push(timer);
        }
        let guarded = gates.any(sources.iter().map(|source| source.guard));
        let (wait, any_runs) = shortest(gates, &lefts);
        let wait = gates.select(guarded, &Word::constant(0), &wait);
        let candidates = sources.iter().zip(&lefts).map(|(source, left)| {
            let due = gates.equal(left, &wait);
            gates.or(source.guard, due)
        });
        let candidates: Vec<_> = candidates.collect();
        let chosen = gates.pick(&candidates);
        for ((source, timer), left) in sources.iter().zip(&mut timers).zip(lefts) {
            let later = gates.subtract(&left, &wait).assuming(0, i128::MAX);
            let mut next = gates.select(left.is_negative(), &left, &later);
            for (index, action) in &actions[&source.timer] {
                let changed = apply(gates, next.clone(), action, tick);
                next = gates.select(chosen[*index], &changed, &next);
            }
            timer.next = next;
        }

        let (deadlock, at_once, on_time) = (gates.and(!guarded, !any_runs), gates.is(&wait, 0), gates.is(&wait, 1));
        let cycle = (durations.len() <= 1).then(|| Cycle { period: tick, broken: gates.and(!deadlock, !on_time) });
        let has_repeats = guarded != Bit::FALSE || sources.iter().any(|source| delays(source).contains(&0.0));
        let settled = gates.or(deadlock, !at_once);
        let wait = Wait { ticks: wait, tick };
        Ok(Self { chosen, timers, settled, deadlock, cycle, wait, has_delays: !durations.is_empty(), has_repeats })
    }
}

/// The fewest ticks left on a running timer, and whether any runs.
fn shortest(gates: &mut Gates, timers: &[Word]) -> (Word, Bit) {
    let most = Word::constant(timers.iter().map(|timer| timer.high).fold(0, i128::max));
    timers.iter().fold((most.clone(), Bit::FALSE), |(least, any_runs), timer| {
        let left = gates.select(timer.is_negative(), &most, &timer.assuming(0, i128::MAX));
        (gates.least(&least, &left), gates.or(any_runs, !timer.is_negative()))
    })
}
