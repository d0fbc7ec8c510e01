//! Ranks one cell, given the cells that can dominate it.

use std::collections::binary_heap::PeekMut;

use super::Cell;
use super::axis::Axis;
use crate::memory::Vec;
use crate::pareto::peel::{Fronts, peel};
use crate::pareto::set::Set;

/// After a short front that dominated nothing, up to this many of a rival's next points are tried at once.
const LOOK_AHEAD: u32 = 64;
const SHORT_FRONT: usize = 4;
/// After so many columns, a point seldom dominates any of a cell.
const AXES_PER_LOOK: usize = 12;

/// A cell's points, front by front.
pub struct Ranked {
    pub fronts: Fronts,
    /// The points' places, row-major, in that order.
    places: Vec<u32>,
}

/// The memory that a thread reuses from cell to cell.
#[derive(Default)]
pub struct Solver {
    axes: Vec<Axis>,
    /// For each point, the points of its own cell that it dominates.
    dominated: Vec<Set>,
    /// Groups of points, each with the front in which other cells leave them; the fronts descend.
    floors: Vec<(u32, Set)>,
}

impl Solver {
    /// Prepares to rank `cell`.
    #[inline(always)]
    pub fn index(&mut self, cell: &Cell, has_rivals: bool) {
        let (len, width) = (cell.positions.len(), cell.low.len());
        self.dominated.clear();
        self.dominated.resize(len, Set::first(len));
        self.axes.resize_with(width, Axis::default);
        // Within the cell, the points' order stands for the first column.
        for (column, axis) in self.axes.iter_mut().enumerate().skip(usize::from(!has_rivals)) {
            axis.build(cell.column(column), cell.low[column], cell.high[column], &mut self.dominated);
        }
    }

    /// Ranks the indexed `cell` through `last_front`. `rivals` are the cells that may dominate some of its points.
    #[inline(always)]
    pub fn rank(&mut self, cell: &Cell, rivals: &[(&Cell, &Ranked)], last_front: u32) -> Ranked {
        let (len, width) = (cell.positions.len(), cell.low.len());
        self.find_floors(cell, rivals);
        let fronts = peel(&self.dominated, &self.floors, last_front);
        let mut places = Vec::zeros(fronts.points.len() * width);
        for (row, &point) in places.chunks_exact_mut(width).zip(&fronts.points) {
            for (column, place) in row.iter_mut().enumerate() {
                *place = cell.places[column * len + point as usize];
            }
        }
        Ranked { fronts, places }
    }

    /// Meets the rivals' points from the last front down, so that the first to dominate a point sets its floor.
    #[inline(always)]
    fn find_floors(&mut self, cell: &Cell, rivals: &[(&Cell, &Ranked)]) {
        let width = cell.low.len();
        let last_run = |(rival, (_, ranked)): (usize, &(&Cell, &Ranked))| {
            let runs = &ranked.fronts.runs;
            runs.last().map(|&(front, _)| (front, rival as u32, runs.len() as u32 - 1))
        };
        let mut runs = Vec::from_iter(rivals.iter().enumerate().filter_map(last_run)).into_heap();
        let mut undominated = Set::first(cell.positions.len());
        let mut overlaps = Vec::new();
        self.floors.clear();
        while !undominated.is_empty()
            && let Some(mut next) = runs.peek_mut()
        {
            let (front, rival, run) = *next;
            let (rival, ranked) = rivals[rival as usize];
            // A column in which the whole rival lies below the cell decides nothing.
            overlaps.clear();
            overlaps.extend(self.axes.iter().enumerate().filter(|&(j, _)| rival.high[j] > cell.low[j]));
            let within_reach = above(&rival.low, &overlaps, undominated);
            if within_reach.is_empty() {
                PeekMut::pop(next);
                continue;
            }
            let places = |point: u32| &ranked.places[point as usize * width..][..width];
            let span = ranked.fronts.runs[run as usize].1.clone();
            let (mut left, span_len, mut dominated) = (span.start, span.len(), Set::EMPTY);
            for point in span {
                dominated = dominated | above(places(point), &overlaps, within_reach);
            }
            if dominated.is_empty() {
                // Where fronts are short, this passes over many without a turn in the heap for each.
                let last = if span_len <= SHORT_FRONT { left.saturating_sub(LOOK_AHEAD) } else { left };
                while left > last && above(places(left - 1), &overlaps, within_reach).is_empty() {
                    left -= 1;
                }
            } else {
                undominated = undominated & !dominated;
                self.floors.push((front + 1, dominated));
            }
            match ranked.fronts.runs[..run as usize].iter().rposition(|(_, span)| span.start < left) {
                Some(run) => *next = (ranked.fronts.runs[run].0, next.1, run as u32),
                None => drop(PeekMut::pop(next)),
            }
        }
        self.floors.push((0, undominated));
    }
}

/// Those of `among` that lie above `places` on all the given axes.
#[inline(always)]
fn above(places: &[u32], axes: &[(usize, &Axis)], mut among: Set) -> Set {
    for group in axes.chunks(AXES_PER_LOOK) {
        for &(column, axis) in group {
            among = among & axis.above(places[column]);
        }
        if axes.len() > AXES_PER_LOOK && among.is_empty() {
            break;
        }
    }
    among
}
