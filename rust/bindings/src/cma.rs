//! Bindings of CMA-ES.

use std::collections::BTreeMap;

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use paretune_core::cma::{Cma, Settings, State, require_size};
use pyo3::prelude::*;

use crate::arrays::{matrix, rows};
use crate::call::{call, to_exception};
use crate::fitness::{Vector, results};

#[pyclass(module = "paretune._core.cma")]
struct Search(Cma);

impl Search {
    fn steps(&self, points: usize) -> usize {
        let width = self.0.coordinates();
        points * width * (2 + width / 32)
    }
}

#[pymethods]
impl Search {
    #[new]
    fn new(
        mean: Vec<f64>,
        spread: Vec<f64>,
        floor: Vec<f64>,
        lower: Vec<f64>,
        upper: Vec<f64>,
        population: usize,
        seed: u64,
    ) -> PyResult<Self> {
        let settings = Settings { population, spread, floor, lower, upper };
        Cma::new(&mean, settings, seed).map(Self).map_err(to_exception)
    }

    #[staticmethod]
    fn from_state(state: BTreeMap<String, Vector<'_>>) -> PyResult<Self> {
        let state: State = state.into_iter().map(|(name, array)| (name, array.as_array().to_vec())).collect();
        Cma::from_state(state).map(Self).map_err(to_exception)
    }

    fn state<'py>(&self, py: Python<'py>) -> BTreeMap<String, Bound<'py, PyArray1<f64>>> {
        self.0.state().into_iter().map(|(name, values)| (name, PyArray1::from_vec(py, values))).collect()
    }

    fn ask<'py>(&mut self, py: Python<'py>, count: usize) -> PyResult<Bound<'py, PyArray2<f64>>> {
        require_size("n", count, self.0.coordinates()).map_err(to_exception)?;
        // NumPy's allocator asks for huge pages, which saves a large generation most of its page faults.
        let array = PyArray2::zeros(py, [count, self.0.coordinates()], false);
        let mut borrowed = array.readwrite();
        let points = borrowed.as_slice_mut()?;
        call(py, self.steps(count), |runtime| self.0.ask(points, runtime))?;
        Ok(array)
    }

    fn tell(
        &mut self,
        x: PyReadonlyArray2<'_, f64>,
        objectives: PyReadonlyArray2<'_, f64>,
        violations: Option<Vector<'_>>,
    ) -> PyResult<()> {
        let points = rows(&x, "x")?;
        require_size("x", points.len(), points.width()).map_err(to_exception)?;
        let (objectives, violations) = results(&objectives, &violations)?;
        let steps = self.steps(points.len() + points.width());
        call(x.py(), steps, |runtime| self.0.tell(points, objectives, violations, runtime))
    }

    #[getter]
    fn population(&self) -> usize {
        self.0.population()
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
    fn floor<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_slice(py, self.0.floor())
    }

    #[setter]
    fn set_floor(&mut self, floor: Vector<'_>) -> PyResult<()> {
        self.0.set_floor(floor.as_array().to_vec()).map_err(to_exception)
    }

    #[getter]
    fn mean<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.0.mean())
    }

    #[getter]
    fn spread<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.0.spread())
    }

    #[getter]
    fn covariance<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        matrix(py, self.0.covariance(), self.0.coordinates())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Search>()
}
