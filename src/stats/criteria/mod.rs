//! When to stop and what to conclude, as functions of the counts alone.

mod bayes_test;
mod divergence_estimate;
mod extreme_bound;
mod fixed_size;
mod posterior_estimate;
mod relative_estimate;
mod requirement;
mod sprt;
mod zuliani_test;

use std::fmt::Debug;
use std::sync::Arc;

use super::beta::Beta;
use super::counts::Region;
use super::{Answer, Counts, Method, Precision, Question};
use bayes_test::BayesTest;
use divergence_estimate::DivergenceEstimate;
use extreme_bound::ExtremeBound;
use fixed_size::FixedSize;
pub(super) use posterior_estimate::PosteriorEstimate;
use relative_estimate::RelativeEstimate;
use requirement::Requirement;
use sprt::Sprt;
pub(super) use zuliani_test::ZulianiTest;

/// The default estimate's coverage was verified numerically only within these limits.
const WIDEST_VERIFIED: f64 = 0.1;
const LEAST_VERIFIED_CONFIDENCE: f64 = 0.8;
const MOST_VERIFIED_CONFIDENCE: f64 = 0.999_999;

/// How far `may_stop` relaxes a logarithmic or relative threshold. Its bounds are exact in real
/// numbers, and this is well above the rounding that could break them.
const SLACK: f64 = 1e-7;

/// The mathematics of one stopping rule.
pub(super) trait Criterion: Debug + Send + Sync {
    /// Whether a run that reaches `counts` ends there.
    fn stops(&self, counts: Counts) -> bool;

    /// False only if [`stops`](Self::stops) is false throughout `region`, which holds no empty
    /// counts.
    fn may_stop(&self, region: Region) -> bool;

    /// Turns the any-time, undecided `answer` into the final one, at counts where the run ends.
    fn conclude(&self, counts: Counts, answer: &mut Answer);

    /// A cap on guesses of the length of a run that is still going after `_seen` traces.
    fn largest_guess(&self, _seen: u64) -> u64 {
        u64::MAX
    }
}

/// The criterion that a valid `precision` selects for `question`.
pub(super) fn select(question: Question, precision: &Precision) -> Result<Arc<dyn Criterion>, String> {
    let requirement = Requirement::from_question(question)?;
    let prior = precision.prior.map_or(Beta::UNIFORM, |(a, b)| Beta { a, b });
    if let Some(samples) = precision.samples {
        return Ok(Arc::new(FixedSize::given(samples, requirement, precision)));
    }
    Ok(match (precision.method, requirement) {
        (Method::Okamoto, _) => Arc::new(FixedSize::okamoto(requirement, precision)),
        (Method::Bayes, None) => default_estimate(precision),
        (Method::Zuliani, None) => Arc::new(PosteriorEstimate::credible(prior, precision)),
        (Method::Sprt, None) => {
            return Err("--method sprt tests a requirement such as P>=0.9, \
                 and cannot estimate a probability"
                .into());
        }
        (_, Some(requirement)) if requirement.is_extreme() => Arc::new(ExtremeBound::new(requirement, precision)),
        (Method::Bayes, Some(requirement)) => Arc::new(BayesTest::new(requirement, precision)),
        (Method::Zuliani, Some(requirement)) => Arc::new(ZulianiTest::new(requirement, prior, precision)),
        (Method::Sprt, Some(requirement)) => Arc::new(Sprt::new(requirement, precision)),
    })
}

fn default_estimate(precision: &Precision) -> Arc<dyn Criterion> {
    if let Some(relative) = precision.relative {
        return Arc::new(RelativeEstimate::new(relative, precision.alpha()));
    }
    let half_width = precision.half_width.min(WIDEST_VERIFIED);
    let alpha = 1.0 - precision.confidence.max(LEAST_VERIFIED_CONFIDENCE);
    if precision.confidence > MOST_VERIFIED_CONFIDENCE {
        Arc::new(DivergenceEstimate::new(half_width, alpha))
    } else {
        Arc::new(PosteriorEstimate::covering(half_width, alpha))
    }
}

/// `value` to three significant digits, for a note.
pub(super) fn rounded(value: f64) -> String {
    let value = format!("{value:.2e}").parse().unwrap_or(value);
    format!("{value:?}").trim_end_matches(".0").into()
}

/// How a note names a prior.
fn describe_prior(Beta { a, b }: Beta) -> String {
    format!("the prior Beta({a}, {b})")
}
