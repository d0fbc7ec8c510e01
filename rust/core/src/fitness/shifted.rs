//! The shifted distance from a point to its nearest rival, which counts only the objectives in which it is ahead.
//!
//! This is the shift-based density estimation of Li, Yang and Liu (2014). Like a hypervolume contribution it
//! rewards both spread and progress, but one point costs only O(n m).

use std::array::from_fn;

use bytemuck::{Pod, Zeroable, cast_mut, cast_ref};
use pulp::{Simd, WithSimd};

use super::scaling::unit_scaled;
use crate::Rows;
use crate::memory::Vec;

/// A point's number shares 32 bits with a squared distance.
pub const MAX_RIVALS: usize = 1024;
const NUMBER_BITS: u32 = MAX_RIVALS as u32 - 1;
const LANES: usize = 16;

/// The distance of each row after the first `old` to those, or to the first `MAX_RIVALS` of them.
pub fn shifted_distances(points: Rows, old: usize) -> Vec<f64> {
    let scaled: Vec<f32> = unit_scaled(points).into_iter().map(|value| value as f32).collect();
    let (rivals, queries) = scaled.split_at(old.min(points.len()) * points.width());
    if rivals.is_empty() {
        return Vec::zeros(points.len());
    }
    let rivals = Rivals::new(&rivals[..rivals.len().min(MAX_RIVALS * points.width())], points.width());
    crate::simd::arch().dispatch(Distances { rivals, queries })
}

struct Distances<'a> {
    rivals: Rivals,
    queries: &'a [f32],
}

impl WithSimd for Distances<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let mut distances = Vec::zeros(self.queries.len() / self.rivals.width);
        for (distance, query) in distances.iter_mut().zip(self.queries.chunks_exact(self.rivals.width)) {
            let nearest = self.rivals.nearest::<S, 0>(simd, query);
            *distance = f64::from(f32::from_bits(nearest & !NUMBER_BITS)).sqrt();
        }
        distances
    }
}

/// Drops the point with the least distance again and again, and returns how many each point outlasts.
///
/// There are at most `MAX_RIVALS` points, row-major. It takes O(n² m).
pub fn thin(points: &[f32], width: usize) -> Vec<u32> {
    crate::simd::arch().dispatch(Thin { points, width })
}

struct Thin<'a> {
    points: &'a [f32],
    width: usize,
}

impl WithSimd for Thin<'_> {
    type Output = Vec<u32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<u32> {
        match self.width {
            3 => self.run::<S, 3>(simd),
            4 => self.run::<S, 4>(simd),
            5 => self.run::<S, 5>(simd),
            _ => self.run::<S, 0>(simd),
        }
    }
}

impl Thin<'_> {
    /// `WIDTH` is the number of columns, or 0 for any.
    #[inline(always)]
    fn run<S: Simd, const WIDTH: usize>(self, simd: S) -> Vec<u32> {
        let width = if WIDTH == 0 { self.width } else { WIDTH };
        let len = self.points.len() / width;
        let point = |number: usize| &self.points[number * width..][..width];
        let mut rivals = Rivals::new(self.points, width);
        // By slot, the point's last known distance and its own number.
        let mut queue = Vec::filled(Line([u32::MAX; LANES]), len.div_ceil(LANES));
        let mut slots: Vec<u32> = (0..len as u32).collect();
        let mut nearest = Vec::filled(0, len);
        for number in 0..len {
            let found = rivals.nearest_other::<S, WIDTH>(simd, number, point(number));
            *Line::at(&mut queue, number) = found & !NUMBER_BITS | number as u32;
            nearest[number] = found & NUMBER_BITS;
        }
        let last = len as u32 - 1;
        let mut outlasted = Vec::filled(last, len);
        while rivals.len > 1 {
            let mut least = [u32::MAX; LANES];
            for line in &queue[..rivals.len.div_ceil(LANES)] {
                lower(simd, &mut least, &line.0);
            }
            let number = (least_of(least) & NUMBER_BITS) as usize;
            let slot = slots[number] as usize;
            // Distances only grow, so one whose rival is gone can be measured again when it comes up.
            if outlasted[nearest[number] as usize] != last {
                let found = rivals.nearest_other::<S, WIDTH>(simd, slot, point(number));
                *Line::at(&mut queue, slot) = found & !NUMBER_BITS | number as u32;
                nearest[number] = found & NUMBER_BITS;
                continue;
            }
            outlasted[number] = (len - rivals.len) as u32;
            rivals.swap_remove::<WIDTH>(slot);
            let moved = *Line::at(&mut queue, rivals.len);
            slots[(moved & NUMBER_BITS) as usize] = slot as u32;
            *Line::at(&mut queue, slot) = moved;
            *Line::at(&mut queue, rivals.len) = u32::MAX;
        }
        outlasted
    }
}

/// One value for each of `LANES` slots: the bits of a float, or a number.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u32; LANES]);

