//! Lowers the reading of measured series. The edges of their rows are switches like any other.

use super::emitter::{Emitter, complaint};
use super::flowing::{Shape, Value};
use crate::diag::{Number, Span};
use crate::exec::{Class, Operand};
use crate::ir::{Binary, Comparison, Expr};
use crate::semantics::operation::Op;
use crate::semantics::plan::{NOISE, TIE, word};

impl Emitter<'_> {
    pub fn read_series(&mut self, id: usize, time: &Expr, span: Span) -> Value {
        let (series, time) = (&self.cx.model.series[id], self.value(time));
        let (size, share) = (self.size_of(time), if time.size.is_some() { NOISE } else { TIE });
        let noise = self.mul(size, share);
        let (first, last) = series.extent;
        let message =
            format!("`{}` is read at {{}}, and its data reach from {} to {}", series.name, Number(first), Number(last));
        let row @ [value, slope, start, end] = [(); 4].map(|()| self.register(Class::Real));
        let look_up = |e: &mut Self, at: Operand| {
            let found = e.host(Op::SeriesRow, &[id.into(), at, noise]);
            let outside = e.ne(found, found);
            e.forbid(
                outside,
                complaint(span, &message).hint("give more data, a shorter time bound, or `repeat: true`"),
                &[time.at],
            );
            e.set(value, found);
            for (index, &register) in row[1..].iter().enumerate() {
                let extra = e.real_at(word::EXTRA, index);
                e.set(register, extra);
            }
        };
        look_up(self, time.at);
        let [value, slope, start, end] = [value, slope, start, end].map(|register| Value::flat(register.into()));
        if time.shape != Shape::Flat {
            let leaving = self.compare(Comparison::Less, time, start, span);
            self.seldom(leaving, |e| {
                let margin = e.mul(noise, 4.0);
                let margin = e.add(margin, f64::MIN_POSITIVE);
                let earlier = e.sub(start.at, margin);
                look_up(e, earlier);
                e.lean(time, start, span);
            });
            self.lean(time, end, span);
        }
        if !series.linear {
            return value;
        }
        let elapsed = self.apply_binary(Binary::Subtract, time, start, span);
        let risen = self.apply_binary(Binary::Multiply, slope, elapsed, span);
        self.apply_binary(Binary::Add, value, risen, span)
    }
}
