//! One unbiased estimate: fixed numbers of trials between fixed levels.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::climber::{Aim, Climber, End, HIT, NUMBERS_PER_MISSION};
use super::population::{Member, Population};
use super::survey::{Ending, Stage, Survey};
use super::{Guide, Halted, Haul};
use crate::sim::Forks;
use crate::stats::Replication;

/// The relative variance that a replication would have if all who reach a level were alike.
const IDEAL_VARIANCE: f64 = 0.1;
/// The fewest trials that should pass a level: on the main route, and on any.
const FEWEST_PASSING: [f64; 2] = [32.0, 8.0];
/// The memory for the traces that have passed one level.
const POPULATION_BYTES: usize = 512 << 20;
/// What a suspended trace takes besides its state.
const MOMENT_BYTES: usize = 4096;
/// The last stage of a dead end has this share of the trials that a survey spent there in vain.
const DEAD_END_SHARE: usize = 8;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Rung {
    level: f64,
    trials: f64,
    patience: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ladder {
    /// The last leads to the outcome.
    rungs: Vec<Rung>,
    /// Whether the pilot failed to reach the outcome from the last level.
    pub is_dead_end: bool,
    most_members: usize,
}

/// A trace that shows the rare outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// With the seed and the forks, this replays it.
    pub trace: u64,
    /// Where it leaves the plain trace of that index.
    pub forks: Forks,
    /// The model time at which it showed the outcome.
    pub time: f64,
}

impl Ladder {
    /// For a route that has this `share` of the probability. Levels that are cheap to pass get more who pass them.
    pub fn new(survey: &Survey, share: f64, breadth: usize) -> Self {
        let is_dead_end = survey.ending != Ending::Outcome;
        let (last, climbed) = match survey.stages.split_last() {
            Some((last, climbed)) if survey.ending == Ending::Stuck => (last.trials / DEAD_END_SHARE, climbed),
            _ => (0, &survey.stages[..]),
        };
        let chance = |stage: &Stage| stage.passed as f64 / stage.trials as f64;
        let cost = |stage: &Stage| (stage.work + 1) as f64 / stage.passed as f64;
        let whole = climbed.iter().map(|stage| ((1.0 - chance(stage)) * cost(stage)).sqrt()).sum::<f64>();
        let rung = |stage: &Stage| {
            let ideal = ((1.0 - chance(stage)) / cost(stage)).sqrt() * whole / IDEAL_VARIANCE;
            let passing = (ideal.clamp(FEWEST_PASSING[0] * breadth as f64, 2000.0) * share).max(FEWEST_PASSING[1]);
            Rung { level: stage.level, trials: passing / chance(stage), patience: stage.patience }
        };
        let mut rungs: Vec<_> = climbed.iter().map(rung).collect();
        rungs.extend(is_dead_end.then(|| Rung { level: HIT, trials: last.max(16) as f64, patience: f64::MAX }));
        Self { rungs, is_dead_end, most_members: (POPULATION_BYTES / (survey.trace_bytes + MOMENT_BYTES)).max(16) }
    }

    pub fn levels(&self) -> usize {
        self.rungs.len() - 1
    }

    pub fn trials(&self) -> f64 {
        self.rungs.iter().map(|rung| rung.trials).sum()
    }

    pub fn widen(&mut self, factor: f64) {
        self.rungs.iter_mut().for_each(|rung| rung.trials *= factor);
    }
}

impl Climber<'_> {
    pub(super) fn replicate(&mut self, guide: &Guide, ladders: &[Ladder]) -> Result<Haul, Halted> {
        let (mut found, mut witness) = (Replication::default(), None);
        for (route, ladder) in ladders.iter().enumerate() {
            let mut population = Population::default();
            if ladder.is_dead_end { &mut found.stranded } else { &mut found.reached }.get_or_insert(0.0);
            for (index, rung) in ladder.rungs.iter().enumerate() {
                // No two trials may get one number.
                let trials = (rung.trials.ceil() as usize)
                    .min(NUMBERS_PER_MISSION as usize / ladders.len() / ladder.rungs.len());
                if ladder.is_dead_end && index == ladder.levels() {
                    *found.stranded.get_or_insert(0.0) += population.mass();
                    found.unseen += if index == 0 { 1.0 / trials as f64 } else { population.mass_per_trace() };
                }
                let aim = Aim { guide, route, level: Some(rung.level), patience: rung.patience, notes_features: false };
                let (mut next, mut thinning, share) = (Population::default(), 1.0, population.mass() / trials as f64);
                for member in population.share_out(trials, self.random.random()) {
                    let number = self.number();
                    let trial = self.trial(&population, member, number, aim)?;
                    let weight = share * trial.boost;
                    match trial.end {
                        End::Passed(entrant) if self.random.random_bool(1.0 / thinning) => {
                            next.members.push(Member { entrant, weight: weight * thinning, parent: member });
                        }
                        End::Hit { lineage, time, route: own, detour } if detour.unwrap_or(own) == route => {
                            *if ladder.is_dead_end { &mut found.stray } else { found.reached.get_or_insert(0.0) } +=
                                weight;
                            // Picked by weight, the witness is a typical way to the outcome.
                            if self.random.random::<f64>() * found.estimate() <= weight {
                                witness = Some((lineage, time));
                            }
                        }
                        _ => {}
                    }
                    if next.members.len() > ladder.most_members {
                        next.thin(&mut self.random);
                        thinning *= 2.0;
                    }
                }
                if next.members.is_empty() {
                    break;
                }
                population = next;
            }
        }
        let witness = witness.map(|(lineage, time)| Witness { trace: lineage.trace, forks: lineage.forks(), time });
        Ok(Haul::Replication(found, witness, std::mem::take(&mut self.sightings)))
    }
}
