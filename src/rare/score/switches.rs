//! Finds the conditions that the model tests and the score knows nothing of.
//!
//! One that seldom holds, such as the loss of all cooling, may open a far likelier way to the outcome.

use std::collections::HashSet;

use super::arithmetic::{after, aggregate};
use super::causes::{Place, Test};
use super::distance::Deriver;
use super::leaps::places;
use crate::ir::{Atom, EntityId, Expr, Fold, Iteration, Kind, Source, Type, WORLD};

/// Each has a bit in a word, and is read after every event of a probe.
const MOST_SWITCHES: usize = 64;
const MOST_SIZE: usize = 400;

impl Deriver<'_> {
    /// The largest conditions in some code of an entity type that read none of the `watched` places.
    fn unwatched_conditions(&self, code: &Expr, entity: EntityId, watched: &[Place], found: &mut Vec<Expr>) {
        let is_unwatched = |read: Vec<Place>| !read.is_empty() && !read.iter().any(|place| watched.contains(place));
        let this = self.model.entities[entity].this;
        if code.ty == Type::Bool && is_unwatched(places([code])) && self.names.is_readable(code, this) {
            found.push(code.clone());
        } else {
            code.children().into_iter().for_each(|part| self.unwatched_conditions(part, entity, watched, found));
        }
    }

    /// How far the nearest entity of a type is from giving a condition of its own this value.
    fn switch(&mut self, entity: EntityId, condition: &Expr, wanted: bool) -> Expr {
        let this = self.model.entities[entity].this;
        self.bound.push(entity);
        let distance = self.condition(condition, wanted).merged();
        self.bound.pop();
        match distance.free_local() {
            None => distance,
            Some(_) if entity == WORLD => after(&[Expr::bind(this, Expr::world(condition.span))], distance),
            Some(_) => {
                aggregate(Fold::Min, Iteration { item: this, source: Source::Entities(entity), filter: None }, distance)
            }
        }
    }

    /// The distance of each, for either value. Those that follow from the `terms` themselves are left out.
    pub fn switches<'e>(mut self, terms: impl IntoIterator<Item = &'e Expr>, atoms: &[Atom]) -> Vec<Expr> {
        let (model, mut watched, mut known, mut switches) = (self.model, places(terms), HashSet::new(), Vec::new());
        watched.retain(|place| !self.incidental.contains(place));
        watched.extend(places(atoms.iter().map(|atom| &atom.condition)));
        self.depth = 1;
        for (id, entity) in model.entities.iter().enumerate() {
            let itself = || Box::new(Expr::new(Kind::Local(entity.this), Type::Entity(id), Default::default()));
            let modes = entity.modes.iter().enumerate().skip(1);
            let modes: Vec<_> =
                modes.map(|(at, mode)| Expr::new(Kind::Is(itself(), id, at), Type::Bool, mode.span)).collect();
            let commands = model.chain.iter().flat_map(|chain| &chain.commands);
            let shared = commands.flat_map(|it| it.guard.iter().chain([&it.rate]).chain(it.effects()));
            let shared = shared.chain(model.channels.iter().flat_map(|channel| channel.options()));
            let mut conditions = Vec::new();
            for code in entity.code().chain(&modes).chain(shared.filter(|_| id == WORLD)) {
                self.unwatched_conditions(code, id, &watched, &mut conditions);
            }
            for (condition, wanted) in conditions.iter().flat_map(|condition| [(condition, true), (condition, false)]) {
                let key = Test::of((condition, wanted)).map(|test| test.key()).ok_or((condition.span, wanted));
                if switches.len() < MOST_SWITCHES && known.len() < 4 * MOST_SWITCHES && known.insert(key) {
                    let distance = self.switch(id, condition, wanted);
                    let is_apart = !places([&distance]).iter().any(|place| watched.contains(place));
                    switches.extend((is_apart && distance.size() <= MOST_SIZE).then_some(distance));
                }
            }
        }
        switches
    }
}
