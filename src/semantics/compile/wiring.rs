//! Works out who must hear of each change: the static read analysis behind incremental evaluation.

use std::collections::{BTreeSet, HashMap};

use super::analysis::{Analysis, Motion};
use super::caches::{Cache, Caches, Client, Over};
use super::crowds::{Crowds, is_harmless, split_at_gate};
use super::layout::Layout;
use super::watchers::{mentions, split_preconditions};
use crate::ir::{Cause, ChannelId, Counter, EntityId, Expr, Kind, LocalId, Model, Source, VarId, WORLD};
use crate::semantics::plan::{AtomPlan, Coupling, NetworkPlan, QUANTIFIED, Stage, cell, word};

/// A part of the state that can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Var(EntityId, VarId),
    Mode(EntityId),
    /// Who is alive. An entity's own birth and death count as its own changes of this.
    Members(EntityId),
    Counter(ChannelId, Counter),
    /// The waiting messages, as a guarded `on` of this entity type sees them.
    Queue(ChannelId, EntityId),
    Cache(usize),
    /// `settled` and `deadlock`.
    Rest,
}

/// What to do about a change. With `own`, only the entity that changed is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Nodes {
        stage: usize,
        bits: u64,
        own: bool,
    },
    Cache {
        cache: usize,
        own: bool,
    },
    /// Those that have read the entity through a reference.
    Followers(usize),
    Atoms(u64),
    /// A word that holds when an assignment last touched a flowing guard.
    Stamp(usize),
}

pub enum Job {
    Lines,
    /// Entity types whose curves are solved together, or one whose entities are each solved alone.
    Curves {
        types: Vec<EntityId>,
        joint: bool,
        slot: usize,
        steps: usize,
        /// Present if a change can be solved for where it is felt.
        network: Option<usize>,
    },
    /// Marks the triggers whose levels a shared value has reached.
    Release(usize),
    Triggers,
    /// Finds when a shared value next reaches a level.
    Alarm(usize),
    Gate(usize),
    /// Quantified atoms, which the observer reads.
    Atoms,
}

/// How a trigger that follows the state is kept up to date.
#[derive(Clone, Copy)]
pub struct Watcher {
    pub stage: usize,
    pub bit: u64,
    /// For a guarded `on`: the messages changed, but not what the guard reads.
    pub queue_bit: u64,
    /// Whether it is an `on` that takes any message while its guard holds, and so need not look at each.
    pub listens: bool,
    pub stamp: usize,
    /// For a flowing `when`: where the record keeps the pace of its firings.
    pub pace: Option<usize>,
}

#[derive(Default)]
pub struct Wiring {
    /// In the order in which they run. A stage only ever makes later ones stale.
    pub stages: Vec<(Stage, Job)>,
    readers: HashMap<Place, Vec<Reader>>,
    pub watchers: HashMap<(EntityId, usize), Watcher>,
    pub crowds: Crowds,
}

pub struct Wirer<'a> {
    pub model: &'a Model,
    pub analysis: &'a Analysis,
    pub caches: &'a Caches<'a>,
    pub layout: &'a mut Layout,
    pub wiring: Wiring,
}

impl Wiring {
    pub fn readers(&self, place: Place) -> &[Reader] {
        self.readers.get(&place).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, place: Place, reader: Reader) {
        let readers = self.readers.entry(place).or_default();
        for known in readers.iter_mut() {
            match (known, reader) {
                (Reader::Nodes { stage, bits, own }, Reader::Nodes { stage: other, bits: more, own: same })
                    if (*stage, *own) == (other, same) =>
                {
                    return *bits |= more;
                }
                (Reader::Atoms(bits), Reader::Atoms(more)) => return *bits |= more,
                (known, _) if *known == reader => return,
                _ => {}
            }
        }
        readers.push(reader);
    }
}

impl<'a> Wirer<'a> {
    pub fn wire(mut self) -> Wiring {
        self.wire_caches();
        (0..self.model.entities.len()).for_each(|entity| self.wire_lines(entity));
        self.wire_curves();
        (0..self.model.entities.len()).for_each(|entity| self.wire_triggers(entity));
        // Where stages outnumber the bits, neighbours share one.
        let share = self.wiring.stages.len().div_ceil(64);
        self.wiring.stages.iter_mut().enumerate().for_each(|(index, (stage, _))| stage.flag.1 = 1 << (index / share));
        self.wire_atoms();
        self.wiring
    }

    pub fn is_cached(&self, expr: &Expr, client: Client) -> bool {
        matches!(&expr.kind, Kind::Aggregate(_, iteration, _) if self.caches.find(iteration, client).is_some())
    }

