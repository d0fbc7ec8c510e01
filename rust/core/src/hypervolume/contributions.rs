//! What the hypervolume loses when one row alone is removed.

use super::degenerate::swept_if_faster;
use super::exclusive::{Rivals, one_by_one};
use super::sweep::{Piece, Scope, Sweep};
use super::{candidates, check, least_corner, measure, strips};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// A sweep for contributions visits about so many times the bounds of one for the hypervolume.
const WALKS: usize = 6;

/// The volume that each row dominates and no other does. Dominated and repeated rows get 0.
pub fn contributions(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
    check(points, reference)?;
    let rows = candidates::covering_twice(points, reference, runtime)?;
    let mut volumes = Vec::zeros(points.len());
    match *reference {
        _ if rows.is_empty() => {}
        [x, y] => strips::areas(points, &rows, [x, y], &mut volumes),
        [x, y, z] => strips::volumes(points, &rows, [x, y, z], &mut volumes, runtime)?,
        _ => {
            let sweep = |most_bounds| swept(points, &rows, reference, most_bounds, &mut volumes, runtime);
            if swept_if_faster(points, &rows, reference, WALKS, runtime, sweep)?.is_none() {
                one_by_one(points, &rows, Rivals::All, reference, &mut volumes, runtime)?;
            }
        }
    }
    Ok(volumes)
}

/// In order of the last column, a point has what it is first to cover in the others until a second comes.
fn swept(
    points: Rows,
    rows: &[u32],
    reference: &[f64],
    most_bounds: Option<usize>,
    volumes: &mut [f64],
    runtime: &Runtime,
) -> Result<()> {
    let rows = candidates::by_last_column(points, rows, 2, runtime)?;
    let (sorted, last) = (candidates::gather(points, &rows), points.width() - 1);
    let sorted = Rows::new(&sorted, points.width());
    let levels: Vec<f64> = sorted.iter().chain([reference]).map(|point| point[last]).collect();
    let credit = |Piece { volume, taker, owner }| {
        (owner as usize, measure(volume * (levels[taker as usize] - levels[owner as usize])))
    };
    let mut by_owner = Vec::zeros(levels.len());
    let sweep = Sweep::new(sorted, &least_corner(sorted), &reference[..last], Scope::CoveredTwice, runtime)?;
    sweep.limited_to(most_bounds).add_up(&mut by_owner, credit, runtime)?;
    rows.iter().zip(by_owner).for_each(|(&row, volume)| volumes[row as usize] = volume);
    Ok(())
}
