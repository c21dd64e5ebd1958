//! The typed model and formulas that every reader produces and every engine consumes.

pub mod chain;
mod expr;
mod formula;
pub mod net;
mod series;
mod usage;

pub use expr::*;
pub use formula::*;
pub use series::*;
pub use usage::Usage;

use std::sync::Arc;

use crate::diag::{Diagnostic, Span};

pub type EntityId = usize;
pub type VarId = usize;
pub type ModeId = usize;
pub type ChannelId = usize;
/// Unique in a model: each binding has its own.
pub type LocalId = usize;

/// The entity type whose only member holds the global variables, flows and triggers.
pub const WORLD: EntityId = 0;

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub entities: Vec<Entity>,
    pub channels: Vec<Channel>,
    /// The names of each enum's values.
    pub enums: Vec<Vec<String>>,
    /// The entities that exist from time 0, in families of one type. The first is the world.
    pub families: Vec<Family>,
    /// Sets the global variables, makes the instances and runs `init`.
    pub start: Vec<Expr>,
    pub series: Vec<Arc<Series>>,
    /// The names under which observations are recorded.
    pub records: Vec<String>,
    pub properties: Vec<Property>,
    /// A real that the user says is higher the nearer a rare outcome is.
    pub score: Option<Expr>,
    /// The params that take whole numbers only.
    pub integer_params: Vec<String>,
    /// If present, the world is the only entity, and has no triggers or flows.
    pub chain: Option<Arc<chain::Chain>>,
    /// The names of the properties that cannot be answered, each with the reason.
    pub refused: Vec<(String, Diagnostic)>,
}

#[derive(Clone, Debug)]
pub struct Family {
    pub name: String,
    pub entity: EntityId,
    pub size: usize,
    /// The index of the first member, unless this is a lone instance.
    pub first_index: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Entity {
    pub name: String,
    /// Stands for the entity in all of its own code.
    pub this: LocalId,
    /// The parameters, then the variables.
    pub vars: Vec<Var>,
    /// Assigns each variable that is not a parameter.
    pub initialise: Vec<Expr>,
    pub modes: Vec<Mode>,
    pub flows: Vec<Flow>,
    pub triggers: Vec<Trigger>,
}

#[derive(Clone, Debug)]
pub struct Var {
    /// Each `[]` in it marks the place of one of an array's outer indices, as in `latches[].q`.
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub name: String,
    pub enter: Option<Expr>,
    pub span: Span,
}

/// The derivative of a variable in every mode.
#[derive(Clone, Debug)]
pub struct Flow {
    pub var: VarId,
    pub derivative: Expr,
}

#[derive(Clone, Debug)]
pub struct Trigger {
    /// Absent if the trigger holds in every mode.
    pub mode: Option<ModeId>,
    pub cause: Cause,
    pub body: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Cause {
    After(Expr),
    Every(Expr),
    Rate(Expr),
    When(Expr),
    HeldFor { condition: Expr, duration: Expr },
    On { pattern: Pattern, guard: Option<Expr> },
}

/// Binds a message's fields and sender.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub channel: ChannelId,
    pub fields: Vec<LocalId>,
    pub sender: LocalId,
}

#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub fields: Vec<Type>,
    /// What the options may read, with `receiver`.
    pub message: Pattern,
    pub receiver: LocalId,
    pub delivery: Option<Expr>,
    pub latency: Option<Expr>,
    pub bandwidth: Option<Expr>,
    pub capacity: Option<Expr>,
    pub expires: Option<Expr>,
}

impl Var {
    /// The name of the word at this offset, with its indices.
    pub fn word_name(&self, mut offset: usize) -> String {
        let (mut name, mut ty) = (self.name.clone(), &self.ty);
        while let Type::Array(item, _) = ty {
            let index = format!("[{}]", offset / item.words());
            name = if name.contains("[]") { name.replacen("[]", &index, 1) } else { name + &index };
            (offset, ty) = (offset % item.words(), item);
        }
        name
    }
}

impl Family {
    /// The name of the member at this offset from the first.
    pub fn member_name(&self, offset: usize) -> String {
        self.first_index.map_or_else(|| self.name.clone(), |first| format!("{}[{}]", self.name, first + offset as i64))
    }
}

impl Cause {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        match self {
            Cause::After(only) | Cause::Every(only) | Cause::Rate(only) | Cause::When(only) => [Some(only), None],
            Cause::HeldFor { condition, duration } => [Some(condition), Some(duration)],
            Cause::On { guard, .. } => [guard.as_ref(), None],
        }
        .into_iter()
        .flatten()
    }
}

impl Channel {
    pub fn options(&self) -> impl Iterator<Item = &Expr> {
        [&self.delivery, &self.latency, &self.bandwidth, &self.capacity, &self.expires].into_iter().flatten()
    }
}

impl Entity {
    /// The code that can run while an entity is born.
    pub fn birth_code(&self) -> impl Iterator<Item = &Expr> {
        let delays = self.triggers.iter().filter_map(|trigger| match &trigger.cause {
            Cause::After(delay) | Cause::Every(delay) => Some(delay),
            _ => None,
        });
        self.initialise.iter().chain(self.modes.iter().flat_map(|mode| &mode.enter)).chain(delays)
    }

    /// Every expression of this entity type.
    pub fn code(&self) -> impl Iterator<Item = &Expr> {
        let triggers = self.triggers.iter().flat_map(|trigger| trigger.cause.expressions().chain([&trigger.body]));
        let flows = self.flows.iter().map(|flow| &flow.derivative);
        self.initialise.iter().chain(self.modes.iter().flat_map(|mode| &mode.enter)).chain(flows).chain(triggers)
    }

    pub fn can_die(&self) -> bool {
        self.code().any(|code| code.contains(|part| matches!(part.kind, Kind::Die)))
    }

    pub fn can_receive(&self, channel: ChannelId) -> bool {
        let listens =
            |trigger: &Trigger| matches!(&trigger.cause, Cause::On { pattern, .. } if pattern.channel == channel);
        let polls = |expr: &Expr| matches!(&expr.kind, Kind::Receive { pattern, .. } if pattern.channel == channel);
        self.triggers.iter().any(listens) || self.code().any(|code| code.contains(polls))
    }
}

impl Model {
    /// Every expression outside the properties.
    pub fn code(&self) -> impl Iterator<Item = &Expr> {
        let options = self.channels.iter().flat_map(Channel::options);
        self.start.iter().chain(self.entities.iter().flat_map(Entity::code)).chain(options)
    }

    pub fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.properties.iter().filter_map(Property::claim)
    }

    /// That of a property which is known to have one.
    pub fn claim(&self, property: usize) -> &Claim {
        self.properties[property].claim().expect("the property is a claim")
    }

    /// Whether it has a `when ... for`, whose timer follows its guard.
    pub fn has_held_conditions(&self) -> bool {
        let mut triggers = self.entities.iter().flat_map(|entity| &entity.triggers);
        triggers.any(|trigger| matches!(trigger.cause, Cause::HeldFor { .. }))
    }

    pub fn comes_or_goes(&self, id: EntityId) -> bool {
        self.is_spawned(id) || self.entities[id].can_die()
    }

    /// Whether entities of this type can be made besides its instances.
    pub fn is_spawned(&self, id: EntityId) -> bool {
        let spawns = |part: &Expr| matches!(part.kind, Kind::Spawn { entity, instance: None, .. } if entity == id);
        self.code().any(|code| code.contains(spawns))
    }
}
