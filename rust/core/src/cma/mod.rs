//! Active CMA-ES (Hansen's tutorial, arXiv:1604.00772), with bounds and ranking by Pareto fronts.
//!
//! A generation of λ points in n coordinates costs O(λn²), in two matrix products, or O(λn) with a
//! diagonal covariance matrix.

mod diagonal;
mod domain;
mod draws;
mod full;
mod normals;
mod progress;
mod rates;
mod settings;
mod shape;
mod state;

use domain::Domain;
use draws::Draws;
use progress::Progress;
use rates::{Rates, effective_count};
use settings::{MAX_FULL_COORDINATES, MAX_SCALE, MIN_ASPECT};
pub use settings::{Settings, require_size};
use shape::Shape;
pub use state::State;

use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime, fitness, simd};

/// The growth of σ after a generation in which all points tie.
const FLAT_GROWTH: f64 = 1.5;
/// C hands its scale over to σ when it has drifted this far from 1.
const MAX_DRIFT: f64 = 1e3;
/// Steps per partial sum of the mean.
const SUM_GROUP: usize = 1024;
/// Values whose mere reading repays the start of a thread.
const VALUES_PER_THREAD: usize = 500_000;

#[derive(Clone, Debug)]
pub struct Cma {
    settings: Settings,
    domain: Domain,
    rates: Rates,
    /// This and the vectors below have one entry per gene.
    floors: Vec<f64>,
    mean: Vec<f64>,
    path_c: Vec<f64>,
    path_sigma: Vec<f64>,
    sigma: f64,
    shape: Shape,
    generation: u64,
    /// The seed of the next block of draws.
    stream: u64,
    draws: Draws,
    progress: Progress,
}

impl Cma {
    /// Only the low 52 bits of `seed` count.
    pub fn new(mean: &[f64], settings: Settings, seed: u64) -> Result<Self> {
        settings.check(mean)?;
        let domain = Domain::new(&settings.lower, &settings.upper, &settings.spread);
        let spread = domain.select(&settings.spread);
        let (n, sigma) = (spread.len(), largest(&spread));
        let deviations: Vec<f64> = spread.iter().map(|spread| (spread / sigma).max(MIN_ASPECT)).collect();
        let mut cma = Self {
            rates: Rates::new(n, settings.population, settings.is_diagonal),
            floors: domain.select(&settings.floor),
            mean: domain.genes(mean, &domain.select(mean)).collect(),
            path_c: Vec::zeros(n),
            path_sigma: Vec::zeros(n),
            sigma,
            shape: Shape::new(deviations, settings.is_diagonal),
            generation: 0,
            stream: seed % (1 << 52),
            draws: Draws::default(),
            progress: Progress::default(),
            settings,
            domain,
        };
        cma.confine();
        Ok(cma)
    }

    pub fn coordinates(&self) -> usize {
        self.domain.coordinates()
    }

    pub fn population(&self) -> usize {
        self.settings.population
    }

