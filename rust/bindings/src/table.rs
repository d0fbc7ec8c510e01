//! Bindings of the reader and the writer of tables as text.

use std::borrow::Cow;

use numpy::{PyArray1, PyReadonlyArray1};
use paretune_core::table::{self, Kind, Layout, read_number};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use rustc_hash::FxHashMap;

type Array<'py, T> = Bound<'py, PyArray1<T>>;
type Indices<'py> = PyReadonlyArray1<'py, i64>;

#[pyclass(frozen, module = "paretune._core.table")]
struct Sheet(table::Sheet);

impl Sheet {
    fn check(&self, rows: &[i64]) -> PyResult<()> {
        match rows.iter().any(|&row| row as usize >= self.0.height()) {
            true => Err(PyIndexError::new_err("a row lies outside the sheet")),
            false => Ok(()),
        }
    }

    fn cells<'a>(&'a self, column: usize, rows: &'a Indices) -> PyResult<impl Iterator<Item = Cow<'a, str>>> {
        let rows = rows.as_slice()?;
        self.check(rows)?;
        Ok(rows.iter().map(move |&row| self.0.cell(row as usize, column)))
    }
}

#[pymethods]
impl Sheet {
    /// The text comes in pieces, so that Python never holds a second copy of it.
    #[new]
    #[pyo3(signature = (pieces, separator, skipped = 0))]
    fn new(pieces: &Bound<'_, PyAny>, separator: char, skipped: usize) -> PyResult<Self> {
        if !separator.is_ascii() {
            return Err(PyValueError::new_err("the separator must be ASCII"));
        }
        let mut text = String::new();
        for piece in pieces.try_iter()? {
            text += piece?.extract::<&str>()?;
            pieces.py().check_signals()?;
        }
        Ok(Self(pieces.py().detach(|| table::Sheet::new(text, separator as u8, skipped))))
    }

    #[getter]
    fn unclosed(&self) -> Option<usize> {
        self.0.unclosed
    }

    fn row(&self, row: usize) -> PyResult<(Vec<Cow<'_, str>>, Vec<bool>)> {
        self.check(&[row as i64])?;
        let cell = |column| (self.0.cell(row, column), self.0.is_quoted(row, column));
        Ok((0..self.0.length(row)).map(cell).unzip())
    }

    fn quoted<'py>(&self, column: usize, rows: Indices<'py>) -> PyResult<Array<'py, bool>> {
        self.check(rows.as_slice()?)?;
        let flags = rows.as_slice()?.iter().map(|&row| self.0.is_quoted(row as usize, column));
        Ok(PyArray1::from_iter(rows.py(), flags))
    }

    fn words<'py>(&self, column: usize, rows: Indices<'py>) -> PyResult<Array<'py, bool>> {
        let is_word = |cell: Cow<str>| {
            cell.starts_with(|first| !matches!(first, '0'..='9' | '-' | '.'))
                || cell.ends_with(char::is_alphabetic)
        };
        Ok(PyArray1::from_iter(rows.py(), self.cells(column, &rows)?.map(is_word)))
    }

    fn widths<'py>(&self, py: Python<'py>) -> Array<'py, i64> {
        PyArray1::from_iter(py, (0..self.0.height()).map(|row| self.0.width(row) as i64))
    }

    fn equals<'py>(&self, column: usize, rows: Indices<'py>, text: &str) -> PyResult<Array<'py, bool>> {
        Ok(PyArray1::from_iter(rows.py(), self.cells(column, &rows)?.map(|cell| cell == text)))
    }

    fn with_marks(&self, column: usize, rows: Indices<'_>, most: usize) -> PyResult<Vec<String>> {
        let marked = self.cells(column, &rows)?.filter(|cell| cell.contains(['.', ',']));
        Ok(marked.take(most).map(Cow::into_owned).collect())
    }

    fn distinct<'py>(
        &self,
        column: usize,
        rows: Indices<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Array<'py, i64>)> {
        let (mut texts, mut codes) = (Vec::new(), FxHashMap::default());
        let coded = self.cells(column, &rows)?.map(|cell| {
            *codes.entry(cell).or_insert_with_key(|cell| {
                texts.push(cell.clone());
                texts.len() as i64 - 1
            })
        });
        let coded = PyArray1::from_iter(rows.py(), coded);
        Ok((texts.into_pyobject(rows.py())?, coded))
    }

    fn numbers<'py>(
        &self,
        column: usize,
        rows: Indices<'py>,
        decimal: char,
    ) -> PyResult<(Array<'py, f64>, Array<'py, u8>)> {
        let read = self.cells(column, &rows)?.map(|cell| read_number(&cell, decimal == ','));
        let (values, kinds) = read.map(|(value, kind)| (value, kind as u8)).unzip();
        Ok((PyArray1::from_vec(rows.py(), values), PyArray1::from_vec(rows.py(), kinds)))
    }

    fn integers<'py>(&self, column: usize, rows: Indices<'py>) -> PyResult<Option<Array<'py, i64>>> {
        let values: Option<Vec<i64>> =
            self.cells(column, &rows)?.map(|cell| cell.trim().parse().ok()).collect();
        Ok(values.map(|values| PyArray1::from_vec(rows.py(), values)))
    }
}

#[derive(FromPyObject)]
enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    Texts(Vec<PyBackedStr>),
}

impl Column<'_> {
    fn borrowed(&self) -> PyResult<table::Column<'_>> {
        Ok(match self {
            Self::Floats(values) => table::Column::Floats(values.as_slice()?),
            Self::Integers(values) => table::Column::Integers(values.as_slice()?),
            Self::Texts(values) => table::Column::Texts(values.iter().map(|text| &**text).collect()),
        })
    }
}

#[pyfunction]
fn lines(columns: Vec<Column>, leads: Vec<String>, end: &str, nan: &str, infinity: &str) -> PyResult<String> {
    let columns: Vec<_> = columns.iter().map(Column::borrowed).collect::<PyResult<_>>()?;
    Ok(Layout { leads: &leads, end, nan, infinity }.lines(&columns))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TEXT", Kind::Text as u8)?;
    module.add("NUMBER", Kind::Number as u8)?;
    module.add("CODE", Kind::Code as u8)?;
    module.add_class::<Sheet>()?;
    module.add_function(wrap_pyfunction!(lines, module)?)
}
