//! Bindings of the Gaussian process's kernels.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use paretune_core::{Rows, gp};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{copied, matrix, rows, vector};
use crate::call::{call, call_dense, guarded, to_exception};

type Matrix<'py> = PyReadonlyArray2<'py, f64>;
type Values<'py> = PyReadonlyArray1<'py, f64>;
type Vector<'py> = Bound<'py, PyArray1<f64>>;
type Points<'py> = Bound<'py, PyArray2<f64>>;

/// About the nanoseconds that a point takes.
const STEPS_PER_POINT: usize = 500;

/// Any object with these attributes.
#[derive(FromPyObject)]
struct Terms<T> {
    matern: T,
    linear: T,
    quadratic: T,
}

impl Terms<Matrix<'_>> {
    fn rows(&self) -> PyResult<gp::Terms<Rows<'_>>> {
        Ok(gp::Terms {
            matern: rows(&self.matern, "matern")?,
            linear: rows(&self.linear, "linear")?,
            quadratic: rows(&self.quadratic, "quadratic")?,
        })
    }
}

#[pyclass(frozen, get_all, module = "paretune._core.gp")]
struct Likelihood {
    value: f64,
    by_log_matern_scales: Py<PyArray1<f64>>,
    by_log_linear_scales: Py<PyArray1<f64>>,
    by_log_quadratic_scales: Py<PyArray1<f64>>,
    by_roughness: f64,
    by_noise: Py<PyArray1<f64>>,
    by_targets: Py<PyArray1<f64>>,
}

#[pyclass(frozen, module = "paretune._core.gp")]
struct Predictor {
    inner: gp::Predictor,
    count: usize,
}

#[pyfunction]
#[pyo3(signature = (features, targets, *, scales, roughness, noise))]
fn predictor(
    features: Terms<Matrix>,
    targets: Values,
    scales: Terms<Values>,
    roughness: f64,
    noise: Values,
) -> PyResult<Option<Predictor>> {
    let py = targets.py();
    let scales = gp::Terms {
        matern: copied(&scales.matern)?,
        linear: copied(&scales.linear)?,
        quadratic: copied(&scales.quadratic)?,
    };
    let kernel = gp::Kernel { scales, roughness };
    let observations =
        gp::Observations { features: features.rows()?, targets: &copied(&targets)?, noise: &copied(&noise)? };
    let count = observations.targets.len();
    let inner =
        call_dense(py, count * STEPS_PER_POINT, |runtime| gp::Predictor::new(kernel, observations, runtime))?;
    Ok(inner.map(|inner| Predictor { inner, count }))
}

#[pymethods]
impl Predictor {
    #[getter]
    fn amplitude(&self) -> f64 {
        self.inner.amplitude
    }

    fn likelihood(&self, py: Python<'_>) -> PyResult<Likelihood> {
        let found = call_dense(py, self.count * STEPS_PER_POINT, |_| Ok(gp::likelihood(&self.inner)))?;
        let array = |values| vector(py, values).map(Bound::unbind);
        Ok(Likelihood {
            value: found.value,
            by_log_matern_scales: array(found.by_log_scales.matern)?,
            by_log_linear_scales: array(found.by_log_scales.linear)?,
            by_log_quadratic_scales: array(found.by_log_scales.quadratic)?,
            by_roughness: found.by_roughness,
            by_noise: array(found.by_noise)?,
            by_targets: array(found.by_targets)?,
        })
    }

    fn condition_on(&self, py: Python<'_>, features: Terms<Matrix>, noise: Values) -> PyResult<Self> {
        let (features, noise) = (features.rows()?, copied(&noise)?);
        let steps = noise.len() * STEPS_PER_POINT;
        let inner = call_dense(py, steps, |runtime| self.inner.condition_on(features, &noise, runtime))?;
        Ok(Self { inner, count: self.count + noise.len() })
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        features: Terms<Matrix>,
        noise: f64,
    ) -> PyResult<(Vector<'py>, Vector<'py>)> {
        let features = features.rows()?;
        let steps = features.matern.len() * STEPS_PER_POINT;
        let prediction = call_dense(py, steps, |runtime| self.inner.predict(features, noise, runtime))?;
        Ok((vector(py, prediction.means)?, vector(py, prediction.stds)?))
    }
}

