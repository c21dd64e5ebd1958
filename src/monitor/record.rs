//! What the monitor keeps of a trace: the recent history of each atom, for each choice of quantified entities.

use smallvec::SmallVec;

use super::shape::{Kind, Node, Shape};
use super::spans::Position;
use super::{Decision, Reading};

#[derive(Clone)]
pub enum Value<F> {
    Known(bool),
    Faulted(F),
}

/// An atom's values, each from its position on.
#[derive(Clone)]
pub struct History<F> {
    pub changes: SmallVec<[(Position, Value<F>); 3]>,
    /// Whether anything still depends on it.
    pub open: bool,
}

/// The instances of an inner scope.
#[derive(Clone, Default)]
pub struct Group {
    pub members: Vec<usize>,
    /// Whether newborn entities still matter.
    pub open: bool,
}

/// How far a node that is judged at one position has come.
#[derive(Clone, Copy)]
pub enum State {
    Fresh,
    /// For `U`, the first position that could still matter. For `X`, the position that it leads to.
    Reached(Position),
    Decided(Decision),
}

#[derive(Clone)]
pub struct Instance<F> {
    pub scope: usize,
    pub parent: usize,
    pub entity: usize,
    pub born: Position,
    pub died: Position,
    /// Kept in place, since following a pointer in a large population means waiting for memory.
    pub histories: SmallVec<[History<F>; 2]>,
    pub groups: Vec<Group>,
    pub states: Vec<State>,
    /// Its index among the instances of its scope.
    index: usize,
}

#[derive(Clone, Default)]
pub struct Pool {
    pub used: Vec<usize>,
    free: Vec<usize>,
}

#[derive(Clone)]
pub struct Record<F> {
    /// The first is the whole formula's.
    pub instances: Vec<Instance<F>>,
    /// By scope.
    pub pools: Vec<Pool>,
    /// By entity: the instances whose innermost name stands for it.
    pub by_entity: Vec<SmallVec<[usize; 2]>>,
    /// The entities that have lost their last instance.
    pub released: Vec<usize>,
    /// The position after each event.
    pub events: Vec<Position>,
    /// The position from which no event follows.
    pub halted: Option<Position>,
    pub has_faults: bool,
    /// Changes since the formula was last judged.
    pub unjudged: usize,
    /// Changes, events and instances that are kept.
    pub size: usize,
}

impl<F: Clone> Record<F> {
    pub fn new(shape: &Shape) -> Self {
        Self {
            instances: Vec::new(),
            pools: shape.scopes.iter().map(|_| Pool::default()).collect(),
            by_entity: Vec::new(),
            released: Vec::new(),
            events: Vec::new(),
            halted: None,
            has_faults: false,
            unjudged: 0,
            size: 0,
        }
    }

    pub fn reset(&mut self, shape: &Shape) {
        for pool in &mut self.pools {
            for id in pool.used.drain(..) {
                self.by_entity.get_mut(self.instances[id].entity).into_iter().for_each(SmallVec::clear);
                pool.free.push(id);
            }
        }
        self.released.clear();
        self.events.clear();
        (self.halted, self.has_faults, self.unjudged, self.size) = (None, false, 0, 0);
        self.create(shape, 0, 0, usize::MAX, Position::START);
    }

    pub fn create(&mut self, shape: &Shape, scope: usize, parent: usize, entity: usize, born: Position) -> usize {
        let (layout, pool) = (&shape.scopes[scope], &mut self.pools[scope]);
        let id = pool.free.pop().unwrap_or_else(|| {
            self.instances.push(Instance {
                scope,
                parent,
                entity,
                born,
                died: born,
                histories: layout.atoms.iter().map(|_| History { changes: SmallVec::new(), open: true }).collect(),
                groups: layout.inner.iter().map(|_| Group::default()).collect(),
                states: vec![State::Fresh; layout.states],
                index: 0,
            });
            self.instances.len() - 1
        });
        let instance = &mut self.instances[id];
        (instance.parent, instance.entity, instance.born, instance.died, instance.index) =
            (parent, entity, born, Position::END, pool.used.len());
        pool.used.push(id);
        instance.states.fill(State::Fresh);
        for history in &mut instance.histories {
            history.changes.clear();
            history.open = true;
        }
        for group in &mut instance.groups {
            group.members.clear();
            group.open = true;
        }
        if scope != 0 {
            self.instances[parent].groups[layout.parent.1].members.push(id);
            self.by_entity.resize_with(self.by_entity.len().max(entity + 1), SmallVec::new);
            self.by_entity[entity].push(id);
            self.note_change();
        }
        id
    }

