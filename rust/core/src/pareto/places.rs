//! Columns as permutations: where each position stands in a column's order.
//!
//! No two places in a column are equal, and ties are broken so that one row dominates another exactly when its
//! position and all its places are less.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::lexical::Lexical;
use super::{Dominance, ROWS_PER_THREAD};
use crate::memory::Vec;
use crate::order::{key, sorted_by_key};
use crate::{Result, Runtime};

/// So many rows stay in the cache while their columns are read.
const GATHERED_ROWS: usize = 2048;
/// Threads share a column by ranges of keys. Each range costs a scan, which limits how many pay.
const MAX_RANGES: usize = 4;
const SAMPLES: usize = 256;

/// The places of every position, for each of `columns`.
pub fn places(order: &Lexical, columns: Range<usize>, runtime: &Runtime) -> Result<Vec<Vec<u32>>> {
    let len = order.len();
    let threads = runtime.threads().min(len * columns.len() / ROWS_PER_THREAD).max(1);
    let keys = gather_keys(order, columns, threads, runtime)?;
    let places: Vec<Vec<AtomicU32>> = keys.iter().map(|_| (0..len).map(|_| 0.into()).collect()).collect();
    let ranges = if keys.len().is_multiple_of(threads) { 1 } else { threads.min(MAX_RANGES) };
    let sort = |_: &mut (), job: usize| {
        let (range, column) = (job / keys.len(), job % keys.len());
        let keys = &keys[column][..];
        let (below, mut members) = members(keys, range, ranges);
        if order.dominance() == Dominance::Strict {
            members.reverse();
        }
        let entry = |index: usize| (keys[members[index] as usize], members[index]);
        for (place, (_, position)) in (below..).zip(sorted_by_key(members.len(), entry, |entry| entry.0)) {
            places[column][position as usize].store(place, Ordering::Relaxed);
        }
        Ok(())
    };
    runtime.for_each(threads, 0..ranges * keys.len(), || (), sort)?;
    Ok(places.into_iter().map(|column| column.into_iter().map(AtomicU32::into_inner).collect()).collect())
}

fn gather_keys(
    order: &Lexical,
    columns: Range<usize>,
    threads: usize,
    runtime: &Runtime,
) -> Result<Vec<Vec<u64>>> {
    let mut keys: Vec<Vec<u64>> = columns.clone().map(|_| Vec::zeros(order.len())).collect();
    let mut blocks: Vec<_> = keys.iter_mut().map(|keys| keys.chunks_mut(GATHERED_ROWS)).collect();
    let next_block = |first| (first, blocks.iter_mut().filter_map(Iterator::next).collect());
    let gather = |_: &mut (), (first, block): (usize, Vec<&mut [u64]>)| {
        for (column, keys) in columns.clone().zip(block) {
            keys.iter_mut().zip(order.values(column, first)).for_each(|(slot, value)| *slot = key(value));
        }
        Ok(())
    };
    runtime.for_each(threads, (0..order.len()).step_by(GATHERED_ROWS).map(next_block), || (), gather)?;
    Ok(keys)
}

/// The positions whose keys lie in one of `ranges` about equal shares, and how many lie below it.
fn members(keys: &[u64], range: usize, ranges: usize) -> (u32, Vec<u32>) {
    if ranges == 1 {
        return (0, (0..keys.len() as u32).collect());
    }
    let sample = sorted_by_key(SAMPLES, |index| keys[index * keys.len() / SAMPLES], |&key| key);
    let start = if range == 0 { 0 } else { sample[range * SAMPLES / ranges] };
    let end = sample.get((range + 1) * SAMPLES / ranges).copied().unwrap_or(u64::MAX);
    let (mut members, mut len, mut below) = (Vec::zeros(keys.len()), 0, 0);
    for (position, &key) in keys.iter().enumerate() {
        members[len] = position as u32;
        len += usize::from((start <= key) & (key < end));
        below += u32::from(key < start);
    }
    members.truncate(len);
    (below, members)
}
