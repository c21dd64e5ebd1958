//! Requirements whose bound is 0 or 1. They hold trivially, or one trace refutes them and no number
//! of traces proves them.

use super::requirement::{Requirement, Side};
use super::{Criterion, rounded};
use crate::stats::counts::Region;
use crate::stats::{Answer, Counts, Precision, Verdict};

#[derive(Debug)]
pub(super) struct ExtremeBound {
    requirement: Requirement,
    margin: f64,
    /// Enough traces that a probability `margin` away goes unrefuted with probability at most 1/T.
    budget: u64,
}

impl ExtremeBound {
    pub fn new(requirement: Requirement, precision: &Precision) -> Self {
        let margin = precision.half_width;
        Self { requirement, margin, budget: (precision.bayes_factor.ln() / -(-margin).ln_1p()).ceil() as u64 }
    }

    fn side(&self, counts: Counts) -> Option<Side> {
        let bound = self.requirement.bound;
        Side::shown(bound == 0.0 && counts.successes > 0, bound == 1.0 && counts.failures() > 0)
    }
}

impl Criterion for ExtremeBound {
    fn stops(&self, counts: Counts) -> bool {
        self.requirement.is_trivial() || counts.samples >= self.budget || self.side(counts).is_some()
    }

    fn may_stop(&self, region: Region) -> bool {
        self.stops(region.last)
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        let verdict = self.requirement.verdict(self.side(counts));
        answer.verdict = Some(verdict);
        answer.note = match verdict {
            Verdict::Holds => Some("every probability meets this bound".into()),
            Verdict::Violated => None,
            Verdict::Undecided => Some(format!(
                "the probability is within {} of the bound, which sampling can never prove",
                rounded(self.margin)
            )),
        };
    }

    fn largest_guess(&self, _seen: u64) -> u64 {
        self.budget
    }
}
