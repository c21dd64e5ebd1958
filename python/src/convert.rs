//! Requests from Python values, and errors as exceptions.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pythonize::{Depythonizer, pythonize};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

/// A value that does not fit is refused by its name.
pub fn from_python<T: DeserializeOwned>(value: &Bound<PyAny>) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut Depythonizer::from_object(value)).map_err(|error| {
        let field = error.path().iter().rfind(|step| matches!(step, Segment::Map { .. }));
        let field = field.map(ToString::to_string).unwrap_or_default();
        PyTypeError::new_err(format!("invalid `{field}`: {}", error.inner()))
    })
}

pub fn exception(error: oddsmith::Error) -> PyErr {
    Python::attach(|py| {
        let made = || py.import("oddsmith._errors")?.call_method1("exception", (pythonize(py, &error)?,));
        made().map_or_else(std::convert::identity, PyErr::from_value)
    })
}
