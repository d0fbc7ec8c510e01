//! Sorting and ordered sets for the sweeps.

use crate::memory::Vec;

mod bit_tree;
mod sort;

pub use bit_tree::BitTree;
pub use sort::{sort_by_key, sorted_by_key};

const SIGN: u64 = 1 << 63;

/// An integer that orders as `value` does. Both zeros get one key.
#[inline(always)]
pub fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | SIGN)
}

/// The float whose key this is.
#[inline(always)]
pub fn value(key: u64) -> f64 {
    f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | SIGN))
}

/// Orders each run of equal `key(item, 0)` by `key(item, 1)`, and so on through `columns` keys, stably.
///
/// After a sort by the first key, this makes the order lexicographic.
pub fn break_ties<T: Copy>(items: &mut [T], columns: usize, key: impl Fn(&T, usize) -> u64) {
    // Runs wait on a stack, since recursion would go as deep as there are columns.
    let mut pending = Vec::new();
    let mut next = (columns > 1).then_some((items, 1));
    while let Some((sorted, column)) = next {
        for run in sorted.chunk_by_mut(|a, b| key(a, column - 1) == key(b, column - 1)) {
            if run.len() > 1 {
                sort_by_key(run, |item| key(item, column));
                if column + 1 < columns {
                    pending.push((run, column + 1));
                }
            }
        }
        next = pending.pop();
    }
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::order::seeded())]

        #[test]
        fn keys_order_as_floats_do(a in any::<f64>(), b in any::<f64>()) {
            for (a, b) in [(a, b), (a, f64::INFINITY), (f64::NEG_INFINITY, b), (0.0, -0.0)] {
                prop_assert_eq!(Some(key(a).cmp(&key(b))), a.partial_cmp(&b));
                prop_assert_eq!(value(key(a)), a);
            }
        }

        #[test]
        fn broken_ties_are_lexicographic(mut rows in prop::collection::vec(prop::array::uniform3(0..4u64), 0..300)) {
            sort_by_key(&mut rows, |row| row[0]);
            break_ties(&mut rows, 3, |row, column| row[column]);
            prop_assert!(rows.is_sorted());
        }
    }
}
