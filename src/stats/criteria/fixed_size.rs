//! A number of traces fixed beforehand, by the user or by the Okamoto bound.

use super::requirement::{Requirement, Side};
use super::{Criterion, rounded};
use crate::stats::counts::Region;
use crate::stats::{Answer, Counts, IntervalKind, Precision, Verdict, interval};

#[derive(Debug)]
pub(super) struct FixedSize {
    samples: u64,
    /// The half-width that the size guarantees. Without one, the interval is Clopper-Pearson's.
    half_width: Option<f64>,
    alpha: f64,
    requirement: Option<Requirement>,
    bayes_factor: f64,
}

impl FixedSize {
    pub fn given(samples: u64, requirement: Option<Requirement>, precision: &Precision) -> Self {
        Self { samples, half_width: None, alpha: precision.alpha(), requirement, bayes_factor: precision.bayes_factor }
    }

    pub fn okamoto(requirement: Option<Requirement>, precision: &Precision) -> Self {
        let half_width = precision.half_width;
        let ln_threshold = interval::ln_two_sided_threshold(precision.alpha());
        let samples = (ln_threshold / (2.0 * half_width * half_width)).ceil() as u64;
        Self { half_width: Some(half_width), ..Self::given(samples, requirement, precision) }
    }

    /// Two exact binomial tests. Whatever p is, only one of them can give a wrong verdict.
    fn side(&self, counts: Counts, bound: f64) -> Option<Side> {
        let level = self.bayes_factor.recip();
        Side::shown(
            interval::chance_of_as_many(counts, bound) <= level,
            interval::chance_of_as_few(counts, bound) <= level,
        )
    }
}

impl Criterion for FixedSize {
    fn stops(&self, counts: Counts) -> bool {
        counts.samples >= self.samples
    }

    fn may_stop(&self, region: Region) -> bool {
        self.stops(region.last)
    }

    fn conclude(&self, counts: Counts, answer: &mut Answer) {
        match self.half_width {
            Some(half_width) => {
                answer.set_interval(IntervalKind::Confidence, interval::around_proportion(counts, half_width))
            }
            None => answer.set_interval(IntervalKind::ClopperPearson, interval::clopper_pearson(counts, self.alpha)),
        }
        let Some(requirement) = self.requirement else {
            return;
        };
        let verdict = requirement.verdict(self.side(counts, requirement.bound));
        answer.verdict = Some(verdict);
        answer.note = (verdict == Verdict::Undecided).then(|| {
            if requirement.is_extreme() {
                return "sampling can refute this bound but never prove it".into();
            }
            format!("too few traces for a verdict that errs at most once in {}", rounded(self.bayes_factor))
        });
    }

    fn largest_guess(&self, _seen: u64) -> u64 {
        self.samples
    }
}
