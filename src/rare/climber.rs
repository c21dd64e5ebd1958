//! Runs trials: a trace from the start or from a level, up to the next level or its end.

use std::rc::Rc;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::lookout::Lookout;
use super::population::{Entrant, Latches, Lineage, Population};
use super::{FEATURES, Ground, Guide, Halted, Haul, Mission, Probe, SWITCHES, TERMS};
use crate::semantics::{Environment, Stop, mix};
use crate::sim::{Finding, Fork, Outcome, Sampler};

/// The numbers of plain traces, and of streams, that each mission has to itself.
pub const NUMBERS_PER_MISSION: u64 = 1 << 30;
/// The distance of the outcome itself.
pub const HIT: f64 = f64::MIN;
/// Starting a trial takes about as long as this many events.
pub const START_COST: u64 = 8;
/// The most that a switch adds to a distance.
const FARTHEST: f64 = 8.0;
/// Keeps the logarithm of the time left finite at the deadline.
const LAST_MOMENT: f64 = 0.01;

/// What a trial is to do.
#[derive(Clone, Copy)]
pub struct Aim<'g> {
    pub guide: &'g Guide,
    pub route: usize,
    /// Without one the trial goes to its end, to see how near it gets.
    pub level: Option<f64>,
    /// A trial lasts `n` times this many events with a chance of `1 / n`, and then has `n` times its weight.
    pub patience: f64,
    pub notes_features: bool,
}

pub enum End<'a> {
    Missed,
    Passed(Rc<Entrant<'a>>),
    /// The outcome. It counts on the `detour` whose switch was the last to hold, or without one on the score's `route`.
    Hit {
        lineage: Lineage,
        time: f64,
        route: usize,
        detour: Option<usize>,
    },
}

pub struct Trial<'a> {
    pub end: End<'a>,
    /// The least distance on its way.
    pub nearest: f64,
    pub events: u64,
    /// The factor by which it makes up for those that were given up.
    pub boost: f64,
}

/// One thread's means of carrying out missions.
pub struct Climber<'a> {
    pub(super) ground: &'a Ground,
    sampler: Sampler<'a>,
    seed: u64,
    /// For sharing out trials. No trace draws from it.
    pub(super) random: Xoshiro256PlusPlus,
    next_number: u64,
    events: u64,
    trials: u64,
    /// For each slim chance: the trials that have met it.
    pub(super) sightings: Vec<u64>,
    terms: Vec<f64>,
    /// The terms after the last event.
    before: Vec<f64>,
    latches: Latches,
}

impl<'a> Climber<'a> {
    pub fn new(ground: &'a Ground, environment: Environment) -> Self {
        let (sampler, random) =
            (Sampler::new(&ground.compiled, &ground.task, environment), SeedableRng::seed_from_u64(0));
        Self {
            ground,
            sampler,
            seed: 0,
            random,
            next_number: 0,
            events: 0,
            trials: 0,
            sightings: Vec::new(),
            terms: Vec::new(),
            before: Vec::new(),
            latches: Latches::default(),
        }
    }

    /// Gives the haul, and the events that it took.
    pub fn carry_out(&mut self, mission: &Mission, seed: u64, index: u64) -> (Haul, u64) {
        (self.seed, self.next_number, self.events, self.trials) = (seed, index.wrapping_mul(NUMBERS_PER_MISSION), 0, 0);
        self.random = SeedableRng::seed_from_u64(mix(mix(2, seed), index));
        self.sightings = vec![0; self.ground.slim().len()];
        let haul = match mission {
            Mission::Probe => self.probe(),
            Mission::Survey(guide, plan) => self.survey(guide, plan).map(Haul::Survey),
            Mission::Replicate(guide, ladders) => self.replicate(guide, ladders),
        };
        (haul.unwrap_or_else(Haul::Halted), self.events)
    }

    /// The number of a new trial.
    pub(super) fn number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    /// In events, with a charge for each trial.
    pub(super) fn work(&self) -> u64 {
        self.events + START_COST * self.trials
    }

    pub(super) fn trace_bytes(&self) -> usize {
        self.sampler.bytes()
    }

    /// Gives the decision, once there is one.
    fn decision(&self, lineage: impl FnOnce() -> Lineage) -> Result<Option<(bool, f64)>, Halted> {
        match self.sampler.outcome() {
            Some(Outcome::Found(Finding::Decision(decision), _)) => Ok(Some((decision.holds, decision.time))),
            Some(Outcome::Stopped(stop) | Outcome::CutOff(stop, _)) => {
                let lineage = lineage();
                Err(Halted { stop: Arc::clone(stop), trace: lineage.trace, forks: lineage.forks() })
            }
            _ => Ok(None),
        }
    }

