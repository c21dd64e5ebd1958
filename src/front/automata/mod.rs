//! Networks of automata: the [`form`] that the PRISM and JANI readers produce, and its way to the IR.
//!
//! Constants are folded, and functions are written out. A long expression becomes a derived variable, so that it is
//! compiled once and evaluated only after a change.

mod commands;
mod expressions;
pub mod form;
mod operators;
mod properties;
mod rewards;
mod updates;
mod values;
mod variables;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::odds::distinct;
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::chain::Chain;
use crate::ir::{Entity, Expr, Family, Kind, Model, Type, Var, VarId, WORLD};
use form::{Network, Time};

/// The most that a model may come to, with its functions written out.
const MAX_NODES: usize = 4_000_000;
const MAX_DEPTH: usize = 5_000;

#[derive(Clone, Copy)]
enum Symbol<'a> {
    Constant(&'a form::Constant),
    Function(&'a form::Function),
    Variable(&'a form::Variable),
}

/// What the name of a variable stands for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum View {
    /// Nothing: only constants may be read.
    #[default]
    Constant,
    /// Its initial value, where that is known.
    Start,
    State,
    /// As in `State`, but a transient variable has what the move has given it.
    Arrival,
}

#[derive(Default)]
struct Elaborator<'a> {
    symbols: HashMap<&'a str, Symbol<'a>>,
    settings: HashMap<&'a str, &'a form::Expr>,
    /// What names come to in [`View::State`].
    values: HashMap<&'a str, Expr>,
    /// The variables that have a place: those of the state, and the transient ones that an earning or an update reads.
    places: HashMap<&'a str, VarId>,
    /// By variable of the state.
    initial: Vec<Option<Expr>>,
    /// Whether any update reads a transient variable.
    passes_values: bool,
    /// Only the updates at this level are sure to find the state as the guard did.
    lowest_level: i64,
    /// The earning of each reward, by its address and whether only its rate counts.
    earnings: HashMap<(*const form::Reward, bool), usize>,
    vars: Vec<Var>,
    chain: Chain,

    view: View,
    /// The parameters and indices in reach.
    bound: Vec<(&'a str, Expr)>,
    /// The names that are being written out, to find cycles.
    open: HashSet<&'a str>,
    nodes: usize,
    depth: usize,
}

/// What the caller asks of a network.
#[derive(Default)]
pub struct Request<'a> {
    /// Values for open constants.
    pub settings: Vec<(&'a str, form::Expr)>,
    pub properties: Vec<&'a form::Property>,
    /// Whether each of those was asked for, so that none may be left out.
    pub insists: bool,
    /// Asks for a table of one trace, with these columns or else the first variables.
    pub columns: Option<Vec<(&'a str, form::Expr)>>,
    pub score: Option<form::Expr>,
}

/// Gives a model with the properties that can be answered, and then the table.
pub fn elaborate(network: &Network, request: &Request) -> Result<Model> {
    let span = network.automata.first().map(|automaton| automaton.name.span);
    let chain = Chain { continuous: network.time == Time::Continuous, span, ..Chain::default() };
    let mut elaborator = Elaborator { chain, ..Elaborator::default() };
    elaborator.declare(network, &request.settings)?;
    let mut model = Model { start: elaborator.state(network)?, ..Model::default() };
    elaborator.view = View::State;
    // These come first, since they say which transient variables the commands must assign.
    for property in &request.properties {
        match elaborator.property(property, network) {
            Ok(property) => model.properties.push(property),
            Err(reason) => model.refused.push((property.name.clone(), *reason)),
        }
    }
    elaborator.moves(network)?;
    if !model.refused.is_empty() && (request.insists || (model.properties.is_empty() && request.columns.is_none())) {
        return Err(model.refused.remove(0).1.into());
    }
    model.properties.extend(request.columns.as_ref().map(|shown| elaborator.table(shown)).transpose()?);
    model.score = request.score.as_ref().map(|score| values::quantity(elaborator.expr(score)?)).transpose()?;
    let is_integer = |constant: &&form::Constant| matches!(constant.ty, form::Type::Int(..));
    model.integer_params = network.constants.iter().filter(is_integer).map(|it| it.name.text.clone()).collect();
    model.entities.push(Entity { vars: elaborator.vars, ..Entity::default() });
    model.families.push(Family { name: String::new(), entity: WORLD, size: 1, first_index: None });
    model.chain = Some(Arc::new(elaborator.chain));
    Ok(model)
}

impl<'a> Elaborator<'a> {
    fn declare(&mut self, network: &'a Network, settings: &'a [(&'a str, form::Expr)]) -> Result<()> {
        let constants = network.constants.iter().map(|it| (&it.name, Symbol::Constant(it)));
        let functions = network.functions.iter().map(|it| (&it.name, Symbol::Function(it)));
        let all = constants.chain(functions).chain(network.variables.iter().map(|it| (&it.name, Symbol::Variable(it))));
        distinct(all.clone().map(|(name, _)| name))?;
        self.symbols = all.map(|(name, symbol)| (name.text.as_str(), symbol)).collect();
        for (name, value) in settings {
            let unknown = Diagnostic::unplaced(format_args!("there is no open constant `{name}` to set"));
            match self.symbols.get(name) {
                Some(Symbol::Constant(form::Constant { value: None, .. })) => {}
                Some(Symbol::Constant(_)) => {
                    return Err(unknown.hint("take its value out of the file to leave it open"));
                }
                _ => {
                    let open = network.constants.iter().filter(|constant| constant.value.is_none());
                    return Err(unknown.suggest(name, open.map(|constant| constant.name.text.as_str())));
                }
            }
            if self.settings.insert(name, value).is_some() {
                return Err(Diagnostic::unplaced(format_args!("`{name}` is set twice")).hint("give it one value"));
            }
        }
        settings.iter().try_for_each(|(name, value)| self.name(name, value.span).map(drop))
    }

    fn viewing<T>(&mut self, view: View, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.view, view);
        let result = body(self);
        self.view = outer;
        result
    }

    /// Accounts for `nodes` more nodes.
    fn grow(&mut self, nodes: usize, span: Span) -> Result<()> {
        self.nodes = self.nodes.saturating_add(nodes);
        let excess = match () {
            _ if self.depth > MAX_DEPTH => format!("is nested more than {MAX_DEPTH} deep"),
            _ if self.nodes > MAX_NODES => format!("has more than {MAX_NODES} parts"),
            _ => return Ok(()),
        };
        Err(Diagnostic::at(span, format_args!("with its functions and arrays written out, the model {excess}")))
    }

    fn add_variable(&mut self, name: &str, ty: Type) -> VarId {
        self.vars.push(Var { name: name.to_owned(), ty });
        self.vars.len() - 1
    }

    fn field(&self, var: VarId, span: Span) -> Expr {
        Expr::new(Kind::Field(Box::new(Expr::world(span)), WORLD, var), self.vars[var].ty.clone(), span)
    }
}
