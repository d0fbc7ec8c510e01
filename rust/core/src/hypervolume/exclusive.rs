//! The volume that one point dominates and no other does, in any number of columns.
//!
//! A point that exceeds it in just one column cuts its box short there. The other points are clipped into
//! what is left, where few of them matter, and what they leave free is added up.

use super::kd_tree::{HIDDEN, KdTree};
use super::limits::{Work, require_little_work};
use super::sweep::{Scope, Sweep};
use super::{box_volume, by_width, is_under, known_or, pivot};
use crate::memory::Vec;
use crate::order::{key, sort_by_key};
use crate::{Result, Rows, Runtime};

/// A forecast looks at one point in this many, and at no more than `MAX_FORECASTS`.
const FORECAST_STRIDE: usize = 16;
const MAX_FORECASTS: usize = 32;
/// The work of finding and clipping a neighbour, per column.
const SEARCH_WORK_PER_VALUE: usize = 10;
/// Up to this many neighbours, pivots beat a sweep in any number of columns.
const MAX_FEW_NEIGHBOURS: usize = 32;

/// Which of a tree's visible points a point is measured against.
#[derive(Clone, Copy, PartialEq)]
pub enum Rivals {
    All,
    Earlier,
}

/// Writes what each of `rows` adds to its `rivals` among them into `volumes`, by row.
pub fn one_by_one(
    points: Rows,
    rows: &[u32],
    rivals: Rivals,
    reference: &[f64],
    volumes: &mut [f64],
    runtime: &Runtime,
) -> Result<()> {
    let tree = KdTree::new(points, rows, runtime)?;
    let work = require_affordable(&tree, tree.len(), rivals, reference, runtime)?;
    let mut by_slot = Vec::zeros(tree.len());
    let (max_threads, jobs) = ((work.0 / Work::PER_THREAD.0) as usize, by_slot.iter_mut().enumerate());
    runtime.for_each(max_threads, jobs, Neighbourhood::default, |around, (slot, volume)| {
        *volume = around.exclusive_volume(&tree, slot, rivals, reference, runtime)?;
        Ok(())
    })?;
    (0..).zip(by_slot).for_each(|(slot, volume)| volumes[tree.row(slot) as usize] = volume);
    Ok(())
}

/// The work of `count` exclusive volumes in `tree`, judged by a sample. It refuses if that is too much.
pub fn require_affordable(
    tree: &KdTree,
    count: usize,
    rivals: Rivals,
    reference: &[f64],
    runtime: &Runtime,
) -> Result<Work> {
    let samples = tree.len().div_ceil(FORECAST_STRIDE).min(MAX_FORECASTS);
    let (mut around, mut work) = (Neighbourhood::default(), Work(0.0));
    for slot in (0..samples).map(|sample| (2 * sample + 1) * tree.len() / (2 * samples)) {
        let (floor, weight) = (tree.point::<0>(slot), count as f64 / samples as f64);
        if around.gather(tree, slot, rivals, reference) && !around.clipped.is_empty() {
            work.0 += match around.suits_pivots(floor) {
                true => weight * pivot::forecast_free_volume(around.edges(floor).0, slot as u64, runtime)?.0,
                false => around.sweep(floor, runtime)?.forecast(weight, runtime)?.0,
            };
        }
        work.0 += weight * (SEARCH_WORK_PER_VALUE * (around.met + 1) * tree.width()) as f64;
        require_little_work(work)?;
    }
    Ok(work)
}

/// The surroundings of one point at a time.
#[derive(Default)]
pub struct Neighbourhood {
    ceiling: Vec<f64>,
    /// How many points the search met.
    met: usize,
    /// The key of each neighbour's last column, the volume that it covers, and its slot.
    neighbours: Vec<(u64, f64, usize)>,
    clipped: Vec<f64>,
    edges: Vec<f64>,
    solver: pivot::Solver,
}

impl Neighbourhood {
    /// What the point at `slot` adds to its `rivals` in `tree`.
    pub fn exclusive_volume(
        &mut self,
        tree: &KdTree,
        slot: usize,
        rivals: Rivals,
        reference: &[f64],
        runtime: &Runtime,
    ) -> Result<f64> {
        if !self.gather(tree, slot, rivals, reference) {
            return Ok(0.0);
        }
        let (floor, last) = (tree.point::<0>(slot), tree.width() - 1);
        if self.clipped.is_empty() {
            return Ok(box_volume(floor, &self.ceiling));
        }
        if self.suits_pivots(floor) {
            let (edges, solver) = self.edges(floor);
            return solver.free_volume(edges, runtime);
        }
        // What a neighbour is first to cover in the other columns was free up to its last column.
        let top = |taker| self.clipped.get(taker * floor.len() + last).unwrap_or(&self.ceiling[last]);
        self.sweep(floor, runtime)?.volume(|taker| top(taker) - floor[last], runtime)
    }

    /// Only a sweep copes with infinite edges.
    fn suits_pivots(&self, floor: &[f64]) -> bool {
        let most = if floor.len() >= pivot::MIN_WIDTH { pivot::MAX_BOXES } else { MAX_FEW_NEIGHBOURS };
        self.neighbours.len() <= most
            && self.ceiling.iter().zip(floor).all(|(top, low)| (top - low).is_finite())
    }

    /// The boxes from the point and from each neighbour to the ceiling, and the solver for them.
    fn edges(&mut self, floor: &[f64]) -> (Rows<'_>, &mut pivot::Solver) {
        self.edges.clear();
        for corner in [floor].into_iter().chain(self.clipped.chunks_exact(floor.len())) {
            self.edges.extend(self.ceiling.iter().zip(corner).map(|(top, low)| top - low));
        }
        (Rows::new(&self.edges, floor.len()), &mut self.solver)
    }

    fn sweep(&self, floor: &[f64], runtime: &Runtime) -> Result<Sweep> {
        let (clipped, last) = (Rows::new(&self.clipped, floor.len()), floor.len() - 1);
        Sweep::new(clipped, floor, &self.ceiling[..last], Scope::Whole, runtime)
    }

    /// Shrinks the ceiling, and clips the neighbours in order of the last column. False if one covers all.
    fn gather(&mut self, tree: &KdTree, slot: usize, rivals: Rivals, reference: &[f64]) -> bool {
        by_width!(tree.width(), gather_in(self, tree, slot, rivals, reference))
    }
}

#[inline(always)]
fn gather_in<const WIDTH: usize>(
    around: &mut Neighbourhood,
    tree: &KdTree,
    slot: usize,
    rivals: Rivals,
    reference: &[f64],
) -> bool {
    let (floor, width) = (tree.point::<WIDTH>(slot), known_or::<WIDTH>(tree.width()));
    let Neighbourhood { ceiling, met, neighbours, clipped, .. } = around;
    ceiling.assign(reference);
    neighbours.clear();
    let is_exposed = tree.visit_under::<WIDTH>(
        slot,
        if rivals == Rivals::Earlier { tree.row(slot) } else { HIDDEN },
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
    *met = neighbours.len();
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
