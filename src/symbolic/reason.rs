//! Why there is no verdict, with the places in the model that are to blame.

use crate::diag::{Sources, Span};
use crate::ir::{Binary, Expr, Kind, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Culprit {
    pub span: Span,
    /// What it may do, as the end of a sentence.
    pub deed: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Reason {
    pub text: String,
    pub culprits: Vec<Culprit>,
}

impl Culprit {
    /// An expression, with the way in which it can fault once its operands have their values.
    pub fn of(expr: &Expr) -> Self {
        let deed = match &expr.kind {
            Kind::Narrow(_) => "may leave its range",
            Kind::Offset { .. } => "may be out of bounds",
            Kind::Binary(Binary::Divide | Binary::Quotient | Binary::Remainder, ..) => "may divide by zero or overflow",
            Kind::Binary(Binary::Power, ..) => "may overflow or be undefined",
            Kind::Binary(..) | Kind::Unary(..) | Kind::Aggregate(..) if expr.ty != Type::Real => "may overflow",
            Kind::Draw(..) | Kind::Choose { .. } => "may get an invalid argument",
            Kind::Field(..) | Kind::Index(..) | Kind::Is(..) | Kind::Assign(..) => "may refer to no entity",
            _ => "may fault",
        };
        Self { span: expr.span, deed: Some(deed) }
    }

    fn explain(&self, sources: &Sources) -> String {
        let place = format!("`{}` on {}", sources.quote(self.span), sources.locate(self.span));
        self.deed.map_or_else(|| place.clone(), |deed| format!("{place} {deed}"))
    }
}

impl Reason {
    pub fn explain(&self, sources: &Sources) -> String {
        let culprits: Vec<_> = self.culprits.iter().map(|culprit| culprit.explain(sources)).collect();
        if culprits.is_empty() { self.text.clone() } else { format!("{}: {}", self.text, culprits.join(", ")) }
    }
}

impl<T: Into<String>> From<T> for Reason {
    fn from(text: T) -> Self {
        Self { text: text.into(), culprits: Vec::new() }
    }
}

/// Each once, in the order of the text.
pub fn distinct(culprits: impl IntoIterator<Item = Culprit>) -> Vec<Culprit> {
    let mut culprits = Vec::from_iter(culprits);
    culprits.sort_by_key(|Culprit { span, deed }| (span.file, span.start, span.end, *deed));
    culprits.dedup();
    culprits
}
