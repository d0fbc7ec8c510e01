//! Objectives on one scale.

use crate::Rows;
use crate::memory::Vec;

/// Maps each column's finite range onto [0, 1], and its infinities a little beyond.
pub fn unit_scaled(front: Rows) -> Vec<f64> {
    let mut scaled = Vec::from(front.values());
    for column in 0..front.width() {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for value in front.iter().map(|row| row[column]).filter(|value| value.is_finite()) {
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
        }
        // Halving keeps the widest ranges from overflowing.
        let (low, range) = (low / 2.0, high / 2.0 - low / 2.0);
        for value in scaled.chunks_exact_mut(front.width()).map(|row| &mut row[column]) {
            *value = match *value {
                infinite if infinite.is_infinite() => 0.5 + infinite.signum(),
                finite if range > 0.0 => (finite / 2.0 - low) / range,
                _ => 0.0,
            };
        }
    }
    scaled
}
