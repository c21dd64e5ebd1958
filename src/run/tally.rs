//! Feeds the outcomes of traces, in order, to each property's stopping rule.

use std::sync::Arc;

use super::model::{Ask, Property};
use super::vigil::Vigil;
use super::workers::Job;
use super::{Difference, Error, Failure, Model, Progress, PropertyResult, Stopped};
use crate::diag::Number;
use crate::rare::Haul;
use crate::semantics::{Limits, Stop};
use crate::sim::{Finding, Outcome};
use crate::stats::{
    self, Answer, CensoredRule, DifferenceRule, IntervalKind, MeasureRule, Precision, Statistic, Verdict,
};

/// Why a trace makes a mean infinite.
const ENDLESS: &str = "misses the target or earns for ever";

enum Rule {
    Probability(CensoredRule),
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
            (Ask::Probability(question), false) => {
                stats::Rule::new(*question, precision).map(CensoredRule::new).map(Rule::Probability)
            }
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
    cut_off: Option<CutOff>,
    /// The trace that showed a mean to be infinite, and on which sides.
    infinite: Option<(u64, [bool; 2])>,
    vigil: Vigil,
}

/// The traces that met a limit before they had decided a property.
struct CutOff {
    /// What ended the first, its side and its index.
    first: (Arc<Stop>, usize, u64),
    traces: u64,
    events: u64,
}

impl Entry {
    /// Takes the outcomes of a trace, or of a pair. Gives whether the property needs no more.
    fn add<'a>(&mut self, trace: u64, outcomes: impl Iterator<Item = &'a Outcome>) -> bool {
        let (mut findings, mut events) = ([None; 2], 0);
        for (side, outcome) in outcomes.enumerate() {
            match outcome {
                Outcome::Found(finding, own) => (findings[side], events) = (Some(finding), events + own),
                Outcome::CutOff(stop, events) => return self.add_cut_off((Arc::clone(stop), side, trace), *events),
                _ => unreachable!("none has stopped"),
            }
        }
        let [(values, luck), (others, other_luck)] = findings.map(|it| it.map(Finding::values).unwrap_or_default());
        let is_held = self.vigil.note(values, [luck.slim, other_luck.slim], events);
        match findings {
            [Some(Finding::Decision(decision)), _] if decision.holds == self.bad_value => {
                self.first_failure.get_or_insert_with(|| Failure { trace, time: Number(decision.time).rounded() });
            }
            [Some(Finding::Infinite), _] | [_, Some(Finding::Infinite)] => {
                self.infinite = Some((trace, findings.map(|finding| matches!(finding, Some(Finding::Infinite)))));
            }
            _ => {}
        }
        let is_stopped = match &mut self.rule {
            Rule::Probability(rule) => rule.push(Some(values[0] == 1.0)),
            Rule::Measure(rule) => {
                rule.hold(is_held);
                rule.push(values, luck.has_drawn)
            }
            Rule::Difference(rule) => {
                rule.hold(is_held);
                rule.push(values[0], others[0], luck.has_drawn || other_luck.has_drawn)
            }
        };
        is_stopped || self.infinite.is_some()
    }

    /// Only a probability can go on, and only until such traces have taken as long as one may by default.
    fn add_cut_off(&mut self, first: (Arc<Stop>, usize, u64), events: u64) -> bool {
        let cut_off = self.cut_off.get_or_insert(CutOff { first, traces: 0, events: 0 });
        (cut_off.traces, cut_off.events) = (cut_off.traces + 1, cut_off.events + events);
        let Rule::Probability(rule) = &mut self.rule else { return true };
        rule.push(None) || cut_off.events >= Limits::default().steps
    }

    fn answer(&self) -> Answer {
        let answer = any_rule!(&self.rule, answer);
        let (estimate, lower, interval, note) = match self.infinite {
            // The other design's mean may be infinite too, so not even the sign is known.
            Some((trace, sides)) if matches!(self.rule, Rule::Difference(_)) => {
                let design = match sides {
                    [true, true] => "each design",
                    [true, false] => "A",
                    _ => "B",
                };
                let note = format!("the mean of {design} is infinite, since its trace {trace} {ENDLESS}");
                (None, f64::NEG_INFINITY, answer.interval, note)
            }
            Some((trace, _)) => {
                let note = format!("trace {trace} {ENDLESS}, so the mean is infinite");
                (Some(f64::INFINITY), f64::INFINITY, IntervalKind::Exact, note)
            }
            // A trace that was cut off could have any value, so the earlier ones say nothing of the mean.
            None if self.cut_off.is_some() && answer.interval == IntervalKind::Approximate => {
                (None, f64::NEG_INFINITY, answer.interval, "a trace met a limit, so the mean is unknown".to_owned())
            }
            None if let Some(chance) = self.unseen() => {
                let note = format!(
                    "no trace met {chance}, so the mean leaves out whatever follows from it; --samples accepts that"
                );
                return Answer { note: Some(note), ..answer };
            }
            None => return answer,
        };
        Answer { estimate, lower, upper: f64::INFINITY, interval, verdict: None, note: Some(note) }
    }

    /// A slim chance or a high stake that a mean has ended without.
    fn unseen(&self) -> Option<&str> {
        let is_sampled = || any_rule!(&self.rule, answer).interval == IntervalKind::Approximate;
        self.vigil.unseen().filter(|_| any_rule!(&self.rule, is_stopped) && is_sampled())
    }

    /// The traces that were cut off, unless there is a verdict in spite of them.
    fn hindrance(&self) -> Option<&CutOff> {
        self.cut_off.as_ref().filter(|_| self.answer().verdict.is_none_or(|verdict| verdict == Verdict::Undecided))
    }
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
    /// Sampling also ends after this many traces.
    pub most_traces: u64,
    /// What missions have brought in.
    hauls: Vec<(Haul, u64)>,
    /// What the work is for, in words.
    pub stage: String,
}

