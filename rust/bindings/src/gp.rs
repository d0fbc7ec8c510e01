//! Bindings of the Gaussian process.

use std::sync::Arc;

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use paretune_core::{Error, gp};
use pyo3::prelude::*;

use crate::arrays::{matrix, rows};
use crate::call::{call, to_exception};

type Matrix<'py> = PyReadonlyArray2<'py, f64>;
type Values<'py> = PyReadonlyArray1<'py, f64>;
type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// About the nanoseconds that a query takes.
const STEPS_PER_QUERY: usize = 500;

fn copied(values: Values) -> Vec<f64> {
    values.as_array().to_vec()
}

#[pyclass(frozen, module = "paretune._core.gp")]
struct Model {
    layout: Arc<gp::Layout>,
    prior: gp::Prior,
}

#[pymethods]
impl Model {
    #[new]
    fn new(choices: Vec<usize>, beliefs: Matrix, shared_deviation: f64) -> PyResult<Self> {
        let [means, deviations, lowest, highest] = rows(&beliefs, "beliefs")?
            .iter()
            .map(<[f64]>::to_vec)
            .collect::<Vec<_>>()
            .try_into()
            .map_err(|_| to_exception(Error::Invalid("beliefs must have four rows".into())))?;
        let prior = gp::Prior { means, deviations, lowest, highest, shared_deviation };
        Ok(Self { layout: Arc::new(gp::Layout::new(choices)), prior })
    }

    fn fit(&self, points: Matrix, values: Values, start: Values, evaluations: usize) -> PyResult<Process> {
        let (py, points) = (points.py(), rows(&points, "points")?);
        let (values, start) = (copied(values), copied(start));
        let process = call(py, points.len() * (evaluations + 1) * STEPS_PER_QUERY, |runtime| {
            gp::Process::fit(self.layout.clone(), (points, &values), &self.prior, start, evaluations, runtime)
        })?;
        Ok(Process(Arc::new(process)))
    }
}

#[pyclass(frozen, module = "paretune._core.gp")]
struct Process(Arc<gp::Process>);

#[pymethods]
impl Process {
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> Vector<'py> {
        PyArray1::from_slice(py, &self.0.parameters)
    }

    #[getter]
    fn misfit(&self) -> f64 {
        self.0.misfit
    }

    fn believing(&self, points: Matrix) -> PyResult<Self> {
        let (py, points) = (points.py(), rows(&points, "points")?);
        let process = call(py, points.len() * STEPS_PER_QUERY, |runtime| self.0.believing(points, runtime))?;
        Ok(Self(Arc::new(process)))
    }

    fn forecast<'py>(&self, points: Matrix<'py>) -> PyResult<(Vector<'py>, Vector<'py>)> {
        let (py, points) = (points.py(), rows(&points, "points")?);
        let forecast = call(py, points.len() * STEPS_PER_QUERY, |runtime| self.0.forecast(points, runtime))?;
        Ok((PyArray1::from_vec(py, forecast.means), PyArray1::from_vec(py, forecast.deviations)))
    }

    fn warp<'py>(&self, py: Python<'py>, values: Values) -> Vector<'py> {
        PyArray1::from_iter(py, values.as_array().iter().map(|&value| self.0.warp().forward(value)))
    }

    fn unwarp<'py>(&self, py: Python<'py>, warped: Values) -> Vector<'py> {
        PyArray1::from_iter(py, warped.as_array().iter().map(|&value| self.0.warp().backward(value)))
    }
}

#[pyclass(frozen, module = "paretune._core.gp")]
struct Acquisition(gp::Acquisition);

#[pymethods]
impl Acquisition {
    #[new]
    fn new(
        objectives: Vec<Option<PyRef<'_, Process>>>,
        lower: Matrix,
        upper: Matrix,
        limits: Vec<(PyRef<'_, Process>, f64, bool)>,
        daring: f64,
    ) -> PyResult<Self> {
        let processes = objectives.iter().map(|process| Some(process.as_ref()?.0.clone())).collect();
        let limits = limits
            .iter()
            .map(|&(ref process, bound, is_strict)| gp::Limit {
                process: process.0.clone(),
                bound,
                is_strict,
            })
            .collect();
        let acquisition =
            gp::Acquisition::new(processes, rows(&lower, "lower")?, rows(&upper, "upper")?, limits);
        let mut acquisition = acquisition.map_err(to_exception)?;
        acquisition.daring = daring;
        Ok(Self(acquisition))
    }

    fn scores<'py>(&self, points: Matrix<'py>, known: Values) -> PyResult<Vector<'py>> {
        let (py, points) = (points.py(), rows(&points, "points")?);
        let known = copied(known);
        let scores =
            call(py, points.len() * STEPS_PER_QUERY, |runtime| self.0.scores(points, &known, runtime))?;
        Ok(PyArray1::from_vec(py, scores))
    }

    fn climb<'py>(
        &self,
        starts: Matrix<'py>,
        lowest: Values,
        highest: Values,
        evaluations: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (py, starts) = (starts.py(), rows(&starts, "starts")?);
        let (mut points, lowest, highest) = (starts.values().to_vec(), copied(lowest), copied(highest));
        call(py, points.len() * evaluations * STEPS_PER_QUERY, |runtime| {
            let climb = |point| self.0.climb(point, (&lowest, &highest), evaluations, runtime);
            points.chunks_exact_mut(starts.width()).try_for_each(climb)
        })?;
        matrix(py, points, starts.width())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Acquisition>()?;
    module.add_class::<Model>()?;
    module.add_class::<Process>()
}
