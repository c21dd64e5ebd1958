//! Stops when the any-time interval's half-width is at most a given share of the estimate.

use super::{Criterion, SLACK};
use crate::stats::counts::Region;
use crate::stats::evidence::{shows_above, shows_below};
use crate::stats::{Answer, Counts, interval};

#[derive(Debug)]
pub(super) struct RelativeEstimate {
    relative: f64,
    ln_threshold: f64,
}

impl RelativeEstimate {
    pub fn new(relative: f64, alpha: f64) -> Self {
        Self { relative, ln_threshold: interval::ln_two_sided_threshold(alpha) }
    }

    /// Whether the highest lower end and the lowest upper end in `region` are close enough.
    ///
    /// Slides a window of the allowed width until both of its ends lie outside the interval, or
    /// both inside. That usually takes one try, where finding the ends would take sixty.
    fn narrow_enough(&self, region: Region, ln_threshold: f64) -> bool {
        let (lowest, highest) = (region.lowest(), region.highest());
        if highest.successes == 0 {
            return false;
        }
        let width = 2.0 * self.relative * highest.proportion();
        let (mut leftmost, mut rightmost) = (lowest.proportion() - width, highest.proportion());
        for _ in 0..f64::MANTISSA_DIGITS {
            let start = leftmost.midpoint(rightmost);
            let covers_lower = shows_above(highest, start, ln_threshold);
            let end = start + width;
            let covers_upper = end >= 1.0 || shows_below(lowest, end, ln_threshold);
            match (covers_lower, covers_upper) {
                (true, true) => return true,
                (false, false) => return false,
                (true, false) => leftmost = start,
                (false, true) => rightmost = start,
            }
        }
        // No position fits: the window is pinned against 1, or the widths tie within rounding.
        false
    }
}

impl Criterion for RelativeEstimate {
    fn stops(&self, counts: Counts) -> bool {
        self.narrow_enough(Region::point(counts), self.ln_threshold)
    }

    fn may_stop(&self, region: Region) -> bool {
        self.narrow_enough(region, self.ln_threshold - SLACK)
    }

    fn conclude(&self, _counts: Counts, _answer: &mut Answer) {}
}
