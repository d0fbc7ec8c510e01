//! Unit codes as points between which distances make sense, in O(columns) a point.

use crate::memory::Vec;
use crate::{Error, Result, Rows};

/// How one setting becomes columns.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// One column, with the code itself.
    Number,
    /// One-hot if there is a column for each value. With fewer, each value is a mixture of cosines.
    Choice { values: usize, columns: usize },
}

impl Encoding {
    pub fn columns(self) -> usize {
        match self {
            Self::Number => 1,
            Self::Choice { columns, .. } => columns,
        }
    }
}

/// Returns a row for each row of `unit`, in which NaN marks an inactive setting.
///
/// An active choice's columns form a vector of about `length`. An inactive choice lies at the origin, and an
/// inactive number at 0.5.
pub fn embed(unit: Rows, encodings: &[Encoding], length: f64) -> Result<Vec<f64>> {
    if unit.width() != encodings.len() {
        return Err(Error::Invalid("the codes need a column for each setting".into()));
    }
    let width: usize = encodings.iter().map(|encoding| encoding.columns()).sum();
    let mut points = Vec::with_capacity(unit.len() * width);
    for (&code, &encoding) in unit.iter().flat_map(|row| row.iter().zip(encodings)) {
        let Encoding::Choice { values, columns } = encoding else {
            points.push(if code.is_nan() { 0.5 } else { code });
            continue;
        };
        let index = (code * values as f64).floor().min(values as f64 - 1.0);
        if code.is_nan() {
            points.resize(points.len() + columns, 0.0);
        } else if columns >= values {
            points.extend((0..columns).map(|column| if column as f64 == index { length } else { 0.0 }));
        } else {
            let amplitude = length * (2.0 / columns as f64).sqrt();
            points.extend((0..columns).map(|column| amplitude * ((index + 1.0) * frequency(column)).cos()));
        }
    }
    Ok(points)
}

/// These have no pattern, so they put any two values of a choice about equally far apart.
fn frequency(column: usize) -> f64 {
    let base = column as f64 + 1.5;
    100.0 * base * base.sqrt()
}
