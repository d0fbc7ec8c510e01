//! A full covariance matrix C and a Cholesky factor of it, both as column-major lower triangles.
//!
//! The factor stands in for the eigendecomposition (Krause, Arbonès and Igel, 2016). It may lag a
//! few generations behind C, which makes its cost small beside that of the products.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};

use crate::memory::Vec;
use crate::{Result, Runtime};

/// Rows of the factor per product: each skips the zeros to its right.
const SAMPLING_PANEL: usize = 64;
/// Columns of C, and steps, per product of the update.
const UPDATE_PANEL: usize = 256;
const UPDATE_STEPS: usize = 256;
/// A long generation is summed in groups, which threads share. They depend on the sizes alone.
const MIN_GROUP_STEPS: usize = 1024;
const MAX_GROUPS: usize = 32;
const MAX_GROUP_VALUES: usize = 1 << 22;
/// Multiply-adds that repay the start of a thread.
pub const WORK_PER_THREAD: usize = 4_000_000;
/// The factor is renewed once the learning rates since its last renewal add up to this, over n + 10.
const MAX_FACTOR_LAG: f64 = 0.5;
/// The share added to the diagonal before factoring, so that rounding cannot make C indefinite.
const JITTER: f64 = 1e-15;

#[derive(Clone, Debug)]
pub struct Full {
    pub genes: usize,
    pub covariance: Vec<f64>,
    pub factor: Vec<f64>,
    /// The sum of the learning rates since the factor was renewed.
    pub factor_lag: f64,
}

impl Full {
    pub fn new(deviations: &[f64]) -> Self {
        let genes = deviations.len();
        let mut shape = Self {
            genes,
            covariance: Vec::zeros(genes * genes),
            factor: Vec::zeros(genes * genes),
            factor_lag: 0.0,
        };
        shape.set_diagonal(deviations);
        shape
    }

    fn set_diagonal(&mut self, deviations: &[f64]) {
        for (index, &deviation) in (0..).step_by(self.genes + 1).zip(deviations) {
            self.factor[index] = deviation;
            self.covariance[index] = deviation * deviation;
        }
    }

    pub fn deviations(&self) -> impl Iterator<Item = f64> {
        self.covariance.iter().step_by(self.genes + 1).map(|variance| variance.sqrt())
    }

    pub fn independence(&self) -> f64 {
        let pivots = self.factor.iter().step_by(self.genes + 1);
        pivots.zip(self.deviations()).map(|(pivot, deviation)| pivot / deviation).fold(1.0, f64::min)
    }

