//! Gives everything its place in memory and in the schedule.

use super::analysis::{Analysis, Motion};
use crate::ir::{Address, Cause, EntityId, Expr, Kind, Model, Type, WORLD};
use crate::semantics::curves;
use crate::semantics::plan::{ChannelPlan, EntityPlan, FamilyPlan, Plan, channel, list, message, record, word};
use crate::semantics::runtime::LEVEL_WORDS;

/// Fewer instances are looked at faster than they are tracked.
const SMALLEST_CROWD: usize = 16;

/// The words of a variable that moves in a straight line.
pub mod line {
    pub const VALUE: usize = 0;
    pub const SLOPE: usize = 1;
    /// When it had that value.
    pub const START: usize = 2;
    /// What its last slope adds to its size: it stopped at a rounded time.
    pub const RESIDUE: usize = 3;
    pub const WORDS: usize = 4;
}

#[derive(Clone, Copy)]
pub struct TriggerLayout {
    /// From the entity's first slot. A `when ... for` has a second.
    pub slot: usize,
    /// Where the record holds the trigger's own memory.
    pub state: usize,
}

#[derive(Default)]
pub struct EntityLayout {
    pub vars: Vec<usize>,
    pub triggers: Vec<TriggerLayout>,
    /// The slots and the words of state that the modes share.
    pub mode_slots: std::ops::Range<usize>,
    pub mode_state: std::ops::Range<usize>,
    /// The family of the only entity that this type can ever have.
    pub lone: Option<usize>,
    pub has_instances: bool,
    /// Whether its entities may be so many that each is told only of the changes that concern it.
    pub is_crowd: bool,
    /// Where a record counts the firings of each trigger, if random numbers are paired.
    pub firings: Option<usize>,
}

pub struct Layout {
    pub plan: Plan,
    pub entities: Vec<EntityLayout>,
    /// By channel, then by field.
    pub fields: Vec<Vec<usize>>,
}

/// How many slots and words of state a trigger needs.
fn needs(cause: &Cause) -> (usize, usize) {
    match cause {
        Cause::After(_) | Cause::Every(_) | Cause::When(_) | Cause::On { guard: None, .. } => (1, 0),
        Cause::Rate(_) => (1, 1),
        Cause::HeldFor { .. } => (2, 1),
        Cause::On { .. } => (1, 2),
    }
}

impl Layout {
    /// An `exhaustive` search works out each state afresh, so it has no crowds.
    pub fn new(model: &Model, analysis: &Analysis, exhaustive: bool) -> Self {
        let plan = Plan { state_words: word::FIRST_FREE, ..Plan::default() };
        let mut this = Self { plan, entities: Vec::new(), fields: Vec::new() };
        for id in 0..model.entities.len() {
            this.add_entity(model, id, analysis);
        }
        for channel in &model.channels {
            this.add_channel(channel);
        }
        let mut spawned = vec![false; model.entities.len()];
        for code in model.code() {
            code.walk(&mut |expr| match &expr.kind {
                Kind::Spawn { entity, instance: None, .. } => spawned[*entity] = true,
                Kind::Send { channel, address, .. } => this.add_mailboxes(model, *channel, address),
                _ => {}
            });
        }
        for (id, layout) in this.entities.iter_mut().enumerate() {
            let mut families = model.families.iter().enumerate().filter(|(_, family)| family.entity == id);
            let instances: usize = families.clone().map(|(_, family)| family.size).sum();
            layout.is_crowd = !exhaustive && (spawned[id] || instances >= SMALLEST_CROWD);
            let first = families.next();
            layout.has_instances = first.is_some() && id != WORLD;
            layout.lone = first
                .filter(|(_, family)| family.size == 1 && !spawned[id] && families.next().is_none())
                .map(|(index, _)| index);
        }
        this.note_references(model);
        this
    }

    pub fn add_state(&mut self, words: usize) -> usize {
        self.plan.state_words += words;
        self.plan.state_words - words
    }

    pub fn add_to_record(&mut self, entity: EntityId, words: usize) -> usize {
        self.plan.entities[entity].words += words;
        self.plan.entities[entity].words - words
    }

    /// Adds an order in which entities of this type can wait, and gives its number.
    pub fn add_levels(&mut self, entity: EntityId) -> usize {
        let offset = self.add_to_record(entity, LEVEL_WORDS);
        self.plan.levels.push(offset);
        self.plan.levels.len() - 1
    }

    pub fn add_slot(&mut self, entity: EntityId) -> usize {
        self.plan.entities[entity].slots += 1;
        self.plan.entities[entity].slots - 1
    }

