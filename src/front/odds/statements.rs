//! Blocks and statements.

use super::calls::arguments;
use super::declarations::distinct;
use super::{Elaborator, Var, after};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Address, ChannelId, EntityId, Expr, Kind, Pattern, Type, WORLD};
use crate::syntax::ast::{self, Call, Operator};

fn unit(kind: Kind, span: Span) -> Expr {
    Expr::new(kind, Type::Unit, span)
}

impl<'a> Elaborator<'a> {
    /// A block, whose last expression is its value if `valued`.
    pub fn block(&mut self, statements: &'a [ast::Expr], valued: bool, span: Span) -> Result<Expr> {
        self.scoped(|this| {
            let each = |(index, statement)| {
                if valued && index + 1 == statements.len() { this.action(statement) } else { this.statement(statement) }
            };
            let block = Expr::block(statements.iter().enumerate().map(each).collect::<Result<_>>()?, span);
            Ok(if valued { block } else { Expr { ty: Type::Unit, ..block } })
        })
    }

    fn branch(&mut self, body: Option<&'a ast::Expr>, span: Span) -> Result<Box<Expr>> {
        Ok(Box::new(
            body.map_or(Ok(Expr::block(Vec::new(), span)), |body| self.deeper(span, |this| this.statement(body)))?,
        ))
    }

    pub fn statement(&mut self, statement: &'a ast::Expr) -> Result<Expr> {
        let span = statement.span;
        self.grow(1, 1, span)?;
        let kind = match &statement.kind {
            ast::Kind::Block(statements) => return self.block(statements, false, span),
            ast::Kind::Choose { weighted, arms } => return self.choose(*weighted, arms, false, span),
            ast::Kind::Assign(target, operator, value) => return self.assignment(target, *operator, value, span),
            ast::Kind::Reset(target) => return self.reset(target, span),
            ast::Kind::If(condition, then, otherwise) => Kind::If(
                Box::new(self.condition(condition)?),
                self.branch(Some(then), span)?,
                self.branch(otherwise.as_deref(), span)?,
            ),
            ast::Kind::Let(binding) => {
                let value = self.initial_value(binding)?;
                Kind::Let(self.bind(&binding.name, value.ty.clone(), true), Box::new(value))
            }
            ast::Kind::For(source, body) => self.scoped(|this| {
                let outer = std::mem::replace(&mut this.scope.in_loop, false);
                let iteration = Box::new(this.iteration(source, true)?);
                let key = source.key.as_ref().map(|key| this.number(key).map(Box::new)).transpose()?;
                this.scope.in_loop = true;
                let body = this.branch(Some(body), span)?;
                this.scope.in_loop = outer;
                Ok(Kind::For { iteration, key, body })
            })?,
            ast::Kind::Break if self.scope.in_loop => Kind::Break,
            ast::Kind::Break => {
                return Err(Diagnostic::at(span, "`break` stands outside any loop").hint("it ends a `for` loop"));
            }
            ast::Kind::Goto(mode) => Kind::Goto(self.mode(self.leaver("goto", span)?, mode)?),
            ast::Kind::Die => self.leaver("die", span).map(|_| Kind::Die)?,
            ast::Kind::Record(call) => {
                let value = self.quantity(arguments(call, &["value"])?[0])?;
                let known = self.records.iter().position(|name| *name == call.name.text);
                self.records.extend(known.is_none().then(|| call.name.text.clone()));
                Kind::Record(known.unwrap_or(self.records.len() - 1), Box::new(value))
            }
            ast::Kind::Send(message, address) => self.send(message, address, span)?,
            ast::Kind::Receive(pattern, body, otherwise) => {
                let (pattern, body) =
                    self.scoped(|this| Ok((this.pattern(pattern)?, this.branch(Some(body), span)?)))?;
                Kind::Receive { pattern, body, otherwise: self.branch(otherwise.as_deref(), span)? }
            }
            _ => {
                let value = self.action(statement)?;
                if value.ty != Type::Unit && !value.contains(Expr::is_effect) {
                    let is_equation = matches!(statement.kind, ast::Kind::Binary(Operator::Equal, ..));
                    let hint = if is_equation {
                        "assign with a single `=`"
                    } else {
                        "assign it to a variable; to continue a line, end it with the operator"
                    };
                    return Err(Diagnostic::at(span, "this value is not used").hint(hint));
                }
                return Ok(value);
            }
        };
        Ok(unit(kind, span))
    }

    /// The entity type that a `goto` or `die` here applies to.
    fn leaver(&self, word: &str, span: Span) -> Result<EntityId> {
        self.scope.this.as_ref().filter(|_| self.scope.can_leave).map(|(id, _)| *id).ok_or_else(|| {
            Diagnostic::at(span, format_args!("`{word}` cannot stand here"))
                .hint("it belongs in an entity's own triggers and `enter` blocks")
        })
    }

