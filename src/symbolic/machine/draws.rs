//! Random draws, as free inputs that can give every outcome with a chance and no other.

use super::{Machine, Value, refusal};
use crate::diag::{Result, Span};
use crate::ir::{Expr, Law};
use crate::semantics::allowed_total;
use crate::symbolic::gates::Bit;
use crate::symbolic::word::Word;

pub struct Draw {
    pub runs: Bit,
    /// As a [`crate::semantics::Script`] lists it.
    pub outcome: Word,
}

/// Which arms have a chance, the `else` last, unless the weights are a fault.
fn open_arms(weights: &[f64], weighted: bool, has_else: bool) -> Option<Vec<bool>> {
    let total: f64 = weights.iter().sum();

    let is_valid = weights.iter().all(|weight| *weight >= 0.0) && allowed_total(weighted, has_else).contains(&total);
    let rest = has_else.then_some(1.0 - total > weights.len() as f64 * f64::EPSILON);
    is_valid.then(|| weights.iter().map(|weight| *weight > 0.0).chain(rest).collect())
}

impl Machine<'_> {
    fn note_draw(&mut self, outcome: Word, outcomes: f64) {
        let runs = self.here(Bit::TRUE);
        self.effects.draws.push(Draw { runs, outcome });
        self.effects.free_bits += outcomes.max(1.0).log2();
    }

    pub(super) fn draw(&mut self, law: Law, arguments: &[Expr], span: Span) -> Result<Value> {
        match law {
            Law::Bernoulli => {
                let [never, always] = self.certainties(&arguments[0])?;
                let free = self.gates.leaf();
                let outcome = self.gates.choice(free, !never, always);
                self.note_draw(Word::flag(outcome), if outcome.constant().is_some() { 1.0 } else { 2.0 });
                Ok(Value::Truth(outcome))
            }
            Law::UniformInt => {
                let (low, high) = (self.word(&arguments[0])?, self.word(&arguments[1])?);
                Ok(self.between(&low, &high))
            }
            Law::Binomial => {
                let tries = self.word(&arguments[0])?;
                let (tries, [never, always]) = (self.confine(&tries, 0, 1 << 53), self.certainties(&arguments[1])?);
                let zero = Word::constant(0);
                let (low, high) = (self.gates.select(always, &tries, &zero), self.gates.select(never, &zero, &tries));
                Ok(self.between(&low, &high))
            }
            _ => Err(refusal(span, "a draw with endlessly many outcomes")
                .hint("draw with `bernoulli`, `uniform_int`, `binomial` or `choose`")),
        }
    }

    /// Whether a probability is 0, and whether it is 1.
    fn certainties(&mut self, probability: &Expr) -> Result<[Bit; 2]> {
        let cases = self.value(probability)?.into_cases();
        let mut whether =
            |test: fn(f64) -> bool| self.gates.any(cases.iter().filter(|case| test(case.1)).map(|case| case.0));
        let [never, always, invalid] =
            [whether(|p| p == 0.0), whether(|p| p == 1.0), whether(|p| !(0.0..=1.0).contains(&p))];
        self.forbid(invalid);
        Ok([never, always])
    }

    fn between(&mut self, low: &Word, high: &Word) -> Value {
        let (empty, most) = (self.gates.less(high, low), high.high.max(low.low));
        self.forbid(empty);
        let (free, valid) = self.gates.free_word(low.low, most);
        let (below, above) = (self.gates.less(&free, low), self.gates.less(high, &free));
        let fits = self.gates.all([valid, !below, !above]);
        let outcome = self.gates.select(fits, &free, low).assuming(low.low, most);
        self.note_draw(outcome.clone(), (most - low.low + 1) as f64);
        Value::Int(self.confine(&outcome, (-i64::MAX).into(), i64::MAX.into()))
    }

    pub(super) fn choose(&mut self, weighted: bool, arms: &[(Expr, Expr)], otherwise: Option<&Expr>) -> Result<Value> {
        let weights = arms.iter().map(|(weight, _)| self.value(weight)).collect::<Result<_>>()?;
        let bodies: Vec<_> = arms.iter().map(|(_, body)| body).chain(otherwise).collect();
        let mut open = vec![Bit::FALSE; bodies.len()];
        for (case, weights) in self.combinations(weights, bodies[0].span)? {
            let Some(chances) = open_arms(&weights, weighted, otherwise.is_some()) else {
                self.forbid(case);
                continue;
            };
            for (open, _) in open.iter_mut().zip(chances).filter(|(_, has_chance)| *has_chance) {
                *open = self.gates.or(*open, case);
            }
        }
        let picked = self.gates.pick(&open);
        let (mut rank, mut passed) = (Word::constant(0), Bit::FALSE);
        for (&open, &picked) in open.iter().zip(&picked) {
            passed = self.gates.or(passed, picked);
            let before = Word::flag(self.gates.and(open, !passed));
            rank = self.gates.add(&rank, &before);
        }
        let possible: Vec<_> = (0..bodies.len()).filter(|&arm| open[arm] != Bit::FALSE).collect();
        self.note_draw(rank, possible.len() as f64);
        let cases: Vec<_> = possible.iter().take(possible.len().saturating_sub(1)).map(|&arm| picked[arm]).collect();
        self.branch(&cases, &mut |machine, case| machine.value(bodies[possible.get(case).copied().unwrap_or(0)]))
    }
}
