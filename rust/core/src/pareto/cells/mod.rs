//! Fronts for any number of columns, by divide and conquer with bit sets at the leaves.
//!
//! Planes cut the points into cells of a few hundred. A cell is ranked after the cells whose boxes reach
//! below it. For each column it keeps the set of its points above any place, so a rival point meets the whole
//! cell in one AND per column, as in merge non-dominated sorting (arXiv:1809.06106). Cells that cannot beat
//! each other are ranked on different threads. Memory is linear.

mod axis;
mod solver;
mod split;

use std::sync::OnceLock;

use self::solver::{Ranked, Solver};
use self::split::split;
use super::ROWS_PER_THREAD;
use super::set::Set;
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
        let (mut places, mut low, mut high) = (vec![0; len * width], vec![u32::MAX; width], vec![0; width]);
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

    let boxes = Boxes::new(&cells);
    let (schedule, threads) =
        if threads > 1 { boxes.waves(threads) } else { ((0..cells.len()).collect(), 1) };
    let results: Vec<OnceLock<Ranked>> = cells.iter().map(|_| OnceLock::new()).collect();
    runtime.for_each(threads, schedule.into_iter(), Solver::default, |solver, index| {
        let (cell, rivals): (_, Vec<usize>) = (&cells[index], boxes.rivals(index).collect());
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

/// Finds the cells that can beat a cell, from their bounding boxes.
struct Boxes<'a> {
    cells: &'a [Cell<'a>],
    /// Every cell's low corner, column after column.
    lows: Vec<u32>,
}

impl<'a> Boxes<'a> {
    fn new(cells: &'a [Cell<'a>]) -> Self {
        let columns = 0..cells[0].low.len();
        Self { cells, lows: columns.flat_map(|j| cells.iter().map(move |cell| cell.low[j])).collect() }
    }

    /// The earlier cells whose low corner is below the high corner of cell `index`.
    fn rivals(&self, index: usize) -> impl Iterator<Item = usize> {
        let mut words = vec![0; index.div_ceil(64)];
        vectorised(
            #[inline(always)]
            || {
                let mut is_rival = vec![true; index];
                for (lows, &high) in self.lows.chunks_exact(self.cells.len()).zip(&self.cells[index].high) {
                    is_rival.iter_mut().zip(lows).for_each(|(is_rival, &low)| *is_rival &= low < high);
                }
                for (word, flags) in words.iter_mut().zip(is_rival.chunks(64)) {
                    *word = flags.iter().enumerate().fold(0, |word, (i, &flag)| word | u64::from(flag) << i);
                }
            },
        );
        words.into_iter().enumerate().flat_map(|(at, word): (usize, u64)| {
            let rest = |&word: &u64| Some(word & word.wrapping_sub(1));
            let bits = std::iter::successors(Some(word), rest).take_while(|&word| word != 0);
            bits.map(move |word| 64 * at + word.trailing_zeros() as usize)
        })
    }

    /// Orders the cells in waves, within which none is another's rival, and says how many threads that feeds.
    fn waves(&self, threads: usize) -> (Vec<usize>, usize) {
        let mut waves: Vec<usize> = Vec::with_capacity(self.cells.len());
        for index in 0..self.cells.len() {
            waves.push(self.rivals(index).map(|rival| waves[rival] + 1).max().unwrap_or(0));
        }
        let mut schedule: Vec<usize> = (0..waves.len()).collect();
        schedule.sort_by_key(|&index| waves[index]);
        let count = waves[schedule[waves.len() - 1]] + 1;
        // Beside each thread that ranks a cell, another can index the next.
        (schedule, threads.min(2 * waves.len() / count))
    }
}
