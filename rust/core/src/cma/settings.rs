//! What a search is given at its start, and the limits of size.

use crate::memory::Vec;
use crate::{Error, Result};

/// C and its factor then take 270 MB, and a factorisation about half a second.
pub const MAX_FULL_COORDINATES: usize = 4096;
/// A generation of the default size then takes about 700 MB.
const MAX_DIAGONAL_COORDINATES: usize = 1_000_000;
/// In one generation, or one ask. The points and their steps then take 4 GB.
const MAX_VALUES: usize = 250_000_000;
const MAX_POINTS: usize = 10_000_000;
/// Squares and sums of anything this large, or of its inverse, stay finite.
pub const MAX_SCALE: f64 = 1e150;
/// The narrowest deviation that C can hold, as a share of the widest.
pub const MIN_ASPECT: f64 = 1e-100;

/// Every vector has one entry per coordinate.
#[derive(Clone, Debug)]
pub struct Settings {
    pub population: usize,
    /// Whether to learn only the diagonal of the covariance matrix.
    pub is_diagonal: bool,
    /// The first standard deviations.
    pub spread: Vec<f64>,
    /// The least standard deviations.
    pub floor: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

impl Settings {
    pub(super) fn check(&self, mean: &[f64]) -> Result<()> {
        let width = mean.len();
        if width > MAX_DIAGONAL_COORDINATES {
            return Err(Error::TooLarge(format!(
                "mean has {width} coordinates, and CMA takes at most {MAX_DIAGONAL_COORDINATES}; search fewer \
                 at a time"
            )));
        }
        if width > MAX_FULL_COORDINATES && !self.is_diagonal {
            return Err(Error::TooLarge(format!(
                "mean has {width} coordinates, and CMA learns a full covariance matrix for at most \
                 {MAX_FULL_COORDINATES}; pass diagonal=True"
            )));
        }
        require_size("population", self.population, width)?;
        let vectors = [&self.spread, &self.floor, &self.lower, &self.upper];
        if width == 0 || self.population < 2 || vectors.iter().any(|vector| vector.len() != width) {
            return Err(Error::Invalid("CMA needs two points or more, and vectors of one length".into()));
        }
        for (i, &start) in mean.iter().enumerate() {
            let [spread, floor, lower, upper] = vectors.map(|vector| vector[i]);
            let problem = if !(-MAX_SCALE..=MAX_SCALE).contains(&start) {
                format!("mean must be a number within ±{MAX_SCALE:e}, not {start:?}")
            } else if !(1.0 / MAX_SCALE..=MAX_SCALE).contains(&spread) {
                format!("sigma must be above 0, from {:e} to {MAX_SCALE:e}, not {spread:?}", 1.0 / MAX_SCALE)
            } else if !(0.0..=MAX_SCALE).contains(&floor) {
                format!("min_sigma must be from 0 to {MAX_SCALE:e}, not {floor:?}")
            } else if lower.is_nan() || upper.is_nan() || lower > upper {
                format!("bounds must have lower <= upper, not {lower:?} and {upper:?}")
            } else if !(lower..=upper).contains(&start) {
                format!("mean must lie within the bounds {lower:?} to {upper:?}, not at {start:?}")
            } else {
                continue;
            };
            return Err(Error::Invalid(format!("{problem} (coordinate {i})")));
        }
        Ok(())
    }
}

/// Refuses `count` points of `width` coordinates if they would not fit in memory.
pub fn require_size(name: &str, count: usize, width: usize) -> Result<()> {
    let most = MAX_POINTS.min(MAX_VALUES / width.max(1));
    if count > most {
        return Err(Error::TooLarge(format!(
            "{name} asks for {count} points at once, and CMA takes at most {most} of {width} coordinates; \
             use more generations of fewer points"
        )));
    }
    Ok(())
}
