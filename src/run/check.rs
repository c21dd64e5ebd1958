//! Answers a model's properties.

use super::tally::Tally;
use super::watch::{Session, Watch, unwatched};
use super::workers::Job;
use super::{Error, Model, Options, Report};
use crate::stats::Precision;

impl Model {
    /// Judges the `LTL` and `CTL` properties on every behaviour, and samples traces until the others are answered.
    ///
    /// A fault in the model is an error. A limit is not: the report says what is known, and why it stopped.
    pub fn check(&self, options: &Options) -> Result<Report, Error> {
        self.check_with(options, unwatched)
    }

    /// As [`Self::check`], under a [`Watch`] that sees the progress and may break off.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use oddsmith::{Input, Options, Precision, Progress, StopReason};
    ///
    /// let model = Input::text("var heads = bernoulli(0.5)").formula("P=? [ heads ]").compile()?;
    /// let precision = Precision { half_width: 1e-5, ..Precision::default() };
    /// let endless = Options { precision, ..Options::default() };
    /// let report = model.check_with(&endless, |progress: &dyn Fn() -> Progress| match progress().traces {
    ///     0..1000 => ControlFlow::Continue(()),
    ///     _ => ControlFlow::Break(()),
    /// })?;
    /// assert_eq!(report.stopped.unwrap().reason, StopReason::Interrupted);
    /// assert!(report.results[0].samples >= 1000);
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn check_with(&self, options: &Options, mut watch: impl Watch) -> Result<Report, Error> {
        let mut session = Session::new(options, &mut watch)?;
        let mut job = Job::new(self, options, options.seed());
        if !options.forks.is_empty() {
            return Err(Error::advice("a check cannot replay a trace with forks", "use `simulate`"));
        } else if let Some(trace) = options.trace {
            if options.seed.is_none() {
                return Err(Error::refusal("--trace needs the --seed of the run that it comes from"));
            }
            job.first_trace = trace;
            job.precision =
                Precision { samples: Some(1), confidence: options.precision.confidence, ..Precision::default() };
        }
        let tally = Tally::new(&job)?;
        let proofs = self.prove(&mut session)?;
        let answers = job.answer(tally, |job: &Job, tally| job.run(tally, &mut session))?;
        let is_complete = answers.is_complete && proofs.results.iter().all(|result| result.complete);
        let (seed, Precision { method, confidence, .. }) = (job.sides[0].1, &job.precision);
        Ok(Report {
            stopped: answers.limit.or(session.stopped.take().filter(|_| !is_complete)),
            seconds: session.seconds(),
            results: self.merged(answers.results, proofs.results),
            unreached_modes: proofs.unreached_modes,
            refused: self.refused.clone(),
            traces: answers.traces,
            events: answers.events,
            seed,
            method: *method,
            confidence: *confidence,
        })
    }
}
