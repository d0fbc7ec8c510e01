//! Cuts the points into cells, by planes across one column at a time.

use crate::memory::Vec;
use crate::{Result, Runtime};

/// A cut is chosen from this many points, and leaves at least `MIN_SIDE` of them on each side.
const SAMPLES: usize = 32;
const MIN_SIDE: usize = 5;

/// Reorders `positions` into parts of at most `max_len`, and returns them.
///
/// No point is dominated from a later part, and each part keeps the order of its positions.
pub fn split<'a>(
    positions: &'a mut [u32],
    columns: &[Vec<u32>],
    max_len: usize,
    runtime: &Runtime,
) -> Result<Vec<&'a mut [u32]>> {
    let (mut parts, mut upper) = (Vec::new(), Vec::new());
    let mut pending = Vec::from([positions]);
    while let Some(part) = pending.pop() {
        if part.len() <= max_len {
            parts.push(part);
            continue;
        }
        runtime.check()?;
        let (places, cut) = choose_cut(part, columns);
        upper.resize(upper.len().max(part.len()), 0);
        let mut below = 0;
        for index in 0..part.len() {
            let position = part[index];
            (part[below], upper[index - below]) = (position, position);
            below += usize::from(places[position as usize] < cut);
        }
        let (low, high) = part.split_at_mut(below);
        high.copy_from_slice(&upper[..high.len()]);
        pending.extend([high, low]);
    }
    Ok(parts)
}

/// A column and a place at which to cut it: the roundest binary fraction that is not far off the middle.
///
/// Separate parts then tend to choose the same planes. Their cells line up, so that few overlap in a column.
fn choose_cut<'a>(part: &[u32], columns: &'a [Vec<u32>]) -> (&'a [u32], u32) {
    let scale = u64::MAX / columns[0].len() as u64;
    let roundest = |places: &'a Vec<u32>| {
        let mut sample: [u32; SAMPLES] =
            std::array::from_fn(|i| places[part[(2 * i + 1) * part.len() / (2 * SAMPLES)] as usize]);
        sample.sort_unstable();
        let [low, high] = [MIN_SIDE - 1, SAMPLES - MIN_SIDE].map(|i| u64::from(sample[i]) * scale);
        let zeros = (low ^ high).ilog2();
        (zeros, places, (high >> zeros << zeros).div_ceil(scale) as u32)
    };
    let (_, places, cut) = columns.iter().map(roundest).max_by_key(|cut| cut.0).expect("there are columns");
    (places, cut)
}
