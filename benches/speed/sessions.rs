//! `models/sessions.odds` as plain Rust, with its timers in a binary heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

const SECONDS: f64 = 20.0;

/// Times are kept as their bits, which sort as they do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrival,
    /// Of a connection that closes at this time.
    Request(u64),
    /// A request is served, or a connection closes.
    End,
}

/// The peak number of connections and requests in each trace, as a multiple of `size`, and the number of events.
pub fn sample(size: u64, traces: u64) -> (Vec<f64>, u64) {
    let (mut random, mut timers, mut events) = (Xoshiro256PlusPlus::seed_from_u64(1), BinaryHeap::new(), 0);
    let mut after = |now: f64, mean: f64| (now + mean * random.sample::<f64, _>(Exp1)).to_bits();
    let mut busiest = || {
        let (mut alive, mut peak, gap) = (0, 0, 1.0 / size as f64);
        timers.clear();
        timers.push(Reverse((after(0.0, gap), Event::Arrival)));
        while let Some(Reverse((due, event))) = timers.pop().filter(|Reverse((due, _))| *due <= SECONDS.to_bits()) {
            let now = f64::from_bits(due);
            events += 1;
            let (next, closing) = match event {
                Event::Arrival => ((after(now, gap), Event::Arrival), after(now, 1.0)),
                Event::Request(closing) => ((after(now, 0.05), Event::End), closing),
                Event::End => {
                    alive -= 1;
                    continue;
                }
            };
            let request = after(now, 1.0 / 3.0);
            timers.push(Reverse(next));
            timers.push(Reverse(if request < closing {
                (request, Event::Request(closing))
            } else {
                (closing, Event::End)
            }));
            alive += 1;
            peak = peak.max(alive);
        }
        f64::from(peak) / size as f64
    };
    let peaks = (0..traces).map(|_| busiest()).collect();
    (peaks, events)
}
