//! Volumes of few points in many columns, by splitting around the largest box.
//!
//! Seen from the reference, each point is a box with one corner at the origin. What lies outside the
//! largest, the *pivot*, falls into one part per column: beyond the pivot in that column, and within it in
//! the columns before. Each part is a smaller problem of the same kind, down to a few boxes, which go by
//! inclusion and exclusion. This is the scheme of QHV-II (Jaszkiewicz, 2018). Its time is exponential at worst.

mod leaf;
mod split;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub use self::leaf::{Leaf, MAX_BOXES as MAX_LEAF_BOXES, lesser};
use self::split::Split;
pub use self::split::volume as box_volume;
use super::greatest_corner;
use super::limits::{Work, require_little_work, too_much_work};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// From so many columns, this is faster than a sweep.
pub const MIN_WIDTH: usize = 7;
/// Each level of the recursion holds a copy of many of the boxes.
pub const MAX_BOXES: usize = 1 << 16;
/// It guards the stack. Real problems are a few dozen levels deep.
const MAX_DEPTH: usize = 1 << 10;
/// The largest parts are split ahead into so many jobs, if their edges are no more than `MAX_JOB_QUADS`.
const JOBS: usize = 128;
const MAX_JOB_QUADS: usize = 1 << 22;
/// A part of at most so many boxes is not worth a job, and needs no forecast.
pub const MAX_QUICK_BOXES: usize = 24;
/// Edges split between two looks at Ctrl-C.
const QUADS_PER_CHECK: usize = 1 << 12;
/// The random descents of a forecast.
const DESCENTS: usize = 2;
/// A frame's free volume is found by subtraction only if it is this share of the frame, or more.
const MIN_SUBTRACTED_SHARE: f64 = 1.0 / 128.0;

/// Four edges. A box is a row of these, padded with unit edges.
pub type Quad = [f64; 4];

/// The volume of the union of boxes, whose `edges` are finite and above 0.
pub fn union_volume(edges: Rows, runtime: &Runtime) -> Result<f64> {
    let (width, quads) = (edges.width(), edges.width().div_ceil(4));
    let hull = greatest_corner(edges);
    let (mut jobs, mut share, mut split) = (Vec::from([in_units_of(&hull, edges)]), 0.0, Split::default());
    let is_quick = |job: &Vec<Quad>| job.len() <= MAX_QUICK_BOXES * quads;
    while jobs.len() < JOBS
        && jobs.first().is_some_and(|largest| !is_quick(largest))
        && jobs.iter().map(Vec::len).sum::<usize>() + width * jobs[0].len() <= MAX_JOB_QUADS
    {
        let boxes = jobs.remove(0);
        share += split.start(&boxes, width, false);
        jobs.extend(std::iter::from_fn(|| split.next_part(&boxes).map(Vec::from)));
        jobs.sort_by_key(|job| std::cmp::Reverse(job.len()));
    }
    let mut work = Work(0.0);
    for (seed, job) in (0..).zip(&jobs).filter(|(_, job)| !is_quick(job)) {
        work.0 += forecast(job, width, false, seed, runtime)?.0;
        require_little_work(work)?;
    }

    let mut shares = Vec::zeros(jobs.len());
    let max_threads = (work.0 / Work::PER_THREAD.0) as usize;
    runtime.for_each(
        max_threads,
        jobs.iter().zip(&mut shares),
        Solver::default,
        |solver, (boxes, share)| {
            *share = solver.covered(boxes, width, runtime)?;
            Ok(())
        },
    )?;
    Ok(scaled(share + shares.iter().sum::<f64>(), &hull))
}

/// Memory that one problem leaves to the next.
#[derive(Default)]
pub struct Solver {
    /// The splits of deeper levels.
    spare: Vec<Split>,
    depth: usize,
    leaf: Leaf,
    quads_since_check: usize,
}

impl Solver {
    /// The volume of the first box, the *frame*, that the others leave free. They all lie within it.
    pub fn free_volume(&mut self, edges: Rows, runtime: &Runtime) -> Result<f64> {
        let frame = edges.row(0);
        Ok(scaled(self.free(&in_units_of(frame, edges), edges.width(), runtime)?, frame))
    }

