//! A Cholesky factor L of a positive definite matrix, to which rows can be appended.
//!
//! L is kept as bands of rows, each as wide as its last row. That halves the memory, and growing moves nothing.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::memory::{self, Vec};
use crate::{Result, Runtime};

/// Rows in a band: a multiple of faer's register tiles, and no power of two, whose stride would thrash the cache.
const BAND: usize = 96;
/// Multiply-adds that repay starting a thread.
const STEPS_PER_THREAD: usize = 8_000_000;

#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    bands: Vec<Mat<f64>>,
    len: usize,
}

#[must_use]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extended {
    Done,
    /// A pivot was too small: the matrix is singular to working precision, and needs a larger diagonal.
    Singular,
}

impl Cholesky {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Appends `count` rows at O(n²) each; from an empty factor, this is the whole factorisation.
    ///
    /// `fill(rows, out)` writes those rows of the matrix, in its columns `0..rows.end`; entries above the diagonal
    /// are ignored, and the columns of `out` are contiguous. Every pivot (a squared diagonal entry of L) must reach
    /// `min_pivot`. Unless the result is `Ok(Done)`, the factor is left as it was.
    pub fn extend(
        &mut self,
        count: usize,
        min_pivot: f64,
        runtime: &Runtime,
        fill: impl Fn(Range<usize>, MatMut<f64>) + Sync,
    ) -> Result<Extended> {
        let len = self.len + count;
        let outcome = memory::catching(|| {
            self.reserve(len, runtime)?;
            match count {
                0 => Ok(Extended::Done),
                1 => Ok(self.append_row(min_pivot, &fill)),
                _ => self.append_rows(self.len..len, min_pivot, runtime, &fill),
            }
        });
        if outcome == Ok(Extended::Done) {
            self.len = len;
        }
        self.bands.truncate(self.len.div_ceil(BAND));
        outcome
    }

    /// Replaces B by L⁻¹B. B has a row per row of L, and any strides.
    pub fn solve_lower(&self, b: MatMut<f64>) {
        self.resume_solve_lower(MatRef::from_column_major_slice(&[], 0, b.ncols()), b);
    }

    /// As `solve_lower`, to the last bit, given the `known` first rows of the result.
    pub fn resume_solve_lower(&self, known: MatRef<f64>, mut b: MatMut<f64>) {
        assert_eq!(b.nrows(), self.len);
        let skipped = known.nrows() / BAND;
        b.rb_mut().subrows_mut(0, skipped * BAND).copy_from(known.subrows(0, skipped * BAND));
        for (left, diagonal) in self.split_bands().skip(skipped) {
            let (solved, rest) = b.rb_mut().split_at_row_mut(left.ncols());
            substitute(left, diagonal, solved.rb(), rest.subrows_mut(0, diagonal.nrows()));
        }
    }

    /// Replaces B by L⁻ᵀB. After `solve_lower`, that solves the system.
    pub fn solve_upper(&self, mut b: MatMut<f64>) {
        assert_eq!(b.nrows(), self.len);
        for (left, diagonal) in self.split_bands().rev() {
            let (unsolved, rest) = b.rb_mut().split_at_row_mut(left.ncols());
            let mut current = rest.subrows_mut(0, diagonal.nrows());
            solve_upper_triangular_in_place(diagonal.transpose(), current.rb_mut(), Par::Seq);
            matmul(unsolved, Accum::Add, left.transpose(), current.rb(), -1.0, Par::Seq);
        }
    }

    fn split_bands(&self) -> impl DoubleEndedIterator<Item = (MatRef<'_, f64>, MatRef<'_, f64>)> {
        let bands = self.bands.iter().take(self.len.div_ceil(BAND)).enumerate();
        bands.map(|(index, band)| split_rows(band.as_ref(), within_band(index, 0..self.len)))
    }

    fn reserve(&mut self, len: usize, runtime: &Runtime) -> Result<()> {
        while self.bands.len() * BAND < len {
            runtime.check()?;
            self.bands.push(Mat::zeros(BAND, (self.bands.len() + 1) * BAND));
        }
        Ok(())
    }

    /// One row is worked out in contiguous memory: within its band, it would take a cache line per entry.
    fn append_row(&mut self, min_pivot: f64, fill: &dyn Fn(Range<usize>, MatMut<f64>)) -> Extended {
        let last = self.len;
        let mut row = Vec::zeros(last + 1);
        fill(last..last + 1, MatMut::from_column_major_slice_mut(&mut row, 1, last + 1));
        self.solve_lower(MatMut::from_column_major_slice_mut(&mut row[..last], last, 1));
        let pivot = row[last] - row[..last].iter().map(|entry| entry * entry).sum::<f64>();
        if !(pivot > 0.0 && pivot >= min_pivot) {
            return Extended::Singular;
        }
        row[last] = pivot.sqrt();
        for (entry, value) in self.bands[last / BAND].row_mut(last % BAND).iter_mut().zip(row) {
            *entry = value;
        }
        Extended::Done
    }