    fn factor(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.factor, self.genes, self.genes)
    }

    pub fn colour(&self, normals: &[f64], steps: &mut [f64]) {
        let (n, count) = (self.genes, normals.len() / self.genes);
        let normals = MatRef::from_column_major_slice(normals, n, count);
        let mut steps = MatMut::from_column_major_slice_mut(steps, n, count);
        for start in (0..n).step_by(SAMPLING_PANEL) {
            let end = n.min(start + SAMPLING_PANEL);
            let (panel, used) = (self.factor().get(start..end, ..end), normals.get(..end, ..));
            matmul(steps.as_mut().get_mut(start..end, ..), Accum::Replace, panel, used, 1.0, Par::Seq);
        }
    }

    pub fn whiten(&self, steps: &mut [f64]) {
        let count = steps.len() / self.genes;
        let steps = MatMut::from_column_major_slice_mut(steps, self.genes, count);
        solve_lower_triangular_in_place(self.factor(), steps, Par::Seq);
    }

    /// Room for an update by so many steps: a matrix for each group of them but the first.
    pub fn partial_sums(&self, steps: usize) -> Vec<f64> {
        let entries = self.covariance.len();
        let groups = (steps / MIN_GROUP_STEPS).min(MAX_GROUP_VALUES / entries).clamp(1, MAX_GROUPS);
        Vec::zeros((groups - 1) * entries)
    }

    pub fn update(
        &mut self,
        decay: f64,
        steps: &[f64],
        weights: &[f64],
        partial_sums: &mut [f64],
        runtime: &Runtime,
    ) -> Result<()> {
        let n = self.genes;
        for (column, entries) in self.covariance.chunks_exact_mut(n).enumerate() {
            entries[column..].iter_mut().for_each(|entry| *entry *= decay);
        }
        let group_len = weights.len().div_ceil(1 + partial_sums.len() / (n * n));
        let sums = std::iter::once(&mut self.covariance[..]).chain(partial_sums.chunks_exact_mut(n * n));
        let jobs =
            sums.zip(steps.chunks(group_len * n).zip(weights.chunks(group_len))).flat_map(|(sum, group)| {
                sum.chunks_mut(UPDATE_PANEL * n).enumerate().map(move |panel| (panel, group))
            });
        let threads = steps.len() * n / WORK_PER_THREAD;
        runtime.for_each(threads, jobs, Vec::new, |scratch, ((panel, columns), (steps, weights))| {
            for (steps, weights) in steps.chunks(UPDATE_STEPS * n).zip(weights.chunks(UPDATE_STEPS)) {
                runtime.check()?;
                add_outer_products(columns, panel * UPDATE_PANEL, steps, weights, scratch);
            }
            Ok(())
        })?;
        for sum in partial_sums.chunks_exact(n * n) {
            self.covariance.iter_mut().zip(sum).for_each(|(entry, part)| *entry += part);
        }
        Ok(())
    }

    /// Notes that C has moved by the learning rate `rate`, and renews the factor when it lags too far.
    pub fn age_factor(&mut self, rate: f64) {
        self.factor_lag += rate;
        if self.factor_lag * (self.genes as f64 + 10.0) >= MAX_FACTOR_LAG {
            self.refactor();
            self.factor_lag = 0.0;
        }
    }

    /// Brings the factor up to date. Should C have lost its definiteness, it falls back to its diagonal.
    fn refactor(&mut self) {
        let n = self.genes;
        self.covariance.iter_mut().step_by(n + 1).for_each(|variance| *variance *= 1.0 + JITTER * n as f64);
        let last_pivots: Vec<f64> = self.factor.iter().step_by(n + 1).copied().collect();
        let columns = self.factor.chunks_exact_mut(n).zip(self.covariance.chunks_exact(n));
        columns.enumerate().for_each(|(column, (to, from))| to[column..].copy_from_slice(&from[column..]));
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(n, Par::Seq, Default::default()));
        let (factor, stack) =
            (MatMut::from_column_major_slice_mut(&mut self.factor, n, n), MemStack::new(&mut scratch));
        if cholesky_in_place(factor, Default::default(), Par::Seq, stack, Default::default()).is_err() {
            let deviations: Vec<f64> = self.deviations().zip(last_pivots).map(|(a, b)| a.max(b)).collect();
            self.covariance.fill(0.0);
            self.factor.fill(0.0);
            self.set_diagonal(&deviations);
        }
        // The factorisation may use the upper triangle as scratch.
        self.factor.chunks_exact_mut(n).enumerate().for_each(|(column, entries)| entries[..column].fill(0.0));
    }

    pub fn stretch(&mut self, scales: &[f64]) {
        let n = self.genes;
        let columns = self.covariance.chunks_exact_mut(n).zip(self.factor.chunks_exact_mut(n));
        for (column, (covariance, factor)) in columns.enumerate() {
            for row in column..n {
                covariance[row] = covariance[row] * scales[row] * scales[column];
                factor[row] *= scales[row];
            }
        }
    }
}

/// Adds Σ weight·step·stepᵀ to the lower part of whole `columns`, the first of which is number `first`.
fn add_outer_products(
    columns: &mut [f64],
    first: usize,
    steps: &[f64],
    weights: &[f64],
    scaled: &mut Vec<f64>,
) {
    let (count, n) = (weights.len(), steps.len() / weights.len());
    let width = columns.len() / n;
    scaled.clear();
    scaled.reserve(count * width);
    for (step, weight) in steps.chunks_exact(n).zip(weights) {
        scaled.extend(step[first..][..width].iter().map(|value| weight * value));
    }
    let scaled = MatRef::from_row_major_slice(scaled, count, width);
    let (beside, below) =
        MatRef::from_column_major_slice(steps, n, count).get(first.., ..).split_at_row(width);
    let (diagonal, rest) =
        MatMut::from_column_major_slice_mut(columns, n, width).get_mut(first.., ..).split_at_row_mut(width);
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(diagonal, lower, Accum::Add, beside, full, scaled, full, 1.0, Par::Seq);
    matmul(rest, Accum::Add, below, scaled, 1.0, Par::Seq);
}
