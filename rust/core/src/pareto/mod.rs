//! Pareto ranks, the non-dominated filter and crowding distances.
//!
//! A row dominates another if it is greater in no column and the two differ. Front 0 holds the rows that none
//! dominates, front 1 those that only front 0 dominates, and so on (Goldberg, 1989). For n rows of m columns:
//!
//! | Case | Module | Time |
//! |---|---|---|
//! | a stack, n ≤ 20 | [`stacked`] | O(m n²) |
//! | n ≤ 32 | [`pairs`] | O(m n²) |
//! | m ≤ 3 | [`sweep`] | O(n log n) a pass |
//! | n ≤ 512 | [`bitsets`] | O(m n log n) |
//! | otherwise | [`cells`] | O(m n² / 512) at worst |
//!
//! Inputs hold no NaN: callers check with [`Rows::require_no_nan`]. This file chooses the algorithm.

mod bitsets;
mod cells;
mod crowding;
mod cull;
mod lexical;
mod pairs;
mod peel;
mod places;
mod set;
mod stacked;
mod sweep;
#[cfg(test)]
mod tests;

pub use crowding::{crowding, crowding_into};
pub use cull::cull;
pub use stacked::{nondominated_in_each, rank_each};

use self::lexical::Lexical;
use self::pairs::Dominators;
use self::places::places;
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// Rows are numbered in 32 bits.
const MAX_ROWS: usize = u32::MAX as usize;
/// A thread needs this many rows to repay its start.
const ROWS_PER_THREAD: usize = 8192;

/// A pass of [`sweep::peel_3d`] must rank one in so many of the remaining rows, or cells take over.
const ROWS_PER_PEELED: usize = 5;

/// When one row dominates another.
#[derive(Clone, Copy, PartialEq)]
enum Dominance {
    /// It is greater in no column, and the two differ.
    Pareto,
    /// It is less in every column.
    Strict,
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
    let mut ranks = Vec::filled(0, points.len());
    rank_into(points, &mut ranks, runtime)?;
    Ok(ranks)
}

/// As [`rank`], into one slot a row.
#[inline]
pub fn rank_into<T: Copy + From<u32>>(points: Rows, ranks: &mut [T], runtime: &Runtime) -> Result<()> {
    if ranks.len() <= pairs::MAX_ROWS {
        Dominators::of(points, Dominance::Pareto).write_ranks(ranks);
        return Ok(());
    }
    require_within_limit(points)?;
    let varying = varying_columns(points);
    if varying.is_empty() {
        ranks.fill(T::from(0));
        return Ok(());
    }
    if varying.len() < points.width() {
        return rank_into(Rows::new(&take_columns(points, &varying), varying.len()), ranks, runtime);
    }
    let order = Lexical::new(points, Dominance::Pareto, runtime)?;
    order.write_by_row(fronts(&order, runtime)?.into_iter().map(T::from), ranks);
    Ok(())
}

/// The distinct rows front by front, and within a front in lexicographic order.
pub struct SortedFronts {
    pub rows: Vec<u32>,
    /// Where each front ends in `rows`.
    pub ends: Vec<u32>,
    /// Each other row, and the earlier row that it equals.
    pub repeats: Vec<(u32, u32)>,
}

pub fn sorted_fronts(points: Rows, runtime: &Runtime) -> Result<SortedFronts> {
    require_within_limit(points)?;
    let order = Lexical::new(points, Dominance::Pareto, runtime)?;
    let fronts = fronts(&order, runtime)?;
    let mut ends = Vec::filled(0, fronts.iter().max().map_or(0, |&last| last as usize + 1));
    fronts.iter().for_each(|&front| ends[front as usize] += 1);
    let (mut rows, mut total) = (Vec::filled(0, order.len()), 0);
    ends.iter_mut().for_each(|end| total += std::mem::replace(end, total));
    for (&row, &front) in order.rows().iter().zip(&fronts) {
        rows[ends[front as usize] as usize] = row;
        ends[front as usize] += 1;
    }
    Ok(SortedFronts { rows, ends, repeats: order.into_repeats() })
}

/// The front of each position.
fn fronts(order: &Lexical, runtime: &Runtime) -> Result<Vec<u32>> {
    Ok(match order.width() {
        1 => (0..order.len() as u32).collect(),
        2 => sweep::fronts_2d(order),
        3 if order.len() > bitsets::MAX_ROWS => fronts_3d(order, runtime)?,
        _ => {
            let mut fronts = Vec::filled(0, order.len());
            find_fronts(order, u32::MAX, runtime, |position, front| fronts[position] = front)?;
            fronts
        }
    })
}

