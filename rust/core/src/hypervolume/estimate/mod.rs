//! An unbiased estimate of the hypervolume, by randomised quasi-Monte Carlo along rays.
//!
//! A ray's target lies on one of `m` faces, each of which stands for the same volume. Every face gets a few
//! independent shifts of one Sobol sequence, and their spread gives the standard error.

mod rays;
mod reach;
mod sobol;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use self::rays::{Aim, Boxes};
use self::sobol::{LANES, Sobol};
use super::limits::require_few_rays;
use super::{box_volume, candidates, check};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// The least degrees of freedom of the standard error. Each shift more makes the sequences shorter.
const MIN_FREEDOM: usize = 24;
/// Each thread gets at least so many products of a ray and an edge.
const PRODUCTS_PER_THREAD: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub standard_error: f64,
}

/// Estimates the hypervolume from at least `samples` rays, in O(`samples` n m).
pub fn estimate(
    points: Rows,
    reference: &[f64],
    samples: usize,
    seed: u64,
    runtime: &Runtime,
) -> Result<Estimate> {
    check(points, reference)?;
    let (rows, width) = (candidates::covering(points, reference, runtime)?, points.width());
    let edges = candidates::edges(points, &rows, reference);
    if rows.len() <= 1 || width == 1 || edges.contains(&f64::INFINITY) {
        let value =
            rows.iter().map(|&row| box_volume(points.row(row as usize), reference)).fold(0.0, f64::max);
        return Ok(Estimate { value, standard_error: 0.0 });
    }
    // A sequence is most even at a power of two, so the number of shifts takes up the rest.
    let min_shifts = 1 + MIN_FREEDOM.div_ceil(width);
    let blocks = 1 << (samples / (width * min_shifts * LANES)).max(1).ilog2();
    let shifts = samples.div_ceil(width * blocks * LANES).max(min_shifts);
    let products = (width * shifts * blocks * LANES).saturating_mul(edges.len());
    require_few_rays(products)?;

    let boxes = Boxes::new(Rows::new(&edges, width));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let sobol = Sobol::new(width, &mut random);
    let run = |aim, face, blocks, seed| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let shift: Vec<u32> = (0..width).map(|_| random.random()).collect();
        boxes.share(aim, face, &sobol, &shift, blocks, runtime)
    };
    // The pilot's rays are not used again, so the choice that it makes adds no bias.
    let pilot = (0..width).map(|face| run(Aim::Boxes, face, 1, random.random())).sum::<Result<f64>>()?;
    let fill = pilot / width as f64 * (boxes.log_whole(Aim::Boxes) - boxes.log_whole(Aim::Hull)).exp();
    let aim = if fill >= min_hull_fill(width) { Aim::Hull } else { Aim::Boxes };

    let mut shares = Vec::zeros(width * shifts);
    let seeds: Vec<u64> = shares.iter().map(|_| random.random()).collect();
    runtime.for_each(
        products / PRODUCTS_PER_THREAD,
        shares.iter_mut().enumerate(),
        || (),
        |_, (job, share)| {
            *share = run(aim, job / shifts, blocks, seeds[job])?;
            Ok(())
        },
    )?;
    let (share, variance) = mean_and_its_variance(&shares, shifts);
    // A reach has single precision, and its power multiplies the error by the number of columns.
    let rounding = share * width as f64 * f64::from(f32::EPSILON);
    let scaled = |share: f64| (share.ln() + boxes.log_whole(aim)).exp();
    Ok(Estimate { value: scaled(share), standard_error: scaled(variance.sqrt().hypot(rounding)) })
}

/// Rays aim at the hull if the boxes fill this share of it. In few columns, even samples make up for more.
fn min_hull_fill(width: usize) -> f64 {
    (width.pow(2) as f64 / 800.0).min(0.3)
}

/// `shares` has so many independent `shifts` for each face in turn.
fn mean_and_its_variance(shares: &[f64], shifts: usize) -> (f64, f64) {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let squares = shares.chunks(shifts).map(|face| {
        let centre = mean(face);
        face.iter().map(|share| (share - centre).powi(2)).sum::<f64>()
    });
    let freedom = shares.len() - shares.len() / shifts;
    (mean(shares), squares.sum::<f64>() / (freedom * shares.len()) as f64)
}