    /// The places that `expr` reads, each with whether it does so through the local `subject`. What a crowd has been
    /// found to wait for by other means is left out.
    fn reads(&self, expr: &Expr, subject: Option<LocalId>, client: Client, found: &mut Vec<(Place, bool)>) {
        let is_own = |of: &Expr| match (subject, &of.kind) {
            (Some(subject), Kind::Local(local)) => *local == subject,
            (Some(subject), Kind::Instance(..)) => self.caches.is_member(subject, of),
            _ => false,
        };
        let crowds = &self.wiring.crowds;
        match &expr.kind {
            _ if crowds.factor_at(expr).is_some() => return,
            _ if crowds.followed_at(expr).is_some() => {}
            _ if let Some(test) = crowds.tested_by(expr).and_then(|index| crowds.shared[index].test.as_ref()) => {
                return self.reads(&test.level, subject, client, found);
            }
            Kind::Field(of, entity, var) => found.push((Place::Var(*entity, *var), is_own(of))),
            Kind::Is(of, entity, _) => found.push((Place::Mode(*entity), is_own(of))),
            Kind::Alive(of) => match of.ty {
                crate::ir::Type::Entity(entity) => found.push((Place::Members(entity), is_own(of))),
                _ => found.extend((0..self.model.entities.len()).map(|entity| (Place::Members(entity), false))),
            },
            Kind::Counter(channel, counter) => found.push((Place::Counter(*channel, *counter), false)),
            Kind::Settled | Kind::Deadlock => found.push((Place::Rest, false)),
            Kind::Aggregate(_, iteration, _) if let Some(cache) = self.caches.find(iteration, client) => {
                found.push((Place::Cache(cache), false));
                // A guard tells an assignment from a flow, and a cache does not.
                let Cache { over: Over::Entities(entity), switches: Some(_), .. } = self.caches.all[cache] else {
                    return;
                };
                if client != Client::Model || subject.is_some() {
                    return;
                }
                found.push((Place::Members(entity), false));
            }
            Kind::Aggregate(_, iteration, _) | Kind::For { iteration, .. } => {
                if let Source::Entities(entity) = iteration.source {
                    found.push((Place::Members(entity), false));
                }
            }
            _ => {}
        }
        expr.children().into_iter().for_each(|child| self.reads(child, subject, client, found));
    }

    pub fn connect(&mut self, expr: &Expr, subject: Option<LocalId>, client: Client, reader: impl Fn(bool) -> Reader) {
        let mut found = Vec::new();
        self.reads(expr, subject, client, &mut found);
        found.into_iter().for_each(|(place, own)| self.wiring.add(place, reader(own)));
    }

    fn wire_caches(&mut self) {
        for (index, cache) in self.caches.all.iter().enumerate() {
            let reader = |own| Reader::Cache { cache: index, own };
            let (place, subject) = match cache.over {
                Over::Entities(entity) => (Place::Members(entity), Some(cache.iteration.item)),
                Over::Array { entity, var, .. } => (Place::Var(entity, var), None),
            };
            self.wiring.add(place, reader(true));
            for expr in cache.iteration.filter.iter().chain([cache.term]) {
                self.connect(expr, subject, cache.client, reader);
            }
        }
    }

    pub fn add_stage(&mut self, entity: EntityId, job: Job) -> usize {
        let index = self.wiring.stages.len();
        let observed = matches!(job, Job::Atoms);
        let flag = if observed { (word::OBSERVE, QUANTIFIED) } else { (word::PENDING, 0) };
        let own =
            (observed || self.layout.entities[entity].lone.is_none()).then(|| self.layout.add_to_record(entity, 2));
        self.wiring.stages.push((Stage { entity, flag, all: self.layout.add_state(2), own }, job));
        self.wiring.add(Place::Members(entity), Reader::Nodes { stage: index, bits: u64::MAX, own: true });
        index
    }

    fn follow_flows(&mut self, entity: EntityId, motion: Motion, stage: usize) {
        for (_, derivative) in self.flows(entity, motion) {
            self.find_followed(entity, derivative, (stage, 1), Client::Flow, 1);
        }
    }

    fn flows(&self, entity: EntityId, motion: Motion) -> Vec<(VarId, &'a Expr)> {
        let flows =
            self.model.entities[entity].flows.iter().filter(|flow| self.analysis.variable(entity, flow.var) == motion);
        flows.map(|flow| (flow.var, &flow.derivative)).collect()
    }

    /// What the derivatives of an entity type's variables of this motion read.
    fn flow_reads(&self, entity: EntityId, motion: Motion) -> Vec<(Place, bool)> {
        let mut found = Vec::new();
        for (_, derivative) in self.flows(entity, motion) {
            self.reads(derivative, Some(self.model.entities[entity].this), Client::Flow, &mut found);
        }
        found
    }

