//! Keeps a mean waiting for the model's slim chances and high stakes, since any of them may carry most of it.

use super::Model;
use crate::diag::Span;
use crate::semantics::plan::Branch;
use crate::stats::{DEFAULT_RELATIVE, Precision};

/// What has come up on this many traces has shown what it leads to.
const SIGHTINGS: u32 = 20;
/// The most events to wait, with each trace counting as three more.
const MOST_WORK: f64 = 5e8;

/// When there is no more need to wait for something.
enum Until {
    /// It is either seen by then, or out of reach.
    Traces { enough: f64, is_hopeless: bool },
    /// The traces times the error allowed reach this, so that code which none has run cannot move the mean by more.
    Leeway(f64),
}

struct Awaited {
    side: usize,
    bit: u64,
    until: Until,
    sightings: u32,
    description: String,
}

#[derive(Default)]
pub struct Vigil {
    awaited: Vec<Awaited>,
    traces: f64,
    work: f64,
    /// The error that a mean is allowed: absolute, and relative.
    allowed: [f64; 2],
    /// The sum of the sizes of all values.
    bulk: f64,
}

impl Model {
    pub(super) fn describe_chance(&self, chance: f64, place: Span) -> String {
        format!("a chance of {chance:.1e} at {}", self.sources.locate(place))
    }
}

impl Vigil {
    pub fn new(sides: &[(&Model, u64)], property: usize, precision: &Precision) -> Self {
        let (mut awaited, alpha) = (Vec::new(), 1.0 - precision.confidence);
        for (side, (model, _)) in sides.iter().enumerate() {
            let (horizon, plan) = (model.source.properties[property].horizon(), &model.compiled.plan);
            let mut add = |bit: usize, until, description| {
                awaited.push(Awaited { side, bit: 1 << bit, until, sightings: 0, description });
            };
            let bit = |site: Branch| plan.slim.iter().position(|slim| (slim.span, slim.outcome) == site);
            for (bit, (place, _), stake) in
                plan.stakes[property].iter().rev().filter_map(|&(site, stake)| Some((bit(site)?, site, stake)))
            {
                add(bit, Until::Leeway(-alpha.ln() * stake), model.sources.cite(place));
            }
            for (bit, place, chance) in
                plan.slim.iter().enumerate().filter_map(|(bit, slim)| Some((bit, slim.span, slim.within(horizon)?)))
            {
                let until =
                    Until::Traces { enough: (10.0 / alpha).ln() / chance, is_hopeless: chance * MOST_WORK < 1.0 };
                add(bit, until, model.describe_chance(chance, place));
            }
        }
        let relative = precision.relative.unwrap_or(if precision.absolute.is_none() { DEFAULT_RELATIVE } else { 0.0 });
        Self { awaited, allowed: [precision.absolute.unwrap_or(0.0), relative], ..Self::default() }
    }

    fn leeway(&self) -> f64 {
        (self.allowed[0] * self.traces).max(self.allowed[1] * self.bulk)
    }

    /// Takes the values of a trace, and what came up on each of its sides. Gives whether to wait for more traces.
    #[inline]
    pub fn note(&mut self, values: &[f64], came_up: [u64; 2], events: u64) -> bool {
        if self.awaited.is_empty() {
            return false;
        }
        (self.traces, self.work) = (self.traces + 1.0, self.work + events as f64 + 3.0);
        self.bulk += values.iter().map(|value| value.abs()).sum::<f64>();
        let (traces, leeway) = (self.traces, self.leeway());
        self.awaited.retain_mut(|it| {
            it.sightings += u32::from(came_up[it.side] & it.bit != 0);
            it.sightings < SIGHTINGS
                && match it.until {
                    Until::Traces { enough, .. } => traces < enough,
                    Until::Leeway(enough) => leeway < enough,
                }
        });
        let is_worth_it = |it: &Awaited| match it.until {
            Until::Traces { is_hopeless, .. } => !is_hopeless,
            Until::Leeway(_) => leeway > 0.0,
        };
        self.work < MOST_WORK && self.awaited.iter().any(is_worth_it)
    }

    /// What no trace has met, and there were too few traces to meet. A mean of nothing but zeros has a note of its own.
    pub fn unseen(&self) -> Option<&str> {
        let matters = |it: &Awaited| matches!(it.until, Until::Traces { .. }) || self.leeway() > 0.0;
        self.awaited.iter().rfind(|it| it.sightings == 0 && matters(it)).map(|it| it.description.as_str())
    }
}
