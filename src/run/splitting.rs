//! Answers a rare property by splitting, and goes back to plain sampling where that fails.

use serde::{Deserialize, Serialize};

use super::answers::{Answers, Break, Feed};
use super::rarity::{FIRST_PILOT_TRACE, PILOT_TRACES, Rarity, hits};
use super::tally::Tally;
use super::workers::Job;
use super::{Error, PropertyResult};
use crate::rare::{self, Ground, Haul, Mission, Witness};
use crate::stats::{self, Assessment, Doubt, IntervalKind, Precision, Standing, Verdict};

const FIRST_PILOT_MISSION: u64 = FIRST_PILOT_TRACE / rare::NUMBERS_PER_MISSION + 1;
/// Where splitting fails, plain sampling answers if that takes about the first number of events at most. Otherwise it
/// takes the second, for a bound.
const PLAIN_WORK: [f64; 2] = [4e9, 2e7];
/// Starting a plain trace takes about as long as this many events.
const TRACE_COST: f64 = 5.0;
/// After this many events, splitting goes on only while it has taken fewer than plain sampling would.
const GRACE: f64 = 1e8;

/// The pilot's estimate may be this many times the upper end, which by chance it seldom is.
const DISAGREEMENT: f64 = 3.0;
/// A slim chance must come up in this many trials, so that some are on the lowest levels, unless it is below this share
/// of the probability in question.
const SIGHTINGS: u64 = 30;
const SLIM_SHARE: f64 = 0.01;

/// How importance splitting went for one property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splitting {
    /// The truth value of the formula that is rare.
    pub outcome: bool,
    /// Whether the result is that of splitting. If not, it is that of plain sampling, and its note says why.
    pub trusted: bool,
    /// The probability of the rare outcome, also where the formula's own is too near 1 to show it.
    pub estimate: f64,
    /// The low end of its interval.
    pub lower: f64,
    /// The high end.
    pub upper: f64,
    /// The independent replications behind it.
    pub replications: u64,
    /// The levels on the longest route.
    pub levels: usize,
    /// One trace that shows the outcome, if any did.
    pub witness: Option<Witness>,
}

/// An interval of the rare outcome as one of the formula, or the reverse. It is rounded outward.
fn turned(outcome: bool, [lower, upper]: [f64; 2]) -> [f64; 2] {
    if outcome { [lower, upper] } else { [(1.0 - upper).next_down().max(0.0), (1.0 - lower).next_up().min(1.0)] }
}

/// What the replications so far have shown.
#[derive(Default)]
struct Climb {
    replications: Vec<stats::Replication>,
    witness: Option<Witness>,
    levels: usize,
    /// The pilot's own estimate.
    surveyed: f64,
    assessment: Option<Assessment>,
    /// The first route on which the pilot did not get to the outcome.
    dead_end: Option<usize>,
    /// For each slim chance: the trials that have met it.
    sightings: Vec<u64>,
}

impl Climb {
    fn into_splitting(
        self,
        outcome: bool,
        trusted: bool,
        Assessment { estimate, lower, upper, .. }: Assessment,
    ) -> Splitting {
        let Self { levels, witness, replications, .. } = self;
        Splitting { outcome, trusted, estimate, lower, upper, replications: replications.len() as u64, levels, witness }
    }

    fn add(&mut self, haul: Haul) {
        if let Haul::Replication(replication, witness, sightings) = haul {
            self.replications.push(replication);
            self.witness = self.witness.take().or(witness);
            self.sightings.iter_mut().zip(sightings).for_each(|(sum, more)| *sum += more);
        }
    }
}

impl Rarity {
    fn dispatch(
        &self,
        job: &Job,
        mission: &Mission,
        indices: std::ops::Range<u64>,
        answers: &mut Answers,
        feed: &mut impl Feed,
    ) -> Result<Vec<(Haul, u64)>, Break> {
        let (model, seed) = job.sides[0];
        let precision = Precision { samples: Some(indices.end - indices.start), ..job.precision.clone() };
        let mission = Some((self.property, self.outcome, mission.clone()));
        let job = Job { precision, first_trace: indices.start, mission, ..job.clone() };
        let mut tally = Tally::new(&job)?;
        tally.stage = match indices.start {
            FIRST_PILOT_MISSION.. => format!("{}: rare, so planning how to split it", self.plain.property),
            _ => format!("{}: splitting, up to replication {}", self.plain.property, indices.end),
        };
        let tally = answers.run(&job, tally, feed)?;
        let (is_complete, hauls) = (tally.is_complete(), tally.into_hauls());
        match hauls.last() {
            Some((Haul::Halted(it), _)) => Err(Break::Stopped(model.ending(&it.stop, seed, it.trace, &it.forks)?)),
            _ if !is_complete => Err(Break::Stopped(None)),
            _ => Ok(hauls),
        }
    }

