//! Bindings of the hypervolume kernels.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use paretune_core::hypervolume::{self as kernels, Workspace};
use paretune_core::memory::Vec;
use paretune_core::{Result, Rows, Runtime, Stack};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{matrix, rows, vector};
use crate::call::call;
use crate::stacks::{Array, fill, per_row, stack, values_of};

type Points<'py> = PyReadonlyArray2<'py, f64>;
type Reference<'py> = PyReadonlyArray1<'py, f64>;
type Column<'py, T> = PyResult<Bound<'py, PyArray1<T>>>;
type Corners<'py> = Bound<'py, PyArray2<f64>>;

/// About the nanoseconds of so many hypervolumes. Their boxes can grow with the rows to the power of half the columns.
fn steps(volumes: usize, len: usize, width: usize) -> usize {
    let boxes = len.saturating_pow(width as u32 / 2).max(len);
    boxes.saturating_mul(10 * width).saturating_mul(volumes)
}

/// Sets of points, with one reference for them all or one for each.
#[derive(Clone, Copy)]
struct Problems<'a> {
    sets: Stack<'a>,
    references: &'a [f64],
    is_shared: bool,
}

impl<'a> Problems<'a> {
    fn new(points: &'a Array<'_>, reference: &'a Array<'_>) -> PyResult<Self> {
        let (sets, is_shared) = (stack(points)?, reference.ndim() == 1);
        if !is_shared && reference.shape() != [sets.sets(), sets.rows().width()] {
            return Err(PyValueError::new_err("reference must have one row per set"));
        }
        Ok(Self { sets, references: values_of(reference)?, is_shared })
    }

    fn reference(&self, set: usize) -> &'a [f64] {
        let width = self.sets.rows().width();
        if self.is_shared { self.references } else { &self.references[set * width..][..width] }
    }

    fn steps(&self, repeats: usize) -> usize {
        steps(repeats.saturating_mul(self.sets.sets()), self.sets.rows_per_set(), self.sets.rows().width())
    }
}

/// Runs a kernel that takes about `repeats` times as long as a hypervolume.
fn run<T: Send>(
    points: &Points,
    reference: &Reference,
    repeats: usize,
    kernel: impl FnOnce(Rows, &[f64], &Runtime) -> Result<T> + Send,
) -> PyResult<T> {
    let (py, points, reference) = (points.py(), rows(points, "points")?, reference.as_slice()?);
    call(py, steps(repeats, points.len(), points.width()), |runtime| kernel(points, reference, runtime))
}

/// Runs a kernel that gives one volume a row on each set.
fn for_each_set<'py>(
    points: &Array<'py>,
    reference: &Array<'py>,
    kernel: fn(Rows, &[f64], &Runtime) -> Result<Vec<f64>>,
) -> PyResult<Array<'py>> {
    let problems = Problems::new(points, reference)?;
    fill(points.py(), per_row(points), problems.steps(2), |volumes, runtime| {
        problems.sets.for_each_part(volumes, runtime, |part, volumes| {
            part.for_each_set(volumes, |index, set, volumes| {
                volumes.copy_from_slice(&kernel(set, problems.reference(index), runtime)?);
                Ok(())
            })
        })
    })
}

/// A float for a matrix, and an array for a stack.
#[pyfunction]
fn hypervolume<'py>(points: &Array<'py>, reference: &Array<'py>) -> PyResult<Bound<'py, PyAny>> {
    let (py, problems) = (points.py(), Problems::new(points, reference)?);
    let solve_all = |volumes: &mut [f64], runtime: &Runtime| {
        problems.sets.for_each_part(volumes, runtime, |part, volumes| {
            let mut workspace = Workspace::default();
            part.for_each_set(volumes, |index, set, volume| {
                volume[0] = workspace.hypervolume(set, problems.reference(index), runtime)?;
                Ok(())
            })
        })
    };
    if points.ndim() == 3 {
        return Ok(fill(py, &[problems.sets.sets()], problems.steps(1), solve_all)?.into_any());
    }
    let mut volume = [0.0];
    call(py, problems.steps(1), |runtime| solve_all(&mut volume, runtime))?;
    volume[0].into_bound_py_any(py)
}

#[pyfunction]
fn contributions<'py>(points: &Array<'py>, reference: &Array<'py>) -> PyResult<Array<'py>> {
    for_each_set(points, reference, kernels::contributions)
}

#[pyfunction]
fn estimate(points: Points, reference: Reference, samples: usize, seed: u64) -> PyResult<(f64, f64)> {
    let estimate = run(&points, &reference, samples.max(1000), |points, reference, runtime| {
        kernels::estimate(points, reference, samples, seed, runtime)
    })?;
    Ok((estimate.value, estimate.standard_error))
}

#[pyfunction]
fn history<'py>(points: &Array<'py>, reference: &Array<'py>) -> PyResult<Array<'py>> {
    for_each_set(points, reference, kernels::history)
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
