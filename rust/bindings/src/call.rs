//! One kernel call: the interpreter's lock, Ctrl-C, and the translation of errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use paretune_core::{Error, Result, Runtime, memory};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::threads::get_num_threads;

pyo3::import_exception!(paretune.errors, TooLargeError);

/// Below this many elementary steps, giving up the lock costs more than it lets others do.
const MIN_DETACHED_STEPS: usize = 20_000;

/// Runs `kernel`, which takes very roughly `steps` elementary steps (nanoseconds).
pub fn call<T: Send>(
    py: Python<'_>,
    steps: usize,
    kernel: impl FnOnce(&Runtime) -> Result<T> + Send,
) -> PyResult<T> {
    let signal = OnceLock::new();
    let kernel = |runtime: &Runtime| memory::guarded(|| kernel(runtime));
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        if steps < MIN_DETACHED_STEPS {
            return kernel(&Runtime::new(1));
        }
        let is_signalled =
            || Python::attach(|py| py.check_signals()).map_err(|error| signal.set(error)).is_err();
        py.detach(|| kernel(&Runtime::interruptible(get_num_threads(), &is_signalled)))
    }));
    match (signal.into_inner(), outcome) {
        (Some(raised_by_handler), _) => Err(raised_by_handler),
        (None, Ok(result)) => result.map_err(to_exception),
        (None, Err(_)) => Err(PyRuntimeError::new_err(
            "a paretune kernel failed; unless another thread changed its input meanwhile, this is a bug",
        )),
    }
}

/// As `call`, for a kernel that multiplies matrices.
pub fn call_dense<T: Send>(
    py: Python<'_>,
    steps: usize,
    kernel: impl FnOnce(&Runtime) -> Result<T> + Send,
) -> PyResult<T> {
    call(py, steps, |runtime| {
        memory::prepare_products();
        kernel(runtime)
    })
}

/// Runs work that allocates, but needs no threads and keeps the interpreter's lock.
pub fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    memory::guarded(|| Ok(work())).map_err(to_exception)?
}

pub fn to_exception(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::TooLarge(message) => TooLargeError::new_err(message),
        Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}
