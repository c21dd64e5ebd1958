//! Expressions: reads of the state, arrays and branches.

use super::{Cases, Machine, Value, refusal};
use crate::diag::Result;
use crate::ir::{Comparison, EntityId, Expr, Fold, Kind, LocalId, Type};
use crate::symbolic::gates::Bit;
use crate::symbolic::reason::Culprit;
use crate::symbolic::word::Word;

impl Machine<'_> {
    pub fn truth(&mut self, expr: &Expr) -> Result<Bit> {
        Ok(self.value(expr)?.bit())
    }

    pub(super) fn word(&mut self, expr: &Expr) -> Result<Word> {
        Ok(self.value(expr)?.into_word())
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let outer = std::mem::replace(&mut self.culprit, Culprit::of(expr));
        let value = self.evaluate(expr);
        self.culprit = outer;
        value
    }

    fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        self.spend(1 + expr.ty.words() / 4)?;
        if self.control.path == Bit::FALSE || self.has_gone() == Bit::TRUE {
            return Ok(Value::filled(&expr.ty, 0));
        }
        Ok(match &expr.kind {
            Kind::Int(value) => Value::filled(&expr.ty, *value as u64),
            Kind::Real(value) => Value::real(*value),
            Kind::Setting(bits) => Value::filled(&expr.ty, *bits),
            Kind::Local(_) | Kind::Table(_) | Kind::Field(..) | Kind::Index(..) => {
                let places = self.places(expr)?;
                self.load(&places, &expr.ty)?
            }
            Kind::Instance(family, offset) => {
                let (first, offset) = (Word::constant(self.families[*family] as i64 + 1), self.word(offset)?);
                Value::Int(self.gates.add(&first, &offset))
            }
            Kind::Settled => Value::Truth(self.settled),
            Kind::Deadlock => Value::Truth(self.deadlock),
            Kind::Is(of, entity, mode) => {
                let referents = self.referents(of, *entity)?;
                self.for_some(referents, |machine, instance| machine.is_active(instance, Some(*mode)))
            }
            Kind::Alive(of) => {
                let reference = self.word(of)?;
                let referents = self.options(&reference, 1, self.instances.len())?;
                self.for_some(referents, |machine, instance| machine.is_active(instance, None))
            }
            Kind::InFamily(family, of) => {
                let (first, reference) = (self.families[*family] as i128, self.word(of)?);
                let last = first + self.model.families[*family].size as i128;
                Value::Truth(self.gates.is_within(&reference, first + 1, last))
            }
            Kind::Offset { index, first, length } => {
                let index = self.word(index)?;
                let offset = self.gates.subtract(&index, &Word::constant(*first));
                Value::Int(self.confine(&offset, 0, *length as i128 - 1))
            }
            Kind::Narrow(operand) => match (self.word(operand)?, &expr.ty) {
                (word, &Type::Range(low, high)) => Value::Int(self.confine(&word, low.into(), high.into())),
                (word, _) => Value::Int(word),
            },
            Kind::Array(items) => self.array(items.len(), |machine, index| machine.value(&items[index]))?,
            Kind::Tabulate(local, item) => {
                let length = if let Type::Array(_, length) = expr.ty { length } else { 0 };
                self.array(length, |machine, index| {
                    machine.bind(*local, Value::int(index as i64));
                    machine.value(item)
                })?
            }
            Kind::Unary(operator, operand) => {
                let operand = self.value(operand)?;
                self.unary(*operator, operand, expr)?
            }
            Kind::Binary(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(*operator, left, right, expr.span)?
            }
            Kind::Compare(comparison, left, right) => Value::Truth(self.comparison(*comparison, left, right)?),
            Kind::If(condition, then, otherwise) => {
                let condition = self.truth(condition)?;
                self.branch(&[condition], &mut |machine, side| machine.value([then, otherwise][side]))?
            }
            Kind::Block(statements) => statements.iter().try_fold(Value::Unit, |_, each| self.value(each))?,
            Kind::Aggregate(fold, iteration, term) => self.aggregate(*fold, iteration, term, expr)?,
            Kind::Draw(law, arguments) => self.draw(*law, arguments, expr.span)?,
            Kind::Choose { weighted, arms, otherwise } => self.choose(*weighted, arms, otherwise.as_deref())?,
            Kind::Spawn { arguments, instance: Some(place), .. } => self.make(place, arguments)?,
            Kind::Fault(_) => {
                self.forbid(Bit::TRUE);
                Value::filled(&expr.ty, 0)
            }
            Kind::Spawn { .. } => return Err(refusal(expr.span, "`spawn`")),
            Kind::Time => return Err(refusal(expr.span, "`time`")),
            Kind::Series(..) => return Err(refusal(expr.span, "a series")),
            Kind::Counter(..) | Kind::Send { .. } | Kind::Receive { .. } => {
                return Err(refusal(expr.span, "a channel"));
            }
            _ => {
                self.statement(expr)?;
                Value::Unit
            }
        })
    }

    fn array(&mut self, length: usize, mut item: impl FnMut(&mut Self, usize) -> Result<Value>) -> Result<Value> {
        let mut scalars = Vec::new();
        for index in 0..length {
            scalars.extend(item(self, index)?.into_scalars());
        }
        Ok(Value::Array(scalars))
    }

    fn comparison(&mut self, comparison: Comparison, left: &Expr, right: &Expr) -> Result<Bit> {
        // A quantifier arrives as a count that is compared with 0, and needs no adders.
        if let (Kind::Aggregate(Fold::Sum, iteration, term), Kind::Int(0)) = (&left.kind, &right.kind)
            && let (Kind::Int(1), Comparison::Equal | Comparison::NotEqual) = (&term.kind, comparison)
        {
            let mut any = Bit::FALSE;
            self.for_items(iteration, &mut |machine, passes| {
                any = machine.gates.or(any, passes);
                Ok(())
            })?;
            return Ok(any.negated_if(comparison == Comparison::Equal));
        }
        let (a, b) = (self.value(left)?, self.value(right)?);
        self.compare(comparison, a, b)
    }

    fn for_some(&mut self, referents: Cases<usize>, test: impl Fn(&mut Self, usize) -> Bit) -> Value {
        Value::Truth(referents.into_iter().fold(Bit::FALSE, |any, (case, instance)| {
            let passes = test(self, instance);
            let both = self.gates.and(case, passes);
            self.gates.or(any, both)
        }))
    }

    /// Which of `count` values, counted from `first`, a word can be.
    pub(super) fn options(&mut self, word: &Word, first: i128, count: usize) -> Result<Cases<usize>> {
        let mut options = Vec::new();
        for value in word.low.max(first)..=word.high.min(first + count as i128 - 1) {
            self.spend(1)?;
            let case = self.gates.is(word, value);
            options.extend((case != Bit::FALSE).then_some((case, (value - first) as usize)));
        }
        Ok(options)
    }

    /// The instances that a reference can stand for. It faults if it is `none`, or reads one that is not made yet.
    fn referents(&mut self, of: &Expr, entity: EntityId) -> Result<Cases<usize>> {
        let reference = self.word(of)?;
        let made = self.gates.is_within(&reference, 1, self.born.max(self.this + 1) as i128);
        self.forbid(!made);
        let mut referents = self.options(&reference, 1, self.instances.len())?;
        referents.retain(|(_, instance)| self.instances[*instance].entity == entity);
        Ok(referents)
    }

    /// The addresses at which a value can lie.
    pub(super) fn places(&mut self, expr: &Expr) -> Result<Cases<usize>> {
        let only = |address| vec![(Bit::TRUE, address)];
        Ok(match &expr.kind {
            Kind::Local(local) => self.locals.get(local).copied().map(only).unwrap_or_default(),
            Kind::Field(of, entity, var) => {
                let referents = self.referents(of, *entity)?.into_iter();
                referents.map(|(case, instance)| (case, self.instances[instance].vars[*var])).collect()
            }
            Kind::Index(array, index) => {
                let length = if let Type::Array(_, length) = array.ty { length } else { 0 };
                let (arrays, index) = (self.places(array)?, self.word(index)?);
                let (offsets, words) = (self.options(&index, 0, length)?, expr.ty.words());
                self.spend(arrays.len() * offsets.len())?;
                let pairs = arrays.iter().flat_map(|array| offsets.iter().map(move |offset| (array, offset)));
                pairs.map(|(&(a, first), &(b, offset))| (self.gates.and(a, b), first + offset * words)).collect()
            }
            Kind::Table(words) => match self.tables.get(&words.as_ptr()) {
                Some(&address) => only(address),
                None => {
                    let address = self.allocate(&expr.ty)?;
                    for (word, &bits) in self.memory[address..].iter_mut().zip(words.iter()) {
                        *word = Value::filled(expr.ty.scalar(), bits);
                    }
                    self.tables.insert(words.as_ptr(), address);
                    only(address)
                }
            },
            _ => {
                let (value, address) = (self.value(expr)?, self.allocate(&expr.ty)?);
                self.set(address, value);
                only(address)
            }
        })
    }

    pub(super) fn load(&mut self, places: &[(Bit, usize)], ty: &Type) -> Result<Value> {
        self.spend(places.len() * ty.words())?;
        let at = |address: usize| match ty {
            Type::Array(..) => Value::Array(self.memory[address..address + ty.words()].to_vec()),
            _ => self.memory[address].clone(),
        };
        let Some((&(_, last), others)) = places.split_last() else { return Ok(Value::filled(ty, 0)) };
        Ok(others.iter().fold(at(last), |rest, &(case, address)| self.gates.merge(case, at(address), rest)))
    }

    /// Gives a local its first value. Nothing before it can see that, so it is never taken back.
    pub(super) fn bind(&mut self, local: LocalId, value: Value) {
        let address = *self.locals.entry(local).or_insert(self.memory.len());
        self.set(address, value);
    }

    pub(super) fn set(&mut self, address: usize, value: Value) {
        for (address, scalar) in (address..).zip(value.into_scalars()) {
            match self.memory.get_mut(address) {
                Some(word) => *word = scalar,
                None => self.memory.push(scalar),
            }
        }
    }
}
