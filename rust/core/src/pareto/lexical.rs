//! The form that every algorithm here starts from: distinct rows in lexicographic order.
//!
//! A row can then be beaten only by earlier ones. Its index in this order is its *position*.

use super::{Beats, ROWS_PER_THREAD};
use crate::memory::Vec;
use crate::order::{key, sort_by_key, sorted_by_key};
use crate::{Result, Rows, Runtime};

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
    pub fn new(points: Rows<'a>, beats: Beats, runtime: &Runtime) -> Result<Self> {
        let entry = |row| Entry { key: key(points.row(row)[0]), row: row as u32, is_repeat: false };
        let mut distinct = sorted_by_key(points.len(), entry, |entry| entry.key);
        // Most inputs have no ties, and skip all that follows.
        let mut repeats = Vec::new();
        if let Some(first_tie) = distinct.windows(2).position(|pair| pair[0].key == pair[1].key) {
            let threads = (distinct.len() - first_tie) / ROWS_PER_THREAD;
            let job = |_: &mut (), part| {
                break_ties(part, points, beats);
                Ok(())
            };
            runtime.for_each(threads, whole_runs(&mut distinct[first_tie..]), || (), job)?;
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
        runtime.check()?;
        Ok(Self { points, beats, distinct, repeats })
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

    /// A column's values, from the position `first` on.
    pub fn values(&self, column: usize, first: usize) -> impl Iterator<Item = f64> {
        let (values, width) = (&self.points.values()[column..], self.width());
        self.distinct[first..].iter().map(move |entry| values[entry.row as usize * width])
    }

    pub fn keys(&self, column: usize) -> impl Iterator<Item = u64> {
        self.values(column, 0).map(key)
    }

    /// Turns one result a position into one result a row.
    pub fn by_row<T: Copy + Default>(&self, by_position: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut results = Vec::filled(T::default(), self.points.len());
        for (entry, result) in self.distinct.iter().zip(by_position) {
            results[entry.row as usize] = result;
        }
        for &(row, original) in &self.repeats {
            results[row as usize] = results[original as usize];
        }
        results
    }
}

/// Cuts sorted entries into parts for threads, never within a run of equal keys.
fn whole_runs(mut entries: &mut [Entry]) -> impl Iterator<Item = &mut [Entry]> {
    std::iter::from_fn(move || {
        let last = entries[..entries.len().min(ROWS_PER_THREAD)].last()?.key;
        let end = entries.partition_point(|entry| entry.key <= last);
        entries.split_off_mut(..end)
    })
}

/// Orders each run of equal keys by the following columns, and marks repeats.
fn break_ties(entries: &mut [Entry], points: Rows, beats: Beats) {
    // Where a tie never counts as beating, tied rows stand in descending order.
    let flip = if beats == Beats::InEveryColumn { u64::MAX } else { 0 };
    // Runs wait on a stack, since recursion would go as deep as there are columns.
    let mut pending = Vec::new();
    let mut next = Some((entries, 1));
    while let Some((sorted, column)) = next {
        for run in sorted.chunk_by_mut(|a, b| a.key == b.key).filter(|run| run.len() > 1) {
            if column == points.width() {
                run[1..].iter_mut().for_each(|entry| entry.is_repeat = true);
            } else {
                run.iter_mut()
                    .for_each(|entry| entry.key = key(points.row(entry.row as usize)[column]) ^ flip);
                sort_by_key(run, |entry| entry.key);
                pending.push((run, column + 1));
            }
        }
        next = pending.pop();
    }
}
