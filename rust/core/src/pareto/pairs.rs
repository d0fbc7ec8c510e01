//! Fronts of a few dozen rows, from a comparison of all pairs in vectors. It neither sorts nor allocates.

use pulp::{Simd, WithSimd};

use super::{Dominance, dominates, retain_bits};
use crate::Rows;

pub const MAX_ROWS: usize = 32;
/// After so many columns it pays to look whether so few pairs are left that each can be checked on its own.
const COLUMNS_PER_LOOK: usize = 4;

/// For each row, a bit for each row that dominates it.
pub struct Dominators {
    sets: [u64; MAX_ROWS],
    len: usize,
}

impl Dominators {
    #[inline]
    pub fn of(points: Rows, dominance: Dominance) -> Self {
        let mut dominators = Self { sets: [0; MAX_ROWS], len: points.len() };
        crate::simd::arch().dispatch(AllPairs { points, dominance, sets: &mut dominators.sets });
        dominators
    }

    #[inline]
    pub fn mark_nondominated(&self, mask: &mut [bool]) {
        mask.iter_mut().zip(&self.sets).for_each(|(is_kept, &set)| *is_kept = set == 0);
    }

    /// Each round moves the rows that a remaining row dominates one front back, and only they remain.
    #[inline]
    pub fn write_ranks<T: From<u32>>(&self, ranks: &mut [T]) {
        let sets = &self.sets[..self.len.next_multiple_of(8)];
        let mut fronts = [0u64; MAX_ROWS];
        crate::simd::vectorised(
            #[inline(always)]
            || {
                let mut remaining = u64::MAX;
                while remaining != 0 {
                    let mut dominated = 0;
                    for (row, (front, set)) in fronts.iter_mut().zip(sets).enumerate() {
                        let is_dominated = u64::from(set & remaining != 0);
                        *front += is_dominated;
                        dominated |= is_dominated << row;
                    }
                    remaining = dominated & !(u64::MAX << self.len);
                }
            },
        );
        ranks.iter_mut().zip(&fronts).for_each(|(rank, &front)| *rank = T::from(front as u32));
    }
}

struct AllPairs<'a> {
    points: Rows<'a>,
    dominance: Dominance,
    sets: &'a mut [u64; MAX_ROWS],
}

impl WithSimd for AllPairs<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.points.len() {
            ..=8 => self.compare::<S, 8>(simd),
            9..=16 => self.compare::<S, 16>(simd),
            _ => self.compare::<S, MAX_ROWS>(simd),
        }
    }
}

impl AllPairs<'_> {
    #[inline(always)]
    fn compare<S: Simd, const N: usize>(self, simd: S) {
        let (len, width, values) = (self.points.len(), self.points.width(), self.points.values());
        if len == 0 {
            return;
        }
        // Copies of the last row fill the vectors.
        let starts: [usize; N] = std::array::from_fn(|row| row.min(len - 1) * width);
        let mut sets = [!(u64::MAX << len); N];
        for column in 0..width {
            let own: [f64; N] = std::array::from_fn(|row| values[starts[row] + column]);
            // A row is ruled out as another's dominator by any column in which it is worse.
            match self.dominance {
                Dominance::Pareto => rule_out(simd, &mut sets, &own, len, |a, b| simd.less_than_f64s(a, b)),
                Dominance::Strict => {
                    rule_out(simd, &mut sets, &own, len, |a, b| simd.less_than_or_equal_f64s(a, b));
                }
            }
            let (done, is_strict) = (column + 1, self.dominance == Dominance::Strict);
            if done.is_multiple_of(COLUMNS_PER_LOOK) && width >= done + COLUMNS_PER_LOOK {
                let others = |row: usize| sets[row] & !(1 << row);
                let pairs: usize = (0..len).map(|row| others(row).count_ones() as usize).sum();
                if pairs <= 4 * (4 * done).min(width - done) {
                    for (row, (set, point)) in self.sets.iter_mut().zip(self.points.iter()).enumerate() {
                        *set = others(row);
                        retain_bits(set, |other| dominates(self.points.row(other), point, is_strict));
                    }
                    return;
                }
            }
        }
        if self.dominance == Dominance::Pareto {
            // Equal rows, and only they, have the same set.
            let as_floats: [f64; N] = std::array::from_fn(|row| f64::from_bits(sets[row] | 1 << 62));
            rule_out(simd, &mut sets, &as_floats, len, |a, b| simd.equal_f64s(a, b));
        }
        self.sets[..N].copy_from_slice(&sets);
    }
}

/// Clears bit `j` of `sets[i]` where `test(values[i], values[j])` holds.
#[inline(always)]
fn rule_out<S: Simd, const N: usize>(
    simd: S,
    sets: &mut [u64; N],
    values: &[f64; N],
    len: usize,
    test: impl Fn(S::f64s, S::f64s) -> S::m64s,
) {
    // Few sums at a time stay in registers.
    for (sets, own) in sets.chunks_mut(16).zip(values.chunks(16)) {
        let mut failed = [0; 16];
        let mut bit = simd.splat_u64s(1);
        for &other in &values[..len] {
            let other = simd.splat_f64s(other);
            for (failed, &own) in S::as_mut_simd_u64s(&mut failed).0.iter_mut().zip(S::as_simd_f64s(own).0) {
                let zero = simd.splat_u64s(0);
                *failed = simd.or_u64s(*failed, simd.select_u64s(test(own, other), bit, zero));
            }
            bit = simd.add_u64s(bit, bit);
        }
        sets.iter_mut().zip(failed).for_each(|(set, failed)| *set &= !failed);
    }
}
