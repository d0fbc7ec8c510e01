//! The hypervolume of every prefix of the rows, from what each row adds.

use super::degenerate::swept_if_faster;
use super::exclusive::{Rivals, one_by_one};
use super::sweep::{Scope, Sweep};
use super::{candidates, check, least_corner, staircase};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// In no particular order, a sweep searches as far as the points are many. Past this many, a tree is faster.
const MAX_SWEPT: usize = 1 << 17;
/// With one more column, it visits about so many times the bounds of a sweep for the hypervolume.
const WALKS: usize = 3;

/// Element `i` is the hypervolume of the rows `0..=i`.
pub fn history(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
    check(points, reference)?;
    let rows = candidates::improving(points, reference);
    let values = candidates::gather(points, &rows);
    let gains = gains(Rows::new(&values, points.width()), reference, runtime)?;
    let (mut history, mut total) = (Vec::with_capacity(points.len()), 0.0);
    for (row, gain) in rows.into_iter().zip(gains) {
        history.resize(row as usize, total);
        total += gain;
    }
    history.resize(points.len(), total);
    Ok(history)
}

/// What each point adds to those before it.
fn gains(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
    if let [x, y] = *reference {
        return staircase::gains(points, [x, y], runtime);
    }
    let rows: Vec<u32> = (0..points.len() as u32).collect();
    let sweep = |most_bounds| {
        let mut gains = Vec::zeros(points.len());
        let sweep = Sweep::new(points, &least_corner(points), reference, Scope::Covered, runtime)?;
        sweep.limited_to(most_bounds).add_up(
            &mut gains,
            |piece| (piece.taker as usize, piece.volume),
            runtime,
        )?;
        Ok(gains)
    };
    if (1..=MAX_SWEPT).contains(&points.len())
        && let Some(gains) = swept_if_faster(points, &rows, reference, WALKS, runtime, sweep)?
    {
        return Ok(gains);
    }
    let mut gains = Vec::zeros(points.len());
    one_by_one(points, &rows, Rivals::Earlier, reference, &mut gains, runtime)?;
    Ok(gains)
}
