//! Thinning a front by dropping the row that adds the least hypervolume, again and again.
//!
//! A row's contribution only grows as others go, so its last known one is a lower bound. Only the row at the
//! top of a heap of such bounds has to be measured again, and only against its neighbours.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::iter::repeat;

use pulp::Simd;

use super::MIN_TREE_ROWS;
use crate::box_tree::{BoxTree, Cost};
use crate::hypervolume::{contributions, hypervolume};
use crate::memory::Vec;
use crate::order::{key, value};
use crate::{Result, Rows, Runtime};

/// Without a reference point, one stands this share of each column's range beyond its worst value.
const MARGIN: f64 = 0.1;

/// The greatest is dropped first: the least contribution, and of equal ones the latest row.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    contribution: Reverse<u64>,
    row: u32,
    slot: u32,
    /// How many rows were left when the contribution was measured.
    left: usize,
}

/// Which `count` rows of `front` stay. Without a `reference`, the best row of each column stays to the last.
pub fn thin(front: Rows, count: usize, reference: Option<&[f64]>, runtime: &Runtime) -> Result<Vec<bool>> {
    let Some(reference) = reference else {
        let width = front.width();
        let least_in = |column| (0..front.len()).min_by_key(|&row| key(front.row(row)[column]));
        let ends: Vec<usize> = (0..width).filter_map(least_in).collect();
        let (scaled, reference) = (unit_scaled(front), Vec::filled(1.0 + MARGIN, width));
        return drop_least(Rows::new(&scaled, width), count, &reference, &ends, runtime);
    };
    drop_least(front, count, reference, &[], runtime)
}

/// Each column's finite values from 0 to 1, and its infinities half a margin outside.
fn unit_scaled(front: Rows) -> Vec<f64> {
    let mut scaled = Vec::from(front.values());
    for column in 0..front.width() {
        let finite = front.iter().map(|row| row[column]).filter(|value| value.is_finite());
        let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        // Halves, so that the range cannot overflow.
        let range = if low < high { (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE) } else { 1.0 };
        for value in scaled[column..].iter_mut().step_by(front.width()) {
            *value = ((*value / 2.0 - low / 2.0) / range).clamp(-MARGIN / 2.0, 1.0 + MARGIN / 2.0);
        }
    }
    scaled
}

fn drop_least(
    front: Rows,
    count: usize,
    reference: &[f64],
    ends: &[usize],
    runtime: &Runtime,
) -> Result<Vec<bool>> {
    let mut first = contributions(front, reference, runtime)?;
    ends.iter().for_each(|&row| first[row] = f64::INFINITY);
    let mut left = front.len();
    let is_large = left >= MIN_TREE_ROWS && left - count >= MIN_TREE_ROWS / 8;
    let mut tree = if is_large { BoxTree::new(front, runtime)? } else { BoxTree::flat(front) };
    let candidate = |(&row, slot): (&u32, u32)| Candidate {
        contribution: Reverse(key(first[row as usize])),
        row,
        slot,
        left,
    };
    let mut heap = Vec::from_iter(tree.rows().iter().zip(0..).map(candidate)).into_heap();
    let mut is_kept = Vec::filled(true, left);
    let mut room = Room::default();
    while left > count
        && let Some(mut least) = heap.peek_mut()
    {
        let (row, slot) = (least.row as usize, least.slot as usize);
        tree.set(slot, repeat(f64::INFINITY));
        if least.left != left {
            let bound = least.contribution.0;
            let volume = room.volume(&tree, front, row, reference, runtime)?.max(value(bound));
            (least.contribution, least.left) = (Reverse(key(volume)), left);
            if key(volume) != bound {
                tree.set(slot, front.row(row).iter().copied());
                continue;
            }
        }
        PeekMut::pop(least);
        is_kept[row] = false;
        left -= 1;
        if left.is_multiple_of(64) {
            runtime.check()?;
        }
    }
    Ok(is_kept)
}

/// Buffers for measuring what one row alone dominates.
#[derive(Default)]
struct Room {
    corner: Vec<f64>,
    neighbours: Vec<f64>,
}

impl Room {
    /// The volume that `row` adds to the points in `tree`: a box that holds it all, less what they cover of it.
    fn volume(
        &mut self,
        tree: &BoxTree,
        front: Rows,
        row: usize,
        reference: &[f64],
        runtime: &Runtime,
    ) -> Result<f64> {
        let point = front.row(row);
        let reach =
            |column| tree.least(Blocking { column }, point, f64::NEG_INFINITY).0.min(reference[column]);
        self.corner.clear();
        self.corner.extend((0..point.len()).map(reach));
        let is_inside = |other: &[f64]| other.iter().zip(&self.corner).all(|(value, limit)| value < limit);
        if !is_inside(point) {
            return Ok(0.0);
        }
        let whole: f64 = self.corner.iter().zip(point).map(|(high, low)| high - low).product();
        if point.len() <= 2 || whole == f64::INFINITY {
            return Ok(whole);
        }
        self.neighbours.clear();
        // A hidden point is below no finite corner, and the corner is finite here.
        tree.any_below(&self.corner, |other| {
            if is_inside(front.row(other)) {
                self.neighbours.extend(front.row(other).iter().zip(point).map(|(a, b)| a.max(*b)));
            }
            false
        });
        Ok(whole - hypervolume(Rows::new(&self.neighbours, point.len()), &self.corner, runtime)?)
    }
}

/// A point's value in `column` if it is no worse than the query in all other columns, and else infinity.
#[derive(Clone, Copy)]
struct Blocking {
    column: usize,
}

impl Cost for Blocking {
    const START: f64 = f64::NEG_INFINITY;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, column: usize, value: S::f64s, query: S::f64s) -> S::f64s {
        if column == self.column {
            return simd.max_f64s(cost, value);
        }
        simd.select_f64s(simd.less_than_or_equal_f64s(value, query), cost, simd.splat_f64s(f64::INFINITY))
    }
}
