//! Collects the declarations, which may come in any order.

use std::collections::HashMap;

use super::{Elaborator, Entity, Global, Member, Scope, Var};
use crate::diag::{Diagnostic, Result};
use crate::ir::{EntityId, WORLD};
use crate::syntax::ast::{self, Declaration, Name};

fn twice(name: &Name) -> Box<Diagnostic> {
    Diagnostic::at(name.span, format_args!("`{}` is declared twice", name.text)).hint("rename or remove one of the two")
}

fn insert<'a, T>(names: &mut HashMap<&'a str, T>, name: &'a Name, meaning: T) -> Result<()> {
    names.insert(&name.text, meaning).map_or(Ok(()), |_| Err(twice(name)))
}

/// Refuses a name that stands twice in a list.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a Name>) -> Result<()> {
    let mut seen = HashMap::new();
    names.into_iter().try_for_each(|name| if name.text == "_" { Ok(()) } else { insert(&mut seen, name, ()) })
}

/// Refuses a name that could never be told from a literal.
pub fn nameable(name: &Name) -> Result<()> {
    if ["true", "false", "none", "self", "if", "else"].contains(&name.text.as_str()) {
        return Err(
            Diagnostic::at(name.span, format_args!("`{}` cannot be declared", name.text)).hint("choose another name")
        );
    }
    Ok(())
}

impl<'a> Elaborator<'a> {
    /// Enters every name, and gives the properties.
    pub fn declare(&mut self, declarations: &'a [Declaration]) -> Result<Vec<(&'a str, &'a ast::Query)>> {
        self.add_entity("the world");
        self.declare_blocks(declarations)?;
        let mut properties = Vec::new();
        for declaration in declarations {
            let (name, global) = match declaration {
                Declaration::Param(binding) | Declaration::Const(binding) => (
                    &binding.name,
                    Global::Constant { binding, is_param: matches!(declaration, Declaration::Param(_)) },
                ),
                Declaration::Enum(name, values) => {
                    distinct(values)?;
                    self.enums.push((&name.text, values));
                    (name, Global::Enum(self.enums.len() - 1))
                }
                Declaration::Series(name, _) => {
                    self.series += 1;
                    (name, Global::Series(self.series - 1))
                }
                Declaration::Entity(entity) => (&entity.name, Global::Entity(self.declare_entity(entity)?)),
                Declaration::Block(block) => (&block.name, Global::Block),
                Declaration::Instance(instance) => {
                    self.instances.push(instance);
                    (&instance.name, Global::Family(self.instances.len()))
                }
                other => {
                    match other {
                        Declaration::Channel(channel) => {
                            insert(&mut self.channel_ids, &channel.name, self.channels.len())?;
                            self.channels.push(channel);
                        }
                        Declaration::Init(body) => self.inits.push(body),
                        Declaration::Property(name, query) => properties.push((name, query)),
                        Declaration::Member(member) => self.declare_member(WORLD, None, member)?,
                        _ => {}
                    }
                    continue;
                }
            };
            nameable(name)?;
            if self.entities[WORLD].members.contains_key(name.text.as_str()) {
                return Err(twice(name));
            }
            insert(&mut self.globals, name, global)?;
        }
        distinct(properties.iter().map(|(name, _)| *name))?;
        Ok(properties.into_iter().map(|(name, query)| (name.text.as_str(), query)).collect())
    }

    fn add_entity(&mut self, name: &'a str) -> EntityId {
        let this = self.new_local();
        self.entities.push(Entity { name, this, ..Entity::default() });
        self.entities.len() - 1
    }

    fn declare_entity(&mut self, entity: &'a ast::Entity) -> Result<EntityId> {
        let id = self.add_entity(&entity.name.text);
        for parameter in &entity.parameters {
            self.declare_var(id, &parameter.name, Var::Parameter(parameter))?;
        }
        entity.members.iter().try_for_each(|member| self.declare_member(id, None, member))?;
        distinct(self.entities[id].modes.iter().map(|(name, _)| *name))?;
        Ok(id)
    }

    fn declare_value(&mut self, id: EntityId, name: &'a Name, member: Member<'a>) -> Result<()> {
        nameable(name)?;
        if id == WORLD && self.globals.contains_key(name.text.as_str()) {
            return Err(twice(name));
        }
        insert(&mut self.entities[id].members, name, member)
    }

    fn declare_var(&mut self, id: EntityId, name: &'a Name, var: Var<'a>) -> Result<()> {
        self.entities[id].vars.push(var);
        self.declare_value(id, name, Member::Var(self.entities[id].vars.len() - 1))
    }