    fn assignment(
        &mut self,
        target: &'a ast::Expr,
        operator: Option<Operator>,
        value: &'a ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let mut place = self.expr(target)?;
        self.check_assignable(place.place(), target)?;
        let (mut value, mut setup) = (self.expr(value)?, Vec::new());
        if let Some(operator) = operator {
            self.share_indices(&mut place, &mut setup);
            value = self.binary(operator, place.clone(), value, span)?;
        }
        let value = self.convert(value, &place.ty)?;
        Ok(after(setup, Expr::assign(place, value, span), span))
    }

    /// Makes sure that `a[i] += x` evaluates `i` once.
    fn share_indices(&mut self, place: &mut Expr, setup: &mut Vec<Expr>) {
        if let Kind::Index(array, index) = &mut place.kind {
            self.share_indices(array, setup);
            **index = self.share((**index).clone(), setup);
        }
    }

    fn check_assignable(&self, place: &Expr, written: &ast::Expr) -> Result<()> {
        let mut root = written;
        while let ast::Kind::Index(array, _) = &root.kind {
            root = array;
        }
        let bound =
            self.scope.names.iter().rfind(|bound| matches!(&root.kind, ast::Kind::Name(name) if name == bound.name));
        let is_own_var = matches!(&root.kind, ast::Kind::Name(name) if self.own_vars().is_some_and(|vars| vars.contains_key(name.as_str())));
        let (message, hint) = match (&place.kind, bound) {
            (_, Some(bound)) if bound.assignable => return Ok(()),
            (_, Some(_)) => {
                ("this name is read-only", "copy it with `let`; to set a variable of the same name, write `self.name`")
            }
            _ if is_own_var => return Ok(()),
            (Kind::Field(_, id, var), _)
                if matches!(root.kind, ast::Kind::Field(..))
                    && (*id == WORLD || matches!(self.entities[*id].vars[*var], Var::InBlock(_))) =>
            {
                (
                    "only a block's own code can write its variables",
                    "pass the value as an argument, or restore the initial values with `reset`",
                )
            }
            (Kind::Field(of, id, _), _) if *id != WORLD && !self.is_this(of) => (
                "an entity writes only its own variables and globals",
                "send the other entity a message, or use a global `var`",
            ),
            (Kind::Field(_, id, var), _) if matches!(self.entities[*id].vars[*var], Var::Parameter(_)) => {
                ("an entity's parameters are read-only", "declare a `var` that starts from it")
            }
            (Kind::Field(..), _) => return Ok(()),
            _ if matches!(root.kind, ast::Kind::Derivative(_)) => {
                ("a derivative cannot be assigned", "give it with `flow`, and assign a variable that the flow reads")
            }
            _ => {
                ("this cannot be assigned", "only a `var` or a `let` can change; params, constants and signals cannot")
            }
        };
        Err(Diagnostic::at(written.span, message).hint(hint))
    }

    pub fn choose(
        &mut self,
        weighted: bool,
        arms: &'a [(Option<ast::Expr>, ast::Expr)],
        valued: bool,
        span: Span,
    ) -> Result<Expr> {
        let (mut weights, mut bodies) = (Vec::new(), Vec::new());
        for (index, (weight, body)) in arms.iter().enumerate() {
            match weight {
                Some(weight) => weights.push(self.typed(weight, &Type::Real)?),
                None if weighted => {
                    return Err(
                        Diagnostic::at(body.span, "`choose weighted` has no `else`").hint("give this arm a weight")
                    );
                }
                None if index + 1 < arms.len() => {
                    return Err(Diagnostic::at(body.span, "`else` must be the last arm").hint("move it to the end"));
                }
                None => {}
            }
            bodies.push(self.scoped(|this| if valued { this.action(body) } else { this.statement(body) })?);
        }
        if arms.is_empty() {
            return Err(
                Diagnostic::at(span, "there is nothing to choose from").hint("an arm is written `0.5 => { ... }`")
            );
        }
        let (mut bodies, ty) = if valued { self.alternatives(bodies)? } else { (bodies, Type::Unit) };
        let otherwise = bodies.drain(weights.len()..).next().map(Box::new);
        Ok(Expr::new(Kind::Choose { weighted, arms: weights.into_iter().zip(bodies).collect(), otherwise }, ty, span))
    }

    pub fn spawn(&mut self, call: &'a Call, instance: Option<Expr>, span: Span) -> Result<Expr> {
        let entity = self.entity_type(&call.name)?;
        let parameters = self.entities[entity]
            .vars
            .iter()
            .filter_map(|var| if let Var::Parameter(parameter) = var { Some(*parameter) } else { None });
        let arguments = self.typed_arguments(call, &parameters.collect::<Vec<_>>())?;
        Ok(Expr::new(Kind::Spawn { entity, arguments, instance: instance.map(Box::new) }, Type::Entity(entity), span))
    }

