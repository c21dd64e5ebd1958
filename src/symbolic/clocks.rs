//! Time bounds where events are not one period apart: each bounded operator gets a clock.
//!
//! One clock can follow one start of its operator. That is enough where the behaviour which is sought needs the operator
//! at a single position, as does a counterexample to `G (p -> F[0, 5] q)`. Free inputs pick that position.
//!
//! Time is counted in half ticks, so that an odd number stands for all that lies between two instants. A state lasts up
//! to the instant of the next event, and has a position there too: its *end*.

use rustc_hash::FxHashMap;

use super::circuit::Circuit;
use super::gates::{Bit, Latch};
use super::schedule::ticks;
use super::state::{Sort, Variable};
use super::steps::{Operator, Readings, SPAWNED, Steps, tick_for};
use super::word::Word;
use crate::ir::Formula;

/// A bound in half ticks.
#[derive(Clone, Copy)]
struct Window {
    from: i64,
    to: Option<i64>,
}

#[derive(Clone)]
struct Clock {
    /// Holds in at most one state of a behaviour.
    starts: Bit,
    /// In each later state: the time from the start to its beginning, until that is past the window.
    elapsed: Word,
}

/// The right side of a `U`.
enum Goal {
    /// Up to the state's end, and there.
    Steady([Bit; 2]),
    /// At this time after the state's beginning. It may hold at others too.
    Picked(Word, Bit),
}

/// How a part of the formula is read.
#[derive(Clone, Copy)]
struct Sense {
    /// The value that the behaviour which is sought needs it to have.
    wanted: bool,
    hopeful: bool,
}

struct Rewriter<'a> {
    steps: Steps<'a>,
    tick: f64,
    /// How long the present state lasts.
    length: Word,
    /// Whether time is sure to pass.
    passes: bool,
    /// Both readings share these.
    clocks: FxHashMap<*const Formula, Clock>,
    picks: FxHashMap<*const Formula, (Word, Bit)>,
}

/// Rewrites a formula for a search for a behaviour on which it has the `wanted` value. A refusal says why.
pub fn rewrite<'a>(
    circuit: &'a Circuit,
    property: usize,
    formula: &Formula,
    wanted: bool,
) -> Result<(Steps<'a>, Readings), String> {
    let (mut steps, tick) = (Steps::untimed(circuit, property, formula), tick_for(formula, circuit.wait.tick)?);
    let wait = steps.gates.multiply(&circuit.wait.ticks, &Word::constant(2 * ticks(circuit.wait.tick, tick)));
    // A deadlock follows itself, and each turn outlasts every bound.
    let longest = formula.bounds().map(|bound| ticks(bound, tick)).fold(0, i64::max);
    let length = steps.gates.select(circuit.deadlock, &Word::constant(2 * (longest + 1)), &wait);
    let (clocks, picks) = Default::default();
    let mut rewriter = Rewriter { steps, tick, length, passes: !circuit.has_repeats, clocks, picks };
    let mut read = |hopeful| rewriter.at(formula, &Word::constant(0), Sense { wanted, hopeful });
    let readings = Readings { sure: read(false)?, hopeful: read(true)? };
    Ok((rewriter.steps, readings))
}

