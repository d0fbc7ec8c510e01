//! Rows written as text, with the shortest digits that read back exactly.

use crate::memory::Vec;

pub enum Column<'a> {
    Floats(&'a [f64]),
    Integers(&'a [i64]),
    /// Cells that are already quoted as the format demands.
    Texts(Vec<&'a str>),
}

impl Column<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Texts(values) => values.len(),
        }
    }
}

/// How a format spells a row.
pub struct Layout<'a> {
    /// What stands before each column's cell.
    pub leads: &'a [String],
    pub end: &'a str,
    pub nan: &'a str,
    pub infinity: &'a str,
}

impl Layout<'_> {
    /// The text, as UTF-8.
    pub fn lines(&self, columns: &[Column]) -> Vec<u8> {
        let (mut text, mut floats, mut integers) = (Vec::new(), zmij::Buffer::new(), itoa::Buffer::new());
        let negative_infinity = format!("-{}", self.infinity);
        for row in 0..columns.iter().map(Column::len).min().unwrap_or(0) {
            for (lead, column) in self.leads.iter().zip(columns) {
                text.extend_from_slice(lead.as_bytes());
                let cell = match column {
                    Column::Floats(values) => match values[row] {
                        f64::INFINITY => self.infinity,
                        f64::NEG_INFINITY => &negative_infinity,
                        value if value.is_nan() => self.nan,
                        value => floats.format_finite(value),
                    },
                    Column::Integers(values) => integers.format(values[row]),
                    Column::Texts(values) => values[row],
                };
                text.extend_from_slice(cell.as_bytes());
            }
            text.extend_from_slice(self.end.as_bytes());
        }
        text
    }
}
