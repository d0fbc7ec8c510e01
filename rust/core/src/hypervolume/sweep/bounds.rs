//! A stack of local upper bounds.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::memory::Vec;

/// A bound in `W` columns.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bound<const W: usize> {
    /// Coordinate `j` of the bound is coordinate `j` of the `j`th of these rows.
    pub defining: [u32; W],
    pub taker: u32,
    pub owner: u32,
}

// SAFETY: it is `W + 2` integers, with no padding.
unsafe impl<const W: usize> Zeroable for Bound<W> {}
// SAFETY: as above.
unsafe impl<const W: usize> Pod for Bound<W> {}

/// Bounds whose number of columns is known only at run time, each laid out as a [`Bound`].
#[derive(Default)]
pub struct Bounds {
    words: Vec<u32>,
    width: usize,
}

impl Bounds {
    pub fn single(defining: Range<u32>, owner: u32) -> Self {
        Self { width: defining.len(), words: defining.chain([0, owner]).collect() }
    }

    fn stride(&self) -> usize {
        self.width + 2
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.stride()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn defining(&self, index: usize) -> &[u32] {
        &self.words[index * self.stride()..][..self.width]
    }

    pub fn taker(&self, index: usize) -> u32 {
        self.words[index * self.stride() + self.width]
    }

    #[inline(always)]
    pub fn typed<const W: usize>(&mut self) -> &mut [Bound<W>] {
        bytemuck::cast_slice_mut(&mut self.words)
    }

    /// Moves the last `count` bounds to the start of `queue`, which gets room for `capacity`.
    pub fn pop_into(&mut self, count: usize, queue: &mut Self, capacity: usize) {
        let (stride, kept) = (self.stride(), self.words.len() - count * self.stride());
        queue.width = self.width;
        queue.words.resize(queue.words.len().max(capacity * stride), 0);
        queue.words[..count * stride].copy_from_slice(&self.words[kept..]);
        self.words.truncate(kept);
    }

    pub fn push_from(&mut self, others: &Self, range: Range<usize>) {
        self.words
            .extend_from_slice(&others.words[range.start * others.stride()..range.end * others.stride()]);
    }

    pub fn pick(&self, indices: impl Iterator<Item = usize>) -> Self {
        let mut picked = Self { words: Vec::new(), width: self.width };
        indices.for_each(|index| picked.push_from(self, index..index + 1));
        picked
    }
}
