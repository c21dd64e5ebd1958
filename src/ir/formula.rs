//! Properties and their QBLTL formulas.

use serde::Serialize;

use super::{EntityId, Expr, LocalId};
use crate::diag::Span;
use crate::stats::{Question, Statistic};

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    pub goal: Goal,
    /// The conditions that [`Formula::Atom`] refers to, or the real values that are measured.
    pub atoms: Vec<Atom>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Goal {
    Probability(Question, Formula),
    Measure(Statistic, Measure),
    /// Every atom's values along one trace.
    Table(Vec<Heading>),
}

#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub summary: Summary,
    pub from: f64,
    pub to: f64,
}

/// What is made of the one atom's values between two times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    Last,
    Max,
    Min,
    Integral,
    Average,
    /// No atom: the observations that are recorded under this name.
    Each(usize),
}

#[derive(Clone, Debug)]
pub struct Heading {
    pub name: String,
    pub kind: ColumnKind,
    pub labels: Vec<String>,
}

/// The kinds of quantity along a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnKind {
    /// A signal of the scenario.
    Signal,
    /// A variable, or an expression that was asked for.
    Variable,
    /// The number of living entities of a type.
    Count,
    /// The mode of an instance.
    Mode,
}

#[derive(Clone, Debug)]
pub struct Atom {
    pub condition: Expr,
    /// The quantified names around the atom, outermost first.
    pub bound: Vec<(LocalId, EntityId)>,
    /// Before this time its value cannot matter.
    pub earliest: f64,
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
