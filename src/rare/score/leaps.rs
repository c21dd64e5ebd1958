//! Finds the code that can bring the outcome about with no level to give warning. If no trial runs it, nothing is known
//! of where it leads.

use super::causes::{Cause, Change, Place, literal};
use super::distance::Deriver;
use super::is_flowing;
use crate::ir::{Binary, Comparison, Expr, Kind, Type, Unary};
use crate::semantics::plan::Branch;

/// The value of a constant that stands alone, perhaps in braces.
fn number(expr: &Expr) -> Option<f64> {
    match &expr.kind {
        Kind::Real(value) => Some(*value),
        Kind::Setting(bits) if expr.ty == Type::Real => Some(f64::from_bits(*bits)),
        Kind::Unary(Unary::ToReal, whole) => number(whole),
        Kind::Block(statements) => number(statements.last()?),
        _ => literal(expr).map(|value| value as f64),
    }
}

fn place(expr: &Expr) -> Option<Place> {
    match expr.kind {
        Kind::Field(_, entity, var) => Some((entity, Some(var))),
        Kind::Is(_, entity, _) => Some((entity, None)),
        _ => None,
    }
}

/// Those that the code reads.
pub fn places<'e>(code: impl IntoIterator<Item = &'e Expr>) -> Vec<Place> {
    let mut places = Vec::new();
    code.into_iter().for_each(|expr| expr.walk(&mut |part| places.extend(place(part))));
    places.sort_unstable();
    places.dedup();
    places
}

/// Whether a condition waits for some number to rise or fall, and none of the `watched` places has a part in it.
fn is_unwatched_threshold(condition: &Expr, watched: &[Place]) -> bool {
    let is_threshold = |part: &Expr| match &part.kind {
        Kind::Compare(comparison, left, _) => left.ty.is_number() && *comparison != Comparison::NotEqual,
        _ => false,
    };
    let read = places([condition]);
    condition.contains(is_threshold) && !read.is_empty() && !read.iter().any(|place| watched.contains(place))
}

impl Deriver<'_> {
    /// Notes what can make one side of a comparison leap toward the `other`. It must rise, fall, or do either.
    pub fn note_leaps(&mut self, side: &Expr, rises: Option<bool>, other: &Expr) {
        let is_leap = |cause: &&Cause| match (cause.value, rises) {
            (Change::Step(up), Some(rises)) => up == rises,
            (Change::To(value), Some(true)) => value > 0 || number(other).is_none_or(|bound| bound <= 0.0),
            (Change::Other(value), Some(true)) if number(value) == Some(0.0) => {
                number(other).is_none_or(|bound| bound <= 0.0)
            }
            _ => true,
        };
        match &side.kind {
            Kind::Field(_, entity, var) if side.ty.is_number() => {
                let causes = self.causes.iter().filter(|cause| cause.place == (*entity, Some(*var)));
                self.leaps.extend(causes.filter(is_leap).map(|cause| (cause.span, None)));
            }
            Kind::If(_, then, otherwise) if side.ty.is_number() => {
                let is_fixed = |branch: &Expr| number(branch).is_some_and(|value| value != 0.0);
                let outcomes = [otherwise, then].into_iter().enumerate().filter(|(_, branch)| is_fixed(branch));
                self.leaps.extend(outcomes.map(|(outcome, _)| (side.span, Some(outcome))));
            }
            _ => {}
        }
        let keeps_sign = matches!(side.kind, Kind::Binary(Binary::Add, ..) | Kind::Unary(Unary::ToReal, _));
        side.children().into_iter().for_each(|part| self.note_leaps(part, rises.filter(|_| keeps_sign), other));
    }

    /// What changes the pace of the places that the `terms` read, once a number that they do not read passes a threshold.
    ///
    /// Code that follows from the outcome itself, such as a trip, never runs in a trial and must not count.
    pub fn changes_of_pace<'e>(&self, terms: impl IntoIterator<Item = &'e Expr>) -> Vec<Branch> {
        let (watched, mut found) = (places(terms), Vec::new());
        let movers = || self.causes.iter().filter(|cause| watched.contains(&cause.place));
        let amounts = movers().filter_map(|it| if let Change::Other(value) = it.value { Some(value) } else { None });
        let flows = watched.iter().flat_map(|&(entity, var)| {
            self.model.entities[entity].flows.iter().filter(move |flow| Some(flow.var) == var).map(|it| &it.derivative)
        });
        let paces = || movers().filter_map(|cause| cause.pace);
        let drivers = places(paces().chain(amounts).chain(flows));
        for cause in self.causes.iter().filter(|cause| drivers.contains(&cause.place)) {
            let is_armed = cause.mode.is_none_or(|mode| mode == 0);
            let known = [&watched[..], &[cause.place]].concat();
            if is_armed && cause.conditions.iter().any(|(condition, _)| is_unwatched_threshold(condition, &known)) {
                found.push((cause.span, None));
            }
        }
        for pace in paces().filter(|pace| !pace.contains(|part| is_flowing(self.model, part))) {
            pace.walk(&mut |part| match &part.kind {
                Kind::If(test, ..) if part.ty.is_number() && is_unwatched_threshold(test, &watched) => {
                    found.extend([0, 1].map(|outcome| (part.span, Some(outcome))));
                }
                _ => {}
            });
        }
        found
    }
}
