//! Pareto ranks, the non-dominated filter and crowding distances.
//!
//! Inputs hold no NaN: callers check with [`Rows::require_no_nan`].

mod crowding;
mod cull;

pub use crowding::crowding;
pub use cull::cull;

use crate::order::{break_ties, key, sorted_by_key};
use crate::{Result, Rows, Runtime};

/// The front of each row, from 0. Equal rows share a front.
pub fn rank(points: Rows, runtime: &Runtime) -> Result<Vec<u32>> {
    let mut order = sorted_by_key(points.len(), |row| row, |&row| key(points.row(row)[0]));
    break_ties(&mut order, points.width(), |&row, column| key(points.row(row)[column]));
    let mut fronts: Vec<Vec<usize>> = Vec::new();
    let mut ranks = vec![0; points.len()];
    for row in order {
        runtime.check()?;
        let beats = |&other: &usize| cull::beats(points.row(other), points.row(row), false);
        let front = fronts.partition_point(|front| front.iter().rev().any(beats));
        fronts.resize(fronts.len().max(front + 1), Vec::new());
        fronts[front].push(row);
        ranks[row] = front as u32;
    }
    Ok(ranks)
}

/// Whether no other row dominates each row or, if `weak`, beats it in every column.
pub fn nondominated(points: Rows, weak: bool, runtime: &Runtime) -> Result<Vec<bool>> {
    let survivors = cull(points, weak);
    let mut mask = vec![false; points.len()];
    for &row in &survivors {
        runtime.check()?;
        let point = points.row(row as usize);
        mask[row as usize] =
            !survivors.iter().any(|&other| cull::beats(points.row(other as usize), point, weak));
    }
    Ok(mask)
}
