//! Bindings of the Pareto kernels.

use numpy::{Element, PyArray1, PyReadonlyArray2};
use paretune_core::memory::Vec;
use paretune_core::{Result, Rows, Runtime, pareto};
use pyo3::prelude::*;

use crate::arrays::{rows, vector};
use crate::call::call;

/// About the nanoseconds that these kernels spend on a value.
const STEPS_PER_VALUE: usize = 10;

type Column<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;

/// Runs a kernel that gives one result a row.
fn per_row<'py, T: Element>(
    points: PyReadonlyArray2<'py, f64>,
    kernel: impl FnOnce(Rows, &Runtime) -> Result<Vec<T>> + Send,
) -> Column<'py, T> {
    let (py, points) = (points.py(), rows(&points, "points")?);
    let results = call(py, points.values().len() * STEPS_PER_VALUE, |runtime| kernel(points, runtime))?;
    vector(py, results)
}

#[pyfunction]
fn rank(points: PyReadonlyArray2<'_, f64>) -> Column<'_, i64> {
    per_row(points, |points, runtime| {
        points.require_no_nan("points")?;
        Ok(pareto::rank(points, runtime)?.into_iter().map(i64::from).collect())
    })
}

#[pyfunction]
fn nondominated(points: PyReadonlyArray2<'_, f64>, weak: bool) -> Column<'_, bool> {
    per_row(points, |points, runtime| pareto::nondominated(points, weak, runtime))
}

#[pyfunction]
fn crowding(points: PyReadonlyArray2<'_, f64>) -> Column<'_, f64> {
    per_row(points, |points, runtime| {
        points.require_no_nan("points")?;
        pareto::crowding(points, runtime)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(rank, module)?)?;
    module.add_function(wrap_pyfunction!(nondominated, module)?)?;
    module.add_function(wrap_pyfunction!(crowding, module)?)
}
