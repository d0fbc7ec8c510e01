//! The inner loop: a bound loses a box to its taker and leaves children, which look up their own takers.

use pulp::{Simd, WithSimd};

use super::bounds::{Bound, Bounds};
use super::{Piece, Scope, Sweep};
use crate::hypervolume::measure;
use crate::memory::Vec;
use crate::simd::arch;

/// Bounds that are split at a time.
pub const BATCH: usize = 32;
/// A queue has room for the children of a batch, and for so many more bounds.
const SPARE_ROOM: usize = 64;

/// Bounds are split first in, first out, for as long as there is room for their children. On a curve, where
/// a generation has few bounds, one call thus does many generations.
#[derive(Default)]
pub struct Queue {
    pub bounds: Bounds,
    /// The box that each bound has lost.
    pieces: Vec<Piece>,
}

impl Sweep {
    /// Replaces the last `count` bounds with their children or, if `goes_on`, with later descendants.
    ///
    /// It returns the box that each of the queue's leading bounds has lost.
    pub(super) fn split<'a>(
        &self,
        bounds: &mut Bounds,
        count: usize,
        goes_on: bool,
        queue: &'a mut Queue,
    ) -> &'a [Piece] {
        bounds.pop_into(count, &mut queue.bounds, count.max(BATCH) * (self.width + 2) + SPARE_ROOM);
        queue.pieces.resize(queue.bounds.len(), Piece::default());
        macro_rules! for_widths {
            ($($width:literal)*) => {
                match self.width {
                    $($width => arch().dispatch(Split::<$width> { sweep: self, queue, count, goes_on }),)*
                    _ => unreachable!("the width is one of WIDTHS"),
                }
            };
        }
        let (split, queued) = for_widths!(2 3 4 5 6 7 8 9 12 16 32 64);
        bounds.push_from(&queue.bounds, split..queued);
        &queue.pieces[..split]
    }

    /// Writes the box that each of `parents` loses, and their children. It returns the number of those.
    #[inline(always)]
    fn spawn<const W: usize>(
        &self,
        parents: &[Bound<W>],
        pieces: &mut [Piece],
        children: &mut [Bound<W>],
    ) -> usize {
        let (rows, nobody) = (self.rows.as_chunks::<W>().0, self.len as u32);
        let (keeps_copies, mut born) = (self.scope == Scope::CoveredTwice, 0);
        for (parent, piece) in parents.iter().zip(pieces) {
            let Bound { taker, owner, .. } = *parent;
            let (point, floor) = (&rows[taker as usize], &rows[owner as usize]);
            let corners: [&[f64; W]; W] = std::array::from_fn(|k| &rows[parent.defining[k] as usize]);
            let (own, mut count, mut product) = (&mut children[born..][..=W], 0, 1.0);
            for j in 0..W {
                let highest = |a: f64, corner: &&[f64; W]| if a > corner[j] { a } else { corner[j] };
                let lower = corners[..j].iter().fold(point[j], highest);
                product *= corners[j][j] - highest(lower, &floor);
                // The bound that has the taker in place `j` is new if it is under no other bound.
                // The taker is the later point, so a tie counts as its being higher.
                let is_new = corners[j + 1..].iter().fold(lower, highest) <= point[j];
                own[count] = *parent;
                own[count].defining[j] = taker;
                count += usize::from(is_new & (point[j] > floor[j]));
            }
            *piece = Piece { volume: measure(product), taker, owner };
            if keeps_copies {
                own[count] = Bound { owner: taker, ..*parent };
                count += usize::from(owner == nobody);
            }
            born += count;
        }
        born
    }

    /// Moves the bounds that the scope visits to the front, and returns their number.
    #[inline(always)]
    fn keep_in_scope<const W: usize>(&self, bounds: &mut [Bound<W>]) -> usize {
        if self.scope == Scope::Whole {
            return bounds.len();
        }
        let (nobody, mut kept) = (self.len as u32, 0);
        for index in 0..bounds.len() {
            let bound = bounds[index];
            bounds[kept] = bound;
            kept += usize::from((bound.taker != nobody) | (bound.owner != nobody));
        }
        kept
    }
}

struct Split<'a, const W: usize> {
    sweep: &'a Sweep,
    queue: &'a mut Queue,
    count: usize,
    goes_on: bool,
}

impl<const W: usize> WithSimd for Split<'_, W> {
    /// How many bounds were split, and how many the queue has held.
    type Output = (usize, usize);

    /// Each step is a short loop over a whole generation, so that the bounds overlap in the processor.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { sweep, queue, count, goes_on } = self;
        let bounds = queue.bounds.typed::<W>();
        let (mut head, mut tail) = (0, count);
        loop {
            let (parents, children) = bounds.split_at_mut(tail);
            let born = sweep.spawn(&parents[head..], &mut queue.pieces[head..], children);
            sweep.search.find_takers(simd, sweep.len, &mut children[..born]);
            let kept = sweep.keep_in_scope(&mut children[..born]);
            (head, tail) = (tail, tail + kept);
            if !goes_on || kept == 0 || tail + kept * (W + 1) > bounds.len() {
                return (head, tail);
            }
        }
    }
}
