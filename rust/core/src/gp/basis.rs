//! Basis functions for the effect that each number has on its own, in O(numbers) a point.

use std::f64::consts::PI;

use crate::Rows;
use crate::memory::Vec;

/// The mean of x², for x uniform in [−½, ½].
const MEAN_SQUARE: f64 = 1.0 / 12.0;

/// How many columns `main_effects` makes of so many numbers.
pub fn main_effect_width(numbers: usize) -> usize {
    4 * numbers + 1
}

/// Returns, for the codes u in some `columns` of each row: every (u − ½)² less its mean, the sum of those, and
/// then every cos 2πu, cos 3πu and cos 4πu. A NaN gives zeros.
///
/// # Panics
/// If a column is out of range.
pub fn main_effects(unit: Rows, columns: &[usize]) -> Vec<f64> {
    let count = columns.len();
    let width = main_effect_width(count);
    let mut basis = Vec::zeros(unit.len() * width);
    for (row, out) in unit.iter().zip(basis.chunks_exact_mut(width)) {
        for (at, code) in columns.iter().map(|&column| row[column]).enumerate() {
            if code.is_nan() {
                continue;
            }
            out[at] = (code - 0.5).powi(2) - MEAN_SQUARE;
            out[count] += out[at];
            // Chebyshev's recurrence gives the higher frequencies from one cosine.
            let first = (PI * code).cos();
            let (mut previous, mut current) = (1.0, first);
            for wave in 1..=3 {
                (previous, current) = (current, 2.0 * first * current - previous);
                out[wave * count + 1 + at] = current;
            }
        }
    }
    basis
}
