//! Whole rows of settings, with the conditions that switch some of them off.

use super::{Axis, INACTIVE, cell_float};
use crate::memory::Vec;

/// `child` is active only while `parent` is, with a value in one of `ranges` (cells, ends included).
#[derive(Clone, Debug)]
pub struct Condition {
    pub child: usize,
    pub parent: usize,
    pub ranges: Vec<(i64, i64)>,
}

#[derive(Clone, Debug)]
pub struct Codec {
    pub axes: Vec<Axis>,
    /// Ordered so that a setting's own conditions come before those that it is the parent of.
    pub conditions: Vec<Condition>,
}

impl Codec {
    pub fn decode(&self, codes: &[f64]) -> Vec<i64> {
        let mut cells = self.map_rows(codes, Axis::cell);
        self.apply_conditions(&mut cells);
        cells
    }

    /// Inactive settings get NaN.
    pub fn encode(&self, cells: &[i64]) -> Vec<f64> {
        self.map_rows(cells, |axis, cell| if cell == INACTIVE { f64::NAN } else { axis.code(cell) })
    }

    pub fn apply_conditions(&self, cells: &mut [i64]) {
        for row in cells.chunks_exact_mut(self.axes.len()) {
            for condition in &self.conditions {
                if !self.holds(condition, row[condition.parent]) {
                    row[condition.child] = INACTIVE;
                }
            }
        }
    }

    fn holds(&self, condition: &Condition, cell: i64) -> bool {
        let floats = self.axes[condition.parent].holds_floats();
        let within = |&(low, high): &(i64, i64)| match floats {
            true => (cell_float(low)..=cell_float(high)).contains(&cell_float(cell)),
            false => (low..=high).contains(&cell),
        };
        cell != INACTIVE && condition.ranges.iter().any(within)
    }

    fn map_rows<A: Copy, B: Copy + Default>(&self, values: &[A], convert: impl Fn(&Axis, A) -> B) -> Vec<B> {
        let width = self.axes.len();
        let mut converted = Vec::filled(B::default(), values.len());
        for (row, results) in values.chunks_exact(width).zip(converted.chunks_exact_mut(width)) {
            for ((axis, &value), result) in self.axes.iter().zip(row).zip(results) {
                *result = convert(axis, value);
            }
        }
        converted
    }
}
