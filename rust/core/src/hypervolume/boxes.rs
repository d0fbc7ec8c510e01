//! The region that no point dominates, as disjoint boxes.

use super::limits::require_room_for_boxes;
use super::sweep::{Leftover, Sweep};
use super::{candidates, check};
use crate::{Result, Rows, Runtime};

/// The lower and the upper corners, row-major, of disjoint boxes that fill what no point dominates below
/// `reference`. None of them is flat.
pub fn undominated_boxes(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<(Vec<f64>, Vec<f64>)> {
    check(points, reference)?;
    let sorted = candidates::by_last_column(points, &candidates::covering(points, reference, runtime)?);
    let (sorted, floor) = (Rows::new(&sorted, points.width()), vec![f64::NEG_INFINITY; points.width()]);
    let (mut lower, mut upper) = (Vec::new(), Vec::new());
    let sweep = Sweep::new(sorted, &floor, reference, Leftover::Visit, runtime)?;
    sweep.for_each_leftover(points.width(), runtime, |edges| {
        if edges.iter().all(|(low, high)| low < high) {
            require_room_for_boxes(lower.len() + edges.len())?;
            lower.extend(edges.iter().map(|edge| edge.0));
            upper.extend(edges.iter().map(|edge| edge.1));
        }
        Ok(())
    })?;
    Ok((lower, upper))
}
