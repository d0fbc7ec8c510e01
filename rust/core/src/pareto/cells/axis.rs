//! One column of a cell, indexed to answer in constant time which points lie above a place.

use crate::memory::Vec;
use crate::pareto::set::Set;

/// Which of 64 consecutive places hold a point, and how many points lie below them.
#[derive(Clone, Copy, Default)]
struct Stretch {
    taken: u64,
    below: usize,
}

#[derive(Default)]
pub struct Axis {
    low: u32,
    /// One past the highest place, counted from `low`.
    end: u32,
    stretches: Vec<Stretch>,
    /// The cell's points, from the lowest to the highest.
    ascending: Vec<u16>,
    /// `all_but[k]` holds every point but the `k` lowest.
    all_but: Vec<Set>,
}

impl Axis {
    /// Indexes the points at these distinct `places`, which run from `low` to `high`.
    ///
    /// `dominated[point]` loses every point that is not above it.
    #[inline(always)]
    pub fn build(&mut self, places: &[u32], low: u32, high: u32, dominated: &mut [Set]) {
        (self.low, self.end) = (low, high - low + 1);
        self.stretches.clear();
        self.stretches.resize(self.end as usize / 64 + 1, Stretch::default());
        for place in places {
            self.stretches[(place - low) as usize / 64].taken |= 1 << ((place - low) % 64);
        }
        let mut below = 0;
        for stretch in &mut self.stretches {
            stretch.below = below;
            below += stretch.taken.count_ones() as usize;
        }
        self.ascending.resize(places.len(), 0);
        for (point, &place) in places.iter().enumerate() {
            let below = self.count_below(place);
            self.ascending[below] = point as u16;
        }
        self.all_but.resize(places.len() + 1, Set::EMPTY);
        let mut above = Set::first(places.len());
        self.all_but[0] = above;
        for (all_but, &point) in self.all_but[1..].iter_mut().zip(&self.ascending) {
            let point = usize::from(point);
            above = above & !Set::only(point);
            *all_but = above;
            dominated[point] = dominated[point] & above;
        }
    }

    /// The points at `place` or above.
    #[inline(always)]
    pub fn above(&self, place: u32) -> Set {
        self.all_but[self.count_below(place)]
    }

    #[inline(always)]
    fn count_below(&self, place: u32) -> usize {
        let offset = place.saturating_sub(self.low).min(self.end);
        let stretch = self.stretches[offset as usize / 64];
        stretch.below + (stretch.taken & ((1 << (offset % 64)) - 1)).count_ones() as usize
    }
}
