//! What a state consists of, for a model whose behaviours are enumerated. The rest of the memory follows from it.

use crate::exec::FunctionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// The integers from the first to the second.
    Finite(i64, i64),
    Int,
    Real,
    Reference,
}

/// Words of one domain that follow one another.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub offset: usize,
    pub words: usize,
    pub domain: Domain,
}

/// A trigger whose state cannot be told from the variables.
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub slot: usize,
    pub function: FunctionId,
    /// For a `when ... for`: where the record notes that the condition holds.
    pub held: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Listener {
    pub slot: usize,
    pub function: FunctionId,
    pub channel: usize,
}

#[derive(Clone, Debug, Default)]
pub struct ModeAnatomy {
    pub timers: Vec<Timer>,
    pub listeners: Vec<Listener>,
}

#[derive(Clone, Debug, Default)]
pub struct EntityAnatomy {
    /// Where a record holds each variable.
    pub vars: Vec<usize>,
    /// The function that fires each trigger.
    pub triggers: Vec<FunctionId>,
    /// The variables that keep the value of their birth. Those that bear on nothing are in neither list.
    pub constant: Vec<Part>,
    pub changing: Vec<Part>,
    /// A type without modes has one.
    pub modes: Vec<ModeAnatomy>,
    /// Where each mode notes that it was entered. These words outlast every trace.
    pub entered: usize,
    pub spawned: bool,
    pub dies: bool,
}

#[derive(Clone, Debug)]
pub struct ChannelAnatomy {
    /// Those of a message.
    pub parts: Vec<Part>,
    /// The counters that something reads, by their addresses.
    pub counters: Vec<Part>,
    pub queues: bool,
    /// Whether anyone may take some of its messages, so that the order of all of them matters.
    pub shared: bool,
    /// Whether all of them arrive at once, for anyone to take.
    pub is_plain: bool,
    /// Its capacity, if that is a plain number.
    pub capacity: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Anatomy {
    pub entities: Vec<EntityAnatomy>,
    pub channels: Vec<ChannelAnatomy>,
    /// The words that mark every guard as stale when all of their bits are set.
    pub stale: Vec<usize>,
    /// How many entities a formula can follow at once.
    pub bindings: usize,
    /// Whether looking at the guards can start or stop a timer.
    pub guards_keep_time: bool,
    /// Whether events leave the guards stale. Such a state can be packed, but not stepped from.
    pub is_lean: bool,
    /// Whether they then leave the schedule as it was.
    pub events_keep_schedule: bool,
    /// Whether anyone is spawned or dies.
    pub population_changes: bool,
}

impl Anatomy {
    pub fn spawns(&self) -> bool {
        self.entities.iter().any(|entity| entity.spawned)
    }
}
