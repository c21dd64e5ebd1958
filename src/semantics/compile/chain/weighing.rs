//! Lowers the search for what is enabled, and at which rates.

use super::ways::{Tree, Way};
use super::{ChainLayout, Flag, is_never_negative};
use crate::exec::{Binary, Class, Label, Operand, Register, Unary};
use crate::ir::{Expr, Type, VarId};
use crate::semantics::compile::Routine;
use crate::semantics::compile::emitter::{Emitter, ONE, ZERO};
use crate::semantics::compile::flowing::Value;
use crate::semantics::operation::VOID;
use crate::semantics::plan::{deferred, pace, word};

/// A choice among more ways than this is weighed only if it has to be.
const MOST_EAGER_WAYS: usize = 4;

/// A list in the making. In memory it has its length, the running totals, and then the numbers of the ways.
pub struct Listing {
    pub address: usize,
    pub capacity: usize,
    count: Register,
    pub total: Register,
    offered: usize,
}

impl ChainLayout<'_> {
    /// Whether a way can be weighed without a branch.
    fn weighs_eagerly(&self, way: &Way) -> bool {
        match way {
            Way::Command { id, .. } => {
                let rate = &self.source.commands[*id].rate;
                self.is_eager(rate) && is_never_negative(rate)
            }
            Way::Move(_, way) => self.weighs_eagerly(way),
            Way::Together(ways) => ways.iter().all(|way| self.weighs_eagerly(way)),
            Way::Choice(tree, _) => tree.ways().len() <= MOST_EAGER_WAYS && self.offers_eagerly(tree),
            Way::Region(_) => false,
        }
    }

    /// In discrete time few commands are enabled at once, and branches find them sooner.
    fn offers_eagerly(&self, tree: &Tree) -> bool {
        self.source.continuous
            && tree.tests().into_iter().all(|test| self.is_eager(test))
            && tree.ways().into_iter().all(|way| self.weighs_eagerly(way))
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn chain(&self) -> &'a ChainLayout<'a> {
        self.cx.chain.as_ref().expect("the model is a chain")
    }

    pub(super) fn weigh(&mut self, way: &Way) -> Operand {
        let chain = self.chain();
        match way {
            Way::Command { id, .. } => self.rate(&chain.source.commands[*id].rate),
            Way::Move(_, way) => self.weigh(way),
            Way::Together(ways) => self.product(ways, chain.weighs_eagerly(way)),
            Way::Choice(tree, address) => {
                let mut listing = self.begin_list(*address, tree.ways().len());
                self.list_offers(tree, &mut listing);
                self.end_list(&listing)
            }
            Way::Region(region) => {
                self.refresh_if_stale(chain.region_flags[*region], Routine::Weigh(*region));
                self.real_at(chain.regions[*region].weight, 0)
            }
        }
    }

    pub fn weigh_region(&mut self, region: usize) {
        let chain = self.chain();
        let weight = self.weigh(&chain.regions[region].way);
        self.store(chain.regions[region].weight, 0, weight);
        chain.region_flags[region].into_iter().for_each(|flag| self.lower(flag));
    }

    /// Brings a derived variable up to date. Any other always is.
    pub fn prepare_read(&mut self, var: VarId) {
        if let Some(&flag) = self.cx.chain.as_ref().and_then(|chain| chain.derived_flags.get(&var)) {
            self.refresh_if_stale(Some(flag), Routine::Derive(var));
        }
    }

    pub fn derive(&mut self, var: VarId) {
        let chain = self.chain();
        let value = self.scalar(&chain.source.derived[&var]);
        self.store(chain.plan.addresses[var], 0, value);
        self.lower(chain.derived_flags[&var]);
    }

    fn refresh_if_stale(&mut self, flag: Option<Flag>, routine: Routine) {
        let stale = flag.map_or(ONE, |(address, bit)| {
            let flags = self.int_at(address, 0);
            self.has_bits(flags, bit)
        });
        self.when(stale, |e| e.call_routine(routine, ZERO));
    }

    fn lower(&mut self, (address, bit): Flag) {
        self.update(address, 0, Binary::And, !bit as i64);
    }

    /// A bad rate matters only if the other parts of its move are enabled, so it is NaN until then.
    fn rate(&mut self, expr: &Expr) -> Operand {
        let chain = self.chain();
        if chain.is_eager(expr) && is_never_negative(expr) {
            return self.value(expr).at;
        }
        self.deferring(chain.plan.pace + pace::FAULT, |e| {
            let rate = e.scalar(expr);
            let valid = e.le(0.0, rate);
            e.require_rate(valid, rate, expr);
            rate
        })
    }

    /// The real that `body` gives, or else NaN, with the fault kept at `address`.
    pub(super) fn deferring(&mut self, address: usize, body: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let result = self.register(Class::Real);
        let evaluate = |e: &mut Self| {
            let value = body(e);
            e.set(result, value);
        };
        self.attempt(evaluate, |e, status| {
            e.store(address, deferred::STATUS, status);
            e.copy_words(address + deferred::DETAILS, word::FAULT_ENTITY, deferred::WORDS - deferred::DETAILS);
            e.set(result, f64::NAN);
        });
        result.into()
    }

    fn product(&mut self, ways: &[Way], is_eager: bool) -> Operand {
        let (result, end, mut product) = (self.variable(0.0), self.label(), Operand::Real(1.0));
        for way in ways {
            let weight = self.weigh(way);
            if !is_eager {
                let blocked = self.eq(weight, 0.0);
                self.jump_if(blocked, end);
            }
            product = match (product, weight) {
                (Operand::Real(1.0), other) | (other, Operand::Real(1.0)) => other,
                _ => self.mul(product, weight),
            };
        }
        self.set(result, product);
        self.place(end);
        if product.bits().is_some() && is_eager { product } else { result.into() }
    }

    pub(super) fn begin_list(&mut self, address: usize, capacity: usize) -> Listing {
        Listing { address, capacity, count: self.variable(ZERO), total: self.variable(0.0), offered: 0 }
    }

    /// Lists the next way, as [`VOID`] if it has no weight.
    ///
    /// Leaving it out would make each address in the list wait for the weights before it.
    pub(super) fn offer(&mut self, listing: &mut Listing, weight: Operand) {
        let Listing { address, capacity, count, total, offered } = *listing;
        listing.offered += 1;
        let sum = self.add(total, weight);
        self.set(total, sum);
        if capacity > 1 {
            let (bits, void) = (self.unary(Unary::Bits, weight), VOID as i64);
            // Negative zero is zero too.
            let magnitude = self.add(bits, bits);
            let number = self.select(magnitude, offered, void);
            self.store(count, address + 1, sum);
            self.store(count, address + 1 + capacity, number);
            let more = self.add(count, ONE);
            self.set(count, more);
        }
    }

    /// Gives the total.
    pub(super) fn end_list(&mut self, listing: &Listing) -> Operand {
        if listing.capacity > 1 {
            self.store(listing.address, 0, listing.count);
        }
        listing.total.into()
    }

    fn list_offers(&mut self, tree: &Tree, listing: &mut Listing) {
        match tree {
            Tree::Offer(way) => {
                let weight = self.weigh(way);
                // In discrete time a list of one, which needs no draw, is the rule.
                let is_listed = if self.chain().source.continuous { ONE } else { self.ne(weight, 0.0) };
                self.when(is_listed, |e| e.offer(listing, weight));
            }
            Tree::When(tests, inner)
                if let Tree::Offer(way) = &**inner
                    && self.chain().offers_eagerly(tree) =>
            {
                // A chain of selections keeps each comparison in the processor's flags.
                let weight = self.weigh(way);
                let mut bits = self.unary(Unary::Bits, weight);
                for test in tests {
                    let passes = self.scalar(test);
                    bits = self.select(passes, bits, ZERO);
                }
                let weight = self.unary(Unary::FromBits, bits);
                self.offer(listing, weight);
            }
            Tree::When(tests, inner) => {
                let skip = self.label();
                for test in tests {
                    let passes = self.scalar(test);
                    self.jump_unless(passes, skip);
                }
                self.list_offers(inner, listing);
                self.place(skip);
            }
            Tree::All(trees) => trees.iter().for_each(|tree| self.list_offers(tree, listing)),
            Tree::Switch(subject, cases) => {
                let (value, end) = (self.scalar(subject), self.label());
                let labels: Vec<Label> = cases.iter().map(|_| self.label()).collect();
                let targets =
                    cases.iter().zip(&labels).flat_map(|((values, _), &to)| values.iter().map(move |&at| (at, to)));
                self.switch(value, targets.collect(), end);
                for ((_, tree), label) in cases.iter().zip(labels) {
                    self.place(label);
                    self.list_offers(tree, listing);
                    self.jump(end);
                }
                self.place(end);
            }
        }
    }

    /// A selection without a branch, which Cranelift would take for reals.
    fn select_evenly(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        if condition.bits().is_some() || then.class() == Class::Int {
            return self.select(condition, then, otherwise);
        }
        let [then, otherwise] = [then, otherwise].map(|real| self.unary(Unary::Bits, real));
        let bits = self.select(condition, then, otherwise);
        self.unary(Unary::FromBits, bits)
    }

    /// A chain's conditions are hard to predict, so where both sides are cheap, both are evaluated.
    pub fn eager_conditional(&mut self, condition: Operand, sides: [&Expr; 2]) -> Option<Value> {
        self.cx.chain.as_ref().filter(|chain| sides.iter().all(|side| chain.is_eager(side)))?;
        let [then, otherwise] = sides.map(|side| self.value(side));
        let at = match (then.at, otherwise.at) {
            (other, ZERO) if sides[0].ty == Type::Bool => self.and(condition, other),
            (ONE, other) if sides[1].ty == Type::Bool => self.or(condition, other),
            (then, otherwise) => self.select_evenly(condition, then, otherwise),
        };
        Some(Value { checked: then.checked && otherwise.checked, ..Value::flat(at) })
    }
}
