//! A growing set of points, and radial functions of the distances from queries to them.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use pulp::Simd;

use super::tiles::{GROUP, Strip, StripJob, sweep};
use crate::Rows;
use crate::memory::Vec;

/// A function of distance. Mark `of_squared` as `#[inline(always)]`, or it loses the instruction set.
pub trait Radial: Copy {
    /// The value at each squared distance, none of which is negative.
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s;
}

/// A squared distance is off by about 1e-16 of the squared norms, so keep the points around the origin.
#[derive(Clone, Debug)]
pub struct Centres {
    width: usize,
    len: usize,
    /// For each group of centres, a line of −2c per coordinate and one of |c|². Copies of the last centre
    /// fill up its group.
    lines: Vec<[f64; GROUP]>,
}

impl Centres {
    pub fn new(width: usize) -> Self {
        Self { width, len: 0, lines: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn extend(&mut self, points: Rows) {
        assert_eq!(points.width(), self.width);
        self.lines.resize((self.len + points.len()).div_ceil(GROUP) * (self.width + 1), [0.0; GROUP]);
        for point in points.iter() {
            let norm = point.iter().map(|value| value * value).sum();
            let group = &mut self.lines[self.len / GROUP * (self.width + 1)..];
            for (line, value) in group.iter_mut().zip(point.iter().map(|value| -2.0 * value).chain([norm])) {
                line[self.len % GROUP] = value;
            }
            self.len += 1;
        }
        self.fill_last_group();
    }

    /// Keeps the first `len` centres.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
        self.lines.truncate(self.len.div_ceil(GROUP) * (self.width + 1));
        self.fill_last_group();
    }

    fn fill_last_group(&mut self) {
        let used = self.len % GROUP;
        for line in &mut self.lines[self.len / GROUP * (self.width + 1)..] {
            let last = line[used - 1];
            line[used..].fill(last);
        }
    }

    #[inline(always)]
    fn groups(&self) -> std::slice::ChunksExact<'_, [f64; GROUP]> {
        self.lines.chunks_exact(self.width + 1)
    }

    /// Writes φ(|q − c|) to `out`, with a row per query and a column per centre in `range`.
    ///
    /// # Panics
    /// If the shapes disagree, or the columns of `out` are not contiguous.
    pub fn fill(&self, radial: impl Radial, queries: Rows, range: Range<usize>, out: MatMut<f64>) {
        assert!(queries.width() == self.width && range.end <= self.len);
        assert_eq!(out.shape(), (queries.len(), range.len()));
        sweep(queries, Fill { centres: self, radial, range, out });
    }

    /// Writes Σ_c weights\[c\] φ(|q − c|) to `sums`, a row per query, without storing the matrix of φ.
    /// The same pass gives each query's squared distance to its nearest centre, unless `nearest` is empty.
    pub fn weighted_sums(
        &self,
        radial: impl Radial,
        queries: Rows,
        weights: Rows,
        sums: &mut [f64],
        nearest: &mut [f64],
    ) {
        assert!(queries.width() == self.width && weights.len() == self.len);
        let outputs = weights.width();
        let mut grouped = Vec::filled([0.0; GROUP], self.len.div_ceil(GROUP) * outputs);
        for (centre, row) in weights.iter().enumerate() {
            for (line, &weight) in grouped[centre / GROUP * outputs..].iter_mut().zip(row) {
                line[centre % GROUP] = weight;
            }
        }
        sweep(queries, WeightedSums { centres: self, radial, weights: &grouped, outputs, sums, nearest });
    }
}

struct Fill<'a, 'out, R> {
    centres: &'a Centres,
    radial: R,
    range: Range<usize>,
    out: MatMut<'out, f64>,
}

impl<R: Radial> StripJob for Fill<'_, '_, R> {
    #[inline(always)]
    fn run<S: Simd, const V: usize>(&mut self, simd: S, strip: Strip<'_, S, V>) {
        let groups = self.centres.groups().enumerate();
        for (index, group) in groups.take(self.range.end.div_ceil(GROUP)).skip(self.range.start / GROUP) {
            for (offset, mut values) in strip.squared_distances(group).into_iter().enumerate() {
                let centre = index * GROUP + offset;
                if self.range.contains(&centre) {
                    for value in &mut values {
                        *value = self.radial.of_squared(simd, *value);
                    }
                    let column = self.out.rb_mut().col_mut(centre - self.range.start);
                    let column = column.try_as_col_major_mut().expect("columns are contiguous");
                    strip.store(values, column.as_slice_mut());
                }
            }
        }
    }
}

