//! The volume that one point dominates and no other does, in any number of columns.
//!
//! A point that exceeds it in just one column cuts its box short there. The other points are clipped into
//! what is left, where few of them matter, and a sweep adds up the part that they leave uncovered.

use super::kd_tree::KdTree;
use super::limits::{Work, require_little_work};
use super::sweep::{Leftover, Sweep};
use super::{box_volume, by_width, is_under, known_or};
use crate::order::{key, sort_by_key};
use crate::{Result, Rows, Runtime};

/// A forecast looks at one point in this many, and at no more than `MAX_FORECASTS`.
const FORECAST_STRIDE: usize = 16;
const MAX_FORECASTS: usize = 32;

/// The surroundings of one point at a time.
#[derive(Default)]
pub struct Neighbourhood {
    ceiling: Vec<f64>,
    /// The key of each neighbour's last column, the volume that it covers, and its slot.
    neighbours: Vec<(u64, f64, usize)>,
    clipped: Vec<f64>,
    heights: Vec<f64>,
}

impl Neighbourhood {
    /// What the point at `slot` adds to the other visible points of `tree`.
    pub fn exclusive_volume(
        &mut self,
        tree: &KdTree,
        slot: usize,
        reference: &[f64],
        max_threads: usize,
        runtime: &Runtime,
    ) -> Result<f64> {
        if !self.gather(tree, slot, reference) {
            return Ok(0.0);
        }
        let (floor, last) = (tree.point::<0>(slot), tree.width() - 1);
        if self.clipped.is_empty() {
            return Ok(box_volume(floor, &self.ceiling));
        }
        // What a neighbour is first to cover in the other columns was uncovered up to its last column.
        let tops = self.clipped.chunks_exact(tree.width()).chain([&self.ceiling[..]]);
        self.heights.clear();
        self.heights.extend(tops.map(|top| top[last] - floor[last]));
        self.sweep(floor, runtime)?.weighted_volume(&self.heights, max_threads, runtime)
    }

    fn sweep(&self, floor: &[f64], runtime: &Runtime) -> Result<Sweep> {
        let (clipped, last) = (Rows::new(&self.clipped, floor.len()), floor.len() - 1);
        Sweep::new(clipped, floor, &self.ceiling[..last], Leftover::Visit, runtime)
    }

    /// Shrinks the ceiling, and clips the neighbours in order of the last column. False if one covers all.
    fn gather(&mut self, tree: &KdTree, slot: usize, reference: &[f64]) -> bool {
        by_width!(tree.width(), gather_in(self, tree, slot, reference))
    }
}

#[inline(always)]
fn gather_in<const WIDTH: usize>(
    around: &mut Neighbourhood,
    tree: &KdTree,
    slot: usize,
    reference: &[f64],
) -> bool {
    let (floor, width) = (tree.point::<WIDTH>(slot), known_or::<WIDTH>(tree.width()));
    let Neighbourhood { ceiling, neighbours, clipped, .. } = around;
    reference.clone_into(ceiling);
    neighbours.clear();
    let is_exposed = tree.visit_under::<WIDTH>(
        slot,
        ceiling,
        #[inline(always)]
        |other, ceiling| {
            let point = tree.point::<WIDTH>(other);
            let exceeded = point.iter().zip(floor).filter(|(value, least)| value > least).count();
            if exceeded > 1 {
                neighbours.push((0, 0.0, other));
            } else {
                for ((top, &value), &least) in ceiling.iter_mut().zip(point).zip(floor) {
                    *top = if (value > least) & (value < *top) { value } else { *top };
                }
            }
            exceeded > 0
        },
    );
    if !is_exposed {
        return false;
    }
    let ceiling = &ceiling[..width];
    let clip = |other| tree.point::<WIDTH>(other).iter().zip(floor).map(|(&a, &b)| if a > b { a } else { b });
    let mut kept = 0;
    for index in 0..neighbours.len() {
        let other = neighbours[index].2;
        let covered = clip(other).zip(ceiling).map(|(value, top)| top - value).product();
        neighbours[kept] = (clip(other).next_back().map_or(0, key), covered, other);
        kept += usize::from(is_under(tree.point::<WIDTH>(other), ceiling));
    }
    neighbours.truncate(kept);
    sort_by_key(neighbours, |neighbour| neighbour.0);
    // Many tie on the floor. With the largest first, those that they dominate split no box.
    for tied in neighbours.chunk_by_mut(|a, b| a.0 == b.0) {
        sort_by_key(tied, |neighbour| !key(neighbour.1));
    }
    clipped.clear();
    neighbours.iter().for_each(|neighbour| clipped.extend(clip(neighbour.2)));
    true
}

/// Refuses to take `count` exclusive volumes in `tree`, if a sample shows that they are too much work.
pub fn require_affordable(tree: &KdTree, count: usize, reference: &[f64], runtime: &Runtime) -> Result<()> {
    let samples = tree.len().div_ceil(FORECAST_STRIDE).min(MAX_FORECASTS);
    let (mut around, mut work) = (Neighbourhood::default(), Work(0.0));
    for slot in (0..samples).map(|sample| (2 * sample + 1) * tree.len() / (2 * samples)) {
        if around.gather(tree, slot, reference) && !around.clipped.is_empty() {
            let sweep = around.sweep(tree.point::<0>(slot), runtime)?;
            work.0 += sweep.forecast(count as f64 / samples as f64, runtime)?.0;
            require_little_work(work)?;
        }
    }
    Ok(())
}
