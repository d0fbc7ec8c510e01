//! The crowding distance of NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002).

use super::require_within_limit;
use crate::memory::Vec;
use crate::order::{key, sorted_by_key, value};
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
    for column in 0..points.width() {
        runtime.check()?;
        let sorted = sorted_by_key(len, |row| (key(points.row(row)[column]), row), |entry| entry.0);
        if sorted[0].0 == sorted[len - 1].0 {
            continue;
        }
        let start = sorted.partition_point(|entry| entry.0 == key(f64::NEG_INFINITY));
        let end = sorted.partition_point(|entry| entry.0 < key(f64::INFINITY));
        let finite = &sorted[start..end];
        for &(_, row) in [sorted.first(), sorted.last(), finite.first(), finite.last()].into_iter().flatten()
        {
            distances[row] = f64::INFINITY;
        }
        if let [(low, _), .., (high, _)] = *finite
            && low < high
        {
            // Halving keeps the widest ranges from overflowing.
            let scale = if (value(high) - value(low)).is_finite() { 1.0 } else { 0.5 };
            let gap = |below, above| scale * value(above) - scale * value(below);
            let range = gap(low, high);
            for around in finite.windows(3) {
                distances[around[1].1] += gap(around[0].0, around[2].0) / range;
            }
        }
    }
    Ok(())
}
