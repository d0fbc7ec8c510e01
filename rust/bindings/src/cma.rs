//! Bindings of CMA-ES.

use std::collections::BTreeMap;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use paretune_core::Rows;
use paretune_core::cma::{Cma, Settings, State, require_size};
use paretune_core::memory::Vec;
use pyo3::prelude::*;

use crate::arrays::{copied, matrix, rows, vector, zeros};
use crate::call::{call_dense, guarded, to_exception};
use crate::fitness::{Vector, results};

#[pyclass(module = "paretune._core.cma")]
struct Search(Cma);

impl Search {
    fn steps(&self, points: usize) -> usize {
        let width = self.0.coordinates();
        points * width * if self.0.is_diagonal() { 2 } else { 2 + width / 32 }
    }

    fn learn(&mut self, py: Python<'_>, points: Rows, objectives: Rows, violations: &[f64]) -> PyResult<()> {
        require_size("x", points.len(), points.width()).map_err(to_exception)?;
        let factoring = if self.0.is_diagonal() { 0 } else { points.width() };
        let steps = self.steps(points.len() + factoring);
        call_dense(py, steps, |runtime| self.0.tell(points, objectives, violations, runtime))
    }
}

#[pymethods]
impl Search {
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        mean: Vector<'_>,
        spread: Vector<'_>,
        floor: Vector<'_>,
        lower: Vector<'_>,
        upper: Vector<'_>,
        population: usize,
        seed: u64,
        is_diagonal: bool,
    ) -> PyResult<Self> {
        let settings = Settings {
            population,
            is_diagonal,
            spread: copied(&spread)?,
            floor: copied(&floor)?,
            lower: copied(&lower)?,
            upper: copied(&upper)?,
        };
        guarded(|| Cma::new(&copied(&mean)?, settings, seed).map(Self).map_err(to_exception))
    }

    #[staticmethod]
    fn from_state(state: BTreeMap<String, Vector<'_>>) -> PyResult<Self> {
        let state: State =
            state.into_iter().map(|(name, array)| Ok((name, copied(&array)?))).collect::<PyResult<_>>()?;
        guarded(|| Cma::from_state(state).map(Self).map_err(to_exception))
    }

    fn state<'py>(&self, py: Python<'py>) -> PyResult<BTreeMap<String, Bound<'py, PyArray1<f64>>>> {
        guarded(|| self.0.state().into_iter().map(|(name, values)| Ok((name, vector(py, values)?))).collect())
    }

    fn ask<'py>(&mut self, py: Python<'py>, count: usize) -> PyResult<Bound<'py, PyArray2<f64>>> {
        require_size("n", count, self.0.coordinates()).map_err(to_exception)?;
        // NumPy's allocator asks for huge pages, which saves a large generation most of its page faults.
        let array = zeros(py, count, self.0.coordinates())?;
        // SAFETY: the array is new, and nothing else refers to it yet.
        let points = unsafe { array.as_slice_mut()? };
        call_dense(py, self.steps(count), |runtime| self.0.ask(points, runtime))?;
        Ok(array)
    }

    fn tell(
        &mut self,
        x: PyReadonlyArray2<'_, f64>,
        objectives: PyReadonlyArray2<'_, f64>,
        violations: Option<Vector<'_>>,
    ) -> PyResult<()> {
        let points = rows(&x, "x")?;
        let (objectives, violations) = results(&objectives, &violations)?;
        self.learn(x.py(), points, objectives, violations)
    }

    /// Tells a whole generation of one objective if it needs no conversion, and returns whether it did.
    ///
    /// Checking the arguments in Python would take a quarter of a small generation's time.
    fn tell_if_plain(&mut self, x: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (Ok(x), Ok(values)) = (x.cast_exact::<PyArray2<f64>>(), values.cast_exact::<PyArray1<f64>>())
        else {
            return Ok(false);
        };
        let (count, width) = (values.len(), self.0.coordinates());
        // SAFETY: no Rust code writes to an array that Python can already see.
        let (Ok(points), Ok(values)) = (unsafe { (x.as_slice(), values.as_slice()) }) else {
            return Ok(false);
        };
        let is_plain = x.shape() == [count, width] && x.is_c_contiguous() && count >= self.0.population();
        if !is_plain || values.iter().any(|value| value.is_nan()) {
            return Ok(false);
        }
        self.learn(x.py(), Rows::new(points, width), Rows::new(values, 1), &[]).map(|()| true)
    }

    #[getter]
    fn population(&self) -> usize {
        self.0.population()
    }

    #[getter]
    fn is_diagonal(&self) -> bool {
        self.0.is_diagonal()
    }

    #[getter]
    fn generation(&self) -> u64 {
        self.0.generation()
    }

    #[getter]
    fn stop_reason(&self) -> Option<&'static str> {
        self.0.stop_reason()
    }

    #[getter]
    fn floor<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        guarded(|| vector(py, Vec::from(self.0.floor())))
    }

    #[setter]
    fn set_floor(&mut self, floor: Vector<'_>) -> PyResult<()> {
        guarded(|| self.0.set_floor(copied(&floor)?).map_err(to_exception))
    }

    #[getter]
    fn mean<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        guarded(|| vector(py, self.0.mean()))
    }

    #[getter]
    fn spread<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        guarded(|| vector(py, self.0.spread()))
    }

    #[getter]
    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        guarded(|| matrix(py, self.0.covariance().map_err(to_exception)?, self.0.coordinates()))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Search>()
}
