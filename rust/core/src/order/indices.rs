//! The indices that sort a column, or the rows of a matrix.

use super::codes::{MAX_LEN, NearOrder, near_order};
use super::sort::MAX_INSERTED;
use super::{key, sort_by_key, sorted_by_key};
use crate::memory::Vec;
use crate::{Result, Runtime};

/// A thread needs this many rows to repay its start.
const ROWS_PER_THREAD: usize = 8192;

/// The indices of `values` from the least, equal values in their given order. There is no NaN.
pub fn argsort(values: &[f64]) -> Vec<u32> {
    argsort_noting_ties(values).0
}

/// Returns `item(0), ..., item(len - 1)` in ascending order of `value`, equal values in their given order.
#[inline]
pub fn sorted_by_value<T: Copy>(len: usize, item: impl Fn(usize) -> T, value: impl Fn(&T) -> f64) -> Vec<T> {
    // Past the cache, it is cheaper to move the items with their values than to gather them afterwards.
    if len > MAX_LEN {
        return sorted_by_key(len, item, |item| key(value(item)));
    }
    let mut values = Vec::filled(0.0, len);
    values.iter_mut().enumerate().for_each(|(index, slot)| *slot = value(&item(index)));
    argsort(&values).iter().map(move |&index| item(index as usize)).collect()
}

/// The second result is false only if all the values differ.
fn argsort_noting_ties(values: &[f64]) -> (Vec<u32>, bool) {
    if values.is_sorted() {
        return ((0..values.len() as u32).collect(), values.windows(2).any(|pair| pair[0] == pair[1]));
    }
    if values.len() > MAX_INSERTED
        && let Some(NearOrder { mut indices, unsorted, may_tie }) = near_order(values)
    {
        for run in unsorted {
            sort_by_key(&mut indices[run], |&index| key(values[index as usize]));
        }
        return (indices, may_tie);
    }
    let sorted = sorted_by_key(values.len(), |index| (key(values[index]), index as u32), |item| item.0);
    (sorted.iter().map(|item| item.1).collect(), sorted.windows(2).any(|pair| pair[0].0 == pair[1].0))
}

/// Rows in lexicographic order, equal rows in their given order.
pub struct Lexsorted {
    pub rows: Vec<u32>,
    /// For each place, whether its row equals the one before. It is empty if the first column has no ties.
    pub is_repeat: Vec<bool>,
}

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    row: u32,
    is_repeat: bool,
}

/// Sorts rows by their `first` column, and ties by `value(row, column)` for the others of `columns`.
pub fn lexsort(
    first: &[f64],
    columns: usize,
    value: impl Fn(usize, usize) -> f64 + Sync,
    runtime: &Runtime,
) -> Result<Lexsorted> {
    let (mut rows, may_tie) = argsort_noting_ties(first);
    // Most inputs have no ties, and skip all that follows.
    if !may_tie || !rows.windows(2).any(|pair| first[pair[0] as usize] == first[pair[1] as usize]) {
        return Ok(Lexsorted { rows, is_repeat: Vec::new() });
    }
    let entry = |&row: &u32| Entry { key: key(first[row as usize]), row, is_repeat: false };
    let mut entries: Vec<Entry> = rows.iter().map(entry).collect();
    let job = |_: &mut (), part| {
        break_ties(part, columns, &value);
        Ok(())
    };
    runtime.for_each(rows.len() / ROWS_PER_THREAD, whole_runs(&mut entries), || (), job)?;
    rows.iter_mut().zip(&entries).for_each(|(row, entry)| *row = entry.row);
    Ok(Lexsorted { rows, is_repeat: entries.iter().map(|entry| entry.is_repeat).collect() })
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
fn break_ties(entries: &mut [Entry], columns: usize, value: impl Fn(usize, usize) -> f64) {
    // Runs wait on a stack, since recursion would go as deep as there are columns.
    let mut pending = Vec::new();
    let mut next = Some((entries, 1));
    while let Some((sorted, column)) = next {
        for run in sorted.chunk_by_mut(|a, b| a.key == b.key).filter(|run| run.len() > 1) {
            if column == columns {
                run[1..].iter_mut().for_each(|entry| entry.is_repeat = true);
            } else {
                run.iter_mut().for_each(|entry| entry.key = key(value(entry.row as usize, column)));
                sort_by_key(run, |entry| entry.key);
                pending.push((run, column + 1));
            }
        }
        next = pending.pop();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::order::seeded())]

        #[test]
        fn rows_come_in_lexicographic_order(
            rows in prop::collection::vec(prop::array::uniform3(0..4u8), 0..300),
            step in prop::sample::select(vec![1.0, 1e-12]),
        ) {
            let value = |row: usize, column: usize| f64::from(rows[row][column] / 2) + step * f64::from(rows[row][column]);
            let first: Vec<f64> = (0..rows.len()).map(|row| value(row, 0)).collect();
            let sorted = lexsort(&first, 3, value, &Runtime::new(1))?;
            let mut expected: Vec<u32> = (0..rows.len() as u32).collect();
            expected.sort_by_key(|&row| rows[row as usize]);
            prop_assert_eq!(&sorted.rows[..], &expected[..]);
            for (place, pair) in (1..).zip(expected.windows(2)) {
                let is_repeat = sorted.is_repeat.get(place) == Some(&true);
                prop_assert_eq!(is_repeat, rows[pair[0] as usize] == rows[pair[1] as usize]);
            }
        }
    }
}
