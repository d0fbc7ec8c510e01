//! A static tree of bounding boxes with sixteen children a node, so that one node is a few vector operations.
//!
//! It finds the point of least cost for a query, and the points that lie below or above a corner.

mod search;

pub use search::Cost;

use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

pub const FANOUT: usize = 16;
/// A range's widest column is judged from at most about so many of its points.
const SAMPLE: usize = 8;
/// Splitting a longer range takes long enough to look at Ctrl-C first.
const ROWS_PER_CHECK: usize = 1 << 14;

/// One column of a node's children.
pub type Lanes = [f64; FANOUT];

/// Node `i` holds the entries from `i * FANOUT` on, as one [`Lanes`] per column. Spare lanes repeat the last entry.
#[derive(Clone, Debug)]
struct Level {
    entries: usize,
    lower: Vec<Lanes>,
    /// Empty where the entries are points.
    upper: Vec<Lanes>,
}

impl Level {
    fn nodes(&self) -> usize {
        self.entries.div_ceil(FANOUT)
    }

    #[inline(always)]
    fn corners(&self, node: usize, width: usize) -> (&[Lanes], &[Lanes]) {
        let upper = if self.upper.is_empty() { &self.lower } else { &self.upper };
        (&self.lower[node * width..][..width], &upper[node * width..][..width])
    }

    /// The bits of the lanes of `node` that hold entries.
    #[inline(always)]
    fn used(&self, node: usize) -> u32 {
        (1 << (self.entries - node * FANOUT).min(FANOUT)) - 1
    }

    /// The level whose entries are the boxes around this one's nodes.
    fn parent(&self, width: usize) -> Self {
        let least = |lanes: &Lanes| lanes.iter().fold(lanes[0], |low, &x| if x < low { x } else { low });
        let most = |lanes: &Lanes| lanes.iter().fold(lanes[0], |high, &x| if x > high { x } else { high });
        let entries = self.nodes();
        Self {
            entries,
            lower: in_lanes(entries, width, |node| self.corners(node, width).0.iter().map(least)),
            upper: in_lanes(entries, width, |node| self.corners(node, width).1.iter().map(most)),
        }
    }
}

/// The values of the entries, as one [`Lanes`] per node and column.
pub fn in_lanes<Values: Iterator<Item = f64>>(
    entries: usize,
    width: usize,
    entry: impl Fn(usize) -> Values,
) -> Vec<Lanes> {
    let mut nodes: Vec<Lanes> = Vec::zeros(entries.div_ceil(FANOUT) * width);
    let values = nodes.as_flattened_mut();
    for index in 0..entries.next_multiple_of(FANOUT) {
        let start = index / FANOUT * FANOUT * width + index % FANOUT;
        for (column, value) in entry(index.min(entries - 1)).enumerate() {
            values[start + column * FANOUT] = value;
        }
    }
    nodes
}

/// Points hold no NaN, and there are fewer than 2³² of them. A point's *slot* is its place in the tree.
#[derive(Clone, Debug)]
pub struct BoxTree {
    width: usize,
    /// The row of the point in each slot.
    rows: Vec<u32>,
    /// The points, and then ever larger boxes.
    levels: Vec<Level>,
}

impl BoxTree {
    /// The points in their own order and with no boxes: quick to make, but a search reads them all.
    pub fn flat(points: Rows) -> Self {
        Self::of_leaves(points, (0..points.len() as u32).collect())
    }

    /// Splits the points at the medians of their widest columns, in O(n log n).
    pub fn new(points: Rows, runtime: &Runtime) -> Result<Self> {
        let mut entries: Vec<u64> = (0..points.len() as u64).collect();
        split(&mut entries, points, runtime)?;
        let mut tree = Self::of_leaves(points, entries.iter().map(|&entry| entry as u32).collect());
        while let Some(top) = tree.levels.last().filter(|top| top.nodes() > 1) {
            tree.levels.push(top.parent(points.width()));
        }
        Ok(tree)
    }

    fn of_leaves(points: Rows, rows: Vec<u32>) -> Self {
        let lower =
            in_lanes(rows.len(), points.width(), |slot| points.row(rows[slot] as usize).iter().copied());
        let leaves = Level { entries: rows.len(), lower, upper: Vec::new() };
        Self { width: points.width(), rows, levels: Vec::from([leaves]) }
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// Overwrites the point in `slot`, with its own values or with infinities that hide it. The boxes stay.
    pub fn set(&mut self, slot: usize, values: impl Iterator<Item = f64>) {
        let end = if slot + 1 == self.rows.len() { FANOUT } else { slot % FANOUT + 1 };
        let columns = &mut self.levels[0].lower[slot / FANOUT * self.width..][..self.width];
        columns.iter_mut().zip(values).for_each(|(lanes, value)| lanes[slot % FANOUT..end].fill(value));
    }
}

/// Orders the entries so that every node's points are close together. An entry is a sorting key over a row.
fn split(entries: &mut [u64], points: Rows, runtime: &Runtime) -> Result<()> {
    let len = entries.len();
    if len <= FANOUT {
        return Ok(());
    }
    if len > ROWS_PER_CHECK {
        runtime.check()?;
    }
    let value = |entry: u64, column: usize| points.values()[entry as u32 as usize * points.width() + column];
    let (mut column, mut origin, mut widest) = (0, 0.0, 0.0);
    for candidate in 0..points.width() {
        let (mut low, mut high) = (f64::MAX, f64::MIN);
        for &entry in entries.iter().step_by(len / SAMPLE) {
            let x = value(entry, candidate);
            low = if x < low { x } else { low };
            high = if x > high { x } else { high };
        }
        if high - low > widest {
            (column, origin, widest) = (candidate, low, high - low);
        }
    }
    // Any order is correct, so the key need not be exact. Taken from a nearby origin, it keeps its digits.
    let origin = if origin.is_finite() { origin } else { 0.0 };
    for entry in entries.iter_mut() {
        let key = crate::order::key(value(*entry, column) - origin);
        *entry = (key >> 32 << 32) | u64::from(*entry as u32);
    }
    // The cut falls between the largest nodes that this range is made of.
    let node = FANOUT.pow((len - 1).ilog(FANOUT));
    let middle = len.div_ceil(node) / 2 * node;
    entries.select_nth_unstable(middle);
    let (left, right) = entries.split_at_mut(middle);
    split(left, points, runtime)?;
    split(right, points, runtime)
}
