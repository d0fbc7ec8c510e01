//! Contributions in two and three columns, in O(n log n).
//!
//! At each x, take the lowest and the second lowest y among the points to the left. What lies between
//! them belongs to the lowest point alone. Dominated and repeated points thus need no special case.

use super::limits::ROWS_PER_CHECK;
use super::measure;
use crate::memory::Vec;
use crate::order::{BitTree, argsort, sorted_by_value};
use crate::{Result, Rows, Runtime};

/// Writes the contribution of each of `rows`, in two columns, over the zeros of `areas`.
pub fn areas(points: Rows, rows: &[u32], [right, top]: [f64; 2], areas: &mut [f64]) {
    let points = points.values().as_chunks::<2>().0;
    let item = move |index: usize| (points[rows[index] as usize], rows[index]);
    let (mut owner, mut area, mut left, mut low, mut high) = (rows[0], 0.0, right, top, top);
    for ([x, y], row) in sorted_by_value(rows.len(), item, |item| item.0[0]) {
        if y < high {
            area += measure((x - left) * (high - low));
            (left, high) = (x, y);
            if y < low {
                areas[owner as usize] = area;
                (owner, area, low, high) = (row, 0.0, y, low);
            }
        }
    }
    areas[owner as usize] = area + measure((right - left) * (high - low));
}

/// From `x` to the next strip, and from height `since` on, `owner` alone covers `low..high`.
#[derive(Clone, Copy)]
struct Strip {
    x: f64,
    low: f64,
    high: f64,
    since: f64,
    owner: u32,
    next: u32,
}

/// Adds the contribution of each of `rows`, in three columns, to `volumes`.
pub fn volumes(
    points: Rows,
    rows: &[u32],
    [right, top, ceiling]: [f64; 3],
    volumes: &mut [f64],
    runtime: &Runtime,
) -> Result<()> {
    let order = argsort(&points.column_of(0, rows));
    let (points, len) = (points.values().as_chunks::<3>().0, rows.len());
    // A point's strip has its rank in x, and holds its coordinates until the sweep reaches it.
    let mut strips = Vec::with_capacity(len + 2);
    strips.extend(order.iter().map(|&index| {
        let owner = rows[index as usize];
        let [x, low, since] = points[owner as usize];
        Strip { x, low, high: top, since, owner, next: 0 }
    }));
    runtime.check()?;
    let order = argsort(&strips.iter().map(|strip| strip.since).collect::<Vec<_>>());
    let left_end = Strip { x: 0.0, low: top, high: top, since: ceiling, owner: rows[0], next: len as u32 };
    strips.extend([Strip { x: right, high: f64::NEG_INFINITY, ..left_end }, left_end]);

    let mut starts = BitTree::new(len);
    for block in order.chunks(ROWS_PER_CHECK) {
        runtime.check()?;
        block.iter().for_each(|&rank| insert(&mut strips, &mut starts, rank as usize, volumes));
    }
    let mut open = strips[len + 1].next as usize;
    while open != len {
        close(&strips[open], &strips, ceiling, volumes);
        open = strips[open].next as usize;
    }
    Ok(())
}

/// Closes the strips that the point of this `rank` reaches into, and opens what remains of them.
#[inline(always)]
fn insert(strips: &mut [Strip], starts: &mut BitTree, rank: usize, volumes: &mut [f64]) {
    let Strip { x, low: y, since: z, owner: row, .. } = strips[rank];
    let before = starts.predecessor(rank).unwrap_or(strips.len() - 1);
    if strips[before].high <= y {
        return;
    }
    let covered = |strip: Strip| match y < strip.low {
        true => Strip { low: y, high: strip.low, owner: row, since: z, ..strip },
        false => Strip { high: y, since: z, ..strip },
    };
    let right_part = Strip { x, ..strips[before] };
    close(&right_part, strips, z, volumes);
    (strips[before].next, strips[rank]) = (rank as u32, covered(right_part));
    starts.insert(rank);

    let (mut kept, mut next) = (rank, right_part.next as usize);
    while strips[next].high > y {
        close(&strips[next], strips, z, volumes);
        let strip = covered(strips[next]);
        if strip.owner == strips[kept].owner && strip.high == strips[kept].high {
            strips[kept].next = strip.next;
            starts.remove(next);
        } else {
            (strips[next], kept) = (strip, next);
        }
        next = strip.next as usize;
    }
}

#[inline(always)]
fn close(strip: &Strip, strips: &[Strip], z: f64, volumes: &mut [f64]) {
    let width = strips[strip.next as usize].x - strip.x;
    volumes[strip.owner as usize] += measure(width * (strip.high - strip.low) * (z - strip.since));
}
