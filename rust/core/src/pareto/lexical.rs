//! The form that most algorithms here start from: distinct rows in lexicographic order.
//!
//! A row can then be dominated only by earlier ones. Its index in this order is its *position*.

use super::Dominance;
use crate::memory::Vec;
use crate::order::{Lexsorted, argsort, lexsort};
use crate::{Result, Rows, Runtime};

pub struct Lexical<'a> {
    points: Rows<'a>,
    dominance: Dominance,
    /// The row at each position.
    rows: Vec<u32>,
    /// Each remaining row, and the distinct row that it equals.
    repeats: Vec<(u32, u32)>,
}

impl<'a> Lexical<'a> {
    pub fn new(points: Rows<'a>, dominance: Dominance, runtime: &Runtime) -> Result<Self> {
        // Where a tie rules out dominance, tied rows stand in descending order.
        let sign = if dominance == Dominance::Strict { -1.0 } else { 1.0 };
        let value = |row: usize, column: usize| sign * points.row(row)[column];
        let Lexsorted { mut rows, is_repeat } = lexsort(&points.column(0), points.width(), value, runtime)?;
        let mut repeats = Vec::new();
        if is_repeat.contains(&true) {
            let (mut flags, mut original) = (is_repeat.iter(), 0);
            rows.retain(|&row| {
                let is_repeat = flags.next() == Some(&true);
                if is_repeat {
                    repeats.push((row, original));
                } else {
                    original = row;
                }
                !is_repeat
            });
        }
        runtime.check()?;
        Ok(Self { points, dominance, rows, repeats })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.points.width()
    }

    pub fn dominance(&self) -> Dominance {
        self.dominance
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    #[inline(always)]
    pub fn point(&self, position: usize) -> &[f64] {
        self.points.row(self.rows[position] as usize)
    }

    pub fn into_repeats(self) -> Vec<(u32, u32)> {
        self.repeats
    }

    /// A column's values, from the position `first` on.
    #[inline]
    pub fn values(&self, column: usize, first: usize) -> impl Iterator<Item = f64> {
        let (values, width) = (&self.points.values()[column..], self.width());
        self.rows[first..].iter().map(move |&row| values[row as usize * width])
    }

    /// A column's value at each position.
    pub fn column(&self, column: usize) -> Vec<f64> {
        self.points.column_of(column, &self.rows)
    }

    /// The positions in a column's order. Ties stand so that a row follows all those that dominate it.
    pub fn ascending(&self, column: usize) -> Vec<u32> {
        let mut values = self.column(column);
        if self.dominance == Dominance::Pareto {
            return argsort(&values);
        }
        values.iter_mut().for_each(|value| *value = -*value);
        let mut positions = argsort(&values);
        positions.reverse();
        positions
    }

    /// Where each position stands in [`Self::ascending`].
    pub fn places(&self, column: usize) -> Vec<u32> {
        let mut places = Vec::filled(0, self.len());
        (0..).zip(self.ascending(column)).for_each(|(place, position)| places[position as usize] = place);
        places
    }

    /// Writes one result a position as one result a row.
    #[inline]
    pub fn write_by_row<T: Copy>(&self, by_position: impl IntoIterator<Item = T>, results: &mut [T]) {
        for (&row, result) in self.rows.iter().zip(by_position) {
            results[row as usize] = result;
        }
        for &(row, original) in &self.repeats {
            results[row as usize] = results[original as usize];
        }
    }
}
