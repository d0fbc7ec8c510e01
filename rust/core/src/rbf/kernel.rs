//! The cubic kernel, in a form that keeps its digits when a point lies far outside the frame.
//!
//! For a distant y, |x − y|³ is nearly all |y|³ − 3|y| y·x. That is linear in x, so the tail makes up for it, and
//! the interpolant stays the same without it. The kernel k leaves it out, for either argument that is distant.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use pulp::Simd;

use super::frame::length;
use crate::Rows;
use crate::dense::{Centres, Radial, dot, squared_distance};
use crate::memory::Vec;

/// Up to this many frames from the origin, plain cubes lose under three digits, and SIMD tiles work them out.
const NEAR: f64 = 8.0;

#[derive(Clone, Copy)]
struct Cubic;

impl Radial for Cubic {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        simd.mul_f64s(squared, simd.sqrt_f64s(squared))
    }
}

/// A point with its distance from the origin.
#[derive(Clone, Copy)]
struct Placed<'a>(&'a [f64], f64);

/// A growing set of centres.
#[derive(Clone, Debug)]
pub struct Kernel {
    tiles: Centres,
    width: usize,
    points: Vec<f64>,
    lengths: Vec<f64>,
    /// The centres that are not near.
    distant: Vec<usize>,
}

impl Kernel {
    pub fn new(width: usize) -> Self {
        Self {
            tiles: Centres::new(width),
            width,
            points: Vec::new(),
            lengths: Vec::new(),
            distant: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    pub fn extend(&mut self, points: Rows) {
        let first = self.len();
        self.tiles.extend(points);
        self.points.extend_from_slice(points.values());
        self.lengths.extend(points.iter().map(length));
        self.distant.extend((first..self.lengths.len()).filter(|&centre| self.lengths[centre] > NEAR));
    }

    /// Keeps the first `len` centres.
    pub fn truncate(&mut self, len: usize) {
        self.tiles.truncate(len);
        self.points.truncate(len * self.width);
        self.lengths.truncate(len);
        self.distant.retain(|&centre| centre < len);
    }

    /// k(c, c), which the tiles give only up to rounding.
    pub fn diagonal(&self, centre: usize) -> f64 {
        between(self.centre(centre), self.centre(centre))
    }

    /// Writes k(q, c) to `out`, with a row per query and a column per centre in `range`.
    pub fn fill(&self, queries: Rows, range: Range<usize>, mut out: MatMut<f64>) {
        self.tiles.fill(Cubic, queries, range.clone(), out.rb_mut());
        for (row, query) in queries.iter().map(|query| Placed(query, length(query))).enumerate() {
            for centre in self.beyond_tiles(query).filter(|centre| range.contains(centre)) {
                out[(row, centre - range.start)] = between(query, self.centre(centre));
            }
        }
    }

    /// Writes Σ_c weights\[c\] k(q, c) to `sums`, a row per query, and unless `nearest` is empty, each query's
    /// squared distance to its nearest centre, to within rounding of their squared lengths.
    pub fn weighted_sums(&self, queries: Rows, weights: Rows, sums: &mut [f64], nearest: &mut [f64]) {
        let outputs = weights.width();
        let mut near_weights = Vec::from(weights.values());
        self.distant.iter().for_each(|centre| near_weights[centre * outputs..][..outputs].fill(0.0));
        self.tiles.weighted_sums(Cubic, queries, Rows::new(&near_weights, outputs), sums, nearest);
        for (query, sums) in queries.iter().zip(sums.chunks_exact_mut(outputs)) {
            let query = Placed(query, length(query));
            if query.1 > NEAR {
                sums.fill(0.0);
            }
            for centre in self.beyond_tiles(query) {
                let value = between(query, self.centre(centre));
                sums.iter_mut().zip(weights.row(centre)).for_each(|(sum, weight)| *sum += weight * value);
            }
        }
    }

    /// The centres for which the tiles' cube is not k(query, centre).
    fn beyond_tiles(&self, query: Placed) -> impl Iterator<Item = usize> {
        let (all, distant) = if query.1 > NEAR { (self.len(), &[][..]) } else { (0, &self.distant[..]) };
        (0..all).chain(distant.iter().copied())
    }

    fn centre(&self, centre: usize) -> Placed<'_> {
        Placed(&self.points[centre * self.width..][..self.width], self.lengths[centre])
    }
}

fn between(a: Placed, b: Placed) -> f64 {
    let (inner, outer) = (a.1.min(b.1), a.1.max(b.1));
    let distance = squared_distance(a.0, b.0).sqrt();
    if outer <= NEAR {
        return distance.powi(3);
    }
    // With t = distance − outer, taken without a subtraction, the large terms of (outer + t)³ drop out exactly.
    let product = dot(a.0, b.0);
    let t = (inner * inner - 2.0 * product) / (distance + outer);
    let rest = 1.5 * outer * (inner * inner + t * t) + t.powi(3);
    if inner <= NEAR { rest } else { rest - inner * (inner * inner - 3.0 * product) }
}
