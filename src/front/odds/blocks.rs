//! Function blocks. Their variables become those of the entity that holds them, and each run is written out.
//!
//! An array of blocks becomes one array for each of the block's variables.

use std::collections::HashMap;

use super::declarations::{distinct, nameable};
use super::expressions::offset;
use super::types::array_of;
use super::{Elaborator, Found, MAX_NODES, Scope, after};
use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{self, EntityId, Expr, Kind, LocalId, Source, Type, VarId, WORLD};
use crate::syntax::ast::{self, Call, Declaration, Name};

const MAX_NESTING: usize = 128;

pub type BlockId = usize;

/// A block as it was declared.
pub struct Block<'a> {
    pub declared: &'a ast::Block,
    /// The position of each of its `var`s.
    members: HashMap<&'a str, usize>,
    /// How many plain variables come before each `var`, and then how many there are in all. Empty until laid out.
    offsets: Vec<usize>,
    /// How many levels of blocks it is.
    height: usize,
}

/// A block, or an array of them, in an entity.
#[derive(Clone)]
pub struct Place {
    block: BlockId,
    entity: EntityId,
    owner: Expr,
    /// Whether the code that names it may run and reset it.
    pub is_own: bool,
    first: VarId,
    /// Of the arrays on the way here, outermost first.
    lengths: Vec<usize>,
    /// One for each of `lengths`, if this is a single block.
    indices: Vec<Expr>,
}

/// The block whose code is being elaborated.
#[derive(Clone)]
pub struct Inside {
    place: Place,
    /// How many of its `var`s have a value.
    ready: usize,
}

impl Place {
    /// How many items it has, if it is an array.
    pub fn length(&self) -> Option<usize> {
        self.lengths.get(self.indices.len()).copied()
    }

    /// The plain variable at this offset, which has the type `ty` in one block.
    fn variable(&self, offset: usize, ty: Type, span: Span) -> Result<Expr> {
        let ty = self.lengths.iter().try_rfold(ty, |item, &length| array_of(item, length as i64, span))?;
        let whole = Kind::Field(Box::new(Expr { span, ..self.owner.clone() }), self.entity, self.first + offset);
        Ok(self.indices.iter().fold(Expr::new(whole, ty, span), |array, index| {
            let Type::Array(item, _) = array.ty.clone() else { unreachable!("there is a length for each index") };
            Expr::new(Kind::Index(Box::new(array), Box::new(index.clone())), *item, span)
        }))
    }
}

impl<'a> Elaborator<'a> {
    /// Enters the blocks, before any variable is declared with one.
    pub fn declare_blocks(&mut self, declarations: &'a [Declaration]) -> Result<()> {
        for declaration in declarations {
            let Declaration::Block(declared) = declaration else { continue };
            let vars = || declared.vars.iter().map(|var| &var.name);
            distinct(declared.parameters.iter().map(|parameter| &parameter.name).chain(vars()))?;
            vars().try_for_each(nameable)?;
            let members = vars().enumerate().map(|(position, name)| (name.text.as_str(), position)).collect();
            self.block_ids.insert(&declared.name.text, self.blocks.len());
            self.blocks.push(Block { declared, members, offsets: Vec::new(), height: 1 });
        }
        (0..self.blocks.len()).try_for_each(|block| self.block_size(block).map(drop))
    }

    /// The block that a variable holds, or holds arrays of.
    pub fn held_block(&self, var: &ast::Binding) -> Option<BlockId> {
        let mut ty = var.ty.as_ref()?;
        while let ast::Type::Array(item, _) = ty {
            ty = item;
        }
        if let ast::Type::Named(name) = ty { self.block_ids.get(name.text.as_str()).copied() } else { None }
    }

