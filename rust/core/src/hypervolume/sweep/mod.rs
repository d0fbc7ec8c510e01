//! Splits a box into disjoint boxes by the point that first covers them, in any number of columns.
//!
//! Points arrive in the given order. The part of the box that they have not yet covered is a disjoint
//! union of boxes, one below each *local upper bound*. A point removes the bounds that it lies strictly
//! under, and leaves new ones in their place (Lacour, Klamroth and Fonseca, arXiv:1510.01963).
//!
//! All points are known beforehand, so a bound need not wait in a list: it looks up the first point under
//! it, its *taker*, and splits at once. The bounds thus form a tree. A depth-first walk of that tree holds
//! few of them at a time, its subtrees can go to different threads, and a sample of it forecasts its size.
//!
//! To learn who else covers what a point takes, each bound that it takes also lives on as if the point had
//! never come. That point is the copy's *owner*, and the floor of its boxes.

mod bounds;
mod search;
mod split;
mod tally;
mod walk;

use self::bounds::Bounds;
use self::search::Search;
use super::limits::{MAX_SWEPT_COLUMNS, require_few_columns};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// The widths for which the inner loops are compiled. Other widths are padded with unit columns.
const WIDTHS: [usize; 12] = [2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 32, MAX_SWEPT_COLUMNS];

pub struct Sweep {
    /// Rows of `width` values: the points, the floor, and for each column a point on that face of the box.
    rows: Vec<f64>,
    width: usize,
    /// The number of points. It stands for the floor, which takes what no point covers, and which owns
    /// the bounds that no point owns.
    len: usize,
    search: Search,
    scope: Scope,
    /// Past so many bounds, a sum gives up.
    most_bounds: Option<usize>,
}

/// Which boxes a walk visits.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those that a point takes.
    Covered,
    /// Also those that none does.
    Whole,
    /// Those that a point takes, and all of these again as their owner leaves them to the others.
    CoveredTwice,
}

/// A box: its volume, who covers it first and, if that is with one point left out, which.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub volume: f64,
    pub taker: u32,
    pub owner: u32,
}

impl Sweep {
    /// Sweeps the box from `floor` to `ceiling` with the leading `ceiling.len()` columns of `points`.
    ///
    /// Every point must lie on or above the floor, and strictly under the ceiling.
    pub fn new(
        points: Rows,
        floor: &[f64],
        ceiling: &[f64],
        scope: Scope,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (len, columns) = (points.len(), ceiling.len());
        require_few_columns(columns)?;
        let width = WIDTHS.into_iter().find(|&width| width >= columns).unwrap_or(MAX_SWEPT_COLUMNS);
        let mut rows = Vec::filled(0.0, (len + 1 + width) * width);
        let sources = points.iter().chain(std::iter::repeat(floor));
        for (row, source) in rows.chunks_exact_mut(width).zip(sources) {
            // As a plain copy, this would be a call for each row.
            row.iter_mut().zip(&source[..columns]).for_each(|(slot, value)| *slot = value + 0.0);
        }
        for (column, face) in rows[(len + 1) * width..].chunks_exact_mut(width).enumerate() {
            face[column] = ceiling.get(column).copied().unwrap_or(1.0);
        }
        let search = Search::new(Rows::new(&rows, width), len, runtime)?;
        Ok(Self { rows, width, len, search, scope, most_bounds: None })
    }

    /// With a limit, sums run on one thread, and fail as too large once they have met so many bounds.
    pub fn limited_to(self, most_bounds: Option<usize>) -> Self {
        Self { most_bounds, ..self }
    }

    /// The whole box.
    fn root(&self) -> Bounds {
        let floor = self.len as u32;
        Bounds::single(floor + 1..floor + 1 + self.width as u32, floor)
    }

    /// The lower and upper edge, in `column`, of the box that a bound loses to the floor.
    fn edges(&self, defining: &[u32], column: usize) -> (f64, f64) {
        let value = |&row: &u32| self.rows[row as usize * self.width + column];
        let floor = value(&(self.len as u32));
        (defining[..column].iter().map(value).fold(floor, f64::max), value(&defining[column]))
    }
}
