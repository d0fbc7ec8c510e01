//! A Pareto front that takes additions.
//!
//! The members lie in a few segments of falling size, each with a [`BoxTree`] of its own (the logarithmic method
//! of Bentley and Saxe, 1980). A small batch is checked against the trees, so its cost grows far more slowly
//! than the front. A large one is filtered together with the members.

mod bounded;

use crate::box_tree::BoxTree;
use crate::memory::Vec;
use crate::order::{key, lexsort};
use crate::{Error, Result, Rows, Runtime, pareto};

const MAX_MEMBERS: usize = 1_000_000_000;
/// Each segment has this many times the members of the next, or the two are joined.
const SEGMENT_RATIO: usize = 3;
/// A shorter segment is joined with the next in any case.
const MIN_SEGMENT_ROWS: usize = 32;
/// A shorter segment is searched from end to end.
const MIN_TREE_ROWS: usize = 128;
/// Searches between two looks at Ctrl-C.
const SEARCHES_PER_CHECK: usize = 64;
/// The number of a row that a later one has dominated.
const DOMINATED: i64 = -1;

/// Rows in the order of their addition, each with its number among all the rows ever offered.
#[derive(Clone, Debug, Default)]
pub struct Members {
    pub values: Vec<f64>,
    pub numbers: Vec<i64>,
}

impl Members {
    fn len(&self) -> usize {
        self.numbers.len()
    }

    fn with_capacity(rows: usize, width: usize) -> Self {
        Self { values: Vec::with_capacity(rows * width), numbers: Vec::with_capacity(rows) }
    }

    fn push(&mut self, row: &[f64], number: i64) {
        self.values.extend(row.iter().copied());
        self.numbers.push(number);
    }

    fn retain(&mut self, is_kept: &[bool], width: usize) {
        let mut len = is_kept.iter().take_while(|&&is_kept| is_kept).count();
        for (row, &is_kept) in is_kept.iter().enumerate().skip(len) {
            for column in 0..width {
                self.values[len * width + column] = self.values[row * width + column];
            }
            self.numbers[len] = self.numbers[row];
            len += usize::from(is_kept);
        }
        self.values.truncate(len * width);
        self.numbers.truncate(len);
    }

    /// Keeps the rows that no other dominates, and of equal rows the first.
    fn filter(&mut self, width: usize, runtime: &Runtime) -> Result<()> {
        if self.len() < 2 {
            return Ok(());
        }
        let rows = Rows::new(&self.values, width);
        let mut is_kept = pareto::nondominated(rows, false, runtime)?;
        drop_repeats(rows, &mut is_kept, runtime)?;
        self.retain(&is_kept, width);
        Ok(())
    }
}

/// Clears each kept row that equals an earlier kept one.
fn drop_repeats(rows: Rows, is_kept: &mut [bool], runtime: &Runtime) -> Result<()> {
    const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = |row: usize| {
        rows.row(row).iter().fold(0_u64, |hash, &value| (hash.rotate_left(26) ^ key(value)).wrapping_mul(MIX))
    };
    // Two bits a bucket tell which rows share theirs with another. Only those few are sorted.
    let kept = || (0..rows.len()).filter(|&row| is_kept[row]);
    let bits = (32 * kept().count()).next_power_of_two().max(64);
    let buckets: Vec<(u32, usize)> =
        kept().map(|row| (row as u32, (hash(row) >> (64 - bits.ilog2())) as usize)).collect();
    let mut words = Vec::<[u64; 2]>::zeros(bits / 64);
    for &(_, bucket) in &buckets {
        let [once, twice] = &mut words[bucket / 64];
        *twice |= *once & (1 << (bucket % 64));
        *once |= 1 << (bucket % 64);
    }
    let is_shared = |&(_, bucket): &(u32, usize)| words[bucket / 64][1] >> (bucket % 64) & 1 == 1;
    let shared: Vec<u32> = buckets.into_iter().filter(is_shared).map(|(row, _)| row).collect();
    let value = |index: usize, column: usize| rows.row(shared[index] as usize)[column];
    let sorted = lexsort(&rows.column_of(0, &shared), rows.width(), value, runtime)?;
    for (&index, _) in sorted.rows.iter().zip(&sorted.is_repeat).filter(|(_, is_repeat)| **is_repeat) {
        is_kept[shared[index as usize] as usize] = false;
    }
    Ok(())
}

