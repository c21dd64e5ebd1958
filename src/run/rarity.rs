//! Decides which properties are rare, answers them by splitting, and goes back to plain sampling where that fails.

use serde::{Deserialize, Serialize};

use super::answers::{Answers, Break, Feed};
use super::model::Ask;
use super::tally::Tally;
use super::workers::Job;
use super::{Error, PropertyResult};
use crate::rare::{self, Ground, Haul, Mission, Witness};
use crate::stats::{self, Assessment, Doubt, IntervalKind, Method, Precision, Question, Standing, Verdict};

/// The most that a requirement's bound may be from 0 or 1, with room for the rounding of `1 - 1e-5`.
const NEAR_EXTREME: f64 = 1.000001e-5;
/// An outcome is rare if this many plain traces show it fewer than so many times.
const PILOT_TRACES: u64 = 10_000;
const COMMON_HITS: u64 = 10;
/// The indices of the pilot's traces and missions lie apart from all others, and below 2^53.
const FIRST_PILOT_TRACE: u64 = 1 << 52;
const FIRST_PILOT_MISSION: u64 = FIRST_PILOT_TRACE / rare::NUMBERS_PER_MISSION + 1;
/// Where splitting fails, plain sampling answers if that takes about the first number of events at most. Otherwise it
/// takes the second, for a bound.
const PLAIN_WORK: [f64; 2] = [4e9, 2e7];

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

/// A property that the pilot found rare.
pub struct Rarity {
    pub property: usize,
    outcome: bool,
    /// About the chance of that outcome.
    question: Question,
    /// What the pilot's plain traces say, and the events that each took.
    plain: PropertyResult,
    events_per_trace: f64,
}

/// The question about one outcome, if it may be split should that be rare.
fn question_about(outcome: bool, question: Question, precision: &Precision) -> Option<Question> {
    let turned = match question {
        Question::AtLeast(bound) if !outcome => Question::AtMost(1.0 - bound),
        Question::AtMost(bound) if !outcome => Question::AtLeast(1.0 - bound),
        same => same,
    };
    match turned {
        Question::Estimate => precision.relative.map(|_| turned),
        Question::AtLeast(bound) | Question::AtMost(bound) => (bound > 0.0 && bound <= NEAR_EXTREME).then_some(turned),
    }
}

fn hits(result: &PropertyResult, outcome: bool) -> u64 {
    let successes = result.successes.unwrap_or(0);
    if outcome { successes } else { result.samples - successes }
}

/// An interval of the rare outcome as one of the formula, or the reverse. It is rounded outward.
fn turned(outcome: bool, [lower, upper]: [f64; 2]) -> [f64; 2] {
    if outcome { [lower, upper] } else { [(1.0 - upper).next_down().max(0.0), (1.0 - lower).next_up().min(1.0)] }
}

