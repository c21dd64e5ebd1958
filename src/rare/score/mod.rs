//! Derives from a formula and its model how near a state is to the rare outcome.

mod arithmetic;
mod causes;
mod distance;
mod features;
mod leaps;
mod names;
mod need;
mod switches;

use std::ops::Range;

use arithmetic::{apply, constant};
use distance::Deriver;
use names::Names;

use crate::diag::Span;
use crate::ir::{Atom, Binary, Expr, Formula, Kind, Model};
use crate::semantics::plan::Branch;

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
    /// The distances of the conditions that may open another way to the outcome.
    pub switches: Vec<Expr>,
    /// The code that may bring the outcome about without warning. A user who gives a score vouches for it.
    pub leaps: Vec<Branch>,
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

fn is_flowing(model: &Model, part: &Expr) -> bool {
    match part.kind {
        Kind::Field(_, entity, var) => model.entities[entity].flows.iter().any(|flow| flow.var == var),
        _ => matches!(part.kind, Kind::Time),
    }
}

/// Gives the terms of each route, the leaps and the switches.
fn derive(model: &Model, formula: &Formula, atoms: &[Atom], wanted: bool) -> (Vec<Vec<Expr>>, Vec<Branch>, Vec<Expr>) {
    let names = &Names::new(model, atoms);
    let (causes, (pending, incidental, bound, leaps, alternatives)) =
        (&causes::collect(model, names), Default::default());
    let mut deriver =
        Deriver { model, causes, names, pending, incidental, flags: 0, depth: 0, bound, leaps, alternatives };
    let need = deriver.formula(formula, wanted, atoms, 0, true);
    let routes = if is_decided_at_once(formula) { need.routes(true) } else { vec![vec![need.merged()]] };
    // Where alternatives share a route, the nearest hides the others.
    if routes.len() < deriver.alternatives.len() {
        deriver.leaps.append(&mut deriver.alternatives);
    }
    let changes = deriver.changes_of_pace(routes.iter().flatten());
    let (leaps, switches) =
        ([std::mem::take(&mut deriver.leaps), changes].concat(), deriver.switches(routes.iter().flatten(), atoms));
    (routes, leaps, switches)
}

impl Score {
    /// For the outcome that the formula has the `wanted` truth value. The model's own score overrides it.
    pub fn new(model: &Model, formula: &Formula, atoms: &[Atom], wanted: bool) -> Self {
        let (routes, leaps, switches) = match &model.score {
            Some(score) => (vec![vec![apply(Binary::Subtract, constant(0.0), score.clone())]], Vec::new(), Vec::new()),
            None => derive(model, formula, atoms, wanted),
        };
        let mut score =
            Self { routes: Vec::new(), terms: Vec::new(), features: features::features(model), switches, leaps };
        for route in if routes.is_empty() { vec![Vec::new()] } else { routes } {
            let (first, origin) = (score.terms.len(), need::origin(&route));
            let flows = route.iter().any(|term| term.contains(|part| is_flowing(model, part)));
            score.terms.extend(route);
            score.routes.push(Route { terms: first..score.terms.len(), flows, origin });
        }
        score
    }
}
