//! The hypervolume that a point with independent, uncertain objectives is expected to add.
//!
//! Over disjoint boxes [l, u] of what is undominated, it is Σ Π_j (ψ_j(u_j) − ψ_j(l_j)), where
//! ψ_j(t) = E max(t − Y_j, 0) (Emmerich and others, 2006). One objective has one box, which gives the
//! expected improvement. A point costs O(boxes × objectives).

use std::f64::consts::TAU;

use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use super::predictor::Prediction;
use crate::memory::Vec;
use crate::{Error, Result, Rows};

/// Below this deviation a log-normal counts as normal, whose formula does not cancel.
const NEARLY_NORMAL: f64 = 1e-3;

struct Objective {
    /// The distinct edges of the boxes.
    edges: Vec<f64>,
    /// For a log-normal objective, its value at each edge; None for a normal one.
    heights: Option<Vec<f64>>,
}

pub struct HypervolumeImprovement {
    objectives: Vec<Objective>,
    /// For each box and objective, its lower and upper edge among those of all objectives.
    sides: Vec<[usize; 2]>,
}

impl HypervolumeImprovement {
    /// `lower` and `upper` are the corners of the boxes, on the scales on which the objectives are normal.
    ///
    /// An objective with a `log_normal_factors` entry c has the value c·eʸ at y, and volumes are of values.
    pub fn new(lower: Rows, upper: Rows, log_normal_factors: &[Option<f64>]) -> Result<Self> {
        let width = log_normal_factors.len();
        if (lower.width(), upper.width(), lower.len()) != (width, width, upper.len()) {
            return Err(Error::Invalid(
                "lower and upper need a row per box and a column per objective".into(),
            ));
        }
        let mut objectives = Vec::new();
        let mut sides = Vec::filled([0; 2], lower.values().len());
        let mut first = 0;
        for (column, factor) in log_normal_factors.iter().enumerate() {
            let mut edges: Vec<f64> = lower.iter().chain(upper.iter()).map(|corner| corner[column]).collect();
            edges.sort_unstable_by(f64::total_cmp);
            edges.dedup_by(|a, b| a.to_bits() == b.to_bits());
            for (row, corners) in lower.iter().zip(upper.iter()).enumerate() {
                let position =
                    |corner: &[f64]| edges.partition_point(|edge| edge.total_cmp(&corner[column]).is_lt());
                sides[row * width + column] = [first + position(corners.0), first + position(corners.1)];
            }
            first += edges.len();
            let heights = factor.map(|factor| edges.iter().map(|edge| factor * edge.exp()).collect());
            objectives.push(Objective { edges, heights });
        }
        Ok(Self { objectives, sides })
    }

    /// Returns the expectation for each point, given a prediction per objective. A deviation may be 0.
    pub fn expected(&self, predictions: &[Prediction]) -> Result<Vec<f64>> {
        let count = predictions.first().map_or(0, |first| first.means.len());
        let fits =
            |prediction: &Prediction| prediction.means.len() == count && prediction.stds.len() == count;
        if predictions.len() != self.objectives.len() || !predictions.iter().all(fits) {
            return Err(Error::Invalid("each objective needs a mean and a deviation for each point".into()));
        }
        Ok(crate::simd::arch().dispatch(Expectation { improvement: self, predictions }))
    }
}

/// Works on a point in each lane.
struct Expectation<'a> {
    improvement: &'a HypervolumeImprovement,
    predictions: &'a [Prediction],
}

impl WithSimd for Expectation<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let HypervolumeImprovement { objectives, sides } = self.improvement;
        let zero = Lanes(simd, simd.splat_f64s(0.0));
        let mut expected = Vec::zeros(self.predictions[0].means.len());
        let mut shortfalls = Vec::new();
        for (index, expected) in expected.chunks_mut(S::F64_LANES).enumerate() {
            let first = index * S::F64_LANES;
            shortfalls.clear();
            for (objective, prediction) in objectives.iter().zip(self.predictions) {
                let mean = Lanes(simd, simd.partial_load_f64s(&prediction.means[first..]));
                let std = Lanes(simd, simd.partial_load_f64s(&prediction.stds[first..]));
                for (at, &edge) in objective.edges.iter().enumerate() {
                    let gap = zero.all(edge) - mean;
                    shortfalls.push(match &objective.heights {
                        _ if edge == f64::NEG_INFINITY => zero,
                        Some(heights) => log_normal_shortfall(gap, std) * heights[at],
                        None => normal_shortfall(gap, std),
                    });
                }
            }
            let mut total = zero;
            for sides in sides.chunks_exact(objectives.len()) {
                let mut volume = zero.all(1.0);
                for &[lower, upper] in sides {
                    volume = volume * (shortfalls[upper] - shortfalls[lower]).positive_part();
                }
                total = total + volume;
            }
            simd.partial_store_f64s(expected, total.1);
        }
        expected
    }
}

/// E max(gap − sZ, 0) for a standard normal Z.
#[inline(always)]
fn normal_shortfall<S: Simd>(gap: Lanes<S>, s: Lanes<S>) -> Lanes<S> {
    let d = gap / (s + f64::MIN_POSITIVE);
    let gaussian = d.gaussian();
    gap * d.normal_cdf(gaussian) + s * gaussian * TAU.sqrt().recip()
}

/// E max(1 − e^(sZ − gap), 0) for a standard normal Z: with d = gap / s, Φ(d) − e^(s²/2 − gap) Φ(d − s).
#[inline(always)]
fn log_normal_shortfall<S: Simd>(gap: Lanes<S>, s: Lanes<S>) -> Lanes<S> {
    let d = gap / (s + f64::MIN_POSITIVE);
    let gaussian = d.gaussian();
    let below = d.normal_cdf(gaussian);
    // e^(s²/2 − gap) times the Gaussian at d − s is the Gaussian at d, so that nothing here can overflow.
    let tail = gaussian * (d - s).scaled_tail();
    let log_normal = below - (d - s).if_positive((gap - s * s * 0.5).abs().exp_neg() - tail, tail);
    let normal = gap * below + s * gaussian * TAU.sqrt().recip();
    (s + gap.positive_part() - NEARLY_NORMAL).if_positive(log_normal, normal)
}

/// Replaces each x by Φ(x), which keeps its relative accuracy in the lower tail.
pub fn normal_cdf(values: &mut [f64]) {
    crate::simd::arch().dispatch(NormalCdf(values));
}

struct NormalCdf<'a>(&'a mut [f64]);

impl WithSimd for NormalCdf<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for values in self.0.chunks_mut(S::F64_LANES) {
            let x = Lanes(simd, simd.partial_load_f64s(values));
            simd.partial_store_f64s(values, x.normal_cdf(x.gaussian()).1);
        }
    }
}
