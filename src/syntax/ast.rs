//! The syntax tree of a scenario. Statements and formulas are expressions here; the elaborator tells them apart.

use crate::diag::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Declaration {
    Import(Name),
    Param(Binding),
    Const(Binding),
    Enum(Name, Vec<Name>),
    Series(Name, Call),
    Channel(Channel),
    Entity(Entity),
    Block(Block),
    Instance(Instance),
    Init(Expr),
    Property(Name, Query),
    /// Top-level variables, signals, functions, flows and triggers, which belong to the world.
    Member(Member),
}

#[derive(Debug)]
pub enum Member {
    Var(Binding),
    Signal(Binding),
    Function(Function),
    Flows(Vec<Flow>),
    Trigger(Trigger),
    Mode(Name, Vec<Member>),
    Enter(Expr),
}

#[derive(Debug)]
pub struct Binding {
    pub name: Name,
    pub ty: Option<Type>,
    pub value: Option<Expr>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub ty: Type,
}

#[derive(Debug)]
pub enum Type {
    Named(Name),
    Range(Box<Range>),
    Array(Box<Type>, Box<Expr>),
}

#[derive(Debug)]
pub struct Range {
    pub start: Expr,
    pub end: Expr,
    pub inclusive: bool,
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub result: Option<Type>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Channel {
    pub name: Name,
    pub fields: Vec<Parameter>,
    pub from: Option<Parameter>,
    pub to: Option<Parameter>,
    pub options: Vec<(Name, Expr)>,
}

#[derive(Debug)]
pub struct Entity {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub members: Vec<Member>,
}

/// A function block.
#[derive(Debug)]
pub struct Block {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub vars: Vec<Binding>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Instance {
    pub name: Name,
    pub family: Option<(Name, Range)>,
    pub entity: Call,
}

#[derive(Debug)]
pub struct Flow {
    pub variable: Name,
    pub derivative: Expr,
}

#[derive(Debug)]
pub struct Trigger {
    pub cause: Cause,
    pub body: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub enum Cause {
    After(Expr),
    Every(Expr),
    Rate(Expr),
    When { condition: Expr, held_for: Option<Expr> },
    On { pattern: Pattern, guard: Option<Expr> },
}

/// A channel and names for its fields.
#[derive(Debug)]
pub struct Pattern {
    pub channel: Name,
    pub fields: Vec<Name>,
}

#[derive(Debug)]
pub struct Query {
    pub question: Question,
    /// The formula, or what is measured.
    pub body: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub enum Question {
    /// With its bound, unless it is `P=?`.
    Probability(Option<(Operator, Expr)>),
    /// `LTL`, or with `branching` `CTL`.
    Proof { branching: bool },
    /// The mean, or else a quantile, of a measure such as `max` over these times.
    Measure { quantile: Option<Expr>, measure: Name, times: Vec<Expr> },
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug)]
pub enum Kind {
    Int(i64),
    Real(f64),
    Text(String),
    Name(String),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Is(Box<Expr>, Name),
    Field(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    Derivative(Box<Expr>),
    Call(Option<Box<Expr>>, Box<Call>),
    /// Runs an item of an array of blocks.
    Run(Box<Expr>, Box<Call>),
    Aggregate(Name, Box<Expr>, Box<Iteration>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>, Box<Expr>),
    Comprehension(Box<Expr>, Box<Iteration>),
    If(Box<Expr>, Box<Expr>, Option<Box<Expr>>),
    Block(Vec<Expr>),
    Spawn(Box<Call>),

    Let(Box<Binding>),
    Assign(Box<Expr>, Option<Operator>, Box<Expr>),
    For(Box<Iteration>, Box<Expr>),
    Break,
    Goto(Name),
    Die,
    Reset(Box<Expr>),
    Record(Box<Call>),
    Send(Box<Call>, Address),
    Receive(Box<Pattern>, Box<Expr>, Option<Box<Expr>>),
    /// An arm without a weight is the `else` arm.
    Choose {
        weighted: bool,
        arms: Vec<(Option<Expr>, Expr)>,
    },

    Quantifier {
        universal: bool,
        iteration: Box<Iteration>,
        body: Box<Expr>,
    },
    Temporal(Temporal, Option<Box<[Expr; 2]>>, Box<Expr>),
    Until(Box<Expr>, Option<Box<[Expr; 2]>>, Box<Expr>),
    /// CTL's `A` or `E`.
    Paths {
        all: bool,
        path: Box<Expr>,
    },
}

#[derive(Debug)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Argument>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Argument {
    pub label: Option<Name>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Iteration {
    pub name: Name,
    pub source: Source,
    pub filter: Option<Expr>,
    pub key: Option<Expr>,
}

#[derive(Debug)]
pub enum Source {
    Range(Range),
    /// An entity type or an array.
    Items(Expr),
}

#[derive(Debug)]
pub enum Address {
    Anyone,
    To(Box<Expr>),
    Everyone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Temporal {
    Always,
    Eventually,
    Next,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Iff,
    Implies,
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

impl Expr {
    /// Whether a temporal operator stands here, or under nothing but connectives and quantifiers.
    pub fn is_temporal(&self) -> bool {
        match &self.kind {
            Kind::Temporal(..) | Kind::Until(..) | Kind::Paths { .. } => true,
            Kind::Not(body) | Kind::Quantifier { body, .. } => body.is_temporal(),
            Kind::Binary(Operator::Iff | Operator::Implies | Operator::Or | Operator::And, left, right) => {
                left.is_temporal() || right.is_temporal()
            }
            _ => false,
        }
    }

    /// Calls `found` with each simple statement in this block, at any depth.
    pub fn for_each_statement<'a>(&'a self, found: &mut impl FnMut(&'a Kind)) {
        match &self.kind {
            Kind::Block(statements) => statements.iter().for_each(|statement| statement.for_each_statement(found)),
            Kind::If(_, body, otherwise) | Kind::Receive(_, body, otherwise) => {
                body.for_each_statement(found);
                otherwise.iter().for_each(|otherwise| otherwise.for_each_statement(found));
            }
            Kind::For(_, body) | Kind::Assign(_, _, body) => body.for_each_statement(found),
            Kind::Let(binding) => binding.value.iter().for_each(|value| value.for_each_statement(found)),
            Kind::Choose { arms, .. } => arms.iter().for_each(|(_, body)| body.for_each_statement(found)),
            kind => found(kind),
        }
    }
}
