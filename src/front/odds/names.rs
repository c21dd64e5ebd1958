//! What names stand for: locals, variables, signals, instances and derivatives.

use super::{Elaborator, Found, Global, Member, Scope, Var, after, pure};
use crate::diag::{Diagnostic, Result, Span, nearest};
use crate::ir::{ChannelId, Comparison, EntityId, Expr, Kind, ModeId, Signal, Type, VarId, WORLD};
use crate::syntax::ast::{self, Name};

const BUILT_IN: [&str; 9] = ["true", "false", "none", "time", "PI", "INFINITY", "settled", "deadlock", "self"];

impl<'a> Elaborator<'a> {
    /// An entity as its own code refers to it.
    pub fn this(&self, id: EntityId, span: Span) -> Expr {
        if id == WORLD {
            Expr::world(span)
        } else {
            Expr::new(Kind::Local(self.entities[id].this), Type::Entity(id), span)
        }
    }

    /// The scope of a definition in an entity type, as it applies to the entity `this`.
    pub fn scope_of(&self, id: EntityId, this: Expr) -> Scope<'a> {
        Scope { this: (id != WORLD).then_some((id, this)), ..Scope::default() }
    }

    /// What `expr` names, if it is a top-level name that nothing nearer hides.
    pub fn global(&self, expr: &ast::Expr) -> Option<Global<'a>> {
        let ast::Kind::Name(name) = &expr.kind else { return None };
        let is_member =
            self.scope.this.as_ref().is_some_and(|(id, _)| self.entities[*id].members.contains_key(name.as_str()));
        let hidden = is_member
            || self.own_vars().is_some_and(|vars| vars.contains_key(name.as_str()))
            || self.scope.names.iter().any(|bound| bound.name == name);
        self.globals.get(name.as_str()).copied().filter(|_| !hidden)
    }

    /// Whether this is the entity whose code is being elaborated.
    pub fn is_this(&self, entity: &Expr) -> bool {
        match (&entity.kind, &self.scope.this) {
            (Kind::Local(a), Some((_, Expr { kind: Kind::Local(b), .. }))) => a == b,
            _ => false,
        }
    }

    pub fn name(&mut self, name: &str, span: Span) -> Result<Found> {
        match self.scope.names.iter().rfind(|bound| bound.name == name).map(|bound| bound.value.clone()) {
            Some(Found::Value(value)) => return Ok(Expr { span, ..value }.into()),
            Some(block) => return Ok(block),
            None => {}
        }
        if let Some(own) = self.own_var(name, span)? {
            return Ok(own);
        }
        for (id, this) in self.scope.this.clone().into_iter().chain([(WORLD, Expr::world(span))]) {
            if let Some(&member) = self.entities[id].members.get(name) {
                return self.member(id, Expr { span, ..this }, member, span);
            }
        }
        self.top_level_name(name, span).map(Found::Value)
    }

    fn top_level_name(&mut self, name: &str, span: Span) -> Result<Expr> {
        let not_a_value = |what: &str, hint: String| {
            Err(Diagnostic::at(span, format_args!("`{name}` is {what}, not a value")).hint(hint))
        };
        let kind = match (self.globals.get(name).copied(), name) {
            (Some(Global::Constant { binding, .. }), _) => return Ok(Expr { span, ..self.constant_value(binding)? }),
            (Some(Global::Family(family)), _) if self.instances[family - 1].family.is_none() => {
                return self.instance(family, Expr::int(0, span), span);
            }
            (Some(Global::Family(_)), _) => {
                return not_a_value(
                    "a family of instances",
                    format!("pick one with `{name}[i]`, or loop with `for x in {name}`"),
                );
            }
            (Some(Global::Series(_)), _) => {
                return not_a_value("a series", format!("read it at a time: `{name}(time)`"));
            }
            (Some(Global::Block), _) => {
                return not_a_value("a kind of block", format!("declare one with `var m: {name}`, and read `m.q`"));
            }
            (Some(Global::Enum(_)), _) => {
                return not_a_value("an enum", format!("write one of its values, as `{name}.Value`"));
            }
            (Some(Global::Entity(_)), _) => {
                return not_a_value(
                    "an entity type",
                    format!("name an `instance` of it, or use a generator: `sum(x.power for x in {name})`"),
                );
            }
            (None, "true" | "false") => return Ok(Expr::truth(name == "true", span)),
            (None, "PI") => return Ok(Expr::real(std::f64::consts::PI, span)),
            (None, "INFINITY") => return Ok(Expr::real(f64::INFINITY, span)),
            (None, "none") => return Ok(Expr::new(Kind::Int(0), Type::Nobody, span)),
            (None, "time") => return Ok(Expr::new(Kind::Time, Type::Real, span)),
            (None, "self") if let Some((_, this)) = &self.scope.this => return Ok(Expr { span, ..this.clone() }),
            (None, "settled") => Kind::Settled,
            (None, "deadlock") => Kind::Deadlock,
            (None, _) => return Err(self.unknown_name(name, span)),
        };
        Ok(Expr::new(kind, Type::Bool, span))
    }

    fn unknown_name(&self, name: &str, span: Span) -> Box<Diagnostic> {
        let diagnostic = Diagnostic::at(span, format_args!("there is nothing called `{name}` here"));
        let owners = self.scope.this.iter().map(|(id, _)| *id).chain([WORLD]);
        let members = owners.flat_map(|id| self.entities[id].members.keys().copied());
        let visible = self
            .scope
            .names
            .iter()
            .map(|bound| bound.name)
            .chain(self.own_vars().into_iter().flat_map(|vars| vars.keys().copied()))
            .chain(members)
            .chain(self.globals.keys().copied())
            .chain(BUILT_IN);
        let has_value = |(_, values): &&(&str, &[Name])| values.iter().any(|value| value.text == name);
        let hint = if name == "self" {
            "`self` has a meaning only inside an entity".to_owned()
        } else if name == "sender" {
            "`sender` has a meaning only inside `on` and `receive`".to_owned()
        } else if let Some((owner, _)) = self.enums.iter().find(has_value) {
            format!("write `{owner}.{name}`")
        } else if self.scope.block.is_some() && self.entities.iter().any(|entity| entity.members.contains_key(name)) {
            format!("a block does not see the entity that holds it; pass `{name}` as an argument")
        } else if let Some(owner) = self.entities.iter().find(|entity| entity.members.contains_key(name)) {
            format!("`{name}` belongs to `{}`; read it through an entity, as in `x.{name}`", owner.name)
        } else if self.entities.iter().flat_map(|entity| &entity.modes).any(|(mode, _)| mode.text == name) {
            format!("test a mode with `x is {name}`")
        } else if let Some(near) = nearest(name, visible) {
            format!("did you mean `{near}`?")
        } else if self.channel_ids.contains_key(name) {
            format!("`{name}` is a channel; count its messages with `waiting({name})` or `sent({name})`")
        } else {
            "declare it with `var`, `param`, `const` or `let`".to_owned()
        };
        diagnostic.hint(hint)
    }

    pub fn instance(&mut self, family: usize, offset: Expr, span: Span) -> Result<Expr> {
        let entity = self.entity_type(&self.instances[family - 1].entity.name)?;
        Ok(Expr::new(Kind::Instance(family, Box::new(offset)), Type::Entity(entity), span))
    }

    /// The first index and the size of a family of instances.
    pub fn family_range(&mut self, family: usize) -> Result<Option<(i64, i64)>> {
        let instance = self.instances[family - 1];
        let Some((_, range)) = &instance.family else { return Ok(None) };
        self.define(&instance.name, Scope::default(), "size the family with a constant", |this| {
            this.constant_count(range)
        })
        .map(Some)
    }

    pub fn enum_value(&self, id: usize, name: &Name) -> Result<Expr> {
        let (owner, values) = self.enums[id];
        let index = values.iter().position(|value| value.text == name.text).ok_or_else(|| {
            Diagnostic::at(name.span, format_args!("`{owner}` has no value `{}`", name.text))
                .suggest(&name.text, values.iter().map(|value| value.text.as_str()))
        })?;
        Ok(Expr::new(Kind::Int(index as i64), Type::Enum(id), name.span))
    }

    pub fn mode(&self, id: EntityId, name: &Name) -> Result<ModeId> {
        let entity = &self.entities[id];
        entity.modes.iter().position(|(mode, _)| mode.text == name.text).ok_or_else(|| {
            let diagnostic = Diagnostic::at(name.span, format_args!("`{}` has no mode `{}`", entity.name, name.text));
            match entity.modes.is_empty() {
                true => diagnostic.hint(format_args!("declare it with `mode {} {{ ... }}`", name.text)),
                false => diagnostic.suggest(&name.text, entity.modes.iter().map(|(mode, _)| mode.text.as_str())),
            }
        })
    }

    pub fn channel_id(&self, name: &str, span: Span) -> Result<ChannelId> {
        self.channel_ids.get(name).copied().ok_or_else(|| {
            let diagnostic = Diagnostic::at(span, format_args!("there is no channel `{name}`"));
            match self.channels.is_empty() {
                true => diagnostic.hint(format_args!("declare it with `channel {name}`")),
                false => diagnostic.suggest(name, self.channel_ids.keys().copied()),
            }
        })
    }

    /// Takes a value for a reference to an entity of a known type.
    pub fn reference(&self, expr: Expr) -> Result<(EntityId, Expr)> {
        match expr.ty {
            Type::Entity(id) => Ok((id, expr)),
            Type::AnyEntity => Err(self
                .mismatch(&expr, "an entity of a known type")
                .hint("to fix the type of `sender`, declare the channel with `from s: Type`")),
            _ => Err(self
                .mismatch(&expr, "an entity")
                .hint("only entities have variables and modes; compare an enum with `==`")),
        }
    }

    pub fn field(&mut self, of: &'a ast::Expr, name: &Name, span: Span) -> Result<Found> {
        if let Some(Global::Enum(id)) = self.global(of) {
            return Ok(Expr { span, ..self.enum_value(id, name)? }.into());
        }
        let (id, of) = match self.find(of)? {
            Found::Value(value) => self.reference(value)?,
            Found::Block(place) => return self.block_field(&place, of.span, name, span),
        };
        let entity = &self.entities[id];
        let Some(&member) = entity.members.get(name.text.as_str()) else {
            let diagnostic =
                Diagnostic::at(name.span, format_args!("`{}` has no variable `{}`", entity.name, name.text));
            return Err(match self.mode(id, name) {
                Ok(_) => diagnostic.hint(format_args!("test a mode with `x is {}`", name.text)),
                Err(_) if entity.members.is_empty() => diagnostic.hint("declare it there with `var`"),
                Err(_) => diagnostic.suggest(&name.text, entity.members.keys().copied()),
            });
        };
        self.member(id, of, member, span)
    }

    pub fn member(&mut self, id: EntityId, of: Expr, member: Member<'a>, span: Span) -> Result<Found> {
        match member {
            Member::Var(var) => Ok(Expr::new(Kind::Field(Box::new(of), id, var), self.var_type(id, var)?, span).into()),
            Member::Block(first, var) => self.held_place(id, of, first, var).map(Found::Block),
            Member::Signal(binding) => {
                let (owner, mut setup) = (of.known_instance(), Vec::new());
                let this = self.share(of, &mut setup);
                let (value, name) = (self.signal(id, this, binding)?, &binding.name.text);
                if let Some(owner) = owner.filter(|_| self.open.is_empty() && !matches!(value.ty, Type::Array(..)))
                    && self
                        .signals_named
                        .as_ref()
                        .is_some_and(|named| named.iter().all(|known| (known.owner, &known.name) != (owner, name)))
                {
                    self.signals_named.get_or_insert_default().push(Signal {
                        owner,
                        name: name.clone(),
                        value: value.clone(),
                    });
                }
                setup.push(value);
                // The block keeps the signal's own place for faults, and this one for type errors.
                Ok(Expr::block(setup, span).into())
            }
        }
    }

    pub fn signal(&mut self, id: EntityId, this: Expr, binding: &'a ast::Binding) -> Result<Expr> {
        let name = binding.name.text.as_str();
        // Copies of a global signal share its aggregates, which are then kept up to date only once.
        if let Some(known) = self.values.get(name).filter(|_| id == WORLD).cloned() {
            self.grow_by(&known, 0)?;
            return Ok(known);
        }
        let hint = "a signal is a formula; keep a value that depends on its past in a `var`";
        let value = pure(
            self.define(&binding.name, self.scope_of(id, this), hint, |this| this.initial_value(binding))?,
            "a signal",
        )?;
        if id == WORLD {
            self.values.insert(name, value.clone());
        }
        Ok(value)
    }

    pub fn var_type(&mut self, id: EntityId, var: VarId) -> Result<Type> {
        if let Some(ty) = self.var_types.get(&(id, var)) {
            return Ok(ty.clone());
        }
        let ty = match self.entities[id].vars[var] {
            Var::Parameter(ast::Parameter { name, ty }) | Var::Variable(ast::Binding { name, ty: Some(ty), .. }) => {
                self.named_var_type(name, ty)?
            }
            Var::InBlock(_) => unreachable!("these are reached through their block"),
            Var::Variable(binding) => {
                let scope = self.scope_of(id, self.this(id, binding.name.span));
                let hint = format!(
                    "if it is read from another entity, name its type, as in `var {}: real = ...`",
                    binding.name.text
                );
                self.define(&binding.name, scope, &hint, |this| this.initial_value(binding))?.ty
            }
        };
        Ok(self.var_types.entry((id, var)).or_insert(ty).clone())
    }

    pub fn named_var_type(&mut self, name: &'a Name, ty: &'a ast::Type) -> Result<Type> {
        self.define(name, Scope::default(), "a type's bounds must be constants", |this| this.ty(ty))
    }

    /// `x'` in an expression.
    pub fn derivative(&mut self, variable: &'a ast::Expr, span: Span) -> Result<Expr> {
        let variable = self.expr(variable)?;
        let (Kind::Field(of, id, var), Type::Real) = (variable.kind, variable.ty) else {
            return Err(Diagnostic::at(span, "only a real variable has a derivative")
                .hint("write `x'` for a `var x = 0.0` that has a `flow`"));
        };
        let mut setup = Vec::new();
        let this = self.share(*of, &mut setup);
        let flow = self.flow(id, var, &this)?.unwrap_or(Expr::real(0.0, span));
        let fault = Expr::new(Kind::Fault("this reads through `none`"), Type::Real, span);
        let someone =
            Expr::compare(Comparison::NotEqual, this.clone(), Expr::new(Kind::Int(0), Type::Nobody, span), span);
        let still = Expr::either(someone, Expr::real(0.0, span), fault, span);
        let alive = Expr::new(Kind::Alive(Box::new(this)), Type::Bool, span);
        Ok(after(setup, Expr::either(alive, flow, still, span), span))
    }
}
