//! The region that no point dominates, as disjoint boxes.

use super::limits::{MAX_BOX_VALUES, too_many_boxes};
use super::sweep::{Scope, Sweep};
use super::{candidates, check};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// The boxes are the last of the sweep's bounds, and at least about one in this many.
const BOUNDS_PER_BOX: f64 = 4.0;

/// The lower and the upper corners, row-major, of disjoint boxes that fill what no point dominates below
/// `reference`. None of them is flat.
pub fn undominated_boxes(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<(Vec<f64>, Vec<f64>)> {
    check(points, reference)?;
    let rows =
        candidates::by_last_column(points, &candidates::covering(points, reference, runtime)?, 1, runtime)?;
    let sorted = candidates::gather(points, &rows);
    let (sorted, floor) =
        (Rows::new(&sorted, points.width()), Vec::filled(f64::NEG_INFINITY, points.width()));
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    let sweep = Sweep::new(sorted, &floor, reference, Scope::Whole, runtime)?;
    let most_bounds = BOUNDS_PER_BOX * (MAX_BOX_VALUES / points.width()) as f64;
    if points.width() > 3 && sweep.count_bounds(most_bounds, runtime)? > most_bounds {
        return Err(too_many_boxes());
    }
    sweep.for_each_leftover(points.width(), runtime, |edges| {
        if edges.iter().all(|(low, high)| low < high) {
            if lower.len() + edges.len() > MAX_BOX_VALUES {
                return Err(too_many_boxes());
            }
            lower.extend(edges.iter().map(|edge| edge.0));
            upper.extend(edges.iter().map(|edge| edge.1));
        }
        Ok(())
    })?;
    Ok((lower, upper))
}
