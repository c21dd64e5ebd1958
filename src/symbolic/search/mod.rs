//! Whether a circuit can reach a target. Bounded model checking finds a shortest path, while k-induction and
//! property-directed reachability take turns with it, to prove that there is none.

mod frames;
mod solver;
mod system;
mod unrolling;

use std::cell::Cell;

pub use solver::possible;
pub use system::System;

use frames::{Frames, Progress};
use solver::Solver;
use unrolling::Unrolling;

/// Short counterexamples are common, and are looked for before any proof is.
const HEAD_START: usize = 4;
/// Each prover may do as much work as the search for a path has done, and this much more for each step.
const WORK_PER_STEP: u64 = 50_000;
/// The work for a last try at a proof, for each step of the depth and at least: some seconds.
const LAST_WORK_PER_STEP: u64 = 500_000;
const LEAST_LAST_WORK: u64 = 20_000_000;
/// A prover gives up on meeting a question that takes more conflicts. Induction seldom needs many.
const INDUCTION_PATIENCE: u64 = 10_000;
const FRAMES_PATIENCE: u64 = 100_000;
/// The frames prove more than induction does, so it gets only this part of their work.
const INDUCTION_SHARE: u64 = 4;

/// A quick search ends at this depth, after this much work on paths and more for each gate, or at a question that takes
/// this many conflicts.
const QUICK_DEPTH: usize = 20;
const QUICK_WORK: u64 = 1_000_000;
const QUICK_WORK_PER_GATE: u64 = 50;
const QUICK_PATIENCE: u64 = 1_000;
/// The second pass may do this many times as much.
const SECOND_ALLOWANCE: u64 = 6;

/// Is told the depth at hand, and says whether to continue.
pub type GoOn<'a> = &'a (dyn Fn(usize) -> bool + Sync);

/// For each step, the nodes of the free inputs that are true.
pub type Inputs = Vec<Vec<usize>>;

#[derive(Clone, Copy)]
pub struct Effort<'a> {
    /// The most steps before the one that meets the target.
    pub depth: usize,
    /// What a proof may take once no path is left to look for. With 0, none is tried.
    proof_work: u64,
    /// If it gives up when it gets hard, even before the depth: how many times the work of a quick search it may do.
    allowance: Option<u64>,
    pub go_on: GoOn<'a>,
}

impl<'a> Effort<'a> {
    pub fn new(depth: usize, go_on: GoOn<'a>) -> Self {
        let proof_work = LEAST_LAST_WORK.max(LAST_WORK_PER_STEP * depth.min(1 << 32) as u64);
        Self { depth, proof_work, allowance: None, go_on }
    }

    /// Every question gets each of these before any gets the next, so that a hard one does not hold up the easy ones.
    pub fn passes(self) -> [Self; 3] {
        [self.quick(), self.allowing(SECOND_ALLOWANCE), self]
    }

    pub fn quick(self) -> Self {
        self.allowing(1)
    }

    fn allowing(self, times: u64) -> Self {
        Self { depth: self.depth.min(QUICK_DEPTH), proof_work: times * QUICK_WORK, allowance: Some(times), ..self }
    }

    pub fn is_full(self) -> bool {
        self.allowance.is_none()
    }

    /// For a question that no verdict hangs on.
    pub fn slight(self) -> Self {
        Self { proof_work: self.proof_work / 16, ..self }
    }

    pub fn without_proof(self) -> Self {
        Self { proof_work: 0, ..self }
    }

    fn patience(self, usual: u64) -> u64 {
        self.allowance.map_or(usual, |times| times * QUICK_PATIENCE)
    }
}

pub enum Reach {
    Reached(Inputs),
    /// Proved, by looking this far ahead.
    Never {
        depth: usize,
    },
    /// Not within this many steps.
    Unknown {
        depth: usize,
    },
}

/// Each is dropped once it has given up.
struct Provers<'a> {
    induction: Option<Unrolling<'a>>,
    frames: Option<Frames<'a>>,
}

impl Provers<'_> {
    /// Works on until each has done this much, given that no path has `cleared` steps or fewer. Gives a proof's depth.
    fn prove(&mut self, cleared: usize, work: u64) -> Option<usize> {
        let share = work / INDUCTION_SHARE;
        while let Some(induction) = self.induction.as_mut().filter(|it| it.len() <= cleared + 1 && it.work() < share) {
            match induction.extend(share) {
                Ok(false) => return Some(induction.len() - 1),
                Ok(true) => {}
                Err(_) => self.induction = None,
            }
        }
        while let Some(frames) = self.frames.as_mut().filter(|frames| frames.work() < work) {
            match frames.advance() {
                Ok(Progress::Proved) => return Some(frames.depth()),
                Ok(Progress::Open) => {}
                Ok(Progress::Reachable) => *self = Provers { induction: None, frames: None },
                Err(_) => self.frames = None,
            }
        }
        None
    }
}

pub fn search(system: &System, effort: Effort) -> Reach {
    let at = Cell::new(0);
    let go_on = || (effort.go_on)(at.get());
    let solver = |patience| Solver::new(effort.patience(patience), &go_on);
    let prover = || solver(FRAMES_PATIENCE);
    let (mut paths, mut provers) = (Unrolling::new(system, solver(u64::MAX), false), None);
    if system.target.constant() == Some(false) {
        return Reach::Never { depth: 0 };
    }
    let quick_work = QUICK_WORK + QUICK_WORK_PER_GATE * system.gates.len() as u64;
    let most_work = effort.allowance.map_or(u64::MAX, |times| times * quick_work);
    for depth in 0..=effort.depth {
        at.set(depth);
        let (cleared, is_last) = match go_on().then(|| paths.extend(u64::MAX)) {
            Some(Ok(true)) => return Reach::Reached(paths.inputs()),
            Some(Ok(false)) => (depth, depth == effort.depth || paths.work() > most_work),
            // A proof may be easy where paths are hard.
            Some(Err(_)) if depth > 0 && go_on() => (depth - 1, true),
            _ => return Reach::Unknown { depth: depth.saturating_sub(1) },
        };
        if effort.proof_work > 0 && (depth >= HEAD_START || is_last) {
            let extra = WORK_PER_STEP * (depth as u64 + 1) + if is_last { effort.proof_work } else { 0 };
            let provers = provers.get_or_insert_with(|| Provers {
                induction: Some(Unrolling::new(system, solver(INDUCTION_PATIENCE), true)),
                frames: Some(Frames::new(system, &prover)),
            });
            if let Some(depth) = provers.prove(cleared, paths.work() + extra) {
                return Reach::Never { depth };
            }
        }
        if is_last {
            return Reach::Unknown { depth: cleared };
        }
    }
    Reach::Unknown { depth: effort.depth }
}
