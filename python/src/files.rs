//! A model's files, as they were when it was loaded.

use std::collections::HashMap;

use oddsmith::Input;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{exception, from_python};

#[pyclass(frozen, module = "oddsmith._native")]
pub struct Files(oddsmith::Files);

impl Files {
    /// The input that has these `fields`, and these files.
    pub fn input(&self, fields: &Bound<PyAny>) -> PyResult<Input> {
        let mut input = Input { files: self.0.clone(), ..from_python(fields)? };
        // A file that is named in a call is read as it is now.
        input.data.iter().for_each(|(_, path)| input.files.remove(path));
        Ok(input)
    }
}

#[pymethods]
impl Files {
    #[new]
    fn new(encoded: &[u8]) -> PyResult<Self> {
        postcard::from_bytes(encoded).map(Self).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((postcard::to_stdvec(&self.0).map_err(|error| PyValueError::new_err(error.to_string()))?,))
    }
}

/// Reads the files of the input that has these `fields`. `texts` stand in for some, by their paths.
#[pyfunction]
pub fn gather(fields: &Bound<PyAny>, texts: HashMap<String, String>) -> PyResult<Files> {
    let mut input: Input = from_python(fields)?;
    texts.into_iter().for_each(|(path, text)| input.files.insert(path, text));
    fields.py().detach(|| input.gather()).map_err(exception)?;
    Ok(Files(input.files))
}
