//! A stack of local upper bounds.

use crate::memory::Vec;

#[derive(Default)]
pub struct Bounds {
    /// `width` rows a bound. Its coordinate `j` is coordinate `j` of the `j`th of them.
    pub defining: Vec<u32>,
    /// The taker and the owner of each bound.
    pub claims: Vec<[u32; 2]>,
}

impl Bounds {
    pub fn with_capacity(len: usize, width: usize) -> Self {
        Self { defining: Vec::with_capacity(len * width), claims: Vec::with_capacity(len) }
    }

    pub fn len(&self) -> usize {
        self.claims.len()
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    pub fn resize(&mut self, len: usize, width: usize) {
        self.defining.resize(len * width, 0);
        self.claims.resize(len, [0; 2]);
    }

    /// Replaces the bounds from `first` on with the leading `count` of `others`.
    #[inline]
    pub fn replace_from(&mut self, first: usize, others: &Self, count: usize, width: usize) {
        self.defining.truncate(first * width);
        self.defining.extend_from_slice(&others.defining[..count * width]);
        self.claims.truncate(first);
        self.claims.extend_from_slice(&others.claims[..count]);
    }

    pub fn pick(&self, indices: impl Iterator<Item = usize>, width: usize) -> Self {
        let mut picked = Self::default();
        for index in indices {
            picked.defining.extend_from_slice(&self.defining[index * width..][..width]);
            picked.claims.push(self.claims[index]);
        }
        picked
    }
}
