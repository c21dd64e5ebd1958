//! What generated code and the runtime agree on: where things lie in memory, and which function does what.

use std::ops::Range;
use std::sync::Arc;

use super::fault::Site;
use crate::diag::Span;
use crate::exec::{FunctionId, Memory};
use crate::ir::chain::Chain;
use crate::ir::{EntityId, Expr, Family};

/// Times that differ by less than this share of their size are one instant.
pub const TIE: f64 = 1.0 / (1u64 << 46) as f64;
/// The rounding error that a flowing value may have gathered, as a share of its size.
pub const NOISE: f64 = 1.0 / (1u64 << 42) as f64;
/// A flowing value's slope times the time adds this much to its size, since the time is rounded too.
pub const LAG: f64 = 2.0 * TIE / NOISE;

/// Words at fixed addresses. Address 0 stands for `none`.
pub mod word {
    pub const NOW: usize = 1;
    /// A bit for each stage that has work to do.
    pub const PENDING: usize = 2;
    /// A bit for each unquantified atom that may have changed, and [`QUANTIFIED`](super::QUANTIFIED).
    pub const OBSERVE: usize = 3;
    /// No atom changes by the passing of time before this.
    pub const ATTENTION: usize = 4;
    /// The message that the running `on` trigger took.
    pub const MESSAGE: usize = 5;
    /// Counts the passes over groups of flows.
    pub const PASS: usize = 6;
    /// Work that may be done before the next look at the limits.
    pub const FUEL: usize = 7;
    /// When a flow last made a guard true.
    pub const CROSSED: usize = 8;
    pub const SETTLED: usize = 9;
    pub const DEADLOCK: usize = 10;
    /// How many births are under way inside one another.
    pub const DEPTH: usize = 11;
    /// The latest time that the trace is expected to reach.
    pub const HORIZON: usize = 12;
    /// The second argument of a function.
    pub const ARGUMENT: usize = 13;
    pub const FAULT_ENTITY: usize = 14;
    /// Three words.
    pub const FAULT_VALUES: usize = 15;
    /// The further results of a host operation.
    pub const EXTRA: usize = 18;
    /// Set when an atom is reported.
    pub const NEWS: usize = 23;
    /// Stands for any dead receiver in an unpacked state.
    pub const DEPARTED: usize = 24;
    /// A bit for each of [`Plan::slim`](super::Plan::slim) that has come up.
    pub const SLIM: usize = 25;
    pub const FIRST_FREE: usize = super::Memory::FIXED;
}

/// The bit of [`word::OBSERVE`] for all quantified atoms.
pub const QUANTIFIED: u64 = 1 << 63;

/// The bit of [`word::OBSERVE`] for recorded observations.
pub const RECORDED: u64 = 1 << 62;

/// The header of an entity's record.
pub mod record {
    /// [`UNBORN`], [`DEAD`], or one more than the mode.
    pub const MODE: usize = 0;
    /// Living entities of a type form a list, oldest first.
    pub const NEXT: usize = 1;
    /// The type in the low half, and the order of birth in the high half.
    pub const TAG: usize = 3;
    /// The first of the entity's slots in the schedule.
    pub const SLOTS: usize = 4;
    pub const HEADER: usize = 5;

    pub const UNBORN: i64 = 0;
    pub const DEAD: i64 = -1;
}

/// The header of a message's record.
pub mod message {
    /// Waiting messages form a list, oldest first.
    pub const NEXT: usize = 1;
    /// The order of arrival, from 1.
    pub const ORDER: usize = 0;
    pub const SENDER: usize = 3;
    pub const TARGET: usize = 4;
    pub const HEADER: usize = 5;
}

/// The ends of a doubly linked list, whose items hold their next and previous items in words 1 and 2.
pub mod list {
    pub const HEAD: usize = 0;
    pub const TAIL: usize = 1;
    pub const WORDS: usize = 2;
}

