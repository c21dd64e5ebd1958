//! The result of a study, in each of the forms that the library can give it.

use oddsmith::{Comparison, Outcome, Report, Solution, Sweep, SweepPlot, SweepRow, SweepTable, Trace};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use pythonize::pythonize;
use serde::{Deserialize, Serialize};

use crate::convert::{exception, from_python};

#[derive(Serialize, Deserialize)]
pub enum Found {
    Report(Report),
    Trace(Trace),
    Sweep(Sweep),
    Solution(Solution),
    Comparison(Comparison),
}

/// Evaluates the expression on whichever result there is.
macro_rules! any {
    ($found:expr, $result:ident => $expression:expr) => {
        match $found {
            Found::Report($result) => $expression,
            Found::Trace($result) => $expression,
            Found::Sweep($result) => $expression,
            Found::Solution($result) => $expression,
            Found::Comparison($result) => $expression,
        }
    };
}

fn lacks(form: &str) -> PyErr {
    PyTypeError::new_err(format!("this kind of result has no {form}"))
}

/// The bytes of the numbers, for NumPy to take over.
fn array<'py>(py: Python<'py>, numbers: &[f64]) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, size_of_val(numbers), |bytes| {
        bytes.as_chunks_mut().0.iter_mut().zip(numbers).for_each(|(bytes, number)| *bytes = number.to_ne_bytes());
        Ok(())
    })
}

/// A name, the labels of the values 0, 1, 2 and so on, and the values.
type Column<'py> = (String, Vec<String>, Bound<'py, PyByteArray>);

#[pyclass(frozen, module = "oddsmith._native")]
pub struct Answer(pub Found);

impl Answer {
    fn trace(&self) -> PyResult<&Trace> {
        if let Found::Trace(trace) = &self.0 { Ok(trace) } else { Err(lacks("trace")) }
    }
}

#[pymethods]
impl Answer {
    #[new]
    fn new(found: &Bound<PyAny>) -> PyResult<Self> {
        from_python(found).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>,)> {
        Ok((pythonize(py, &self.0)?,))
    }

    /// Those of the command line's JSON. Unless `whole`, a trace comes without its rows and its log.
    fn fields<'py>(&self, py: Python<'py>, whole: bool) -> PyResult<Bound<'py, PyAny>> {
        Ok(match &self.0 {
            Found::Trace(Trace { seed, trace, findings, error, .. }) if !whole => {
                let (setting, times, columns, log) = Default::default();
                let (seed, trace, findings, error) = (*seed, *trace, findings.clone(), error.clone());
                pythonize(py, &Trace { seed, trace, findings, error, setting, times, columns, log })?
            }
            found => any!(found, result => pythonize(py, result)?),
        })
    }

    fn text(&self) -> String {
        any!(&self.0, result => result.to_string())
    }

    fn html(&self) -> PyResult<String> {
        any!(&self.0, result => result.html_summary()).map_err(exception)
    }

    fn exit_code(&self) -> u8 {
        match &self.0 {
            Found::Report(report) => report.exit_code(),
            Found::Trace(trace) => trace.error.as_ref().map_or(0, oddsmith::Error::exit_code),
            Found::Sweep(sweep) => sweep.exit_code(),
            Found::Solution(solution) => solution.exit_code(),
            Found::Comparison(comparison) => comparison.exit_code(),
        }
    }

    fn figure(&self) -> PyResult<Figure> {
        Ok(Figure(match &self.0 {
            Found::Report(report) => report.plot(),
            Found::Trace(trace) => trace.plot(),
            Found::Sweep(sweep) => sweep.table.plot(SweepPlot::Estimates).map_err(exception)?,
            Found::Solution(solution) => solution.plot(),
            Found::Comparison(comparison) => comparison.plot(),
        }))
    }

    /// The rows as a sweep writes them: a check is one point, and a search has one for each test.
    fn rows_csv(&self) -> PyResult<String> {
        let csv = |params: &[String], rows: &[SweepRow]| SweepTable::csv_header(params) + &SweepTable::csv_rows(rows);
        match &self.0 {
            Found::Report(report) => Ok(csv(&[], &report.sweep_rows())),
            Found::Sweep(Sweep { table, .. }) => Ok(csv(&table.params, &table.results)),
            Found::Solution(Solution { results: [bracket], .. }) => {
                Ok(csv(std::slice::from_ref(&bracket.param), &bracket.tests))
            }
            Found::Trace(_) | Found::Comparison(_) => Err(lacks("rows")),
        }
    }

    fn log_csv(&self) -> PyResult<String> {
        let mut bytes = Vec::new();
        self.trace()?.write_log(&mut bytes)?;
        Ok(String::from_utf8(bytes)?)
    }

    /// Those of a trace, with its times first.
    fn columns<'py>(&self, py: Python<'py>) -> PyResult<Vec<Column<'py>>> {
        let Trace { times, columns, .. } = self.trace()?;
        let columns = columns.iter().map(|column| (column.name.clone(), column.labels.clone(), &column.values));
        let all = [("time".to_owned(), Vec::new(), times)].into_iter().chain(columns);
        all.map(|(name, labels, values)| Ok((name, labels, array(py, values)?))).collect()
    }
}

#[pyclass(frozen, module = "oddsmith._native")]
pub struct Figure(oddsmith::Figure);

#[pymethods]
impl Figure {
    fn svg(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.0.svg()).map_err(exception)
    }

    fn png(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.png()).map_err(exception)
    }
}
