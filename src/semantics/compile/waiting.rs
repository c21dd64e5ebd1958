//! Lowers how the entities of a crowd wait: for a level, at a gate, under a rate's ceiling, or on another entity.

use super::Routine;
use super::analysis::Motion;
use super::crowds::{Alarm, split_at_gate};
use super::emitter::{Emitter, ONE, ZERO};
use super::flowing::Value;
use super::triggers::Running;
use crate::exec::{Binary, Class, Operand};
use crate::ir::{EntityId, Expr, Kind, WORLD};
use crate::semantics::operation::Op;
use crate::semantics::plan::{NOISE, Purpose, link, list, word};

/// A rate's ceiling holds while its shared part stays within this factor of what it was.
const BAND: f64 = 1.5;
/// The most that a ceiling may exceed the rate by, anywhere in that band.
const MOST_WASTE: f64 = 8.0;
/// Smaller integers, and their sums, are exact as reals.
const EXACT: f64 = (1u64 << 52) as f64;

const NO_LOW: Operand = Operand::Real(f64::NEG_INFINITY);
const NO_HIGH: Operand = Operand::Real(f64::INFINITY);

impl Emitter<'_> {
    fn wait_for(&mut self, levels: usize, low: Operand, high: Operand) {
        let this = self.this().1;
        self.host(Op::Await, &[levels.into(), this, low, high]);
    }

    pub fn wait_for_any_change(&mut self, levels: usize, entity: Operand) {
        self.host(Op::Await, &[levels.into(), entity, 0.0.into(), 0.0.into()]);
    }

    fn reset_alarm(&mut self, index: usize) {
        self.cx.wiring.crowds.shared[index].alarm.into_iter().for_each(|alarm| self.mark(alarm.stage, 1, None));
    }

    /// Ends the current entity's waits for levels: those of one trigger, or all.
    pub fn forget_levels(&mut self, trigger: Option<usize>) {
        let (ty, this) = self.this();
        for (index, shared) in self.cx.wiring.crowds.shared.iter().enumerate() {
            if shared.entity == ty && trigger.is_none_or(|trigger| trigger == shared.trigger) {
                let offset = self.cx.layout.plan.levels[shared.levels];
                let [low, high, restless] = [0, 1, 2].map(|word| self.int_at(this, offset + word));
                let either = self.or(low, high);
                let waits = self.or(either, restless);
                self.when(waits, |e| {
                    e.host(Op::Forget, &[shared.levels.into(), this]);
                    e.reset_alarm(index);
                });
            }
        }
    }

    /// Evaluates a comparison of a shared value, and waits for that value to change the answer.
    pub fn test_shared(&mut self, index: usize, expr: &Expr) -> Operand {
        let (Kind::Compare(comparison, left, right), shared) = (&expr.kind, &self.cx.wiring.crowds.shared[index])
        else {
            unreachable!("only comparisons test")
        };
        let test = shared.test.as_ref().expect("a comparison has a test");
        let horizon = self.horizon.take();
        let holds = self.comparison(*comparison, left, right, expr.span);
        self.reset_alarm(index);
        let (value, level) = (self.value(&shared.value), self.value(&test.level).at);
        let size = test.moved.iter().fold(self.abs(level), |size, term| {
            let term = self.value(term).at;
            let magnitude = self.abs(term);
            self.add(size, magnitude)
        });
        self.horizon = horizon;
        let Some(Alarm { failed, .. }) =
            shared.alarm.filter(|_| self.cx.analysis.motion(&shared.value) != Motion::Flat)
        else {
            let exact = if left.ty.is_int() { self.lt(size, EXACT) } else { usize::from(test.moved.is_empty()).into() };
            let rounding = self.mul(size, NOISE);
            let (slack, this) = (self.select(exact, 0.0, rounding), self.this().1);
            self.store(word::EXTRA, 0, slack);
            self.store(word::EXTRA, 1, test.comparison as usize);
            self.host(Op::AwaitFlip, &[shared.levels.into(), this, value.at, level]);
            return holds;
        };
        // Close to its level, an entity follows the value itself, as the rules for thresholds need.
        let (gap, own_size) = (self.sub(value.at, level), self.size_of(value));
        let (distance, size) = (self.abs(gap), self.add(size, own_size));
        let (noise, failed) = (self.mul(size, 8.0 * NOISE), self.int_at(failed, 0));
        let (apart, followed) = (self.lt(noise, distance), self.not(failed));
        let relies = if horizon.is_some() { self.and(apart, followed) } else { ZERO };
        let result = self.variable(holds);
        let rely = |e: &mut Self| {
            let below = e.lt(gap, 0.0);
            let (low, high) = (e.select(below, NO_LOW, level), e.select(below, level, NO_HIGH));
            e.wait_for(shared.levels, low, high);
        };
        self.if_else(relies, rely, |e| {
            let holds = e.comparison(*comparison, left, right, expr.span);
            e.set(result, holds);
            e.wait_for_any_change(shared.levels, e.this().1);
        });
        result.into()
    }

    /// Runs `body` on each entity whose wait a value from `low` to `high` ends.
    pub fn for_released(&mut self, levels: usize, low: Operand, high: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let start = self.host(Op::Release, &[levels.into(), low, high]);
        let end = self.host(Op::Height, &[]);
        self.count_up(start, end, |e, index| {
            let entity = e.host(Op::Item, &[index]);
            body(e, entity);
        });
        self.host(Op::Truncate, &[start]);
    }

    /// Marks the triggers whose levels the value has reached. If it faults, each finds out whether that matters.
    pub fn release(&mut self, index: usize) {
        let shared = &self.cx.wiring.crowds.shared[index];
        self.reset_alarm(index);
        let (waiting, low, high) =
            (self.host(Op::Nearest, &[shared.levels.into()]), self.variable(NO_LOW), self.variable(NO_HIGH));
        self.when(waiting, |e| {
            let measure = |e: &mut Self| {
                let value = e.value(&shared.value);
                let noise = value.size.map_or(0.0.into(), |size| e.mul(size, 4.0 * NOISE));
                let (least, most) = (e.sub(value.at, noise), e.add(value.at, noise));
                e.set(low, least);
                e.set(high, most);
            };
            let failed = shared.alarm.map_or(ZERO, |alarm| e.int_at(alarm.failed, 0));
            e.if_else(failed, |_| {}, |e| e.attempt(measure, |_, _| {}));
            let watcher = e.cx.wiring.watchers[&(shared.entity, shared.trigger)];
            e.for_released(shared.levels, low.into(), high.into(), |e, entity| {
                e.mark(watcher.stage, watcher.bit, Some(entity));
                e.update(word::FUEL, 0, Binary::Subtract, ONE);
            });
        });
    }

    /// Sets a timer for when a flowing value reaches the nearest level.
    pub fn set_alarm(&mut self, index: usize) {
        let shared = &self.cx.wiring.crowds.shared[index];
        let alarm = shared.alarm.expect("the value flows");
        let (waiting, slot) = (self.host(Op::Nearest, &[shared.levels.into()]), self.slot(alarm.slot));
        let levels = [0, 1].map(|side| self.real_at(word::EXTRA, side));
        let (delay, moving, failed) = (self.variable(NO_HIGH), self.variable(ZERO), self.int_at(alarm.failed, 0));
        let follow = |e: &mut Self| {
            let horizon = e.open_horizon(e.cx.analysis.needs_curves(&shared.value));
            let value = e.value(&shared.value);
            for level in levels.into_iter().filter(|_| value.size.is_some()) {
                let magnitude = e.abs(level);
                let finite = e.lt(magnitude, f64::INFINITY);
                e.when(finite, |e| _ = e.lean(value, Value::flat(level), shared.value.span));
            }
            horizon.moving.into_iter().for_each(|is_moving| e.set(moving, is_moving));
            let lasts = e.close_horizon();
            e.set(delay, lasts);
        };
        let give_up = |e: &mut Self, _| {
            // A value that stays between its jumps has only run into a fault, which its release finds.
            let moves = e.cx.analysis.motion(&shared.value) != Motion::Flat;
            e.store(alarm.failed, 0, usize::from(moves));
            e.set(delay, 0.0);
        };
        let needed = self.select(failed, ZERO, waiting);
        self.when(needed, |e| e.attempt(follow, give_up));
        if self.cx.tracks_deadlock {
            self.host(Op::SetMoving, &[slot, moving.into()]);
        }
        let (action, world) = (Purpose::Wake.with(self.out.id(Routine::WakeShared(index))), self.this().1);
        self.host(Op::StartTimer, &[slot, world, action.into(), delay.into()]);
    }

    pub fn wake_shared(&mut self, index: usize) {
        self.become_entity(WORLD, ZERO);
        let now = self.now();
        self.store(word::CROSSED, 0, now);
        self.mark(self.cx.wiring.crowds.shared[index].stage, 1, None);
    }

    /// Whether all the conditions hold, each evaluated only if those before it do.
    pub fn all_hold(&mut self, conditions: &[&Expr]) -> Operand {
        let holds = self.variable(ONE);
        for condition in conditions {
            self.when(holds.into(), |e| {
                let next = e.scalar(condition);
                e.set(holds, next);
            });
        }
        holds.into()
    }

    /// A gate's queue is a list of listeners, after those of the channels.
    fn queue_of(&self, gate: usize) -> Operand {
        (self.cx.model.channels.len() + gate).into()
    }

    /// Lets the current entity queue at a gate while its own part of the guard holds.
    pub fn queue_at_gate(&mut self, running: Running, gate: usize, guard: &Expr) {
        let (ready, queue) = (self.all_hold(&split_at_gate(guard).1), self.queue_of(gate));
        let join = |e: &mut Self| {
            e.arm(Op::Queue, running, Purpose::Timer, queue);
            e.mark(e.cx.wiring.crowds.gates[gate].2, 1, None);
        };
        self.if_else(ready, join, |e| e.cancel(running));
    }

    pub fn refresh_gate(&mut self, gate: usize) {
        let ((entity, trigger, _), queue) = (self.cx.wiring.crowds.gates[gate], self.queue_of(gate));
        let (open, first) = (self.variable(ZERO), self.host(Op::FirstQueued, &[queue]));
        self.when(first, |e| {
            // A fault is that of an entity which needs the answer.
            e.become_entity(entity, first);
            for guard in e.cx.model.entities[entity].triggers[trigger].cause.expressions() {
                let holds = e.all_hold(&split_at_gate(guard).0);
                e.set(open, holds);
            }
        });
        self.host(Op::SetGate, &[queue, open.into()]);
    }

    /// Waits at a ceiling on the rate, which outlasts small changes of its shared part. Where no ceiling is close
    /// enough, it waits at the rate itself.
    pub fn refresh_thinned(&mut self, running: Running, index: usize, rate: &Expr) {
        let shared = &self.cx.wiring.crowds.shared[index];
        let (exact, thinned, done) = (self.label(), self.register(Class::Real), self.label());
        let bound = |e: &mut Self| {
            let value = e.scalar(&shared.value);
            let ends = [e.div(value, BAND), e.mul(value, BAND)];
            let rates = ends.map(|end| {
                e.factor = Some(end);
                e.scalar(rate)
            });
            e.factor = None;
            let [(low, high), (floor, ceiling)] = [ends, rates].map(|[a, b]| {
                let ordered = e.lt(a, b);
                (e.select(ordered, a, b), e.select(ordered, b, a))
            });
            let most = e.mul(floor, MOST_WASTE);
            for fits in
                [e.lt(low, high), e.le(0.0, floor), e.le(ceiling, most), e.lt(most, NO_HIGH), e.lt(high, NO_HIGH)]
            {
                e.jump_unless(fits, exact);
            }
            e.set(thinned, ceiling);
            e.wait_for(shared.levels, low, high);
        };
        self.attempt(bound, |e, _| e.jump(exact));
        self.store(running.this, running.state, thinned);
        self.wait_under_ceiling(running, thinned.into());
        self.jump(done);
        self.place(exact);
        self.wait_for_any_change(shared.levels, running.this);
        let at = self.value(rate).at;
        self.start_rate(running, at, rate);
        self.set_moving(running, ZERO);
        self.place(done);
    }

    fn wait_under_ceiling(&mut self, running: Running, ceiling: Operand) {
        let positive = self.lt(0.0, ceiling);
        let wait = |e: &mut Self| {
            let delay = e.host(Op::ExponentialRate, &[ceiling]);
            e.arm(Op::StartTimer, running, Purpose::Wake, delay);
        };
        self.if_else(positive, wait, |e| e.cancel(running));
        self.set_moving(running, positive);
    }

    /// A wait at the ceiling has ended. It is a firing with the chance that makes up the true rate.
    pub fn thin(&mut self, running: Running, rate: &Expr) {
        let (rate, ceiling) = (self.scalar(rate), self.real_at(running.this, running.state));
        let point = self.host(Op::Uniform, &[0.0.into(), ceiling]);
        let fires = self.lt(point, rate);
        self.if_else(
            fires,
            |e| e.arm(Op::Enable, running, Purpose::Timer, ZERO),
            |e| e.wait_under_ceiling(running, ceiling),
        );
    }

    /// Puts the current entity among the followers of one that it reads. The dead do not change, and have none.
    pub fn note_read(&mut self, read: &Expr, target: Operand) {
        let crowds = &self.cx.wiring.crowds;
        let Some(followed) = crowds.followed_at(read).map(|index| &crowds.followed[index]) else { return };
        if self.stage == Some(followed.stage) {
            let this = self.this().1;
            let first = self.add(this, followed.links);
            let node = if followed.turns > 1 { self.offset(first, self.turn, link::WORDS) } else { first };
            let (alive, list) = (self.is_alive(target), self.add(target, followed.list));
            let (list, old) = (self.select(alive, list, ZERO), self.int_at(node, link::LIST));
            let differs = self.ne(list, old);
            self.seldom(differs, |e| _ = e.host(Op::Follow, &[node, list, this]));
        }
    }

    /// Marks the followers of one entity, or with `None` those of any.
    pub fn mark_followers(&mut self, index: usize, target: Option<Operand>) {
        let followed = &self.cx.wiring.crowds.followed[index];
        let Some(target) = target else { return self.mark(followed.stage, followed.bits, None) };
        let first = self.int_at(target, followed.list + list::HEAD);
        let node = self.variable(first);
        self.repeat(|e, done| {
            e.jump_unless(node.into(), done);
            let (follower, next) = (e.int_at(node, link::OWNER), e.int_at(node, link::NEXT));
            e.mark(followed.stage, followed.bits, Some(follower));
            e.set(node, next);
        });
    }

    /// Takes a dead entity off the lists that it is on, and empties its own.
    pub fn unlink(&mut self, ty: EntityId, entity: Operand) {
        for followed in &self.cx.wiring.crowds.followed {
            for turn in (0..followed.turns).filter(|_| followed.reader == ty) {
                let node = self.add(entity, followed.links + turn * link::WORDS);
                self.host(Op::Follow, &[node, ZERO, entity]);
            }
            if followed.target == ty {
                self.repeat(|e, done| {
                    let node = e.int_at(entity, followed.list + list::HEAD);
                    e.jump_unless(node, done);
                    e.host(Op::Follow, &[node, ZERO, ZERO]);
                });
            }
        }
    }
}
