//! Follows a flag, a mode or a counter back to the code that changes it.
//!
//! `F pump is Broken` has no threshold to approach, but the guards on the way to `goto Broken` have.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::{after, aggregate, constant, least, squashed, total};
use super::distance::{Deriver, connective, oriented};
use super::leaps::places;
use super::names::Names;
use super::need::Need;
use crate::diag::Span;
use crate::ir::{self, Binary, Comparison, EntityId, Expr, Fold, Iteration, Kind, ModeId, Model, Source, Type, Unary};
use crate::ir::{VarId, WORLD};

/// A distance is read after every event, so it must stay short.
const MOST_DEPTH: usize = 2;
/// Beyond that depth, this many flags that must be raised are followed in all, as along the places of a net.
const MOST_FLAGS: usize = 128;
const MOST_CAUSES: usize = 48;

/// A variable of an entity type, or without one its mode.
pub type Place = (EntityId, Option<VarId>);
pub type Condition<'a> = (&'a Expr, bool);

/// An assignment or a `goto`, and what must hold for it to run.
pub struct Cause<'a> {
    pub place: Place,
    pub value: Change<'a>,
    /// The entity type whose code it is.
    actor: EntityId,
    pub mode: Option<ModeId>,
    pub conditions: Vec<Condition<'a>>,
    /// The rate or the delay of its trigger.
    pub pace: Option<&'a Expr>,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    To(i64),
    /// Whether it adds to the old value, and does not take from it.
    Step(bool),
    Other(&'a Expr),
}

pub fn literal(expr: &Expr) -> Option<i64> {
    match &expr.kind {
        Kind::Int(value) => Some(*value),
        Kind::Setting(bits) if expr.ty != Type::Real => Some(*bits as i64),
        Kind::Narrow(inner) => literal(inner),
        _ => None,
    }
}

fn change<'a>(target: &Expr, value: &'a Expr) -> Change<'a> {
    match &value.kind {
        _ if let Some(value) = literal(value) => Change::To(value),
        Kind::Narrow(inner) => change(target, inner),
        Kind::Binary(operator @ (Binary::Add | Binary::Subtract), old, amount)
            if let Some(amount) = literal(amount).filter(|_| old.field() == target.field()) =>
        {
            Change::Step((*operator == Binary::Add) == (amount > 0))
        }
        _ => Change::Other(value),
    }
}

/// Adds the parts of a conjunction.
fn push_parts<'a>(parts: &mut Vec<Condition<'a>>, (condition, wanted): Condition<'a>) {
    match (&condition.kind, connective(condition, wanted)) {
        (Kind::Unary(Unary::Not, inner), _) => push_parts(parts, (inner, !wanted)),
        (_, Some((false, sides))) => sides.into_iter().for_each(|side| push_parts(parts, side)),
        _ => parts.push((condition, wanted)),
    }
}

struct Collector<'a> {
    model: &'a Model,
    names: &'a Names<'a>,
    found: Vec<Cause<'a>>,
    actor: EntityId,
    mode: Option<ModeId>,
    conditions: Vec<Condition<'a>>,
    pace: Option<&'a Expr>,
}

impl<'a> Collector<'a> {
    /// Leaves out what cannot be read between events: draws, and most locals of a block.
    fn assuming(&mut self, conditions: impl IntoIterator<Item = Condition<'a>>, body: impl FnOnce(&mut Self)) {
        let (known, mut parts) = (self.conditions.len(), Vec::new());
        conditions.into_iter().for_each(|condition| push_parts(&mut parts, condition));
        let this = self.model.entities[self.actor].this;
        self.conditions.extend(parts.into_iter().filter(|(part, _)| self.names.is_readable(part, this)));
        body(self);
        self.conditions.truncate(known);
    }

    fn add(&mut self, place: Place, value: Change<'a>, span: Span) {
        let Self { actor, mode, pace, .. } = *self;
        self.found.push(Cause { place, value, actor, mode, conditions: self.conditions.clone(), pace, span });
    }

    fn assignment(&mut self, target: &Expr, value: &'a Expr, span: Span) {
        if let Kind::Field(_, entity, var) = target.kind {
            self.add((entity, Some(var)), change(target, value), span);
        }
    }