    pub fn note_change(&mut self) {
        self.unjudged += 1;
        self.size += 1;
    }

    pub fn write(&mut self, id: usize, slot: usize, position: Position, reading: Reading<F>) {
        let history = &mut self.instances[id].histories[slot];
        if !history.open {
            return;
        }
        // What was to follow this instant no longer does.
        while history.changes.last().is_some_and(|(start, _)| *start >= position) {
            history.changes.pop();
            self.size -= 1;
            self.unjudged += 1;
        }
        let (at, after) = match reading {
            Reading::Known { at, after } => (Value::Known(at), Value::Known(after)),
            Reading::Faulted(fault) => (Value::Faulted(fault.clone()), Value::Faulted(fault)),
        };
        self.has_faults |= matches!(at, Value::Faulted(_));
        for (start, value) in [(position, at), (Position::after(position.time), after)] {
            match (history.changes.last(), &value) {
                (Some((_, Value::Known(old))), Value::Known(new)) if old == new => {}
                (Some((_, Value::Faulted(_))), Value::Faulted(_)) => {}
                _ => {
                    history.changes.push((start, value));
                    (self.size, self.unjudged) = (self.size + 1, self.unjudged + 1);
                }
            }
        }
    }

    /// Forgets what lies before `from` under a node; with [`Position::END`], for good.
    pub fn trim(&mut self, node: &Node, id: usize, from: Position) {
        let open = from.time < f64::INFINITY;
        match &node.kind {
            Kind::Atom(slot) => {
                let history = &mut self.instances[id].histories[*slot];
                let passed =
                    history.changes.partition_point(|&(start, _)| start <= from).saturating_sub(usize::from(open));
                if passed > 0 {
                    history.changes.drain(..passed);
                }
                history.open &= open;
                self.size -= passed;
            }
            Kind::Exists(group, body) => {
                self.instances[id].groups[*group].open &= open;
                self.retain_members(id, *group, body, |this, member| {
                    let matters = this.instances[member].died > from;
                    if matters {
                        this.trim(body, member, from);
                    }
                    matters
                });
            }
            kind => kind.children().for_each(|child| self.trim(child, id, from)),
        }
    }

    pub fn retain_members(
        &mut self,
        id: usize,
        group: usize,
        body: &Node,
        mut keep: impl FnMut(&mut Self, usize) -> bool,
    ) {
        let mut members = std::mem::take(&mut self.instances[id].groups[group].members);
        members.retain(|&member| {
            let kept = keep(self, member);
            if !kept {
                self.trim(body, member, Position::END);
                self.retire(member);
            }
            kept
        });
        self.instances[id].groups[group].members = members;
    }

    fn retire(&mut self, id: usize) {
        let Instance { scope, entity, index, .. } = self.instances[id];
        let pool = &mut self.pools[scope];
        pool.used.swap_remove(index);
        pool.used.get(index).into_iter().for_each(|&moved| self.instances[moved].index = index);
        pool.free.push(id);
        self.by_entity[entity].retain(|other| *other != id);
        self.released.extend(self.by_entity[entity].is_empty().then_some(entity));
        self.size -= 1;
    }

    /// The earliest fault that is still kept.
    pub fn first_fault(&self) -> Option<F> {
        let histories = self.pools.iter().flat_map(|pool| &pool.used).flat_map(|&id| &self.instances[id].histories);
        let faults = histories.flat_map(|history| &history.changes).filter_map(|(start, value)| match value {
            Value::Faulted(fault) => Some((start.time, fault)),
            Value::Known(_) => None,
        });
        faults.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, fault)| fault.clone())
    }
}
