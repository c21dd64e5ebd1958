//! The Bayes factor test of Zuliani, Platzer and Clarke (HSCC 2010), with a budget.

use super::requirement::{Requirement, Side};
use super::{Criterion, SLACK, describe_prior};
use crate::stats::beta::{Beta, Chance};
use crate::stats::counts::Region;
use crate::stats::{Answer, Counts, Precision};

#[derive(Debug)]
pub(in crate::stats) struct ZulianiTest {
    requirement: Requirement,
    prior: Beta,
    ln_prior_odds: f64,
    ln_threshold: f64,
    /// At p = θ the published test may never stop.
    budget: u64,
}

impl ZulianiTest {
    pub(super) fn new(requirement: Requirement, prior: Beta, precision: &Precision) -> Self {
        let ln_threshold = precision.bayes_factor.ln();
        // Ten times what Hoeffding's bound needs to tell the bound from a half-width away.
        let budget = 10.0 * ln_threshold / (2.0 * precision.half_width.powi(2));
        Self {
            requirement,
            prior,
            ln_prior_odds: Self::ln_odds_above(prior, requirement.bound),
            ln_threshold,
            budget: budget.ceil() as u64,
        }
    }

    /// The log odds that a draw from `belief` exceeds `bound`.
    pub fn ln_odds_above(belief: Beta, bound: f64) -> f64 {
        let bound = Chance::new(bound);
        belief.ln_mass_above(bound) - belief.ln_mass_below(bound)
    }

    fn ln_factor(&self, counts: Counts) -> f64 {
        let posterior = self.prior.updated(counts.outcomes());
        Self::ln_odds_above(posterior, self.requirement.bound) - self.ln_prior_odds
    }

    fn side(&self, region: Region, ln_threshold: f64) -> Option<Side> {
        Side::shown(self.ln_factor(region.highest()) > ln_threshold, self.ln_factor(region.lowest()) < -ln_threshold)
    }

    fn ends(&self, region: Region, ln_threshold: f64) -> bool {
        region.last.samples >= self.budget || self.side(region, ln_threshold).is_some()
    }
}

impl Criterion for ZulianiTest {
    fn stops(&self, counts: Counts) -> bool {
        self.ends(Region::point(counts), self.ln_threshold)
    }

    fn may_stop(&self, region: Region) -> bool {
        self.ends(region, self.ln_threshold - SLACK)
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        let side = self.side(Region::point(counts), self.ln_threshold);
        answer.verdict = Some(self.requirement.verdict(side));
        answer.note = Some(match side {
            Some(_) => format!("the verdict is credible under {}", describe_prior(self.prior)),
            None => format!("the budget of {} traces ran out; a smaller --half-width raises it", self.budget),
        });
    }

    fn largest_guess(&self, _seen: u64) -> u64 {
        self.budget
    }
}
