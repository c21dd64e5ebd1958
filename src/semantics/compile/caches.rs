//! Finds the aggregates that are kept up to date by differences instead of being added up at each reading.

use std::collections::HashMap;

use super::analysis::{Analysis, Motion};
use super::fronts::front;
use super::layout::Layout;
use crate::ir::{Binary, EntityId, Expr, Family, Fold, Iteration, Kind, LocalId, Model, Source, VarId};
use crate::semantics::curves::{total, variable};
use crate::semantics::plan::link;
use crate::semantics::runtime::SUM_WORDS;

/// Shorter arrays are added up faster than they are tracked.
const SHORTEST_ARRAY: usize = 8;

/// Whom an expression serves.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Client {
    Model,
    Flow,
    /// Properties have caches of their own, so that watching a trace cannot change its rounding.
    Observer,
    /// As `Observer`. Gauges are put together from parts of the model, so their locals are not unique.
    Gauge,
}

impl Client {
    pub fn only_watches(self) -> bool {
        matches!(self, Client::Observer | Client::Gauge)
    }

    /// What the copies of one aggregate have in common.
    fn key(self, iteration: &Iteration) -> (usize, Client) {
        match self {
            Client::Gauge => (std::ptr::from_ref(iteration).addr(), self),
            Client::Flow => (iteration.item, Client::Model),
            _ => (iteration.item, self),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Over<'a> {
    Entities(EntityId),
    /// An array variable of one fixed entity.
    Array {
        array: &'a Expr,
        entity: EntityId,
        var: VarId,
        length: usize,
    },
}

/// A constant range whose item picks the members of a family, as in `sum(pump[i].flow for i in 0..N)`.
#[derive(Clone, Copy)]
pub struct Members {
    pub family: usize,
    /// The item that stands for the family's first member.
    pub first: i64,
    pub start: i64,
    pub end: i64,
}

/// The family of which `expr` is the member that `item` picks, and the item that picks its first.
fn picked_by(item: LocalId, expr: &Expr) -> Option<(usize, i64)> {
    let Kind::Instance(family, offset) = &expr.kind else { return None };
    let (index, first) =
        if let Kind::Offset { index, first, .. } = &offset.kind { (index, *first) } else { (offset, 0) };
    matches!(index.kind, Kind::Local(local) if local == item).then_some((*family, first))
}

fn whole_number(expr: &Expr) -> Option<i64> {
    match &expr.kind {
        Kind::Int(value) => Some(*value),
        Kind::Binary(Binary::Add, left, right) => whole_number(left)?.checked_add(whole_number(right)?),
        _ => None,
    }
}

fn members(model: &Model, layout: &Layout, aggregate: &Expr, iteration: &Iteration) -> Option<Members> {
    let Source::Range(start, end) = &iteration.source else { return None };
    let (start, end) = (whole_number(start)?, whole_number(end)?);
    let (family, first) = picked_by(iteration.item, aggregate.find(|part| picked_by(iteration.item, part).is_some())?)?;
    let Family { entity, size, .. } = model.families[family];
    let fits =
        first <= start && end.checked_sub(first)? <= size as i64 && end.checked_sub(start)? >= SHORTEST_ARRAY as i64;
    (fits && layout.entities[entity].is_crowd).then_some(Members { family, first, start, end })
}

pub struct Cache<'a> {
    pub expr: &'a Expr,
    pub fold: Fold,
    pub iteration: &'a Iteration,
    pub term: &'a Expr,
    pub over: Over<'a>,
    /// Present if the entities are picked by index.
    pub members: Option<Members>,
    pub motion: Motion,
    /// Whether it is up to date, and then the total.
    pub address: usize,
    /// Where each item's last term is kept: in its record, or in an array at this address.
    pub terms: usize,
    pub client: Client,
    /// If its terms switch or change places as values flow: the levels by which they wait for that.
    pub switches: Option<usize>,
}

impl Cache<'_> {
    /// The levels of a least or greatest flowing value.
    pub fn front(&self) -> Option<usize> {
        self.switches.filter(|_| self.fold != Fold::Sum)
    }
}

#[derive(Default)]
pub struct Caches<'a> {
    pub all: Vec<Cache<'a>>,
    by_item: HashMap<(usize, Client), usize>,
}

