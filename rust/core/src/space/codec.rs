//! Whole rows of settings, with the conditions that switch some of them off.

use super::axis::{clamped, linear_cell, linear_code};
use super::{Axis, INACTIVE, cell_float};
use crate::memory::Vec;
use crate::simd;

/// Fewer plain floats in a row are not worth a vector pass.
const MIN_LINEAR_AXES: usize = 8;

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
    conditions: Vec<Condition>,
    /// The ends of each axis, if most are floats on a linear scale. One vector pass then converts those.
    lows: Vec<f64>,
    highs: Vec<f64>,
    /// The axes that this pass does not serve.
    others: Vec<usize>,
}

impl Codec {
    pub fn new(axes: Vec<Axis>, conditions: Vec<Condition>) -> Self {
        let ends = |axis: &Axis| match *axis {
            Axis::Real { low, high, log: false, .. } => Some((low, high)),
            _ => None,
        };
        let linear = axes.iter().filter_map(ends).count();
        let has_pass = linear >= MIN_LINEAR_AXES && 2 * linear > axes.len();
        let passed = || axes.iter().filter(|_| has_pass).map(|axis| ends(axis).unwrap_or((0.0, 1.0)));
        Self {
            lows: passed().map(|(low, _)| low).collect(),
            highs: passed().map(|(_, high)| high).collect(),
            others: (0..axes.len()).filter(|&index| !has_pass || ends(&axes[index]).is_none()).collect(),
            axes,
            conditions,
        }
    }

    pub fn decode(&self, codes: &[f64]) -> Vec<i64> {
        let mut cells =
            self.map_rows(codes, |low, high, code| linear_cell(low, high, clamped(code)), Axis::cell);
        self.apply_conditions(&mut cells);
        cells
    }

    /// Inactive settings get NaN.
    pub fn encode(&self, cells: &[i64]) -> Vec<f64> {
        let linear = |low, high, cell| {
            let code = linear_code(low, high, cell_float(cell));
            if cell == INACTIVE { f64::NAN } else { code }
        };
        self.map_rows(cells, linear, |axis, cell| if cell == INACTIVE { f64::NAN } else { axis.code(cell) })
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

    fn map_rows<A: Copy, B: Copy + Default>(
        &self,
        values: &[A],
        linear: impl Fn(f64, f64, A) -> B,
        convert: impl Fn(&Axis, A) -> B,
    ) -> Vec<B> {
        let width = self.axes.len();
        let mut converted = Vec::filled(B::default(), values.len());
        simd::vectorised(
            #[inline(always)]
            || {
                for (row, results) in values.chunks_exact(width).zip(converted.chunks_exact_mut(width)) {
                    let ends = self.lows.iter().zip(self.highs.iter());
                    for ((result, &value), (&low, &high)) in results.iter_mut().zip(row).zip(ends) {
                        *result = linear(low, high, value);
                    }
                    for &index in &self.others {
                        results[index] = convert(&self.axes[index], row[index]);
                    }
                }
            },
        );
        converted
    }
}
