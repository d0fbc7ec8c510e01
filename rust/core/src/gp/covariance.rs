//! The covariance k(a, b) = Matérn(|a₁ − b₁|) + a₂·b₂ + (a₃·b₃)², over three sets of scaled features.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};

use super::matern::Matern;
use crate::dense::{Centres, Cholesky, Extended, as_matrix, dot};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// One value for each term of the covariance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms<T> {
    pub matern: T,
    pub linear: T,
    pub quadratic: T,
}

impl<T> Terms<T> {
    pub fn map<U>(self, mut function: impl FnMut(T) -> U) -> Terms<U> {
        Terms {
            matern: function(self.matern),
            linear: function(self.linear),
            quadratic: function(self.quadratic),
        }
    }

    pub fn as_ref(&self) -> Terms<&T> {
        Terms { matern: &self.matern, linear: &self.linear, quadratic: &self.quadratic }
    }

    fn as_mut(&mut self) -> Terms<&mut T> {
        Terms { matern: &mut self.matern, linear: &mut self.linear, quadratic: &mut self.quadratic }
    }

    fn zip<U>(self, other: Terms<U>) -> [(T, U); 3] {
        [(self.matern, other.matern), (self.linear, other.linear), (self.quadratic, other.quadratic)]
    }
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// What each column of the features is multiplied by.
    pub scales: Terms<Vec<f64>>,
    /// From 0 for Matérn 5/2 to 1 for Matérn 3/2.
    pub roughness: f64,
}

impl Kernel {
    /// Returns the number of points, or refuses features whose shapes do not fit.
    pub(super) fn count(&self, features: Terms<Rows>) -> Result<usize> {
        let count = features.matern.len();
        let fits = |(rows, scales): &(Rows, &Vec<f64>)| rows.width() == scales.len() && rows.len() == count;
        if features.zip(self.scales.as_ref()).iter().all(fits) {
            return Ok(count);
        }
        Err(Error::Invalid("each term's features need a row per point and a column per scale".into()))
    }

    /// Appends some rows of `features`, scaled, to `scaled`.
    pub(super) fn scale(&self, features: Terms<Rows>, range: Range<usize>, scaled: &mut Terms<Vec<f64>>) {
        let inputs = features.zip(self.scales.as_ref());
        for ((rows, scales), (output, _)) in inputs.into_iter().zip(scaled.as_mut().zip(features)) {
            output.reserve(range.len() * scales.len());
            for row in range.clone() {
                output.extend(rows.row(row).iter().zip(scales).map(|(value, scale)| value * scale));
            }
        }
    }

    /// Views some rows of scaled features.
    pub(super) fn rows<'a>(&self, scaled: &'a Terms<Vec<f64>>, range: Range<usize>) -> Terms<Rows<'a>> {
        let [matern, linear, quadratic] =
            scaled.as_ref().zip(self.scales.as_ref()).map(|(values, scales)| {
                Rows::new(&values[range.start * scales.len()..range.end * scales.len()], scales.len())
            });
        Terms { matern, linear, quadratic }
    }
}

/// The covariance of a growing set of points, with its Cholesky factor.
#[derive(Clone, Debug)]
pub(super) struct Covariance {
    pub kernel: Kernel,
    scaled: Terms<Vec<f64>>,
    pub centres: Centres,
    pub factor: Cholesky,
}

impl Covariance {
    pub fn new(kernel: Kernel) -> Self {
        let centres = Centres::new(kernel.scales.matern.len());
        Self { kernel, scaled: Terms::default(), centres, factor: Cholesky::default() }
    }

    /// The scaled features of the first `count` points.
    pub fn points(&self, count: usize) -> Terms<Rows<'_>> {
        self.kernel.rows(&self.scaled, 0..count)
    }

    /// Adds points, with the noise variance of each. After `Singular` the covariance is of no further use.
    pub fn extend(&mut self, features: Terms<Rows>, noise: &[f64], runtime: &Runtime) -> Result<Extended> {
        let count = self.kernel.count(features)?;
        if noise.len() != count || !noise.iter().all(|variance| *variance > 0.0) {
            return Err(Error::Invalid("noise needs a positive variance for each point".into()));
        }
        let first = self.factor.len();
        self.kernel.scale(features, 0..count, &mut self.scaled);
        self.centres.extend(self.kernel.rows(&self.scaled, first..first + count).matern);
        let min_pivot = noise.iter().copied().fold(f64::INFINITY, f64::min) / 2.0;
        let mut factor = std::mem::take(&mut self.factor);
        let outcome = factor.extend(count, min_pivot, runtime, |rows, mut out| {
            self.fill(self.kernel.rows(&self.scaled, rows.clone()), out.as_mut());
            rows.enumerate().for_each(|(row, column)| out[(row, column)] += noise[column - first]);
        });
        self.factor = factor;
        outcome
    }

    /// Writes the covariances of scaled queries, a row each, with as many points as `out` has columns.
    pub fn fill(&self, queries: Terms<Rows>, mut out: MatMut<f64>) {
        let points = self.points(out.ncols());
        let matern = Matern { roughness: self.kernel.roughness };
        self.centres.fill(matern, queries.matern, 0..out.ncols(), out.as_mut());
        let linear = as_matrix(points.linear).transpose();
        matmul(out.as_mut(), Accum::Add, as_matrix(queries.linear), linear, 1.0, Par::Seq);
        let products = dot_products(queries.quadratic, points.quadratic);
        for (index, column) in out.col_iter_mut().enumerate() {
            let column = column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut();
            for (entry, product) in column.iter_mut().zip(products.col_as_slice(index)) {
                *entry += product * product;
            }
        }
    }
}

/// k(a, a) for each of the scaled queries.
pub(super) fn prior_variances(queries: Terms<Rows<'_>>) -> impl Iterator<Item = f64> {
    let pairs = queries.linear.iter().zip(queries.quadratic.iter());
    pairs.map(|(linear, quadratic)| 1.0 + dot(linear, linear) + dot(quadratic, quadratic).powi(2))
}

/// A Bᵀ.
pub(super) fn dot_products(a: Rows, b: Rows) -> Mat<f64> {
    let mut products = Mat::zeros(a.len(), b.len());
    matmul(&mut products, Accum::Replace, as_matrix(a), as_matrix(b).transpose(), 1.0, Par::Seq);
    products
}
