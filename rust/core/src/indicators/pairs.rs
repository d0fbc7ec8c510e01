//! Comparing every point with every query, sixteen queries at a time.

use pulp::{Simd, WithSimd};

use crate::box_tree::{Cost, FANOUT, Lanes, in_lanes};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime, simd};

/// Values of points, and blocks of queries, that meet between two looks at Ctrl-C.
const TILE_VALUES: usize = 1 << 14;
const TILE_BLOCKS: usize = 256;

/// Queries, each with the least cost of the points that it has met.
pub struct Queries {
    width: usize,
    /// Each block of queries has one entry per column.
    values: Vec<Lanes>,
    least: Vec<Lanes>,
    rows: Vec<u32>,
}

impl Queries {
    /// `prepared` maps a column and a value to the value that the cost is to read.
    pub fn new(queries: Rows, prepared: impl Fn(usize, f64) -> f64) -> Self {
        let (len, width) = (queries.len(), queries.width());
        let mut values = in_lanes(len, width, |row| queries.row(row).iter().copied());
        for (lanes, column) in values.iter_mut().zip((0..width).cycle()) {
            *lanes = lanes.map(|value| prepared(column, value));
        }
        let least = Vec::filled([f64::INFINITY; FANOUT], len.div_ceil(FANOUT));
        Self { width, values, least, rows: (0..len as u32).collect() }
    }

    /// The row of each query that is left.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    pub fn least(&self) -> &[f64] {
        &self.least.as_flattened()[..self.rows.len()]
    }

    pub fn meet(&mut self, cost: impl Cost, points: Rows, runtime: &Runtime) -> Result<()> {
        let (width, blocks) = (self.width, self.rows.len().div_ceil(FANOUT));
        let tiles = self.values.chunks(TILE_BLOCKS * width).zip(self.least[..blocks].chunks_mut(TILE_BLOCKS));
        for (queries, least) in tiles {
            for points in points.values().chunks(TILE_VALUES.next_multiple_of(width)) {
                if points.len() * least.len() > TILE_VALUES {
                    runtime.check()?;
                }
                simd::arch().dispatch(Tile { cost, width, points, queries, least });
            }
        }
        Ok(())
    }

    /// Keeps the queries whose least cost so far passes `is_kept`.
    pub fn retain(&mut self, is_kept: impl Fn(f64) -> bool) {
        let mut kept = Vec::<u32>::zeros(self.rows.len());
        let mut len = 0;
        for (index, &least) in self.least().iter().enumerate() {
            kept[len] = index as u32;
            len += usize::from(is_kept(least));
        }
        let (least, values) = (self.least.as_flattened_mut(), self.values.as_flattened_mut());
        let start = |index: usize| index / FANOUT * FANOUT * self.width + index % FANOUT;
        for (to, from) in kept[..len].iter().map(|&from| from as usize).enumerate() {
            least[to] = least[from];
            self.rows[to] = self.rows[from];
            for offset in (0..self.width).map(|column| column * FANOUT) {
                values[start(to) + offset] = values[start(from) + offset];
            }
        }
        self.rows.truncate(len);
    }
}

struct Tile<'a, C> {
    cost: C,
    width: usize,
    points: &'a [f64],
    queries: &'a [Lanes],
    least: &'a mut [Lanes],
}

impl<C: Cost> Tile<'_, C> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, width: usize) {
        for (queries, result) in self.queries.chunks_exact(width).zip(self.least) {
            let mut least = *result;
            for point in self.points.chunks_exact(width) {
                let mut costs = [C::START; FANOUT];
                for column in 0..width {
                    let value = simd.splat_f64s(point[column]);
                    let queries = S::as_simd_f64s(&queries[column]).0;
                    for (cost, &query) in S::as_mut_simd_f64s(&mut costs).0.iter_mut().zip(queries) {
                        *cost = self.cost.add(simd, *cost, column, value, query);
                    }
                }
                for (least, &cost) in
                    S::as_mut_simd_f64s(&mut least).0.iter_mut().zip(S::as_simd_f64s(&costs).0)
                {
                    *least = simd.min_f64s(*least, cost);
                }
            }
            *result = least;
        }
    }
}

impl<C: Cost> WithSimd for Tile<'_, C> {
    type Output = ();

    /// With the width known at compile time, the loop over the columns unrolls.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.width {
            2 => self.run(simd, 2),
            3 => self.run(simd, 3),
            width => self.run(simd, width),
        }
    }
}
