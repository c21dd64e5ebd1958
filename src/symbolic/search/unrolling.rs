//! Paths of a growing length: from the first state for bounded model checking, and from anywhere for k-induction.

use std::collections::HashMap;

use super::Inputs;
use super::solver::{Solver, Stopped};
use super::system::System;
use crate::symbolic::gates::{Bit, Gates};

/// About 2 GiB, with their clauses.
const MAX_GATES: usize = 10_000_000;

pub struct Unrolling<'a> {
    system: &'a System,
    gates: Gates,
    solver: Solver<'a>,
    /// For each step: its inputs, and the latches before it. The latches after the last follow.
    inputs: Vec<Vec<Bit>>,
    states: Vec<Vec<Bit>>,
    /// Whether the last step meets the target.
    target: Bit,
    from_anywhere: bool,
    evaluations: u64,
}

impl<'a> Unrolling<'a> {
    pub fn new(system: &'a System, solver: Solver<'a>, from_anywhere: bool) -> Self {
        let mut gates = Gates::default();
        let first = system.latches.iter().map(|latch| if from_anywhere { gates.leaf() } else { latch.first }).collect();
        Self {
            system,
            gates,
            solver,
            inputs: Vec::new(),
            states: vec![first],
            target: Bit::FALSE,
            from_anywhere,
            evaluations: 0,
        }
    }

    /// How many steps it has.
    pub fn len(&self) -> usize {
        self.inputs.len()
    }

    pub fn work(&self) -> u64 {
        self.solver.work() + self.evaluations + (self.len() * self.system.gates.len()) as u64
    }

    /// Adds a step, and gives whether a path can meet the target there for the first time. Paths that visit a
    /// state twice are ruled out only until this much work has been done.
    pub fn extend(&mut self, work: u64) -> Result<bool, Stopped> {
        let System { gates: source, latches, inputs, lemma, target } = self.system;
        if self.gates.len() + source.len() > MAX_GATES {
            return Err(Stopped);
        }
        let mut images = vec![Bit::FALSE; source.len()];
        latches.iter().zip(&self.states[self.len()]).for_each(|(latch, &bit)| images[latch.now.node()] = bit);
        inputs.iter().for_each(|(input, _)| images[input.node()] = self.gates.leaf());
        for node in 0..source.len() {
            if let Some([a, b]) = source.operands(node) {
                images[node] = self.gates.and(a.image(&images), b.image(&images));
            }
        }
        self.inputs.push(inputs.iter().map(|(input, _)| input.image(&images)).collect());
        self.states.push(latches.iter().map(|latch| latch.next.image(&images)).collect());
        self.solver.require_any(&self.gates, [!std::mem::replace(&mut self.target, target.image(&images))]);
        if self.from_anywhere {
            self.solver.require_any(&self.gates, [lemma.image(&images)]);
        }
        while self.solver.solve(&self.gates, [self.target])? {
            if !self.from_anywhere || !self.forbid_repeats() || self.work() > work {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A shortest path visits no state twice. Rules out the repeats of the last solution, and gives whether it had any.
    fn forbid_repeats(&mut self) -> bool {
        let (values, mut seen, mut any) = (self.solver.values(&self.gates), HashMap::new(), false);
        self.evaluations += values.len() as u64 / 8;
        for state in &self.states[..self.inputs.len()] {
            if let Some(earlier) = seen.insert(Vec::from_iter(state.iter().map(|bit| bit.value(&values))), state) {
                let differences: Vec<_> = state.iter().zip(earlier).map(|(&a, &b)| self.gates.xor(a, b)).collect();
                self.solver.require_any(&self.gates, differences);
                any = true;
            }
        }
        any
    }

    /// The inputs of the last solution.
    pub fn inputs(&self) -> Inputs {
        let held = |step: &Vec<Bit>| {
            let inputs = step.iter().zip(&self.system.inputs);
            inputs.filter(|(bit, _)| self.solver.value(**bit)).map(|(_, (_, node))| *node).collect()
        };
        self.inputs.iter().map(held).collect()
    }
}
