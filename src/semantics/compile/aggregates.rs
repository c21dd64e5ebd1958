//! Lowers sums and extrema: by a scan, or through a cache that is kept up to date by differences.

use super::Routine;
use super::analysis::Motion;
use super::caches::{Cache, Client, Members, Over};
use super::emitter::{Emitter, ONE, ZERO, class_of};
use super::flowing::{Cell, Value};
use super::wiring::Place;
use crate::exec::{Builder, Class, Label, Operand};
use crate::ir::{Binary, EntityId, Expr, Fold, Iteration, Type};
use crate::semantics::curves::{total, variable};
use crate::semantics::operation::Op;
use crate::semantics::plan::word;
use crate::semantics::runtime::SUM_WORDS;

/// The result of a fold over nothing.
fn identity(fold: Fold, class: Class) -> Operand {
    match (fold, class) {
        (Fold::Sum, _) => Operand::constant(class, 0),
        (Fold::Min, Class::Int) => i64::MAX.into(),
        (Fold::Max, Class::Int) => i64::MIN.into(),
        (Fold::Min, Class::Real) => f64::INFINITY.into(),
        (Fold::Max, Class::Real) => f64::NEG_INFINITY.into(),
    }
}

fn operator(fold: Fold) -> Binary {
    match fold {
        Fold::Sum => Binary::Add,
        Fold::Min => Binary::Min,
        Fold::Max => Binary::Max,
    }
}

impl Cache<'_> {
    pub fn total(&self, part: usize) -> usize {
        self.address + 1 + part * SUM_WORDS
    }

    fn parts(&self) -> usize {
        if self.motion == Motion::Line || self.switches.is_some() { 2 } else { 1 }
    }

    pub fn class(&self) -> Class {
        class_of(&self.expr.ty)
    }
}

