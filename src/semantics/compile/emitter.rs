//! The state of writing one function, with its control flow and its faults.

use std::collections::{HashMap, HashSet};
use std::ops::{Deref, DerefMut};

use super::caches::Client;
use super::flowing::{Cell, Horizon, Value};
use super::forks::Drawn;
use super::{Context, Output, Routine};
use crate::diag::Span;
use crate::exec::{Binary, Builder, Class, Function, Label, Operand, Register};
use crate::ir::{EntityId, LocalId, Type};
use crate::semantics::fault::Site;
use crate::semantics::operation::Op;
use crate::semantics::plan::{list, record, word};

pub const ZERO: Operand = Operand::Int(0);
pub const ONE: Operand = Operand::Int(1);

/// What a fault says. Each `{}` in the message stands for one of the values given with it.
#[derive(Clone, Copy)]
pub struct Complaint<'a> {
    pub span: Span,
    pub message: &'a str,
    pub hint: Option<&'static str>,
    pub is_limit: bool,
}

pub fn complaint(span: Span, message: &str) -> Complaint<'_> {
    Complaint { span, message, hint: None, is_limit: false }
}

impl Complaint<'_> {
    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Local {
    Fixed(Value),
    Assigned(Cell),
}

/// Where `goto` and `die` lead.
#[derive(Clone, Copy)]
pub struct Exits {
    pub left: Label,
    /// Inside an `enter` block, `goto` sets the next mode and starts the transition over.
    pub again: Option<(Register, Label)>,
}

pub struct Emitter<'a> {
    pub cx: &'a Context<'a>,
    pub out: &'a mut Output,
    builder: Builder,
    pub locals: HashMap<LocalId, Local>,
    /// Locals that surely refer to an entity that has been born.
    pub trusted: HashSet<LocalId>,
    /// The entity whose code this is.
    pub this: Option<(EntityId, Operand)>,
    /// Present while conditions are followed through time, and not just read at this instant.
    pub horizon: Option<Horizon>,
    /// Where a fault goes, with its status, if not out of the function.
    pub catch: Option<(Label, Register)>,
    pub exits: Option<Exits>,
    pub loop_exits: Vec<Label>,
    /// How many times the enclosing loops can run without spending fuel.
    pub unmetered_turns: u64,
    pub client: Client,
    /// Whether this code can run before every instance is born.
    pub early: bool,
    /// Whether the entity is not yet alive, so that nothing need hear of its variables.
    pub unborn: bool,
    /// The stage being refreshed, which must not mark itself.
    pub stage: Option<usize>,
    /// Whether changes are not passed on to guards, as [`Context::lean`] allows.
    pub lean: bool,
    /// The last draw that was lowered.
    pub drawn: Option<Drawn>,
    /// Whether the aggregates whose terms wait for their switches have just been brought up to date.
    pub caught_up: bool,
    /// What stands in for the shared part of a rate.
    pub factor: Option<Operand>,
    /// The number of the innermost loop's turn, if that is over an array or a range.
    pub turn: Operand,
    first_scratch: usize,
}

impl Deref for Emitter<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Emitter<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

pub fn class_of(ty: &Type) -> Class {
    if *ty == Type::Real { Class::Real } else { Class::Int }
}

impl<'a> Emitter<'a> {
    pub fn new(cx: &'a Context<'a>, out: &'a mut Output, name: String) -> Self {
        Self {
            cx,
            first_scratch: out.static_words,
            out,
            builder: Builder::new(name),
            locals: HashMap::new(),
            trusted: HashSet::new(),
            this: None,
            horizon: None,
            catch: None,
            exits: None,
            loop_exits: Vec::new(),
            unmetered_turns: 1,
            client: Client::Model,
            early: false,
            unborn: false,
            stage: None,
            lean: cx.lean,
            drawn: None,
            caught_up: false,
            factor: None,
            turn: ZERO,
        }
    }

    pub fn finish(self) -> Function {
        self.builder.finish()
    }

    /// The address of words that belong to the calling site alone.
    pub fn scratch(&mut self, words: usize) -> usize {
        self.out.static_words += words;
        self.out.static_words - words
    }

    /// The start and the length of this function's scratch space so far.
    pub fn own_scratch(&self) -> (usize, usize) {
        (self.first_scratch, self.out.static_words - self.first_scratch)
    }

    pub fn now(&mut self) -> Operand {
        self.real_at(word::NOW, 0)
    }

    pub fn bind_entity(&mut self, local: LocalId, entity: Operand) {
        self.locals.insert(local, Local::Fixed(Value::flat(entity)));
        self.trusted.insert(local);
    }

    /// Makes the code that follows belong to `entity`, and gives its address.
    pub fn become_entity(&mut self, ty: EntityId, entity: Operand) -> Operand {
        let entity = self.cx.layout.lone(ty).map_or(entity, Operand::from);
        self.this = Some((ty, entity));
        self.bind_entity(self.cx.model.entities[ty].this, entity);
        entity
    }

    pub fn this(&self) -> (EntityId, Operand) {
        self.this.expect("the elaborator allows this only inside an entity")
    }

    pub fn is_alive(&mut self, entity: Operand) -> Operand {
        let mode = self.int_at(entity, record::MODE);
        self.lt(record::UNBORN, mode)
    }

    pub fn is_of_type(&mut self, entity: Operand, ty: EntityId) -> Operand {
        let tag = self.int_at(entity, record::TAG);
        let actual = self.and(tag, i64::from(u32::MAX));
        self.eq(actual, ty)
    }

    pub fn is_in_mode(&mut self, entity: Operand, mode: usize) -> Operand {
        let current = self.int_at(entity, record::MODE);
        self.eq(current, mode + 1)
    }

