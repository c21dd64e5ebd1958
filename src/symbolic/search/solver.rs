//! A SAT solver that is asked about gates. Each is turned into clauses when it is first needed.

use std::cell::Cell;

use batsat::{Callbacks, ClauseKind, Lit, SolverInterface, SolverOpts, lbool};

use crate::symbolic::gates::{Bit, Gates};

const DECISIONS_PER_POLL: u64 = 256;
/// The conflicts that a question may take if a wrong "perhaps" only costs precision.
const QUICK_CONFLICTS: u64 = 2000;

/// The solver ran out of patience, or was told to stop.
pub struct Stopped;

struct Supervisor<'a> {
    go_on: &'a dyn Fn() -> bool,
    conflicts_left: u64,
    decisions: Cell<u64>,
    stopped: Cell<bool>,
}

impl Callbacks for Supervisor<'_> {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        self.conflicts_left = self.conflicts_left.saturating_sub(u64::from(matches!(kind, ClauseKind::Learnt)));
    }

    fn stop(&self) -> bool {
        let decisions = self.decisions.replace(self.decisions.get() + 1);
        if decisions.is_multiple_of(DECISIONS_PER_POLL) && !(self.go_on)() {
            self.stopped.set(true);
        }
        self.stopped.get() || self.conflicts_left == 0
    }
}

pub struct Solver<'a> {
    inner: batsat::Solver<Supervisor<'a>>,
    /// By node.
    literals: Vec<Option<Lit>>,
    clause: Vec<Lit>,
    /// The most conflicts for one question.
    patience: u64,
    /// Each answer costs at least a look at each variable.
    looks: u64,
}

impl<'a> Solver<'a> {
    pub fn new(patience: u64, go_on: &'a dyn Fn() -> bool) -> Self {
        let supervisor = Supervisor { go_on, conflicts_left: 0, decisions: Cell::new(0), stopped: Cell::new(false) };
        let mut inner = batsat::Solver::new(SolverOpts::default(), supervisor);
        let zero = Lit::new(inner.new_var_default(), true);
        inner.add_clause_reuse(&mut vec![!zero]);
        Self { inner, literals: vec![Some(zero)], clause: Vec::new(), patience, looks: 0 }
    }

    /// A measure of the time spent, which is the same in every run.
    pub fn work(&self) -> u64 {
        self.inner.num_propagations() + self.looks
    }

    fn known(&self, bit: Bit) -> Option<Lit> {
        self.literals
            .get(bit.node())
            .copied()
            .flatten()
            .map(|literal| if bit.is_negated() { !literal } else { literal })
    }

    fn add<const N: usize>(&mut self, clause: [Lit; N]) {
        self.clause.clear();
        self.clause.extend(clause);
        self.inner.add_clause_reuse(&mut self.clause);
    }

    fn literal(&mut self, gates: &Gates, bit: Bit) -> Lit {
        let mut pending = Vec::new();
        loop {
            let node = match (pending.last(), self.known(bit)) {
                (_, Some(literal)) => return literal,
                (last, None) => last.copied().unwrap_or(bit.node()),
            };
            let choice = gates.as_choice(node);
            let operands = choice.or(gates.operands(node).map(|[a, b]| [a, b, b]));
            if let Some(missing) = operands.iter().flatten().find(|operand| self.known(**operand).is_none()) {
                pending.push(missing.node());
                continue;
            }
            pending.pop();
            let out = Lit::new(self.inner.new_var_default(), true);
            self.literals.resize(self.literals.len().max(node + 1), None);
            self.literals[node] = Some(out);
            match operands.map(|operands| operands.map(|operand| self.known(operand).unwrap_or(out))) {
                Some([condition, then, otherwise]) if choice.is_some() => {
                    for (side, value) in [(condition, then), (!condition, otherwise)] {
                        self.add([!side, !value, out]);
                        self.add([!side, value, !out]);
                    }
                }
                Some([a, b, _]) => {
                    self.add([!out, a]);
                    self.add([!out, b]);
                    self.add([out, !a, !b]);
                }
                None => {}
            }
        }
    }

    /// Requires from now on that one of the bits holds.
    pub fn require_any(&mut self, gates: &Gates, bits: impl IntoIterator<Item = Bit>) {
        let mut clause = bits.into_iter().map(|bit| self.literal(gates, bit)).collect();
        self.inner.add_clause_reuse(&mut clause);
    }

    /// Whether these bits can all hold.
    pub fn solve(&mut self, gates: &Gates, bits: impl IntoIterator<Item = Bit>) -> Result<bool, Stopped> {
        let assumptions: Vec<_> = bits.into_iter().map(|bit| self.literal(gates, bit)).collect();
        self.inner.cb_mut().conflicts_left = self.patience;
        self.looks += 16 + u64::from(self.inner.num_vars()) / 16;
        let answer = self.inner.solve_limited(&assumptions);
        if answer == lbool::UNDEF { Err(Stopped) } else { Ok(answer == lbool::TRUE) }
    }

    /// A bit's value in the last solution. A leaf that the solver was never asked about is false.
    pub fn value(&self, bit: Bit) -> bool {
        self.known(bit).map_or(bit.is_negated(), |literal| self.inner.value_lit(literal) == lbool::TRUE)
    }

    /// The value of every node in the last solution.
    pub fn values(&self, gates: &Gates) -> Vec<bool> {
        let mut values: Vec<_> = (0..gates.len()).map(|node| self.value(Bit::of(node))).collect();
        gates.evaluate(&mut values);
        values
    }

    /// Whether the last refusal rests on this one of its bits.
    pub fn blames(&self, bit: Bit) -> bool {
        self.known(bit).is_some_and(|literal| self.inner.unsat_core().contains(&!literal))
    }
}

/// For each bit: false if it surely cannot hold together with `given`, whatever the leaves are.
pub fn possible(gates: &Gates, given: Bit, bits: &[Bit]) -> Vec<bool> {
    let (mut solver, mut found) = (Solver::new(QUICK_CONFLICTS, &|| true), vec![false; bits.len()]);
    for (index, &bit) in bits.iter().enumerate() {
        if found[index] || bit == Bit::FALSE {
            continue;
        }
        match solver.solve(gates, [given, bit]) {
            Ok(true) => {
                let values = solver.values(gates);
                found.iter_mut().zip(bits).for_each(|(found, bit)| *found |= bit.value(&values));
            }
            answer => found[index] = answer.is_err(),
        }
    }
    found
}
