//! Bindings of the settings codec and the index of repeats.

use numpy::{Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyUntypedArrayMethods};
use paretune_core::memory;
use paretune_core::space::{self, Condition, INACTIVE, Ladder, cell_float};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString, PyTuple};

use crate::arrays::{copied, matrix, vector, zeros};
use crate::call::guarded;

type Cells<'py> = Bound<'py, PyArray2<i64>>;
type Codes<'py> = Bound<'py, PyArray2<f64>>;
type Mask<'py> = Bound<'py, PyArray1<bool>>;

/// Reads a C-ordered matrix of `width` columns.
fn read<T: Element, R>(
    array: &Bound<'_, PyArray2<T>>,
    width: usize,
    with: impl FnOnce(&[T]) -> R,
) -> PyResult<R> {
    if width == 0 || array.shape()[1] != width || !array.is_c_contiguous() {
        return Err(PyValueError::new_err(format!("expected a C-ordered array of {width} columns")));
    }
    // SAFETY: the interpreter's lock is held and `with` runs no Python code, so nothing writes to the
    // array meanwhile. NumPy's borrow tracking would cost as much as the rest of a one-row call.
    let values = unsafe { array.as_slice() }?;
    guarded(|| Ok(with(values)))
}

fn read_row<R>(cells: &Cells<'_>, width: usize, row: usize, with: impl FnOnce(&[i64]) -> R) -> PyResult<R> {
    read(cells, width, |cells| cells.chunks_exact(width).nth(row).map(with))?
        .ok_or_else(|| PyIndexError::new_err(format!("no row {row}")))
}

#[pyclass(frozen, module = "paretune._core.space")]
struct Axis(space::Axis);

#[pymethods]
impl Axis {
    #[staticmethod]
    fn real(low: f64, high: f64, log: bool) -> Self {
        Self(space::Axis::real(low, high, log))
    }

    #[staticmethod]
    fn stepped(first: f64, step: f64, divisor: f64, high: f64, last_index: u64, log: bool) -> Self {
        Self(space::Axis::Stepped { ladder: Ladder::new(first, step, last_index, log), divisor, high })
    }

    #[staticmethod]
    fn integer(low: i64, step: i64, last_index: u64, log: bool) -> Self {
        Self(space::Axis::integer(low, step, last_index, log))
    }

    fn rungs<'py>(&self, py: Python<'py>, count: u64) -> PyResult<Bound<'py, PyArray1<i64>>> {
        guarded(|| vector(py, (0..count).map(|index| self.0.rung(index)).collect()))
    }
}

/// A setting's name, and its values if its cells index a list.
type Label = (Py<PyString>, Option<Py<PyTuple>>);

#[pyclass(frozen, module = "paretune._core.space")]
struct Codec {
    codec: space::Codec,
    labels: Vec<Label>,
    blank_params: Py<PyDict>,
}

#[pymethods]
impl Codec {
    #[new]
    #[allow(clippy::type_complexity)]
    fn new(
        py: Python<'_>,
        axes: Vec<PyRef<'_, Axis>>,
        labels: Vec<Label>,
        conditions: Vec<(usize, usize, Vec<(i64, i64)>)>,
    ) -> PyResult<Self> {
        let blank_params = labels.iter().map(|(name, _)| (name, py.None())).into_py_dict(py)?.unbind();
        guarded(|| {
            let axes = axes.iter().map(|axis| axis.0).collect();
            let conditions = conditions
                .into_iter()
                .map(|(child, parent, ranges)| Condition { child, parent, ranges: ranges.into() })
                .collect();
            Ok(Self { codec: space::Codec::new(axes, conditions), labels, blank_params })
        })
    }

