//! A k-d tree that finds the points under a corner.

use std::ops::Range;

use super::candidates::gather;
use super::limits::ROWS_PER_CHECK;
use super::{is_under, known_or, lower_to};
use crate::memory::Vec;
use crate::order::key;
use crate::{Result, Rows, Runtime};

const LEAF_LEN: usize = 8;
/// Marks a point, or a whole node, that searches pass over.
pub const HIDDEN: u32 = u32::MAX;

/// A complete binary tree: node 1 is the root, and node `i` has the children `2i` and `2i + 1`.
pub struct KdTree {
    width: usize,
    leaves: usize,
    /// The points in the order of the leaves. A point's place in it is its *slot*.
    values: Vec<f64>,
    /// The row of each slot.
    rows: Vec<u32>,
    /// The row of each slot, or `HIDDEN`.
    visible: Vec<u32>,
    /// For each node, the least corner of its visible points and the least of their rows.
    corners: Vec<f64>,
    least_rows: Vec<u32>,
}

impl KdTree {
    /// A tree of `rows`, all hidden.
    pub fn hidden(points: Rows, rows: &[u32], runtime: &Runtime) -> Result<Self> {
        let (width, leaves) = (points.width(), rows.len().div_ceil(LEAF_LEN).next_power_of_two());
        let mut tree = Self {
            width,
            leaves,
            values: Vec::new(),
            rows: Vec::from(rows),
            visible: Vec::filled(HIDDEN, rows.len()),
            corners: Vec::filled(f64::INFINITY, 2 * leaves * width),
            least_rows: Vec::filled(HIDDEN, 2 * leaves),
        };
        let mut items: Vec<_> = rows.iter().map(|&row| (0, row)).collect();
        tree.split(1, points, &mut items, runtime)?;
        tree.rows = items.into_iter().map(|item| item.1).collect();
        tree.values = gather(points, &tree.rows);
        Ok(tree)
    }

    /// A tree of `rows`, all visible.
    pub fn new(points: Rows, rows: &[u32], runtime: &Runtime) -> Result<Self> {
        let mut tree = Self::hidden(points, rows, runtime)?;
        tree.visible.copy_from_slice(&tree.rows);
        (1..2 * tree.leaves).rev().for_each(|node| tree.summarise(node));
        Ok(tree)
    }

    /// Splits at the median of each column in turn, which makes the tree blind to the columns' scales.
    fn split(&self, node: usize, points: Rows, items: &mut [(u64, u32)], runtime: &Runtime) -> Result<()> {
        if node >= self.leaves {
            return Ok(());
        }
        let (slots, column) = (self.slots(node), self.split_column(node));
        if slots.len() >= ROWS_PER_CHECK {
            runtime.check()?;
        }
        let (middle, part) = (self.slots(2 * node).len(), &mut items[slots]);
        part.iter_mut().for_each(|item| item.0 = key(points.row(item.1 as usize)[column]));
        part.select_nth_unstable_by_key(middle, |item| item.0);
        self.split(2 * node, points, items, runtime)?;
        self.split(2 * node + 1, points, items, runtime)
    }

    #[inline(always)]
    fn split_column(&self, node: usize) -> usize {
        node.ilog2() as usize % self.width
    }

    #[inline(always)]
    fn slots(&self, node: usize) -> Range<usize> {
        let (depth, len) = (node.ilog2(), self.len() as u64);
        let place = (node - (1 << depth)) as u64;
        ((place * len) >> depth) as usize..(((place + 1) * len) >> depth) as usize
    }

    fn summarise(&mut self, node: usize) {
        let (width, slots) = (self.width, self.slots(node));
        let (corner, later) = self.corners[node * width..].split_at_mut(width);
        let (corners, rows) = match node >= self.leaves {
            true => (&self.values[slots.start * width..], &self.visible[slots]),
            false => (&later[(node - 1) * width..], &self.least_rows[2 * node..][..2]),
        };
        for (point, _) in corners.chunks_exact(width).zip(rows).filter(|(_, row)| **row != HIDDEN) {
            lower_to(corner, point);
        }
        self.least_rows[node] = rows.iter().copied().min().unwrap_or(HIDDEN);
    }

    pub fn reveal(&mut self, slot: usize) {
        self.visible[slot] = self.rows[slot];
        let mut node = 1;
        while node < self.leaves {
            node = 2 * node + usize::from(slot >= self.slots(2 * node).end);
        }
        while node > 0 {
            self.summarise(node);
            node /= 2;
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn row(&self, slot: usize) -> u32 {
        self.rows[slot]
    }

    #[inline(always)]
    pub fn point<const WIDTH: usize>(&self, slot: usize) -> &[f64] {
        let width = known_or::<WIDTH>(self.width);
        &self.values[slot * width..][..width]
    }

    #[inline(always)]
    fn corner<const WIDTH: usize>(&self, node: usize) -> &[f64] {
        let width = known_or::<WIDTH>(self.width);
        &self.corners[node * width..][..width]
    }

    /// Gives `visit` the other visible rows before `end` that are under `ceiling`, those near `slot` first.
    ///
    /// `visit` may lower the ceiling, and ends the search by returning false, which is then the result.
    #[inline(always)]
    pub fn visit_under<const WIDTH: usize>(
        &self,
        slot: usize,
        end: u32,
        ceiling: &mut [f64],
        mut visit: impl FnMut(usize, &mut [f64]) -> bool,
    ) -> bool {
        let (centre, ceiling) = (self.point::<WIDTH>(slot), &mut ceiling[..known_or::<WIDTH>(self.width)]);
        let mut pending = Pending::root();
        while let Some(node) = pending.pop() {
            if self.least_rows[node] >= end || !is_under(self.corner::<WIDTH>(node), ceiling) {
                continue;
            }
            if node < self.leaves {
                let column = node.ilog2() as usize % centre.len();
                let near =
                    2 * node + usize::from(self.corner::<WIDTH>(2 * node + 1)[column] <= centre[column]);
                for child in [near ^ 1, near] {
                    pending.push_if(is_under(self.corner::<WIDTH>(child), ceiling), child);
                }
                continue;
            }
            let (slots, mut hits) = (self.slots(node), 0u32);
            for (bit, other) in slots.clone().enumerate() {
                let counts = (other != slot) & (self.visible[other] < end);
                hits |= u32::from(counts & is_under(self.point::<WIDTH>(other), ceiling)) << bit;
            }
            while hits != 0 {
                if !visit(slots.start + hits.trailing_zeros() as usize, ceiling) {
                    return false;
                }
                hits &= hits - 1;
            }
        }
        true
    }
}

/// The nodes that a depth-first search has yet to enter: at most one a level, and one more.
struct Pending {
    nodes: [u32; 32],
    len: usize,
}

impl Pending {
    #[inline(always)]
    fn root() -> Self {
        Self { nodes: [1; 32], len: 1 }
    }

    #[inline(always)]
    fn push_if(&mut self, wanted: bool, node: usize) {
        self.nodes[self.len] = node as u32;
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<usize> {
        self.len = self.len.checked_sub(1)?;
        Some(self.nodes[self.len] as usize)
    }
}
