//! Runs the step function through every outcome of one step.

use std::ops::ControlFlow;

use super::graph::{Exit, Label};
use super::{Subject, Trouble};
use crate::exec::FunctionId;
use crate::ir::{EntityId, Formula, Kind, Model};
use crate::semantics::plan::{AtomPlan, Plan, cell};
use crate::semantics::{Codec, Compiled, Snapshot, Stop, Workspace, World};

/// The entities that a formula follows at once, by their types.
struct Scope {
    types: Vec<EntityId>,
    /// The atoms that speak of just these, each with its number, its function and its cell.
    atoms: Vec<(usize, FunctionId, usize)>,
    /// The types of which one more can be followed.
    inner: Vec<EntityId>,
}

/// What is read in each state.
pub struct Reading {
    scopes: Vec<Scope>,
    pub label_words: usize,
    /// Whether a formula can tell the first state of an instant from the one before it.
    sees_arrivals: bool,
}

fn add_scopes(formula: &Formula, mut scope: usize, scopes: &mut Vec<Scope>) {
    if let Formula::Exists(ty, _) = *formula {
        let types = [&scopes[scope].types[..], &[ty]].concat();
        scope = scopes.iter().position(|known| known.types == types).unwrap_or_else(|| {
            scopes[scope].inner.push(ty);
            scopes.push(Scope { types, atoms: Vec::new(), inner: Vec::new() });
            scopes.len() - 1
        });
    }
    formula.children().into_iter().for_each(|part| add_scopes(part, scope, scopes));
}

impl Reading {
    pub fn new(model: &Model, plan: &Plan) -> Self {
        let mut scopes = vec![Scope { types: Vec::new(), atoms: Vec::new(), inner: Vec::new() }];
        for claim in model.claims() {
            let premises = claim.premises.iter().map(|(_, never)| never);
            premises.chain([&claim.formula]).for_each(|formula| add_scopes(formula, 0, &mut scopes));
        }
        let atoms = || model.properties.iter().flat_map(|property| &property.atoms);
        for (number, (atom, AtomPlan { cell, read, .. })) in atoms().zip(plan.atoms.iter().flatten()).enumerate() {
            let scope = scopes.iter_mut().find(|scope| scope.types.iter().eq(atom.bound.iter().map(|(_, ty)| ty)));
            scope.zip(*read).into_iter().for_each(|(scope, read)| scope.atoms.push((number, read, *cell)));
        }
        let sees_arrivals =
            atoms().any(|atom| atom.condition.contains(|part| matches!(part.kind, Kind::Settled | Kind::Counter(..))));
        Self { scopes, label_words: 1 + atoms().count().div_ceil(32), sees_arrivals }
    }

    pub fn follows_entities(&self) -> bool {
        self.scopes.len() > 1
    }
}

pub struct Stepper<'a> {
    pub world: World<'a>,
    pub space: Workspace,
    subject: &'a Subject<'a>,
    reading: &'a Reading,
    before: Snapshot,
    /// The key of the state that the event starts from, if time has passed first.
    advanced: Vec<u64>,
}

pub type Outcome = Result<(), Trouble>;
/// What kept one outcome of a step from adding its key to the caller's words. It is one word, for speed.
pub type Mishap = Option<Box<Trouble>>;

#[cold]
fn mishap(trouble: impl Into<Trouble>) -> Box<Trouble> {
    Box::new(trouble.into())
}

impl<'a> Stepper<'a> {
    pub fn new(subject: &'a Subject, compiled: &'a Compiled, reading: &'a Reading) -> Self {
        let world = World::new(compiled, subject.environment.clone());
        Self { world, space: Workspace::default(), subject, reading, before: Snapshot::default(), advanced: Vec::new() }
    }

    /// Goes to the first state that the trail leads to.
    pub fn start(&mut self) -> Result<(), Box<Stop>> {
        self.world.trail();
        self.world.start(0, 0, f64::INFINITY)
    }

    /// As [`Self::successors`], for the first states.
    pub fn starts(
        &mut self,
        codec: &Codec,
        keys: &mut Vec<u64>,
        mut visit: impl FnMut(&World, &mut Vec<u64>, Mishap) -> ControlFlow<()>,
    ) {
        self.world.trail().clear();
        loop {
            let outcome = self.start().map_err(Trouble::Stop).and_then(|()| {
                codec.check_constants(&self.world)?;
                Ok(codec.pack(&self.world, &mut self.space, keys)?)
            });
            if visit(&self.world, keys, outcome.err().map(mishap)).is_break() || !self.world.trail().next() {
                return;
            }
        }
    }

