//! Settings as rows of 64-bit cells, and their codes in the unit cube.
//!
//! A cell holds an integer, the bits of a float, or an index into a list of values, so that every
//! setting is exact and a row can be hashed and stored as it is.

mod axis;
mod codec;
mod scaling;
mod seen;

pub use axis::{Axis, Ladder};
pub use codec::{Codec, Condition};
pub use scaling::Scaling;
pub use seen::{Positions, Seen};

/// The cell of a setting whose condition does not hold. As a float it is -0.0, which no cell uses.
pub const INACTIVE: i64 = i64::MIN;

#[inline(always)]
fn float_cell(value: f64) -> i64 {
    (value + 0.0).to_bits() as i64
}

#[inline(always)]
pub fn cell_float(cell: i64) -> f64 {
    f64::from_bits(cell as u64)
}
