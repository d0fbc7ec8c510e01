//! One set of points, or a stack of them, as the argument of a kernel.

use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use paretune_core::{Result, Rows, Runtime, Stack};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::zeros_of_shape;
use crate::call::call;

pub type Array<'py, T = f64> = Bound<'py, PyArrayDyn<T>>;

/// Whether the kernels can read `values` as they are: a plain, aligned array of floats in C order.
#[pyfunction]
fn is_float_array(values: &Bound<'_, PyAny>) -> bool {
    values.cast_exact::<PyArrayDyn<f64>>().is_ok_and(|array| values_of(array).is_ok())
}

/// Borrows the values without registering the borrow, which would cost more than a small kernel does.
pub fn values_of<'a>(array: &'a Array<'_>) -> PyResult<&'a [f64]> {
    if !array.is_c_contiguous() || !array.data().is_aligned() {
        return Err(PyValueError::new_err("an array must be aligned and in C order"));
    }
    // SAFETY: no binding borrows an argument of these kernels mutably, so registering it would exclude nothing.
    Ok(unsafe { array.as_slice() }?)
}

/// Borrows a matrix as a stack of one, or an array of three axes.
pub fn stack<'a>(points: &'a Array<'_>) -> PyResult<Stack<'a>> {
    let (sets, width) = match *points.shape() {
        [_, width] if width > 0 => (1, width),
        [sets, _, width] if width > 0 => (sets, width),
        _ => return Err(PyValueError::new_err("points must have two or three axes, and a column")),
    };
    Ok(Stack::new(Rows::new(values_of(points)?, width), sets))
}

/// Runs `kernel`, which takes about `steps` in all, on a new array of zeros.
pub fn fill<'py, T: Element>(
    py: Python<'py>,
    shape: &[usize],
    steps: usize,
    kernel: impl FnOnce(&mut [T], &Runtime) -> Result<()> + Send,
) -> PyResult<Array<'py, T>> {
    let array = zeros_of_shape(py, shape)?;
    // SAFETY: the array is new, so nothing else refers to it.
    let results = unsafe { array.as_slice_mut() }?;
    call(py, steps, |runtime| kernel(results, runtime))?;
    Ok(array)
}

/// The shape of a result with one value a row.
pub fn per_row<'a>(points: &'a Array<'_>) -> &'a [usize] {
    &points.shape()[..points.ndim() - 1]
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(is_float_array, module)?)
}
