//! A set of a few hundred points, one bit each, that fits in vector registers.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, Not};

use crate::order::FROM;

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

    /// All the points after `point`.
    #[inline(always)]
    pub fn after(point: usize) -> Self {
        Self(FROM.0[point % Self::CAPACITY + 1])
    }

    #[inline(always)]
    pub fn only(point: usize) -> Self {
        // Reading a table keeps the set in registers, where writing one word would not.
        Self(FROM.0[point % Self::CAPACITY]) & !Self::after(point)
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
