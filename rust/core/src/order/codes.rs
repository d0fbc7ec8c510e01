//! Sorts a few thousand floats with next to no branches.
//!
//! Each float becomes a 32-bit code: a coarse, monotone image of its value, followed by its index. Once a network
//! has sorted the codes, only floats with the same image can be out of order, and they stand side by side.

use std::array::from_fn;
use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::bitonic;
use crate::memory::Vec;

/// More indices would leave too few bits for the image.
pub const MAX_LEN: usize = 1 << 14;
/// The image tells values apart up to 2^8 units from the centre. That takes three bits of exponent.
const MAX_UNITS: f32 = 254.0;
const EXPONENT_BITS: u32 = 3;

/// Indices in the order of their values, but for some runs.
pub struct NearOrder {
    pub indices: Vec<u32>,
    /// The runs that the caller has yet to sort. Each stands in the order of its indices.
    pub unsorted: Vec<Range<usize>>,
    /// False only if all the values differ.
    pub may_tie: bool,
}

/// Orders `values`, unless they are too many, hold NaN or have no spread.
pub fn near_order(values: &[f64]) -> Option<NearOrder> {
    let len = values.len();
    if !(1..=MAX_LEN).contains(&len) {
        return None;
    }
    let (centre, scale) = centre_and_scale(from_fn(|sample| values[(2 * sample + 1) * len / 12]))?;
    crate::simd::arch().dispatch(Order { values, centre, scale })
}

struct Order<'a> {
    values: &'a [f64],
    centre: f64,
    scale: f64,
}

impl WithSimd for Order<'_> {
    type Output = Option<NearOrder>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (values, len) = (self.values, self.values.len());
        let padded = len.next_power_of_two().max(bitonic::MIN_VECTORS * S::U32_LANES);
        let index_mask = padded as u32 - 1;
        // The greatest code pads the others. Aligning by hand is cheaper than asking the allocator to.
        let mut room = Vec::filled(u32::MAX, padded + S::U32_LANES);
        let vectors = &mut bytemuck::pod_align_to_mut::<u32, S::u32s>(&mut room).1[..padded / S::U32_LANES];
        encode(values, self.centre, self.scale, index_mask, bytemuck::cast_slice_mut(vectors))?;
        let mut codes = Vec::filled(0, len);
        bitonic::sort(simd, vectors, &mut codes);
        let mut least_change = u32::MAX;
        for (a, b) in codes.iter().zip(&codes[1..]) {
            least_change = least_change.min(a ^ b);
        }
        let may_tie = least_change <= index_mask;
        let unsorted = if may_tie { unsorted_runs(values, &codes, index_mask) } else { Vec::new() };
        for code in codes.iter_mut() {
            *code &= index_mask;
        }
        Some(NearOrder { indices: codes, unsorted, may_tie })
    }
}

/// A typical value, and the factor that makes a typical distance from it two units.
fn centre_and_scale([a, b, c, d, e, f]: [f64; 6]) -> Option<(f64, f64)> {
    let median = |[a, b, c]: [f64; 3]| a.min(b).max(a.max(b).min(c));
    let centre = median([a, c, e]);
    let distances = [b, d, f].map(|sample| (sample - centre).abs());
    let greatest = [a, b, c, d, e, f].into_iter().map(|sample| (sample - centre).abs()).fold(0.0, f64::max);
    let scales = [median(distances), greatest].map(|spread| 2.0 / spread);
    scales.into_iter().find(|scale| scale.is_normal()).map(|scale| (centre, scale))
}

/// The image is linear near the centre and logarithmic further out, which suits any tails. It fails on NaN.
#[inline(always)]
fn encode(values: &[f64], centre: f64, scale: f64, index_mask: u32, codes: &mut [u32]) -> Option<()> {
    let mut has_nan = false;
    for (index, (code, &value)) in codes.iter_mut().zip(values).enumerate() {
        let units = ((value - centre) * scale) as f32;
        has_nan |= units.is_nan();
        let distance = if units.abs() < MAX_UNITS { units.abs() } else { MAX_UNITS };
        let magnitude = ((1.0 + distance).to_bits() - 1f32.to_bits()) << (8 - EXPONENT_BITS);
        let image = if units < 0.0 { (1 << 31) - magnitude } else { (1 << 31) + magnitude };
        *code = image & !index_mask | index as u32;
    }
    (!has_nan).then_some(())
}

/// The runs of equal images in which the values do not ascend.
fn unsorted_runs(values: &[f64], codes: &[u32], index_mask: u32) -> Vec<Range<usize>> {
    let value = |code: u32| values[(code & index_mask) as usize];
    let (mut runs, mut end) = (Vec::new(), 0);
    while let Some(offset) = codes[end..].windows(2).position(|pair| value(pair[0]) > value(pair[1])) {
        let descent = end + offset;
        let is_alike = |code: &&u32| *code ^ codes[descent] <= index_mask;
        let start = descent - codes[..descent].iter().rev().take_while(is_alike).count();
        end = descent + codes[descent..].iter().take_while(is_alike).count();
        runs.push(start..end);
    }
    runs
}
