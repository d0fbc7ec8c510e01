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
mod tally;
mod walk;

use self::bounds::Bounds;
use self::search::Search;
use super::limits::{MAX_SWEPT_COLUMNS, require_few_columns};
use crate::memory::Vec;
use crate::simd::vectorised;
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
#[derive(Clone, Copy)]
pub struct Piece {
    pub volume: f64,
    pub taker: usize,
    pub owner: usize,
}

/// Room for the children of a batch of bounds, and for the volume that each of the batch loses.
#[derive(Default)]
struct Scratch {
    children: Bounds,
    volumes: Vec<f64>,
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
        let mut rows = Vec::zeros((len + 1 + width) * width);
        let sources = points.iter().chain(std::iter::repeat(floor));
        for (row, source) in rows.chunks_exact_mut(width).zip(sources) {
            row[..columns].copy_from_slice(&source[..columns]);
        }
        for (column, face) in rows[(len + 1) * width..].chunks_exact_mut(width).enumerate() {
            face[column] = ceiling.get(column).copied().unwrap_or(1.0);
        }
        let search = Search::new(Rows::new(&rows, width), len, runtime)?;
        Ok(Self { rows, width, len, search, scope })
    }

    /// The whole box, which the first point takes.
    fn root(&self) -> Bounds {
        let mut root = Bounds::with_capacity(4 * walk::BATCH, self.width);
        root.defining.extend((1..=self.width).map(|face| (self.len + face) as u32));
        root.claims.push([0, self.len as u32]);
        root
    }

    /// Replaces the last `count` bounds with their children, and shows `visit` the box that each loses.
    #[inline(always)]
    fn split(&self, bounds: &mut Bounds, count: usize, scratch: &mut Scratch, visit: impl FnMut(Piece)) {
        let first = bounds.len() - count;
        let born = self.spawn(bounds, first, scratch);
        let piece = |(&[taker, owner], &volume): (&[u32; 2], &f64)| Piece {
            volume,
            taker: taker as usize,
            owner: owner as usize,
        };
        bounds.claims[first..].iter().zip(&scratch.volumes).map(piece).for_each(visit);
        bounds.replace_from(first, &scratch.children, born, self.width);
    }

    /// Fills `scratch` from the bounds past `first`, and returns the number of children.
    fn spawn(&self, bounds: &Bounds, first: usize, scratch: &mut Scratch) -> usize {
        if scratch.volumes.len() < bounds.len() - first {
            let parents = walk::BATCH.max(bounds.len() - first);
            scratch.volumes.resize(parents, 0.0);
            scratch.children.resize(parents * (self.width + 1), self.width);
        }
        macro_rules! for_widths {
            ($($width:literal)*) => {
                match self.width {
                    $($width => vectorised(#[inline(always)] || self.spawn_in::<$width>(bounds, first, scratch)),)*
                    _ => unreachable!("the width is one of WIDTHS"),
                }
            };
        }
        for_widths!(2 3 4 5 6 7 8 9 12 16 32 64)
    }

    /// Each step is a loop without branches over the whole batch, so that the bounds overlap in the processor.
    #[inline(always)]
    fn spawn_in<const W: usize>(&self, bounds: &Bounds, first: usize, scratch: &mut Scratch) -> usize {
        let (rows, nobody) = (self.rows.as_chunks::<W>().0, self.len as u32);
        let parents = bounds.defining.as_chunks::<W>().0[first..].iter().zip(&bounds.claims[first..]);
        let children = scratch.children.defining.as_chunks_mut::<W>().0;
        let claims = &mut scratch.children.claims[..children.len()];

        let mut born = 0;
        for ((defining, &[taker, owner]), volume) in parents.zip(&mut scratch.volumes) {
            let (point, floor) = (&rows[taker as usize], &rows[owner as usize]);
            let corners: [&[f64; W]; W] = std::array::from_fn(|k| &rows[defining[k] as usize]);
            let mut product = 1.0;
            for j in 0..W {
                let highest = |a: f64, corner: &&[f64; W]| if a > corner[j] { a } else { corner[j] };
                let lower = corners[..j].iter().fold(point[j], highest);
                product *= corners[j][j] - highest(lower, &floor);
                // The bound that has the taker in place `j` is new if it is under no other bound.
                // The taker is the later point, so a tie counts as its being higher.
                let is_new = corners[j + 1..].iter().fold(lower, highest) <= point[j];
                (children[born], claims[born]) = (*defining, [taker, owner]);
                children[born][j] = taker;
                born += usize::from(is_new & (point[j] > floor[j]));
            }
            *volume = super::measure(product);
            if self.scope == Scope::CoveredTwice {
                (children[born], claims[born]) = (*defining, [taker, taker]);
                born += usize::from(owner == nobody);
            }
        }

        self.search.find_takers(self.len, &children[..born], &mut claims[..born]);
        if self.scope == Scope::Whole {
            return born;
        }
        let mut kept = 0;
        for child in 0..born {
            let claim = claims[child];
            (children[kept], claims[kept]) = (children[child], claim);
            kept += usize::from(claim != [nobody; 2]);
        }
        kept
    }

    /// The lower and upper edge, in `column`, of the box that a bound loses to the floor.
    fn edges(&self, defining: &[u32], column: usize) -> (f64, f64) {
        let value = |&row: &u32| self.rows[row as usize * self.width + column];
        let floor = value(&(self.len as u32));
        (defining[..column].iter().map(value).fold(floor, f64::max), value(&defining[column]))
    }
}
