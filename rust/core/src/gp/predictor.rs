//! A Gaussian process conditioned on observations: O(n³) to build, and O(n²) a query.
//!
//! The constant mean, and the amplitude that multiplies covariance and noise, take their likeliest values.

use faer::Mat;

use super::covariance::{Covariance, Kernel, Terms, prior_variances};
use crate::dense::{Extended, dot};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// Queries in a block: whole SIMD strips, and few enough for their covariances to stay in the cache.
const BLOCK: usize = 120;

#[derive(Clone, Copy)]
pub struct Observations<'a> {
    pub features: Terms<Rows<'a>>,
    pub targets: &'a [f64],
    /// The variance of each target, as a share of the amplitude.
    pub noise: &'a [f64],
}

#[derive(Clone, Debug)]
pub struct Predictor {
    pub(super) covariance: Covariance,
    mean: f64,
    pub amplitude: f64,
    /// L⁻¹ (targets − mean).
    pub(super) whitened: Vec<f64>,
}

/// Independent normal distributions.
#[derive(Clone, Debug)]
pub struct Prediction {
    pub means: Vec<f64>,
    pub stds: Vec<f64>,
}

impl Predictor {
    /// None if the covariance is singular, which more noise cures.
    pub fn new(kernel: Kernel, observations: Observations, runtime: &Runtime) -> Result<Option<Self>> {
        let Observations { features, targets, noise } = observations;
        let count = kernel.count(features)?;
        if count == 0 || targets.len() != count {
            return Err(Error::Invalid("a fit needs points, and a target for each".into()));
        }
        Rows::new(targets, 1).require_finite("targets")?;
        let mut covariance = Covariance::new(kernel);
        if covariance.extend(features, noise, runtime)? == Extended::Singular {
            return Ok(None);
        }
        let mut both = Mat::from_fn(count, 2, |row, column| if column == 0 { targets[row] } else { 1.0 });
        covariance.factor.solve_lower(both.as_mut());
        let (values, ones) = (both.col_as_slice(0), both.col_as_slice(1));
        let mean = dot(values, ones) / dot(ones, ones);
        let whitened: Vec<f64> = values.iter().zip(ones).map(|(value, one)| value - mean * one).collect();
        // Equal targets say nothing about the amplitude. Any will do, and sends a search to the unknown.
        let is_constant = targets.iter().all(|&target| target == targets[0]);
        let amplitude = if is_constant { 1.0 } else { dot(&whitened, &whitened) / count as f64 };
        Ok(Some(Self { covariance, mean, amplitude, whitened }))
    }

    /// Adds points whose targets equal their predicted means. If they make it singular, nothing changes.
    pub fn condition_on(&self, features: Terms<Rows>, noise: &[f64], runtime: &Runtime) -> Result<Self> {
        let mut extended = self.clone();
        let outcome = extended.covariance.extend(features, noise, runtime)?;
        extended.whitened.resize(extended.covariance.factor.len(), 0.0);
        Ok(if outcome == Extended::Done { extended } else { self.clone() })
    }

    /// Predicts observations that have the variance `noise`, as a share of the amplitude.
    pub fn predict(&self, features: Terms<Rows>, noise: f64, runtime: &Runtime) -> Result<Prediction> {
        let Self { covariance, whitened, .. } = self;
        let count = covariance.kernel.count(features)?;
        let mut means = Vec::filled(self.mean, count);
        let mut variances = Vec::with_capacity(count);
        let mut cross = Mat::zeros(count.min(BLOCK), whitened.len());
        for (block, means) in means.chunks_mut(BLOCK).enumerate() {
            runtime.check()?;
            let first = block * BLOCK;
            let mut scaled = Terms::default();
            covariance.kernel.scale(features, first..first + means.len(), &mut scaled);
            let queries = covariance.kernel.rows(&scaled, 0..means.len());
            variances.extend(prior_variances(queries));
            covariance.fill(queries, cross.subrows_mut(0, means.len()));
            covariance.factor.solve_lower(cross.subrows_mut(0, means.len()).transpose_mut());
            for (index, weight) in whitened.iter().enumerate() {
                let sums = means.iter_mut().zip(&mut variances[first..]);
                for ((mean, variance), entry) in sums.zip(cross.col_as_slice(index)) {
                    *mean += entry * weight;
                    *variance -= entry * entry;
                }
            }
        }
        let std = |variance: f64| (self.amplitude * (variance.max(0.0) + noise)).sqrt();
        Ok(Prediction { means, stds: variances.into_iter().map(std).collect() })
    }
}