/// An entity's place on the list of those that follow another.
pub mod link {
    pub const OWNER: usize = 0;
    pub const NEXT: usize = 1;
    /// The list, or 0.
    pub const LIST: usize = 3;
    pub const WORDS: usize = 4;
}

/// A channel's counters, and its list of messages that anyone may take.
pub mod channel {
    use crate::ir::Counter;

    pub const SHARED: usize = 0;
    pub const SENT: usize = 2;
    pub const LOST: usize = 3;
    pub const EXPIRED: usize = 4;
    pub const WAITING: usize = 5;
    pub const WORDS: usize = 6;

    pub fn offset(counter: Counter) -> usize {
        match counter {
            Counter::Sent => SENT,
            Counter::Lost => LOST,
            Counter::Expired => EXPIRED,
            Counter::Waiting => WAITING,
        }
    }
}

/// What an atom's code leaves behind.
pub mod cell {
    /// The bits below, or [`INACTIVE`].
    pub const READING: usize = 0;
    /// When the atom must be read again.
    pub const WAKE: usize = 1;
    pub const WORDS: usize = 2;

    pub const AT: u64 = 1;
    pub const AFTER: u64 = 2;
    /// A faulted reading holds the fault's status shifted by this much.
    pub const FAULT_SHIFT: u32 = 2;
    pub const INACTIVE: u64 = u64::MAX;
    pub const UNREAD: u64 = u64::MAX - 1;
}

/// How far a chain has come, and when it is to pause.
pub mod pace {
    pub const MOVES: usize = 0;
    /// The number of moves at which to pause. An idle move sets it to 0.
    pub const PAUSE: usize = 1;
    /// The number of moves before which an idle one goes unnoticed.
    pub const PATIENCE: usize = 2;
    /// Whether the running move has changed the state.
    pub const STIRRED: usize = 3;
    /// The time of the next move, or [`UNDRAWN`].
    pub const NEXT: usize = 4;
    /// After a fork: the time up to which there is known to be no move.
    pub const QUIET_UNTIL: usize = 5;
    /// The sum of the weights of the moves, when they were last weighed.
    pub const TOTAL: usize = 6;
    /// The [`deferred`](super::deferred) fault of a rate.
    pub const FAULT: usize = 7;
    pub const WORDS: usize = FAULT + super::deferred::WORDS;

    pub const UNDRAWN: f64 = -1.0;
}

/// What a chain keeps of an earning, besides its total.
pub mod earning {
    pub const RATE: usize = 0;
    pub const FAULT: usize = 1;
    pub const WORDS: usize = FAULT + super::deferred::WORDS;
}

/// A fault that may turn out not to matter.
pub mod deferred {
    pub const STATUS: usize = 0;
    /// The entity and the values.
    pub const DETAILS: usize = 1;
    pub const WORDS: usize = 5;
}

/// What a slot of the schedule is waiting for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// A trigger that may tie with others.
    #[default]
    Timer,
    /// A trigger at a time with a continuous distribution, which ties with nothing.
    Random,
    /// A `Random` delay so short that rounding could misplace it.
    Imminent,
    /// Not an event: a guard or a flow needs another look.
    Wake,
    /// An `on` trigger without a guard.
    Listener,
}

impl Purpose {
    /// This purpose and a function in one operand.
    pub fn with(self, function: FunctionId) -> i64 {
        (self as i64) << 32 | i64::from(function)
    }

    #[inline(always)]
    pub fn split(action: u64) -> (Purpose, FunctionId) {
        let purpose = match action >> 32 {
            0 => Purpose::Timer,
            1 => Purpose::Random,
            2 => Purpose::Imminent,
            3 => Purpose::Wake,
            _ => Purpose::Listener,
        };
        (purpose, action as FunctionId)
    }
}

