//! Gates that watch for a behaviour which satisfies a formula, so that finding one is reaching a state.
//!
//! The formula is demanded of the first state, and each demand passes to the operands, now or through a latch. Free
//! inputs choose among alternatives. A prefix suffices if it leaves nothing demanded. Otherwise the behaviour must
//! return to a state that was saved, without putting any `U` off for ever.

use std::collections::BTreeMap;

use super::circuit::Circuit;
use super::gates::{Bit, Gates, Latch};
use super::steps::{Operator, Steps};

/// What stands for a behaviour that no prefix settles.
#[derive(Clone, Copy)]
pub enum Ending {
    Loop,
    /// This many rounds, in each of which every `U` is at some point not put off. That proves nothing, but there is no
    /// loop where there are no such rounds (k-liveness; Claessen and Sörensson 2012).
    Rounds(usize),
}

pub struct Observer {
    pub gates: Gates,
    /// The circuit's, then its own.
    pub latches: Vec<Latch>,
    /// Whether the states up to this one suffice.
    pub finished: Bit,
    /// Whether the step from that state is needed too.
    pub sees_steps: bool,
    /// Whether this step saves the state, whether an earlier one has, and whether this state closes the loop.
    pub saves: Bit,
    saved: Bit,
    pub closed: Bit,
}

impl Observer {
    /// Watches for a state, or a step, in which the bit holds.
    pub fn of_bit(circuit: &Circuit, bit: impl FnOnce(&mut Gates) -> Bit) -> Self {
        let (mut gates, latches) = (circuit.gates.clone(), [&circuit.latches[..], &[circuit.at_start]].concat());
        Self {
            finished: bit(&mut gates),
            gates,
            latches,
            sees_steps: true,
            saves: Bit::FALSE,
            saved: Bit::FALSE,
            closed: Bit::FALSE,
        }
    }

    pub fn of_formula(circuit: &Circuit, steps: &Steps, formula: Bit, ending: Ending) -> Self {
        let mut observer =
            Self { gates: steps.gates.clone(), sees_steps: false, ..Self::of_bit(circuit, |_| Bit::FALSE) };
        let Self { gates, latches, .. } = &mut observer;
        latches.extend(&steps.latches);
        let at_once = at_once(gates, steps);
        let (mut demands, mut failed) = (BTreeMap::from([(formula, circuit.at_start.now)]), Bit::FALSE);
        let (mut owed, mut postponements, mut endless) = (vec![(circuit.at_start.now, formula)], Vec::new(), false);
        while let Some((bit, mut demanded)) = demands.pop_last() {
            let mut pass = |gates: &mut Gates, operand: Bit, wanted: Bit| {
                let known = demands.entry(operand).or_insert(Bit::FALSE);
                *known = gates.or(*known, wanted);
            };
            // Of two alternatives, one that the present state settles is always best.
            let prefer = |gates: &mut Gates, first: Bit, second: Option<Bit>| match second {
                _ if !at_once.contains_key(&first) => first,
                Some(second) if !at_once.contains_key(&second) => !second,
                _ => gates.leaf(),
            };
            match (steps.operators.get(&bit.node()).map(|it| it.0), gates.operands(bit.node())) {
                (Some(Operator::Next(inner)), _) => {
                    let (now, inner) = (gates.leaf(), inner.negated_if(bit.is_negated()));
                    latches.push(Latch { now, first: Bit::FALSE, next: demanded });
                    owed.push((now, inner));
                    pass(gates, inner, now);
                }
                (Some(Operator::Until(hold, goal)), _) => {
                    let now = gates.leaf();
                    demanded = gates.or(demanded, now);
                    let way_out = if bit.is_negated() { !hold } else { goal };
                    let ends = prefer(gates, way_out, None);
                    let (ended, next) = (gates.and(demanded, ends), gates.and(demanded, !ends));
                    pass(gates, way_out, ended);
                    if bit.is_negated() {
                        pass(gates, !goal, demanded);
                        endless |= !steps.expiring.contains(&bit.node());
                    } else {
                        pass(gates, hold, next);
                        postponements.push(next);
                    }
                    latches.push(Latch { now, first: Bit::FALSE, next });
                    owed.push((now, bit));
                }
                (None, Some([a, b])) if at_once.contains_key(&bit) && bit.is_negated() => {
                    let first = prefer(gates, !a, Some(!b));
                    let (left, right) = (gates.and(demanded, first), gates.and(demanded, !first));
                    pass(gates, !a, left);
                    pass(gates, !b, right);
                }
                (None, Some(both)) if at_once.contains_key(&bit) => {
                    both.into_iter().for_each(|it| pass(gates, it, demanded))
                }
                _ => {
                    let fails = gates.and(demanded, !bit);
                    failed = gates.or(failed, fails);
                }
            }
        }
        let intact = gates.leaf();
        latches.push(Latch { now: intact, first: Bit::TRUE, next: gates.and(intact, !failed) });
        observer.finished = owed.into_iter().fold(intact, |finished, (is_owed, bit)| {
            let paid = gates.or(!is_owed, at_once.get(&bit).copied().unwrap_or(bit));
            gates.and(finished, paid)
        });
        match ending {
            _ if !endless => {}
            Ending::Loop => observer.add_loop(intact, &postponements),
            Ending::Rounds(count) => observer.add_rounds(intact, &postponements, count),
        }
        observer
    }

