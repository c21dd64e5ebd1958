//! `scenarios/smart_grid.odds` as plain Rust: an independent check of the language's meaning, and the speed to match.

use std::collections::VecDeque;
use std::f64::consts::TAU;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const DAY: f64 = 1440.0;
const SLOTS: usize = 20;
const WARM_UP: f64 = 15.0;
const MAX_RAMP: f64 = 25.0;

// Timers 0..SLOTS are the consumers' meters; the next SLOTS are their mode changes.
const ARRIVALS: usize = 2 * SLOTS;
const CONTROL: usize = ARRIVALS + 1;
const TELEMETRY: usize = ARRIVALS + 2;
const LEAVES: usize = 64;

/// A tournament tree whose keys are a due time's bits with the timer's index in the lowest six.
struct Timers([u64; 2 * LEAVES]);

impl Timers {
    const INDEX: u64 = LEAVES as u64 - 1;

    fn set(&mut self, timer: usize, due: f64) {
        let mut node = LEAVES + timer % LEAVES;
        let mut key = due.to_bits() & !Self::INDEX | timer as u64;
        while node > 1 {
            self.0[node] = key;
            key = key.min(self.0[node ^ 1]);
            node /= 2;
        }
        self.0[1] = key;
    }

    fn earliest(&self) -> (usize, f64) {
        let key = self.0[1];
        ((key & Self::INDEX) as usize, f64::from_bits(key & !Self::INDEX))
    }
}

#[derive(Clone, Copy)]
enum Message {
    Usage(usize, f64),
    Ended(usize),
    Order(f64),
    Telemetry(f64),
}

#[derive(Clone, Copy, Default)]
struct Consumer {
    born: f64,
    peak: f64,
    life: f64,
    running: bool,
}

struct Grid<'a> {
    rng: Xoshiro256PlusPlus,
    delivery: f64,
    latency: f64,
    now: f64,
    timers: Timers,
    in_flight: &'a mut VecDeque<(f64, Message)>,
    consumers: [Consumer; SLOTS],
    taken: [bool; SLOTS],
    readings: [f64; SLOTS],
    reported: f64,
    estimate: f64,
    demand: f64,
    demand_rate: f64,
    supply: f64,
    ramp: f64,
}

