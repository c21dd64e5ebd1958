//! Solves a group of flows by Picard iteration: each pass over their derivatives yields one more coefficient.

use super::polynomial::{Curve, TERMS};
use super::{Expansion, least_step, variable};
use crate::exec::Memory;
use crate::semantics::plan::{NOISE, word};

/// Below this, the higher terms of a series underflow.
const VANISHED: f64 = 1e-280;
/// After this many passes, a switch that is still flipping is held on its surface.
const PATIENCE: usize = 3 * TERMS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Solved,
    Unsolved,
    /// A switch sends the flow back and forth across its own surface.
    Chatters,
    Unbounded,
}

#[derive(Default)]
pub struct Solver {
    variables: Vec<usize>,
    passes: usize,
    changed: bool,
    unbounded: bool,
    /// The comparisons whose sides are equal now, in the order met, with the last side that each moved to.
    switches: Vec<(usize, i64)>,
    next_switch: usize,
}

impl Solver {
    /// The sign to use for the comparison at `site`.
    ///
    /// Under `x' = if x <= 10 { 1 } else { 0 }` at 10, the first branch pushes `x` into the second, which holds it at
    /// 10, where the first applies. Keeping the side that it was pushed to gives the solution that rests there.
    pub fn steady(&mut self, site: usize, sign: i64) -> i64 {
        let index = self.next_switch;
        self.next_switch += 1;
        if self.switches.get(index).is_none_or(|&(known, _)| known != site) {
            self.switches.truncate(index);
            self.switches.push((site, 0));
        }
        let side = &mut self.switches[index].1;
        if sign != 0 {
            *side = sign;
        }
        if self.passes >= PATIENCE { *side } else { sign }
    }
}

/// Whether a value grows faster than exponentially, and so fast that time can hardly resolve it any more.
fn nears_pole(curve: &Curve, now: f64) -> bool {
    let [value, slope, bend, ..] = curve.c;
    let doubling = value / slope;
    doubling > 0.0 && doubling < 1024.0 * least_step(now) && doubling * bend / slope > 0.501
}

impl Expansion {
    pub fn begin_flows(&mut self) {
        self.begin_watch();
        (self.terms, self.precise) = (1, false);
        let solver = self.solver.insert(self.idle_solver.take().unwrap_or_default());
        solver.variables.clear();
        solver.switches.clear();
        (solver.passes, solver.next_switch, solver.changed, solver.unbounded) = (0, 0, false, false);
    }

    fn solver(&mut self) -> &mut Solver {
        self.solver.as_mut().expect("flows are solved after `begin_flows`")
    }

    pub fn enlist(&mut self, memory: &mut Memory, address: usize) {
        let start = Curve::read(memory, address + variable::CURVE).c[0];
        let (value, size) = self.load(memory, 0, address);
        // What is left of a value that ran down to zero is error.
        let spent = value.abs() <= (NOISE * size).max(self.tolerance * start.abs()).max(VANISHED) && value.is_finite();
        Self::set(memory, address, if spent { 0.0 } else { value });
        self.solver().variables.push(address);
    }

    /// Gives the variable the integral of `derivative`, which holds for `lasts`.
    pub fn integrate(&mut self, memory: &mut Memory, address: usize, derivative: &Curve, lasts: f64) {
        let old = Curve::read(memory, address + variable::CURVE);
        let new = derivative.integral(old.c[0], (self.terms + 1).min(TERMS));
        new.write(memory, address + variable::CURVE);
        let precise = self.precise;
        let solver = self.solver();
        solver.changed |= new != old;
        solver.unbounded |=
            !new.c.iter().sum::<f64>().is_finite() || (precise && nears_pole(&new, memory.real(word::NOW)));
        if precise {
            self.reach = self.reach.min(lasts);
            let mut remainder = [0.0; 2 * TERMS];
            remainder[TERMS] = derivative.c[TERMS - 1].abs() / TERMS as f64;
            // Measured against the change, not the value, so that an equilibrium is approached and never crossed.
            self.bound(&remainder, &new.scaled(1.0, new.c[0] * (f64::EPSILON / 16.0 / self.tolerance)));
        }
    }

    pub fn end_pass(&mut self) -> Progress {
        let (precise, terms) = (self.precise, self.terms);
        let solver = self.solver();
        let changed = std::mem::take(&mut solver.changed);
        solver.next_switch = 0;
        solver.passes += 1;
        if solver.unbounded {
            return Progress::Unbounded;
        } else if precise && !changed {
            return Progress::Solved;
        } else if solver.passes > 2 * PATIENCE {
            return Progress::Chatters;
        }
        self.precise = !changed || terms >= TERMS - 1;
        self.terms = if self.precise { TERMS } else { terms + 1 };
        (self.reach, self.inputs) = (f64::INFINITY, f64::INFINITY);
        Progress::Unsolved
    }

    /// Stamps the group's variables with their expiry, and gives the delay to the next step.
    pub fn end_flows(&mut self, memory: &mut Memory) -> f64 {
        let now = memory.real(word::NOW);
        let (expiry, delay) = (now + self.span().max(least_step(now)), self.end_watch(now));
        for &address in &self.solver().variables {
            memory.set_real(address + variable::EXPIRY, expiry);
        }
        self.begin_watch();
        delay
    }
}
