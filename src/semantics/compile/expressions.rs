//! Lowers expressions: reads of the state, arrays, branches and draws.

use std::sync::Arc;

use super::analysis::Motion;
use super::emitter::{Complaint, Emitter, Local, ONE, ZERO, class_of, complaint};
use super::flowing::{Shape, Value};
use super::forks::Drawn;
use super::layout::line;
use crate::diag::{Diagnostic, Span};
use crate::exec::{Binary as Low, Class, Operand};
use crate::ir::{Binary, EntityId, Expr, Kind, Law, LocalId, Type, VarId};
use crate::semantics::curves;
use crate::semantics::operation::{BAD_INT, Op};
use crate::semantics::plan::{LAG, channel, record, word};

impl Emitter<'_> {
    /// The value now of an expression that is not an array.
    pub fn scalar(&mut self, expr: &Expr) -> Operand {
        let value = self.value(expr);
        self.checked(value, expr.span)
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        let span = expr.span;
        if !self.is_reachable() {
            return nothing(&expr.ty);
        }
        if let Some(factor) = self.factor.filter(|_| self.cx.wiring.crowds.factor_at(expr).is_some()) {
            return Value::flat(factor);
        }
        let at = match &expr.kind {
            Kind::Int(value) => Operand::Int(*value),
            Kind::Real(value) => Operand::Real(*value),
            Kind::Setting(bits) => {
                let address = self.table(&Arc::from([*bits]));
                self.load(class_of(&expr.ty), address, 0)
            }
            Kind::Series(series, time) => return self.read_series(*series, time, span),
            Kind::Table(words) => self.table(words).into(),
            Kind::Instance(family, index) => {
                let family = &self.cx.layout.plan.families[*family];
                let (first, words) = (family.address, self.cx.layout.plan.entities[family.entity].words);
                let index = self.scalar(index);
                self.offset(first.into(), index, words)
            }
            Kind::Local(local) => return self.local(*local),
            Kind::Time => return self.time(),
            Kind::Settled => self.int_at(word::SETTLED, 0),
            Kind::Deadlock => self.int_at(word::DEADLOCK, 0),
            Kind::Counter(id, counter) => {
                let counters = self.cx.layout.plan.channels[*id].counters;
                self.int_at(counters, channel::offset(*counter))
            }
            Kind::Field(of, entity, var) => {
                let owner = self.referent(of, *entity, span);
                self.note_read(expr, owner);
                self.prepare_read(*var);
                return self.read_variable(owner, *entity, *var);
            }
            Kind::Is(of, entity, mode) => {
                let owner = self.referent(of, *entity, span);
                self.note_read(expr, owner);
                self.is_in_mode(owner, *mode)
            }
            Kind::Alive(of) => {
                let entity = self.scalar(of);
                self.note_read(expr, entity);
                self.is_alive(entity)
            }
            Kind::InFamily(family, of) => {
                let family = &self.cx.layout.plan.families[*family];
                let (words, entity) =
                    (family.size * self.cx.layout.plan.entities[family.entity].words, self.scalar(of));
                let distance = self.sub(entity, family.address);
                self.below(distance, words)
            }
            Kind::Index(..) => {
                let address = self.address(expr);
                self.load_value(address, 0, &expr.ty)
            }
            Kind::Offset { index, first, length } => {
                self.bounded(index, *first, first + (*length as i64 - 1), "the index").1
            }
            Kind::Narrow(operand) => match expr.ty {
                Type::Range(low, high) => self.bounded(operand, low, high, "the value").0,
                _ => self.scalar(operand),
            },
            Kind::Array(items) => {
                let array = self.scratch(expr.ty.words());
                items.iter().enumerate().for_each(|(index, item)| self.store_item(array.into(), index.into(), item));
                array.into()
            }
            Kind::Tabulate(local, item) => self.tabulate(*local, item, &expr.ty),
            Kind::Unary(operator, operand) => {
                let operand = self.value(operand);
                return self.apply_unary(*operator, operand, span);
            }
            Kind::Binary(operator, left, right)
                if let (Type::Range(..), Some(exact)) = (&expr.ty, wrapping(*operator)) =>
            {
                let (left, right) = (self.scalar(left), self.scalar(right));
                self.binary(exact, left, right)
            }
            Kind::Binary(operator, left, right) => {
                let left = self.value(left);
                let right = if *operator == Binary::Divide { self.divisor(right) } else { self.value(right) };
                return self.apply_binary(*operator, left, right, span);
            }
            Kind::Compare(..) if let Some(index) = self.stage.and(self.cx.wiring.crowds.tested_by(expr)) => {
                self.test_shared(index, expr)
            }
            Kind::Compare(comparison, left, right) => self.comparison(*comparison, left, right, span),
            Kind::If(condition, then, otherwise) => return self.conditional(expr, condition, then, otherwise),
            Kind::Block(statements) => return self.block(statements, &expr.ty),
            Kind::Aggregate(fold, iteration, term) => return self.aggregate(expr, *fold, iteration, term),
            Kind::Draw(law, arguments) => {
                let arguments: Vec<Operand> = arguments.iter().map(|argument| self.value(argument).at).collect();
                let drawn = self.draw(*law, &arguments, span);
                if *law == Law::Bernoulli {
                    self.one_came_up(span, drawn);
                }
                drawn
            }
            Kind::Spawn { entity, arguments, instance } => self.spawn(*entity, arguments, instance.as_deref(), span),
            Kind::Choose { weighted, arms, otherwise } => {
                return self.choose(expr, *weighted, arms, otherwise.as_deref());
            }
            Kind::Fault(message) | Kind::Limit(message) => {
                self.fault(
                    Complaint { is_limit: matches!(expr.kind, Kind::Limit(_)), ..complaint(span, message) },
                    &[],
                );
                return nothing(&expr.ty);
            }
            _ => {
                self.statement(expr);
                return nothing(&expr.ty);
            }
        };
        Value::flat(at)
    }

    fn table(&mut self, words: &Arc<[u64]>) -> usize {
        if let Some(&(address, _)) = self.out.constants.iter().find(|(_, known)| Arc::ptr_eq(known, words)) {
            return address;
        }
        self.new_table(Arc::clone(words))
    }

    pub fn new_table(&mut self, words: Arc<[u64]>) -> usize {
        let address = self.scratch(words.len());
        self.out.constants.push((address, words));
        address
    }

    fn local(&mut self, local: LocalId) -> Value {
        match self.locals[&local] {
            // A value from before the horizon closed keeps its number, and loses its shape.
            Local::Fixed(value) if self.horizon.is_none() => Value { shape: Shape::Flat, ..value },
            Local::Fixed(value) => value,
            Local::Assigned(cell) => self.snapshot(self.contents(cell)),
        }
    }

    fn time(&mut self) -> Value {
        let now = self.now();
        self.note_moving(|_| ONE);
        let shape = if self.horizon.is_some() { Shape::Line(1.0.into()) } else { Shape::Flat };
        Value { at: now, size: Some(self.mul(now, 2.0 * LAG)), shape, checked: true }
    }

    /// The entity that `of` refers to, after a fault if there is none.
    fn referent(&mut self, of: &Expr, ty: EntityId, span: Span) -> Operand {
        let entity = self.scalar(of);
        if matches!(of.kind, Kind::Local(local) if self.trusted.contains(&local)) {
            return entity;
        }
        if !matches!(of.kind, Kind::Instance(..)) {
            self.require(
                entity,
                complaint(span, "this reads through `none`").hint("test the reference with `!= none` first"),
                &[],
            );
        }
        if self.early && self.cx.layout.entities[ty].has_instances {
            let mode = self.int_at(entity, record::MODE);
            let mut born = self.ne(mode, record::UNBORN);
            if let Some((_, this)) = self.this {
                let own = self.eq(entity, this);
                born = self.or(born, own);
            }
            let hint = "instances are made in source order, so declare the one that is read first";
            self.require(born, complaint(span, "this reads an entity that has not been made yet").hint(hint), &[]);
        }
        entity
    }

    pub fn read_variable(&mut self, owner: Operand, entity: EntityId, var: VarId) -> Value {
        let offset = self.cx.layout.entities[entity].vars[var];
        match self.cx.analysis.variable(entity, var) {
            Motion::Flat => Value::flat(self.load_value(owner, offset, &self.cx.model.entities[entity].vars[var].ty)),
            Motion::Line => {
                let [value, slope, start] =
                    [line::VALUE, line::SLOPE, line::START].map(|word| self.real_at(owner, offset + word));
                let now = self.now();
                let elapsed = self.sub(now, start);
                let travelled = self.mul(slope, elapsed);
                let at = self.add(value, travelled);
                let (value, residue) = (self.line(at, slope), self.real_at(owner, offset + line::RESIDUE));
                Value { size: value.size.map(|size| self.add(size, residue)), ..value }
            }
            Motion::Curve => {
                let address = self.add(owner, offset);
                self.read_curve(address)
            }
        }
    }

    pub fn read_curve(&mut self, address: Operand) -> Value {
        let operation = if self.horizon.is_some() { Op::CurveLoad } else { Op::CurveValue };
        let at = self.host(operation, &[address]);
        let size = Some(self.real_at(word::EXTRA, 0));
        let shape =
            self.horizon.map_or(Shape::Flat, |_| Shape::Curve { node: self.int_at(word::EXTRA, 1), scale: None });
        self.note_moving(|e| {
            let terms = e.int_at(address, curves::variable::CURVE);
            e.lt(ONE, terms)
        });
        Value { at, size, shape, checked: true }
    }

    /// A scalar in memory, or the address of an array there.
    pub fn load_value(&mut self, base: Operand, offset: usize, ty: &Type) -> Operand {
        if matches!(ty, Type::Array(..)) { self.add(base, offset) } else { self.load(class_of(ty), base, offset) }
    }

    /// Stores the value that `expr` gave.
    pub fn store_value(&mut self, base: Operand, offset: usize, expr: &Expr, value: Value) {
        if matches!(expr.ty, Type::Array(..)) {
            let into = self.add(base, offset);
            self.host(Op::CopyWords, &[into, value.at, expr.ty.words().into()]);
        } else {
            let at = self.checked(value, expr.span);
            self.store(base, offset, at);
        }
    }

    pub fn offset(&mut self, first: Operand, index: Operand, words: usize) -> Operand {
        let distance = if words == 1 { index } else { self.mul(index, words) };
        self.add(first, distance)
    }

    /// Where an item of an array lies.
    pub fn address(&mut self, expr: &Expr) -> Operand {
        match &expr.kind {
            Kind::Index(array, index) => {
                let (first, index) = (self.address(array), self.scalar(index));
                self.one_came_up(expr.span, index);
                self.offset(first, index, expr.ty.words())
            }
            _ => self.value(expr).at,
        }
    }

    /// An integer that must lie in a range, and its distance from the low end.
    fn bounded(&mut self, operand: &Expr, low: i64, high: i64, what: &str) -> (Operand, Operand) {
        let value = self.scalar(operand);
        let distance = if low == 0 { value } else { self.sub(value, low) };
        let outside = if high < low { ONE } else { self.below(high.wrapping_sub(low), distance) };
        self.forbid(outside, complaint(operand.span, &format!("{what} {{}} is outside {low}..={high}")), &[value]);
        (value, distance)
    }

    pub fn forbid_moving_item(&mut self, value: Value, span: Span) {
        if value.shape != Shape::Flat {
            let error =
                Diagnostic::at(span, "a flowing value cannot be put in an array inside a flow, guard or property");
            self.out.error.get_or_insert(error.hint("use the value itself, or `if`, or an aggregate over a generator"));
        }
    }

    fn store_item(&mut self, array: Operand, index: Operand, item: &Expr) {
        let value = self.value(item);
        self.forbid_moving_item(value, item.span);
        let address = self.offset(array, index, item.ty.words());
        self.store_value(address, 0, item, value);
    }

    fn tabulate(&mut self, local: LocalId, item: &Expr, ty: &Type) -> Operand {
        let array = self.scratch(ty.words()).into();
        let length = if let Type::Array(_, length) = ty { *length } else { 0 };
        self.count_metered(ZERO, length.into(), item.span, |e, index| {
            e.locals.insert(local, Local::Fixed(Value::flat(index)));
            e.store_item(array, index, item);
        });
        array
    }

    fn conditional(&mut self, expr: &Expr, condition: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        let condition = self.scalar(condition);
        if expr.ty.is_number() {
            self.one_came_up(expr.span, condition);
        }
        let motion = self.cx.analysis.motion(expr);
        if let (Some(bits), Motion::Flat) = (condition.bits(), motion) {
            let value = self.value(if bits != 0 { then } else { otherwise });
            return if self.is_reachable() { value } else { nothing(&expr.ty) };
        }
        if let Some(value) = self.eager_conditional(condition, [then, otherwise]) {
            return value;
        }
        let cell = self.cell(class_of(&expr.ty), motion);
        self.if_else(condition, |e| e.branch_into(cell, expr, then), |e| e.branch_into(cell, expr, otherwise));
        self.contents(cell)
    }

    /// Lowers one branch of `whole`, and keeps its value if `whole` has one.
    pub fn branch_into(&mut self, cell: super::flowing::Cell, whole: &Expr, branch: &Expr) {
        let value = self.value(branch);
        if whole.ty != Type::Unit {
            self.fill(cell, value);
        }
    }

    pub fn draw(&mut self, law: Law, arguments: &[Operand], span: Span) -> Operand {
        if let (Law::Normal, &[Operand::Real(mean), Operand::Real(sd)]) = (law, arguments)
            && sd >= 0.0
            && (mean + sd).is_finite()
        {
            let standard = self.host(Op::StandardNormal, &[]);
            let spread = self.mul(sd, standard);
            let value = self.add(mean, spread);
            self.drawn = Some(Drawn { law: Op::Normal, arguments: arguments.to_vec(), value });
            return value;
        }
        let (operation, call, hint) = match law {
            Law::Bernoulli => (Op::Bernoulli, "bernoulli({})", "a probability lies between 0 and 1"),
            Law::Uniform => {
                (Op::Uniform, "uniform({}, {})", "the ends must be finite, and the first not above the second")
            }
            Law::UniformInt => (Op::UniformInt, "uniform_int({}, {})", "the first end must not be above the second"),
            Law::Normal => {
                (Op::Normal, "normal({}, {})", "the deviation must not be negative, and both must be finite")
            }
            Law::ExponentialRate => {
                (Op::ExponentialRate, "exponential(rate: {})", "the rate must be positive and finite")
            }
            Law::ExponentialMean => {
                (Op::ExponentialMean, "exponential(mean: {})", "the mean must be positive and finite")
            }
            Law::Lognormal => {
                (Op::Lognormal, "lognormal({}, {})", "sigma must not be negative, and both must be finite")
            }
            Law::Gamma => (Op::Gamma, "gamma({}, {})", "shape and scale must be positive and finite"),
            Law::Weibull => (Op::Weibull, "weibull({}, {})", "shape and scale must be positive and finite"),
            Law::Beta => (Op::Beta, "beta({}, {})", "both must be positive and finite"),
            Law::Triangular => (Op::Triangular, "triangular({}, {}, {})", "the order is low, mode, high"),
            Law::Poisson => (Op::Poisson, "poisson({})", "the mean must lie between 0 and 1e18"),
            Law::Binomial => (Op::Binomial, "binomial({}, {})", "n must lie between 0 and 2^53, and p between 0 and 1"),
        };
        let result = self.host(operation, arguments);
        let bad = if result.class() == Class::Int { self.eq(result, BAD_INT) } else { self.ne(result, result) };
        self.forbid(bad, complaint(span, &format!("cannot draw from {call}")).hint(hint), arguments);
        self.drawn = Some(Drawn { law: operation, arguments: arguments.to_vec(), value: result });
        result
    }
}

/// The operator that serves where an overflow has been ruled out.
fn wrapping(operator: Binary) -> Option<Low> {
    match operator {
        Binary::Add => Some(Low::Add),
        Binary::Subtract => Some(Low::Subtract),
        Binary::Multiply => Some(Low::Multiply),
        _ => None,
    }
}

/// Stands for the value of code that is never reached.
pub fn nothing(ty: &Type) -> Value {
    Value::flat(Operand::constant(class_of(ty), 0))
}
