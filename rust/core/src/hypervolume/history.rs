//! The hypervolume of every prefix of the rows, from what each row adds.

use super::sweep::{Leftover, Sweep};
use super::{candidates, check, least_corner, staircase};
use crate::{Result, Rows, Runtime};

/// Element `i` is the hypervolume of the rows `0..=i`.
pub fn history(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
    check(points, reference)?;
    let rows = candidates::improving(points, reference);
    let gains = match *reference {
        _ if rows.is_empty() => Vec::new(),
        [x, y] => staircase::gains(points, &rows, [x, y], runtime)?,
        _ => {
            let values = candidates::gather(points, &rows);
            let kept = Rows::new(&values, points.width());
            Sweep::new(kept, &least_corner(kept), reference, Leftover::Skip, runtime)?.gains(runtime)?
        }
    };
    let (mut history, mut total) = (Vec::with_capacity(points.len()), 0.0);
    for (row, gain) in rows.into_iter().zip(gains) {
        history.resize(row as usize, total);
        total += gain;
    }
    history.resize(points.len(), total);
    Ok(history)
}
