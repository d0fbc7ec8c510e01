//! A point's lead over others: its distance from the nearest, counting only objectives in which it is ahead.
//!
//! This is the shifted distance of Li, Yang and Liu (2014). Like a hypervolume contribution it rewards
//! both room and progress, but its cost grows only in proportion to the number of objectives.

use crate::memory::Vec;
use crate::{Rows, simd};

/// A point's number shares 32 bits with its distance.
pub const MAX_RIVALS: usize = 1024;
const NUMBER_BITS: u32 = MAX_RIVALS as u32 - 1;
const LANES: usize = 16;

/// Points on the scale of [`unit_scaled`], in blocks of `LANES`, column by column.
pub struct Rivals {
    blocks: Vec<[f32; LANES]>,
    width: usize,
}

impl Rivals {
    pub fn new(points: &[&[f64]], width: usize) -> Self {
        // The padding lies infinitely far behind, as absent points do.
        let mut blocks = Vec::filled([f32::INFINITY; LANES], points.len().div_ceil(LANES) * width);
        for (number, point) in points.iter().enumerate() {
            for (column, &value) in blocks[number / LANES * width..].iter_mut().zip(*point) {
                column[number % LANES] = value as f32;
            }
        }
        Self { blocks, width }
    }

    #[inline(always)]
    pub fn remove(&mut self, number: usize) {
        self.blocks[number / LANES * self.width][number % LANES] = f32::INFINITY;
    }

    /// Like [`Self::nearest`], for a point that is itself the rival `number`.
    #[inline(always)]
    pub fn nearest_other(&mut self, number: usize, point: &[f64]) -> (u32, usize) {
        self.remove(number);
        let nearest = self.nearest(point);
        self.blocks[number / LANES * self.width][number % LANES] = point[0] as f32;
        nearest
    }

    /// The bits of the least squared lead of `point`, which order as it does, and the rival's number.
    #[inline(always)]
    pub fn nearest(&self, point: &[f64]) -> (u32, usize) {
        // The number replaces the distance's last bits, so that one minimum finds both.
        let mut least = [u32::MAX; LANES];
        let mut numbers: [u32; LANES] = std::array::from_fn(|lane| lane as u32);
        for block in self.blocks.chunks_exact(self.width) {
            let mut sums = [0.0_f32; LANES];
            for (column, &value) in block.iter().zip(point) {
                for (sum, rival) in sums.iter_mut().zip(column) {
                    let lead = rival - value as f32;
                    let lead = if lead > 0.0 { lead } else { 0.0 };
                    *sum += lead * lead;
                }
            }
            for lane in 0..LANES {
                least[lane] = least[lane].min(sums[lane].to_bits() & !NUMBER_BITS | numbers[lane]);
                numbers[lane] += LANES as u32;
            }
        }
        let least = least.into_iter().fold(u32::MAX, u32::min);
        (least & !NUMBER_BITS, (least & NUMBER_BITS) as usize)
    }
}

/// The lead of each row after the first `old` over those, or over the first `MAX_RIVALS` of them.
pub fn leads(points: Rows, old: usize) -> Vec<f64> {
    let scaled = unit_scaled(points);
    let scaled = Rows::new(&scaled, points.width());
    let rivals: Vec<&[f64]> = scaled.iter().take(old.min(MAX_RIVALS)).collect();
    let rivals = Rivals::new(&rivals, points.width());
    let mut leads = Vec::zeros(points.len().saturating_sub(old));
    if old > 0 {
        simd::vectorised(
            #[inline(always)]
            || {
                for (lead, point) in leads.iter_mut().zip(scaled.iter().skip(old)) {
                    *lead = f64::from(f32::from_bits(rivals.nearest(point).0)).sqrt();
                }
            },
        );
    }
    leads
}

/// Maps each column's finite range onto [0, 1], and its infinities a little beyond.
pub fn unit_scaled(front: Rows) -> Vec<f64> {
    let mut ranges = Vec::filled((f64::INFINITY, f64::NEG_INFINITY), front.width());
    for row in front.iter() {
        for (range, &value) in ranges.iter_mut().zip(row).filter(|(_, value)| value.is_finite()) {
            // Halving keeps the widest ranges from overflowing.
            *range = (range.0.min(value / 2.0), range.1.max(value / 2.0));
        }
    }
    let scaled = |(&value, &(low, high)): (&f64, &(f64, f64))| match value {
        _ if value.is_infinite() => 0.5 + value.signum(),
        _ if low < high => (value / 2.0 - low) / (high - low),
        _ => 0.0,
    };
    front.values().iter().zip(ranges.iter().cycle()).map(scaled).collect()
}