    /// Plans and replicates, until there is an answer or a doubt.
    fn climb(
        &self,
        job: &Job,
        ground: &Ground,
        climb: &mut Climb,
        answers: &mut Answers,
        feed: &mut impl Feed,
    ) -> Result<(), Break> {
        let (bound, mut next, plain) =
            (self.question.bound(), FIRST_PILOT_MISSION, self.plain_work(&job.precision, 0.0));
        let most_events = answers.events as f64 + if plain <= PLAIN_WORK[0] { plain.max(GRACE) } else { f64::INFINITY };
        let mut dispatch = |mission: &Mission, indices| match answers.events as f64 > most_events {
            true => Err(Break::TooCostly),
            false => self.dispatch(job, mission, indices, answers, feed),
        };
        let mut plan = rare::pilot::plan(ground, bound, &mut |mission: &Mission, count| {
            next += count;
            dispatch(mission, next - count..next)
        })?;
        let mut first = 0;
        loop {
            let levels = plan.ladders.iter().map(rare::Ladder::levels).max().unwrap_or(0);
            let dead_end = plan.ladders.iter().position(|ladder| ladder.is_dead_end);
            *climb = Climb {
                levels,
                surveyed: plan.estimate,
                dead_end,
                sightings: vec![0; ground.slim().len()],
                ..Climb::default()
            };
            let mut standing = plan.doubt.map_or(Standing::Needs(stats::FEWEST_REPLICATIONS), Standing::Doubtful);
            climb.assessment = plan.doubt.map(Assessment::doubtful);
            while let Standing::Needs(count) = standing {
                let indices = first + climb.replications.len() as u64..first + count;
                dispatch(&plan.mission(), indices)?.into_iter().for_each(|(haul, _)| climb.add(haul));
                standing =
                    climb.assessment.insert(stats::assess(&climb.replications, self.question, &job.precision)).standing;
            }
            // The rehearsals were few, and may have been lucky.
            if standing != Standing::Doubtful(Doubt::Uneven) || !plan.widen(8.0) {
                return Ok(());
            }
            first += climb.replications.len() as u64;
        }
    }

    /// Why the figures of splitting must not be given as the answer.
    fn doubt(&self, job: &Job, ground: &Ground, climb: &Climb, found: &Assessment) -> Option<String> {
        let [least, _] = turned(self.outcome, [self.plain.lower, self.plain.upper]);
        let least = if hits(&self.plain, self.outcome) > 0 { least } else { 0.0 };
        let is_moot = least.max(climb.surveyed) < SLIM_SHARE * self.question.bound().unwrap_or(0.0);
        let place = climb.dead_end.and_then(|route| ground.routes[route].origin);
        // Any event of a trace may be one more try at a slim chance.
        let matters = SLIM_SHARE * self.question.bound().unwrap_or(found.estimate) / self.events_per_trace.max(1.0);
        let (model, slim) = (job.sides[0].0, ground.slim().iter().zip(&climb.sightings).rev());
        let horizon = model.source.properties[self.property].horizon();
        let unseen = slim.filter(|&(_, &sightings)| sightings < SIGHTINGS);
        let leap = unseen.clone().find(|(slim, _)| slim.size == 0.0).map(|(slim, _)| slim.span);
        let unseen = unseen.filter_map(|(slim, _)| Some((slim.within(horizon)?, slim.span))).find(|it| it.0 > matters);
        let is_refuted =
            found.lower > self.question.bound().unwrap_or(1.0) && found.verdict != Some(Verdict::Undecided);
        Some(match found.standing {
            Standing::Doubtful(Doubt::Uneven) => "its replications were too uneven".into(),
            Standing::Doubtful(Doubt::TooCostly) => "it took more work than plain sampling does".into(),
            Standing::Doubtful(Doubt::DeadEnd) => match place {
                _ if ground.has_own_score => "the score did not lead to the outcome".into(),
                Some(place) => format!("it found no way to {}", model.sources.cite(place)),
                None => "it found nothing to climb".into(),
            },
            _ if DISAGREEMENT * found.upper < least.max(climb.surveyed) && !is_moot => {
                "its pilot reached the outcome far more often than its replications".into()
            }
            _ if let Some((chance, place)) = unseen.filter(|_| !is_refuted) => {
                format!("{} came up too seldom to show where it leads", model.describe_chance(chance, place))
            }
            _ if let Some(place) = leap.filter(|_| !is_refuted) => {
                format!("{} ran too seldom to show where it leads", model.sources.cite(place))
            }
            _ => return None,
        })
    }

