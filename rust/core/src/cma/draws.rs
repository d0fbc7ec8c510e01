//! Drawing points, and finding the steps behind the points that come back.

use std::collections::HashMap;

use super::full::WORK_PER_THREAD;
use super::{Cma, VALUES_PER_THREAD, normals, squared_norm};
use crate::memory::{Vec, or_unwind};
use crate::{Result, Rows, Runtime, simd};

/// Each block of points has a random stream of its own, so that any thread may draw it.
const BLOCK: usize = 128;
/// With no matrix product to feed, a block of wide points is cut to about so many values, to stay in the cache.
const DIAGONAL_BLOCK_VALUES: usize = 2048;
/// A normal draw costs about as much as this many multiply-adds.
const WORK_PER_DRAW: usize = 30;
/// Asking on and on without telling forgets the draws beyond this many generations' worth. Small generations
/// keep more: up to this many draws, or values.
const KEPT_GENERATIONS: usize = 4;
const KEPT_DRAWS: usize = 4096;
const KEPT_VALUES: usize = 1 << 24;
/// Keeps the squared length of any told step finite.
const MAX_STEP: f64 = 1e40;

/// What was drawn since the last update: one step y, with x = m + σy before the fold, per slot.
#[derive(Clone, Debug, Default)]
pub struct Draws {
    /// Longer than the slots in use need, so that a generation does not have to clear it.
    buffer: Vec<f64>,
    pub marks: Vec<Mark>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Mark {
    pub fingerprint: u64,
    /// The step's squared Mahalanobis length.
    pub length: f64,
}

impl Draws {
    /// The steps of the first `slots` slots.
    pub fn steps(&self, slots: usize, genes: usize) -> &[f64] {
        &self.buffer[..slots * genes]
    }

    /// Room for `count` steps after the drawn ones.
    pub fn spare(&mut self, count: usize, genes: usize) -> &mut [f64] {
        let (start, end) = (self.marks.len() * genes, (self.marks.len() + count) * genes);
        self.buffer.resize(self.buffer.len().max(end), 0.0);
        &mut self.buffer[start..end]
    }
}

impl Cma {
    /// The number of points in a block.
    fn block(&self) -> usize {
        if self.is_diagonal() { (DIAGONAL_BLOCK_VALUES / self.mean.len()).clamp(1, BLOCK) } else { BLOCK }
    }

    /// Fills `points` with rows drawn from the present distribution.
    pub fn ask(&mut self, points: &mut [f64], runtime: &Runtime) -> Result<()> {
        let (n, width) = (self.mean.len(), self.domain.coordinates());
        if self.draws.marks.len()
            >= KEPT_DRAWS.min(KEPT_VALUES / n).max(KEPT_GENERATIONS * self.rates.population())
        {
            self.draws.marks.clear();
        }
        let count = points.len() / width;
        let block = self.block();
        let mut marks = Vec::filled(Mark::default(), count);
        let blocks = points.chunks_mut(block * width).zip(marks.chunks_mut(block));
        let jobs = blocks.zip(self.draws.spare(count, n).chunks_mut(block * n)).zip(self.stream..);
        let threads = count * n * (self.shape.work_per_value() + WORK_PER_DRAW) / WORK_PER_THREAD;
        runtime.for_each(threads, jobs, Vec::new, |normals, (((points, marks), steps), stream)| {
            normals.resize(steps.len(), 0.0);
            normals::fill(normals, stream);
            self.shape.colour(normals, steps);
            let rows = points.chunks_exact_mut(width).zip(steps.chunks_exact(n).zip(normals.chunks_exact(n)));
            simd::vectorised(
                #[inline(always)]
                || {
                    for (mark, (point, (step, normal))) in marks.iter_mut().zip(rows) {
                        self.domain.express(&self.mean, self.sigma, step, point);
                        *mark = Mark { fingerprint: fingerprint(point), length: squared_norm(normal) };
                    }
                },
            );
            Ok(())
        })?;
        self.draws.marks.extend(marks);
        self.stream += count.div_ceil(block) as u64;
        Ok(())
    }

