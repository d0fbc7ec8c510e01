//! The hypervolume of points near a curve along which each column rises or falls.
//!
//! In order along the curve, each point adds its box, less what the earlier boxes cover of it. That is the top
//! level of WFG (While, Bradstreet and Barone, 2012). Here the search for those boxes goes backwards, and stops
//! once one that it has found hides the hull of all the earlier ones. On a smooth curve that takes one step, and
//! with noise a few, so the whole takes O(n log n + n m).

use std::ops::Range;

use super::pivot::{self, Quad, Solver, box_volume, lesser};
use super::{ROWS_PER_CHECK, known_or};
use crate::memory::Vec;
use crate::order::argsort;
use crate::simd::vectorised;
use crate::{Result, Rows, Runtime};

/// The most boxes that may cover parts of one, none of them within another.
const MAX_NEIGHBOURS: usize = 64;
/// The budget of a point is this many comparisons of boxes for each pair of columns: about the cost of a sweep.
const STEPS_PER_SQUARED_WIDTH: usize = 4;
/// In so many columns the other methods cost far more.
const WIDE: usize = pivot::MIN_WIDTH;
const WIDE_FACTOR: usize = 16;
/// Noise is often worst at an end, so the budget of one point in so many is there from the start.
const HEAD_START: usize = 3;
const NANOSECONDS_PER_STEP: f64 = 2.0;

/// The volume of `rows`, in the order of the column `along`, unless they lie too far from a curve.
pub fn volume(
    points: Rows,
    rows: &[u32],
    along: usize,
    reference: &[f64],
    runtime: &Runtime,
) -> Result<Option<f64>> {
    // The order settles the column `along`, so a box holds only the others.
    let (width, quads) = (points.width() - 1, (points.width() - 1).div_ceil(4));
    let levels = points.column_of(along, rows);
    let order = argsort(&levels);
    let mut boxes = Vec::filled([1.0; 4], rows.len() * quads);
    for (edges, &index) in boxes.chunks_exact_mut(quads).zip(&order) {
        let point = points.row(rows[index as usize] as usize);
        let edges = &mut edges.as_flattened_mut()[..width];
        for (column, edge) in edges.iter_mut().enumerate() {
            let column = column + usize::from(column >= along);
            *edge = reference[column] - point[column];
        }
    }
    let heights: Vec<f64> = order.iter().map(|&index| reference[along] - levels[index as usize]).collect();
    let volume = vectorised(
        #[inline(always)]
        || match quads {
            1 => add_up::<1>(&boxes, &heights, width, runtime),
            2 => add_up::<2>(&boxes, &heights, width, runtime),
            _ => add_up::<0>(&boxes, &heights, width, runtime),
        },
    )?;
    // Other methods cope with infinite edges, and with products that leave the range of floats.
    Ok(volume.filter(|volume| volume.is_normal()))
}

#[inline(always)]
fn add_up<const QUADS: usize>(
    boxes: &[Quad],
    heights: &[f64],
    width: usize,
    runtime: &Runtime,
) -> Result<Option<f64>> {
    let quads = known_or::<QUADS>(width.div_ceil(4));
    if boxes.as_flattened().iter().fold(false, |any, edge| any | edge.is_infinite()) {
        return Ok(None);
    }
    // The earlier boxes that none is known to hide, each followed by a hull of it and those before.
    let mut stack = Vec::filled([0.0; 4], 2 * boxes.len());
    let (stack, mut len) = (&mut stack[..], 0);
    let budget =
        STEPS_PER_SQUARED_WIDTH * (width + 1).pow(2) * if width + 1 >= WIDE { WIDE_FACTOR } else { 1 };
    let mut found = Vec::filled([0.0; 4], (MAX_NEIGHBOURS + 1) * quads);
    let (mut solver, mut volume, mut steps) = (Solver::default(), 0.0, 0usize);
    for (index, (own, height)) in boxes.chunks_exact(quads).zip(heights).enumerate() {
        if index % ROWS_PER_CHECK == ROWS_PER_CHECK - 1 {
            runtime.check()?;
        }
        let (found, mut count, mut start) = (&mut found[..], 0, len);
        while start > 0 {
            start -= 1;
            let (other, hull) = stack[2 * start * quads..][..2 * quads].split_at(quads);
            let (mut hides_hull, mut hides_other) = (false, false);
            for known in found[..count * quads].chunks_exact(quads) {
                hides_hull |= hides(known, hull, own);
                hides_other |= hides(known, other, own);
            }
            steps += 2 + count;
            if hides_hull {
                break;
            }
            if hides_other {
                continue;
            }
            let mut kept = 0;
            for known in 0..count {
                (0..quads).for_each(|quad| found[kept * quads + quad] = found[known * quads + quad]);
                let known = &found[kept * quads..][..quads];
                kept += usize::from(!hides(other, known, known));
            }
            for ((slot, other), own) in found[kept * quads..][..quads].iter_mut().zip(other).zip(own) {
                *slot = std::array::from_fn(|i| lesser(other[i], own[i]));
            }
            count = kept + 1;
            if count > MAX_NEIGHBOURS {
                return Ok(None);
            }
        }
        let found = &found[..count * quads];
        let allowance = budget * (index + 1 + heights.len() / HEAD_START);
        if count > pivot::MAX_QUICK_BOXES {
            let work = pivot::forecast(found, width, false, 0, runtime)?;
            steps = steps.saturating_add((work.0 / NANOSECONDS_PER_STEP) as usize);
        }
        if steps > allowance {
            return Ok(None);
        }
        if count == 1 && hides(found, own, own) {
            continue;
        }
        let covered = match count {
            0 => 0.0,
            1 => box_volume(found),
            _ => {
                steps += 8 + count * count;
                solver.covered(found, width, runtime)?
            }
        };
        volume += height * (box_volume(own) - covered);
        len = push(stack, start..len, own);
    }
    Ok(Some(volume))
}

/// Replaces the `searched` top of the stack with those of its boxes that `own` does not hide, and then `own`.
/// It returns the new length.
#[inline(always)]
fn push(stack: &mut [Quad], searched: Range<usize>, own: &[Quad]) -> usize {
    let (quads, mut len) = (own.len(), searched.start);
    for entry in searched {
        (0..2 * quads).for_each(|quad| stack[2 * len * quads + quad] = stack[2 * entry * quads + quad]);
        let other = &stack[2 * len * quads..][..quads];
        len += usize::from(!hides(own, other, other));
    }
    for (quad, &edges) in own.iter().enumerate() {
        let hull = if len == 0 { edges } else { stack[(2 * len - 1) * quads + quad] };
        stack[2 * len * quads + quad] = edges;
        stack[(2 * len + 1) * quads + quad] =
            std::array::from_fn(|i| if hull[i] > edges[i] { hull[i] } else { edges[i] });
    }
    len + 1
}

/// Whether `cover` holds all of `other` that lies within `frame`.
#[inline(always)]
fn hides(cover: &[Quad], other: &[Quad], frame: &[Quad]) -> bool {
    let mut all = [true; 4];
    for ((cover, other), frame) in cover.iter().zip(other).zip(frame) {
        all = std::array::from_fn(|i| all[i] & (cover[i] >= lesser(other[i], frame[i])));
    }
    (all[0] & all[1]) & (all[2] & all[3])
}
