//! Lowers the upkeep of the least or greatest of a crowd's flowing values.
//!
//! A fence is set just behind the leading few. Only those in front of it are compared, and each entity waits for the
//! time at which it crosses.

use super::caches::{Cache, Over};
use super::emitter::{Emitter, ONE, ZERO};
use super::flowing::Value;
use crate::exec::{Binary, Builder, Operand};
use crate::ir::{Comparison, Fold};
use crate::semantics::operation::Op;
use crate::semantics::plan::{link, list};

/// The words of a front, after the one that says whether it is up to date.
pub mod front {
    pub const LIST: usize = 1;
    pub const FENCE: usize = 3;
    /// The comparisons that a tighter fence would have saved.
    pub const WASTE: usize = 4;
    pub const WORDS: usize = 4;
}

/// Enough in front that it is seldom empty.
const LEADERS: i64 = 10;
/// What it costs to set the fence, in comparisons for each entity.
const FENCING_COST: i64 = 4;

impl Emitter<'_> {
    /// Whether the leader is known to be in front of the fence, if there is one at all.
    pub fn has_front(&mut self, cache: &Cache) -> Operand {
        let (valid, first) = (self.int_at(cache.address, 0), self.int_at(cache.address, front::LIST + list::HEAD));
        let fence = self.real_at(cache.address, front::FENCE);
        let distance = self.abs(fence);
        let unfenced = self.eq(distance, f64::INFINITY);
        let known = self.or(first, unfenced);
        self.select(valid, known, ZERO)
    }

    /// Whether the fence can stay where it is.
    pub fn fence_serves(&mut self, cache: &Cache) -> Operand {
        let Over::Entities(ty) = cache.over else { unreachable!("a front is one of entities") };
        let members = self.cx.layout.plan.entities[ty].members;
        let (waste, count) = (self.int_at(cache.address, front::WASTE), self.int_at(members, list::WORDS));
        let cost = self.mul(count, FENCING_COST);
        let (is_cheap, known) = (self.le(waste, cost), self.has_front(cache));
        self.select(is_cheap, known, ZERO)
    }

    /// Runs `body` with each entity in front bound to the item.
    pub fn for_front(&mut self, cache: &Cache, body: impl FnOnce(&mut Self)) {
        let first = self.int_at(cache.address, front::LIST + list::HEAD);
        let (node, seen) = (self.variable(first), self.variable(ZERO));
        self.repeat(|e, done| {
            e.jump_unless(node.into(), done);
            let (entity, next, count) = (e.int_at(node, link::OWNER), e.int_at(node, link::NEXT), e.add(seen, ONE));
            e.set(node, next);
            e.set(seen, count);
            let is_spare = e.lt(2 * LEADERS, count);
            e.update(cache.address, front::WASTE, Binary::Add, is_spare);
            e.bind_item(cache, entity);
            body(e);
        });
    }

    /// Puts the bound entity on its side of the fence, where it waits to cross.
    fn place_at_fence(&mut self, cache: &Cache, levels: usize, entity: Operand) {
        let (list, node) = (self.variable(ZERO), self.add(entity, cache.terms));
        self.while_it_lasts(cache, levels, entity, |e| {
            e.filtered(cache.iteration, |e| {
                let (term, fence) = (e.value(cache.term), e.real_at(cache.address, front::FENCE));
                let side = if cache.fold == Fold::Min { Comparison::LessEqual } else { Comparison::GreaterEqual };
                let leads = e.compare(side, term, Value::flat(fence), cache.term.span);
                let chosen = e.select(leads, cache.address + front::LIST, ZERO);
                e.set(list, chosen);
            });
        });
        self.host(Op::Follow, &[node, list.into(), entity]);
    }

    pub fn update_front(&mut self, cache: &Cache, levels: usize) {
        let entity = Builder::ARGUMENT;
        self.client = cache.client;
        let (counts, node) = (self.bind_item(cache, entity), self.add(entity, cache.terms));
        self.if_else(
            counts,
            |e| e.attempt(|e| e.place_at_fence(cache, levels, entity), |e, _| e.store(cache.address, 0, ZERO)),
            |e| _ = e.host(Op::Follow, &[node, ZERO, entity]),
        );
    }

    pub fn set_fence(&mut self, cache: &Cache, levels: usize) {
        self.client = cache.client;
        let start = self.host(Op::Height, &[]);
        let fence = self.variable(if cache.fold == Fold::Min { f64::INFINITY } else { f64::NEG_INFINITY });
        let rank = |e: &mut Self| {
            e.for_items(cache, |e, entity| {
                e.filtered(cache.iteration, |e| {
                    let key = e.sort_key(cache.term);
                    let key = if cache.fold == Fold::Min { key } else { e.sub(ZERO, key) };
                    e.host(Op::Push, &[entity, key]);
                });
            });
            let (last, end) = (e.add(start, LEADERS), e.host(Op::Height, &[]));
            let are_many = e.lt(last, end);
            e.when(are_many, |e| {
                e.host(Op::Sort, &[start]);
                let entity = e.host(Op::Item, &[last]);
                e.bind_item(cache, entity);
                let value = e.scalar(cache.term);
                e.set(fence, value);
            });
        };
        // Leaders that lie close together would cross one fence after another, and time would crawl. So once all have
        // crossed there is none, until comparing all has cost as much as a new one.
        let (valid, known) = (self.int_at(cache.address, 0), self.has_front(cache));
        let is_worth_it = self.select(valid, known, ONE);
        // The fault comes again below.
        self.when(is_worth_it, |e| e.attempt(rank, |_, _| {}));
        self.host(Op::Truncate, &[start]);
        self.store(cache.address, 0, ZERO);
        self.store(cache.address, front::FENCE, fence);
        self.store(cache.address, front::WASTE, ZERO);
        self.for_items(cache, |e, entity| e.place_at_fence(cache, levels, entity));
        self.store(cache.address, 0, ONE);
    }
}
