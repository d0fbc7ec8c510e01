//! Ranks one cell, given the cells that can beat it.

use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::Cell;
use super::axis::Axis;
use super::set::{Set, WORDS};

/// A cell's points, front by front.
#[derive(Default)]
pub struct Ranked {
    positions: Vec<u32>,
    /// The points' places, row-major.
    places: Vec<u32>,
    /// Each front that occurs, ascending, and where its points end.
    fronts: Vec<(u32, u32)>,
}

impl Ranked {
    /// Each front that occurs, with its positions.
    pub fn fronts(&self) -> impl Iterator<Item = (u32, &[u32])> {
        (0..self.fronts.len()).map(|run| (self.fronts[run].0, &self.positions[self.span(run)]))
    }

    #[inline(always)]
    fn span(&self, run: usize) -> std::ops::Range<usize> {
        run.checked_sub(1).map_or(0, |previous| self.fronts[previous].1 as usize)..self.fronts[run].1 as usize
    }
}

/// The memory that a thread reuses from cell to cell.
#[derive(Default)]
pub struct Solver {
    axes: Vec<Axis>,
    /// For each point, the points of its own cell that it beats.
    beaten: Vec<Set>,
    /// Groups of points, each with the front in which other cells leave them; the fronts descend.
    floors: Vec<(u32, Set)>,
}

impl Solver {
    /// Ranks `cell` through `last_front`. `rivals` are the earlier cells that may beat some of its points.
    #[inline(always)]
    pub fn rank(&mut self, cell: &Cell, rivals: &[(&Cell, &Ranked)], last_front: u32) -> Ranked {
        let (len, width) = (cell.positions.len(), cell.low.len());
        self.beaten.clear();
        self.beaten.resize(len, Set::first(len));
        self.axes.resize_with(width, Axis::default);
        // Within the cell, the points' order stands for the first column.
        for (column, axis) in self.axes.iter_mut().enumerate().skip(usize::from(rivals.is_empty())) {
            axis.build(cell.column(column), cell.low[column], cell.high[column], &mut self.beaten);
        }
        self.find_floors(cell, rivals);
        let (points, fronts) = self.peel(len, last_front);
        let mut places = vec![0; points.len() * width];
        for (row, &point) in places.chunks_exact_mut(width).zip(&points) {
            for (column, place) in row.iter_mut().enumerate() {
                *place = cell.places[column * len + point as usize];
            }
        }
        let positions = points.into_iter().map(|point| cell.positions[point as usize]).collect();
        Ranked { positions, places, fronts }
    }

    /// Meets the rivals' points from the last front down, so that the first to beat a point sets its floor.
    #[inline(always)]
    fn find_floors(&mut self, cell: &Cell, rivals: &[(&Cell, &Ranked)]) {
        let width = cell.low.len();
        let last_run = |(rival, (_, ranked)): (usize, &(&Cell, &Ranked))| {
            ranked.fronts.last().map(|&(front, _)| (front, rival as u32, ranked.fronts.len() as u32 - 1))
        };
        let mut runs: BinaryHeap<_> = rivals.iter().enumerate().filter_map(last_run).collect();
        let mut unbeaten = Set::first(cell.positions.len());
        let mut overlaps = Vec::new();
        self.floors.clear();
        while !unbeaten.is_empty()
            && let Some(mut next) = runs.peek_mut()
        {
            let (front, rival, run) = *next;
            let (rival, ranked) = rivals[rival as usize];
            // A column in which the whole rival lies below the cell decides nothing.
            overlaps.clear();
            overlaps.extend(self.axes.iter().enumerate().filter(|&(j, _)| rival.high[j] > cell.low[j]));
            let within_reach = above(&rival.low, &overlaps, unbeaten);
            if within_reach.is_empty() {
                PeekMut::pop(next);
                continue;
            }
            let span = ranked.span(run as usize);
            let mut beaten = Set::EMPTY;
            for point in ranked.places[span.start * width..span.end * width].chunks_exact(width) {
                beaten = beaten | above(point, &overlaps, within_reach);
            }
            if !beaten.is_empty() {
                unbeaten = unbeaten & !beaten;
                self.floors.push((front + 1, beaten));
            }
            match run.checked_sub(1) {
                Some(run) => *next = (ranked.fronts[run as usize].0, next.1, run),
                None => drop(PeekMut::pop(next)),
            }
        }
        self.floors.push((0, unbeaten));
    }

    /// Takes off one front after another, and returns the points in that order and where each front ends.
    ///
    /// A point joins the contest at its floor. Until then it holds nobody back, because whatever it beats
    /// has a floor at least as high.
    #[inline(always)]
    fn peel(&mut self, len: usize, last_front: u32) -> (Vec<u32>, Vec<(u32, u32)>) {
        let (mut points, mut fronts) = (Vec::with_capacity(len), Vec::new());
        let (mut open, mut front) = (Set::EMPTY, 0);
        while front <= last_front {
            while let Some((_, group)) = self.floors.pop_if(|(floor, _)| *floor == front) {
                open = open | group;
            }
            if open.is_empty() {
                let Some(&(floor, _)) = self.floors.last() else { break };
                front = floor;
                continue;
            }
            // A point's rivals all precede it, so one that is not yet beaten at its turn is in this front.
            let mut beaten = Set::EMPTY;
            for word in 0..WORDS {
                let mut candidates = open.0[word] & !beaten.0[word];
                while candidates != 0 {
                    let point = 64 * word + candidates.trailing_zeros() as usize;
                    points.push(point as u32);
                    open.0[word] &= !(1 << (point % 64));
                    beaten = beaten | self.beaten[point];
                    candidates &= (candidates - 1) & !self.beaten[point].0[word];
                }
            }
            fronts.push((front, points.len() as u32));
            front += 1;
        }
        (points, fronts)
    }
}

/// Those of `among` that lie above `places` on all the given axes.
#[inline(always)]
fn above(places: &[u32], axes: &[(usize, &Axis)], mut among: Set) -> Set {
    for &(column, axis) in axes {
        among = among & axis.above(places[column]);
    }
    among
}
