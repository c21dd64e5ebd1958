//! Statements, and the loops that they and aggregates make.

use super::{Machine, Value, refusal};
use crate::diag::Result;
use crate::ir::{Binary, Expr, Fold, Iteration, Kind, Source, Type};
use crate::symbolic::gates::Bit;
use crate::symbolic::word::Word;

/// The most turns of a loop whose bounds are not constant.
const MAX_OPEN_TURNS: i128 = 4096;

impl Machine<'_> {
    pub(super) fn statement(&mut self, expr: &Expr) -> Result<()> {
        match &expr.kind {
            Kind::Let(local, value) => {
                let value = self.value(value)?;
                self.bind(*local, value);
            }
            // A tally is no part of the state, but its place and its amount can fault, and draw.
            Kind::Assign(target, _)
                if let Some((old, amount)) = expr.as_addition()
                    && target.field().is_some_and(|variable| self.usage.is_tally(variable)) =>
            {
                self.places(old)?;
                self.value(amount)?;
                self.places(target)?;
            }
            Kind::Assign(target, value) => {
                let scalars = self.value(value)?.into_scalars();
                for (case, address) in self.places(target)? {
                    self.spend(scalars.len())?;
                    (address..)
                        .zip(&scalars)
                        .for_each(|(address, scalar)| self.write_if(case, address, scalar.clone()));
                }
            }
            Kind::For { iteration, key, body } => self.for_loop(iteration, key.as_deref(), body)?,
            Kind::Break => self.leave(Bit::TRUE, Bit::FALSE),
            Kind::Goto(mode) => {
                let reached = self.here(Bit::TRUE);
                self.gotos.push((reached, *mode));
                self.leave(Bit::FALSE, Bit::TRUE);
            }
            Kind::Die => self.die(),
            Kind::Record(_, value) => _ = self.value(value)?,
            _ => unreachable!("{:?} has a value", expr.kind),
        }
        Ok(())
    }

    /// Each possible item, with whether it is there.
    fn items(&mut self, source: &Source) -> Result<Vec<(Bit, Value)>> {
        Ok(match source {
            Source::Entities(entity) => {
                self.spend(self.instances.len())?;
                let members = self.instances.iter().enumerate().filter(|(_, instance)| instance.entity == *entity);
                members.map(|(index, it)| (self.memory[it.alive].bit(), Value::int(index as i64 + 1))).collect()
            }
            Source::Range(first, last) => {
                let (start, end) = (self.word(first)?, self.word(last)?);
                let turns = (end.high - start.low).max(0);
                if turns > MAX_OPEN_TURNS && start.known().and(end.known()).is_none() {
                    return Err(refusal(first.span.to(last.span), "a loop whose bounds are not known to be near")
                        .hint("give the variables in them narrow ranges"));
                }
                self.spend(turns.try_into().unwrap_or(usize::MAX))?;
                let item = |index| {
                    let index = Word::constant(index);
                    let (early, in_time) = (self.gates.less(&index, &start), self.gates.less(&index, &end));
                    (self.gates.and(!early, in_time), Value::Int(index))
                };
                (start.low..end.high).map(item).collect()
            }
            Source::Array(array) => {
                let Type::Array(ty, length) = &array.ty else { unreachable!("the elaborator checked the source") };
                let mut scalars = self.value(array)?.into_scalars().into_iter();
                let mut item = || match **ty {
                    Type::Array(..) => Value::Array(scalars.by_ref().take(ty.words()).collect()),
                    _ => scalars.next().unwrap_or(Value::Unit),
                };
                (0..*length).map(|_| (Bit::TRUE, item())).collect()
            }
        })
    }

    /// The value of an expression that is evaluated only if the condition holds.
    fn value_if(&mut self, condition: Bit, expr: &Expr) -> Result<Value> {
        let mut value = Value::filled(&expr.ty, 0);
        self.when(condition, |machine| machine.value(expr).map(|found| value = found))?;
        Ok(value)
    }

    /// Binds each possible item in turn, and visits it with whether it is there and passes the filter.
    pub(super) fn for_items(
        &mut self,
        iteration: &Iteration,
        visit: &mut dyn FnMut(&mut Self, Bit) -> Result<()>,
    ) -> Result<()> {
        for (there, item) in self.items(&iteration.source)? {
            self.bind(iteration.item, item);
            let passes = match &iteration.filter {
                Some(filter) => self.value_if(there, filter)?.bit(),
                None => Bit::TRUE,
            };
            let both = self.gates.and(there, passes);
            if both != Bit::FALSE {
                visit(self, both)?;
            }
        }
        Ok(())
    }

    fn for_loop(&mut self, iteration: &Iteration, key: Option<&Expr>, body: &Expr) -> Result<()> {
        let ty = match &iteration.source {
            Source::Array(Expr { ty: Type::Array(item, _), .. }) => item,
            _ => &Type::Int,
        };
        let mut turns = Vec::new();
        self.for_items(iteration, &mut |machine, passes| {
            let rank = key.map(|key| machine.rank(passes, key)).transpose()?;
            turns.push((rank, passes, machine.load(&[(Bit::TRUE, machine.locals[&iteration.item])], ty)?));
            Ok(())
        })?;
        turns.sort_by_key(|(rank, ..)| *rank);
        let outer = self.control.broke;
        for (_, passes, item) in turns {
            self.bind(iteration.item, item);
            self.value_if(passes, body)?;
        }
        self.control.broke = outer;
        Ok(())
    }

    /// An integer that sorts as the key does.
    fn rank(&mut self, passes: Bit, key: &Expr) -> Result<i128> {
        let rank = match self.value_if(passes, key)? {
            Value::Real(cases) if cases.len() == 1 => {
                Some(i128::from(cases[0].1.abs().to_bits()) * if cases[0].1 < 0.0 { -1 } else { 1 })
            }
            Value::Int(word) => word.known(),
            _ => None,
        };
        rank.ok_or_else(|| refusal(key.span, "a loop whose order follows the state"))
    }

    pub(super) fn aggregate(&mut self, fold: Fold, iteration: &Iteration, term: &Expr, whole: &Expr) -> Result<Value> {
        let (operator, int, real) = match fold {
            Fold::Sum => (Binary::Add, 0, 0.0),
            Fold::Min => (Binary::Min, i64::MAX, f64::INFINITY),
            Fold::Max => (Binary::Max, i64::MIN, f64::NEG_INFINITY),
        };
        let identity = if whole.ty == Type::Real { Value::real(real) } else { Value::int(int) };
        let mut total = identity.clone();
        self.for_items(iteration, &mut |machine, passes| {
            let term = machine.value_if(passes, term)?;
            let term = machine.gates.merge(passes, term, identity.clone());
            total = machine.binary(operator, total.clone(), term, whole.span)?;
            Ok(())
        })?;
        Ok(total)
    }
}
