//! Messages on their way, in order of arrival.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::precise::Instant;

/// Sorts by arrival, then by sending.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flight {
    time: u64,
    pub sequence: u64,
    error: u64,
    pub channel: u32,
    /// Zero for a message that is lost when its transmission ends.
    pub message: u32,
}

impl Flight {
    #[inline(always)]
    pub fn arrival(&self) -> Instant {
        Instant { time: f64::from_bits(self.time), error: f64::from_bits(self.error) }
    }
}

const NOTHING: Flight = Flight { time: f64::INFINITY.to_bits(), sequence: u64::MAX, error: 0, channel: 0, message: 0 };

pub struct Transit {
    /// The next to arrive. On a fast channel it is mostly the only one.
    first: Flight,
    count: usize,
    /// With one constant latency, all the others are here.
    in_order: VecDeque<Flight>,
    overtaking: BinaryHeap<Reverse<Flight>>,
    sent: u64,
}

impl Default for Transit {
    fn default() -> Self {
        Self { first: NOTHING, count: 0, in_order: VecDeque::new(), overtaking: BinaryHeap::new(), sent: 0 }
    }
}

impl Transit {
    pub fn reset(&mut self) {
        self.in_order.clear();
        self.overtaking.clear();
        (self.first, self.count, self.sent) = (NOTHING, 0, 0);
    }

    #[inline(always)]
    pub fn copy_from(&mut self, Self { first, count, in_order, overtaking, sent }: &Self) {
        if self.count.max(*count) > 1 {
            self.in_order.clone_from(in_order);
            self.overtaking.clone_from(overtaking);
        }
        (self.first, self.count, self.sent) = (*first, *count, *sent);
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// In no order.
    pub fn flights(&self) -> impl Iterator<Item = &Flight> {
        let overtaking = self.overtaking.iter().map(|Reverse(flight)| flight);
        [&self.first].into_iter().chain(&self.in_order).chain(overtaking).take(self.count)
    }

    /// When the next message arrives.
    #[inline(always)]
    pub fn next(&self) -> Instant {
        self.first.arrival()
    }

    #[inline(always)]
    pub fn push(&mut self, arrival: Instant, channel: usize, message: usize) {
        let (time, error) = (arrival.time.to_bits(), arrival.error.to_bits());
        let flight = Flight { time, sequence: self.sent, error, channel: channel as u32, message: message as u32 };
        (self.sent, self.count) = (self.sent + 1, self.count + 1);
        if self.count == 1 { self.first = flight } else { self.queue(flight) }
    }

    #[inline(never)]
    fn queue(&mut self, flight: Flight) {
        if flight.time < self.first.time {
            // What was first comes before all that are in order.
            self.in_order.push_front(std::mem::replace(&mut self.first, flight));
        } else if self.in_order.back().is_none_or(|last| last.time <= flight.time) {
            self.in_order.push_back(flight);
        } else {
            self.overtaking.push(Reverse(flight));
        }
    }

    /// Takes the next message, which must exist.
    #[inline(always)]
    pub fn pop(&mut self) -> Flight {
        self.count -= 1;
        let second = if self.overtaking.is_empty() { self.in_order.pop_front() } else { self.pop_among_overtaking() };
        std::mem::replace(&mut self.first, second.unwrap_or(NOTHING))
    }

    #[inline(never)]
    fn pop_among_overtaking(&mut self) -> Option<Flight> {
        match (self.in_order.front(), self.overtaking.peek()) {
            (Some(first), Some(Reverse(other))) if first < other => self.in_order.pop_front(),
            _ => self.overtaking.pop().map(|Reverse(flight)| flight),
        }
    }
}
