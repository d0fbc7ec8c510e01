//! The inner loop: how far a block of rays reaches through the boxes.
//!
//! A ray aimed at `w` leaves the box `b` at `min(b / w)` times `w`. The volume that it stands for grows as
//! that reach to the power of the number of columns.

use pulp::{Simd, WithSimd};

use super::sobol::LANES;

/// Vectors of rays that stay in registers while the boxes go by.
const TILE: usize = 4;
/// Boxes between two looks at whether any later one can matter.
const BOXES_PER_LOOK: usize = 16;

pub type Lanes = [f32; LANES];

/// The share of the volume that each ray of a block finds dominated.
pub struct Shares<'a> {
    /// Row-major.
    pub edges: &'a [f32],
    /// For each column, one over that coordinate of each ray's target.
    pub inverses: &'a [Lanes],
    /// For rays through a face of the hull: the boxes by descending edge there, and that column.
    pub through: Option<(&'a [u32], usize)>,
}

impl WithSimd for Shares<'_> {
    type Output = Lanes;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Lanes {
        let mut shares = [0.0; LANES];
        for (tile, shares) in S::as_mut_simd_f32s(&mut shares).0.as_chunks_mut().0.iter_mut().enumerate() {
            *shares = match self.through {
                Some((order, face)) => self.of_hull(simd, tile, order, face),
                None => self.of_sum(simd, tile),
            };
        }
        shares
    }
}

/// Applies a vector operation across two tiles.
macro_rules! across {
    ($simd:ident.$operation:ident($a:expr, $b:expr)) => {{
        let ([a0, a1, a2, a3], [b0, b1, b2, b3]) = ($a, $b);
        [
            $simd.$operation(a0, b0),
            $simd.$operation(a1, b1),
            $simd.$operation(a2, b2),
            $simd.$operation(a3, b3),
        ]
    }};
}

impl Shares<'_> {
    #[inline(always)]
    fn of_hull<S: Simd>(&self, simd: S, tile: usize, order: &[u32], face: usize) -> [S::f32s; TILE] {
        let width = self.inverses.len();
        let mut farthest = self.least_reach(simd);
        for rows in order.chunks(BOXES_PER_LOOK) {
            // No ray reaches farther through a box than its edge in the face's column.
            let [a, b, c, d] = farthest;
            let shortest = simd.reduce_min_f32s(simd.min_f32s(simd.min_f32s(a, b), simd.min_f32s(c, d)));
            if self.edges[rows[0] as usize * width + face] <= shortest {
                break;
            }
            for &row in rows {
                let reach = self.reach(simd, tile, &self.edges[row as usize * width..][..width]);
                farthest = across!(simd.max_f32s(farthest, reach));
            }
        }
        power(simd, farthest, width)
    }

    #[inline(always)]
    fn of_sum<S: Simd>(&self, simd: S, tile: usize) -> [S::f32s; TILE] {
        let (width, least, zeros) =
            (self.inverses.len(), self.least_reach(simd), [simd.splat_f32s(0.0); TILE]);
        let (mut largest, mut sum) = (zeros, zeros);
        for edges in self.edges.chunks_exact(width) {
            let volumes = power(simd, across!(simd.max_f32s(self.reach(simd, tile, edges), least)), width);
            largest = across!(simd.max_f32s(largest, volumes));
            sum = across!(simd.add_f32s(sum, volumes));
        }
        // Only a ray that stands for a negligible volume can overflow, and then it counts as 0.
        across!(simd.div_f32s(across!(simd.min_f32s(largest, [simd.splat_f32s(f32::MAX); TILE])), sum))
    }

    #[inline(always)]
    fn reach<S: Simd>(&self, simd: S, tile: usize, edges: &[f32]) -> [S::f32s; TILE] {
        let mut reach = [simd.splat_f32s(f32::MAX); TILE];
        for (&edge, inverses) in edges.iter().zip(self.inverses) {
            let inverses: [S::f32s; TILE] = S::as_simd_f32s(inverses).0.as_chunks().0[tile];
            reach = across!(
                simd.min_f32s(reach, across!(simd.mul_f32s(inverses, [simd.splat_f32s(edge); TILE])))
            );
        }
        reach
    }

    /// Shorter reaches are negligible, and their powers would be subnormal and slow.
    #[inline(always)]
    fn least_reach<S: Simd>(&self, simd: S) -> [S::f32s; TILE] {
        [simd.splat_f32s((-100.0 / self.inverses.len() as f32).exp2()); TILE]
    }
}

#[inline(always)]
fn power<S: Simd>(simd: S, base: [S::f32s; TILE], exponent: usize) -> [S::f32s; TILE] {
    let mut result = base;
    for bit in (0..exponent.ilog2()).rev() {
        result = across!(simd.mul_f32s(result, result));
        if exponent >> bit & 1 == 1 {
            result = across!(simd.mul_f32s(result, base));
        }
    }
    result
}
