//! Bindings of the archive.

use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use paretune_core::archive::{Archive, Members};
use paretune_core::memory::Vec;
use pyo3::prelude::*;

use crate::arrays::{copied, matrix, rows, vector};
use crate::call::{call, guarded, to_exception};

/// About the nanoseconds that an addition spends on a value of the batch, or of a bounded archive.
const STEPS_PER_VALUE: usize = 30;

type PointsAndNumbers<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray1<i64>>);

#[pyclass(module = "paretune._core.archive")]
struct Front(Archive);

#[pymethods]
impl Front {
    #[new]
    fn new(width: usize, capacity: usize, reference: Option<PyReadonlyArray1<'_, f64>>) -> PyResult<Self> {
        let reference = reference.as_ref().map(copied).transpose()?;
        Archive::new(width, capacity, reference).map(Self).map_err(to_exception)
    }

    fn add<'py>(&mut self, points: PyReadonlyArray2<'py, f64>) -> PyResult<Bound<'py, PyArray1<bool>>> {
        let (py, points) = (points.py(), rows(&points, "points")?);
        // Thinning in many columns can take long at any size.
        let is_slow = self.0.may_thin(points.len()) && points.width() > 3;
        let steps =
            if is_slow { usize::MAX } else { points.values().len() * STEPS_PER_VALUE + self.0.size() };
        vector(py, call(py, steps, |runtime| self.0.add(points, runtime))?)
    }

    fn members<'py>(&self, py: Python<'py>) -> PyResult<PointsAndNumbers<'py>> {
        guarded(|| {
            let Members { values, numbers } = self.0.members();
            Ok((matrix(py, values, self.0.width())?, vector(py, numbers)?))
        })
    }

    fn restore(
        &mut self,
        points: PyReadonlyArray2<'_, f64>,
        numbers: PyReadonlyArray1<'_, i64>,
        offered: i64,
    ) -> PyResult<()> {
        guarded(|| {
            let values = Vec::from(rows(&points, "points")?.values());
            self.0
                .restore(Members { values, numbers: Vec::from(numbers.as_slice()?) }, offered)
                .map_err(to_exception)
        })
    }

    #[getter]
    fn offered(&self) -> i64 {
        self.0.offered()
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Front>()
}
