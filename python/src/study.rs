//! Runs a study without the GIL, and lets Python watch.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use oddsmith::{Cluster, Design, Error, Grid, Input, Options, Progress, Search, Simulation, Watch};
use pyo3::prelude::*;
use pythonize::pythonize;
use serde::Deserialize;

use crate::answer::{Answer, Found};
use crate::convert::{exception, from_python};
use crate::executor::{Executor, Raised};
use crate::files::Files;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Study {
    Check {},
    Simulate(Simulation),
    Sweep(Grid),
    Solve(Search),
    Compare { a: Vec<(String, String)>, b: Vec<(String, String)>, paired: bool },
}

impl Study {
    fn run(&self, input: &Input, other: Option<&Input>, options: &Options, watch: impl Watch) -> Result<Found, Error> {
        let (project, other) = (&input.load()?, other.map(Input::load).transpose()?);
        match self {
            Self::Check {} => project.compile()?.check_with(options, watch).map(Found::Report),
            Self::Simulate(simulation) => project.simulate(simulation, options, watch).map(Found::Trace),
            Self::Sweep(grid) => project.sweep(grid, options, watch).map(Found::Sweep),
            Self::Solve(search) => project.solve(search, options, watch).map(Found::Solution),
            Self::Compare { a, b, paired } => {
                let second = Design { project: other.as_ref().unwrap_or(project), params: b };
                Design { project, params: a }.compare(&second, *paired, options, watch).map(Found::Comparison)
            }
        }
    }
}

type Source<'py> = (Bound<'py, PyAny>, Bound<'py, Files>);

/// Gives the answer, if there is one, and the exception that Python raised meanwhile, if it did.
#[pyfunction]
pub fn run(
    study: &Bound<PyAny>,
    source: Source,
    other: Option<Source>,
    options: &Bound<PyAny>,
    courier: Option<Py<PyAny>>,
    show: Option<Py<PyAny>>,
) -> PyResult<(Option<Answer>, Option<PyErr>)> {
    let (py, raised, study) = (study.py(), Raised::default(), from_python::<Study>(study)?);
    let to_input = |(fields, files): Source| files.get().input(&fields);
    let (input, other) = (to_input(source)?, other.map(to_input).transpose()?);
    let cluster = courier.map(|courier| Cluster::new(Executor::new(courier, raised.clone())));
    let (options, mut shown) = (Options { cluster, ..from_python(options)? }, Instant::now());
    let watch = |progress: &dyn Fn() -> Progress| {
        let due = show.as_ref().filter(|_| shown.elapsed() >= PROGRESS_INTERVAL).map(|show| (show, progress()));
        let went_well = raised.attempt(|py| {
            if let Some((show, Progress { stage, traces, expected_traces, results })) = due {
                show.call1(py, (stage, traces, expected_traces, pythonize(py, &results)?))?;
                shown = Instant::now();
            }
            py.check_signals()
        });
        went_well.map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    match (py.detach(|| study.run(&input, other.as_ref(), &options, watch)), raised.take()) {
        (Err(error), None) => Err(exception(error)),
        (found, raised) => Ok((found.ok().map(Answer), raised)),
    }
}