    fn scope(&self) -> &'a Scope {
        match &self.reading.scopes[..] {
            [only] => only,
            scopes => (scopes.iter().find(|scope| self.world.followed().eq(scope.types.iter().copied())))
                .expect("only scopes are followed"),
        }
    }

    /// Adds the state's label to `labels`, all but its exit.
    #[inline(always)]
    pub fn label(&mut self, labels: &mut Vec<u64>) {
        let start = labels.len();
        labels.extend((0..self.reading.label_words).map(|_| 0));
        self.world.note_rest();
        for &(atom, function, address) in &self.scope().atoms {
            let (reading, (word, shift)) = (self.read(function, address), Label::place(atom));
            let bits = if reading >> cell::FAULT_SHIFT == 0 { reading & Label::HOLDS } else { Label::FAULTED };
            labels[start + word] |= bits << shift;
        }
    }

    #[inline(always)]
    fn read(&mut self, function: FunctionId, address: usize) -> u64 {
        self.world.run(function, 0);
        self.world.words()[address + cell::READING]
    }

    /// The fault of one of these atoms here.
    pub fn atom_fault(&mut self, atoms: &std::ops::Range<usize>) -> Option<Stop> {
        let scope = self.scope();
        self.world.note_rest();
        for &(_, function, address) in scope.atoms.iter().filter(|(atom, ..)| atoms.contains(atom)) {
            if let status @ 1.. = self.read(function, address) >> cell::FAULT_SHIFT {
                return Some(self.world.failure(status, self.world.fault_details()));
            }
        }
        None
    }

    /// Adds the keys of this state with one more entity followed, and calls `visit` with the type of each.
    pub fn followers(
        &mut self,
        codec: &Codec,
        keys: &mut Vec<u64>,
        mut visit: impl FnMut(&[u64], EntityId),
    ) -> Outcome {
        let scope = self.scope();
        let place = self.world.plan.bindings + scope.types.len();
        for &ty in &scope.inner {
            for entity in self.world.members(ty).collect::<Vec<_>>() {
                self.world.memory().set_link(place, entity);
                codec.pack(&self.world, &mut self.space, keys)?;
                visit(keys, ty);
            }
            self.world.memory()[place] = 0;
        }
        Ok(())
    }

    /// Lets time pass up to the next event, unless something on the way needs a state of its own.
    #[inline(always)]
    pub fn approach(&mut self, codec: &Codec) -> Result<Exit, Trouble> {
        let world = &mut self.world;
        let (next, awaits_time) = (world.next_time(), world.awaits_time());
        let mut exit = Exit { delay: 0, event: world.has_candidate(), halts: next == f64::INFINITY, awaits_time };
        if exit.halts || exit.event {
            return Ok(Exit { event: true, ..exit });
        }
        exit.delay = codec.scale.ticks(next - world.time(), next)?;
        if !self.reading.sees_arrivals {
            let has_channels = !self.subject.model.channels.is_empty();
            if has_channels {
                world.save(&mut self.before);
            }
            world.trail().clear();
            exit.event = world.step_slowly(next).is_ok() && world.trail().made() == 0 && world.has_candidate();
            if !exit.event {
                world.restore(&self.before);
            }
        }
        Ok(exit)
    }

    /// Leaves the state with this key by the exit that [`Self::approach`] gave, in every way.
    /// If `visit` breaks off, the world stays in that successor.
    #[inline(always)]
    pub fn successors(
        &mut self,
        codec: &Codec,
        key: &[u64],
        exit: Exit,
        keys: &mut Vec<u64>,
        mut visit: impl FnMut(&World, &mut Vec<u64>, Mishap) -> ControlFlow<()>,
    ) {
        let Self { world, space, before, advanced, .. } = self;
        if exit.halts {
            keys.extend_from_slice(key);
            _ = visit(world, keys, None);
            return;
        }
        let mut patchable = exit.event.then_some(key);
        if exit.event && exit.delay > 0 {
            advanced.clear();
            patchable = codec.pack(world, space, advanced).ok().map(|()| &advanced[..]);
        }
        let next = world.next_time();
        world.save(before);
        world.trail().clear();
        loop {
            let outcome = match (world.step_slowly(next), patchable) {
                (Ok(()), Some(before)) => codec.pack_event(world, space, before, keys).err().map(mishap),
                (Ok(()), None) => codec.pack(world, space, keys).err().map(mishap),
                (Err(stop), _) => Some(mishap(Trouble::Stop(stop))),
            };
            if visit(world, keys, outcome).is_break() || !world.trail().next() {
                return;
            }
            world.undo(before);
        }
    }
}
