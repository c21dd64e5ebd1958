//! Answers a model's properties.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Instant;

use super::workers::{self, Tally};
use super::{Error, Failure, Model, Options, Progress, PropertyResult, Report, StopReason, Stopped};
use crate::diag::Number;
use crate::semantics::Stop;
use crate::sim::Outcome;
use crate::stats::{Precision, Question, Rule};

#[derive(Clone)]
struct Entry {
    rule: Rule,
    /// The truth value of the formula that counts against the property.
    bad: bool,
    first_failure: Option<Failure>,
}

#[derive(Clone)]
struct Rules {
    entries: Vec<Entry>,
    wanted: Vec<usize>,
    first_trace: u64,
    traces: u64,
    events: u64,
    /// What ended the next trace before it had decided every property that needed it.
    stop: Option<Arc<Stop>>,
}

impl Tally for Rules {
    fn wanted(&self) -> &[usize] {
        &self.wanted
    }

    fn add(&mut self, outcomes: &[Outcome]) {
        let stop = |&property: &usize| if let Outcome::Stopped(stop) = &outcomes[property] { Some(stop) } else { None };
        if let Some(stop) = self.wanted.iter().find_map(stop) {
            self.stop = Some(Arc::clone(stop));
            return self.wanted.clear();
        }
        let (trace, mut longest) = (self.next_trace(), 0);
        self.wanted.retain(|&property| {
            let Outcome::Decided(decision, events) = outcomes[property] else {
                unreachable!("a wanted property is watched")
            };
            let entry = &mut self.entries[property];
            longest = longest.max(events);
            if decision.holds == entry.bad && entry.first_failure.is_none() {
                entry.first_failure = Some(Failure { trace, time: Number(decision.time).rounded() });
            }
            !entry.rule.push(decision.holds)
        });
        self.traces += 1;
        self.events += longest;
    }
}

impl Rules {
    fn new(model: &Model, options: &Options) -> Result<Self, Error> {
        let entry = |property: &super::model::Property| {
            let rule = Rule::new(property.question, &options.precision);
            let rule = rule.map_err(|reason| Error::refusal(format_args!("property `{}`: {reason}", property.name)))?;
            Ok(Entry { rule, bad: matches!(property.question, Question::AtMost(_)), first_failure: None })
        };
        let entries = model.properties.iter().map(entry).collect::<Result<Vec<_>, Error>>()?;
        let wanted = (0..entries.len()).filter(|&property| !entries[property].rule.is_stopped()).collect();
        Ok(Self { entries, wanted, first_trace: options.trace.unwrap_or(0), traces: 0, events: 0, stop: None })
    }

    fn next_trace(&self) -> u64 {
        self.first_trace.wrapping_add(self.traces)
    }

    fn results(&self, model: &Model) -> Vec<PropertyResult> {
        let result = |(entry, property): (&Entry, &super::model::Property)| {
            let (answer, counts) = (entry.rule.answer(), entry.rule.counts());
            PropertyResult {
                property: property.name.clone(),
                formula: property.text.clone(),
                estimate: answer.estimate,
                lower: answer.lower,
                upper: answer.upper,
                verdict: answer.verdict,
                samples: counts.samples,
                successes: Some(counts.successes),
                interval: answer.interval,
                complete: entry.rule.is_stopped(),
                first_failure: entry.first_failure,
                note: answer.note,
            }
        };
        self.entries.iter().zip(&model.properties).map(result).collect()
    }

    fn progress(&self, model: &Model) -> Progress {
        let expected_traces =
            self.entries.iter().map(|entry| entry.rule.expected_samples()).fold(self.traces, u64::max);
        Progress { traces: self.traces, expected_traces, results: self.results(model) }
    }
}

impl Model {
    /// Samples traces until every property is answered.
    ///
    /// A fault in the model is an error. A limit is not: the report says what is known, and why it stopped.
    pub fn check(&self, options: &Options) -> Result<Report, Error> {
        self.check_with(options, |_| ControlFlow::Continue(()))
    }

    /// As [`Self::check`], calling `watch` on this thread some fifty times a second. `watch` may break off the check,
    /// which then gives a partial report whose intervals are still valid.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use oddsmith::{Input, Options, Precision, StopReason};
    ///
    /// let model = Input::text("var heads = bernoulli(0.5)").formula("P=? [ heads ]").compile()?;
    /// let endless = Options { precision: Precision { half_width: 1e-5, ..Precision::default() }, ..Options::default() };
    /// let report = model.check_with(&endless, |progress| match progress().traces {
    ///     0..1000 => ControlFlow::Continue(()),
    ///     _ => ControlFlow::Break(()),
    /// })?;
    /// assert_eq!(report.stopped.unwrap().reason, StopReason::Interrupted);
    /// assert!(report.results[0].samples >= 1000);
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn check_with(
        &self,
        options: &Options,
        mut watch: impl FnMut(&dyn Fn() -> Progress) -> ControlFlow<()>,
    ) -> Result<Report, Error> {
        options.validate().map_err(Error::refusal)?;
        let mut options = options.clone();
        if options.trace.is_some() {
            options.precision =
                Precision { samples: Some(1), confidence: options.precision.confidence, ..Precision::default() };
        }
        // A fresh seed is short enough to type, and for any JSON reader to keep exact.
        let seed = options.seed.unwrap_or_else(|| rand::random::<u32>().into());
        let (started, mut stopped) = (Instant::now(), None);
        let rules = workers::sample(self, &options, seed, Rules::new(self, &options)?, Rules::clone, |rules| {
            let (reason, message) = match options.time_limit {
                Some(limit) if started.elapsed().as_secs_f64() >= limit => {
                    (StopReason::TimeLimit, format!("the time limit of {} s ran out", Number(limit)))
                }
                _ if watch(&|| rules.progress(self)).is_break() => (StopReason::Interrupted, "interrupted".to_owned()),
                _ => return ControlFlow::Continue(()),
            };
            stopped = Some(Stopped { reason, message });
            ControlFlow::Break(())
        })?;
        let describe = |fault| Error::fault(&self.sources, fault, seed, rules.next_trace());
        match rules.stop.as_deref() {
            Some(Stop::Fault(fault)) => return Err(describe(fault)),
            Some(Stop::Limit(fault)) => {
                stopped = Some(Stopped { reason: StopReason::TraceLimit, message: describe(fault).message })
            }
            None if rules.wanted.is_empty() => stopped = None,
            _ => {}
        }
        let Precision { method, confidence, .. } = options.precision;
        let (traces, events, seconds) = (rules.traces, rules.events, started.elapsed().as_secs_f64());
        Ok(Report { seed, traces, events, seconds, method, confidence, results: rules.results(self), stopped })
    }
}
