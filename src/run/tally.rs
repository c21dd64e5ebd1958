//! Feeds the outcomes of traces, in order, to each property's stopping rule.

use std::sync::Arc;

use super::model::{Ask, Property};
use super::workers::Job;
use super::{Difference, Error, Failure, Model, Progress, PropertyResult, Stopped};
use crate::diag::Number;
use crate::semantics::Stop;
use crate::sim::{Finding, Outcome};
use crate::stats::{self, Answer, DifferenceRule, MeasureRule, Precision, Statistic};

enum Rule {
    Probability(stats::Rule),
    Measure(Box<MeasureRule>),
    Difference(Box<DifferenceRule>),
}

/// Calls a method that every kind of rule has.
macro_rules! any_rule {
    ($rule:expr, $method:ident) => {
        match $rule {
            Rule::Probability(rule) => rule.$method(),
            Rule::Measure(rule) => rule.$method(),
            Rule::Difference(rule) => rule.$method(),
        }
    };
}

impl Rule {
    fn new(property: &Property, precision: &Precision, compared: bool) -> Result<Self, String> {
        match (&property.ask, compared) {
            (Ask::Probability(question), false) => stats::Rule::new(*question, precision).map(Rule::Probability),
            (Ask::Measure(statistic, pooled), false) => {
                MeasureRule::new(*statistic, *pooled, precision).map(Box::new).map(Rule::Measure)
            }
            (Ask::Probability(_), true) => DifferenceRule::new(true, precision).map(Box::new).map(Rule::Difference),
            (Ask::Measure(Statistic::Mean, false), true) => {
                DifferenceRule::new(false, precision).map(Box::new).map(Rule::Difference)
            }
            _ => Err("quantiles and `each` have no value on one trace, so they cannot be compared in pairs; sweep \
                the two settings, or pick other properties with --property"
                .to_owned()),
        }
    }
}

struct Entry {
    rule: Rule,
    bad_value: bool,
    first_failure: Option<Failure>,
}

pub struct Tally {
    entries: Vec<Entry>,
    /// The properties that still need traces. Sampling ends when there is none.
    pub wanted: Vec<usize>,
    first_trace: u64,
    pub traces: u64,
    pub events: u64,
    /// What ended the next trace before it had decided every property that needed it, and on which side.
    stop: Option<(Arc<Stop>, usize)>,
}

impl Tally {
    pub fn new(job: &Job) -> Result<Self, Error> {
        let entry = |property: &Property| {
            let rule = Rule::new(property, &job.precision, job.sides.len() == 2);
            let rule = rule.map_err(|reason| Error::refusal(format_args!("property `{}`: {reason}", property.name)))?;
            Ok(Entry { rule, bad_value: property.bad_value(), first_failure: None })
        };
        let entries = job.sides[0].0.properties.iter().map(entry).collect::<Result<Vec<_>, Error>>()?;
        let wanted = (0..entries.len()).filter(|&property| !any_rule!(&entries[property].rule, is_stopped)).collect();
        Ok(Self { entries, wanted, first_trace: job.first_trace, traces: 0, events: 0, stop: None })
    }

    fn next_trace(&self) -> u64 {
        self.first_trace.wrapping_add(self.traces)
    }

    /// Takes one trace's outcomes: those of every property, for one side after the other.
    pub fn add(&mut self, outcomes: &[Outcome]) {
        let (width, mut events) = (self.entries.len(), 0);
        for (side, outcomes) in outcomes.chunks(width).enumerate() {
            let mut longest = 0;
            for &property in &self.wanted {
                match &outcomes[property] {
                    Outcome::Found(_, events) => longest = longest.max(*events),
                    Outcome::Stopped(stop) => {
                        self.stop = Some((Arc::clone(stop), side));
                        return self.wanted.clear();
                    }
                    Outcome::Unwatched => unreachable!("a wanted property is watched"),
                }
            }
            events += longest;
        }
        let trace = self.next_trace();
        let finding = |index: usize| {
            if let Outcome::Found(finding, _) = &outcomes[index] { finding } else { unreachable!("none has stopped") }
        };
        self.wanted.retain(|&property| {
            let (entry, found) = (&mut self.entries[property], finding(property));
            if let Finding::Decision(decision) = found
                && decision.holds == entry.bad_value
                && entry.first_failure.is_none()
            {
                entry.first_failure = Some(Failure { trace, time: Number(decision.time).rounded() });
            }
            let (values, random) = found.values();
            !match &mut entry.rule {
                Rule::Probability(rule) => rule.push(values[0] == 1.0),
                Rule::Measure(rule) => rule.push(values, random),
                Rule::Difference(rule) => {
                    let (others, other_random) = finding(width + property).values();
                    rule.push(values[0], others[0], random || other_random)
                }
            }
        });
        (self.traces, self.events) = (self.traces + 1, self.events + events);
    }

    pub fn is_complete(&self) -> bool {
        self.wanted.is_empty() && self.stop.is_none()
    }

    /// The fault that ended sampling, as an error, or the limit that did.
    pub fn ending(&self, job: &Job) -> Result<Option<Stopped>, Error> {
        let Some((stop, side)) = &self.stop else { return Ok(None) };
        let (model, seed) = job.sides[*side];
        model.ending(stop, seed, self.next_trace())
    }

    pub fn results(&self, model: &Model) -> Vec<PropertyResult> {
        let result = |(entry, property): (&Entry, &Property)| {
            let Answer { estimate, lower, upper, interval, verdict, note } = any_rule!(&entry.rule, answer);
            PropertyResult {
                property: property.name.clone(),
                formula: property.text.clone(),
                samples: any_rule!(&entry.rule, samples),
                successes: if let Rule::Probability(rule) = &entry.rule { Some(rule.counts().successes) } else { None },
                complete: any_rule!(&entry.rule, is_stopped),
                first_failure: entry.first_failure,
                estimate,
                lower,
                upper,
                verdict,
                interval,
                note,
                proof: None,
            }
        };
        self.entries.iter().zip(&model.properties).map(result).collect()
    }

    pub fn differences(&self, model: &Model) -> Vec<Difference> {
        let difference = |(result, entry): (PropertyResult, &Entry)| {
            let PropertyResult { property, formula, estimate, lower, upper, samples, interval, note, .. } = result;
            let (a, b) = if let Rule::Difference(rule) = &entry.rule { rule.means() } else { None }.unzip();
            Difference { property, formula, estimate, lower, upper, a, b, samples, interval, note }
        };
        self.results(model).into_iter().zip(&self.entries).map(difference).collect()
    }

    pub fn progress(&self, model: &Model) -> Progress {
        let expected_traces =
            self.entries.iter().map(|entry| any_rule!(&entry.rule, expected_samples)).fold(self.traces, u64::max);
        Progress { stage: String::new(), traces: self.traces, expected_traces, results: self.results(model) }
    }
}
