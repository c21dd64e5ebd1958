//! The constants, variables and functions of the model or of an automaton.

use super::Reader;
use super::expressions::is_whole;
use super::json::Json;
use super::scope::{Scope, Signature, Symbol};
use crate::diag::Result;
use crate::front::automata::form::{Constant, Expr, Function, Name, Operator, Variable};

impl<'a> Reader<'a> {
    /// Adds what `owner` declares to the scope and to the network.
    pub fn declare<'s>(&mut self, owner: &'s Json, automaton: Option<&str>, scope: &mut Scope<'s>) -> Result<()> {
        let (constants, variables, functions) =
            (owner.list("constants")?, owner.list("variables")?, owner.list("functions")?);
        for declaration in constants.iter().chain(variables) {
            let (name, whole) = (declaration.need("name")?, is_whole(declaration.need("type")?));
            scope.values.declare(name, Symbol { name: self.names.give(automaton, name.text()?), whole })?;
        }
        for function in functions {
            let (name, parameters) = (function.need("name")?, function.list("parameters")?.iter());
            let whole = parameters.map(|parameter| parameter.need("type").map(is_whole)).collect::<Result<_>>()?;
            scope.functions.declare(name, Signature { name: self.names.give(automaton, name.text()?), whole })?;
        }
        for constant in constants {
            self.network.constants.push(scope.constant(constant)?);
        }
        for variable in variables {
            self.network.variables.push(scope.variable(variable)?);
        }
        for function in functions {
            self.network.functions.push(scope.definition(function)?);
        }
        if let Some(restriction) = owner.wrapped("restrict-initial")? {
            let restriction = scope.expression(restriction)?;
            let span = restriction.span;
            let all: Vec<_> = self.network.initial.take().into_iter().chain([restriction]).collect();
            self.network.initial = Some(Expr::apply(Operator::And, all, span));
        }
        Ok(())
    }
}

impl Scope<'_> {
    /// The name of a constant or a variable, and the value that it has under `key`.
    fn binding(&self, json: &Json, key: &str) -> Result<(Name, Option<Expr>)> {
        let name = json.need("name")?;
        let symbol = self.value(name)?;
        let value = json.get(key).map(|value| self.value_for(value, symbol.whole)).transpose()?;
        Ok((Name { text: symbol.name.clone(), span: name.span }, value))
    }

    fn constant(&self, json: &Json) -> Result<Constant> {
        let (name, value) = self.binding(json.only("a constant", &["name", "type", "value"])?, "value")?;
        Ok(Constant { name, ty: self.ty(json.need("type")?)?, value })
    }

    fn variable(&self, json: &Json) -> Result<Variable> {
        json.only("a variable", &["name", "type", "transient", "initial-value"])?;
        let (name, initial) = self.binding(json, "initial-value")?;
        let missing = || json.error(format_args!("the transient variable `{}` needs an `initial-value`", name.text));
        let transient = json.flag("transient")?.then(|| initial.clone().ok_or_else(missing)).transpose()?;
        Ok(Variable { name, ty: self.ty(json.need("type")?)?, initial, transient })
    }

    fn definition(&self, json: &Json) -> Result<Function> {
        json.only("a function", &["name", "type", "parameters", "body"])?;
        let (mut inner, mut parameters) = (Scope::inside(Some(self)), Vec::new());
        for parameter in json.list("parameters")? {
            let (name, ty) = (parameter.need("name")?, parameter.need("type")?);
            inner.values.declare(name, Symbol { name: name.text()?.to_owned(), whole: is_whole(ty) })?;
            parameters.push((name.name()?, self.ty(ty)?));
        }
        let (name, result) = (json.need("name")?, json.need("type")?);
        Ok(Function {
            name: Name { text: self.function(name)?.name.clone(), span: name.span },
            parameters,
            result: Some(self.ty(result)?),
            body: inner.value_for(json.need("body")?, is_whole(result))?,
        })
    }
}
