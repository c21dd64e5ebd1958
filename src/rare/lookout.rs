//! Says when to look at a distance that flows, so that a trial can pass its level between two events.
//!
//! Toward a level, the times must not depend on when the next event is, which a fork draws again.

use crate::semantics::World;

/// As shares of the horizon: the step that shows a flow's slope, and the longest that may come after it.
const PROBE: f64 = 1.0 / (1 << 26) as f64;
const STRIDE: f64 = 1.0 / 256.0;
/// After so many looks, the slope is not worth knowing while the level is further than so many of the largest gains.
const FEWEST_LOOKS: u32 = 16;
const FAR: f64 = 4.0;

pub struct Lookout {
    horizon: f64,
    level: Option<f64>,
    /// The events, the time and the distance at the last look.
    last: Option<(u64, f64, f64)>,
    /// The time of the first look after the last event.
    since: f64,
    looks: u32,
    largest_gain: f64,
}

impl Lookout {
    pub fn new(horizon: f64, level: Option<f64>) -> Self {
        Self { horizon, level, last: None, since: 0.0, looks: 0, largest_gain: 0.0 }
    }

    /// Takes a look, and gives the time of the next unless an event comes first.
    pub fn next(&mut self, world: &World, time: f64, distance: f64) -> f64 {
        let last = self.last.replace((world.events(), time, distance));
        let in_flight = last.filter(|&(events, ..)| events == world.events());
        let Some(level) = self.level else {
            // A scout only needs to know how near it got.
            let end = world.next_time() * (1.0 - PROBE);
            return if in_flight.is_none() && end > time { end } else { f64::INFINITY };
        };
        self.looks += 1;
        self.largest_gain = self.largest_gain.max(last.map_or(0.0, |(.., before)| before - distance));
        self.since = if in_flight.is_some() { self.since } else { time };
        let stride = (STRIDE * self.horizon).min(4.0 * time / world.events() as f64).max(3.0 * (time - self.since));
        let is_far = self.looks > FEWEST_LOOKS && self.largest_gain > 0.0 && distance - level > FAR * self.largest_gain;
        let wait = match in_flight {
            Some((_, then, before)) if before > distance => {
                stride.min(1.01 * (time - then) * (distance - level) / (before - distance))
            }
            None if !is_far => 0.0,
            _ => stride,
        };
        if self.horizon > 0.0 { time + PROBE * self.horizon + wait } else { f64::INFINITY }
    }
}
