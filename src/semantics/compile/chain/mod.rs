//! Lowers a Markov chain to a loop that takes many steps in a row.

mod advance;
mod taking;
mod ways;
mod weighing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Build;
use super::layout::Layout;
use super::wiring::{Place, Reader, Wiring};
use crate::exec::Backend;
use crate::ir::chain::{Chain, Earning, Horizon, Move};
use crate::ir::{Binary, Expr, Goal, Kind, Model, Property, Type, Unary, VarId, WORLD};
use crate::semantics::plan::{ChainPlan, earning, pace, word};
use ways::{Arranger, Region, Way};

/// The most that is evaluated in vain to save a branch.
const MOST_EAGER: usize = 24;

/// Bits to set, by the address of their word.
type Marks = BTreeMap<usize, u64>;
/// An address and a bit, which is set while something must be worked out again.
type Flag = (usize, u64);

/// What keeps the updates of a move's commands apart.
#[derive(Default)]
struct Hazards {
    /// Written by one command and read by a later one, so written to a copy until all are done.
    buffered: BTreeSet<VarId>,
    /// They might be written twice.
    contested: BTreeSet<VarId>,
    /// The levels of the updates, if the commands must take turns level by level.
    stages: BTreeSet<i64>,
}

pub struct ChainLayout<'a> {
    source: &'a Chain,
    pub plan: ChainPlan,
    root: Way<'a>,
    regions: Vec<Region<'a>>,
    region_flags: Vec<Option<Flag>>,
    derived_flags: BTreeMap<VarId, Flag>,
    /// By variable: what a write makes stale.
    marks: Vec<Marks>,
    /// By move.
    hazards: Vec<Hazards>,
    /// For each variable with a hazard: its copy, and then for each word when it was last written.
    doubles: BTreeMap<VarId, usize>,
    /// Counts the rounds of updates that are contested.
    round: usize,
    /// For each part of a move with stages: which of all its commands' branches has been picked.
    picks: usize,
    /// The first address that is not taken.
    pub end: usize,
}

fn merge(marks: &mut Marks, more: impl IntoIterator<Item = Flag>) {
    more.into_iter().for_each(|(address, bits)| *marks.entry(address).or_default() |= bits);
}

impl Hazards {
    fn of(chain: &Chain, Move { parts, .. }: &Move) -> Self {
        let (mut hazards, mut written) = (Self::default(), BTreeSet::new());
        for part in parts {
            let (commands, mut reads) = (|| part.iter().map(|&id| &chain.commands[id]), BTreeSet::new());
            if !written.is_empty() {
                commands().flat_map(|command| command.effects()).for_each(|expr| chain.gather_reads(expr, &mut reads));
            }
            hazards.buffered.extend(reads.into_iter().filter(|var| written.contains(var)));
            for (level, round) in commands().flat_map(|command| &command.branches).flat_map(|branch| &branch.rounds) {
                hazards.stages.insert(*level);
                let (targets, mut own) = (round.iter().map(|update| update.variable()), BTreeSet::new());
                hazards.contested.extend(targets.filter(|var| written.contains(var) || !own.insert(*var)));
            }
            written.extend(commands().flat_map(|command| command.updates()).map(|update| update.variable()));
        }
        if parts.len() == 1 || hazards.stages.len() == 1 {
            hazards.stages.clear();
        }
        hazards
    }
}

