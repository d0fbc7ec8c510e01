//! The covariance, as a share of the amplitude: Matérn 5/2, plus a quadratic trend, plus noise.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::Simd;

use super::features::{Features, Layout, TERMS};
use super::lanes::Lanes;
use super::likelihood::dot;
use crate::dense::{Centres, Cholesky, Extended, Radial, as_matrix};
use crate::{Result, Rows, Runtime};

/// The logarithms of: a length scale per setting, each term's variance, the noise's, and the warp's offset.
#[derive(Clone, Copy)]
pub struct Parameters<'a>(pub &'a [f64]);

impl Parameters<'_> {
    pub const BEYOND_LENGTHS: usize = TERMS + 4;

    pub fn noise(self) -> f64 {
        self.0[self.0.len() - 2].exp()
    }

    pub fn offset(self) -> f64 {
        self.0[self.0.len() - 1].exp()
    }
}

#[derive(Clone, Copy)]
struct Matern(f64);

impl Radial for Matern {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        let t = (Lanes(simd, squared) * 5.0).sqrt();
        (((t * ((1.0 - self.0) / 3.0) + 1.0) * t + 1.0) * t.decay()).1
    }
}

/// The derivative of `Matern` by the squared distance.
#[derive(Clone, Copy)]
pub struct MaternSlope(pub f64);

impl Radial for MaternSlope {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        let t = (Lanes(simd, squared) * 5.0).sqrt();
        ((t * (1.0 - self.0) + (1.0 + 2.0 * self.0)) * t.decay() * (-5.0 / 6.0)).1
    }
}

/// The derivative of `Matern` by its roughness.
#[derive(Clone, Copy)]
pub struct Roughening;

impl Radial for Roughening {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        let squared = Lanes(simd, squared) * 5.0;
        (squared * squared.sqrt().decay() * (-1.0 / 3.0)).1
    }
}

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
    pub fn new(layout: &Layout, parameters: Parameters) -> Self {
        let (lengths, variances) = parameters.0.split_at(layout.settings());
        Self {
            place_scales: layout.owners.iter().map(|&setting| (-lengths[setting]).exp()).collect(),
            trend_scales: layout.terms.iter().map(|&term| (variances[term as usize] / 2.0).exp()).collect(),
            pairs: (variances[TERMS] - 2.0 * variances[0]).exp(),
            roughness: variances[TERMS + 1].exp(),
            noise: parameters.noise(),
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
        self.centres.fill(Matern(self.roughness), places, columns.clone(), out.as_mut());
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
