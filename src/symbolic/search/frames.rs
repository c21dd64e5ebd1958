//! Property-directed reachability (IC3; Bradley 2011, and Eén, Mishchenko and Brayton 2011), which learns the lemmas
//! that plain induction lacks.
//!
//! Frame `k` rules out sets of states that no path of `k` steps reaches. Once two frames are equal, they rule out the
//! target for ever.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::solver::{Solver, Stopped};
use super::system::System;
use crate::symbolic::gates::{Bit, Gates, Latch};

/// Each question leaves a spent variable in the solver, which is made anew after this many.
const QUESTIONS_PER_SOLVER: usize = 500;
/// Shrinking a cube ends after this many failures in a row.
const MAX_FAILED_DROPS: usize = 16;

/// The states in which all these latches, or negated latches, hold. It is sorted.
type Cube = Vec<Bit>;

pub enum Progress {
    Open,
    Proved,
    /// The target can be reached, though perhaps only by a long path.
    Reachable,
}

struct Frame {
    /// A leaf that turns its clauses on.
    active: Bit,
    /// What it rules out, and the next frame does not.
    cubes: Vec<Cube>,
}

pub struct Frames<'a> {
    system: &'a System,
    gates: Gates,
    /// By node.
    latches: Vec<Option<Latch>>,
    solver: Solver<'a>,
    new_solver: &'a dyn Fn() -> Solver<'a>,
    frames: Vec<Frame>,
    /// Cubes that lead to the target, each with the frame that must rule it out. The newest of the lowest comes first.
    duties: BinaryHeap<(Reverse<usize>, usize, Cube)>,
    questions: usize,
    past_work: u64,
}

fn covers(wide: &[Bit], narrow: &[Bit]) -> bool {
    wide.len() <= narrow.len() && wide.iter().all(|bit| narrow.binary_search(bit).is_ok())
}

impl<'a> Frames<'a> {
    pub fn new(system: &'a System, new_solver: &'a dyn Fn() -> Solver<'a>) -> Self {
        let (mut gates, mut latches) = (system.gates.clone(), vec![None; system.gates.len()]);
        system.latches.iter().for_each(|&latch| latches[latch.now.node()] = Some(latch));
        let cubes = system.latches.iter().map(|latch| vec![latch.now.negated_if(latch.first == Bit::TRUE)]).collect();
        let frames = vec![Frame { active: gates.leaf(), cubes }];
        let (solver, duties) = (new_solver(), BinaryHeap::new());
        let mut new = Self { system, gates, latches, solver, new_solver, frames, duties, questions: 0, past_work: 0 };
        new.load();
        new
    }

    pub fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    pub fn work(&self) -> u64 {
        self.past_work + self.solver.work()
    }

    fn load(&mut self) {
        self.solver.require_any(&self.gates, [self.system.lemma]);
        for Frame { active, cubes } in &self.frames {
            for cube in cubes {
                self.solver.require_any(&self.gates, cube.iter().chain([active]).map(|&bit| !bit));
                self.past_work += cube.len() as u64;
            }
        }
    }

    /// What a latch's bit is at first, and after a step.
    fn history(&self, bit: Bit) -> [Bit; 2] {
        self.latches[bit.node()].map_or([bit; 2], |it| [it.first, it.next].map(|it| it.negated_if(bit.is_negated())))
    }

    fn has_first_state(&self, cube: &[Bit]) -> bool {
        cube.iter().all(|&bit| self.history(bit)[0] == Bit::TRUE)
    }

    fn solve_in(&mut self, level: usize, bits: &[Bit]) -> Result<bool, Stopped> {
        let frames = self.frames[level..].iter().map(|frame| frame.active);
        self.solver.solve(&self.gates, frames.chain(bits.iter().copied()))
    }

    /// A part of the cube that no step from the frame enters from outside, if the whole cube is such a one.
    fn shut_off(&mut self, level: usize, cube: &[Bit]) -> Result<Option<Cube>, Stopped> {
        self.questions += 1;
        if self.questions.is_multiple_of(QUESTIONS_PER_SOLVER) {
            self.past_work += std::mem::replace(&mut self.solver, (self.new_solver)()).work();
            self.load();
        }
        let outside = self.gates.leaf();
        self.solver.require_any(&self.gates, cube.iter().chain([&outside]).map(|&bit| !bit));
        let bits: Vec<_> = [outside].into_iter().chain(cube.iter().map(|&bit| self.history(bit)[1])).collect();
        let is_entered = self.solve_in(level, &bits)?;
        self.solver.require_any(&self.gates, [!outside]);
        if is_entered {
            return Ok(None);
        }
        let mut core: Cube = cube.iter().copied().filter(|&bit| self.solver.blames(self.history(bit)[1])).collect();
        if self.has_first_state(&core) {
            core.extend(cube.iter().find(|&&bit| !self.has_first_state(&[bit])));
            core.sort_unstable();
        }
        Ok(Some(core))
    }

