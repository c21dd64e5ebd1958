//! What all these rules share: counting traces, looking at intervals, and the endings that need no
//! statistics.

use super::target::{PATIENCE, Target};
use crate::stats::{Answer, IntervalKind};

pub(super) const UNBOUNDED: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// What the traces so far say, and how many it takes to say enough.
#[derive(Clone, Debug)]
pub(super) struct Review {
    pub answer: Answer,
    /// A guess of the traces in all. The run may end if and only if it has seen as many.
    pub needed: u64,
}

impl Review {
    pub fn new(kind: IntervalKind, estimate: Option<f64>, (lower, upper): (f64, f64), needed: u64) -> Self {
        Self { answer: Answer { estimate, lower, upper, interval: kind, verdict: None, note: None }, needed }
    }

    /// No trace has given an observation.
    pub fn empty(kind: IntervalKind) -> Self {
        Self::new(kind, None, UNBOUNDED, PATIENCE).noting("no trace recorded an observation")
    }

    /// An observation has left the statistic without a value, which no further trace can mend.
    pub fn spoiled(kind: IntervalKind, observation: f64) -> Self {
        Self::new(kind, None, UNBOUNDED, 0).noting(if observation.is_nan() {
            "a trace gave an undefined value, so there is no estimate"
        } else {
            "a trace gave an infinite value, such as the max or min of nothing, so there is no finite mean"
        })
    }

    pub fn noting(mut self, note: impl Into<String>) -> Self {
        self.answer.note = Some(note.into());
        self
    }

    /// Lets the run end with `note` once it has seen `samples` traces, unless it needs fewer anyway.
    pub fn settling_after(self, samples: u64, note: &str) -> Self {
        if self.needed <= samples { self } else { Self { needed: samples, ..self }.noting(note) }
    }
}

/// The mathematics of one rule, with a summary of the traces that it has seen.
pub(super) trait Estimator {
    /// What `samples` traces say. It must be cheap.
    fn review(&self, samples: u64, target: &Target) -> Review;

    /// The value if every trace is like the only one seen.
    fn exact(&self) -> Option<f64>;

    /// Brings up to date whatever is too costly for [`review`](Self::review).
    fn prepare(&mut self, _samples: u64, _target: &Target) {}

    /// When to look again: halfway to the guess, within 1/64 to 1/2 of the traces so far.
    fn next_look(&self, samples: u64, needed: u64) -> u64 {
        samples + (needed.saturating_sub(samples) / 2).clamp(samples / 64, samples / 2).max(1)
    }
}

/// One of the two estimators that a rule chooses between.
#[derive(Clone, Debug)]
pub(super) enum Either<L, R> {
    Left(L),
    Right(R),
}

impl<L: Estimator, R: Estimator> Either<L, R> {
    fn get(&self) -> &dyn Estimator {
        match self {
            Self::Left(left) => left,
            Self::Right(right) => right,
        }
    }

    fn get_mut(&mut self) -> &mut dyn Estimator {
        match self {
            Self::Left(left) => left,
            Self::Right(right) => right,
        }
    }
}

/// One run of traces.
#[derive(Clone, Debug)]
pub(super) struct Run<L, R> {
    pub estimator: Either<L, R>,
    target: Target,
    samples: u64,
    next_look: u64,
    stopped: bool,
    /// Keeps the run going, up to its limit.
    pub is_held: bool,
    /// Whether any trace drew at random.
    random: bool,
    /// The first trace's value, if it is finite and the trace drew nothing.
    exact: Option<f64>,
}

impl<L: Estimator, R: Estimator> Run<L, R> {
    pub fn new(estimator: Either<L, R>, target: Target) -> Self {
        Self { estimator, target, samples: 0, next_look: 1, stopped: false, is_held: false, random: false, exact: None }
    }

    /// Counts a trace, which `record` adds to the estimator, unless the run has stopped.
    #[inline]
    pub fn push(&mut self, random: bool, record: impl FnOnce(&mut Either<L, R>)) -> bool {
        if self.stopped {
            return true;
        }
        record(&mut self.estimator);
        self.samples += 1;
        self.random |= random;
        if self.samples >= self.next_look {
            self.look();
        }
        self.stopped
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub fn samples(&self) -> u64 {
        self.samples
    }

    pub fn answer(&self) -> Answer {
        if let Some(value) = self.exact.filter(|_| !self.random) {
            return Review::new(IntervalKind::Exact, Some(value), (value, value), 1).answer;
        }
        let Review { mut answer, needed } = self.estimator.get().review(self.samples, &self.target);
        if !self.stopped {
            if answer.interval == IntervalKind::Approximate && answer.lower == answer.upper {
                answer.set_interval(answer.interval, UNBOUNDED);
            }
            answer.note = Some(match answer.interval {
                IntervalKind::Approximate => "stopped early; the interval may be too narrow".into(),
                _ => "stopped early; the interval is valid all the same".into(),
            });
        } else if self.target.fixed.is_none() && self.samples == self.target.limit && needed > self.samples {
            let note = format!("stopped at the default limit of {} traces", self.samples);
            let note = note + "; --relative or --half-width lifts it";
            answer.note = Some(answer.note.map_or(note.clone(), |caveat| format!("{caveat}; {note}")));
        }
        answer
    }

    pub fn expected_samples(&self) -> u64 {
        if self.stopped {
            return self.samples;
        }
        self.target.fixed.unwrap_or_else(|| {
            self.estimator.get().review(self.samples, &self.target).needed.clamp(self.next_look, self.target.limit)
        })
    }

    #[cold]
    fn look(&mut self) {
        let Self { samples, target, .. } = *self;
        if samples == 1 && !self.random {
            self.exact = self.estimator.get().exact().filter(|value| value.is_finite());
        }
        self.estimator.get_mut().prepare(samples, &target);
        let review = self.estimator.get().review(samples, &target);
        let enough = (review.needed <= samples && !self.is_held) || !self.random;
        self.stopped = samples >= target.limit || (enough && target.fixed.is_none());
        self.next_look =
            self.estimator.get().next_look(samples, target.fixed.unwrap_or(review.needed)).min(target.limit);
    }
}
