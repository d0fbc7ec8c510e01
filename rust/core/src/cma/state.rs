//! The whole state as named arrays of floats.

use std::collections::BTreeMap;

use super::draws::{Mark, fingerprint};
use super::{Cma, Settings, Shape};
use crate::memory::Vec;
use crate::{Error, Result};

pub type State = BTreeMap<String, Vec<f64>>;

impl Cma {
    pub fn state(&self) -> State {
        let (settings, marks) = (&self.settings, &self.draws.marks);
        let (factor_lag, shape) = match &self.shape {
            Shape::Full(full) => (
                full.factor_lag,
                Vec::from([("covariance", full.covariance.clone()), ("factor", full.factor.clone())]),
            ),
            Shape::Diagonal(diagonal) => (0.0, Vec::from([("deviations", diagonal.deviations.clone())])),
        };
        // Every count is below 2^53, so a float holds it exactly.
        let scalars = Vec::from([
            settings.population as f64,
            self.stream as f64,
            self.generation as f64,
            self.progress.stalled as f64,
            self.progress.flat as f64,
            self.sigma,
            factor_lag,
        ]);
        let arrays = [
            ("scalars", scalars),
            ("spread", settings.spread.clone()),
            ("floor", settings.floor.clone()),
            ("lower", settings.lower.clone()),
            ("upper", settings.upper.clone()),
            ("mean", self.mean.clone()),
            ("path_c", self.path_c.clone()),
            ("path_sigma", self.path_sigma.clone()),
            ("records", self.progress.records.clone()),
            ("steps", self.draws.steps(marks.len(), self.mean.len()).into()),
            ("lengths", marks.iter().map(|mark| mark.length).collect()),
        ];
        arrays.into_iter().chain(shape).map(|(name, values)| (name.to_owned(), values)).collect()
    }

    pub fn from_state(mut state: State) -> Result<Self> {
        let is_diagonal = state.contains_key("deviations");
        let mut take = |name: &str, len: Option<usize>| {
            let fits = |values: &Vec<f64>| {
                len.is_none_or(|len| values.len() == len) && !values.iter().any(|value| value.is_nan())
            };
            let refusal = || Error::Invalid(format!("the CMA state's {name:?} is missing or damaged"));
            state.remove(name).filter(fits).ok_or_else(refusal)
        };
        let scalars = take("scalars", Some(7))?;
        let (spread, floor) = (take("spread", None)?, take("floor", None)?);
        let (lower, upper) = (take("lower", None)?, take("upper", None)?);
        let mut point: Vec<f64> =
            lower.iter().zip(&upper).map(|(&low, &high)| low.max(0.0).min(high)).collect();
        let settings = Settings { population: scalars[0] as usize, is_diagonal, spread, floor, lower, upper };
        let mut cma = Self::new(&point, settings, scalars[1] as u64)?;
        cma.generation = scalars[2] as u64;
        (cma.progress.stalled, cma.progress.flat) = (scalars[3] as u64, scalars[4] as u64);
        cma.sigma = scalars[5];

        let n = cma.mean.len();
        cma.mean = take("mean", Some(n))?;
        match &mut cma.shape {
            Shape::Full(full) => {
                full.covariance = take("covariance", Some(n * n))?;
                full.factor = take("factor", Some(n * n))?;
                full.factor_lag = scalars[6];
            }
            Shape::Diagonal(diagonal) => diagonal.deviations = take("deviations", Some(n))?,
        }
        cma.path_c = take("path_c", Some(n))?;
        cma.path_sigma = take("path_sigma", Some(n))?;
        cma.progress.records = take("records", None)?;
        let lengths = take("lengths", None)?;
        let steps = take("steps", Some(lengths.len() * n))?;
        cma.draws.spare(lengths.len(), n).copy_from_slice(&steps);
        for (step, length) in steps.chunks_exact(n).zip(lengths) {
            cma.domain.express(&cma.mean, cma.sigma, step, &mut point);
            cma.draws.marks.push(Mark { fingerprint: fingerprint(&point), length });
        }
        Ok(cma)
    }
}
