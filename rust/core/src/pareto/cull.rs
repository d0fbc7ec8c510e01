//! A cheap first pass that drops most dominated rows, by comparing all rows with a few strong ones.

use super::{bitsets, dominates};
use crate::Rows;
use crate::memory::Vec;
use crate::order::{key, value};

/// A pivot is the best of at most this many rows, or of one row in `CANDIDATE_STRIDE` if that is more.
const MIN_CANDIDATES: usize = 64;
const CANDIDATE_STRIDE: usize = 16;
/// A pivot is tried on so many rows before it meets them all.
const MIN_TRIAL_ROWS: usize = 48;
const MAX_TRIAL_ROWS: usize = 1024;
/// A pass must drop one row in this many: fewer where the survivors would go to the dearer algorithm.
const SWEEP_PASSES: usize = 8;
const CELL_PASSES: usize = 32;
/// Rows are compared in blocks, and their verdicts read a word at a time.
const BLOCK: usize = 256;
/// Rows up to this wide are shuffled into vectors; wider ones would be gathered, which is slower.
const MAX_INTERLEAVED: usize = 8;
/// Fewer rows are not worth a first pivot, or another.
const MIN_ROWS: usize = 160;
const MIN_REMAINING_ROWS: usize = 64;
/// The columns' scales are read from so many rows.
const MIN_SCALE_ROWS: usize = 8;
const MAX_SCALE_ROWS: usize = 128;

/// The rows that survive the pivots, ascending: every row that [`nondominated`](super::nondominated) keeps,
/// and some others. It costs next to nothing where few rows are dominated.
pub fn cull(points: Rows, weak: bool) -> Vec<u32> {
    survivors(points, weak).unwrap_or_else(|| (0..points.len() as u32).collect())
}

/// As [`cull`], but `None` if no pivot is worth its pass. Rows with NaN survive.
#[inline]
pub(super) fn survivors(points: Rows, weak: bool) -> Option<Vec<u32>> {
    if points.len() < MIN_ROWS {
        return None;
    }
    // With the width known at compile time, a row's comparison is a few instructions and no loop.
    macro_rules! by_width {
        ($($width:literal)*) => {
            match points.width() {
                $($width => cull_rows::<$width>(points, weak),)*
                _ => cull_rows::<0>(points, weak),
            }
        };
    }
    by_width!(2 3 4 5 6 7 8 9 10)
}

/// `WIDTH` is the number of columns, or 0 for any.
fn cull_rows<const WIDTH: usize>(points: Rows, weak: bool) -> Option<Vec<u32>> {
    crate::simd::vectorised(
        #[inline(always)]
        || {
            let width = if WIDTH == 0 { points.width() } else { WIDTH };
            let row = |index: u32| &points.values()[index as usize * width..][..width];
            let scales = column_scales(points);
            let scales = &scales[..width];
            let pivot = choose_pivot(points.len(), |index| row(index as u32), scales, weak)?;
            let mut kept = match (1..=MAX_INTERLEAVED).contains(&WIDTH) {
                true if weak => first_pass(points.values(), pivot, true),
                true => first_pass(points.values(), pivot, false),
                false => pass((0..points.len() as u32).collect(), row, pivot, weak),
            };
            while kept.len() >= MIN_REMAINING_ROWS
                && let Some(pivot) = choose_pivot(kept.len(), |index| row(kept[index]), scales, weak)
            {
                kept = pass(kept, row, pivot, weak);
            }
            Some(kept)
        },
    )
}

/// Those of `kept` that the pivot does not dominate.
#[inline(always)]
fn pass<'a>(mut kept: Vec<u32>, row: impl Fn(u32) -> &'a [f64], pivot: &[f64], weak: bool) -> Vec<u32> {
    let mut len = 0;
    for position in 0..kept.len() {
        let index = kept[position];
        kept[len] = index;
        len += usize::from(!dominates(pivot, row(index), weak));
    }
    kept.truncate(len);
    kept
}