    pub fn is_diagonal(&self) -> bool {
        self.settings.is_diagonal
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The least standard deviation of each coordinate.
    pub fn floor(&self) -> &[f64] {
        &self.settings.floor
    }

    /// Takes effect with the next generation.
    pub fn set_floor(&mut self, floor: Vec<f64>) -> Result<()> {
        let settings = Settings { floor, ..self.settings.clone() };
        settings.check(&self.mean())?;
        self.floors = self.domain.select(&settings.floor);
        self.settings = settings;
        Ok(())
    }

    /// The point at the centre of the distribution.
    pub fn mean(&self) -> Vec<f64> {
        let mut point = Vec::zeros(self.coordinates());
        self.domain.express(&self.mean, 0.0, &self.mean, &mut point);
        point
    }

    /// The standard deviation of each coordinate, before the fold.
    pub fn spread(&self) -> Vec<f64> {
        let mut spread = Vec::zeros(self.coordinates());
        for (&i, deviation) in self.domain.free().iter().zip(self.shape.deviations().iter()) {
            spread[i] = self.sigma * deviation;
        }
        spread
    }

    /// σ²C over all coordinates, before the fold.
    pub fn covariance(&self) -> Result<Vec<f64>> {
        let (width, free) = (self.coordinates(), self.domain.free());
        if width > MAX_FULL_COORDINATES {
            return Err(Error::TooLarge(format!(
                "covariance is given for at most {MAX_FULL_COORDINATES} coordinates, not {width}; this one is \
                 diagonal, and spread holds the square roots of its entries"
            )));
        }
        let mut matrix = Vec::zeros(width * width);
        for (column, &j) in free.iter().enumerate() {
            for (row, &i) in free.iter().enumerate().skip(column) {
                let entry = self.sigma * self.shape.entry(row, column) * self.sigma;
                matrix[i * width + j] = entry;
                matrix[j * width + i] = entry;
            }
        }
        Ok(matrix)
    }

    /// Learns from one generation of two points or more, in the order of [`fitness::places`].
    pub fn tell(
        &mut self,
        points: Rows,
        objectives: Rows,
        violations: &[f64],
        runtime: &Runtime,
    ) -> Result<()> {
        let count = points.len();
        let fits = objectives.len() == count && (violations.is_empty() || violations.len() == count);
        if count < 2 || points.width() != self.coordinates() || !fits {
            return Err(Error::Invalid(
                "a generation needs two points or more, each with its results".into(),
            ));
        }
        let places = fitness::places(objectives, violations, runtime)?;
        let (slots, used) = self.find_steps(points, runtime)?;
        if self.rates.population() != count {
            self.rates = Rates::new(self.mean.len(), count, self.is_diagonal());
        }
        let is_flat = places.iter().all(|&place| place == 0);
        if is_flat {
            self.sigma *= FLAT_GROWTH;
        } else {
            // Half an update would be worse than a late answer to Ctrl-C.
            self.update(&places, &slots, used, &Runtime::new(runtime.threads()))?;
        }
        self.confine();
        self.generation += 1;
        self.draws.marks.clear();
        self.progress.record(&lowest(objectives, violations), is_flat);
        Ok(())
    }

    fn update(&mut self, places: &[u32], slots: &[usize], used: usize, runtime: &Runtime) -> Result<()> {
        let (genes, n) = (self.mean.len(), self.mean.len() as f64);
        let Rates { c_c, c_sigma, d_sigma, c_1, c_mu, .. } = self.rates;

        // Weights go by slot, so that the order in which points are told changes nothing.
        let (mut mean_weights, mut shape_weights) = (Vec::zeros(used), Vec::zeros(used + 1));
        let mut weight_sum = 1.0;
        for (&slot, (positive, negative)) in slots.iter().zip(self.rates.shares(places)) {
            mean_weights[slot] += positive;
            shape_weights[slot] += c_mu * positive;
            // A bad point from elsewhere says nothing against this distribution's shape.
            if let Some(mark) = self.draws.marks.get(slot) {
                shape_weights[slot] += c_mu * negative * n / (mark.length + f64::EPSILON);
                weight_sum += negative;
            }
        }
        let mu_eff = effective_count(&mean_weights);
        let shift = weighted_sum(self.draws.steps(used, genes), &mean_weights, runtime)?;
        // The last large allocations come before the first change, so that a refusal leaves no half update.
        let spare = self.draws.spare(used + 1 - self.draws.marks.len(), genes);
        let mut partial_sums = self.shape.partial_sums(used + 1);
        let mut whitened_shift = shift.clone();
        for (mean, shift) in self.mean.iter_mut().zip(&shift) {
            *mean = (*mean + self.sigma * shift).clamp(-MAX_SCALE, MAX_SCALE);
        }

        self.shape.whiten(&mut whitened_shift);
        follow(&mut self.path_sigma, c_sigma, (c_sigma * (2.0 - c_sigma) * mu_eff).sqrt(), &whitened_shift);
        let path_ratio = squared_norm(&self.path_sigma) / n;
        let warm_up = 1.0 - (1.0 - c_sigma).powf(2.0 * (self.generation + 1) as f64);
        let h = if path_ratio / warm_up < 2.0 + 4.0 / (n + 1.0) { 1.0 } else { 0.0 };
        follow(&mut self.path_c, c_c, h * (c_c * (2.0 - c_c) * mu_eff).sqrt(), &shift);

        // The rank-one update is one more step in the product.
        spare.rchunks_exact_mut(genes).take(1).for_each(|last| last.copy_from_slice(&self.path_c));
        shape_weights[used] = c_1;
        let decay = 1.0 - c_1 * (1.0 - (1.0 - h) * c_c * (2.0 - c_c)) - c_mu * weight_sum;
        let steps = self.draws.steps(used + 1, genes);
        self.shape.update(
            decay.max(f64::EPSILON),
            c_1 + c_mu,
            steps,
            &shape_weights,
            &mut partial_sums,
            runtime,
        )?;
        self.sigma *= (c_sigma / d_sigma * (path_ratio - 1.0) / 2.0).min(1.0).exp();
        Ok(())
    }

    /// Keeps each gene's deviation between its floor and its ceiling, and all scales far from overflow.
    fn confine(&mut self) {
        let deviations = self.shape.deviations();
        let sigma = self.sigma;
        let mut spreads = Vec::zeros(deviations.len());
        let (is_confined, widest) = simd::vectorised(
            #[inline(always)]
            || {
                let narrowest = (MIN_ASPECT * sigma * largest(&deviations)).max(1.0 / MAX_SCALE);
                let limits = self.floors.iter().zip(self.domain.ceilings());
                let mut is_confined = true;
                for ((spread, deviation), (&floor, ceiling)) in
                    spreads.iter_mut().zip(deviations.iter()).zip(limits)
                {
                    *spread = (sigma * deviation).max(floor).min(ceiling).min(MAX_SCALE).max(narrowest);
                    is_confined &= *spread == sigma * deviation;
                }
                (is_confined, largest(&spreads))
            },
        );
        if is_confined && (1.0 / MAX_DRIFT..MAX_DRIFT).contains(&(widest / sigma)) {
            return;
        }
        self.sigma = widest;
        let mut scales = spreads;
        scales
            .iter_mut()
            .zip(deviations.iter())
            .for_each(|(scale, deviation)| *scale = *scale / widest / deviation);
        self.shape.stretch(&scales);
        self.path_c.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
    }
}

/// The least violation, then the least of each objective among the rows without one.
fn lowest(objectives: Rows, violations: &[f64]) -> Vec<f64> {
    let mut lowest = Vec::filled(f64::INFINITY, 1 + objectives.width());
    for (row, values) in objectives.iter().enumerate() {
        let violation = violations.get(row).map_or(0.0, |violation| violation.max(0.0));
        lowest[0] = lowest[0].min(violation);
        if violation == 0.0 {
            lowest[1..].iter_mut().zip(values).for_each(|(low, &value)| *low = low.min(value));
        }
    }
    lowest
}

/// path ← (1 − rate)·path + gain·shift.
fn follow(path: &mut [f64], rate: f64, gain: f64, shift: &[f64]) {
    path.iter_mut().zip(shift).for_each(|(entry, shift)| *entry = (1.0 - rate) * *entry + gain * shift);
}

/// Sums in groups that depend on the sizes alone, so that threads change nothing.
fn weighted_sum(steps: &[f64], weights: &[f64], runtime: &Runtime) -> Result<Vec<f64>> {
    let n = steps.len() / weights.len();
    let mut sums = Vec::zeros(n * weights.len().div_ceil(SUM_GROUP));
    let jobs = sums.chunks_exact_mut(n).zip(steps.chunks(SUM_GROUP * n).zip(weights.chunks(SUM_GROUP)));
    runtime.for_each(
        steps.len() / VALUES_PER_THREAD,
        jobs,
        || (),
        |(), (sum, (steps, weights))| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (step, &weight) in steps.chunks_exact(n).zip(weights).filter(|(_, w)| **w > 0.0) {
                        sum.iter_mut().zip(step).for_each(|(sum, value)| *sum += weight * value);
                    }
                },
            );
            Ok(())
        },
    )?;
    let (total, rest) = sums.split_at_mut(n);
    rest.chunks_exact(n).for_each(|sum| total.iter_mut().zip(sum).for_each(|(total, part)| *total += part));
    sums.truncate(n);
    Ok(sums)
}

/// The values are not negative, so their bits order as they do, and comparing integers vectorises.
#[inline(always)]
fn largest(values: &[f64]) -> f64 {
    f64::from_bits(values.iter().fold(0, |most, value| most.max(value.to_bits() as i64)) as u64)
}

/// Eight running sums let the compiler vectorise, and give one result on every instruction set.
#[inline(always)]
fn squared_norm(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for block in blocks {
        sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value * value);
    }
    sums.iter().sum::<f64>() + rest.iter().map(|value| value * value).sum::<f64>()
}
