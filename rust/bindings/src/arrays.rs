//! NumPy arrays as the core's borrowed views, and back.

use numpy::npyffi::npy_intp;
use numpy::{
    Element, PY_ARRAY_API, PyArray1, PyArray2, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods,
    PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods,
};
use paretune_core::Rows;
use paretune_core::memory::{self, Vec};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::call::{guarded, to_exception};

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

/// Copies a vector with any stride.
pub fn copied(array: &PyReadonlyArray1<'_, f64>) -> PyResult<Vec<f64>> {
    guarded(|| Ok(array.as_array().iter().copied().collect()))
}

/// Hands values to NumPy without a copy.
pub fn vector<T: Element>(py: Python<'_>, values: Vec<T>) -> PyResult<Bound<'_, PyArray1<T>>> {
    memory::catching(|| Ok(PyArray1::from_vec(py, values.into()))).map_err(to_exception)
}

/// Hands row-major values to NumPy without a copy.
pub fn matrix<T: Element>(py: Python<'_>, values: Vec<T>, width: usize) -> PyResult<Bound<'_, PyArray2<T>>> {
    let height = values.len().checked_div(width).unwrap_or(0);
    vector(py, values)?.reshape([height, width])
}

/// As `PyArray2::zeros`, which panics where this raises NumPy's `MemoryError`.
pub fn zeros(py: Python<'_>, height: usize, width: usize) -> PyResult<Bound<'_, PyArray2<f64>>> {
    Ok(zeros_of_shape::<f64>(py, &[height, width])?.into_any().cast_into()?)
}

/// As [`zeros`], with any element and number of axes.
pub fn zeros_of_shape<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    let (axes, sizes) = (shape.len() as i32, shape.as_ptr().cast::<npy_intp>().cast_mut());
    // SAFETY: NumPy only reads the sizes, and takes over the dtype. It returns a new array of those, or null with an
    // error set.
    unsafe {
        let array = PY_ARRAY_API.PyArray_Zeros(py, axes, sizes, T::get_dtype(py).into_dtype_ptr(), 0);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}
