//! The order within a front in which to drop its points, so that those left cover it best.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;

use super::leads::{MAX_RIVALS, Rivals, unit_scaled};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime, simd};

/// See [`bound_trade_offs`].
const TRADE_OFF: f64 = 0.15;

/// For each row of a front, the share of the rows that are dropped before it.
///
/// The rows are distinct and in lexicographic order. Two objectives drop the least hypervolume
/// contribution first, as SMS-EMOA does (Beume, Naujoks and Emmerich, 2007). More drop the least
/// lead. That is quadratic, so a large front is thinned as interleaved samples.
pub fn lifetimes(front: Rows, runtime: &Runtime) -> Result<Vec<f64>> {
    let (len, width) = (front.len(), front.width());
    if len <= 2 {
        return Ok(Vec::filled(1.0, len));
    }
    let mut scaled = unit_scaled(front);
    if width == 2 {
        return Ok(by_area(Rows::new(&scaled, width)));
    }
    bound_trade_offs(&mut scaled, width);
    let scaled = Rows::new(&scaled, width);
    let samples = len.div_ceil(MAX_RIVALS);
    let mut shares = Vec::filled(Vec::new(), samples);
    runtime.for_each(
        samples / 2,
        shares.iter_mut().enumerate(),
        || (),
        |(), (sample, shares)| {
            let rows: Vec<&[f64]> = scaled.iter().skip(sample).step_by(samples).collect();
            *shares = simd::vectorised(
                #[inline(always)]
                || by_lead(&rows),
            );
            Ok(())
        },
    )?;
    Ok((0..len).map(|row| shares[row % samples][row / samples]).collect())
}

/// The two ends stay to the last.
fn by_area(front: Rows) -> Vec<f64> {
    let len = front.len();
    let mut neighbours: Vec<(usize, usize)> = (0..len).map(|row| (row.wrapping_sub(1), row + 1)).collect();
    let measure = |row: usize, (left, right): (usize, usize)| {
        let area = (front.row(right)[0] - front.row(row)[0]) * (front.row(left)[1] - front.row(row)[1]);
        entry((area as f32).to_bits(), row)
    };
    let mut queue = Vec::from_iter((1..len - 1).map(|row| measure(row, neighbours[row]))).into_heap();
    let mut shares = Vec::filled(1.0, len);
    let mut dropped = 0.0;
    // Areas only grow, so an entry that is out of date can be measured again when it comes up.
    while let Some(mut least) = queue.peek_mut() {
        let row = least.0 as u32 as usize;
        let (left, right) = neighbours[row];
        let present = measure(row, (left, right));
        if present != *least {
            *least = present;
            continue;
        }
        PeekMut::pop(least);
        (neighbours[left].1, neighbours[right].0) = (right, left);
        shares[row] = dropped / len as f64;
        dropped += 1.0;
    }
    shares
}

/// A row and its worth in one integer, which a heap compares without a branch.
#[inline(always)]
fn entry(worth: u32, row: usize) -> Reverse<u64> {
    Reverse(u64::from(worth) << 32 | row as u64)
}

/// Adds to each row a little of its mean, so that a tiny lead at a vast cost is none (α-dominance, Ikeda,
/// Kita and Kobayashi, 2001). Such rows would otherwise fill a population, since nothing dominates them.
fn bound_trade_offs(values: &mut [f64], width: usize) {
    for row in values.chunks_exact_mut(width) {
        let toll = TRADE_OFF * row.iter().sum::<f64>() / width as f64;
        row.iter_mut().for_each(|value| *value += toll);
    }
}

#[inline(always)]
fn by_lead(points: &[&[f64]]) -> Vec<f64> {
    let len = points.len();
    let mut rivals = Rivals::new(points, points[0].len());
    let mut shares = Vec::filled(1.0, len);
    let mut nearest = Vec::zeros(len);
    let mut entries = Vec::with_capacity(len);
    for (row, point) in points.iter().enumerate() {
        let lead;
        (lead, nearest[row]) = rivals.nearest_other(row, point);
        entries.push(entry(lead, row));
    }
    let mut queue = entries.into_heap();
    let mut dropped = 0;
    while dropped + 1 < len
        && let Some(mut least) = queue.peek_mut()
    {
        let row = least.0 as u32 as usize;
        // Leads only grow, so one whose rival is gone can be measured again when it comes up.
        if shares[nearest[row]] < 1.0 {
            let lead;
            (lead, nearest[row]) = rivals.nearest_other(row, points[row]);
            *least = entry(lead, row);
            continue;
        }
        PeekMut::pop(least);
        rivals.remove(row);
        shares[row] = dropped as f64 / len as f64;
        dropped += 1;
    }
    shares
}
