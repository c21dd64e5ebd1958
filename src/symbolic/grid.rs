//! The common measure of some durations.

const MAX_TICKS: f64 = (1u64 << 40) as f64;
const MAX_DENOMINATOR: f64 = 1e7;
/// Decimals that differ by no more than this share were meant to be equal.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// The least whole number that makes a whole number of the ratio, by continued fractions.
fn denominator(ratio: f64) -> Option<f64> {
    let (mut rest, mut before, mut current) = (ratio, 0.0, 1.0);
    while current <= MAX_DENOMINATOR {
        let scaled = ratio * current;
        if (scaled - scaled.round()).abs() <= ROUNDING * scaled {
            return Some(current);
        }
        rest = rest.fract().recip();
        (before, current) = (current, rest.floor() * current + before);
    }
    None
}

/// The longest tick that each of these positive durations is a multiple of.
pub fn common_tick(durations: &[f64]) -> Option<f64> {
    let shortest = durations.iter().copied().reduce(f64::min).unwrap_or(1.0);
    let parts =
        durations.iter().try_fold(1.0, |parts, duration| Some(parts * denominator(duration / shortest * parts)?))?;
    let tick = shortest / parts;
    durations.iter().all(|duration| duration / tick <= MAX_TICKS).then_some(tick)
}

pub fn ticks(duration: f64, tick: f64) -> i64 {
    (duration / tick).round() as i64
}
