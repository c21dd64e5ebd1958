//! A Markov chain as a network of automata, with names not yet resolved and types not yet checked.
//!
//! A reader turns a file into a [`Network`], and refuses what has no place in it. The elaborator does the rest for
//! every format: names, types, constants, `--set`, the initial state, and the size of what is written out.
//!
//! All names share one scope, so a reader qualifies local ones, as in `sender.count`. A label is a function whose name
//! has the quotes in it. A location is an integer variable that guards test and branches assign.
//!
//! A *move* is one enabled command without an action, or one enabled command for each part of a [`Sync`]. In discrete
//! time all moves are equally likely. In continuous time they race, each at the product of its commands' rates. Every
//! command of the move then draws a branch, and their updates happen together. A state with no move lasts for ever.

use crate::diag::{Result, Span};
use crate::ir::Comparison;
pub use crate::syntax::ast::Name;

#[derive(Clone, Debug, Default)]
pub struct Network {
    pub time: Time,
    /// In any order, as are the functions.
    pub constants: Vec<Constant>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    /// Must hold at the start. With the ranges, it must leave one value for each variable that has no initial one.
    pub initial: Option<Expr>,
    pub automata: Vec<Automaton>,
    pub syncs: Vec<Sync>,
    /// Those that [`Rewarded`] can refer to.
    pub rewards: Vec<(Option<Name>, Reward)>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Time {
    /// Each step takes one unit of time.
    #[default]
    Discrete,
    Continuous,
}

#[derive(Clone, Debug)]
pub enum Type {
    Bool,
    /// With its least and its greatest value, where it has them.
    Int(Option<Expr>, Option<Expr>),
    Real,
    /// A real with a least or a greatest value.
    Between(Option<Expr>, Option<Expr>),
    /// As long as its value, or its initial value.
    Array(Box<Type>),
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub name: Name,
    pub ty: Type,
    /// Absent for an open constant, which needs `--set` only if something that is run reads it.
    pub value: Option<Expr>,
}

/// Is written out where it is used, so recursion must end on constants. One without parameters is read by its name.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<(Name, Type)>,
    /// That of the body, if absent.
    pub result: Option<Type>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub ty: Type,
    pub initial: Option<Expr>,
    /// Makes the variable no part of the state, and gives its value in each state. Updates and
    /// [`Reward::transition`] see another: what the move has assigned to it, or else its initial value.
    pub transient: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Automaton {
    pub name: Name,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub struct Command {
    /// With one, the command moves only as part of a [`Sync`].
    pub action: Option<Name>,
    pub guard: Expr,
    /// In continuous time, a command without a rate has rates as its weights. Other weights must sum to 1.
    pub rate: Option<Expr>,
    pub branches: Vec<Branch>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub weight: Expr,
    pub updates: Vec<Update>,
}

#[derive(Clone, Debug)]
pub struct Update {
    /// A variable's name, or an [`Kind::Index`] into one.
    pub target: Expr,
    pub value: Expr,
    /// The updates of a move happen level by level, lowest first. Those of one level all read before any writes.
    pub level: i64,
}

#[derive(Clone, Debug)]
pub struct Sync {
    /// Pairs of an index into [`Network::automata`] and an action. One pair lets an automaton move alone.
    pub parts: Vec<(usize, String)>,
    /// What [`Reward::actions`] and the log call the move.
    pub action: Option<String>,
}

/// What a trace earns.
#[derive(Clone, Debug, Default)]
pub struct Reward {
    /// For each unit of time in a state.
    pub state: Option<Expr>,
    /// For each state that is left. In discrete time this is the same as `state`.
    pub exit: Option<Expr>,
    /// For each move with this action, or with none. It is evaluated before the move.
    pub actions: Vec<(Option<String>, Expr)>,
    /// For each move, evaluated after its updates.
    pub transition: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Property {
    pub name: String,
    /// Reports quote this text.
    pub span: Span,
    /// An error refuses this property alone.
    pub query: Result<Query>,
}

#[derive(Clone, Debug)]
pub enum Query {
    /// With a threshold, as in `P>=0.9`, it is a requirement.
    Probability(Option<(Comparison, Expr)>, Path),
    Expectation(Rewarded, Horizon),
}

#[derive(Clone, Debug)]
pub enum Rewarded {
    Given(Box<Reward>),
    Named(Name),
    /// An index into [`Network::rewards`], counted from 1.
    Numbered(Expr),
}

#[derive(Clone, Debug)]
pub enum Horizon {
    /// The value of [`Reward::state`] at this time.
    Instant(Expr),
    /// What is earned up to this time.
    Time(Expr),
    /// What is earned before this first holds. It is infinite on a trace where that never happens.
    Reaching(Expr),
    /// All that is ever earned.
    Total,
}

#[derive(Clone, Debug)]
pub enum Path {
    State(Expr),
    Not(Box<Path>),
    Or(Vec<Path>),
    Next(Box<Path>),
    /// The goal must hold at a point that lies within all of the bounds. Without `hold`, this is `F`.
    Until {
        hold: Option<Box<Path>>,
        bounds: Vec<Bound>,
        goal: Box<Path>,
        span: Span,
    },
}

#[derive(Clone, Debug)]
pub struct Bound {
    pub on: Scale,
    pub lower: Option<End>,
    pub upper: Option<End>,
}

#[derive(Clone, Debug)]
pub enum Scale {
    Time,
    Steps,
    Reward(Box<Reward>),
}

#[derive(Clone, Debug)]
pub struct End {
    pub value: Expr,
    pub exclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Bool(bool),
    Int(i64),
    Real(f64),
    /// A parameter, a constant, a variable, or a function without parameters.
    Name(String),
    Call(String, Vec<Expr>),
    Apply(Operator, Vec<Expr>),
    Array(Vec<Expr>),
    /// An array of constant length, with the name bound to each index in turn.
    Tabulate {
        index: String,
        length: Box<Expr>,
        item: Box<Expr>,
    },
    Index(Box<Expr>, Box<Expr>),
    /// The value, where the condition holds. Elsewhere it is a fault with this message.
    Require {
        condition: Box<Expr>,
        value: Box<Expr>,
        otherwise: &'static str,
    },
    /// In a property: whether the state has no move.
    Deadlock,
    /// In a property: whether the state is the initial one.
    Initial,
}

/// An integer is converted where it meets a real.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Not,
    /// `And`, `Or`, `Add`, `Multiply`, `Min` and `Max` take one operand or more.
    And,
    Or,
    Implies,
    /// A condition and two values.
    If,
    /// `Equal` and `NotEqual` also compare truth values.
    Compare(Comparison),
    Negate,
    Add,
    Subtract,
    Multiply,
    /// Always real.
    Divide,
    /// Never negative.
    Modulo,
    /// Of two integers, an integer.
    Power,
    /// A number and a base.
    Log,
    Min,
    Max,
    Abs,
    Sign,
    Floor,
    Ceil,
    /// Halves go up.
    Round,
    Truncate,
    Sin,
    Cos,
    Tan,
}

impl Expr {
    pub fn new(kind: Kind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn apply(operator: Operator, operands: impl Into<Vec<Expr>>, span: Span) -> Self {
        Self::new(Kind::Apply(operator, operands.into()), span)
    }

    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Bool(_) | Kind::Int(_) | Kind::Real(_) | Kind::Name(_) | Kind::Deadlock | Kind::Initial => Vec::new(),
            Kind::Call(_, operands) | Kind::Apply(_, operands) | Kind::Array(operands) => operands.iter().collect(),
            Kind::Tabulate { length: first, item: second, .. }
            | Kind::Index(first, second)
            | Kind::Require { condition: first, value: second, .. } => vec![first, second],
        }
    }
}

impl Path {
    pub fn negated(self) -> Path {
        match self {
            Path::State(condition) => {
                let span = condition.span;
                Path::State(Expr::apply(Operator::Not, [condition], span))
            }
            Path::Not(inner) => *inner,
            other => Path::Not(Box::new(other)),
        }
    }

    pub fn and(self, other: Path) -> Path {
        self.negated().or(other.negated()).negated()
    }

    pub fn or(self, other: Path) -> Path {
        match (self, other) {
            (Path::State(left), Path::State(right)) => {
                let span = left.span.to(right.span);
                Path::State(Expr::apply(Operator::Or, [left, right], span))
            }
            (left, right) => Path::Or(vec![left, right]),
        }
    }

    /// `hold U goal`, or `F goal`.
    pub fn until(hold: Option<Path>, bounds: Vec<Bound>, goal: Path, span: Span) -> Path {
        Path::Until { hold: hold.map(Box::new), bounds, goal: Box::new(goal), span }
    }

    /// `trigger R kept`, or `G kept`.
    pub fn release(trigger: Option<Path>, bounds: Vec<Bound>, kept: Path, span: Span) -> Path {
        Path::until(trigger.map(Path::negated), bounds, kept.negated(), span).negated()
    }

    /// `hold W goal`.
    pub fn weak_until(hold: Path, bounds: Vec<Bound>, goal: Path, span: Span) -> Path {
        let waiting = hold.clone().and(goal.clone().negated());
        Path::until(Some(waiting), bounds, hold.or(goal).negated(), span).negated()
    }
}
