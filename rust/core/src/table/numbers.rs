//! Cells as numbers.

const SHORTEST_HASH: usize = 6;

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Kind {
    Empty,
    Text,
    Number,
    /// A number that may rather be a label: 007, an integer beyond 64 bits, or a hash such as 1234e56.
    Code,
}

/// Reads a number whose digits are not in groups. Any other cell gives NaN.
pub fn read_number(cell: &str, has_decimal_comma: bool) -> (f64, Kind) {
    let cell = if cell.starts_with(' ') || cell.ends_with(' ') { cell.trim() } else { cell };
    let parsed = match has_decimal_comma {
        false => cell.parse().ok(),
        true if cell.contains('.') => None,
        true => cell.replace(',', ".").parse().ok(),
    };
    match parsed {
        None => (f64::NAN, if cell.is_empty() { Kind::Empty } else { Kind::Text }),
        Some(value) => (value, if is_code(cell, value) { Kind::Code } else { Kind::Number }),
    }
}

fn is_code(cell: &str, value: f64) -> bool {
    let is_whole = || cell.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
    let is_hash = || cell.bytes().all(|byte| byte.is_ascii_hexdigit()) && cell.contains(['e', 'E']);
    matches!(cell.as_bytes(), [b'0', b'0'..=b'9', ..])
        || (cell.len() >= SHORTEST_HASH && is_hash())
        || (value.abs() >= i64::MAX as f64 && is_whole() && cell.parse::<i64>().is_err())
}
