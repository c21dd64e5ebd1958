//! Lowers a model to low-level code: its blocks and conditions, and the bookkeeping that a hand-written simulator
//! would do around them.

mod aggregates;
mod analysis;
mod anatomy;
mod arithmetic;
mod atoms;
mod caches;
mod chain;
mod changes;
mod crowds;
mod emitter;
mod expressions;
mod flowing;
mod flows;
mod forks;
mod fronts;
mod journal;
mod layout;
mod lifecycle;
mod messages;
mod series;
mod slim;
mod stakes;
mod statements;
mod tallies;
mod triggers;
mod waiting;
mod watchers;
mod wiring;

use std::collections::HashMap;
use std::sync::Arc;

pub use statements::allowed_total;

use super::fault::{Limits, Site};
use super::journal::{LogKind, Note};
use super::plan::{Branch, ChainPlan, Plan, word};
use super::runtime::{Environment, Runtime};
use crate::diag::{Diagnostic, Result};
use crate::exec::{Backend, Builder, Executable, Function, FunctionId, Machine, Program};
use crate::ir::{Cause, ChannelId, Counter, EntityId, Expr, Formula, Goal, Kind, Model, Property, Type, VarId};
use analysis::Analysis;
use caches::{Caches, Client};
use chain::ChainLayout;
use emitter::Emitter;
use layout::Layout;
use wiring::{Place, Wirer, Wiring};

/// The most that variables, instances and constants may take before a trace starts: 2 GiB.
const MAX_STATIC_WORDS: usize = 1 << 28;
/// The most work that a constant may take.
const CONSTANT_STEPS: u64 = 20_000_000;

/// A model that is ready to run.
pub struct Compiled {
    pub plan: Arc<Plan>,
    pub(super) code: Arc<Executable<Runtime>>,
}

/// What to compile a model for.
#[derive(Clone, Copy, Default)]
pub struct Build<'a> {
    pub backend: Backend,
    /// Whether to keep a log.
    pub journal: bool,
    /// Whether each firing draws from random numbers of its own, which another design then meets at the same firing.
    pub paired: bool,
    /// Whether outcomes are enumerated, and states are packed. Without a log, it is only fit to step from those that
    /// were unpacked.
    pub exhaustive: bool,
    /// Whether a trace can be forked.
    pub forks: bool,
    /// Groups of real values that can be read at any time. The first is kept ready for being read after every event.
    pub gauges: &'a [Vec<Expr>],
    /// Code whose running is noted like that of a slim chance, whose size is then given as 0.
    pub leaps: &'a [Branch],
    /// A model whose machine code is used again if it is the same.
    pub reuse: Option<&'a Compiled>,
}

/// A function of the generated program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Routine {
    Start,
    Settle,
    /// Runs the stages that share a bit.
    Stages(u64),
    /// Reads the unquantified atoms from this one on.
    Observe(usize),
    RestChanged,
    Birth(EntityId),
    Transition(EntityId),
    Death(EntityId),
    Fire(EntityId, usize),
    /// Marks a trigger as stale when its crossing is due.
    WakeTrigger(EntityId, usize),
    /// Marks a stage of curves as stale when its step ends.
    WakeFlows(usize),
    /// Marks a shared value as stale when it reaches a level.
    WakeShared(usize),
    /// Brings one entity's nodes in a stage up to date.
    Refresh(usize),
    UpdateTerm(usize),
    /// Evaluates a term that was put off.
    Reckon(usize),
    Rebuild(usize),
    Touched(ChannelId),
    ReadAtom(usize, usize),
    ReadSignal(usize, usize),
    /// Takes a chain's steps.
    Advance,
    /// Works out the weight of a region of a chain's moves.
    Weigh(usize),
    /// Takes one of the moves of a region.
    Take(usize),
    Derive(VarId),
    ForgetHazards,
    /// Leaves a group of gauges at an address.
    ReadGauges(usize, usize),
}

