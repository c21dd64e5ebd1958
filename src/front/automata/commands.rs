//! Commands, and the moves that they make up.

use std::collections::{BTreeSet, HashMap};

use super::form::{self, Network};
use super::{Elaborator, values};
use crate::diag::{Diagnostic, Number, Result};
use crate::ir::chain::{Branch, Command, Move, SUM_SLACK};
use crate::ir::{Expr, Kind, Type};

/// The tail of a longer guard is joined into one test, so that derived variables can keep its parts.
const MOST_TESTS: usize = 32;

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

impl<'a> Elaborator<'a> {
    pub fn moves(&mut self, network: &'a Network) -> Result<()> {
        self.survey_updates(network)?;
        let mut parts = HashMap::<_, Vec<usize>>::new();
        for (index, automaton) in network.automata.iter().enumerate() {
            for written in &automaton.commands {
                let part =
                    parts.entry((index, written.action.as_ref().map(|action| action.text.as_str()))).or_default();
                for command in self.commands(written, &automaton.name.text)? {
                    part.push(self.chain.commands.len());
                    self.chain.commands.push(command);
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
            let commands = || each.parts.iter().flatten().map(|&id| &self.chain.commands[id]);
            let branches = || commands().flat_map(|command| &command.branches);
            let levels: BTreeSet<_> = branches().flat_map(|branch| branch.rounds.keys()).collect();
            let size: usize = commands().map(|command| 1 + command.guard.len() + command.updates().count()).sum();
            let span = self.chain.commands[each.parts[0][0]].span;
            self.grow(size + levels.len().saturating_sub(1) * branches().count(), span)?;
            self.chain.moves.push(each);
        }
        Ok(())
    }

    /// What a command comes to: none if it is never enabled, and one for each branch that has a rate of its own.
    fn commands(&mut self, written: &'a form::Command, automaton: &str) -> Result<Vec<Command>> {
        let (span, mut branches) = (written.span, Vec::new());
        let Some(mut guard) = self.conjuncts(&written.guard)? else { return Ok(Vec::new()) };
        if guard.len() > MOST_TESTS {
            let rest = guard.split_off(MOST_TESTS / 2);
            guard.push(self.connected(false, rest, span)?);
        }
        for branch in &written.branches {
            let chance = self.typed(&branch.weight, &Type::Real)?;
            if !values::is_zero(&chance) {
                branches.push(Branch { chance, rounds: self.rounds(&branch.updates, &guard)? });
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
        let command =
            |(rate, branches)| Command { automaton: automaton.to_owned(), guard: guard.clone(), rate, branches, span };
        let commands: Vec<_> = rated.into_iter().filter(|(rate, _)| !values::is_zero(rate)).map(command).collect();
        refuse_deadlock(commands.iter().flat_map(|it| it.guard.iter().chain([&it.rate]).chain(it.effects())))?;
        Ok(commands)
    }
}
