//! The hypervolume of a handful of points, without a sort and without allocating for each set.

use pulp::{Simd, WithSimd};

use super::pivot::{Leaf, MAX_LEAF_BOXES, Quad};
use crate::Rows;
use crate::memory::Vec;

const MAX_PLANE_ROWS: usize = 32;
const LANES: usize = 8;

#[derive(Default)]
pub struct Few {
    boxes: Vec<Quad>,
    leaf: Leaf,
}

impl Few {
    /// The hypervolume, unless the points are too many or it is not finite.
    #[inline]
    pub fn volume(&mut self, points: Rows, reference: &[f64]) -> Option<f64> {
        let volume = match *reference {
            [x, y] if points.len() <= MAX_PLANE_ROWS => crate::simd::arch()
                .dispatch(Area { points: points.values().as_chunks().0, reference: [x, y] }),
            _ if (1..=MAX_LEAF_BOXES).contains(&points.len()) => {
                self.by_inclusion_exclusion(points, reference)
            }
            _ => return None,
        };
        volume.is_finite().then_some(volume)
    }

    fn by_inclusion_exclusion(&mut self, points: Rows, reference: &[f64]) -> f64 {
        let quads = reference.len().div_ceil(4);
        self.boxes.clear();
        self.boxes.resize(points.len() * quads, [1.0; 4]);
        for (edges, point) in self.boxes.chunks_exact_mut(quads).zip(points.iter()) {
            for ((slot, &top), &value) in edges.as_flattened_mut().iter_mut().zip(reference).zip(point) {
                *slot = edge(value, top);
            }
        }
        self.leaf.volume(&self.boxes, reference.len())
    }
}

#[inline(always)]
fn edge(value: f64, top: f64) -> f64 {
    if value < top { top - value } else { 0.0 }
}

/// Each box adds its width, times its height above all the wider boxes. That is O(n²), in vectors.
struct Area<'a> {
    points: &'a [[f64; 2]],
    reference: [f64; 2],
}

impl WithSimd for Area<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (len, [right, top]) = (self.points.len(), self.reference);
        let (mut widths, mut heights) = ([0.0; MAX_PLANE_ROWS], [0.0; MAX_PLANE_ROWS]);
        let mut priorities = [0.0; MAX_PLANE_ROWS];
        for (row, &[x, y]) in self.points.iter().enumerate().take(MAX_PLANE_ROWS) {
            (widths[row], heights[row]) = (edge(x, right), edge(y, top));
            // The row's number in the last bits breaks ties. Widths that agree up to there are as good as equal.
            priorities[row] =
                f64::from_bits(widths[row].to_bits() & !(MAX_PLANE_ROWS as u64 - 1) | row as u64);
        }
        let mut sums = [0.0; LANES];
        for first in (0..len).step_by(LANES) {
            let mut covered = [0.0; LANES];
            let own = S::as_simd_f64s(&priorities[first..][..LANES]).0;
            for (&priority, &height) in priorities[..len].iter().zip(&heights) {
                let (priority, height) = (simd.splat_f64s(priority), simd.splat_f64s(height));
                for (covered, &own) in S::as_mut_simd_f64s(&mut covered).0.iter_mut().zip(own) {
                    let is_wider = simd.less_than_f64s(own, priority);
                    *covered =
                        simd.max_f64s(*covered, simd.select_f64s(is_wider, height, simd.splat_f64s(0.0)));
                }
            }
            for lane in 0..LANES {
                sums[lane] += widths[first + lane] * edge(covered[lane], heights[first + lane]);
            }
        }
        ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
    }
}
