//! Bindings of the bounded L-BFGS, for a function that is written in Python.

use numpy::{PyArray1, PyReadonlyArray1};
use paretune_core::lbfgs::Lbfgs;
use paretune_core::memory::Vec;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{copied, vector};
use crate::call::guarded;

type Values<'py> = PyReadonlyArray1<'py, f64>;

/// Any object with these attributes.
#[derive(FromPyObject)]
struct Options<'py> {
    lower: Values<'py>,
    upper: Values<'py>,
    initial_rate: f64,
    max_step: f64,
    tolerance: f64,
    evaluations: usize,
}

#[pyfunction]
fn minimize<'py>(
    function: Bound<'py, PyAny>,
    start: Values,
    options: Options,
) -> PyResult<(Bound<'py, PyArray1<f64>>, f64)> {
    let py = function.py();
    let mut x = copied(&start)?;
    let Options { lower, upper, initial_rate, max_step, tolerance, evaluations } = options;
    let lower = &of_length(lower, x.len(), "lower")?;
    let upper = &of_length(upper, x.len(), "upper")?;
    let lbfgs = Lbfgs { lower, upper, initial_rate, max_step, tolerance, evaluations };
    let value = guarded(|| {
        lbfgs.minimize::<PyErr>(&mut x, |x, gradient| {
            let (value, returned): (f64, Values) = function.call1((vector(py, x.into())?,))?.extract()?;
            gradient.copy_from_slice(&of_length(returned, x.len(), "the gradient")?);
            Ok(value)
        })
    })?;
    Ok((vector(py, x)?, value))
}

fn of_length(values: Values, length: usize, name: &str) -> PyResult<Vec<f64>> {
    let values = copied(&values)?;
    if values.len() == length {
        return Ok(values);
    }
    Err(PyValueError::new_err(format!("{name} has {} values for {length} variables", values.len())))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(minimize, module)?)
}
