//! What a model and its properties do with the state, so that exhaustive checking can leave out the rest.

use std::collections::HashSet;

use super::{Address, Binary, Cause, ChannelId, Counter, EntityId, Expr, Kind, LocalId, Model, Property, VarId};

#[derive(Default)]
pub struct Usage {
    pub read: HashSet<(EntityId, VarId)>,
    added_to: HashSet<(EntityId, VarId)>,
    pub counters: HashSet<(ChannelId, Counter)>,
    pub locals: HashSet<LocalId>,
    /// The names that each channel's receivers have for the sender.
    pub senders: Vec<(ChannelId, LocalId)>,
    pub shared: HashSet<ChannelId>,
    pub addressed: HashSet<ChannelId>,
}

impl Expr {
    /// The variable that this place lies in, unless it is a local.
    pub fn field(&self) -> Option<(EntityId, VarId)> {
        if let Kind::Field(_, entity, var) = self.place().kind { Some((entity, var)) } else { None }
    }

    /// If this assignment adds to a variable, or takes from it: the place of the old value, and the amount.
    pub fn as_addition(&self) -> Option<(&Expr, &Expr)> {
        let Kind::Assign(target, value) = &self.kind else { return None };
        let Kind::Binary(Binary::Add | Binary::Subtract, old, amount) = &value.kind else { return None };
        (target.field().is_some() && old.field() == target.field()).then_some((old, amount))
    }
}

impl Usage {
    pub fn of<'a>(model: &'a Model, properties: impl IntoIterator<Item = &'a Property>) -> Self {
        let (mut usage, atoms) = (Self::default(), properties.into_iter().flat_map(|property| &property.atoms));
        model.code().chain(atoms.map(|atom| &atom.condition)).for_each(|code| usage.note(code));
        for trigger in model.entities.iter().flat_map(|entity| &entity.triggers) {
            if let Cause::On { pattern, .. } = &trigger.cause {
                usage.senders.push((pattern.channel, pattern.sender));
            }
        }
        usage
    }

    /// Whether a variable is read only to add to itself. It then bears on nothing, and would make the states endless.
    pub fn is_tally(&self, variable: (EntityId, VarId)) -> bool {
        self.added_to.contains(&variable) && !self.read.contains(&variable)
    }

    fn note(&mut self, expr: &Expr) {
        match &expr.kind {
            Kind::Assign(target, value) => {
                self.note_indices(target);
                let Some((old, amount)) = expr.as_addition() else { return self.note(value) };
                self.added_to.extend(old.field());
                self.note_indices(old);
                return self.note(amount);
            }
            Kind::Field(_, entity, var) => _ = self.read.insert((*entity, *var)),
            Kind::Counter(channel, counter) => _ = self.counters.insert((*channel, *counter)),
            Kind::Local(local) => _ = self.locals.insert(*local),
            Kind::Receive { pattern, .. } => self.senders.push((pattern.channel, pattern.sender)),
            Kind::Send { channel, address: Address::Anyone, .. } => _ = self.shared.insert(*channel),
            Kind::Send { channel, .. } => _ = self.addressed.insert(*channel),
            _ => {}
        }
        expr.children().into_iter().for_each(|child| self.note(child));
    }

    fn note_indices(&mut self, place: &Expr) {
        match &place.kind {
            Kind::Index(array, index) => {
                self.note_indices(array);
                self.note(index);
            }
            _ => place.children().into_iter().for_each(|owner| self.note(owner)),
        }
    }
}
