//! Lowers the upkeep of triggers that follow the state: guards, rates and guarded receives.

use super::analysis::Analysis;
use super::crowds::{conjuncts, is_harmless};
use super::emitter::{Emitter, ONE, ZERO, complaint};
use super::flowing::Value;
use super::triggers::Running;
use super::wiring::Watcher;
use crate::exec::{Builder, Operand};
use crate::ir::{Cause, Comparison, EntityId, Expr, Kind, LocalId, Pattern};
use crate::semantics::operation::Op;
use crate::semantics::plan::{Purpose, channel, message, word};

pub fn mentions(expr: &Expr, pattern: &Pattern) -> bool {
    expr.contains(
        |part| matches!(part.kind, Kind::Local(local) if local == pattern.sender || pattern.fields.contains(&local)),
    )
}

/// The parts of an `on` guard that turn down every message or none, and the others.
pub fn split_preconditions<'e>(
    guard: &'e Expr,
    pattern: &Pattern,
    this: LocalId,
    analysis: &Analysis,
) -> (Vec<&'e Expr>, Vec<&'e Expr>) {
    let (flows, mut leads) = (analysis.reads_flowing(guard), true);
    conjuncts(guard).into_iter().partition(|part| {
        let is_general = !flows && !mentions(part, pattern);
        leads &= is_general;
        leads || (is_general && is_harmless(part, this))
    })
}

