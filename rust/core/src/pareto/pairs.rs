//! Fronts of a few hundred rows, from a comparison of all pairs. At this size that is faster than sorting.

use pulp::{Simd, WithSimd};

use super::Beats;
use super::lexical::Lexical;
use super::peel::{Fronts, peel};
use super::set::Set;
use crate::memory::Vec;

pub const MAX_ROWS: usize = Set::CAPACITY;
/// So many rows meet a later one at a time: two of the widest vectors.
const LANES: usize = 16;

/// The positions in the fronts through `last_front`.
pub fn fronts(order: &Lexical, last_front: u32) -> Fronts {
    crate::simd::arch().dispatch(AllPairs { order, last_front })
}

struct AllPairs<'a> {
    order: &'a Lexical<'a>,
    last_front: u32,
}

impl WithSimd for AllPairs<'_> {
    type Output = Fronts;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Fronts {
        let Self { order, last_front } = self;
        let (len, padded) = (order.len(), order.len().next_multiple_of(LANES));
        // The first column is settled by the order.
        let mut columns = Vec::zeros(padded * (order.width() - 1));
        for (column, values) in columns.chunks_exact_mut(padded).enumerate() {
            values.iter_mut().zip(order.values(column + 1, 0)).for_each(|(slot, value)| *slot = value);
        }
        let mut beaten = Vec::filled(Set::EMPTY, padded);
        for (first, sets) in (0..).step_by(LANES).zip(beaten.chunks_exact_mut(LANES)) {
            for word in first / 64..len.div_ceil(64) {
                let later = first.max(64 * word)..len.min(64 * word + 64);
                let mut bits = [u64::MAX; LANES];
                for values in columns.chunks_exact(padded) {
                    let (own, others) = (&values[first..][..LANES], &values[later.clone()]);
                    let passed = match order.beats() {
                        Beats::ByDominance => compare::<S, false>(simd, own, others),
                        Beats::InEveryColumn => compare::<S, true>(simd, own, others),
                    };
                    bits = std::array::from_fn(|lane| bits[lane] & passed[lane]);
                }
                sets.iter_mut().zip(bits).for_each(|(set, bits)| set.0[word] = bits << (later.start % 64));
            }
        }
        peel(&beaten, &[(0, Set::first(len))], last_front)
    }
}

/// For each of `own`, a bit for each of `others` that it does not exceed or, if `STRICT`, is less than.
#[inline(always)]
fn compare<S: Simd, const STRICT: bool>(simd: S, own: &[f64], others: &[f64]) -> [u64; LANES] {
    let mut passed = [0; LANES];
    let mut bit = simd.splat_u64s(1);
    for &other in others {
        let other = simd.splat_f64s(other);
        for (bits, &own) in S::as_mut_simd_u64s(&mut passed).0.iter_mut().zip(S::as_simd_f64s(own).0) {
            let passes = if STRICT {
                simd.less_than_f64s(own, other)
            } else {
                simd.less_than_or_equal_f64s(own, other)
            };
            *bits = simd.select_u64s(passes, simd.or_u64s(*bits, bit), *bits);
        }
        bit = simd.add_u64s(bit, bit);
    }
    passed
}
