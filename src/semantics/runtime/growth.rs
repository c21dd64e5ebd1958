//! Spots runaway spawning whose events grow so costly that it would take minutes to meet a limit.

/// The work that any trace may do before its trend is held against it.
const GRACE: u64 = 100_000_000;
/// Doublings of the work that must each have added a quarter to the population.
const GROWING_DOUBLINGS: u32 = 4;

/// The trace as it was when its work had last doubled.
#[derive(Default)]
pub struct Growth {
    time: f64,
    work: u64,
    alive: u64,
    growing: u32,
}

impl Growth {
    /// Whether the population keeps growing, and the present pace would need twice the `limit` to reach `horizon`.
    pub fn runs_away(&mut self, time: f64, work: u64, alive: u64, horizon: f64, limit: u64) -> bool {
        if work < 2 * self.work {
            return false;
        }
        let growing = if 4 * alive > 5 * self.alive { self.growing + 1 } else { 0 };
        let last = std::mem::replace(self, Self { time, work, alive, growing });
        let ahead = (work - last.work) as f64 * (horizon - time) / (time - last.time);
        work > GRACE && growing >= GROWING_DOUBLINGS && ahead.is_finite() && ahead > 2.0 * limit as f64
    }
}

#[cfg(test)]
mod tests {
    use super::Growth;

    /// The work after which a trace is stopped, if every event costs as much as there are entities.
    fn stop(population: impl Fn(f64) -> f64, horizon: f64) -> Option<u64> {
        let (mut growth, mut work) = (Growth::default(), 1.0);
        (0..(horizon * 100.0) as u32).map(|step| f64::from(step) / 100.0).find_map(|time| {
            work += population(time).powi(2) / 100.0;
            growth.runs_away(time, work as u64, population(time) as u64, horizon, 2_000_000_000).then_some(work as u64)
        })
    }

    #[test]
    fn only_growth_that_cannot_end_within_the_limit_is_stopped() {
        assert!(stop(f64::exp, 100.0).is_some_and(|work| work < 250_000_000));
        assert_eq!(stop(f64::exp, 10.5), None);
        assert_eq!(stop(|time| time.exp().min(3000.0), 1000.0), None);
        assert_eq!(stop(|time| 50.0 * time, 100.0), None);
    }
}
