//! Gaussian processes over settings, and the expected improvement that they promise.
//!
//! Points are unit codes, with NaN for an inactive setting.

mod acquisition;
mod covariance;
mod features;
mod lanes;
mod likelihood;
mod matern;
mod minimize;
mod process;
mod warp;

pub use acquisition::{Acquisition, Limit};
pub use features::Layout;
pub use likelihood::Prior;
pub use process::{Forecast, Process};