/// A set of nodes that are brought up to date together, each with a bit.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    pub entity: EntityId,
    /// The word, and the bit in it, that announces work.
    pub flag: (usize, u64),
    /// The nodes that are stale in every entity. The next word heads the list of entities with stale nodes of their
    /// own.
    pub all: usize,
    /// Where a record holds its own stale nodes, and then its link in that list. A lone entity needs none.
    pub own: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct EntityPlan {
    pub name: String,
    pub words: usize,
    pub slots: usize,
    /// The list of the living, and then their number.
    pub members: usize,
    /// Where a record lists the messages reserved for it, by channel.
    pub mailboxes: Vec<Option<usize>>,
    /// The ranges of a record that hold references.
    pub references: Vec<(usize, usize)>,
    /// Whether anything can refer to an entity after its death.
    pub outlives_death: bool,
    /// For a quantified type: its stage of atoms, and the word of a record that the observer may use.
    pub observed: Option<(Stage, usize)>,
}

#[derive(Clone, Debug)]
pub struct ChannelPlan {
    pub words: usize,
    pub counters: usize,
    pub references: Vec<(usize, usize)>,
    /// Where a message holds how long it may wait, and then its place among those that expire.
    pub expiry: Option<usize>,
    /// Notes a change of the waiting messages, given whom they are reserved for, if anything reads them.
    pub touched: Option<FunctionId>,
    /// Whether an arrival can go straight to a listener, since nothing would see it wait.
    pub direct: bool,
    /// What the log says of an expiry, if there is a log.
    pub expiry_note: Option<usize>,
}

/// A flowing variable that the flows of other entities read.
#[derive(Clone, Debug)]
pub struct Coupling {
    pub source: EntityId,
    /// Where a record holds the variable, and the list of its readers.
    pub variable: usize,
    pub list: usize,
}

/// Flows that are coupled through references alone, so that a part of them can be solved.
#[derive(Clone, Debug)]
pub struct NetworkPlan {
    /// Each type, with the word of a record that says whether it is in the part.
    pub members: Vec<(EntityId, usize)>,
    pub couplings: Vec<Coupling>,
    /// The word that holds how many links a change has been seen to cross.
    pub radius: usize,
    /// The word that holds when all are next solved.
    pub due: usize,
}

#[derive(Clone, Debug)]
pub struct AtomPlan {
    pub cell: usize,
    pub bit: u64,
    /// Reads the atom into its cell. In sampling, the unquantified ones are read by [`Plan::observe`] instead.
    pub read: Option<FunctionId>,
}

#[derive(Clone, Debug)]
pub struct FamilyPlan {
    family: Family,
    pub address: usize,
}

impl FamilyPlan {
    pub fn new(family: Family, address: usize) -> Self {
        Self { family, address }
    }
}

impl std::ops::Deref for FamilyPlan {
    type Target = Family;

    fn deref(&self) -> &Family {
        &self.family
    }
}

#[derive(Clone, Debug)]
pub struct ChainPlan {
    pub source: Arc<Chain>,
    pub advance: FunctionId,
    /// The address of the [`pace`] words.
    pub pace: usize,
    /// The words whose bits say what must be worked out again.
    pub stale: Range<usize>,
    pub state: Range<usize>,
    /// By variable.
    pub addresses: Vec<usize>,
    /// The address of each one's [`earning`] words.
    pub earnings: Vec<usize>,
    /// By property: its atoms, and the words of earnings that it depends on.
    pub atoms: Vec<Vec<Expr>>,
    pub sums: Vec<Vec<usize>>,
    /// The address of each earning's total.
    pub totals: Vec<usize>,
    /// Whether a step may be taken from memory: its state and its draws decide all that it does.
    pub remembers: bool,
}

/// A piece of code, and one of its outcomes if it is a draw or a condition.
pub type Branch = (Span, Option<usize>);

/// A constant chance or rate that a usual number of traces may never meet.
#[derive(Clone, Copy, Debug)]
pub struct SlimChance {
    pub span: Span,
    /// The outcome of the draw there, unless it is a trigger or a command.
    pub outcome: Option<usize>,
    /// The chance of that outcome, or the rate.
    pub size: f64,
    /// The model's highest constant rate.
    pub quickest: f64,
}