impl Emitter<'_> {
    pub fn aggregate(&mut self, expr: &Expr, fold: Fold, iteration: &Iteration, term: &Expr) -> Value {
        let cache = self.cx.caches.find(iteration, self.client).map(|index| (index, &self.cx.caches.all[index]));
        if let Some((index, Cache { switches: None, .. })) = cache {
            return self.read_cache(index);
        }
        let total = self.cell(class_of(&expr.ty), self.cx.analysis.motion(expr));
        let empty = Value::flat(identity(fold, class_of(&expr.ty)));
        let take_in = |e: &mut Self| {
            let term = e.value(term);
            let next = e.apply_binary(operator(fold), e.contents(total), term, expr.span);
            e.fill(total, next);
        };
        let scan = |e: &mut Self| {
            e.fill(total, empty);
            e.for_source(iteration, expr.span, |e, _| e.filtered(iteration, take_in));
        };
        if let Some((_, cache @ Cache { switches: Some(levels), .. })) = cache {
            let known = match fold {
                _ if !self.caught_up => ZERO,
                Fold::Sum => self.int_at(cache.address, 0),
                Fold::Min | Fold::Max => self.has_front(cache),
            };
            let read = |e: &mut Self| {
                e.note_motion_in(|e| e.attempt(scan, |_, _| {}));
                e.heed_switches(*levels);
                if fold == Fold::Sum {
                    let value = e.read_tally(cache);
                    return e.fill(total, value);
                }
                e.fill(total, empty);
                e.for_front(cache, take_in);
            };
            self.if_else(known, read, scan);
        } else if self.client == Client::Flow && expr.free_local().is_none() {
            self.once_per_pass(total, scan);
        } else {
            scan(self);
        }
        self.contents(total)
    }

    /// Lets all the entities of a group of flows share one filling of the cell.
    fn once_per_pass(&mut self, cell: Cell, fill: impl FnOnce(&mut Self)) {
        let registers = cell.registers();
        let memo = self.scratch(1 + registers.len());
        let (pass, filled_in) = (self.int_at(word::PASS, 0), self.int_at(memo, 0));
        let stale = self.ne(pass, filled_in);
        self.when(stale, |e| {
            fill(e);
            e.store(memo, 0, pass);
            registers.iter().enumerate().for_each(|(index, &register)| e.store(memo, 1 + index, register));
        });
        for (index, register) in registers.into_iter().enumerate() {
            let value = self.load(register.class, memo, 1 + index);
            self.set(register, value);
        }
    }

    fn read_cache(&mut self, index: usize) -> Value {
        let cache = &self.cx.caches.all[index];
        let valid = self.int_at(cache.address, 0);
        let stale = self.not(valid);
        self.seldom(stale, |e| e.call_routine(Routine::Rebuild(index), ZERO));
        if cache.motion == Motion::Curve {
            return self.read_curve(cache.total(0).into());
        }
        let total = self.load(cache.class(), cache.total(0), 0);
        if cache.parts() == 1 {
            return Value::flat(total);
        }
        let (slope, now) = (self.real_at(cache.total(1), 0), self.now());
        let travelled = self.mul(slope, now);
        let at = self.add(total, travelled);
        self.line(at, slope)
    }

    /// Gives a newborn the term of an absent item in each cache over its type.
    pub fn clear_terms(&mut self, ty: EntityId, entity: Operand) {
        for cache in self.cx.caches.all.iter().filter(|cache| {
            cache.fold != Fold::Sum
                && cache.switches.is_none()
                && matches!(cache.over, Over::Entities(over) if over == ty)
        }) {
            self.store(entity, cache.terms, identity(cache.fold, cache.class()));
        }
    }

    pub fn invalidate(&mut self, cache: usize) {
        let valid = self.cx.caches.all[cache].address;
        self.store(valid, 0, ZERO);
        self.changed(Place::Cache(cache), None);
    }

    /// The parts of the bound item's term, which is the identity unless the item is `present` and passes the filter.
    fn term_parts(&mut self, cache: &Cache, item: Operand, present: Operand) -> Vec<Operand> {
        let parts: Vec<_> = (0..cache.parts()).map(|_| self.variable(identity(cache.fold, cache.class()))).collect();
        self.when(present, |e| {
            if let Some(levels) = cache.switches {
                let values = e.switching_term(cache, levels, item);
                return parts.iter().zip(values).for_each(|(&part, value)| e.set(part, value));
            }
            e.filtered(cache.iteration, |e| {
                if cache.parts() == 1 {
                    let term = e.scalar(cache.term);
                    return e.set(parts[0], term);
                }
                e.open_horizon(false);
                let term = e.value(cache.term);
                e.close_horizon();
                let slope = term.shape.slope();
                let (at, now) = (e.checked(term, cache.term.span), e.now());
                let travelled = e.mul(slope, now);
                let intercept = e.sub(at, travelled);
                e.set(parts[0], intercept);
                e.set(parts[1], slope);
            });
        });
        parts.into_iter().map(Operand::from).collect()
    }

    /// Puts an entity's term in a sum of curves, and gives whether that can still be trusted.
    fn replace_curve(&mut self, cache: &Cache, entity: Operand, present: Operand, fresh: bool) -> Operand {
        self.host(Op::BeginTerm, &[]);
        self.open_horizon(false);
        let term = self.cell(Class::Real, Motion::Curve);
        self.fill(term, Value::flat(0.0.into()));
        self.when(present, |e| {
            e.filtered(cache.iteration, |e| {
                let value = e.value(cache.term);
                e.checked(value, cache.term.span);
                e.fill(term, value);
            });
        });
        let (node, home) = (self.node_of(self.contents(term)), self.add(entity, cache.terms));
        self.close_horizon();
        self.host(Op::EndTerm, &[cache.total(0).into(), home, node, usize::from(fresh).into()])
    }

    /// Where the family's member for an item of a range lies.
    fn member_at(&mut self, members: Members, item: Operand) -> Operand {
        let plan = &self.cx.layout.plan;
        let (family, offset) = (&plan.families[members.family], self.sub(item, members.first));
        self.offset(family.address.into(), offset, plan.entities[family.entity].words)
    }

    /// Jumps if the entity has no term, though it is of the type.
    pub fn skip_strangers(&mut self, cache: &Cache, entity: Operand, skip: Label) {
        if let Some(members) = cache.members {
            let [first, end] = [members.start, members.end].map(|item| self.member_at(members, item.into()));
            let (distance, words) = (self.sub(entity, first), self.sub(end, first));
            let ours = self.below(distance, words);
            self.jump_unless(ours, skip);
        }
    }

    /// Makes an entity the item, and gives whether its term counts.
    pub fn bind_item(&mut self, cache: &Cache, entity: Operand) -> Operand {
        let Some(members) = cache.members else {
            self.bind_entity(cache.iteration.item, entity);
            return self.is_alive(entity);
        };
        let plan = &self.cx.layout.plan;
        let family = &plan.families[members.family];
        let distance = self.sub(entity, family.address);
        let offset = self.div(distance, plan.entities[family.entity].words);
        let item = self.add(offset, members.first);
        self.set_local(cache.iteration.item, &Type::Int, Value::flat(item));
        ONE
    }

    /// Runs `body` on each item, which is bound, with its address.
    pub fn for_items(&mut self, cache: &Cache, body: impl FnOnce(&mut Self, Operand)) {
        self.for_source(cache.iteration, cache.expr.span, |e, item| {
            let address = cache.members.map_or(item, |members| e.member_at(members, item));
            body(e, address);
        });
    }

    /// Where the last term of an item, given by its address, is kept.
    fn term_home(&mut self, cache: &Cache, item: Operand) -> Operand {
        match cache.over {
            Over::Entities(_) => item,
            Over::Array { array, .. } => {
                let first = self.address(array);
                self.sub(item, first)
            }
        }
    }

    /// Brings one item's term up to date. A term that faults leaves that to the next reading, which may never come.
    pub fn update_term(&mut self, index: usize) {
        let (cache, item) = (&self.cx.caches.all[index], Builder::ARGUMENT);
        self.client = cache.client;
        let (done, broken, changed) = (self.label(), self.cold_label(), self.label());
        let home = self.term_home(cache, item);
        let mut present = ONE;
        match cache.over {
            Over::Entities(_) => {
                self.skip_strangers(cache, item, done);
                present = self.bind_item(cache, item);
            }
            Over::Array { array, length, .. } => {
                // Another entity of the same type may be the one that wrote.
                let ours = self.below(home, length);
                self.jump_unless(ours, done);
                let ty = array.ty.scalar();
                let value = self.load_value(item, 0, ty);
                self.set_local(cache.iteration.item, ty, Value::flat(value));
            }
        }
        let valid = self.int_at(cache.address, 0);
        self.jump_unless(valid, changed);
        self.early = true;
        self.attempt(
            |e| {
                if cache.motion == Motion::Curve {
                    let sound = e.replace_curve(cache, item, present, false);
                    return e.jump_unless(sound, broken);
                }
                let new = e.term_parts(cache, item, present);
                let old: Vec<_> =
                    (0..cache.parts()).map(|part| e.load(cache.class(), home, cache.terms + part)).collect();
                let same = old.iter().zip(&new).fold(ONE, |same, (&old, &new)| {
                    let equal = e.eq(old, new);
                    if same == ONE { equal } else { e.and(same, equal) }
                });
                e.jump_if(same, done);
                for part in 0..cache.parts() {
                    e.store(home, cache.terms + part, new[part]);
                    let sound = e.replace_term(cache, part, old[part], new[part]);
                    e.jump_unless(sound, broken);
                }
            },
            |e, _| e.jump(broken),
        );
        self.jump(changed);
        self.place(broken);
        self.store(cache.address, 0, ZERO);
        self.place(changed);
        if cache.switches.is_none() {
            self.changed(Place::Cache(index), None);
        }
        self.place(done);
    }

    /// Swaps a term in the total, and gives whether the total can still be trusted.
    fn replace_term(&mut self, cache: &Cache, part: usize, old: Operand, new: Operand) -> Operand {
        let (address, span) = (cache.total(part), cache.expr.span);
        if cache.fold == Fold::Sum && cache.expr.ty == Type::Real {
            return self.host(Op::Accumulate, &[address.into(), old, new]);
        }
        let [total, old, new] = [self.load(cache.class(), address, 0), old, new].map(Value::flat);
        let rest = if cache.fold == Fold::Sum { self.apply_binary(Binary::Subtract, total, old, span) } else { total };
        let next = self.apply_binary(operator(cache.fold), rest, new, span).at;
        self.store(address, 0, next);
        if cache.fold == Fold::Sum {
            return ONE;
        }
        // When the extreme item retreats, only a scan finds the next.
        let (leads_now, followed_before) = (self.eq(next, new.at), self.ne(total.at, old.at));
        self.or(leads_now, followed_before)
    }

    pub fn rebuild(&mut self, index: usize) {
        let cache = &self.cx.caches.all[index];
        (self.client, self.early) = (cache.client, true);
        if cache.motion == Motion::Curve {
            (0..total::WORDS).for_each(|word| self.store(cache.total(0), word, ZERO));
            self.store(cache.total(0), variable::EXPIRY, f64::INFINITY);
            self.for_items(cache, |e, item| _ = e.replace_curve(cache, item, ONE, true));
            return self.store(cache.address, 0, ONE);
        }
        let empty = identity(cache.fold, cache.class());
        for word in 0..cache.parts() * SUM_WORDS {
            self.store(cache.total(0), word, if word == 0 { empty } else { ZERO });
        }
        // A sum with an infinite term has no rounding error to keep, so plain sums run beside the exact ones.
        let plain: Vec<_> = (0..cache.parts()).map(|_| self.variable(empty)).collect();
        let compensated = cache.fold == Fold::Sum && cache.expr.ty == Type::Real;
        self.for_items(cache, |e, item| {
            let home = e.term_home(cache, item);
            for (part, term) in e.term_parts(cache, item, ONE).into_iter().enumerate() {
                e.store(home, cache.terms + part, term);
                e.replace_term(cache, part, empty, term);
                if compensated {
                    let sum = e.add(plain[part], term);
                    e.set(plain[part], sum);
                }
            }
        });
        for (part, plain) in plain.into_iter().enumerate().filter(|_| compensated) {
            let exact = self.real_at(cache.total(part), 0);
            let spoiled = self.ne(exact, exact);
            self.seldom(spoiled, |e| {
                let plain = e.checked(Value { checked: false, ..Value::flat(plain.into()) }, cache.expr.span);
                e.store(cache.total(part), 0, plain);
            });
        }
        self.store(cache.address, 0, ONE);
    }
}