    /// The volume of the union of `boxes`.
    pub fn covered(&mut self, boxes: &[Quad], width: usize, runtime: &Runtime) -> Result<f64> {
        if boxes.len() <= leaf::MAX_BOXES * width.div_ceil(4) {
            return Ok(self.leaf.volume(boxes, width));
        }
        let mut split = self.take_split(boxes, runtime)?;
        let mut volume = split.start(boxes, width, false);
        while let Some(part) = split.next_part(boxes) {
            volume += self.covered(part, width, runtime)?;
        }
        self.return_split(split);
        Ok(volume)
    }

    /// The frame goes into every part as any box does, and there it is the frame again.
    fn free(&mut self, boxes: &[Quad], width: usize, runtime: &Runtime) -> Result<f64> {
        let (frame, others) = boxes.split_at(width.div_ceil(4));
        if others.len() <= leaf::MAX_BOXES * frame.len() {
            let whole = split::volume(frame);
            let free = if others.is_empty() { whole } else { whole - self.leaf.volume(others, width) };
            if free >= whole * MIN_SUBTRACTED_SHARE {
                return Ok(free);
            }
        }
        let (mut split, mut volume) = (self.take_split(boxes, runtime)?, 0.0);
        split.start(boxes, width, true);
        while let Some(part) = split.next_part(boxes) {
            volume += self.free(part, width, runtime)?;
        }
        self.return_split(split);
        Ok(volume)
    }

    fn take_split(&mut self, boxes: &[Quad], runtime: &Runtime) -> Result<Split> {
        self.quads_since_check += boxes.len();
        if self.quads_since_check >= QUADS_PER_CHECK {
            self.quads_since_check = 0;
            runtime.check()?;
        }
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(too_much_work());
        }
        Ok(self.spare.pop().unwrap_or_default())
    }

    fn return_split(&mut self, split: Split) {
        self.depth -= 1;
        self.spare.push(split);
    }
}

/// An estimate of the work of [`Solver::free_volume`].
pub fn forecast_free_volume(edges: Rows, seed: u64, runtime: &Runtime) -> Result<Work> {
    forecast(&in_units_of(edges.row(0), edges), edges.width(), true, seed, runtime)
}

/// Knuth's estimate of a tree's work: a random descent, in which each part stands for those passed over.
pub fn forecast(boxes: &[Quad], width: usize, is_framed: bool, seed: u64, runtime: &Runtime) -> Result<Work> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (quads, mut split, mut work) = (width.div_ceil(4), Split::default(), 0.0);
    let count = |boxes: &[Quad]| (boxes.len() / quads).saturating_sub(usize::from(is_framed));
    // Drawing parts by about their work keeps the estimate steady.
    let odds = |part: &[Quad]| (count(part).max(1) as f64).powi(4);
    for _ in 0..DESCENTS {
        let (mut boxes, mut weight) = (Vec::from(boxes), 1.0 / DESCENTS as f64);
        while count(&boxes) > leaf::MAX_BOXES {
            runtime.check()?;
            work += weight * (boxes.len() * width) as f64;
            split.start(&boxes, width, is_framed);
            let (mut drawn, mut total) = (Vec::new(), 0.0);
            while let Some(part) = split.next_part(&boxes) {
                total += odds(part);
                if random.random::<f64>() * total < odds(part) {
                    drawn.assign(part);
                }
            }
            weight *= total / odds(&drawn);
            boxes = drawn;
        }
        work += weight * width as f64 * (4.0 + f64::from(1 << count(&boxes)) / 32.0);
    }
    Ok(Work(work))
}

/// The boxes with no edge above 1, so that no product overflows.
fn in_units_of(units: &[f64], edges: Rows) -> Vec<Quad> {
    let quads = units.len().div_ceil(4);
    let mut boxes = Vec::filled([1.0; 4], edges.len() * quads);
    for (padded, row) in boxes.chunks_exact_mut(quads).zip(edges.iter()) {
        for ((share, edge), unit) in padded.as_flattened_mut().iter_mut().zip(row).zip(units) {
            *share = edge / unit;
        }
    }
    boxes
}

fn scaled(share: f64, units: &[f64]) -> f64 {
    units.iter().fold(share, |volume, unit| volume * unit)
}
