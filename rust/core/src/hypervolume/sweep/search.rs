//! Finds a bound's taker: the first point that lies under it in every column.
//!
//! Bit `i` of a set stands for point `i`. The points under a bound are the AND of one set per column.

use std::array::from_fn;

use pulp::Simd;

use super::bounds::Bound;
use crate::hypervolume::limits::{Work, too_much_work};
use crate::memory::Vec;
use crate::order::{FROM, argsort};
use crate::{Result, Rows, Runtime};

/// Words of the coarse sets that are read at a time.
const CHUNK: usize = 8;
const MAX_EXACT: usize = 64 * CHUNK;
/// Coarse sets per column. Many points in many columns get fewer: they lie far apart, and memory counts.
const BUCKETS: usize = 256;
const FEW_BUCKETS: usize = 64;
const MAX_NARROW_WIDTH: usize = 3;
const MAX_SHORT_LEN: usize = 1 << 13;
/// Columns are sorted on a thread for every so many points.
const POINTS_PER_THREAD: usize = 1 << 12;
/// The points that coarse sets admit are checked so many at a time.
const GROUP: usize = 16;

pub enum Search {
    /// For each row and column, the `words` of the points that are lower there.
    Exact {
        sets: Vec<u64>,
        words: usize,
    },
    Coarse(Coarse),
}

impl Search {
    /// The first `len` rows are the points. In its own column, a later row is above them all.
    pub fn new(rows: Rows, len: usize, runtime: &Runtime) -> Result<Self> {
        let words = len.div_ceil(64).next_power_of_two();
        let sets = match words {
            1 => exact_sets::<1>(rows, len),
            2 => exact_sets::<2>(rows, len),
            4 => exact_sets::<4>(rows, len),
            CHUNK => exact_sets::<CHUNK>(rows, len),
            _ => return Ok(Self::Coarse(Coarse::new(rows, len, runtime)?)),
        };
        Ok(Self::Exact { sets, words })
    }

    /// The cost of the searches for one bound's children.
    pub fn work_per_bound(&self, width: usize) -> Work {
        let per_column = match self {
            Self::Exact { .. } => 3,
            Self::Coarse(coarse) => 9 + coarse.chunks / 3,
        };
        Work((width * per_column) as f64)
    }

    /// Replaces each bound's taker with the next point under it, or with `len` if there is none.
    #[inline(always)]
    pub fn find_takers<S: Simd, const W: usize>(&self, simd: S, len: usize, bounds: &mut [Bound<W>]) {
        match self {
            Self::Exact { sets, words: 1 } => find_exact::<W, 1>(sets, len, bounds),
            Self::Exact { sets, words: 2 } => find_exact::<W, 2>(sets, len, bounds),
            Self::Exact { sets, words: 4 } => find_exact::<W, 4>(sets, len, bounds),
            Self::Exact { sets, .. } => find_exact::<W, CHUNK>(sets, len, bounds),
            Self::Coarse(coarse) => {
                for bound in bounds {
                    bound.taker = coarse.next_under(simd, bound).unwrap_or(len) as u32;
                }
            }
        }
    }
}

/// The points from the lowest in `column`. Of two that tie, the later is higher.
fn ascending(rows: Rows, len: usize, column: usize) -> Vec<u32> {
    argsort(&rows.range(0, len).column(column))
}

fn exact_sets<const WORDS: usize>(rows: Rows, len: usize) -> Vec<u64> {
    let width = rows.width();
    let mut words = Vec::filled(u64::MAX, rows.len() * width * WORDS);
    let sets = words.as_chunks_mut::<WORDS>().0;
    for column in 0..width {
        let mut lower = [0; WORDS];
        for row in ascending(rows, len, column).into_iter().map(|row| row as usize % MAX_EXACT) {
            sets[row * width + column] = lower;
            lower = from_fn(|word| lower[word] | FROM.0[row][word] & !FROM.0[row + 1][word]);
        }
    }
    words
}

#[inline(always)]
fn find_exact<const W: usize, const WORDS: usize>(sets: &[u64], len: usize, bounds: &mut [Bound<W>]) {
    let sets = sets.as_chunks::<WORDS>().0.as_chunks::<W>().0;
    for bound in bounds {
        let mut under: [u64; WORDS] = from_fn(|word| FROM.0[bound.taker as usize % MAX_EXACT + 1][word]);
        for (column, &row) in bound.defining.iter().enumerate() {
            intersect(&mut under, &sets[row as usize][column]);
        }
        bound.taker = first_member(&under).min(len) as u32;
    }
}

#[inline(always)]
fn intersect<const WORDS: usize>(set: &mut [u64; WORDS], other: &[u64; WORDS]) {
    *set = from_fn(|word| set[word] & other[word]);
}

/// The least member, or the set's capacity if it is empty. It has no branch to mispredict.
#[inline(always)]
fn first_member<const WORDS: usize>(set: &[u64; WORDS]) -> usize {
    let occupied = (0..WORDS).fold(1 << (WORDS - 1), |bits, word| bits | u32::from(set[word] != 0) << word);
    let word = occupied.trailing_zeros() as usize % WORDS;
    64 * word + set[word].trailing_zeros() as usize
}

