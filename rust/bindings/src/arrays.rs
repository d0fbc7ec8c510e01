//! NumPy arrays as the core's borrowed views, and back.

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use paretune_core::Rows;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Borrows a matrix that `paretune.kernels.arrays` has prepared.
pub fn rows<'a>(array: &'a PyReadonlyArray2<'_, f64>, name: &str) -> PyResult<Rows<'a>> {
    let width = array.shape()[1];
    if width == 0 {
        return Err(PyValueError::new_err(format!("{name} has no columns")));
    }
    // `as_slice` alone would also accept Fortran order, and hand over the transpose.
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err(format!("{name} must be in C order")));
    }
    Ok(Rows::new(array.as_slice()?, width))
}

/// Hands row-major values to NumPy without a copy.
pub fn matrix<T: Element>(py: Python<'_>, values: Vec<T>, width: usize) -> PyResult<Bound<'_, PyArray2<T>>> {
    let height = values.len().checked_div(width).unwrap_or(0);
    PyArray1::from_vec(py, values).reshape([height, width])
}
