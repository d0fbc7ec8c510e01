//! Points within bounds from their codes in the unit cube, for searches on plain arrays.

use crate::memory::Vec;
use crate::simd;

/// Every vector has one entry per variable.
#[derive(Clone, Debug)]
pub struct Scaling {
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    /// The width of the range, or the number of values of an integer.
    pub spans: Vec<f64>,
    pub is_integer: Vec<bool>,
}

impl Scaling {
    /// Writes the point of each row of codes. Any code gives a value within the bounds, NaN included.
    pub fn points<'a>(&self, rows: impl Iterator<Item = &'a [f64]>, points: &mut [f64]) {
        let n = self.lower.len();
        let (lower, upper, spans, is_integer) =
            (&self.lower[..n], &self.upper[..n], &self.spans[..n], &self.is_integer[..n]);
        simd::vectorised(
            #[inline(always)]
            || {
                for (codes, point) in rows.zip(points.chunks_exact_mut(n)) {
                    let codes = &codes[..n];
                    for i in 0..n {
                        let offset = codes[i] * spans[i];
                        let value = lower[i] + if is_integer[i] { offset.floor() } else { offset };
                        let value = if value > lower[i] { value } else { lower[i] };
                        point[i] = if value < upper[i] { value } else { upper[i] };
                    }
                }
            },
        );
    }
}
