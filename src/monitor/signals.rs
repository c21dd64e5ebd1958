//! Where a formula holds, as far as the record shows.
//!
//! The future is unknown, so there are two answers: where it surely holds, and where it still may.

use super::record::{Record, Value};
use super::shape::{Kind, Node};
use super::spans::{Position, Spans, reaching};

pub struct Signals<'a, F> {
    pub record: &'a Record<F>,
    /// Positions before this one are of no interest.
    pub from: Position,
    /// The first position that is not known yet.
    pub frontier: Position,
    /// Whether a faulted atom counts as false, and not as unknown.
    pub lenient: bool,
    pub spare: &'a mut Vec<Spans>,
}

impl<F> Signals<'_, F> {
    fn empty(&mut self) -> Spans {
        self.spare.pop().unwrap_or_default()
    }

    pub fn recycle(&mut self, mut spans: Spans) {
        spans.0.clear();
        self.spare.push(spans);
    }

    /// Where the node surely holds, or with `hopeful` where it may.
    pub fn spans(&mut self, node: &Node, id: usize, hopeful: bool) -> Spans {
        let (mut result, mut pieces) = (self.empty(), self.empty());
        let (record, rest) = (self.record, (self.from, Position::END));
        let instance = &record.instances[id];
        let mut unknown = self.frontier;
        match &node.kind {
            Kind::Atom(slot) => {
                let changes = &instance.histories[*slot].changes;
                for (index, (start, value)) in changes.iter().enumerate() {
                    if if let Value::Known(value) = value { *value } else { hopeful && !self.lenient } {
                        let end = changes.get(index + 1).map_or(self.frontier, |&(end, _)| end.min(self.frontier));
                        result.push(start.max(self.from), end);
                    }
                }
            }
            Kind::Not(inner) => {
                let inner = self.spans(inner, id, !hopeful);
                result.extend_complement(&inner, self.from);
                self.recycle(inner);
                unknown = Position::END;
            }
            Kind::Or(parts) => {
                for part in parts {
                    let part = self.spans(part, id, hopeful);
                    pieces.0.extend(&part.0);
                    self.recycle(part);
                }
                unknown = Position::END;
            }
            Kind::Exists(group, body) => {
                for &member in &instance.groups[*group].members {
                    let (life, body) = (&record.instances[member], self.spans(body, member, hopeful));
                    pieces.0.extend(body.within((life.born, life.died.min(self.frontier))));
                    self.recycle(body);
                }
            }
            Kind::Until { hold, from, to, goal } => {
                let (hold, goal) =
                    (hold.as_ref().map(|hold| self.spans(hold, id, hopeful)), self.spans(goal, id, hopeful));
                for &(start, end) in hold.as_ref().map_or(&[rest][..], |hold| &hold.0) {
                    let sources = goal.within((start, end.next())).map(|target| reaching(target, *from, *to));
                    pieces.0.extend(sources.map(|(first, last)| (first.max(start), last)));
                }
                if *from == 0.0 && hold.is_some() {
                    pieces.0.extend(&goal.0);
                }
                hold.into_iter().chain([goal]).for_each(|spans| self.recycle(spans));
                unknown = Position::END;
            }
            Kind::Next(inner) => {
                let (inner, mut start) = (self.spans(inner, id, hopeful), self.from);
                let later = &record.events[record.events.partition_point(|&event| event <= self.from)..];
                for &next in later.iter().chain(&record.halted) {
                    if inner.within((next, next.next())).next().is_some() {
                        result.push(start, next);
                    }
                    start = start.max(next);
                }
                unknown = start;
                if record.halted.is_some() {
                    inner.within((start, Position::END)).for_each(|(start, end)| result.push(start, end));
                    unknown = Position::END;
                }
                self.recycle(inner);
            }
        }
        result.extend_unordered(&mut pieces.0);
        self.recycle(pieces);
        if hopeful {
            result.push(unknown.max(self.from), Position::END);
        }
        result
    }
}
