//! How far a state is from making a formula or a condition come out one way.

use super::arithmetic::{after, aggregate, apply, constant, squashed, total, unless};
use super::causes::{Cause, Place, literal};
use super::leaps::places;
use super::names::Names;
use super::need::{Need, is_membership, names_family};
use crate::ir::{
    Atom, Binary, Comparison, EntityId, Expr, Fold, Formula, Iteration, Kind, LocalId, Model, Source, Type, Unary,
};
use crate::semantics::plan::Branch;

pub struct Deriver<'a> {
    pub model: &'a Model,
    pub causes: &'a [Cause<'a>],
    pub names: &'a Names<'a>,
    /// The tests whose causes are being followed, each with the value that it needs.
    pub pending: Vec<(Place, bool)>,
    /// What is read only to see whether a counter can take its next step.
    pub incidental: Vec<Place>,
    /// How many flags have been followed beyond the usual depth.
    pub flags: usize,
    /// How many causes have been followed back to get here.
    pub depth: usize,
    /// The entity types whose own name for themselves is taken.
    pub bound: Vec<EntityId>,
    /// The code that can move a distance by a leap, which levels give no warning of.
    pub leaps: Vec<Branch>,
    /// The changes that are one of several ways to make a condition true.
    pub alternatives: Vec<Branch>,
}

/// The condition, or its negation.
pub fn oriented(condition: &Expr, wanted: bool) -> Expr {
    if wanted { condition.clone() } else { Expr::negation(condition.clone(), condition.span) }
}

/// If a condition is an `&&` or an `||`: whether any side suffices to give the `wanted` value, and its sides.
pub fn connective(condition: &Expr, wanted: bool) -> Option<(bool, [(&Expr, bool); 2])> {
    let Kind::If(test, then, otherwise) = &condition.kind else { return None };
    let (fixed, when, other) = match (&then.kind, &otherwise.kind) {
        (Kind::Int(value), _) => (*value != 0, true, otherwise),
        (_, Kind::Int(value)) => (*value != 0, false, then),
        _ => return None,
    };
    let any = fixed == wanted;
    Some((any, [(test, when == any), (other, wanted)]))
}

fn is_count(expr: &Expr) -> Option<(&Iteration, &Expr)> {
    match &expr.kind {
        Kind::Aggregate(Fold::Sum, iteration, term) if matches!(term.kind, Kind::Int(1)) => {
            Some((iteration, iteration.filter.as_ref()?))
        }
        _ => None,
    }
}

/// How far `high` is below `low` plus the margin.
fn shortfall(high: &Expr, low: &Expr, margin: f64) -> Expr {
    let gap = apply(Binary::Subtract, Expr::real_of(low), Expr::real_of(high));
    apply(Binary::Max, if margin == 0.0 { gap } else { apply(Binary::Add, gap, constant(margin)) }, constant(0.0))
}

fn is_zero(distance: &Expr) -> Expr {
    Expr::compare(Comparison::LessEqual, distance.clone(), constant(0.0), distance.span)
}

/// A whole number of steps, of which the next counts less the nearer it is.
fn stepwise(steps: Expr, next: Expr) -> Expr {
    let part = apply(Binary::Multiply, squashed(next), constant(0.75));
    unless(is_zero(&steps), total(vec![steps, constant(-0.75), part]))
}

/// About the sum of the `wanted` least among so many `items`' distances: the nearest, and the mean of the rest for each
/// further one. Items that must all arrive by a deadline then advance side by side.
fn sum_of_least(wanted: Expr, items: Expr, nearest: Expr, sum: Expr) -> Expr {
    let less_one = |number| apply(Binary::Subtract, number, constant(1.0));
    let share = apply(Binary::Divide, less_one(wanted.clone()), apply(Binary::Max, less_one(items), constant(1.0)));
    let rest = apply(Binary::Multiply, share, apply(Binary::Subtract, sum, nearest.clone()));
    unless(is_zero(&wanted), total(vec![nearest, rest]))
}

