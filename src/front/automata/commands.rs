//! Commands, and the moves that they make up.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::form::{self, Network};
use super::values::{self, convert, widened};
use super::variables::scalars;
use super::{Elaborator, Symbol};
use crate::diag::{Diagnostic, Number, Result};
use crate::ir::chain::{Branch, Command, Move, SUM_SLACK, Update};
use crate::ir::{Expr, Kind, Type};

/// A command, and the levels at which its updates happen.
type Leveled = (Command, BTreeSet<i64>);

/// The weights, if all are constants.
fn constant_weights(branches: &[Branch]) -> Result<Option<Vec<f64>>> {
    let weight = |Branch { chance, .. }: &Branch| match chance.kind {
        Kind::Real(weight) if (0.0..f64::INFINITY).contains(&weight) => Ok(Some(weight)),
        Kind::Real(weight) => {
            Err(Diagnostic::at(chance.span, format_args!("{} is neither a probability nor a rate", Number(weight))))
        }
        _ => Ok(None),
    };
    Ok(branches.iter().map(weight).collect::<Result<Vec<_>>>()?.into_iter().collect())
}

pub fn refuse_deadlock<'a>(mut code: impl Iterator<Item = &'a Expr>) -> Result<()> {
    let found = code.find_map(|expr| expr.find(|part| matches!(part.kind, Kind::Deadlock)));
    found.map_or(Ok(()), |atom| Err(Diagnostic::at(atom.span, "only a formula can ask whether a state is a deadlock")))
}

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

impl<'a> Elaborator<'a> {
    pub fn moves(&mut self, network: &'a Network) -> Result<()> {
        let (mut parts, mut levels) = (HashMap::<_, Vec<usize>>::new(), Vec::new());
        for (index, automaton) in network.automata.iter().enumerate() {
            for written in &automaton.commands {
                let part =
                    parts.entry((index, written.action.as_ref().map(|action| action.text.as_str()))).or_default();
                for (command, own) in self.commands(written, &automaton.name.text)? {
                    part.push(self.chain.commands.len());
                    self.chain.commands.push(command);
                    levels.push(own);
                }
            }
        }
        let part = |key| parts.get(&key).cloned().unwrap_or_default();
        let alone = (0..network.automata.len()).map(|index| Move { action: None, parts: vec![part((index, None))] });
        let together = network.syncs.iter().map(|sync| Move {
            action: sync.action.clone(),
            parts: sync.parts.iter().map(|(automaton, action)| part((*automaton, Some(action.as_str())))).collect(),
        });
        for each in alone.chain(together).filter(|each| each.parts.iter().all(|part| !part.is_empty())) {
            let mut level = None;
            for &id in each.parts.iter().flatten() {
                let command = &self.chain.commands[id];
                let (size, span) = (1 + command.guard.len() + command.updates().count(), command.span);
                if each.parts.len() > 1 && levels[id].iter().any(|own| *level.get_or_insert(own) != own) {
                    let message = "assignments with different indices in one synchronisation are not supported";
                    return Err(Diagnostic::at(span, message));
                }
                self.grow(size, span)?;
            }
            self.chain.moves.push(each);
        }
        Ok(())
    }

    /// What a command comes to: none if it is never enabled, and one for each branch that has a rate of its own.
    fn commands(&mut self, written: &'a form::Command, automaton: &str) -> Result<Vec<Leveled>> {
        let (span, mut levels, mut branches) = (written.span, BTreeSet::new(), Vec::new());
        let Some(guard) = self.conjuncts(&written.guard)? else { return Ok(Vec::new()) };
        for branch in &written.branches {
            let chance = self.typed(&branch.weight, &Type::Real)?;
            if !values::is_zero(&chance) {
                let rounds = self.rounds(&branch.updates, &guard);
                self.passed.clear();
                let (own, rounds): (Vec<_>, _) = rounds?.into_iter().unzip();
                levels.extend(own);
                branches.push(Branch { chance, rounds });
            }
        }
        let (weights, one) = (constant_weights(&branches)?, Expr::real(1.0, span));
        let total = weights.as_ref().map(|weights| weights.iter().sum::<f64>() + 0.0);
        let rated: Vec<(Expr, Vec<Branch>)> = match (&written.rate, total.zip(weights)) {
            (None, Some((total, weights))) if self.chain.continuous => {
                branches.iter_mut().zip(weights).for_each(|(branch, it)| branch.chance.kind = Kind::Real(it / total));
                vec![(Expr::real(total, span), branches)]
            }
            (None, None) if self.chain.continuous => {
                self.grow(branches.len().saturating_mul(guard.iter().map(Expr::size).sum()), span)?;
                let alone = |Branch { chance, rounds }| (chance, vec![Branch { chance: one.clone(), rounds }]);
                branches.into_iter().map(alone).collect()
            }
            (_, Some((total, _))) if (total - 1.0).abs() > SUM_SLACK => {
                return Err(Diagnostic::at(span, format_args!("the probabilities sum to {}, not to 1", Number(total)))
                    .hint("write the last as 1 less the others, and thirds as `1/3`"));
            }
            (rate, _) => vec![(rate.as_ref().map_or(Ok(one), |rate| self.typed(rate, &Type::Real))?, branches)],
        };
        let command = |(rate, branches)| {
            (Command { automaton: automaton.to_owned(), guard: guard.clone(), rate, branches, span }, levels.clone())
        };
        let commands: Vec<_> = rated.into_iter().filter(|(rate, _)| !values::is_zero(rate)).map(command).collect();
        refuse_deadlock(commands.iter().flat_map(|(it, _)| it.guard.iter().chain([&it.rate]).chain(it.effects())))?;
        Ok(commands)
    }

    /// The updates that have an effect, by level.
    fn rounds(&mut self, written: &'a [form::Update], guard: &[Expr]) -> Result<Vec<(i64, Vec<Update>)>> {
        let (mut levels, mut rounds) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        written.iter().for_each(|update| levels.entry(update.level).or_default().push(update));
        for (level, written) in levels {
            let (mut round, mut assigned, mut transients) = (Vec::new(), BTreeSet::new(), Vec::new());
            for update in written {
                let (variable, target) = self.target(&update.target)?;
                let name = variable.name.text.as_str();
                if matches!(update.target.kind, form::Kind::Name(_)) && !assigned.insert(name) {
                    return Err(Diagnostic::at(update.target.span, format_args!("`{name}` is assigned twice")));
                }
                transients.extend(variable.transient.as_ref().map(|_| name));
                let Some(target) = target else { continue };
                self.grow(target.ty.words(), target.span)?;
                let value = convert(self.expr(&update.value)?, &widened(&target.ty))?;
                round.extend(
                    scalars(target).into_iter().zip(scalars(value)).map(|(target, value)| Update { target, value }),
                );
            }
            self.passed.extend(transients);
            round.retain(|update| !is_idle(update, if rounds.is_empty() { guard } else { &[] }));
            rounds.extend((!round.is_empty()).then_some((level, round)));
        }
        Ok(rounds)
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
