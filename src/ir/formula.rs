//! Properties and their QBLTL formulas.

use serde::{Deserialize, Serialize};

use super::chain::Expectation;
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

impl Property {
    pub fn is_mean(&self) -> bool {
        matches!(self.goal, Goal::Measure(Statistic::Mean, _) | Goal::Expectation(_))
    }

    /// The end of its longest time bound.
    pub fn horizon(&self) -> f64 {
        let end = |part: &Formula| if let Formula::Until { to, .. } = part { *to } else { 0.0 };
        match &self.goal {
            Goal::Probability(_, formula) => formula.parts().into_iter().map(end).fold(0.0, f64::max),
            Goal::Measure(_, measure) => measure.to,
            Goal::Expectation(goal) => goal.horizon.time(),
            Goal::Proof(_) | Goal::Table(_) => f64::INFINITY,
        }
    }

    pub fn claim(&self) -> Option<&Claim> {
        if let Goal::Proof(claim) = &self.goal { Some(claim) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum Goal {
    Probability(Question, Formula),
    Measure(Statistic, Measure),
    Expectation(Expectation),
    /// A requirement on every behaviour.
    Proof(Claim),
    /// Every atom's values along one trace.
    Table(Vec<Heading>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    Ltl,
    /// Every `Until` and `Next` stands directly under [`Formula::Paths`]. It must hold in every first state.
    Ctl,
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub logic: Logic,
    pub formula: Formula,
    /// For each implication: where its premise stands, and a formula of the same logic that says it never holds.
    pub premises: Vec<(Span, Formula)>,
    /// Formulas that it implies, each with a remark for when that one is violated too.
    pub parts: Vec<(String, Formula)>,
    /// Those that the formula names, for a counterexample to show.
    pub signals: Vec<Signal>,
}

/// A signal of the world or of an instance, which is no array.
#[derive(Clone, Debug)]
pub struct Signal {
    /// A family, and an offset from its first member.
    pub owner: (usize, usize),
    pub name: String,
    pub value: Expr,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// `hold U[from, to] goal`; without `hold`, `F[from, to] goal`. In a [`Claim`] or a chain, `to` can be infinite.
    Until {
        hold: Option<Box<Formula>>,
        from: f64,
        to: f64,
        goal: Box<Formula>,
    },
    Next(Box<Formula>),
    /// In a [`Claim`], this stands only for a type that is spawned. Other quantifiers are written out.
    Exists(EntityId, Box<Formula>),
    /// CTL's `A` or `E`, over an `Until` or a `Next`.
    Paths {
        all: bool,
        path: Box<Formula>,
    },
}

impl Formula {
    pub fn negated(self) -> Formula {
        match self {
            Formula::Not(inner) => *inner,
            other => Formula::Not(Box::new(other)),
        }
    }

    /// `F self`, without a bound.
    pub fn eventually(self) -> Formula {
        Formula::Until { hold: None, from: 0.0, to: f64::INFINITY, goal: Box::new(self) }
    }

    pub fn children(&self) -> Vec<&Formula> {
        match self {
            Formula::Atom(_) => vec![],
            Formula::Not(only) | Formula::Next(only) | Formula::Exists(_, only) | Formula::Paths { path: only, .. } => {
                vec![only]
            }
            Formula::Or(parts) => parts.iter().collect(),
            Formula::Until { hold, goal, .. } => hold.as_deref().into_iter().chain([&**goal]).collect(),
        }
    }

    /// This formula and all those inside it.
    pub fn parts(&self) -> Vec<&Formula> {
        let (mut parts, mut next) = (vec![self], 0);
        while let Some(part) = parts.get(next) {
            parts.extend(part.children());
            next += 1;
        }
        parts
    }

    pub fn is_timed(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Formula::Until { from, to, .. } if *from > 0.0 || to.is_finite()))
    }

    /// The ends of its time bounds, other than 0 and infinity.
    pub fn bounds(&self) -> impl Iterator<Item = f64> {
        let ends = |part: &Formula| if let Formula::Until { from, to, .. } = part { [*from, *to] } else { [0.0; 2] };
        self.parts().into_iter().flat_map(ends).filter(|end| *end > 0.0 && end.is_finite())
    }

    pub fn all(parts: Vec<Formula>) -> Formula {
        Formula::Or(parts.into_iter().map(Formula::negated).collect()).negated()
    }
}
