//! Births, firings, changes of mode and deaths.

use std::collections::BTreeMap;

use super::{Machine, Value, refusal};
use crate::diag::Result;
use crate::ir::{Cause, EntityId, Expr, ModeId, Type, WORLD};
use crate::symbolic::gates::Bit;
use crate::symbolic::reason::Culprit;
use crate::symbolic::search::possible;

/// A timer's word holds what is done to it: it starts with a delay, or one of these.
pub const KEEP: f64 = -1.0;
pub const CANCEL: f64 = -2.0;
/// The most modes that one event may pass through.
const MAX_TRANSITIONS: usize = 64;

/// The addresses of an entity's words.
#[derive(Clone)]
pub struct Instance {
    pub entity: EntityId,
    /// Its family, and its offset from the first member.
    pub place: (usize, usize),
    pub alive: usize,
    pub mode: usize,
    pub vars: Vec<usize>,
    /// For each trigger.
    pub timers: Vec<usize>,
    /// For each trigger: whether the condition of a `when ... for` held when it was last looked at.
    pub held: Vec<usize>,
}

impl Machine<'_> {
    pub(super) fn lay_out(&mut self) -> Result<()> {
        for (index, family) in self.model.families.iter().enumerate() {
            let entity = &self.model.entities[family.entity];
            if let Some(flow) = entity.flows.first() {
                return Err(refusal(flow.derivative.span, "a flow"));
            }
            self.families.push(self.instances.len());
            for offset in 0..family.size {
                let instance = Instance {
                    entity: family.entity,
                    place: (index, offset),
                    alive: self.allocate(&Type::Bool)?,
                    mode: self.allocate(&Type::Int)?,
                    vars: entity.vars.iter().map(|var| self.allocate(&var.ty)).collect::<Result<_>>()?,
                    timers: entity.triggers.iter().map(|_| self.allocate(&Type::Real)).collect::<Result<_>>()?,
                    held: entity.triggers.iter().map(|_| self.allocate(&Type::Bool)).collect::<Result<_>>()?,
                };
                instance.timers.iter().for_each(|&timer| self.memory[timer] = Value::real(CANCEL));
                self.instances.push(instance);
            }
        }
        Ok(())
    }

    fn become_instance(&mut self, instance: usize) {
        self.this = instance;
        self.bind(self.model.entities[self.instances[instance].entity].this, Value::int(instance as i64 + 1));
    }

    /// Whether an instance is alive, and in this mode if one is given.
    pub(super) fn is_active(&mut self, instance: usize, mode: Option<ModeId>) -> Bit {
        let Instance { alive, mode: current, .. } = self.instances[instance];
        let in_mode = match (mode, &self.memory[current]) {
            (Some(mode), Value::Int(current)) => self.gates.is(current, mode as i64),
            _ => Bit::TRUE,
        };
        self.gates.and(self.memory[alive].bit(), in_mode)
    }

    pub fn start(&mut self) -> Result<()> {
        self.become_instance(WORLD);
        self.write(self.instances[WORLD].alive, Value::Truth(Bit::TRUE));
        self.model.start.iter().try_for_each(|statement| self.value(statement).map(drop))?;
        self.start_timers(None)
    }

    pub(super) fn make(&mut self, place: &Expr, arguments: &[Expr]) -> Result<Value> {
        let arguments = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        let reference = self.word(place)?;
        let index = reference.low as usize - 1;
        let instance = self.instances[index].clone();
        instance.vars.iter().zip(arguments).for_each(|(&address, argument)| self.set(address, argument));
        self.become_instance(index);
        let entity = &self.model.entities[instance.entity];
        entity.initialise.iter().try_for_each(|statement| self.value(statement).map(drop))?;
        self.born = index + 1;
        self.write(instance.alive, Value::Truth(Bit::TRUE));
        self.gotos.extend(entity.modes.first().map(|_| (Bit::TRUE, 0)));
        self.follow_gotos()?;
        self.when(self.memory[instance.alive].bit(), |machine| machine.start_timers(None))?;
        self.become_instance(WORLD);
        Ok(Value::Int(reference))
    }

    fn start_timer(&mut self, trigger: usize, delay: &Expr) -> Result<()> {
        let mut cases = self.value(delay)?.into_cases();
        for (case, value) in &mut cases {
            if *value < 0.0 && delay.contains(Expr::is_draw) {
                return Err(refusal(delay.span, "a random delay that may be negative"));
            } else if *value < 0.0 {
                self.culprit = Culprit { span: delay.span, deed: Some("may be a negative delay") };
                self.forbid(*case);
            }
            *value = if (0.0..f64::INFINITY).contains(value) { value.abs() } else { CANCEL };
        }
        let action = self.gates.gather(cases);
        self.write(self.instances[self.this].timers[trigger], action);
        Ok(())
    }

    fn start_timers(&mut self, mode: Option<ModeId>) -> Result<()> {
        let triggers = &self.model.entities[self.instances[self.this].entity].triggers;
        for (index, trigger) in triggers.iter().enumerate().filter(|(_, trigger)| trigger.mode == mode) {
            if let Cause::After(delay) | Cause::Every(delay) = &trigger.cause {
                self.start_timer(index, delay)?;
            }
        }
        Ok(())
    }

    /// Stops the triggers of the modes, and perhaps the others.
    fn stop_triggers(&mut self, all: bool) {
        let triggers = &self.model.entities[self.instances[self.this].entity].triggers;
        for (index, _) in triggers.iter().enumerate().filter(|(_, trigger)| all || trigger.mode.is_some()) {
            self.write(self.instances[self.this].timers[index], Value::real(CANCEL));
            self.write(self.instances[self.this].held[index], Value::Truth(Bit::FALSE));
        }
    }

    pub(super) fn die(&mut self) {
        self.stop_triggers(true);
        self.write(self.instances[self.this].alive, Value::Truth(Bit::FALSE));
        self.leave(Bit::FALSE, Bit::TRUE);
    }

    /// Runs a block, and gives whether it ended without `goto` or `die`.
    fn run_block(&mut self, body: &Expr) -> Result<Bit> {
        self.value(body)?;
        Ok(!std::mem::replace(&mut self.control.left, Bit::FALSE))
    }

    /// Changes mode as the `goto`s that ran ask, and again while `enter` blocks do.
    fn follow_gotos(&mut self) -> Result<()> {
        let Instance { entity: id, mode: current, .. } = self.instances[self.this];
        let modes = &self.model.entities[id].modes;
        for turn in 0.. {
            let mut targets = BTreeMap::new();
            for (reached, mode) in std::mem::take(&mut self.gotos) {
                let wanted = targets.entry(mode).or_insert(Bit::FALSE);
                *wanted = self.gates.or(*wanted, reached);
            }
            let may_run = |wanted: Bit| turn < modes.len() || possible(&self.gates, Bit::TRUE, &[wanted])[0];
            targets.retain(|_, wanted| *wanted != Bit::FALSE && may_run(*wanted));
            match targets.keys().next() {
                None => break,
                Some(&mode) if turn > MAX_TRANSITIONS + modes.len() => {
                    return Err(refusal(
                        modes[mode].span,
                        "`enter` blocks that may pass from mode to mode without end",
                    ));
                }
                Some(_) => {}
            }
            let (targets, wanted): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
            self.branch(&wanted, &mut |machine, case| {
                let Some(&mode) = targets.get(case) else { return Ok(Value::Unit) };
                let reached = machine.here(Bit::TRUE);
                machine.effects.entered.push((reached, id, mode));
                machine.stop_triggers(false);
                machine.write(current, Value::int(mode as i64));
                let stays = modes[mode].enter.as_ref().map_or(Ok(Bit::TRUE), |enter| machine.run_block(enter))?;
                machine.when(stays, |machine| machine.start_timers(Some(mode))).map(|()| Value::Unit)
            })?;
        }
        Ok(())
    }

    pub fn fire(&mut self, instance: usize, index: usize) -> Result<()> {
        self.become_instance(instance);
        let trigger = &self.model.entities[self.instances[instance].entity].triggers[index];
        let mut late_delay = None;
        match &trigger.cause {
            Cause::Every(delay) if delay.contains(Expr::reads_state) => late_delay = Some(delay),
            Cause::Every(delay) => self.start_timer(index, delay)?,
            _ => self.write(self.instances[instance].timers[index], Value::real(CANCEL)),
        }
        let stays = self.run_block(&trigger.body)?;
        self.follow_gotos()?;
        let Some(delay) = late_delay else { return Ok(()) };
        let survives = if trigger.mode.is_none() { self.is_active(instance, None) } else { stays };
        self.when(survives, |machine| machine.start_timer(index, delay))
    }

    /// Looks at a trigger's condition in the present state, and gives whether that makes it a candidate.
    pub fn watch(&mut self, instance: usize, index: usize) -> Result<Bit> {
        self.become_instance(instance);
        let trigger = &self.model.entities[self.instances[instance].entity].triggers[index];
        let (condition, duration) = match &trigger.cause {
            Cause::After(_) | Cause::Every(_) => return Ok(Bit::FALSE),
            Cause::Rate(_) => return Err(refusal(trigger.span, "a `rate`")),
            Cause::On { .. } => return Err(refusal(trigger.span, "a channel")),
            Cause::When(condition) => (condition, None),
            Cause::HeldFor { condition, duration } => (condition, Some(duration)),
        };
        let active = self.is_active(instance, trigger.mode);
        let holds = self.trial(active, |machine| machine.truth(condition))?.result;
        let holds = self.gates.and(active, holds);
        let Some(duration) = duration else { return Ok(holds) };
        if duration.contains(Expr::is_draw) {
            return Err(refusal(duration.span, "a random duration"));
        }
        let held = self.instances[instance].held[index];
        let starts = self.gates.and(holds, !self.memory[held].bit());
        self.write_if(!holds, self.instances[instance].timers[index], Value::real(CANCEL));
        self.when(starts, |machine| machine.start_timer(index, duration))?;
        self.write(held, Value::Truth(holds));
        Ok(Bit::FALSE)
    }
}
