//! A set of a few hundred points, one bit each, that fits in vector registers.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Set(pub [u64; WORDS]);

pub const WORDS: usize = 8;

impl Set {
    pub const CAPACITY: usize = 64 * WORDS;
    pub const EMPTY: Self = Self([0; WORDS]);

    /// The points `0..len`.
    #[inline(always)]
    pub fn first(len: usize) -> Self {
        Self(from_fn(|word| !u64::MAX.unbounded_shl(len.saturating_sub(64 * word) as u32)))
    }

    #[inline(always)]
    pub fn only(point: usize) -> Self {
        // Reading a window of a table keeps the set in registers, where writing one word would not.
        static ONE_WORD: [u64; 2 * WORDS] = {
            let mut words = [0; 2 * WORDS];
            words[WORDS] = 1;
            words
        };
        let window = &ONE_WORD[WORDS - point / 64 % WORDS..][..WORDS];
        Self(from_fn(|word| window[word] << (point % 64)))
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }
}

impl BitAnd for Set {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for Set {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Not for Set {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(from_fn(|word| !self.0[word]))
    }
}
