//! A stopping rule for traces of which some end without an answer.

use super::{Answer, Counts, IntervalKind, Rule, Verdict, interval};

/// Follows a [`Rule`] twice: as if every unanswered trace had failed, and as if every one had succeeded.
#[derive(Clone, Debug)]
pub struct CensoredRule {
    pessimist: Rule,
    /// Absent while every trace has been answered.
    optimist: Option<Box<Rule>>,
    counts: Counts,
    unanswered: u64,
}

impl CensoredRule {
    pub fn new(rule: Rule) -> Self {
        Self { counts: rule.counts(), pessimist: rule, optimist: None, unanswered: 0 }
    }

    /// Counts one more trace, and returns whether the rule has stopped.
    #[inline]
    pub fn push(&mut self, success: Option<bool>) -> bool {
        if success.is_none() {
            self.optimist.get_or_insert_with(|| Box::new(self.pessimist.clone()));
            self.unanswered += 1;
        }
        self.counts.samples += 1;
        self.counts.successes += u64::from(success == Some(true));
        self.pessimist.push(success == Some(true));
        self.optimist.iter_mut().for_each(|optimist| _ = optimist.push(success != Some(false)));
        self.is_stopped()
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.optimist.as_deref().into_iter().chain([&self.pessimist])
    }

    pub fn is_stopped(&self) -> bool {
        self.rules().all(Rule::is_stopped)
    }

    pub fn samples(&self) -> u64 {
        self.counts.samples
    }

    /// The traces that are known to have succeeded.
    pub fn successes(&self) -> u64 {
        self.counts.successes
    }

    pub fn expected_samples(&self) -> u64 {
        self.rules().map(Rule::expected_samples).fold(self.counts.samples, u64::max)
    }

    /// The interval holds whatever the unanswered traces would have shown, and so does a verdict.
    pub fn answer(&self) -> Answer {
        let mut answer = self.pessimist.answer();
        let Some(optimist) = &self.optimist else { return answer };
        let (least, most) = (self.counts, Counts { successes: self.counts.successes + self.unanswered, ..self.counts });
        let is_fixed = answer.interval == IntervalKind::ClopperPearson;
        let bounds = if is_fixed { interval::clopper_pearson } else { interval::any_time };
        let (kind, alpha) = (if is_fixed { answer.interval } else { IntervalKind::AnyTime }, self.pessimist.alpha());
        answer.set_interval(kind, (bounds(least, alpha).0, bounds(most, alpha).1));
        answer.estimate = Some(least.proportion().midpoint(most.proportion()));
        if answer.verdict != optimist.answer().verdict {
            answer.verdict = Some(Verdict::Undecided);
        }
        answer.note = Some(format!(
            "{} of {} traces met a limit undecided, and the interval allows for either outcome of each",
            self.unanswered, self.counts.samples
        ));
        answer
    }
}