/// Sets for every `1 << shift`th rank only, in linear memory. They admit a few points too many.
pub struct Coarse {
    /// For each row and column, where it stands.
    places: Vec<Place>,
    /// For each group of points and each column, their ranks.
    groups: Vec<[u32; GROUP]>,
    /// For each column and bucket, the chunks of the points in the buckets below.
    sets: Vec<[u64; CHUNK]>,
    chunks: usize,
}

#[derive(Clone, Copy)]
struct Place {
    /// How many points are lower.
    rank: u32,
    /// One past the last point that is lower. Along a curve, this spares most of a search.
    end: u32,
    /// Where the chunks of a set that holds the lower points start.
    set: u32,
}

impl Coarse {
    fn new(rows: Rows, len: usize, runtime: &Runtime) -> Result<Self> {
        let (width, chunks) = (rows.width(), len.div_ceil(64 * CHUNK));
        let buckets = if width <= MAX_NARROW_WIDTH || len <= MAX_SHORT_LEN { BUCKETS } else { FEW_BUCKETS };
        let shift = len.div_ceil(buckets).next_power_of_two().ilog2();
        let per_column = (len.div_ceil(1 << shift) + 1) * chunks;
        if u32::try_from(width * per_column).is_err() {
            return Err(too_much_work());
        }
        let fill = |_: &mut (), (column, (sets, order)): (usize, (&mut [[u64; CHUNK]], &mut Vec<u32>))| {
            *order = ascending(rows, len, column);
            for (bucket, members) in order.chunks(1 << shift).enumerate() {
                sets.copy_within(bucket * chunks..(bucket + 1) * chunks, (bucket + 1) * chunks);
                let words = sets[(bucket + 1) * chunks..].as_flattened_mut();
                members.iter().for_each(|&row| words[row as usize / 64] |= 1 << (row % 64));
            }
            Ok(())
        };
        let (mut sets, mut orders) = (Vec::zeros(width * per_column), Vec::filled(Vec::new(), width));
        let jobs = sets.chunks_mut(per_column).zip(&mut orders).enumerate();
        runtime.for_each(len / POINTS_PER_THREAD, jobs, || (), fill)?;

        let mut places = Vec::filled(Place { rank: 0, end: 0, set: 0 }, rows.len() * width);
        let mut groups = Vec::filled([len as u32; GROUP], len.div_ceil(GROUP) * width);
        for (column, order) in orders.iter().enumerate() {
            runtime.check()?;
            let mut end = 0;
            let others = len as u32..rows.len() as u32;
            for (rank, row) in order.iter().copied().chain(others).enumerate() {
                let (rank, index) = (rank.min(len), row as usize);
                let set = column * per_column + ((rank + (1 << shift) - 1) >> shift) * chunks;
                places[index * width + column] = Place { rank: rank as u32, end, set: set as u32 };
                if index < len {
                    groups[index / GROUP * width + column][index % GROUP] = rank as u32;
                    end = end.max(row + 1);
                }
            }
        }
        Ok(Self { places, groups, sets, chunks })
    }

    /// The first point under a bound that comes after its last taker.
    #[inline(always)]
    fn next_under<S: Simd, const W: usize>(&self, simd: S, bound: &Bound<W>) -> Option<usize> {
        let (places, first) = (self.places.as_chunks::<W>().0, bound.taker as usize + 1);
        let limits: [Place; W] = from_fn(|j| places[bound.defining[j] as usize][j]);
        let end = limits.iter().fold(u32::MAX, |end, place| end.min(place.end));
        let chunks = (end as usize).div_ceil(MAX_EXACT);
        let sets: [&[[u64; CHUNK]]; W] = from_fn(|j| &self.sets[limits[j].set as usize..][..chunks]);
        let mut admitted = FROM.0[first % MAX_EXACT];
        for chunk in first / MAX_EXACT..chunks {
            sets.iter().for_each(|set| intersect(&mut admitted, &set[chunk]));
            while admitted.iter().fold(0, |any, word| any | word) != 0 {
                let member = first_member(&admitted) % MAX_EXACT;
                let point = chunk * MAX_EXACT + member;
                if places[point]
                    .iter()
                    .zip(&limits)
                    .fold(true, |all, (own, limit)| all & (own.rank < limit.rank))
                {
                    return Some(point);
                }
                // On a curve, points that are wrongly admitted come in long runs.
                let under = self.under_in_group(simd, point / GROUP, &limits) >> (point % GROUP);
                if under != 0 {
                    return Some(point + under.trailing_zeros() as usize);
                }
                intersect(&mut admitted, &FROM.0[(member / GROUP + 1) * GROUP]);
            }
            admitted = [u64::MAX; CHUNK];
        }
        None
    }

    /// A bit for each point of a `group` that is under the `limits`.
    #[inline(always)]
    fn under_in_group<S: Simd, const W: usize>(&self, simd: S, group: usize, limits: &[Place; W]) -> u32 {
        let mut bits: [u32; GROUP] = from_fn(|lane| 1 << lane);
        for (ranks, place) in self.groups[group * W..][..W].iter().zip(limits) {
            let limit = simd.splat_i32s(place.rank as i32);
            for (bits, &ranks) in S::as_mut_simd_u32s(&mut bits).0.iter_mut().zip(S::as_simd_u32s(ranks).0) {
                let is_under = simd.less_than_i32s(simd.transmute_i32s_u32s(ranks), limit);
                *bits = simd.select_u32s(is_under, *bits, simd.splat_u32s(0));
            }
        }
        bits.iter().fold(0, |all, bit| all | bit)
    }
}