/// As [`pass`] over all rows, a vector of them at a time. Survivors are usually few.
#[inline(always)]
fn first_pass(values: &[f64], pivot: &[f64], weak: bool) -> Vec<u32> {
    let width = pivot.len();
    let mut kept = Vec::new();
    for (first, block) in (0..).step_by(BLOCK).zip(values.chunks(BLOCK * width)) {
        let mut survives = [0u8; BLOCK];
        for (survives, point) in survives.iter_mut().zip(block.chunks_exact(width)) {
            *survives = u8::from(!dominates(pivot, point, weak));
        }
        let (mut rows, mut len) = ([0; BLOCK], 0);
        for (word, flags) in survives.as_chunks::<8>().0.iter().enumerate() {
            if *flags != [0; 8] {
                for (offset, &flag) in flags.iter().enumerate() {
                    rows[len % BLOCK] = (first + 8 * word + offset) as u32;
                    len += usize::from(flag);
                }
            }
        }
        kept.extend_from_slice(&rows[..len]);
    }
    kept
}

/// A column's median, and one over its spread, so that no column's units decide the pivot.
#[derive(Clone, Copy)]
struct Scale {
    median: f64,
    weight: f64,
}

impl Scale {
    /// Far below the median there are no more rows to dominate, so the score levels off there.
    #[inline(always)]
    fn score(self, value: f64) -> f64 {
        let spreads = (value - self.median) * self.weight;
        spreads / (1.0 - if spreads < 0.0 { spreads } else { 0.0 })
    }
}

/// The spread is from the lower quartile up: a heavy tail says nothing about the bulk of the rows.
fn column_scales(points: Rows) -> Vec<Scale> {
    let len = points.len();
    let count = (len / MAX_SCALE_ROWS).clamp(MIN_SCALE_ROWS, MAX_SCALE_ROWS);
    let mut sample = Vec::with_capacity(count);
    let scale = |column: usize| {
        sample.clear();
        sample.extend(spread_over(len, count).map(|index| key(points.row(index)[column])));
        sample.sort_unstable();
        let (quartile, upper) = (value(sample[(sample.len() - 1) / 4]), &sample[sample.len() / 2..]);
        let spread = upper.iter().map(|&high| value(high) - quartile).find(|spread| spread.is_normal());
        let median = Some(value(upper[0])).filter(|median| median.is_finite()).unwrap_or(0.0);
        Scale { median, weight: spread.map_or(1.0, f64::recip) }
    };
    (0..points.width()).map(scale).collect()
}

/// The candidate with the least sum of scores, if it dominates enough of a trial to pay for a pass.
#[inline(always)]
fn choose_pivot<'a>(
    len: usize,
    row: impl Fn(usize) -> &'a [f64],
    scales: &[Scale],
    weak: bool,
) -> Option<&'a [f64]> {
    let (mut pivot, mut least) = (row(0), f64::INFINITY);
    for index in spread_over(len, MIN_CANDIDATES.max(len / CANDIDATE_STRIDE)) {
        let sum: f64 = row(index).iter().zip(scales).map(|(&value, scale)| scale.score(value)).sum();
        if sum < least {
            (pivot, least) = (row(index), sum);
        }
    }
    let (mut tried, mut dominated) = (0, 0);
    for index in spread_over(len, (len / CANDIDATE_STRIDE).clamp(MIN_TRIAL_ROWS, MAX_TRIAL_ROWS)) {
        tried += 1;
        dominated += usize::from(dominates(pivot, row(index), weak));
    }
    let passes = if pivot.len() > 3 && len > bitsets::MAX_ROWS { CELL_PASSES } else { SWEEP_PASSES };
    (dominated * passes >= tried).then_some(pivot)
}

/// At most `count` indices, evenly spaced over `0..len`.
#[inline(always)]
fn spread_over(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..len).step_by(len.div_ceil(count))
}
