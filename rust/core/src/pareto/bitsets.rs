//! Fronts of a few hundred rows, by merge non-dominated sorting (Moreno and others, arXiv:1809.06106).
//!
//! A row dominates those that follow it in every column's order. That takes one sort a column, and one AND of
//! bit sets a value: O(m n log n + m n² / 512).

use super::lexical::Lexical;
use super::peel::{Fronts, peel};
use super::set::Set;
use super::{Dominance, dominates, retain_bits};
use crate::memory::Vec;
use crate::simd::vectorised;

pub const MAX_ROWS: usize = Set::CAPACITY;
/// One row in so many tells how many pairs are left.
const COUNTED_STRIDE: usize = 8;
/// A column costs about as much for each row as so many values of a pair that is checked on its own. A pair
/// costs that many values more than it has.
const VALUES_PER_SORTED_ROW: usize = 40;
const VALUES_PER_PAIR: usize = 24;

/// The positions in the fronts through `last_front`.
pub fn fronts(order: &Lexical, last_front: u32) -> Fronts {
    let (len, width) = (order.len(), order.width());
    let everyone = Set::first(len);
    let mut dominated = (0..len).map(|position| everyone & Set::after(position)).collect::<Vec<_>>();
    // Neighbouring columns often agree, so those from both ends settle the matter sooner.
    for turn in 1..width {
        let ascending = order.ascending(if turn % 2 == 1 { width - 1 - turn / 2 } else { turn / 2 });
        let is_one_front = vectorised(
            #[inline(always)]
            || {
                let (dominated, mut above, mut anyone) = (&mut dominated[..], everyone, Set::EMPTY);
                for position in ascending.iter().map(|&position| position as usize) {
                    above = above & !Set::only(position);
                    let set = dominated[position] & above;
                    dominated[position] = set;
                    anyone = anyone | set;
                }
                anyone.is_empty()
            },
        );
        if is_one_front {
            return Fronts::single(len);
        }
        // The pairs that are left have outlasted `turn` columns, and may well outlast as many more.
        let columns = turn.min(width - 1 - turn);
        if columns > 1 && check_pairs(order, &mut dominated, columns * len * VALUES_PER_SORTED_ROW) {
            break;
        }
    }
    vectorised(
        #[inline(always)]
        || peel(&dominated, &[(0, everyone)], last_front),
    )
}

/// Checks the remaining pairs one by one, if that costs less than comparing so many `values`.
fn check_pairs(order: &Lexical, dominated: &mut [Set], values: usize) -> bool {
    let is_strict = order.dominance() == Dominance::Strict;
    vectorised(
        #[inline(always)]
        || {
            let counted = dominated.iter().step_by(COUNTED_STRIDE).flat_map(|set| set.0);
            let pairs = COUNTED_STRIDE * counted.map(|word| word.count_ones() as usize).sum::<usize>();
            if pairs * (order.width() + VALUES_PER_PAIR) > values {
                return false;
            }
            for (position, set) in dominated.iter_mut().enumerate().filter(|(_, set)| !set.is_empty()) {
                for (first, word) in (0..).step_by(64).zip(&mut set.0) {
                    retain_bits(word, |bit| {
                        dominates(order.point(position), order.point(first + bit), is_strict)
                    });
                }
            }
            true
        },
    )
}
