//! What the pilot has learnt of how to read a state.

use serde::{Deserialize, Serialize};

use super::{Probe, Route};

/// The weight of a distance that most plain traces bring to 0, against 1 for the others.
const COMMON: f64 = 1.0 / 16.0;

/// A switch is rare if it holds in no more probes than this. So many of those get a route, with this weight.
const RARE: usize = 1;
const MOST_DETOURS: usize = 6;
const DETOUR: f64 = 2.0;

/// A route on which a rare switch comes to hold. Its distance is that of the switch, plus that of the nearest route once
/// the switch has held. Before that, what is gained on the other routes is a waste of luck.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detour {
    pub switch: usize,
    pub weight: f64,
}

/// A sum of features, each with its factor. The last feature is the plain distance, for which an empty sum stands.
pub type Blend = Vec<(usize, f64)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Guide {
    /// Makes the terms of a distance comparable.
    weights: Vec<f64>,
    /// The routes, those with the most to overcome first.
    precedence: Vec<usize>,
    /// These are numbered after the score's own routes.
    pub detours: Vec<Detour>,
    /// The distance that the nearest route has at most in plain traces.
    pub extent: f64,
    /// By route: what the pilot has learnt to use in place of its plain distance, if anything.
    pub blends: Vec<Blend>,
}

impl Guide {
    pub fn new(routes: &[Route], probes: &[Probe]) -> Self {
        let [terms, switches] = [0, 1].map(|group| {
            let join = |(size, met): (f64, usize), (own, is_met)| (size.max(own), met + usize::from(is_met));
            let all = |at: usize| probes.iter().map(|probe| probe[group][at]).fold((0.0, 0), join);
            Vec::from_iter((0..probes[0][group].len()).map(all))
        });
        let size = |term: usize| terms[term].0;
        let weight = |term: usize| {
            let is_common = 2 * terms[term].1 > probes.len();
            (if is_common { COMMON } else { 1.0 }) / Some(size(term)).filter(|size| size.is_normal()).unwrap_or(1.0)
        };
        let extent = |route: usize| routes[route].terms.clone().map(size).sum::<f64>();
        let mut precedence: Vec<_> = (0..routes.len()).collect();
        precedence.sort_by(|&a, &b| extent(b).total_cmp(&extent(a)));
        let rare = switches.iter().enumerate().filter(|(_, (size, met))| size.is_normal() && *met <= RARE);
        let detours = rare.map(|(switch, (size, _))| Detour { switch, weight: DETOUR / size }).take(MOST_DETOURS);
        let (weights, detours) = ((0..terms.len()).map(weight).collect(), Vec::from_iter(detours));
        let farthest = |route: &Route| route.terms.clone().map(|term| weight(term) * size(term)).sum();
        let extent = routes.iter().map(farthest).fold(f64::INFINITY, f64::min);
        Self { weights, precedence, extent, blends: vec![Vec::new(); routes.len() + detours.len()], detours }
    }

    /// A term that has no value is as far as it gets in a plain trace, if others can still guide.
    pub fn distance(&self, route: &Route, terms: &[f64]) -> f64 {
        let unknown = if route.terms.len() > 1 { 1.0 } else { f64::INFINITY };
        let weighted = route.terms.clone().map(|term| self.weights[term] * terms[term]);
        weighted.map(|term| if term.is_nan() { unknown } else { term.max(-1e300) }).sum()
    }

    /// The route that a trace has taken to the outcome, given the terms there and after the event before.
    ///
    /// Each trace counts on one route only, so the routes' chances add up whatever this says.
    pub fn owner(&self, routes: &[Route], at_end: &[f64], before: &[f64]) -> usize {
        let key = |route: usize| [at_end, before].map(|terms| self.distance(&routes[route], terms));
        self.precedence
            .iter()
            .copied()
            .reduce(|best, route| if key(route) < key(best) { route } else { best })
            .unwrap_or(0)
    }
}
