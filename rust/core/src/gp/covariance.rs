//! The covariance, as a share of the amplitude: Matérn, plus a quadratic trend, plus noise.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::features::{Features, Layout, TERMS, Term};
use super::matern::Matern;
use crate::dense::{Centres, Cholesky, Extended, as_matrix, dot};
use crate::{Result, Rows, Runtime};

/// Where each logarithm stands among the parameters, after a length scale per setting. The variances of the
/// trend's terms come first.
pub const PAIRS: usize = TERMS;
pub const ROUGHNESS: usize = TERMS + 1;
pub const NOISE: usize = TERMS + 2;
pub const OFFSET: usize = TERMS + 3;
pub const BEYOND_LENGTHS: usize = TERMS + 4;

/// The covariance of a growing set of points, with its Cholesky factor.
#[derive(Clone, Debug)]
pub struct Covariance {
    place_scales: Vec<f64>,
    trend_scales: Vec<f64>,
    /// Times the square of the linear term, this is the covariance of products of two settings.
    pub pairs: f64,
    pub roughness: f64,
    pub noise: f64,
    pub scaled: Features,
    pub centres: Centres,
    pub factor: Cholesky,
}

impl Covariance {
    pub fn new(layout: &Layout, parameters: &[f64]) -> Self {
        let (lengths, others) = parameters.split_at(layout.settings());
        Self {
            place_scales: layout.owners.iter().map(|&setting| (-lengths[setting]).exp()).collect(),
            trend_scales: layout.terms.iter().map(|&term| (others[term as usize] / 2.0).exp()).collect(),
            pairs: (others[PAIRS] - 2.0 * others[Term::Linear as usize]).exp(),
            roughness: others[ROUGHNESS].exp(),
            noise: others[NOISE].exp(),
            scaled: Features::default(),
            centres: Centres::new(layout.owners.len()),
            factor: Cholesky::default(),
        }
    }

    pub fn scale(&self, mut features: Features) -> Features {
        for (values, scales) in
            [(&mut features.places, &self.place_scales), (&mut features.trend, &self.trend_scales)]
        {
            for row in values.chunks_exact_mut(scales.len()) {
                row.iter_mut().zip(scales).for_each(|(value, scale)| *value *= scale);
            }
        }
        features
    }

    /// The places and the trend of some of the points.
    pub fn rows<'a>(&self, features: &'a Features, range: Range<usize>) -> (Rows<'a>, Rows<'a>) {
        let rows =
            |values: &'a [f64], width| Rows::new(&values[range.start * width..range.end * width], width);
        (rows(&features.places, self.place_scales.len()), rows(&features.trend, self.trend_scales.len()))
    }

    /// Adds points. After `Singular` the covariance is of no further use.
    pub fn extend(&mut self, features: Features, runtime: &Runtime) -> Result<Extended> {
        let new = self.scale(features);
        let count = new.places.len() / self.place_scales.len();
        self.centres.extend(self.rows(&new, 0..count).0);
        self.scaled.places.extend(new.places);
        self.scaled.trend.extend(new.trend);
        let mut factor = std::mem::take(&mut self.factor);
        let outcome = factor.extend(count, self.noise / 2.0, runtime, |rows, mut out| {
            self.fill(self.rows(&self.scaled, rows.clone()), out.as_mut());
            rows.enumerate().for_each(|(row, column)| out[(row, column)] += self.noise);
        });
        self.factor = factor;
        outcome
    }

    /// Writes the covariances of scaled queries, a row each, with as many points as `out` has columns.
    pub fn fill(&self, (places, trend): (Rows, Rows), mut out: MatMut<f64>) {
        let columns = 0..out.ncols();
        self.centres.fill(Matern { roughness: self.roughness }, places, columns.clone(), out.as_mut());
        let (width, basis) = (places.width(), as_matrix(self.rows(&self.scaled, columns).1));
        let curved = |matrix| MatRef::split_at_col(matrix, width).1;
        matmul(out.as_mut(), Accum::Add, curved(as_matrix(trend)), curved(basis).transpose(), 1.0, Par::Seq);
        let linear = self.linear(trend, out.ncols());
        for (index, column) in out.col_iter_mut().enumerate() {
            let column = column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut();
            for (entry, linear) in column.iter_mut().zip(linear.col_as_slice(index)) {
                *entry += linear + self.pairs * linear * linear;
            }
        }
    }

    /// The linear term between scaled queries and the first `count` points.
    pub fn linear(&self, trend: Rows, count: usize) -> Mat<f64> {
        let (width, basis) = (self.place_scales.len(), as_matrix(self.rows(&self.scaled, 0..count).1));
        let mut linear = Mat::zeros(trend.len(), count);
        let (queries, basis) = (as_matrix(trend).subcols(0, width), basis.subcols(0, width));
        matmul(&mut linear, Accum::Replace, queries, basis.transpose(), 1.0, Par::Seq);
        linear
    }

    /// The variance of a scaled query, with the noise.
    pub fn variance(&self, trend: &[f64]) -> f64 {
        let (linear, curved) = trend.split_at(self.place_scales.len());
        let linear = dot(linear, linear);
        1.0 + linear + self.pairs * linear * linear + dot(curved, curved) + self.noise
    }
}
