//! Bindings of IGD, IGD+ and the epsilon indicator.

use numpy::PyReadonlyArray2;
use paretune_core::{Result, Rows, Runtime, indicators};
use pyo3::prelude::*;

use crate::arrays::rows;
use crate::call::call;

type Matrix<'py> = PyReadonlyArray2<'py, f64>;

/// Runs a kernel that compares two sets.
fn compare(
    points: Matrix<'_>,
    reference: Matrix<'_>,
    kernel: impl FnOnce(Rows, Rows, &Runtime) -> Result<f64> + Send,
) -> PyResult<f64> {
    let py = points.py();
    let (points, reference) = (rows(&points, "points")?, rows(&reference, "reference")?);
    let steps = points.values().len().saturating_mul(reference.len() + 8) / 8;
    call(py, steps.max(reference.len()), |runtime| kernel(points, reference, runtime))
}

#[pyfunction]
fn igd(points: Matrix<'_>, reference: Matrix<'_>) -> PyResult<f64> {
    compare(points, reference, indicators::igd)
}

#[pyfunction]
fn igd_plus(points: Matrix<'_>, reference: Matrix<'_>) -> PyResult<f64> {
    compare(points, reference, indicators::igd_plus)
}

#[pyfunction]
fn epsilon_additive(points: Matrix<'_>, reference: Matrix<'_>) -> PyResult<f64> {
    compare(points, reference, indicators::epsilon_additive)
}

#[pyfunction]
fn epsilon_multiplicative(
    points: Matrix<'_>,
    reference: Matrix<'_>,
    is_maximized: Vec<bool>,
) -> PyResult<f64> {
    compare(points, reference, |points, reference, runtime| {
        indicators::epsilon_multiplicative(points, reference, &is_maximized, runtime)
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(igd, module)?)?;
    module.add_function(wrap_pyfunction!(igd_plus, module)?)?;
    module.add_function(wrap_pyfunction!(epsilon_additive, module)?)?;
    module.add_function(wrap_pyfunction!(epsilon_multiplicative, module)?)
}
