//! Lowers the loop that takes a chain's steps, with the earnings along the way.

use crate::exec::{Binary, Label, Operand};
use crate::ir::Expr;
use crate::semantics::compile::emitter::{Emitter, ONE, ZERO, complaint};
use crate::semantics::compile::wiring::Place;
use crate::semantics::operation::Op;
use crate::semantics::plan::{TIE, deferred, earning, pace, word};

impl Emitter<'_> {
    /// Takes steps until an atom has changed, a [`pace`] word says to pause, or the next step lies beyond
    /// [`word::ATTENTION`].
    pub fn advance(&mut self) {
        let (chain, words) = (self.chain(), self.chain().plan.pace);
        self.repeat(|e, done| {
            let total = e.weigh(&chain.root);
            e.require_finite(total);
            e.store(words, pace::TOTAL, total);
            let is_stuck = e.eq(total, 0.0);
            e.look_at_state(is_stuck, done);
            let (moves, pause) = (e.int_at(words, pace::MOVES), e.int_at(words, pace::PAUSE));
            let may_go_on = e.lt(moves, pause);
            e.jump_unless(may_go_on, done);
            e.seldom(is_stuck, |e| {
                e.store(words, pace::NEXT, f64::INFINITY);
                e.jump(done);
            });
            e.pass_time(total, done);

            let moves = e.update(words, pace::MOVES, Binary::Add, ONE);
            e.store(words, pace::STIRRED, ZERO);
            for reset in &chain.source.resets {
                let (offset, value) = e.prepare(reset);
                e.store(offset, chain.plan.addresses[reset.variable()], value);
            }
            let earnings = || chain.source.earnings.iter().enumerate();
            earnings().for_each(|(id, earning)| earning.on_leaving.iter().for_each(|gain| e.earn(id, gain)));
            e.take(&chain.root);
            earnings().for_each(|(id, earning)| earning.on_arrival.iter().for_each(|gain| e.earn(id, gain)));

            let stirred = e.int_at(words, pace::STIRRED);
            let idle = e.not(stirred);
            e.when(idle, |e| {
                let patience = e.int_at(words, pace::PATIENCE);
                let suspects = e.le(patience, moves);
                e.when(suspects, |e| e.store(words, pace::PAUSE, ZERO));
            });
        });
    }

    fn require_finite(&mut self, total: Operand) {
        let (chain, finite) = (self.chain(), self.lt(total, f64::INFINITY));
        let (fault, infinite) = (chain.plan.pace + pace::FAULT, self.not(finite));
        self.seldom(infinite, |e| {
            let status = e.int_at(fault, deferred::STATUS);
            e.when(status, |e| {
                e.copy_words(word::FAULT_ENTITY, fault + deferred::DETAILS, deferred::WORDS - deferred::DETAILS);
                e.ret(status);
            });
            e.fault(complaint(chain.source.span.unwrap_or_default(), "the rates of the moves sum to {}"), &[total]);
        });
    }

    /// Brings the rates of earnings and the atoms up to date, and leaves if there is news.
    fn look_at_state(&mut self, is_stuck: Operand, done: Label) {
        let chain = self.chain();
        for (id, earning) in chain.source.earnings.iter().enumerate() {
            if let Some(rate) = &earning.per_time {
                let rate = self.gain(id, rate);
                self.store(chain.plan.earnings[id], earning::RATE, rate);
            }
        }
        if self.cx.is_read(Place::Rest) {
            self.store(word::DEADLOCK, 0, is_stuck);
            self.when(is_stuck, |e| e.changed(Place::Rest, None));
        }
        let stale = self.int_at(word::OBSERVE, 0);
        self.when(stale, |e| {
            e.store(word::OBSERVE, 0, ZERO);
            e.observe(0, stale);
            let news = e.int_at(word::NEWS, 0);
            e.jump_if(news, done);
        });
    }

    /// Goes to the time of the next step, or leaves it for later.
    fn pass_time(&mut self, total: Operand, done: Label) {
        let (chain, now) = (self.chain(), self.now());
        let drawn = self.real_at(chain.plan.pace, pace::NEXT);
        let (next, is_drawn) = (self.variable(drawn), self.le(0.0, drawn));
        let use_up = |e: &mut Self| e.store(chain.plan.pace, pace::NEXT, pace::UNDRAWN);
        self.seldom_else(is_drawn, use_up, |e| {
            let delay = if chain.source.continuous { e.host(Op::ExponentialRate, &[total]) } else { 1.0.into() };
            let mut start = now;
            if e.cx.forks && chain.source.continuous {
                let quiet = e.real_at(chain.plan.pace, pace::QUIET_UNTIL);
                let is_later = e.lt(now, quiet);
                start = e.select(is_later, quiet, now);
            }
            let sum = e.add(start, delay);
            e.set(next, sum);
        });
        let attention = self.real_at(word::ATTENTION, 0);
        let limit = self.mul(attention, 1.0 + 2.0 * TIE);
        let is_late = self.lt(limit, next);
        self.seldom(is_late, |e| {
            e.store(chain.plan.pace, pace::NEXT, next);
            e.jump(done);
        });
        self.store(word::NOW, 0, next);
        let elapsed = self.sub(next, now);
        for id in (0..chain.source.earnings.len()).filter(|&id| chain.source.earnings[id].per_time.is_some()) {
            let rate = self.real_at(chain.plan.earnings[id], earning::RATE);
            let amount = self.mul(rate, elapsed);
            self.credit(id, amount);
        }
    }

    /// A fault counts only if a property still needs the earning, so that watching one never spoils another.
    fn gain(&mut self, id: usize, expr: &Expr) -> Operand {
        let chain = self.chain();
        if chain.source.earnings[id].is_bounded {
            let gain = self.scalar(expr);
            let valid = self.le(0.0, gain);
            self.require(
                valid,
                complaint(expr.span, "a reward in a bound must not be negative, and this is {}"),
                &[gain],
            );
            gain
        } else if chain.is_eager(expr) {
            self.value(expr).at
        } else {
            self.deferring(chain.plan.earnings[id] + earning::FAULT, |e| e.scalar(expr))
        }
    }

    pub(super) fn earn(&mut self, id: usize, expr: &Expr) {
        let amount = self.gain(id, expr);
        self.credit(id, amount);
    }

    fn credit(&mut self, id: usize, amount: Operand) {
        let chain = self.chain();
        self.update(chain.plan.totals[id], 0, Binary::Add, amount);
        self.note_writes([chain.source.earnings[id].total]);
    }
}
