//! Merges columns that rise and fall together, as many do along a curve or a surface.
//!
//! If some columns order the points alike, then the points' boxes are nested in those columns. Which boxes
//! hold a place there depends only on the volume of the least box that does. The columns can thus be
//! replaced with that volume, and the hypervolume stays the same. It takes O(n log n + n m) a group.

use super::trends::Trend;
use crate::memory::Vec;
use crate::order::lexsort;
use crate::{Result, Rows, Runtime};

/// The points of a problem with fewer columns and the reference 0, and their number of columns, if there is one.
pub fn merge(
    points: Rows,
    rows: &[u32],
    trends: &[Trend],
    reference: &[f64],
    runtime: &Runtime,
) -> Result<Option<(Vec<f64>, usize)>> {
    let mut is_tried = Vec::filled(false, trends.len());
    for leader in 0..trends.len() {
        let (mut group, mut common) = (Vec::new(), trends[leader]);
        for (column, trend) in trends.iter().enumerate().skip(leader + 1) {
            if trend.compared_with(common).1 == 0 && !std::mem::replace(&mut is_tried[column], true) {
                common = Trend { rises: common.rises | trend.rises, falls: common.falls | trend.falls };
                group.push(column);
            }
        }
        // Noise that the trends miss shows between neighbouring rows, long before a sort would end.
        group.retain(|&column| agree_on_neighbours(points, rows, [leader, column]));
        if !group.is_empty() {
            group.insert(0, leader);
            let value = |index: usize, member: usize| points.row(rows[index] as usize)[group[member]];
            let mut order = lexsort(&points.column_of(leader, rows), group.len(), value, runtime)?.rows;
            order.iter_mut().for_each(|index| *index = rows[*index as usize]);
            if let Some(merged) = merge_group(points, &order, group, reference) {
                return Ok(Some(merged));
            }
        }
    }
    Ok(None)
}

/// Whether two columns never go opposite ways from one of the leading rows to the next.
fn agree_on_neighbours(points: Rows, rows: &[u32], [a, b]: [usize; 2]) -> bool {
    const PAIRS: usize = 1024;
    rows.len() < PAIRS
        || rows[..PAIRS].windows(2).all(|pair| {
            let (from, to) = (points.row(pair[0] as usize), points.row(pair[1] as usize));
            !((from[a] < to[a]) & (from[b] > to[b]) | (from[a] > to[a]) & (from[b] < to[b]))
        })
}

/// Merges those columns of `group` that ascend in this `order` of the rows.
fn merge_group(
    points: Rows,
    order: &[u32],
    mut group: Vec<usize>,
    reference: &[f64],
) -> Option<(Vec<f64>, usize)> {
    let value = |row: u32, column: usize| points.row(row as usize)[column];
    let leader = group[0];
    group.retain(|&column| column == leader || order.iter().map(|&row| value(row, column)).is_sorted());
    if group.len() < 2 {
        return None;
    }
    let others: Vec<usize> =
        (0..points.width()).filter(|column| group.binary_search(column).is_err()).collect();
    let width = 1 + others.len();
    let mut merged = Vec::filled(0.0, order.len() * width);
    for (merged, &row) in merged.chunks_exact_mut(width).zip(order) {
        let edge = |&column: &usize| reference[column] - value(row, column);
        let volume: f64 = group.iter().map(edge).product();
        // A product that overflows or underflows would lose the order.
        if !volume.is_normal() {
            return None;
        }
        merged[0] = -volume;
        merged[1..].iter_mut().zip(&others).for_each(|(slot, column)| *slot = -edge(column));
    }
    Some((merged, width))
}
