//! Rows by their hashes: the index of repeats, and that of a lookup table.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::memory::{Vec, or_unwind};

/// A set of rows, kept as 64-bit hashes. A collision (one chance in 4e7 among a million rows) only
/// makes a new row look tried.
#[derive(Default)]
pub struct Seen(FxHashSet<u64>);

impl Seen {
    /// Adds every row, and returns which were new. If memory runs out, it adds none.
    pub fn insert_all(&mut self, cells: &[i64], width: usize) -> Vec<bool> {
        // Hashing first lets the table's cache misses overlap.
        let hashes: Vec<u64> = cells.chunks_exact(width).map(hash).collect();
        or_unwind(self.0.try_reserve(hashes.len()));
        hashes.into_iter().map(|hash| self.0.insert(hash)).collect()
    }

    /// Returns what `insert_all` would, and adds nothing.
    pub fn find_new(&self, cells: &[i64], width: usize) -> Vec<bool> {
        let mut earlier = FxHashSet::default();
        or_unwind(earlier.try_reserve(cells.len() / width));
        cells
            .chunks_exact(width)
            .map(hash)
            .map(|hash| !self.0.contains(&hash) && earlier.insert(hash))
            .collect()
    }
}

/// Where each of some distinct rows stands.
pub struct Positions(FxHashMap<u64, i64>);

impl Positions {
    pub fn new(cells: &[i64], width: usize) -> Self {
        let mut positions = FxHashMap::default();
        or_unwind(positions.try_reserve(cells.len() / width));
        positions.extend(cells.chunks_exact(width).map(hash).zip(0..));
        Self(positions)
    }

    /// The position of each row, or −1 if it has none.
    pub fn find(&self, cells: &[i64], width: usize) -> Vec<i64> {
        cells.chunks_exact(width).map(|row| self.0.get(&hash(row)).copied().unwrap_or(-1)).collect()
    }
}

fn hash(row: &[i64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(row))
}
