//! Fronts of each set in a stack. Very small sets lie side by side in vectors, one in each lane, and all their
//! pairs are compared: O(m n²) a set, with no lane idle.

use pulp::{Simd, WithSimd};

use super::{nondominated_into, rank_into};
use crate::memory::Vec;
use crate::{Result, Runtime, Stack};

/// Larger sets fill the vectors by themselves.
const MAX_ROWS: usize = 20;
const MAX_VALUES: usize = 256;
const LANES: usize = 8;

/// Writes each row's front within its set. It refuses NaN.
pub fn rank_each(stack: Stack, ranks: &mut [i64], runtime: &Runtime) -> Result<()> {
    stack.for_each_part(ranks, runtime, |part, ranks| {
        if suits_lanes(part) {
            let side_by_side = SideBySide {
                part,
                is_strict: false,
                last_front: u64::MAX,
                results: ranks,
                result: |front| front as i64,
            };
            crate::simd::arch().dispatch(side_by_side);
            return Ok(());
        }
        part.for_each_set(ranks, |_, set, ranks| {
            set.require_no_nan("points")?;
            rank_into(set, ranks, runtime)
        })
    })
}

/// Writes [`nondominated`](super::nondominated) of each set over a `mask` of false.
pub fn nondominated_in_each(stack: Stack, weak: bool, mask: &mut [bool], runtime: &Runtime) -> Result<()> {
    stack.for_each_part(mask, runtime, |part, mask| {
        if suits_lanes(part) {
            let side_by_side = SideBySide {
                part,
                is_strict: weak,
                last_front: 1,
                results: mask,
                result: |front| front == 0,
            };
            crate::simd::arch().dispatch(side_by_side);
            return Ok(());
        }
        part.for_each_set(mask, |_, set, mask| nondominated_into(set, weak, mask, runtime))
    })
}

/// A part with NaN goes set by set, so that the refusal can name the set.
fn suits_lanes(part: Stack) -> bool {
    part.sets() >= LANES
        && part.rows_per_set() <= MAX_ROWS
        && part.rows_per_set() * part.rows().width() <= MAX_VALUES
        && part.rows().require_no_nan("points").is_ok()
}

struct SideBySide<'a, T, Convert> {
    part: Stack<'a>,
    is_strict: bool,
    /// Later fronts count as this one.
    last_front: u64,
    results: &'a mut [T],
    result: Convert,
}

impl<T, Convert: Fn(u64) -> T> WithSimd for SideBySide<'_, T, Convert> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (len, width) = (self.part.rows_per_set(), self.part.rows().width());
        let mut lines = Vec::filled([0.0; LANES], len * width);
        let (mut dominators, mut fronts) = ([[0; LANES]; MAX_ROWS], [[0; LANES]; MAX_ROWS]);
        let (lines, dominators, fronts) = (&mut lines[..], &mut dominators[..len], &mut fronts[..len]);
        let blocks = self.part.rows().values().chunks(LANES * len * width);
        for (block, results) in blocks.zip(self.results.chunks_mut(LANES * len)) {
            for (lane, set) in (0..LANES).zip(block.chunks_exact(len * width)) {
                for (line, &value) in lines.iter_mut().zip(set) {
                    line[lane] = value;
                }
            }
            if self.is_strict {
                find_dominators::<S, true>(simd, lines, width, dominators);
            } else {
                find_dominators::<S, false>(simd, lines, width, dominators);
            }
            peel(simd, dominators, self.last_front, fronts);
            for (lane, results) in (0..LANES).zip(results.chunks_exact_mut(len)) {
                for (result, front) in results.iter_mut().zip(&*fronts) {
                    *result = (self.result)(front[lane]);
                }
            }
        }
    }
}

