//! Batcher's bitonic sorting network (1968) on vectors of 32-bit integers: O(n log² n) comparisons, no branch.
//!
//! The order runs down each lane before it goes on to the next, so nearly all stages compare whole vectors.

use pulp::Simd;

/// So many vectors are held in registers at a time.
pub const MIN_VECTORS: usize = 8;
pub const MAX_LANES: usize = 16;

/// Writes the least values of `vectors` to `sorted`. The vectors are a power of two, `MIN_VECTORS` or more.
#[inline(always)]
pub fn sort<S: Simd>(simd: S, vectors: &mut [S::u32s], sorted: &mut [u32]) {
    for block in vectors.as_chunks_mut::<MIN_VECTORS>().0 {
        // The smallest network for eight inputs.
        exchange_all(simd, block, [(0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)]);
        exchange_all(simd, block, [(0, 1), (2, 3), (4, 5), (6, 7), (2, 4), (3, 5)]);
        exchange_all(simd, block, [(1, 4), (3, 6), (1, 2), (3, 4), (5, 6)]);
    }
    let mut merged = 2 * MIN_VECTORS;
    while merged <= vectors.len() {
        for run in vectors.chunks_exact_mut(merged) {
            let (low, high) = run.split_at_mut(merged / 2);
            for (a, b) in low.iter_mut().zip(high.iter_mut().rev()) {
                (*a, *b) = ordered(simd, *a, *b);
            }
        }
        sort_bitonic_runs(simd, vectors, merged / 2);
        merged *= 2;
    }
    merge_lanes::<S, 2>(simd, vectors);
    merge_lanes::<S, 4>(simd, vectors);
    merge_lanes::<S, 8>(simd, vectors);
    merge_lanes::<S, MAX_LANES>(simd, vectors);
    for (lane, part) in sorted.chunks_mut(vectors.len()).take(S::U32_LANES).enumerate() {
        for (value, vector) in part.iter_mut().zip(&*vectors) {
            *value = lanes::<S>(vector)[lane];
        }
    }
}

/// Sorts down the lanes within runs of `len` vectors, each of which is bitonic.
#[inline(always)]
fn sort_bitonic_runs<S: Simd>(simd: S, vectors: &mut [S::u32s], mut len: usize) {
    // Two stages at a time halve the stores.
    while len >= 4 * MIN_VECTORS {
        for run in vectors.chunks_exact_mut(len) {
            let (low, high) = run.split_at_mut(len / 2);
            let ((first, second), (third, fourth)) = (low.split_at_mut(len / 4), high.split_at_mut(len / 4));
            for (((a, b), c), d) in first.iter_mut().zip(second).zip(third).zip(fourth) {
                let ((w, y), (x, z)) = (ordered(simd, *a, *c), ordered(simd, *b, *d));
                ((*a, *b), (*c, *d)) = (ordered(simd, w, x), ordered(simd, y, z));
            }
        }
        len /= 4;
    }
    if len > MIN_VECTORS {
        for [low, high] in vectors.as_chunks_mut::<MIN_VECTORS>().0.as_chunks_mut().0 {
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = ordered(simd, *a, *b);
            }
        }
    }
    for block in vectors.as_chunks_mut::<MIN_VECTORS>().0 {
        exchange_all(simd, block, [(0, 4), (1, 5), (2, 6), (3, 7), (0, 2), (1, 3), (4, 6), (5, 7)]);
        exchange_all(simd, block, [(0, 1), (2, 3), (4, 5), (6, 7)]);
    }
}

/// Merges sorted groups of `SPAN / 2` lanes in pairs.
#[inline(always)]
fn merge_lanes<S: Simd, const SPAN: usize>(simd: S, vectors: &mut [S::u32s]) {
    if SPAN > S::U32_LANES {
        return;
    }
    let (low, high) = vectors.split_at_mut(vectors.len() / 2);
    for (a, b) in low.iter_mut().zip(high.iter_mut().rev()) {
        let (least, most) = ordered(simd, *a, swapped::<S>(*b, SPAN - 1));
        *a = sorted_across(simd, blended(simd, least, most, SPAN / 2), SPAN / 2);
        *b = sorted_across(simd, swapped::<S>(blended(simd, most, least, SPAN / 2), SPAN - 1), SPAN / 2);
    }
    sort_bitonic_runs(simd, vectors, vectors.len());
}

/// Sorts bitonic groups of `span` lanes.
#[inline(always)]
fn sorted_across<S: Simd>(simd: S, mut vector: S::u32s, span: usize) -> S::u32s {
    for bit in [4, 2, 1] {
        if bit < span {
            let (least, most) = ordered(simd, vector, swapped::<S>(vector, bit));
            vector = blended(simd, least, most, bit);
        }
    }
    vector
}

#[inline(always)]
fn exchange_all<S: Simd, const N: usize>(
    simd: S,
    block: &mut [S::u32s; MIN_VECTORS],
    pairs: [(usize, usize); N],
) {
    for (a, b) in pairs {
        (block[a], block[b]) = ordered(simd, block[a], block[b]);
    }
}

#[inline(always)]
fn ordered<S: Simd>(simd: S, a: S::u32s, b: S::u32s) -> (S::u32s, S::u32s) {
    (simd.min_u32s(a, b), simd.max_u32s(a, b))
}

/// Each lane trades places with the one whose number differs in these `bits`.
#[inline(always)]
fn swapped<S: Simd>(vector: S::u32s, bits: usize) -> S::u32s {
    from_lanes::<S>(|lane| lanes::<S>(&vector)[lane ^ bits])
}

/// The lanes whose number has this `bit` come from `with`.
#[inline(always)]
fn blended<S: Simd>(simd: S, without: S::u32s, with: S::u32s, bit: usize) -> S::u32s {
    let has_bit = from_lanes::<S>(|lane| u32::from(lane & bit != 0));
    simd.select_u32s(simd.equal_u32s(has_bit, simd.splat_u32s(1)), with, without)
}

#[inline(always)]
fn lanes<S: Simd>(vector: &S::u32s) -> &[u32] {
    bytemuck::cast_slice(std::slice::from_ref(vector))
}

#[inline(always)]
fn from_lanes<S: Simd>(value: impl Fn(usize) -> u32) -> S::u32s {
    let mut vector = [bytemuck::Zeroable::zeroed()];
    for (lane, slot) in bytemuck::cast_slice_mut::<S::u32s, u32>(&mut vector).iter_mut().enumerate() {
        *slot = value(lane);
    }
    vector[0]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sorted<S: Simd>(simd: S, values: &[u32]) -> Vec<u32> {
        let mut vectors: Vec<_> =
            values.chunks(S::U32_LANES).map(|part| simd.partial_load_u32s(part)).collect();
        let mut sorted = vec![0; values.len()];
        sort(simd, &mut vectors, &mut sorted);
        sorted
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::order::seeded() })]

        #[test]
        fn sorts_at_every_width_of_vector(
            values in (7..12).prop_flat_map(|bits| prop::collection::vec(any::<u32>(), 1usize << bits)),
        ) {
            let mut expected = values.clone();
            expected.sort();
            prop_assert_eq!(&sorted(pulp::Scalar::new(), &values), &expected);
            prop_assert_eq!(&sorted(pulp::Scalar128b, &values), &expected);
            prop_assert_eq!(&sorted(pulp::Scalar256b, &values), &expected);
            prop_assert_eq!(&sorted(pulp::Scalar512b, &values), &expected);
        }
    }
}
