//! Cheap passes that drop rows which cannot change a result. What they keep is under the reference.

use super::{box_volume, by_width, covers, is_under, known_or, pivot};
use crate::memory::Vec;
use crate::order::{Lexsorted, lexsort};
use crate::{Result, Rows, Runtime, pareto};

/// Past this many rows, the exact filter would cost more than it saves, or put off a refusal.
const MAX_FILTERED: usize = pivot::MAX_BOXES;
/// Fewer rows are not worth the filter before a sweep.
const MIN_FILTERED: usize = 128;
/// So many leading rows tell whether neighbouring rows often cover each other.
const LEADING_ROWS: usize = 8;
/// Rows that are culled on their own first, within the cache.
const BLOCK_LEN: usize = 1 << 15;

/// Rows that together dominate all that the points do, ascending.
pub fn covering(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    let mut rows = pareto::cull(points, false);
    let has_dominated = rows.len() < points.len();
    by_width!(points.width(), thin(points, reference, &mut rows, false));
    // Up to three columns, a sweep is as fast as the filter. With many, the filter costs next to nothing.
    let pays = points.width() >= pivot::MIN_WIDTH
        || (points.width() > 3 && has_dominated && rows.len() >= MIN_FILTERED);
    if pays && rows.len() <= MAX_FILTERED {
        keep_nondominated(points, &mut rows, runtime)?;
    }
    Ok(rows)
}

fn keep_nondominated(points: Rows, rows: &mut Vec<u32>, runtime: &Runtime) -> Result<()> {
    let values = gather(points, rows);
    let mut kept = pareto::nondominated(Rows::new(&values, points.width()), false, runtime)?.into_iter();
    rows.retain(|_| kept.next() == Some(true));
    Ok(())
}

/// Rows that dominate twice whatever the points dominate twice, and once what they do once.
pub fn covering_twice(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    if points.len() <= 2 * BLOCK_LEN {
        return Ok(cull_twice(points, reference));
    }
    let blocks = points.values().chunks(BLOCK_LEN * points.width());
    let mut kept = Vec::filled(Vec::new(), blocks.len());
    let cull_block = |_: &mut (), (index, (block, kept)): (usize, (&[f64], &mut Vec<u32>))| {
        *kept = cull_twice(Rows::new(block, points.width()), reference);
        kept.iter_mut().for_each(|row| *row += (index * BLOCK_LEN) as u32);
        Ok(())
    };
    runtime.for_each(usize::MAX, blocks.zip(&mut kept).enumerate(), || (), cull_block)?;
    let rows = Vec::concat(&kept);
    if rows.len() > points.len() / 2 {
        return Ok(rows);
    }
    let values = gather(points, &rows);
    let kept = cull_twice(Rows::new(&values, points.width()), reference);
    Ok(kept.into_iter().map(|index| rows[index as usize]).collect())
}

fn cull_twice(points: Rows, reference: &[f64]) -> Vec<u32> {
    let mut rows = pareto::cull(points, false);
    if rows.len() < points.len() {
        // What a second cull drops from the rest is dominated by a row that is itself dominated.
        let mut rest = Vec::with_capacity(points.len() - rows.len());
        let starts = [0].into_iter().chain(rows.iter().map(|row| row + 1));
        let ends = rows.iter().copied().chain([points.len() as u32]);
        starts.zip(ends).for_each(|(start, end)| rest.extend(start..end));
        let values = gather(points, &rest);
        let second = pareto::cull(Rows::new(&values, points.width()), false);
        rows.extend(second.into_iter().map(|index| rest[index as usize]));
    }
    by_width!(points.width(), thin(points, reference, &mut rows, true));
    rows
}

/// Drops the rows that are not under the reference and, if that is common, those that the row before (or `twice`, both) covers.
#[inline(always)]
fn thin<const WIDTH: usize>(points: Rows, reference: &[f64], rows: &mut Vec<u32>, twice: bool) {
    let width = known_or::<WIDTH>(points.width());
    let reference = &reference[..width];
    if rows.len() == points.len() {
        let all = || points.values().chunks_exact(width);
        let mut is_any_outside = false;
        for point in all() {
            is_any_outside |= !is_under(point, reference);
        }
        let covered = all().zip(all().skip(1)).take(LEADING_ROWS).filter(|(a, b)| covers(a, b)).count();
        if !is_any_outside && 2 * covered <= LEADING_ROWS {
            return;
        }
    }
    let rows_in_place = &mut rows[..];
    let (mut previous, mut before_previous, mut kept) = (reference, reference, 0);
    for position in 0..rows_in_place.len() {
        let row = rows_in_place[position];
        let point = &points.values()[row as usize * width..][..width];
        let is_covered = covers(previous, point) & (!twice || covers(before_previous, point));
        rows_in_place[kept] = row;
        kept += usize::from(is_under(point, reference) & !is_covered);
        (before_previous, previous) = (previous, point);
    }
    rows.truncate(kept);
}

/// Rows among which is every row that no earlier one covers, ascending.
pub fn improving(points: Rows, reference: &[f64]) -> Vec<u32> {
    by_width!(points.width(), not_covered_by_best_so_far(points, reference))
}

#[inline(always)]
fn not_covered_by_best_so_far<const WIDTH: usize>(points: Rows, reference: &[f64]) -> Vec<u32> {
    let width = known_or::<WIDTH>(points.width());
    let reference = &reference[..width];
    let (mut best, mut most, mut rows) = (reference, 0.0, Vec::new());
    for (row, point) in points.values().chunks_exact(width).enumerate() {
        if is_under(point, reference) & !covers(best, point) {
            rows.push(row as u32);
            let volume = box_volume(point, reference);
            if volume >= most {
                (best, most) = (point, volume);
            }
        }
    }
    rows
}

pub fn gather(points: Rows, rows: &[u32]) -> Vec<f64> {
    points.take(rows.iter().map(|&row| row as usize))
}

/// The edges of the box from each of `rows` to the reference.
pub fn edges(points: Rows, rows: &[u32], reference: &[f64]) -> Vec<f64> {
    let mut edges = gather(points, rows);
    edges.iter_mut().zip(reference.iter().cycle()).for_each(|(value, top)| *value = top - *value);
    edges
}

/// `rows` sorted by their columns from the last, with at most so many `copies` of equal ones.
///
/// A row thus follows those that dominate it.
pub fn by_last_column(points: Rows, rows: &[u32], copies: usize, runtime: &Runtime) -> Result<Vec<u32>> {
    let last = points.width() - 1;
    let value = |index: usize, column: usize| points.row(rows[index] as usize)[last - column];
    let Lexsorted { rows: mut order, is_repeat } =
        lexsort(&points.column_of(last, rows), points.width(), value, runtime)?;
    if !is_repeat.is_empty() {
        let (mut flags, mut seen) = (is_repeat.iter(), 0);
        order.retain(|_| {
            seen = if flags.next() == Some(&true) { seen + 1 } else { 1 };
            seen <= copies
        });
    }
    order.iter_mut().for_each(|index| *index = rows[*index as usize]);
    Ok(order)
}
