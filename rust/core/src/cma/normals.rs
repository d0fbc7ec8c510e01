//! Standard normal values by the Box-Muller transform, which has no branches and so vectorises.
//!
//! The arithmetic is in single precision and without fused operations: a value is accurate to about 1e-6,
//! lies within ±6.7, and is the same on every instruction set.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, PI};

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::simd;

/// Pairs of values per pass, and per vector.
const PAIRS: usize = 128;
const LANES: usize = 8;
const TWO_TO_THE_31: f32 = 2_147_483_648.0;
/// Taylor series in x², highest power first: of atanh(x) / x, sin(x) / x and cos(x).
const ATANH: [f32; 4] = [1.0 / 7.0, 1.0 / 5.0, 1.0 / 3.0, 1.0];
const SINE: [f32; 6] = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
const COSINE: [f32; 6] = [-1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];

/// Fills `values` from the random stream that `seed` names.
pub fn fill(values: &mut [f64], seed: u64) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut radii, mut angles) = ([0_u32; PAIRS], [0_u32; PAIRS]);
    let (mut firsts, mut seconds) = ([0.0_f32; PAIRS], [0.0_f32; PAIRS]);
    simd::vectorised(
        #[inline(always)]
        || {
            for chunk in values.chunks_mut(2 * PAIRS) {
                let half = chunk.len().div_ceil(2);
                let count = half.next_multiple_of(LANES).min(PAIRS);
                for index in 0..count {
                    let word = random.next_u64();
                    (radii[index], angles[index]) = (word as u32, (word >> 32) as u32);
                }
                for index in 0..count {
                    [firsts[index], seconds[index]] = box_muller(radii[index], angles[index]);
                }
                let (front, back) = chunk.split_at_mut(half);
                front.iter_mut().zip(&firsts).for_each(|(value, &first)| *value = f64::from(first));
                back.iter_mut().zip(&seconds).for_each(|(value, &second)| *value = f64::from(second));
            }
        },
    );
}

/// The angle covers half of the circle, and the radius's lowest bit chooses the half.
#[inline(always)]
fn box_muller(radius_bits: u32, angle_bits: u32) -> [f32; 2] {
    let uniform = ((radius_bits >> 1) as i32 as f32 + 0.5) / TWO_TO_THE_31;
    let radius = f32::from_bits((-2.0 * ln(uniform)).sqrt().to_bits() ^ (radius_bits << 31));
    let angle = angle_bits as i32 as f32 * (PI / 2.0 / TWO_TO_THE_31);
    let square = angle * angle;
    [radius * polynomial(COSINE, square), radius * angle * polynomial(SINE, square)]
}

/// Splits `value` into a power of two and a mantissa between √½ and √2.
#[inline(always)]
fn ln(value: f32) -> f32 {
    let exponent = (value.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((value.to_bits() as i32 - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent as f32 * LN_2 + 2.0 * ratio * polynomial(ATANH, ratio * ratio)
}

#[inline(always)]
fn polynomial<const N: usize>(highest_first: [f32; N], x: f32) -> f32 {
    let mut sum = highest_first[0];
    for coefficient in &highest_first[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_transform_matches_its_definition() {
        let words = || (0..=u32::MAX).step_by(9_999_991).chain([1, 2, 1 << 31]);
        for (radius_bits, angle_bits) in words().flat_map(|radius| words().map(move |angle| (radius, angle)))
        {
            let uniform = (f64::from(radius_bits >> 1) + 0.5) / 2_f64.powi(31);
            let radius = (-2.0 * uniform.ln()).sqrt() * if radius_bits % 2 == 0 { 1.0 } else { -1.0 };
            let (sine, cosine) =
                (f64::from(angle_bits as i32) * std::f64::consts::PI / 2_f64.powi(32)).sin_cos();
            let [x, y] = box_muller(radius_bits, angle_bits).map(f64::from);
            assert!((x - radius * cosine).abs() < 1e-5 && (y - radius * sine).abs() < 1e-5);
        }
        assert_eq!(box_muller(u32::MAX, 7), [0.0; 2]);
    }
}
