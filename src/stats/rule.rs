//! Follows one run of traces, consulting its criterion only where stopping is possible.

use std::sync::Arc;

use super::counts::Region;
use super::criteria::{self, Criterion};
use super::{Answer, Counts, IntervalKind, Precision, Question, Verdict, interval};

/// More traces than any run will see. It bounds searches, and keeps counts exact as floats.
const HORIZON: u64 = 1 << 50;

/// A stopping rule for one question, with the traces it has seen so far.
#[derive(Clone, Debug)]
pub struct Rule {
    question: Question,
    alpha: f64,
    criterion: Arc<dyn Criterion>,
    counts: Counts,
    stopped: bool,
    /// The criterion cannot stop until one of these two is exceeded.
    safe_successes: u64,
    safe_failures: u64,
    /// How many traces the last look ahead spanned; the next starts from there.
    stride: u64,
}

impl Rule {
    /// The rule that `precision` selects for `question`. A requirement that every probability
    /// meets needs no traces, so the rule may be stopped from the start.
    ///
    /// # Errors
    ///
    /// A message for the user if `precision` is invalid, the bound is not a probability, or the
    /// method cannot answer this question.
    pub fn new(question: Question, precision: &Precision) -> Result<Rule, String> {
        precision.validate_for_probabilities()?;
        let criterion = criteria::select(question, precision)?;
        Ok(Rule {
            question,
            alpha: precision.alpha(),
            counts: Counts::default(),
            stopped: criterion.stops(Counts::default()),
            criterion,
            safe_successes: 0,
            safe_failures: 0,
            stride: 1,
        })
    }

    /// Counts one more trace, and returns whether the rule has stopped. Once it has, further
    /// traces are ignored.
    ///
    /// Feed traces in index order: the order of completion favours short traces.
    #[inline]
    pub fn push(&mut self, success: bool) -> bool {
        if self.stopped {
            return true;
        }
        self.counts.samples += 1;
        self.counts.successes += u64::from(success);
        let failures = self.counts.samples - self.counts.successes;
        if self.counts.successes > self.safe_successes || failures > self.safe_failures {
            self.look_ahead();
        }
        self.stopped
    }

    /// Whether the rule has seen enough.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub(super) fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The traces counted so far.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// What the traces so far say. Before the rule stops, that is the any-time interval and, for a
    /// requirement, [`Verdict::Undecided`].
    pub fn answer(&self) -> Answer {
        let (lower, upper) = interval::any_time(self.counts, self.alpha);
        let mut answer = Answer {
            estimate: (self.counts.samples > 0).then(|| self.counts.proportion()),
            lower,
            upper,
            interval: IntervalKind::AnyTime,
            verdict: (self.question != Question::Estimate).then_some(Verdict::Undecided),
            note: None,
        };
        if self.stopped {
            self.criterion.conclude(self.counts, &mut answer);
        } else {
            answer.note = Some("stopped early; the interval is valid all the same".into());
        }
        answer
    }

    /// A rough guess of the number of traces at stopping, never below the number seen. It supposes
    /// that successes keep coming at their present rate, so it is poor for the first few traces.
    pub fn expected_samples(&self) -> u64 {
        let seen = self.counts.samples;
        if self.stopped {
            return seen;
        }
        let stops_after = |more| self.criterion.stops(self.projected(more));
        let mut enough = (seen / 16).max(1);
        while enough < HORIZON && !stops_after(enough) {
            enough *= 2;
        }
        let mut step = enough / 4;
        for _ in 0..4 {
            if stops_after(enough - step) {
                enough -= step;
            }
            step /= 2;
        }
        (seen + enough).min(self.criterion.largest_guess(seen))
    }

    /// The counts after `more` traces at the present rate of successes.
    fn projected(&self, more: u64) -> Counts {
        let Counts { samples, successes } = self.counts;
        let rate = (successes as f64 + 0.5) / (samples as f64 + 1.0);
        Counts { samples: samples + more, successes: successes + (rate * more as f64).round() as u64 }
    }

    /// Finds a region ahead in which the criterion cannot stop; failing that, asks it about now.
    ///
    /// The region is shaped by the rate of successes. For a rare event it spans millions of
    /// failures even where a single success could end the run.
    #[cold]
    fn look_ahead(&mut self) {
        self.stride = (2 * self.stride).min(HORIZON);
        let last = loop {
            if self.stride <= 1 {
                self.stopped = self.criterion.stops(self.counts);
                break self.counts;
            }
            let (first, last) = (self.counts, self.projected(self.stride));
            if !self.criterion.may_stop(Region { first, last }) {
                break last;
            }
            self.stride /= 2;
        };
        self.safe_successes = last.successes;
        self.safe_failures = last.failures();
    }
}
