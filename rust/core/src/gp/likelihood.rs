//! The negative log marginal likelihood, n/2 ln(amplitude) + ½ ln |K|, and its gradient, in O(n³).
//!
//! With α = K⁻¹ (targets − mean) and W = K⁻¹ − ααᵀ / amplitude, a change dK moves it by ½ tr(W dK).

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::covariance::{Covariance, Terms, dot_products};
use super::matern::{ByRoughness, BySquaredDistance};
use super::predictor::Predictor;
use crate::Rows;
use crate::dense::{as_matrix, dot};
use crate::memory::Vec;

/// The value, and its derivative by each input.
pub struct Likelihood {
    pub value: f64,
    pub by_log_scales: Terms<Vec<f64>>,
    pub by_roughness: f64,
    pub by_noise: Vec<f64>,
    pub by_targets: Vec<f64>,
}

pub fn likelihood(predictor: &Predictor) -> Likelihood {
    let Predictor { covariance, amplitude, .. } = predictor;
    let mut alpha = predictor.whitened.clone();
    let count = alpha.len();
    covariance.factor.solve_upper(MatMut::from_column_major_slice_mut(&mut alpha, count, 1));

    let (mut weights, half_log_determinant) = inverse(covariance);
    let column = MatRef::from_column_major_slice(&alpha, count, 1);
    matmul(&mut weights, Accum::Add, column, column.transpose(), -1.0 / amplitude, Par::Seq);

    let points = covariance.points(count);
    let linear = quadratic_forms(&weights, points.linear);

    let mut change = dot_products(points.quadratic, points.quadratic);
    multiply_entries(&mut change, &weights);
    let quadratic = quadratic_forms(&change, points.quadratic).iter().map(|form| 2.0 * form).collect();

    covariance.centres.fill(ByRoughness, points.matern, 0..count, change.as_mut());
    multiply_entries(&mut change, &weights);
    let by_roughness = change.sum() / 2.0;

    // Σ M_ik (z_i − z_k)² is −2 zᵀMz, once each diagonal entry has made its column sum to 0.
    let derivative = BySquaredDistance { roughness: covariance.kernel.roughness };
    covariance.centres.fill(derivative, points.matern, 0..count, change.as_mut());
    multiply_entries(&mut change, &weights);
    for index in 0..count {
        change[(index, index)] -= change.col(index).sum();
    }
    let matern = quadratic_forms(&change, points.matern).iter().map(|form| -2.0 * form).collect();

    Likelihood {
        value: count as f64 / 2.0 * amplitude.ln() + half_log_determinant,
        by_log_scales: Terms { matern, linear, quadratic },
        by_roughness,
        by_noise: (0..count).map(|index| weights[(index, index)] / 2.0).collect(),
        by_targets: alpha.iter().map(|entry| entry / amplitude).collect(),
    }
}

fn multiply_entries(matrix: &mut Mat<f64>, factors: &Mat<f64>) {
    for index in 0..matrix.ncols() {
        let pairs = matrix.col_as_slice_mut(index).iter_mut().zip(factors.col_as_slice(index));
        pairs.for_each(|(entry, factor)| *entry *= factor);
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
