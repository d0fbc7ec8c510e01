//! Finds a bound's taker: the first point that lies under it in every column.
//!
//! Bit `i` of a set stands for point `i`. The points under a bound are the AND of one set per column.

use crate::hypervolume::limits::Work;
use crate::memory::Vec;
use crate::order::{key, sort_by_key};
use crate::{Result, Rows, Runtime};

/// Up to this many points, comparing all pairs is cheaper than sorting.
const MAX_COMPARED: usize = 24;
const MAX_EXACT: usize = 64 * CHUNK;
/// Coarse sets per column. Many points in many columns get fewer: they lie far apart, and memory counts.
const BUCKETS: usize = 256;
const FEW_BUCKETS: usize = 64;
const MAX_NARROW_WIDTH: usize = 3;
const MAX_SHORT_LEN: usize = 1 << 13;
/// Columns are sorted on a thread for every so many points.
const POINTS_PER_THREAD: usize = 1 << 12;
/// Words of the coarse sets that are read at a time.
const CHUNK: usize = 8;

pub enum Search {
    /// For each row and column, the `words` of the points that are lower there.
    Exact {
        sets: Vec<u64>,
        words: usize,
    },
    Coarse(Coarse),
}

/// Sets for every `1 << shift`th rank only, in linear memory. They admit a few points too many.
pub struct Coarse {
    /// For each row and column, how many points are lower there.
    ranks: Vec<u32>,
    shift: u32,
    /// For each column and bucket, the chunks of the points in the buckets below.
    sets: Vec<Vec<[u64; CHUNK]>>,
    chunks: usize,
}

impl Search {
    /// The first `len` rows are the points. In its own column, a later row is above them all.
    pub fn new(rows: Rows, len: usize, runtime: &Runtime) -> Result<Self> {
        Ok(if len <= MAX_EXACT {
            let words = len.div_ceil(64).next_power_of_two();
            Self::Exact { sets: exact_sets(rows, len, words), words }
        } else {
            Self::Coarse(Coarse::new(rows, len, runtime)?)
        })
    }

    /// The cost of the searches for one bound's children.
    pub fn work_per_bound(&self, width: usize) -> Work {
        let per_column = match self {
            Self::Exact { .. } => 3,
            Self::Coarse(coarse) => 9 + coarse.chunks / 3,
        };
        Work((width * per_column) as f64)
    }

    /// Replaces the taker in each claim with the next point under that bound, or with `len` if there is none.
    #[inline(always)]
    pub fn find_takers<const W: usize>(&self, len: usize, bounds: &[[u32; W]], claims: &mut [[u32; 2]]) {
        let pairs = bounds.iter().zip(claims).map(|(defining, [taker, _])| (defining, taker));
        match self {
            Self::Exact { sets, words: 1 } => find_exact::<W, 1>(sets, len, pairs),
            Self::Exact { sets, words: 2 } => find_exact::<W, 2>(sets, len, pairs),
            Self::Exact { sets, words: 4 } => find_exact::<W, 4>(sets, len, pairs),
            Self::Exact { sets, .. } => find_exact::<W, 8>(sets, len, pairs),
            Self::Coarse(coarse) => {
                for (defining, taker) in pairs {
                    *taker = coarse.first_under(defining, *taker as usize).unwrap_or(len) as u32;
                }
            }
        }
    }
}

/// Fills `order` with the points from the lowest in `column`. Of two that tie, the later is higher.
fn sort_column(rows: Rows, len: usize, column: usize, order: &mut Vec<(u64, usize)>) {
    order.clear();
    order.extend(rows.iter().take(len).map(|row| key(row[column])).zip(0..));
    sort_by_key(order, |item| item.0);
}

fn exact_sets(rows: Rows, len: usize, words: usize) -> Vec<u64> {
    let width = rows.width();
    let mut sets = Vec::zeros(rows.len() * width * words);
    sets[len * width * words..].fill(u64::MAX);
    if len <= MAX_COMPARED {
        // A search starts past the points that define the bound.
        for (row, (sets, point)) in sets.chunks_exact_mut(width).zip(rows.iter()).take(len).enumerate() {
            for later in row + 1..len {
                for ((set, value), other) in sets.iter_mut().zip(point).zip(rows.row(later)) {
                    *set |= u64::from(other < value) << later;
                }
            }
        }
        return sets;
    }
    let mut order = Vec::with_capacity(len);
    for column in 0..width {
        sort_column(rows, len, column, &mut order);
        for word in 0..len.div_ceil(64) {
            let mut lower = 0;
            for &(_, row) in &order {
                sets[(row * width + column) * words + word] = lower;
                lower |= u64::from(row / 64 == word) << (row % 64);
            }
        }
    }
    sets
}

