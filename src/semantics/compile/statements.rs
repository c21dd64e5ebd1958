//! Lowers statements: bindings, assignments, loops and choices.

use std::ops::RangeInclusive;

use super::Routine;
use super::analysis::Motion;
use super::emitter::{Emitter, Local, ONE, ZERO, class_of, complaint};
use super::expressions::nothing;
use super::flowing::Value;
use super::layout::line;
use super::wiring::Place;
use crate::diag::Span;
use crate::exec::{Class, Operand, Unary};
use crate::ir::chain::SUM_SLACK;
use crate::ir::{EntityId, Expr, Iteration, Kind, Law, LocalId, Source, Type, VarId};
use crate::semantics::operation::Op;
use crate::semantics::plan::word;

/// Loops with constant bounds run this often, all together, before they count their turns.
const UNMETERED_TURNS: u64 = 4096;

/// What the weights of a `choose` may sum to.
pub fn allowed_total(weighted: bool, has_else: bool) -> RangeInclusive<f64> {
    let least = if has_else { 0.0 } else { 1.0 - SUM_SLACK };
    if weighted { f64::MIN_POSITIVE..=f64::MAX } else { least..=1.0 + SUM_SLACK }
}

fn may_write_array(part: &Expr) -> bool {
    match &part.kind {
        Kind::Assign(target, _) => matches!(target.place().ty, Type::Array(..)),
        kind => matches!(kind, Kind::Spawn { .. }),
    }
}

/// Whether a loop must gather its items first, since its body could change which they are.
pub fn needs_snapshot(iteration: &Iteration, key: Option<&Expr>, body: &Expr) -> bool {
    iteration.filter.is_some()
        || key.is_some()
        || (matches!(iteration.source, Source::Array(_)) && body.contains(may_write_array))
}