impl Deriver<'_> {
    /// `quantified` counts the names around the formula. Only a formula that is `outermost` starts at time 0.
    pub fn formula(
        &mut self,
        formula: &Formula,
        wanted: bool,
        atoms: &[Atom],
        quantified: usize,
        outermost: bool,
    ) -> Need {
        let mut inner = |part: &Formula, wanted, outermost| self.formula(part, wanted, atoms, quantified, outermost);
        match formula {
            Formula::Atom(atom) => self.condition(&atoms[*atom].condition, wanted),
            Formula::Not(only) => inner(only, !wanted, outermost),
            Formula::Or(parts) => Need::join(wanted, parts.iter().map(|part| inner(part, wanted, outermost)).collect()),
            Formula::Until { goal, .. } if wanted => inner(goal, true, false),
            Formula::Until { hold, to, .. } => {
                let broken = hold.as_ref().map(|hold| inner(hold, false, false));
                let time = Expr::new(Kind::Time, Type::Real, Default::default());
                let outlasted = if outermost && to.is_finite() {
                    Need::Distance(shortfall(&time, &constant(*to), 0.0))
                } else {
                    Need::NOTHING
                };
                Need::Any(broken.into_iter().chain([outlasted]).collect())
            }
            Formula::Next(only) | Formula::Paths { path: only, .. } => inner(only, wanted, false),
            Formula::Exists(entity, body) => {
                let name = |part: &Formula| match part {
                    Formula::Atom(atom) => Some(atoms[*atom].bound[quantified].0),
                    _ => None,
                };
                let item: LocalId = body.parts().into_iter().find_map(name).unwrap_or(LocalId::MAX);
                let each = self.formula(body, wanted, atoms, quantified + 1, outermost);
                let iteration = Iteration { item, source: Source::Entities(*entity), filter: None };
                let combine = |each| aggregate(if wanted { Fold::Min } else { Fold::Sum }, iteration.clone(), each);
                each.of_each(combine, combine)
            }
        }
    }

    pub fn condition(&mut self, condition: &Expr, wanted: bool) -> Need {
        if let Some((any, sides)) = connective(condition, wanted) {
            return Need::join(any, sides.map(|(side, wanted)| self.condition(side, wanted)).into());
        } else if let Some(need) = self.by_causes(condition, wanted) {
            return need;
        }
        match &condition.kind {
            Kind::Int(value) => Need::join((*value != 0) != wanted, Vec::new()),
            Kind::Unary(Unary::Not, inner) => self.condition(inner, !wanted),
            _ if is_membership(condition) && self.is_always_member(condition) => Need::join(!wanted, Vec::new()),
            _ if is_membership(condition) => {
                Need::Distance(unless(oriented(condition, wanted), constant(f64::INFINITY)))
            }
            _ if let Some(value) = self.names.value(condition) => self.condition(value, wanted),
            Kind::Block(statements) if let [setup @ .., last] = &statements[..] => {
                self.condition(last, wanted).inside(&|value| after(setup, value))
            }
            Kind::If(test, then, otherwise) => {
                let case = |(holds, side)| Need::All(vec![self.condition(test, holds), self.condition(side, wanted)]);
                Need::Distance(Need::Any([(true, &**then), (false, &**otherwise)].map(case).into()).merged())
            }
            Kind::Field(_, _, var)
                if let Some(derived) = self.model.chain.as_ref().and_then(|it| it.derived.get(var)) =>
            {
                self.condition(derived, wanted)
            }
            Kind::Compare(comparison, left, right) if left.ty.is_number() => {
                let need = self.comparison(if wanted { *comparison } else { comparison.negated() }, left, right);
                let need = need.unwrap_or_else(|| Need::Distance(unless(oriented(condition, wanted), constant(1.0))));
                need.inside(&|distance| Expr { span: condition.span, ..distance })
            }
            _ => Need::Distance(unless(oriented(condition, wanted), constant(1.0))),
        }
    }

    fn is_always_member(&self, test: &Expr) -> bool {
        let (model, Type::Entity(entity)) = (self.model, &test.children()[0].ty) else { return false };
        match test.kind {
            Kind::Alive(_) => !model.entities[*entity].can_die(),
            _ => !model.is_spawned(*entity) && model.families.iter().filter(|it| it.entity == *entity).count() == 1,
        }
    }

    fn comparison(&mut self, comparison: Comparison, left: &Expr, right: &Expr) -> Option<Need> {
        let margin = if left.ty == Type::Real { 0.0 } else { 1.0 };
        let with_zero = matches!(right.kind, Kind::Int(0)) && is_count(left).is_some();
        Some(match comparison {
            Comparison::GreaterEqual => self.at_least(left, right, 0.0),
            Comparison::LessEqual => self.at_least(right, left, 0.0),
            Comparison::Greater => self.at_least(left, right, margin),
            Comparison::Less => self.at_least(right, left, margin),
            Comparison::Equal if with_zero => self.at_least(right, left, 0.0),
            Comparison::Equal if is_count(left).is_some() && literal(right).is_some() => {
                let (above, below) = (shortfall(right, left, 0.0), self.at_least(left, right, 0.0));
                below.inside(&|below| total(vec![below, above.clone()]))
            }
            Comparison::Equal => {
                let sides = [self.at_least(left, right, 0.0), self.at_least(right, left, 0.0)];
                Need::Distance(Need::All(sides.into()).merged())
            }
            Comparison::NotEqual if with_zero => self.at_least(left, right, margin),
            Comparison::NotEqual => return None,
        })
    }

    /// What it takes for `high` to be at least `low` plus the margin.
    fn at_least(&mut self, high: &Expr, low: &Expr, margin: f64) -> Need {
        let plain = || shortfall(high, low, margin);
        self.note_leaps(high, Some(true), low);
        self.note_leaps(low, Some(false), high);
        for (side, rises) in [(high, true), (low, false)] {
            let with = |this: &mut Self, part: &Expr| {
                if rises { this.at_least(part, low, margin) } else { this.at_least(high, part, margin) }
            };
            match &side.kind {
                Kind::Unary(Unary::Abs, inner) if rises => {
                    let negated = apply(Binary::Subtract, constant(0.0), Expr::real_of(inner));
                    return Need::Any(vec![with(self, inner), with(self, &negated)]);
                }
                Kind::Unary(Unary::ToReal, whole) => return with(self, whole),
                Kind::If(_, value, otherwise) if matches!(otherwise.kind, Kind::Fault(_)) => return with(self, value),
                _ if let Some(value) = self.names.value(side) => return with(self, value),
                Kind::Binary(operator @ (Binary::Max | Binary::Min), first, second) => {
                    return Need::join(
                        (*operator == Binary::Max) == rises,
                        vec![with(self, first), with(self, second)],
                    );
                }
                Kind::Block(statements) if let [setup @ .., last] = &statements[..] => {
                    return with(self, last).inside(&|value| after(setup, value));
                }
                // Every item must move, and the extreme one does not show how the others do.
                Kind::Aggregate(fold @ (Fold::Min | Fold::Max), iteration, term) if (*fold == Fold::Min) == rises => {
                    return Need::Distance(aggregate(Fold::Sum, (**iteration).clone(), with(self, term).merged()));
                }
                _ if let Some((iteration, filter)) = is_count(side) => {
                    let other = if rises { low } else { high };
                    return self.count(iteration, filter, rises, other, margin, plain());
                }
                _ if let Some(next) = self.next_step(side, rises) => {
                    self.incidental.extend(places([&next]).into_iter().filter(|place| !places([side]).contains(place)));
                    return Need::Distance(stepwise(plain(), next));
                }
                _ => {}
            }
        }
        Need::Distance(plain())
    }

    /// For a count that must rise or fall by `steps`, to pass `other` by the margin.
    fn count(&mut self, items: &Iteration, filter: &Expr, rises: bool, other: &Expr, margin: f64, steps: Expr) -> Need {
        let over = |fold, filter: Option<Expr>| {
            move |each| aggregate(fold, Iteration { filter: filter.clone(), ..items.clone() }, each)
        };
        let (each, mut others) = (self.condition(filter, rises), oriented(filter, !rises));
        if let Some(distance) = Some(each.clone().merged()).filter(names_family) {
            let can_arrive = Expr::compare(Comparison::Less, distance, constant(f64::INFINITY), filter.span);
            others = Expr::either(others, can_arrive, Expr::truth(false, filter.span), filter.span);
        }
        let fold = match other.kind {
            Kind::Int(bound) if rises && bound as f64 + margin == 1.0 => Fold::Min,
            Kind::Int(bound) if !rises && bound as f64 == margin => Fold::Sum,
            _ => {
                let (nearest, all) = (over(Fold::Min, Some(others.clone())), over(Fold::Sum, Some(others)));
                let is_changing = matches!(items.source, Source::Entities(id) if self.model.comes_or_goes(id));
                let apart = |each: Expr| match is_changing {
                    true => stepwise(steps.clone(), nearest(each)),
                    false => sum_of_least(steps.clone(), all(constant(1.0)), nearest(each.clone()), all(each)),
                };
                return each.of_each(apart, |each| unless(is_zero(&steps), all(each)));
            }
        };
        each.of_each(over(fold, None), over(fold, None))
    }
}
