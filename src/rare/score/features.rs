//! The numbers that sum up a state, among which the pilot looks for signs of the rare outcome.

use super::arithmetic::{aggregate, constant};
use crate::diag::Span;
use crate::ir::{Counter, EntityId, Expr, Fold, Iteration, Kind, LocalId, Model, Source, Type};

/// Each costs time at every level, and may be picked by chance.
const MOST_FEATURES: usize = 64;
/// The items of a longer array and the members of a larger family are only added up.
const MOST_APART: usize = 8;
/// Gauges are read one at a time, so their loops can share two names.
const MEMBER: LocalId = LocalId::MAX;
const ITEM: LocalId = LocalId::MAX - 1;

fn is_plain(ty: &Type) -> bool {
    ty.is_number() || matches!(ty, Type::Bool | Type::Enum(_))
}

fn expr(kind: Kind, ty: Type) -> Expr {
    Expr::new(kind, ty, Span::default())
}

/// The variables of one entity, and whether it is in each of its modes.
fn of_entity(model: &Model, id: EntityId, owner: &Expr) -> Vec<Expr> {
    let (entity, owner, mut features) = (&model.entities[id], || Box::new(owner.clone()), Vec::new());
    let state = model.chain.as_ref().map_or(usize::MAX, |chain| chain.state);
    for (var, declared) in entity.vars.iter().enumerate().take(state) {
        let field = expr(Kind::Field(owner(), id, var), declared.ty.clone());
        match &declared.ty {
            Type::Array(item, length) if is_plain(item) && *length <= MOST_APART => {
                let at = |index| Kind::Index(Box::new(field.clone()), Box::new(expr(Kind::Int(index), Type::Int)));
                features.extend((0..*length as i64).map(|index| Expr::real_of(&expr(at(index), (**item).clone()))));
            }
            Type::Array(item, _) if is_plain(item) => {
                let term = Expr::real_of(&expr(Kind::Local(ITEM), (**item).clone()));
                features.push(aggregate(
                    Fold::Sum,
                    Iteration { item: ITEM, source: Source::Array(field), filter: None },
                    term,
                ));
            }
            ty => features.extend(is_plain(ty).then(|| Expr::real_of(&field))),
        }
    }
    features.extend((0..entity.modes.len()).map(|mode| Expr::real_of(&expr(Kind::Is(owner(), id, mode), Type::Bool))));
    features
}

pub fn features(model: &Model) -> Vec<Expr> {
    let mut features = Vec::new();
    for id in 0..model.entities.len() {
        let families = model.families.iter().enumerate().filter(|(_, family)| family.entity == id);
        let members = families.flat_map(|(index, family)| (0..family.size as i64).map(move |offset| (index, offset)));
        let members: Vec<_> = members.take(MOST_APART + 1).collect();
        let is_changing = model.comes_or_goes(id);
        if is_changing || members.len() > MOST_APART {
            let each = of_entity(model, id, &expr(Kind::Local(MEMBER), Type::Entity(id)));
            let every = Iteration { item: MEMBER, source: Source::Entities(id), filter: None };
            let terms = is_changing.then(|| constant(1.0)).into_iter().chain(each);
            features.extend(terms.map(|term| aggregate(Fold::Sum, every.clone(), term)));
            continue;
        }
        for (family, offset) in members {
            let owner = Kind::Instance(family, Box::new(expr(Kind::Int(offset), Type::Int)));
            features.extend(of_entity(model, id, &expr(owner, Type::Entity(id))));
        }
    }
    let counters = (0..model.channels.len()).flat_map(|id| [Counter::Lost, Counter::Waiting].map(|it| (id, it)));
    features.extend(counters.map(|(id, counter)| Expr::real_of(&expr(Kind::Counter(id, counter), Type::Int))));
    features.truncate(MOST_FEATURES);
    features
}