    fn code(&mut self, code: &'a Expr) {
        match &code.kind {
            Kind::If(test, then, otherwise) => {
                for (branch, holds) in [(then, true), (otherwise, false)] {
                    self.assuming([(&**test, holds)], |this| this.code(branch));
                }
            }
            Kind::Assign(target, value) => self.assignment(target, value, code.span),
            Kind::Goto(mode) => self.add((self.actor, None), Change::To(*mode as i64), code.span),
            _ => code.children().into_iter().for_each(|child| self.code(child)),
        }
    }
}

/// Every change that an event can make to a mode or a plain variable.
pub fn collect<'a>(model: &'a Model, names: &'a Names<'a>) -> Vec<Cause<'a>> {
    let mut collector =
        Collector { model, names, found: Vec::new(), actor: WORLD, mode: None, conditions: Vec::new(), pace: None };
    for command in model.chain.iter().flat_map(|chain| &chain.commands) {
        collector.assuming(command.guard.iter().map(|guard| (guard, true)), |this| {
            command.updates().for_each(|update| this.assignment(&update.target, &update.value, command.span));
        });
    }
    for (id, entity) in model.entities.iter().enumerate() {
        collector.actor = id;
        for trigger in &entity.triggers {
            let (guard, pace) = match &trigger.cause {
                ir::Cause::When(guard) | ir::Cause::HeldFor { condition: guard, .. } => (Some(guard), None),
                ir::Cause::On { guard, .. } => (guard.as_ref(), None),
                ir::Cause::After(pace) | ir::Cause::Every(pace) | ir::Cause::Rate(pace) => (None, Some(pace)),
            };
            (collector.mode, collector.pace) = (trigger.mode, pace);
            collector.assuming(guard.map(|guard| (guard, true)), |this| this.code(&trigger.body));
        }
        for (mode, enter) in entity.modes.iter().enumerate().filter_map(|(id, mode)| Some((id, mode.enter.as_ref()?))) {
            (collector.mode, collector.pace) = (Some(mode), None);
            collector.code(enter);
        }
    }
    let is_possible =
        |cause: &Cause| cause.conditions.iter().all(|(part, wanted)| literal(part) != Some((!wanted).into()));
    collector.found.into_iter().filter(is_possible).collect()
}

/// A condition that compares one entity's mode or variable with a constant.
pub struct Test<'a> {
    owner: &'a Expr,
    place: Place,
    comparison: Comparison,
    value: i64,
}

impl<'a> Test<'a> {
    pub fn of((condition, wanted): Condition<'a>) -> Option<Self> {
        let variable = |expr: &'a Expr| match &expr.kind {
            Kind::Field(owner, entity, var) => Some((&**owner, (*entity, Some(*var)))),
            _ => None,
        };
        let ((owner, place), comparison, value) = match &condition.kind {
            Kind::Is(owner, entity, mode) => ((&**owner, (*entity, None)), Comparison::Equal, *mode as i64),
            Kind::Compare(comparison, left, right) => (variable(left)?, *comparison, literal(right)?),
            _ => (variable(condition)?, Comparison::NotEqual, 0),
        };
        Some(Self { owner, place, comparison: if wanted { comparison } else { comparison.negated() }, value })
    }

    /// Equal for tests that say the same.
    pub fn key(&self) -> (Option<(usize, usize)>, Place, u8, i64) {
        (self.owner.known_instance(), self.place, self.comparison as u8, self.value)
    }

    fn passes(&self, value: i64) -> bool {
        self.comparison.holds(value.cmp(&self.value))
    }

    fn is_at(&self, value: i64, model: &Model) -> Expr {
        let (owner, span) = (Box::new(self.owner.clone()), Span::default());
        match self.place {
            (entity, None) => Expr::new(Kind::Is(owner, entity, value as usize), Type::Bool, span),
            (entity, Some(var)) => {
                let ty = &model.entities[entity].vars[var].ty;
                let sides = [Kind::Field(owner, entity, var), Kind::Int(value)];
                let [field, value] = sides.map(|kind| Expr::new(kind, ty.clone(), span));
                Expr::compare(Comparison::Equal, field, value, span)
            }
        }
    }
}

/// A change of a place to one value.
struct Edge<'a> {
    cause: &'a Cause<'a>,
    from: BTreeSet<i64>,
    to: i64,
    /// What must hold besides the old value.
    guards: Vec<Condition<'a>>,
}

