//! How many threads a kernel may use.

use std::sync::atomic::{AtomicUsize, Ordering};

use pyo3::prelude::*;

/// 0 stands for the default, which is looked up at first use because that reads files.
static THREADS: AtomicUsize = AtomicUsize::new(0);

#[pyfunction]
fn set_num_threads(threads: usize) {
    THREADS.store(threads, Ordering::Relaxed);
}

#[pyfunction]
pub fn get_num_threads() -> usize {
    if THREADS.load(Ordering::Relaxed) == 0 {
        set_num_threads(std::thread::available_parallelism().map_or(1, usize::from));
    }
    THREADS.load(Ordering::Relaxed)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(set_num_threads, module)?)?;
    module.add_function(wrap_pyfunction!(get_num_threads, module)?)
}
