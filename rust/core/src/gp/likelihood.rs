//! How badly parameters explain the data: the negative log posterior, and its gradient.
//!
//! The constant mean and the amplitude have closed forms, and are set to their best for each call.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::covariance::{Covariance, NOISE, OFFSET, PAIRS, ROUGHNESS};
use super::features::{Features, Layout};
use super::matern::{ByRoughness, BySquaredDistance};
use super::warp::Warp;
use crate::dense::{Extended, as_matrix, dot};
use crate::{Result, Rows, Runtime};

/// Normal beliefs about the parameters, and their bounds.
#[derive(Clone, Debug)]
pub struct Prior {
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
    pub lowest: Vec<f64>,
    pub highest: Vec<f64>,
    /// The deviation of a shift that all length scales share, which ties them together.
    pub shared_deviation: f64,
}

impl Prior {
    fn penalty(&self, parameters: &[f64], lengths: usize, gradient: &mut [f64]) -> f64 {
        let gap = |at: usize| parameters[at] - self.means[at];
        let precision = |at: usize| self.deviations[at].powi(-2);
        let shared_precision = self.shared_deviation.powi(-2);
        let shift = (0..lengths).map(|at| gap(at) * precision(at)).sum::<f64>()
            / ((0..lengths).map(precision).sum::<f64>() + shared_precision);
        let mut twice = shift * shift * shared_precision;
        for (at, slope) in gradient.iter_mut().enumerate() {
            let own = gap(at) - if at < lengths { shift } else { 0.0 };
            twice += own * own * precision(at);
            *slope += own * precision(at);
        }
        twice / 2.0
    }
}

pub struct Data<'a> {
    layout: &'a Layout,
    features: Features,
    values: &'a [f64],
    warp: Warp,
    /// The lowest value above the best; None if all are equal.
    runner_up: Option<f64>,
}

/// The data under one choice of parameters.
#[derive(Clone, Debug)]
pub struct Solved {
    pub covariance: Covariance,
    pub warp: Warp,
    pub mean: f64,
    pub amplitude: f64,
    /// L⁻¹ (warped values − mean).
    pub whitened: Vec<f64>,
}

impl<'a> Data<'a> {
    pub fn new(layout: &'a Layout, points: Rows, values: &'a [f64]) -> Self {
        let warp = Warp::by_median(values);
        let runner_up = values.iter().copied().filter(|&value| value > warp.best).reduce(f64::min);
        Self { layout, features: layout.features(points), values, warp, runner_up }
    }

    /// None if the covariance is singular.
    pub fn solve(&self, parameters: &[f64], runtime: &Runtime) -> Result<Option<Solved>> {
        let mut covariance = Covariance::new(self.layout, parameters);
        if covariance.extend(self.features.clone(), runtime)? == Extended::Singular {
            return Ok(None);
        }
        let (count, warp) =
            (self.values.len(), self.warp.times(parameters[self.layout.settings() + OFFSET].exp()));
        let mut both =
            Mat::from_fn(count, 2, |row, at| if at == 0 { warp.forward(self.values[row]) } else { 1.0 });
        covariance.factor.solve_lower(both.as_mut());
        let (values, ones) = (both.col_as_slice(0), both.col_as_slice(1));
        let mean = dot(values, ones) / dot(ones, ones);
        let whitened: Vec<f64> = values.iter().zip(ones).map(|(value, one)| value - mean * one).collect();
        // Equal values say nothing about the amplitude. Any will do, and sends the search to the unknown.
        let amplitude = self.runner_up.map_or(1.0, |_| dot(&whitened, &whitened) / count as f64);
        Ok(Some(Solved { covariance, warp, mean, amplitude, whitened }))
    }

