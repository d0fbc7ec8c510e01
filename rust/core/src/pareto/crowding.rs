//! The crowding distance of NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002), in O(m n log n).

use super::require_within_limit;
use crate::memory::Vec;
use crate::order::sorted_by_value;
use crate::{Result, Rows, Runtime};

/// For each row, the sum over the columns of the gap between its two neighbours, as a share of the
/// column's finite range.
///
/// A column's first and last rows get infinity, ties standing in row order, and so do the ends of its
/// finite values. A constant column adds nothing. One or two rows are all ends.
pub fn crowding(points: Rows, runtime: &Runtime) -> Result<Vec<f64>> {
    let mut distances = Vec::zeros(points.len());
    crowding_into(points, &mut distances, runtime)?;
    Ok(distances)
}

/// As [`crowding`], into one slot a row. The slots start as 0.
pub fn crowding_into(points: Rows, distances: &mut [f64], runtime: &Runtime) -> Result<()> {
    require_within_limit(points)?;
    let len = points.len();
    if len <= 2 {
        distances.fill(f64::INFINITY);
        return Ok(());
    }
    let mut sorted = Vec::new();
    for column in 0..points.width() {
        runtime.check()?;
        sort_column(points, column, &mut sorted);
        if sorted[0].0 == sorted[len - 1].0 {
            continue;
        }
        let start = sorted.iter().take_while(|entry| entry.0 == f64::NEG_INFINITY).count();
        let end = len - sorted.iter().rev().take_while(|entry| entry.0 == f64::INFINITY).count();
        let finite = &sorted[start..end];
        for &(_, row) in [sorted.first(), sorted.last(), finite.first(), finite.last()].into_iter().flatten()
        {
            distances[row] = f64::INFINITY;
        }
        if let [(low, _), .., (high, _)] = *finite
            && low < high
        {
            // Halving keeps the widest ranges from overflowing.
            let scale = if (high - low).is_finite() { 1.0 } else { 0.5 };
            let gap = |below: f64, above: f64| scale * above - scale * below;
            let range = gap(low, high);
            for around in finite.windows(3) {
                distances[around[1].1] += gap(around[0].0, around[2].0) / range;
            }
        }
    }
    Ok(())
}

/// Replaces the values and rows of the column before with those of `column`, ascending.
///
/// On a front of two objectives, or along a curve, the order of the column before serves again, or its reverse.
fn sort_column(points: Rows, column: usize, sorted: &mut Vec<(f64, usize)>) {
    let (values, width) = (&points.values()[column..], points.width());
    let rises = |a: &(f64, usize), b: &(f64, usize)| values[a.1 * width] < values[b.1 * width];
    if sorted.len() > 1 && rises(&sorted[1], &sorted[0]) {
        sorted.reverse();
    }
    if sorted.is_empty() || !sorted.is_sorted_by(rises) {
        *sorted = sorted_by_value(points.len(), move |row| (values[row * width], row), |entry| entry.0);
    } else {
        sorted.iter_mut().for_each(|entry| entry.0 = values[entry.1 * width]);
    }
}
