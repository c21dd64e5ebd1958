//! Lowers the atoms of properties.

use super::Routine;
use super::caches::Client;
use super::emitter::{Emitter, ZERO};
use super::flowing::Shape;
use crate::exec::{Binary, Operand, Register, Unary};
use crate::ir::{Atom, Expr, Type};
use crate::semantics::operation::Op;
use crate::semantics::plan::{cell, word};

/// Compiling a function takes more than linear time and memory in its length.
const ATOMS_PER_FUNCTION: usize = 8;

impl Emitter<'_> {
    /// Evaluates an atom by `evaluate`, and leaves in its cell when to do so again.
    /// Where this instant may differ from what follows, `at_instant` is given the value now.
    fn follow_atom(
        &mut self,
        expr: &Expr,
        address: usize,
        evaluate: impl FnOnce(&mut Self),
        at_instant: impl FnOnce(&mut Self, Operand),
    ) {
        self.catch_up(expr);
        let analysis = &self.cx.analysis;
        let horizon = analysis.reads_flowing(expr).then(|| self.open_horizon(analysis.needs_curves(expr)));
        evaluate(self);
        let Some(horizon) = horizon else { return };
        let (lasts, now) = (self.close_horizon(), self.now());
        self.seldom(horizon.touched.into(), |e| {
            let at = e.scalar(expr);
            at_instant(e, at);
        });
        let wake = self.add(now, lasts);
        self.wake_atom(address, wake);
    }

    fn wake_atom(&mut self, address: usize, wake: Operand) {
        self.store(address, cell::WAKE, wake);
        let bits = self.unary(Unary::Bits, wake);
        self.update(word::ATTENTION, 0, Binary::UnsignedMin, bits);
    }

    /// Runs `read`, and gives the reading that it sets or else that of its fault.
    fn guarded(&mut self, atom: &Atom, address: usize, read: impl FnOnce(&mut Self, Register)) -> Operand {
        self.client = Client::Observer;
        let reading = self.variable(ZERO);
        self.attempt(
            |e| read(e, reading),
            |e, status| {
                let faulted = e.mul(status, 1i64 << cell::FAULT_SHIFT);
                e.set(reading, faulted);
                if e.cx.analysis.reads_flowing(&atom.condition) {
                    // A flow may lead out of the fault. Try again when the atom first matters, and at growing intervals
                    // after that.
                    let (now, step) = (e.now(), e.first_step());
                    let overdue = e.sub(now, atom.earliest);
                    let (early, backoff, soon) = (e.lt(overdue, 0.0), e.mul(overdue, 0.5), e.add(now, step));
                    let later = e.add(soon, backoff);
                    let wake = e.select(early, atom.earliest, later);
                    e.wake_atom(address, wake);
                }
            },
        );
        reading.into()
    }

    /// Gives a condition's reading, as in [`cell`].
    fn reading(&mut self, atom: &Atom, address: usize) -> Operand {
        let condition = &atom.condition;
        self.guarded(atom, address, |e, reading| {
            let evaluate = |e: &mut Self| {
                let after = e.value_onward(condition).at;
                let both = e.mul(after, (cell::AT | cell::AFTER) as i64);
                e.set(reading, both);
            };
            e.follow_atom(condition, address, evaluate, |e, at| {
                let after = e.and(reading, cell::AFTER as i64);
                let both = e.or(at, after);
                e.set(reading, both);
            });
        })
    }

    /// Reports how a measured value moves from now on, or its fault.
    fn report_value(&mut self, source: &Atom, address: usize, [property, atom]: [Operand; 2]) {
        let expr = &source.condition;
        let evaluate = |e: &mut Self| {
            let value = e.value_onward(expr);
            let at = e.checked(value, expr.span);
            if matches!(value.shape, Shape::Curve { .. }) {
                let node = e.node_of(value);
                e.host(Op::ReportCurve, &[property, atom, node]);
            } else {
                e.host(Op::ReportLine, &[property, atom, at, value.shape.slope()]);
            }
        };
        let fault = self.guarded(source, address, |e, _| {
            e.follow_atom(expr, address, evaluate, |e, at| _ = e.host(Op::ReportInstant, &[at]))
        });
        self.seldom(fault, |e| _ = e.host(Op::Report, &[property, atom, fault]));
    }

    /// Reads the unquantified atoms whose bits are in `stale`, from the `first` on, and reports those that
    /// changed.
    pub fn observe(&mut self, first: usize, stale: Operand) {
        let cx = self.cx;
        let indices = cx.model.properties.iter().enumerate().flat_map(|(property, source)| {
            (0..source.atoms.len())
                .filter(|&index| source.atoms[index].bound.is_empty())
                .map(move |index| (property, index))
        });
        indices
            .clone()
            .skip(first)
            .take(ATOMS_PER_FUNCTION)
            .for_each(|(property, index)| self.observe_atom(property, index, stale));
        if first == 0 {
            let bits: Vec<u64> = indices.map(|(property, index)| cx.layout.plan.atoms[property][index].bit).collect();
            for (batch, bits) in bits.chunks(ATOMS_PER_FUNCTION).enumerate().skip(1) {
                let has_work = self.has_bits(stale, bits.iter().fold(0, |all, bit| all | bit));
                self.when(has_work, |e| _ = e.call_sure(Routine::Observe(batch * ATOMS_PER_FUNCTION), stale));
            }
        }
    }

    fn observe_atom(&mut self, property: usize, index: usize, stale: Operand) {
        let (atom, plan) =
            (&self.cx.model.properties[property].atoms[index], &self.cx.layout.plan.atoms[property][index]);
        let (stale, skip) = (self.has_bits(stale, plan.bit), self.label());
        self.jump_unless(stale, skip);
        let old = self.int_at(plan.cell, cell::READING);
        let inactive = self.eq(old, cell::INACTIVE as i64);
        self.jump_if(inactive, skip);
        if atom.condition.ty == Type::Real {
            self.report_value(atom, plan.cell, [property.into(), index.into()]);
            return self.place(skip);
        }
        let new = self.reading(atom, plan.cell);
        let differs = self.ne(old, new);
        self.seldom(differs, |e| {
            // A reading that holds for this instant alone is news each time.
            let fleeting = [cell::AT, cell::AFTER].map(|bit| e.eq(new, bit as i64));
            let fleeting = e.or(fleeting[0], fleeting[1]);
            let kept = e.select(fleeting, cell::UNREAD as i64, new);
            e.store(plan.cell, cell::READING, kept);
            e.host(Op::Report, &[property.into(), index.into(), new]);
        });
        self.place(skip);
    }

    pub fn read_signal(&mut self, property: usize, index: usize) {
        self.client = Client::Observer;
        let value = self.scalar(&self.cx.model.claim(property).signals[index].value);
        self.store(word::EXTRA, 0, value);
    }

    pub fn read_atom(&mut self, property: usize, index: usize) {
        let (atom, plan) = (&self.cx.model.properties[property].atoms[index], &self.cx.layout.plan);
        for (depth, &(local, ty)) in atom.bound.iter().enumerate() {
            let entity = self.int_at(plan.bindings, depth);
            self.bind_entity(local, entity);
            self.this = Some((ty, entity));
        }
        let address = plan.atoms[property][index].cell;
        let reading = self.reading(atom, address);
        self.store(address, cell::READING, reading);
    }
}
