//! Bindings of the population samplers' variation.

use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use paretune_core::evolution::{self, Recipe};
use pyo3::prelude::*;

use crate::arrays::{matrix, rows};
use crate::call::call;

/// About the nanoseconds that breeding spends on a gene.
const STEPS_PER_GENE: usize = 10;

#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn breed<'py>(
    parents: PyReadonlyArray2<'py, f64>,
    levels: PyReadonlyArray1<'py, f64>,
    is_choice: PyReadonlyArray1<'py, bool>,
    shares: Vec<f64>,
    mutations: f64,
    resets: f64,
    count: usize,
    seed: u64,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, parents) = (parents.py(), rows(&parents, "parents")?);
    let recipe = Recipe {
        levels: levels.as_slice()?,
        is_choice: is_choice.as_slice()?,
        shares: &shares,
        mutations,
        resets,
    };
    let steps = count * parents.width() * STEPS_PER_GENE;
    matrix(
        py,
        call(py, steps, |runtime| evolution::breed(parents, recipe, count, seed, runtime))?,
        parents.width(),
    )
}

#[pyfunction]
fn take_from_both<'py>(
    first: PyReadonlyArray2<'py, f64>,
    second: PyReadonlyArray2<'py, f64>,
    chosen: PyReadonlyArray1<'py, i64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, chosen) = (first.py(), chosen.as_slice()?);
    let (first, second) = (rows(&first, "first")?, rows(&second, "second")?);
    let steps = chosen.len() * first.width() / 4;
    matrix(py, call(py, steps, |_| evolution::take_from_both(first, second, chosen))?, first.width())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(breed, module)?)?;
    module.add_function(wrap_pyfunction!(take_from_both, module)?)
}
