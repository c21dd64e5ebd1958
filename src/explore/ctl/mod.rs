//! Judges CTL by working out, for each part of the formula, at which positions of each state it holds.
//!
//! What hangs on a faulting atom, or on a state that has not been looked at, is worked out twice: once hoping for the
//! best, and once fearing the worst.

mod explain;
mod sets;

use std::cell::OnceCell;
use std::collections::VecDeque;

use super::graph::{Graph, Label, Lists, State};
use super::question::{Finding, Window};
use super::{Limit, Question};
use crate::ir::Formula;
use sets::{EMPTY, ENDLESS, FULL, Interval, Set, Sets};

/// A fixed point that takes more work than this many passes over all states is finished by going from each change to its predecessors.
const PASSES: usize = 4;

/// A set for each state.
type Truth = Vec<Set>;

/// An until whose parts have been worked out.
struct Until {
    all: bool,
    hold: Option<Truth>,
    window: Window,
    goal: Truth,
}

impl Until {
    fn parts(&self, state: State) -> (Set, Set) {
        (self.hold.as_ref().map_or(FULL, |hold| hold[state as usize]), self.goal[state as usize])
    }

    fn ends(&self) -> Interval {
        (self.window.from as i64, self.window.to as i64)
    }
}

/// The positions whose goal counts after `hold` has held over an interval. Some of the time between two instants comes
/// before any point in it, so only an instant can lie just past the end.
fn within_reach((first, end): Interval, last: i64) -> Interval {
    (first, last.min(end + end % 2))
}

pub struct Ctl<'a> {
    graph: &'a Graph,
    question: &'a Question<'a>,
    sets: Sets,
    predecessors: OnceCell<Lists>,
}

impl<'a> Ctl<'a> {
    pub fn new(graph: &'a Graph, question: &'a Question) -> Self {
        Self { graph, question, sets: Sets::new(), predecessors: OnceCell::new() }
    }

    pub fn judge(mut self, has_faults: bool) -> Result<Finding, Limit> {
        let formula = self.question.formula;
        if let Some(state) = self.failing_start(true)? {
            return Ok(Finding::Violated(self.explain(formula, false, true, state)?));
        }
        let doubted = if has_faults || !self.graph.is_complete() { self.failing_start(false)? } else { None };
        Ok(match doubted {
            Some(_) if !self.graph.is_complete() => Finding::Open,
            Some(state) => Finding::Faulted(self.explain(formula, false, false, state)?),
            None if explain::has_witness(formula, true) => Finding::Holds(Some(self.explain(formula, true, false, 0)?)),
            None => Finding::Holds(None),
        })
    }

    fn failing_start(&mut self, hopeful: bool) -> Result<Option<State>, Limit> {
        let truth = self.evaluate(self.question.formula, hopeful)?;
        Ok((0..self.graph.starts as State).find(|&state| !self.sets.contains(truth[state as usize], 0)))
    }

    /// The first state from which no behaviour reaches a label that passes the test.
    pub fn first_cut_off(mut self, test: impl Fn(Label) -> bool) -> Result<Option<State>, Limit> {
        let goal = self.by_label(true, test);
        let reaches = self.clocks(&Until { all: false, hold: None, window: Window::ALWAYS, goal }, true)?;
        Ok(reaches.iter().position(|&set| set == EMPTY).map(|state| state as State))
    }

    fn by_label(&self, hopeful: bool, test: impl Fn(Label) -> bool) -> Truth {
        let values: Vec<Set> = self.graph.all_labels().map(|label| test(label).into()).collect();
        let mut truth = Vec::with_capacity(self.graph.size);
        truth.extend(self.graph.label_ids.iter().map(|label| values[label as usize]));
        truth.resize(self.graph.size, hopeful.into());
        truth
    }

    fn by_state(&mut self, hopeful: bool, mut each: impl FnMut(&mut Self, State) -> Set) -> Truth {
        let states = 0..self.graph.size as State;
        states.map(|state| if self.graph.is_expanded(state) { each(self, state) } else { hopeful.into() }).collect()
    }

    fn evaluate(&mut self, formula: &Formula, hopeful: bool) -> Result<Truth, Limit> {
        self.question.admits(self.sets.bytes())?;
        let graph = self.graph;
        Ok(match formula {
            Formula::Atom(atom) => {
                self.by_label(hopeful, |label| label.atom(self.question.atoms.start + atom).unwrap_or(hopeful))
            }
            Formula::Not(inner) => {
                self.evaluate(inner, !hopeful)?.into_iter().map(|set| self.sets.complement(set)).collect()
            }
            Formula::Or(parts) => {
                let mut truth = vec![EMPTY; graph.size];
                for part in parts {
                    let more = self.evaluate(part, hopeful)?;
                    truth.iter_mut().zip(more).for_each(|(set, more)| *set = self.sets.join(false, *set, more));
                }
                truth
            }
            Formula::Exists(ty, body) => {
                let body = self.evaluate(body, hopeful)?;
                self.by_state(hopeful, |this, state| {
                    this.sets.fold(false, graph.followers(state, *ty).map(|follower| body[follower as usize]))
                })
            }
            Formula::Paths { all, path } if let Formula::Next(inner) = &**path => {
                let inner = self.evaluate(inner, hopeful)?;
                self.fixed_point(hopeful.into(), |this, state, truth| {
                    let (event, successors) = (graph.label(state).exit().event, graph.successors.get(state));
                    let holds =
                        |&next: &State| this.sets.contains(if event { &inner[..] } else { truth }[next as usize], 0);
                    if *all { successors.iter().all(holds) } else { successors.iter().any(holds) }.into()
                })?
            }
            Formula::Paths { all, path } => {
                let until = self.until(*all, path, hopeful)?;
                let clocks = self.clocks(&until, hopeful)?;
                match self.question.reach {
                    0 => clocks,
                    _ => self.by_state(hopeful, |this, state| this.positions(&until, state, &clocks)),
                }
            }
            Formula::Until { .. } | Formula::Next(_) => unreachable!("CTL has these under `A` or `E`"),
        })
    }

