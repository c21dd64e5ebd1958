//! Lowers the upkeep of sums whose terms switch as values flow, such as a count of the rooms that are too warm.
//!
//! Each entity waits for the time of its term's next switch. The terms that are due, or whose entities have changed,
//! are evaluated just before a guard or a property reads the sum.

use super::Routine;
use super::caches::Cache;
use super::emitter::{Emitter, ZERO};
use super::flowing::{Horizon, Value};
use super::wiring::Place;
use crate::exec::{Builder, Operand, Register};
use crate::ir::{Expr, Fold, Kind};
use crate::semantics::operation::Op;
use crate::semantics::plan::word;

/// A switch this close ahead, as a share of the time, may already count as reached.
const AHEAD: f64 = 1.0 + 1.0 / (1u64 << 32) as f64;

impl Emitter<'_> {
    /// Brings the sums and fronts in `expr` up to date. That takes the tape, so it cannot wait until they are read.
    pub fn catch_up(&mut self, expr: &Expr) {
        self.caught_up = true;
        expr.walk(&mut |part| {
            let Kind::Aggregate(_, iteration, _) = &part.kind else { return };
            let Some(index) = self.cx.caches.find(iteration, self.client) else { return };
            let cache = &self.cx.caches.all[index];
            let Some(levels) = cache.switches else { return };
            let now = self.now();
            let limit = self.mul(now, AHEAD);
            self.for_released(levels, limit, limit, |e, entity| _ = e.call_sure(Routine::Reckon(index), entity));
            let valid = if cache.fold == Fold::Sum { self.int_at(cache.address, 0) } else { self.fence_serves(cache) };
            let stale = self.not(valid);
            // After a fault the sum stays stale, and is left to a scan.
            self.seldom(stale, |e| _ = e.call_sure(Routine::Rebuild(index), ZERO));
        });
    }

    /// Ends the open horizon at the next switch of any entity.
    pub fn heed_switches(&mut self, levels: usize) {
        if self.horizon.is_some() {
            self.host(Op::Nearest, &[levels.into()]);
            let (next, now) = (self.real_at(word::EXTRA, 1), self.now());
            let delay = self.sub(next, now);
            self.shorten(delay);
        }
    }

    /// The sum just after now, or without a horizon at this instant.
    pub fn read_tally(&mut self, cache: &Cache) -> Value {
        let [after, at] = [0, 1].map(|part| self.load(cache.class(), cache.total(part), 0));
        let Some(horizon) = self.horizon else { return Value::flat(at) };
        let differs = self.ne(at, after);
        let touched = self.or(horizon.touched, differs);
        self.set(horizon.touched, touched);
        Value::flat(after)
    }

    /// Evaluates something of an entity for just after now, and lets the entity wait for that to change.
    pub fn while_it_lasts(
        &mut self,
        cache: &Cache,
        levels: usize,
        entity: Operand,
        evaluate: impl FnOnce(&mut Self),
    ) -> Horizon {
        self.host(Op::Forget, &[levels.into(), entity]);
        let horizon = self.open_horizon(self.cx.analysis.needs_curves(cache.expr));
        evaluate(self);
        let (lasts, now) = (self.close_horizon(), self.now());
        let due = self.add(now, lasts);
        self.host(Op::Await, &[levels.into(), entity, f64::NEG_INFINITY.into(), due]);
        horizon
    }

    /// The bound entity's term just after now and at this instant.
    pub fn switching_term(&mut self, cache: &Cache, levels: usize, entity: Operand) -> Vec<Operand> {
        let [after, at] = [(); 2].map(|()| self.register(cache.class()));
        let evaluate = |e: &mut Self, term: Register| {
            e.set(term, Operand::constant(cache.class(), 0));
            e.filtered(cache.iteration, |e| {
                let value = e.scalar(cache.term);
                e.set(term, value);
            });
        };
        let horizon = self.while_it_lasts(cache, levels, entity, |e| evaluate(e, after));
        self.set(at, after);
        self.seldom(horizon.touched.into(), |e| {
            evaluate(e, at);
            let fleeting = e.ne(at, after);
            e.when(fleeting, |e| e.wait_for_any_change(levels, entity));
        });
        vec![after.into(), at.into()]
    }

    /// Leaves a living entity's term for the next reading. That of a dead one goes at once, before its record does.
    pub fn defer_term(&mut self, index: usize, levels: usize) {
        let (entity, done) = (Builder::ARGUMENT, self.label());
        self.skip_strangers(&self.cx.caches.all[index], entity, done);
        let alive = self.is_alive(entity);
        self.if_else(
            alive,
            |e| e.wait_for_any_change(levels, entity),
            |e| {
                e.host(Op::Forget, &[levels.into(), entity]);
                e.call_sure(Routine::Reckon(index), entity);
            },
        );
        self.changed(Place::Cache(index), None);
        self.place(done);
    }
}
