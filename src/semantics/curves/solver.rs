//! Solves a group of flows: the variables' series and their derivatives' are worked out together.

use super::polynomial::{Curve, TERMS};
use super::tape::View;
use super::{Expansion, accuracy, least_step, roots, store, stored, value_now, variable};
use crate::exec::Memory;
use crate::semantics::plan::{NOISE, word};

/// Below this, the higher terms of a series underflow.
const VANISHED: f64 = 1e-280;
/// After this many passes, a switch that is still flipping is held on its surface.
const PATIENCE: usize = 8;
const MAX_PASSES: usize = 64;
/// Two series of one solution may differ by this many times the error of a step.
const DEPARTURE: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Solved,
    /// A switch went another way than was assumed, so the derivatives must be evaluated again.
    Unsolved,
    /// A switch sends the flow back and forth across its own surface.
    Chatters,
    Unbounded,
    /// The solution changes course within the shortest step that time allows.
    Stiff,
}

/// The variables are the first nodes of the tape.
#[derive(Default)]
pub struct Group {
    addresses: Vec<usize>,
    pub sizes: Vec<f64>,
    peaks: Vec<f64>,
    /// The comparisons that this pass met, each with its noise.
    switches: Vec<(View, f64)>,
    /// For those whose sides are equal now, the side that each is taken to move to.
    assumed: Vec<i64>,
    next_assumed: usize,
    passes: usize,
}

impl Group {
    /// The sign of a comparison. Where only the solution can tell, it is a guess that the pass then tests.
    pub fn assume(&mut self, view: View, noise: f64) -> i64 {
        self.switches.push((view, noise));
        if roots::is_apart(view.value, noise) {
            return view.value.signum() as i64;
        }
        self.next_assumed += 1;
        self.assumed.resize(self.assumed.len().max(self.next_assumed), 0);
        self.assumed[self.next_assumed - 1]
    }
}

/// Whether a value grows faster than exponentially, and so fast that time can hardly resolve it any more.
fn nears_pole(curve: &Curve, now: f64) -> bool {
    let [value, slope, bend, ..] = curve.c;
    value.abs() < slope.abs() * 1024.0 * least_step(now) && value / slope > 0.0 && value / slope * bend / slope > 0.501
}

/// Whether the variable is already on this line, for good.
fn continues(memory: &Memory, address: usize, line: &Curve) -> bool {
    let (old, elapsed) = stored(memory, address);
    memory.real(address + variable::EXPIRY).is_infinite() && line.len <= 2 && old.shifted(elapsed) == *line
}

impl Expansion {
    pub fn begin_flows(&mut self) {
        self.begin_watch();
        self.solving = true;
        let group = &mut self.group;
        group.addresses.clear();
        group.sizes.clear();
        group.peaks.clear();
        group.switches.clear();
        group.assumed.clear();
        (group.next_assumed, group.passes) = (0, 0);
    }

    pub fn enlist(&mut self, memory: &mut Memory, address: usize) {
        let (start, (value, size)) = (memory.real(address + variable::CURVE + 1), value_now(memory, address));
        // What is left of a value that ran down to zero is error.
        let spent = value.abs() <= (NOISE * size).max(self.tolerance * start.abs()).max(VANISHED) && value.is_finite();
        let node = self.tape.known(&Curve::line(if spent { 0.0 } else { value }, 0.0));
        memory.set_link(address + variable::NODE, node + 1);
        self.group.addresses.push(address);
        self.group.sizes.push(if spent { 0.0 } else { size });
        let peak = memory.real(address + variable::PEAK).max(value.abs());
        memory.set_real(address + variable::PEAK, peak);
        self.group.peaks.push(peak);
    }

    /// Gives the next variable, in the order of enlisting, a derivative that holds for `lasts`.
    #[inline]
    pub fn integrate(&mut self, derivative: View, lasts: f64) {
        self.tape.integrals.push((self.tape.integrals.len(), derivative));
        self.reach = self.reach.min(lasts);
    }

