//! Whether a search has anything left to find.

use super::Cma;
use crate::memory::Vec;

/// Generations in a row in which all points tied.
const MAX_FLAT_GENERATIONS: u64 = 8;
/// The share of its first deviation below which a gene has converged.
const MIN_SPREAD: f64 = 1e-11;
/// The multiple of its first deviation beyond which a gene has run away.
const MAX_GROWTH: f64 = 1e20;
/// Near the rounding error of a Cholesky factor.
const MIN_INDEPENDENCE: f64 = 1e-6;
/// A gain below this share of the value is no gain.
const MIN_GAIN: f64 = 1e-12;

#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The lowest value so far of the violation, and then of each objective.
    pub records: Vec<f64>,
    /// Generations since the last record.
    pub stalled: u64,
    pub flat: u64,
}

impl Progress {
    pub fn record(&mut self, lowest: &[f64], is_flat: bool) {
        self.records.resize(lowest.len(), f64::INFINITY);
        self.stalled += 1;
        for (record, &value) in self.records.iter_mut().zip(lowest) {
            if value + MIN_GAIN * value.abs() < *record {
                (*record, self.stalled) = (value, 0);
            }
        }
        self.flat = if is_flat { self.flat + 1 } else { 0 };
    }
}

impl Cma {
    /// Why a restart would now do better than going on, if it would.
    pub fn stop_reason(&self) -> Option<&'static str> {
        let patience = 100 + 30 * self.mean.len() / self.rates.population();
        let deviations = self.shape.deviations();
        let spreads = || deviations.iter().map(|deviation| self.sigma * deviation);
        let first_spreads = || self.domain.free().iter().map(|&i| self.settings.spread[i]);
        // A gene with a floor never settles, so the others decide.
        let mut unfloored = (spreads().zip(first_spreads()).zip(&self.mean).zip(&self.floors))
            .filter_map(|(gene, &floor)| (floor == 0.0).then_some(gene))
            .peekable();
        let is_settled = |((spread, first), mean): ((f64, f64), &f64)| {
            spread < (MIN_SPREAD * first).max(4.0 * f64::EPSILON * mean.abs())
        };
        if unfloored.peek().is_some() && unfloored.all(is_settled) {
            Some("converged")
        } else if self.progress.flat >= MAX_FLAT_GENERATIONS {
            Some("flat")
        } else if self.progress.stalled > patience as u64 {
            Some("stalled")
        } else if self.shape.independence() < MIN_INDEPENDENCE {
            Some("ill-conditioned")
        } else if spreads().zip(first_spreads()).any(|(spread, first)| spread > MAX_GROWTH * first) {
            Some("diverged")
        } else {
            None
        }
    }
}
