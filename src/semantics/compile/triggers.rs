//! Lowers triggers: starting them, keeping them up to date, and firing them.

use super::Routine;
use super::analysis::{Motion, is_continuous};
use super::emitter::{Emitter, Exits, ONE, ZERO, complaint};
use super::flowing::Value;
use super::wiring::{Place, Watcher};
use crate::exec::{Builder, Class, Operand};
use crate::ir::{Cause, Comparison, EntityId, Expr, Kind, ModeId, Pattern, Trigger, Unary};
use crate::semantics::operation::Op;
use crate::semantics::plan::{Purpose, channel, message, record, word};

const MAX_NEGATIVE_DRAWS: i64 = 1000;
/// Crossings pile up once their gaps have shrunk this often in a row, to below this share of the time.
const SHRINKING_GAPS: i64 = 4;
const LEAST_GAP: f64 = 1.0 / (1u64 << 36) as f64;

/// One trigger of the current entity.
#[derive(Clone, Copy)]
struct Running<'a> {
    trigger: &'a Trigger,
    index: usize,
    ty: EntityId,
    this: Operand,
    slot: usize,
    state: usize,
    watcher: Option<Watcher>,
}

impl<'a> Emitter<'a> {
    fn running(&self, index: usize) -> Running<'a> {
        let (ty, this) = self.this();
        let layout = self.cx.layout.entities[ty].triggers[index];
        let (trigger, watcher) =
            (&self.cx.model.entities[ty].triggers[index], self.cx.wiring.watchers.get(&(ty, index)).copied());
        Running { trigger, index, ty, this, slot: layout.slot, state: layout.state, watcher }
    }

    fn all_triggers(&self) -> Vec<Running<'a>> {
        (0..self.cx.model.entities[self.this().0].triggers.len()).map(|index| self.running(index)).collect()
    }

    /// The index in the schedule of one of the current entity's slots.
    pub fn slot(&mut self, offset: usize) -> Operand {
        let this = self.this().1;
        let first = self.int_at(this, record::SLOTS);
        self.add(first, offset)
    }

    /// Calls one of the operations that take a slot, its entity and its action.
    fn arm(&mut self, operation: Op, running: Running, purpose: Purpose, last: Operand) {
        let routine = if purpose == Purpose::Wake { Routine::WakeTrigger } else { Routine::Fire };
        let action = purpose.with(self.out.id(routine(running.ty, running.index)));
        let slot = self.slot(running.slot);
        self.host(operation, &[slot, running.this, action.into(), last]);
    }

    fn cancel(&mut self, running: Running) {
        let slot = self.slot(running.slot);
        self.host(Op::Cancel, &[slot]);
    }

    /// A delay, drawn again while it is negative.
    pub fn delay(&mut self, expr: &Expr) -> Operand {
        if !expr.contains(Expr::is_draw) {
            let delay = self.scalar(expr);
            let negative = self.lt(delay, 0.0);
            self.forbid(
                negative,
                complaint(expr.span, "the delay is {}").hint("a delay must not be negative"),
                &[delay],
            );
            return delay;
        }
        let (result, draws) = (self.register(Class::Real), self.variable(ZERO));
        self.repeat(|e, done| {
            let delay = e.scalar(expr);
            e.set(result, delay);
            let valid = e.le(0.0, delay);
            e.jump_if(valid, done);
            let count = e.add(draws, ONE);
            e.set(draws, count);
            let message = format!("the delay came out negative {MAX_NEGATIVE_DRAWS} times in a row, last as {{}}");
            let hopeless = e.le(MAX_NEGATIVE_DRAWS, count);
            e.forbid(hopeless, complaint(expr.span, &message), &[delay]);
        });
        result.into()
    }

    fn start_timer(&mut self, running: Running, expr: &Expr) {
        let delay = self.delay(expr);
        self.arm(if is_continuous(expr) { Op::StartRandom } else { Op::StartTimer }, running, Purpose::Timer, delay);
    }

    fn require_rate(&mut self, valid: Operand, rate: Operand, expr: &Expr) {
        let finite = self.lt(rate, f64::INFINITY);
        let valid = self.and(valid, finite);
        self.require(
            valid,
            complaint(expr.span, "the rate is {}").hint("a rate must be finite and not negative"),
            &[rate],
        );
    }

    /// Waits afresh at a rate that holds until further notice. The wait has no memory, so nothing is lost.
    fn start_rate(&mut self, running: Running, rate: Operand, expr: &Expr) {
        let valid = self.le(0.0, rate);
        self.require_rate(valid, rate, expr);
        let positive = self.lt(0.0, rate);
        let wait = |e: &mut Self| {
            let delay = e.host(Op::ExponentialRate, &[rate]);
            e.arm(Op::StartRandom, running, Purpose::Random, delay);
        };
        self.if_else(positive, wait, |e| e.cancel(running));
    }

    /// Starts the triggers of a mode, or those outside all modes. The ones that follow the state start as stale nodes.
    pub fn start_triggers(&mut self, mode: Option<ModeId>) {
        for running in self.all_triggers() {
            if running.trigger.mode == mode && running.watcher.is_none() {
                self.start_trigger(running);
            }
        }
    }

    fn start_trigger(&mut self, running: Running) {
        match &running.trigger.cause {
            Cause::After(delay) | Cause::Every(delay) => self.start_timer(running, delay),
            Cause::Rate(expr) => {
                let rate = self.scalar(expr);
                self.start_rate(running, rate, expr);
            }
            Cause::On { pattern, .. } => self.arm(Op::Listen, running, Purpose::Listener, pattern.channel.into()),
            Cause::When(_) | Cause::HeldFor { .. } => unreachable!("guards have watchers"),
        }
    }

    pub fn fire(&mut self, ty: EntityId, index: usize) {
        let this = self.become_entity(ty, Builder::ARGUMENT);
        let running = self.running(index);
        let Trigger { mode, cause, body, .. } = running.trigger;
        self.begin_firing(index);
        match cause {
            Cause::After(_) => self.cancel(running),
            Cause::HeldFor { .. } => self.cancel(Running { slot: running.slot + 1, ..running }),
            Cause::When(guard) => {
                self.check_pace(running);
                self.snap(guard);
            }
            Cause::Rate(_) if running.watcher.is_some() => self.store(this, running.state, -1.0),
            Cause::On { pattern, guard } => {
                let message =
                    if guard.is_some() { self.int_at(this, running.state) } else { self.int_at(word::MESSAGE, 0) };
                if guard.is_some() {
                    self.host(Op::Remove, &[pattern.channel.into(), message]);
                }
                self.accept(pattern, message);
            }
            Cause::Every(_) | Cause::Rate(_) => {}
        }
        if let (Some(watcher), Cause::When(_) | Cause::Rate(_)) = (running.watcher, cause) {
            self.mark(watcher.stage, watcher.bit, Some(this));
        }
        // A wait that the block cannot influence starts first, so that the schedule is updated while the block runs.
        let repeats = matches!(cause, Cause::Every(_) | Cause::Rate(_)) && running.watcher.is_none();
        let reads_state = cause.expressions().any(|expr| expr.contains(Expr::reads_state));
        if repeats && !reads_state {
            self.start_trigger(running);
        }
        let (left, again, end) = (self.label(), self.label(), self.label());
        self.run_block(body, Exits { left, again: None });
        self.jump(again);
        self.place(left);
        // A trigger outside the modes outlasts a `goto`.
        let survives = if mode.is_none() { self.is_alive(this) } else { ZERO };
        self.jump_unless(survives, end);
        self.place(again);
        if repeats && reads_state {
            self.start_trigger(running);
        }
        self.place(end);
    }

    /// Faults on crossings that pile up, while time can still tell them apart. Beyond that a flow would slip through.
    fn check_pace(&mut self, running: Running) {
        let (this, Some(pace)) = (running.this, running.watcher.and_then(|watcher| watcher.pace)) else { return };
        let (now, last) = (self.now(), self.real_at(this, pace));
        let (gap, later) = (self.sub(now, last), self.lt(last, now));
        self.when(later, |e| {
            let (last_gap, count) = (e.real_at(this, pace + 1), e.int_at(this, pace + 2));
            let (shrank, more) = (e.lt(gap, last_gap), e.add(count, ONE));
            let count = e.select(shrank, more, ZERO);
            [now, gap, count].into_iter().enumerate().for_each(|(word, value)| e.store(this, pace + word, value));
            let least = e.mul(now, LEAST_GAP);
            let (tiny, often) = (e.lt(gap, least), e.le(SHRINKING_GAPS, count));
            let piles_up = e.and(tiny, often);
            let hint = "the gaps between its firings shrink without end, as a bouncing ball's do; give it a mode in which it rests";
            e.forbid(piles_up, complaint(running.trigger.span, "endless events in finite time").hint(hint), &[]);
        });
    }

    /// Puts each variable that has flowed up to one of the guard's thresholds exactly on it.
    fn snap(&mut self, guard: &Expr) {
        match &guard.kind {
            Kind::If(..) | Kind::Unary(Unary::Not, _) => guard.children().into_iter().for_each(|part| self.snap(part)),
            Kind::Compare(_, left, right) => {
                let is_flowing =
                    |side: &Expr| matches!(side.kind, Kind::Field(..)) && self.cx.analysis.motion(side) != Motion::Flat;
                let (variable, threshold) = if is_flowing(left) { (left, right) } else { (right, left) };
                let (Kind::Field(of, ty, var), true) = (&variable.kind, is_flowing(variable)) else { return };
                let snap = |e: &mut Self| {
                    let (value, threshold) = (e.value(variable), e.value(threshold));
                    let (close, differs) =
                        (e.compare(Comparison::Equal, value, threshold, guard.span), e.ne(value.at, threshold.at));
                    let needed = e.and(close, differs);
                    e.when(needed, |e| {
                        let owner = e.scalar(of);
                        e.write_variable(owner, *ty, *var, threshold.at);
                        e.changed(Place::Var(*ty, *var), Some(owner));
                    });
                };
                // The guard may have short-circuited past a part that faults.
                self.attempt(snap, |_, _| {});
            }
            _ => {}
        }
    }

    pub fn wake_trigger(&mut self, ty: EntityId, index: usize) {
        let this = self.become_entity(ty, Builder::ARGUMENT);
        let watcher = self.running(index).watcher.expect("only watchers wake");
        let now = self.now();
        self.store(word::CROSSED, 0, now);
        self.mark(watcher.stage, watcher.bit, Some(this));
    }

    pub fn refresh_triggers(&mut self, nodes: Operand) {
        for running in self.all_triggers() {
            let Some(watcher) = running.watcher else { continue };
            let (stale, skip) = (self.has_bits(nodes, watcher.bit | watcher.queue_bit), self.label());
            self.jump_unless(stale, skip);
            let active = running.trigger.mode.map_or(ONE, |mode| self.is_in_mode(running.this, mode));
            self.jump_unless(active, skip);
            match &running.trigger.cause {
                Cause::When(guard) => self.watch(running, guard, |e| e.guard(guard, watcher)),
                Cause::HeldFor { condition, duration } => self.refresh_held(running, condition, duration),
                Cause::On { pattern, guard: Some(guard) } => {
                    let inputs_changed =
                        if self.cx.analysis.reads_flowing(guard) { ONE } else { self.has_bits(nodes, watcher.bit) };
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
        let horizon =
            self.open_horizon(self.cx.analysis.needs_curves(expr) || matches!(running.trigger.cause, Cause::Rate(_)));
        let result = evaluate(self);
        if let Some(moving) = horizon.moving {
            let slot = self.slot(running.slot);
            self.host(Op::SetMoving, &[slot, moving.into()]);
        }
        (result, Some(self.close_horizon()))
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
                e.unpack(pattern, candidate.into());
                let passes = e.guard(guard, watcher);
                e.when(passes, |e| {
                    e.set(found, candidate);
                    e.set(found_order, order);
                    e.jump(done);
                });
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
