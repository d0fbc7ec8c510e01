//! Walks over the tree of bounds: on one thread, on several, and by sample to forecast its size.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::split::{BATCH, Queue};
use super::tally::Tally;
use super::{Bounds, Piece, Sweep};
use crate::hypervolume::limits::{MAX_WORK, Work, require_little_work, too_much_work};
use crate::hypervolume::measure;
use crate::memory::Vec;
use crate::order::sorted_by_key;
use crate::{Result, Runtime};

/// The work between two looks at Ctrl-C, and before a walk takes on threads.
const STRETCH: Work = Work(4e5);
/// The most stretches in one job. What a job leaves undone is shared out again.
const STRETCHES_PER_JOB: usize = 16;
/// About how many jobs a round of a threaded walk has. It is fixed, so that sums keep their order.
const JOBS: usize = 128;
/// The most bounds that a forecast follows at a time.
const BEAM: usize = 512;

impl Sweep {
    /// For each box, `credit` names one of the `accounts` and an amount to add to it.
    pub fn add_up(
        &self,
        accounts: &mut [f64],
        credit: impl Fn(Piece) -> (usize, f64) + Sync,
        runtime: &Runtime,
    ) -> Result<()> {
        let mut unfinished = [self.root()];
        let (mut queue, mut left) = (Queue::default(), self.most_bounds.unwrap_or(self.bounds_per_stretch()));
        while left > 0 && !unfinished[0].is_empty() {
            let visit = |piece| {
                let (account, amount) = credit(piece);
                accounts[account] += amount;
            };
            let split = self.walk(&mut unfinished[0], left.min(self.bounds_per_stretch()), &mut queue, visit);
            left = left.saturating_sub(split);
            runtime.check()?;
        }
        if self.most_bounds.is_some() && !unfinished[0].is_empty() {
            return Err(too_much_work());
        }
        let (mut jobs, mut round) = (self.share_out(&unfinished), 0);
        while !jobs.is_empty() {
            // The first round is short, so that a hopeless walk is refused soon.
            let stretches = if round == 0 { 1 } else { STRETCHES_PER_JOB };
            if round == 1 {
                require_little_work(self.forecast(1.0, runtime)?)?;
            }
            runtime.for_each(usize::MAX, jobs.iter_mut(), Queue::default, |queue, job| {
                // On the thread's own stack, it shares no cache line with the next job.
                let (mut bounds, mut tally) = (std::mem::take(&mut job.0), Tally::new());
                for _ in 0..stretches {
                    self.walk(&mut bounds, self.bounds_per_stretch(), queue, |piece| {
                        tally.add(credit(piece))
                    });
                    if bounds.is_empty() {
                        break;
                    }
                    runtime.check()?;
                }
                *job = (bounds, Some(tally));
                Ok(())
            })?;
            let (unfinished, tallies): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
            tallies.into_iter().flatten().for_each(|tally| tally.post(accounts));
            (jobs, round) = (self.share_out(&unfinished), round + 1);
        }
        Ok(())
    }

    /// The sum over the boxes of their volume times their taker's height.
    pub fn volume(&self, height: impl Fn(usize) -> f64 + Sync, runtime: &Runtime) -> Result<f64> {
        // With several sums, an addition seldom waits for the one before.
        let mut sums = [0.0; 8];
        let credit =
            |piece: Piece| (piece.taker as usize % 8, measure(piece.volume * height(piece.taker as usize)));
        self.add_up(&mut sums, credit, runtime)?;
        Ok(sums.iter().sum())
    }

    /// Gives `visit` the lower and upper edges, in the first `columns`, of each box that no point covers.
    pub fn for_each_leftover(
        &self,
        columns: usize,
        runtime: &Runtime,
        mut visit: impl FnMut(&[(f64, f64)]) -> Result<()>,
    ) -> Result<()> {
        let (mut bounds, mut queue, mut edges) = (self.root(), Queue::default(), Vec::new());
        while !bounds.is_empty() {
            let count = bounds.len().min(BATCH);
            let pieces = self.split(&mut bounds, count, true, &mut queue).iter().enumerate();
            let untaken = pieces.filter(|(_, piece)| piece.taker as usize == self.len);
            for index in untaken.map(|(index, _)| index).collect::<Vec<_>>() {
                let defining = queue.bounds.defining(index);
                edges.clear();
                edges.extend((0..columns).map(|column| self.edges(defining, column)));
                visit(&edges)?;
            }
            runtime.check()?;
        }
        Ok(())
    }

    /// An estimate of the work of so many `walks`. It ends early once that is past the limit.
    pub fn forecast(&self, walks: f64, runtime: &Runtime) -> Result<Work> {
        let per_bound = walks * self.work_per_bound().0;
        Ok(Work(per_bound * self.count_bounds(MAX_WORK.0 / per_bound, runtime)?))
    }

    /// An estimate of the number of bounds, which ends early once that is past `most`.
    ///
    /// It follows a random sample of the bounds, each of which stands for those left out, in the order of
    /// their takers. Bounds that are alive at one time have subtrees of like size, which keeps it steady.
    pub fn count_bounds(&self, most: f64, runtime: &Runtime) -> Result<f64> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
        let (mut alive, mut queue) = (self.root(), Queue::default());
        let (mut bounds, mut weight) = (0.0, 1.0);
        while !alive.is_empty() && bounds <= most {
            let count = alive.len().div_ceil(2);
            bounds += weight * self.split(&mut alive, count, false, &mut queue).len() as f64;
            let order = sorted_by_key(alive.len(), |index| index, |&index| u64::from(!alive.taker(index)));
            let step = alive.len().div_ceil(BEAM).max(1);
            alive = alive.pick(order.into_iter().skip(random.random_range(0..step)).step_by(step));
            weight *= step as f64;
            runtime.check()?;
        }
        Ok(bounds)
    }

    fn work_per_bound(&self) -> Work {
        Work((self.width * self.width) as f64 / 2.0 + self.search.work_per_bound(self.width).0)
    }

    fn bounds_per_stretch(&self) -> usize {
        1 + (STRETCH.0 / self.work_per_bound().0) as usize
    }

    /// Goes on depth first for about `most` bounds, and returns how many it has split.
    fn walk(
        &self,
        bounds: &mut Bounds,
        most: usize,
        queue: &mut Queue,
        mut visit: impl FnMut(Piece),
    ) -> usize {
        let mut done = 0;
        while done < most && !bounds.is_empty() {
            let pieces = self.split(bounds, bounds.len().min(BATCH), true, queue);
            pieces.iter().copied().for_each(&mut visit);
            done += pieces.len();
        }
        done
    }

    /// Deals the bounds into jobs like cards, because the large subtrees lie at the bottom of a stack.
    fn share_out(&self, stacks: &[Bounds]) -> Vec<(Bounds, Option<Tally>)> {
        let stacks = || stacks.iter().filter(|stack| !stack.is_empty());
        let hands = (JOBS / stacks().count().max(1)).max(1);
        stacks().flat_map(|stack| deal(stack, hands)).map(|hand| (hand, None)).collect()
    }
}

fn deal(stack: &Bounds, hands: usize) -> impl Iterator<Item = Bounds> {
    // A hand of a few bounds would leave the batches nearly empty.
    let hands = hands.min(stack.len().div_ceil(BATCH / 4));
    (0..hands).map(move |hand| stack.pick((hand..stack.len()).step_by(hands)))
}