    pub fn end_pass(&mut self, now: f64) -> Progress {
        self.tape.expand();
        for index in 0..self.tape.integrals.len() {
            let (curve, derivative) = (self.tape.curve(index), self.tape.integrals[index].1);
            let last = derivative.scale * self.tape.series[derivative.node][TERMS - 1];
            if !(last + curve.c[0] + curve.c[1] + curve.c[TERMS - 1]).is_finite() || nears_pole(&curve, now) {
                return Progress::Unbounded;
            }
            // Measured against the change, not the value, so that an equilibrium is approached and never crossed.
            self.bound_last_term(last, &curve.scaled(1.0, curve.c[0] * (f64::EPSILON / 16.0 / self.tolerance)));
        }
        self.bound_steps(now);
        if self.switches_hold() {
            let step = least_step(now);
            let is_spoilt = |(node, &peak)| accuracy::is_spoilt_by(step, &self.tape.curve(node), peak);
            let stiff = self.reach < step && self.group.peaks.iter().enumerate().any(is_spoilt);
            return if stiff { Progress::Stiff } else { Progress::Solved };
        }
        self.tape.series.truncate(self.group.addresses.len());
        self.tape.integrals.clear();
        self.group.switches.clear();
        (self.group.next_assumed, self.reach, self.inputs) = (0, f64::INFINITY, f64::INFINITY);
        self.group.passes += 1;
        if self.group.passes < MAX_PASSES { Progress::Unsolved } else { Progress::Chatters }
    }

    /// Tests the guesses against the solution, and shortens the reach to the next switch.
    ///
    /// Under `x' = if x <= 10 { 1 } else { 0 }` at 10, the first branch pushes `x` into the second, which holds it at
    /// 10, where the first applies. Keeping the side that it was pushed to gives the solution that rests there.
    fn switches_hold(&mut self) -> bool {
        let (span, patient, mut hold) = (self.span(), self.group.passes < PATIENCE, true);
        let mut assumed = self.group.assumed.iter_mut();
        for &(view, noise) in &self.group.switches {
            let (sign, lasts) = roots::sign_after(&self.tape.seen(view), noise, span);
            self.reach = self.reach.min(lasts);
            if !roots::is_apart(view.value, noise)
                && let Some(guess) = assumed.next().filter(|guess| **guess != sign && (patient || sign != 0))
            {
                (*guess, hold) = (sign, false);
            }
        }
        hold
    }

    /// Whether a variable's new curve leaves its old one within `span`, by more than that one may have been off.
    pub fn departs(&self, memory: &Memory, address: usize, span: f64) -> bool {
        let ((old, elapsed), new) =
            (stored(memory, address), self.tape.curve(memory.link(address + variable::NODE) - 1));
        let (shifted, span) = (old.shifted(elapsed), span.min(self.span()));
        let gap = Curve::new(std::array::from_fn(|k| new.c[k] - shifted.c[k]));
        if span.is_infinite() {
            return gap != Curve::line(0.0, 0.0);
        }
        let length = memory.real(address + variable::EXPIRY) - memory.real(address + variable::START);
        let change = old.scaled(1.0, 0.0).size_at(if length.is_finite() { length } else { elapsed + span });
        gap.size_at(span) > DEPARTURE * (self.tolerance * change + f64::EPSILON * old.c[0].abs())
    }

    /// Leaves the variables with their old curves.
    pub fn abandon_flows(&mut self, memory: &mut Memory) {
        self.group.addresses.iter().for_each(|address| memory[address + variable::NODE] = 0);
    }

    /// Stores the solution, and gives the delay to the next step.
    pub fn end_flows(&mut self, memory: &mut Memory) -> f64 {
        let now = memory.real(word::NOW);
        let (span, delay) = (self.span().max(least_step(now)), self.end_watch(now));
        memory.set_real(word::EXTRA, span);
        for (node, &address) in self.group.addresses.iter().enumerate() {
            let curve = self.tape.curve(node);
            // A line holds until it is replaced, so its readers need not hear that it goes on.
            let expiry = if curve.len <= 2 { f64::INFINITY } else { now + span };
            if expiry.is_infinite() && continues(memory, address, &curve) {
                memory[address + variable::NODE] = 0;
                continue;
            }
            store(memory, address, &curve, expiry);
            memory.set_real(address + variable::RESIDUE, self.group.sizes[node]);
        }
        self.begin_watch();
        delay
    }
}
