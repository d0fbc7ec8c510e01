//! Two and three columns in O(n log n): the area under a staircase, and a staircase that grows.

use super::limits::ROWS_PER_CHECK;
use super::measure;
use crate::memory::Vec;
use crate::order::{BitTree, argsort, sorted_by_value};
use crate::{Result, Rows, Runtime};

/// The hypervolume of `rows` in two columns.
pub fn area(points: Rows, rows: &[u32], [right, mut top]: [f64; 2]) -> f64 {
    let points = points.values().as_chunks::<2>().0;
    let mut area = 0.0;
    for [x, y] in sorted_by_value(rows.len(), move |index| points[rows[index] as usize], |point| point[0]) {
        area += measure((right - x) * (top - y));
        top = if y < top { y } else { top };
    }
    area
}

/// The hypervolume of `rows` in three columns: in order of z, each point's new area reaches the reference.
pub fn volume(points: Rows, rows: &[u32], [x, y, ceiling]: [f64; 3], runtime: &Runtime) -> Result<f64> {
    let (mut steps, mut levels) = (Vec::with_capacity(rows.len() + 2), Vec::filled(0.0, rows.len()));
    let order = argsort(&points.column_of(0, rows));
    let points = points.values().as_chunks::<3>().0;
    steps.extend(order.iter().zip(levels.iter_mut()).map(|(&index, level)| {
        let [x, y, z] = points[rows[index as usize] as usize];
        *level = z;
        Step { x, y, next: 0 }
    }));
    runtime.check()?;
    let order = argsort(&levels);
    let (mut staircase, mut volume) = (Staircase::new(steps, [x, y]), 0.0);
    for block in order.chunks(ROWS_PER_CHECK) {
        runtime.check()?;
        for rank in block.iter().map(|&rank| rank as usize) {
            volume += measure(staircase.insert(rank) * (ceiling - levels[rank]));
        }
    }
    Ok(volume)
}

/// The area that each point adds to those before it, in two columns.
pub fn gains(points: Rows, reference: [f64; 2], runtime: &Runtime) -> Result<Vec<f64>> {
    let order = argsort(&points.column(0));
    let mut ranks = Vec::zeros(points.len());
    (0u32..).zip(&order).for_each(|(rank, &row)| ranks[row as usize] = rank);
    let step = |&row: &u32| Step { x: points.row(row as usize)[0], y: points.row(row as usize)[1], next: 0 };
    let steps = order.iter().map(step).collect();
    let (mut staircase, mut gains) = (Staircase::new(steps, reference), Vec::with_capacity(points.len()));
    for block in ranks.chunks(ROWS_PER_CHECK) {
        runtime.check()?;
        gains.extend(block.iter().map(|&rank| staircase.insert(rank as usize)));
    }
    Ok(gains)
}

#[derive(Clone, Copy)]
struct Step {
    x: f64,
    y: f64,
    /// The rank of the next step to the right.
    next: usize,
}

/// The non-dominated ones among the points inserted so far, which are named by their rank in x.
struct Staircase {
    /// All the points, then the right end, then the left end.
    steps: Vec<Step>,
    members: BitTree,
}

impl Staircase {
    fn new(mut steps: Vec<Step>, [right, top]: [f64; 2]) -> Self {
        let len = steps.len();
        // No comparison with NaN holds, so nothing dominates the right end.
        steps.extend([Step { x: right, y: f64::NAN, next: 0 }, Step { x: 0.0, y: top, next: len }]);
        Self { steps, members: BitTree::new(len) }
    }

    /// Returns the area gained.
    #[inline(always)]
    fn insert(&mut self, rank: usize) -> f64 {
        let steps = &mut self.steps[..];
        let before = self.members.predecessor(rank).unwrap_or(steps.len() - 1);
        let (x, y) = (steps[rank].x, steps[rank].y);
        if steps[before].y <= y {
            return 0.0;
        }
        self.members.insert(rank);
        let mut next = std::mem::replace(&mut steps[before].next, rank);
        let mut area = measure((steps[next].x - x) * (steps[before].y - y));
        while steps[next].y >= y {
            self.members.remove(next);
            let covered = steps[next];
            next = covered.next;
            area += measure((steps[next].x - covered.x) * (covered.y - y));
        }
        steps[rank].next = next;
        area
    }
}