    fn add_rounds(&mut self, intact: Bit, postponements: &[Bit], count: usize) {
        let Self { gates, latches, .. } = self;
        let kept: Vec<_> = postponements.iter().map(|_| gates.leaf()).collect();
        let keeps: Vec<_> = kept.iter().zip(postponements).map(|(&kept, &later)| gates.or(kept, !later)).collect();
        let completes = gates.all(keeps.iter().copied());
        for (now, keeps) in kept.into_iter().zip(keeps) {
            latches.push(Latch { now, first: Bit::FALSE, next: gates.and(keeps, !completes) });
        }
        let all_done = (0..count).fold(Bit::TRUE, |previous, _| {
            let (now, is_next) = (gates.leaf(), gates.and(previous, completes));
            latches.push(Latch { now, first: Bit::FALSE, next: gates.or(now, is_next) });
            now
        });
        self.closed = gates.and(intact, all_done);
    }

    /// Only the latches that the formula depends on must repeat. The others mostly do after some more turns.
    fn add_loop(&mut self, intact: Bit, postponements: &[Bit]) {
        let Self { gates, latches, .. } = self;
        let cone = gates.cone(postponements.iter().copied().chain([intact]), latches);
        let (saved, wish) = (gates.leaf(), gates.leaf());
        let (saves, looping) = (gates.and(wish, !saved), gates.or(wish, saved));
        let mut closed = gates.and(intact, saved);
        let repeating: Vec<_> = latches.iter().copied().filter(|latch| cone[latch.now.node()]).collect();
        for &postponed in postponements {
            let (kept, keeps) = (gates.leaf(), gates.and(looping, !postponed));
            latches.push(Latch { now: kept, first: Bit::FALSE, next: gates.or(kept, keeps) });
            closed = gates.and(closed, kept);
        }
        latches.push(Latch { now: saved, first: Bit::FALSE, next: looping });
        (self.saves, self.saved, self.closed) = (saves, saved, closed);
        self.require_repeat(&repeating);
    }

    /// Closes the loop only where these latches are as they were saved.
    pub fn require_repeat(&mut self, latches: &[Latch]) {
        for latch in latches {
            let copy = self.gates.leaf();
            let next = self.gates.choice(self.saved, copy, latch.now);
            self.latches.push(Latch { now: copy, first: Bit::FALSE, next });
            let differs = self.gates.xor(copy, latch.now);
            self.closed = self.gates.and(self.closed, !differs);
        }
    }
}

/// For each bit that depends on an operator: whether the present state alone shows that it holds.
fn at_once(gates: &mut Gates, steps: &Steps) -> BTreeMap<Bit, Bit> {
    let mut shown = BTreeMap::new();
    for node in steps.operators.keys().next().map_or(0..0, |&first| first..steps.gates.len()) {
        let of = |bit: Bit| shown.get(&bit).copied().unwrap_or(bit);
        let (holds, fails) = match (steps.operators.get(&node), gates.operands(node)) {
            (Some((Operator::Next(_), _)), _) => (Bit::FALSE, Bit::FALSE),
            (Some(&(Operator::Until(hold, goal), _)), _) => (of(goal), gates.and(of(!goal), of(!hold))),
            (None, Some([a, b])) if shown.contains_key(&a) || shown.contains_key(&b) => {
                (gates.and(of(a), of(b)), gates.or(of(!a), of(!b)))
            }
            _ => continue,
        };
        shown.extend([(Bit::of(node), holds), (!Bit::of(node), fails)]);
    }
    shown
}