#[derive(Clone, Debug)]
struct Segment {
    /// Dominated rows stay until the segment is rebuilt. What they cover, a member covers too.
    rows: Members,
    members: usize,
    /// Built by the first search.
    tree: Option<BoxTree>,
}

impl Segment {
    fn new(rows: Members) -> Self {
        Self { members: rows.len(), rows, tree: None }
    }
}

/// Every objective is minimised. An addition that fails or is interrupted changes nothing.
#[derive(Clone, Debug)]
pub struct Archive {
    width: usize,
    capacity: usize,
    /// Of the hypervolume by which the capacity is kept.
    reference: Option<Vec<f64>>,
    segments: Vec<Segment>,
    offered: i64,
}

impl Archive {
    pub fn new(width: usize, capacity: usize, reference: Option<Vec<f64>>) -> Result<Self> {
        if width == 0 || capacity == 0 || reference.as_ref().is_some_and(|point| point.len() != width) {
            return Err(Error::Invalid("an archive needs columns, room, and a reference as wide".into()));
        }
        Ok(Self { width, capacity, reference, segments: Vec::new(), offered: 0 })
    }

    /// Replaces the contents by what [`Self::members`] and [`Self::offered`] gave.
    pub fn restore(&mut self, members: Members, offered: i64) -> Result<()> {
        if members.values.len() != members.len() * self.width
            || members.values.iter().any(|value| value.is_nan())
        {
            return Err(Error::Invalid("the archive's state is damaged".into()));
        }
        self.segments = Vec::from([Segment::new(members)]);
        self.offered = offered;
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of members.
    pub fn size(&self) -> usize {
        self.segments.iter().map(|segment| segment.members).sum()
    }

    /// Whether adding so many rows could exceed the capacity.
    pub fn may_thin(&self, rows: usize) -> bool {
        self.size() + rows > self.capacity
    }

    /// How many rows all additions held together.
    pub fn offered(&self) -> i64 {
        self.offered
    }

    pub fn members(&self) -> Members {
        self.members_of(&self.segments, 0)
    }

    fn members_of(&self, segments: &[Segment], spare_rows: usize) -> Members {
        let count: usize = segments.iter().map(|segment| segment.members).sum();
        let mut members = Members::with_capacity(count + spare_rows, self.width);
        for Segment { rows, members: count, .. } in segments {
            if *count == rows.len() {
                members.values.extend_from_slice(&rows.values);
                members.numbers.extend_from_slice(&rows.numbers);
                continue;
            }
            for (row, &number) in rows.values.chunks_exact(self.width).zip(&rows.numbers) {
                if number != DOMINATED {
                    members.push(row, number);
                }
            }
        }
        members
    }

    /// Offers `points`, and returns which of them are members afterwards.
    pub fn add(&mut self, points: Rows, runtime: &Runtime) -> Result<Vec<bool>> {
        if points.width() != self.width {
            let (given, needed) = (points.width(), self.width);
            return Err(Error::Invalid(format!("points has {given} columns, but the archive has {needed}")));
        }
        if self.size() + points.len() > MAX_MEMBERS {
            return Err(Error::TooLarge(format!(
                "an archive and a batch hold at most {MAX_MEMBERS} rows together"
            )));
        }
        points.require_no_nan("points")?;
        let mut is_member = Vec::zeros(points.len());
        let candidates = pareto::cull(points, false);
        let mut batch = Members {
            values: points.take(candidates.iter().map(|&row| row as usize)),
            numbers: candidates.iter().map(|&row| self.offered + i64::from(row)).collect(),
        };
        // A search costs as much as filtering this many rows.
        let is_small = batch.len() * (4 + 2 * self.width).min(32) < self.size();
        if is_small {
            self.prepare_trees(runtime)?;
            self.drop_covered(&mut batch, runtime)?;
        }
        if batch.len() > 0 {
            if is_small && !self.may_thin(batch.len()) {
                self.insert(batch, runtime)?;
            } else {
                self.merge(&batch, runtime)?;
            }
            let numbers = self.segments.last().map_or(&[][..], |segment| &segment.rows.numbers);
            for &number in numbers.iter().rev().take_while(|&&number| number >= self.offered) {
                is_member[(number - self.offered) as usize] = true;
            }
        }
        self.offered += points.len() as i64;
        Ok(is_member)
    }

    /// Joins the segments that are too short or mostly dominated with all later ones, and gives each its tree.
    fn prepare_trees(&mut self, runtime: &Runtime) -> Result<()> {
        let (mut first, mut later) = (self.segments.len(), 0);
        for (index, segment) in self.segments.iter().enumerate().rev() {
            let is_short = later > 0 && segment.members < MIN_SEGMENT_ROWS.max(SEGMENT_RATIO * later);
            if is_short || 2 * segment.members < segment.rows.len() {
                first = index;
            }
            later += segment.members;
        }
        if first < self.segments.len() {
            self.segments[first] = Segment::new(self.members_of(&self.segments[first..], 0));
            self.segments.truncate(first + 1);
        }
        for segment in self.segments.iter_mut().filter(|segment| segment.tree.is_none()) {
            let rows = Rows::new(&segment.rows.values, self.width);
            segment.tree = Some(if rows.len() < MIN_TREE_ROWS {
                BoxTree::flat(rows)
            } else {
                BoxTree::new(rows, runtime)?
            });
        }
        Ok(())
    }

    fn trees(&self) -> impl Iterator<Item = &BoxTree> {
        self.segments.iter().flat_map(|segment| &segment.tree)
    }

    /// Drops the rows of `batch` that a member dominates or equals.
    fn drop_covered(&self, batch: &mut Members, runtime: &Runtime) -> Result<()> {
        let mut is_kept = Vec::with_capacity(batch.len());
        for (row, point) in batch.values.chunks_exact(self.width).enumerate() {
            if (row + 1) % SEARCHES_PER_CHECK == 0 {
                runtime.check()?;
            }
            is_kept.push(!self.trees().any(|tree| tree.any_below(point, |_| true)));
        }
        batch.retain(&is_kept, self.width);
        Ok(())
    }

    /// Makes a new segment of rows that no member covers.
    fn insert(&mut self, mut batch: Members, runtime: &Runtime) -> Result<()> {
        batch.filter(self.width, runtime)?;
        self.segments.reserve(1);
        // Members are struck out as they are found, so that none is listed twice, and put back on failure.
        let mut struck: Vec<(usize, usize, i64)> = Vec::new();
        let outcome = crate::memory::catching(|| {
            for (row, point) in batch.values.chunks_exact(self.width).enumerate() {
                if (row + 1) % SEARCHES_PER_CHECK == 0 {
                    runtime.check()?;
                }
                for (index, Segment { rows, tree, .. }) in self.segments.iter_mut().enumerate() {
                    let strike = |row: usize| {
                        if rows.numbers[row] != DOMINATED {
                            struck.push((index, row, rows.numbers[row]));
                            rows.numbers[row] = DOMINATED;
                        }
                        false
                    };
                    if let Some(tree) = tree {
                        tree.any_above(point, strike);
                    }
                }
            }
            Ok(())
        });
        for (index, row, number) in struck {
            match outcome {
                Ok(()) => self.segments[index].members -= 1,
                Err(_) => self.segments[index].rows.numbers[row] = number,
            }
        }
        outcome.map(|()| self.segments.push(Segment::new(batch)))
    }

    /// Filters the members and `batch` together, and thins them to the capacity.
    fn merge(&mut self, batch: &Members, runtime: &Runtime) -> Result<()> {
        let mut all = self.members_of(&self.segments, batch.len());
        all.values.extend_from_slice(&batch.values);
        all.numbers.extend_from_slice(&batch.numbers);
        all.filter(self.width, runtime)?;
        if all.len() > self.capacity {
            let front = Rows::new(&all.values, self.width);
            let is_kept = bounded::thin(front, self.capacity, self.reference.as_deref(), runtime)?;
            all.retain(&is_kept, self.width);
        }
        self.segments = Vec::from([Segment::new(all)]);
        Ok(())
    }
}
