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

pub struct Transit {
    /// With one constant latency, every message is here.
    in_order: VecDeque<Flight>,
    overtaking: BinaryHeap<Reverse<Flight>>,
    sent: u64,
    /// The time of the next arrival.
    pub next: f64,
}

impl Default for Transit {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), overtaking: BinaryHeap::new(), sent: 0, next: f64::INFINITY }
    }
}

impl Transit {
    pub fn reset(&mut self) {
        self.in_order.clear();
        self.overtaking.clear();
        (self.sent, self.next) = (0, f64::INFINITY);
    }

    pub fn len(&self) -> usize {
        self.in_order.len() + self.overtaking.len()
    }

    #[inline(always)]
    pub fn push(&mut self, arrival: Instant, channel: usize, message: usize) {
        self.sent += 1;
        let (time, error) = (arrival.time.to_bits(), arrival.error.to_bits());
        let flight = Flight { time, sequence: self.sent, error, channel: channel as u32, message: message as u32 };
        if self.in_order.back().is_none_or(|last| last.time <= time) {
            self.in_order.push_back(flight);
        } else {
            self.overtaking.push(Reverse(flight));
        }
        self.next = f64::from_bits(self.next.to_bits().min(time));
    }

    #[inline(always)]
    pub fn peek(&self) -> Option<&Flight> {
        match self.overtaking.peek() {
            Some(Reverse(other)) if self.in_order.front().is_none_or(|first| other < first) => Some(other),
            _ => self.in_order.front(),
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Flight> {
        let flight = match self.overtaking.peek() {
            Some(Reverse(other)) if self.in_order.front().is_none_or(|first| other < first) => {
                self.overtaking.pop().map(|top| top.0)
            }
            _ => self.in_order.pop_front(),
        };
        self.next = self.peek().map_or(f64::INFINITY, |next| f64::from_bits(next.time));
        flight
    }
}
