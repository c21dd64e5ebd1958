//! Finds how each entity of a crowd can hear of a shared change only when it is concerned.
//!
//! Without this, a guard, rate or flow that reads anything but its own entity is evaluated again in all of them.

use std::collections::HashMap;

use super::analysis::{Analysis, Motion};
use super::caches::Client;
use super::wiring::{Job, Place, Reader, Wirer};
use crate::ir::{Binary, Comparison, EntityId, Expr, Kind, LocalId, Source, Type, Unary, WORLD};
use crate::semantics::plan::{link, list};

/// The most entities that one read in a loop can follow.
const MOST_LINKS: usize = 64;

/// A value that is the same for all entities, each of which waits for it to reach a level of its own.
pub struct Shared {
    pub entity: EntityId,
    pub trigger: usize,
    pub value: Expr,
    pub levels: usize,
    /// The stage that releases those whose levels are reached.
    pub stage: usize,
    /// Present if the value changes between events.
    pub alarm: Option<Alarm>,
    /// Absent if the value is part of a rate.
    pub test: Option<Test>,
}

#[derive(Clone, Copy, Default)]
pub struct Alarm {
    pub stage: usize,
    pub slot: usize,
    /// A word that is set once the value could not be followed for all at once.
    pub failed: usize,
}

/// A comparison, solved for its shared value.
pub struct Test {
    pub comparison: Comparison,
    pub level: Expr,
    /// The terms that were moved into the level, which may round otherwise there.
    pub moved: Vec<Expr>,
}

/// A read through a reference. Its readers are on a list in the entity that they read.
pub struct Followed {
    pub reader: EntityId,
    pub target: EntityId,
    pub place: Place,
    /// Where the reader keeps its links, one for each turn of the loop around the read.
    pub links: usize,
    pub turns: usize,
    pub list: usize,
    /// The nodes that a change makes stale.
    pub stage: usize,
    pub bits: u64,
}

/// Parts of expressions go by their addresses.
#[derive(Default)]
pub struct Crowds {
    pub shared: Vec<Shared>,
    pub followed: Vec<Followed>,
    /// The `when` triggers whose entities queue until the shared part of the guard holds, each with its stage.
    pub gates: Vec<(EntityId, usize, usize)>,
    tests: HashMap<usize, usize>,
    factors: HashMap<usize, usize>,
    reads: HashMap<usize, usize>,
}

fn address(expr: &Expr) -> usize {
    std::ptr::from_ref(expr).addr()
}

impl Crowds {
    pub fn tested_by(&self, comparison: &Expr) -> Option<usize> {
        self.tests.get(&address(comparison)).copied()
    }

    pub fn factor_at(&self, expr: &Expr) -> Option<usize> {
        self.factors.get(&address(expr)).copied()
    }

    pub fn followed_at(&self, read: &Expr) -> Option<usize> {
        self.reads.get(&address(read)).copied()
    }

    /// The shared part of a rate whose firings are drawn at a ceiling and thinned out.
    pub fn factor_of(&self, entity: EntityId, trigger: usize) -> Option<usize> {
        let is_factor = |shared: &Shared| (shared.entity, shared.trigger) == (entity, trigger) && shared.test.is_none();
        self.shared.iter().position(is_factor)
    }

    pub fn gate_of(&self, entity: EntityId, trigger: usize) -> Option<usize> {
        self.gates.iter().position(|gate| (gate.0, gate.1) == (entity, trigger))
    }
}

fn is_shared(expr: &Expr) -> bool {
    expr.contains(Expr::reads_state) && expr.free_local().is_none()
}

/// The parts of `a && b && c`.
pub fn conjuncts(guard: &Expr) -> Vec<&Expr> {
    match &guard.kind {
        Kind::If(left, right, otherwise) if matches!(otherwise.kind, Kind::Int(0)) => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        _ => vec![guard],
    }
}

/// Whether a condition can be evaluated out of its turn, since it cannot fault.
pub fn is_harmless(condition: &Expr, this: LocalId) -> bool {
    !condition.contains(|part| match &part.kind {
        Kind::Field(of, ..) | Kind::Is(of, ..) => {
            of.known_instance().is_none() && !matches!(of.kind, Kind::Local(local) if local == this)
        }
        Kind::Int(_) | Kind::Real(_) | Kind::Setting(_) | Kind::Local(_) | Kind::Instance(..) | Kind::Counter(..) => {
            false
        }
        kind => !matches!(kind, Kind::Compare(..) | Kind::If(..) | Kind::Unary(Unary::Not | Unary::ToReal, _)),
    })
}

/// The parts of a guard that are the same for all entities, and the others.
pub fn split_at_gate(guard: &Expr) -> (Vec<&Expr>, Vec<&Expr>) {
    conjuncts(guard).into_iter().partition(|part| is_shared(part))
}

