//! A simplex of data points, the anchors, that spans the data's affine hull and so carries the linear tail.
//!
//! With a constant axis, collinear points or too few points it has fewer than d + 1 corners. The tail is then flat
//! across the hull.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Col, Mat, MatRef, Par};

use super::frame::{size, unit};
use crate::dense::as_matrix;
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// Data that is thinner than this in some direction, as a share of its size, is flat in it.
const MIN_THICKNESS: f64 = 1e-11;
/// So is data that is within this many rounding errors of flat.
const NOISE_MARGIN: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Simplex {
    /// The rows that are corners.
    pub anchors: Vec<usize>,
    /// The first corner.
    apex: Vec<f64>,
    /// Orthonormal columns that span the edges from the apex.
    basis: Mat<f64>,
    /// The edges in that basis, a column each: upper triangular.
    edges: Mat<f64>,
    min_thickness: f64,
}

impl Simplex {
    /// Takes the point farthest from the hull of the corners so far, again and again: Gram–Schmidt with pivoting.
    /// That makes the simplex large, so all barycentric coordinates are small. A distant point counts
    /// for little, since as a corner it would bring its own large rounding errors to all the others.
    pub fn spanning(points: Rows, noise: f64, runtime: &Runtime) -> Result<Self> {
        let min_thickness = MIN_THICKNESS.max(NOISE_MARGIN * noise);
        let flats: Vec<f64> = points.iter().map(|point| (min_thickness * size(point)).powi(2)).collect();
        let worths: Vec<f64> = points.iter().map(|point| unit(point).recip()).collect();
        let mut anchors = Vec::from([best(row_squares(as_matrix(points)), &worths).unwrap_or(0)]);
        let apex = Vec::from(points.row(anchors[0]));
        let mut residuals = offsets(points, &apex);
        let mut basis = Mat::zeros(points.width(), points.width().min(points.len() - 1));
        for rank in 0..basis.ncols() {
            runtime.check()?;
            let outside = row_squares(residuals.as_ref()).filter(|&(row, square)| square > flats[row]);
            let Some(farthest) = best(outside, &worths) else { break };
            // Projecting once more restores the orthogonality that cancellation took from a short residual.
            let (earlier, residual) = (basis.subcols(0, rank), residuals.row(farthest).transpose());
            let direction: Col<f64> = residual - earlier * (earlier.transpose() * residual);
            let direction = &direction / direction.norm_l2();
            let along = &residuals * &direction;
            matmul(
                &mut residuals,
                Accum::Add,
                along.as_mat(),
                direction.as_mat().transpose(),
                -1.0,
                Par::Seq,
            );
            basis.col_mut(rank).copy_from(direction);
            anchors.push(farthest);
        }
        basis.truncate(points.width(), anchors.len() - 1);
        let edge = |axis, edge: usize| points.row(anchors[edge + 1])[axis] - apex[axis];
        let edges = basis.transpose() * Mat::from_fn(points.width(), basis.ncols(), edge);
        Ok(Self { anchors, apex, basis, edges, min_thickness })
    }

    /// Whether all the points lie in the hull.
    pub fn spans(&self, points: Rows) -> bool {
        if self.basis.ncols() == points.width() {
            return true;
        }
        let offsets = offsets(points, &self.apex);
        let residuals = &offsets - &offsets * &self.basis * self.basis.transpose();
        row_squares(residuals.as_ref())
            .all(|(row, square)| square.sqrt() <= self.min_thickness * size(points.row(row)))
    }

    /// A row per point: the weights, of sum 1, that give it as a combination of the corners.
    pub fn barycentric(&self, points: Rows) -> Mat<f64> {
        let mut weights = Mat::zeros(points.len(), self.anchors.len());
        let (mut first, mut others) = weights.as_mut().split_at_col_mut(1);
        matmul(others.rb_mut(), Accum::Replace, offsets(points, &self.apex), &self.basis, 1.0, Par::Seq);
        solve_upper_triangular_in_place(self.edges.as_ref(), others.rb_mut().transpose_mut(), Par::Seq);
        for (point, row) in others.rb().row_iter().enumerate() {
            first[(point, 0)] = 1.0 - row.iter().sum::<f64>();
        }
        weights
    }

    /// The linear functions, a column each, that take `values` at the corners: their values at 0, and gradients.
    pub fn linear_through(&self, values: MatRef<f64>) -> (Vec<f64>, Mat<f64>) {
        let rise = |edge: usize, column| values[(edge + 1, column)] - values[(0, column)];
        let mut slopes = Mat::from_fn(self.edges.ncols(), values.ncols(), rise);
        solve_lower_triangular_in_place(self.edges.transpose(), slopes.as_mut(), Par::Seq);
        let gradients = &self.basis * slopes;
        let at_zero = values.row(0) - faer::RowRef::from_slice(&self.apex) * &gradients;
        (at_zero.iter().copied().collect(), gradients)
    }
}

fn offsets(points: Rows, apex: &[f64]) -> Mat<f64> {
    Mat::from_fn(points.len(), points.width(), |point, axis| points.row(point)[axis] - apex[axis])
}

/// Each row's index and squared length.
fn row_squares(matrix: MatRef<f64>) -> impl Iterator<Item = (usize, f64)> + use<> {
    let mut squares = Col::<f64>::zeros(matrix.nrows());
    for column in matrix.col_iter() {
        faer::zip!(&mut squares, column).for_each(|faer::unzip!(square, value)| *square += value * value);
    }
    (0..matrix.nrows()).map(move |row| (row, squares[row]))
}

/// The row whose square times its worth is highest.
fn best(squares: impl Iterator<Item = (usize, f64)>, worths: &[f64]) -> Option<usize> {
    let merits = squares.map(|(row, square)| (row, square * worths[row]));
    merits.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row)
}