    fn declare_member(&mut self, id: EntityId, mode: Option<usize>, member: &'a ast::Member) -> Result<()> {
        let entity = &mut self.entities[id];
        match (member, mode) {
            (ast::Member::Flows(flows), _) => entity.flows.extend(flows.iter().map(|flow| (mode, flow))),
            (ast::Member::Trigger(trigger), _) => entity.triggers.push((mode, trigger)),
            (ast::Member::Enter(body), Some(mode)) => {
                if entity.modes[mode].1.replace(body).is_some() {
                    return Err(Diagnostic::at(body.span, "a mode has at most one `enter` block").hint("merge the two"));
                }
            }
            (ast::Member::Enter(body), None) => {
                return Err(Diagnostic::at(body.span, "`enter` belongs in a mode")
                    .hint("to act at birth, use the first mode's `enter`, or `after 0`"));
            }
            (ast::Member::Var(ast::Binding { name, .. }) | ast::Member::Signal(ast::Binding { name, .. }), Some(_))
            | (ast::Member::Function(ast::Function { name, .. }) | ast::Member::Mode(name, _), Some(_)) => {
                return Err(Diagnostic::at(name.span, "a mode holds only flows, triggers and `enter`")
                    .hint("declare this in the entity, outside its modes"));
            }
            (ast::Member::Mode(name, _), None) if id == WORLD => {
                return Err(Diagnostic::at(name.span, "a mode belongs in an entity")
                    .hint("put it inside `entity Name { ... }`"));
            }
            (ast::Member::Mode(name, members), None) => {
                entity.modes.push((name, None));
                let mode = Some(entity.modes.len() - 1);
                members.iter().try_for_each(|member| self.declare_member(id, mode, member))?;
            }
            (ast::Member::Function(function), None) => {
                distinct(function.parameters.iter().map(|parameter| &parameter.name))?;
                insert(&mut entity.functions, &function.name, function)?;
            }
            (ast::Member::Var(binding), None) => match self.held_block(binding) {
                None => self.declare_var(id, &binding.name, Var::Variable(binding))?,
                Some(block) => {
                    let (first, size) = (self.entities[id].vars.len(), self.block_size(block)?);
                    self.grow(size, 0, binding.name.span)?;
                    self.entities[id].vars.resize(first + size, Var::InBlock(binding));
                    self.declare_value(id, &binding.name, Member::Block(first, binding))?;
                }
            },
            (ast::Member::Signal(binding), None) => self.declare_value(id, &binding.name, Member::Signal(binding))?,
        }
        Ok(())
    }

    pub fn set_params(&mut self, params: &'a [(&'a str, ast::Expr)]) -> Result<()> {
        let is_param = |global: &Global| matches!(global, Global::Constant { is_param: true, .. });
        for (name, value) in params {
            let unknown = Diagnostic::unplaced(format_args!("there is no param `{name}` to set"));
            match self.globals.get(name) {
                Some(global) if is_param(global) => {}
                Some(Global::Constant { .. }) => {
                    return Err(unknown.hint(format_args!("`{name}` is a `const`; declare it with `param` instead")));
                }
                _ => {
                    return Err(unknown.suggest(
                        name,
                        self.globals.iter().filter(|(_, global)| is_param(global)).map(|(name, _)| *name),
                    ));
                }
            }
            if self.overrides.insert(name, value).is_some() {
                return Err(
                    Diagnostic::unplaced(format_args!("the param `{name}` is set twice")).hint("give it one value")
                );
            }
        }
        Ok(())
    }

    /// Checks constants, signals, functions and blocks where they stand, so that an unused one cannot hide a mistake.
    pub fn check_definitions(&mut self, declarations: &'a [Declaration]) -> Result<()> {
        for declaration in declarations {
            match declaration {
                Declaration::Param(binding) | Declaration::Const(binding) => _ = self.constant_value(binding)?,
                Declaration::Block(block) => self.check_block(&block.name)?,
                Declaration::Member(member) => self.check_member(WORLD, member)?,
                Declaration::Entity(entity) => {
                    let id = self.entity_type(&entity.name)?;
                    entity.members.iter().try_for_each(|member| self.check_member(id, member))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_member(&mut self, id: EntityId, member: &'a ast::Member) -> Result<()> {
        match member {
            ast::Member::Signal(binding) => self.signal(id, self.this(id, binding.name.span), binding).map(drop),
            ast::Member::Var(var) if self.held_block(var).is_some() => {
                if self.entities[id].functions.contains_key(var.name.text.as_str()) {
                    return Err(twice(&var.name));
                }
                self.held_place(id, self.this(id, var.name.span), 0, var).map(drop)
            }
            ast::Member::Function(function) => {
                let scope = Scope { can_leave: id != WORLD, ..self.scope_of(id, self.this(id, function.name.span)) };
                self.function_body(function, scope, None).map(drop)
            }
            _ => Ok(()),
        }
    }
}
