//! The Matérn covariance (1 + t + (1 − roughness) t²/3) e^−t at t = √5 · distance, and its derivatives.
//!
//! A roughness of 0 gives smoothness 5/2, one of 1 gives 3/2, and between them lies a mixture of the two.

use pulp::Simd;

use super::lanes::Lanes;
use crate::dense::Radial;

#[derive(Clone, Copy)]
pub struct Matern {
    pub roughness: f64,
}

impl Radial for Matern {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        let t = (Lanes(simd, squared) * 5.0).sqrt();
        (((t * ((1.0 - self.roughness) / 3.0) + 1.0) * t + 1.0) * t.exp_neg()).1
    }
}

#[derive(Clone, Copy)]
pub struct BySquaredDistance {
    pub roughness: f64,
}

impl Radial for BySquaredDistance {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        let t = (Lanes(simd, squared) * 5.0).sqrt();
        ((t * (1.0 - self.roughness) + (1.0 + 2.0 * self.roughness)) * t.exp_neg() * (-5.0 / 6.0)).1
    }
}

#[derive(Clone, Copy)]
pub struct ByRoughness;

impl Radial for ByRoughness {
    #[inline(always)]
    fn of_squared<S: Simd>(self, simd: S, squared: S::f64s) -> S::f64s {
        let squared = Lanes(simd, squared) * 5.0;
        (squared * squared.sqrt().exp_neg() * (-1.0 / 3.0)).1
    }
}