    /// The entity type that a channel names for one of its ends.
    pub fn end_type(&mut self, end: Option<&'a ast::Parameter>) -> Result<Option<EntityId>> {
        let Some(end) = end else { return Ok(None) };
        match self.declared_type(&end.ty)? {
            Type::Entity(id) => Ok(Some(id)),
            _ => Err(Diagnostic::at(end.name.span, "the end of a channel is an entity")
                .hint("write `from a: Aggregator to h: Home`")),
        }
    }

    /// Refuses a use of a channel's end by another type than the one that it names.
    fn check_end(&mut self, end: Option<&'a ast::Parameter>, verb: &str, span: Span) -> Result<()> {
        match self.end_type(end)?.zip(self.scope.actor) {
            Some((named, actor)) if named != actor => Err(Diagnostic::at(
                span,
                format_args!("only `{}` can {verb} on this channel", self.entities[named].name),
            )
            .hint("remove that end from the channel's declaration, or use a second channel")),
            _ => Ok(()),
        }
    }

    fn send(&mut self, message: &'a Call, address: &'a ast::Address, span: Span) -> Result<Kind> {
        let channel = self.channel_id(&message.name.text, message.name.span)?;
        let declared = self.channels[channel];
        self.check_end(declared.from.as_ref(), "send", span)?;
        let fields = self.typed_arguments(message, &declared.fields.iter().collect::<Vec<_>>())?;
        let address = match (address, self.end_type(declared.to.as_ref())?) {
            (ast::Address::Everyone, _) => Address::Everyone,
            (ast::Address::Anyone, None) => Address::Anyone,
            (ast::Address::Anyone, Some(_)) => {
                return Err(Diagnostic::at(span, "this channel names its receiver, so a message needs an address")
                    .hint("add `to ...`, or use `broadcast`"));
            }
            (ast::Address::To(target), Some(receiver)) => {
                Address::To(Box::new(self.typed(target, &Type::Entity(receiver))?))
            }
            (ast::Address::To(target), None) => match self.expr(target)? {
                target if target.ty.is_reference() => Address::To(Box::new(target)),
                other => {
                    return Err(self
                        .mismatch(&other, "an entity")
                        .hint("send to an instance, a reference or `sender`"));
                }
            },
        };
        Ok(Kind::Send { channel, fields, address })
    }

    /// Binds a message's fields and `sender` in the current scope.
    pub fn pattern(&mut self, pattern: &'a ast::Pattern) -> Result<Pattern> {
        let span = pattern.channel.span;
        let channel = self.channel_id(&pattern.channel.text, span)?;
        let declared = self.channels[channel];
        self.check_end(declared.to.as_ref(), "receive", span)?;
        if !pattern.fields.is_empty() && pattern.fields.len() != declared.fields.len() {
            let names: Vec<&str> = declared.fields.iter().map(|field| field.name.text.as_str()).collect();
            return Err(Diagnostic::at(
                span,
                format_args!("this names {} fields, and the channel has {}", pattern.fields.len(), names.len()),
            )
            .hint(format_args!("write `{}({})`", declared.name.text, names.join(", "))));
        }
        distinct(&pattern.fields)?;
        let (sender, ty) = (self.new_local(), self.sender_type(channel)?);
        self.alias("sender", Expr::new(Kind::Local(sender), ty, span));
        let mut fields = Vec::new();
        for (name, field) in pattern.fields.iter().zip(&declared.fields) {
            let ty = self.declared_type(&field.ty)?;
            fields.push(self.bind(name, ty, false));
        }
        Ok(Pattern { channel, fields, sender })
    }

    /// The type that a channel names for its sender, or else the only one whose code sends on it.
    fn sender_type(&mut self, channel: ChannelId) -> Result<Type> {
        let declared = self.channels[channel];
        if let Some(known) = self
            .end_type(declared.from.as_ref())?
            .map(Type::Entity)
            .or_else(|| self.sender_types.get(&channel).cloned())
        {
            return Ok(known);
        }
        let sends = |body: &ast::Expr| {
            let mut found = false;
            body.for_each_statement(&mut |kind| {
                found |= matches!(kind, ast::Kind::Send(message, _) if message.name.text == declared.name.text)
            });
            found
        };
        let senders = self.entities.iter().enumerate().filter(|(id, entity)| {
            // What the world's own triggers send comes from `none`, but anyone may call its functions.
            let blocks = entity
                .triggers
                .iter()
                .map(|(_, trigger)| &trigger.body)
                .chain(entity.modes.iter().filter_map(|(_, enter)| *enter));
            entity.functions.values().map(|function| &function.body).chain(blocks.filter(|_| *id != WORLD)).any(sends)
        });
        let ty = match senders.map(|(id, _)| id).collect::<Vec<_>>()[..] {
            [only] if only != WORLD && !self.blocks.iter().any(|block| sends(&block.declared.body)) => {
                Type::Entity(only)
            }
            _ => Type::AnyEntity,
        };
        Ok(self.sender_types.entry(channel).or_insert(ty).clone())
    }
}