    fn wire_lines(&mut self, entity: EntityId) {
        if !self.flows(entity, Motion::Line).is_empty() {
            let stage = self.add_stage(entity, Job::Lines);
            self.follow_flows(entity, Motion::Line, stage);
            for (place, own) in self.flow_reads(entity, Motion::Line) {
                self.wiring.add(place, Reader::Nodes { stage, bits: 1, own });
            }
        }
    }

    /// For each entity type, those whose curves its own depend on, other than within one entity.
    fn curve_sources(&self) -> Vec<BTreeSet<EntityId>> {
        let direct = |entity| {
            let source = |(place, own): (Place, bool)| match place {
                Place::Var(other, var) if !own && self.analysis.variable(other, var) == Motion::Curve => Some(other),
                _ => None,
            };
            self.flow_reads(entity, Motion::Curve).into_iter().filter_map(source).collect()
        };
        let mut sources: Vec<BTreeSet<EntityId>> = (0..self.model.entities.len()).map(direct).collect();
        for via in 0..sources.len() {
            let further = sources[via].clone();
            sources.iter_mut().filter(|set| set.contains(&via)).for_each(|set| set.extend(&further));
        }
        sources
    }

    /// Lets coupled flows be solved in part, if they read one another through references alone.
    fn wire_network(&mut self, types: &[EntityId], stage: usize) {
        types.iter().for_each(|&entity| self.follow_flows(entity, Motion::Curve, stage));
        let coupled = |place| match place {
            Place::Var(entity, var)
                if types.contains(&entity) && self.analysis.variable(entity, var) == Motion::Curve =>
            {
                Some((entity, self.layout.entities[entity].vars[var]))
            }
            _ => None,
        };
        let mut others = types.iter().flat_map(|&entity| self.flow_reads(entity, Motion::Curve));
        if others.any(|(place, own)| !own && coupled(place).is_some()) {
            return;
        }
        let followed = self.wiring.crowds.followed.iter().filter(|followed| followed.stage == stage);
        let couplings = followed
            .filter_map(|it| coupled(it.place).map(|(source, variable)| Coupling { source, variable, list: it.list }))
            .collect();
        let members = types.iter().map(|&entity| (entity, self.layout.add_to_record(entity, 1))).collect();
        let (radius, due) = (self.layout.add_state(1), self.layout.add_state(1));
        if let Job::Curves { network, .. } = &mut self.wiring.stages[stage].1 {
            *network = Some(self.layout.plan.networks.len());
        }
        self.layout.plan.networks.push(NetworkPlan { members, couplings, radius, due });
    }

    fn wire_curves(&mut self) {
        let sources = self.curve_sources();
        let mut curved: Vec<EntityId> =
            (0..sources.len()).filter(|&entity| !self.flows(entity, Motion::Curve).is_empty()).collect();
        curved.sort_by_key(|entity| sources[*entity].len() + usize::from(!sources[*entity].contains(entity)));
        while let Some(&first) = curved.first() {
            let in_group = |other: &mut EntityId| {
                *other == first || (sources[first].contains(other) && sources[*other].contains(&first))
            };
            let types: Vec<EntityId> = curved.extract_if(.., in_group).collect();
            let joint = sources[first].contains(&first);
            let owner = if joint { WORLD } else { first };
            let (slot, steps) = (self.layout.add_slot(owner), self.layout.add_to_record(owner, 1));
            let stage = self.add_stage(owner, Job::Curves { types: types.clone(), joint, slot, steps, network: None });
            if !joint {
                self.follow_flows(first, Motion::Curve, stage);
            } else if types.iter().all(|&entity| self.layout.entities[entity].is_crowd) {
                self.wire_network(&types, stage);
            }
            for entity in types {
                let mut places = self.flow_reads(entity, Motion::Curve);
                places.extend(
                    self.flows(entity, Motion::Curve).into_iter().map(|(var, _)| (Place::Var(entity, var), true)),
                );
                places.push((Place::Members(entity), true));
                places
                    .into_iter()
                    .for_each(|(place, own)| self.wiring.add(place, Reader::Nodes { stage, bits: 1, own }));
            }
        }
    }

