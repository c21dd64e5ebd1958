//! Takes a chain's steps from the [`Atlas`] where it has them, and by the generated code elsewhere.
//!
//! Both make the same draws and the same sums, so no result depends on what a thread's atlas holds.

use super::World;
use super::atlas::{Atlas, MOST_WORDS, Place, effect};
use crate::exec::Machine;
use crate::semantics::operation::{Op, VOID};
use crate::semantics::plan::{ChainPlan, TIE, cell, earning, pace, word};

/// In eighths of the time of a generated step: what a step from the atlas saves, what it costs to find a state in it,
/// and to enter a step. A chain that keeps the weights of regions takes longer over a step, and has the second figure.
const SAVED: i64 = 6;
const FINDING: i64 = 24;
const ENTERING: [i64; 2] = [160, 40];
/// An atlas of more words than this, by the same two kinds of chain, is slow to read. It must then have this share of
/// the steps, which is judged whenever there have been so many.
const LARGE: [usize; 2] = [1 << 19, MOST_WORDS];
const LEAST_KNOWN: f64 = 0.85;
const SPELL: u64 = 1 << 18;
/// So many generated steps give an eighth of their time to the atlas. After that it must pay for itself.
const SUBSIDY: u64 = 1 << 22;

pub struct Traveller {
    atlas: Atlas,
    /// The time that may still be spent on the atlas.
    credit: i64,
    subsidy: u64,
    /// 1 if the chain's generated steps are costly.
    kind: usize,
    /// The steps of this spell, and those of them that came from the atlas.
    steps: u64,
    known: u64,
    effect: Vec<u64>,
    totals: Vec<f64>,
}

impl Traveller {
    pub fn new(chain: &ChainPlan) -> Self {
        Self {
            atlas: Atlas::new(chain.totals.len()),
            kind: usize::from(!chain.stale.is_empty()),
            credit: 0,
            subsidy: SUBSIDY,
            steps: 0,
            known: 0,
            effect: Vec::new(),
            totals: Vec::new(),
        }
    }

    /// Counts some more steps, and gives whether to keep the atlas.
    fn still_pays(&mut self, steps: u64) -> bool {
        self.steps += steps;
        if self.steps >= SPELL {
            let share = std::mem::take(&mut self.known) as f64 / std::mem::take(&mut self.steps) as f64;
            return share >= LEAST_KNOWN || self.atlas.words() <= LARGE[self.kind];
        }
        self.credit > 0 || self.subsidy > 0
    }
}

