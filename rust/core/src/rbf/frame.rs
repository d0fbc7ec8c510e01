//! The shift and scale that put the points around the origin, at most 1 apart.

use crate::Rows;

/// Keeps the scale and its reciprocal finite.
const MAX_EXPONENT: f64 = 1000.0;

#[derive(Clone, Debug)]
pub struct Bounds {
    low: Vec<f64>,
    high: Vec<f64>,
}

impl Bounds {
    pub fn of(points: Rows) -> Self {
        Self { low: points.row(0).to_vec(), high: points.row(0).to_vec() }.including(points)
    }

    pub fn including(mut self, points: Rows) -> Self {
        for point in points.iter() {
            for ((low, high), &value) in self.low.iter_mut().zip(&mut self.high).zip(point) {
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        self
    }

    /// The diagonal, rounded up to a power of two. Scaling by it is exact, and it seldom changes as points come
    /// in, so a model that grew has the same thresholds as a fresh one.
    pub fn scale(&self) -> f64 {
        let diagonal = self.low.iter().zip(&self.high).map(|(low, high)| high - low).fold(0.0, f64::hypot);
        let exponent = if diagonal > 0.0 { diagonal.log2().ceil() } else { 0.0 };
        exponent.clamp(-MAX_EXPONENT, MAX_EXPONENT).exp2()
    }

    /// The largest magnitude of a coordinate that varies.
    fn magnitude(&self) -> f64 {
        let varying = self.low.iter().zip(&self.high).filter(|(low, high)| low != high);
        varying.map(|(low, high)| low.abs().max(high.abs())).fold(0.0, f64::max)
    }
}

#[derive(Clone, Debug)]
pub struct Frame {
    origin: Vec<f64>,
    pub scale: f64,
    /// The rounding error that the given coordinates may carry, in this frame.
    pub noise: f64,
}

impl Frame {
    pub fn around(bounds: &Bounds) -> Self {
        let origin = bounds.low.iter().zip(&bounds.high).map(|(&low, &high)| low.midpoint(high)).collect();
        let scale = bounds.scale();
        Self { origin, scale, noise: f64::EPSILON * bounds.magnitude() / scale }
    }

    pub fn place(&self, points: Rows) -> Vec<f64> {
        let mut placed = points.values().to_vec();
        let shrink = self.scale.recip();
        for point in placed.chunks_exact_mut(points.width()) {
            for (value, origin) in point.iter_mut().zip(&self.origin) {
                *value = (*value - origin) * shrink;
            }
        }
        placed
    }
}
