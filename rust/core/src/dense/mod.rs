//! Dense algebra for the surrogates: radial functions of all pairwise distances, and a Cholesky factor that grows.

mod centres;
mod cholesky;
mod tiles;

pub use centres::{Centres, Radial};
pub use cholesky::{Cholesky, Extended};

use faer::MatRef;

use crate::Rows;

/// Views rows as a matrix.
pub fn as_matrix(rows: Rows<'_>) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(rows.values(), rows.len(), rows.width())
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// |a − b|², from the differences, so that it stays accurate however close the points are.
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