impl<'a> Deriver<'a> {
    fn causes_of(&self, place: Place) -> Option<Vec<&'a Cause<'a>>> {
        let is_derived = |var| self.model.chain.as_ref().is_some_and(|chain| chain.derived.contains_key(&var));
        let causes: Vec<_> = self.causes.iter().filter(|cause| cause.place == place).collect();
        (causes.len() <= MOST_CAUSES && !place.1.is_some_and(is_derived)).then_some(causes)
    }

    /// The ways between the values of a place, if it only ever takes constants.
    fn edges(&self, test: &Test) -> Option<Vec<Edge<'a>>> {
        let mut edges = Vec::new();
        for cause in self.causes_of(test.place)? {
            let mut add = |to, guard: Option<Condition<'a>>| {
                let mut guards = cause.conditions.clone();
                guard.into_iter().for_each(|guard| push_parts(&mut guards, guard));
                edges.push(Edge { cause, from: BTreeSet::new(), to, guards });
            };
            match cause.value {
                Change::To(value) => add(value, None),
                Change::Other(value) if value.ty == Type::Bool => {
                    let this = self.model.entities[cause.actor].this;
                    let value = Some(value).filter(|value| self.names.is_readable(value, this));
                    [false, true].into_iter().for_each(|to| add(to.into(), value.map(|value| (value, to))));
                }
                _ => return None,
            }
        }
        let own = |actor: EntityId, guard: Condition<'a>| {
            let is_own = |owner: &Expr| {
                test.place.0 == WORLD || matches!(owner.kind, Kind::Local(it) if it == self.model.entities[actor].this)
            };
            Test::of(guard).filter(|other| other.place == test.place && is_own(other.owner))
        };
        let tested = edges.iter().flat_map(|edge| edge.guards.iter().filter_map(|&guard| own(edge.cause.actor, guard)));
        let values: BTreeSet<i64> = tested.map(|it| it.value).chain(edges.iter().map(|it| it.to)).chain([0]).collect();
        for Edge { cause, from, guards, .. } in &mut edges {
            let mode = cause.mode.filter(|_| test.place.1.is_none());
            *from = values.iter().copied().filter(|&value| mode.is_none_or(|mode| mode as i64 == value)).collect();
            guards.retain(|&guard| own(cause.actor, guard).map(|it| from.retain(|&value| it.passes(value))).is_none());
            from.retain(|&value| !test.passes(value));
        }
        edges.retain(|edge| !edge.from.is_empty());
        Some(edges)
    }

    /// What a cause needs for the entity `owner`, given the conditions that are left of it.
    fn needs(&mut self, cause: &Cause, conditions: &[Condition], owner: &Expr) -> Need {
        let (actor, this) = (cause.actor, self.model.entities[cause.actor].this);
        let is_named = actor == cause.place.0 && matches!(owner.kind, Kind::Local(local) if local == this);
        if !is_named && actor != WORLD && self.bound.contains(&actor) {
            return Need::NOTHING;
        }
        let itself = Expr::new(Kind::Local(this), Type::Entity(actor), cause.span);
        let mode = cause.mode.filter(|_| cause.place.1.is_some());
        let mode = mode.map(|mode| Expr::new(Kind::Is(Box::new(itself), actor, mode), Type::Bool, cause.span));
        self.bound.push(actor);
        self.depth += 1;
        let conditions = mode.iter().map(|mode| (mode, true)).chain(conditions.iter().copied());
        let parts: Vec<_> = conditions.map(|(condition, wanted)| self.condition(condition, wanted)).collect();
        self.depth -= 1;
        self.bound.pop();
        if is_named || parts.is_empty() {
            Need::All(parts)
        } else if actor == cause.place.0 || actor == WORLD {
            let owner = if actor == WORLD { Expr::world(cause.span) } else { owner.clone() };
            let setup = [Expr::bind(this, owner)];
            Need::All(parts).inside(&|value| after(&setup, value))
        } else {
            let every = Iteration { item: this, source: Source::Entities(actor), filter: None };
            Need::Distance(aggregate(Fold::Min, every, Need::All(parts).merged()))
        }
    }

    /// The number of changes that lead to one of the `goals`, of which the next counts less the nearer it is.
    fn approach(&mut self, test: &Test, edges: &[Edge], goals: &BTreeSet<i64>) -> Expr {
        let mut distances: BTreeMap<i64, Expr> = goals.iter().map(|&goal| (goal, constant(0.0))).collect();
        let (mut layer, mut changes) = (goals.clone(), 0.0);
        while !layer.is_empty() {
            let mut ways = BTreeMap::<i64, Vec<Expr>>::new();
            for edge in edges.iter().filter(|edge| layer.contains(&edge.to)) {
                for &value in edge.from.iter().filter(|value| !distances.contains_key(value)) {
                    ways.entry(value).or_default().push(self.needs(edge.cause, &edge.guards, test.owner).merged());
                }
            }
            (layer, changes) = (ways.keys().copied().collect(), changes + 1.0);
            let distance = |(value, ways)| (value, total(vec![constant(changes), squashed(least(ways))]));
            distances.extend(ways.into_iter().map(distance));
        }
        let is_anywhere = edges.iter().all(|edge| edge.from.is_subset(goals));
        let case =
            |other, (value, distance)| Expr::either(test.is_at(value, self.model), distance, other, Span::default());
        if is_anywhere { constant(0.0) } else { distances.into_iter().fold(constant(changes + 1.0), case) }
    }

    /// Whether a change waits for the same threshold of a counter as the `other`, and reads nothing else than that does.
    /// The levels of the other then lead to it too.
    fn climbs_along(&self, edge: &Edge, other: &Edge) -> bool {
        let tests = |edge: &Edge| Vec::from_iter(edge.guards.iter().filter_map(|&guard| Some(Test::of(guard)?.key())));
        let is_counter = |place| self.causes.iter().any(|it| it.place == place && matches!(it.value, Change::Step(_)));
        let [read, others] = [edge, other].map(|it| places(it.guards.iter().map(|&(guard, _)| guard)));
        let is_shared = |test: &(_, Place, _, _)| is_counter(test.1) && tests(other).contains(test);
        read.iter().all(|place| others.contains(place)) && tests(edge).iter().any(is_shared)
    }

    /// For a test of a mode, a flag or a variable that names a state.
    pub fn by_causes(&mut self, condition: &Expr, wanted: bool) -> Option<Need> {
        let test = Test::of((condition, wanted))?;
        let is_flag = condition.ty == Type::Bool && matches!(condition.kind, Kind::Field(..));
        let (goal, is_deep) = ((test.place, test.passes(1)), self.depth >= MOST_DEPTH);
        if is_flag && self.pending.contains(&goal) && test.place.0 == WORLD {
            // A flag is no way to itself.
            return Some(Need::Any(Vec::new()));
        } else if is_deep && (!is_flag || !wanted || self.pending.contains(&goal) || self.flags == MOST_FLAGS) {
            return None;
        }
        let edges = self.edges(&test)?;
        let last = || edges.iter().filter(|edge| test.passes(edge.to));
        self.flags += usize::from(is_deep);
        for edge in last().filter(|_| last().count() > 1 && !is_deep) {
            let mut others = last().filter(|other| !std::ptr::eq(*other, edge));
            let (branch, is_twin) = ((edge.cause.span, None), others.any(|other| self.climbs_along(edge, other)));
            self.alternatives.extend((!is_twin && !self.alternatives.contains(&branch)).then_some(branch));
        }
        self.pending.push(goal);
        let way = |edge: &Edge| {
            // Most changes between other values lie on no way from the start to the outcome.
            let known = self.alternatives.len();
            let approach = Expr { span: edge.cause.span, ..self.approach(&test, &edges, &edge.from) };
            self.alternatives.truncate(known);
            Need::All(vec![Need::Distance(approach), self.needs(edge.cause, &edge.guards, test.owner)])
        };
        let need = Need::Cause { holds: oriented(condition, wanted), ways: last().map(way).collect() };
        self.pending.pop();
        Some(if is_deep { Need::Distance(need.merged()) } else { need })
    }

    /// For a counter that the formula names: how far its next step up or down is.
    pub fn next_step(&mut self, counter: &Expr, rises: bool) -> Option<Expr> {
        let Kind::Field(owner, entity, var) = &counter.kind else { return None };
        let causes = self.causes_of((*entity, Some(*var))).filter(|_| self.depth == 0)?;
        let steps: Vec<_> = causes.iter().filter(|it| matches!(it.value, Change::Step(up) if up == rises)).collect();
        let jumps = causes.iter().any(|cause| matches!(cause.value, Change::Other(_)));
        let need = |cause: &&&Cause| self.needs(cause, &cause.conditions, owner).merged();
        (!jumps && !steps.is_empty()).then(|| least(steps.iter().map(need).collect()))
    }
}
