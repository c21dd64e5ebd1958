//! Derives from a formula and its model how near a state is to the rare outcome.

mod arithmetic;
mod causes;
mod distance;
mod features;
mod need;

use std::ops::Range;

use arithmetic::{apply, constant};
use distance::Deriver;

use crate::diag::Span;
use crate::ir::{Atom, Binary, Expr, Formula, Kind, Model};

/// One way to the outcome.
pub struct Route {
    /// Its distances, among [`Score::terms`].
    pub terms: Range<usize>,
    /// Whether they change between events.
    pub flows: bool,
    pub origin: Option<Span>,
}

pub struct Score {
    pub routes: Vec<Route>,
    pub terms: Vec<Expr>,
    pub features: Vec<Expr>,
}

/// Whether a trace is decided in the very state that shows the outcome, so that the route which it took is known.
fn is_decided_at_once(formula: &Formula) -> bool {
    let is_timeless = |part: &&Formula| matches!(part, Formula::Atom(_) | Formula::Not(_) | Formula::Or(_));
    match formula {
        Formula::Atom(_) => true,
        Formula::Not(_) | Formula::Or(_) => formula.children().into_iter().all(is_decided_at_once),
        Formula::Until { .. } => formula.parts()[1..].iter().all(is_timeless),
        _ => false,
    }
}

impl Score {
    /// For the outcome that the formula has the `wanted` truth value. The model's own score overrides it.
    pub fn new(model: &Model, formula: &Formula, atoms: &[Atom], wanted: bool) -> Self {
        let routes = if let Some(score) = &model.score {
            vec![vec![apply(Binary::Subtract, constant(0.0), score.clone())]]
        } else {
            let mut deriver = Deriver { model, causes: &causes::collect(model), depth: 0, bound: Vec::new() };
            let need = deriver.formula(formula, wanted, atoms, 0, true);
            if is_decided_at_once(formula) { need.routes(true) } else { vec![vec![need.merged()]] }
        };
        let mut score = Self { routes: Vec::new(), terms: Vec::new(), features: features::features(model) };
        let is_flowing = |part: &Expr| match part.kind {
            Kind::Field(_, entity, var) => model.entities[entity].flows.iter().any(|flow| flow.var == var),
            _ => matches!(part.kind, Kind::Time),
        };
        for route in if routes.is_empty() { vec![Vec::new()] } else { routes } {
            let (first, origin) = (score.terms.len(), need::origin(&route));
            let flows = route.iter().any(|term| term.contains(is_flowing));
            score.terms.extend(route);
            score.routes.push(Route { terms: first..score.terms.len(), flows, origin });
        }
        score
    }
}
