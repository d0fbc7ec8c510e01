//! The choice between a sweep and pivots in many columns.
//!
//! A sweep's work follows the number of corners of the dominated region. That is vast on a full front in many
//! columns, but small on a curve or a surface, where pivots would cut the same points again and again.

use super::{pivot, swept_volume};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// A sweep is first tried on a few evenly spaced rows. Little work does not repay that.
const MIN_WALKED_ROWS: usize = 64;
const TRIAL_ROWS: usize = 32;
/// The whole may have so many times the bounds a point that the trial may.
const SLACK: usize = 12;

/// Runs `sweep(most_bounds)` where a sweep is likely the faster method, unless it gives up.
///
/// `walks` is about how many times the bounds of a hypervolume it visits.
pub fn swept_if_faster<T>(
    points: Rows,
    rows: &[u32],
    reference: &[f64],
    walks: usize,
    runtime: &Runtime,
    sweep: impl FnOnce(Option<usize>) -> Result<T>,
) -> Result<Option<T>> {
    let width = points.width();
    if width < pivot::MIN_WIDTH {
        return sweep(None).map(Some);
    }
    if rows.len() * walks < MIN_WALKED_ROWS {
        return Ok(None);
    }
    // A curve along which half of the columns rise has about this many.
    let bounds_per_point = width * (width / 4).max(2);
    let tried = TRIAL_ROWS.min(rows.len());
    let sample: Vec<u32> = (0..tried).map(|index| rows[index * rows.len() / tried]).collect();
    let outcome = swept_volume(points, &sample, reference, Some(tried * bounds_per_point), runtime)
        .and_then(|_| sweep(Some(SLACK * walks * rows.len() * bounds_per_point)));
    match outcome {
        Err(Error::TooLarge(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
