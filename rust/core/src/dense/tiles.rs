//! Squared distances between queries and centres, a register tile at a time.
//!
//! |q − c|² = |q|² + |c|² − 2q·c costs one fused multiply-add per coordinate. Each SIMD lane holds a query and the
//! centres are broadcast, so nothing is summed across lanes and a query's result does not depend on the others.

use bytemuck::Zeroable;
use pulp::{Simd, WithSimd};

use crate::Rows;
use crate::memory::Vec;

/// Centres in a tile.
pub const GROUP: usize = 4;
/// With fewer registers than this, a tile of three vectors spills one to memory, which nearly halves the speed.
const REGISTERS_FOR_WIDE_TILES: usize = 32;

/// Queries, transposed: `V` vectors for each coordinate, then their squared norms.
pub struct Strip<'a, S: Simd, const V: usize> {
    simd: S,
    lines: &'a [[S::f64s; V]],
    /// The row of the query in the first lane.
    pub first: usize,
    /// How many lanes hold a query.
    pub len: usize,
}

/// Work that is done strip by strip, at any SIMD width.
pub trait StripJob {
    fn run<S: Simd, const V: usize>(&mut self, simd: S, strip: Strip<'_, S, V>);
}

impl<S: Simd, const V: usize> Strip<'_, S, V> {
    /// The squared distances to a group of centres: a line of −2c for each coordinate, then one of |c|².
    #[inline(always)]
    pub fn squared_distances(&self, group: &[[f64; GROUP]]) -> [[S::f64s; V]; GROUP] {
        let simd = self.simd;
        let width = self.lines.len() - 1;
        let zero = simd.splat_f64s(0.0);
        let mut tile = [[zero; V]; GROUP];
        for (sums, &norm) in tile.iter_mut().zip(&group[width]) {
            for (sum, &query_norm) in sums.iter_mut().zip(&self.lines[width]) {
                *sum = simd.add_f64s(query_norm, simd.splat_f64s(norm));
            }
        }
        for (queries, centres) in self.lines[..width].iter().zip(group) {
            for (sums, &centre) in tile.iter_mut().zip(centres) {
                for (sum, &query) in sums.iter_mut().zip(queries) {
                    *sum = simd.mul_add_e_f64s(query, simd.splat_f64s(centre), *sum);
                }
            }
        }
        for sums in &mut tile {
            for sum in sums {
                // Rounding can leave a tiny distance below zero.
                *sum = simd.max_f64s(zero, *sum);
            }
        }
        tile
    }

    /// The lanes of `vectors` that belong to a query.
    #[inline(always)]
    pub fn lanes<'v>(&self, vectors: &'v [S::f64s; V]) -> &'v [f64] {
        &bytemuck::cast_slice(vectors)[..self.len]
    }

    /// Writes each query's lane to its place in `column`.
    #[inline(always)]
    pub fn store(&self, vectors: [S::f64s; V], column: &mut [f64]) {
        let place = &mut column[self.first..];
        if self.len == V * S::F64_LANES {
            // A length known when compiling makes this plain stores and not a call.
            place[..V * S::F64_LANES].copy_from_slice(bytemuck::cast_slice(&vectors));
        } else {
            place[..self.len].copy_from_slice(self.lanes(&vectors));
        }
    }
}

/// Runs `job` on all the queries, with the widest instruction set of this processor.
pub fn sweep(queries: Rows, job: impl StripJob) {
    crate::simd::arch().dispatch(Sweep { queries, job });
}

struct Sweep<'a, Job> {
    queries: Rows<'a>,
    job: Job,
}

impl<Job: StripJob> WithSimd for Sweep<'_, Job> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        if S::REGISTER_COUNT >= REGISTERS_FOR_WIDE_TILES {
            self.cover::<S, 3>(simd);
        } else {
            self.cover::<S, 2>(simd);
        }
    }
}

impl<Job: StripJob> Sweep<'_, Job> {
    /// Full strips of `V` vectors, and single vectors for the rest.
    #[inline(always)]
    fn cover<S: Simd, const V: usize>(&mut self, simd: S) {
        let count = self.queries.len();
        let in_full_strips = count - count % (V * S::F64_LANES);
        self.strips::<S, V>(simd, 0, in_full_strips);
        self.strips::<S, 1>(simd, in_full_strips, count);
    }

    #[inline(always)]
    fn strips<S: Simd, const V: usize>(&mut self, simd: S, start: usize, end: usize) {
        let (width, lanes) = (self.queries.width(), V * S::F64_LANES);
        let mut lines = Vec::filled([S::f64s::zeroed(); V], width + 1);
        for first in (start..end).step_by(lanes) {
            let len = lanes.min(end - first);
            for lane in 0..len {
                for (line, &value) in lines.iter_mut().zip(self.queries.row(first + lane)) {
                    bytemuck::cast_slice_mut(line)[lane] = value;
                }
            }
            let mut norms = [S::f64s::zeroed(); V];
            for line in &lines[..width] {
                for (norm, &value) in norms.iter_mut().zip(line) {
                    *norm = simd.mul_add_e_f64s(value, value, *norm);
                }
            }
            lines[width] = norms;
            self.job.run(simd, Strip { simd, lines: &lines, first, len });
        }
    }
}