#[pyclass(frozen, module = "paretune._core.gp")]
struct HypervolumeImprovement(gp::HypervolumeImprovement);

#[pymethods]
impl HypervolumeImprovement {
    #[new]
    fn new(lower: Matrix, upper: Matrix, log_normal_factors: Vec<Option<f64>>) -> PyResult<Self> {
        let (lower, upper) = (rows(&lower, "lower")?, rows(&upper, "upper")?);
        guarded(|| {
            gp::HypervolumeImprovement::new(lower, upper, &log_normal_factors).map(Self).map_err(to_exception)
        })
    }

    fn expected<'py>(&self, py: Python<'py>, predictions: Vec<(Values, Values)>) -> PyResult<Vector<'py>> {
        let copy = |(means, stds)| Ok(gp::Prediction { means: copied(&means)?, stds: copied(&stds)? });
        let predictions = predictions.into_iter().map(copy).collect::<PyResult<Vec<_>>>()?;
        let steps = predictions.first().map_or(0, |first| first.means.len()) * STEPS_PER_POINT;
        vector(py, call(py, steps, |_| self.0.expected(&predictions))?)
    }
}

#[pyfunction]
fn normal_cdf<'py>(py: Python<'py>, values: Values) -> PyResult<Vector<'py>> {
    let mut values = copied(&values)?;
    gp::normal_cdf(&mut values);
    vector(py, values)
}

#[pyfunction]
fn embed<'py>(
    unit: Matrix<'py>,
    values: PyReadonlyArray1<usize>,
    columns: PyReadonlyArray1<usize>,
    length: f64,
) -> PyResult<Points<'py>> {
    let encoding = |(&values, &columns)| match values {
        0 => gp::Encoding::Number,
        _ => gp::Encoding::Choice { values, columns },
    };
    let encodings: Vec<_> = values.as_slice()?.iter().zip(columns.as_slice()?).map(encoding).collect();
    let width = encodings.iter().map(|encoding| encoding.columns()).sum();
    let (py, unit) = (unit.py(), rows(&unit, "unit")?);
    matrix(py, call(py, unit.len() * width, |_| gp::embed(unit, &encodings, length))?, width)
}

#[pyfunction]
fn main_effects<'py>(unit: Matrix<'py>, columns: PyReadonlyArray1<usize>) -> PyResult<Points<'py>> {
    let (py, unit, columns) = (unit.py(), rows(&unit, "unit")?, columns.as_slice()?);
    if columns.iter().any(|&column| column >= unit.width()) {
        return Err(PyValueError::new_err("unit lacks one of the columns"));
    }
    let width = gp::main_effect_width(columns.len());
    matrix(py, call(py, unit.len() * width, |_| Ok(gp::main_effects(unit, columns)))?, width)
}

#[pyfunction]
#[pyo3(signature = (centres, *, levels, is_choice, deviations, probabilities, clip, seed))]
fn perturb<'py>(
    centres: Matrix<'py>,
    levels: Values,
    is_choice: PyReadonlyArray1<bool>,
    deviations: Values,
    probabilities: Values,
    clip: bool,
    seed: u64,
) -> PyResult<Points<'py>> {
    let perturbation = gp::Perturbation {
        levels: levels.as_slice()?,
        is_choice: is_choice.as_slice()?,
        deviations: deviations.as_slice()?,
        probabilities: probabilities.as_slice()?,
        clip,
    };
    let (py, centres) = (centres.py(), rows(&centres, "centres")?);
    matrix(py, call(py, centres.values().len(), |_| perturbation.apply(centres, seed))?, centres.width())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<HypervolumeImprovement>()?;
    module.add_class::<Likelihood>()?;
    module.add_class::<Predictor>()?;
    module.add_function(wrap_pyfunction!(embed, module)?)?;
    module.add_function(wrap_pyfunction!(main_effects, module)?)?;
    module.add_function(wrap_pyfunction!(perturb, module)?)?;
    module.add_function(wrap_pyfunction!(normal_cdf, module)?)?;
    module.add_function(wrap_pyfunction!(predictor, module)?)
}