#[inline(always)]
fn find_exact<'a, const W: usize, const WORDS: usize>(
    sets: &[u64],
    len: usize,
    pairs: impl Iterator<Item = (&'a [u32; W], &'a mut u32)>,
) {
    let sets = sets.as_chunks::<WORDS>().0.as_chunks::<W>().0;
    for (defining, taker) in pairs {
        let mut under: [u64; WORDS] = std::array::from_fn(|word| LATER[*taker as usize % MAX_EXACT][word]);
        for (column, &row) in defining.iter().enumerate() {
            intersect(&mut under, &sets[row as usize][column]);
        }
        *taker = first_member(&under).min(len) as u32;
    }
}

#[inline(always)]
fn intersect<const WORDS: usize>(set: &mut [u64; WORDS], other: &[u64; WORDS]) {
    *set = std::array::from_fn(|word| set[word] & other[word]);
}

/// The least member, or the set's capacity if it is empty. It has no branch to mispredict.
#[inline(always)]
fn first_member<const WORDS: usize>(set: &[u64; WORDS]) -> usize {
    let occupied = (0..WORDS).fold(1 << (WORDS - 1), |bits, word| bits | u32::from(set[word] != 0) << word);
    let word = occupied.trailing_zeros() as usize % WORDS;
    64 * word + set[word].trailing_zeros() as usize
}

impl Coarse {
    fn new(rows: Rows, len: usize, runtime: &Runtime) -> Result<Self> {
        let (width, chunks) = (rows.width(), len.div_ceil(64 * CHUNK));
        let buckets = if width <= MAX_NARROW_WIDTH || len <= MAX_SHORT_LEN { BUCKETS } else { FEW_BUCKETS };
        let shift = len.div_ceil(buckets).next_power_of_two().ilog2();
        let fill = |order: &mut Vec<_>,
                    (column, (ranks, sets)): (usize, &mut (Vec<u32>, Vec<[u64; CHUNK]>))| {
            sort_column(rows, len, column, order);
            ranks.resize(len, 0);
            sets.reserve((len.div_ceil(1 << shift) + 1) * chunks);
            sets.resize(chunks, [0; CHUNK]);
            for (bucket, members) in order.chunks(1 << shift).enumerate() {
                sets.extend_from_within(bucket * chunks..sets.len());
                let words = sets[(bucket + 1) * chunks..].as_flattened_mut();
                for (rank, &(_, row)) in (bucket << shift..).zip(members) {
                    ranks[row] = rank as u32;
                    words[row / 64] |= 1 << (row % 64);
                }
            }
            Ok(())
        };
        let mut columns = Vec::filled(Default::default(), width);
        runtime.for_each(len / POINTS_PER_THREAD, columns.iter_mut().enumerate(), Vec::new, fill)?;
        let mut ranks = Vec::with_capacity(rows.values().len());
        (0..len).for_each(|row| ranks.extend(columns.iter().map(|(ranks, _)| ranks[row])));
        ranks.resize(rows.values().len(), len as u32);
        let sets = columns.into_iter().map(|(_, sets)| sets).collect();
        Ok(Self { ranks, shift, sets, chunks })
    }

    #[inline(always)]
    fn first_under<const W: usize>(&self, defining: &[u32; W], after: usize) -> Option<usize> {
        let ranks = self.ranks.as_chunks::<W>().0;
        let bound: [u32; W] = std::array::from_fn(|j| ranks[defining[j] as usize][j]);
        let sets: [&[[u64; CHUNK]]; W] = std::array::from_fn(|j| {
            let bucket = (bound[j] as usize + (1 << self.shift) - 1) >> self.shift;
            &self.sets[j][bucket * self.chunks..][..self.chunks]
        });
        let mut under = LATER[after % (64 * CHUNK)];
        for chunk in after / (64 * CHUNK)..self.chunks {
            sets.iter().for_each(|set| intersect(&mut under, &set[chunk]));
            while under.iter().fold(0, |any, word| any | word) != 0 {
                let member = first_member(&under);
                let point = chunk * 64 * CHUNK + member;
                if ranks[point].iter().zip(&bound).fold(true, |all, (rank, limit)| all & (rank < limit)) {
                    return Some(point);
                }
                intersect(&mut under, &LATER[member]);
            }
            under = [u64::MAX; CHUNK];
        }
        None
    }
}

/// For each place in a chunk, the set of the later places.
static LATER: [[u64; CHUNK]; 64 * CHUNK] = {
    let mut sets = [[0; CHUNK]; 64 * CHUNK];
    let mut place = 64 * CHUNK - 1;
    while place > 0 {
        sets[place - 1] = sets[place];
        sets[place - 1][place / 64] |= 1 << (place % 64);
        place -= 1;
    }
    sets
};
