//! The default test of a requirement, which errs with probability at most 1/T for every p.

use super::requirement::{Requirement, Side};
use super::{Criterion, SLACK, rounded};
use crate::stats::counts::Region;
use crate::stats::evidence::{shows_above, shows_below};
use crate::stats::{Answer, Counts, Precision};

#[derive(Debug)]
pub(super) struct BayesTest {
    requirement: Requirement,
    margin: f64,
    ln_threshold: f64,
}

impl BayesTest {
    pub fn new(requirement: Requirement, precision: &Precision) -> Self {
        Self {
            requirement,
            margin: requirement.margin(precision.half_width),
            ln_threshold: precision.bayes_factor.ln(),
        }
    }

    fn side(&self, region: Region, ln_threshold: f64) -> Option<Side> {
        let bound = self.requirement.bound;
        Side::shown(
            shows_above(region.highest(), bound, ln_threshold),
            shows_below(region.lowest(), bound, ln_threshold),
        )
    }

    fn ends(&self, region: Region, ln_threshold: f64) -> bool {
        let bound = self.requirement.bound;
        let within_margin = || {
            shows_above(region.highest(), bound - self.margin, ln_threshold)
                && shows_below(region.lowest(), bound + self.margin, ln_threshold)
        };
        self.side(region, ln_threshold).is_some() || within_margin()
    }
}

impl Criterion for BayesTest {
    fn stops(&self, counts: Counts) -> bool {
        self.ends(Region::point(counts), self.ln_threshold)
    }

    fn may_stop(&self, region: Region) -> bool {
        self.ends(region, self.ln_threshold - SLACK)
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        let side = self.side(Region::point(counts), self.ln_threshold);
        answer.verdict = Some(self.requirement.verdict(side));
        answer.note = side.is_none().then(|| {
            format!(
                "the probability is within {} of the bound; a smaller --half-width may decide it",
                rounded(self.margin)
            )
        });
    }
}