    /// How many plain variables a block comes to.
    pub fn block_size(&mut self, block: BlockId) -> Result<usize> {
        let Block { declared, ref offsets, .. } = self.blocks[block];
        if let Some(&size) = offsets.last() {
            return Ok(size);
        }
        let (mut offsets, mut height) = (vec![0], 1);
        self.define(&declared.name, Scope::default(), "a block cannot hold itself", |this| {
            for var in &declared.vars {
                let refuse = |what| Err(Diagnostic::at(var.name.span, what).hint("use an array of blocks and a loop"));
                let mut size = 1;
                if let Some(inner) = this.held_block(var) {
                    if this.open.len() < MAX_NESTING {
                        size = this.block_size(inner)?;
                        height = height.max(this.blocks[inner].height + 1);
                    }
                    if height > MAX_NESTING || this.open.len() >= MAX_NESTING {
                        return refuse(format!("blocks are nested more than {MAX_NESTING} deep here"));
                    }
                }
                offsets.push(offsets[offsets.len() - 1] + size);
                if offsets[offsets.len() - 1] > MAX_NODES {
                    return refuse(format!("with this, the block has more than {MAX_NODES} variables"));
                }
            }
            Ok(())
        })?;
        (self.blocks[block].offsets, self.blocks[block].height) = (offsets, height);
        self.block_size(block)
    }

    /// What an entity's variable holds, whose first plain variable is `first`.
    pub fn held_place(&mut self, entity: EntityId, owner: Expr, first: VarId, var: &'a ast::Binding) -> Result<Place> {
        let is_own = entity == WORLD || self.is_this(&owner);
        self.enter(Place { block: 0, entity, owner, is_own, first, lengths: Vec::new(), indices: Vec::new() }, var)
    }

    /// Moves a place on to the block that `var` holds.
    fn enter(&mut self, mut place: Place, var: &'a ast::Binding) -> Result<Place> {
        if let Some(value) = &var.value {
            return Err(Diagnostic::at(value.span, "a block takes no initial value")
                .hint("leave this out: the block's own `var`s give their initial values"));
        }
        let mut ty = var.ty.as_ref();
        while let Some(ast::Type::Array(item, length)) = ty {
            let hint = "an array's length must be a constant";
            let count = self.define(&var.name, Scope::default(), hint, |this| this.constant_int(length))?;
            place.lengths.push(array_of(Type::Bool, count, length.span)?.words());
            ty = Some(item);
        }
        Ok(Place { block: self.held_block(var).expect("the caller found a block"), ..place })
    }

    /// A block that stands nowhere, to check its code and find its types.
    fn specimen(&self, block: BlockId) -> Place {
        let (owner, (lengths, indices)) = (Expr::world(self.blocks[block].declared.name.span), Default::default());
        Place { block, entity: WORLD, owner, is_own: true, first: 0, lengths, indices }
    }

    pub fn check_block(&mut self, name: &Name) -> Result<()> {
        let place = self.specimen(self.block_ids[name.text.as_str()]);
        self.restore(place.clone(), "", name.span)?;
        self.run_body(place, None).map(drop)
    }

    fn start_value(&mut self, place: &Place, position: usize) -> Result<Expr> {
        let var = &self.blocks[place.block].declared.vars[position];
        let scope = Scope { block: Some(Inside { place: place.clone(), ready: position }), ..Scope::default() };
        self.define(&var.name, scope, "start it from a plain value", |this| this.initial_value(var))
    }

    fn var_at(&mut self, place: &Place, position: usize, span: Span) -> Result<Found> {
        let block = &self.blocks[place.block];
        let (var, offset) = (&block.declared.vars[position], block.offsets[position]);
        if self.held_block(var).is_some() {
            return self.enter(Place { first: place.first + offset, ..place.clone() }, var).map(Found::Block);
        }
        let ty = match (self.block_var_types.get(&(place.block, position)), &var.ty) {
            (Some(ty), _) => ty.clone(),
            (None, Some(ty)) => self.named_var_type(&var.name, ty)?,
            (None, None) => self.start_value(&self.specimen(place.block), position)?.ty,
        };
        self.block_var_types.insert((place.block, position), ty.clone());
        self.grow(place.indices.len(), place.indices.len(), span)?;
        place.variable(offset, ty, span).map(Found::Value)
    }

