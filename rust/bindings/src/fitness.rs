//! Bindings of the order by fitness.

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use paretune_core::Rows;
use paretune_core::fitness::{self, Diversity};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{rows, vector};
use crate::call::{call, to_exception};

pub type Vector<'py> = PyReadonlyArray1<'py, f64>;

/// About the nanoseconds that ordering spends on a value.
const STEPS_PER_OBJECTIVE: usize = 60;

/// Borrows the results of a generation. NaN is refused wherever the order would read it.
pub fn results<'a>(
    objectives: &'a PyReadonlyArray2<'_, f64>,
    violations: &'a Option<Vector<'_>>,
) -> PyResult<(Rows<'a>, &'a [f64])> {
    let objectives = rows(objectives, "objectives")?;
    let Some(violations) = violations else {
        objectives.require_no_nan("objectives").map_err(to_exception)?;
        return Ok((objectives, &[]));
    };
    let violations = violations.as_slice()?;
    if violations.len() != objectives.len() {
        return Err(PyValueError::new_err("violations must have one value per row of objectives"));
    }
    let is_unordered = |(values, violation): (&[f64], &f64)| {
        violation.is_nan() || (*violation <= 0.0 && values.iter().any(|value| value.is_nan()))
    };
    match objectives.iter().zip(violations).position(is_unordered) {
        None => Ok((objectives, violations)),
        Some(row) => Err(PyValueError::new_err(format!(
            "objectives or violations has NaN in row {row}; give a failed point an infinite violation"
        ))),
    }
}

#[pyfunction]
fn places<'py>(
    objectives: PyReadonlyArray2<'py, f64>,
    violations: Option<Vector<'py>>,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let py = objectives.py();
    let (objectives, violations) = results(&objectives, &violations)?;
    let steps = objectives.values().len() * STEPS_PER_OBJECTIVE;
    let places = call(py, steps, |runtime| {
        Ok(fitness::places(objectives, violations, runtime)?.into_iter().map(i64::from).collect())
    })?;
    vector(py, places)
}

#[pyfunction]
fn order<'py>(
    objectives: PyReadonlyArray2<'py, f64>,
    violations: Option<Vector<'py>>,
    crowding: bool,
    wanted: usize,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let py = objectives.py();
    let (objectives, violations) = results(&objectives, &violations)?;
    let diversity = if crowding { Diversity::Crowding } else { Diversity::Thinning };
    let steps = objectives.values().len() * STEPS_PER_OBJECTIVE;
    let order = call(py, steps, |runtime| {
        let order = fitness::order(objectives, violations, diversity, wanted, runtime)?;
        Ok(order.into_iter().map(|row| row as i64).collect())
    })?;
    vector(py, order)
}

#[pyfunction]
fn leads<'py>(points: PyReadonlyArray2<'py, f64>, old: usize) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (py, points) = (points.py(), rows(&points, "points")?);
    let leads = call(py, points.values().len() * STEPS_PER_OBJECTIVE, |_| {
        Ok(fitness::shifted_distances(points, old))
    })?;
    vector(py, leads)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(places, module)?)?;
    module.add_function(wrap_pyfunction!(order, module)?)?;
    module.add_function(wrap_pyfunction!(leads, module)?)
}