    /// The latches of the last solution that, with its inputs, make these bits hold.
    fn cause(&mut self, mut pending: Vec<Bit>) -> Cube {
        let (mut seen, mut cube) = (vec![false; self.latches.len()], Vec::new());
        while let Some(node) = pending.pop().map(Bit::node) {
            if std::mem::replace(&mut seen[node], true) {
                continue;
            }
            self.past_work += 1;
            let value = |bit| self.solver.value(bit);
            match (self.gates.as_choice(node), self.gates.operands(node)) {
                (Some([condition, then, otherwise]), _) => {
                    pending.extend([condition, if value(condition) { then } else { otherwise }]);
                }
                (_, Some(both)) if value(Bit::of(node)) => pending.extend(both),
                (_, Some(both)) => {
                    let is_free =
                        |bit: &Bit| self.gates.operands(bit.node()).is_none() && self.latches[bit.node()].is_none();
                    let reasons = both.into_iter().filter(|&bit| !value(bit));
                    pending.extend(reasons.min_by_key(|bit| !(seen[bit.node()] || is_free(bit))));
                }
                _ => cube.extend(self.latches[node].map(|latch| latch.now.negated_if(!value(latch.now)))),
            }
        }
        cube.sort_unstable();
        cube
    }

    fn rule_out(&mut self, level: usize, cube: Cube) {
        for frame in &mut self.frames[1..=level] {
            self.past_work += frame.cubes.len() as u64 / 4;
            frame.cubes.retain(|known| !covers(&cube, known));
        }
        self.solver.require_any(&self.gates, cube.iter().chain([&self.frames[level].active]).map(|&bit| !bit));
        self.frames[level].cubes.push(cube);
    }

    /// Rules out as wide a cube as it can, in as late a frame. Gives that frame.
    fn learn(&mut self, mut level: usize, mut cube: Cube) -> Result<usize, Stopped> {
        let mut failures = 0;
        for dropped in cube.clone() {
            let wider: Cube = cube.iter().copied().filter(|&bit| bit != dropped).collect();
            if wider.len() < cube.len() && failures < MAX_FAILED_DROPS && !self.has_first_state(&wider) {
                (cube, failures) = self.shut_off(level - 1, &wider)?.map_or((cube, failures + 1), |core| (core, 0));
            }
        }
        while level < self.depth()
            && let Some(core) = self.shut_off(level, &cube)?
        {
            (cube, level) = (core, level + 1);
        }
        self.rule_out(level, cube);
        Ok(level)
    }

    /// Adds a frame, moves each cube as late as it can go, and gives whether that made two frames equal.
    fn deepen(&mut self) -> Result<bool, Stopped> {
        self.frames.push(Frame { active: self.gates.leaf(), cubes: Vec::new() });
        for level in 1..self.depth() {
            for cube in self.frames[level].cubes.clone() {
                if let Some(core) = self.shut_off(level, &cube)? {
                    self.rule_out(level + 1, core);
                }
            }
            if self.frames[level].cubes.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Does a little more.
    pub fn advance(&mut self) -> Result<Progress, Stopped> {
        let Some((Reverse(level), _, cube)) = self.duties.pop() else {
            if self.solve_in(self.depth(), &[self.system.target])? {
                let cube = self.cause(vec![self.system.target]);
                self.duties.push((Reverse(self.depth()), self.questions, cube));
            } else if self.deepen()? {
                return Ok(Progress::Proved);
            }
            return Ok(Progress::Open);
        };
        if self.has_first_state(&cube) {
            return Ok(Progress::Reachable);
        }
        let rules_out = |frame: &Frame| frame.cubes.iter().any(|known| covers(known, &cube));
        self.past_work += self.frames[level..].iter().map(|frame| frame.cubes.len() as u64 / 4).sum::<u64>();
        let next_level = match self.frames[level..].iter().rposition(rules_out) {
            Some(offset) => level + offset + 1,
            None => match self.shut_off(level - 1, &cube)? {
                Some(core) => self.learn(level, core)? + 1,
                None => {
                    let before = self.cause(cube.iter().map(|&bit| self.history(bit)[1]).collect());
                    self.duties.push((Reverse(level - 1), self.questions, before));
                    level
                }
            },
        };
        if next_level <= self.depth() {
            self.duties.push((Reverse(next_level), self.questions, cube));
        }
        Ok(Progress::Open)
    }
}
