//! Lowers a move: the draws that pick its commands and their branches, and their updates.

use super::ways::Way;
use super::{Marks, is_never_negative, merge};
use crate::exec::{Binary, Operand};
use crate::ir::chain::{Command, SUM_SLACK, Update};
use crate::ir::{self, Expr, Kind, Type, VarId, WORLD};
use crate::semantics::LogKind;
use crate::semantics::compile::Routine;
use crate::semantics::compile::emitter::{Emitter, ONE, ZERO, complaint};
use crate::semantics::compile::flowing::Value;
use crate::semantics::operation::Op;
use crate::semantics::plan::pace;

/// Whether an update under this guard is known to change its variable.
fn surely_changes(Update { target, value }: &Update, guard: &[Expr]) -> bool {
    let is_target = |expr: &Expr| expr.variable().is_some() && expr.variable() == target.variable();
    match &value.kind {
        Kind::Int(new) => {
            let mut tests = guard.iter().filter_map(Expr::range_test);
            tests.any(|(subject, low, high)| is_target(subject) && !(low..=high).contains(new))
        }
        Kind::Binary(ir::Binary::Add | ir::Binary::Subtract, old, step) => {
            is_target(old) && matches!(step.kind, Kind::Int(1..))
        }
        _ => false,
    }
}

