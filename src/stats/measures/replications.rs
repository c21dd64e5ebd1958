//! What independent replications of splitting say about a rare outcome, and whether to believe them.

use serde::{Deserialize, Serialize};

use super::mean::interval;
use super::moments::Moments;
use crate::stats::interval::ln_two_sided_threshold;
use crate::stats::{Precision, Question, Verdict};

/// The replications before the first look.
pub const FEWEST_REPLICATIONS: u64 = 32;
/// Beyond this standard deviation of their logarithms, most of the mean may lie in replications that were not drawn.
const MOST_UNEVEN: f64 = 1.0;
/// An extinct replication counts as this share of the mean, for the logarithm.
const EXTINCT: f64 = 0.01;
/// The replications per squared skewness that a normal interval needs.
const LEAST_BEARING: f64 = 20.0;
/// The most replications to spend on a long tail or on a dead end.
const MOST_PATIENCE: f64 = 2000.0;
/// A dead end whose last level is this much less likely than the outcome needs no even estimate.
const NEGLIGIBLE: f64 = 1e-2;
/// A requirement is undecided once the chance is known to lie within this share of its bound.
const INDIFFERENCE: f64 = 0.1;
/// A test's error is shared among about this many looks.
const LOOKS: f64 = 4.0;

/// One replication's estimates. A route is a dead end if the pilot did not get from its last level to the outcome.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Replication {
    /// The chance of the outcome on the other routes, if there are any.
    pub reached: Option<f64>,
    /// The chance of reaching the last levels of the dead ends, if there are any.
    pub stranded: Option<f64>,
    /// The chance of the outcome on those.
    pub stray: f64,
    /// The chance that one independent trial from their last levels stands for.
    pub unseen: f64,
}

impl Replication {
    pub fn estimate(&self) -> f64 {
        self.reached.unwrap_or(0.0) + self.stray
    }
}

/// Why replications cannot answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Uneven,
    DeadEnd,
    TooCostly,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// Look again after this many in all.
    Needs(u64),
    Answered,
    Doubtful(Doubt),
}

#[derive(Clone, Copy, Debug)]
pub struct Assessment {
    pub estimate: f64,
    pub lower: f64,
    pub upper: f64,
    pub verdict: Option<Verdict>,
    pub standing: Standing,
    /// Whether a few replications dominate the estimate.
    is_lopsided: bool,
}

impl Assessment {
    /// Without any replication.
    pub fn doubtful(doubt: Doubt) -> Self {
        Self {
            estimate: 0.0,
            lower: 0.0,
            upper: 1.0,
            verdict: None,
            standing: Standing::Doubtful(doubt),
            is_lopsided: false,
        }
    }

    /// Whether it is worth giving, if there will be no more replications.
    pub fn is_telling(&self) -> bool {
        !self.is_lopsided || matches!(self.standing, Standing::Doubtful(_))
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn spread_of_logs(values: &[f64]) -> f64 {
    let least = EXTINCT * mean(values.iter().copied());
    let logs = || values.iter().map(|value| value.max(least).ln());
    let centre = mean(logs());
    if least > 0.0 { mean(logs().map(|log| (log - centre).powi(2))).sqrt() } else { f64::INFINITY }
}

/// The standard deviation of the replications' logarithms, for the part of them that is most uneven.
pub fn unevenness(replications: &[Replication]) -> f64 {
    let series = |part: fn(&Replication) -> Option<f64>| replications.iter().map(part).collect::<Option<Vec<_>>>();
    let (reached, stranded) = (series(|it| it.reached), series(|it| it.stranded));
    let least = NEGLIGIBLE * reached.iter().flatten().sum::<f64>();
    let stranded = stranded.filter(|values| values.iter().sum::<f64>() >= least);
    reached.iter().chain(&stranded).map(|values| spread_of_logs(values)).fold(0.0, f64::max)
}

/// For a `question` about the rare outcome, from at least two replications.
pub fn assess(replications: &[Replication], question: Question, precision: &Precision) -> Assessment {
    let count = replications.len() as f64;
    let summary = |part: fn(&Replication) -> f64| {
        let mut moments = Moments::default();
        replications.iter().for_each(|replication| moments.push(part(replication)));
        moments.summary().expect("there are replications")
    };
    let (whole, reached) = (summary(Replication::estimate), summary(|it| it.reached.unwrap_or(0.0)));
    let (estimate, unseen) = (whole.mean.max(0.0), mean(replications.iter().map(|it| it.unseen)));
    let bounds = |alpha: f64| {
        let (lower, upper) = interval(&whole, alpha);
        (lower.max(0.0), (upper + unseen * ln_two_sided_threshold(alpha) / count).min(1.0))
    };
    let (alpha, (lower, upper)) = (precision.alpha(), bounds(precision.alpha()));
    let mut verdict = None;
    // How wide the interval is, how wide it may be, and at what level.
    let (width, allowed, alpha) = match question {
        Question::Estimate => (upper - lower, 2.0 * precision.relative.unwrap_or(1.0) * estimate, alpha),
        Question::AtLeast(bound) | Question::AtMost(bound) => {
            let (alpha, margin) =
                (2.0 / LOOKS / precision.bayes_factor, bound * INDIFFERENCE.min(precision.relative.unwrap_or(1.0)));
            let ((low, high), wants_more) = (bounds(alpha), matches!(question, Question::AtLeast(_)));
            verdict = Some(match (low > bound, high < bound) {
                (false, false) => Verdict::Undecided,
                (is_more, _) if is_more == wants_more => Verdict::Holds,
                _ => Verdict::Violated,
            });
            let is_clear = verdict != Some(Verdict::Undecided) || (bound - margin < low && high < bound + margin);
            let width = high - low;
            (if is_clear { 0.0 } else { width }, (2.0 * (estimate - bound).abs()).max(margin).min(0.9 * width), alpha)
        }
    };
    let for_tail = count * LEAST_BEARING * reached.skewness.powi(2);
    let for_dead_end = if width > allowed { unseen * ln_two_sided_threshold(alpha) / allowed } else { 0.0 };
    let for_noise = (2.0 * whole.standard_error * count.sqrt() * 2.0 / allowed).powi(2);
    let needed = if width > allowed { (count * (width / allowed).powi(2)).max(count + 1.0) } else { 0.0 }.max(for_tail);
    let standing = if unevenness(replications) > MOST_UNEVEN || (for_tail > count && count >= MOST_PATIENCE) {
        Standing::Doubtful(Doubt::Uneven)
    } else if unseen > 0.0
        && (for_dead_end > MOST_PATIENCE.max(for_noise) || (width > allowed && estimate == 0.0 && allowed == 0.0))
    {
        Standing::Doubtful(Doubt::DeadEnd)
    } else if needed > count {
        Standing::Needs(needed.clamp(1.1 * count, 2.0 * count).ceil() as u64)
    } else {
        Standing::Answered
    };
    Assessment { estimate, lower, upper, verdict, standing, is_lopsided: for_tail > count }
}
