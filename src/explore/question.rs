//! One formula to judge on a graph, and the judging of it.

use std::ops::Range;

use super::ctl::Ctl;
use super::graph::{Exit, Graph, Label, Path};
use super::ltl::{self, Found};
use super::{Limit, Subject};
use crate::ir::{Formula, Logic};

/// A time bound in half ticks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub from: u64,
    pub to: u64,
}

impl Window {
    pub const ENDLESS: u64 = 1 << 62;
    pub const ALWAYS: Window = Window { from: 0, to: Self::ENDLESS };
}

pub enum Finding {
    /// A reachability formula comes with its witness.
    Holds(Option<Path>),
    Violated(Path),
    /// The verdict hangs on an atom that faults along this path.
    Faulted(Path),
    /// It hangs on states that have not been looked at.
    Open,
}

pub struct Question<'a> {
    pub subject: &'a Subject<'a>,
    pub formula: &'a Formula,
    /// The numbers of its property's atoms.
    pub atoms: Range<usize>,
    tick: f64,
    /// How many of the graph's ticks make one of this question's, which only its own bounds must be multiples of.
    stride: u64,
    /// Its longest bound in half ticks, which is 0 if time does not matter to it.
    pub reach: u64,
    /// The memory that the graph has.
    taken: usize,
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl<'a> Question<'a> {
    pub fn new(subject: &'a Subject, property: usize, formula: &'a Formula, graph: &Graph, taken: usize) -> Self {
        let counts = subject.model.properties.iter().map(|property| property.atoms.len());
        let atoms = counts.clone().take(property).sum()..counts.take(property + 1).sum();
        let bounds = || formula.bounds().map(|bound| (bound / graph.tick).round() as u64);
        let stride = graph.all_labels().map(|label| label.exit().delay).chain(bounds()).fold(0, gcd).max(1);
        let reach = if formula.is_timed() { 2 * (bounds().max().unwrap_or(stride) / stride) } else { 0 };
        Self { subject, formula, atoms, tick: graph.tick * stride as f64, stride, reach, taken }
    }

    pub fn window(&self, from: f64, to: f64) -> Window {
        let halves = |time: f64| if time.is_finite() { 2 * (time / self.tick).round() as u64 } else { Window::ENDLESS };
        Window { from: halves(from), to: halves(to) }
    }

    /// The half ticks from a state to its successor, and to its own last position.
    #[inline]
    pub fn extent(&self, exit: Exit) -> (u64, u64) {
        let length = if exit.halts || self.reach == 0 { self.reach } else { 2 * (exit.delay / self.stride) };
        (length, length.saturating_sub(u64::from(!exit.event)))
    }

    /// Whether judging may go on with this much memory.
    pub fn admits(&self, bytes: usize) -> Result<(), Limit> {
        self.subject.admits(self.taken + bytes)
    }

    pub fn has_fault(&self, label: Label) -> bool {
        self.atoms.clone().any(|atom| label.atom(atom).is_none())
    }

    /// Unless this is the `last` look, a counterexample that may not be the shortest leaves the question open.
    pub fn judge(&self, graph: &Graph, logic: Logic, last: bool) -> Result<Finding, Limit> {
        let has_faults = graph.all_labels().any(|label| self.has_fault(label));
        if logic == Logic::Ctl {
            return Ctl::new(graph, self).judge(has_faults);
        }
        let mut found = ltl::find(graph, self, false, false)?;
        match found {
            Found::Behaviour(path, true) if !last && path.returns_to.is_none() => return Ok(Finding::Open),
            Found::Behaviour(path, _) => return Ok(Finding::Violated(path)),
            Found::Nothing(false) if has_faults => found = ltl::find(graph, self, false, true)?,
            Found::Nothing(_) => {}
        }
        Ok(match found {
            Found::Behaviour(path, _) => Finding::Faulted(path),
            Found::Nothing(true) => Finding::Open,
            Found::Nothing(false) => Finding::Holds(self.witness(graph)?),
        })
    }

    /// The shortest behaviour that meets the goal of an `F` or a `U`.
    fn witness(&self, graph: &Graph) -> Result<Option<Path>, Limit> {
        let found = matches!(self.formula, Formula::Until { .. }).then(|| ltl::find(graph, self, true, false));
        Ok(if let Some(Found::Behaviour(path, _)) = found.transpose()? { Some(path) } else { None })
    }
}
