//! Interpolation by s(x) = Σ λᵢ |x − xᵢ|³ + b·x + a, where the weights λ are orthogonal to the linear tail.
//!
//! A fit takes n³/3 flops and 4n² bytes; a new point or new values O(n²); a prediction O(nd).

mod frame;
mod kernel;
mod nodes;
mod simplex;
mod system;

use std::sync::OnceLock;

use crate::dense::{Extended, dot, squared_distance};
use crate::memory::{self, Vec};
use crate::{Error, Result, Rows, Runtime};
pub use frame::Clusters;
use frame::{Bounds, Frame, size, too_wide};
use nodes::Nodes;
use simplex::Simplex;
use system::{Coefficients, System};

/// Distinct points. Their factor takes 1.6 GB and some 3e12 flops.
pub const MAX_POINTS: usize = 20_000;
/// The size of rounding errors in φ, whose entries are at most 1. It leaves well-separated points interpolated.
const FIRST_NUGGET: f64 = f64::EPSILON;
const NUGGET_GROWTH: f64 = 32.0;
/// The work in one job of a prediction, and the work that repays a thread, in multiply-adds.
const STEPS_PER_JOB: usize = 4_000_000;
/// A multiple of the queries in a tile, on every instruction set.
const QUERY_MULTIPLE: usize = 96;
/// A root and a cube cost about as much as this many coordinates.
const STEPS_PER_RADIAL: usize = 8;
/// Below this share of a query's size squared, a squared distance from the tiles has fewer than eight good digits, and is worked out again.
const MIN_TRUSTED_SQUARE: f64 = 1e-8;
/// Which points are distant is judged again when the rows have grown by one in this many.
const ROWS_PER_REFRAMING: usize = 16;

#[derive(Clone, Debug)]
pub struct CubicRbf {
    x: Vec<f64>,
    y: Vec<f64>,
    width: usize,
    outputs: usize,
    bounds: Bounds,
    clusters: Clusters,
    /// How many rows there were when the frame was last judged.
    framed_rows: usize,
    fit: Fit,
    /// Solved for at the first prediction, so that a run of changes pays once.
    coefficients: OnceLock<Coefficients>,
    /// Those from before the latest points, unless the fit or the values were replaced since.
    earlier: Option<Coefficients>,
}

/// All that depends on x alone.
#[derive(Clone, Debug)]
struct Fit {
    frame: Frame,
    nodes: Nodes,
    system: System,
}

pub struct Prediction {
    /// A row per query.
    pub values: Vec<f64>,
    /// Each query's distance to the nearest point, if that was asked for.
    pub distances: Vec<f64>,
    /// How far the model misses its own values where points crowd, as a share of their deviation.
    pub smoothing: f64,
}

impl CubicRbf {
    pub fn new(x: Rows, y: Rows, clusters: Clusters, runtime: &Runtime) -> Result<Self> {
        if x.is_empty() {
            return Err(Error::Invalid("x has no rows; give at least one point".into()));
        }
        x.require_finite("x")?;
        require_values(y, x.len(), y.width())?;
        let bounds = Bounds::new(x.width()).including(x.iter());
        Ok(Self {
            fit: Fit::new(x, Frame::of(x, &bounds, clusters), FIRST_NUGGET, runtime)?,
            x: Vec::from(x.values()),
            y: Vec::from(y.values()),
            width: x.width(),
            outputs: y.width(),
            bounds,
            clusters,
            framed_rows: x.len(),
            coefficients: OnceLock::new(),
            earlier: None,
        })
    }

