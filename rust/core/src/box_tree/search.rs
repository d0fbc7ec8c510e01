//! The searches of a [`BoxTree`].

use pulp::{Simd, WithSimd};

use super::{BoxTree, FANOUT, Lanes};
use crate::simd;

/// Enough for 2³² points.
const MAX_LEVELS: usize = 8;
/// Each lane's bit as a number. Summing the chosen ones gives a bit mask on any instruction set.
const BITS: Lanes = {
    let mut bits = [1.0; FANOUT];
    let mut lane = 1;
    while lane < FANOUT {
        bits[lane] = 2.0 * bits[lane - 1];
        lane += 1;
    }
    bits
};

/// The cost of a point for a query, built up column by column.
pub trait Cost: Copy {
    /// The cost before any column.
    const START: f64;

    /// Adds a column to `cost`, for the best value in a range.
    fn add<S: Simd>(self, simd: S, cost: S::f64s, column: usize, range: [S::f64s; 2], query: f64) -> S::f64s;

    /// The same for a single value.
    #[inline(always)]
    fn add_point<S: Simd>(
        self,
        simd: S,
        cost: S::f64s,
        column: usize,
        value: S::f64s,
        query: f64,
    ) -> S::f64s {
        self.add(simd, cost, column, [value; 2], query)
    }
}

impl BoxTree {
    /// The least cost of any point, and how many nodes were read. A cost of `enough` or less ends the search.
    pub fn least(&self, cost: impl Cost, query: &[f64], enough: f64) -> (f64, usize) {
        simd::arch().dispatch(Least { tree: self, cost, query, enough })
    }

    /// Calls `found` with the row of each point that is at most `corner` in every column, until it returns
    /// true. Returns whether it did.
    pub fn any_below(&self, corner: &[f64], found: impl FnMut(usize) -> bool) -> bool {
        simd::arch().dispatch(Orthant::<_, true> { tree: self, corner, found })
    }

    /// As [`Self::any_below`], for the points that are at least `corner`.
    pub fn any_above(&self, corner: &[f64], found: impl FnMut(usize) -> bool) -> bool {
        simd::arch().dispatch(Orthant::<_, false> { tree: self, corner, found })
    }
}

struct Least<'a, C> {
    tree: &'a BoxTree,
    cost: C,
    query: &'a [f64],
    enough: f64,
}

impl<C: Cost> Least<'_, C> {
    /// A lower bound on the cost in each of a node's boxes.
    #[inline(always)]
    fn bounds<S: Simd>(&self, simd: S, (lower, upper): (&[Lanes], &[Lanes])) -> Lanes {
        let mut costs = [C::START; FANOUT];
        for (column, ((lower, upper), &query)) in lower.iter().zip(upper).zip(self.query).enumerate() {
            let ranges = S::as_simd_f64s(lower).0.iter().zip(S::as_simd_f64s(upper).0);
            for (cost, (&lower, &upper)) in S::as_mut_simd_f64s(&mut costs).0.iter_mut().zip(ranges) {
                *cost = self.cost.add(simd, *cost, column, [lower, upper], query);
            }
        }
        costs
    }

    /// A vector whose least lane is the least cost of a node's points.
    #[inline(always)]
    fn lowest_cost<S: Simd>(&self, simd: S, points: &[Lanes]) -> S::f64s {
        let mut costs = [C::START; FANOUT];
        for (column, (values, &query)) in points.iter().zip(self.query).enumerate() {
            for (cost, &value) in S::as_mut_simd_f64s(&mut costs).0.iter_mut().zip(S::as_simd_f64s(values).0)
            {
                *cost = self.cost.add_point(simd, *cost, column, value, query);
            }
        }
        lowest(simd, &costs)
    }

    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S) -> (f64, usize) {
        let mut least = simd.splat_f64s(f64::INFINITY);
        let mut nodes = 0;
        for points in self.tree.levels[0].lower.chunks_exact(self.tree.width) {
            least = simd.min_f64s(least, self.lowest_cost(simd, points));
            nodes += 1;
            if self.enough > f64::NEG_INFINITY && simd.reduce_min_f64s(least) <= self.enough {
                break;
            }
        }
        (simd.reduce_min_f64s(least), nodes)
    }

    /// Depth first, and the most promising child first.
    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S) -> (f64, usize) {
        let BoxTree { width, levels, .. } = self.tree;
        // The present node of each level, and a bound on the cost in each child that is still to be read.
        let mut path = [0; MAX_LEVELS];
        let mut bounds = [[0.0; FANOUT]; MAX_LEVELS];
        let mut level = levels.len() - 1;
        bounds[level] = self.bounds(simd, levels[level].corners(0, *width));
        let (mut least, mut nodes) = (f64::INFINITY, 1);
        while level < levels.len() && least > self.enough {
            let bound = simd.reduce_min_f64s(lowest(simd, &bounds[level]));
            // NaN can only come from input that another thread has changed.
            if bound >= least || bound.is_nan() {
                level += 1;
                continue;
            }
            let mut chosen = BITS;
            keep_where::<S, true>(simd, &mut chosen, &bounds[level], bound);
            let lane = mask(simd, &chosen).trailing_zeros() as usize;
            let child = path[level] * FANOUT + lane;
            bounds[level][lane] = f64::INFINITY;
            // The spare lanes repeat the last child, so they are crossed off with it.
            if child + 1 == levels[level].entries {
                bounds[level][lane..].fill(f64::INFINITY);
            }
            nodes += 1;
            if level == 1 {
                let points = levels[0].corners(child, *width).0;
                least = least.min(simd.reduce_min_f64s(self.lowest_cost(simd, points)));
            } else {
                level -= 1;
                path[level] = child;
                bounds[level] = self.bounds(simd, levels[level].corners(child, *width));
            }
        }
        (least, nodes)
    }
}

