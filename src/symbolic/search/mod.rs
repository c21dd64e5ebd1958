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
    pub go_on: GoOn<'a>,
}

impl<'a> Effort<'a> {
    pub fn new(depth: usize, go_on: GoOn<'a>) -> Self {
        Self { depth, proof_work: LEAST_LAST_WORK.max(LAST_WORK_PER_STEP * depth.min(1 << 32) as u64), go_on }
    }

    /// For a question that no verdict hangs on.
    pub fn slight(self) -> Self {
        Self { proof_work: self.proof_work / 16, ..self }
    }

    /// Only looks for paths, of up to this many steps.
    pub fn up_to(self, depth: usize) -> Self {
        Self { depth, proof_work: 0, ..self }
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
    let prover = || Solver::new(FRAMES_PATIENCE, &go_on);
    let (mut paths, mut provers) = (Unrolling::new(system, Solver::new(u64::MAX, &go_on), false), None);
    if system.target.constant() == Some(false) {
        return Reach::Never { depth: 0 };
    }
    for depth in 0..=effort.depth {
        at.set(depth);
        match go_on().then(|| paths.extend(u64::MAX)) {
            Some(Ok(true)) => return Reach::Reached(paths.inputs()),
            Some(Ok(false)) => {}
            _ => return Reach::Unknown { depth: depth.saturating_sub(1) },
        }
        if effort.proof_work > 0 && depth >= HEAD_START.min(effort.depth) {
            let extra = WORK_PER_STEP * (depth as u64 + 1) + if depth == effort.depth { effort.proof_work } else { 0 };
            let provers = provers.get_or_insert_with(|| Provers {
                induction: Some(Unrolling::new(system, Solver::new(INDUCTION_PATIENCE, &go_on), true)),
                frames: Some(Frames::new(system, &prover)),
            });
            if let Some(depth) = provers.prove(depth, paths.work() + extra) {
                return Reach::Never { depth };
            }
        }
    }
    Reach::Unknown { depth: effort.depth }
}