struct WeightedSums<'a, R> {
    centres: &'a Centres,
    radial: R,
    /// For each group of centres, a line per output.
    weights: &'a [[f64; GROUP]],
    outputs: usize,
    sums: &'a mut [f64],
    nearest: &'a mut [f64],
}

impl<R: Radial> StripJob for WeightedSums<'_, R> {
    #[inline(always)]
    fn run<S: Simd, const V: usize>(&mut self, simd: S, strip: Strip<'_, S, V>) {
        let mut sums = Vec::filled([simd.splat_f64s(0.0); V], self.outputs);
        let mut nearest = [simd.splat_f64s(f64::INFINITY); V];
        let wants_nearest = !self.nearest.is_empty();
        for (group, weights) in self.centres.groups().zip(self.weights.chunks_exact(self.outputs)) {
            let mut tile = strip.squared_distances(group);
            if wants_nearest {
                for squares in &tile {
                    for (nearest, &squared) in nearest.iter_mut().zip(squares) {
                        *nearest = simd.min_f64s(*nearest, squared);
                    }
                }
            }
            for values in &mut tile {
                for value in values {
                    *value = self.radial.of_squared(simd, *value);
                }
            }
            for (sums, weights) in sums.iter_mut().zip(weights) {
                for (values, &weight) in tile.iter().zip(weights) {
                    for (sum, &value) in sums.iter_mut().zip(values) {
                        *sum = simd.mul_add_e_f64s(value, simd.splat_f64s(weight), *sum);
                    }
                }
            }
        }
        for (output, sums) in sums.iter().enumerate() {
            for (lane, &sum) in strip.lanes(sums).iter().enumerate() {
                self.sums[(strip.first + lane) * self.outputs + output] = sum;
            }
        }
        if wants_nearest {
            strip.store(nearest, self.nearest);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use faer::Mat;
    use proptest::prelude::*;

    use super::*;
    use crate::dense::squared_distance;

    #[derive(Clone, Copy)]
    struct Squared;

    impl Radial for Squared {
        fn of_squared<S: Simd>(self, _: S, squared: S::f64s) -> S::f64s {
            squared
        }
    }

    /// Small whole numbers, on which the arithmetic is exact.
    fn points(count: Range<usize>) -> impl Strategy<Value = Vec<f64>> {
        prop::collection::vec(prop::array::uniform3((-9..9).prop_map(f64::from)), count)
            .prop_map(Vec::into_flattened)
    }

    proptest! {
        #[test]
        fn tiles_equal_plain_loops(kept in points(1..14), dropped in points(0..6), queries in points(0..60)) {
            let (kept, queries) = (Rows::new(&kept, 3), Rows::new(&queries, 3));
            let mut centres = Centres::new(3);
            centres.extend(kept);
            centres.extend(Rows::new(&dropped, 3));
            centres.truncate(kept.len());

            let range = kept.len() / 2..kept.len();
            let mut matrix = Mat::zeros(queries.len(), range.len());
            centres.fill(Squared, queries, range.clone(), matrix.as_mut());
            let (mut sums, mut nearest) = (vec![0.0; 3 * queries.len()], vec![0.0; queries.len()]);
            centres.weighted_sums(Squared, queries, kept, &mut sums, &mut nearest);

            for (row, query) in queries.iter().enumerate() {
                let squares: Vec<f64> = kept.iter().map(|centre| squared_distance(query, centre)).collect();
                prop_assert!(matrix.row(row).iter().eq(&squares[range.clone()]));
                prop_assert_eq!(nearest[row], squares.iter().copied().fold(f64::INFINITY, f64::min));
                let last: f64 = kept.iter().zip(&squares).map(|(weights, squared)| weights[2] * squared).sum();
                prop_assert_eq!(sums[3 * row + 2], last);
            }
        }
    }
}
