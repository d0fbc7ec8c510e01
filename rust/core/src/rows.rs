//! A borrowed row-major matrix: the input of every kernel.

use crate::memory::Vec;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    values: &'a [f64],
    width: usize,
    len: usize,
}

impl<'a> Rows<'a> {
    /// Views `values` as rows of `width` columns.
    ///
    /// # Panics
    /// If `width` is 0 or does not divide the length.
    #[inline]
    pub fn new(values: &'a [f64], width: usize) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "values must fill whole rows");
        Self { values, width, len: values.len() / width }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    #[inline]
    pub fn row(&self, index: usize) -> &'a [f64] {
        &self.values[index * self.width..][..self.width]
    }

    /// `len` rows from the row `first` on.
    #[inline]
    pub fn range(&self, first: usize, len: usize) -> Self {
        Self { values: &self.values[first * self.width..][..len * self.width], width: self.width, len }
    }

    #[inline]
    pub fn iter(&self) -> std::slice::ChunksExact<'a, f64> {
        self.values.chunks_exact(self.width)
    }

    /// One column's values.
    pub fn column(&self, column: usize) -> Vec<f64> {
        assert!(column < self.width);
        let mut values = Vec::filled(0.0, self.len);
        values.iter_mut().zip(self.iter()).for_each(|(value, row)| *value = row[column]);
        values
    }

    /// One column's values in the `chosen` rows, in that order.
    pub fn column_of(&self, column: usize, chosen: &[u32]) -> Vec<f64> {
        let (all, width) = (self.values.get(column..).unwrap_or_default(), self.width);
        let mut values = Vec::filled(0.0, chosen.len());
        values.iter_mut().zip(chosen).for_each(|(value, &row)| *value = all[row as usize * width]);
        values
    }

    /// The values of the chosen rows, in that order.
    pub fn take(&self, chosen: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        // With the width known, a row's copy is a few moves and no call.
        match self.width {
            2 => self.take_in::<2>(chosen),
            3 => self.take_in::<3>(chosen),
            4 => self.take_in::<4>(chosen),
            5 => self.take_in::<5>(chosen),
            6 => self.take_in::<6>(chosen),
            _ => {
                let mut values = Vec::with_capacity(chosen.len() * self.width);
                chosen.for_each(|row| values.extend_from_slice(self.row(row)));
                values
            }
        }
    }

    fn take_in<const WIDTH: usize>(&self, chosen: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let rows = self.values.as_chunks::<WIDTH>().0;
        let taken: Vec<[f64; WIDTH]> = chosen.map(|row| rows[row]).collect();
        taken.into_flattened()
    }

    /// Refuses NaN, naming the argument and its first such row.
    #[inline]
    pub fn require_no_nan(&self, name: &str) -> Result<()> {
        self.refuse(name, "NaN", f64::is_nan)
    }

    /// Refuses NaN and infinities, naming the argument and its first such row.
    pub fn require_finite(&self, name: &str) -> Result<()> {
        self.refuse(name, "NaN or an infinity", |value| !value.is_finite())
    }

    #[inline]
    fn refuse(&self, name: &str, what: &str, is_bad: impl Fn(f64) -> bool) -> Result<()> {
        // The fold has no early exit, so that it vectorises; only a refusal pays for the search.
        let any_bad = crate::simd::vectorised(
            #[inline(always)]
            || self.values.iter().fold(false, |seen, &value| seen | is_bad(value)),
        );
        if !any_bad {
            return Ok(());
        }
        let row = self.values.iter().position(|&value| is_bad(value)).unwrap_or(0) / self.width;
        Err(Error::Invalid(format!("{name} has {what} in row {row}; drop that row or give it a value")))
    }
}