    /// Whether `mask` has any of these bits.
    pub fn has_bits(&mut self, mask: Operand, bits: u64) -> Operand {
        self.and(mask, bits as i64)
    }

    pub fn when(&mut self, condition: Operand, body: impl FnOnce(&mut Self)) {
        self.if_else(condition, body, |_| {});
    }

    pub fn if_else(&mut self, condition: Operand, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let labels = [self.label(), self.label()];
        self.fork(condition, labels, then, otherwise);
    }

    /// As [`Self::if_else`], for a condition that seldom holds.
    pub fn seldom_else(&mut self, condition: Operand, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let labels = [self.cold_label(), self.label()];
        self.fork(condition, labels, then, otherwise);
    }

    pub fn seldom(&mut self, condition: Operand, body: impl FnOnce(&mut Self)) {
        self.seldom_else(condition, body, |_| {});
    }

    fn fork(
        &mut self,
        condition: Operand,
        [yes, no]: [Label; 2],
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match condition.bits() {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let end = self.label();
                self.branch(condition, yes, no);
                self.place(yes);
                then(self);
                self.jump(end);
                self.place(no);
                otherwise(self);
                self.place(end);
            }
        }
    }

    /// Repeats `body`, which is given the label that ends the loop.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self, Label)) {
        let (top, end) = (self.label(), self.label());
        self.place(top);
        body(self, end);
        self.jump(top);
        self.place(end);
    }

    /// Runs `body` on each integer from `start` up to `end`.
    pub fn count_up(&mut self, start: Operand, end: Operand, body: impl FnOnce(&mut Self, Operand)) {
        let index = self.variable(start);
        self.repeat(|e, done| {
            let more = e.lt(index, end);
            e.jump_unless(more, done);
            let current = e.variable(index);
            body(e, current.into());
            let next = e.add(current, ONE);
            e.set(index, next);
        });
    }

    /// Runs `body` on each entity of a type that is alive now, oldest first.
    pub fn for_members(&mut self, ty: EntityId, span: Span, body: impl FnOnce(&mut Self, Operand)) {
        if let Some(address) = self.cx.layout.lone(ty) {
            let alive = self.is_alive(address.into());
            return self.when(alive, |e| body(e, address.into()));
        }
        let members = self.cx.layout.plan.entities[ty].members;
        let (first, count) = (self.int_at(members, list::HEAD), self.int_at(members, list::WORDS));
        self.spend(count, span);
        let entity = self.variable(first);
        self.count_up(ZERO, count, |e, _| {
            let current = e.variable(entity).into();
            body(e, current);
            let next = e.int_at(current, record::NEXT);
            e.set(entity, next);
        });
    }

    /// Counts work, so that a long loop meets the limits and can be interrupted.
    pub fn spend(&mut self, work: Operand, span: Span) {
        let fuel = self.update(word::FUEL, 0, Binary::Subtract, work);
        let empty = self.lt(fuel, ZERO);
        self.seldom(empty, |e| {
            let allowed = e.host(Op::Refuel, &[]);
            e.require(allowed, complaint(span, "this takes too long to compute"), &[]);
        });
    }

    pub fn fault(&mut self, complaint: Complaint, values: &[Operand]) {
        if !self.is_reachable() {
            return;
        }
        let entity = self.this.map_or(ZERO, |(_, entity)| entity);
        self.store(word::FAULT_ENTITY, 0, entity);
        for (index, &value) in values.iter().enumerate() {
            self.store(word::FAULT_VALUES, index, value);
        }
        let Complaint { span, message, hint, is_limit } = complaint;
        self.out.sites.push(Site {
            span,
            message: message.to_owned(),
            hint,
            is_limit,
            values: values.iter().map(|value| value.class()).collect(),
        });
        self.fail(self.out.sites.len().into());
    }

    fn fail(&mut self, status: Operand) {
        match self.catch {
            Some((label, register)) => {
                self.set(register, status);
                self.jump(label);
            }
            None => self.ret(status),
        }
    }

    fn divert(&mut self, condition: Operand, when: bool, body: impl FnOnce(&mut Self)) {
        if condition.bits().is_some_and(|bits| (bits != 0) != when) {
            return;
        }
        let (away, next) = (self.cold_label(), self.label());
        if when {
            self.branch(condition, away, next)
        } else {
            self.branch(condition, next, away)
        }
        self.place(away);
        body(self);
        self.place(next);
    }

    /// Faults unless `condition` is true.
    pub fn require(&mut self, condition: Operand, complaint: Complaint, values: &[Operand]) {
        self.divert(condition, false, |e| e.fault(complaint, values));
    }

    /// Faults if `condition` is true.
    pub fn forbid(&mut self, condition: Operand, complaint: Complaint, values: &[Operand]) {
        self.divert(condition, true, |e| e.fault(complaint, values));
    }

    /// Runs `body`, and `handler` on the status of any fault in it.
    pub fn attempt(&mut self, body: impl FnOnce(&mut Self), handler: impl FnOnce(&mut Self, Operand)) {
        let (failed, end, status) = (self.cold_label(), self.label(), self.register(Class::Int));
        let outer = self.catch.replace((failed, status));
        body(self);
        self.catch = outer;
        self.jump(end);
        self.place(failed);
        handler(self, status.into());
        self.place(end);
    }

    /// Calls a routine that cannot fault.
    pub fn call_sure(&mut self, routine: Routine, argument: Operand) -> Operand {
        if !self.is_reachable() {
            return ZERO;
        }
        let id = self.out.id(routine);
        self.call(id, argument)
    }

    /// Calls a routine and passes on its fault.
    pub fn call_routine(&mut self, routine: Routine, argument: Operand) {
        let status = self.call_sure(routine, argument);
        self.divert(status, true, |e| e.fail(status));
    }
}
