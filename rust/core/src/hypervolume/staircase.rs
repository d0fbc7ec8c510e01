//! Two and three columns in O(n log n): the area under a staircase, and a staircase that grows.

use super::limits::ROWS_PER_CHECK;
use super::measure;
use crate::memory::Vec;
use crate::order::{BitTree, key, sorted_by_key, value};
use crate::{Result, Rows, Runtime};

/// The hypervolume of `rows` in two columns.
pub fn area(points: Rows, rows: &[u32], reference: [f64; 2]) -> f64 {
    let points = points.values().as_chunks::<2>().0;
    // A whole front is read straight through: the sort visits every point three times.
    if rows.len() == points.len() {
        area_of(points.len(), |index| points[index], reference)
    } else {
        area_of(rows.len(), |index| points[rows[index] as usize], reference)
    }
}

fn area_of(len: usize, point: impl Fn(usize) -> [f64; 2], [right, mut top]: [f64; 2]) -> f64 {
    let item = |index| {
        let [x, y] = point(index);
        (key(x), y)
    };
    let mut area = 0.0;
    for (x, y) in sorted_by_key(len, item, |item| item.0) {
        area += measure((right - value(x)) * (top - y));
        top = if y < top { y } else { top };
    }
    area
}

/// The hypervolume of `rows` in three columns: in order of z, each point's new area reaches the reference.
pub fn volume(points: Rows, rows: &[u32], [x, y, ceiling]: [f64; 3], runtime: &Runtime) -> Result<f64> {
    let points = points.values().as_chunks::<3>().0;
    let step = |index: usize| {
        let [x, y, z] = points[rows[index] as usize];
        Step { x: key(x), y, link: key(z) }
    };
    let steps = sorted_by_key(rows.len(), step, |step| step.x);
    runtime.check()?;
    let order = sorted_by_key(steps.len(), |rank| (steps[rank].link, rank), |item| item.0);
    let (mut staircase, mut volume) = (Staircase::new(steps, [x, y]), 0.0);
    for block in order.chunks(ROWS_PER_CHECK) {
        runtime.check()?;
        for &(z, rank) in block {
            volume += measure(staircase.insert(rank) * (ceiling - value(z)));
        }
    }
    Ok(volume)
}

/// The area that each point adds to those before it, in two columns.
pub fn gains(points: Rows, reference: [f64; 2], runtime: &Runtime) -> Result<Vec<f64>> {
    let points = points.values().as_chunks::<2>().0;
    let step = |index: usize| {
        let [x, y] = points[index];
        Step { x: key(x), y, link: index as u64 }
    };
    let steps = sorted_by_key(points.len(), step, |step| step.x);
    let mut ranks = Vec::zeros(points.len());
    for (rank, step) in steps.iter().enumerate() {
        ranks[step.link as usize] = rank as u32;
    }
    let (mut staircase, mut gains) = (Staircase::new(steps, reference), Vec::with_capacity(points.len()));
    for block in ranks.chunks(ROWS_PER_CHECK) {
        runtime.check()?;
        gains.extend(block.iter().map(|&rank| staircase.insert(rank as usize)));
    }
    Ok(gains)
}

#[derive(Clone, Copy)]
struct Step {
    /// The key of x.
    x: u64,
    y: f64,
    /// The rank of the next step to the right. Before the step is inserted, it is free to carry a payload.
    link: u64,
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
        steps.extend([Step { x: key(right), y: f64::NAN, link: 0 }, Step { x: 0, y: top, link: len as u64 }]);
        Self { steps, members: BitTree::new(len) }
    }

    /// Returns the area gained.
    #[inline(always)]
    fn insert(&mut self, rank: usize) -> f64 {
        let steps = &mut self.steps[..];
        let before = self.members.predecessor(rank).unwrap_or(steps.len() - 1);
        let (x, y) = (value(steps[rank].x), steps[rank].y);
        if steps[before].y <= y {
            return 0.0;
        }
        self.members.insert(rank);
        let mut next = std::mem::replace(&mut steps[before].link, rank as u64) as usize;
        let mut area = measure((value(steps[next].x) - x) * (steps[before].y - y));
        while steps[next].y >= y {
            self.members.remove(next);
            let beaten = steps[next];
            next = beaten.link as usize;
            area += measure((value(steps[next].x) - value(beaten.x)) * (beaten.y - y));
        }
        steps[rank].link = next as u64;
        area
    }
}
