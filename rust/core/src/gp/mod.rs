//! The numerical parts of a Gaussian process: its likelihood, its predictions and expected improvement.
//!
//! They take arrays of features, and know nothing of settings, priors or warps.

mod covariance;
mod improvement;
mod lanes;
mod likelihood;
mod matern;
mod predictor;

pub use covariance::{Kernel, Terms};
pub use improvement::{HypervolumeImprovement, normal_cdf};
pub use likelihood::{Likelihood, likelihood};
pub use predictor::{Observations, Prediction, Predictor};
