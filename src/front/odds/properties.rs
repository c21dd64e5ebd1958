//! Properties: what they ask.

use super::expressions::comparison;
use super::formulas::Atoms;
use super::{Elaborator, Scope};
use crate::diag::{Diagnostic, Number, Result};
use crate::front::threshold::requirement;
use crate::ir::{Expr, Goal, Logic, Measure, Model, Property, Summary, Type};
use crate::stats::{Question, Statistic};
use crate::syntax::ast::{self, Operator};

impl<'a> Elaborator<'a> {
    pub fn property(&mut self, name: &str, query: &'a ast::Query, model: &Model) -> Result<Property> {
        self.within(Scope::default(), |this| {
            let mut atoms = Atoms::new(model);
            let goal = match &query.question {
                ast::Question::Probability(bound) => {
                    Goal::Probability(this.question(bound.as_ref())?, this.formula(&query.body, &mut atoms)?)
                }
                ast::Question::Proof { branching } => Goal::Proof(this.claim(
                    if *branching { Logic::Ctl } else { Logic::Ltl },
                    &query.body,
                    &mut atoms,
                )?),
                ast::Question::Measure { quantile, measure, times } => Goal::Measure(
                    this.statistic(quantile.as_ref())?,
                    this.measure(measure, times, &query.body, &mut atoms)?,
                ),
            };
            Ok(Property { name: name.to_owned(), goal, atoms: atoms.all, span: query.span })
        })
    }

    fn statistic(&mut self, quantile: Option<&'a ast::Expr>) -> Result<Statistic> {
        let Some(written) = quantile else { return Ok(Statistic::Mean) };
        match self.constant_real(written)? {
            level if level > 0.0 && level < 1.0 => Ok(Statistic::Quantile(level)),
            _ => Err(Diagnostic::at(written.span, "a quantile's level lies strictly between 0 and 1")
                .hint("write the 95th percentile as `Q(0.95)`")),
        }
    }

    /// A number to measure or record. A condition counts as 0 or 1.
    pub fn quantity(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let (value, span) = (self.expr(expr)?, expr.span);
        if value.ty == Type::Bool {
            Ok(Expr::either(value, Expr::real(1.0, span), Expr::real(0.0, span), span))
        } else {
            self.convert(value, &Type::Real)
        }
    }

    fn measure(
        &mut self,
        name: &ast::Name,
        times: &'a [ast::Expr],
        body: &'a ast::Expr,
        atoms: &mut Atoms,
    ) -> Result<Measure> {
        let summary = match (name.text.as_str(), &body.kind) {
            ("at", _) => Summary::Last,
            ("max", _) => Summary::Max,
            ("min", _) => Summary::Min,
            ("integral", _) => Summary::Integral,
            ("average", _) => Summary::Average,
            ("each", ast::Kind::Name(wanted)) => {
                Summary::Each(self.records.iter().position(|name| name == wanted).ok_or_else(|| {
                    Diagnostic::at(body.span, format_args!("nothing is recorded as `{wanted}`"))
                        .suggest(wanted, self.records.iter().map(String::as_str))
                        .hint(format_args!("log an observation with `record {wanted}(value)`"))
                })?)
            }
            ("each", _) => {
                return Err(Diagnostic::at(body.span, "`each` takes the name of a `record`")
                    .hint("write `record wait(...)` in a block, and `each[0, 100] wait` here"));
            }
            (other, _) => {
                return Err(Diagnostic::at(name.span, format_args!("there is no measure `{other}`"))
                    .suggest(other, ["at", "max", "min", "integral", "average", "each"]));
            }
        };
        let (from, to) = match (times, summary == Summary::Last) {
            ([time], true) => self.interval(time, time, false)?,
            ([from, to], false) => self.interval(from, to, false)?,
            _ => {
                return Err(Diagnostic::at(name.span, "this measure has the wrong number of times")
                    .hint("`at` takes `[t]`, and the others `[from, to]`"));
            }
        };
        if summary == Summary::Average && from == to {
            return Err(
                Diagnostic::at(name.span, "there is no time to average over").hint("read one instant with `at[t]`")
            );
        } else if !matches!(summary, Summary::Each(_)) {
            atoms.earliest = from;
            atoms.add(self.quantity(body)?)?;
        }
        Ok(Measure { summary, from, to })
    }

    fn question(&mut self, bound: Option<&'a (Operator, ast::Expr)>) -> Result<Question> {
        let Some((operator, written)) = bound else { return Ok(Question::Estimate) };
        let comparison = comparison(*operator).expect("the parser takes only a comparison");
        requirement(comparison, self.constant_real(written)?, written.span)
    }

    /// The ends of a time bound. If it may be `endless`, the second can be infinite.
    pub fn interval(&mut self, from: &'a ast::Expr, to: &'a ast::Expr, endless: bool) -> Result<(f64, f64)> {
        let (start, end) = (self.constant_real(from)? + 0.0, self.constant_real(to)? + 0.0);
        // `[0.1 + 0.2, 0.3]` is one instant.
        if start >= 0.0
            && start <= end * (1.0 + 4.0 * f64::EPSILON)
            && start <= 1e300
            && (end <= 1e300 || endless && end == f64::INFINITY)
        {
            return Ok((start.min(end), end));
        }
        Err(Diagnostic::at(
            from.span.to(to.span),
            format_args!("[{}, {}] is not a time bound", Number(start), Number(end)),
        )
        .hint("both ends must be finite, with 0 <= from <= to"))
    }
}
