//! Finds the chances in a model that are too slim for a usual number of traces to meet, and notes when one comes up.
//!
//! A mean, or a chance found by splitting, can hang on one of them without any trace showing it.

use std::collections::HashSet;

use super::analysis::Motion;
use super::emitter::{Emitter, ZERO};
use super::evaluate_constant;
use super::flowing::Value;
use super::stakes::assignment_site;
use crate::diag::Span;
use crate::exec::{Binary as Low, Operand};
use crate::ir::{Binary, Cause, Expr, Kind, Law, Model, Type};
use crate::semantics::plan::{Branch, SlimChance, word};

pub fn constant(expr: &Expr) -> Option<f64> {
    match expr.kind {
        Kind::Real(value) => Some(value),
        Kind::Int(value) => Some(value as f64),
        Kind::Setting(bits) if expr.ty.is_int() => Some(bits as i64 as f64),
        _ if expr.ty != Type::Real || expr.variable_part().is_some() => None,
        _ => evaluate_constant(expr).ok().map(|words| f64::from_bits(words[0])),
    }
}

/// The constant factor of a chance or a rate, which may also follow the state.
pub fn size(expr: &Expr) -> Option<f64> {
    constant(expr).or_else(|| match &expr.kind {
        Kind::Binary(Binary::Multiply, left, right) => {
            [left, right].into_iter().filter_map(|it| size(it)).reduce(|a, b| a * b)
        }
        Kind::Binary(Binary::Divide, left, right) => Some(size(left).unwrap_or(1.0) / constant(right)?),
        Kind::If(_, then, otherwise) => {
            [then, otherwise].into_iter().filter_map(|it| size(it)).filter(|&size| size > 0.0).reduce(f64::min)
        }
        _ => None,
    })
}

fn rate(cause: &Cause) -> Option<f64> {
    match cause {
        Cause::Rate(rate) => size(rate),
        Cause::After(delay) | Cause::Every(delay) => match &delay.kind {
            Kind::Draw(Law::ExponentialRate, rate) => size(&rate[0]),
            Kind::Draw(Law::ExponentialMean, mean) => constant(&mean[0]).map(f64::recip),
            _ => None,
        },
        _ => None,
    }
}

/// Those of the outcomes of a draw, by their numbers.
fn chances(code: &Expr) -> Vec<Option<f64>> {
    match &code.kind {
        Kind::Draw(Law::Bernoulli, chance) => vec![constant(&chance[0]).map(|it| 1.0 - it), size(&chance[0])],
        Kind::Choose { weighted, arms, otherwise } => {
            let total = arms.iter().map(|(weight, _)| constant(weight)).sum::<Option<f64>>();
            let share = |(weight, _): &(Expr, Expr)| Some(size(weight)? / if *weighted { total? } else { 1.0 });
            let rest = total.map(|total| 1.0 - total).filter(|&rest| rest > arms.len() as f64 * f64::EPSILON);
            arms.iter().map(share).chain(otherwise.as_ref().map(|_| rest)).collect()
        }
        _ => Vec::new(),
    }
}

/// The slimmest, as many as have a bit in [`word::SLIM`], within any of the `horizons`. The `leaps` follow.
pub fn find(model: &Model, horizons: &[f64], leaps: &[Branch]) -> Vec<SlimChance> {
    let (mut draws, mut rates) = (Vec::new(), Vec::new());
    let mut add = |span: Span, chances: Vec<Option<f64>>| {
        draws.extend(chances.into_iter().enumerate().filter_map(|(outcome, it)| Some(((span, Some(outcome)), it?))));
    };
    model.code().for_each(|code| code.walk(&mut |part| add(part.span, chances(part))));
    for delivery in model.channels.iter().filter_map(|channel| channel.delivery.as_ref()) {
        add(delivery.span, vec![constant(delivery).map(|it| 1.0 - it), size(delivery)]);
    }
    for command in model.chain.iter().flat_map(|chain| &chain.commands) {
        add(command.span, command.branches.iter().map(|branch| size(&branch.chance)).collect());
        rates.extend(size(&command.rate).map(|rate| ((command.span, None), rate)));
    }
    let triggers = model.entities.iter().flat_map(|entity| &entity.triggers);
    rates.extend(triggers.filter_map(|trigger| Some(((trigger.span, None), rate(&trigger.cause)?))));
    let quickest = rates.iter().map(|&(_, rate)| rate).fold(0.0, f64::max);
    let all =
        draws.into_iter().chain(rates).map(|((span, outcome), size)| SlimChance { span, outcome, size, quickest });
    let least =
        |it: SlimChance| Some((horizons.iter().filter_map(|&horizon| it.within(horizon)).reduce(f64::min)?, it));
    let mut slim: Vec<_> = all.filter_map(least).collect();
    slim.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut sites = HashSet::new();
    let leaps = leaps.iter().map(|&(span, outcome)| SlimChance { span, outcome, size: 0.0, quickest });
    slim.into_iter().map(|(_, it)| it).chain(leaps).filter(|it| sites.insert((it.span, it.outcome))).take(64).collect()
}

impl Emitter<'_> {
    /// Notes that this outcome of a draw has come up, or without one that this trigger, command or
    /// statement has.
    pub fn came_up(&mut self, span: Span, outcome: Option<usize>) {
        let slim = &self.cx.layout.plan.slim;
        if let Some(bit) = slim.iter().position(|it| (it.span, it.outcome) == (span, outcome)) {
            self.update(word::SLIM, 0, Low::Or, 1i64 << bit);
        }
    }

    pub fn assignment_came_up(&mut self, assignment: &Expr, value: &Expr) {
        if self.cx.layout.plan.slim.iter().any(|it| it.span == assignment.span) {
            let (span, amount) = assignment_site(assignment, value);
            self.came_up(span, None);
            amount.into_iter().for_each(|amount| self.came_up(span, Some(amount)));
        }
    }

    /// Notes whether a `max` took its `first` side, unless the two stand still and are equal.
    pub fn side_came_up(&mut self, span: Span, first: Operand, sides: [Value; 2]) {
        if self.cx.layout.plan.slim.iter().any(|it| it.span == span) {
            let is_tie = if self.motion_of(&sides) == Motion::Flat { self.eq(sides[0].at, sides[1].at) } else { ZERO };
            let outcome = self.select(is_tie, 2i64, first);
            self.one_came_up(span, outcome);
        }
    }

    /// As [`Self::came_up`], for an outcome that is known only when the code runs.
    pub fn one_came_up(&mut self, span: Span, outcome: Operand) {
        let slim = self.cx.layout.plan.slim.iter().enumerate().filter(|(_, it)| it.span == span);
        for (bit, number) in slim.filter_map(|(bit, it)| Some((bit, it.outcome?))) {
            let is_it = self.eq(outcome, number);
            let bit = self.select(is_it, 1i64 << bit, 0i64);
            self.update(word::SLIM, 0, Low::Or, bit);
        }
    }
}
