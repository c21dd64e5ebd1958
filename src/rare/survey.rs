//! Finds levels on one route by adaptive splitting, and gathers evidence of which states hold promise.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::climber::{Aim, Climber, End, HIT};
use super::fit::Evidence;
use super::population::{Member, Population};
use super::{Guide, Halted};

const FIRST_BATCH: usize = 128;
const LARGEST_BATCH: usize = 1 << 15;
/// A level is set where this share of the trials passes, and ties never make it more than the second.
const PASSING: f64 = 0.3;
const MOST_PASSING: f64 = 0.6;
const MOST_COPIES: f64 = 1.0 / 3.0;
/// The share of the gap to the traces that pass by which a level is clear of those that fail.
const CLEARANCE: f64 = 0.01;
/// The trials that should get nearer than most before a level is set, and the fewest that will do.
const WANTED: usize = 24;
const FEWEST: usize = 6;
/// However long they are, this many trials are run before a stage is given up.
const FEWEST_TRIALS: usize = 1024;
/// A survey waits this many times as long as a replication, to see the trials that take long to pass.
const LENIENCE: f64 = 8.0;
/// Traces that are this much less likely than the outcome need no more levels.
const LEFT_OVER: f64 = 0.1;
/// A trial this short costs little more than its start.
const LEAST_PATIENCE: f64 = 16.0;
const MOST_STAGES: usize = 600;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SurveyPlan {
    pub route: usize,
    /// It ends at a level whose probability is below this.
    pub floor: f64,
    /// The work after which a stage is given up.
    pub budget: u64,
    /// How many times the usual number of traces should pass each level.
    pub breadth: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub level: f64,
    pub trials: usize,
    pub passed: usize,
    pub work: u64,
    /// Enough events for nearly every trial that passes.
    pub patience: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Outcome,
    Floor,
    /// The last stage is the one that was given up.
    Stuck,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub stages: Vec<Stage>,
    pub ending: Ending,
    /// The probability of the outcome, and of reaching it on this route.
    pub estimate: f64,
    pub own: f64,
    /// By route: the part of the former that a detour would take.
    pub by_detour: Vec<f64>,
    pub trace_bytes: usize,
    pub work: u64,
    pub evidence: Evidence,
}

/// A trial that is worth running again.
struct Scout {
    member: usize,
    number: u64,
    /// The distance at its start, and the least on its way.
    start: f64,
    nearest: f64,
}

/// The scouts that pass a level, nearest first, and the number of all trials.
struct Scouting {
    passed: Vec<Scout>,
    level: f64,
    trials: usize,
}

/// The level that the scouts call for, and how many pass it. They come nearest first, and all other trials got no
/// nearer than `common`.
///
/// It lies just beyond the best of those that fail, so that a trace is copied before it spends its lead on more draws.
/// Those that start beyond a level are copies of one another, so a level that many of them pass would leave few
/// different traces.
fn next_level(scouts: &[Scout], trials: usize, common: f64) -> (f64, usize) {
    let mut starts: Vec<_> = scouts.iter().map(|scout| scout.start).collect();
    starts.sort_by(f64::total_cmp);
    let mut levels =
        scouts.iter().take((PASSING * trials as f64) as usize + 1).rev().map(|&Scout { nearest, .. }| {
            let count = scouts.partition_point(|scout| scout.nearest <= nearest);
            let failed = scouts.get(count).map_or(common, |scout| scout.nearest);
            (
                if nearest == HIT || failed.is_infinite() { nearest } else { failed - CLEARANCE * (failed - nearest) },
                count,
            )
        });
    let copies = |level| starts.partition_point(|&start| start <= level);
    levels.find(|&(level, count)| copies(level) as f64 <= MOST_COPIES * count as f64).unwrap_or((HIT, 0))
}

/// What the evidence needs of a population.
struct Generation {
    features: Vec<Vec<f64>>,
    weights: Vec<f64>,
    parents: Vec<usize>,
    /// By member: the weight with which its trials have reached the outcome on this route, and on any.
    hits: Vec<[f64; 2]>,
}

impl Generation {
    fn of(population: &Population) -> Self {
        let members = || population.members.iter();
        Self {
            features: members().map(|member| member.entrant.features.clone()).collect(),
            weights: members().map(|member| member.weight).collect(),
            parents: members().map(|member| member.parent).collect(),
            hits: vec![[0.0; 2]; members().len()],
        }
    }
}

/// Compares each generation with the ancestors in it of the traces that came furthest.
fn evidence(generations: &[Generation], kind: Option<usize>) -> Evidence {
    let mut evidence = Evidence::default();
    let Some(last) = generations.last() else { return evidence };
    let mut fruits = if kind.is_some() { vec![0.0; last.hits.len()] } else { last.weights.clone() };
    for (index, generation) in generations.iter().enumerate().rev() {
        fruits.iter_mut().zip(&generation.hits).for_each(|(fruit, hits)| *fruit += kind.map_or(0.0, |kind| hits[kind]));
        evidence.add(&generation.features, &generation.weights, &fruits);
        let mut earlier = vec![0.0; index.checked_sub(1).map_or(1, |index| generations[index].hits.len())];
        generation.parents.iter().zip(&fruits).for_each(|(&parent, fruit)| earlier[parent] += fruit);
        fruits = earlier;
    }
    evidence
}