/// The terms of a sum, each with whether it is added. A shared sum is one term.
fn terms<'e>(expr: &'e Expr, added: bool, found: &mut Vec<(bool, &'e Expr)>) {
    match &expr.kind {
        Kind::Binary(operator @ (Binary::Add | Binary::Subtract), left, right) if expr.free_local().is_some() => {
            terms(left, added, found);
            terms(right, added == (*operator == Binary::Add), found);
        }
        _ => found.push((added, expr)),
    }
}

/// The shared value of a comparison, and what it is tested against.
fn solve(comparison: Comparison, left: &Expr, right: &Expr) -> Option<(Expr, Test)> {
    let (zero, moved) = (Expr::real(0.0, left.span), Vec::new());
    match (is_shared(left), is_shared(right)) {
        (true, true) => {
            let gap = Expr::binary(Binary::Subtract, left.clone(), right.clone(), left.span);
            return Some((Expr::real_of(&gap), Test { comparison, level: zero, moved }));
        }
        (true, false) => return Some((Expr::real_of(left), Test { comparison, level: Expr::real_of(right), moved })),
        (false, true) => {
            return Some((
                Expr::real_of(right),
                Test { comparison: comparison.mirrored(), level: Expr::real_of(left), moved },
            ));
        }
        (false, false) => {}
    }
    let mut all = Vec::new();
    terms(left, true, &mut all);
    terms(right, false, &mut all);
    let (added, value) = all.remove(all.iter().position(|(_, term)| is_shared(term))?);
    let level = all.iter().fold(zero, |level, &(also_added, term)| {
        Expr::binary(
            if also_added == added { Binary::Subtract } else { Binary::Add },
            level,
            Expr::real_of(term),
            term.span,
        )
    });
    let comparison = if added { comparison } else { comparison.mirrored() };
    Some((
        Expr::real_of(value),
        Test { comparison, level, moved: all.iter().map(|(_, term)| Expr::real_of(term)).collect() },
    ))
}

/// The shared parts of a rate, in each of which it only rises or only falls as long as that keeps its sign.
fn factors<'e>(expr: &'e Expr, divides: bool, found: &mut Vec<&'e Expr>) {
    match &expr.kind {
        _ if expr.ty != Type::Real => {}
        _ if is_shared(expr) => found.push(expr),
        Kind::Binary(Binary::Multiply, left, right) => [left, right].iter().for_each(|e| factors(e, divides, found)),
        // A sum in a divisor could pass through zero.
        _ if divides => {}
        Kind::Binary(
            operator @ (Binary::Add | Binary::Subtract | Binary::Min | Binary::Max | Binary::Divide),
            a,
            b,
        ) => {
            factors(a, false, found);
            factors(b, *operator == Binary::Divide, found);
        }
        Kind::Unary(Unary::Negate | Unary::Exp | Unary::Sqrt, operand) => factors(operand, false, found),
        _ => {}
    }
}

impl Analysis {
    /// Whether a value can be something else just after an instant than it is at that instant.
    pub fn may_jump_after(&self, expr: &Expr) -> bool {
        expr.contains(|part| match &part.kind {
            Kind::Series(_, time) => self.motion(time) != Motion::Flat && !matches!(time.kind, Kind::Time),
            Kind::Compare(..)
            | Kind::Unary(Unary::Floor | Unary::Ceil | Unary::Round, _)
            | Kind::Binary(Binary::Quotient | Binary::Remainder, ..) => {
                part.children().into_iter().any(|operand| self.motion(operand) != Motion::Flat)
            }
            _ => false,
        })
    }
}

