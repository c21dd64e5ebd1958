//! Lowers the atoms of properties.

use super::caches::Client;
use super::emitter::Emitter;
use crate::exec::{Binary, Builder, Operand, Unary};
use crate::ir::Expr;
use crate::semantics::operation::Op;
use crate::semantics::plan::{cell, word};

impl Emitter<'_> {
    /// Gives an atom's reading, as in [`cell`], and leaves in the cell when to read it again.
    fn reading(&mut self, condition: &Expr, address: usize) -> Operand {
        self.client = Client::Observer;
        let reading = self.register(crate::exec::Class::Int);
        let read = |e: &mut Self| {
            let horizon =
                e.cx.analysis.reads_flowing(condition).then(|| e.open_horizon(e.cx.analysis.needs_curves(condition)));
            let after = e.scalar(condition);
            let both = e.mul(after, (cell::AT | cell::AFTER) as i64);
            e.set(reading, both);
            let Some(horizon) = horizon else { return };
            let (lasts, now) = (e.close_horizon(), e.now());
            e.seldom(horizon.touched.into(), |e| {
                let (at, after) = (e.scalar(condition), e.mul(after, cell::AFTER as i64));
                let both = e.or(at, after);
                e.set(reading, both);
            });
            let wake = e.add(now, lasts);
            e.store(address, cell::WAKE, wake);
            let bits = e.unary(Unary::Bits, wake);
            e.update(word::ATTENTION, 0, Binary::UnsignedMin, bits);
        };
        self.attempt(read, |e, status| {
            let faulted = e.mul(status, 1i64 << cell::FAULT_SHIFT);
            e.set(reading, faulted);
            e.store(address, cell::WAKE, f64::INFINITY);
        });
        reading.into()
    }

    /// Reads the unquantified atoms whose bits are in the argument, and reports those that changed.
    pub fn observe(&mut self) {
        for (property, (source, plans)) in self.cx.model.properties.iter().zip(&self.cx.layout.plan.atoms).enumerate() {
            for (index, (atom, plan)) in
                source.atoms.iter().zip(plans).enumerate().filter(|(_, (atom, _))| atom.bound.is_empty())
            {
                let (stale, skip) = (self.has_bits(Builder::ARGUMENT, plan.bit), self.label());
                self.jump_unless(stale, skip);
                let old = self.int_at(plan.cell, cell::READING);
                let inactive = self.eq(old, cell::INACTIVE as i64);
                self.jump_if(inactive, skip);
                let new = self.reading(&atom.condition, plan.cell);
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
        }
    }

    pub fn read_quantified(&mut self, property: usize, index: usize) {
        let (atom, plan) = (&self.cx.model.properties[property].atoms[index], &self.cx.layout.plan);
        for (depth, &(local, ty)) in atom.bound.iter().enumerate() {
            let entity = self.int_at(plan.bindings, depth);
            self.bind_entity(local, entity);
            self.this = Some((ty, entity));
        }
        let address = plan.atoms[property][index].cell;
        let reading = self.reading(&atom.condition, address);
        self.store(address, cell::READING, reading);
    }
}