impl Emitter<'_> {
    /// Takes a way that has just been weighed.
    pub(super) fn take(&mut self, way: &Way) {
        match way {
            Way::Command { id, of_move } if self.chain().hazards[*of_move].stages.is_empty() => {
                self.command(&self.chain().source.commands[*id], *of_move);
            }
            Way::Command { id, of_move } => self.note_pick(*id, *of_move),
            Way::Move(id, way) => self.whole_move(*id, way),
            Way::Together(ways) => ways.iter().for_each(|way| self.take(way)),
            Way::Choice(tree, list) => {
                let ways = tree.ways();
                let picked = self.pick(*list, ways.len());
                self.dispatch(picked, &ways, |e, way| e.take(way));
            }
            Way::Region(region) => self.call_routine(Routine::Take(*region), ZERO),
        }
    }

    pub fn take_region(&mut self, region: usize) {
        self.take(&self.chain().regions[region].way);
    }

    /// The number of one of a list's ways.
    fn pick(&mut self, list: usize, capacity: usize) -> Operand {
        if capacity <= 1 {
            return ZERO;
        }
        let (count, numbers) = (self.int_at(list, 0), list + 1 + capacity);
        let (first, several) = (self.int_at(numbers, 0), self.lt(ONE, count));
        let picked = self.variable(first);
        self.when(several, |e| {
            let drawn = e.host(Op::Pick, &[(list + 1).into(), count, numbers.into()]);
            e.set(picked, drawn);
        });
        picked.into()
    }

    /// Runs `body` on the item with this index.
    fn dispatch<T>(&mut self, index: Operand, items: &[T], body: impl Fn(&mut Self, &T)) {
        let (labels, end): (Vec<_>, _) = (items.iter().map(|_| self.label()).collect(), self.label());
        let Some((&last, others)) = labels.split_last() else { return };
        self.switch(index, (0..).zip(others.iter().copied()).collect(), last);
        for (item, label) in items.iter().zip(labels) {
            self.place(label);
            body(self, item);
            self.jump(end);
        }
        self.place(end);
    }

    fn whole_move(&mut self, id: usize, way: &Way) {
        let chain = self.chain();
        for (index, earning) in chain.source.earnings.iter().enumerate() {
            earning.by_action.get(&chain.source.moves[id].action).into_iter().for_each(|gain| self.earn(index, gain));
        }
        if chain.hazards[id].stages.is_empty() {
            return self.simultaneously(id, |e| e.take(way));
        }
        self.take(way);
        for &level in &chain.hazards[id].stages {
            self.simultaneously(id, |e| e.stage(id, level));
        }
    }

    /// Leaves a command's branch for the stages of its move.
    fn note_pick(&mut self, id: usize, of_move: usize) {
        let chain = self.chain();
        let (commands, parts) = (&chain.source.commands, &chain.source.moves[of_move].parts);
        let part = parts.iter().position(|part| part.contains(&id)).expect("the command is in its move");
        let earlier = parts[part].iter().take_while(|&&other| other != id).map(|&other| commands[other].branches.len());
        let branch = self.pick_branch(&commands[id]);
        let pick = self.add(branch, earlier.sum::<usize>());
        self.store(chain.picks + part, 0, pick);
    }

    /// Carries out the updates of the picked branches at one level.
    fn stage(&mut self, of_move: usize, level: i64) {
        let chain = self.chain();
        for (index, part) in chain.source.moves[of_move].parts.iter().enumerate() {
            let commands = part.iter().map(|&id| &chain.source.commands[id]);
            let rounds: Vec<_> =
                commands.flat_map(|it| it.branches.iter().map(move |branch| (it, branch.rounds.get(&level)))).collect();
            if rounds.iter().any(|(_, round)| round.is_some()) {
                let picked = self.int_at(chain.picks + index, 0);
                self.dispatch(picked, &rounds, |e, (command, round)| {
                    round.iter().for_each(|round| e.carry_out(command, of_move, round));
                });
            }
        }
    }

    /// Runs updates of a move's commands so that none sees what another writes.
    fn simultaneously(&mut self, id: usize, updates: impl FnOnce(&mut Self)) {
        let chain = self.chain();
        let buffered =
            || chain.hazards[id].buffered.iter().map(|&var| (chain.plan.addresses[var], chain.doubles[&var], var));
        self.begin_round(id);
        buffered().for_each(|(own, copy, var)| self.copy_words(copy, own, self.words_of(var)));
        updates(self);
        buffered().for_each(|(own, copy, var)| self.copy_words(own, copy, self.words_of(var)));
        self.note_writes(buffered().map(|(.., var)| var));
    }

    fn words_of(&self, var: VarId) -> usize {
        self.cx.model.entities[WORLD].vars[var].ty.words()
    }

    pub(super) fn copy_words(&mut self, to: usize, from: usize, words: usize) {
        if words == 1 {
            let word = self.int_at(from, 0);
            self.store(to, 0, word);
        } else {
            self.host(Op::CopyWords, &[to.into(), from.into(), words.into()]);
        }
    }

    fn begin_round(&mut self, of_move: usize) {
        let chain = self.chain();
        if !chain.hazards[of_move].contested.is_empty() {
            self.update(chain.round, 0, Binary::Add, ONE);
        }
    }

    pub(super) fn note_writes(&mut self, vars: impl IntoIterator<Item = VarId>) {
        let mut marks = Marks::new();
        vars.into_iter().for_each(|var| merge(&mut marks, self.chain().marks[var].clone()));
        marks.into_iter().for_each(|(address, bits)| _ = self.update(address, 0, Binary::Or, bits as i64));
    }

    fn command(&mut self, command: &Command, of_move: usize) {
        let picked = self.pick_branch(command);
        self.dispatch(picked, &command.branches, |e, branch| {
            if branch.rounds.is_empty() {
                e.log_round(command, of_move, &[], &[]);
            }
            for (index, round) in branch.rounds.values().enumerate() {
                if index > 0 {
                    e.begin_round(of_move);
                }
                e.carry_out(command, of_move, round);
            }
        });
    }

    fn carry_out(&mut self, command: &Command, of_move: usize, round: &[Update]) {
        let values = self.apply(round, of_move, &command.guard);
        self.log_round(command, of_move, round, &values);
    }

    fn pick_branch(&mut self, command: &Command) -> Operand {
        let branch = self.draw_branch(command);
        self.came_up(command.span, None);
        self.one_came_up(command.span, branch);
        branch
    }

    fn draw_branch(&mut self, Command { branches, span, .. }: &Command) -> Operand {
        let running_total = |total: &mut f64, chance: &Kind| {
            let Kind::Real(chance) = chance else { return None };
            *total += chance;
            Some(total.to_bits())
        };
        let totals: Vec<_> = branches.iter().map(|branch| &branch.chance.kind).scan(0.0, running_total).collect();
        match totals.len() {
            1 if branches.len() == 1 => return ZERO,
            count if count == branches.len() => {
                let table = self.new_table(totals.into_iter().chain(0..count as u64).collect());
                return self.host(Op::Pick, &[table.into(), count.into(), (table + count).into()]);
            }
            _ => {}
        }
        let list = self.scratch(1 + 2 * branches.len());
        let mut listing = self.begin_list(list, branches.len());
        for expr in branches.iter().map(|branch| &branch.chance) {
            let chance = self.value(expr).at;
            if !is_never_negative(expr) {
                let valid = self.le(0.0, chance);
                self.require(valid, complaint(expr.span, "{} is not a probability"), &[chance]);
            }
            self.offer(&mut listing, chance);
        }
        let total = self.end_list(&listing);
        let excess = self.sub(total, 1.0);
        let error = self.abs(excess);
        let valid = self.le(error, SUM_SLACK);
        self.require(valid, complaint(*span, "the probabilities sum to {}, not to 1"), &[total]);
        self.pick(list, branches.len())
    }

    /// Carries out a round of updates, and gives their values.
    fn apply(&mut self, round: &[Update], of_move: usize, guard: &[Expr]) -> Vec<Operand> {
        let (chain, hazards) = (self.chain(), &self.chain().hazards[of_move]);
        let (offsets, values): (Vec<_>, Vec<_>) = round.iter().map(|update| self.prepare(update)).unzip();
        let is_sure =
            round.iter().any(|update| update.variable() < chain.source.state && surely_changes(update, guard));
        let mut stirred = if is_sure { ONE } else { self.int_at(chain.plan.pace, pace::STIRRED) };
        for ((update, offset), &value) in round.iter().zip(offsets).zip(&values) {
            let var = update.variable();
            if hazards.contested.contains(&var) {
                let stamps = chain.doubles[&var] + self.words_of(var);
                let (last, now) = (self.int_at(offset, stamps), self.int_at(chain.round, 0));
                let (again, name) = (self.eq(last, now), &self.cx.model.entities[WORLD].vars[var].name);
                self.forbid(again, complaint(update.target.span, &format!("one move assigns `{name}` twice")), &[]);
                self.store(offset, stamps, now);
            }
            let home = if hazards.buffered.contains(&var) { chain.doubles[&var] } else { chain.plan.addresses[var] };
            if !is_sure && var < chain.source.state {
                let old = self.load(value.class(), offset, home);
                let differs = self.ne(old, value);
                stirred = self.or(stirred, differs);
            }
            self.store(offset, home, value);
        }
        self.store(chain.plan.pace, pace::STIRRED, stirred);
        self.note_writes(round.iter().map(Update::variable).filter(|var| !hazards.buffered.contains(var)));
        values
    }

    /// The offset of an update's target in its variable, and its value.
    pub(super) fn prepare(&mut self, update @ Update { target, value: expr }: &Update) -> (Operand, Operand) {
        let (var, value) = (update.variable(), self.scalar(expr));
        if let (Type::Range(low, high), Some((least, most))) = (&target.ty, expr.range())
            && (least < *low || most > *high)
        {
            let distance = self.sub(value, *low);
            let (outside, name) =
                (self.below(high.wrapping_sub(*low), distance), &self.cx.model.entities[WORLD].vars[var].name);
            let message = format!("`{name}` would be {{}}, which is outside its range [{low}..{high}]");
            self.forbid(outside, complaint(target.span.to(expr.span), &message), &[value]);
        }
        if target.variable().is_some() {
            return (ZERO, value);
        }
        let (address, first) = (self.address(target), self.chain().plan.addresses[var]);
        (self.sub(address, first), value)
    }

    fn log_round(&mut self, command: &Command, of_move: usize, round: &[Update], values: &[Operand]) {
        if !self.cx.journal {
            return;
        }
        let action = self.chain().source.moves[of_move].action.as_deref().unwrap_or_default();
        let vars = &self.cx.model.entities[WORLD].vars;
        let names: Vec<_> = round.iter().map(|update| vars[update.variable()].name.as_str()).collect();
        let targets = if names.is_empty() { String::new() } else { format!(": ({}) = ", names.join(", ")) };
        let values: Vec<_> = round.iter().zip(values).map(|(update, &at)| (&update.target, Value::flat(at))).collect();
        self.become_entity(WORLD, ZERO);
        self.log(LogKind::Fired, &format!("[{action}] {}{targets}", command.automaton), &values, ZERO);
    }
}
