//! Keeps a mean waiting for the model's slim chances, since any of them may carry most of it.

use super::Model;
use crate::diag::Span;

/// A chance that has come up on this many traces has shown what it leads to.
const SIGHTINGS: u32 = 20;
/// The most events to wait, with each trace counting as three more.
const MOST_WORK: f64 = 5e8;

struct Awaited {
    side: usize,
    bit: u64,
    /// After this many traces it is either seen, or out of reach.
    traces: f64,
    sightings: u32,
    is_hopeless: bool,
    description: String,
}

#[derive(Default)]
pub struct Vigil {
    awaited: Vec<Awaited>,
    traces: f64,
    work: f64,
}

impl Model {
    pub(super) fn describe_chance(&self, chance: f64, place: Span) -> String {
        format!("a chance of {chance:.1e} at {}", self.sources.locate(place))
    }
}

impl Vigil {
    pub fn new(sides: &[(&Model, u64)], property: usize, confidence: f64) -> Self {
        let mut awaited = Vec::new();
        for (side, (model, _)) in sides.iter().enumerate() {
            let horizon = model.source.properties[property].horizon();
            let slim = model.compiled.plan.slim.iter().enumerate();
            let slim = slim.filter_map(|(bit, slim)| Some((bit, slim.span, slim.within(horizon)?)));
            awaited.extend(slim.map(|(bit, place, chance)| Awaited {
                side,
                bit: 1 << bit,
                traces: (10.0 / (1.0 - confidence)).ln() / chance,
                sightings: 0,
                is_hopeless: chance * MOST_WORK < 1.0,
                description: model.describe_chance(chance, place),
            }));
        }
        Self { awaited, ..Self::default() }
    }

    /// Takes the slim chances that came up on each side of a trace. Gives whether to wait for more traces.
    #[inline]
    pub fn note(&mut self, came_up: [u64; 2], events: u64) -> bool {
        if self.awaited.is_empty() {
            return false;
        }
        (self.traces, self.work) = (self.traces + 1.0, self.work + events as f64 + 3.0);
        self.awaited.retain_mut(|it| {
            it.sightings += u32::from(came_up[it.side] & it.bit != 0);
            it.sightings < SIGHTINGS && self.traces < it.traces
        });
        self.work < MOST_WORK && self.awaited.iter().any(|it| !it.is_hopeless)
    }

    /// A chance that no trace has met, and that there were too few traces to meet.
    pub fn unseen(&self) -> Option<&str> {
        self.awaited.iter().rfind(|it| it.sightings == 0).map(|it| it.description.as_str())
    }
}
