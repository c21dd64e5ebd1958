//! Lowers what splitting needs: gauges of the state, and what lets a fork draw its waits again.

use super::caches::Client;
use super::emitter::{Emitter, ONE};
use super::triggers::Running;
use crate::exec::{Builder, Operand};
use crate::ir::{Binary, Cause, Expr, Kind};
use crate::semantics::operation::Op;
use crate::semantics::plan::word;

/// A draw, as it was lowered.
pub struct Drawn {
    pub law: Op,
    pub arguments: Vec<Operand>,
    pub value: Operand,
}

/// Whether a delay is one draw, plus anything that is not random.
pub fn is_shifted_draw(delay: &Expr) -> bool {
    let is_random = |part: &Expr| part.contains(Expr::is_draw);
    match &delay.kind {
        Kind::Draw(_, arguments) => !arguments.iter().any(is_random),
        Kind::Binary(Binary::Add, left, right) if is_random(left) => is_shifted_draw(left) && !is_random(right),
        Kind::Binary(Binary::Add, _, right) => is_shifted_draw(right),
        _ => false,
    }
}

impl Emitter<'_> {
    /// Notes that the last draw decided when the timer just started ends.
    pub fn note_wait(&mut self, running: Running) {
        if let Some(Drawn { law, arguments, value }) = self.drawn.take().filter(|_| self.cx.forks) {
            arguments.into_iter().enumerate().for_each(|(index, argument)| self.store(word::EXTRA, index, argument));
            let slot = self.slot(running.slot);
            self.host(Op::NoteWait, &[slot, (law as usize).into(), value]);
        }
    }

    /// Marks every rate that flows or is thinned as stale, so that its next firing is drawn again.
    pub fn forget_hazards(&mut self) {
        let cx = self.cx;
        for (id, entity) in cx.model.entities.iter().enumerate() {
            for (index, trigger) in entity.triggers.iter().enumerate() {
                if matches!(&trigger.cause, Cause::Rate(rate) if cx.analysis.reads_flowing(rate))
                    || cx.wiring.crowds.factor_of(id, index).is_some()
                {
                    let watcher = cx.wiring.watchers[&(id, index)];
                    self.mark(watcher.stage, watcher.bit, None);
                }
            }
        }
    }

    pub fn read_gauges(&mut self, group: usize, address: usize) {
        self.client = Client::Gauge;
        for (index, gauge) in self.cx.gauges[group].iter().enumerate() {
            let read = |e: &mut Self| {
                let value = e.scalar(gauge);
                e.store(address, index, value);
            };
            let is_wanted = if index < 64 { self.has_bits(Builder::ARGUMENT, 1 << index) } else { ONE };
            self.when(is_wanted, |e| e.attempt(read, |e, _| e.store(address, index, f64::NAN)));
        }
    }
}
