//! Sweeps in O(n log n) for two and three columns, after Kung, Luccio and Preparata (1975).
//!
//! With three, the rows arrive in the order of the second column. A tree over their positions, which stand for
//! the first, gives the least third value among the earlier arrivals at lower positions.

use std::array::from_fn;

use pulp::{Simd, WithSimd};

use super::Dominance;
use super::lexical::Lexical;
use crate::memory::Vec;
use crate::order::{Aligned, key};

/// The front of each position, for two columns.
pub fn fronts_2d(order: &Lexical) -> Vec<u32> {
    // The least second key of each front so far. They ascend, and a row joins the first that exceeds it.
    let mut least: Vec<u64> = Vec::with_capacity(order.len().min(128));
    let join = |value| {
        let key = key(value);
        if least.last().is_none_or(|&last| last <= key) {
            least.push(key);
            return least.len() as u32 - 1;
        }
        let front = least.partition_point(|&least| least <= key);
        least[front] = key;
        front as u32
    };
    order.column(1).into_iter().map(join).collect()
}

/// Whether each position is non-dominated, for two columns.
pub fn nondominated_2d(order: &Lexical) -> impl Iterator<Item = bool> {
    let (is_strict, mut least) = (order.dominance() == Dominance::Strict, f64::INFINITY);
    order.values(1, 0).enumerate().map(move |(position, value)| {
        let is_kept = (value < least) | is_strict & (value == least) | (position == 0);
        least = if value < least { value } else { least };
        is_kept
    })
}

/// Whether each position is non-dominated, for three columns. `arrivals` ascend in the second.
pub fn nondominated_3d(order: &Lexical, arrivals: &[u32]) -> Vec<bool> {
    let mut heights = order.column(2);
    // In the tree, infinity stands for no row.
    if heights.iter().fold(false, |any, &height| any | (height == f64::INFINITY)) {
        heights = order.places(2).into_iter().map(f64::from).collect();
    }
    crate::simd::arch().dispatch(FirstFront { heights: &heights, arrivals, dominance: order.dominance() })
}

/// The children of a node of [`FirstFront`]'s tree.
const BRANCHES: usize = 8;

/// Each node holds, for each of its children, the least height in the children before it.
/// A row thus reads one value and updates one node a level, without a branch.
struct FirstFront<'a> {
    heights: &'a [f64],
    arrivals: &'a [u32],
    dominance: Dominance,
}

impl WithSimd for FirstFront<'_> {
    type Output = Vec<bool>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<bool> {
        let len = self.heights.len();
        let (mut starts, mut total, mut count) = (Vec::new(), 0, len);
        while count > 1 {
            starts.push(total);
            count = count.div_ceil(BRANCHES);
            total += count;
        }
        let mut nodes = Vec::filled(Aligned([f64::INFINITY; BRANCHES]), total);
        let mut mask = Vec::filled(false, len);
        let (nodes, is_kept, is_strict) =
            (&mut nodes[..], &mut mask[..], self.dominance == Dominance::Strict);
        for position in self.arrivals.iter().map(|&position| position as usize) {
            let height = self.heights[position];
            let (heights, mut index, mut least) = (simd.splat_f64s(height), position, f64::INFINITY);
            for start in &starts {
                let (node, child) = (&mut nodes[start + index / BRANCHES].0, index % BRANCHES);
                least = if node[child] < least { node[child] } else { least };
                let floors = S::as_simd_f64s(&FLOORS.0[child]).0;
                for (old, &floor) in S::as_mut_simd_f64s(node).0.iter_mut().zip(floors) {
                    *old = simd.min_f64s(*old, simd.max_f64s(heights, floor));
                }
                index /= BRANCHES;
            }
            is_kept[position] = (height < least) | is_strict & (height == least);
        }
        mask
    }
}

/// For each child, infinity in its own lane and in those before, where its height does not count.
static FLOORS: Aligned<[[f64; BRANCHES]; BRANCHES]> = {
    let (mut floors, mut cell) = ([[f64::INFINITY; BRANCHES]; BRANCHES], 0);
    while cell < BRANCHES * BRANCHES {
        if cell % BRANCHES > cell / BRANCHES {
            floors[cell / BRANCHES][cell % BRANCHES] = f64::NEG_INFINITY;
        }
        cell += 1;
    }
    Aligned(floors)
};

/// The fronts that [`peel_3d`] finds at a time, one in each lane.
pub const FRONTS_PER_PASS: usize = 32;
/// Its heights have 16 bits.
pub const MAX_PEELED_ROWS: usize = u16::MAX as usize;

/// Finds the first `FRONTS_PER_PASS` fronts among `arrivals`, which ascend in the second of three columns.
///
/// It calls `found(position, front)` for their rows, and leaves the others in `arrivals`. `heights` are the
/// positions' places in the third column. A Fenwick tree holds the least height of each front.
pub fn peel_3d(arrivals: &mut Vec<u32>, heights: &[u32], found: impl FnMut(usize, u32)) {
    crate::simd::arch().dispatch(Peel { arrivals, heights, found });
}

struct Peel<'a, Found> {
    arrivals: &'a mut Vec<u32>,
    heights: &'a [u32],
    found: Found,
}

impl<Found: FnMut(usize, u32)> WithSimd for Peel<'_, Found> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        const NONE: [u16; FRONTS_PER_PASS] = [u16::MAX; FRONTS_PER_PASS];
        let lower = |least: &mut [u16; FRONTS_PER_PASS], other: &[u16; FRONTS_PER_PASS]| {
            for (least, &other) in S::as_mut_simd_u16s(least).0.iter_mut().zip(S::as_simd_u16s(other).0) {
                *least = simd.min_u16s(*least, other);
            }
        };
        let mut tree = Vec::filled(Aligned(NONE), self.heights.len());
        let mut left = 0;
        for index in 0..self.arrivals.len() {
            let position = self.arrivals[index] as usize;
            let height = self.heights[position] as u16;
            let (mut least, mut end) = (NONE, position);
            while end > 0 {
                lower(&mut least, &tree[end - 1].0);
                end &= end - 1;
            }
            let front = least.iter().map(|&least| u16::from(least < height)).sum::<u16>();
            if usize::from(front) == FRONTS_PER_PASS {
                self.arrivals[left] = position as u32;
                left += 1;
                continue;
            }
            (self.found)(position, u32::from(front));
            let own = from_fn(|lane| if lane as u16 == front { height } else { u16::MAX });
            let mut node = position;
            while let Some(least) = tree.get_mut(node) {
                lower(&mut least.0, &own);
                node |= node + 1;
            }
        }
        self.arrivals.truncate(left);
    }
}