    fn add_entity(&mut self, model: &Model, id: EntityId, analysis: &Analysis) {
        let entity = &model.entities[id];
        let members = self.add_state(list::WORDS + 1);
        let mut plan =
            EntityPlan { name: entity.name.clone(), members, words: record::HEADER, ..EntityPlan::default() };
        plan.mailboxes = vec![None; model.channels.len()];
        let mut layout = EntityLayout::default();
        for (var, declared) in entity.vars.iter().enumerate() {
            let start = plan.words;
            plan.words += match analysis.variable(id, var) {
                Motion::Flat => declared.ty.words(),
                Motion::Line => line::WORDS,
                Motion::Curve => curves::variable::WORDS,
            };
            layout.vars.push(start);
            plan.references.extend(declared.ty.scalar().is_reference().then_some((start, plan.words)));
        }
        layout.triggers = vec![TriggerLayout { slot: 0, state: 0 }; entity.triggers.len()];
        let mut place = |mode, mut next: TriggerLayout| {
            for (trigger, layout) in
                entity.triggers.iter().zip(&mut layout.triggers).filter(|(trigger, _)| trigger.mode == mode)
            {
                let (slots, state) = needs(&trigger.cause);
                *layout = next;
                next = TriggerLayout { slot: next.slot + slots, state: next.state + state };
            }
            next
        };
        let shared = place(None, TriggerLayout { slot: 0, state: plan.words });
        (plan.slots, plan.words) = (shared.slot, shared.state);
        for mode in 0..entity.modes.len() {
            let end = place(Some(mode), shared);
            (plan.slots, plan.words) = (plan.slots.max(end.slot), plan.words.max(end.state));
        }
        (layout.mode_slots, layout.mode_state) = (shared.slot..plan.slots, shared.state..plan.words);
        self.plan.entities.push(plan);
        self.entities.push(layout);
    }

    fn add_channel(&mut self, channel: &crate::ir::Channel) {
        let mut words = message::HEADER;
        let mut references = vec![(message::SENDER, message::TARGET + 1)];
        let mut fields = Vec::new();
        for ty in &channel.fields {
            fields.push(words);
            references.extend(ty.scalar().is_reference().then_some((words, words + ty.words())));
            words += ty.words();
        }
        let expiry = channel.expires.as_ref().map(|_| words);
        words += 2 * usize::from(expiry.is_some());
        let counters = self.add_state(channel::WORDS);
        self.plan.channels.push(ChannelPlan {
            words,
            counters,
            references,
            expiry,
            touched: None,
            direct: true,
            expiry_note: None,
        });
        self.fields.push(fields);
    }

    fn add_mailboxes(&mut self, model: &Model, channel: usize, address: &Address) {
        for id in 1..model.entities.len() {
            let addressed = match address {
                Address::Anyone => false,
                Address::To(target) => target.ty == Type::AnyEntity || target.ty == Type::Entity(id),
                Address::Everyone => model.entities[id].can_receive(channel),
            };
            if addressed && self.plan.entities[id].mailboxes[channel].is_none() {
                self.plan.entities[id].mailboxes[channel] = Some(self.add_to_record(id, list::WORDS));
                self.plan.entities[id].outlives_death = true;
            }
        }
    }

    fn note_references(&mut self, model: &Model) {
        let vars = model.entities.iter().flat_map(|entity| &entity.vars).map(|var| &var.ty);
        let mut stored: Vec<&Type> = vars.chain(model.channels.iter().flat_map(|channel| &channel.fields)).collect();
        let mut senders = Vec::new();
        let causes = model.entities.iter().flat_map(|entity| &entity.triggers).map(|trigger| &trigger.cause);
        senders.extend(
            causes.filter_map(|cause| if let Cause::On { pattern, .. } = cause { Some(pattern.sender) } else { None }),
        );
        for code in model.code() {
            code.walk(&mut |expr: &Expr| match &expr.kind {
                Kind::Receive { pattern, .. } => senders.push(pattern.sender),
                Kind::Local(local) if expr.ty.is_reference() && senders.contains(local) => stored.push(&expr.ty),
                _ => {}
            });
        }
        for (id, plan) in self.plan.entities.iter_mut().enumerate() {
            plan.outlives_death |= stored.iter().any(|ty| [Type::AnyEntity, Type::Entity(id)].contains(ty.scalar()));
        }
    }

    /// Places the instances, once the size of every record is known.
    pub fn finish(&mut self, model: &Model) {
        for family in &model.families {
            let address = self.add_state(family.size * self.plan.entities[family.entity].words);
            self.plan.families.push(FamilyPlan::new(family.clone(), address));
        }
    }

    /// The address of the only entity of this type.
    pub fn lone(&self, entity: EntityId) -> Option<usize> {
        self.entities[entity].lone.map(|family| self.plan.families[family].address)
    }
}
