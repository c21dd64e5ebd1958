//! Plans the replications. Nothing that it samples enters the estimate.

use statrs::statistics::Statistics;

use super::climber::START_COST;
use super::guide::Blend;
use super::survey::{Ending, Survey, SurveyPlan};
use super::{Ground, Guide, Haul, Ladder, Mission, fit};
use crate::stats::{Doubt, unevenness};

const PROBES: u64 = 16;
/// Each route gets this many surveys in a round, and fewer once they are costly.
const SURVEYS: u64 = 8;
const COSTLY_SURVEYS: u64 = 2;
/// Surveys whose logarithms vary by more than this may have more to teach if they are broader.
const ROUGH: f64 = 1.2;
/// Those whose variance is within this factor of the least possible, or whose logarithms vary by less than the second
/// figure, have no more to teach.
const SMOOTH: [f64; 2] = [2.0, 0.5];
const MOST_BREADTH: usize = 16;
/// How often a blend may be improved, before and after the outcome has been reached.
const MOST_LESSONS: [usize; 2] = [5, 10];
/// A route with less than this share of the chance gets this many lessons.
const MINOR: (f64, usize) = (0.1, 2);
/// The share of a step that is tried first, and the share below which it is not halved again.
const FIRST_STEP: f64 = 0.8;
const LEAST_STEP: f64 = 0.3;
/// A later round has learnt more, so its mean logarithm must be lower by this much for it to be passed over.
const TOLERANCE: f64 = 0.7;
/// The work that a stage of a survey may take at first. It grows in steps while there is nothing else to try: up to
/// the second figure if no trial gets anywhere, and to the third if a few do.
const BUDGETS: [u64; 3] = [1 << 17, 1 << 21, 1 << 26];
/// Surveys go down to this probability at first, and then to its square and so on.
const FIRST_FLOOR: f64 = 1e-16;
/// A route or a level this much less likely than what matters is not followed further.
const NEGLIGIBLE: f64 = 1e-4;
/// A detour is kept if it has this share of the chance, and then gets trials as for the second at least.
const LEAST_DETOUR: f64 = 1e-3;
const DETOUR_SHARE: f64 = 0.5;
/// It must also find this many times as much of its own as any other route does.
const DETOUR_GAIN: f64 = 3.0;
const LOWEST_FLOOR: f64 = 1e-64;
/// The replications that show whether each needs more trials, how even they should be, and the most work
/// that one may take for that: in events, or in plain traces if that is more.
const REHEARSALS: u64 = 8;
const EVEN: f64 = 0.7;
const HOPELESS: f64 = 1.2;
const MOST_WORK: [f64; 2] = [1e7, 1e4];

/// Carries out a mission for so many new indices. Gives each haul with the events that it took.
pub trait Dispatch<E>: FnMut(&Mission, u64) -> Result<Vec<(Haul, u64)>, E> {}

impl<E, D: FnMut(&Mission, u64) -> Result<Vec<(Haul, u64)>, E>> Dispatch<E> for D {}

/// The surveys of one route under one blend.
#[derive(Default)]
struct Round {
    blend: Blend,
    surveys: Vec<Survey>,
}

impl Round {
    fn ended(&self, ending: Ending) -> impl Iterator<Item = &Survey> {
        self.surveys.iter().filter(move |survey| survey.ending == ending)
    }

    fn share(&self, ending: Ending) -> f64 {
        self.ended(ending).count() as f64 / self.surveys.len().max(1) as f64
    }

    fn estimate(&self) -> f64 {
        self.ended(Ending::Outcome).map(|survey| survey.own).sum::<f64>() / self.surveys.len().max(1) as f64
    }

    /// The chance that it has found, and that a detour would take.
    fn seen_of(&self, detour: usize) -> f64 {
        self.surveys.iter().map(|survey| survey.by_detour[detour]).sum::<f64>() / self.surveys.len().max(1) as f64
    }

    fn work(&self) -> f64 {
        self.surveys.iter().map(|survey| survey.work as f64).sum()
    }

    fn logs(&self) -> Vec<f64> {
        self.ended(Ending::Outcome).map(|survey| survey.estimate.ln()).collect()
    }

