//! Finds the properties for which a chain's trace has nothing more to show.
//!
//! The states within reach are searched, with the code that samples them. If they are few, and nothing that a property
//! reads differs among them, then it never will. That covers a self-loop, a bottom component, and any other dead end.
//! The same search shows that a sum has no end.

use super::hull::Hulls;
use super::states::States;
use super::trail::Trail;
use super::{Earned, News, World};
use crate::semantics::plan::{pace, word};

/// The most words that the states of a search may take.
const MOST_WORDS: usize = 1 << 22;

/// How far to search.
#[derive(Clone, Copy)]
pub struct Effort {
    pub states: usize,
    pub steps: usize,
}

/// Buffers that serve one search after another.
#[derive(Default)]
pub struct Search {
    origin: Vec<u64>,
    /// The addresses and values of the totals that no atom reads.
    totals: Vec<(usize, u64)>,
    states: States,
    trail: Option<Box<Trail>>,
}

/// The numbers of the states before and after a step.
type Edge = (usize, usize);

/// Whether each of so many states leads to one of the `goals`.
fn all_lead_to(mut goals: Vec<usize>, mut edges: Vec<Edge>, states: usize) -> bool {
    edges.sort_unstable_by_key(|&(_, to)| to);
    let mut leads = vec![false; states];
    while let Some(state) = goals.pop() {
        if !std::mem::replace(&mut leads[state], true) {
            let arriving = edges[edges.partition_point(|&(_, to)| to < state)..].iter();
            goals.extend(arriving.take_while(|&&(_, to)| to == state).map(|&(from, _)| from));
        }
    }
    !leads.contains(&false)
}

impl World<'_> {
    /// Keeps those of the properties for which nothing can change any more. The trace is left as it was.
    pub fn retain_absorbed(&mut self, properties: &mut Vec<usize>, effort: Effort, search: &mut Search) {
        let chain = self.chain();
        let hulls = (effort.states > 1).then(|| Hulls::new(chain, &self.machine.memory, 8 * effort.steps)).flatten();
        let is_fixed = |property: &mut usize| hulls.as_ref().is_some_and(|hulls| hulls.fix(*property));
        let fixed: Vec<_> = properties.extract_if(.., is_fixed).collect();
        let is_open = !properties.is_empty();

        let drop_changed = |world: &mut Self, origin: &[u64], _| {
            let (memory, news) = (&world.machine.memory, &world.machine.host.news);
            let is_steady = |address: &usize| memory[*address] == origin[*address];
            let concerns = |news: &News, own: usize| matches!(news, News::Reading { property, .. } | News::Value { property, .. } if *property == own);
            properties.retain(|&property| {
                chain.sums[property].iter().all(is_steady) && !news.iter().any(|news| concerns(news, property))
            });
            !properties.is_empty()
        };
        if is_open && !self.search(effort, search, drop_changed) {
            properties.clear();
        }
        properties.extend(fixed);
    }

    /// The infinity that an earning's total is sure to tend to, if that can be shown: all gains within reach have one
    /// sign, and every state within reach leads to one. The trace is left as it was.
    pub fn endless_total(&mut self, id: usize, effort: Effort, search: &mut Search) -> Option<f64> {
        let (mut edges, mut earners, mut limit) = (Vec::new(), Vec::new(), None);
        let is_whole = self.search(effort, search, |world, _, edge @ (from, _)| {
            let Earned { total, per_time, .. } = world.earned(id);
            let mut gains = [total, per_time].into_iter().filter(|&gain| gain != 0.0).peekable();
            earners.extend(gains.peek().map(|_| from));
            edges.push(edge);
            // A gain that met a fault is NaN, and equals no limit.
            gains.map(|gain| gain * f64::INFINITY).all(|own| own == *limit.get_or_insert(own))
                && edges.len() <= MOST_WORDS
        });
        limit.filter(|_| is_whole && all_lead_to(earners, edges, search.states.len()))
    }

    /// Takes every step within reach, for as long as `visit` says to go on, and then puts the trace back. `visit` gets
    /// the world after the step and the memory before the search. Gives whether the search came to an end.
    fn search(
        &mut self,
        effort: Effort,
        search: &mut Search,
        visit: impl FnMut(&mut Self, &[u64], Edge) -> bool,
    ) -> bool {
        let (chain, words, logged) = (self.chain(), self.plan.state_words, self.machine.host.journal.len());
        // Each step adds to a total of 0, so that no gain is lost in rounding. One that met a fault stays NaN.
        search.totals.clear();
        for address in
            (0..chain.earnings.len()).filter(|&id| !chain.source.earnings[id].is_bounded).map(|id| chain.totals[id])
        {
            search.totals.push((address, self.machine.memory[address]));
            if self.machine.memory.real(address).is_finite() {
                self.machine.memory.set_real(address, 0.0);
            }
        }
        search.origin.clear();
        search.origin.extend(&self.machine.memory[..words]);
        self.machine.host.chooser.trail = search.trail.take();
        let is_whole = self.take_all_steps(effort, search, visit).is_some();
        let (memory, host) = (&mut self.machine.memory, &mut self.machine.host);
        search.trail = host.chooser.trail.take();
        host.news.clear();
        host.journal.truncate(logged);
        memory[..words].copy_from_slice(&search.origin);
        search.totals.iter().for_each(|&(address, total)| memory[address] = total);
        memory[chain.stale.clone()].fill(u64::MAX);
        is_whole
    }

    fn take_all_steps(
        &mut self,
        mut effort: Effort,
        search: &mut Search,
        mut visit: impl FnMut(&mut Self, &[u64], Edge) -> bool,
    ) -> Option<()> {
        let (chain, width) = (self.chain(), self.chain().state.len());
        search.states.clear();
        search.states.add(&self.machine.memory[chain.state.clone()]);
        self.machine.memory.set_real(word::ATTENTION, f64::INFINITY);
        let mut next = 0;
        while next < search.states.len() {
            self.trail().clear();
            loop {
                // A step from a state that was not reached by stepping works out the whole model.
                effort.steps = effort.steps.checked_sub(1 + chain.stale.len())?;
                search.totals.iter().for_each(|&(address, _)| self.machine.memory[address] = search.origin[address]);
                self.step_from(search.states.get(next, width))?;
                let reached = search.states.add(&self.machine.memory[chain.state.clone()]);
                let goes_on = visit(self, &search.origin, (next, reached));
                self.machine.host.news.clear();
                if !goes_on || search.states.len() > effort.states || search.states.len() * width > MOST_WORDS {
                    return None;
                } else if !self.trail().next() {
                    break;
                }
            }
            next += 1;
        }
        Some(())
    }

    /// Takes one step from this state, in no time. Gives nothing on a fault, which is left for a trace to meet.
    fn step_from(&mut self, state: &[u64]) -> Option<()> {
        let (chain, memory) = (self.chain(), &mut self.machine.memory);
        memory[chain.state.clone()].copy_from_slice(state);
        memory[chain.stale.clone()].fill(u64::MAX);
        memory[chain.pace + pace::NEXT] = memory[word::NOW];
        let moves = memory[chain.pace + pace::MOVES];
        (self.run_chain(moves + 1) == 0).then_some(())
    }
}
