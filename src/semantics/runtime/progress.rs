//! Tells a trace whose events pile up before a fixed time from one that is merely long.

/// Time that advances by less than this share for each step stands still.
const STANDSTILL: f64 = 1.0 / (1u64 << 40) as f64;
/// The work that one instant may take, besides a share for each trigger and message.
const LONGEST_STALL: u64 = 20_000_000;
const STEPS_PER_ITEM: u64 = 64;
/// Doublings of the work that must each gain less time than the last, before the trend is believed.
const SHRINKING_DOUBLINGS: u32 = 8;

#[derive(Clone, Copy, Default)]
struct Mark {
    time: f64,
    moves: u64,
    work: u64,
}

#[derive(Default)]
pub struct Progress {
    last: Mark,
    /// The last look at which time was still moving.
    moving: Mark,
    /// The last look at which the number of moves had doubled.
    doubled: Mark,
    gain: f64,
    shrinking: u32,
}

impl Progress {
    /// Looks at the trace after `moves` steps, which took `work`, among `items` triggers and messages.
    /// Gives the time that it will never pass, if there is one before `horizon`.
    pub fn barrier(&mut self, time: f64, moves: u64, work: u64, items: u64, horizon: f64) -> Option<f64> {
        let mark = Mark { time, moves, work };
        let last = std::mem::replace(&mut self.last, mark);
        if time - last.time > time * STANDSTILL * (moves - last.moves) as f64 {
            self.moving = mark;
        }
        let allowance = 1000 + STEPS_PER_ITEM * items;
        if moves - self.moving.moves > allowance && work - self.moving.work > LONGEST_STALL {
            return Some(time);
        }
        if moves < 2 * self.doubled.moves {
            return None;
        }
        let gain = time - std::mem::replace(&mut self.doubled, mark).time;
        let ratio = gain / std::mem::replace(&mut self.gain, gain);
        self.shrinking = if ratio > 0.0 && ratio < 0.97 { self.shrinking + 1 } else { 0 };
        let limit = time + gain * ratio / (1.0 - ratio);
        (self.shrinking >= SHRINKING_DOUBLINGS && moves > allowance && work > LONGEST_STALL && limit < horizon)
            .then_some(limit)
    }
}
