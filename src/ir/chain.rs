//! A Markov chain over the world's variables, given by guarded commands that move alone or together.

use std::collections::{BTreeMap, BTreeSet};

use super::{Comparison, Expr, Kind, Type, Unary, VarId};
use crate::diag::Span;

/// How far probabilities may sum from 1, for rounding.
pub const SUM_SLACK: f64 = 1e-9;

/// Takes the place of the world's triggers. A state without a move lasts for ever.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// Whether moves race at their rates. Otherwise one is picked in each unit of time, in proportion to them.
    pub continuous: bool,
    /// How many of the world's variables, from the first, make up the state.
    pub state: usize,
    /// Variables that stand for expressions of earlier ones, and are worked out when they are read.
    pub derived: BTreeMap<VarId, Expr>,
    /// Happen before each move, to variables that only updates and [`Earning::on_arrival`] read.
    pub resets: Vec<Update>,
    pub commands: Vec<Command>,
    pub moves: Vec<Move>,
    pub earnings: Vec<Earning>,
    /// What to blame for trouble with the whole chain.
    pub span: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub automaton: String,
    /// All must hold. Each is evaluated only if those before it do.
    pub guard: Vec<Expr>,
    pub rate: Expr,
    pub branches: Vec<Branch>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Branch {
    /// Those of a command must sum to 1. If all are constants, they do, and none is 0.
    pub chance: Expr,
    /// By level, lowest first. The updates of a move at one level all read before any writes.
    pub rounds: BTreeMap<i64, Vec<Update>>,
}

/// Faults if the value lies outside the type of the target, which is no array.
#[derive(Clone, Debug)]
pub struct Update {
    pub target: Expr,
    pub value: Expr,
}

/// One enabled command of each part, at the product of their rates.
#[derive(Clone, Debug)]
pub struct Move {
    pub action: Option<String>,
    /// Indices of commands.
    pub parts: Vec<Vec<usize>>,
}

/// A sum along a trace.
#[derive(Clone, Debug, Default)]
pub struct Earning {
    pub total: VarId,
    pub per_time: Option<Expr>,
    /// Evaluated before each move, as are those by action.
    pub on_leaving: Option<Expr>,
    pub by_action: BTreeMap<Option<String>, Expr>,
    pub on_arrival: Option<Expr>,
    /// Whether atoms compare the total with bounds. It must then never fall.
    pub is_bounded: bool,
}

/// The mean of one of a chain's earnings.
#[derive(Clone, Copy, Debug)]
pub struct Expectation {
    pub earning: usize,
    pub horizon: Horizon,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Horizon {
    /// Not the total, but [`Earning::per_time`] at this time.
    Instant(f64),
    /// It may be infinite.
    Time(f64),
    /// When the property's one atom first holds. The value is infinite if it never does.
    Reaching,
}

impl Horizon {
    pub fn time(self) -> f64 {
        if let Horizon::Instant(time) | Horizon::Time(time) = self { time } else { f64::INFINITY }
    }
}

impl Command {
    pub fn updates(&self) -> impl Iterator<Item = &Update> {
        self.branches.iter().flat_map(|branch| branch.rounds.values().flatten())
    }

    /// What is evaluated once the command has been picked.
    pub fn effects(&self) -> impl Iterator<Item = &Expr> {
        let index = |update: &&Update| update.target.variable().is_none();
        let indexed = self.updates().filter(index).map(|update| &update.target);
        let chances = self.branches.iter().map(|branch| &branch.chance);
        chances.chain(self.updates().map(|update| &update.value)).chain(indexed)
    }
}

impl Update {
    pub fn variable(&self) -> VarId {
        self.target.place().variable().expect("an update writes into a variable")
    }
}

impl Chain {
    /// Adds the variables that `expr` reads, also by way of derived ones.
    pub fn gather_reads(&self, expr: &Expr, reads: &mut BTreeSet<VarId>) {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            expr.each_variable(|var| pending.extend(reads.insert(var).then(|| self.derived.get(&var)).flatten()));
        }
    }
}

impl Expr {
    /// The variable that this is, in a model with only the world's.
    pub fn variable(&self) -> Option<VarId> {
        if let Kind::Field(_, _, var) = self.kind { Some(var) } else { None }
    }

    pub fn each_variable(&self, mut visit: impl FnMut(VarId)) {
        self.walk(&mut |part| part.variable().into_iter().for_each(&mut visit));
    }

    /// The number of its operators and operands.
    pub fn size(&self) -> usize {
        1 + self.variable().map_or_else(|| self.children().into_iter().map(Expr::size).sum(), |_| 0)
    }

    /// The least and the greatest value of an integer or a truth value.
    pub fn range(&self) -> Option<(i64, i64)> {
        match (&self.kind, &self.ty) {
            (Kind::Int(value), _) => Some((*value, *value)),
            (_, Type::Bool) => Some((0, 1)),
            (_, Type::Range(low, high)) => Some((*low, *high)),
            (_, Type::Int) => Some((i64::MIN, i64::MAX)),
            _ => None,
        }
    }

    /// If this condition says that a variable lies in a range: the variable, and the ends of the range.
    pub fn range_test(&self) -> Option<(&Expr, i64, i64)> {
        let (subject, comparison, value) = match &self.kind {
            Kind::Field(..) => (self, Comparison::Equal, 1),
            Kind::Unary(Unary::Not, subject) => (&**subject, Comparison::Equal, 0),
            Kind::Compare(comparison, subject, other) if let Kind::Int(value) = other.kind => {
                (&**subject, *comparison, value)
            }
            _ => return None,
        };
        let (low, high) = subject.variable().and(subject.range())?;
        let (least, most) = match comparison {
            Comparison::Equal => (value, value),
            Comparison::NotEqual if value == low => (value.checked_add(1)?, high),
            Comparison::NotEqual if value == high => (low, value.checked_sub(1)?),
            Comparison::NotEqual => return None,
            Comparison::Less => (low, value.checked_sub(1)?),
            Comparison::LessEqual => (low, value),
            Comparison::Greater => (value.checked_add(1)?, high),
            Comparison::GreaterEqual => (value, high),
        };
        Some((subject, least.max(low), most.min(high)))
    }
}
