//! The hypervolume that a trial is expected to add, times its chance to meet every limit.
//!
//! Over disjoint boxes [l, u] of what is undominated, independent objectives add Σ Π_j (ψ_j(u_j) − ψ_j(l_j)),
//! where ψ_j(t) = E max(t − Y_j, 0). One objective has one box, which gives the expected improvement.

use std::f64::consts::TAU;
use std::sync::Arc;

use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use super::minimize::Descent;
use super::process::{Forecast, Process};
use crate::{Error, Result, Rows, Runtime};

/// Below this deviation a log-normal counts as normal, whose formula does not cancel.
const NEARLY_NORMAL: f64 = 1e-3;
/// More than the logarithm of any worth can make up for.
const BREACH: f64 = 1000.0;
/// A climb ends when a step promises less than this share of the worth.
const CLIMB_TOLERANCE: f64 = 0.01;
/// The step of a finite difference, in unit codes.
const NUDGE: f64 = 1e-5;

/// A process whose value must be at most `bound`.
pub struct Limit {
    pub process: Arc<Process>,
    pub bound: f64,
    /// Whether a point that is expected to pass the bound comes last, whatever it promises.
    pub is_strict: bool,
}

struct Objective {
    /// None if a formula gives the values.
    process: Option<Arc<Process>>,
    /// The distinct edges of the boxes; with a process, on its warped scale.
    edges: Vec<f64>,
    /// With a process, how far each edge lies above the lowest value that the warp can reach.
    heights: Vec<f64>,
}

pub struct Acquisition {
    objectives: Vec<Objective>,
    /// For each box and objective, its lower and upper edge among those of all objectives.
    sides: Vec<[usize; 2]>,
    limits: Vec<Limit>,
    /// Scales the objectives' deviations: below 1, the search keeps nearer to what is known to be good.
    pub daring: f64,
}

impl Acquisition {
    /// `lower` and `upper` are the corners of the boxes, in the objectives' own units.
    pub fn new(
        processes: Vec<Option<Arc<Process>>>,
        lower: Rows,
        upper: Rows,
        limits: Vec<Limit>,
    ) -> Result<Self> {
        let width = processes.len();
        if (lower.width(), upper.width(), lower.len()) != (width, width, upper.len()) {
            return Err(Error::Invalid(
                "lower and upper need a row per box and a column per objective".into(),
            ));
        }
        let (mut objectives, mut sides, mut first) = (Vec::new(), vec![[0; 2]; lower.values().len()], 0);
        for (column, process) in processes.into_iter().enumerate() {
            let mut edges: Vec<f64> = lower.iter().chain(upper.iter()).map(|corner| corner[column]).collect();
            edges.sort_by(f64::total_cmp);
            edges.dedup_by_key(|edge| edge.to_bits());
            for (row, corners) in lower.iter().zip(upper.iter()).enumerate() {
                let position =
                    |corner: &[f64]| edges.partition_point(|edge| edge.total_cmp(&corner[column]).is_lt());
                sides[row * width + column] = [first + position(corners.0), first + position(corners.1)];
            }
            first += edges.len();
            let mut heights = Vec::new();
            if let Some(warp) = process.as_ref().map(|process| process.warp()) {
                edges.iter_mut().for_each(|edge| *edge = warp.forward(*edge));
                heights = edges.iter().map(|edge| warp.offset * edge.exp()).collect();
            }
            objectives.push(Objective { process, edges, heights });
        }
        Ok(Self { objectives, sides, limits, daring: 1.0 })
    }

    /// The logarithm of each point's worth. `known` has a column for each objective without a process, in turn.
    pub fn scores(&self, points: Rows, known: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
        let formulas = self.objectives.iter().filter(|objective| objective.process.is_none()).count();
        if known.len() != formulas * points.len() {
            return Err(Error::Invalid(format!("known needs {formulas} values for each point")));
        }
        let mut known = known.chunks(points.len().max(1));
        let forecast = |process: Option<&Arc<Process>>| match process {
            Some(process) => process.forecast(points, runtime),
            None => Ok(Forecast { means: known.next().unwrap_or_default().to_vec(), deviations: Vec::new() }),
        };
        let processes = self.objectives.iter().map(|objective| objective.process.as_ref());
        let limited = self.limits.iter().map(|limit| Some(&limit.process));
        let forecasts = processes.chain(limited).map(forecast).collect::<Result<Vec<_>>>()?;
        let mut worths = crate::simd::arch().dispatch(Worths { acquisition: self, forecasts: &forecasts });
        worths.iter_mut().for_each(|worth| *worth = worth.max(f64::MIN_POSITIVE).ln());
        let limits = self.limits.iter().zip(&forecasts[self.objectives.len()..]);
        for (limit, forecast) in limits.filter(|(limit, _)| limit.is_strict) {
            let bound = limit.process.warp().forward(limit.bound);
            for (score, _) in worths.iter_mut().zip(&forecast.means).filter(|(_, mean)| **mean > bound) {
                *score -= BREACH;
            }
        }
        Ok(worths)
    }

