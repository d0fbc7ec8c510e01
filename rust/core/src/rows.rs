//! A borrowed row-major matrix: the input of every kernel.

use crate::memory::Vec;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    values: &'a [f64],
    width: usize,
}

impl<'a> Rows<'a> {
    /// Views `values` as rows of `width` columns.
    ///
    /// # Panics
    /// If `width` is 0 or does not divide the length.
    pub fn new(values: &'a [f64], width: usize) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "values must fill whole rows");
        Self { values, width }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.values.len() / self.width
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

    #[inline]
    pub fn iter(&self) -> std::slice::ChunksExact<'a, f64> {
        self.values.chunks_exact(self.width)
    }

    /// The values of the chosen rows, in that order.
    pub fn take(&self, chosen: impl ExactSizeIterator<Item = usize>) -> Vec<f64> {
        let mut values = Vec::with_capacity(chosen.len() * self.width);
        chosen.for_each(|row| values.extend_from_slice(self.row(row)));
        values
    }

    /// Refuses NaN, naming the argument and its first such row.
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