    fn decode<'py>(&self, codes: &Codes<'py>) -> PyResult<Cells<'py>> {
        let width = self.labels.len();
        matrix(codes.py(), read(codes, width, |codes| self.codec.decode(codes))?, width)
    }

    fn encode<'py>(&self, cells: &Cells<'py>) -> PyResult<Codes<'py>> {
        let width = self.labels.len();
        matrix(cells.py(), read(cells, width, |cells| self.codec.encode(cells))?, width)
    }

    fn apply_conditions<'py>(&self, cells: &Cells<'py>) -> PyResult<Cells<'py>> {
        let mut copy = read(cells, self.labels.len(), |cells| memory::Vec::from(cells))?;
        self.codec.apply_conditions(&mut copy);
        matrix(cells.py(), copy, self.labels.len())
    }

    fn params<'py>(&self, cells: &Cells<'py>, row: usize) -> PyResult<Bound<'py, PyDict>> {
        let py = cells.py();
        // Copying a dict with the keys in place is quicker than growing one.
        let params = self.blank_params.bind(py).copy()?;
        let row = read_row(cells, self.labels.len(), row, |cells| memory::Vec::from(cells))?;
        for (((name, values), axis), cell) in self.labels.iter().zip(&self.codec.axes).zip(row) {
            match values {
                _ if cell == INACTIVE => params.del_item(name)?,
                Some(values) => params.set_item(name, values.bind(py).get_item(cell as usize)?)?,
                None if axis.holds_floats() => params.set_item(name, cell_float(cell))?,
                None => params.set_item(name, cell)?,
            }
        }
        Ok(params)
    }
}

#[pyclass(module = "paretune._core.space")]
struct Seen {
    seen: space::Seen,
    width: usize,
}

#[pymethods]
impl Seen {
    #[new]
    fn new(width: usize) -> Self {
        Self { seen: space::Seen::default(), width }
    }

    fn insert_all<'py>(&mut self, cells: &Cells<'py>) -> PyResult<Mask<'py>> {
        let new = read(cells, self.width, |cells| self.seen.insert_all(cells, self.width))?;
        vector(cells.py(), new)
    }

    fn find_new<'py>(&self, cells: &Cells<'py>) -> PyResult<Mask<'py>> {
        let new = read(cells, self.width, |cells| self.seen.find_new(cells, self.width))?;
        vector(cells.py(), new)
    }
}

#[pyclass(frozen, module = "paretune._core.space")]
struct Positions {
    positions: space::Positions,
    width: usize,
}

#[pymethods]
impl Positions {
    #[new]
    fn new(cells: &Cells<'_>) -> PyResult<Self> {
        let width = cells.shape()[1];
        Ok(Self { positions: read(cells, width, |cells| space::Positions::new(cells, width))?, width })
    }

    fn find<'py>(&self, cells: &Cells<'py>) -> PyResult<Bound<'py, PyArray1<i64>>> {
        let found = read(cells, self.width, |cells| self.positions.find(cells, self.width))?;
        vector(cells.py(), found)
    }
}

#[pyclass(frozen, module = "paretune._core.space")]
struct Scaling(space::Scaling);

#[pymethods]
impl Scaling {
    #[new]
    fn new(
        lower: PyReadonlyArray1<'_, f64>,
        upper: PyReadonlyArray1<'_, f64>,
        spans: PyReadonlyArray1<'_, f64>,
        is_integer: PyReadonlyArray1<'_, bool>,
    ) -> PyResult<Self> {
        if lower.is_empty() || [upper.len(), spans.len(), is_integer.len()] != [lower.len(); 3] {
            return Err(PyValueError::new_err("expected vectors of one length"));
        }
        let (lower, upper, spans) = (copied(&lower)?, copied(&upper)?, copied(&spans)?);
        guarded(|| {
            Ok(Self(space::Scaling { lower, upper, spans, is_integer: is_integer.as_slice()?.into() }))
        })
    }

    /// `codes` may have any strides.
    fn points<'py>(&self, codes: &Codes<'py>) -> PyResult<Codes<'py>> {
        let (height, width) = (codes.shape()[0], self.0.lower.len());
        if codes.shape()[1] != width {
            return Err(PyValueError::new_err(format!("expected an array of {width} columns")));
        }
        let points = zeros(codes.py(), height, width)?;
        // SAFETY: as in `read`, and nothing else refers to the new array yet.
        let (codes, values) = unsafe { (codes.as_array(), points.as_slice_mut()?) };
        if codes.strides()[1] == 1 || width == 1 {
            self.0.points(codes.rows().into_iter().filter_map(|row| row.to_slice()), values);
        } else {
            let copy: memory::Vec<f64> = guarded(|| Ok(codes.iter().copied().collect()))?;
            self.0.points(copy.chunks_exact(width), values);
        }
        Ok(points)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("INACTIVE", INACTIVE)?;
    module.add_class::<Axis>()?;
    module.add_class::<Codec>()?;
    module.add_class::<Positions>()?;
    module.add_class::<Scaling>()?;
    module.add_class::<Seen>()
}
