//! The covariance matrix C, full or diagonal, behind the operations that a generation needs.

use std::borrow::Cow;

use super::diagonal::Diagonal;
use super::full::Full;
use crate::memory::Vec;
use crate::{Result, Runtime};

#[derive(Clone, Debug)]
pub enum Shape {
    Full(Full),
    Diagonal(Diagonal),
}

impl Shape {
    /// Genes with these standard deviations and no correlations.
    pub fn new(deviations: Vec<f64>, is_diagonal: bool) -> Self {
        if is_diagonal { Self::Diagonal(Diagonal { deviations }) } else { Self::Full(Full::new(&deviations)) }
    }

    /// The square roots of C's diagonal.
    pub fn deviations(&self) -> Cow<'_, Vec<f64>> {
        match self {
            Self::Full(full) => Cow::Owned(full.deviations().collect()),
            Self::Diagonal(diagonal) => Cow::Borrowed(&diagonal.deviations),
        }
    }

    /// The entry of C in the lower triangle: `row` is at least `column`.
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        match self {
            Self::Full(full) => full.covariance[column * full.genes + row],
            Self::Diagonal(diagonal) if row == column => diagonal.deviations[row].powi(2),
            Self::Diagonal(_) => 0.0,
        }
    }

    /// The least share of a gene's deviation that the genes before it do not explain.
    pub fn independence(&self) -> f64 {
        match self {
            Self::Full(full) => full.independence(),
            Self::Diagonal(_) => 1.0,
        }
    }

    /// The multiply-adds per value that [`Self::colour`] and [`Self::whiten`] take.
    pub fn work_per_value(&self) -> usize {
        match self {
            Self::Full(full) => full.genes,
            Self::Diagonal(_) => 1,
        }
    }

    /// Turns rows of standard normal values into steps of covariance C.
    pub fn colour(&self, normals: &[f64], steps: &mut [f64]) {
        match self {
            Self::Full(full) => full.colour(normals, steps),
            Self::Diagonal(diagonal) => diagonal.colour(normals, steps),
        }
    }

    /// The inverse of [`Self::colour`], in place.
    pub fn whiten(&self, steps: &mut [f64]) {
        match self {
            Self::Full(full) => full.whiten(steps),
            Self::Diagonal(diagonal) => diagonal.whiten(steps),
        }
    }

    /// The zeroed room that an update by so many steps needs.
    pub fn partial_sums(&self, steps: usize) -> Vec<f64> {
        match self {
            Self::Full(full) => full.partial_sums(steps),
            Self::Diagonal(diagonal) => Vec::zeros(diagonal.deviations.len()),
        }
    }

    /// C ← decay·C + Σ weight·step·stepᵀ, where `rate` is the sum of the learning rates.
    pub fn update(
        &mut self,
        decay: f64,
        rate: f64,
        steps: &[f64],
        weights: &[f64],
        partial_sums: &mut [f64],
        runtime: &Runtime,
    ) -> Result<()> {
        match self {
            Self::Full(full) => {
                full.update(decay, steps, weights, partial_sums, runtime)?;
                full.age_factor(rate);
                Ok(())
            }
            Self::Diagonal(diagonal) => diagonal.update(decay, steps, weights, partial_sums, runtime),
        }
    }

    /// Multiplies each gene's deviation by its `scale`, and keeps the correlations.
    pub fn stretch(&mut self, scales: &[f64]) {
        match self {
            Self::Full(full) => full.stretch(scales),
            Self::Diagonal(diagonal) => diagonal.stretch(scales),
        }
    }
}
