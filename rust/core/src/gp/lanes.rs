//! Arithmetic on a SIMD vector, with the exponential and the normal distribution.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

/// e^x is the Taylor series of e^(x / 2^SQUARINGS), squared so many times.
const SQUARINGS: u32 = 8;
const EXP_SERIES: [f64; 9] =
    [1.0 / 40320.0, 1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
/// Φ(−x) e^(x²/2) / t, interpolated at Chebyshev nodes of t = 4 / (4 + x), to a relative error of 2e-10.
const TAIL_SERIES: [f64; 14] = [
    0.006787619220891169,
    -0.044359999575785236,
    0.11744010618505335,
    -0.15690075628351355,
    0.11559791265062813,
    -0.06935828526775367,
    0.03211411516944703,
    0.016889682288393708,
    0.04440337503963424,
    0.06336867102074323,
    0.08104467365807305,
    0.09350174036872101,
    0.09973557545559072,
    0.0997355700867637,
];

#[derive(Clone, Copy)]
pub struct Lanes<S: Simd>(pub S, pub S::f64s);

macro_rules! operator {
    ($trait:ident, $method:ident, $on_vectors:ident) => {
        impl<S: Simd> $trait for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$on_vectors(self.1, other.1))
            }
        }

        impl<S: Simd> $trait<f64> for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.all(other))
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

impl<S: Simd> Lanes<S> {
    /// A vector of the same kind, with `value` in every lane.
    #[inline(always)]
    pub fn all(self, value: f64) -> Self {
        Self(self.0, self.0.splat_f64s(value))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f64s(self.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f64s(self.1))
    }

    #[inline(always)]
    pub fn positive_part(self) -> Self {
        Self(self.0, self.0.max_f64s(self.1, self.all(0.0).1))
    }

    #[inline(always)]
    pub fn if_positive(self, then: Self, otherwise: Self) -> Self {
        Self(
            self.0,
            self.0.select_f64s(self.0.greater_than_f64s(self.1, self.all(0.0).1), then.1, otherwise.1),
        )
    }

    /// e^−x for x ≥ 0, to 1e-13 up to x = 20. Further out it loses digits, but keeps falling smoothly to 0.
    #[inline(always)]
    pub fn exp_neg(self) -> Self {
        let mut power = self.all(1.0) / (self * (1.0 / f64::from(1 << SQUARINGS))).polynomial(EXP_SERIES);
        for _ in 0..SQUARINGS {
            power = power * power;
        }
        power
    }

    /// e^(−x²/2).
    #[inline(always)]
    pub fn gaussian(self) -> Self {
        (self * self * 0.5).exp_neg()
    }

    /// Φ(−|x|) / `gaussian`, which does not underflow.
    #[inline(always)]
    pub fn scaled_tail(self) -> Self {
        let t = self.all(4.0) / (self.abs() + 4.0);
        t * t.polynomial(TAIL_SERIES)
    }

    /// Φ(x), given its `gaussian`.
    #[inline(always)]
    pub fn normal_cdf(self, gaussian: Self) -> Self {
        let tail = gaussian * self.scaled_tail();
        self.if_positive(self.all(1.0) - tail, tail)
    }

    #[inline(always)]
    fn polynomial<const N: usize>(self, highest_first: [f64; N]) -> Self {
        let mut sum = self.all(highest_first[0]).1;
        for &coefficient in &highest_first[1..] {
            sum = self.0.mul_add_e_f64s(sum, self.1, self.all(coefficient).1);
        }
        Self(self.0, sum)
    }
}

#[cfg(test)]
mod tests {
    use pulp::Scalar;

    use super::*;

    #[test]
    fn exp_neg_is_accurate_and_then_keeps_falling() {
        let exp_neg = |x: f64| Lanes(Scalar::new(), x).exp_neg().1;
        for step in 0..2000 {
            let x = f64::from(step) / 100.0;
            assert!((exp_neg(x) * x.exp() - 1.0).abs() < 2e-13);
            assert!(exp_neg(30.0 * x + 0.1) < exp_neg(30.0 * x));
        }
        assert_eq!([exp_neg(1e300), exp_neg(f64::INFINITY)], [0.0; 2]);
    }

    #[test]
    fn the_normal_distribution_keeps_its_digits_in_the_tail() {
        for (x, expected) in [(0.0, 0.5), (1.0, 0.8413447460685429), (-8.0, 6.220960574271784e-16)] {
            let x = Lanes(Scalar::new(), x);
            assert!((x.normal_cdf(x.gaussian()).1 / expected - 1.0).abs() < 1e-9);
        }
    }
}