impl Tally {
    pub fn new(job: &Job) -> Result<Self, Error> {
        let entry = |(index, property): (usize, &Property)| {
            let rule = Rule::new(property, &job.precision, job.sides.len() == 2);
            let rule = rule.map_err(|reason| Error::refusal(format_args!("property `{}`: {reason}", property.name)))?;
            let is_mean = matches!(property.ask, Ask::Measure(Statistic::Mean, _)) && job.precision.samples.is_none();
            let vigil = if is_mean { Vigil::new(&job.sides, index, &job.precision) } else { Vigil::default() };
            Ok(Entry {
                rule,
                bad_value: property.bad_value(),
                first_failure: None,
                cut_off: None,
                infinite: None,
                vigil,
            })
        };
        let entries = job.sides[0].0.properties.iter().enumerate().map(entry).collect::<Result<Vec<_>, Error>>()?;
        let wanted = match job.mission {
            Some((property, ..)) => vec![property],
            None => (0..entries.len()).filter(|&property| !any_rule!(&entries[property].rule, is_stopped)).collect(),
        };
        let (first_trace, most_traces, (hauls, stage)) = (job.first_trace, job.most_traces(), Default::default());
        Ok(Self { entries, wanted, first_trace, traces: 0, events: 0, stop: None, most_traces, hauls, stage })
    }

    pub fn into_hauls(self) -> Vec<(Haul, u64)> {
        self.hauls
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
                    Outcome::Found(_, events) | Outcome::CutOff(_, events) => longest = longest.max(*events),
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
        self.wanted.retain(|&property| match &outcomes[property] {
            Outcome::Found(Finding::Haul(haul), events) => {
                self.hauls.push(((**haul).clone(), *events));
                !matches!(**haul, Haul::Halted(_))
            }
            _ => !self.entries[property].add(trace, outcomes[property..].iter().step_by(width)),
        });
        (self.traces, self.events) = (self.traces + 1, self.events + events);
        if self.traces == self.most_traces {
            self.wanted.clear();
        }
    }

    pub fn is_complete(&self) -> bool {
        self.wanted.is_empty() && self.stop.is_none() && self.entries.iter().all(|entry| entry.hindrance().is_none())
    }

    /// The fault that ended sampling, as an error, or the limit that did.
    pub fn ending(&self, job: &Job) -> Result<Option<Stopped>, Error> {
        let ending =
            |stop, side: usize, trace| job.sides[side].0.ending(stop, job.sides[side].1, trace, &job.options.forks);
        if let Some((stop, side)) = &self.stop {
            return ending(stop, *side, self.next_trace());
        }
        let hindrance = self.entries.iter().find_map(Entry::hindrance).filter(|_| self.wanted.is_empty());
        let Some(CutOff { first: (stop, side, trace), traces, .. }) = hindrance else { return Ok(None) };
        let count = |stopped: Stopped| match traces {
            1 => stopped,
            _ => Stopped { message: format!("{}\n{traces} traces met a limit", stopped.message), ..stopped },
        };
        Ok(ending(stop, *side, *trace)?.map(count))
    }

    pub fn results(&self, model: &Model) -> Vec<PropertyResult> {
        let result = |(entry, property): (&Entry, &Property)| {
            let Answer { estimate, lower, upper, interval, verdict, note } = entry.answer();
            PropertyResult {
                property: property.name.clone(),
                formula: property.text.clone(),
                samples: any_rule!(&entry.rule, samples),
                successes: if let Rule::Probability(rule) = &entry.rule { Some(rule.successes()) } else { None },
                complete: entry.infinite.is_some()
                    || (any_rule!(&entry.rule, is_stopped) && entry.hindrance().is_none() && entry.unseen().is_none()),
                first_failure: entry.first_failure,
                estimate,
                lower,
                upper,
                verdict,
                interval,
                note,
                splitting: None,
                proof: None,
            }
        };
        self.entries.iter().zip(&model.properties).map(result).collect()
    }

    pub fn differences(&self, model: &Model) -> Vec<Difference> {
        let difference = |(result, entry): (PropertyResult, &Entry)| {
            let PropertyResult { property, formula, estimate, lower, upper, samples, interval, note, .. } = result;
            // A difference has no other way to say that it is no answer.
            let (estimate, lower, upper) = match entry.unseen() {
                Some(_) => (None, f64::NEG_INFINITY, f64::INFINITY),
                None => (estimate, lower, upper),
            };
            let (a, b) = if let Rule::Difference(rule) = &entry.rule { rule.means() } else { None }.unzip();
            let [a, b] = entry.infinite.map_or([a, b], |(_, sides)| sides.map(|side| side.then_some(f64::INFINITY)));
            Difference { property, formula, estimate, lower, upper, a, b, samples, interval, note }
        };
        self.results(model).into_iter().zip(&self.entries).map(difference).collect()
    }

    pub fn progress(&self, model: &Model) -> Progress {
        let expected_traces =
            self.entries.iter().map(|entry| any_rule!(&entry.rule, expected_samples)).fold(self.traces, u64::max);
        match self.stage.is_empty() {
            true => Progress {
                stage: String::new(),
                traces: self.traces,
                expected_traces: expected_traces.min(self.most_traces),
                results: self.results(model),
            },
            false => Progress { stage: self.stage.clone(), ..Progress::default() },
        }
    }
}