impl Rewriter<'_> {
    /// Whether the formula holds this long after the beginning of the present state.
    fn at(&mut self, formula: &Formula, offset: &Word, sense: Sense) -> Result<Bit, String> {
        Ok(match formula {
            _ if !formula.is_timed() => {
                let [during, at_end] = self.steps.during_and_at_end(formula, sense.hopeful)?;
                let is_end = self.steps.gates.equal(offset, &self.length);
                self.steps.gates.choice(is_end, at_end, during)
            }
            Formula::Not(inner) => !self.at(inner, offset, Sense { wanted: !sense.wanted, hopeful: !sense.hopeful })?,
            Formula::Or(parts) => {
                let parts = parts.iter().map(|part| self.at(part, offset, sense)).collect::<Result<Vec<_>, _>>()?;
                self.steps.gates.any(parts)
            }
            Formula::Paths { path, .. } => self.at(path, offset, sense)?,
            Formula::Next(inner) => {
                let inner = self.at(inner, &Word::constant(0), sense)?;
                self.steps.apply(Some(formula), Operator::Next(inner), None)
            }
            Formula::Until { hold, from, to, goal } => {
                if hold.as_deref().is_some_and(Formula::is_timed) || (goal.is_timed() && !sense.wanted) {
                    return Err("it would have to follow one time bound from many positions at once".to_owned());
                }
                let hold = hold.as_deref().map(|hold| self.steps.during_and_at_end(hold, sense.hopeful)).transpose()?;
                let halves = |time: f64| 2 * ticks(time, self.tick);
                let window = Window { from: halves(*from), to: to.is_finite().then(|| halves(*to)) };
                let goal = self.goal(goal, sense)?;
                self.until(formula, (hold.unwrap_or([Bit::TRUE; 2]), window, &goal), offset, sense.wanted)
            }
            Formula::Atom(_) | Formula::Exists(..) => return Err(SPAWNED.to_owned()),
        })
    }

    fn goal(&mut self, goal: &Formula, sense: Sense) -> Result<Goal, String> {
        if !goal.is_timed() {
            return Ok(Goal::Steady(self.steps.during_and_at_end(goal, sense.hopeful)?));
        }
        let pick = self.picks.entry(goal).or_insert_with(|| self.steps.gates.free_word(0, self.length.high));
        let (offset, valid) = pick.clone();
        let (holds, late) = (self.at(goal, &offset, sense)?, self.steps.gates.less(&self.length, &offset));
        Ok(Goal::Picked(offset, self.steps.gates.all([valid, !late, holds])))
    }

    fn until(&mut self, formula: &Formula, parts: ([Bit; 2], Window, &Goal), offset: &Word, wanted: bool) -> Bit {
        let window = parts.1;
        let clock = (window.from > 0 || window.to.is_some()).then(|| self.clock(formula, window, offset));
        let (met, held) = self.stage(parts, clock.as_ref().map_or(&Word::constant(0), |clock| &clock.elapsed));
        let rest = self.steps.apply(Some(formula), Operator::Until(held, met), None);
        if clock.is_none() && offset.known() == Some(0) {
            return rest;
        } else if window.to.is_some() && self.passes && held != Bit::FALSE && met != Bit::TRUE {
            self.steps.expiring.insert(rest.node());
        }
        let before = self.steps.gates.subtract(&Word::constant(0), offset);
        let (met, held) = self.stage(parts, &before);
        let (later, gates) = (self.steps.apply(Some(formula), Operator::Next(rest), None), &mut self.steps.gates);
        let onward = gates.and(held, later);
        let whole = gates.or(met, onward);
        // It has the wanted value only where its clock starts.
        gates.choice(clock.map_or(Bit::TRUE, |clock| clock.starts), whole, Bit::from(!wanted))
    }

    fn clock(&mut self, formula: &Formula, window: Window, offset: &Word) -> Clock {
        let Self { steps: Steps { gates, latches, .. }, length, clocks, .. } = self;
        let make = || {
            let (zero, most) = (Word::constant(0), Word::constant(window.to.map_or(window.from, |to| to + 1)));
            let mut register = Variable::new(gates, String::new(), Sort::Int, zero.clone(), (0, most.high));
            let (runs, wish) = (gates.leaf(), gates.leaf());
            let (starts, before) = (gates.and(wish, !runs), gates.subtract(&zero, offset));
            let (begin, runs_on) = (gates.select(runs, &register.now, &before), gates.or(runs, wish));
            let end = gates.add(&begin, length);
            let capped = gates.least(&end, &most).assuming(0, most.high);
            register.next = gates.select(runs_on, &capped, &zero);
            latches.extend(register.latches().chain([Latch { now: runs, first: Bit::FALSE, next: runs_on }]));
            Clock { starts, elapsed: register.now }
        };
        clocks.entry(formula).or_insert_with(make).clone()
    }

    /// For a state that begins this long after a `U` did: whether the goal is met in it, and whether it still can be later.
    fn stage(&mut self, (hold, window, goal): ([Bit; 2], Window, &Goal), begin: &Word) -> (Bit, Bit) {
        let gates = &mut self.steps.gates;
        let (from, first) = (Word::constant(window.from), gates.greatest(begin, &Word::constant(0)));
        let end = gates.add(begin, &self.length);
        let opening = gates.greatest(&first, &from);
        let chances = match goal {
            Goal::Steady([during, at_end]) => {
                let is_before_end = gates.less(&opening, &end);
                vec![(opening.clone(), gates.and(is_before_end, *during)), (end.clone(), *at_end)]
            }
            Goal::Picked(offset, holds) => vec![(gates.add(begin, offset), *holds)],
        };
        let mut lasts_until = |time: &Word, then: Bit, earliest: &Word| {
            let late = window.to.map_or(Bit::FALSE, |to| gates.less(&Word::constant(to), time));
            let (early, is_first) = (gates.less(time, earliest), gates.equal(time, &first));
            let has_held = gates.or(is_first, hold[0]);
            gates.all([!early, !late, has_held, then])
        };
        let met: Vec<_> = chances.iter().map(|(time, holds)| lasts_until(time, *holds, &opening)).collect();
        let held = lasts_until(&end, hold[1], &Word::constant(end.low));
        (gates.any(met), held)
    }
}