impl Emitter<'_> {
    pub fn block(&mut self, statements: &[Expr], ty: &Type) -> Value {
        let mut last = Value::UNIT;
        for (index, statement) in statements.iter().enumerate() {
            match &statement.kind {
                Kind::Let(local, value) => self.bind(*local, value, &statements[index + 1..]),
                _ => last = self.value(statement),
            }
        }
        if self.is_reachable() && *ty != Type::Unit { last } else { nothing(ty) }
    }

    fn bind(&mut self, local: LocalId, expr: &Expr, scope: &[Expr]) {
        let mut value = self.value(expr);
        let assigned = self.cx.analysis.assigned.contains(&local);

        if matches!(expr.ty, Type::Array(..))
            && (assigned || scope.iter().any(|statement| statement.contains(may_write_array)))
        {
            let copy = self.scratch(expr.ty.words()).into();
            self.store_value(copy, 0, expr, value);
            value.at = copy;
        }
        self.checked(value, expr.span);
        self.set_local(local, &expr.ty, Value { checked: true, ..value });
    }

    pub fn set_local(&mut self, local: LocalId, ty: &Type, value: Value) {
        let binding = if self.cx.analysis.assigned.contains(&local) && !matches!(ty, Type::Array(..)) {
            let cell = self.cell(class_of(ty), self.cx.analysis.local(local));
            self.fill(cell, value);
            Local::Assigned(cell)
        } else {
            Local::Fixed(value)
        };
        self.locals.insert(local, binding);
    }

    pub fn statement(&mut self, expr: &Expr) {
        match &expr.kind {
            Kind::Let(local, value) => self.bind(*local, value, &[]),
            Kind::Assign(target, value) => {
                self.assignment_came_up(expr, value);
                self.assign(target, value);
            }
            Kind::For { iteration, key, body } => self.for_loop(iteration, key.as_deref(), body, expr.span),
            Kind::Break => {
                let exit = *self.loop_exits.last().expect("the elaborator allows `break` only in a loop");
                self.jump(exit);
            }
            Kind::Goto(mode) => {
                self.came_up(expr.span, None);
                let ((ty, this), exits) = (self.this(), self.exits.expect("`goto` stands in a block"));
                if let Some((next, again)) = exits.again {
                    self.set(next, *mode);
                    return self.jump(again);
                }
                self.store(word::ARGUMENT, 0, *mode);
                self.call_routine(Routine::Transition(ty), this);
                self.jump(exits.left);
            }
            Kind::Die => {
                let ((ty, this), exits) = (self.this(), self.exits.expect("`die` stands in a block"));
                self.call_sure(Routine::Death(ty), this);
                self.jump(exits.left);
            }
            Kind::Record(name, value) => {
                self.came_up(expr.span, None);
                self.record(*name, value);
            }
            Kind::Send { channel, fields, address } => self.send(*channel, fields, address, expr.span),
            Kind::Receive { pattern, body, otherwise } => self.receive(pattern, body, otherwise),
            _ => unreachable!("{:?} is lowered as a value", expr.kind),
        }
    }

    fn assign(&mut self, target: &Expr, expr: &Expr) {
        let value = self.value(expr);
        match (&target.kind, &target.place().kind) {
            _ if !self.is_reachable() => {}
            (Kind::Local(local), _) if let Local::Assigned(cell) = self.locals[local] => {
                self.checked(value, expr.span);
                self.fill(cell, value);
            }
            (_, Kind::Local(_)) => {
                self.forbid_moving_item(value, expr.span);
                let address = self.address(target);
                self.store_value(address, 0, expr, value);
            }
            (Kind::Field(..), Kind::Field(of, entity, var)) if !matches!(target.ty, Type::Array(..)) => {
                let (owner, at) = (self.scalar(of), self.checked(value, expr.span));
                self.assign_variable(owner, *entity, *var, at);
            }
            (_, Kind::Field(of, entity, var)) => {
                let (owner, address) = (self.scalar(of), self.address(target));
                self.store_value(address, 0, expr, value);
                if !self.is_own_birth(*entity) {
                    let item = (!matches!(target.ty, Type::Array(..))).then_some(address);
                    self.assigned(Place::Var(*entity, *var), owner, item);
                }
            }
            _ => unreachable!("the elaborator allows no other target"),
        }
    }

    fn is_own_birth(&self, entity: EntityId) -> bool {
        self.unborn && self.this.is_some_and(|(ty, _)| ty == entity)
    }

    fn assign_variable(&mut self, owner: Operand, entity: EntityId, var: VarId, value: Operand) {
        let place = Place::Var(entity, var);
        if self.is_own_birth(entity) {
            return self.write_variable(owner, entity, var, value);
        }
        let mut differs = ONE;
        if self.is_costly_to_change(place) {
            let old = self.read_variable(owner, entity, var).at;
            differs = self.ne(old, value);
        }
        self.when(differs, |e| {
            e.write_variable(owner, entity, var, value);
            e.assigned(place, owner, Some(owner));
        });
    }

    /// Sets a variable that is not an array, and tells nobody.
    pub fn write_variable(&mut self, owner: Operand, entity: EntityId, var: VarId, value: Operand) {
        let offset = self.cx.layout.entities[entity].vars[var];
        match self.cx.analysis.variable(entity, var) {
            Motion::Flat => self.store(owner, offset, value),
            Motion::Line => {
                let now = self.now();
                self.store(owner, offset + line::VALUE, value);
                self.store(owner, offset + line::START, now);
                self.store(owner, offset + line::RESIDUE, 0.0);
            }
            Motion::Curve => {
                let address = self.add(owner, offset);
                self.host(Op::CurveSet, &[address, value]);
            }
        }
    }

    /// As [`Self::count_up`], spending fuel unless the loop is surely short.
    pub fn count_metered(&mut self, start: Operand, end: Operand, span: Span, body: impl FnOnce(&mut Self, Operand)) {
        let outer = self.unmetered_turns;
        let turns =
            start.bits().zip(end.bits()).map(|(start, end)| (end as i64).saturating_sub(start as i64).max(0) as u64);
        let unmetered = turns.map(|turns| turns.saturating_mul(outer)).filter(|&turns| turns <= UNMETERED_TURNS);
        self.unmetered_turns = unmetered.unwrap_or(1);
        self.count_up(start, end, |e, index| {
            if unmetered.is_none() {
                e.spend(ONE, span);
            }
            let turn = if start == ZERO { index } else { e.sub(index, start) };
            let outer = std::mem::replace(&mut e.turn, turn);
            body(e, index);
            e.turn = outer;
        });
        self.unmetered_turns = outer;
    }

    /// Runs `body` on each item, whether or not it passes the filter. An array's items come with their addresses.
    pub fn for_source(&mut self, iteration: &Iteration, span: Span, body: impl FnOnce(&mut Self, Operand)) {
        match &iteration.source {
            Source::Entities(ty) => self.for_members(*ty, span, |e, entity| {
                e.bind_entity(iteration.item, entity);
                body(e, entity);
            }),
            Source::Range(start, end) => {
                let (start, end) = (self.scalar(start), self.scalar(end));
                self.count_metered(start, end, span, |e, index| {
                    e.set_local(iteration.item, &Type::Int, Value::flat(index));
                    body(e, index);
                });
            }
            Source::Array(array) => {
                let Type::Array(ty, length) = &array.ty else { unreachable!("the elaborator checked the source") };
                let first = self.address(array);
                self.count_metered(ZERO, (*length).into(), span, |e, index| {
                    let address = e.offset(first, index, ty.words());
                    let item = e.load_value(address, 0, ty);
                    e.set_local(iteration.item, ty, Value::flat(item));
                    body(e, address);
                });
            }
        }
    }

    /// Runs `body` if the bound item passes the filter.
    pub fn filtered(&mut self, iteration: &Iteration, body: impl FnOnce(&mut Self)) {
        let passes = iteration.filter.as_ref().map_or(ONE, |filter| self.scalar(filter));
        self.when(passes, body);
    }

    fn for_loop(&mut self, iteration: &Iteration, key: Option<&Expr>, body: &Expr, span: Span) {
        let exit = self.label();
        self.loop_exits.push(exit);
        let mut snapshot = None;
        if !needs_snapshot(iteration, key, body) {
            self.for_source(iteration, span, |e, _| _ = e.value(body));
        } else {
            let start = *snapshot.insert(self.host(Op::Height, &[]));
            let mut class = Class::Int;
            self.for_source(iteration, span, |e, _| {
                e.filtered(iteration, |e| {
                    let Local::Fixed(item) = e.locals[&iteration.item] else {
                        unreachable!("a loop's item is never assigned")
                    };
                    let key = key.map_or(ZERO, |key| e.sort_key(key));
                    class = item.at.class();
                    e.host(Op::Push, &[item.at, key]);
                });
            });
            if key.is_some() {
                self.host(Op::Sort, &[start]);
            }
            let end = self.host(Op::Height, &[]);
            self.count_up(start, end, |e, index| {
                let bits = e.host(Op::Item, &[index]);
                let item = if class == Class::Real { e.unary(Unary::FromBits, bits) } else { bits };
                e.locals.insert(iteration.item, Local::Fixed(Value::flat(item)));
                e.value(body);
            });
        }
        self.loop_exits.pop();
        self.place(exit);
        snapshot.into_iter().for_each(|start| _ = self.host(Op::Truncate, &[start]));
    }

    /// An integer that sorts as the key does.
    pub fn sort_key(&mut self, key: &Expr) -> Operand {
        let value = self.value(key);
        if value.shape != super::flowing::Shape::Flat {
            let error = crate::diag::Diagnostic::at(key.span, "a flow, guard or property cannot sort by a flowing key");
            self.out.error.get_or_insert(error.hint("use `min` or `max` over a generator"));
        }
        let at = self.checked(value, key.span);
        if at.class() == Class::Int {
            return at;
        }
        let magnitude = self.abs(at);
        let bits = self.unary(Unary::Bits, magnitude);
        let (negative, mirrored) = (self.lt(at, 0.0), self.sub(ZERO, bits));
        self.select(negative, mirrored, bits)
    }

    pub fn choose(&mut self, expr: &Expr, weighted: bool, arms: &[(Expr, Expr)], otherwise: Option<&Expr>) -> Value {
        let mut total = Operand::Real(0.0);
        let (mut thresholds, mut weights) = (Vec::new(), Vec::new());
        for (weight, _) in arms {
            let at = self.value(weight).at;
            let valid = self.le(0.0, at);
            self.require(
                valid,
                complaint(weight.span, "{} is not a valid chance").hint("it must not be negative"),
                &[at],
            );
            total = self.add(total, at);
            thresholds.push(total);
            weights.push(at);
        }
        let (least, most) = allowed_total(weighted, otherwise.is_some()).into_inner();
        let message = match (weighted, otherwise) {
            (true, _) => "the weights sum to {}, and must sum to a positive number",
            (false, Some(_)) => "the probabilities sum to {}, which is more than 1",
            (false, None) => "the probabilities sum to {}, not to 1",
        };
        let (enough, not_too_much) = (self.le(least, total), self.le(total, most));
        let valid = self.and(enough, not_too_much);
        self.require(
            valid,
            complaint(expr.span, message)
                .hint("an `else` arm takes what is left, and `choose weighted` scales any weights"),
            &[total],
        );
        let point = if self.cx.exhaustive {
            // Each arm that has a chance takes one whole number. What rounding leaves of 1 is no chance.
            let mut count = ZERO;
            for (threshold, weight) in thresholds.iter_mut().zip(weights) {
                let possible = self.lt(0.0, weight);
                count = self.add(count, possible);
                *threshold = count;
            }
            let rest = self.sub(1.0, total);
            let remains = if otherwise.is_some() { self.lt(arms.len() as f64 * f64::EPSILON, rest) } else { ZERO };
            let outcomes = self.add(count, remains);
            let last = self.sub(outcomes, ONE);
            self.draw(Law::UniformInt, &[ZERO, last], expr.span)
        } else {
            let range = if otherwise.is_some() { 1.0.into() } else { total };
            self.draw(Law::Uniform, &[0.0.into(), range], expr.span)
        };
        let (cell, end) = (self.cell(class_of(&expr.ty), self.cx.analysis.motion(expr)), self.label());
        for (index, (threshold, (_, body))) in thresholds.into_iter().zip(arms).enumerate() {
            let chosen = if otherwise.is_none() && index + 1 == arms.len() { ONE } else { self.lt(point, threshold) };
            self.when(chosen, |e| {
                e.came_up(expr.span, Some(index));
                e.branch_into(cell, expr, body);
                e.jump(end);
            });
        }
        self.came_up(expr.span, Some(arms.len()));
        otherwise.into_iter().for_each(|body| self.branch_into(cell, expr, body));
        self.place(end);
        self.contents(cell)
    }
}
