//! Bindings of the Pareto kernels.

use numpy::Element;
use paretune_core::{Result, Runtime, Stack, pareto};
use pyo3::prelude::*;

use crate::stacks::{Array, fill, per_row, stack};

/// About the nanoseconds that these kernels spend on a value.
const STEPS_PER_VALUE: usize = 10;

/// Runs a kernel that gives one result a row.
fn run<'py, T: Element>(
    points: &Array<'py>,
    kernel: impl FnOnce(Stack, &mut [T], &Runtime) -> Result<()> + Send,
) -> PyResult<Array<'py, T>> {
    let sets = stack(points)?;
    let steps = sets.rows().values().len() * STEPS_PER_VALUE;
    fill(points.py(), per_row(points), steps, |results, runtime| kernel(sets, results, runtime))
}

#[pyfunction]
fn rank<'py>(points: &Array<'py>) -> PyResult<Array<'py, i64>> {
    run(points, pareto::rank_each)
}

#[pyfunction]
fn nondominated<'py>(points: &Array<'py>, weak: bool) -> PyResult<Array<'py, bool>> {
    run(points, |sets, mask, runtime| pareto::nondominated_in_each(sets, weak, mask, runtime))
}

#[pyfunction]
fn crowding<'py>(points: &Array<'py>) -> PyResult<Array<'py>> {
    run(points, |sets, distances, runtime| {
        sets.for_each_part(distances, runtime, |part, distances| {
            part.for_each_set(distances, |_, set, distances| {
                set.require_no_nan("points")?;
                pareto::crowding_into(set, distances, runtime)
            })
        })
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(rank, module)?)?;
    module.add_function(wrap_pyfunction!(nondominated, module)?)?;
    module.add_function(wrap_pyfunction!(crowding, module)?)
}
