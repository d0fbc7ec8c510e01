//! Greedy selection in two columns.
//!
//! The chosen points cut the front into gaps. What a point adds is a rectangle up to the corner of its gap,
//! so a choice changes the gains in that gap alone.

use std::cmp::Reverse;

use crate::hypervolume::measure;
use crate::memory::Vec;
use crate::order::{key, sorted_by_key};
use crate::{Result, Rows, Runtime};

/// A look at Ctrl-C costs about as much as a pass over a gap of a tenth of this length.
const MIN_CHECKED_GAP: usize = 512;

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
    row: u32,
}

/// The points `start..end` of the front, ordered by the gain of the `best` and then by the earlier row.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gap {
    gain: u64,
    row: Reverse<u32>,
    best: usize,
    start: usize,
    end: usize,
}

/// Chooses up to `count` of the ascending `rows`, and stops early once none adds anything.
pub fn choose(
    points: Rows,
    rows: &[u32],
    count: usize,
    reference: [f64; 2],
    runtime: &Runtime,
) -> Result<Vec<u32>> {
    let front = front(points, rows);
    let gap = |start: usize, end: usize| {
        let right = front.get(end).map_or(reference[0], |point| point.x);
        let top = front.get(start.wrapping_sub(1)).map_or(reference[1], |point| point.y);
        let (mut best, mut most) = (start, 0.0);
        for (place, point) in (start..).zip(&front[start..end]) {
            let gain = measure((right - point.x) * (top - point.y));
            if gain >= most && (gain > most || point.row < front[best].row) {
                (best, most) = (place, gain);
            }
        }
        (most > 0.0).then(|| Gap { gain: key(most), row: Reverse(front[best].row), best, start, end })
    };
    let mut chosen = Vec::with_capacity(count);
    // Each choice takes one gap and leaves at most two.
    let mut gaps = Vec::with_capacity(count + 1).into_heap();
    gaps.extend(gap(0, front.len()));
    while chosen.len() < count
        && let Some(Gap { row, best, start, end, .. }) = gaps.pop()
    {
        if end - start >= MIN_CHECKED_GAP || (chosen.len() + 1).is_multiple_of(MIN_CHECKED_GAP) {
            runtime.check()?;
        }
        chosen.push(row.0);
        gaps.extend(gap(start, best).into_iter().chain(gap(best + 1, end)));
    }
    Ok(chosen)
}

/// The non-dominated rows from left to right, and the first of equal ones.
fn front(points: Rows, rows: &[u32]) -> Vec<Point> {
    let points = points.values().as_chunks::<2>().0;
    let point = |index: usize| {
        let [x, y] = points[rows[index] as usize];
        Point { x, y, row: rows[index] }
    };
    let mut front = sorted_by_key(rows.len(), point, |point| key(point.x));
    front.dedup_by(|next, kept| {
        if next.x == kept.x && next.y < kept.y {
            *kept = *next;
        }
        next.y >= kept.y
    });
    front
}
