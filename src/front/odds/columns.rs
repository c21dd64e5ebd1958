//! The columns of a simulated trace.

use super::expressions::count;
use super::{Elaborator, Member, Scope, Var, pure};
use crate::diag::{Result, Span};
use crate::ir::{
    Atom, ColumnKind, EntityId, Expr, Goal, Heading, Iteration, Kind, Model, Property, Source, Type, Unary, WORLD,
};
use crate::syntax::ast::{self, Declaration};

/// The most columns of one kind that are shown without being asked for.
pub const MOST_BY_DEFAULT: usize = 16;

type Candidate = (String, Expr);

impl<'a> Elaborator<'a> {
    /// The signals, the `shown` expressions, the sizes of changing populations and the instances' modes.
    /// With neither signals nor `shown`, the variables stand in for them.
    pub fn table(
        &mut self,
        declarations: &'a [Declaration],
        model: &Model,
        shown: &'a [(&str, ast::Expr)],
    ) -> Result<Property> {
        let (span, mut signals, mut lone) = (Span::default(), Vec::new(), Vec::new());
        for declaration in declarations {
            match declaration {
                Declaration::Member(ast::Member::Signal(ast::Binding { name, .. })) => signals.push(self.named(name)?),
                Declaration::Instance(ast::Instance { name, family: None, .. }) => lone.push(self.named(name)?),
                _ => {}
            }
        }
        signals.retain(|(_, value)| is_plain(value));
        let mut variables = Vec::new();
        for (text, expr) in shown {
            let value = pure(self.within(Scope::default(), |this| this.expr(expr))?, "a column")?;
            if !is_plain(&value) && self.moded_type(&value).is_none() {
                return Err(self
                    .mismatch(&value, "a number, a condition, an enum or an entity with modes")
                    .hint("pick one item, as in `readings[0]`"));
            }
            variables.push(((*text).to_owned(), value));
        }
        if signals.is_empty() && shown.is_empty() {
            for (name, owner) in [(String::new(), Expr::world(span))].iter().chain(&lone) {
                variables.extend(self.members_of(name, owner, model)?);
            }
            variables.truncate(MOST_BY_DEFAULT);
        }
        lone.retain(|(_, instance)| self.moded_type(instance).is_some());
        lone.truncate(MOST_BY_DEFAULT);

        let (mut headings, mut atoms) = (Vec::<Heading>::new(), Vec::new());
        let groups = [
            (ColumnKind::Signal, signals),
            (ColumnKind::Variable, variables),
            (ColumnKind::Count, self.populations(model)),
            (ColumnKind::Mode, lone),
        ];
        for (kind, (name, value)) in
            groups.into_iter().flat_map(|(kind, group)| group.into_iter().map(move |candidate| (kind, candidate)))
        {
            if headings.iter().all(|heading| heading.name != name) {
                let kind = if self.moded_type(&value).is_some() { ColumnKind::Mode } else { kind };
                let (labels, condition) = self.numbered(value);
                headings.push(Heading { name, kind, labels });
                atoms.push(Atom { condition, bound: Vec::new(), earliest: 0.0 });
            }
        }
        Ok(Property { name: String::new(), goal: Goal::Table(headings), atoms, span })
    }

    fn moded_type(&self, value: &Expr) -> Option<EntityId> {
        if let Type::Entity(id) = value.ty { Some(id).filter(|&id| !self.entities[id].modes.is_empty()) } else { None }
    }

    fn named(&mut self, name: &ast::Name) -> Result<Candidate> {
        let found = self.name(&name.text, name.span)?;
        Ok((name.text.clone(), self.value(found, name.span)?))
    }

    /// An entity's variables and signals, in the order of their declaration.
    fn members_of(&mut self, prefix: &str, owner: &Expr, model: &Model) -> Result<Vec<Candidate>> {
        let Type::Entity(id) = owner.ty else { unreachable!("an instance is an entity") };
        let mut found = Vec::new();
        for (index, (var, declared)) in model.entities[id].vars.iter().zip(&self.entities[id].vars).enumerate() {
            let value = Expr::new(Kind::Field(Box::new(owner.clone()), id, index), var.ty.clone(), owner.span);
            found.extend((!matches!(declared, Var::Parameter(_))).then(|| (var.name.clone(), value)));
        }
        let signal = |member: &Member<'a>| if let Member::Signal(signal) = member { Some(*signal) } else { None };
        let mut signals: Vec<_> = self.entities[id].members.values().filter_map(signal).collect();
        signals.sort_by_key(|signal| signal.name.span.start);
        for signal in signals {
            found.push((signal.name.text.clone(), self.signal(id, owner.clone(), signal)?));
        }
        found.retain(|(_, value)| is_plain(value));
        let qualified = |(name, value)| (if id == WORLD { name } else { format!("{prefix}.{name}") }, value);
        Ok(found.into_iter().map(qualified).collect())
    }

    /// The number of entities of each type that is spawned or dies.
    fn populations(&mut self, model: &Model) -> Vec<Candidate> {
        let changes = |&id: &EntityId| model.comes_or_goes(id);
        let population = |id: EntityId| {
            let iteration = Iteration { item: self.new_local(), source: Source::Entities(id), filter: None };
            (format!("count({})", model.entities[id].name), count(iteration, Span::default()))
        };
        (1..model.entities.len()).filter(changes).map(population).collect()
    }

    /// A value as a real, with the names of 0, 1, 2 and so on if it is no number.
    fn numbered(&mut self, value: Expr) -> (Vec<String>, Expr) {
        let span = value.span;
        let labels: Vec<&str> = match value.ty {
            Type::Real => return (Vec::new(), value),
            Type::Bool => vec!["false", "true"],
            Type::Enum(id) => self.enums[id].1.iter().map(|name| name.text.as_str()).collect(),
            Type::Entity(id) => {
                self.entities[id].modes.iter().map(|(name, _)| name.text.as_str()).chain(["(dead)"]).collect()
            }
            _ => Vec::new(),
        };
        let mut setup = Vec::new();
        let whole = match (value.ty.clone(), self.share(value, &mut setup)) {
            (Type::Entity(id), entity) => {
                (0..labels.len() - 1).rfold(Expr::int(labels.len() as i64 - 1, span), |other, mode| {
                    Expr::either(
                        Expr::new(Kind::Is(Box::new(entity.clone()), id, mode), Type::Bool, span),
                        Expr::int(mode as i64, span),
                        other,
                        span,
                    )
                })
            }
            (_, whole) => whole,
        };
        (
            labels.into_iter().map(str::to_owned).collect(),
            super::after(setup, Expr::unary(Unary::ToReal, whole, Type::Real, span), span),
        )
    }
}

fn is_plain(value: &Expr) -> bool {
    value.ty.is_number() || matches!(value.ty, Type::Bool | Type::Enum(_))
}
