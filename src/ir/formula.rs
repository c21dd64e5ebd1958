//! Properties and their QBLTL formulas.

use super::{EntityId, Expr, LocalId};
use crate::diag::Span;
use crate::stats::Question;

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    pub question: Question,
    pub formula: Formula,
    /// The conditions that [`Formula::Atom`] refers to.
    pub atoms: Vec<Atom>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub condition: Expr,
    /// The quantified names around the atom, outermost first.
    pub bound: Vec<(LocalId, EntityId)>,
}

/// The operators that all of QBLTL is derived from.
#[derive(Clone, Debug)]
pub enum Formula {
    Atom(usize),
    Not(Box<Formula>),
    Or(Vec<Formula>),
    /// `hold U[from, to] goal`; without `hold`, `F[from, to] goal`.
    Until {
        hold: Option<Box<Formula>>,
        from: f64,
        to: f64,
        goal: Box<Formula>,
    },
    Next(Box<Formula>),
    Exists(EntityId, Box<Formula>),
}

impl Formula {
    pub fn negated(self) -> Formula {
        match self {
            Formula::Not(inner) => *inner,
            other => Formula::Not(Box::new(other)),
        }
    }

    pub fn all(parts: Vec<Formula>) -> Formula {
        Formula::Or(parts.into_iter().map(Formula::negated).collect()).negated()
    }
}
