//! The form that every algorithm here starts from: distinct rows in lexicographic order.
//!
//! A row can then be beaten only by earlier ones. Its index in this order is its *position*.

use super::Beats;
use crate::Rows;
use crate::order::{key, sort_by_key, sorted_by_key};

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    row: u32,
    is_repeat: bool,
}

pub struct Lexical<'a> {
    points: Rows<'a>,
    beats: Beats,
    distinct: Vec<Entry>,
    /// Each remaining row, and the distinct row that it equals.
    repeats: Vec<(u32, u32)>,
}

impl<'a> Lexical<'a> {
    pub fn new(points: Rows<'a>, beats: Beats) -> Self {
        let entry = |row| Entry { key: key(points.row(row)[0]), row: row as u32, is_repeat: false };
        let mut distinct = sorted_by_key(points.len(), entry, |entry| entry.key);
        let mut repeats = Vec::new();
        if break_ties(&mut distinct, points, beats) {
            let mut original = 0;
            distinct.retain(|entry| {
                if entry.is_repeat {
                    repeats.push((entry.row, original));
                } else {
                    original = entry.row;
                }
                !entry.is_repeat
            });
        }
        Self { points, beats, distinct, repeats }
    }

    pub fn len(&self) -> usize {
        self.distinct.len()
    }

    pub fn width(&self) -> usize {
        self.points.width()
    }

    pub fn beats(&self) -> Beats {
        self.beats
    }

    /// A column's values, by position.
    pub fn values(&self, column: usize) -> impl Iterator<Item = f64> {
        let (values, width) = (&self.points.values()[column..], self.width());
        self.distinct.iter().map(move |entry| values[entry.row as usize * width])
    }

    pub fn keys(&self, column: usize) -> impl Iterator<Item = u64> {
        self.values(column).map(key)
    }

    /// Where each position stands in a column's order.
    ///
    /// No two places are equal, and ties are broken so that one row beats another exactly when its position
    /// and all its places are less.
    pub fn places(&self, column: usize) -> Vec<u32> {
        let keys: Vec<u64> = self.keys(column).collect();
        let position =
            |index| if self.beats == Beats::InEveryColumn { keys.len() - 1 - index } else { index };
        let entry = |index| (keys[position(index)], position(index));
        let sorted = sorted_by_key(keys.len(), entry, |entry| entry.0);
        drop(keys);
        let mut places = vec![0; sorted.len()];
        for (place, (_, position)) in sorted.into_iter().enumerate() {
            places[position] = place as u32;
        }
        places
    }

    /// Turns one result a position into one result a row.
    pub fn by_row<T: Copy + Default>(&self, by_position: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut results = vec![T::default(); self.points.len()];
        for (entry, result) in self.distinct.iter().zip(by_position) {
            results[entry.row as usize] = result;
        }
        for &(row, original) in &self.repeats {
            results[row as usize] = results[original as usize];
        }
        results
    }
}

/// Orders each run of equal keys by the following columns, and marks repeats. Returns whether there are any.
fn break_ties(entries: &mut [Entry], points: Rows, beats: Beats) -> bool {
    // Where a tie never counts as beating, tied rows stand in descending order.
    let flip = if beats == Beats::InEveryColumn { u64::MAX } else { 0 };
    let mut has_repeats = false;
    // Runs wait on a stack, since recursion would go as deep as there are columns.
    let mut pending = Vec::new();
    let mut next = Some((entries, 1));
    while let Some((sorted, column)) = next {
        for run in sorted.chunk_by_mut(|a, b| a.key == b.key).filter(|run| run.len() > 1) {
            if column == points.width() {
                run[1..].iter_mut().for_each(|entry| entry.is_repeat = true);
                has_repeats = true;
            } else {
                run.iter_mut()
                    .for_each(|entry| entry.key = key(points.row(entry.row as usize)[column]) ^ flip);
                sort_by_key(run, |entry| entry.key);
                pending.push((run, column + 1));
            }
        }
        next = pending.pop();
    }
    has_repeats
}