impl Job<'_> {
    /// Runs the pilot's plain traces for those of the `wanted` properties that may be split.
    pub(super) fn find_rarities(
        &self,
        wanted: &[usize],
        answers: &mut Answers,
        feed: &mut impl Feed,
    ) -> Result<Vec<Rarity>, Error> {
        let (model, precision) = (self.sides[0].0, &self.precision);
        let may_split = self.options.splitting && precision.method == Method::Bayes && precision.samples.is_none();
        let mut open = Vec::new();
        for &property in wanted.iter().filter(|_| may_split) {
            if let Ask::Probability(question) = model.properties[property].ask {
                let about = |outcome| Some((property, outcome, question_about(outcome, question, precision)?));
                open.extend([true, false].into_iter().filter_map(about));
            }
        }
        let mut samples = PILOT_TRACES / 100;
        while !open.is_empty() {
            let precision = Precision { samples: Some(samples), ..precision.clone() };
            let job = Job { precision, first_trace: FIRST_PILOT_TRACE, ..self.clone() };
            let mut tally = Tally::new(&job)?;
            tally.wanted.retain(|property| open.iter().any(|(other, ..)| other == property));
            let tally = feed(&job, tally)?;
            let results = tally.results(model);
            answers.events += tally.events;
            // A trace that met a limit is for plain sampling to account for.
            let is_whole = tally.ending(&job)?.is_none();
            open.retain(|&(property, outcome, _)| is_whole && hits(&results[property], outcome) < COMMON_HITS);
            if samples == PILOT_TRACES || !tally.is_complete() {
                let events_per_trace = tally.events as f64 / tally.traces.max(1) as f64;
                open.dedup_by_key(|(property, ..)| *property);
                let rarity = |(property, outcome, question): (usize, _, _)| {
                    let verdict = results[property].verdict.map(|_| Verdict::Undecided);
                    let plain = PropertyResult { verdict, complete: false, ..results[property].clone() };
                    Rarity { property, outcome, question, plain, events_per_trace }
                };
                return Ok(open.into_iter().map(rarity).collect());
            }
            samples *= 10;
        }
        Ok(Vec::new())
    }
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
        let (bound, mut next) = (self.question.bound(), FIRST_PILOT_MISSION);
        let mut plan = rare::pilot::plan(ground, bound, &mut |mission: &Mission, count| {
            next += count;
            self.dispatch(job, mission, next - count..next, answers, feed)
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
                self.dispatch(job, &plan.mission(), indices, answers, feed)?
                    .into_iter()
                    .for_each(|(haul, _)| climb.add(haul));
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
        let mut slim = ground.slim().iter().zip(&climb.sightings).rev();
        let unseen = slim.find(|&(slim, &sightings)| sightings < SIGHTINGS && slim.chance > matters);
        let is_refuted =
            found.lower > self.question.bound().unwrap_or(1.0) && found.verdict != Some(Verdict::Undecided);
        Some(match found.standing {
            Standing::Doubtful(Doubt::Uneven) => "its replications were too uneven".into(),
            Standing::Doubtful(Doubt::DeadEnd) => match place {
                _ if ground.has_own_score => "the score did not lead to the outcome".into(),
                Some(place) => format!("it found no way to {}", job.sides[0].0.sources.cite(place)),
                None => "it found nothing to climb".into(),
            },
            _ if DISAGREEMENT * found.upper < least.max(climb.surveyed) && !is_moot => {
                "its pilot reached the outcome far more often than its replications".into()
            }
            _ if let Some((slim, _)) = unseen.filter(|_| !is_refuted) => {
                format!("{} came up too seldom to show where it leads", job.sides[0].0.describe(slim))
            }
            _ => return None,
        })
    }

    /// Samples plainly, for an answer if that is within reach and otherwise for a bound.
    fn sample(
        &self,
        job: &Job,
        estimate: f64,
        answers: &mut Answers,
        feed: &mut impl Feed,
    ) -> Result<PropertyResult, Error> {
        let chance = estimate.max(hits(&self.plain, self.outcome) as f64 / PILOT_TRACES as f64);
        let needed = match self.question.bound() {
            Some(bound) => 3.0 * job.precision.bayes_factor.ln() / bound.max(chance),
            None if self.outcome => 16.0 / job.precision.relative.unwrap_or(1.0).powi(2) / chance,
            None => 0.0,
        };
        let (mut tally, [most, spare]) =
            (Tally::new(job)?, PLAIN_WORK.map(|work| work / (self.events_per_trace + 5.0)));
        tally.wanted = vec![self.property];
        if needed > most {
            tally.most_traces = PILOT_TRACES.max(spare as u64);
        }
        let tally = answers.run(job, tally, feed)?;
        answers.traces = answers.traces.max(tally.traces);
        Ok(tally.results(job.sides[0].0).swap_remove(self.property))
    }

    pub fn answer(self, job: &Job, answers: &mut Answers, feed: &mut impl Feed) -> Result<PropertyResult, Error> {
        let (ground, mut climb) = (job.sides[0].0.ground(self.property, self.outcome)?, Climb::default());
        match self.climb(job, ground, &mut climb, answers, feed) {
            Ok(()) => {}
            Err(Break::Stopped(limit)) => {
                (answers.limit, answers.is_complete) = (answers.limit.take().or(limit), false)
            }
            Err(Break::Error(error)) => return Err(error),
        }
        let Some(found @ Assessment { estimate, lower, upper, .. }) = climb.assessment.filter(Assessment::is_telling)
        else {
            return Ok(self.plain);
        };
        let (doubt, replications) = (self.doubt(job, ground, &climb, &found), climb.replications.len() as u64);
        let arrivals = climb.replications.iter().filter(|it| it.estimate() > 0.0).count() as u64;
        let Climb { levels, witness, .. } = climb;
        let splitting = Some(Splitting {
            outcome: self.outcome,
            trusted: doubt.is_none(),
            estimate,
            lower,
            upper,
            replications,
            levels,
            witness,
        });
        if let Some(doubt) = doubt {
            let result = self.sample(job, estimate, answers, feed)?;
            let advice =
                if result.complete { "" } else { "; a better --score may help, and --no-splitting samples on" };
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
