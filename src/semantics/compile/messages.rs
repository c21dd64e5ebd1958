//! Lowers sending and receiving.

use super::Routine;
use super::emitter::{Emitter, ONE, ZERO, complaint};
use super::flowing::Value;
use super::wiring::Place;
use crate::diag::Span;
use crate::exec::{Binary, Builder, Operand};
use crate::ir::{Address, ChannelId, Counter, Expr, Pattern, Type, WORLD};
use crate::semantics::LogKind;
use crate::semantics::operation::{BAD_INT, Op};
use crate::semantics::plan::{channel, message};

impl Emitter<'_> {
    pub fn send(&mut self, id: ChannelId, fields: &[Expr], address: &Address, span: Span) {
        let channel = &self.cx.model.channels[id];
        let mut values = Vec::new();
        for field in fields {
            let value = self.value(field);
            values.push((field, Value::flat(self.checked(value, field.span))));
        }
        let target = if let Address::To(target) = address { self.scalar(target) } else { ZERO };
        let (ty, this) = self.this();
        let sender = if ty == WORLD { ZERO } else { this };
        for (&local, (field, value)) in channel.message.fields.iter().zip(&values) {
            self.set_local(local, &field.ty, *value);
        }
        self.set_local(channel.message.sender, &Type::AnyEntity, Value::flat(sender));
        match address {
            Address::Anyone => self.post(id, &values, sender, ZERO, span),
            Address::To(expr) => {
                self.require(
                    target,
                    complaint(expr.span, "this sends to `none`").hint("test the reference with `!= none` first"),
                    &[],
                );
                self.post(id, &values, sender, target, span);
            }
            Address::Everyone => {
                for receiver in (1..self.cx.model.entities.len())
                    .filter(|&receiver| self.cx.model.entities[receiver].can_receive(id))
                {
                    self.for_members(receiver, span, |e, target| {
                        let other = if receiver == ty { e.ne(target, this) } else { ONE };
                        e.when(other, |e| e.post(id, &values, sender, target, span));
                    });
                }
            }
        }
        self.changed(Place::Counter(id, Counter::Sent), None);
        self.changed(Place::Counter(id, Counter::Lost), None);
    }

    /// Takes one copy of a message through the stages of its channel.
    fn post(&mut self, id: ChannelId, fields: &[(&Expr, Value)], sender: Operand, target: Operand, span: Span) {
        let (options, plan) = (&self.cx.model.channels[id], &self.cx.layout.plan.channels[id]);
        let no_room = complaint(span, "no room for another message");
        self.set_local(options.receiver, &Type::AnyEntity, Value::flat(target));
        self.update(plan.counters, channel::SENT, Binary::Add, ONE);
        let log = |e: &mut Self, kind| e.log(kind, &options.name, fields, target);
        log(self, LogKind::Sent);
        let (dropped, end) = (self.label(), self.label());
        if let Some(capacity) = &options.capacity {
            let (limit, held) = (self.scalar(capacity), self.host(Op::Held, &[id.into()]));
            let negative = self.lt(limit, ZERO);
            self.forbid(
                negative,
                complaint(capacity.span, "the capacity is {}").hint("it must not be negative"),
                &[limit],
            );
            let full = self.le(limit, held);
            self.when(full, |e| {
                log(e, LogKind::Dropped);
                e.jump(dropped);
            });
        }
        if let Some(bandwidth) = &options.bandwidth {
            let speed = self.scalar(bandwidth);
            let positive = self.lt(0.0, speed);
            self.require(
                positive,
                complaint(bandwidth.span, "the bandwidth is {}").hint("it must be positive"),
                &[speed],
            );
            let duration = self.div(1.0, speed);
            self.host(Op::Transmit, &[id.into(), duration]);
        }
        if let Some(delivery) = &options.delivery {
            let chance = self.scalar(delivery);
            let delivered = if chance == Operand::Real(1.0) { ONE } else { self.host(Op::Bernoulli, &[chance]) };
            self.one_came_up(delivery.span, delivered);
            let lost = self.ne(delivered, ONE);
            self.when(lost, |e| {
                let invalid = e.eq(delivered, BAD_INT);
                e.forbid(
                    invalid,
                    complaint(delivery.span, "the delivery is {}").hint("a probability lies between 0 and 1"),
                    &[chance],
                );
                log(e, LogKind::Lost);
                if options.bandwidth.is_none() {
                    return e.jump(dropped);
                }
                let queued = e.host(Op::PostLost, &[id.into()]);
                e.require(queued, no_room, &[]);
                e.jump(end);
            });
        }
        let latency = options.latency.as_ref().map_or(0.0.into(), |latency| self.delay(latency));
        let expires = options.expires.as_ref().map(|expires| self.delay(expires));
        let posted =
            self.host(if options.bandwidth.is_some() { Op::PostQueued } else { Op::Post }, &[id.into(), latency]);
        self.require(posted, no_room, &[]);
        self.store(posted, message::SENDER, sender);
        self.store(posted, message::TARGET, target);
        for (&offset, &(field, value)) in self.cx.layout.fields[id].iter().zip(fields) {
            self.store_value(posted, offset, field, value);
        }
        plan.expiry.zip(expires).into_iter().for_each(|(offset, expires)| self.store(posted, offset, expires));
        self.jump(end);
        self.place(dropped);
        self.update(plan.counters, channel::LOST, Binary::Add, ONE);
        self.place(end);
    }

    /// Binds a pattern's names to a message. Arrays are copied, since the record may be reused at once.
    pub fn unpack(&mut self, pattern: &Pattern, message: Operand) {
        let (types, offsets) =
            (&self.cx.model.channels[pattern.channel].fields, &self.cx.layout.fields[pattern.channel]);
        for ((&local, ty), &offset) in pattern.fields.iter().zip(types).zip(offsets) {
            let mut at = self.load_value(message, offset, ty);
            if matches!(ty, Type::Array(..)) {
                let copy = self.scratch(ty.words()).into();
                self.host(Op::CopyWords, &[copy, at, ty.words().into()]);
                at = copy;
            }
            self.set_local(local, ty, Value::flat(at));
        }
        let sender = self.int_at(message, message::SENDER);
        self.set_local(pattern.sender, &Type::AnyEntity, Value::flat(sender));
    }

    /// Binds a message that has just been taken, and tells those who saw it wait.
    pub fn accept(&mut self, pattern: &Pattern, message: Operand) {
        self.unpack(pattern, message);
        if self.cx.sees_waiting(pattern.channel) {
            let target = self.int_at(message, message::TARGET);
            self.call_sure(Routine::Touched(pattern.channel), target);
        }
    }

    pub fn receive(&mut self, pattern: &Pattern, body: &Expr, otherwise: &Expr) {
        let this = self.this().1;
        let message = self.host(Op::Take, &[pattern.channel.into(), this]);
        let taken = |e: &mut Self| {
            e.accept(pattern, message);
            e.value(body);
        };
        self.if_else(message, taken, |e| _ = e.value(otherwise));
    }

    /// Notes a change of a channel's waiting messages, which are reserved for the argument if that is not 0.
    pub fn touched(&mut self, id: ChannelId) {
        // An arrival may be followed by an event in the same state.
        self.lean = false;
        let target = Builder::ARGUMENT;
        for counter in [Counter::Waiting, Counter::Lost, Counter::Expired] {
            self.changed(Place::Counter(id, counter), None);
        }
        for ty in
            (0..self.cx.model.entities.len()).filter(|&ty| self.cx.is_read(Place::Queue(id, ty))).collect::<Vec<_>>()
        {
            let reserved = |e: &mut Self| {
                let matches = e.is_of_type(target, ty);
                e.when(matches, |e| e.changed(Place::Queue(id, ty), Some(target)));
            };
            self.if_else(target, reserved, |e| e.changed(Place::Queue(id, ty), None));
        }
    }
}
