//! What an outcome still needs, as a tree of distances.

use super::arithmetic::{constant, least, total, unless};
use super::leaps::places;
use crate::diag::Span;
use crate::ir::{Expr, Kind};

/// Each route costs a ladder of its own, so beyond this many the nearest one counts.
const MOST_ROUTES: usize = 8;

#[derive(Clone)]
pub enum Need {
    /// A real that is 0 once it is met, and never negative.
    Distance(Expr),
    All(Vec<Need>),
    Any(Vec<Need>),
    /// Unless a condition holds already, one of the ways in which the model makes it true.
    Cause {
        holds: Expr,
        ways: Vec<Need>,
    },
}

impl Need {
    pub const NOTHING: Need = Need::All(Vec::new());

    pub fn join(any: bool, mut parts: Vec<Need>) -> Need {
        parts.retain(|part| any || !matches!(part, Need::All(none) if none.is_empty()));
        if any { Need::Any(parts) } else { Need::All(parts) }
    }

    /// Puts each expression in a context, such as the bindings that it reads.
    pub fn inside(self, context: &impl Fn(Expr) -> Expr) -> Need {
        let each = |parts: Vec<Need>| parts.into_iter().map(|part| part.inside(context)).collect();
        match self {
            Need::Distance(distance) => Need::Distance(context(distance)),
            Need::All(parts) => Need::All(each(parts)),
            Need::Any(parts) => Need::Any(each(parts)),
            Need::Cause { holds, ways } => Need::Cause { holds: context(holds), ways: each(ways) },
        }
    }

    /// As one distance.
    pub fn merged(self) -> Expr {
        let each = |parts: Vec<Need>| parts.into_iter().map(Need::merged).collect::<Vec<_>>();
        match self {
            Need::Distance(distance) => distance,
            Need::All(parts) => total(each(parts)),
            Need::Any(parts) => least(each(parts)),
            Need::Cause { holds, ways } => unless(holds, total(vec![constant(1.0), least(each(ways))])),
        }
    }

    /// That of a population whose items each have this need. Besides each item going its nearest way, all may go the
    /// same one, as they do from a common cause.
    pub fn of_each(self, apart: impl Fn(Expr) -> Expr, together: impl Fn(Expr) -> Expr) -> Need {
        let mut routes = self.clone().routes(true);
        // Nothing leads toward joining or leaving a family.
        routes.retain(|route| !route.iter().any(names_family) || !places(route).is_empty());
        let shared = Some(routes).filter(|routes| routes.len() > 1).into_iter().flatten();
        Need::Any(
            [apart(self.merged())].into_iter().chain(shared.map(total).map(together)).map(Need::Distance).collect(),
        )
    }

    /// The alternatives, each as distances that must all fall to 0. The model's own alternatives are told apart only
    /// `at_top`, since inside a conjunction most of them contradict its other parts.
    pub fn routes(self, at_top: bool) -> Vec<Vec<Expr>> {
        let routes: Vec<Vec<Expr>> = match self.clone() {
            Need::Any(parts) => parts.into_iter().flat_map(|part| part.routes(at_top)).collect(),
            Need::All(parts) => {
                let at_top = at_top && parts.len() == 1;
                parts.into_iter().fold(vec![Vec::new()], |routes, part| {
                    let mut options = part.clone().routes(at_top);
                    if routes.len() * options.len() > MOST_ROUTES {
                        options = vec![vec![part.merged()]];
                    }
                    routes
                        .iter()
                        .flat_map(|route| options.iter().map(move |more| [&route[..], more].concat()))
                        .collect()
                })
            }
            Need::Cause { holds, ways } if ways.len() == 1 || (at_top && !ways.is_empty()) => {
                // The last step counts too, so that a way that is always open is not taken for the one that was used.
                let guarded = |route: Vec<Expr>| {
                    route.into_iter().chain([constant(1.0)]).map(|term| unless(holds.clone(), term)).collect()
                };
                ways.into_iter().flat_map(|way| way.routes(false)).map(guarded).collect()
            }
            whole => vec![vec![whole.merged()]],
        };
        if routes.len() <= MOST_ROUTES { routes } else { vec![vec![self.merged()]] }
    }
}

/// Whether it is the test by which a loop over a family picks its items.
pub fn is_membership(test: &Expr) -> bool {
    match &test.kind {
        Kind::Alive(member) => matches!(member.kind, Kind::Instance(..)),
        kind => matches!(kind, Kind::InFamily(..)),
    }
}

pub fn names_family(expr: &Expr) -> bool {
    expr.contains(is_membership)
}

/// A place in the model's text that a route comes from.
pub fn origin(route: &[Expr]) -> Option<Span> {
    route.iter().map(|term| term.span).find(|&span| span != Span::default())
}