/// The first front is often most of a population, and costs least. The next ones come a few dozen at a time.
fn fronts_3d(order: &Lexical, runtime: &Runtime) -> Result<Vec<u32>> {
    let mut rest = order.ascending(1);
    let is_first = sweep::nondominated_3d(order, &rest);
    rest.retain(|&position| !is_first[position as usize]);
    let (mut fronts, mut next) = (Vec::zeros(order.len()), 1);
    if !rest.is_empty() && order.len() <= sweep::MAX_PEELED_ROWS {
        let heights = order.places(2);
        while !rest.is_empty() {
            runtime.check()?;
            let before = rest.len();
            sweep::peel_3d(&mut rest, &heights, |position, front| fronts[position] = next + front);
            next += sweep::FRONTS_PER_PASS as u32;
            if (before - rest.len()) * ROWS_PER_PEELED < before {
                break;
            }
        }
    }
    if !rest.is_empty() {
        let mut is_left = Vec::zeros(order.len());
        rest.into_iter().for_each(|position| is_left[position as usize] = true);
        let rest = (0..order.len() as u32).filter(|&position| is_left[position as usize]).collect();
        let columns = places(order, 1..3, runtime)?;
        cells::fronts(rest, columns, u32::MAX, runtime, |position, front| fronts[position] = next + front)?;
    }
    Ok(fronts)
}

/// Whether no other row dominates each row or, if `weak`, is less in every column.
///
/// It refuses NaN itself, which spares a pass over the rows that it drops early.
pub fn nondominated(points: Rows, weak: bool, runtime: &Runtime) -> Result<Vec<bool>> {
    let mut mask = Vec::zeros(points.len());
    nondominated_into(points, weak, &mut mask, runtime)?;
    Ok(mask)
}

/// As [`nondominated`], into one slot a row. The slots start as false.
#[inline]
pub fn nondominated_into(points: Rows, weak: bool, mask: &mut [bool], runtime: &Runtime) -> Result<()> {
    require_within_limit(points)?;
    let dominance = if weak { Dominance::Strict } else { Dominance::Pareto };
    let Some(survivors) = cull::survivors(points, weak) else {
        points.require_no_nan("points")?;
        return filter(points, dominance, mask, runtime);
    };
    let values = points.take(survivors.iter().map(|&row| row as usize));
    let rest = Rows::new(&values, points.width());
    // Only all the points can tell the row's number.
    rest.require_no_nan("points").or_else(|_| points.require_no_nan("points"))?;
    let mut kept = Vec::zeros(rest.len());
    filter(rest, dominance, &mut kept, runtime)?;
    survivors.into_iter().zip(kept).for_each(|(row, is_kept)| mask[row as usize] = is_kept);
    Ok(())
}

fn filter(points: Rows, dominance: Dominance, mask: &mut [bool], runtime: &Runtime) -> Result<()> {
    if mask.len() <= pairs::MAX_ROWS {
        Dominators::of(points, dominance).mark_nondominated(mask);
        return Ok(());
    }
    let varying = varying_columns(points);
    if varying.is_empty() || (varying.len() < points.width() && dominance == Dominance::Strict) {
        mask.fill(true);
        return Ok(());
    }
    if varying.len() < points.width() {
        return filter(Rows::new(&take_columns(points, &varying), varying.len()), dominance, mask, runtime);
    }
    let order = Lexical::new(points, dominance, runtime)?;
    match points.width() {
        1 => order.write_by_row([true], mask),
        2 => order.write_by_row(sweep::nondominated_2d(&order), mask),
        3 => order.write_by_row(sweep::nondominated_3d(&order, &order.ascending(1)), mask),
        _ => {
            let mut kept = Vec::filled(false, order.len());
            find_fronts(&order, 0, runtime, |position, _| kept[position] = true)?;
            order.write_by_row(kept, mask);
        }
    }
    Ok(())
}

/// Calls `found(position, front)` for each position in the fronts through `last_front`.
fn find_fronts(
    order: &Lexical,
    last_front: u32,
    runtime: &Runtime,
    mut found: impl FnMut(usize, u32),
) -> Result<()> {
    if order.len() <= bitsets::MAX_ROWS {
        bitsets::fronts(order, last_front).iter().for_each(|(position, front)| found(position, front));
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

/// Whether `a` dominates `b` or, if `is_strict`, is less in every column. It has no branch to mispredict.
#[inline(always)]
fn dominates(a: &[f64], b: &[f64], is_strict: bool) -> bool {
    let pairs = || a.iter().zip(b);
    if is_strict {
        pairs().fold(true, |all, (a, b)| all & (a < b))
    } else {
        pairs().fold(true, |all, (a, b)| all & (a <= b)) & pairs().fold(false, |any, (a, b)| any | (a < b))
    }
}

/// Clears each bit of `word` that stands for a row for which `holds` is false.
#[inline(always)]
fn retain_bits(word: &mut u64, holds: impl Fn(usize) -> bool) {
    let mut unchecked = *word;
    while unchecked != 0 {
        let bit = unchecked.trailing_zeros();
        *word &= !(u64::from(!holds(bit as usize)) << bit);
        unchecked &= unchecked - 1;
    }
}
