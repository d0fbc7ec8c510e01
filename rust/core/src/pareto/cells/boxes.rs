//! Which cells can dominate which, judged by their bounding boxes.

use super::Cell;
use crate::memory::Vec;
use crate::simd::vectorised;

/// Cells are compared with a corner so many at a time.
const GROUP: usize = u32::BITS as usize;

/// One corner of every cell: group after group, and within a group column after column.
struct Corners(Vec<[u32; GROUP]>);

impl Corners {
    fn new(cells: &[Cell], corner: impl for<'a> Fn(&'a Cell) -> &'a [u32]) -> Self {
        let corner = &corner;
        let column =
            move |group: &[Cell], j: usize| std::array::from_fn(|i| group.get(i).map_or(0, |c| corner(c)[j]));
        Self(
            cells
                .chunks(GROUP)
                .flat_map(|group| (0..group[0].low.len()).map(move |j| column(group, j)))
                .collect(),
        )
    }

    /// A bit for each of the first `len` cells: whether its corner is below `point` in every column.
    fn below(&self, point: &[u32], len: usize) -> Vec<u32> {
        let mut words = Vec::zeros(len.div_ceil(GROUP));
        vectorised(
            #[inline(always)]
            || {
                for (word, group) in words.iter_mut().zip(self.0.chunks_exact(point.len())) {
                    let mut bits: [u32; GROUP] = std::array::from_fn(|i| 1 << i);
                    for (places, &limit) in group.iter().zip(point) {
                        bits = std::array::from_fn(|i| if places[i] < limit { bits[i] } else { 0 });
                    }
                    *word = bits.iter().fold(0, |word, bit| word | bit);
                }
            },
        );
        if let Some(partial) = words.get_mut(len / GROUP) {
            *partial &= (1 << (len % GROUP)) - 1;
        }
        words
    }
}

pub struct Boxes<'a> {
    cells: &'a [Cell<'a>],
    lows: Corners,
    highs: Corners,
    keeps_every_front: bool,
}

impl<'a> Boxes<'a> {
    pub fn new(cells: &'a [Cell<'a>], keeps_every_front: bool) -> Self {
        let (lows, highs) = (Corners::new(cells, |cell| &cell.low), Corners::new(cells, |cell| &cell.high));
        Self { cells, lows, highs, keeps_every_front }
    }

    /// The earlier cells that may decide the front of a point in cell `index`.
    pub fn rivals(&self, index: usize) -> Vec<usize> {
        let cell = &self.cells[index];
        let mut words = self.lows.below(&cell.high, index);
        // A cell wholly below this one speaks for those wholly below itself, provided it keeps its points.
        if self.keeps_every_front {
            let under = self.highs.below(&cell.low, index);
            if let Some(at) = under.iter().rposition(|&word| word != 0) {
                let nearest = GROUP * at + under[at].ilog2() as usize;
                let hidden = self.highs.below(&self.cells[nearest].low, nearest);
                words.iter_mut().zip(hidden).for_each(|(word, hidden)| *word &= !hidden);
            }
        }
        let mut rivals = Vec::with_capacity(words.iter().map(|word| word.count_ones() as usize).sum());
        for (at, mut word) in words.into_iter().enumerate() {
            while word != 0 {
                rivals.push(GROUP * at + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        rivals
    }

    /// Orders the cells in waves, within which none is another's rival, and says how many threads that feeds.
    pub fn waves(&self) -> (Vec<usize>, usize) {
        let mut waves: Vec<usize> = Vec::with_capacity(self.cells.len());
        for index in 0..self.cells.len() {
            waves.push(self.rivals(index).into_iter().map(|rival| waves[rival] + 1).max().unwrap_or(0));
        }
        let mut schedule: Vec<usize> = (0..waves.len()).collect();
        schedule.sort_by_key(|&index| waves[index]);
        let count = waves[schedule[waves.len() - 1]] + 1;
        // Beside each thread that ranks a cell, another can index the next.
        (schedule, 2 * waves.len() / count)
    }
}