    /// Whether the estimates vary little more than they would if all who reach a level were alike.
    fn is_smooth(&self) -> bool {
        let stages = self.surveys.iter().flat_map(|survey| &survey.stages);
        let ideal = stages.map(|stage| 1.0 / stage.passed as f64 - 1.0 / stage.trials as f64).sum::<f64>();
        let smooth = (SMOOTH[0] * ideal / self.surveys.len() as f64).max(SMOOTH[1].powi(2));
        self.share(Ending::Outcome) == 1.0 && self.logs().variance() < smooth
    }

    fn is_rough(&self) -> bool {
        self.logs().std_dev() > ROUGH
    }

    /// All estimates are right on average, but under poor guidance most are far too low. The mean of their logarithms
    /// may be lower by the `margin`.
    fn is_worse_than(&self, other: &Round, margin: f64) -> bool {
        let gain = self.share(Ending::Outcome) - other.share(Ending::Outcome);
        let is_stuck_early =
            self.share(Ending::Stuck) == 1.0 && 2 * self.typical().stages.len() < other.typical().stages.len();
        is_stuck_early || gain < -0.3 || (gain < 0.3 && self.logs().mean() < other.logs().mean() - margin)
    }

    /// The survey in the middle of those that reached the outcome, or else of all.
    fn typical(&self) -> &Survey {
        let mut surveys: Vec<_> = self.ended(Ending::Outcome).collect();
        surveys.extend(self.surveys.iter().filter(|_| self.share(Ending::Outcome) == 0.0));
        surveys.sort_by(|a, b| a.estimate.total_cmp(&b.estimate).then(a.stages.len().cmp(&b.stages.len())));
        surveys[surveys.len() / 2]
    }
}

/// A change of a blend that is being tried.
struct Attempt {
    from: Blend,
    step: Vec<f64>,
    share: f64,
    /// How much worse than the best round it may do and still take its place.
    margin: f64,
}

/// The search for a good ladder on one route.
struct Search {
    plan: SurveyPlan,
    best: Round,
    /// Whether the evidence of the best round has been acted on.
    is_spent: bool,
    attempt: Option<Attempt>,
    lessons: usize,
    /// The estimates of all surveys under the best blend.
    estimates: Vec<f64>,
    is_settled: bool,
    /// Most detours lead nowhere, so one is soon given up.
    is_detour: bool,
}

impl Search {
    fn new(plan: SurveyPlan, is_detour: bool) -> Self {
        Self {
            plan,
            best: Round::default(),
            is_spent: false,
            attempt: None,
            lessons: 0,
            estimates: Vec::new(),
            is_settled: false,
            is_detour,
        }
    }

    fn next_blend(&self) -> Blend {
        self.attempt.as_ref().map_or_else(|| self.best.blend.clone(), |it| fit::moved(&it.from, &it.step, it.share))
    }

    fn lesson(&mut self, is_minor: bool) -> Option<Attempt> {
        let evidence: Vec<_> = self.best.surveys.iter().map(|survey| &survey.evidence).collect();
        let has_arrived = self.best.share(Ending::Outcome) > 0.0;
        let most =
            if is_minor && (has_arrived || self.is_detour) { MINOR.1 } else { MOST_LESSONS[usize::from(has_arrived)] };
        // Under the plain distance, surveys may agree only because all of them miss the likeliest way.
        let is_due = self.lessons == 0 || (!self.best.is_smooth() && self.lessons < most);
        let is_due = is_due && !(self.is_detour && self.best.share(Ending::Floor) == 1.0);
        let step = (is_due && !std::mem::replace(&mut self.is_spent, true)).then(|| fit::step(&evidence))??;
        self.lessons += 1;
        Some(Attempt { from: self.best.blend.clone(), step, share: FIRST_STEP, margin: TOLERANCE })
    }

