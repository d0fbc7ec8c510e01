//! A borrowed stack of matrices of one shape, and the loop that runs a kernel on each.

use crate::{Error, Result, Rows, Runtime};

/// A part holds about so many values: enough to repay taking it, and few enough to notice Ctrl-C.
const VALUES_PER_PART: usize = 1 << 12;
/// A thread needs so many parts to repay its start.
const PARTS_PER_THREAD: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Stack<'a> {
    /// The rows of all the sets.
    rows: Rows<'a>,
    sets: usize,
    /// For a part of a stack of several sets, the index of its first.
    first: Option<usize>,
}

impl<'a> Stack<'a> {
    /// Views `rows` as so many `sets` of equal size.
    ///
    /// # Panics
    /// If the rows do not fill whole sets.
    pub fn new(rows: Rows<'a>, sets: usize) -> Self {
        assert!(rows.len().is_multiple_of(sets), "rows must fill whole sets");
        Self { rows, sets, first: None }
    }

    pub fn sets(&self) -> usize {
        self.sets
    }

    pub fn rows_per_set(&self) -> usize {
        self.rows.len().checked_div(self.sets).unwrap_or(0)
    }

    /// The rows of all the sets, end to end.
    pub fn rows(&self) -> Rows<'a> {
        self.rows
    }

    /// Cuts the stack into parts for the threads, and calls `kernel` on each with its equal share of `results`.
    pub fn for_each_part<T: Send>(
        &self,
        results: &mut [T],
        runtime: &Runtime,
        kernel: impl Fn(Stack, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        if self.sets == 1 {
            return kernel(*self, results);
        }
        if results.is_empty() {
            return Ok(());
        }
        let (len, share) = (self.rows_per_set(), results.len() / self.sets);
        let sets_per_part = VALUES_PER_PART.div_ceil((len * self.rows.width()).max(1)).next_power_of_two();
        let parts = results.chunks_mut(sets_per_part * share).enumerate();
        let run = |_: &mut (), (index, results): (usize, &mut [T])| {
            let (first, sets) = (index * sets_per_part, results.len() / share);
            kernel(
                Stack { rows: self.rows.range(first * len, sets * len), sets, first: Some(first) },
                results,
            )
        };
        runtime.for_each(parts.len() / PARTS_PER_THREAD, parts, || (), run)
    }

    /// Calls `kernel(index, set, results)` on each set of a part, with its equal share of `results`.
    ///
    /// The index counts from the start of the whole stack. Where that has several sets, a refusal names the set.
    #[inline]
    pub fn for_each_set<T>(
        &self,
        results: &mut [T],
        mut kernel: impl FnMut(usize, Rows, &mut [T]) -> Result<()>,
    ) -> Result<()> {
        let Some(first) = self.first else { return kernel(0, self.rows, results) };
        let len = self.rows_per_set();
        for (offset, results) in results.chunks_exact_mut(results.len() / self.sets).enumerate() {
            let index = first + offset;
            kernel(index, self.rows.range(offset * len, len), results)
                .map_err(|error| in_set(index, error))?;
        }
        Ok(())
    }
}

#[cold]
fn in_set(index: usize, error: Error) -> Error {
    match error {
        Error::Invalid(message) => Error::Invalid(format!("in set {index} of the stack, {message}")),
        Error::TooLarge(message) => Error::TooLarge(format!("in set {index} of the stack, {message}")),
        other => other,
    }
}
