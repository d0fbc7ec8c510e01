//! The volume of a few boxes by inclusion and exclusion.
//!
//! No term exceeds the largest box, and so the result, which is why the signs cost only a digit or two.

use pulp::{Simd, WithSimd};

use super::Quad;
use crate::memory::Vec;
use crate::simd::arch;

pub const MAX_BOXES: usize = 9;
/// The subsets of this many boxes lie side by side in vectors.
const INNER: usize = 4;
const LANES: usize = 1 << INNER;

/// For each inner box and subset: 0 if the box is in it, and otherwise infinity, which no edge exceeds.
const ABSENT: [[f64; LANES]; INNER] = {
    let (mut absent, mut place) = ([[0.0; LANES]; INNER], 0);
    while place < INNER * LANES {
        absent[place / LANES][place % LANES] =
            if (place % LANES) >> (place / LANES) & 1 == 1 { 0.0 } else { f64::INFINITY };
        place += 1;
    }
    absent
};

#[derive(Default)]
pub struct Leaf {
    /// For each column, the common edge of each subset of the inner boxes.
    inner: Vec<[f64; LANES]>,
    /// For each subset of the other boxes, the box that they have in common.
    outer: Vec<Quad>,
}

impl Leaf {
    pub fn volume(&mut self, boxes: &[Quad], width: usize) -> f64 {
        if self.inner.len() != width {
            self.inner.resize(width, [0.0; LANES]);
            self.outer = Vec::filled([f64::INFINITY; 4], width.div_ceil(4) << (MAX_BOXES - INNER));
        }
        arch().dispatch(Union { leaf: self, boxes })
    }
}

struct Union<'a> {
    leaf: &'a mut Leaf,
    boxes: &'a [Quad],
}

impl WithSimd for Union<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let (inner, outer) = (&mut self.leaf.inner[..], &mut self.leaf.outer[..]);
        let quads = inner.len().div_ceil(4);
        let (inner_boxes, outer_boxes) = self.boxes.split_at(self.boxes.len().min(INNER * quads));
        let inner_edges = inner_boxes.as_flattened();
        for (column, common) in inner.iter_mut().enumerate() {
            let mut least = [f64::INFINITY; LANES];
            for (index, absent) in ABSENT.iter().enumerate() {
                // A box that is missing has no volume.
                let edge =
                    simd.splat_f64s(inner_edges.get(4 * quads * index + column).copied().unwrap_or(0.0));
                for (least, &absent) in
                    S::as_mut_simd_f64s(&mut least).0.iter_mut().zip(S::as_simd_f64s(absent).0)
                {
                    *least = simd.min_f64s(*least, simd.max_f64s(edge, absent));
                }
            }
            *common = least;
        }
        let mut subsets = 1;
        for edges in outer_boxes.chunks_exact(quads) {
            let (without, with) = outer.split_at_mut(subsets * quads);
            for (index, edge) in edges.iter().enumerate() {
                for (with, without) in with.chunks_exact_mut(quads).zip(without.chunks_exact(quads)) {
                    let common = without[index];
                    with[index] = std::array::from_fn(|i| lesser(common[i], edge[i]));
                }
            }
            subsets *= 2;
        }

        let mut sums = volumes(simd, inner, &outer[..quads]);
        // The empty subset.
        sums[0] = 0.0;
        for (subset, common) in outer.chunks_exact(quads).enumerate().take(subsets).skip(1) {
            let (volumes, sign) = (volumes(simd, inner, common), simd.splat_f64s(sign(subset)));
            for (sum, &volume) in S::as_mut_simd_f64s(&mut sums).0.iter_mut().zip(S::as_simd_f64s(&volumes).0)
            {
                *sum = simd.add_f64s(*sum, simd.mul_f64s(sign, volume));
            }
        }
        // Halving by signs, in the same order for any width of vector.
        for half in [8, 4, 2, 1] {
            (0..half).for_each(|lane| sums[lane] -= sums[lane + half]);
        }
        -sums[0]
    }
}

/// What each subset of the inner boxes has in common with the box `common`.
#[inline(always)]
fn volumes<S: Simd>(simd: S, inner: &[[f64; LANES]], common: &[Quad]) -> [f64; LANES] {
    let mut volumes = [1.0; LANES];
    for (edges, &edge) in inner.iter().zip(common.as_flattened()) {
        for (volume, &edges) in S::as_mut_simd_f64s(&mut volumes).0.iter_mut().zip(S::as_simd_f64s(edges).0) {
            *volume = simd.mul_f64s(*volume, simd.min_f64s(edges, simd.splat_f64s(edge)));
        }
    }
    volumes
}

#[inline(always)]
fn sign(subset: usize) -> f64 {
    1.0 - 2.0 * f64::from(subset.count_ones() % 2)
}

#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
