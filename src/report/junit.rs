//! Results as JUnit XML, for continuous integration.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::summary::{Row, first_failure};
use super::text::{Estimate, counted, one_line, point, printable};
use crate::run::{Refusal, Stopped};
use crate::stats::Verdict;

/// One answer, as a test.
pub struct Case {
    pub name: String,
    pub verdict: Option<Verdict>,
    /// Whether sampling ran to its end and gave an estimate.
    pub complete: bool,
    /// The answer in one line, and then any details.
    pub text: String,
}

impl Case {
    pub fn of_row(params: &[String], (values, result): Row) -> Self {
        let name = match params {
            [] => result.property.clone(),
            _ => format!("{} [{}]", result.property, point(params.iter().zip(values))),
        };
        let answer = match &result.proof {
            Some(proof) => format!("{} by the {} engine", counted(proof.states, "state"), proof.engine),
            None => format!("{} from {}", Estimate::from(result), counted(result.samples, "trace")),
        };
        let failure = first_failure(result).map(|failure| format!("first failure: {failure}"));
        let failure = failure.or(result.behaviour().map(|(heading, behaviour)| format!("{heading}:\n{behaviour}")));
        let lines: Vec<_> =
            [answer, result.formula.clone()].into_iter().chain(failure).chain(result.note.clone()).collect();
        Self {
            name,
            verdict: result.verdict,
            complete: result.complete && (result.estimate.is_some() || result.is_exhaustive()),
            text: lines.join("\n"),
        }
    }

    pub fn refused(refusal: &Refusal) -> Self {
        Self { name: refusal.property.clone(), ..Self::unfinished(&refusal.message) }
    }

    fn unfinished(message: &str) -> Self {
        Self { name: "ran to the end".into(), verdict: None, complete: false, text: message.to_owned() }
    }

    /// The element and the type of what is wrong, if anything is.
    fn problem(&self) -> Option<(&'static str, &'static str)> {
        match self.verdict {
            Some(Verdict::Violated) => Some(("failure", "violated")),
            Some(Verdict::Undecided) => Some(("error", "undecided")),
            _ => (!self.complete).then_some(("error", "incomplete")),
        }
    }

    fn write(&self, xml: &mut Writer<Vec<u8>>, suite: &str) -> io::Result<()> {
        let name = one_line(&self.name);
        let element = xml.create_element("testcase").with_attributes([("name", &*name), ("classname", suite)]);
        element.write_inner_content(|xml| {
            let element = match self.problem() {
                Some((element, kind)) => {
                    let message = one_line(&format!("{kind}: {}", self.text.lines().next().unwrap_or("")));
                    xml.create_element(element).with_attributes([("type", kind), ("message", &*message)])
                }
                None => xml.create_element("system-out"),
            };
            element.write_text_content(BytesText::new(&printable(&self.text))).map(drop)
        })?;
        Ok(())
    }
}

/// JUnit XML for a run that ended with this message and no result.
pub fn junit_of_error(message: &str) -> String {
    document("run", vec![Case::unfinished(message)], None, None, 0.0)
}

pub fn document(
    command: &str,
    mut cases: Vec<Case>,
    stopped: Option<&Stopped>,
    seed: Option<u64>,
    seconds: f64,
) -> String {
    // The points that a sweep never reached have no rows, and must not pass in silence.
    if let Some(stopped) = stopped.filter(|_| cases.iter().all(|case| case.complete)) {
        cases.push(Case::unfinished(&stopped.message));
    }
    let count = |element| cases.iter().filter_map(Case::problem).filter(|problem| problem.0 == element).count();
    let suite = format!("oddsmith.{command}");
    let totals = [
        ("name", suite.clone()),
        ("tests", cases.len().to_string()),
        ("failures", count("failure").to_string()),
        ("errors", count("error").to_string()),
        ("time", format!("{seconds:.3}")),
    ];
    let totals = || totals.iter().map(|(key, value)| (*key, value.as_str()));
    let contents = |xml: &mut Writer<Vec<u8>>| {
        if let Some(seed) = seed.map(|seed| seed.to_string()) {
            xml.create_element("properties").write_inner_content(|xml| {
                let property = xml.create_element("property").with_attributes([("name", "seed"), ("value", &*seed)]);
                property.write_empty().map(drop)
            })?;
        }
        cases.iter().try_for_each(|case| case.write(xml, &suite))
    };
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    let written = xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None))).and_then(|()| {
        let suites = xml.create_element("testsuites").with_attributes(totals());
        suites.write_inner_content(|xml| {
            xml.create_element("testsuite").with_attributes(totals()).write_inner_content(contents).map(drop)
        })
    });
    written.expect("writing to memory does not fail");
    String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
}