    fn until(&mut self, all: bool, path: &Formula, hopeful: bool) -> Result<Until, Limit> {
        let Formula::Until { hold, from, to, goal } = path else { unreachable!("`A` and `E` take `U` or `X`") };
        Ok(Until {
            all,
            hold: hold.as_ref().map(|hold| self.evaluate(hold, hopeful)).transpose()?,
            window: self.question.window(*from, *to),
            goal: self.evaluate(goal, hopeful)?,
        })
    }

    /// The least sets that `update` leaves as they are. It reads those of a state's successors.
    /// A state that has not been looked at has `unknown`.
    fn fixed_point(
        &mut self,
        unknown: Set,
        mut update: impl FnMut(&mut Self, State, &[Set]) -> Set,
    ) -> Result<Truth, Limit> {
        let (graph, mut truth) = (self.graph, vec![EMPTY; self.graph.size]);
        truth[graph.successors.len()..].fill(unknown);
        let mut changes = |this: &mut Self, truth: &mut [Set], state: State| {
            let new = update(this, state, truth);
            std::mem::replace(&mut truth[state as usize], new) != new
        };
        let (states, mut work) = (|| (0..graph.successors.len() as State).rev(), 0);
        while work < PASSES * graph.size {
            let mut is_stable = true;
            for state in states() {
                if truth[state as usize] != FULL {
                    is_stable &= !changes(self, &mut truth, state);
                    work += 1;
                }
            }
            if is_stable {
                return Ok(truth);
            }
            work += graph.size / 8 + 1;
            self.question.admits(self.sets.bytes())?;
        }
        let taken = graph.successors.bytes() + 24 * graph.size;
        self.question.admits(taken)?;
        let predecessors = self.predecessors.take().unwrap_or_else(|| graph.successors.reversed(graph.size));
        let mut queue: VecDeque<State> = states().filter(|&state| truth[state as usize] != FULL).collect();
        // A full set cannot grow, so its state stays marked.
        let mut is_queued = vec![true; graph.size];
        for turn in 0usize.. {
            let Some(state) = queue.pop_front() else { break };
            let has_changed = changes(self, &mut truth, state);
            is_queued[state as usize] = truth[state as usize] == FULL;
            let stale = if has_changed { predecessors.get(state) } else { &[] }.iter();
            queue.extend(stale.filter(|&&state| !std::mem::replace(&mut is_queued[state as usize], true)));
            if turn.is_multiple_of(4096) {
                self.question.admits(taken + self.sets.bytes())?;
            }
        }
        self.predecessors = predecessors.into();
        Ok(truth)
    }

    fn onward(&mut self, until: &Until, state: State, clocks: &[Set]) -> Set {
        self.sets.fold(until.all, self.graph.successors.get(state).iter().map(|&next| clocks[next as usize]))
    }

    fn extent(&self, state: State) -> Interval {
        let (length, last) = self.question.extent(self.graph.label(state).exit());
        (length as i64, last as i64)
    }

    /// For each state, the times since an until began with which it is met from the state's first position on.
    fn clocks(&mut self, until: &Until, hopeful: bool) -> Result<Truth, Limit> {
        let (from, to) = until.ends();
        let unknown = if hopeful { self.sets.make(vec![(0, to)], ENDLESS) } else { EMPTY };
        self.fixed_point(unknown, |this, state, clocks| match until.parts(state) {
            (_, FULL) if until.window == Window::ALWAYS => FULL,
            (EMPTY, EMPTY) => EMPTY,
            (FULL, EMPTY) if until.window == Window::ALWAYS => this.onward(until, state, clocks),
            (hold, goal) => {
                let (onward, (length, last), sets) =
                    (this.onward(until, state, clocks), this.extent(state), &mut this.sets);
                let held = sets.intervals(hold).next().filter(|held| held.0 == 0);
                let targets = sets.within(goal, held.map_or((0, 0), |held| within_reach(held, last)));
                let mut times: Vec<_> = targets.map(|(low, high)| (from - high, to - low)).collect();
                if held.is_some_and(|held| held.1 >= last) {
                    times.extend(sets.intervals(onward).map(|(low, high)| (low - length, high - length)));
                }
                sets.make(times, ENDLESS)
            }
        })
    }

    /// The positions of a state at which an until holds.
    fn positions(&mut self, until: &Until, state: State, clocks: &[Set]) -> Set {
        let ((hold, goal), (from, to)) = (until.parts(state), until.ends());
        if until.window == Window::ALWAYS && hold | goal <= FULL {
            return clocks[state as usize];
        }
        let (onward, (length, last), sets) = (self.onward(until, state, clocks), self.extent(state), &mut self.sets);
        let mut positions: Vec<_> = sets.intervals(goal).filter(|_| from == 0).collect();
        for held in sets.intervals(hold) {
            let here = sets.within(goal, within_reach(held, last)).map(|(low, high)| (low - to, high - from));
            let later =
                sets.intervals(onward).filter(|_| held.1 >= last).map(|(low, high)| (length - high, length - low));
            positions.extend(here.chain(later).map(|(low, high)| (low.max(held.0), high.min(held.1))));
        }
        sets.make(positions, last)
    }
}
