//! Compares two designs on pairs of traces.

use super::model::{Ask, Property};
use super::project::Variant;
use super::tally::Tally;
use super::watch::{Session, Watch};
use super::workers::Job;
use super::{Comparison, Error, Options, Project};
use crate::front::Scenario;

/// One side of a comparison.
#[derive(Clone, Copy, Debug)]
pub struct Design<'a> {
    /// The scenario and its properties.
    pub project: &'a Project,
    /// Pairs of a param and its value on this side. They take the place of any that the project sets.
    pub params: &'a [(String, String)],
}

impl Design<'_> {
    fn label(&self, other: &Design) -> String {
        let file = match &self.project.input.scenario {
            Scenario::File(path) if self.project.input.scenario != other.project.input.scenario => {
                Some(path.display().to_string())
            }
            _ => None,
        };
        let parts: Vec<String> =
            file.into_iter().chain(self.params.iter().map(|(name, value)| format!("{name}={value}"))).collect();
        if parts.is_empty() { "the scenario as it is".to_owned() } else { parts.join(", ") }
    }

    /// Gives an interval for each property's value in `other` less its value in this design.
    ///
    /// If `paired`, the two traces of a pair draw the same random numbers for the same firing of the same entity. The
    /// answer is as valid, and comes sooner the more alike the designs are.
    ///
    /// ```
    /// use oddsmith::{Design, Input, Options, unwatched};
    ///
    /// let project = &Input::text("param p = 0.5; var heads = bernoulli(p)").formula("P=? [ heads ]").load()?;
    /// let fair = Design { project, params: &[] };
    /// let bent = Design { project, params: &[("p".into(), "0.55".into())] };
    /// let comparison = fair.compare(&bent, true, &Options { seed: Some(1), ..Options::default() }, unwatched)?;
    /// assert!(comparison.results[0].lower <= 0.05 && 0.05 <= comparison.results[0].upper);
    /// # Ok::<(), oddsmith::Error>(())
    /// ```
    pub fn compare(
        &self,
        other: &Design,
        paired: bool,
        options: &Options,
        mut watch: impl Watch,
    ) -> Result<Comparison, Error> {
        let (mut session, seed) = (Session::new(options, &mut watch)?, options.seed());
        let [a, b] = [self, other].map(|design| {
            design.project.build(Variant { params: design.params, paired, samples_only: true, ..Variant::default() })
        });
        let (a, b) = (a?, b?);
        let alike = |(a, b): (&Property, &Property)| {
            a.name == b.name
                && match (&a.ask, &b.ask) {
                    (Ask::Measure(a, a_pooled), Ask::Measure(b, b_pooled)) => (a, a_pooled) == (b, b_pooled),
                    (a, b) => matches!((a, b), (Ask::Probability(_), Ask::Probability(_))),
                }
        };
        if a.properties.len() != b.properties.len() || !a.properties.iter().zip(&b.properties).all(alike) {
            return Err(Error::advice(
                "the two designs do not have the same properties, in the same order",
                "name one with --property, or give one with --formula",
            ));
        }
        let mut job = Job::new(&a, options, seed);
        job.sides.push((&b, if paired { seed } else { seed.wrapping_add(1) }));
        let tally = job.run(Tally::new(&job)?, &mut session)?;
        let mut results = tally.differences(&a);
        for (result, other) in results.iter_mut().zip(&b.properties) {
            if !result.formula.split_whitespace().eq(other.text.split_whitespace()) {
                let warning = format!("A asks `{}`, and B asks `{}`", result.formula, other.text);
                result.note = Some(result.note.take().into_iter().chain([warning]).collect::<Vec<_>>().join("; "));
            }
        }
        Ok(Comparison {
            stopped: tally.ending(&job)?.or(session.stopped.take().filter(|_| !tally.is_complete())),
            seconds: session.seconds(),
            results,
            refused: a.refused.clone(),
            events: tally.events,
            confidence: options.precision.confidence,
            a: self.label(other),
            b: other.label(self),
            seed,
            paired,
        })
    }
}
