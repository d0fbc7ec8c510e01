//! The shift and scale that put the points around the origin, at most 1 apart, except for a few distant ones.

use crate::dense::dot;
use crate::memory::Vec;
use crate::{Error, Result, Rows};

/// Keeps the scale and its reciprocal finite.
const MAX_EXPONENT: f64 = 1000.0;
/// A point is distant if it lies this many times as far from the middle as the median point does.
const DISTANT: f64 = 64.0;
/// At most one point in this many is. More would be a search that closes in, or a set of many scales.
const POINTS_PER_DISTANT: usize = 4;
/// Leaving the distant points out must shrink the frame by this factor.
const MIN_SHRINKAGE: f64 = 16.0;
/// Points that agree to about eight digits are repeats of one, however many they are: they make no frame.
const MAX_NOISE: f64 = 1.0 / (1 << 26) as f64;
/// So are those this near to zero and to each other, where the rest are of ordinary size: 0.1 + 0.2 − 0.3.
const RESIDUE: f64 = 256.0 * f64::EPSILON;
/// In frames. Its cube is finite.
const MAX_COORDINATE: f64 = 1e90;

/// What becomes of a tight cluster that holds most of the points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Clusters {
    /// It makes the frame, and the other points are distant.
    Resolved,
    /// Like any other cluster, it is smoothed.
    Smoothed,
}

#[derive(Clone, Debug)]
pub struct Bounds {
    low: Vec<f64>,
    high: Vec<f64>,
}

impl Bounds {
    /// The bounds of no points.
    pub fn new(width: usize) -> Self {
        Self { low: Vec::filled(f64::INFINITY, width), high: Vec::filled(f64::NEG_INFINITY, width) }
    }

    pub fn including<'a>(mut self, points: impl Iterator<Item = &'a [f64]>) -> Self {
        for point in points {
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
    /// The frame of the `points`, which have these `bounds`.
    pub fn of(points: Rows, bounds: &Bounds, clusters: Clusters) -> Self {
        let whole = Self::around(bounds);
        if clusters == Clusters::Smoothed {
            return whole;
        }
        let sharper = RESIDUE * whole.scale.min(1.0)..=whole.scale / MIN_SHRINKAGE;
        let is_sharper = |bulk: &Self| sharper.contains(&bulk.scale) && bulk.noise <= MAX_NOISE;
        bulk(points).as_ref().map(Self::around).filter(is_sharper).unwrap_or(whole)
    }

    fn around(bounds: &Bounds) -> Self {
        let origin = bounds.low.iter().zip(&bounds.high).map(|(&low, &high)| low.midpoint(high)).collect();
        let scale = bounds.scale();
        Self { origin, scale, noise: f64::EPSILON * bounds.magnitude() / scale }
    }

    /// Whether either frame serves the points of the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.scale == other.scale && widest_gap(&self.origin, &other.origin) <= self.scale
    }

    pub fn place(&self, points: Rows) -> Vec<f64> {
        let mut placed = Vec::from(points.values());
        let shrink = self.scale.recip();
        for point in placed.chunks_exact_mut(points.width()) {
            for (value, origin) in point.iter_mut().zip(&self.origin) {
                *value = (*value - origin) * shrink;
            }
        }
        placed
    }

    /// As `place`, for points to fit.
    pub fn place_within_reach(&self, points: Rows) -> Result<Vec<f64>> {
        let placed = self.place(points);
        let is_within = placed.iter().fold(true, |all, value| all & (value.abs() <= MAX_COORDINATE));
        if is_within { Ok(placed) } else { Err(too_wide()) }
    }
}

pub fn too_wide() -> Error {
    Error::Invalid("x spans too wide a range for 64-bit floats; drop its most distant points".into())
}

/// The bounds of all but the distant points, if there are a few such, and the others are not all one.
fn bulk(points: Rows) -> Option<Bounds> {
    let direction = skew_direction(points.width());
    let middle = points.row(median_position(points.iter().map(|point| dot(point, &direction))));
    let gaps: Vec<f64> = points.iter().map(|point| widest_gap(point, middle)).collect();
    let reach = DISTANT * gaps[median_position(gaps.iter().copied())];
    let distant = gaps.iter().filter(|&&gap| gap > reach).count();
    if !(1..=points.len() / POINTS_PER_DISTANT).contains(&distant) {
        return None;
    }
    let near = points.iter().zip(&gaps).filter(|(_, gap)| **gap <= reach);
    let bounds = Bounds::new(points.width()).including(near.map(|(point, _)| point));
    (bounds.low != bounds.high).then_some(bounds)
}

fn median_position(values: impl Iterator<Item = f64>) -> usize {
    let mut entries: Vec<(u64, usize)> = values.map(crate::order::key).zip(0..).collect();
    let middle = entries.len() / 2;
    entries.select_nth_unstable(middle).1.1
}

/// The largest difference in one coordinate, which unlike a distance neither overflows nor underflows.
fn widest_gap(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, |most, gap| if gap > most { gap } else { most })
}

/// A unit vector along which a lattice has no ties.
pub fn skew_direction(width: usize) -> Vec<f64> {
    let direction: Vec<f64> = (1..=width).map(|axis| (axis as f64).sin()).collect();
    let norm = length(&direction);
    direction.iter().map(|value| value / norm).collect()
}

/// The scale of a placed point's rounding errors: 1 within the frame, and beyond it the point's length.
pub fn size(point: &[f64]) -> f64 {
    length(point).max(1.0)
}

/// The scale of a placed point's entries in the equations, and so of its nugget.
pub fn unit(point: &[f64]) -> f64 {
    size(point).powi(3)
}

pub fn length(point: &[f64]) -> f64 {
    dot(point, point).sqrt()
}
