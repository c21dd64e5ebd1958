//! Refuses what gives a model behaviours that cannot be listed.

use crate::diag::{Diagnostic, Result, Span};
use crate::ir::{Cause, Expr, Kind, Law, Model};
use crate::semantics::evaluate_constant;

fn name(law: Law) -> Option<&'static str> {
    Some(match law {
        Law::Bernoulli | Law::UniformInt | Law::Binomial => return None,
        Law::Uniform => "the continuous draw `uniform`",
        Law::Normal => "the continuous draw `normal`",
        Law::ExponentialRate | Law::ExponentialMean => "the continuous draw `exponential`",
        Law::Lognormal => "the continuous draw `lognormal`",
        Law::Gamma => "the continuous draw `gamma`",
        Law::Weibull => "the continuous draw `weibull`",
        Law::Beta => "the continuous draw `beta`",
        Law::Triangular => "the continuous draw `triangular`",
        Law::Poisson => "the unbounded draw `poisson`",
    })
}

/// The bits of an expression that the params alone decide.
pub fn constant(expr: &Expr) -> Option<u64> {
    expr.variable_part().is_none().then(|| evaluate_constant(expr).ok()).flatten().map(|words| words[0])
}

/// The first draw with endlessly many outcomes, outside the branches that the params switch off.
fn endless_draw(expr: &Expr) -> Option<(Span, &'static str)> {
    match &expr.kind {
        Kind::Draw(law, _) if let Some(what) = name(*law) => Some((expr.span, what)),
        Kind::If(condition, then, otherwise) => {
            let [first, second] = [then, otherwise].map(|branch| endless_draw(branch));
            match first.or(second).and_then(|_| constant(condition)) {
                Some(truth) => {
                    if truth != 0 {
                        first
                    } else {
                        second
                    }
                }
                None => endless_draw(condition).or(first).or(second),
            }
        }
        _ => expr.children().into_iter().find_map(endless_draw),
    }
}

pub fn require_finite(model: &Model) -> Result<()> {
    let mut found: Vec<(Span, String, &str)> = Vec::new();
    for entity in &model.entities {
        for flow in &entity.flows {
            let what = format!("the flow of `{}`", entity.vars[flow.var].name);
            found.push((flow.derivative.span, what, "step a ranged variable with `every`, or use a timer"));
        }
        for trigger in entity
            .triggers
            .iter()
            .filter(|trigger| matches!(&trigger.cause, Cause::Rate(rate) if constant(rate) != Some(0)))
        {
            let hint = "write `every 1 { if bernoulli(p) { ... } }`";
            found.push((trigger.span, "the continuous delay of `rate`".to_owned(), hint));
        }
    }
    let atoms = model.properties.iter().flat_map(|property| &property.atoms).map(|atom| &atom.condition);
    for code in model.code().chain(atoms) {
        let draw = |(span, what): (Span, &str)| {
            (span, what.to_owned(), "draw with `bernoulli`, `uniform_int`, `binomial` or `choose`")
        };
        found.extend(endless_draw(code).map(draw));
        let hint = "use `after` or `every` in the model, and a bound such as `F[0, 5]` in a formula";
        let time = code.find(|part| matches!(part.kind, Kind::Time));
        found.extend(time.map(|time| (time.span, "`time`, which flows without end".to_owned(), hint)));
    }
    match found.into_iter().min_by_key(|(span, ..)| (span.file, span.start)) {
        Some((span, what, hint)) => Err(Diagnostic::at(span, format_args!("exhaustive checking cannot follow {what}"))
            .note(format_args!("`{}` is checked on every behaviour", model.properties[0].name))
            .hint(hint)
            .hint("or ask `P=?` or `P>=`, which sample")),
        None => Ok(()),
    }
}