impl<C: Cost> WithSimd for Least<'_, C> {
    type Output = (f64, usize);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        if self.tree.levels.len() == 1 { self.scan(simd) } else { self.descend(simd) }
    }
}

struct Orthant<'a, F, const BELOW: bool> {
    tree: &'a BoxTree,
    corner: &'a [f64],
    found: F,
}

impl<F, const BELOW: bool> Orthant<'_, F, BELOW> {
    /// The entries of a node that reach into the orthant.
    #[inline(always)]
    fn reaching<S: Simd>(&self, simd: S, level: usize, node: usize) -> u32 {
        let level = &self.tree.levels[level];
        let (lower, upper) = level.corners(node, self.tree.width);
        let mut chosen = BITS;
        for (values, &limit) in (if BELOW { lower } else { upper }).iter().zip(self.corner) {
            keep_where::<S, BELOW>(simd, &mut chosen, values, limit);
        }
        mask(simd, &chosen) & level.used(node)
    }
}

impl<F: FnMut(usize) -> bool, const BELOW: bool> WithSimd for Orthant<'_, F, BELOW> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) -> bool {
        let top = self.tree.levels.len() - 1;
        // The present node of each level, and the bits of its entries that are still to be read.
        let mut path = [(0, 0); MAX_LEVELS];
        for root in 0..self.tree.levels[top].nodes() {
            let mut level = top;
            path[top] = (root, self.reaching(simd, top, root));
            while level <= top {
                let (node, pending) = path[level];
                if pending == 0 {
                    level += 1;
                    continue;
                }
                path[level].1 &= pending - 1;
                let entry = node * FANOUT + pending.trailing_zeros() as usize;
                if level > 0 {
                    level -= 1;
                    path[level] = (entry, self.reaching(simd, level, entry));
                } else if (self.found)(self.tree.rows[entry] as usize) {
                    return true;
                }
            }
        }
        false
    }
}

/// A vector whose least lane is the least of `values`.
#[inline(always)]
fn lowest<S: Simd>(simd: S, values: &Lanes) -> S::f64s {
    let vectors = S::as_simd_f64s(values).0;
    let mut lowest = vectors[0];
    for &vector in &vectors[1..] {
        lowest = simd.min_f64s(lowest, vector);
    }
    lowest
}

/// Clears the lanes of `chosen` whose value is past `limit`: above it if `BELOW`, and else below it.
#[inline(always)]
fn keep_where<S: Simd, const BELOW: bool>(simd: S, chosen: &mut Lanes, values: &Lanes, limit: f64) {
    let limit = simd.splat_f64s(limit);
    for (bits, &value) in S::as_mut_simd_f64s(chosen).0.iter_mut().zip(S::as_simd_f64s(values).0) {
        let (low, high) = if BELOW { (value, limit) } else { (limit, value) };
        *bits = simd.select_f64s(simd.less_than_or_equal_f64s(low, high), *bits, simd.splat_f64s(0.0));
    }
}

#[inline(always)]
fn mask<S: Simd>(simd: S, chosen: &Lanes) -> u32 {
    let vectors = S::as_simd_f64s(chosen).0;
    let mut sum = vectors[0];
    for &vector in &vectors[1..] {
        sum = simd.add_f64s(sum, vector);
    }
    // Adding 2⁵² leaves a whole number in the lowest bits.
    (simd.reduce_sum_f64s(sum) + (1_u64 << 52) as f64).to_bits() as u32
}