    /// Returns the negative log posterior, infinite where it has no value, and writes its gradient.
    pub fn misfit(&self, at: &[f64], prior: &Prior, gradient: &mut [f64], runtime: &Runtime) -> Result<f64> {
        gradient.fill(0.0);
        let penalty = prior.penalty(at, self.layout.settings(), gradient);
        let Some(runner_up) = self.runner_up else { return Ok(penalty) };
        let Some(solved) = self.solve(at, runtime)? else { return Ok(f64::INFINITY) };
        let Solved { covariance, warp, amplitude, whitened: mut weights, .. } = solved;
        let count = weights.len();
        covariance.factor.solve_upper(MatMut::from_column_major_slice_mut(&mut weights, count, 1));

        let (mut sensitivity, half_log_determinant) = inverse(&covariance);
        let column = MatRef::from_column_major_slice(&weights, count, 1);
        matmul(&mut sensitivity, Accum::Add, column, column.transpose(), -1.0 / amplitude, Par::Seq);
        self.add_covariance_slopes(&covariance, sensitivity, gradient);

        // The warp's Jacobian. The best value counts as the runner-up, or a vanishing offset would always win.
        let mut stretch = 0.0;
        for (&value, weight) in self.values.iter().zip(weights) {
            let (gap, height) = (value - warp.best, value.max(runner_up) - warp.best + warp.offset);
            stretch += height.ln();
            gradient[self.layout.settings() + OFFSET] +=
                warp.offset / height - weight / amplitude * gap / (gap + warp.offset);
        }
        Ok(count as f64 / 2.0 * amplitude.ln() + half_log_determinant + stretch + penalty)
    }

    /// With W = K⁻¹ − ααᵀ / amplitude as `sensitivity`, a change dK moves the misfit by ½ tr(W dK).
    fn add_covariance_slopes(&self, covariance: &Covariance, sensitivity: Mat<f64>, gradient: &mut [f64]) {
        let (count, settings) = (sensitivity.nrows(), self.layout.settings());
        let (places, trend) = covariance.rows(&covariance.scaled, 0..count);
        gradient[settings + NOISE] += covariance.noise / 2.0 * sensitivity.diagonal().column_vector().sum();
        for (&term, form) in self.layout.terms.iter().zip(quadratic_forms(&sensitivity, trend)) {
            gradient[settings + term as usize] += form / 2.0;
        }

        let half_trace = |change: &Mat<f64>, entry: fn(f64) -> f64| {
            let mut sums = vec![0.0; count];
            for index in 0..count {
                let pairs = sensitivity.col_as_slice(index).iter().zip(change.col_as_slice(index));
                sums.iter_mut().zip(pairs).for_each(|(sum, (weight, &value))| *sum += weight * entry(value));
            }
            sums.iter().sum::<f64>() / 2.0
        };
        let mut slopes = covariance.linear(trend, count);
        gradient[settings + PAIRS] += covariance.pairs * half_trace(&slopes, |linear| linear * linear);
        covariance.centres.fill(ByRoughness, places, 0..count, slopes.as_mut());
        gradient[settings + ROUGHNESS] += covariance.roughness * half_trace(&slopes, |slope| slope);

        // Σ M_ik (z_i − z_k)² is −2 zᵀMz, once each diagonal entry has made its column sum to 0.
        covariance.centres.fill(
            BySquaredDistance { roughness: covariance.roughness },
            places,
            0..count,
            slopes.as_mut(),
        );
        for index in 0..count {
            let column = slopes.col_as_slice_mut(index);
            column.iter_mut().zip(sensitivity.col_as_slice(index)).for_each(|(slope, w)| *slope *= w);
            slopes[(index, index)] -= slopes.col(index).sum();
        }
        for (&setting, form) in self.layout.owners.iter().zip(quadratic_forms(&slopes, places)) {
            gradient[setting] += 2.0 * form;
        }
    }
}

/// K⁻¹ and ½ ln |K|.
fn inverse(covariance: &Covariance) -> (Mat<f64>, f64) {
    let count = covariance.factor.len();
    let (mut root, mut inverse) = (Mat::identity(count, count), Mat::zeros(count, count));
    covariance.factor.solve_lower(root.as_mut());
    let (lower, upper) = (BlockStructure::TriangularLower, BlockStructure::TriangularUpper);
    let full = BlockStructure::Rectangular;
    triangular::matmul(
        &mut inverse,
        full,
        Accum::Replace,
        root.transpose(),
        upper,
        &root,
        lower,
        1.0,
        Par::Seq,
    );
    (inverse, -(0..count).map(|index| root[(index, index)].ln()).sum::<f64>())
}

/// zᵀMz for each column z of `vectors`.
fn quadratic_forms(matrix: &Mat<f64>, vectors: Rows) -> Vec<f64> {
    let vectors = as_matrix(vectors).to_owned();
    let mut product = Mat::zeros(vectors.nrows(), vectors.ncols());
    matmul(&mut product, Accum::Replace, matrix, &vectors, 1.0, Par::Seq);
    (0..vectors.ncols()).map(|at| dot(vectors.col_as_slice(at), product.col_as_slice(at))).collect()
}
