//! Follows a flag, a mode or a counter back to the code that changes it.
//!
//! `F pump is Broken` has no threshold to approach, but the guards on the way to `goto Broken` have.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::{after, aggregate, constant, least, squashed, total};
use super::distance::{Deriver, connective, oriented};
use super::need::Need;
use crate::diag::Span;
use crate::ir::{self, Binary, Comparison, EntityId, Expr, Fold, Iteration, Kind, ModeId, Model, Source, Type, Unary};
use crate::ir::{VarId, WORLD};

/// A distance is read after every event, so it must stay short.
const MOST_DEPTH: usize = 2;
const MOST_CAUSES: usize = 48;

/// A variable of an entity type, or without one its mode.
type Place = (EntityId, Option<VarId>);
type Condition<'a> = (&'a Expr, bool);

/// An assignment or a `goto`, and what must hold for it to run.
pub struct Cause<'a> {
    place: Place,
    value: Change<'a>,
    /// The entity type whose code it is.
    actor: EntityId,
    mode: Option<ModeId>,
    conditions: Vec<Condition<'a>>,
    span: Span,
}

#[derive(Clone, Copy)]
enum Change<'a> {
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

/// The value of a constant that stands alone, perhaps in braces.
fn number(expr: &Expr) -> Option<f64> {
    match &expr.kind {
        Kind::Real(value) => Some(*value),
        Kind::Setting(bits) if expr.ty == Type::Real => Some(f64::from_bits(*bits)),
        Kind::Unary(Unary::ToReal, whole) => number(whole),
        Kind::Block(statements) => number(statements.last()?),
        _ => literal(expr).map(|value| value as f64),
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
    found: Vec<Cause<'a>>,
    actor: EntityId,
    mode: Option<ModeId>,
    conditions: Vec<Condition<'a>>,
}

impl<'a> Collector<'a> {
    /// Leaves out what cannot be read between events: draws, and the locals of a block.
    fn assuming(&mut self, conditions: impl IntoIterator<Item = Condition<'a>>, body: impl FnOnce(&mut Self)) {
        let (known, mut parts) = (self.conditions.len(), Vec::new());
        conditions.into_iter().for_each(|condition| push_parts(&mut parts, condition));
        let this = self.model.entities[self.actor].this;
        self.conditions.extend(parts.into_iter().filter(|(part, _)| is_readable(part, this)));
        body(self);
        self.conditions.truncate(known);
    }

    fn add(&mut self, place: Place, value: Change<'a>, span: Span) {
        let Self { actor, mode, .. } = *self;
        self.found.push(Cause { place, value, actor, mode, conditions: self.conditions.clone(), span });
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

fn is_readable(expr: &Expr, this: ir::LocalId) -> bool {
    let closed = after(&[Expr::bind(this, Expr::world(expr.span))], expr.clone());
    closed.free_local().is_none() && !expr.contains(|part| part.is_draw() || part.is_effect())
}

/// Every change that an event can make to a mode or a plain variable.
pub fn collect(model: &Model) -> Vec<Cause<'_>> {
    let mut collector = Collector { model, found: Vec::new(), actor: WORLD, mode: None, conditions: Vec::new() };
    for command in model.chain.iter().flat_map(|chain| &chain.commands) {
        collector.assuming(command.guard.iter().map(|guard| (guard, true)), |this| {
            command.updates().for_each(|update| this.assignment(&update.target, &update.value, command.span));
        });
    }
    for (id, entity) in model.entities.iter().enumerate() {
        collector.actor = id;
        for trigger in &entity.triggers {
            let guard = match &trigger.cause {
                ir::Cause::When(guard) | ir::Cause::HeldFor { condition: guard, .. } => Some(guard),
                ir::Cause::On { guard, .. } => guard.as_ref(),
                _ => None,
            };
            collector.mode = trigger.mode;
            collector.assuming(guard.map(|guard| (guard, true)), |this| this.code(&trigger.body));
        }
        for (mode, enter) in entity.modes.iter().enumerate().filter_map(|(id, mode)| Some((id, mode.enter.as_ref()?))) {
            collector.mode = Some(mode);
            collector.code(enter);
        }
    }
    let is_possible =
        |cause: &Cause| cause.conditions.iter().all(|(part, wanted)| literal(part) != Some((!wanted).into()));
    collector.found.into_iter().filter(is_possible).collect()
}

/// A condition that compares one entity's mode or variable with a constant.
struct Test<'a> {
    owner: &'a Expr,
    place: Place,
    comparison: Comparison,
    value: i64,
}

impl<'a> Test<'a> {
    fn of((condition, wanted): Condition<'a>) -> Option<Self> {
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
        (self.depth < MOST_DEPTH && causes.len() <= MOST_CAUSES && !place.1.is_some_and(is_derived)).then_some(causes)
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
                    let value = Some(value).filter(|value| is_readable(value, self.model.entities[cause.actor].this));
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

    /// For a test of a mode, a flag or a variable that names a state.
    pub fn by_causes(&mut self, condition: &Expr, wanted: bool) -> Option<Need> {
        let test = Test::of((condition, wanted))?;
        let edges = self.edges(&test)?;
        let last = || edges.iter().filter(|edge| test.passes(edge.to));
        for branch in last().map(|edge| (edge.cause.span, None)).filter(|_| last().count() > 1) {
            self.alternatives.extend((!self.alternatives.contains(&branch)).then_some(branch));
        }
        let way = |edge: &Edge| {
            let approach = Expr { span: edge.cause.span, ..self.approach(&test, &edges, &edge.from) };
            Need::All(vec![Need::Distance(approach), self.needs(edge.cause, &edge.guards, test.owner)])
        };
        let ways = last().map(way).collect();
        Some(Need::Cause { holds: oriented(condition, wanted), ways })
    }

    /// Notes what can make one side of a comparison leap toward the `other`. It must rise, fall, or do either.
    pub fn note_leaps(&mut self, side: &Expr, rises: Option<bool>, other: &Expr) {
        let is_leap = |cause: &&Cause| match (cause.value, rises) {
            (Change::Step(up), Some(rises)) => up == rises,
            (Change::To(value), Some(true)) => value > 0 || number(other).is_none_or(|bound| bound <= 0.0),
            (Change::Other(value), Some(true)) if number(value) == Some(0.0) => {
                number(other).is_none_or(|bound| bound <= 0.0)
            }
            _ => true,
        };
        match &side.kind {
            Kind::Field(_, entity, var) if side.ty.is_number() => {
                let causes = self.causes.iter().filter(|cause| cause.place == (*entity, Some(*var)));
                self.leaps.extend(causes.filter(is_leap).map(|cause| (cause.span, None)));
            }
            Kind::If(_, then, otherwise) if side.ty.is_number() => {
                let is_fixed = |branch: &Expr| number(branch).is_some_and(|value| value != 0.0);
                let outcomes = [otherwise, then].into_iter().enumerate().filter(|(_, branch)| is_fixed(branch));
                self.leaps.extend(outcomes.map(|(outcome, _)| (side.span, Some(outcome))));
            }
            _ => {}
        }
        let keeps_sign = matches!(side.kind, Kind::Binary(Binary::Add, ..) | Kind::Unary(Unary::ToReal, _));
        side.children().into_iter().for_each(|part| self.note_leaps(part, rises.filter(|_| keeps_sign), other));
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
