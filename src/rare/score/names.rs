//! Looks through a `let` to the value that it names.

use std::collections::HashMap;

use super::arithmetic::after;
use super::distance::connective;
use crate::ir::{Atom, Expr, Kind, LocalId, Model, Unary};

/// The locals that keep one value, which reads no other local.
pub struct Names<'a>(HashMap<LocalId, &'a Expr>);

/// Whether an expression can be read between events, given the entities that `selves` name.
fn stands_alone(expr: &Expr, selves: impl Iterator<Item = LocalId>) -> bool {
    let setup: Vec<_> = selves.map(|this| Expr::bind(this, Expr::world(expr.span))).collect();
    after(&setup, expr.clone()).free_local().is_none() && !expr.contains(|part| part.is_draw() || part.is_effect())
}

impl<'a> Names<'a> {
    pub fn new(model: &'a Model, atoms: &'a [Atom]) -> Self {
        let mut names = HashMap::new();
        let of_entities = model.entities.iter().flat_map(|it| it.code().map(|code| (code, Some(it.this))));
        for (code, this) in of_entities.chain(atoms.iter().map(|atom| (&atom.condition, None))) {
            code.walk(&mut |part| match &part.kind {
                Kind::Let(local, value) if stands_alone(value, this.into_iter()) => _ = names.insert(*local, &**value),
                Kind::Assign(target, _) if let Kind::Local(local) = target.place().kind => _ = names.remove(&local),
                _ => {}
            });
        }
        Self(names)
    }

    pub fn value(&self, expr: &Expr) -> Option<&'a Expr> {
        if let Kind::Local(local) = expr.kind { self.0.get(&local).copied() } else { None }
    }

    /// Whether the distance of a condition in the code of `this` can be read between events.
    pub fn is_readable(&self, condition: &Expr, this: LocalId) -> bool {
        match (&condition.kind, connective(condition, true)) {
            (Kind::Unary(Unary::Not, inner), _) => self.is_readable(inner, this),
            (_, Some((_, sides))) => sides.iter().all(|(side, _)| self.is_readable(side, this)),
            _ => self.value(condition).is_some() || stands_alone(condition, [this].into_iter()),
        }
    }
}