impl World<'_> {
    fn moves(&self) -> u64 {
        self.machine.memory[self.chain().pace + pace::MOVES]
    }

    /// As [`Self::run_chain`].
    pub(super) fn travel(&mut self, pause: u64) -> u64 {
        let Some(mut traveller) = self.traveller.take() else { return self.run_chain(pause) };
        let first = self.moves();
        let status = self.follow(&mut traveller, pause).unwrap_or_else(|| {
            let (before, status) = (self.moves(), self.run_chain(pause));
            let gift = (self.moves() - before).min(traveller.subsidy);
            (traveller.credit, traveller.subsidy) = (traveller.credit + gift as i64, traveller.subsidy - gift);
            status
        });
        self.traveller = traveller.still_pays(self.moves() - first).then_some(traveller);
        status
    }

    /// Gives the status, unless the generated code is to go on.
    fn follow(&mut self, traveller: &mut Traveller, pause: u64) -> Option<u64> {
        if traveller.credit <= 0 {
            return None;
        } else if self.machine.memory[word::OBSERVE] != 0
            && let status @ Some(_) = self.generated_steps(0, pause)
        {
            return status;
        }
        let is_watched = |property: usize| {
            self.plan.atoms[property]
                .iter()
                .any(|atom| self.machine.memory[atom.cell + cell::READING] != cell::INACTIVE)
        };
        let watched =
            (0..self.plan.atoms.len()).fold(0, |bits, property| bits | u64::from(is_watched(property)) << property);
        let words = self.chain().pace;
        self.machine.memory[words + pace::PAUSE] = pause;
        traveller.credit -= FINDING;
        let mut place = self.locate(&mut traveller.atlas)?;
        loop {
            let (before, is_paused) = (self.moves(), self.walk(&traveller.atlas, &mut place, watched, pause));
            traveller.known += self.moves() - before;
            traveller.credit += SAVED * (self.moves() - before) as i64;
            if is_paused {
                return Some(0);
            } else if traveller.credit <= 0 || traveller.atlas.total(place) == 0.0 {
                return None;
            }
            traveller.credit -= ENTERING[traveller.kind];
            match self.explore(traveller, place, watched, pause) {
                Ok(next) => place = next?,
                Err(status) => return Some(status),
            }
        }
    }

    /// Gives the status if it has to be reported: after a fault, news or an idle step.
    fn generated_steps(&mut self, steps: u64, pause: u64) -> Option<u64> {
        let (address, status) = (self.chain().pace + pace::PAUSE, self.run_chain(self.moves() + steps));
        let memory = &mut self.machine.memory;
        let is_idle = steps > 0 && memory[address] == 0;
        memory[address] = if is_idle { 0 } else { pause };
        (status != 0 || memory[word::NEWS] != 0 || is_idle).then_some(status)
    }

    /// The present state must have been weighed. One whose earnings met a fault is left to the generated code.
    fn locate(&self, atlas: &mut Atlas) -> Option<Place> {
        let (chain, memory) = (self.chain(), &self.machine.memory);
        let rates = chain.earnings.iter().map(|address| memory[address + earning::RATE]);
        let is_sound = rates.clone().all(|rate| f64::from_bits(rate).is_finite());
        is_sound.then(|| atlas.locate(&memory[chain.state.clone()], memory[chain.pace + pace::TOTAL], rates))?
    }

    /// Takes known steps. Gives whether the chain has paused; if not, it is stuck, or stands at the time of a step that
    /// the generated code must take.
    fn walk(&mut self, atlas: &Atlas, place: &mut Place, watched: u64, pause: u64) -> bool {
        let (chain, Machine { memory, host }) = (self.chain(), &mut self.machine);
        let (limit, patience) = (memory.real(word::ATTENTION) * (1.0 + 2.0 * TIE), memory[chain.pace + pace::PATIENCE]);
        let (mut now, mut next) = (memory.real(word::NOW), memory.real(chain.pace + pace::NEXT));
        let (mut at, mut moves, mut slim) = (*place, memory[chain.pace + pace::MOVES], memory[word::SLIM]);
        let is_continuous = chain.source.continuous;
        let is_paused = loop {
            let total = atlas.total(at);
            if moves >= pause || total == 0.0 {
                break moves >= pause;
            } else if next == pace::UNDRAWN {
                let rate = [total.to_bits(), 0, 0, 0];
                next = now + if is_continuous { host.chooser.draw_real(Op::ExponentialRate, rate) } else { 1.0 };
            }
            if limit < next {
                break true;
            }
            for (id, &address) in chain.totals.iter().enumerate() {
                let sum = memory.real(address) + atlas.rate(at, id) * (next - now);
                memory.set_real(address, sum);
            }
            now = next;
            let mark = host.chooser.mark();
            let is_plain = |effect: &[u64]| {
                watched & !effect[effect::QUIET] == 0 && (effect[effect::STIRRED] != 0 || moves + 1 < patience)
            };
            let Some((to, effect)) = atlas.step(at, &mut host.chooser).filter(|(_, effect)| is_plain(effect)) else {
                host.chooser.rewind(mark);
                break false;
            };
            for (&address, &gain) in chain.totals.iter().zip(&effect[effect::GAINS..]) {
                let sum = memory.real(address) + f64::from_bits(gain);
                memory.set_real(address, sum);
            }
            (at, moves, slim, next) = (to, moves + 1, slim | effect[effect::SLIM], pace::UNDRAWN);
        };
        memory.set_real(word::NOW, now);
        memory.set_real(chain.pace + pace::NEXT, next);
        (memory[chain.pace + pace::MOVES], memory[word::SLIM]) = (moves, slim);
        if std::mem::replace(place, at) != at {
            memory[chain.state.clone()].copy_from_slice(atlas.state(at, chain.state.len()));
            memory[chain.stale.clone()].fill(u64::MAX);
            memory.set_real(chain.pace + pace::TOTAL, atlas.total(at));
            for (id, address) in chain.earnings.iter().enumerate() {
                memory.set_real(address + earning::RATE, atlas.rate(at, id));
            }
        }
        is_paused
    }

    /// Takes one step by the generated code, and enters it. Gives the new place if the atlas has one, or else a status
    /// to report.
    fn explore(
        &mut self,
        traveller: &mut Traveller,
        from: Place,
        watched: u64,
        pause: u64,
    ) -> Result<Option<Place>, u64> {
        let (chain, Traveller { atlas, effect, totals, .. }) = (self.chain(), traveller);
        let Machine { memory, host } = &mut self.machine;
        // From 0, the totals and the slim chances show what the step adds.
        totals.clear();
        totals.extend(chain.totals.iter().map(|&address| f64::from_bits(std::mem::take(&mut memory[address]))));
        let (slim, mark) = (std::mem::take(&mut memory[word::SLIM]), host.chooser.mark());
        host.chooser.notes_picks = true;
        let status = self.generated_steps(1, pause);

        let Machine { memory, host } = &mut self.machine;
        effect.clear();
        effect.extend([watched, memory[word::SLIM], memory[chain.pace + pace::STIRRED]]);
        effect.extend(chain.totals.iter().map(|&address| memory[address]));
        for (&address, total) in chain.totals.iter().zip(totals) {
            let sum = *total + memory.real(address);
            memory.set_real(address, sum);
        }
        memory[word::SLIM] |= slim;
        host.chooser.notes_picks = false;
        let mut picks = std::mem::take(&mut host.chooser.picks);
        let to = if status.is_none() { self.locate(atlas) } else { None };
        if let Some(to) = to.filter(|_| effect[effect::GAINS..].iter().all(|&gain| f64::from_bits(gain).is_finite())) {
            let chooser = &mut self.machine.host.chooser;
            let end = chooser.mark();
            chooser.rewind(mark);
            atlas.link([from, to], picks.split(|&total| total == VOID).skip(1), effect, chooser);
            chooser.rewind(end);
        }
        picks.clear();
        self.machine.host.chooser.picks = picks;
        status.map_or(Ok(to), Err)
    }
}
