//! Fronts within a few hundred points, once it is known which dominates which.

use std::ops::Range;

use super::set::{Set, WORDS};
use crate::memory::Vec;

/// Points, front by front.
#[derive(Default)]
pub struct Fronts {
    pub points: Vec<u32>,
    /// Each front that occurs, ascending, and its part of `points`.
    pub runs: Vec<(u32, Range<u32>)>,
}

impl Fronts {
    /// The points `0..len`, all in front 0.
    pub fn single(len: usize) -> Self {
        Self { points: (0..len as u32).collect(), runs: Vec::from([(0, 0..len as u32)]) }
    }

    /// Each point, with its front.
    pub fn iter(&self) -> impl Iterator<Item = (usize, u32)> {
        self.runs.iter().flat_map(|(front, run)| {
            self.points[run.start as usize..run.end as usize].iter().map(|&point| (point as usize, *front))
        })
    }
}

/// Takes off one front after another, through `last_front`.
///
/// Points dominate only later ones, and `dominated[point]` tells which; its earlier bits are ignored. `floors` holds
/// every point, in groups that outside points have pushed to a front, highest first. A point enters
/// the peeling at its floor. Until then it holds nobody back: whatever it dominates has a floor at least as high.
#[inline(always)]
pub fn peel(dominated: &[Set], floors: &[(u32, Set)], last_front: u32) -> Fronts {
    let (mut points, mut runs) = (Vec::with_capacity(dominated.len()), Vec::with_capacity(floors.len() + 16));
    let mut floors = floors.iter().rev().peekable();
    let (mut open, mut front) = (Set::EMPTY, 0);
    while front <= last_front {
        while let Some(&(_, group)) = floors.next_if(|(floor, _)| *floor == front) {
            open = open | group;
        }
        if open.is_empty() {
            let Some((floor, _)) = floors.peek() else { break };
            front = *floor;
            continue;
        }
        // A point that is not yet dominated when its turn comes is in this front.
        let (start, mut behind) = (points.len() as u32, Set::EMPTY);
        for word in 0..WORDS {
            let mut candidates = open.0[word] & !behind.0[word];
            while candidates != 0 {
                let point = 64 * word + candidates.trailing_zeros() as usize;
                points.push(point as u32);
                open.0[word] &= !(1 << (point % 64));
                behind = behind | dominated[point];
                candidates &= (candidates - 1) & !dominated[point].0[word];
            }
        }
        runs.push((front, start..points.len() as u32));
        front += 1;
    }
    Fronts { points, runs }
}