    pub fn x(&self) -> Rows<'_> {
        Rows::new(&self.x, self.width)
    }

    pub fn y(&self) -> Rows<'_> {
        Rows::new(&self.y, self.outputs)
    }

    /// Adds points at O(n²) each. After an error or an interruption the model is as it was.
    ///
    /// It fits afresh when the points double the extent of the data, leave its hull, or cluster more tightly than
    /// the nugget bears. Each of these can happen only a few times.
    pub fn add(&mut self, x: Rows, y: Rows, runtime: &Runtime) -> Result<()> {
        self.require_points(x)?;
        require_values(y, x.len(), self.outputs)?;
        self.x.reserve(x.values().len());
        self.y.reserve(y.values().len());
        let (bounds, rows) = (self.bounds.clone().including(x.iter()), self.x().len() + x.len());
        let all = || Vec::concat(&[&self.x, x.values()]);
        let framed = |all: &[f64]| Frame::of(Rows::new(all, self.width), &bounds, self.clusters);
        let is_due = bounds.scale() != self.bounds.scale()
            || rows > self.framed_rows + self.framed_rows / ROWS_PER_REFRAMING;
        let keeps_frame = !is_due || framed(&all()).is_like(&self.fit.frame);
        let outcome = if keeps_frame { self.fit.extend(x, runtime)? } else { None };
        if outcome != Some(Extended::Done) {
            let nugget = outcome.map_or(FIRST_NUGGET, |_| self.fit.system.nugget * NUGGET_GROWTH);
            let all = all();
            self.fit = Fit::new(Rows::new(&all, self.width), framed(&all), nugget, runtime)?;
            (self.coefficients, self.earlier) = Default::default();
        }
        if is_due {
            self.framed_rows = rows;
        }
        self.bounds = bounds;
        self.x.extend_from_slice(x.values());
        self.y.extend_from_slice(y.values());
        self.earlier = self.coefficients.take().or(self.earlier.take());
        Ok(())
    }

    /// Replaces all values, by any number of columns, and keeps the factor.
    pub fn set_y(&mut self, y: Rows) -> Result<()> {
        require_values(y, self.x().len(), y.width())?;
        (self.y, self.outputs) = (Vec::from(y.values()), y.width());
        (self.coefficients, self.earlier) = Default::default();
        Ok(())
    }

    /// Roughly the multiply-adds that predicting one point takes.
    pub fn steps_per_query(&self) -> usize {
        self.fit.nodes.len() * (self.width + self.outputs + STEPS_PER_RADIAL)
    }

    pub fn predict(&self, x: Rows, with_distances: bool, runtime: &Runtime) -> Result<Prediction> {
        self.require_points(x)?;
        let coefficients = self.coefficients.get_or_init(|| {
            let Fit { nodes, system, .. } = &self.fit;
            system.solve(nodes, Rows::new(&nodes.means(self.y()), self.outputs), self.earlier.as_ref())
        });
        let mut values = Vec::zeros(x.len() * self.outputs);
        let mut distances = Vec::zeros(if with_distances { x.len() } else { 0 });
        let per_job = STEPS_PER_JOB.div_ceil(self.steps_per_query()).next_multiple_of(QUERY_MULTIPLE);
        let mut distance_chunks = distances.chunks_mut(per_job);
        let jobs = x.values().chunks(per_job * self.width).zip(values.chunks_mut(per_job * self.outputs));
        let jobs =
            jobs.map(|(queries, values)| (queries, values, distance_chunks.next().unwrap_or_default()));
        let evaluate = |_: &mut (), (queries, values, distances)| {
            self.fit.evaluate(coefficients, Rows::new(queries, self.width), values, distances);
            Ok(())
        };
        runtime.for_each(x.len() / per_job, jobs, || (), evaluate)?;
        match values.iter().position(|value| !value.is_finite()) {
            None => Ok(Prediction { values, distances, smoothing: coefficients.smoothing }),
            Some(index) => Err(Error::Invalid(format!(
                "the prediction for row {} of x overflows: that point is too far from the data, or y is too large",
                index / self.outputs
            ))),
        }
    }

    fn require_points(&self, x: Rows) -> Result<()> {
        if x.width() != self.width {
            let (given, fitted) = (x.width(), self.width);
            return Err(Error::Invalid(format!(
                "x has {given} columns, but the model was fitted to {fitted}"
            )));
        }
        x.require_finite("x")
    }
}

fn require_values(y: Rows, points: usize, outputs: usize) -> Result<()> {
    if y.len() != points {
        return Err(Error::Invalid(format!(
            "y has {} rows, but x has {points}; give one per point",
            y.len()
        )));
    }
    if y.width() != outputs {
        return Err(Error::Invalid(format!(
            "y has {} columns, but the model was fitted to {outputs}",
            y.width()
        )));
    }
    y.require_finite("y")
}

impl Fit {
    fn new(x: Rows, frame: Frame, mut nugget: f64, runtime: &Runtime) -> Result<Self> {
        let mut nodes = Nodes::new(x.width());
        nodes.extend(Rows::new(&frame.place_within_reach(x)?, x.width()), runtime)?;
        let simplex = Simplex::spanning(nodes.points_from(0), frame.noise, runtime)?;
        while nugget < 1.0 {
            if let Some(system) = System::new(&nodes, simplex.clone(), nugget, runtime)? {
                return Ok(Self { frame, nodes, system });
            }
            nugget *= NUGGET_GROWTH;
        }
        Err(too_wide())
    }

    /// As `System::extend`, from rows that may repeat nodes.
    fn extend(&mut self, x: Rows, runtime: &Runtime) -> Result<Option<Extended>> {
        let (rows, nodes) = (self.nodes.rows(), self.nodes.len());
        let outcome = memory::catching(|| {
            self.nodes.extend(Rows::new(&self.frame.place_within_reach(x)?, x.width()), runtime)?;
            self.system.extend(&self.nodes, runtime)
        });
        if outcome != Ok(Some(Extended::Done)) {
            self.nodes.truncate(rows, nodes);
            self.system.drop_unfactored();
        }
        outcome
    }

    fn evaluate(
        &self,
        coefficients: &Coefficients,
        queries: Rows,
        values: &mut [f64],
        distances: &mut [f64],
    ) {
        let Coefficients { weights, gradients, constants, .. } = coefficients;
        let placed = self.frame.place(queries);
        let queries = Rows::new(&placed, queries.width());
        self.system.centres.weighted_sums(queries, Rows::new(weights, constants.len()), values, distances);
        for (query, values) in queries.iter().zip(values.chunks_exact_mut(constants.len())) {
            for (output, (value, constant)) in values.iter_mut().zip(constants).enumerate() {
                *value += dot(query, gradients.col_as_slice(output));
                *value += constant;
            }
        }
        for (query, distance) in queries.iter().zip(distances) {
            if *distance < MIN_TRUSTED_SQUARE * size(query).powi(2) {
                let squares = self.nodes.points_from(0).iter().map(|node| squared_distance(query, node));
                *distance = squares.fold(f64::INFINITY, f64::min);
            }
            *distance = distance.sqrt() * self.frame.scale;
        }
    }
}
