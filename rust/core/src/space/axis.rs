//! One setting: from a unit code to a cell, and back.

use super::{cell_float, float_cell};

#[derive(Clone, Copy, Debug)]
pub enum Axis {
    /// Every float from `low` to `high`, which are `start` and `end` on the setting's own scale.
    Real { low: f64, high: f64, log: bool, start: f64, end: f64 },
    /// The floats `rung / divisor`. Dividing whole numbers gives 0.3, where adding 0.1s does not.
    Stepped { ladder: Ladder, divisor: f64, high: f64 },
    /// The integers `low + index * step`.
    Integer { ladder: Ladder, low: i64, step: i64 },
}

/// Evenly spaced rungs, each of which owns the codes that are nearest to it.
#[derive(Clone, Copy, Debug)]
pub struct Ladder {
    first: f64,
    step: f64,
    last_index: u64,
    /// The logarithms of the two outer edges, on a log scale.
    log_edges: Option<(f64, f64)>,
}

impl Ladder {
    pub fn new(first: f64, step: f64, last_index: u64, log: bool) -> Self {
        let below = (first - step / 2.0).max(first / 2.0);
        let above = first + step * (last_index as f64 + 0.5);
        Self { first, step, last_index, log_edges: log.then(|| (below.ln(), above.ln())) }
    }

    fn index(&self, code: f64) -> u64 {
        let position = match self.log_edges {
            Some((start, end)) => ((start + code * (end - start)).exp() - self.first) / self.step + 0.5,
            None => code * (self.last_index as f64 + 1.0),
        };
        if code >= 1.0 { self.last_index } else { (position as u64).min(self.last_index) }
    }

    /// `index` is fractional for a value between rungs, as a hand-picked one may be.
    fn code(&self, index: f64) -> f64 {
        match self.log_edges {
            Some((start, end)) => ((self.first + index * self.step).max(0.0).ln() - start) / (end - start),
            None => (index + 0.5) / (self.last_index as f64 + 1.0),
        }
    }
}

impl Axis {
    pub fn real(low: f64, high: f64, log: bool) -> Self {
        let (start, end) = if log { (low.ln(), high.ln()) } else { (low, high) };
        Self::Real { low, high, log, start, end }
    }

    pub fn integer(low: i64, step: i64, last_index: u64, log: bool) -> Self {
        Self::Integer { ladder: Ladder::new(low as f64, step as f64, last_index, log), low, step }
    }

    pub fn holds_floats(&self) -> bool {
        !matches!(self, Self::Integer { .. })
    }

    /// Codes outside [0, 1] go to the nearer end, and NaN to the middle.
    #[inline]
    pub fn cell(&self, code: f64) -> i64 {
        let code = clamped(code);
        match *self {
            Self::Real { low, high, log: false, .. } => linear_cell(low, high, code),
            Self::Real { low, .. } if code == 0.0 => float_cell(low),
            Self::Real { high, .. } if code == 1.0 => float_cell(high),
            Self::Real { low, high, start, end, .. } => {
                float_cell((start + code * (end - start)).exp().max(low).min(high))
            }
            Self::Stepped { ladder, .. } | Self::Integer { ladder, .. } => self.rung(ladder.index(code)),
        }
    }

    /// The cell of a discrete setting's `index`th value; a real one has only its lowest.
    pub fn rung(&self, index: u64) -> i64 {
        match *self {
            Self::Real { low, .. } => float_cell(low),
            Self::Stepped { ladder, divisor, high } => {
                float_cell(((ladder.first + index as f64 * ladder.step) / divisor).min(high))
            }
            Self::Integer { low, step, .. } => low.wrapping_add((index as i64).wrapping_mul(step)),
        }
    }

    /// A value outside the setting's range gets a code outside [0, 1].
    #[inline]
    pub fn code(&self, cell: i64) -> f64 {
        match *self {
            Self::Real { log, start, end, .. } => {
                let value = if log { cell_float(cell).max(0.0).ln() } else { cell_float(cell) };
                linear_code(start, end, value)
            }
            Self::Stepped { ladder, divisor, .. } => {
                ladder.code((cell_float(cell) * divisor - ladder.first) / ladder.step)
            }
            Self::Integer { ladder, low, .. } => {
                let distance = cell.abs_diff(low) as f64 / ladder.step;
                ladder.code(if cell < low { -distance } else { distance })
            }
        }
    }
}

#[inline(always)]
pub fn clamped(code: f64) -> f64 {
    if code.is_nan() { 0.5 } else { code.clamp(0.0, 1.0) }
}

#[inline(always)]
pub fn linear_cell(low: f64, high: f64, code: f64) -> i64 {
    float_cell((low * (1.0 - code) + high * code).max(low).min(high))
}

#[inline(always)]
pub fn linear_code(start: f64, end: f64, value: f64) -> f64 {
    // Halving keeps the widest ranges from overflowing.
    let (offset, span) = (value / 2.0 - start / 2.0, end / 2.0 - start / 2.0);
    let code = offset / span;
    if (offset == 0.0) & (span == 0.0) { 0.5 } else { code }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rung_survives_encoding() {
        for log in [false, true] {
            let stepped =
                Axis::Stepped { ladder: Ladder::new(1.0, 7.0, 500, log), divisor: 100.0, high: 1e9 };
            for axis in [Axis::integer(1, 1, 500, log), Axis::integer(2, 32, 500, log), stepped] {
                for index in 0..=500 {
                    assert_eq!(axis.cell(axis.code(axis.rung(index))), axis.rung(index));
                }
            }
        }
    }

    #[test]
    fn the_widest_ranges_keep_their_ends() {
        let integers = Axis::integer(-i64::MAX, 1, u64::MAX - 1, false);
        assert_eq!([integers.cell(0.0), integers.cell(1.0)], [-i64::MAX, i64::MAX]);
        let reals = Axis::real(f64::MIN, f64::MAX, false);
        assert_eq!([reals.code(reals.cell(0.0)), reals.code(reals.cell(1.0))], [0.0, 1.0]);
    }
}
