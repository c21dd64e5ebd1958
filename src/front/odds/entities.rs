//! Entity types and channels.

use super::declarations::distinct;
use super::{Elaborator, Member, Scope, Var, passive, pure};
use crate::diag::{Diagnostic, Result};
use crate::ir::{self, Cause, ChannelId, EntityId, Expr, Kind, ModeId, Pattern, Type, VarId, WORLD};
use crate::syntax::ast;

const OPTIONS: [&str; 5] = ["delivery", "latency", "bandwidth", "capacity", "expires"];

impl<'a> Elaborator<'a> {
    pub fn entity(&mut self, id: EntityId) -> Result<ir::Entity> {
        let this = self.this(id, Default::default());
        let declared = &self.entities[id];
        let mut entity = ir::Entity { name: declared.name.to_owned(), this: declared.this, ..ir::Entity::default() };
        let (vars, modes, triggers) = (declared.vars.clone(), declared.modes.clone(), declared.triggers.clone());
        self.check_flows(id)?;
        self.within(Scope { actor: Some(id), ..self.scope_of(id, this.clone()) }, |e| {
            for (var, declared) in vars.into_iter().enumerate() {
                let name = match declared {
                    Var::Parameter(ast::Parameter { name, .. }) | Var::Variable(ast::Binding { name, .. }) => name,
                    // The first of a block's variables brings the others with it.
                    Var::InBlock(_) if var < entity.vars.len() => continue,
                    Var::InBlock(held) => {
                        let place = e.held_place(id, this.clone(), var, held)?;
                        let (vars, values): (Vec<_>, Vec<_>) =
                            e.restore(place, &held.name.text, held.name.span)?.into_iter().unzip();
                        entity.vars.extend(vars);
                        entity.initialise.extend(values);
                        continue;
                    }
                };
                entity.vars.push(ir::Var { name: name.text.clone(), ty: e.var_type(id, var)? });
                if let Var::Variable(binding) = declared {
                    entity.initialise.push(e.initialiser(id, var, binding)?);
                }
                entity.flows.extend(e.flow(id, var, &this)?.map(|derivative| ir::Flow { var, derivative }));
            }
            for (name, enter) in modes {
                entity.modes.push(ir::Mode {
                    name: name.text.clone(),
                    enter: enter.map(|body| e.body(body)).transpose()?,
                    span: name.span,
                });
            }
            for (mode, trigger) in triggers {
                entity.triggers.push(e.scoped(|e| e.trigger(mode, trigger))?);
            }
            Ok(entity)
        })
    }

    fn initialiser(&mut self, id: EntityId, var: VarId, binding: &'a ast::Binding) -> Result<Expr> {
        let (value, span, this) = (self.initial_value(binding)?, binding.name.span, self.entities[id].this);
        let is_unset = |part: &Expr| match &part.kind {
            Kind::Field(of, _, other) => *other >= var && matches!(of.kind, Kind::Local(local) if local == this),
            _ => false,
        };
        if let Some(read) = value.find(is_unset) {
            return Err(Diagnostic::at(read.span, "this variable has no value yet")
                .hint("an entity's variables are set in order, so declare it earlier"));
        }
        let target = Expr::new(Kind::Field(Box::new(self.this(id, span)), id, var), value.ty.clone(), span);
        Ok(Expr::assign(target, value, span))
    }

    fn body(&mut self, block: &'a ast::Expr) -> Result<Expr> {
        self.scope.can_leave = true;
        let body = self.statement(block);
        self.scope.can_leave = false;
        body
    }

    fn check_flows(&mut self, id: EntityId) -> Result<()> {
        let mut seen = std::collections::HashSet::new();
        for (mode, flow) in self.entities[id].flows.clone() {
            let (name, entity) = (flow.variable.text.as_str(), &self.entities[id]);
            let refuse = |message: &str| Diagnostic::at(flow.variable.span, format_args!("`{name}` {message}"));
            let var = match entity.members.get(name) {
                Some(&Member::Var(var)) if matches!(entity.vars[var], Var::Variable(_)) => var,
                Some(_) => return Err(refuse("cannot flow").hint("only a `var` can")),
                None if self.entities[WORLD].members.contains_key(name) => {
                    return Err(refuse("is a global variable").hint("drive it with a top-level `flow`"));
                }
                None if entity.members.is_empty() => {
                    return Err(refuse("is not declared").hint(format_args!("add `var {name} = 0.0`")));
                }
                None => {
                    return Err(refuse(&format!("is not a variable of {}", entity.name))
                        .suggest(name, entity.members.keys().copied()));
                }
            };
            let ty = self.var_type(id, var)?;
            if ty != Type::Real {
                return Err(refuse(&format!("is {}, and only a real can flow", self.show(&ty)))
                    .hint(format_args!("declare it with a decimal point, as in `var {name} = 0.0`")));
            }
            if !seen.insert((mode, var)) {
                return Err(refuse("already has a flow here").hint("add the terms up in one flow"));
            }
        }
        Ok(())
    }

