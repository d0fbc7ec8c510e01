//! Bindings of the reader and the writer of tables as text.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use numpy::{Element, PyArray1, PyReadonlyArray1};
use paretune_core::memory::{self, or_unwind};
use paretune_core::table::{self, Kind, Layout, Value, read_number};
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};
use rustc_hash::FxHashMap;

use crate::arrays::vector;
use crate::call::{guarded, to_exception};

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
        guarded(|| {
            let mut text = String::new();
            for piece in pieces.try_iter()? {
                let piece: PyBackedStr = piece?.extract()?;
                or_unwind(text.try_reserve(piece.len()));
                text += &piece;
                pieces.py().check_signals()?;
            }
            Ok(Self(pieces.py().detach(|| table::Sheet::new(text, separator as u8, skipped))))
        })
    }

    #[getter]
    fn unclosed(&self) -> Option<usize> {
        self.0.unclosed
    }

    fn row<'py>(&self, py: Python<'py>, row: usize) -> PyResult<(Bound<'py, PyList>, Bound<'py, PyList>)> {
        self.check(&[row as i64])?;
        guarded(|| {
            let (cells, flags) = (PyList::empty(py), PyList::empty(py));
            for column in 0..self.0.length(row) {
                append_text(&cells, &self.0.cell(row, column))?;
                flags.append(self.0.is_quoted(row, column))?;
            }
            Ok((cells, flags))
        })
    }

    fn quoted<'py>(&self, column: usize, rows: Indices<'py>) -> PyResult<Array<'py, bool>> {
        self.check(rows.as_slice()?)?;
        let flags = rows.as_slice()?.iter().map(|&row| self.0.is_quoted(row as usize, column));
        collected(rows.py(), flags)
    }

    fn words<'py>(&self, column: usize, rows: Indices<'py>) -> PyResult<Array<'py, bool>> {
        let is_word = |cell: Cow<str>| {
            cell.starts_with(|first| !matches!(first, '0'..='9' | '-' | '.'))
                || cell.ends_with(char::is_alphabetic)
        };
        collected(rows.py(), self.cells(column, &rows)?.map(is_word))
    }

    fn widths<'py>(&self, py: Python<'py>) -> PyResult<Array<'py, i64>> {
        collected(py, (0..self.0.height()).map(|row| self.0.width(row) as i64))
    }

    fn equals<'py>(&self, column: usize, rows: Indices<'py>, text: &str) -> PyResult<Array<'py, bool>> {
        collected(rows.py(), self.cells(column, &rows)?.map(|cell| cell == text))
    }

    fn with_marks<'py>(
        &self,
        column: usize,
        rows: Indices<'py>,
        most: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        guarded(|| {
            let texts = PyList::empty(rows.py());
            let marked = self.cells(column, &rows)?.filter(|cell| cell.contains(['.', ',']));
            marked.take(most).try_for_each(|cell| append_text(&texts, &cell))?;
            Ok(texts)
        })
    }

    fn distinct<'py>(
        &self,
        column: usize,
        rows: Indices<'py>,
    ) -> PyResult<(Bound<'py, PyList>, Array<'py, i64>)> {
        guarded(|| {
            let (texts, mut codes) = (PyList::empty(rows.py()), FxHashMap::default());
            let mut coded = memory::Vec::with_capacity(rows.as_slice()?.len());
            for cell in self.cells(column, &rows)? {
                or_unwind(codes.try_reserve(1));
                let next = codes.len() as i64;
                coded.push(match codes.entry(cell) {
                    Entry::Occupied(entry) => *entry.get(),
                    Entry::Vacant(entry) => {
                        append_text(&texts, entry.key())?;
                        *entry.insert(next)
                    }
                });
            }
            Ok((texts, vector(rows.py(), coded)?))
        })
    }

    fn numbers<'py>(
        &self,
        column: usize,
        rows: Indices<'py>,
        decimal: char,
    ) -> PyResult<(Array<'py, f64>, Array<'py, u8>)> {
        let read = self.cells(column, &rows)?.map(|cell| read_number(&cell, decimal == ','));
        let (values, kinds) = guarded(|| Ok(read.map(|(value, kind)| (value, kind as u8)).unzip()))?;
        Ok((vector(rows.py(), values)?, vector(rows.py(), kinds)?))
    }

    fn integers<'py>(&self, column: usize, rows: Indices<'py>) -> PyResult<Option<Array<'py, i64>>> {
        let values: Option<_> =
            guarded(|| Ok(self.cells(column, &rows)?.map(|cell| cell.trim().parse::<i64>().ok()).collect()))?;
        values.map(|values| vector(rows.py(), values)).transpose()
    }
}

/// Returns a tuple for each column: its parent, key, kinds, bits and texts.
#[pyfunction]
fn read_objects<'py>(
    py: Python<'py>,
    text: &str,
    nested: Vec<String>,
    max_columns: usize,
) -> PyResult<Bound<'py, PyList>> {
    guarded(|| {
        let nested: Vec<&str> = nested.iter().map(String::as_str).collect();
        let fields = py.detach(|| table::read_objects(text, &nested, max_columns)).map_err(to_exception)?;
        let columns = PyList::empty(py);
        for field in fields {
            let texts = PyList::empty(py);
            field.texts.iter().try_for_each(|text| append_text(&texts, text))?;
            let key = PyString::from_bytes(py, field.key.as_bytes())?;
            columns.append((field.parent, key, vector(py, field.kinds)?, vector(py, field.bits)?, texts))?;
        }
        Ok(columns)
    })
}

fn collected<T: Element>(py: Python<'_>, values: impl Iterator<Item = T>) -> PyResult<Array<'_, T>> {
    guarded(|| vector(py, values.collect()))
}

/// Appending a `&str` would panic if Python had no memory for it.
fn append_text(list: &Bound<'_, PyList>, text: &str) -> PyResult<()> {
    list.append(PyString::from_bytes(list.py(), text.as_bytes())?)
}

fn texts(list: &Bound<'_, PyAny>) -> PyResult<memory::Vec<PyBackedStr>> {
    list.try_iter()?.map(|text| text?.extract()).collect()
}

#[derive(FromPyObject)]
enum Column<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    Texts(#[pyo3(from_py_with = texts)] memory::Vec<PyBackedStr>),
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
fn lines<'py>(
    columns: &Bound<'py, PyAny>,
    leads: Vec<String>,
    end: &str,
    nan: &str,
    infinity: &str,
) -> PyResult<Bound<'py, PyString>> {
    guarded(|| {
        let extracted: Vec<Column> = columns.extract()?;
        let borrowed: Vec<_> = extracted.iter().map(Column::borrowed).collect::<PyResult<_>>()?;
        PyString::from_bytes(columns.py(), &Layout { leads: &leads, end, nan, infinity }.lines(&borrowed))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TEXT", Kind::Text as u8)?;
    module.add("NUMBER", Kind::Number as u8)?;
    module.add("CODE", Kind::Code as u8)?;
    module.add("INTEGER", Value::Integer as u8)?;
    module.add("FLOAT", Value::Float as u8)?;
    module.add_class::<Sheet>()?;
    module.add_function(wrap_pyfunction!(read_objects, module)?)?;
    module.add_function(wrap_pyfunction!(lines, module)?)
}