impl<'a> Climber<'a> {
    /// Runs trials until enough have got nearer than most.
    fn scout(&mut self, from: &Population<'a>, aim: Aim, plan: &SurveyPlan) -> Result<Scouting, Halted> {
        let (mut scouts, mut trials, mut common, end) = (Vec::<Scout>::new(), 0, None, self.work() + plan.budget);
        loop {
            let batch = (trials / 2).clamp(FIRST_BATCH * plan.breadth, LARGEST_BATCH);
            for member in from.share_out(batch, self.random.random()) {
                let (number, start) =
                    (self.number(), from.members.get(member).map_or(f64::INFINITY, |it| it.entrant.distance));
                let nearest = self.trial(from, member, number, aim)?.nearest;
                scouts.push(Scout { member, number, start, nearest });
            }
            trials += batch;
            scouts.sort_by(|a, b| a.nearest.total_cmp(&b.nearest));
            let common = *common.get_or_insert_with(|| scouts[(MOST_PASSING * batch as f64) as usize].nearest);
            scouts.retain(|scout| scout.nearest < common || scout.nearest == HIT);
            let (level, count) = next_level(&scouts, trials, common);
            if count >= WANTED * plan.breadth || (trials >= FEWEST_TRIALS && self.work() >= end) {
                scouts.truncate(count);
                return Ok(Scouting { passed: scouts, level, trials });
            }
        }
    }

    pub(super) fn survey(&mut self, guide: &Guide, plan: &SurveyPlan) -> Result<Survey, Halted> {
        let (mut population, mut generations, mut stages) =
            (Population::default(), Vec::<Generation>::new(), Vec::new());
        let (mut found, mut longest, mut trace_bytes) = ([0.0; 2], f64::MAX, 0);
        let mut by_detour = vec![0.0; guide.blends.len()];
        let ending = loop {
            let aim = Aim {
                guide,
                route: plan.route,
                level: None,
                patience: (LENIENCE * longest).clamp(LEAST_PATIENCE, f64::MAX),
                notes_features: true,
            };
            let before = self.work();
            let Scouting { passed: scouts, level, trials } = self.scout(&population, aim, plan)?;
            let mut stage =
                Stage { level: HIT, trials, passed: scouts.len(), work: self.work() - before, patience: f64::MAX };
            if scouts.len() < FEWEST {
                stages.push(stage);
                break Ending::Stuck;
            }
            stage.level = level;
            let (mut next, mut events, before) = (Population::default(), 0, self.work());
            stage.passed = 0;
            let share = population.mass() / trials as f64;
            for Scout { member, number, .. } in scouts {
                let trial = self.trial(&population, member, number, Aim { level: Some(stage.level), ..aim })?;
                let weight = share * trial.boost;
                match trial.end {
                    End::Missed => continue,
                    End::Passed(entrant) => next.members.push(Member { entrant, weight, parent: member }),
                    End::Hit { route, detour, .. } => {
                        let is_own = route == plan.route || detour == Some(plan.route);
                        detour.into_iter().for_each(|detour| by_detour[detour] += weight);
                        let sums =
                            generations.last_mut().map(|it| &mut it.hits[member]).into_iter().chain([&mut found]);
                        sums.for_each(|[own, any]| (*own, *any) = (*own + f64::from(is_own) * weight, *any + weight));
                    }
                }
                (stage.passed, events, trace_bytes) =
                    (stage.passed + 1, events.max(trial.events), trace_bytes.max(self.trace_bytes()));
            }
            longest = (events as f64 + 1.0).max(if stages.is_empty() { 0.0 } else { 0.7 * longest });
            stage.patience = (1.25 * longest).max(LEAST_PATIENCE);
            // A replication cuts short what the scouts ran to the end.
            stage.work = stage.work.min(self.work() - before + (trials as f64 * 4.0 * (stage.patience + 1.0)) as u64);
            if next.members.is_empty() {
                let has_arrived = stage.level == HIT || stage.passed >= FEWEST;
                stages.push(Stage { level: HIT, ..stage });
                break if has_arrived { Ending::Outcome } else { Ending::Stuck };
            }
            stages.push(stage);
            generations.push(Generation::of(&next));
            population = next;
            if population.mass() < LEFT_OVER * found[1] {
                stages.push(Stage { level: HIT, ..stage });
                break Ending::Outcome;
            } else if population.mass() < plan.floor || stages.len() == MOST_STAGES {
                break Ending::Floor;
            }
        };
        let kind = found.iter().position(|&weight| weight > 0.0).filter(|_| ending == Ending::Outcome);
        Ok(Survey {
            stages,
            ending,
            own: found[0],
            estimate: found[1],
            by_detour,
            trace_bytes,
            work: self.work(),
            evidence: evidence(&generations, kind),
        })
    }
}
