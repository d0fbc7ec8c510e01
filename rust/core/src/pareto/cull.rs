//! A cheap first pass that drops most dominated rows, by comparing all rows with a few strong ones.

use crate::Rows;

/// A pivot is the best of at most this many rows, or of one row in `CANDIDATE_STRIDE` if that is more.
const MIN_CANDIDATES: usize = 512;
const CANDIDATE_STRIDE: usize = 16;
/// A pivot is tried on this many rows before it meets them all.
const TRIAL_ROWS: usize = 64;
/// Fewer rows are not worth another pivot.
const MIN_ROWS: usize = 24;
/// The columns' scales are read from this many rows.
const SCALE_ROWS: usize = 8;

/// The rows that survive the pivots, ascending: every row that [`nondominated`](super::nondominated) keeps,
/// and some others. It costs next to nothing where few rows are dominated.
pub fn cull(points: Rows, weak: bool) -> Vec<u32> {
    survivors(points, weak).unwrap_or_else(|| (0..points.len() as u32).collect())
}

/// As [`cull`], but `None` if no pivot is worth its pass.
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
            let mut weights = column_weights(points);
            let weights = &mut weights[..width];
            let pivot = choose_pivot(points.len(), |index| row(index as u32), weights, weak)?;
            // Only the survivors' part of this allocation is ever touched.
            let mut kept = vec![0; points.len()];
            let mut len = 0;
            for (index, point) in points.values().chunks_exact(width).enumerate() {
                kept[len] = index as u32;
                len += usize::from(!beats(pivot, point, weak));
            }
            kept.truncate(len);
            while kept.len() >= MIN_ROWS
                && let Some(pivot) = choose_pivot(kept.len(), |index| row(kept[index]), weights, weak)
            {
                len = 0;
                for position in 0..kept.len() {
                    let index = kept[position];
                    kept[len] = index;
                    len += usize::from(!beats(pivot, row(index), weak));
                }
                kept.truncate(len);
            }
            Some(kept)
        },
    )
}

/// One over each column's spread, so that no column's units decide the pivot.
fn column_weights(points: Rows) -> Vec<f64> {
    let len = points.len();
    let weight = |column: usize| {
        let sample = spread_over(len, SCALE_ROWS).map(|index| points.row(index)[column]);
        let (low, high) = sample.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
        if (high - low).is_normal() { 1.0 / (high - low) } else { 1.0 }
    };
    (0..points.width()).map(weight).collect()
}

/// The candidate with the least weighted sum, if it beats enough of a trial to pay for a pass.
#[inline(always)]
fn choose_pivot<'a>(
    len: usize,
    row: impl Fn(usize) -> &'a [f64],
    weights: &mut [f64],
    weak: bool,
) -> Option<&'a [f64]> {
    let (mut pivot, mut least) = (row(0), f64::INFINITY);
    for index in spread_over(len, MIN_CANDIDATES.max(len / CANDIDATE_STRIDE)) {
        let sum: f64 = row(index).iter().zip(&*weights).map(|(value, weight)| value * weight).sum();
        if sum < least {
            (pivot, least) = (row(index), sum);
        }
    }
    let mut beaten = 0;
    for index in spread_over(len, TRIAL_ROWS) {
        beaten += usize::from(beats(pivot, row(index), weak));
    }
    (beaten * 8 >= len.min(TRIAL_ROWS)).then_some(pivot)
}

/// At most `count` indices, evenly spaced over `0..len`.
#[inline(always)]
fn spread_over(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..len).step_by(len.div_ceil(count))
}

/// Whether `a` dominates `b` or, if `weak`, is less in every column. It has no branch to mispredict.
#[inline(always)]
fn beats(a: &[f64], b: &[f64], weak: bool) -> bool {
    let pairs = || a.iter().zip(b);
    if weak {
        pairs().fold(true, |all, (a, b)| all & (a < b))
    } else {
        pairs().fold(true, |all, (a, b)| all & (a <= b)) & pairs().fold(false, |any, (a, b)| any | (a < b))
    }
}