// SAFETY: it is sixteen integers, with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: as above.
unsafe impl Pod for Line {}

impl Line {
    #[inline(always)]
    fn at(lines: &mut [Self], slot: usize) -> &mut u32 {
        &mut lines[slot / LANES].0[slot % LANES]
    }
}

/// Points in the first `len` slots. The other slots lie infinitely far behind.
struct Rivals {
    /// For each `LANES` slots, a line for each column and then one of the points' numbers.
    lines: Vec<Line>,
    width: usize,
    len: usize,
}

const FAR: u32 = f32::INFINITY.to_bits();

impl Rivals {
    fn new(points: &[f32], width: usize) -> Self {
        let len = points.len() / width;
        let mut lines = Vec::filled(Line([FAR; LANES]), len.div_ceil(LANES) * (width + 1));
        for (number, point) in points.chunks_exact(width).enumerate() {
            let block = &mut lines[number / LANES * (width + 1)..][..=width];
            block.iter_mut().zip(point).for_each(|(line, value)| line.0[number % LANES] = value.to_bits());
            block[width].0[number % LANES] = number as u32;
        }
        Self { lines, width, len }
    }

    #[inline(always)]
    fn cell(&mut self, slot: usize, column: usize) -> &mut u32 {
        &mut self.lines[slot / LANES * (self.width + 1) + column].0[slot % LANES]
    }

    /// Moves the last point into `slot`.
    #[inline(always)]
    fn swap_remove<const WIDTH: usize>(&mut self, slot: usize) {
        self.len -= 1;
        for column in 0..=if WIDTH == 0 { self.width } else { WIDTH } {
            *self.cell(slot, column) = *self.cell(self.len, column);
        }
        *self.cell(self.len, 0) = FAR;
    }

    /// Like [`Self::nearest`], for a point that is itself in `slot`.
    #[inline(always)]
    fn nearest_other<S: Simd, const WIDTH: usize>(&mut self, simd: S, slot: usize, point: &[f32]) -> u32 {
        *self.cell(slot, 0) = FAR;
        let nearest = self.nearest::<S, WIDTH>(simd, point);
        *self.cell(slot, 0) = point[0].to_bits();
        nearest
    }

    /// The bits of the least squared distance. The rival's number replaces the last, so one minimum finds both.
    #[inline(always)]
    fn nearest<S: Simd, const WIDTH: usize>(&self, simd: S, point: &[f32]) -> u32 {
        let width = if WIDTH == 0 { self.width } else { WIDTH };
        let mut least = [u32::MAX; LANES];
        for block in self.lines[..self.len.div_ceil(LANES) * (width + 1)].chunks_exact(width + 1) {
            let mut sums = squared_leads(simd, &block[0], point[0]);
            for (line, &value) in block[1..width].iter().zip(&point[1..width]) {
                let squares = squared_leads(simd, line, value);
                for (sum, &square) in
                    S::as_mut_simd_f32s(&mut sums).0.iter_mut().zip(S::as_simd_f32s(&squares).0)
                {
                    *sum = simd.add_f32s(*sum, square);
                }
            }
            let codes: &mut [u32; LANES] = cast_mut(&mut sums);
            for (code, &number) in
                S::as_mut_simd_u32s(codes).0.iter_mut().zip(S::as_simd_u32s(&block[width].0).0)
            {
                *code = simd.or_u32s(simd.and_u32s(*code, simd.splat_u32s(!NUMBER_BITS)), number);
            }
            lower(simd, &mut least, codes);
        }
        least_of(least)
    }
}

/// For each rival in a line, the square of how far `value` is ahead of it, or 0.
#[inline(always)]
fn squared_leads<S: Simd>(simd: S, line: &Line, value: f32) -> [f32; LANES] {
    let mut squares: [f32; LANES] = *cast_ref(line);
    for square in S::as_mut_simd_f32s(&mut squares).0 {
        let lag = simd.transmute_u32s_f32s(simd.sub_f32s(simd.splat_f32s(value), *square));
        // As integers, negative floats are above -0 and the others below. More units of the processor compare those.
        let lag = simd.transmute_f32s_u32s(simd.max_u32s(lag, simd.splat_u32s((-0f32).to_bits())));
        *square = simd.mul_f32s(lag, lag);
    }
    squares
}

#[inline(always)]
fn lower<S: Simd>(simd: S, least: &mut [u32; LANES], other: &[u32; LANES]) {
    for (least, &other) in S::as_mut_simd_u32s(least).0.iter_mut().zip(S::as_simd_u32s(other).0) {
        *least = simd.min_u32s(*least, other);
    }
}

#[inline(always)]
fn least_of(values: [u32; LANES]) -> u32 {
    let half: [u32; LANES / 2] = from_fn(|lane| values[lane].min(values[lane + LANES / 2]));
    half.into_iter().fold(u32::MAX, u32::min)
}
