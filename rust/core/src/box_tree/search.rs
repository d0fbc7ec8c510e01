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

    /// Adds a column to `cost`.
    fn add<S: Simd>(self, simd: S, cost: S::f64s, column: usize, value: S::f64s, query: S::f64s) -> S::f64s;

    /// The value in a range that costs least.
    #[inline(always)]
    fn best<S: Simd>(self, _simd: S, _column: usize, range: [S::f64s; 2], _query: S::f64s) -> S::f64s {
        range[0]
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
                let query = simd.splat_f64s(query);
                let value = self.cost.best(simd, column, [lower, upper], query);
                *cost = self.cost.add(simd, *cost, column, value, query);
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
                *cost = self.cost.add(simd, *cost, column, value, simd.splat_f64s(query));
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

    /// Depth first. The most promising child of a node goes first, and then those that could still do better.
    #[inline(always)]
    fn descend<S: Simd>(&self, simd: S, width: usize) -> (f64, usize) {
        let levels = &self.tree.levels[..];
        // For the present node of each level: its number, its children's bounds, and those not yet read.
        let mut path = [0; MAX_LEVELS];
        let mut bounds = [[0.0; FANOUT]; MAX_LEVELS];
        let mut unread = [0; MAX_LEVELS];
        let (mut level, mut node) = (levels.len() - 1, 0);
        let (mut least, mut nodes) = (f64::INFINITY, 0);
        loop {
            nodes += 1;
            let corners = levels[level].corners(node, width);
            let mut candidates = 0;
            if level == 0 {
                least = least.min(simd.reduce_min_f64s(self.lowest_cost(simd, corners.0)));
                if least <= self.enough {
                    return (least, nodes);
                }
            } else {
                path[level] = node;
                bounds[level] = self.bounds(simd, corners);
                unread[level] = levels[level].used(node);
                let bound = simd.reduce_min_f64s(lowest(simd, &bounds[level]));
                if bound < least {
                    let mut chosen = BITS;
                    keep_where::<S, true>(simd, &mut chosen, &bounds[level], bound);
                    candidates = mask(simd, &chosen) & unread[level];
                }
            }
            while candidates == 0 {
                level += 1;
                if level == levels.len() {
                    return (least, nodes);
                }
                candidates = below(simd, &bounds[level], least) & unread[level];
            }
            let lane = candidates.trailing_zeros();
            unread[level] ^= 1 << lane;
            node = path[level] * FANOUT + lane as usize;
            level -= 1;
        }
    }
}

impl<C: Cost> WithSimd for Least<'_, C> {
    type Output = (f64, usize);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        // With the width known at compile time, the loops over the columns unroll.
        match (self.tree.levels.len(), self.query.len()) {
            (1, _) => self.scan(simd),
            (_, 2) => self.descend(simd, 2),
            (_, 3) => self.descend(simd, 3),
            (_, width) => self.descend(simd, width),
        }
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

/// The bits of the lanes whose value is less than `limit`.
#[inline(always)]
fn below<S: Simd>(simd: S, values: &Lanes, limit: f64) -> u32 {
    let mut chosen = BITS;
    for (bits, &value) in S::as_mut_simd_f64s(&mut chosen).0.iter_mut().zip(S::as_simd_f64s(values).0) {
        *bits =
            simd.select_f64s(simd.less_than_f64s(value, simd.splat_f64s(limit)), *bits, simd.splat_f64s(0.0));
    }
    mask(simd, &chosen)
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
