//! Fronts for any number of columns, by divide and conquer with bit sets at the leaves.
//!
//! Planes cut the points into cells of a few hundred. A cell is ranked after the cells whose boxes reach
//! below it. For each column it keeps the set of its points above any place, so a rival point meets the whole
//! cell in one AND per column, as in merge non-dominated sorting (arXiv:1809.06106). Cells that cannot dominate
//! each other are ranked on different threads. Memory is linear.

mod axis;
mod boxes;
mod solver;
mod split;

use std::sync::OnceLock;

use self::boxes::Boxes;
use self::solver::{Ranked, Solver};
use self::split::split;
use super::ROWS_PER_THREAD;
use super::set::Set;
use crate::memory::Vec;
use crate::simd::vectorised;
use crate::{Result, Runtime};

struct Cell<'a> {
    positions: &'a [u32],
    /// The points' places, column after column.
    places: Vec<u32>,
    /// The corners of the points' bounding box.
    low: Vec<u32>,
    high: Vec<u32>,
}

impl<'a> Cell<'a> {
    #[inline(always)]
    fn gather(positions: &'a [u32], columns: &[Vec<u32>]) -> Self {
        let (len, width) = (positions.len(), columns.len());
        let (mut places, mut low, mut high) =
            (Vec::zeros(len * width), Vec::filled(u32::MAX, width), Vec::zeros(width));
        for (column, own) in places.chunks_exact_mut(len).enumerate() {
            let (all, mut least, mut most) = (&columns[column][..], u32::MAX, 0);
            for (place, &position) in own.iter_mut().zip(positions) {
                *place = all[position as usize];
                (least, most) = (least.min(*place), most.max(*place));
            }
            (low[column], high[column]) = (least, most);
        }
        Self { positions, places, low, high }
    }

    #[inline(always)]
    fn column(&self, column: usize) -> &[u32] {
        &self.places[column * self.positions.len()..][..self.positions.len()]
    }
}

/// Calls `found(position, front)` for each of the ascending `positions` that is in a front up to `last_front`.
///
/// `columns` hold every position's places, for each column but the first.
pub fn fronts(
    mut positions: Vec<u32>,
    mut columns: Vec<Vec<u32>>,
    last_front: u32,
    runtime: &Runtime,
    mut found: impl FnMut(usize, u32),
) -> Result<()> {
    columns.insert(0, (0..columns[0].len() as u32).collect());
    let threads = runtime.threads().min(2 * positions.len() / ROWS_PER_THREAD);
    let cells = cut_into_cells(&mut positions, &columns, threads, runtime)?;
    drop(columns);

    let boxes = Boxes::new(&cells, last_front == u32::MAX);
    let (schedule, fed) = if threads > 1 { boxes.waves() } else { ((0..cells.len()).collect(), 1) };
    let results: Vec<OnceLock<Ranked>> = cells.iter().map(|_| OnceLock::new()).collect();
    runtime.for_each(threads.min(fed), schedule.into_iter(), Solver::default, |solver, index| {
        let (cell, rivals) = (&cells[index], boxes.rivals(index));
        // The index needs no fronts, so it is built while the rivals may still be under way.
        vectorised(
            #[inline(always)]
            || solver.index(cell, !rivals.is_empty()),
        );
        let finished = |rival: usize| Ok((&cells[rival], wait_for(&results[rival], runtime)?));
        let rivals = rivals.into_iter().map(finished).collect::<Result<Vec<_>>>()?;
        let ranked = vectorised(
            #[inline(always)]
            || solver.rank(cell, &rivals, last_front),
        );
        results[index].get_or_init(|| ranked);
        Ok(())
    })?;
    for (cell, ranked) in cells.iter().zip(results.iter().filter_map(OnceLock::get)) {
        ranked.fronts.iter().for_each(|(point, front)| found(cell.positions[point] as usize, front));
    }
    Ok(())
}

fn cut_into_cells<'a>(
    positions: &'a mut [u32],
    columns: &[Vec<u32>],
    threads: usize,
    runtime: &Runtime,
) -> Result<Vec<Cell<'a>>> {
    // The first few cuts make parts for the threads, small enough to even out.
    let share = if threads > 1 { 2 * positions.len() / (3 * threads) } else { usize::MAX };
    let parts = split(positions, columns, share, runtime)?;
    let mut cells: Vec<Vec<Cell>> = parts.iter().map(|_| Vec::new()).collect();
    let finish = |_: &mut (), (cells, part): (&mut Vec<_>, _)| {
        for positions in split(part, columns, Set::CAPACITY, runtime)? {
            runtime.check()?;
            cells.push(Cell::gather(positions, columns));
        }
        Ok(())
    };
    runtime.for_each(threads, cells.iter_mut().zip(parts), || (), finish)?;
    Ok(cells.into_iter().flatten().collect())
}

/// Rivals come earlier in the schedule, so another thread is at work on this one, unless it was interrupted.
fn wait_for<'a>(result: &'a OnceLock<Ranked>, runtime: &Runtime) -> Result<&'a Ranked> {
    loop {
        if let Some(ranked) = result.get() {
            return Ok(ranked);
        }
        runtime.check()?;
        std::thread::yield_now();
    }
}
