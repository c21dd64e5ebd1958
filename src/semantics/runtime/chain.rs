//! Runs a Markov chain, many steps at a time.

use super::World;
use crate::semantics::fault::{Halt, Stop};
use crate::semantics::plan::{ChainPlan, deferred, earning, pace, word};

/// The steps between two looks at the limits.
const STEPS_PER_LOOK: u64 = 1 << 14;

/// Why a chain has paused, besides any news.
#[derive(Clone, Copy, PartialEq)]
pub enum Pause {
    /// The next step comes at this time, which is beyond [`word::ATTENTION`] or infinite.
    Before(f64),
    /// The last step changed nothing, so the state may be one that is never left.
    Idle,
    Other,
}

/// One of a chain's earnings. A number that met a fault is NaN.
pub struct Earned {
    pub total: f64,
    pub per_time: f64,
    /// The status and the details of the last fault.
    pub fault: Option<(u64, [u64; 4])>,
}

impl<'a> World<'a> {
    pub(super) fn chain(&self) -> &'a ChainPlan {
        self.plan.chain.as_ref().expect("the model is a chain")
    }

    /// Follows [`Self::start`]. The chain pauses before any step beyond the `deadline`.
    pub fn begin_chain(&mut self, deadline: f64) {
        let chain = self.chain();
        self.machine.memory[chain.stale.clone()].fill(u64::MAX);
        self.machine.memory.set_real(chain.pace + pace::NEXT, pace::UNDRAWN);
        self.machine.memory.set_real(word::ATTENTION, deadline);
    }

    /// Takes steps until there is news or a reason to pause, and at most until there have been `events` in all.
    pub fn advance_chain(&mut self, events: u64) -> Result<Pause, Box<Stop>> {
        let (chain, host) = (self.chain(), &mut self.machine.host);
        let (before, limit) = (host.events, host.environment.limits.steps);
        let mut permission = if before > limit { Err(Halt::Steps) } else { Ok(()) };
        if before >= host.steps + STEPS_PER_LOOK {
            host.steps = before;
            permission = permission.and_then(|()| host.check_memory(self.machine.memory.len()));
        }
        permission.map_err(|halt| self.halted(halt, None, 0))?;
        let pause = events.min(before + STEPS_PER_LOOK).min(limit.saturating_add(1));
        let status = self.travel(pause);

        let (memory, host) = (&mut self.machine.memory, &mut self.machine.host);
        host.events = memory[chain.pace + pace::MOVES];
        let time = memory.real(word::NOW);
        if host.events > before {
            self.place = if time > host.schedule.now.time { 0 } else { self.place.saturating_add(1) };
            host.schedule.now.time = time;
        }
        if status != 0 {
            return Err(Box::new(self.failure(status, self.fault_details())));
        }
        let next = memory.real(chain.pace + pace::NEXT);
        Ok(if next != pace::UNDRAWN {
            Pause::Before(next)
        } else if memory[chain.pace + pace::PAUSE] == 0 {
            // A state that may be left soon is not worth a closer look at each idle step.
            memory[chain.pace + pace::PATIENCE] = host.events + host.events / 4 + 16;
            Pause::Idle
        } else {
            Pause::Other
        })
    }

    /// Gives the status.
    pub(super) fn run_chain(&mut self, pause: u64) -> u64 {
        let chain = self.chain();
        self.machine.memory[chain.pace + pace::PAUSE] = pause;
        self.machine.memory.fixed()[word::NEWS] = 0;
        self.run(chain.advance, 0)
    }

    pub fn earned(&self, id: usize) -> Earned {
        let (chain, memory) = (self.chain(), &self.machine.memory);
        let fault = &memory[chain.earnings[id] + earning::FAULT..];
        let details = std::array::from_fn(|index| fault[deferred::DETAILS + index]);
        Earned {
            total: memory.real(chain.totals[id]),
            per_time: memory.real(chain.earnings[id] + earning::RATE),
            fault: (fault[deferred::STATUS] != 0).then_some((fault[deferred::STATUS], details)),
        }
    }
}