    fn probe(&mut self) -> Result<Haul, Halted> {
        let sizes = [TERMS, SWITCHES].map(|group| self.ground.compiled.plan.gauges[group].1.len());
        let (trace, mut ranges): (_, Probe) = (self.number(), sizes.map(|size| vec![(0.0, false); size]));
        self.sampler.open(self.seed, trace, &[0]);
        while self.decision(|| Lineage::plain(trace))?.is_none() {
            let world = self.sampler.world();
            for (ranges, group) in ranges.iter_mut().zip([TERMS, SWITCHES]) {
                let distances = ranges.iter_mut().zip(world.gauge(group, u64::MAX, world.time()));
                for ((greatest, is_met), distance) in distances.filter(|(_, distance)| distance.is_finite()) {
                    (*greatest, *is_met) = (greatest.max(distance), *is_met || distance == 0.0);
                }
            }
            self.sampler.advance(f64::INFINITY);
        }
        self.events += self.sampler.world().events();
        Ok(Haul::Probe(ranges))
    }

    /// Runs the trial with this number from a member of the population, or from the start if there is none.
    pub(super) fn trial(
        &mut self,
        from: &Population<'a>,
        member: usize,
        number: u64,
        aim: Aim,
    ) -> Result<Trial<'a>, Halted> {
        let (parent, level) = (from.members.get(member).map(|it| &it.entrant), aim.level.unwrap_or(HIT));
        if let Some(parent) = parent.filter(|parent| parent.distance <= level) {
            return Ok(Trial { end: End::Passed(Rc::clone(parent)), nearest: parent.distance, events: 0, boost: 1.0 });
        }
        let fork = |parent: &Entrant| Fork { stream: number % NUMBERS_PER_MISSION, ..parent.fork };
        let lineage = || parent.map_or_else(|| Lineage::plain(number), |parent| parent.lineage.then(fork(parent)));
        match parent {
            Some(parent) => {
                self.sampler.resume(&parent.moment);
                self.sampler.fork(self.seed, parent.lineage.trace, fork(parent));
                self.before.clone_from(&parent.terms);
            }
            None => self.sampler.open(self.seed, number, &[0]),
        }
        self.trials += 1;
        self.latches = parent.map_or_else(Latches::default, |parent| parent.latches);
        if self.trials.is_multiple_of(256) {
            // A short trial never gets to ask.
            let halted =
                |stop: Box<Stop>| Halted { stop: stop.into(), trace: lineage().trace, forks: lineage().forks() };
            self.sampler.world().permit().map_err(halted)?;
        }
        let luck = ((mix(mix(3, self.seed), number) >> 11) + 1) as f64 / (1u64 << 53) as f64;
        let (first, routes) = (parent.map_or(0, |parent| parent.fork.events), &self.ground.routes);
        let flows = routes.get(aim.route).map_or_else(|| routes.iter().any(|route| route.flows), |route| route.flows);
        let (mut tick, mut nearest) = (parent.and_then(|it| it.fork.time), f64::INFINITY);
        let mut lookout = flows.then(|| Lookout::new(self.ground.task[0].horizon(), aim.level));
        let end = loop {
            let decision = self.decision(lineage)?;
            let world = self.sampler.world();
            let time = decision.map(|(_, time)| time).or(tick).unwrap_or(0.0).max(world.time());
            if (world.events() - first) as f64 * luck > aim.patience {
                break End::Missed;
            }
            let is_at_start = world.events() == 0 && tick.is_none();
            let is_at_event = tick.is_none() && time == world.time();
            let plain = self.plain_distance(time, is_at_event, aim);
            let distance = self.blended(time, plain, aim);
            match decision {
                Some((holds, time)) if holds == self.ground.rare => {
                    let before = if is_at_start || self.before.is_empty() { &self.terms } else { &self.before };
                    let detour = self.latches.last.map(|detour| routes.len() + detour);
                    let route = aim.guide.owner(routes, &self.terms, before);
                    nearest = HIT;
                    break End::Hit { lineage: lineage(), time, route, detour };
                }
                Some(_) if flows => nearest = nearest.min(distance),
                Some(_) => {}
                None => nearest = nearest.min(distance),
            }
            if decision.is_some() {
                break End::Missed;
            } else if tick.is_none() && routes.len() > 1 {
                self.before.clone_from(&self.terms);
            }
            if distance <= level {
                break End::Passed(self.entrant(lineage(), tick, [plain, distance], aim));
            }
            let until = lookout.as_mut().map(|lookout| lookout.next(self.sampler.world(), time, distance));
            tick = self.sampler.advance(until.unwrap_or(f64::INFINITY));
        };
        let events = self.sampler.world().events() - first;
        let slim = self.sampler.world().luck().slim;
        self.sightings.iter_mut().enumerate().for_each(|(bit, sightings)| *sightings += slim >> bit & 1);
        self.events += events;
        Ok(Trial { end, nearest, events, boost: (events as f64 / aim.patience).max(1.0) })
    }

    /// Reads the terms and the switches, and gives the distance that the score derives from them.
    ///
    /// A switch latches only at an event: in between, each route looks at other times, and all must agree on whose
    /// trace it is.
    fn plain_distance(&mut self, time: f64, is_at_event: bool, Aim { guide, route, .. }: Aim) -> f64 {
        let (world, routes, mut own) = (self.sampler.world(), &self.ground.routes, 0.0);
        self.terms.clear();
        self.terms.extend(world.gauge(TERMS, u64::MAX, time));
        if !guide.detours.is_empty() {
            let switches = world.gauge(SWITCHES, guide.detours.iter().map(|it| 1 << it.switch).sum(), time);
            for (index, detour) in guide.detours.iter().enumerate().rev() {
                let distance = switches.clone().nth(detour.switch).unwrap_or(f64::NAN);
                if is_at_event && distance == 0.0 && self.latches.held >> index & 1 == 0 {
                    self.latches = Latches { held: self.latches.held | 1 << index, last: Some(index) };
                }
                // Where it has no value, or no entity is left, it is as far as it gets.
                own = if routes.len() + index == route { (detour.weight * distance).min(FARTHEST) } else { own };
            }
        }
        if route.checked_sub(routes.len()).is_some_and(|detour| self.latches.held >> detour & 1 == 0) {
            return own + guide.extent;
        }
        let candidates = routes.get(route..=route).unwrap_or(routes);
        own + candidates.iter().map(|route| guide.distance(route, &self.terms)).fold(f64::INFINITY, f64::min)
    }

    /// The distance by which levels are set.
    fn blended(&mut self, time: f64, plain: f64, aim: Aim) -> f64 {
        let blend = &aim.guide.blends[aim.route];
        if blend.is_empty() || plain == f64::INFINITY {
            return plain;
        }
        let wanted = blend.iter().fold(0, |bits, &(feature, _)| bits | 1u64.unbounded_shl(feature as u32));
        let (_, feature) = self.features(wanted, time, plain);
        blend.iter().map(|&(index, factor)| factor * feature(index)).sum()
    }

    /// The number of features, and each by its index. Of the model's own, only those whose bits are `wanted` are read.
    fn features(&mut self, wanted: u64, time: f64, plain: f64) -> (usize, impl Fn(usize) -> f64) {
        let (own, terms) = (self.sampler.world().gauge(FEATURES, wanted, time), &self.terms);
        let horizon = self.ground.task[0].horizon();
        // The chance of `d` more steps grows about as the `d`th power of the time left.
        let left = move || ((1.0 - time / horizon).max(0.0) + LAST_MOMENT).ln();
        let count = own.len() + terms.len() + 4;
        let feature = move |index: usize| match count - index {
            1 => plain,
            2 => plain * left(),
            3 => left(),
            4 => time,
            _ => own.clone().nth(index).unwrap_or_else(|| terms[index - own.len()]),
        };
        (count, move |index| Some(feature(index)).filter(|value| value.abs() < 1e100).unwrap_or(0.0))
    }

    fn entrant(
        &mut self,
        lineage: Lineage,
        tick: Option<f64>,
        [plain, distance]: [f64; 2],
        aim: Aim,
    ) -> Rc<Entrant<'a>> {
        let (world, mut features) = (self.sampler.world(), Vec::new());
        let (time, fork) = (tick.unwrap_or(world.time()), Fork { events: world.events(), time: tick, stream: 0 });
        if aim.notes_features {
            let (count, feature) = self.features(u64::MAX, time, plain);
            features.extend((0..count).map(feature).chain([distance]));
        }
        Rc::new(Entrant {
            moment: self.sampler.suspend(),
            lineage,
            fork,
            distance,
            latches: self.latches,
            terms: self.before.clone(),
            features,
        })
    }
}
