//! A fitted Gaussian process.

use std::sync::Arc;

use faer::Mat;

use super::covariance::{BEYOND_LENGTHS, NOISE};
use super::features::Layout;
use super::likelihood::{Data, Prior, Solved};
use super::minimize::Descent;
use super::warp::Warp;
use crate::dense::Extended;
use crate::{Error, Result, Rows, Runtime};

/// Queries in a block: whole SIMD strips, and few enough for their covariances to stay in the cache.
const BLOCK: usize = 120;
/// Differences in the log posterior below this do not matter.
const MISFIT_TOLERANCE: f64 = 0.02;
/// Added to the noise's logarithm for as long as the covariance is singular.
const NOISE_STEP: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Process {
    layout: Arc<Layout>,
    solved: Solved,
    /// The logarithms of: a length scale per setting; the variances of slopes, curvatures, the bowl and pairs;
    /// the roughness; the noise's variance; and the warp's offset, in units of median − best.
    pub parameters: Vec<f64>,
    /// The negative log posterior of the parameters; NaN if they were taken as given.
    pub misfit: f64,
}

/// Normal predictions of warped values.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
}

impl Process {
    /// Fits `values`, improving the `parameters` with at most so many `evaluations` of the likelihood.
    pub fn fit(
        layout: Arc<Layout>,
        (points, values): (Rows, &[f64]),
        prior: &Prior,
        mut parameters: Vec<f64>,
        evaluations: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        require_points(&layout, points)?;
        Rows::new(values, 1).require_finite("values")?;
        let count = layout.settings() + BEYOND_LENGTHS;
        let lists = [&parameters, &prior.means, &prior.deviations, &prior.lowest, &prior.highest];
        if points.is_empty() || points.len() != values.len() || lists.iter().any(|list| list.len() != count) {
            return Err(Error::Invalid(format!(
                "a fit needs points, a value for each, and {count} parameters"
            )));
        }
        let (data, mut misfit) = (Data::new(&layout, points, values), f64::NAN);
        if evaluations > 0 {
            let (lowest, highest, tolerance) = (&prior.lowest[..], &prior.highest[..], MISFIT_TOLERANCE);
            let first_rate = 1.0 / (points.len() as f64).sqrt();
            let descent = Descent { lowest, highest, first_rate, reach: 1.0, tolerance, evaluations };
            misfit =
                descent.run(&mut parameters, |at, gradient| data.misfit(at, prior, gradient, runtime))?;
        }
        let noise = layout.settings() + NOISE;
        while parameters[noise].exp().is_normal() {
            if let Some(solved) = data.solve(&parameters, runtime)? {
                return Ok(Self { layout, solved, parameters, misfit });
            }
            parameters[noise] += NOISE_STEP;
        }
        Err(Error::Invalid("parameters are too extreme to fit; start from the prior's means".into()))
    }

    /// Returns the process as it would be if `points` gave just what it expects of them.
    pub fn believing(&self, points: Rows, runtime: &Runtime) -> Result<Self> {
        require_points(&self.layout, points)?;
        let mut process = self.clone();
        let Solved { covariance, whitened, .. } = &mut process.solved;
        let outcome = covariance.extend(self.layout.features(points), runtime)?;
        whitened.resize(covariance.factor.len(), 0.0);
        Ok(if outcome == Extended::Done { process } else { self.clone() })
    }

    /// The deviations include the noise.
    pub fn forecast(&self, points: Rows, runtime: &Runtime) -> Result<Forecast> {
        require_points(&self.layout, points)?;
        let Solved { covariance, mean, amplitude, whitened, .. } = &self.solved;
        let (mut means, mut variances) = (vec![*mean; points.len()], Vec::with_capacity(points.len()));
        let mut space = Mat::zeros(points.len().min(BLOCK), whitened.len());
        let noise = covariance.noise;
        for (block, means) in points.values().chunks(BLOCK * points.width()).zip(means.chunks_mut(BLOCK)) {
            runtime.check()?;
            let features = covariance.scale(self.layout.features(Rows::new(block, points.width())));
            let queries = covariance.rows(&features, 0..means.len());
            let first = variances.len();
            variances.extend(queries.1.iter().map(|trend| covariance.variance(trend)));
            covariance.fill(queries, space.subrows_mut(0, means.len()));
            covariance.factor.solve_lower(space.subrows_mut(0, means.len()).transpose_mut());
            for (index, weight) in whitened.iter().enumerate() {
                let sums = means.iter_mut().zip(&mut variances[first..]);
                for ((mean, variance), entry) in sums.zip(space.col_as_slice(index)) {
                    *mean += entry * weight;
                    *variance -= entry * entry;
                }
            }
        }
        let deviation = |variance: f64| (amplitude * variance.max(noise)).sqrt();
        Ok(Forecast { means, deviations: variances.into_iter().map(deviation).collect() })
    }

    /// The scale of forecasts.
    pub fn warp(&self) -> Warp {
        self.solved.warp
    }
}

fn require_points(layout: &Layout, points: Rows) -> Result<()> {
    if points.width() == layout.settings() {
        return Ok(());
    }
    Err(Error::Invalid(format!("points have {} columns for {} settings", points.width(), layout.settings())))
}