    /// Takes a round, and changes the blend or the plan if that may get further. Chances below the `floor` are of no
    /// interest, and a route whose chance is below `minor` is worth little effort.
    fn learn(&mut self, round: Round, floor: f64, minor: f64, most_work: f64) {
        let attempt = self.attempt.take();
        let (is_worse, is_rough) =
            (attempt.as_ref().is_some_and(|it| round.is_worse_than(&self.best, it.margin)), round.is_rough());
        if !is_worse {
            self.estimates.retain(|_| attempt.is_none());
            self.estimates.extend(round.surveys.iter().map(|survey| survey.own));
            (self.best, self.is_spent) = (round, false);
        }
        // A step too far leaves populations without the variety that would show it.
        let shorter = attempt.filter(|it| it.share > LEAST_STEP && if is_worse { it.margin > 0.0 } else { is_rough });
        let margin = if is_worse { TOLERANCE } else { 0.0 };
        let is_minor = self.best.estimate() < minor;
        let shorter = shorter.map(|it| Attempt { share: it.share / 2.0, margin, ..it });
        self.attempt = shorter.or_else(|| self.lesson(is_minor));
        let (best, plan) = (&self.best, &mut self.plan);
        let near_misses: usize = best.ended(Ending::Stuck).filter_map(|it| it.stages.last()).map(|it| it.passed).sum();
        // If no trial gets anywhere from a level, perhaps none of the few traces there had what it takes.
        let is_too_narrow = best.ended(Ending::Stuck).any(|it| it.stages.len() > 1) && near_misses < best.surveys.len();
        let is_promising = near_misses > 0 && !(self.is_detour && is_minor && best.share(Ending::Outcome) > 0.0);
        let most_budget = match (self.is_detour, is_promising) {
            (true, false) => BUDGETS[0],
            (true, true) | (false, false) => BUDGETS[1],
            (false, true) => BUDGETS[2],
        };
        if self.attempt.is_some() {
        } else if best.share(Ending::Stuck) >= 0.5 && is_too_narrow && !self.is_detour && plan.breadth < MOST_BREADTH {
            (plan.breadth, plan.budget) = (4 * plan.breadth, 4 * plan.budget);
        } else if best.share(Ending::Stuck) >= 0.5 && plan.budget < most_budget {
            plan.budget *= 8;
        } else if best.share(Ending::Floor) >= 0.5 && plan.floor > floor {
            plan.floor = (plan.floor * plan.floor).max(floor);
        } else if best.is_rough() && !is_minor && plan.breadth < MOST_BREADTH && best.work() < most_work {
            (plan.breadth, plan.budget) = (4 * plan.breadth, plan.budget.max(BUDGETS[0] * 4 * plan.breadth as u64));
        } else {
            self.is_settled = true;
        }
    }
}

/// A detour takes its traces from the other routes, so it must find far more of them than those do.
fn least_for_detour(detour: usize, searches: &[Search]) -> f64 {
    let others = || searches.iter().filter(|search| search.plan.route != detour).map(|search| &search.best);
    let seen = others().map(|round| round.seen_of(detour)).fold(0.0, f64::max);
    (DETOUR_GAIN * seen).max(LEAST_DETOUR * others().map(Round::estimate).sum::<f64>())
}

/// Of two that find the same traces, the one that has counted less goes first.
fn drop_detours(searches: &mut Vec<Search>) {
    loop {
        let is_idle = |it: &Search| it.is_detour && it.best.estimate() <= least_for_detour(it.plan.route, searches);
        let idle = searches.iter().enumerate().filter(|(_, search)| is_idle(search));
        let Some((index, _)) = idle.min_by(|a, b| a.1.best.estimate().total_cmp(&b.1.best.estimate())) else { return };
        searches.remove(index);
    }
}

/// What a replication needs.
pub struct Plan {
    pub guide: Guide,
    pub ladders: Vec<Ladder>,
    /// The mean of the surveys under that guide.
    pub estimate: f64,
    /// How many times its trials it could take.
    room: f64,
    /// Present if replications are not worth making.
    pub doubt: Option<Doubt>,
}

impl Plan {
    /// Gives each replication more trials, if there is room for that.
    pub fn widen(&mut self, factor: f64) -> bool {
        let factor = Some(factor.min(self.room)).filter(|&factor| factor >= 1.5).unwrap_or(1.0);
        self.ladders.iter_mut().for_each(|ladder| ladder.widen(factor));
        self.room /= factor;
        factor > 1.0
    }

    pub fn mission(&self) -> Mission {
        Mission::Replicate(self.guide.clone(), self.ladders.clone())
    }
}

