//! One trial's dict of metrics. A loop over it in Python would cost as much as the rest of a `tell`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString, PyTuple};

/// Tells whether a result needs no reading: a dict of just the required metrics, as floats and none NaN.
#[pyfunction]
fn is_plain(result: &Bound<'_, PyAny>, required: &Bound<'_, PyTuple>) -> PyResult<bool> {
    let Ok(result) = result.cast_exact::<PyDict>() else { return Ok(false) };
    if result.len() != required.len() {
        return Ok(false);
    }
    for name in required.iter_borrowed() {
        let value = result.get_item(name)?;
        if !value.is_some_and(|value| value.cast_exact::<PyFloat>().is_ok_and(|x| !x.value().is_nan())) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Tells whether a report needs no reading: a dict of floats by name.
#[pyfunction]
fn is_floats(report: &Bound<'_, PyAny>) -> bool {
    report.cast_exact::<PyDict>().is_ok_and(|report| {
        report.iter().all(|(name, value)| {
            name.is_exact_instance_of::<PyString>() && value.is_exact_instance_of::<PyFloat>()
        })
    })
}

/// Writes metrics into a row of their columns. Gives up, with `false`, at one that is no float or has none.
#[pyfunction]
fn write_floats(
    columns: &Bound<'_, PyDict>,
    row: &Bound<'_, PyAny>,
    metrics: &Bound<'_, PyDict>,
) -> PyResult<bool> {
    for (name, value) in metrics.iter() {
        match columns.get_item(name)? {
            Some(column) if value.is_exact_instance_of::<PyFloat>() => column.set_item(row, value)?,
            _ => return Ok(false),
        }
    }
    Ok(true)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(is_plain, module)?)?;
    module.add_function(wrap_pyfunction!(is_floats, module)?)?;
    module.add_function(wrap_pyfunction!(write_floats, module)?)
}
