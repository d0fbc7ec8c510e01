//! Splits a box into disjoint boxes by the point that first covers them, in any number of columns.
//!
//! Points arrive in the given order. The part of the box that they have not yet covered is a disjoint
//! union of boxes, one below each *local upper bound*. A point removes the bounds that it lies strictly
//! under, and leaves new ones in their place (Lacour, Klamroth and Fonseca, arXiv:1510.01963).
//!
//! All points are known beforehand, so a bound need not wait in a list: it looks up the first point under
//! it, its *taker*, and splits at once. The bounds thus form a tree. A depth-first walk of that tree holds
//! few of them at a time, its subtrees can go to different threads, and a sample of it forecasts its size.

mod search;
mod walk;

use self::search::Search;
use super::limits::{MAX_SWEPT_COLUMNS, require_few_columns};
use crate::simd::vectorised;
use crate::{Result, Rows, Runtime};

/// The widths for which the inner loops are compiled. Other widths are padded with unit columns.
const WIDTHS: [usize; 12] = [2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 32, MAX_SWEPT_COLUMNS];

pub struct Sweep {
    /// Rows of `width` values: the points, the floor, and for each column a point on that face of the box.
    rows: Vec<f64>,
    width: usize,
    /// The number of points. As a taker it stands for the floor, which takes what no point covers.
    len: usize,
    search: Search,
    leftover: Leftover,
}

/// Whether the boxes that no point covers are visited too.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftover {
    Skip,
    Visit,
}

/// Local upper bounds. Coordinate `j` of a bound is coordinate `j` of its `j`th defining row.
#[derive(Default)]
struct Bounds {
    defining: Vec<u32>,
    takers: Vec<u32>,
}

/// Room for the children of a batch of bounds.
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
        leftover: Leftover,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (len, columns) = (points.len(), ceiling.len());
        require_few_columns(columns)?;
        let width = WIDTHS.into_iter().find(|&width| width >= columns).unwrap_or(MAX_SWEPT_COLUMNS);
        let mut rows = vec![0.0; (len + 1 + width) * width];
        let sources = points.iter().chain(std::iter::repeat(floor));
        for (row, source) in rows.chunks_exact_mut(width).zip(sources) {
            row[..columns].copy_from_slice(&source[..columns]);
        }
        for (column, face) in rows[(len + 1) * width..].chunks_exact_mut(width).enumerate() {
            face[column] = ceiling.get(column).copied().unwrap_or(1.0);
        }
        let search = Search::new(Rows::new(&rows, width), len, runtime)?;
        Ok(Self { rows, width, len, search, leftover })
    }

    /// The whole box, which the first point takes.
    fn root(&self) -> Bounds {
        Bounds { defining: (1..=self.width).map(|face| (self.len + face) as u32).collect(), takers: vec![0] }
    }

    /// Replaces the last `count` bounds with their children, and leaves in `scratch.volumes` the volume
    /// that each lost to its taker. `inspect` sees their takers and those volumes.
    fn split(
        &self,
        bounds: &mut Bounds,
        count: usize,
        scratch: &mut Scratch,
        mut inspect: impl FnMut(&[u32], &[f64]),
    ) {
        let first = bounds.len() - count;
        let born = self.spawn(bounds, first, scratch);
        inspect(&bounds.takers[first..], &scratch.volumes[..count]);
        bounds.truncate(first, self.width);
        bounds.defining.extend_from_slice(&scratch.children.defining[..born * self.width]);
        bounds.takers.extend_from_slice(&scratch.children.takers[..born]);
    }

    /// Fills `scratch` from the bounds past `first`, and returns the number of children.
    fn spawn(&self, bounds: &Bounds, first: usize, scratch: &mut Scratch) -> usize {
        scratch.make_room(bounds.len() - first, self.width);
        macro_rules! by_width {
            ($($width:literal)*) => {
                match self.width {
                    $($width => vectorised(#[inline(always)] || self.spawn_in::<$width>(bounds, first, scratch)),)*
                    _ => unreachable!("the width is one of WIDTHS"),
                }
            };
        }
        by_width!(2 3 4 5 6 7 8 9 12 16 32 64)
    }

    /// Each step is a loop without branches over the whole batch, so that the bounds overlap in the processor.
    #[inline(always)]
    fn spawn_in<const W: usize>(&self, bounds: &Bounds, first: usize, scratch: &mut Scratch) -> usize {
        let rows = self.rows.as_chunks::<W>().0;
        let floor = &rows[self.len];
        let parents = bounds.defining.as_chunks::<W>().0[first..].iter().zip(&bounds.takers[first..]);
        let children = scratch.children.defining.as_chunks_mut::<W>().0;
        let takers = &mut scratch.children.takers[..children.len()];

        let mut born = 0;
        for ((defining, &taker), volume) in parents.zip(&mut scratch.volumes) {
            let point = &rows[taker as usize];
            let corners: [&[f64; W]; W] = std::array::from_fn(|k| &rows[defining[k] as usize]);
            let mut product = 1.0;
            for j in 0..W {
                let highest = |a: f64, corner: &&[f64; W]| if a > corner[j] { a } else { corner[j] };
                let lower = corners[..j].iter().fold(point[j], highest);
                product *= corners[j][j] - lower;
                // The bound that has the taker in place `j` is new if it is under no other bound.
                // The taker is the later point, so a tie counts as its being higher.
                let is_new = corners[j + 1..].iter().fold(lower, highest) <= point[j];
                children[born] = *defining;
                children[born][j] = taker;
                takers[born] = taker;
                born += usize::from(is_new & (point[j] > floor[j]));
            }
            *volume = super::measure(product);
        }

        self.search.find_takers(rows, self.len, &children[..born], &mut takers[..born]);
        if self.leftover == Leftover::Visit {
            return born;
        }
        let mut kept = 0;
        for child in 0..born {
            (children[kept], takers[kept]) = (children[child], takers[child]);
            kept += usize::from((takers[kept] as usize) < self.len);
        }
        kept
    }

    /// The lower and upper edge, in `column`, of the box that a bound loses to its taker.
    fn edges(&self, defining: &[u32], taker: u32, column: usize) -> (f64, f64) {
        let value = |&row: &u32| self.rows[row as usize * self.width + column];
        (defining[..column].iter().map(value).fold(value(&taker), f64::max), value(&defining[column]))
    }
}

impl Bounds {
    fn len(&self) -> usize {
        self.takers.len()
    }

    fn truncate(&mut self, len: usize, width: usize) {
        self.defining.truncate(len * width);
        self.takers.truncate(len);
    }

    fn get(&self, index: usize, width: usize) -> (&[u32], u32) {
        (&self.defining[index * width..][..width], self.takers[index])
    }

    fn pick(&self, indices: impl Iterator<Item = usize>, width: usize) -> Self {
        let mut picked = Self::default();
        for (defining, taker) in indices.map(|index| self.get(index, width)) {
            picked.defining.extend_from_slice(defining);
            picked.takers.push(taker);
        }
        picked
    }
}

impl Scratch {
    fn make_room(&mut self, parents: usize, width: usize) {
        if self.volumes.len() < parents {
            let parents = parents.max(walk::BATCH);
            self.volumes.resize(parents, 0.0);
            self.children.takers.resize(parents * width, 0);
            self.children.defining.resize(parents * width * width, 0);
        }
    }
}
