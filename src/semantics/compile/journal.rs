//! Lowers what only some studies ask for: observations, the log, and paired random numbers.

use super::emitter::{Emitter, ONE, ZERO};
use super::flowing::Value;
use crate::exec::{Binary, Operand};
use crate::ir::{Expr, Goal, Summary};
use crate::semantics::LogKind;
use crate::semantics::operation::Op;
use crate::semantics::plan::{RECORDED, word};
use crate::semantics::runtime::mix;

impl Emitter<'_> {
    pub fn record(&mut self, name: usize, expr: &Expr) {
        let (model, value) = (self.cx.model, self.scalar(expr));
        self.log(LogKind::Recorded, &model.records[name], &[(expr, Value::flat(value))], ZERO);
        let pools = |goal: &Goal| matches!(goal, Goal::Measure(_, measure) if measure.summary == Summary::Each(name));
        if model.properties.iter().any(|property| pools(&property.goal)) {
            self.host(Op::Record, &[name.into(), value]);
            self.update(word::OBSERVE, 0, Binary::Or, RECORDED as i64);
        }
    }

    pub fn log(&mut self, kind: LogKind, name: &str, values: &[(&Expr, Value)], target: Operand) {
        if self.cx.journal {
            let (note, this) =
                (self.out.note(kind, name, values.iter().map(|(expr, _)| expr.ty.clone()).collect()), self.this().1);
            values.iter().for_each(|(_, value)| _ = self.host(Op::Push, &[value.at, ZERO]));
            self.host(Op::Log, &[note.into(), this, target]);
        }
    }

    /// Moves to the random numbers of the current entity's birth, or of the next firing of one of its triggers.
    fn reseed(&mut self, trigger: Option<usize>) {
        let (ty, this) = self.this();
        let Some(firings) = self.cx.layout.entities[ty].firings else { return };
        // The name, unlike the number of a type, is the same in another file.
        let name = self.cx.model.entities[ty].name.bytes().map(u64::from);
        let key = name.fold(mix(0, trigger.map_or(u64::MAX, |trigger| trigger as u64)), mix);
        let count = trigger.map_or(ZERO, |trigger| self.update(this, firings + trigger, Binary::Add, ONE));
        self.host(Op::Reseed, &[(key as i64).into(), this, count]);
    }

    pub fn begin_birth(&mut self) {
        self.reseed(None);
        self.log(LogKind::Born, "", &[], ZERO);
    }

    pub fn begin_firing(&mut self, trigger: usize) {
        self.reseed(Some(trigger));
        self.log(LogKind::Fired, "", &[], ZERO);
        let span = self.cx.model.entities[self.this().0].triggers[trigger].span;
        self.out.notes.last_mut().filter(|_| self.cx.journal).into_iter().for_each(|note| note.quote = Some(span));
    }
}
