//! Lowers births, changes of mode and deaths.

use super::Routine;
use super::analysis::Motion;
use super::emitter::{Emitter, Exits, ONE, ZERO, complaint};
use super::layout::line;
use super::statements::needs_snapshot;
use super::wiring::Place;
use crate::diag::Span;
use crate::exec::{Binary, Builder, Operand};
use crate::ir::{EntityId, Expr, Kind, WORLD};
use crate::semantics::LogKind;
use crate::semantics::operation::Op;
use crate::semantics::plan::{record, word};

/// Births inside births use the machine's stack.
const MAX_NESTED_BIRTHS: i64 = 10_000;
const MAX_TRANSITIONS: i64 = 10_000_000;

impl Emitter<'_> {
    pub fn start(&mut self) {
        self.early = true;
        let world = self.become_entity(WORLD, ZERO);
        self.host(Op::Allocate, &[WORLD.into(), world]);
        self.host(Op::Join, &[world]);
        self.assigned(Place::Members(WORLD), world, Some(world));
        self.cx.model.start.iter().for_each(|statement| _ = self.value(statement));
        self.start_triggers(None);
    }

    pub fn spawn(&mut self, ty: EntityId, arguments: &[Expr], instance: Option<&Expr>, span: Span) -> Operand {
        let values: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
        let address = instance.map_or(ZERO, |instance| self.scalar(instance));
        let entity = self.host(Op::Allocate, &[ty.into(), address]);
        self.require(entity, complaint(span, "no room for another entity"), &[]);
        for (var, (argument, value)) in arguments.iter().zip(values).enumerate() {
            self.store_value(entity, self.cx.layout.entities[ty].vars[var], argument, value);
        }
        let spawns = |part: &Expr| matches!(part.kind, Kind::Spawn { .. });
        let nests = self.early
            && self.this().0 != WORLD
            && self.cx.model.entities[ty].birth_code().any(|code| code.contains(spawns));
        // The birth may come back to this very function, and overwrite its arrays.
        let (scratch, words) = self.own_scratch();
        let saved = [scratch.into(), words.into()];
        if nests {
            let depth = self.update(word::DEPTH, 0, Binary::Add, ONE);
            let too_deep = self.lt(MAX_NESTED_BIRTHS, depth);
            let message = format!("births are nested more than {MAX_NESTED_BIRTHS} deep");
            self.forbid(
                too_deep,
                complaint(span, &message).hint("spawn from a trigger, such as `after 0`, or from a loop"),
                &[],
            );
            self.host(Op::Save, &saved);
        }
        let height = nests.then(|| self.host(Op::Height, &[]));
        self.call_routine(Routine::Birth(ty), entity);
        if let Some(height) = height {
            self.host(Op::Truncate, &[height]);
            self.host(Op::Restore, &saved);
            self.update(word::DEPTH, 0, Binary::Subtract, ONE);
        }
        entity
    }

    pub fn birth(&mut self, ty: EntityId) {
        let entity = &self.cx.model.entities[ty];
        let this = self.become_entity(ty, Builder::ARGUMENT);
        (self.early, self.unborn) = (true, true);
        self.begin_birth();
        entity.initialise.iter().for_each(|statement| _ = self.value(statement));
        self.unborn = false;
        self.clear_terms(ty, this);
        self.host(Op::Join, &[this]);
        self.assigned(Place::Members(ty), this, Some(this));
        let mut alive = ONE;
        if !entity.modes.is_empty() {
            self.store(word::ARGUMENT, 0, ZERO);
            self.call_routine(Routine::Transition(ty), this);
            alive = self.is_alive(this);
        }
        self.when(alive, |e| e.start_triggers(None));
    }

    /// Runs a trigger's or an `enter` block, and goes on only if it ends without `goto` or `die`.
    pub fn run_block(&mut self, body: &Expr, exits: Exits) {
        // Leaving from inside a loop would leave its snapshot on the stack.
        let snapshots = body.contains(|part| match &part.kind {
            Kind::For { iteration, key, body } => needs_snapshot(iteration, key.as_deref(), body),
            _ => false,
        });
        if !snapshots {
            self.exits = Some(exits);
            self.value(body);
            return;
        }
        let height = self.host(Op::Height, &[]);
        let (left, again, end) = (self.label(), self.label(), self.label());
        self.exits = Some(Exits { left, again: exits.again.map(|(mode, _)| (mode, again)) });
        self.value(body);
        self.jump(end);
        for (label, target) in [(left, exits.left), (again, exits.again.map_or(exits.left, |(_, target)| target))] {
            self.place(label);
            self.host(Op::Truncate, &[height]);
            self.jump(target);
        }
        self.place(end);
    }

    /// Leaves the current mode for the one in [`word::ARGUMENT`].
    pub fn transition(&mut self, ty: EntityId) {
        let (entity, layout) = (&self.cx.model.entities[ty], &self.cx.layout.entities[ty]);
        let this = self.become_entity(ty, Builder::ARGUMENT);
        self.early = true;
        // A key reads only the new mode's timers, which all start anew.
        for slot in layout.mode_slots.clone().filter(|_| !self.cx.lean).collect::<Vec<_>>() {
            let slot = self.slot(slot);
            self.host(Op::Cancel, &[slot]);
            if self.cx.tracks_deadlock {
                self.host(Op::SetMoving, &[slot, ZERO]);
            }
        }
        layout.mode_state.clone().for_each(|word| self.store(this, word, ZERO));
        let first = self.int_at(word::ARGUMENT, 0);
        let (next, turns) = (self.variable(first), self.variable(ZERO));
        let (top, done) = (self.label(), self.label());
        self.place(top);
        let stored = self.add(next, ONE);
        self.store(this, record::MODE, stored);
        self.changed(Place::Mode(ty), Some(this));
        for (index, mode) in entity.modes.iter().enumerate() {
            let chosen = if index + 1 == entity.modes.len() { ONE } else { self.eq(next, index) };
            self.when(chosen, |e| {
                let again = e.label();
                e.log(LogKind::Entered, &mode.name, &[], ZERO);
                e.out.entered.get(ty).copied().into_iter().for_each(|entered| e.store(entered, index, ONE));
                mode.enter
                    .iter()
                    .for_each(|enter| e.run_block(enter, Exits { left: done, again: Some((next, again)) }));
                e.start_triggers(Some(index));
                e.jump(done);
                e.place(again);
                let count = e.add(turns, ONE);
                e.set(turns, count);
                let endless = e.lt(MAX_TRANSITIONS, count);
                e.forbid(endless, complaint(mode.span, "`enter` blocks pass from mode to mode without end"), &[]);
                e.spend(ONE, mode.span);
                e.jump(top);
            });
        }
        self.place(done);
    }

    pub fn death(&mut self, ty: EntityId) {
        let entity = &self.cx.model.entities[ty];
        let this = self.become_entity(ty, Builder::ARGUMENT);
        self.log(LogKind::Died, "", &[], ZERO);
        self.forget_levels(None);
        self.host(Op::Leave, &[this]);
        // Variables keep their last values, for those who still hold a reference.
        let readable = self.cx.layout.plan.entities[ty].outlives_death || self.cx.layout.entities[ty].has_instances;
        for flow in entity.flows.iter().filter(|_| readable) {
            self.rebase(this, ty, flow.var);
            if self.cx.analysis.variable(ty, flow.var) == Motion::Line {
                let slope = self.cx.layout.entities[ty].vars[flow.var] + line::SLOPE;
                self.store(this, slope, 0.0);
            }
            self.changed(Place::Var(ty, flow.var), Some(this));
        }
        self.assigned(Place::Members(ty), this, Some(this));
        self.changed(Place::Mode(ty), Some(this));
        self.unlink(ty, this);
        for (channel, mailbox) in self.cx.layout.plan.entities[ty].mailboxes.iter().enumerate() {
            if mailbox.is_some() {
                self.changed(Place::Counter(channel, crate::ir::Counter::Waiting), None);
            }
        }
    }
}
