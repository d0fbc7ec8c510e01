//! Sweeps in lexicographic order, for two and three columns (Kung, Luccio and Preparata, 1975).

use super::lexical::Lexical;
use crate::memory::Vec;
use crate::order::BitTree;

/// The front of each position, for two columns.
pub fn fronts_2d(order: &Lexical) -> Vec<u32> {
    // The least second key of each front so far. They ascend, and a row joins the first that exceeds it.
    let mut least: Vec<u64> = Vec::new();
    let keys: Vec<u64> = order.keys(1).collect();
    let join = |key| {
        if least.last().is_none_or(|&last| last <= key) {
            least.push(key);
            return least.len() as u32 - 1;
        }
        let front = least.partition_point(|&least| least <= key);
        least[front] = key;
        front as u32
    };
    keys.into_iter().map(join).collect()
}

/// Whether each position is unbeaten, for two columns.
pub fn unbeaten_2d(order: &Lexical) -> impl Iterator<Item = bool> {
    let (margin, mut least) = (order.beats().margin(), u64::MAX);
    order.keys(1).map(move |key| {
        let is_unbeaten = key < least;
        least = least.min(key + margin);
        is_unbeaten
    })
}

/// Whether each position is unbeaten, for three columns. `places` are those of the second.
pub fn unbeaten_3d(order: &Lexical, places: &[u32]) -> Vec<bool> {
    // The unbeaten rows so far, seen along the first column: heights descend as places ascend.
    let mut staircase = BitTree::new(order.len());
    let mut heights = Vec::zeros(order.len());
    for (&place, height) in places.iter().zip(order.keys(2)) {
        heights[place as usize] = height;
    }
    let margin = order.beats().margin();
    let add = |&place: &u32| {
        let place = place as usize;
        let height = heights[place];
        if staircase.predecessor(place).is_some_and(|step| heights[step] + margin <= height) {
            return false;
        }
        while let Some(step) = staircase.successor(place)
            && heights[step] >= height
        {
            staircase.remove(step);
        }
        staircase.insert(place);
        true
    };
    places.iter().map(add).collect()
}
