//! Greedy selection by hypervolume, with lazy updates.
//!
//! What a point adds only shrinks as others are chosen, so its last known gain is an upper bound. Only the
//! point at the top of a heap of such bounds needs an update (Minoux, 1978). The result has at least 1 − 1/e of the
//! best volume (Nemhauser, Wolsey and Fisher, 1978), and takes at most k n exclusive volumes.

mod plane;

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;

use super::exclusive::{Neighbourhood, Rivals, require_affordable};
use super::kd_tree::KdTree;
use super::{box_volume, candidates, check};
use crate::memory::Vec;
use crate::order::key;
use crate::{Result, Rows, Runtime};

/// Updates of a gain between two checks for Ctrl-C.
const UPDATES_PER_CHECK: usize = 16;

/// Ordered by gain, then by the earlier row.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    gain: u64,
    row: Reverse<u32>,
    slot: u32,
    /// How many rows had been chosen when the gain was taken.
    round: u32,
}

/// Up to `count` rows, each of which adds the most to those before it. A tie goes to the earlier row.
pub fn select_subset(points: Rows, count: usize, reference: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    check(points, reference)?;
    let count = count.min(points.len());
    let rows = candidates::covering(points, reference, runtime)?;
    let mut chosen = match *reference {
        _ if rows.is_empty() || count == 0 => Vec::new(),
        [x, y] => plane::choose(points, &rows, count, [x, y], runtime)?,
        _ => {
            // Evenly spaced rows stand in for the final choice, against which each row may be measured.
            let len = count.min(rows.len());
            let stand_ins: Vec<u32> = (0..len).map(|index| rows[index * rows.len() / len]).collect();
            let sample = KdTree::new(points, &stand_ins, runtime)?;
            require_affordable(&sample, rows.len(), Rivals::All, reference, runtime)?;
            choose(KdTree::hidden(points, &rows, runtime)?, count, reference, runtime)?
        }
    };
    // The other rows all add nothing.
    let mut is_free = Vec::filled(true, points.len());
    chosen.iter().for_each(|&row| is_free[row as usize] = false);
    let missing = count - chosen.len();
    chosen.extend((0..points.len() as u32).filter(|&row| is_free[row as usize]).take(missing));
    Ok(chosen)
}

/// Reveals the chosen points in `tree`, and stops early once no point adds anything.
fn choose(mut tree: KdTree, count: usize, reference: &[f64], runtime: &Runtime) -> Result<Vec<u32>> {
    let candidate = |slot: usize| {
        let gain = key(box_volume(tree.point::<0>(slot), reference));
        Candidate { gain, row: Reverse(tree.row(slot)), slot: slot as u32, round: 0 }
    };
    let mut candidates = Vec::from_iter((0..tree.len()).map(candidate)).into_heap();
    let (mut chosen, mut around, mut updates) = (Vec::new(), Neighbourhood::default(), 0usize);
    while chosen.len() < count
        && let Some(mut best) = candidates.peek_mut()
        && best.gain > key(0.0)
    {
        let (slot, round) = (best.slot as usize, chosen.len() as u32);
        if best.round == round {
            chosen.push(PeekMut::pop(best).row.0);
            tree.reveal(slot);
            continue;
        }
        best.gain = key(around.exclusive_volume(&tree, slot, Rivals::All, reference, runtime)?);
        best.round = round;
        updates += 1;
        if updates.is_multiple_of(UPDATES_PER_CHECK) {
            runtime.check()?;
        }
    }
    Ok(chosen)
}