/// All that is known before code is written.
struct Context<'a> {
    model: &'a Model,
    analysis: Analysis,
    layout: Layout,
    caches: Caches<'a>,
    wiring: Wiring,
    chain: Option<ChainLayout<'a>>,
    /// Whether anything asks if the model is deadlocked.
    tracks_deadlock: bool,
    journal: bool,
    exhaustive: bool,
    forks: bool,
    gauges: &'a [Vec<Expr>],
    /// Whether every event is followed by packing alone, so that it need not keep guards or idle slots up to date.
    lean: bool,
}

/// What writing code adds to the plan.
#[derive(Default)]
struct Output {
    routines: Vec<Routine>,
    ids: HashMap<Routine, FunctionId>,
    sites: Vec<Site>,
    notes: Vec<Note>,
    constants: Vec<(usize, Arc<[u64]>)>,
    static_words: usize,
    /// For each entity type, where its modes note that they were entered, if anyone asks.
    entered: Vec<usize>,
    error: Option<Box<Diagnostic>>,
}

impl Output {
    fn note(&mut self, kind: LogKind, name: &str, values: Vec<Type>) -> usize {
        self.notes.push(Note { kind, name: name.to_owned(), values, quote: None });
        self.notes.len() - 1
    }

    fn id(&mut self, routine: Routine) -> FunctionId {
        *self.ids.entry(routine).or_insert_with(|| {
            self.routines.push(routine);
            self.routines.len() as FunctionId - 1
        })
    }
}

fn has_next(formula: &Formula) -> bool {
    formula.parts().iter().any(|part| matches!(part, Formula::Next(_)))
}

impl<'a> Context<'a> {
    fn new(model: &'a Model, build: Build<'a>) -> Self {
        let atoms = || model.properties.iter().flat_map(|property| &property.atoms).map(|atom| &atom.condition);
        let analysis = Analysis::new(model, model.code().chain(atoms()).chain(build.gauges.iter().flatten()));
        let mut layout = Layout::new(model, &analysis, build.exhaustive);
        for (id, entity) in model.entities.iter().enumerate().filter(|_| build.paired) {
            layout.entities[id].firings = Some(layout.add_to_record(id, entity.triggers.len()));
        }
        let is_at_risk = |property: &&Property| build.forks || property.is_mean();
        let horizons: Vec<_> = model.properties.iter().filter(is_at_risk).map(Property::horizon).collect();
        if !horizons.is_empty() {
            layout.plan.stakes = model.properties.iter().map(|property| stakes::stakes(model, property)).collect();
            let sites = layout.plan.stakes.iter().flatten().map(|&(site, _)| site);
            layout.plan.slim = slim::find(model, &horizons, &Vec::from_iter(build.leaps.iter().copied().chain(sites)));
        }
        let mut caches = Caches::default();
        model.code().for_each(|code| caches.collect(code, (Client::Model, false), (model, &analysis), &mut layout));
        for trigger in model.entities.iter().flat_map(|entity| &entity.triggers) {
            if let Cause::When(guard) | Cause::HeldFor { condition: guard, .. } = &trigger.cause {
                caches.collect(guard, (Client::Model, true), (model, &analysis), &mut layout);
            }
        }
        // A search reads each atom once in a state, so there are no differences to go by.
        atoms()
            .filter(|_| !build.exhaustive)
            .for_each(|atom| caches.collect(atom, (Client::Observer, true), (model, &analysis), &mut layout));
        for gauge in build.gauges.first().into_iter().flatten() {
            caches.collect(gauge, (Client::Gauge, false), (model, &analysis), &mut layout);
        }
        let wiring =
            Wirer { model, analysis: &analysis, caches: &caches, layout: &mut layout, wiring: Wiring::default() }
                .wire();
        layout.finish(model);
        let chain = model.chain.as_ref().map(|chain| ChainLayout::new(model, chain, &mut layout, &wiring, build));
        let lean = build.exhaustive && !build.journal && !model.has_held_conditions();
        let tracks_deadlock = (!build.exhaustive
            && atoms().any(|atom| atom.contains(|part| matches!(part.kind, Kind::Deadlock))))
            || model
                .properties
                .iter()
                .any(|property| matches!(&property.goal, Goal::Probability(_, formula) if has_next(formula)));
        Self {
            model,
            analysis,
            layout,
            caches,
            wiring,
            chain,
            tracks_deadlock,
            journal: build.journal,
            exhaustive: build.exhaustive,
            forks: build.forks,
            gauges: build.gauges,
            lean,
        }
    }