impl<'a> Caches<'a> {
    pub fn find(&self, iteration: &Iteration, client: Client) -> Option<usize> {
        let cache = self.by_item.get(&client.key(iteration)).copied();
        // Curves that are being solved have no total yet.
        let has_total = |cache: &Cache| cache.motion != Motion::Curve && cache.switches.is_none();
        cache.filter(|&cache| client != Client::Flow || has_total(&self.all[cache]))
    }

    /// Whether `expr` is the member of a family that the term for `item` belongs to.
    pub fn is_member(&self, item: LocalId, expr: &Expr) -> bool {
        picked_by(item, expr).is_some_and(|picked| {
            let mut members =
                self.all.iter().filter(|cache| cache.iteration.item == item).filter_map(|cache| cache.members);
            members.any(|members| (members.family, members.first) == picked)
        })
    }

    /// Only code that is `followed` through time gains from terms that wait for their switches.
    pub fn collect(
        &mut self,
        code: &'a Expr,
        (client, followed): (Client, bool),
        (model, analysis): (&Model, &Analysis),
        layout: &mut Layout,
    ) {
        code.walk(&mut |expr| {
            let Kind::Aggregate(fold, iteration, term) = &expr.kind else { return };
            let members = members(model, layout, expr, iteration);
            let picked = members.map(|members| Over::Entities(model.families[members.family].entity));
            let Some(over) =
                picked.or_else(|| over(iteration, term)).filter(|_| self.find(iteration, client).is_none())
            else {
                return;
            };
            let motion = analysis.motion(term);
            let impure = expr.contains(|part| part.is_draw() || part.is_effect());
            let is_smooth = analysis.is_linear(term) && !analysis.has_switch(expr);
            let nests = |part: &Expr| part.contains(|part| matches!(part.kind, Kind::Aggregate(..)));
            let is_front = *fold != Fold::Sum && motion != Motion::Flat && !analysis.may_jump_after(expr);
            let can_wait = followed
                && (is_front || (*fold, motion) == (Fold::Sum, Motion::Flat))
                && !expr.children().into_iter().any(nests);
            let switches = match over {
                _ if impure || expr.free_local().is_some() => return,
                _ if is_smooth => None,
                Over::Entities(entity) if can_wait && layout.entities[entity].is_crowd => {
                    Some(layout.add_levels(entity))
                }
                _ => return,
            };
            // A sum of lines is two sums: of their intercepts at time 0, and of their slopes.
            let (term_words, total_words) = match motion {
                _ if is_front => (link::WORDS, front::WORDS),
                Motion::Flat if switches.is_none() => (1, SUM_WORDS),
                Motion::Flat | Motion::Line => (2, 2 * SUM_WORDS),
                Motion::Curve => (variable::WORDS, total::WORDS),
            };
            let terms = match over {
                Over::Entities(entity) => layout.add_to_record(entity, term_words),
                Over::Array { length, .. } => layout.add_state(length),
            };
            let address = layout.add_state(1 + total_words);
            self.by_item.insert(client.key(iteration), self.all.len());
            self.all.push(Cache {
                expr,
                fold: *fold,
                iteration,
                term,
                over,
                members,
                motion,
                address,
                terms,
                client,
                switches,
            });
        });
    }
}

fn over<'a>(iteration: &'a Iteration, term: &Expr) -> Option<Over<'a>> {
    match &iteration.source {
        Source::Entities(entity) => Some(Over::Entities(*entity)),
        Source::Array(
            array @ Expr { kind: Kind::Field(owner, entity, var), ty: crate::ir::Type::Array(item, length), .. },
        ) => {
            let fixed = matches!(&owner.kind, Kind::Instance(_, index) if matches!(index.kind, Kind::Int(_)));
            let reads_state = |expr: &Expr| expr.contains(|part| matches!(part.kind, Kind::Field(..) | Kind::Time));
            let plain =
                item.scalar() == &**item && !reads_state(term) && !iteration.filter.as_ref().is_some_and(reads_state);
            (fixed && plain && *length >= SHORTEST_ARRAY).then_some(Over::Array {
                array,
                entity: *entity,
                var: *var,
                length: *length,
            })
        }
        _ => None,
    }
}
