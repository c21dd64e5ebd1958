//! Estimates that stop once little posterior mass lies outside an interval of fixed width: the
//! default, and the published rule of Zuliani, Platzer and Clarke (HSCC 2010).

use cdflib::special::cumnor;

use super::divergence_estimate::largest_divergence;
use super::{Criterion, SLACK, describe_prior};
use crate::stats::beta::{Beta, Chance};
use crate::stats::counts::Region;
use crate::stats::{Answer, Counts, IntervalKind, Precision};

/// The default spends only this share of α, which is what keeps its coverage above c for every p.
const SHARE_OF_ALPHA: f64 = 0.95;

#[derive(Debug)]
pub(in crate::stats) struct PosteriorEstimate {
    lower: LowerEnd,
    /// The upper end, as the lower end for the mirrored counts.
    upper: LowerEnd,
    allowed_outside: f64,
    kind: IntervalKind,
}

impl PosteriorEstimate {
    /// The default: each tail is weighed under the prior that is worst for it.
    ///
    /// The interval contains x/n when it stops, since an end beyond x/n has a tail of at least 1/2.
    pub fn covering(half_width: f64, alpha: f64) -> Self {
        let pull = -alpha.ln();
        let end = LowerEnd { half_width, centre_prior: Beta { a: pull, b: pull }, tail_prior: Beta::PESSIMISTIC };
        Self { lower: end, upper: end, allowed_outside: SHARE_OF_ALPHA * alpha, kind: IntervalKind::Confidence }
    }

    /// The published rule: one prior throughout.
    pub fn credible(prior: Beta, precision: &Precision) -> Self {
        let end = |prior| LowerEnd { half_width: precision.half_width, centre_prior: prior, tail_prior: prior };
        Self {
            lower: end(prior),
            upper: end(prior.mirrored()),
            allowed_outside: precision.alpha(),
            kind: IntervalKind::Credible,
        }
    }

    pub fn interval(&self, counts: Counts) -> (f64, f64) {
        let upper = 1.0 - self.upper.position(counts.mirrored());
        (self.lower.position(counts), upper)
    }

    /// The posterior mass outside the interval.
    pub fn mass_outside(&self, counts: Counts) -> f64 {
        self.both_tails(Region::point(counts), LowerEnd::tail_at_corners)
    }

    fn both_tails(&self, region: Region, tail: fn(&LowerEnd, Region) -> f64) -> f64 {
        tail(&self.lower, region) + tail(&self.upper, region.mirrored())
    }
}

impl Criterion for PosteriorEstimate {
    fn stops(&self, counts: Counts) -> bool {
        counts.samples > 0 && self.mass_outside(counts) <= self.allowed_outside
    }

    fn may_stop(&self, region: Region) -> bool {
        let allowed = self.allowed_outside * (1.0 + SLACK);
        self.both_tails(region, LowerEnd::tail_by_divergence) <= allowed
            && self.both_tails(region, LowerEnd::tail_at_corners) <= allowed
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        answer.set_interval(self.kind, self.interval(counts));
        if self.kind == IntervalKind::Credible {
            // A strong prior can carry the interval away from x/n, but not from the posterior mean.
            let prior = self.lower.centre_prior;
            answer.estimate = Some(prior.updated(counts.outcomes()).mean());
            answer.note = Some(format!("credible under {}", describe_prior(prior)));
        }
    }
}

/// The lower end of the interval, and the posterior tail beneath it.
#[derive(Clone, Copy, Debug)]
struct LowerEnd {
    half_width: f64,
    /// The interval is centred on the posterior mean under this prior, then shifted into [0, 1].
    centre_prior: Beta,
    tail_prior: Beta,
}

impl LowerEnd {
    fn highest_position(&self) -> f64 {
        1.0 - 2.0 * self.half_width
    }

    fn position(&self, counts: Counts) -> f64 {
        let centre = self.centre_prior.updated(counts.outcomes()).mean();
        (centre - self.half_width).clamp(0.0, self.highest_position())
    }

    /// A lower bound on the tail throughout `region`: the highest posterior, beneath the lowest
    /// end. It is exact at a point, and good wherever one outcome is rare.
    fn tail_at_corners(&self, region: Region) -> f64 {
        let posterior = self.tail_prior.updated(region.highest().outcomes());
        posterior.mass_below(Chance::new(self.position(region.lowest())))
    }

    /// A lower bound on the tail throughout `region` that lets the end move with the posterior, and
    /// so stays good over long stretches.
    ///
    /// Rounding the prior upwards turns the tail into a binomial one. By the inequality of Zubkov
    /// and Serov, P(Bin(n, t) ≥ qn) ≥ Φ(−√(2n KL(q ‖ t))).
    fn tail_by_divergence(&self, region: Region) -> f64 {
        let added_successes = self.tail_prior.a.ceil();
        let added_failures = self.tail_prior.b.floor() - 1.0;
        if region.first.failures() as f64 + added_failures < 0.0 {
            return 0.0;
        }
        let added = added_successes + added_failures;
        let proportions = [region.lowest(), region.highest()]
            .map(|counts| (counts.successes as f64 + added_successes) / (counts.samples as f64 + added));

        // q exceeds the centre by a term linear in q over a term linear in n: largest at a corner.
        let Beta { a, b } = self.centre_prior;
        let mut gap = (proportions[1] - self.highest_position()).max(0.0);
        for q in proportions {
            for counts in [region.first, region.last] {
                let excess = q * (a + b - added) - (a - added_successes);
                gap = gap.max(self.half_width + excess / (counts.samples as f64 + a + b));
            }
        }

        let most_trials = region.last.samples as f64 + added;
        let deviations = (2.0 * most_trials * largest_divergence(proportions, gap)).sqrt();
        if deviations.is_finite() { cumnor(-deviations).0 } else { 0.0 }
    }
}
