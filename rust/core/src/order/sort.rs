//! A stable sort that moves the payload with the key.
//!
//! Floats that fit the cache are sorted by their [codes](super::codes). More of them, and other keys, are first
//! spread over buckets, evenly either in the floats that the keys stand for or in the keys themselves. The
//! second is about logarithmic in the floats, which suits heavy tails; a sample decides. Crowded buckets and
//! runs of equal codes get a level of their own, and insertion finishes the rest.

use super::codes::{self, NearOrder};
use super::value;
use crate::memory::{self, Vec};

/// Up to this many items are sorted by insertion.
pub const MAX_INSERTED: usize = 12;
/// Up to this many items fit the cache, and get a bucket each and some to spare.
const MAX_CACHED: usize = codes::MAX_LEN;
const BUCKETS_PER_CACHED_ITEM: usize = 2;
/// More items are first cut into parts of about this size, but into no more than memory can stream to.
const PART_LEN: usize = 1 << 10;
const MAX_PARTS: usize = 1 << 10;
/// Keys still crowded after this many levels go to a comparison sort, which bounds the worst case.
const MAX_LEVELS: usize = 6;
const SAMPLES: usize = 16;

/// Returns `item(0), ..., item(len - 1)` in ascending order of `key`, equal keys in their given order.
///
/// This spares [`sort_by_key`]'s copy of the items, but calls `item` a few times for each index.
pub fn sorted_by_key<T: Copy>(len: usize, item: impl Fn(usize) -> T, key: impl Fn(&T) -> u64) -> Vec<T> {
    let key_at = |index| key(&item(index));
    if len <= MAX_INSERTED || (1..len).all(|index| key_at(index - 1) <= key_at(index)) {
        let mut items: Vec<T> = (0..len).map(&item).collect();
        sort_by_key(&mut items, key);
        return items;
    }
    if (1..len).all(|index| key_at(index - 1) > key_at(index)) {
        return (0..len).rev().map(item).collect();
    }
    let mut sorter = Sorter::new(&key);
    if let Some(order) = near_order(len, key_at) {
        let mut items: Vec<T> = order.indices.iter().map(|&index| item(index as usize)).collect();
        order.unsorted.into_iter().for_each(|run| sorter.sort(&mut items[run], 1));
        return items;
    }
    let mut items = Vec::filled(item(0), len);
    distribute(&mut items, &item, &key, &mut sorter.ends);
    sorter.finish_buckets(&mut items, 0, 0);
    items
}

/// Sorts stably by `key`, which is a float's [`key`](super::key) or any other integer.
#[inline]
pub fn sort_by_key<T: Copy>(items: &mut [T], key: impl Fn(&T) -> u64) {
    if items.len() <= MAX_INSERTED {
        insertion_sort(items, &key);
    } else {
        Sorter::new(&key).sort(items, 0);
    }
}

struct Sorter<'a, T, Key> {
    key: &'a Key,
    copy: Vec<T>,
    /// Where each bucket ends, for every level in progress.
    ends: Vec<u32>,
}

impl<'a, T: Copy, Key: Fn(&T) -> u64> Sorter<'a, T, Key> {
    fn new(key: &'a Key) -> Self {
        Self { key, copy: Vec::new(), ends: Vec::new() }
    }

    fn sort(&mut self, items: &mut [T], level: usize) {
        let key = self.key;
        if items.len() <= MAX_INSERTED {
            return insertion_sort(items, key);
        }
        if items.is_sorted_by_key(key) {
            return;
        }
        if items.is_sorted_by(|a, b| key(a) > key(b)) {
            return items.reverse();
        }
        if level == MAX_LEVELS {
            memory::require(size_of_val(items));
            return items.sort_by_key(key);
        }
        self.copy.clear();
        self.copy.extend_from_slice(items);
        let copy = &self.copy[..items.len()];
        if let Some(order) = near_order(copy.len(), |index| key(&copy[index])) {
            items.iter_mut().zip(order.indices).for_each(|(item, index)| *item = copy[index as usize]);
            return order.unsorted.into_iter().for_each(|run| self.sort(&mut items[run], level + 1));
        }
        let first_bucket = self.ends.len();
        distribute(items, &|index| copy[index], key, &mut self.ends);
        self.finish_buckets(items, first_bucket, level);
    }

    /// Sorts within the buckets from `ends[first_bucket]` on, and pops them.
    fn finish_buckets(&mut self, items: &mut [T], first_bucket: usize, level: usize) {
        let (mut done, mut start) = (0, 0);
        for bucket in first_bucket..self.ends.len() {
            let end = self.ends[bucket] as usize;
            if end - start > MAX_INSERTED {
                insertion_sort(&mut items[done..start], self.key);
                self.sort(&mut items[start..end], level + 1);
                done = end;
            }
            start = end;
        }
        insertion_sort(&mut items[done..], self.key);
        self.ends.truncate(first_bucket);
    }
}

