//! Rows by their hashes: the index of repeats, and that of a lookup table.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

/// A set of rows, kept as 64-bit hashes. A collision (one chance in 4e7 among a million rows) only
/// makes a new row look tried.
#[derive(Default)]
pub struct Seen(FxHashSet<u64>);

impl Seen {
    /// Adds every row, and returns which were new.
    pub fn insert_all(&mut self, cells: &[i64], width: usize) -> Vec<bool> {
        // Hashing first lets the table's cache misses overlap.
        let hashes: Vec<u64> = cells.chunks_exact(width).map(hash).collect();
        hashes.into_iter().map(|hash| self.0.insert(hash)).collect()
    }

    /// Returns what `insert_all` would, and adds nothing.
    pub fn find_new(&self, cells: &[i64], width: usize) -> Vec<bool> {
        let mut earlier = FxHashSet::with_capacity_and_hasher(cells.len() / width, Default::default());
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
        Self(cells.chunks_exact(width).map(hash).zip(0..).collect())
    }

    /// The position of each row, or −1 if it has none.
    pub fn find(&self, cells: &[i64], width: usize) -> Vec<i64> {
        cells.chunks_exact(width).map(|row| self.0.get(&hash(row)).copied().unwrap_or(-1)).collect()
    }
}

fn hash(row: &[i64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(row))
}