    /// Goes down the bands: each is finished, and then gives all new rows below it their entries in its columns.
    fn append_rows(
        &mut self,
        new: Range<usize>,
        min_pivot: f64,
        runtime: &Runtime,
        fill: &(dyn Fn(Range<usize>, MatMut<f64>) + Sync),
    ) -> Result<Extended> {
        let first_new_band = new.start / BAND;
        let threads = |depth: usize| 1 + new.len() * BAND * depth / STEPS_PER_THREAD;
        let fill_band = |_: &mut (), (index, band): (usize, &mut Mat<f64>)| {
            let rows = within_band(index, new.clone());
            fill(rows.clone(), rows_mut(band, rows));
            Ok(())
        };
        let new_bands = self.bands.iter_mut().enumerate().skip(first_new_band);
        runtime.for_each(threads(new.end), new_bands, || (), fill_band)?;

        for index in 0..self.bands.len() {
            let (above, below) = self.bands.split_at_mut(index + 1);
            let band = &mut above[index];
            let is_new = index >= first_new_band;
            if is_new && finish_band(band, within_band(index, new.clone()), min_pivot) == Extended::Singular {
                return Ok(Extended::Singular);
            }
            let (left, diagonal) = split_rows(band.as_ref(), within_band(index, 0..new.end));
            let eliminate_band = |_: &mut (), (index, band): (usize, &mut Mat<f64>)| {
                eliminate(left, diagonal, rows_mut(band, within_band(index, new.clone())));
                Ok(())
            };
            let later = (index + 1..).zip(below).skip(first_new_band.saturating_sub(index + 1));
            runtime.for_each(threads(index * BAND), later, || (), eliminate_band)?;
        }
        Ok(Extended::Done)
    }
}

/// Those of `rows` that band `index` holds.
fn within_band(index: usize, rows: Range<usize>) -> Range<usize> {
    rows.start.max(index * BAND)..rows.end.min((index + 1) * BAND)
}

/// Rows of one band, as the part left of their diagonal block and that block.
fn split_rows(band: MatRef<'_, f64>, rows: Range<usize>) -> (MatRef<'_, f64>, MatRef<'_, f64>) {
    band.submatrix(rows.start % BAND, 0, rows.len(), rows.end).split_at_col(rows.start)
}

fn rows_mut(band: &mut Mat<f64>, rows: Range<usize>) -> MatMut<'_, f64> {
    band.as_mut().submatrix_mut(rows.start % BAND, 0, rows.len(), rows.end)
}

/// One block of a forward substitution: current ← diagonal⁻¹ (current − left · solved).
fn substitute(left: MatRef<f64>, diagonal: MatRef<f64>, solved: MatRef<f64>, mut current: MatMut<f64>) {
    matmul(current.rb_mut(), Accum::Add, left, solved, -1.0, Par::Seq);
    solve_lower_triangular_in_place(diagonal, current, Par::Seq);
}

/// Turns the entries of `later` rows below `diagonal` into those of L, once all to their left are.
fn eliminate(left: MatRef<f64>, diagonal: MatRef<f64>, later: MatMut<f64>) {
    let (solved, rest) = later.transpose_mut().split_at_row_mut(left.ncols());
    substitute(left, diagonal, solved.rb(), rest.subrows_mut(0, diagonal.nrows()));
}

/// Completes the `new` rows of a band, whose entries below all earlier bands are done.
fn finish_band(band: &mut Mat<f64>, new: Range<usize>, min_pivot: f64) -> Extended {
    let old = new.start - new.start % BAND..new.start;
    let (old_rows, rest) = band.as_mut().split_at_row_mut(old.len());
    let mut new_rows = rest.submatrix_mut(0, 0, new.len(), new.end);
    let (old_left, old_diagonal) = split_rows(old_rows.rb(), old);
    eliminate(old_left, old_diagonal, new_rows.rb_mut());

    let (left, mut diagonal) = new_rows.split_at_col_mut(new.start);
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let left = left.rb();
    triangular::matmul(
        diagonal.rb_mut(),
        lower,
        Accum::Add,
        left,
        full,
        left.transpose(),
        full,
        -1.0,
        Par::Seq,
    );
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<f64>(new.len(), Par::Seq, Default::default()));
    let scratch = MemStack::new(&mut scratch);
    let factored =
        cholesky_in_place(diagonal.rb_mut(), Default::default(), Par::Seq, scratch, Default::default());
    if factored.is_ok() && (0..new.len()).all(|row| diagonal[(row, row)].powi(2) >= min_pivot) {
        Extended::Done
    } else {
        Extended::Singular
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(row: usize, column: usize) -> f64 {
        0.9f64.powi(row.abs_diff(column) as i32) + if row == column { (row % 7) as f64 } else { 0.0 }
    }

    fn fill(rows: Range<usize>, mut out: MatMut<f64>) {
        out.copy_from(Mat::from_fn(rows.len(), rows.end, |row, column| entry(rows.start + row, column)));
    }

    #[test]
    fn rows_may_come_in_any_batches_and_after_a_refusal() {
        for batches in [vec![300], vec![1; 100], vec![96, 96, 1], vec![5, 0, 2, 200, 1, 3, 77, 40]] {
            let (mut factor, runtime) = (Cholesky::default(), Runtime::new(2));
            for count in batches {
                assert_eq!(factor.extend(count.max(1), 99.0, &runtime, fill), Ok(Extended::Singular));
                assert_eq!(factor.extend(count, 0.0, &runtime, fill), Ok(Extended::Done));
            }
            let solution = Mat::from_fn(factor.len(), 2, |row, column| (row + column) as f64);
            let mut b = Mat::from_fn(factor.len(), factor.len(), entry) * &solution;
            factor.solve_lower(b.as_mut());
            factor.solve_upper(b.as_mut());
            assert!((b - solution).norm_max() < 1e-9);
        }
    }
}
