//! Bounds on all the values that a chain's variables can still take, for futures that are too many to search.

use std::collections::BTreeSet;

use crate::ir::chain::{Command, Update};
use crate::ir::{Binary, Expr, Kind, Unary};
use crate::semantics::plan::ChainPlan;

/// After this many passes over the commands, a bound that still moves goes straight to the end of its type.
const EXACT_PASSES: usize = 3;
/// How many derived variables deep a condition is followed.
const DEEPEST: usize = 3;

pub struct Hulls<'a> {
    plan: &'a ChainPlan,
    /// The least and the greatest value of each variable of the state. That of a real or an array is all or nothing.
    ranges: Vec<(i64, i64)>,
}

impl<'a> Hulls<'a> {
    /// Gives up after looking at `effort` commands.
    pub fn new(plan: &'a ChainPlan, memory: &[u64], mut effort: usize) -> Option<Self> {
        let (chain, mut ranges) = (&plan.source, Vec::new());
        let pass: usize = chain.moves.iter().flat_map(|each| &each.parts).map(Vec::len).take(effort + 1).sum();
        // Going through the IR is far slower than a step.
        effort = effort.checked_sub(8 * pass)?;
        ranges.extend(plan.addresses[..chain.state].iter().map(|&at| (memory[at] as i64, memory[at] as i64)));
        let mut hulls = Self { plan, ranges };
        for passes in 0.. {
            let before = hulls.ranges.clone();
            for parts in chain.moves.iter().map(|each| &each.parts) {
                let possible = |part: &Vec<usize>| {
                    let commands = part.iter().map(|&id| &chain.commands[id]);
                    let is_possible = |it: &&Command| it.guard.iter().all(|test| hulls.truth(test, 0) != Some(false));
                    Some(commands.filter(is_possible).collect::<Vec<_>>()).filter(|commands| !commands.is_empty())
                };
                let commands = parts.iter().map(possible).collect::<Option<Vec<_>>>().unwrap_or_default().concat();
                let updates = commands.into_iter().flat_map(Command::updates);
                updates.for_each(|update| hulls.admit(update, passes >= EXACT_PASSES));
            }
            if hulls.ranges == before {
                break;
            }
            effort = effort.checked_sub(8 * pass)?;
        }
        Some(hulls)
    }

    fn admit(&mut self, update @ Update { target, value }: &Update, widely: bool) {
        let var = update.variable();
        let Some(&(low, high)) = self.ranges.get(var) else { return };
        let Some((least, most)) = target.variable().and(target.range()) else {
            self.ranges[var] = (i64::MIN, i64::MAX);
            return;
        };
        let (from, to) = match &value.kind {
            Kind::Binary(operator @ (Binary::Add | Binary::Subtract), left, right)
                if let (true, Some((0.., _))) = (left.variable() == Some(var), right.range()) =>
            {
                if *operator == Binary::Add { (low, most) } else { (least, high) }
            }
            _ => value.range().unwrap_or((least, most)),
        };
        let (from, to) = if widely {
            (if from < low { least } else { low }, if to > high { most } else { high })
        } else {
            (from, to)
        };
        self.ranges[var] = (low.min(from.max(least)), high.max(to.min(most)));
    }

    /// The value that a condition has in every state to come, if that can be told.
    fn truth(&self, condition: &Expr, depth: usize) -> Option<bool> {
        match &condition.kind {
            Kind::Int(value) => Some(*value != 0),
            Kind::Unary(Unary::Not, inner) => self.truth(inner, depth).map(|truth| !truth),
            Kind::If(test, then, otherwise) => match self.truth(test, depth) {
                Some(truth) => self.truth(if truth { then } else { otherwise }, depth),
                None => self.truth(then, depth).filter(|&truth| self.truth(otherwise, depth) == Some(truth)),
            },
            Kind::Field(_, _, var) if let Some(inner) = self.plan.source.derived.get(var) => {
                (depth < DEEPEST).then(|| self.truth(inner, depth + 1))?
            }
            _ => {
                let (subject, least, most) = condition.range_test()?;
                let &(low, high) = self.ranges.get(subject.variable()?)?;
                let inside = least <= low && high <= most;
                (inside || high < least || most < low).then_some(inside)
            }
        }
    }

    /// Whether all that a property reads keeps its value.
    pub fn fix(&self, property: usize) -> bool {
        let is_fixed = |atom: &Expr| {
            let mut reads = BTreeSet::new();
            self.plan.source.gather_reads(atom, &mut reads);
            let mut ranges = reads.into_iter().filter_map(|var| self.ranges.get(var));
            let is_frozen =
                ranges.all(|(low, high)| low == high) && !atom.contains(|it| matches!(it.kind, Kind::Deadlock));
            is_frozen || (atom.range().is_some() && self.truth(atom, 0).is_some())
        };
        self.plan.sums[property].is_empty() && self.plan.atoms[property].iter().all(is_fixed)
    }
}
