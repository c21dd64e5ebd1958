//! `models/towers.odds` as plain Rust: Dormand-Prince 5(4) with dense output.
//!
//! The towers do not touch one another, so each runs through the whole time alone and needs no event queue.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

const HOURS: f64 = 48.0;

/// One step: its end, its estimated error, the slope at its end, and the coefficients of its dense output.
fn step(slope: impl Fn(f64) -> f64, y: f64, k1: f64, h: f64) -> (f64, f64, f64, [f64; 4]) {
    let k2 = slope(y + h * (0.2 * k1));
    let k3 = slope(y + h * (3.0 / 40.0 * k1 + 9.0 / 40.0 * k2));
    let k4 = slope(y + h * (44.0 / 45.0 * k1 - 56.0 / 15.0 * k2 + 32.0 / 9.0 * k3));
    let k5 =
        slope(y + h * (19372.0 / 6561.0 * k1 - 25360.0 / 2187.0 * k2 + 64448.0 / 6561.0 * k3 - 212.0 / 729.0 * k4));
    let early = 9017.0 / 3168.0 * k1 - 355.0 / 33.0 * k2 + 46732.0 / 5247.0 * k3;
    let k6 = slope(y + h * (early + 49.0 / 176.0 * k4 - 5103.0 / 18656.0 * k5));
    let rise =
        h * (35.0 / 384.0 * k1 + 500.0 / 1113.0 * k3 + 125.0 / 192.0 * k4 - 2187.0 / 6784.0 * k5 + 11.0 / 84.0 * k6);
    let k7 = slope(y + rise);
    let weigh = |weights: [f64; 6]| h * weights.iter().zip([k1, k3, k4, k5, k6, k7]).map(|(w, k)| w * k).sum::<f64>();
    let error = weigh([71.0 / 57600.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -0.025]);
    let highest = weigh([
        -12715105075.0 / 11282082432.0,
        87487479700.0 / 32700410799.0,
        -10690763975.0 / 1880347072.0,
        701980252875.0 / 199316789632.0,
        -1453857185.0 / 822651844.0,
        69997945.0 / 29380423.0,
    ]);
    (y + rise, error, k7, [rise, h * k1 - rise, 2.0 * rise - h * (k1 + k7), highest])
}

/// The share of a step at which its dense output has risen by `wanted`, by the secant method.
fn crossing([a, b, c, d]: [f64; 4], wanted: f64, tolerance: f64) -> f64 {
    let miss = |s: f64| s * (a + (1.0 - s) * (b + s * (c + (1.0 - s) * d))) - wanted;
    let (mut old, mut new) = ((0.0, -wanted), (1.0, a - wanted));
    while new.1.abs() > tolerance {
        let share = new.0 - new.1 * (new.0 - old.0) / (new.1 - old.1);
        (old, new) = (new, (share, miss(share)));
    }
    new.0
}

#[derive(Clone, Copy)]
pub struct Tower {
    pub level: f64,
    pub opening: f64,
    pub filling: bool,
    /// The step that the last error suggests.
    pub pace: f64,
}

impl Tower {
    /// Follows the level for `hours`, or until the pump switches. Gives the time to that switch.
    pub fn advance(&mut self, hours: f64, tolerance: f64) -> Option<f64> {
        let Tower { opening, filling, .. } = *self;
        let slope = |level: f64| (if filling { 4.0 - 0.04 * level * level } else { 0.0 }) - opening * level.sqrt();
        let (mut left, mut first, threshold) = (hours, slope(self.level), if filling { 6.0 } else { 2.0 });
        while left > 0.0 {
            let length = self.pace.min(left);
            let (end, error, last, dense) = step(slope, self.level, first, length);
            let excess = if end > 0.0 { error.abs() / (tolerance * self.level) } else { f64::INFINITY };
            if length == self.pace || excess > 1.0 {
                self.pace = length * (0.9 * excess.powf(-0.2)).clamp(0.2, 5.0);
            }
            if excess > 1.0 {
                continue;
            } else if (end >= threshold) == filling {
                let share = crossing(dense, threshold - self.level, tolerance);
                (self.level, self.filling) = (threshold, !filling);
                return Some(hours - left + share * length);
            }
            (self.level, first, left) = (end, last, left - length);
        }
        None
    }
}

/// The share of the time that the pumps run in each trace, and the number of events.
pub fn sample(towers: u64, traces: u64, tolerance: f64) -> (Vec<f64>, u64) {
    let (mut random, mut events) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    let mut pumping = || {
        let mut tower = Tower { level: random.random_range(3.0..5.0), opening: 0.5, filling: false, pace: 0.25 };
        let (mut now, mut pumped, mut change) = (0.0, 0.0f64, 2.0f64 * random.sample::<f64, _>(Exp1));
        loop {
            let (hours, was_filling) = (change.min(HOURS) - now, tower.filling);
            let switch = tower.advance(hours, tolerance);
            now += switch.unwrap_or(hours);
            pumped += if was_filling { switch.unwrap_or(hours) } else { 0.0 };
            if switch.is_none() && change > HOURS {
                return pumped;
            } else if switch.is_none() {
                tower.opening = random.random_range(0.2..0.8);
                change += 2.0 * random.sample::<f64, _>(Exp1);
            }
            events += 1;
        }
    };
    let shares = (0..traces).map(|_| (0..towers).map(|_| pumping()).sum::<f64>() / (HOURS * towers as f64)).collect();
    (shares, events)
}
