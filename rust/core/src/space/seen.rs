//! The index of repeats.

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

/// A set of rows, kept as 64-bit hashes. A collision (one chance in 4e7 among a million rows) only
/// makes a new row look tried.
#[derive(Default)]
pub struct Seen(FxHashSet<u64>);

impl Seen {
    /// Returns whether the row was new.
    pub fn insert(&mut self, row: &[i64]) -> bool {
        self.0.insert(hash(row))
    }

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

fn hash(row: &[i64]) -> u64 {
    xxh3_64(bytemuck::cast_slice(row))
}