/// For a requirement, chances far below its `bound` are of no interest.
pub fn plan<E>(ground: &Ground, bound: Option<f64>, dispatch: &mut impl Dispatch<E>) -> Result<Plan, E> {
    let probes = dispatch(&Mission::Probe, PROBES)?;
    let most_work = MOST_WORK[0].max(MOST_WORK[1] * probes.iter().map(|&(_, events)| events as f64).mean());
    let probes: Vec<_> =
        probes.into_iter().filter_map(|(haul, _)| if let Haul::Probe(it) = haul { Some(it) } else { None }).collect();
    let mut guide = Guide::new(&ground.routes, &probes);
    let lowest = bound.filter(|_| !ground.has_own_score).map_or(LOWEST_FLOOR, |bound| NEGLIGIBLE * bound);
    let plan = |route| SurveyPlan { route, floor: FIRST_FLOOR.max(lowest), budget: BUDGETS[0], breadth: 1 };
    let search = |route| Search::new(plan(route), route >= ground.routes.len());
    let mut searches: Vec<_> = (0..guide.blends.len()).map(search).collect();
    let total = |searches: &[Search]| searches.iter().map(|search| search.best.estimate()).sum::<f64>();
    for route in (0..searches.len()).cycle() {
        let others = total(&searches) - searches[route].best.estimate();
        let floor = lowest.max(NEGLIGIBLE * others);
        let minor = match searches[route].is_detour {
            true => least_for_detour(route, &searches[..ground.routes.len()]),
            false => MINOR.0 * others,
        };
        if searches.iter().all(|search| search.is_settled) {
            break;
        } else if let search @ Search { is_settled: false, .. } = &mut searches[route] {
            (search.plan.floor, guide.blends[route]) = (search.plan.floor.max(floor), search.next_blend());
            let count = if search.plan.budget > BUDGETS[1] { COSTLY_SURVEYS } else { SURVEYS };
            let hauls = dispatch(&Mission::Survey(guide.clone(), search.plan), count)?;
            let surveys =
                hauls.into_iter().filter_map(|(haul, _)| if let Haul::Survey(it) = haul { Some(it) } else { None });
            let round = Round { blend: guide.blends[route].clone(), surveys: surveys.collect() };
            search.learn(round, floor, minor, most_work);
        }
    }
    drop_detours(&mut searches);
    let kept = searches.iter().filter(|search| search.is_detour);
    guide.detours = kept.map(|search| guide.detours[search.plan.route - ground.routes.len()].clone()).collect();
    let ladder = |search: &Search| {
        // Trials that arrive by another route count for nothing, and that adds to the variance.
        let (typical, own) = (search.best.typical(), search.best.estimate());
        let share =
            if total(&searches) > 0.0 { (own * own.max(typical.estimate)).sqrt() / total(&searches) } else { 1.0 };
        Ladder::new(typical, share.clamp(if search.is_detour { DETOUR_SHARE } else { 0.0 }, 1.0), search.plan.breadth)
    };
    let ladders = searches.iter().map(ladder).collect();
    let estimate = searches.iter().map(|search| search.estimates.iter().mean()).sum();
    guide.blends = searches.into_iter().map(|search| search.best.blend).collect();
    let mut plan = Plan { guide, ladders, estimate, room: 0.0, doubt: None };
    // Levels that lead nowhere give a bound, but no estimate. That a user's lead anywhere shows only when they do.
    if plan.ladders.iter().all(|ladder| ladder.is_dead_end) && (bound.is_none() || ground.has_own_score) {
        return Ok(Plan { doubt: Some(Doubt::DeadEnd), ..plan });
    }
    loop {
        let hauls = dispatch(&plan.mission(), REHEARSALS)?;
        let found = |(haul, _): &(Haul, u64)| if let Haul::Replication(it, ..) = haul { Some(*it) } else { None };
        let unevenness = unevenness(&hauls.iter().filter_map(found).collect::<Vec<_>>());
        plan.room = most_work
            / (hauls.iter().map(|&(_, events)| events as f64).mean()
                + START_COST as f64 * plan.ladders.iter().map(Ladder::trials).sum::<f64>());
        if unevenness <= EVEN || !plan.widen((2.0 * (unevenness / EVEN).powi(2)).min(8.0)) {
            return Ok(Plan { doubt: (unevenness > HOPELESS).then_some(Doubt::Uneven), ..plan });
        }
    }
}
