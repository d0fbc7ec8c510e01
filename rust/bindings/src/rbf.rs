//! Bindings of the cubic RBF.

use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use paretune_core::Rows;
use paretune_core::rbf::{Clusters, CubicRbf, MAX_POINTS};
use pyo3::prelude::*;

use crate::arrays::{matrix, rows, vector};
use crate::call::{call_dense, guarded, to_exception};

type Input<'py> = PyReadonlyArray2<'py, f64>;
type Output<'py> = Bound<'py, PyArray2<f64>>;

/// SIMD does about this many multiply-adds in one of `call`'s steps.
const MULTIPLY_ADDS_PER_STEP: usize = 16;

#[pyclass(module = "paretune._core.rbf")]
struct Model(CubicRbf);

/// The steps of adding `new` points, to reach `total`.
fn fitting_steps(new: Rows, total: usize) -> usize {
    new.len().saturating_mul(total).saturating_mul(total + new.width()) / MULTIPLY_ADDS_PER_STEP
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, x: Input, y: Input, smooth: bool) -> PyResult<Self> {
        let clusters = if smooth { Clusters::Smoothed } else { Clusters::Resolved };
        let (x, y) = (rows(&x, "x")?, rows(&y, "y")?);
        call_dense(py, fitting_steps(x, x.len()), |runtime| CubicRbf::new(x, y, clusters, runtime)).map(Self)
    }

    fn add(&mut self, py: Python<'_>, x: Input, y: Input) -> PyResult<()> {
        let (x, y) = (rows(&x, "x")?, rows(&y, "y")?);
        call_dense(py, fitting_steps(x, self.0.x().len() + x.len()), |runtime| self.0.add(x, y, runtime))
    }

    fn set_y(&mut self, y: Input) -> PyResult<()> {
        guarded(|| self.0.set_y(rows(&y, "y")?).map_err(to_exception))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: Input,
        with_distances: bool,
    ) -> PyResult<(Output<'py>, Bound<'py, PyArray1<f64>>, f64)> {
        let x = rows(&x, "x")?;
        let steps = x.len().saturating_mul(self.0.steps_per_query()) / MULTIPLY_ADDS_PER_STEP;
        let prediction = call_dense(py, steps, |runtime| self.0.predict(x, with_distances, runtime))?;
        let values = matrix(py, prediction.values, self.0.y().width())?;
        Ok((values, vector(py, prediction.distances)?, prediction.smoothing))
    }

    fn x<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        guarded(|| matrix(py, self.0.x().values().into(), self.0.x().width()))
    }

    fn y<'py>(&self, py: Python<'py>) -> PyResult<Output<'py>> {
        guarded(|| matrix(py, self.0.y().values().into(), self.0.y().width()))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("MAX_POINTS", MAX_POINTS)?;
    module.add_class::<Model>()
}