impl SlimChance {
    /// A usual number of traces meets any chance above this.
    const USUAL: f64 = 1e-3;

    /// That of one draw, or of a firing before the horizon, if it is slim.
    pub fn within(&self, horizon: f64) -> Option<f64> {
        // A trace without a bound lasts at least as long as the quickest move takes.
        let duration = if horizon.is_finite() { horizon } else { self.quickest.recip() };
        let chance = if self.outcome.is_some() { self.size } else { self.size * duration };
        (chance > 0.0 && chance < Self::USUAL).then_some(chance)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The words that are zeroed for each trace. Constants and scratch space follow.
    pub state_words: usize,
    /// The words in use before anything is allocated.
    pub static_words: usize,
    pub constants: Vec<(usize, Arc<[u64]>)>,
    pub entities: Vec<EntityPlan>,
    pub families: Vec<FamilyPlan>,
    pub channels: Vec<ChannelPlan>,
    /// For each value whose levels entities wait for: where a record keeps its own.
    pub levels: Vec<usize>,
    /// How many queues wait for a shared condition.
    pub gates: usize,
    pub networks: Vec<NetworkPlan>,
    /// By property, then by atom.
    pub atoms: Vec<Vec<AtomPlan>>,
    /// By property: the functions that leave the value of each of its signals in [`word::EXTRA`], if there is a log.
    pub signals: Vec<Vec<FunctionId>>,
    /// Where quantified atoms find their entities.
    pub bindings: usize,
    /// Whether the states between events can be told apart, so that none may be skipped.
    pub every_state_shows: bool,
    /// Whether slots know if their triggers read something that is flowing.
    pub tracks_deadlock: bool,
    /// A function's status, less one, is an index into these.
    pub sites: Vec<Site>,
    pub notes: Vec<super::journal::Note>,
    /// The names of each enum's values, for the log.
    pub enums: Vec<Vec<String>>,
    pub series: Vec<Arc<crate::ir::Series>>,
    /// The trigger behind each function that the schedule calls.
    pub triggers: Vec<Option<Span>>,
    pub start: FunctionId,
    /// Brings flows, guards and rates up to date.
    pub settle: FunctionId,
    /// Reads the unquantified atoms whose bits are in its argument.
    pub observe: FunctionId,
    /// Marks the readers of `settled` and `deadlock` as stale.
    pub rest_changed: Option<FunctionId>,
    /// Empty unless a mean is asked for, or traces can be forked.
    pub slim: Vec<SlimChance>,
    /// By property, if there is a mean: the code that adds most to it, and how much. It is noted like a slim chance.
    pub stakes: Vec<Vec<(Branch, f64)>>,
    /// Present if traces can be forked. Marks the rates that flow or are thinned as stale.
    pub forget_hazards: Option<FunctionId>,
    /// For each group of gauges: the function that reads them, and where it leaves them.
    pub gauges: Vec<(FunctionId, Range<usize>)>,
    pub chain: Option<ChainPlan>,
    /// Empty unless behaviours are enumerated.
    pub anatomy: super::anatomy::Anatomy,
}

impl Plan {
    /// The family of the instance at this address, and its offset from the first member. The world is one too.
    pub fn instance_at(&self, address: usize) -> Option<(usize, usize)> {
        self.families.iter().enumerate().find_map(|(index, family)| {
            let offset = address.checked_sub(family.address)? / self.entities[family.entity].words;
            (offset < family.size).then_some((index, offset))
        })
    }

    /// A memory with the constants in place.
    pub fn memory(&self) -> Memory {
        let mut memory = Memory::default();
        memory.resize(self.static_words);
        for (address, words) in &self.constants {
            memory[*address..address + words.len()].copy_from_slice(words);
        }
        memory
    }
}
