//! A Python executor as the library's.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use oddsmith::Reply;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Counting a cluster's workers takes a round trip to its scheduler.
const RECOUNT: Duration = Duration::from_millis(500);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The first exception that Python raised during a study, on any thread. It breaks the study off.
#[derive(Clone, Default)]
pub struct Raised(Arc<Mutex<Option<PyErr>>>);

impl Raised {
    /// Runs Python code, unless an exception is pending.
    pub fn attempt<T>(&self, code: impl FnOnce(Python) -> PyResult<T>) -> Option<T> {
        if lock(&self.0).is_some() {
            return None;
        }
        Python::attach(code).map_err(|error| _ = lock(&self.0).get_or_insert(error)).ok()
    }

    pub fn take(&self) -> Option<PyErr> {
        lock(&self.0).take()
    }
}

/// The callback of a future. It does nothing once its request has been withdrawn.
#[pyclass(frozen)]
struct Delivery {
    reply: Arc<Mutex<Option<Reply>>>,
    raised: Raised,
}

#[pymethods]
impl Delivery {
    fn __call__(&self, future: &Bound<PyAny>) {
        let Some(reply) = lock(&self.reply).take() else { return };
        let answer = |_: Python| Ok(future.call_method0("result")?.cast::<PyBytes>()?.as_bytes().to_vec());
        self.raised.attempt(answer).map(reply);
    }
}

pub struct Executor {
    /// An `oddsmith._cluster.Courier`.
    courier: Py<PyAny>,
    raised: Raised,
    /// When the slots are to be counted next, and how many there were.
    slots: Mutex<(Instant, usize)>,
}

impl Executor {
    pub fn new(courier: Py<PyAny>, raised: Raised) -> Self {
        Self { courier, raised, slots: Mutex::new((Instant::now(), 0)) }
    }
}

impl oddsmith::Executor for Executor {
    fn slots(&self) -> usize {
        let mut slots = lock(&self.slots);
        if slots.0 <= Instant::now() {
            let count = self.raised.attempt(|py| self.courier.call_method0(py, "slots")?.extract(py));
            *slots = (Instant::now() + RECOUNT, count.unwrap_or(slots.1));
        }
        slots.1
    }

    fn submit(&self, request: Vec<u8>, reply: Reply) -> Box<dyn FnOnce()> {
        let reply = Arc::new(Mutex::new(Some(reply)));
        let future = self.raised.attempt(|py| {
            let future = self.courier.call_method1(py, "submit", (request,))?;
            let delivery = Delivery { reply: Arc::clone(&reply), raised: self.raised.clone() };
            future.call_method1(py, "add_done_callback", (delivery,))?;
            Ok(future)
        });
        let raised = self.raised.clone();
        Box::new(move || {
            lock(&reply).take();
            let cancelled = future.map(|future| Python::attach(|py| future.call_method0(py, "cancel")));
            raised.attempt(|_| cancelled.transpose());
        })
    }
}
