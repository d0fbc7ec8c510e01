//! Walks over the tree of bounds: on one thread, on several, and by sample to forecast its size.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Bounds, Scratch, Sweep};
use crate::hypervolume::limits::{MAX_WORK, Work, require_little_work};
use crate::hypervolume::measure;
use crate::{Result, Runtime};

/// Bounds split at a time.
pub const BATCH: usize = 32;
/// Bounds split between two looks at Ctrl-C, and before a walk takes on threads.
const STRETCH: usize = 1 << 14;
/// A walk forecasts its size after this many stretches, when the forecast costs little beside them.
const STRETCHES_BEFORE_FORECAST: usize = 32;
/// The most stretches in one job. What a job leaves undone is shared out again.
const STRETCHES_PER_JOB: usize = 16;
/// About how many jobs a round of a threaded walk has. It is fixed, so that sums keep their order.
const JOBS: usize = 256;
/// Bounds per level of the tree that a forecast follows.
const BEAM: usize = 256;

impl Sweep {
    /// The sum over the boxes of their volume times `weights[taker]`.
    pub fn weighted_volume(&self, weights: &[f64], max_threads: usize, runtime: &Runtime) -> Result<f64> {
        let work_on = |stretches: usize, scratch: &mut Scratch, (bounds, sum): &mut (Bounds, f64)| {
            for _ in 0..stretches {
                self.walk_stretch(bounds, scratch, |takers, volumes| {
                    let weigh = |(&taker, volume): (&u32, &f64)| measure(volume * weights[taker as usize]);
                    *sum += takers.iter().zip(volumes).map(weigh).sum::<f64>();
                });
                if bounds.len() == 0 {
                    break;
                }
                runtime.check()?;
            }
            Ok(())
        };
        let mut start = (self.root(), 0.0);
        work_on(1, &mut Scratch::default(), &mut start)?;
        if start.0.len() == 0 {
            return Ok(start.1);
        }
        let (mut total, mut unfinished) = (start.1, vec![start.0]);
        for round in 0.. {
            let mut jobs = self.share_out(&unfinished);
            if jobs.is_empty() {
                break;
            }
            // The first round is short, so that a hopeless walk is refused soon.
            let stretches = if round == 0 { 1 } else { STRETCHES_PER_JOB };
            if round == 1 {
                self.require_small(runtime)?;
            }
            runtime.for_each(max_threads, jobs.iter_mut(), Scratch::default, |scratch, job| {
                work_on(stretches, scratch, job)
            })?;
            total += jobs.iter().map(|job| job.1).sum::<f64>();
            unfinished = jobs.into_iter().map(|job| job.0).collect();
        }
        Ok(total)
    }

    /// The volume that each point is the first to cover.
    pub fn gains(&self, runtime: &Runtime) -> Result<Vec<f64>> {
        let mut gains = vec![0.0; self.len];
        let (mut bounds, mut scratch) = (self.root(), Scratch::default());
        for stretch in 0.. {
            self.walk_stretch(&mut bounds, &mut scratch, |takers, volumes| {
                takers.iter().zip(volumes).for_each(|(&taker, volume)| gains[taker as usize] += volume);
            });
            if bounds.len() == 0 {
                break;
            }
            runtime.check()?;
            if stretch == STRETCHES_BEFORE_FORECAST {
                self.require_small(runtime)?;
            }
        }
        Ok(gains)
    }

    /// Gives `visit` the lower and upper edges, in the first `columns`, of each box that no point covers.
    pub fn for_each_leftover(
        &self,
        columns: usize,
        runtime: &Runtime,
        mut visit: impl FnMut(&[(f64, f64)]) -> Result<()>,
    ) -> Result<()> {
        let (mut bounds, mut scratch, mut edges) = (self.root(), Scratch::default(), Vec::new());
        while bounds.len() > 0 {
            let count = bounds.len().min(BATCH);
            for index in bounds.len() - count..bounds.len() {
                let (defining, taker) = bounds.get(index, self.width);
                if taker as usize == self.len {
                    edges.clear();
                    edges.extend((0..columns).map(|column| self.edges(defining, taker, column)));
                    visit(&edges)?;
                }
            }
            self.split(&mut bounds, count, &mut scratch, |_, _| ());
            runtime.check()?;
        }
        Ok(())
    }

    /// An estimate of the work of so many `walks`. It ends early once that is past the limit.
    ///
    /// It descends level by level with a random sample of the bounds, each of which stands for those left out.
    pub fn forecast(&self, walks: f64, runtime: &Runtime) -> Result<Work> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let (mut level, mut scratch) = (self.root(), Scratch::default());
        let per_bound = (self.width * self.width) as f64 / 2.0 + self.search.work_per_bound(self.width).0;
        let (mut work, mut weight) = (Work(0.0), walks * per_bound);
        while level.len() > 0 && work <= MAX_WORK {
            let count = level.len();
            work.0 += weight * count as f64;
            self.split(&mut level, count, &mut scratch, |_, _| ());
            if level.len() > BEAM {
                let step = level.len() as f64 / BEAM as f64;
                let draws =
                    (0..BEAM).map(|slot| ((slot as f64 + f64::from(random.random::<f32>())) * step) as usize);
                level = level.pick(draws, self.width);
                weight *= step;
            }
            runtime.check()?;
        }
        Ok(work)
    }

    fn require_small(&self, runtime: &Runtime) -> Result<()> {
        require_little_work(self.forecast(1.0, runtime)?)
    }

    /// Goes on depth first for about one stretch.
    fn walk_stretch(
        &self,
        bounds: &mut Bounds,
        scratch: &mut Scratch,
        mut inspect: impl FnMut(&[u32], &[f64]),
    ) {
        let mut done = 0;
        while done < STRETCH && bounds.len() > 0 {
            let count = bounds.len().min(BATCH);
            self.split(bounds, count, scratch, &mut inspect);
            done += count;
        }
    }

    /// Deals the bounds into jobs like cards, because the large subtrees lie at the bottom of a stack.
    fn share_out(&self, stacks: &[Bounds]) -> Vec<(Bounds, f64)> {
        let stacks = || stacks.iter().filter(|stack| stack.len() > 0);
        let hands = JOBS.div_ceil(stacks().count().max(1));
        let deal = |stack| deal(stack, hands, self.width);
        stacks().flat_map(deal).map(|hand| (hand, 0.0)).collect()
    }
}

fn deal(stack: &Bounds, hands: usize, width: usize) -> impl Iterator<Item = Bounds> {
    // A hand of a few bounds would leave the batches nearly empty.
    let hands = hands.min(stack.len().div_ceil(BATCH / 4));
    (0..hands).map(move |hand| stack.pick((hand..stack.len()).step_by(hands), width))
}