    fn is_read(&self, place: Place) -> bool {
        !self.wiring.readers(place).is_empty()
    }

    /// Whether anything would notice a message of this channel wait, however briefly.
    fn sees_waiting(&self, channel: ChannelId) -> bool {
        self.is_read(Place::Counter(channel, Counter::Waiting))
            || (0..self.model.entities.len()).any(|entity| self.is_read(Place::Queue(channel, entity)))
    }

    fn write(&self, routine: Routine, output: &mut Output) -> Function {
        let mut emitter = Emitter::new(self, output, format!("{routine:?}"));
        match routine {
            Routine::Start => emitter.start(),
            Routine::Settle => emitter.settle(),
            Routine::Stages(flag) => emitter.run_stages(flag),
            Routine::Observe(first) => emitter.observe(first, Builder::ARGUMENT),
            Routine::RestChanged => emitter.changed(Place::Rest, None),
            Routine::Birth(entity) => emitter.birth(entity),
            Routine::Transition(entity) => emitter.transition(entity),
            Routine::Death(entity) => emitter.death(entity),
            Routine::Fire(entity, trigger) => emitter.fire(entity, trigger),
            Routine::WakeTrigger(entity, trigger) => emitter.wake_trigger(entity, trigger),
            Routine::WakeFlows(stage) => emitter.wake_flows(stage),
            Routine::WakeShared(index) => emitter.wake_shared(index),
            Routine::Refresh(stage) => emitter.refresh(stage),
            Routine::UpdateTerm(cache) if let Some(levels) = self.caches.all[cache].switches => {
                emitter.defer_term(cache, levels)
            }
            Routine::Reckon(cache) if let Some(levels) = self.caches.all[cache].front() => {
                emitter.update_front(&self.caches.all[cache], levels)
            }
            Routine::Rebuild(cache) if let Some(levels) = self.caches.all[cache].front() => {
                emitter.set_fence(&self.caches.all[cache], levels)
            }
            Routine::UpdateTerm(cache) | Routine::Reckon(cache) => emitter.update_term(cache),
            Routine::Rebuild(cache) => emitter.rebuild(cache),
            Routine::Touched(channel) => emitter.touched(channel),
            Routine::ReadAtom(property, atom) => emitter.read_atom(property, atom),
            Routine::ReadSignal(property, signal) => emitter.read_signal(property, signal),
            Routine::Advance => emitter.advance(),
            Routine::Weigh(region) => emitter.weigh_region(region),
            Routine::Take(region) => emitter.take_region(region),
            Routine::Derive(var) => emitter.derive(var),
            Routine::ForgetHazards => emitter.forget_hazards(),
            Routine::ReadGauges(group, address) => emitter.read_gauges(group, address),
        }
        emitter.finish()
    }
}

