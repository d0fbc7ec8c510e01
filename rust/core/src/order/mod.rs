//! Sorting and ordered sets for the sweeps.

mod bit_tree;
mod bitonic;
mod codes;
mod indices;
mod sort;

pub use bit_tree::BitTree;
pub use indices::{Lexsorted, argsort, lexsort, sorted_by_value};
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

/// A value that starts a cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// For each of 512 places, the bit set of it and the later places. The last set is empty.
pub static FROM: Aligned<[[u64; 8]; 513]> = {
    let mut sets = [[0; 8]; 513];
    let mut place = 512;
    while place > 0 {
        place -= 1;
        sets[place] = sets[place + 1];
        sets[place][place / 64] |= 1 << (place % 64);
    }
    Aligned(sets)
};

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
    }
}