    fn wire_triggers(&mut self, id: EntityId) {
        let entity = &self.model.entities[id];
        let mut watched = Vec::new();
        for (index, trigger) in entity.triggers.iter().enumerate() {
            let expr = match &trigger.cause {
                Cause::Rate(rate) if rate.variable_part().is_some() => rate,
                Cause::When(guard) | Cause::HeldFor { condition: guard, .. } | Cause::On { guard: Some(guard), .. } => {
                    guard
                }
                _ => continue,
            };
            let is_rate = matches!(trigger.cause, Cause::Rate(_));
            let stamp = (self.analysis.reads_flowing(expr) && !is_rate).then(|| self.layout.add_state(1));
            if let Some(stamp) = stamp {
                self.connect(expr, None, Client::Model, |_| Reader::Stamp(stamp));
                self.wiring.add(Place::Members(id), Reader::Stamp(stamp));
            }
            if is_rate {
                self.find_factor(id, index, expr);
            }
            let has_gate = matches!(trigger.cause, Cause::When(_)) && self.find_gate(id, index, expr);
            let parts = if has_gate { split_at_gate(expr).1 } else { vec![expr] };
            parts.iter().for_each(|part| self.find_tests(id, index, part));
            watched.push((index, parts, stamp));
        }
        if watched.is_empty() {
            return;
        }
        let stage = self.add_stage(id, Job::Triggers);
        let mut bits = (0..64).cycle().map(|bit| 1u64 << bit);
        for (index, mut parts, stamp) in watched {
            let (trigger, bit) = (&entity.triggers[index], bits.next().unwrap_or(1));
            let listens = matches!(&trigger.cause, Cause::On { pattern, guard: Some(guard) }
                if self.layout.entities[id].is_crowd && stamp.is_none() && !mentions(guard, pattern) && is_harmless(guard, entity.this));
            let mut watcher = Watcher { stage, bit, queue_bit: 0, listens, stamp: stamp.unwrap_or(0), pace: None };
            if let Cause::On { pattern, guard: Some(guard) } = &trigger.cause
                && !listens
            {
                watcher.queue_bit = bits.next().unwrap_or(1);
                let nodes = |own| Reader::Nodes { stage, bits: watcher.queue_bit, own };
                let preconditions;
                (preconditions, parts) = split_preconditions(guard, pattern, entity.this, self.analysis);
                preconditions.into_iter().for_each(|part| self.connect(part, Some(entity.this), Client::Model, nodes));
                self.wiring.add(Place::Queue(pattern.channel, id), nodes(true));
            } else {
                parts.iter().for_each(|part| self.find_followed(id, part, (stage, bit), Client::Model, 1));
            }
            let nodes = |own| Reader::Nodes { stage, bits: bit, own };
            parts.into_iter().for_each(|part| self.connect(part, Some(entity.this), Client::Model, nodes));
            if trigger.mode.is_some() {
                self.wiring.add(Place::Mode(id), nodes(true));
            }
            if stamp.is_some() && matches!(trigger.cause, Cause::When(_)) {
                watcher.pace = Some(self.layout.add_to_record(id, 3));
            }
            self.wiring.watchers.insert((id, index), watcher);
        }
        self.wire_waits(id);
    }

    fn wire_atoms(&mut self) {
        let mut stages = HashMap::new();
        let atoms = self.model.properties.iter().flat_map(|property| &property.atoms);
        let share = atoms.filter(|atom| atom.bound.is_empty()).count().div_ceil(62);
        let (mut plain, mut quantified, mut depth) = (0, 0, 0);
        for property in &self.model.properties {
            let mut plans = Vec::new();
            for atom in &property.atoms {
                depth = atom.bound.len().max(depth);
                let bit;
                if let Some(&(subject, entity)) = atom.bound.last() {
                    (bit, quantified) = (1 << (quantified % 64), quantified + 1);
                    for &(_, entity) in &atom.bound {
                        stages.entry(entity).or_insert_with(|| self.observe(entity));
                    }
                    let stage = stages[&entity];
                    self.connect(&atom.condition, Some(subject), Client::Observer, |own| Reader::Nodes {
                        stage,
                        bits: bit,
                        own,
                    });
                } else {
                    (bit, plain) = (1 << (plain / share), plain + 1);
                    self.connect(&atom.condition, None, Client::Observer, |_| Reader::Atoms(bit));
                }
                plans.push(AtomPlan { cell: self.layout.add_state(cell::WORDS), bit, read: None });
            }
            self.layout.plan.atoms.push(plans);
        }
        self.layout.plan.bindings = self.layout.add_state(depth);
    }

    fn observe(&mut self, entity: EntityId) -> usize {
        let stage = self.add_stage(entity, Job::Atoms);
        let word = self.layout.add_to_record(entity, 1);
        let plan = &mut self.layout.plan.entities[entity];
        (plan.observed, plan.outlives_death) = (Some((self.wiring.stages[stage].0, word)), true);
        stage
    }
}