/// For each row and lane, a bit for each row that dominates it.
#[inline(always)]
fn find_dominators<S: Simd, const STRICT: bool>(
    simd: S,
    lines: &[[f64; LANES]],
    width: usize,
    dominators: &mut [[u64; LANES]],
) {
    for later in 0..dominators.len() {
        let (own, mut own_dominators) = (&lines[later * width..][..width], [0; LANES]);
        for (earlier, others) in dominators[..later].iter_mut().enumerate() {
            // All bits are set in the lanes where some column rules that row out as the dominator.
            let (mut is_own_out, mut is_other_out) = ([0; LANES], [0; LANES]);
            for (own, other) in own.iter().zip(&lines[earlier * width..][..width]) {
                mark_less::<S, STRICT>(simd, other, own, &mut is_own_out);
                mark_less::<S, STRICT>(simd, own, other, &mut is_other_out);
            }
            mark_only(simd, &is_own_out, &is_other_out, 1 << earlier, &mut own_dominators);
            mark_only(simd, &is_other_out, &is_own_out, 1 << later, others);
        }
        dominators[later] = own_dominators;
    }
}

/// Fills the lanes of `marks` in which `a` is less than `b` or, if `OR_EQUAL`, is no greater.
#[inline(always)]
fn mark_less<S: Simd, const OR_EQUAL: bool>(
    simd: S,
    a: &[f64; LANES],
    b: &[f64; LANES],
    marks: &mut [u64; LANES],
) {
    let (marks, a, b) = (S::as_mut_simd_u64s(marks).0, S::as_simd_f64s(a).0, S::as_simd_f64s(b).0);
    for ((mark, &a), &b) in marks.iter_mut().zip(a).zip(b) {
        let holds = if OR_EQUAL { simd.less_than_or_equal_f64s(a, b) } else { simd.less_than_f64s(a, b) };
        *mark = simd.or_u64s(*mark, simd.select_u64s(holds, simd.splat_u64s(u64::MAX), simd.splat_u64s(0)));
    }
}

/// Sets `bit` in the lanes of `sets` that are marked in `a` but not in `b`.
#[inline(always)]
fn mark_only<S: Simd>(simd: S, a: &[u64; LANES], b: &[u64; LANES], bit: u64, sets: &mut [u64; LANES]) {
    let (sets, a, b) = (S::as_mut_simd_u64s(sets).0, S::as_simd_u64s(a).0, S::as_simd_u64s(b).0);
    for ((set, &a), &b) in sets.iter_mut().zip(a).zip(b) {
        *set = simd.or_u64s(*set, simd.and_u64s(simd.and_u64s(a, simd.not_u64s(b)), simd.splat_u64s(bit)));
    }
}

/// Each round moves the rows that a remaining row dominates one front back, and only they remain.
#[inline(always)]
fn peel<S: Simd>(simd: S, dominators: &[[u64; LANES]], last_front: u64, fronts: &mut [[u64; LANES]]) {
    let (zero, one) = (simd.splat_u64s(0), simd.splat_u64s(1));
    let mut remaining = [u64::MAX; LANES];
    fronts.fill([0; LANES]);
    for _ in 0..last_front {
        let (mut dominated, mut bit) = ([0; LANES], one);
        for (sets, fronts) in dominators.iter().zip(fronts.iter_mut()) {
            let inputs = S::as_simd_u64s(sets).0.iter().zip(S::as_simd_u64s(&remaining).0);
            let outputs = S::as_mut_simd_u64s(fronts).0.iter_mut().zip(S::as_mut_simd_u64s(&mut dominated).0);
            for ((&set, &remaining), (front, dominated)) in inputs.zip(outputs) {
                let is_free = simd.equal_u64s(simd.and_u64s(set, remaining), zero);
                *front = simd.add_u64s(*front, simd.select_u64s(is_free, zero, one));
                *dominated = simd.or_u64s(*dominated, simd.select_u64s(is_free, zero, bit));
            }
            bit = simd.add_u64s(bit, bit);
        }
        if dominated == [0; LANES] {
            return;
        }
        remaining = dominated;
    }
}
