//! The behaviour that shows why a CTL formula holds or fails, as far as one behaviour can.

use foldhash::HashSet;

use super::sets::ENDLESS;
use super::{Ctl, Until, within_reach};
use crate::explore::Limit;
use crate::explore::graph::{Path, State, shortest_way};
use crate::ir::Formula;

/// Whether some behaviour can show that the formula has this value.
fn has_evidence(formula: &Formula, value: bool) -> bool {
    match formula {
        Formula::Paths { all, .. } => *all != value,
        Formula::Not(inner) => has_evidence(inner, !value),
        _ => formula.children().into_iter().any(|part| has_evidence(part, value)),
    }
}

/// Whether one behaviour shows all that any can of a formula's value, unlike with `(EF a) && (EF b)`.
pub fn has_witness(formula: &Formula, value: bool) -> bool {
    match formula {
        Formula::Not(inner) => has_witness(inner, !value),
        Formula::Or(parts) if !value => {
            let mut shown = parts.iter().filter(|part| has_evidence(part, value));
            shown.next().is_some_and(|only| has_witness(only, value)) && shown.next().is_none()
        }
        Formula::Exists(..) if !value => false,
        _ => has_evidence(formula, value),
    }
}

/// What becomes of an until within one state.
enum Course {
    /// At this position.
    Met(i64),
    Failed,
    /// With this reading of its clock.
    Goes(i64),
}

/// A state, the position in it, and the clock there.
type Stage = (State, i64, i64);

struct Explanation {
    states: Vec<State>,
    returns_to: Option<usize>,
    /// The position within the last state.
    position: i64,
    branches: bool,
}

impl Explanation {
    fn state(&self) -> State {
        self.states[self.states.len() - 1]
    }
}

impl Ctl<'_> {
    pub fn explain(&mut self, formula: &Formula, value: bool, hopeful: bool, start: State) -> Result<Path, Limit> {
        let mut shown = Explanation { states: vec![start], returns_to: None, position: 0, branches: false };
        self.extend(formula, value, hopeful, &mut shown)?;
        Ok(Path { branches: shown.branches, ..self.graph.plain_path(&shown.states, shown.returns_to) })
    }

    /// Goes on from a position at which the formula has this value.
    fn extend(&mut self, formula: &Formula, value: bool, hopeful: bool, shown: &mut Explanation) -> Result<(), Limit> {
        let (graph, state) = (self.graph, shown.state());
        match formula {
            _ if !has_evidence(formula, value) => {
                shown.branches = formula.parts().iter().any(|part| matches!(part, Formula::Paths { .. }))
            }
            Formula::Not(inner) => self.extend(inner, !value, !hopeful, shown)?,
            Formula::Or(parts) => {
                for part in parts.iter().rev().filter(|part| has_evidence(part, value)) {
                    let set = self.evaluate(part, hopeful)?[state as usize];
                    if self.sets.contains(set, shown.position) == value {
                        return self.extend(part, value, hopeful, shown);
                    }
                }
            }
            Formula::Exists(ty, body) if value => {
                let truth = self.evaluate(body, hopeful)?;
                let holds = |follower: &State| self.sets.contains(truth[*follower as usize], shown.position);
                shown.states.extend(graph.followers(state, *ty).find(holds));
                self.extend(body, value, hopeful, shown)?;
            }
            Formula::Paths { path, .. } if let Formula::Next(inner) = &**path => {
                let truths = [self.evaluate(formula, hopeful)?, self.evaluate(inner, hopeful)?];
                let mut event = false;
                while !event {
                    event = graph.label(shown.state()).exit().event;
                    let fits =
                        |next: &&State| self.sets.contains(truths[usize::from(event)][**next as usize], 0) == value;
                    let next =
                        graph.successors.get(shown.state()).iter().find(fits).expect("a successor gave the value");
                    shown.states.push(*next);
                }
                shown.position = 0;
                self.extend(inner, value, hopeful, shown)?;
            }
            Formula::Paths { all, path } => {
                let until = self.until(*all, path, hopeful)?;
                self.follow(&until, value, hopeful, shown)?;
                if let (Formula::Until { goal, .. }, true) = (&**path, value) {
                    self.extend(goal, value, hopeful, shown)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn course(&self, until: &Until, (state, position, clock): Stage) -> Course {
        let ((hold, goal), (from, to), (length, last)) = (until.parts(state), until.ends(), self.extent(state));
        let held = self.sets.within(hold, (position, ENDLESS)).next().filter(|held| held.0 == position);
        let (first, end) = held.map_or((position, position), |held| within_reach(held, last));
        let later = clock + length - position;
        match self.sets.within(goal, (first + 0.max(from - clock), end.min(first + to - clock))).next() {
            Some((position, _)) => Course::Met(position),
            None if held.is_none_or(|held| held.1 < last) || later > to => Course::Failed,
            None => Course::Goes(if to == ENDLESS { later.min(from) } else { later }),
        }
    }

    /// Goes the shortest way to where the until is met, or to where it fails, or else round a loop.
    fn follow(&mut self, until: &Until, value: bool, hopeful: bool, shown: &mut Explanation) -> Result<(), Limit> {
        let clocks = self.clocks(until, hopeful)?;
        let successors = |stage: Stage, is_end: &dyn Fn(Stage) -> bool| {
            let Course::Goes(clock) = self.course(until, stage) else { return Vec::new() };
            let fits = |next: &&State| self.sets.contains(clocks[**next as usize], clock) == value;
            let stages = self.graph.successors.get(stage.0).iter().filter(fits).map(|&next| (next, 0, clock));
            stages.map(|stage| (stage, is_end(stage))).collect()
        };
        let way = |from: Stage, is_end: &dyn Fn(Stage) -> bool| shortest_way(from, |stage| successors(stage, is_end));
        let (start, is_decided) =
            ((shown.state(), shown.position, 0), |stage| !matches!(self.course(until, stage), Course::Goes(_)));
        let mut stages = vec![start];
        if let Some(rest) = if is_decided(start) { Some(Vec::new()) } else { way(start, &is_decided) } {
            stages.extend(rest);
        } else {
            let (mut seen, mut looped) = (HashSet::default(), start);
            while seen.insert(looped) {
                looped = successors(looped, &|_| false)[0].0;
            }
            let way_there = |from| way(from, &|stage| stage == looped).expect("it was reached");
            stages.extend(if looped == start { Vec::new() } else { way_there(start) });
            shown.returns_to = Some(shown.states.len() + stages.len() - 2);
            stages.extend(way_there(looped));
        }
        shown.states.extend(stages[1..].iter().map(|stage| stage.0));
        if let Course::Met(position) = self.course(until, stages[stages.len() - 1]) {
            shown.position = position;
        }
        Ok(())
    }
}