impl Wirer<'_> {
    fn is_crowd(&self, entity: EntityId) -> bool {
        self.layout.entities[entity].is_crowd
    }

    fn share(&mut self, entity: EntityId, trigger: usize, value: Expr, test: Option<Test>) -> usize {
        let (index, levels) = (self.wiring.crowds.shared.len(), self.layout.add_levels(entity));
        let stage = self.add_stage(WORLD, Job::Release(index));
        self.connect(&value, None, Client::Model, |_| Reader::Nodes { stage, bits: 1, own: false });
        let alarm = self.analysis.reads_flowing(&value).then(Alarm::default);
        self.wiring.crowds.shared.push(Shared { entity, trigger, value, levels, stage, alarm, test });
        index
    }

    /// Finds the comparisons of a shared value with one that stays between events.
    pub fn find_tests(&mut self, entity: EntityId, trigger: usize, expr: &Expr) {
        if !self.is_crowd(entity) || self.is_cached(expr, Client::Model) || self.wiring.crowds.factor_at(expr).is_some()
        {
            return;
        }
        if let Kind::Compare(comparison, left, right) = &expr.kind
            && left.ty.is_number()
            && let Some((value, test)) = solve(*comparison, left, right)
            && !test.level.contains(|part| self.analysis.motion(part) != Motion::Flat)
            && !self.analysis.may_jump_after(&value)
        {
            let index = self.share(entity, trigger, value, Some(test));
            self.wiring.crowds.tests.insert(address(expr), index);
        } else {
            expr.children().into_iter().for_each(|child| self.find_tests(entity, trigger, child));
        }
    }

    /// Finds the part of a rate that is likeliest to change often.
    pub fn find_factor(&mut self, entity: EntityId, trigger: usize, rate: &Expr) {
        let mut found = Vec::new();
        if self.is_crowd(entity) && !self.analysis.reads_flowing(rate) {
            factors(rate, false, &mut found);
        }
        let is_total = |part: &Expr| matches!(part.kind, Kind::Aggregate(..) | Kind::Counter(..));
        if let Some(factor) = found.into_iter().min_by_key(|factor| !factor.contains(is_total)) {
            let index = self.share(entity, trigger, factor.clone(), None);
            self.wiring.crowds.factors.insert(address(factor), index);
        }
    }

    /// Gives whether the entities can queue at a gate, which is then noted.
    pub fn find_gate(&mut self, entity: EntityId, trigger: usize, guard: &Expr) -> bool {
        let ((gate, rest), this) = (split_at_gate(guard), self.model.entities[entity].this);
        let fits = self.is_crowd(entity)
            && !gate.is_empty()
            && !self.analysis.reads_flowing(guard)
            && rest.iter().all(|part| is_harmless(part, this));
        if fits {
            self.wiring.crowds.gates.push((entity, trigger, 0));
            self.layout.plan.gates += 1;
        }
        fits
    }

    /// Adds the stages that come after an entity type's triggers, since they depend on who waits.
    pub fn wire_waits(&mut self, entity: EntityId) {
        for index in 0..self.wiring.crowds.shared.len() {
            let shared = &self.wiring.crowds.shared[index];
            if shared.entity == entity && shared.alarm.is_some() {
                let (slot, failed) = (self.layout.add_slot(WORLD), self.layout.add_state(1));
                let stage = self.add_stage(WORLD, Job::Alarm(index));
                self.wiring.crowds.shared[index].alarm = Some(Alarm { stage, slot, failed });
            }
        }
        for index in 0..self.wiring.crowds.gates.len() {
            let (owner, trigger, _) = self.wiring.crowds.gates[index];
            if owner == entity {
                let stage = self.add_stage(WORLD, Job::Gate(index));
                self.wiring.crowds.gates[index].2 = stage;
                for guard in self.model.entities[entity].triggers[trigger].cause.expressions() {
                    for part in split_at_gate(guard).0 {
                        self.connect(part, None, Client::Model, |_| Reader::Nodes { stage, bits: 1, own: false });
                    }
                }
            }
        }
    }

    /// Finds the reads of other entities through references, in code that a stage evaluates `turns` times at once.
    pub fn find_followed(&mut self, reader: EntityId, expr: &Expr, nodes: (usize, u64), client: Client, turns: usize) {
        let crowds = &self.wiring.crowds;
        if !self.is_crowd(reader) || self.is_cached(expr, client) || crowds.factor_at(expr).is_some() {
            return;
        }
        let (this, mut inner_turns) = (self.model.entities[reader].this, turns);
        let read = match &expr.kind {
            Kind::Field(of, target, var) => Some((of, *target, Place::Var(*target, *var))),
            Kind::Is(of, target, _) => Some((of, *target, Place::Mode(*target))),
            Kind::Alive(of) if let Type::Entity(target) = of.ty => Some((of, target, Place::Members(target))),
            Kind::Compare(..) if crowds.tested_by(expr).is_some() => return,
            Kind::Aggregate(_, iteration, _) | Kind::For { iteration, .. } => {
                let length = match &iteration.source {
                    Source::Array(Expr { ty: Type::Array(_, length), .. }) => *length,
                    Source::Range(Expr { kind: Kind::Int(start), .. }, Expr { kind: Kind::Int(end), .. }) => {
                        end.saturating_sub(*start) as usize
                    }
                    _ => return,
                };
                // Only the turns of an aggregate are counted, and a shared one may be evaluated once for all.
                if turns > 1 || length > MOST_LINKS || matches!(expr.kind, Kind::For { .. }) || is_shared(expr) {
                    return;
                }
                inner_turns = length;
                None
            }
            Kind::Tabulate(..) => return,
            _ => None,
        };
        if let Some((of, target, place)) = read
            && self.layout.entities[target].lone.is_none()
            && !matches!(of.kind, Kind::Local(local) if local == this)
        {
            let links = self.layout.add_to_record(reader, turns * link::WORDS);
            let (list, index) = (self.layout.add_to_record(target, list::WORDS), self.wiring.crowds.followed.len());
            let (stage, bits) = nodes;
            self.wiring.crowds.followed.push(Followed { reader, target, place, links, turns, list, stage, bits });
            self.wiring.crowds.reads.insert(address(expr), index);
            self.wiring.add(place, Reader::Followers(index));
        }
        let source = if let Kind::Aggregate(_, iteration, _) = &expr.kind { Some(&iteration.source) } else { None };
        for child in expr.children() {
            let is_source = matches!(source, Some(Source::Array(array)) if std::ptr::eq(array, child));
            self.find_followed(reader, child, nodes, client, if is_source { turns } else { inner_turns });
        }
    }
}
