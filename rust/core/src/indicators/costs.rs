//! What each indicator charges for a point, given a reference point.

use pulp::Simd;

use crate::box_tree::Cost;

#[derive(Clone, Copy)]
pub struct SquaredDistance;

impl Cost for SquaredDistance {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, _: usize, value: S::f64s, query: S::f64s) -> S::f64s {
        let gap = simd.sub_f64s(value, query);
        simd.mul_add_e_f64s(gap, gap, cost)
    }

    #[inline(always)]
    fn best<S: Simd>(self, simd: S, _: usize, [lower, upper]: [S::f64s; 2], query: S::f64s) -> S::f64s {
        simd.max_f64s(lower, simd.min_f64s(upper, query))
    }
}

#[derive(Clone, Copy)]
pub struct SquaredShortfall;

impl Cost for SquaredShortfall {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, _: usize, value: S::f64s, query: S::f64s) -> S::f64s {
        let gap = simd.max_f64s(simd.sub_f64s(value, query), simd.splat_f64s(0.0));
        simd.mul_add_e_f64s(gap, gap, cost)
    }
}

/// A cost with a cheap estimate, by which most reference points are shown not to be the worst.
pub trait Screened: Cost + Sync {
    type Estimate: Cost;
    const ESTIMATE: Self::Estimate;
    /// The cost is at most the estimate times this.
    const MARGIN: f64;

    /// A value of a point, or of a query, as the estimate reads it.
    fn prepared(self, column: usize, value: f64, is_query: bool) -> f64;
}

#[derive(Clone, Copy)]
pub struct Difference;

impl Cost for Difference {
    const START: f64 = f64::NEG_INFINITY;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, _: usize, value: S::f64s, query: S::f64s) -> S::f64s {
        simd.max_f64s(cost, simd.sub_f64s(value, query))
    }
}

impl Screened for Difference {
    type Estimate = Self;
    const ESTIMATE: Self = Self;
    const MARGIN: f64 = 1.0;

    #[inline(always)]
    fn prepared(self, _: usize, value: f64, _: bool) -> f64 {
        value
    }
}

#[derive(Clone, Copy)]
pub struct Ratio<'a> {
    /// Columns past its end are minimised.
    pub is_maximized: &'a [bool],
}

impl Ratio<'_> {
    #[inline(always)]
    fn maximizes(self, column: usize) -> bool {
        self.is_maximized.get(column) == Some(&true)
    }
}

impl Cost for Ratio<'_> {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, column: usize, value: S::f64s, query: S::f64s) -> S::f64s {
        let (above, below) = if self.maximizes(column) { (query, value) } else { (value, query) };
        simd.max_f64s(cost, simd.div_f64s(above, below))
    }

    #[inline(always)]
    fn best<S: Simd>(self, _: S, column: usize, [lower, upper]: [S::f64s; 2], _: S::f64s) -> S::f64s {
        if self.maximizes(column) { upper } else { lower }
    }
}

/// Multiplying by a reciprocal is several times faster than dividing, but rounds twice.
impl Screened for Ratio<'_> {
    type Estimate = Product;
    const ESTIMATE: Product = Product;
    const MARGIN: f64 = 1.0 + 1e-14;

    #[inline(always)]
    fn prepared(self, column: usize, value: f64, is_query: bool) -> f64 {
        if self.maximizes(column) == is_query { value } else { 1.0 / value }
    }
}

#[derive(Clone, Copy)]
pub struct Product;

impl Cost for Product {
    const START: f64 = 0.0;

    #[inline(always)]
    fn add<S: Simd>(self, simd: S, cost: S::f64s, _: usize, value: S::f64s, query: S::f64s) -> S::f64s {
        simd.max_f64s(cost, simd.mul_f64s(value, query))
    }
}