/// Small integers stand for NaN, so they have no such order.
fn near_order(len: usize, key: impl Fn(usize) -> u64) -> Option<NearOrder> {
    if len > MAX_CACHED || value(key(0)).is_nan() {
        return None;
    }
    let mut values = Vec::filled(0.0, len);
    let mut has_negative_zero = false;
    for (index, slot) in values.iter_mut().enumerate() {
        *slot = value(key(index));
        // It would tie with zero, whose key differs.
        has_negative_zero |= slot.to_bits() == (-0.0f64).to_bits();
    }
    if has_negative_zero { None } else { codes::near_order(&values) }
}

/// Fills `out` with the items, bucket after bucket, and appends the buckets' ends to `ends`.
fn distribute<T>(out: &mut [T], item: &impl Fn(usize) -> T, key: &impl Fn(&T) -> u64, ends: &mut Vec<u32>) {
    let len = out.len();
    assert!(u32::try_from(len).is_ok(), "too many items to sort");
    let key_at = |index| key(&item(index));
    let (low, high) = crate::simd::vectorised(
        #[inline(always)]
        || (0..len).map(key_at).fold((u64::MAX, 0), |(low, high), k| (low.min(k), high.max(k))),
    );
    let cells_hit = |cell: &dyn Fn(u64) -> usize| {
        (0..SAMPLES).fold(0u64, |hit, i| hit | 1 << cell(key_at(i * len / SAMPLES))).count_ones()
    };
    let buckets =
        if len <= MAX_CACHED { len * BUCKETS_PER_CACHED_ITEM } else { MAX_PARTS.min(len / PART_LEN) };
    let first_bucket = ends.len();
    ends.resize(first_bucket + buckets, 0);
    let ends = &mut ends[first_bucket..];
    let has_float_scale = (value(high) - value(low)).is_normal();
    if has_float_scale && cells_hit(&by_value(low, high, 64)) > cells_hit(&by_key(low, high, 64)) {
        scatter(out, item, key, by_value(low, high, buckets), ends);
    } else {
        scatter(out, item, key, by_key(low, high, buckets), ends);
    }
}

fn by_value(low: u64, high: u64, buckets: usize) -> impl Fn(u64) -> usize {
    let (origin, last) = (value(low), (buckets - 1) as f64);
    let scale = (last / (value(high) - origin)).min(f64::MAX);
    // Adding 2^52 leaves the nearest integer in the low bits, at a fraction of the cost of a cast.
    move |key| ((value(key) - origin) * scale + (1u64 << 52) as f64).to_bits() as u32 as usize
}

fn by_key(low: u64, high: u64, buckets: usize) -> impl Fn(u64) -> usize {
    let shift = 32u32.saturating_sub((high - low).leading_zeros());
    let scale = ((buckets as u64) << 32) / (((high - low) >> shift) + 1);
    move |key| ((((key - low) >> shift) * scale) >> 32) as usize
}

fn scatter<T>(
    out: &mut [T],
    item: &impl Fn(usize) -> T,
    key: &impl Fn(&T) -> u64,
    bucket: impl Fn(u64) -> usize,
    cursors: &mut [u32],
) {
    for index in 0..out.len() {
        cursors[bucket(key(&item(index)))] += 1;
    }
    let mut total = 0;
    for cursor in cursors.iter_mut() {
        total += std::mem::replace(cursor, total);
    }
    for index in 0..out.len() {
        let item = item(index);
        let cursor = &mut cursors[bucket(key(&item))];
        out[*cursor as usize] = item;
        *cursor += 1;
    }
}

fn insertion_sort<T: Copy>(items: &mut [T], key: &impl Fn(&T) -> u64) {
    for next in 1..items.len() {
        let item = items[next];
        let mut hole = next;
        while hole > 0 && key(&items[hole - 1]) > key(&item) {
            items[hole] = items[hole - 1];
            hole -= 1;
        }
        if hole != next {
            items[hole] = item;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::order::key;

    const SHAPES: [fn(f64, usize) -> u64; 9] = [
        |u, _| key(u - 0.5),
        |u, _| key((1400.0 * u - 700.0).exp()),
        |u, _| key((5.0 * u).floor()),
        |u, i| key([u, u, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324][i % 6]),
        |u, _| key(u * 1e-307),
        |u, i| (u * 1e3) as u64 + (u64::MAX >> (1 + i % 63)),
        |_, i| i as u64 / 2,
        |_, i| !(i as u64),
        |_, i| !(i as u64 / 2),
    ];

    proptest! {
        #![proptest_config(crate::order::seeded())]

        #[test]
        fn both_sorts_match_the_standard_stable_sort(
            len in prop_oneof![0..100usize, 0..2000usize, MAX_CACHED - 2..2 * MAX_CACHED],
            shape in 0..SHAPES.len(),
            seed: u64,
        ) {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let mut items: Vec<_> = (0..len).map(|i| (SHAPES[shape](random.random(), i), i)).collect();
            let mut expected = items.clone();
            expected.sort();
            prop_assert!(sorted_by_key(len, |i| items[i], |item| item.0) == expected);
            let values: Vec<f64> = items.iter().map(|item| value(item.0)).collect();
            if !values.iter().any(|value| value.is_nan() || *value == 0.0) {
                prop_assert!(crate::order::argsort(&values).iter().zip(&expected).all(|(&a, b)| a as usize == b.1));
            }
            sort_by_key(&mut items, |item| item.0);
            prop_assert!(items == expected);
        }
    }
}
