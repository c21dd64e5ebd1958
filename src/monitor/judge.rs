//! Judges the outer part of a formula, which matters at one position only.
//!
//! Each `U` there keeps a cursor: the first position that could still change its answer. What lies before the cursor
//! is forgotten, so memory follows the inner bounds and not the horizon.

use super::Decision;
use super::record::{Record, State};
use super::shape::{Kind, Node};
use super::signals::Signals;
use super::spans::{Position, Spans};

pub struct Judge<'a, F> {
    pub record: &'a mut Record<F>,
    pub spare: &'a mut Vec<Spans>,
    /// The first position that is not known yet.
    pub frontier: Position,
    /// A trial in which faulted atoms count as false. It changes nothing.
    pub lenient: bool,
    /// The next time at which a bound opens or closes.
    pub deadline: f64,
    /// The earliest cursor.
    pub needed_from: Position,
}

/// Gathers the decisions of a disjunction's parts.
struct Any {
    witness: Option<f64>,
    last_refusal: f64,
    pending: bool,
}

impl Any {
    fn add(&mut self, decision: Option<Decision>) {
        match decision {
            Some(Decision { holds: true, time }) => {
                self.witness = Some(self.witness.map_or(time, |first| first.min(time)))
            }
            Some(Decision { holds: false, time }) => self.last_refusal = self.last_refusal.max(time),
            None => self.pending = true,
        }
    }

    fn decision(&self) -> Option<Decision> {
        let refusal = (!self.pending).then_some(Decision { holds: false, time: self.last_refusal });
        self.witness.map(|time| Decision { holds: true, time }).or(refusal)
    }
}

impl<F: Clone> Judge<'_, F> {
    fn set(&mut self, node: &Node, id: usize, state: State) {
        if !self.lenient {
            self.record.instances[id].states[node.state] = state;
        }
    }

    fn trim(&mut self, node: &Node, id: usize, from: Position) {
        if !self.lenient {
            self.record.trim(node, id, from);
        }
    }

    fn signals(&mut self, from: Position) -> Signals<'_, F> {
        Signals { record: self.record, from, frontier: self.frontier, lenient: self.lenient, spare: self.spare }
    }

    /// What `read` finds in where the node surely holds, and in where it may.
    fn bracket<T>(&mut self, node: &Node, id: usize, from: Position, read: impl Fn(&Spans) -> T) -> [T; 2] {
        [false, true].map(|hopeful| self.look(node, id, from, hopeful, &read))
    }

    fn look<T>(&mut self, node: &Node, id: usize, from: Position, hopeful: bool, read: impl Fn(&Spans) -> T) -> T {
        let mut signals = self.signals(from);
        let spans = signals.spans(node, id, hopeful);
        let found = read(&spans);
        signals.recycle(spans);
        found
    }

    pub fn decide(&mut self, node: &Node, id: usize, at: Position) -> Option<Decision> {
        let reached = match self.record.instances[id].states[node.state] {
            State::Decided(decision) => return Some(decision),
            State::Reached(position) => Some(position),
            State::Fresh => None,
        };
        let mut any = Any { witness: None, last_refusal: reached.unwrap_or(at).time, pending: false };
        let decision = match &node.kind {
            Kind::Atom(_) => {
                let [sure, possible] = self.bracket(node, id, at, |spans| spans.run_from(at) > at);
                (sure == possible).then_some(Decision { holds: sure, time: at.time })
            }
            Kind::Not(inner) => {
                self.decide(inner, id, at).map(|decision| Decision { holds: !decision.holds, ..decision })
            }
            Kind::Or(parts) => {
                parts.iter().for_each(|part| any.add(self.decide(part, id, at)));
                any.decision()
            }
            Kind::Exists(group, body) => {
                for index in 0..self.record.instances[id].groups[*group].members.len() {
                    let member = self.record.instances[id].groups[*group].members[index];
                    let life = &self.record.instances[member];
                    if life.born <= at && at < life.died {
                        any.add(self.decide(body, member, at));
                    }
                }
                if !self.lenient {
                    self.record.instances[id].groups[*group].open = false;
                    self.record.retain_members(id, *group, body, |record, member| {
                        let member = &record.instances[member];
                        member.born <= at && at < member.died && !matches!(member.states[body.state], State::Decided(_))
                    });
                    self.set(node, id, State::Reached(Position::at(any.last_refusal, 0)));
                }
                any.decision()
            }
            Kind::Next(inner) => {
                let event = self.record.events.iter().copied().find(|&event| event > at);
                let next = reached.or(event).or(self.record.halted.map(|halted| halted.max(at)));
                match next {
                    Some(next) => self.set(node, id, State::Reached(next)),
                    None => self.trim(node, id, self.frontier),
                }
                self.decide(inner, id, next?)
            }
            Kind::Until { .. } => self.until(node, id, at, reached),
        }?;
        self.set(node, id, State::Decided(decision));
        if !matches!(node.kind, Kind::Not(_)) {
            self.trim(node, id, Position::END);
        }
        Some(decision)
    }

    fn until(&mut self, node: &Node, id: usize, at: Position, cursor: Option<Position>) -> Option<Decision> {
        let Kind::Until { hold, from, to, goal } = &node.kind else { unreachable!("only called for `U`") };
        let window = (if *from == 0.0 { at } else { at.moved(*from, false) }, at.moved(*to, true));
        let mut cursor = cursor.unwrap_or(if hold.is_some() { at } else { window.0 });
        if cursor < self.frontier {
            let first = |spans: &Spans| spans.within(window).next().map_or(Position::END, |(start, _)| start);
            let possible_goal = self.look(goal, id, cursor, true, first);
            let sure_goal =
                if possible_goal < self.frontier { self.look(goal, id, cursor, false, first) } else { Position::END };
            let [sure_hold, possible_hold] = hold
                .as_ref()
                .map_or([Position::END; 2], |hold| self.bracket(hold, id, cursor, |spans| spans.run_from(cursor)));
            // A fault counts unless the answer was settled before it, so nothing may be skipped once there is one.
            let may_skip = !self.record.has_faults;
            if sure_goal < sure_hold.next() && (may_skip || sure_goal == possible_goal) {
                return Some(Decision { holds: true, time: sure_goal.time });
            }
            let end = possible_hold.min(window.1);
            if possible_goal >= possible_hold.next() && (may_skip || sure_hold >= end) {
                return Some(Decision { holds: false, time: end.time });
            }
            cursor = possible_goal.min(sure_hold);
            self.set(node, id, State::Reached(cursor));
        }
        let kept = cursor.min(self.frontier);
        self.trim(node, id, kept);
        self.needed_from = self.needed_from.min(kept);
        let marks = [window.0.time, window.1.time, at.time + node.reach];
        let is_ahead = |&time: &f64| Position::START.moved(time, true) > self.frontier;
        self.deadline =
            marks[usize::from(*from == 0.0)..].iter().copied().filter(is_ahead).fold(self.deadline, f64::min);
        None
    }
}