    /// Moves `point` uphill within bounds. Settings whose bounds are not apart stay. Needs every process.
    pub fn climb(
        &self,
        point: &mut [f64],
        (lowest, highest): (&[f64], &[f64]),
        evaluations: usize,
        runtime: &Runtime,
    ) -> Result<()> {
        let width = point.len();
        let free: Vec<usize> =
            (0..width).filter(|&at| lowest[at] < highest[at] && !point[at].is_nan()).collect();
        let of_free = |values: &[f64]| free.iter().map(|&at| values[at]).collect::<Vec<f64>>();
        let (mut x, lowest, highest) = (of_free(point), &of_free(lowest), &of_free(highest));
        let descent = Descent {
            lowest,
            highest,
            first_rate: 0.01,
            reach: 0.2,
            tolerance: CLIMB_TOLERANCE,
            evaluations,
        };
        // One block of queries costs little more than one query, so the gradient comes from differences.
        descent.run(&mut x, |x, gradient| {
            free.iter().zip(x).for_each(|(&at, &value)| point[at] = value);
            let mut nudged = point.repeat(free.len() + 1);
            free.iter().enumerate().for_each(|(row, &at)| nudged[row * width + at] += NUDGE);
            let scores = self.scores(Rows::new(&nudged, width), &[], runtime)?;
            let here = scores[free.len()];
            gradient.iter_mut().zip(scores).for_each(|(slope, there)| *slope = (here - there) / NUDGE);
            Ok(-here)
        })?;
        free.iter().zip(x).for_each(|(&at, value)| point[at] = value);
        Ok(())
    }
}

/// Turns forecasts, the objectives' and then the limits', into worths, with a point in each lane.
struct Worths<'a> {
    acquisition: &'a Acquisition,
    forecasts: &'a [Forecast],
}

impl WithSimd for Worths<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let Acquisition { objectives, sides, limits, daring } = self.acquisition;
        let zero = Lanes(simd, simd.splat_f64s(0.0));
        let bounds: Vec<f64> = limits.iter().map(|limit| limit.process.warp().forward(limit.bound)).collect();
        let (mut worths, mut shortfalls) = (vec![0.0; self.forecasts[0].means.len()], Vec::new());
        for (index, worths) in worths.chunks_mut(S::F64_LANES).enumerate() {
            let first = index * S::F64_LANES;
            shortfalls.clear();
            for (objective, forecast) in objectives.iter().zip(self.forecasts) {
                let mean = Lanes(simd, simd.partial_load_f64s(&forecast.means[first..]));
                if objective.process.is_none() {
                    for &edge in &objective.edges {
                        shortfalls.push((zero.all(edge) - mean).positive_part());
                    }
                    continue;
                }
                let deviation = Lanes(simd, simd.partial_load_f64s(&forecast.deviations[first..])) * *daring;
                for (&edge, &height) in objective.edges.iter().zip(&objective.heights) {
                    shortfalls.push(if height > 0.0 {
                        shortfall(zero.all(edge) - mean, deviation) * height
                    } else {
                        zero
                    });
                }
            }
            let mut worth = zero;
            for sides in sides.chunks_exact(objectives.len()) {
                let mut volume = zero.all(1.0);
                for &[lower, upper] in sides {
                    volume = volume * (shortfalls[upper] - shortfalls[lower]).positive_part();
                }
                worth = worth + volume;
            }
            for (&bound, forecast) in bounds.iter().zip(&self.forecasts[objectives.len()..]) {
                let mean = Lanes(simd, simd.partial_load_f64s(&forecast.means[first..]));
                let z = (zero.all(bound) - mean)
                    / Lanes(simd, simd.partial_load_f64s(&forecast.deviations[first..]));
                worth = worth * z.normal_below(z.bell());
            }
            simd.partial_store_f64s(worths, worth.1);
        }
        worths
    }
}

/// E max(1 − e^(sZ − gap), 0) for a standard normal Z: with d = gap / s, Φ(d) − e^(s²/2 − gap) Φ(d − s).
#[inline(always)]
fn shortfall<S: Simd>(gap: Lanes<S>, s: Lanes<S>) -> Lanes<S> {
    let d = gap / s;
    let bell = d.bell();
    let below = d.normal_below(bell);
    // e^(s²/2 − gap) times the bell at d − s is the bell at d, so that nothing here can overflow.
    let tail = bell * (d - s).scaled_tail();
    let log_normal = below - (d - s).if_positive((gap - s * s * 0.5).abs().decay() - tail, tail);
    let normal = gap * below + s * bell * TAU.sqrt().recip();
    (s + gap.positive_part() - NEARLY_NORMAL).if_positive(log_normal, normal)
}