impl Grid<'_> {
    fn normal(&mut self, mean: f64, sd: f64) -> f64 {
        mean + sd * self.rng.sample::<f64, _>(StandardNormal)
    }

    fn chance(&mut self, p: f64) -> bool {
        self.rng.random::<f64>() < p
    }

    fn rearm(&mut self, timer: usize, sd: f64) {
        loop {
            let delay = self.normal(5.0, sd);
            if delay >= 0.0 {
                return self.timers.set(timer, self.now + delay);
            }
        }
    }

    fn send(&mut self, message: Message) {
        if self.chance(self.delivery) {
            self.in_flight.push_back((self.now + self.latency, message));
        }
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Usage(slot, power) => {
                self.estimate += power - self.readings[slot];
                self.readings[slot] = power;
            }
            Message::Ended(slot) => {
                self.taken[slot] = false;
                self.send(Message::Usage(slot, 0.0));
            }
            Message::Order(ramp) => self.ramp = ramp,
            Message::Telemetry(output) => self.reported = output,
        }
    }

    fn admit(&mut self) {
        let busy = 0.5 - 0.5 * (TAU * (self.now - 180.0) / DAY).cos();
        if !self.chance(0.1 + 0.5 * busy) {
            return;
        }
        let Some(slot) = self.taken.iter().position(|taken| !taken) else {
            return;
        };
        self.taken[slot] = true;
        let (peak, life) = if self.chance(0.2 + 0.4 * busy) {
            (self.rng.random_range(50.0..90.0), self.rng.random_range(40.0..100.0))
        } else {
            (self.rng.random_range(30.0..60.0), self.rng.random_range(120.0..300.0))
        };
        self.consumers[slot] = Consumer { born: self.now, peak, life, running: false };
        self.demand_rate += peak / WARM_UP;
        self.timers.set(SLOTS + slot, self.now + WARM_UP);
        self.rearm(slot, 3.0);
    }

    fn change_mode(&mut self, slot: usize) {
        let consumer = self.consumers[slot];
        if consumer.running {
            self.demand -= consumer.peak;
            self.send(Message::Ended(slot));
            self.timers.set(slot, f64::INFINITY);
            self.timers.set(SLOTS + slot, f64::INFINITY);
        } else {
            self.consumers[slot].running = true;
            self.demand_rate -= consumer.peak / WARM_UP;
            self.timers.set(SLOTS + slot, self.now + consumer.life);
        }
    }

    fn fire(&mut self, timer: usize) {
        match timer {
            0..SLOTS => {
                if self.chance(0.5) {
                    let Consumer { born, peak, .. } = self.consumers[timer];
                    let power = peak * ((self.now - born) / WARM_UP).min(1.0);
                    self.send(Message::Usage(timer, power));
                }
                self.rearm(timer, 3.0);
            }
            SLOTS..ARRIVALS => self.change_mode(timer - SLOTS),
            ARRIVALS => {
                self.admit();
                self.rearm(ARRIVALS, 1.0);
            }
            CONTROL => {
                let ramp = ((self.estimate - self.reported) / 12.0).clamp(-MAX_RAMP, MAX_RAMP);
                self.send(Message::Order(ramp));
                self.rearm(CONTROL, 1.0);
            }
            _ => {
                self.send(Message::Telemetry(self.supply));
                self.rearm(TELEMETRY, 3.0);
            }
        }
    }

    fn observe(&self, holds: &mut [bool; 3]) {
        holds[0] &= (self.supply - self.demand).abs() < 400.0;
        holds[1] &= (self.supply - self.estimate).abs() < 250.0;
        holds[2] &= (self.estimate - self.demand).abs() < 250.0;
    }

    /// Runs one day, or until all three properties have failed. Flows are linear and the
    /// properties convex, so looking just before and just after each event is exact.
    fn run(&mut self, events: &mut u64) -> [bool; 3] {
        self.rearm(ARRIVALS, 1.0);
        self.rearm(CONTROL, 1.0);
        self.rearm(TELEMETRY, 3.0);
        let mut holds = [true; 3];
        while holds != [false; 3] {
            let (timer, due) = self.timers.earliest();
            let arrival = self.in_flight.front().map_or(f64::INFINITY, |message| message.0);
            let next = due.min(arrival);
            let elapsed = next.min(DAY) - self.now;
            self.demand += self.demand_rate * elapsed;
            self.supply += self.ramp * elapsed;
            self.observe(&mut holds);
            if next > DAY {
                break;
            }
            self.now = next;
            match self.in_flight.pop_front_if(|message| message.0 <= due) {
                Some((_, message)) => self.receive(message),
                None => self.fire(timer),
            }
            *events += 1;
            self.observe(&mut holds);
        }
        holds
    }
}

/// Gives the successes of each property, and the number of events.
#[inline(never)]
pub fn sample(delivery: f64, latency: f64, traces: u64, seed: u64) -> ([u32; 3], u64) {
    let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut in_flight = VecDeque::new();
    let (mut successes, mut events) = ([0_u32; 3], 0);
    for _ in 0..traces {
        in_flight.clear();
        let mut grid = Grid {
            rng: Xoshiro256PlusPlus::seed_from_u64(seeds.random()),
            delivery,
            latency,
            now: 0.0,
            timers: Timers([f64::INFINITY.to_bits(); 2 * LEAVES]),
            in_flight: &mut in_flight,
            consumers: [Consumer::default(); SLOTS],
            taken: [false; SLOTS],
            readings: [0.0; SLOTS],
            reported: 0.0,
            estimate: 0.0,
            demand: 0.0,
            demand_rate: 0.0,
            supply: 0.0,
            ramp: 0.0,
        };
        for (count, held) in successes.iter_mut().zip(grid.run(&mut events)) {
            *count += u32::from(held);
        }
    }
    (successes, events)
}