impl<'a> ChainLayout<'a> {
    /// Comes last, since it also takes words that follow the state.
    pub fn new(model: &'a Model, chain: &'a Arc<Chain>, layout: &mut Layout, wiring: &Wiring, build: Build) -> Self {
        let (vars, world) = (&model.entities[WORLD].vars, layout.plan.families[0].address);
        let addresses: Vec<_> = layout.entities[WORLD].vars.iter().map(|offset| world + offset).collect();
        let pace = layout.add_state(pace::WORDS);
        let earnings = chain.earnings.iter().map(|_| layout.add_state(earning::WORDS)).collect();
        let mut arranger = Arranger { chain, regions: Vec::new(), free: layout.plan.state_words };
        let root = arranger.arrange();

        let flags = arranger.regions.iter().filter(|region| region.is_kept).count() + chain.derived.len();
        let stale = arranger.allocate(flags.div_ceil(64))..arranger.free;
        let mut flags = (0..flags).map(|index| (stale.start + index / 64, 1 << (index % 64)));
        let region_flags: Vec<_> =
            arranger.regions.iter().map(|region| region.is_kept.then(|| flags.next())?).collect();
        let derived_flags: BTreeMap<_, _> = chain.derived.keys().copied().zip(flags).collect();

        let mut marks = vec![Marks::new(); vars.len()];
        for (region, flag) in arranger.regions.iter().zip(&region_flags) {
            region.reads.iter().for_each(|&var| merge(&mut marks[var], *flag));
        }
        for var in (0..vars.len()).rev() {
            let atoms =
                |reader: &Reader| if let Reader::Atoms(bits) = reader { Some((word::OBSERVE, *bits)) } else { None };
            merge(&mut marks[var], wiring.readers(Place::Var(WORLD, var)).iter().filter_map(atoms));
            if let Some(expr) = chain.derived.get(&var) {
                let passed: Vec<_> = std::mem::take(&mut marks[var]).into_iter().chain([derived_flags[&var]]).collect();
                expr.each_variable(|source| merge(&mut marks[source], passed.iter().copied()));
            }
        }

        let hazards: Vec<_> = chain.moves.iter().map(|each| Hazards::of(chain, each)).collect();
        let risky: BTreeSet<_> = hazards.iter().flat_map(|each| each.buffered.union(&each.contested)).collect();
        let doubles = risky.into_iter().map(|&var| (var, arranger.allocate(2 * vars[var].ty.words()))).collect();
        let round = arranger.allocate(1);
        let staged = chain.moves.iter().zip(&hazards).filter(|(_, hazards)| !hazards.stages.is_empty());
        let picks = arranger.allocate(staged.map(|(each, _)| each.parts.len()).max().unwrap_or(0));

        let first = addresses.first().copied().unwrap_or(world);
        let state = first..first + vars[..chain.state].iter().map(|var| var.ty.words()).sum::<usize>();
        let atoms = |property: &Property| property.atoms.iter().map(|atom| atom.condition.clone()).collect();
        let atoms = model.properties.iter().map(atoms).collect();
        let source = Arc::clone(chain);
        let totals = chain.earnings.iter().map(|earning| addresses[earning.total]).collect();
        let remembers = can_remember(model, chain, build);
        let mut plan = ChainPlan {
            source,
            advance: 0,
            pace,
            stale,
            state,
            addresses,
            earnings,
            atoms,
            sums: Vec::new(),
            totals,
            remembers,
        };
        plan.sums = model.properties.iter().map(|property| sums(&plan, property)).collect();
        let Arranger { regions, free: end, .. } = arranger;
        Self {
            source: chain,
            plan,
            root,
            regions,
            region_flags,
            derived_flags,
            marks,
            hazards,
            doubles,
            round,
            picks,
            end,
        }
    }

    /// Whether an expression is short and cannot fault, so that it may be evaluated where its value is not needed.
    pub fn is_eager(&self, expr: &Expr) -> bool {
        let is_risky = |part: &Expr| match &part.kind {
            Kind::Int(_) | Kind::Real(_) | Kind::Instance(..) | Kind::Compare(..) | Kind::If(..) => false,
            Kind::Unary(Unary::Not | Unary::ToReal, _) => false,
            Kind::Field(_, _, var) => self.derived_flags.contains_key(var) || matches!(part.ty, Type::Array(..)),
            Kind::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, ..) => part.ty == Type::Int,
            Kind::Binary(Binary::Min | Binary::Max, ..) => part.ty == Type::Real,
            Kind::Binary(Binary::Divide, _, divisor) => !matches!(divisor.kind, Kind::Real(value) if value != 0.0),
            _ => true,
        };
        expr.size() <= MOST_EAGER && !expr.contains(is_risky)
    }
}

/// The interpreter takes every step itself, so that tests can hold the one against the other.
fn can_remember(model: &Model, chain: &Chain, build: Build) -> bool {
    // Two gains of one step would be rounded otherwise if they were added as one.
    let gains = |it: &Earning| [it.on_leaving.is_some(), !it.by_action.is_empty(), it.on_arrival.is_some()];
    let is_plain = |it: &Earning| !it.is_bounded && gains(it).into_iter().filter(|&has| has).count() <= 1;
    let atoms = model.properties.iter().flat_map(|property| &property.atoms).map(|atom| &atom.condition);
    let mut code = chain.commands.iter().flat_map(|command| command.effects()).chain(atoms);
    build.backend == Backend::Native
        && !(build.forks || build.journal || build.exhaustive)
        && model.properties.len() <= 64
        && chain.earnings.iter().all(is_plain)
        && !code.any(|code| code.contains(|part| part.is_draw() || matches!(part.kind, Kind::Time)))
}

/// The words of earnings that a property depends on.
fn sums(plan: &ChainPlan, property: &Property) -> Vec<usize> {
    let chain = &plan.source;
    if let Goal::Expectation(goal) = &property.goal {
        let (rate, total) = (plan.earnings[goal.earning] + earning::RATE, plan.totals[goal.earning]);
        return match goal.horizon {
            Horizon::Instant(_) => vec![rate],
            Horizon::Time(_) => vec![rate, total],
            Horizon::Reaching => Vec::new(),
        };
    }
    let mut reads = BTreeSet::new();
    property.atoms.iter().for_each(|atom| chain.gather_reads(&atom.condition, &mut reads));
    (0..chain.earnings.len())
        .filter(|&id| reads.contains(&chain.earnings[id].total))
        .map(|id| plan.totals[id])
        .collect()
}

/// Whether a real is surely not negative.
fn is_never_negative(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Real(value) => *value >= 0.0,
        Kind::Unary(Unary::ToReal, whole) => whole.range().is_some_and(|(low, _)| low >= 0),
        Kind::Binary(Binary::Add | Binary::Multiply | Binary::Divide, left, right) | Kind::If(_, left, right) => {
            is_never_negative(left) && is_never_negative(right)
        }
        _ => false,
    }
}
