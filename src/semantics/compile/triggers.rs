//! Lowers triggers: starting them and firing them.

use super::Routine;
use super::analysis::{Motion, is_continuous};
use super::emitter::{Emitter, Exits, ONE, ZERO, complaint};
use super::forks::{Drawn, is_shifted_draw};
use super::wiring::{Place, Watcher};
use crate::exec::{Builder, Class, Operand};
use crate::ir::{Cause, Comparison, EntityId, Expr, Kind, ModeId, Trigger, Unary};
use crate::semantics::operation::Op;
use crate::semantics::plan::{Purpose, record, word};

const MAX_NEGATIVE_DRAWS: i64 = 1000;
/// Crossings pile up once their gaps have shrunk this often in a row, to below this share of the time.
const SHRINKING_GAPS: i64 = 4;
const LEAST_GAP: f64 = 1.0 / (1u64 << 36) as f64;

/// One trigger of the current entity.
#[derive(Clone, Copy)]
pub struct Running<'a> {
    pub trigger: &'a Trigger,
    pub index: usize,
    pub ty: EntityId,
    pub this: Operand,
    pub slot: usize,
    pub state: usize,
    pub watcher: Option<Watcher>,
}

impl<'a> Emitter<'a> {
    pub fn running(&self, index: usize) -> Running<'a> {
        let (ty, this) = self.this();
        let layout = self.cx.layout.entities[ty].triggers[index];
        let (trigger, watcher) =
            (&self.cx.model.entities[ty].triggers[index], self.cx.wiring.watchers.get(&(ty, index)).copied());
        Running { trigger, index, ty, this, slot: layout.slot, state: layout.state, watcher }
    }

    pub fn all_triggers(&self) -> Vec<Running<'a>> {
        (0..self.cx.model.entities[self.this().0].triggers.len()).map(|index| self.running(index)).collect()
    }

    /// The index in the schedule of one of the current entity's slots.
    pub fn slot(&mut self, offset: usize) -> Operand {
        let this = self.this().1;
        let first = self.int_at(this, record::SLOTS);
        self.add(first, offset)
    }

    /// Calls one of the operations that take a slot, its entity and its action.
    pub fn arm(&mut self, operation: Op, running: Running, purpose: Purpose, last: Operand) {
        let routine = if purpose == Purpose::Wake { Routine::WakeTrigger } else { Routine::Fire };
        let action = purpose.with(self.out.id(routine(running.ty, running.index)));
        let slot = self.slot(running.slot);
        self.host(operation, &[slot, running.this, action.into(), last]);
    }

    pub fn cancel(&mut self, running: Running) {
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
        let choices = self.cx.exhaustive.then(|| self.host(Op::ChoicesMade, &[]));
        self.repeat(|e, done| {
            let delay = e.scalar(expr);
            e.set(result, delay);
            let valid = e.le(0.0, delay);
            e.jump_if(valid, done);
            // An enumeration may start among the outcomes, so it has seen them all when they start over twice.
            let (step, most, message) = match choices {
                Some(choices) => (e.host(Op::Redraw, &[choices]), 2, "the delay is always negative, such as {}".into()),
                None => (
                    ONE,
                    MAX_NEGATIVE_DRAWS,
                    format!("the delay came out negative {MAX_NEGATIVE_DRAWS} times in a row, last as {{}}"),
                ),
            };
            let count = e.add(draws, step);
            e.set(draws, count);
            let hopeless = e.le(most, count);
            e.forbid(hopeless, complaint(expr.span, &message), &[delay]);
        });
        result.into()
    }

    pub fn start_timer(&mut self, running: Running, expr: &Expr) {
        let delay = self.delay(expr);
        self.arm(if is_continuous(expr) { Op::StartRandom } else { Op::StartTimer }, running, Purpose::Timer, delay);
        if is_continuous(expr) && is_shifted_draw(expr) {
            self.note_wait(running);
        }
    }

    pub fn require_rate(&mut self, valid: Operand, rate: Operand, expr: &Expr) {
        let finite = self.lt(rate, f64::INFINITY);
        let valid = self.and(valid, finite);
        self.require(
            valid,
            complaint(expr.span, "the rate is {}").hint("a rate must be finite and not negative"),
            &[rate],
        );
    }

    /// Waits afresh at a rate that holds until further notice. The wait has no memory, so nothing is lost.
    pub fn start_rate(&mut self, running: Running, rate: Operand, expr: &Expr) {
        let valid = self.le(0.0, rate);
        self.require_rate(valid, rate, expr);
        let positive = self.lt(0.0, rate);
        let wait = |e: &mut Self| {
            let delay = e.host(Op::ExponentialRate, &[rate]);
            e.arm(Op::StartRandom, running, Purpose::Random, delay);
            e.drawn = Some(Drawn { law: Op::ExponentialRate, arguments: vec![rate], value: delay });
            e.note_wait(running);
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
            Cause::On { .. } if self.lean => {}
            Cause::On { pattern, .. } => self.arm(Op::Listen, running, Purpose::Listener, pattern.channel.into()),
            Cause::When(_) | Cause::HeldFor { .. } => unreachable!("guards have watchers"),
        }
    }

    pub fn fire(&mut self, ty: EntityId, index: usize) {
        let this = self.become_entity(ty, Builder::ARGUMENT);
        let running = self.running(index);
        let Trigger { mode, cause, body, .. } = running.trigger;
        self.begin_firing(index);
        self.came_up(running.trigger.span, None);
        match cause {
            Cause::After(_) => self.cancel(running),
            Cause::HeldFor { .. } => self.cancel(Running { slot: running.slot + 1, ..running }),
            Cause::When(guard) => {
                self.check_pace(running);
                self.snap(guard);
            }
            Cause::Rate(_) if running.watcher.is_some() => self.store(this, running.state, -1.0),
            Cause::On { pattern, .. } => {
                let picks = running.watcher.is_some_and(|watcher| !watcher.listens);
                let message = if picks { self.int_at(this, running.state) } else { self.int_at(word::MESSAGE, 0) };
                if picks {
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
            let hint = "the gaps between its firings shrink without end, as a bouncing ball's do; give it a mode \
                in which it rests";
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
}