    /// About how many events plain sampling would take, given what splitting has estimated.
    fn plain_work(&self, precision: &Precision, estimate: f64) -> f64 {
        let chance = estimate.max(hits(&self.plain, self.outcome) as f64 / PILOT_TRACES as f64);
        let traces = match self.question.bound() {
            Some(bound) => 3.0 * precision.bayes_factor.ln() / bound.max(chance),
            None => 16.0 / precision.relative.unwrap_or(1.0).powi(2) / chance,
        };
        traces * (self.events_per_trace + TRACE_COST)
    }

    /// Samples plainly, for an answer if that is within reach and otherwise for a bound.
    fn sample(
        &self,
        job: &Job,
        estimate: f64,
        answers: &mut Answers,
        feed: &mut impl Feed,
    ) -> Result<PropertyResult, Error> {
        let (work, [most, spare]) = (self.plain_work(&job.precision, estimate), PLAIN_WORK);
        let traces = |work: f64| PILOT_TRACES.max((work / (self.events_per_trace + TRACE_COST)) as u64);
        // An estimate near 1 is soon within a share of itself, but the share is meant of the chance of failing.
        let is_inverted = !self.outcome && self.question.bound().is_none();
        let samples = is_inverted.then(|| traces(if work > most { spare } else { work }));
        let job = &Job { precision: Precision { samples, ..job.precision.clone() }, ..job.clone() };
        let mut tally = Tally::new(job)?;
        tally.wanted = vec![self.property];
        if work > most && !is_inverted {
            tally.most_traces = traces(spare);
        }
        let tally = answers.run(job, tally, feed)?;
        answers.traces = answers.traces.max(tally.traces);
        let result = tally.results(job.sides[0].0).swap_remove(self.property);
        let allowed = 2.0 * job.precision.relative.unwrap_or(1.0) * (1.0 - result.estimate.unwrap_or(1.0));
        Ok(PropertyResult {
            complete: result.complete && (!is_inverted || result.upper - result.lower <= allowed),
            ..result
        })
    }

    pub fn answer(self, job: &Job, answers: &mut Answers, feed: &mut impl Feed) -> Result<PropertyResult, Error> {
        let (ground, mut climb) = (job.sides[0].0.ground(self.property, self.outcome)?, Climb::default());
        match self.climb(job, ground, &mut climb, answers, feed) {
            Ok(()) => {}
            Err(Break::Stopped(limit)) => {
                (answers.limit, answers.is_complete) = (answers.limit.take().or(limit), false)
            }
            Err(Break::TooCostly) => climb.assessment = Some(Assessment::doubtful(Doubt::TooCostly)),
            Err(Break::Error(error)) => return Err(error),
        }
        let Some(found @ Assessment { estimate, lower, upper, .. }) = climb.assessment.filter(Assessment::is_telling)
        else {
            let note = "rare, and splitting had no answer yet, so this is from its pilot; a --score may speed it up";
            let splitting = Some(climb.into_splitting(self.outcome, false, Assessment::doubtful(Doubt::TooCostly)));
            answers.traces = answers.traces.max(self.plain.samples);
            return Ok(PropertyResult { note: Some(note.to_owned()), splitting, ..self.plain });
        };
        let (doubt, replications) = (self.doubt(job, ground, &climb, &found), climb.replications.len() as u64);
        let arrivals = climb.replications.iter().filter(|it| it.estimate() > 0.0).count() as u64;
        let splitting = Some(climb.into_splitting(self.outcome, doubt.is_none(), found));
        if let Some(doubt) = doubt {
            let result = self.sample(job, estimate, answers, feed)?;
            let advice = if result.complete { "" } else { "; another score may help, and --no-splitting samples on" };
            let note = format!("splitting was given up because {doubt}, so this is from plain traces{advice}");
            return Ok(PropertyResult { note: Some(note), splitting, ..result });
        }
        let (complete, [lower, upper]) = (found.standing == Standing::Answered, turned(self.outcome, [lower, upper]));
        let verdict = found.verdict.map(|verdict| if complete { verdict } else { Verdict::Undecided });
        Ok(PropertyResult {
            estimate: Some(if self.outcome { estimate } else { 1.0 - estimate }),
            lower,
            upper,
            verdict,
            samples: replications,
            successes: Some(arrivals),
            interval: IntervalKind::Approximate,
            complete,
            first_failure: None,
            note: Some(
                match verdict {
                    Some(Verdict::Undecided) if complete => {
                        "rare, so found by importance splitting; it is too near its bound to tell"
                    }
                    _ => "rare, so found by importance splitting",
                }
                .to_owned(),
            ),
            splitting,
            ..self.plain
        })
    }
}
