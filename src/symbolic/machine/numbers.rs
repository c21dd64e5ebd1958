//! Operators on numbers, with their faults. A real is a short list of constants, and is computed case by case.

use super::{Cases, Machine, Value, refusal};
use crate::diag::{Result, Span};
use crate::ir::{Binary, Comparison, Expr, Type, Unary};
use crate::semantics::evaluate_constant;
use crate::symbolic::gates::Bit;
use crate::symbolic::word::Word;

const MAX_CASES: usize = 4096;
/// What folding one operation on reals costs, in operations on bits.
const FOLDING_COST: usize = 50;
/// Beyond this exponent only its parity matters.
const MAX_EXPONENT: usize = 64;

impl Machine<'_> {
    /// Faults unless the word lies in the range.
    pub(super) fn confine(&mut self, word: &Word, low: i128, high: i128) -> Word {
        let within = self.gates.is_within(word, low, high);
        self.forbid(!within);
        word.assuming(low, high)
    }

    fn fit(&mut self, word: &Word) -> Value {
        Value::Int(self.confine(word, i64::MIN.into(), i64::MAX.into()))
    }

    pub(super) fn unary(&mut self, operator: Unary, operand: Value, expr: &Expr) -> Result<Value> {
        let word = match (operator, operand) {
            (_, Value::Truth(bit)) => return Ok(Value::Truth(!bit)),
            (Unary::ToReal, Value::Int(word)) => {
                let values = word.values(MAX_CASES).ok_or_else(|| too_many_cases(expr.span))?;
                let cases: Vec<_> = values.map(|value| (self.gates.is(&word, value), value as f64)).collect();
                self.spend(cases.len())?;
                return Ok(self.gates.gather(cases));
            }
            (Unary::Abs, Value::Int(word)) => self.gates.magnitude(&word),
            (_, Value::Int(word)) => self.gates.subtract(&Word::constant(0), &word),
            (_, real) => {
                let apply = |value| Expr::unary(operator, Expr::real(value, expr.span), expr.ty.clone(), expr.span);
                return self.fold(real.into_cases(), &expr.ty, apply);
            }
        };
        Ok(self.fit(&word))
    }

    pub(super) fn binary(&mut self, operator: Binary, left: Value, right: Value, span: Span) -> Result<Value> {
        let (Value::Int(a), Value::Int(b)) = (&left, &right) else {
            let pairs = self.combinations(vec![left, right], span)?;
            let apply =
                |pair: Vec<_>| Expr::binary(operator, Expr::real(pair[0], span), Expr::real(pair[1], span), span);
            return self.fold(pairs, &Type::Real, apply);
        };
        let exact = match operator {
            Binary::Add => self.gates.add(a, b),
            Binary::Subtract => self.gates.subtract(a, b),
            Binary::Multiply => self.gates.multiply(a, b),
            Binary::Min | Binary::Max => {
                self.note_thresholds(a, b);
                if operator == Binary::Min { self.gates.least(a, b) } else { self.gates.greatest(a, b) }
            }
            Binary::Power => return self.power(a, b, span),
            Binary::Divide | Binary::Quotient | Binary::Remainder => {
                self.note_thresholds(a, b);
                let (by_zero, (quotient, remainder)) = (self.gates.is(b, 0), self.gates.divide(a, b));
                self.forbid(by_zero);
                // The least integer over -1 overflows, whichever result is wanted.
                let quotient = self.fit(&quotient);
                return Ok(if operator == Binary::Remainder { Value::Int(remainder) } else { quotient });
            }
        };
        Ok(self.fit(&exact))
    }

    fn power(&mut self, base: &Word, exponent: &Word, span: Span) -> Result<Value> {
        let exponent = self.confine(exponent, 0, i64::MAX.into());
        if exponent.high > MAX_EXPONENT as i128 {
            return Err(refusal(span, format_args!("an exponent that may be above {MAX_EXPONENT}")));
        }
        let mut power = Word::constant(1);
        for turn in 0..exponent.high {
            let (needed, product) =
                (self.gates.less(&Word::constant(turn), &exponent), self.gates.multiply(&power, base));
            let next = self.gates.select(needed, &product, &power);
            power = self.confine(&next, (-i64::MAX).into(), i64::MAX.into());
            self.spend(1)?;
        }
        Ok(Value::Int(power))
    }

    fn note_thresholds(&mut self, a: &Word, b: &Word) {
        let bounds = [a, b].into_iter().filter_map(Word::known);
        self.thresholds.extend(bounds.flat_map(|bound| [bound - 1, bound, bound + 1]));
    }

    pub(super) fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Result<Bit> {
        let (left, right, negated) = match comparison {
            Comparison::Equal | Comparison::Less => (left, right, false),
            Comparison::NotEqual | Comparison::GreaterEqual => (left, right, true),
            Comparison::Greater => (right, left, false),
            Comparison::LessEqual => (right, left, true),
        };
        let is_equation = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let holds = if let (Value::Real(left), Value::Real(right)) = (&left, &right) {
            self.spend(left.len() * right.len())?;
            left.iter().fold(Bit::FALSE, |holds, &(case, a)| {
                let passing = right.iter().filter(|&&(_, b)| if is_equation { a == b } else { a < b });
                let passes = self.gates.any(passing.map(|(case, _)| *case));
                let both = self.gates.and(case, passes);
                self.gates.or(holds, both)
            })
        } else {
            let (a, b) = (left.into_word(), right.into_word());
            self.note_thresholds(&a, &b);
            if is_equation { self.gates.equal(&a, &b) } else { self.gates.less(&a, &b) }
        };
        Ok(holds.negated_if(negated))
    }

    /// The values that some reals can have together.
    pub(super) fn combinations(&mut self, reals: Vec<Value>, span: Span) -> Result<Cases<Vec<f64>>> {
        let mut combinations = vec![(Bit::TRUE, Vec::new())];
        for cases in reals.into_iter().map(Value::into_cases) {
            self.spend(combinations.len() * cases.len())?;
            let pairs = combinations.iter().flat_map(|known| cases.iter().map(move |case| (known, case)));
            let longer = pairs.filter_map(|((a, values), &(b, value))| {
                let both = self.gates.and(*a, b);
                (both != Bit::FALSE).then(|| (both, [&values[..], &[value]].concat()))
            });
            combinations = longer.collect();
            if combinations.len() > MAX_CASES {
                return Err(too_many_cases(span));
            }
        }
        Ok(combinations)
    }

    /// Computes a constant for each case, as a running model would.
    fn fold<T>(&mut self, cases: Cases<T>, ty: &Type, constant: impl Fn(T) -> Expr) -> Result<Value> {
        self.spend(cases.len() * FOLDING_COST)?;
        let mut results = Vec::new();
        for (case, operands) in cases {
            match evaluate_constant(&constant(operands)) {
                Ok(words) => results.push((case, words[0])),
                Err(_) => self.forbid(case),
            }
        }
        if *ty == Type::Real {
            return Ok(self
                .gates
                .gather(results.into_iter().map(|(case, bits)| (case, f64::from_bits(bits))).collect()));
        }
        let last = Value::filled(ty, results.pop().map_or(0, |(_, bits)| bits));
        Ok(results.into_iter().fold(last, |rest, (case, bits)| self.gates.merge(case, Value::filled(ty, bits), rest)))
    }
}

fn too_many_cases(span: Span) -> Box<crate::diag::Diagnostic> {
    refusal(span, format_args!("a real number that can have more than {MAX_CASES} values"))
        .hint("keep to integers: `div(a, b)` divides them, and `a / b` makes a real")
}
