//! Cheap passes that drop rows which cannot change a result. What they keep is under the reference.

use super::{box_volume, by_width, covers, is_under, known_or, pivot};
use crate::memory::Vec;
use crate::order::{break_ties, key, sorted_by_key};
use crate::{Result, Rows, Runtime, pareto};

/// Past this many rows, the exact filter would cost more than it saves, or put off a refusal.
const MAX_FILTERED: usize = pivot::MAX_BOXES;
/// Fewer rows are not worth the filter.
const MIN_FILTERED: usize = 128;
/// Rows that are culled on their own first, within the cache.
const BLOCK_LEN: usize = 1 << 15;

/// Rows that together dominate all that the points do, ascending.
pub fn covering(points: Rows, reference: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    let mut rows = pareto::cull(points, false);
    let has_dominated = rows.len() < points.len();
    by_width!(points.width(), thin(points, reference, &mut rows, false));
    // Up to three columns, a sweep is as fast as the filter. With many, the filter costs next to nothing.
    let pays = points.width() >= pivot::MIN_WIDTH || (points.width() > 3 && has_dominated);
    if pays && (MIN_FILTERED..=MAX_FILTERED).contains(&rows.len()) {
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

/// Drops the rows that are not under the reference, or that the row before (or `twice`, both) covers.
#[inline(always)]
fn thin<const WIDTH: usize>(points: Rows, reference: &[f64], rows: &mut Vec<u32>, twice: bool) {
    let width = known_or::<WIDTH>(points.width());
    let reference = &reference[..width];
    let (mut previous, mut before_previous, mut kept) = (reference, reference, 0);
    for position in 0..rows.len() {
        let row = rows[position];
        let point = &points.values()[row as usize * width..][..width];
        let is_covered = covers(previous, point) & (!twice || covers(before_previous, point));
        rows[kept] = row;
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
    by_width!(points.width(), gather_rows(points, rows))
}

#[inline(always)]
fn gather_rows<const WIDTH: usize>(points: Rows, rows: &[u32]) -> Vec<f64> {
    let width = known_or::<WIDTH>(points.width());
    let mut values = Vec::with_capacity(rows.len() * width);
    for &row in rows {
        values.extend_from_slice(&points.values()[row as usize * width..][..width]);
    }
    values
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
pub fn by_last_column(points: Rows, rows: &[u32], copies: usize) -> Vec<u32> {
    let last = points.width() - 1;
    let key_of = |row: u32, column: usize| key(points.row(row as usize)[last - column]);
    let mut order = sorted_by_key(rows.len(), |index| (key_of(rows[index], 0), rows[index]), |item| item.0);
    break_ties(&mut order, points.width(), |&(first, row), column| match column {
        0 => first,
        _ => key_of(row, column),
    });
    let equal = order.chunk_by(|a, b| a.0 == b.0 && points.row(a.1 as usize) == points.row(b.1 as usize));
    let mut sorted = Vec::with_capacity(rows.len());
    equal.for_each(|run| sorted.extend(run.iter().take(copies).map(|item| item.1)));
    sorted
}
