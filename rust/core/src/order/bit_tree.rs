//! An ordered set of small integers: a 64-ary tree of bit masks.

use crate::memory::Vec;

/// Six levels hold 2^36 members.
const MAX_LEVELS: usize = 6;

/// A set of integers below a fixed capacity, in about `capacity / 8` bytes.
///
/// A bit of a higher level is set exactly when the word under it is not zero.
#[derive(Clone, Debug)]
pub struct BitTree {
    words: Vec<u64>,
    /// Where each level starts in `words`, the members' own level first.
    starts: [u32; MAX_LEVELS],
    levels: usize,
}

impl BitTree {
    /// An empty set for the integers `0..capacity`.
    pub fn new(capacity: usize) -> Self {
        let (mut starts, mut levels, mut total, mut len) = ([0; MAX_LEVELS], 0, 0, capacity);
        while levels == 0 || len > 1 {
            len = len.div_ceil(64).max(1);
            starts[levels] = total as u32;
            total += len;
            levels += 1;
        }
        Self { words: Vec::zeros(total), starts, levels }
    }

    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    #[inline]
    pub fn contains(&self, member: usize) -> bool {
        self.words[member / 64] >> (member % 64) & 1 == 1
    }

    #[inline]
    pub fn insert(&mut self, member: usize) {
        let mut bit = member;
        for &start in &self.starts[..self.levels] {
            self.words[start as usize + bit / 64] |= 1 << (bit % 64);
            bit /= 64;
        }
    }

    #[inline]
    pub fn remove(&mut self, member: usize) {
        let (mut bit, mut emptied) = (member, true);
        for &start in &self.starts[..self.levels] {
            let word = &mut self.words[start as usize + bit / 64];
            *word &= !(u64::from(emptied) << (bit % 64));
            emptied = *word == 0;
            bit /= 64;
        }
    }

    /// The largest member below `position`, which must be under the capacity.
    #[inline]
    pub fn predecessor(&self, position: usize) -> Option<usize> {
        self.neighbour(position, |bit| (1 << bit) - 1, |word| 63 - word.leading_zeros())
    }

    /// The smallest member above `position`, which must be under the capacity.
    #[inline]
    pub fn successor(&self, position: usize) -> Option<usize> {
        self.neighbour(position, |bit| !1 << bit, u64::trailing_zeros)
    }

    /// Climbs until a word has a bit on the wanted `side`, then descends along the `nearest` bits.
    #[inline(always)]
    fn neighbour(
        &self,
        position: usize,
        side: impl Fn(usize) -> u64,
        nearest: impl Fn(u64) -> u32,
    ) -> Option<usize> {
        let mut bit = position;
        for level in 0..self.levels {
            let word = self.words[self.starts[level] as usize + bit / 64] & side(bit % 64);
            bit /= 64;
            if word != 0 {
                let below = self.starts[..level].iter().rev();
                return Some(below.fold(bit * 64 + nearest(word) as usize, |bit, &start| {
                    bit * 64 + nearest(self.words[start as usize + bit]) as usize
                }));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::order::seeded())]

        #[test]
        fn behaves_as_an_ordered_set(
            capacity in prop::sample::select(vec![1, 63, 64, 65, 4096, 4097, 300_000]),
            steps in prop::collection::vec((any::<bool>(), any::<usize>()), 0..200),
        ) {
            let (mut tree, mut set) = (BitTree::new(capacity), BTreeSet::new());
            for (insert, position) in steps {
                let position = position % capacity;
                let successor = set.range(position + 1..).next().copied();
                prop_assert_eq!(tree.successor(position), successor);
                prop_assert_eq!(tree.predecessor(position), set.range(..position).next_back().copied());
                prop_assert_eq!(tree.contains(position), set.contains(&position));
                if insert {
                    tree.insert(position);
                    set.insert(position);
                } else {
                    tree.remove(successor.unwrap_or(position));
                    set.remove(&successor.unwrap_or(position));
                }
            }
        }
    }
}
