//! Calls of the user's functions and blocks.

use super::{Elaborator, Found, Member, Scope, passive};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{EntityId, Expr, WORLD};
use crate::syntax::ast::{self, Call};

/// What a call turns out to be.
enum Callee {
    /// The call of a function, written out.
    Called(Expr),
    /// Something to run, if it is a block.
    Named(Found),
}

/// A call's arguments in the order of the parameters. An argument may name its parameter.
pub fn arguments<'a>(call: &'a Call, parameters: &[&str]) -> Result<Vec<&'a ast::Expr>> {
    let usage = || format!("write `{}({})`", call.name.text, parameters.join(", "));
    if call.arguments.len() != parameters.len() {
        let (wanted, found) = (parameters.len(), call.arguments.len());
        let plural = if wanted == 1 { "" } else { "s" };
        return Err(Diagnostic::at(
            call.span,
            format_args!("`{}` takes {wanted} value{plural}, not {found}", call.name.text),
        )
        .hint(usage()));
    }
    let mut ordered = vec![None; parameters.len()];
    for (position, argument) in call.arguments.iter().enumerate() {
        let place = match &argument.label {
            None => position,
            Some(label) => parameters.iter().position(|name| *name == label.text).ok_or_else(|| {
                Diagnostic::at(label.span, format_args!("`{}` has no parameter `{}`", call.name.text, label.text))
                    .hint(usage())
            })?,
        };
        if ordered[place].replace(&argument.value).is_some() {
            return Err(Diagnostic::at(argument.value.span, format_args!("`{}` is given twice", parameters[place]))
                .hint(usage()));
        }
    }
    Ok(ordered.into_iter().flatten().collect())
}

impl<'a> Elaborator<'a> {
    /// A call's arguments, converted to the types of declared parameters.
    pub fn typed_arguments(&mut self, call: &'a Call, parameters: &[&'a ast::Parameter]) -> Result<Vec<Expr>> {
        let names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.text.as_str()).collect();
        let typed = |(argument, parameter): (_, &&'a ast::Parameter)| {
            let ty = self.declared_type(&parameter.ty)?;
            self.typed(argument, &ty)
        };
        arguments(call, &names)?.into_iter().zip(parameters).map(typed).collect()
    }

    /// A call's arguments, each evaluated once by `setup`.
    pub fn shared_arguments(
        &mut self,
        call: &'a Call,
        parameters: &'a [ast::Parameter],
        setup: &mut Vec<Expr>,
    ) -> Result<Vec<Expr>> {
        let values = self.typed_arguments(call, &parameters.iter().collect::<Vec<_>>())?;
        Ok(values.into_iter().map(|value| self.share(value, setup)).collect())
    }

    /// Names these values, or else any, in the current scope.
    pub fn bind_parameters(&mut self, parameters: &'a [ast::Parameter], values: Option<Vec<Expr>>) -> Result<()> {
        let mut values = values.into_iter().flatten();
        for parameter in parameters {
            match values.next() {
                Some(value) => self.alias(&parameter.name.text, value),
                None => {
                    let ty = self.declared_type(&parameter.ty)?;
                    self.bind(&parameter.name, ty, false);
                }
            }
        }
        Ok(())
    }

    /// Calls a function or, as a `statement`, runs a block.
    pub fn call(&mut self, expr: &'a ast::Expr, statement: bool) -> Result<Expr> {
        let (callee, call) = match &expr.kind {
            ast::Kind::Call(receiver, call) => (self.callee(receiver.as_deref(), call, expr.span)?, call),
            ast::Kind::Run(block, call) => (Callee::Named(self.find(block)?), call),
            _ => unreachable!("the caller found a call"),
        };
        match callee {
            Callee::Called(result) => Ok(result),
            Callee::Named(Found::Block(place)) => self.run(place, call, statement, expr.span),
            Callee::Named(Found::Value(value)) => {
                Err(self.mismatch(&value, "a block").hint("an operator may be missing before the `(`"))
            }
        }
    }

    fn callee(&mut self, receiver: Option<&'a ast::Expr>, call: &'a Call, span: Span) -> Result<Callee> {
        let name = call.name.text.as_str();
        if let Some(receiver) =
            receiver.filter(|receiver| !matches!(&receiver.kind, ast::Kind::Name(name) if name == "self"))
        {
            let (id, of) = match self.find(receiver)? {
                Found::Value(value) => self.reference(value)?,
                Found::Block(place) => {
                    return self.block_field(&place, receiver.span, &call.name, span).map(Callee::Named);
                }
            };
            let entity = &self.entities[id];
            if let Some(&member @ Member::Block(..)) = entity.members.get(name) {
                return self.member(id, of, member, span).map(Callee::Named);
            }
            let Some(&function) = entity.functions.get(name) else {
                return Err(Diagnostic::at(call.name.span, format_args!("`{}` has no function `{name}`", entity.name))
                    .suggest(name, entity.functions.keys().chain(entity.members.keys()).copied()));
            };
            return passive(self.inline(id, of, function, call, span)?, "a call into another entity")
                .map(Callee::Called);
        }
        let is_local = self.own_vars().is_some_and(|vars| vars.contains_key(name))
            || self.scope.names.iter().any(|bound| bound.name == name && matches!(bound.value, Found::Block(_)));
        if receiver.is_none()
            && is_local
            && let block @ Found::Block(_) = self.name(name, call.name.span)?
        {
            return Ok(Callee::Named(block));
        }
        for (id, this) in self.scope.this.clone().into_iter().chain([(WORLD, Expr::world(span))]) {
            if let Some(&function) = self.entities[id].functions.get(name) {
                return self.inline(id, this, function, call, span).map(Callee::Called);
            } else if let Some(&member @ Member::Block(..)) = self.entities[id].members.get(name) {
                return self.member(id, this, member, span).map(Callee::Named);
            }
        }
        self.built_in_call(call, span).map(Callee::Called)
    }

    fn inline(
        &mut self,
        id: EntityId,
        of: Expr,
        function: &'a ast::Function,
        call: &'a Call,
        span: Span,
    ) -> Result<Expr> {
        let mut setup = Vec::new();
        let this = self.share(of, &mut setup);
        let values = self.shared_arguments(call, &function.parameters, &mut setup)?;
        let scope = Scope {
            actor: self.scope.actor,
            can_leave: self.scope.can_leave && id != WORLD,
            ..self.scope_of(id, this)
        };
        setup.push(self.function_body(function, scope, Some(values))?);
        Ok(Expr::block(setup, span))
    }

    /// A function's body for these arguments, or for any.
    pub fn function_body(
        &mut self,
        function: &'a ast::Function,
        scope: Scope<'a>,
        values: Option<Vec<Expr>>,
    ) -> Result<Expr> {
        self.define(&function.name, scope, "functions cannot be recursive; use a `for` loop", |this| {
            this.bind_parameters(&function.parameters, values)?;
            let body = this.expr(&function.body)?;
            match &function.result {
                Some(result) => this.declared_type(result).and_then(|ty| this.convert(body, &ty)),
                None => Ok(body),
            }
        })
    }
}
