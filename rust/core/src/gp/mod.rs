//! The numerical parts of a Gaussian process: its features, likelihood, predictions and expected improvement,
//! and the candidates that it scores. They take arrays, and know nothing of priors or warps.

mod basis;
mod covariance;
mod embedding;
mod improvement;
mod lanes;
mod likelihood;
mod matern;
mod perturbation;
mod predictor;

pub use basis::{main_effect_width, main_effects};
pub use covariance::{Kernel, Terms};
pub use embedding::{Encoding, embed};
pub use improvement::{HypervolumeImprovement, normal_cdf};
pub use likelihood::{Likelihood, likelihood};
pub use perturbation::Perturbation;
pub use predictor::{Observations, Prediction, Predictor};
