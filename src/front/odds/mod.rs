//! The elaborator: resolves a scenario's names, checks its types, and folds its constants.
//!
//! Functions and signals are written out where they are used, so that later passes see through them.

mod blocks;
mod built_ins;
mod calls;
mod columns;
mod declarations;
mod entities;
mod expressions;
mod formulas;
mod names;
mod properties;
mod start;
mod statements;
mod types;

use std::collections::HashMap;

use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{ChannelId, EntityId, Expr, Kind, LocalId, Model, Type, VarId};
use crate::syntax::ast;
use blocks::{Block, BlockId, Inside, Place};
pub use columns::MOST_BY_DEFAULT;
pub use declarations::{distinct, nameable};

/// The most that a model may come to, with its functions and signals written out.
const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 5_000;
/// Constant arrays are worked out as they are met, long before the model's memory is laid out.
const MAX_CONSTANT_VALUES: usize = 50_000_000;

/// What a top-level name stands for, apart from the world's own variables and signals.
#[derive(Clone, Copy)]
enum Global<'a> {
    Constant { binding: &'a ast::Binding, is_param: bool },
    Enum(usize),
    Entity(EntityId),
    Block,
    Family(usize),
    Series(usize),
}

#[derive(Clone, Copy)]
enum Member<'a> {
    Var(VarId),
    /// A variable that holds blocks, with the first of the plain variables that they come to.
    Block(VarId, &'a ast::Binding),
    Signal(&'a ast::Binding),
}

#[derive(Clone, Copy)]
enum Var<'a> {
    Parameter(&'a ast::Parameter),
    Variable(&'a ast::Binding),
    /// One of the plain variables of the blocks that this holds.
    InBlock(&'a ast::Binding),
}

/// An entity type as it was declared.
#[derive(Default)]
struct Entity<'a> {
    name: &'a str,
    this: LocalId,
    members: HashMap<&'a str, Member<'a>>,
    functions: HashMap<&'a str, &'a ast::Function>,
    vars: Vec<Var<'a>>,
    /// Each with its `enter` block.
    modes: Vec<(&'a ast::Name, Option<&'a ast::Expr>)>,
    flows: Vec<(Option<usize>, &'a ast::Flow)>,
    triggers: Vec<(Option<usize>, &'a ast::Trigger)>,
}

/// What a name, a field or an item stands for.
#[derive(Clone)]
enum Found {
    Value(Expr),
    Block(Place),
}

impl From<Expr> for Found {
    fn from(value: Expr) -> Self {
        Found::Value(value)
    }
}

struct Bound<'a> {
    name: &'a str,
    value: Found,
    assignable: bool,
}

/// What the code being elaborated can see and do.
#[derive(Default)]
struct Scope<'a> {
    names: Vec<Bound<'a>>,
    /// The entity whose variables are in reach by name.
    this: Option<(EntityId, Expr)>,
    block: Option<Inside>,
    /// The entity type whose event this code runs in, where that is known.
    actor: Option<EntityId>,
    /// Whether `goto` and `die` have a block to end.
    can_leave: bool,
    in_loop: bool,
}

#[derive(Default)]
struct Elaborator<'a> {
    /// The params that are read from memory, since they will take many values.
    varied: &'a [String],
    overrides: HashMap<&'a str, &'a ast::Expr>,
    globals: HashMap<&'a str, Global<'a>>,
    enums: Vec<(&'a str, &'a [ast::Name])>,
    entities: Vec<Entity<'a>>,
    blocks: Vec<Block<'a>>,
    block_ids: HashMap<&'a str, BlockId>,
    channels: Vec<&'a ast::Channel>,
    channel_ids: HashMap<&'a str, ChannelId>,
    /// After the world, which is family 0.
    instances: Vec<&'a ast::Instance>,
    inits: Vec<&'a ast::Expr>,
    series: usize,
    records: Vec<String>,

    /// Constants and global signals, by name.
    values: HashMap<&'a str, Expr>,
    constant_values: usize,
    var_types: HashMap<(EntityId, VarId), Type>,
    block_var_types: HashMap<(BlockId, usize), Type>,
    sender_types: HashMap<ChannelId, Type>,
    /// The definitions that are being written out, to find cycles.
    open: Vec<&'a ast::Name>,

    /// Within a claim: the signals that it names.
    signals_named: Option<Vec<crate::ir::Signal>>,

    scope: Scope<'a>,
    locals: usize,
    nodes: usize,
    depth: usize,
}

/// What the caller adds to a scenario's own declarations, each with its text.
#[derive(Default)]
pub struct Additions<'a> {
    pub params: Vec<(&'a str, ast::Expr)>,
    pub varied: &'a [String],
    pub formulas: Vec<(&'a str, ast::Query)>,
    /// Asks for a table of one trace, with these columns besides the usual ones.
    pub columns: Option<Vec<(&'a str, ast::Expr)>>,
    pub score: Option<ast::Expr>,
}

/// Gives a model whose properties are the declared ones, then the added formulas, and then the table.
pub fn elaborate(declarations: &[ast::Declaration], additions: &Additions) -> Result<Model> {
    let Additions { params, varied, formulas, columns, score } = additions;
    let mut elaborator = Elaborator { varied, ..Elaborator::default() };
    let declared = elaborator.declare(declarations)?;
    elaborator.set_params(params)?;
    elaborator.check_definitions(declarations)?;
    let mut model = Model {
        entities: (0..elaborator.entities.len()).map(|id| elaborator.entity(id)).collect::<Result<_>>()?,
        channels: (0..elaborator.channels.len()).map(|id| elaborator.channel(id)).collect::<Result<_>>()?,
        ..Model::default()
    };
    elaborator.start(&mut model)?;
    if let Some(atom) =
        model.code().find_map(|code| code.find(|part| matches!(part.kind, Kind::Settled | Kind::Deadlock)))
    {
        return Err(Diagnostic::at(atom.span, "only a property can read this")
            .hint("the model's own triggers decide whether it holds"));
    }
    for (name, query) in declared.into_iter().chain(formulas.iter().map(|(name, query)| (*name, query))) {
        let property = elaborator.property(name, query, &model)?;
        model.properties.push(property);
    }
    model.properties.extend(columns.as_ref().map(|shown| elaborator.table(declarations, &model, shown)).transpose()?);
    if let Some(score) = score {
        model.score = Some(pure(elaborator.within(Scope::default(), |this| this.quantity(score))?, "a score")?);
    }
    let is_integer = |name: &&&str| {
        matches!(elaborator.globals[**name], Global::Constant { is_param: true, .. })
            && elaborator.values[**name].ty.is_int()
    };
    model.integer_params = elaborator.globals.keys().filter(is_integer).map(|&name| name.to_owned()).collect();
    let names = |(_, values): &(_, &[ast::Name])| values.iter().map(|value| value.text.clone()).collect();
    model.enums = elaborator.enums.iter().map(names).collect();
    model.records = elaborator.records;
    Ok(model)
}

impl<'a> Elaborator<'a> {
    fn new_local(&mut self) -> LocalId {
        self.locals += 1;
        self.locals - 1
    }

    /// Binds a name to a new local until the enclosing [`Self::scoped`] ends.
    fn bind(&mut self, name: &'a ast::Name, ty: Type, assignable: bool) -> LocalId {
        let local = self.new_local();
        self.scope.names.push(Bound {
            name: &name.text,
            value: Expr::new(Kind::Local(local), ty, name.span).into(),
            assignable,
        });
        local
    }

    fn alias(&mut self, name: &'a str, value: impl Into<Found>) {
        self.scope.names.push(Bound { name, value: value.into(), assignable: false });
    }

    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let names = self.scope.names.len();
        let result = body(self);
        self.scope.names.truncate(names);
        result
    }

    fn within<T>(&mut self, scope: Scope<'a>, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = body(self);
        self.scope = outer;
        result
    }

    /// Elaborates the definition of `name`, which must not lead back to itself.
    fn define<T>(
        &mut self,
        name: &'a ast::Name,
        scope: Scope<'a>,
        hint: &str,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if let Some(first) = self.open.iter().position(|open| open.span == name.span) {
            let cycle: Vec<&str> = self.open[first..].iter().chain([&name]).map(|name| name.text.as_str()).collect();
            return Err(Diagnostic::at(name.span, format_args!("`{}` is defined through itself", name.text))
                .note(format_args!("the cycle is {}", cycle.join(" -> ")))
                .hint(hint));
        }
        self.open.push(name);
        let result = self.within(scope, body);
        self.open.pop();
        result
    }

    fn reserve_constant(&mut self, value: &Expr) -> Result<()> {
        self.constant_values += value.ty.words();
        if self.constant_values > MAX_CONSTANT_VALUES {
            let message = format!("the params and constants hold more than {MAX_CONSTANT_VALUES} values");
            return Err(Diagnostic::at(value.span, message).hint("compute the values in a function"));
        }
        Ok(())
    }

    /// Accounts for `nodes` more nodes, `depth` below the current one.
    fn grow(&mut self, nodes: usize, depth: usize, span: Span) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > MAX_NODES || self.depth + depth > MAX_DEPTH {
            let message = format!(
                "with its functions and signals written out, the model has more than {MAX_NODES} parts or \
                    {MAX_DEPTH} levels"
            );
            return Err(
                Diagnostic::at(span, message).hint("keep a result that is used many times in a `let` or a variable")
            );
        }
        Ok(())
    }

    /// Runs `body` for one more node, a level further down.
    fn deeper<T>(&mut self, span: Span, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.grow(1, 1, span)?;
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        result
    }

    /// Accounts for a copy of `expr`.
    fn grow_by(&mut self, expr: &Expr, depth: usize) -> Result<()> {
        self.grow(1, depth, expr.span)?;
        expr.children().into_iter().try_for_each(|child| self.grow_by(child, depth + 1))
    }

    /// Gives an expression for `value` that can be repeated, adding to `setup` what must run first.
    fn share(&mut self, value: Expr, setup: &mut Vec<Expr>) -> Expr {
        match &value.kind {
            Kind::Int(_) | Kind::Real(_) | Kind::Setting(_) | Kind::Table(_) | Kind::Local(_) => value,
            Kind::Instance(_, index) if matches!(index.kind, Kind::Int(_)) => value,
            _ => {
                let local = self.new_local();
                let shared = Expr::new(Kind::Local(local), value.ty.clone(), value.span);
                setup.push(Expr::bind(local, value));
                shared
            }
        }
    }
}

/// `value`, after `setup` has run.
fn after(mut setup: Vec<Expr>, value: Expr, span: Span) -> Expr {
    if setup.is_empty() {
        return value;
    }
    setup.push(value);
    Expr::block(setup, span)
}

/// Refuses an expression that changes the state. `place` says where it stands.
fn passive(expr: Expr, place: &str) -> Result<Expr> {
    match expr.find(Expr::is_effect) {
        Some(effect) => Err(Diagnostic::at(effect.span, format_args!("{place} cannot change the state"))
            .hint("do this in a trigger's block")),
        None => Ok(expr),
    }
}

/// Refuses an expression that draws at random or changes the state.
fn pure(expr: Expr, place: &str) -> Result<Expr> {
    match expr.find(Expr::is_draw) {
        Some(draw) => Err(Diagnostic::at(draw.span, format_args!("{place} cannot draw at random"))
            .hint("draw into a variable, and read that")),
        None => passive(expr, place),
    }
}