impl Emitter<'_> {
    pub fn wake_trigger(&mut self, ty: EntityId, index: usize) {
        let this = self.become_entity(ty, Builder::ARGUMENT);
        let running = self.running(index);
        if let (Cause::Rate(rate), Some(_)) = (&running.trigger.cause, self.cx.wiring.crowds.factor_of(ty, index)) {
            return self.thin(running, rate);
        }
        let watcher = running.watcher.expect("only watchers wake");
        let now = self.now();
        self.store(word::CROSSED, 0, now);
        self.mark(watcher.stage, watcher.bit, Some(this));
    }

    pub fn refresh_triggers(&mut self, nodes: Operand) {
        for running in self.all_triggers() {
            let Some(watcher) = running.watcher else { continue };
            let (stale, skip) = (self.has_bits(nodes, watcher.bit | watcher.queue_bit), self.label());
            self.jump_unless(stale, skip);
            // A guarded `on` keeps what it found out about the messages, unless its inputs have changed.
            let inputs_changed = match &running.trigger.cause {
                Cause::On { guard: Some(guard), .. } if !self.cx.analysis.reads_flowing(guard) => {
                    self.has_bits(nodes, watcher.bit)
                }
                _ => ONE,
            };
            self.when(inputs_changed, |e| e.forget_levels(Some(running.index)));
            let crowds = &self.cx.wiring.crowds;
            let active = running.trigger.mode.map_or(ONE, |mode| self.is_in_mode(running.this, mode));
            self.jump_unless(active, skip);
            match &running.trigger.cause {
                Cause::When(guard) if let Some(gate) = crowds.gate_of(running.ty, running.index) => {
                    self.queue_at_gate(running, gate, guard);
                }
                Cause::Rate(rate) if let Some(factor) = crowds.factor_of(running.ty, running.index) => {
                    self.refresh_thinned(running, factor, rate);
                }
                Cause::When(guard) => self.watch(running, guard, |e| e.guard(guard, watcher)),
                Cause::HeldFor { condition, duration } => self.refresh_held(running, condition, duration),
                Cause::On { pattern, guard: Some(guard) } if watcher.listens => {
                    let (ready, channel) = (self.scalar(guard), pattern.channel.into());
                    self.if_else(
                        ready,
                        |e| e.arm(Op::Listen, running, Purpose::Listener, channel),
                        |e| e.cancel(running),
                    );
                }
                Cause::On { pattern, guard: Some(guard) } => {
                    self.watch(running, guard, |e| e.find_message(running, pattern, guard, inputs_changed));
                }
                Cause::Rate(rate) if self.cx.analysis.reads_flowing(rate) => self.refresh_flowing_rate(running, rate),
                Cause::Rate(expr) => {
                    let (rate, old) = (self.value(expr).at, self.real_at(running.this, running.state));
                    let differs = self.ne(rate, old);
                    self.when(differs, |e| {
                        e.store(running.this, running.state, rate);
                        e.start_rate(running, rate, expr);
                    });
                }
                _ => unreachable!("timers have no watchers"),
            }
            self.place(skip);
        }
    }

    /// Evaluates something that depends on `expr`, following it through time if it flows. Gives how long that holds.
    fn follow(
        &mut self,
        running: Running,
        expr: &Expr,
        evaluate: impl FnOnce(&mut Self) -> Operand,
    ) -> (Operand, Option<Operand>) {
        if !self.cx.analysis.reads_flowing(expr) {
            return (evaluate(self), None);
        }
        if !matches!(running.trigger.cause, Cause::Rate(_)) {
            self.catch_up(expr);
        }
        let horizon =
            self.open_horizon(self.cx.analysis.needs_curves(expr) || matches!(running.trigger.cause, Cause::Rate(_)));
        let result = evaluate(self);
        self.caught_up = false;
        horizon.moving.into_iter().for_each(|moving| self.set_moving(running, moving.into()));
        (result, Some(self.close_horizon()))
    }

    /// Notes whether the trigger may yet fire without a timer of its own, if anything asks about deadlock.
    pub fn set_moving(&mut self, running: Running, moving: Operand) {
        if self.cx.tracks_deadlock {
            let slot = self.slot(running.slot);
            self.host(Op::SetMoving, &[slot, moving]);
        }
    }

    fn watch(&mut self, running: Running, guard: &Expr, evaluate: impl FnOnce(&mut Self) -> Operand) {
        let (enabled, lasts) = self.follow(running, guard, evaluate);
        let wait = |e: &mut Self| match lasts {
            Some(lasts) => e.arm(Op::StartTimer, running, Purpose::Wake, lasts),
            None => e.cancel(running),
        };
        self.if_else(enabled, |e| e.arm(Op::Enable, running, Purpose::Timer, ZERO), wait);
    }

    /// Whether a guard holds. Where a flow has brought two sides together, an inequality takes the value that it has
    /// just afterwards. Where an assignment or a birth has put them together, it also holds as written.
    fn guard(&mut self, guard: &Expr, watcher: Watcher) -> Operand {
        let Some(horizon) = self.horizon else { return self.scalar(guard) };
        self.set(horizon.touched, ZERO);
        let after = self.value_onward(guard).at;
        let enabled = self.variable(after);
        self.seldom(horizon.touched.into(), |e| {
            let (at, now) = (e.at_instant(guard), e.now());
            let (stamp, crossed) = (e.real_at(watcher.stamp, 0), e.real_at(word::CROSSED, 0));
            let (jumped, uncrossed) = (e.eq(stamp, now), e.ne(crossed, now));
            let counts = if e.cx.analysis.has_flowing_equation(guard) { ONE } else { e.and(jumped, uncrossed) };
            let as_written = e.and(at, counts);
            let either = e.or(after, as_written);
            e.set(enabled, either);
            let only_after = e.lt(at, after);
            e.when(only_after, |e| e.store(word::CROSSED, 0, now));
        });
        enabled.into()
    }

    fn refresh_held(&mut self, running: Running, condition: &Expr, duration: &Expr) {
        let (holds, lasts) = self.follow(running, condition, |e| {
            let holds = e.value_onward(condition).at;
            // `x != 2` has a break where `x` passes 2, though it holds on both sides.
            if let Some(horizon) = e.horizon.filter(|_| e.cx.analysis.has_flowing_equation(condition)) {
                e.seldom(horizon.touched.into(), |e| {
                    let at = e.at_instant(condition);
                    let broken = e.lt(at, holds);
                    e.when(broken, |e| e.store(running.this, running.state, ZERO));
                });
            }
            holds
        });
        lasts.into_iter().for_each(|lasts| self.arm(Op::StartTimer, running, Purpose::Wake, lasts));
        let held = self.int_at(running.this, running.state);
        let (flipped, timer) = (self.ne(holds, held), Running { slot: running.slot + 1, ..running });
        self.when(flipped, |e| {
            e.store(running.this, running.state, holds);
            e.if_else(holds, |e| e.start_timer(timer, duration), |e| e.cancel(timer));
        });
    }

    fn refresh_flowing_rate(&mut self, running: Running, expr: &Expr) {
        let (delay, lasts) = self.follow(running, expr, |e| {
            let rate = e.value_onward(expr);
            let valid = e.compare(Comparison::GreaterEqual, rate, Value::flat(0.0.into()), expr.span);
            let falling = e.not(valid);
            let hint = "keep it from falling further with `max(0, ...)`";
            e.forbid(falling, complaint(expr.span, "the rate turns negative: it is {} here").hint(hint), &[rate.at]);
            e.require_rate(ONE, rate.at, expr);
            let view = e.view_of(rate);
            e.host(Op::Hazard, &view)
        });
        let lasts = lasts.expect("the rate flows");
        let in_time = self.lt(delay, lasts);
        self.if_else(
            in_time,
            |e| e.arm(Op::StartRandom, running, Purpose::Random, delay),
            |e| e.arm(Op::StartTimer, running, Purpose::Wake, lasts),
        );
    }

    /// Finds the oldest waiting message that passes the guard, or 0, and keeps it for the firing.
    ///
    /// The messages that the guard has turned down are not tried again until something that it reads has changed.
    fn find_message(&mut self, running: Running, pattern: &Pattern, guard: &Expr, inputs_changed: Operand) -> Operand {
        let (this, watcher) = (running.this, running.watcher.expect("a guard has a watcher"));
        let (preconditions, _) =
            split_preconditions(guard, pattern, self.cx.model.entities[running.ty].this, &self.cx.analysis);
        let known = self.int_at(this, running.state + 1);
        let rejected = self.select(inputs_changed, ZERO, known);
        let shared = self.cx.layout.plan.channels[pattern.channel].counters + channel::SHARED;
        let own =
            self.cx.layout.plan.entities[running.ty].mailboxes[pattern.channel].map(|offset| self.add(this, offset));
        let (found, found_order, latest) = (self.variable(ZERO), self.variable(i64::MAX), self.variable(rejected));
        for queue in [Some(shared.into()), own].into_iter().flatten() {
            let first = self.host(Op::FirstAfter, &[queue, rejected]);
            let candidate = self.variable(first);
            self.repeat(|e, done| {
                e.jump_unless(candidate.into(), done);
                let order = e.int_at(candidate, message::ORDER);
                let older = e.lt(order, found_order);
                e.jump_unless(older, done);
                e.spend(ONE, guard.span);
                let open = e.all_hold(&preconditions);
                e.jump_unless(open, done);
                e.unpack(pattern, candidate.into());
                let passes = e.guard(guard, watcher);
                e.when(passes, |e| {
                    e.set(found, candidate);
                    e.set(found_order, order);
                    e.jump(done);
                });
                if !mentions(guard, pattern) {
                    e.jump(done);
                }
                let later = e.lt(latest, order);
                let (newest, next) = (e.select(later, order, latest), e.int_at(candidate, message::NEXT));
                e.set(latest, newest);
                e.set(candidate, next);
            });
        }
        let before_found = self.sub(found_order, ONE);
        let rejected = self.select(found.into(), before_found, latest);
        self.store(this, running.state + 1, rejected);
        self.store(this, running.state, found);
        found.into()
    }
}
