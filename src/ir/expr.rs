//! Typed expressions. Statements are expressions of type [`Type::Unit`].

use std::sync::Arc;

use super::{ChannelId, EntityId, LocalId, ModeId, Pattern, VarId, WORLD};
use crate::diag::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Unit,
    Bool,
    Int,
    /// An integer between these two, both included.
    Range(i64, i64),
    Real,
    Enum(usize),
    Entity(EntityId),
    /// A reference that can only be compared and sent to.
    AnyEntity,
    /// The type of `none`.
    Nobody,
    Array(Box<Type>, usize),
}

impl Type {
    pub fn is_int(&self) -> bool {
        matches!(self, Type::Int | Type::Range(..))
    }

    pub fn is_number(&self) -> bool {
        self.is_int() || *self == Type::Real
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Type::Entity(_) | Type::AnyEntity | Type::Nobody)
    }

    /// How many 64-bit words a value takes.
    pub fn words(&self) -> usize {
        match self {
            Type::Array(item, length) => item.words() * length,
            _ => 1,
        }
    }

    /// The type of each word.
    pub fn scalar(&self) -> &Type {
        match self {
            Type::Array(item, _) => item.scalar(),
            scalar => scalar,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    /// Also a Boolean, an enum value or `none`.
    Int(i64),
    Real(f64),
    /// The bits of a constant that is read from memory, so that one compiled program serves all of its values.
    Setting(u64),
    /// The words of a constant array.
    Table(Arc<[u64]>),
    /// The member of a family at an offset from its first.
    Instance(usize, Box<Expr>),
    Local(LocalId),
    Time,
    Settled,
    Deadlock,
    Counter(ChannelId, Counter),
    /// A series at a time.
    Series(usize, Box<Expr>),
    Field(Box<Expr>, EntityId, VarId),
    Is(Box<Expr>, EntityId, ModeId),
    Alive(Box<Expr>),
    /// Whether an entity belongs to a family of instances.
    InFamily(usize, Box<Expr>),
    Index(Box<Expr>, Box<Expr>),
    /// An index less `first`; faults unless it then lies in `0..length`.
    Offset {
        index: Box<Expr>,
        first: i64,
        length: usize,
    },
    Array(Vec<Expr>),
    /// An array whose item at each index is the expression with the local bound to that index.
    Tabulate(LocalId, Box<Expr>),
    Unary(Unary, Box<Expr>),
    /// Both operands are integers, or both real. With a range as its type, it cannot overflow.
    Binary(Binary, Box<Expr>, Box<Expr>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// Faults unless the operand lies in this expression's range type.
    Narrow(Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// The last expression is the value.
    Block(Vec<Expr>),
    Aggregate(Fold, Box<Iteration>, Box<Expr>),
    Draw(Law, Vec<Expr>),
    /// Makes an entity, in the place of an instance if one is given.
    Spawn {
        entity: EntityId,
        arguments: Vec<Expr>,
        instance: Option<Box<Expr>>,
    },
    Fault(&'static str),
    /// Ends a trace or a search as a limit does, with no verdict.
    Limit(&'static str),

    Let(LocalId, Box<Expr>),
    /// The target is a local, a field or an index into either.
    Assign(Box<Expr>, Box<Expr>),
    For {
        iteration: Box<Iteration>,
        key: Option<Box<Expr>>,
        body: Box<Expr>,
    },
    Break,
    Goto(ModeId),
    Die,
    /// Logs an observation under the name with this index.
    Record(usize, Box<Expr>),
    Send {
        channel: ChannelId,
        fields: Vec<Expr>,
        address: Address,
    },
    Receive {
        pattern: Pattern,
        body: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// Pairs of a weight and a body. Unless `weighted`, the weights are probabilities.
    Choose {
        weighted: bool,
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
}

#[derive(Clone, Debug)]
pub struct Iteration {
    pub item: LocalId,
    pub source: Source,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Source {
    Entities(EntityId),
    /// Up to, and not including, the second.
    Range(Expr, Expr),
    Array(Expr),
}

#[derive(Clone, Debug)]
pub enum Address {
    Anyone,
    To(Box<Expr>),
    Everyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    Sent,
    Lost,
    Expired,
    Waiting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Not,
    Negate,
    Abs,
    ToReal,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Tan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// Real division.
    Divide,
    /// Euclidean, as is the remainder.
    Quotient,
    Remainder,
    Power,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    Bernoulli,
    Uniform,
    UniformInt,
    Normal,
    ExponentialRate,
    ExponentialMean,
    Lognormal,
    Gamma,
    Weibull,
    Beta,
    Triangular,
    Poisson,
    Binomial,
}

impl Comparison {
    /// In the order of their discriminants.
    pub const ALL: [Self; 6] =
        [Self::Equal, Self::NotEqual, Self::Less, Self::LessEqual, Self::Greater, Self::GreaterEqual];

    /// The one that holds where this one does not.
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterEqual,
            Self::LessEqual => Self::Greater,
            Self::Greater => Self::LessEqual,
            Self::GreaterEqual => Self::Less,
        }
    }

    /// Whether it holds of sides that are in this order.
    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Less => order.is_lt(),
            Self::Greater => order.is_gt(),
            _ => !self.negated().holds(order),
        }
    }

    /// The one that says the same with its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessEqual => Self::GreaterEqual,
            Self::Greater => Self::Less,
            Self::GreaterEqual => Self::LessEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }
}

impl Expr {
    pub fn new(kind: Kind, ty: Type, span: Span) -> Self {
        Self { kind, ty, span }
    }

    pub fn int(value: i64, span: Span) -> Self {
        Self::new(Kind::Int(value), Type::Int, span)
    }

    pub fn real(value: f64, span: Span) -> Self {
        Self::new(Kind::Real(value), Type::Real, span)
    }

    /// A number, a truth value or an enum value, as a real.
    pub fn real_of(value: &Expr) -> Self {
        if value.ty == Type::Real {
            value.clone()
        } else {
            Self::unary(Unary::ToReal, value.clone(), Type::Real, value.span)
        }
    }

    pub fn truth(value: bool, span: Span) -> Self {
        Self::new(Kind::Int(value.into()), Type::Bool, span)
    }

    pub fn world(span: Span) -> Self {
        Self::new(Kind::Instance(0, Box::new(Self::int(0, span))), Type::Entity(WORLD), span)
    }

    pub fn block(statements: Vec<Expr>, span: Span) -> Self {
        let ty = statements.last().map_or(Type::Unit, |last| last.ty.clone());
        Self::new(Kind::Block(statements), ty, span)
    }

    pub fn bind(local: LocalId, value: Expr) -> Self {
        let span = value.span;
        Self::new(Kind::Let(local, Box::new(value)), Type::Unit, span)
    }

    pub fn assign(target: Expr, value: Expr, span: Span) -> Self {
        Self::new(Kind::Assign(Box::new(target), Box::new(value)), Type::Unit, span)
    }

    pub fn either(condition: Expr, then: Expr, otherwise: Expr, span: Span) -> Self {
        let ty = then.ty.clone();
        Self::new(Kind::If(Box::new(condition), Box::new(then), Box::new(otherwise)), ty, span)
    }

    pub fn unary(operator: Unary, operand: Expr, ty: Type, span: Span) -> Self {
        Self::new(Kind::Unary(operator, Box::new(operand)), ty, span)
    }

    pub fn negation(operand: Expr, span: Span) -> Self {
        Self::unary(Unary::Not, operand, Type::Bool, span)
    }

    pub fn binary(operator: Binary, left: Expr, right: Expr, span: Span) -> Self {
        let ty = if left.ty == Type::Real { Type::Real } else { Type::Int };
        Self::new(Kind::Binary(operator, Box::new(left), Box::new(right)), ty, span)
    }

    pub fn compare(comparison: Comparison, left: Expr, right: Expr, span: Span) -> Self {
        Self::new(Kind::Compare(comparison, Box::new(left), Box::new(right)), Type::Bool, span)
    }

    /// The operands, in the order of evaluation.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Int(_) | Kind::Real(_) | Kind::Table(_) | Kind::Local(_) | Kind::Counter(..) | Kind::Fault(_) => {
                vec![]
            }
            Kind::Setting(_)
            | Kind::Limit(_)
            | Kind::Time
            | Kind::Settled
            | Kind::Deadlock
            | Kind::Break
            | Kind::Goto(_)
            | Kind::Die => vec![],
            Kind::Instance(_, only)
            | Kind::Field(only, ..)
            | Kind::Is(only, ..)
            | Kind::Series(_, only)
            | Kind::Record(_, only)
            | Kind::InFamily(_, only)
            | Kind::Alive(only)
            | Kind::Offset { index: only, .. }
            | Kind::Tabulate(_, only)
            | Kind::Unary(_, only)
            | Kind::Narrow(only)
            | Kind::Let(_, only) => vec![only],
            Kind::Index(first, second)
            | Kind::Binary(_, first, second)
            | Kind::Compare(_, first, second)
            | Kind::Assign(second, first)
            | Kind::Receive { body: first, otherwise: second, .. } => vec![first, second],
            Kind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            Kind::Array(items) | Kind::Block(items) | Kind::Draw(_, items) => items.iter().collect(),
            Kind::Aggregate(_, iteration, term) => iteration.expressions().chain([&**term]).collect(),
            Kind::For { iteration, key, body } => {
                iteration.expressions().chain(key.as_deref()).chain([&**body]).collect()
            }
            Kind::Spawn { arguments, instance, .. } => arguments.iter().chain(instance.as_deref()).collect(),
            Kind::Send { fields, address: Address::To(target), .. } => fields.iter().chain([&**target]).collect(),
            Kind::Send { fields, .. } => fields.iter().collect(),
            Kind::Choose { arms, otherwise, .. } => {
                arms.iter().flat_map(|(weight, body)| [weight, body]).chain(otherwise.as_deref()).collect()
            }
        }
    }

    /// Visits this expression and all those inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    /// The first expression, here or inside, that passes the test.
    pub fn find(&self, test: impl Fn(&Expr) -> bool + Copy) -> Option<&Expr> {
        if test(self) { Some(self) } else { self.children().into_iter().find_map(|child| child.find(test)) }
    }

    pub fn contains(&self, test: impl Fn(&Expr) -> bool + Copy) -> bool {
        self.find(test).is_some()
    }

    /// What an assignment to this expression writes into: a local or a field.
    pub fn place(&self) -> &Expr {
        match &self.kind {
            Kind::Index(array, _) => array.place(),
            _ => self,
        }
    }

    /// The family and the offset of the instance that this is known to be.
    pub fn known_instance(&self) -> Option<(usize, usize)> {
        match &self.kind {
            Kind::Instance(family, offset) if let Kind::Int(offset) = offset.kind => Some((*family, offset as usize)),
            _ => None,
        }
    }

    pub fn is_draw(&self) -> bool {
        matches!(self.kind, Kind::Draw(..) | Kind::Choose { .. })
    }

    /// Whether this node itself changes the state.
    pub fn is_effect(&self) -> bool {
        match &self.kind {
            Kind::Assign(target, _) => matches!(target.place().kind, Kind::Field(..)),
            Kind::Spawn { .. } | Kind::Goto(_) | Kind::Die | Kind::Send { .. } | Kind::Receive { .. } => true,
            kind => matches!(kind, Kind::Record(..)),
        }
    }

    /// The first use of a local that is bound outside this expression.
    pub fn free_local(&self) -> Option<&Expr> {
        let mut bound = std::collections::HashSet::new();
        let mut free = None;
        self.walk(&mut |expr| match &expr.kind {
            Kind::Let(local, _) | Kind::Tabulate(local, _) => bound.extend([*local]),
            Kind::Aggregate(_, iteration, _) | Kind::For { iteration, .. } => bound.extend([iteration.item]),
            Kind::Local(local) if !bound.contains(local) => free = free.or(Some(expr)),
            _ => {}
        });
        free
    }

    /// Whether this node itself reads the state.
    pub fn reads_state(&self) -> bool {
        match &self.kind {
            Kind::Aggregate(_, iteration, _) | Kind::For { iteration, .. } => {
                matches!(iteration.source, Source::Entities(_))
            }
            Kind::Field(..) | Kind::Instance(..) | Kind::Counter(..) | Kind::Is(..) | Kind::Alive(_) => true,
            kind => matches!(kind, Kind::Time | Kind::Settled | Kind::Deadlock | Kind::Series(..)),
        }
    }

    /// The first part whose value is not known before a trace starts.
    pub fn variable_part(&self) -> Option<&Expr> {
        self.find(|part| part.reads_state() || part.is_draw() || part.is_effect()).or_else(|| self.free_local())
    }
}

impl Iteration {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let source = match &self.source {
            Source::Entities(_) => [None, None],
            Source::Range(start, end) => [Some(start), Some(end)],
            Source::Array(array) => [Some(array), None],
        };
        source.into_iter().flatten().chain(&self.filter)
    }
}