pub fn compile(model: &Model, build: Build) -> Result<Compiled> {
    let context = Context::new(model, build);
    let mut plan = context.layout.plan.clone();
    let mut output = Output { static_words: plan.state_words, ..Output::default() };
    (plan.start, plan.settle) = (output.id(Routine::Start), output.id(Routine::Settle));
    if build.exhaustive {
        plan.anatomy = context.anatomy(&mut output);
        output.entered = plan.anatomy.entities.iter().map(|entity| entity.entered).collect();
    } else if let Some(chain) = &context.chain {
        output.static_words = chain.end;
        plan.chain = Some(ChainPlan { advance: output.id(Routine::Advance), ..chain.plan.clone() });
    } else {
        plan.observe = output.id(Routine::Observe(0));
    }
    plan.anatomy.population_changes |= build.forks;
    plan.forget_hazards = build.forks.then(|| output.id(Routine::ForgetHazards));
    for (group, gauges) in build.gauges.iter().enumerate() {
        let address = output.static_words;
        output.static_words += gauges.len();
        plan.gauges.push((output.id(Routine::ReadGauges(group, address)), address..output.static_words));
    }
    plan.rest_changed = context.is_read(Place::Rest).then(|| output.id(Routine::RestChanged));
    plan.tracks_deadlock = context.tracks_deadlock;
    plan.every_state_shows = build.exhaustive || context.tracks_deadlock || plan.rest_changed.is_some();
    for (id, channel) in plan.channels.iter_mut().enumerate() {
        let counted =
            [Counter::Lost, Counter::Expired].into_iter().any(|counter| context.is_read(Place::Counter(id, counter)));
        channel.expiry_note =
            build.journal.then(|| output.note(LogKind::Expired, &model.channels[id].name, Vec::new()));
        channel.direct = !context.sees_waiting(id);
        channel.touched = (counted || !channel.direct).then(|| output.id(Routine::Touched(id)));
        plan.every_state_shows |= context.is_read(Place::Counter(id, Counter::Waiting));
    }
    for (index, property) in model.properties.iter().enumerate() {
        for atom in (0..property.atoms.len()).filter(|&atom| build.exhaustive || !property.atoms[atom].bound.is_empty())
        {
            plan.atoms[index][atom].read = Some(output.id(Routine::ReadAtom(index, atom)));
        }
        let signals = property.claim().filter(|_| build.journal).map_or(0, |claim| claim.signals.len());
        plan.signals.push((0..signals).map(|signal| output.id(Routine::ReadSignal(index, signal))).collect());
    }
    let mut program = Program::new();
    while let Some(&routine) = output.routines.get(program.len()) {
        program.push(context.write(routine, &mut output));
        plan.triggers.push(match routine {
            Routine::Fire(entity, index) | Routine::WakeTrigger(entity, index) => {
                Some(model.entities[entity].triggers[index].span)
            }
            Routine::WakeShared(index) => Some(context.wiring.crowds.shared[index].value.span),
            Routine::WakeFlows(stage) => Some(context.flow_span(stage)),
            _ => None,
        });
    }
    plan.series.clone_from(&model.series);
    plan.enums.clone_from(&model.enums);
    finish(plan, output, program, build)
}

fn finish(mut plan: Plan, output: Output, program: Program, build: Build) -> Result<Compiled> {
    if let Some(error) = output.error {
        return Err(error);
    }
    if output.static_words > MAX_STATIC_WORDS {
        return Err(
            Diagnostic::unplaced("the model's arrays and instances need more than 2 GiB").hint("make them smaller")
        );
    }
    (plan.static_words, plan.constants, plan.sites) = (output.static_words, output.constants, output.sites);
    plan.notes = output.notes;
    if let Some(known) = build.reuse.filter(|known| *known.code.program() == program) {
        return Ok(Compiled { plan: Arc::new(plan), code: Arc::clone(&known.code) });
    }
    let code = Executable::new(program, build.backend)
        .map_err(|error| Diagnostic::unplaced(format_args!("cannot compile the model for this machine: {error}")))?;
    Ok(Compiled { plan: Arc::new(plan), code: Arc::new(code) })
}

/// The words of an expression that reads no state, computed as a running model would.
pub fn evaluate_constant(expr: &Expr) -> Result<Arc<[u64]>> {
    let model = Model::default();
    let build = Build { backend: Backend::Interpreted, ..Build::default() };
    let mut context = Context::new(&model, build);
    context.analysis = Analysis::new(&model, [expr].into_iter());
    let result = context.layout.add_state(expr.ty.words());
    let mut output = Output { static_words: context.layout.plan.state_words, ..Output::default() };
    let mut emitter = Emitter::new(&context, &mut output, "constant".to_owned());
    let value = emitter.value(expr);
    emitter.store_value(result.into(), 0, expr, value);
    let program = vec![emitter.finish()];
    let Compiled { plan, code } = finish(context.layout.plan, output, program, build)?;

    let limits = Limits { steps: CONSTANT_STEPS, ..Limits::default() };
    let host = Runtime::new(Arc::clone(&plan), Environment { limits, tolerance: 0.0, supervisor: None });
    let mut machine = Machine { memory: plan.memory(), host };
    match code.call(0, &mut machine, 0) {
        0 => Ok(machine.memory[result..result + expr.ty.words()].into()),
        status => Err(plan.sites[status as usize - 1].diagnostic(&machine.memory[word::FAULT_VALUES..])),
    }
}
