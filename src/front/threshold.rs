//! A threshold on a probability, in any format.

use crate::diag::{Diagnostic, Number, Result, Span};
use crate::ir::Comparison;
use crate::stats::Question;

pub fn requirement(comparison: Comparison, threshold: f64, span: Span) -> Result<Question> {
    let refuse = |message: &str, hint: &str| Err(Diagnostic::at(span, message).hint(hint));
    match comparison {
        _ if !(0.0..=1.0).contains(&threshold) => {
            refuse(&format!("{} is not a probability", Number(threshold)), "write 95% as 0.95")
        }
        Comparison::Greater | Comparison::Less if threshold == 0.0 || threshold == 1.0 => refuse(
            "a strict bound at 0 or 1 is not supported",
            "ask `P<=0` or `P>=1`: one trace to the contrary violates it",
        ),
        // Sampling cannot tell a strict bound from the other kind.
        Comparison::GreaterEqual | Comparison::Greater => Ok(Question::AtLeast(threshold)),
        Comparison::LessEqual | Comparison::Less => Ok(Question::AtMost(threshold)),
        _ => refuse("sampling cannot show that a probability equals a number", "ask `P=?`, `P>=` or `P<=`"),
    }
}
