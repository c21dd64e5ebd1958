//! Passes a change on to its readers, and brings the stale ones up to date after the event.

use super::Routine;
use super::caches::Over;
use super::emitter::{Emitter, ZERO};
use super::flows::DISTURBED;
use super::wiring::{Job, Place, Reader};
use crate::diag::Span;
use crate::exec::{Binary, Builder, Operand};
use crate::semantics::operation::Op;
use crate::semantics::plan::word;

impl Emitter<'_> {
    /// Whether a change here sets off enough work to be worth telling from a rewrite of the same value.
    /// A rewrite can redraw a rate's wait, so what the properties read must not count.
    pub fn is_costly_to_change(&self, place: Place) -> bool {
        self.cx.wiring.readers(place).iter().any(|reader| match *reader {
            Reader::Nodes { stage, own, .. } => {
                let (stage, job) = &self.cx.wiring.stages[stage];
                matches!(job, Job::Curves { .. }) || (!own && stage.own.is_some() && !matches!(job, Job::Atoms))
            }
            Reader::Cache { cache, own } => !own && !self.cx.caches.all[cache].client.only_watches(),
            Reader::Stamp(_) | Reader::Followers(_) => true,
            Reader::Atoms(_) => false,
        })
    }

    /// Notes a change of the place: in one entity, or with `None` in any.
    pub fn changed(&mut self, place: Place, owner: Option<Operand>) {
        self.notify(place, owner, owner, false);
    }

    /// Notes a jump of the place. `item` is the entity or the array item that changed, unless a whole array did.
    pub fn assigned(&mut self, place: Place, owner: Operand, item: Option<Operand>) {
        self.notify(place, Some(owner), item, true);
    }

    fn notify(&mut self, place: Place, owner: Option<Operand>, item: Option<Operand>, jump: bool) {
        for reader in self.cx.wiring.readers(place) {
            match *reader {
                Reader::Nodes { stage, .. } if self.stage == Some(stage) => {}
                Reader::Nodes { stage, bits, own } => self.mark(stage, bits, owner.filter(|_| own)),
                Reader::Followers(index) if self.stage == Some(self.cx.wiring.crowds.followed[index].stage) => {}
                Reader::Followers(index) => self.mark_followers(index, owner),
                Reader::Atoms(_) if self.cx.exhaustive => {}
                Reader::Atoms(bits) => _ = self.update(word::OBSERVE, 0, Binary::Or, bits as i64),
                Reader::Stamp(_) if !jump => {}
                Reader::Stamp(stamp) => {
                    let now = self.now();
                    self.store(stamp, 0, now);
                }
                Reader::Cache { cache, own } => {
                    let subject =
                        if matches!(self.cx.caches.all[cache].over, Over::Entities(_)) { owner } else { item };
                    match subject.filter(|_| own) {
                        Some(subject) => _ = self.call_sure(Routine::UpdateTerm(cache), subject),
                        None => self.invalidate(cache),
                    }
                }
            }
        }
    }

    /// Marks nodes of a stage as stale: in one entity, or with `None` in all.
    pub fn mark(&mut self, stage: usize, bits: u64, entity: Option<Operand>) {
        if self.lean {
            return;
        }
        let (stage, job) = &self.cx.wiring.stages[stage];
        let mut bits = bits;
        if let (Job::Curves { network: Some(network), .. }, Some(entity)) = (job, entity) {
            self.host(Op::Disturb, &[(*network).into(), entity]);
            bits = DISTURBED;
        }
        self.update(stage.flag.0, 0, Binary::Or, stage.flag.1 as i64);
        let Some((entity, own)) = entity.zip(stage.own) else {
            self.update(stage.all, 0, Binary::Or, bits as i64);
            return;
        };
        let stale = self.int_at(entity, own);
        let more = self.or(stale, bits as i64);
        self.store(entity, own, more);
        let unlisted = self.not(stale);
        self.when(unlisted, |e| {
            let head = e.int_at(stage.all, 1);
            e.store(entity, own + 1, head);
            e.store(stage.all, 1, entity);
        });
    }

    pub fn settle(&mut self) {
        let flags = self.cx.wiring.stages.iter().map(|(stage, _)| stage.flag);
        let bits: Vec<u64> = flags.filter(|flag| flag.0 == word::PENDING).map(|flag| flag.1).collect();
        for sharing in bits.chunk_by(u64::eq) {
            let pending = self.int_at(word::PENDING, 0);
            let has_work = self.has_bits(pending, sharing[0]);
            self.when(has_work, |e| match *sharing {
                [bit] => e.run_stages(bit),
                _ => e.call_routine(Routine::Stages(sharing[0]), ZERO),
            });
        }
        self.store(word::PENDING, 0, ZERO);
    }

    pub fn run_stages(&mut self, bit: u64) {
        for (index, (stage, _)) in self.cx.wiring.stages.iter().enumerate() {
            if stage.flag == (word::PENDING, bit) {
                self.run_stage(index);
            }
        }
    }

    fn run_stage(&mut self, index: usize) {
        let (stage, job) = &self.cx.wiring.stages[index];
        let refresh = |e: &mut Self, entity: Operand, nodes: Operand| {
            e.store(word::ARGUMENT, 0, nodes);
            e.call_routine(Routine::Refresh(index), entity);
        };
        let span = match job {
            Job::Triggers => self.cx.model.entities[stage.entity].triggers[0].span,
            _ => self.cx.flow_span(index),
        };
        let all = self.int_at(stage.all, 0);
        self.when(all, |e| {
            e.store(stage.all, 0, ZERO);
            e.for_members(stage.entity, span, |e, entity| refresh(e, entity, all));
        });
        let Some(own) = stage.own else { return };
        self.repeat(|e, done| {
            let entity = e.int_at(stage.all, 1);
            e.jump_unless(entity, done);
            let (stale, next) = (e.int_at(entity, own), e.int_at(entity, own + 1));
            e.store(entity, own, ZERO);
            e.store(stage.all, 1, next);
            let (alive, refreshed) = (e.is_alive(entity), e.and(stale, all));
            let remains = e.ne(refreshed, stale);
            let needed = e.and(alive, remains);
            e.when(needed, |e| refresh(e, entity, stale));
        });
    }

    pub fn refresh(&mut self, index: usize) {
        let (stage, job) = &self.cx.wiring.stages[index];
        self.stage = Some(index);
        let nodes = self.int_at(word::ARGUMENT, 0);
        self.become_entity(stage.entity, Builder::ARGUMENT);
        match job {
            Job::Lines => self.refresh_lines(),
            Job::Curves { .. } => self.refresh_curves(index, nodes),
            Job::Triggers => self.refresh_triggers(nodes),
            Job::Release(shared) => self.release(*shared),
            Job::Alarm(shared) => self.set_alarm(*shared),
            Job::Gate(gate) => self.refresh_gate(*gate),
            Job::Atoms => unreachable!("the observer reads quantified atoms"),
        }
    }
}

impl super::Context<'_> {
    /// The flow to blame for trouble in a stage of flows.
    pub fn flow_span(&self, index: usize) -> Span {
        let (stage, job) = &self.wiring.stages[index];
        let entity = if let Job::Curves { types, .. } = job { types[0] } else { stage.entity };
        let flows = self.model.entities[entity].flows.iter();
        let liveliest = flows.rev().max_by_key(|flow| self.analysis.variable(entity, flow.var));
        liveliest.map(|flow| flow.derivative.span).unwrap_or_default()
    }
}