    /// The derivative of a variable of the entity `this`, by its mode, if it has a flow in any.
    pub fn flow(&mut self, id: EntityId, var: VarId, this: &Expr) -> Result<Option<Expr>> {
        let entity = &self.entities[id];
        let drives = |(_, flow): &&(Option<ModeId>, &ast::Flow)| {
            let member = entity.members.get(flow.variable.text.as_str());
            matches!(member, Some(Member::Var(driven)) if *driven == var)
        };
        let mut flows: Vec<_> = entity.flows.iter().filter(drives).copied().collect();
        flows.sort_by_key(|(mode, _)| *mode);
        self.grow(0, flows.len(), this.span)?;
        let mut result = None;
        for (mode, flow) in flows {
            let (scope, span) = (self.scope_of(id, this.clone()), flow.derivative.span);
            let derivative = self.define(&flow.variable, scope, "solve the equations for the derivatives", |e| {
                e.typed(&flow.derivative, &Type::Real)
            })?;
            let derivative = pure(derivative, "a flow")?;
            result = Some(match mode {
                None => derivative,
                Some(mode) => {
                    let in_mode = Expr::new(Kind::Is(Box::new(this.clone()), id, mode), Type::Bool, span);
                    Expr::either(in_mode, derivative, result.unwrap_or(Expr::real(0.0, span)), span)
                }
            });
        }
        Ok(result)
    }

    fn delay(&mut self, delay: &'a ast::Expr) -> Result<Expr> {
        passive(self.typed(delay, &Type::Real)?, "a delay")
    }

    fn guard(&mut self, guard: &'a ast::Expr) -> Result<Expr> {
        pure(self.condition(guard)?, "a guard")
    }

    fn trigger(&mut self, mode: Option<ModeId>, trigger: &'a ast::Trigger) -> Result<ir::Trigger> {
        let cause = match &trigger.cause {
            ast::Cause::After(delay) => Cause::After(self.delay(delay)?),
            ast::Cause::Every(delay) => Cause::Every(self.delay(delay)?),
            ast::Cause::Rate(rate) => Cause::Rate(pure(self.typed(rate, &Type::Real)?, "a rate")?),
            ast::Cause::When { condition, held_for: None } => Cause::When(self.guard(condition)?),
            ast::Cause::When { condition, held_for: Some(duration) } => {
                Cause::HeldFor { condition: self.guard(condition)?, duration: self.delay(duration)? }
            }
            ast::Cause::On { pattern, guard } => Cause::On {
                pattern: self.pattern(pattern)?,
                guard: guard.as_ref().map(|guard| self.guard(guard)).transpose()?,
            },
        };
        Ok(ir::Trigger { mode, cause, body: self.body(&trigger.body)?, span: trigger.span })
    }

    pub fn channel(&mut self, id: ChannelId) -> Result<ir::Channel> {
        let declared = self.channels[id];
        distinct(declared.fields.iter().chain(&declared.from).chain(&declared.to).map(|field| &field.name))?;
        distinct(declared.options.iter().map(|(name, _)| name))?;
        if let Some((name, _)) = declared.options.iter().find(|(name, _)| !OPTIONS.contains(&name.text.as_str())) {
            return Err(Diagnostic::at(name.span, format_args!("a channel has no option `{}`", name.text))
                .suggest(&name.text, OPTIONS));
        }
        self.within(Scope::default(), |e| {
            let types = declared.fields.iter().map(|field| e.declared_type(&field.ty)).collect::<Result<Vec<_>>>()?;
            let fields =
                declared.fields.iter().zip(&types).map(|(field, ty)| e.bind(&field.name, ty.clone(), false)).collect();
            let mut end = |end: Option<&'a ast::Parameter>| -> Result<_> {
                Ok(match end.zip(e.end_type(end)?) {
                    Some((end, entity)) => e.bind(&end.name, Type::Entity(entity), false),
                    None => e.new_local(),
                })
            };
            let (sender, receiver) = (end(declared.from.as_ref())?, end(declared.to.as_ref())?);
            let mut option = |name: &str| {
                let ty = if name == "capacity" { Type::Int } else { Type::Real };
                let given = declared.options.iter().find(|(option, _)| option.text == name);
                given.map(|(_, value)| passive(e.typed(value, &ty)?, "a channel's option")).transpose()
            };
            let [delivery, latency, bandwidth, capacity, expires] = OPTIONS.map(&mut option);
            Ok(ir::Channel {
                name: declared.name.text.clone(),
                fields: types,
                message: Pattern { channel: id, fields, sender },
                receiver,
                delivery: delivery?,
                latency: latency?,
                bandwidth: bandwidth?.filter(|bandwidth| !matches!(bandwidth.kind, Kind::Real(f64::INFINITY))),
                capacity: capacity?,
                expires: expires?,
            })
        })
    }
}
