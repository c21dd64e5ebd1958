//! `oddsmith._native`: the library's requests and results as Python values. The package around it is the interface.

mod answer;
mod convert;
mod executor;
mod files;
mod study;

#[pyo3::pymodule]
mod _native {
    use oddsmith::{Input, Options, Vary, Worker};
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;
    use pythonize::pythonize;

    #[pymodule_export]
    use crate::{answer::Answer, answer::Figure, files::Files, files::gather, study::run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_DIGEST"));

    static WORKER: Worker = Worker::new();

    /// The fields of an input and those of the options, at their defaults.
    #[pyfunction]
    fn defaults(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Ok(pythonize(py, &(Input::text(""), Options::default()))?)
    }

    /// The values of a list that is written as for `--vary`.
    #[pyfunction]
    fn parse_values(text: &str) -> PyResult<Vec<String>> {
        format!("={text}").parse().map(|vary: Vary| vary.values).map_err(PyValueError::new_err)
    }

    #[pyfunction]
    fn answer_request(py: Python<'_>, request: &[u8]) -> Vec<u8> {
        py.detach(|| WORKER.answer(request))
    }

    #[pyfunction]
    fn models_made(py: Python<'_>) -> u64 {
        py.detach(|| WORKER.models_made())
    }

    #[pyfunction]
    fn command_line(py: Python<'_>, words: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| oddsmith::cli::run(words))
    }
}