    /// The names of the variables of the block whose code this is, with their positions.
    pub fn own_vars(&self) -> Option<&HashMap<&'a str, usize>> {
        self.scope.block.as_ref().map(|inside| &self.blocks[inside.place.block].members)
    }

    /// A variable of the block whose code this is.
    pub fn own_var(&mut self, name: &str, span: Span) -> Result<Option<Found>> {
        let Some(Inside { place, ready }) = self.scope.block.clone() else { return Ok(None) };
        let block = &self.blocks[place.block];
        match block.members.get(name) {
            Some(&position) if position < ready => self.var_at(&place, position, span).map(Some),
            Some(_) => Err(Diagnostic::at(span, "this variable has no value yet")
                .hint("a block's variables are set in order, so declare it earlier")),
            None if block.declared.parameters.iter().any(|parameter| parameter.name.text == name) => {
                Err(Diagnostic::at(span, "an initial value cannot read a parameter of the block")
                    .hint("a `var` keeps its value from run to run; for a value of one run, use `let`"))
            }
            None => Ok(None),
        }
    }

    fn single(&self, place: &Place, span: Span) -> Result<()> {
        place.length().map_or(Ok(()), |_| {
            Err(Diagnostic::at(span, "this is an array of blocks").hint("pick one with `[i]`, or loop over them"))
        })
    }

    /// `place.name`, where `place` was written at `of`.
    pub fn block_field(&mut self, place: &Place, of: Span, name: &Name, span: Span) -> Result<Found> {
        self.single(place, of)?;
        let Block { declared, members, .. } = &self.blocks[place.block];
        let Some(&position) = members.get(name.text.as_str()) else {
            let refusal =
                Diagnostic::at(name.span, format_args!("`{}` has no variable `{}`", declared.name.text, name.text));
            return Err(match declared.parameters.iter().any(|parameter| parameter.name.text == name.text) {
                true => refusal.hint("a parameter lasts for one run; copy it to a `var` to keep it"),
                false => refusal.suggest(&name.text, members.keys().copied()),
            });
        };
        self.var_at(place, position, span)
    }

    pub fn block_item(&mut self, mut place: Place, index: &'a ast::Expr, span: Span) -> Result<Place> {
        let length = place
            .length()
            .ok_or_else(|| Diagnostic::at(span, "this is one block, not an array of them").hint("leave out `[...]`"))?;
        place.indices.push(offset(self.typed(index, &Type::Int)?, 0, length, span));
        Ok(place)
    }

    /// Makes a place stay the same, whatever the code that uses it changes.
    fn pin(&mut self, place: Place, setup: &mut Vec<Expr>) -> Place {
        let owner = self.share(place.owner, setup);
        Place { owner, indices: place.indices.into_iter().map(|index| self.share(index, setup)).collect(), ..place }
    }

    /// Binds `name` to each item of an array of blocks.
    pub fn block_items(&mut self, place: Place, name: &'a Name, span: Span) -> Result<(Source, LocalId)> {
        let length = place.length().ok_or_else(|| self.not_a_value(&place, span))?;
        let (mut setup, item) = (Vec::new(), self.new_local());
        let (mut place, index) = (self.pin(place, &mut setup), Expr::new(Kind::Local(item), Type::Int, span));
        place.indices.push(index);
        self.alias(&name.text, Found::Block(place));
        Ok((Source::Range(after(setup, Expr::int(0, span), span), Expr::int(length as i64, span)), item))
    }

    pub fn not_a_value(&self, place: &Place, span: Span) -> Box<Diagnostic> {
        let example = self.blocks[place.block].declared.vars.first().map_or("q", |var| &var.name.text);
        let (what, index) = if place.length().is_some() { ("an array of blocks", "[i]") } else { ("a block", "") };
        Diagnostic::at(span, format_args!("this is {what}, not a value"))
            .hint(format_args!("read a variable with `{index}.{example}` after it, or run it with `{index}(...)`"))
    }

    fn check_own(&self, place: &Place, verb: &str, span: Span) -> Result<()> {
        place.is_own.then_some(()).ok_or_else(|| {
            Diagnostic::at(span, format_args!("an entity can {verb} only its own blocks and global ones"))
                .hint("send the other entity a message")
        })
    }

    /// Runs a block once. Only a `statement` can.
    pub fn run(&mut self, place: Place, call: &'a Call, statement: bool, span: Span) -> Result<Expr> {
        self.single(&place, call.name.span)?;
        if !statement {
            return Err(Diagnostic::at(span, "running a block changes it, and gives no value")
                .hint("run it as a statement of a trigger, and read one of its variables here, as in `m.q`"));
        }
        self.check_own(&place, "run", span)?;
        let (declared, mut setup) = (self.blocks[place.block].declared, Vec::new());
        let place = self.pin(place, &mut setup);
        let values = self.shared_arguments(call, &declared.parameters, &mut setup)?;
        setup.push(self.run_body(place, Some(values))?);
        Ok(Expr::block(setup, span))
    }

    fn run_body(&mut self, place: Place, values: Option<Vec<Expr>>) -> Result<Expr> {
        let declared = self.blocks[place.block].declared;
        let block = Some(Inside { place, ready: declared.vars.len() });
        let scope = Scope { block, actor: self.scope.actor, ..Scope::default() };
        self.define(&declared.name, scope, "a block cannot run one of its own kind", |this| {
            this.bind_parameters(&declared.parameters, values)?;
            this.statement(&declared.body)
        })
    }

    pub fn reset(&mut self, target: &'a ast::Expr, span: Span) -> Result<Expr> {
        let place = match self.find(target)? {
            Found::Block(place) => place,
            Found::Value(value) => return Err(self.mismatch(&value, "a block").hint("set a variable with `=`")),
        };
        self.check_own(&place, "reset", span)?;
        let mut setup = Vec::new();
        let place = self.pin(place, &mut setup);
        setup.extend(self.restore(place, "", span)?.into_iter().map(|(_, assignment)| assignment));
        Ok(Expr::block(setup, span))
    }

    /// Each plain variable under a place called `name`, with the assignment of its initial value.
    pub fn restore(&mut self, place: Place, name: &str, span: Span) -> Result<Vec<(ir::Var, Expr)>> {
        let mut found = Vec::new();
        self.restore_into(place.indices.len(), place, name, span, &mut found)?;
        Ok(found)
    }

    /// The indices after the first `picked` take all their values.
    fn restore_into(
        &mut self,
        picked: usize,
        mut place: Place,
        name: &str,
        span: Span,
        found: &mut Vec<(ir::Var, Expr)>,
    ) -> Result<()> {
        self.grow(1, place.lengths.len(), span)?;
        let name = name.to_owned() + &"[]".repeat(place.lengths.len() - place.indices.len());
        while place.length().is_some() {
            place.indices.push(Expr::new(Kind::Local(self.new_local()), Type::Int, span));
        }
        let all = Place { indices: place.indices[..picked].to_vec(), ..place.clone() };
        for (position, var) in self.blocks[place.block].declared.vars.iter().enumerate() {
            let name = format!("{name}.{}", var.name.text);
            if let Found::Block(inner) = self.var_at(&place, position, span)? {
                self.restore_into(picked, inner, &name, span, found)?;
                continue;
            }
            let mut value = self.start_value(&place, position)?;
            let target = all.variable(self.blocks[place.block].offsets[position], value.ty.clone(), span)?;
            for (index, &length) in place.indices.iter().zip(&place.lengths).skip(picked).rev() {
                let Kind::Local(index) = index.kind else { unreachable!("it was made above") };
                let ty = Type::Array(Box::new(value.ty.clone()), length);
                value = Expr::new(Kind::Tabulate(index, Box::new(value)), ty, span);
            }
            found.push((ir::Var { name, ty: target.ty.clone() }, Expr::assign(target, value, span)));
        }
        Ok(())
    }
}
