//! Pareto ranks, the non-dominated filter and crowding distances.
//!
//! Inputs hold no NaN: callers check with [`Rows::require_no_nan`]. This file chooses the algorithm.

mod cells;
mod crowding;
mod cull;
mod lexical;
mod pairs;
mod peel;
mod places;
mod set;
mod sweep;
#[cfg(test)]
mod tests;

pub use crowding::crowding;
pub use cull::cull;

use self::lexical::Lexical;
use self::places::places;
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// Rows are numbered in 32 bits.
const MAX_ROWS: usize = u32::MAX as usize;
/// A thread needs this many rows to repay its start.
const ROWS_PER_THREAD: usize = 8192;

/// When one row beats another.
#[derive(Clone, Copy, PartialEq)]
enum Beats {
    /// It is greater in no column, and the two differ.
    ByDominance,
    InEveryColumn,
}

impl Beats {
    /// By how much a key must be less than that of a different row, in every column.
    fn margin(self) -> u64 {
        u64::from(self == Self::InEveryColumn)
    }
}

/// Refuses more rows than these kernels can number.
fn require_within_limit(points: Rows) -> Result<()> {
    if points.len() <= MAX_ROWS {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "points has {} rows, and the limit is {MAX_ROWS}; filter it in parts, and go on with what they keep",
        points.len()
    )))
}

/// The front of each row, from 0. Equal rows share a front.
pub fn rank(points: Rows, runtime: &Runtime) -> Result<Vec<u32>> {
    require_within_limit(points)?;
    let varying = varying_columns(points);
    if varying.is_empty() {
        return Ok(Vec::zeros(points.len()));
    }
    if varying.len() < points.width() {
        return rank(Rows::new(&take_columns(points, &varying), varying.len()), runtime);
    }
    let order = Lexical::new(points, Beats::ByDominance, runtime)?;
    Ok(match points.width() {
        1 => order.by_row(0..),
        2 => order.by_row(sweep::fronts_2d(&order)),
        3 if order.len() > pairs::MAX_ROWS => order.by_row(fronts_3d(&order, runtime)?),
        _ => {
            let mut fronts = Vec::zeros(order.len());
            find_fronts(&order, u32::MAX, runtime, |position, front| fronts[position] = front)?;
            order.by_row(fronts)
        }
    })
}

/// A sweep finds the first front at little cost, and that is often most of a population.
fn fronts_3d(order: &Lexical, runtime: &Runtime) -> Result<Vec<u32>> {
    let mut columns = places(order, 1..2, runtime)?;
    let is_first = sweep::unbeaten_3d(order, &columns[0]);
    let rest: Vec<u32> = (0..order.len() as u32).filter(|&position| !is_first[position as usize]).collect();
    let mut fronts = Vec::zeros(order.len());
    if !rest.is_empty() {
        columns.extend(places(order, 2..3, runtime)?);
        cells::fronts(rest, columns, u32::MAX, runtime, |position, front| fronts[position] = front + 1)?;
    }
    Ok(fronts)
}

/// Whether no other row dominates each row or, if `weak`, beats it in every column.
///
/// It refuses NaN itself, which spares a pass over the rows that it drops early.
pub fn nondominated(points: Rows, weak: bool, runtime: &Runtime) -> Result<Vec<bool>> {
    require_within_limit(points)?;
    let beats = if weak { Beats::InEveryColumn } else { Beats::ByDominance };
    let Some(survivors) = cull::survivors(points, weak) else {
        points.require_no_nan("points")?;
        return unbeaten(points, beats, runtime);
    };
    let values = points.take(survivors.iter().map(|&row| row as usize));
    let rest = Rows::new(&values, points.width());
    // Only all the points can tell the row's number.
    rest.require_no_nan("points").or_else(|_| points.require_no_nan("points"))?;
    let mut mask = Vec::zeros(points.len());
    for (row, is_kept) in survivors.into_iter().zip(unbeaten(rest, beats, runtime)?) {
        mask[row as usize] = is_kept;
    }
    Ok(mask)
}

fn unbeaten(points: Rows, beats: Beats, runtime: &Runtime) -> Result<Vec<bool>> {
    let varying = varying_columns(points);
    if varying.len() < points.width() {
        return if varying.is_empty() || beats == Beats::InEveryColumn {
            Ok(Vec::filled(true, points.len()))
        } else {
            unbeaten(Rows::new(&take_columns(points, &varying), varying.len()), beats, runtime)
        };
    }
    let order = Lexical::new(points, beats, runtime)?;
    Ok(match points.width() {
        1 => order.by_row([true]),
        2 => order.by_row(sweep::unbeaten_2d(&order)),
        3 if order.len() > pairs::MAX_ROWS => {
            order.by_row(sweep::unbeaten_3d(&order, &places(&order, 1..2, runtime)?[0]))
        }
        _ => {
            let mut mask = Vec::zeros(order.len());
            find_fronts(&order, 0, runtime, |position, _| mask[position] = true)?;
            order.by_row(mask)
        }
    })
}

/// Calls `found(position, front)` for each position in the fronts through `last_front`.
fn find_fronts(
    order: &Lexical,
    last_front: u32,
    runtime: &Runtime,
    mut found: impl FnMut(usize, u32),
) -> Result<()> {
    if order.len() <= pairs::MAX_ROWS {
        pairs::fronts(order, last_front).iter().for_each(|(position, front)| found(position, front));
        return Ok(());
    }
    let columns = places(order, 1..order.width(), runtime)?;
    cells::fronts((0..order.len() as u32).collect(), columns, last_front, runtime, found)
}

/// The columns that hold more than one value. Without the others, a cheaper algorithm may do.
fn varying_columns(points: Rows) -> Vec<usize> {
    const BLOCK: usize = 256;
    let (values, width) = (points.values(), points.width());
    // Leading rows that equal their successors are passed over in blocks, which vectorises.
    let blocks = values.chunks(BLOCK).zip(values.get(width..).unwrap_or_default().chunks(BLOCK));
    let is_same = |(a, b): &(&[f64], &[f64])| a.iter().zip(*b).fold(true, |same, (a, b)| same & (a == b));
    let start = (blocks.take_while(is_same).count() * BLOCK / width).min(points.len());
    let varies = |&column: &usize| (start..points.len()).any(|row| points.row(row)[column] != values[column]);
    (0..width).filter(varies).collect()
}

fn take_columns(points: Rows, columns: &[usize]) -> Vec<f64> {
    let mut values = Vec::with_capacity(points.len() * columns.len());
    points.iter().for_each(|row| values.extend(columns.iter().map(|&column| row[column])));
    values
}
