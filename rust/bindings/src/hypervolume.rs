//! Bindings of the hypervolume kernels.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use paretune_core::{Result, Rows, Runtime, hypervolume as kernels};
use pyo3::prelude::*;

use crate::arrays::{matrix, rows, vector};
use crate::call::call;

type Points<'py> = PyReadonlyArray2<'py, f64>;
type Reference<'py> = PyReadonlyArray1<'py, f64>;
type Column<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;
type Corners<'py> = Bound<'py, PyArray2<f64>>;

/// Runs a kernel that takes about `repeats` times as long as a hypervolume.
fn run<T: Send>(
    points: &Points,
    reference: &Reference,
    repeats: usize,
    kernel: impl FnOnce(Rows, &[f64], &Runtime) -> Result<T> + Send,
) -> PyResult<T> {
    let (py, points, reference) = (points.py(), rows(points, "points")?, reference.as_slice()?);
    // The number of boxes can grow with the number of rows to the power of half the columns.
    let boxes = points.len().saturating_pow(points.width() as u32 / 2).max(points.len());
    let steps = boxes.saturating_mul(10 * points.width()).saturating_mul(repeats);
    call(py, steps, |runtime| kernel(points, reference, runtime))
}

#[pyfunction]
fn hypervolume(points: Points, reference: Reference) -> PyResult<f64> {
    run(&points, &reference, 1, kernels::hypervolume)
}

#[pyfunction]
fn contributions<'py>(points: Points<'py>, reference: Reference) -> Column<'py, f64> {
    vector(points.py(), run(&points, &reference, 2, kernels::contributions)?)
}

#[pyfunction]
fn estimate(points: Points, reference: Reference, samples: usize, seed: u64) -> PyResult<(f64, f64)> {
    let estimate = run(&points, &reference, samples.max(1000), |points, reference, runtime| {
        kernels::estimate(points, reference, samples, seed, runtime)
    })?;
    Ok((estimate.value, estimate.standard_error))
}

#[pyfunction]
fn history<'py>(points: Points<'py>, reference: Reference) -> Column<'py, f64> {
    vector(points.py(), run(&points, &reference, 2, kernels::history)?)
}

#[pyfunction]
fn select_subset<'py>(points: Points<'py>, count: usize, reference: Reference) -> Column<'py, i64> {
    let chosen = run(&points, &reference, count.max(1), |points, reference, runtime| {
        Ok(kernels::select_subset(points, count, reference, runtime)?.into_iter().map(i64::from).collect())
    })?;
    vector(points.py(), chosen)
}

#[pyfunction]
fn undominated_boxes<'py>(
    points: Points<'py>,
    reference: Reference,
) -> PyResult<(Corners<'py>, Corners<'py>)> {
    let (lower, upper) = run(&points, &reference, 2, kernels::undominated_boxes)?;
    let (py, width) = (points.py(), reference.as_slice()?.len());
    Ok((matrix(py, lower, width)?, matrix(py, upper, width)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(hypervolume, module)?)?;
    module.add_function(wrap_pyfunction!(contributions, module)?)?;
    module.add_function(wrap_pyfunction!(estimate, module)?)?;
    module.add_function(wrap_pyfunction!(history, module)?)?;
    module.add_function(wrap_pyfunction!(select_subset, module)?)?;
    module.add_function(wrap_pyfunction!(undominated_boxes, module)?)
}