    /// The slot of each point's step, and the number of slots in use.
    ///
    /// A point that was not drawn since the last update gets a spare slot. Its step is clipped to a
    /// length that a draw might have (Hansen, "Injecting external solutions into CMA-ES", 2011).
    pub(super) fn find_steps(&mut self, points: Rows, runtime: &Runtime) -> Result<(Vec<usize>, usize)> {
        let (n, marks) = (self.mean.len(), &self.draws.marks);
        let mut fingerprints = Vec::zeros(points.len());
        let block = self.block();
        let jobs = fingerprints.chunks_mut(8 * block).zip(points.values().chunks(8 * block * points.width()));
        let threads = points.values().len() / VALUES_PER_THREAD;
        runtime.for_each(
            threads,
            jobs,
            || (),
            |(), (fingerprints, values)| {
                let rows = values.chunks_exact(points.width());
                simd::vectorised(
                    #[inline(always)]
                    || {
                        for (print, point) in fingerprints.iter_mut().zip(rows) {
                            *print = fingerprint(point);
                        }
                    },
                );
                Ok(())
            },
        )?;

        let mut index: Option<HashMap<u64, usize>> = None;
        let mut strangers = Vec::new();
        let mut slots = Vec::with_capacity(points.len());
        for (row, &print) in fingerprints.iter().enumerate() {
            let slot = if marks.get(row).is_some_and(|mark| mark.fingerprint == print) {
                Some(row)
            } else {
                index.get_or_insert_with(|| slots_by_fingerprint(marks)).get(&print).copied()
            };
            slots.push(slot.unwrap_or_else(|| {
                strangers.push(row);
                marks.len() + strangers.len() - 1
            }));
        }
        let used = marks.len() + strangers.len();
        if strangers.is_empty() {
            return Ok((slots, used));
        }

        points.require_finite("x")?;
        let max_length = (n as f64).sqrt() + 2.0 * n as f64 / (n as f64 + 2.0);
        let jobs = self.draws.spare(strangers.len(), n).chunks_mut(block * n).zip(strangers.chunks(block));
        let threads = strangers.len() * n * (self.shape.work_per_value() + WORK_PER_DRAW) / WORK_PER_THREAD;
        runtime.for_each(threads, jobs, Vec::new, |whitened, (steps, rows)| {
            for (step, &row) in steps.chunks_exact_mut(n).zip(rows) {
                let genes = self.domain.genes(points.row(row), &self.mean);
                for ((step, gene), mean) in step.iter_mut().zip(genes).zip(&self.mean) {
                    *step = ((gene - mean) / self.sigma).clamp(-MAX_STEP, MAX_STEP);
                }
            }
            whitened.clear();
            whitened.extend_from_slice(steps);
            self.shape.whiten(whitened);
            for (step, whitened) in steps.chunks_exact_mut(n).zip(whitened.chunks_exact(n)) {
                let scale = (max_length / squared_norm(whitened).sqrt()).min(1.0);
                step.iter_mut().for_each(|value| *value *= scale);
            }
            Ok(())
        })?;
        Ok((slots, used))
    }
}

fn slots_by_fingerprint(marks: &[Mark]) -> HashMap<u64, usize> {
    let mut slots = HashMap::new();
    or_unwind(slots.try_reserve(marks.len()));
    slots.extend(marks.iter().map(|mark| mark.fingerprint).zip(0..));
    slots
}

/// A 64-bit hash of a point, as a sum of 32-bit products so that it vectorises.
#[inline(always)]
pub fn fingerprint(point: &[f64]) -> u64 {
    const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
    let (mut sum, mut salt) = (0_u64, 0_u64);
    for value in point {
        salt = salt.wrapping_add(MIX);
        let salted = value.to_bits() ^ salt;
        sum = sum.wrapping_add((salted & 0xffff_ffff) * (salted >> 32)).wrapping_add(salted);
    }
    sum
}
