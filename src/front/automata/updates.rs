//! The updates of a branch.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::form::{self, Network};
use super::values::{self, convert, widened};
use super::variables::scalars;
use super::{Elaborator, Symbol, View};
use crate::diag::{Diagnostic, Result};
use crate::ir::chain::Update;
use crate::ir::{Expr, Kind};

/// Whether an update writes what the guard says is there already.
fn is_idle(Update { target, value }: &Update, guard: &[Expr]) -> bool {
    let pins = |test: &Expr| {
        test.range_test().is_some_and(|(subject, low, high)| {
            subject.variable() == target.variable() && low == high && value.range() == Some((low, low))
        })
    };
    let is_literal = matches!(value.kind, Kind::Int(_));
    target.variable().is_some() && (value.variable() == target.variable() || (is_literal && guard.iter().any(pins)))
}

/// The indices into the variable, and the value.
fn operands(update: &form::Update) -> impl Iterator<Item = &form::Expr> {
    let places = std::iter::successors(Some(&update.target), |place| place.children().first().copied());
    places.filter_map(|place| place.children().get(1).copied()).chain([&update.value])
}

impl<'a> Elaborator<'a> {
    /// Finds the lowest level, and gives a place to each transient variable that an update reads.
    pub fn survey_updates(&mut self, network: &'a Network) -> Result<()> {
        let commands = network.automata.iter().flat_map(|automaton| &automaton.commands);
        let updates = commands.flat_map(|command| &command.branches).flat_map(|branch| &branch.updates);
        self.lowest_level = updates.clone().map(|update| update.level).min().unwrap_or(0);
        let (mut pending, mut seen): (Vec<_>, _) = (updates.flat_map(operands).collect(), HashSet::new());
        while let Some(expr) = pending.pop() {
            pending.extend(expr.children());
            let (form::Kind::Name(name) | form::Kind::Call(name, _)) = &expr.kind else { continue };
            match self.symbols.get(name.as_str()).filter(|_| seen.insert(name)) {
                Some(Symbol::Function(function)) => pending.push(&function.body),
                Some(&Symbol::Variable(variable)) if variable.transient.is_some() => {
                    self.viewing(View::Arrival, |this| this.variable(variable, expr.span))?;
                    self.passes_values = true;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The updates that have an effect, by level.
    pub fn rounds(&mut self, written: &'a [form::Update], guard: &[Expr]) -> Result<BTreeMap<i64, Vec<Update>>> {
        let (mut rounds, mut assigned) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        let view = if self.passes_values { View::Arrival } else { View::State };
        for update in written {
            if let form::Kind::Name(name) = &update.target.kind
                && !assigned.insert((update.level, name))
            {
                return Err(Diagnostic::at(update.target.span, format_args!("`{name}` is assigned twice")));
            }
            let known = if update.level == self.lowest_level { guard } else { &[] };
            for word in self.viewing(view, |this| this.words(update))?.into_iter().filter(|it| !is_idle(it, known)) {
                rounds.entry(update.level).or_default().push(word);
            }
        }
        Ok(rounds)
    }

    /// One update for each word that is written.
    fn words(&mut self, update: &'a form::Update) -> Result<Vec<Update>> {
        let (variable, Some(target)) = self.target(&update.target)? else { return Ok(Vec::new()) };
        self.grow(target.ty.words(), target.span)?;
        let value = convert(self.expr(&update.value)?, &widened(&target.ty))?;
        let value = self.confined(value, &variable.ty)?;
        Ok(scalars(target).into_iter().zip(scalars(value)).map(|(target, value)| Update { target, value }).collect())
    }

    /// The variable that is assigned, and the place in it. A transient one that nothing reads has none.
    fn target(&mut self, target: &'a form::Expr) -> Result<(&'a form::Variable, Option<Expr>)> {
        match &target.kind {
            form::Kind::Name(name) if let Some(&Symbol::Variable(variable)) = self.symbols.get(name.as_str()) => {
                Ok((variable, self.places.get(name.as_str()).map(|&var| self.field(var, target.span))))
            }
            form::Kind::Index(array, index) => {
                let (variable, array) = self.target(array)?;
                Ok((variable, array.map(|array| values::item(&array, self.expr(index)?, target.span)).transpose()?))
            }
            _ => self.expr(target).and(Err(Diagnostic::at(target.span, "only a variable can be assigned"))),
        }
    }
}
