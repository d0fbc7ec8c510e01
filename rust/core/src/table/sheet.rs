//! The cells of delimited text, found in one pass and never copied.
//!
//! The `csv` crates would copy every cell, and take a quote after a space, as in `1, "a, b"`, for text.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2};

/// Rows may differ in length. A cell past the end of its row is empty.
pub struct Sheet {
    text: String,
    /// Where each cell starts, and then the end of the text. A separator or a line feed ends each cell.
    cell_starts: Vec<usize>,
    /// Each row's first cell, and then the number of cells.
    row_starts: Vec<usize>,
    /// The row and column of each quoted cell that holds a line feed.
    pub wrapped: Vec<(usize, usize)>,
    /// The row, always the last, whose quote is never closed.
    pub unclosed: Option<usize>,
}

impl Sheet {
    /// Splits text whose lines end in a line feed, at an ASCII separator.
    pub fn new(mut text: String, separator: u8) -> Self {
        assert!(separator.is_ascii());
        text.push('\n');
        let bytes = text.as_bytes();
        let (mut cell_starts, mut row_starts, mut wrapped) = (vec![0], vec![0], Vec::new());
        let (mut at, mut unclosed) = (0, None);
        while at < bytes.len() {
            while bytes[at] == b' ' {
                at += 1;
            }
            if bytes[at] == b'"' {
                let row = row_starts.len() - 1;
                let Some(length) = quoted_length(&bytes[at..]) else {
                    unclosed = Some(row);
                    break;
                };
                if memchr(b'\n', &bytes[at..at + length]).is_some() {
                    wrapped.push((row, cell_starts.len() - 1 - row_starts[row]));
                }
                at += length;
            }
            at += 1 + memchr2(separator, b'\n', &bytes[at..]).expect("the text ends in a line feed");
            cell_starts.push(at);
            if bytes[at - 1] == b'\n' {
                row_starts.push(cell_starts.len() - 1);
            }
        }
        Self { text, cell_starts, row_starts, wrapped, unclosed }
    }

    pub fn height(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of a row's cells up to the last that is not empty.
    pub fn width(&self, row: usize) -> usize {
        let count = self.row_starts[row + 1] - self.row_starts[row];
        (0..count).rfind(|&column| !self.cell(row, column).is_empty()).map_or(0, |last| last + 1)
    }

    /// A cell's text, without its quotes and the spaces around it.
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, str> {
        let index = self.row_starts[row].saturating_add(column);
        if index >= self.row_starts[row + 1] {
            return "".into();
        }
        let raw = self.text[self.cell_starts[index]..self.cell_starts[index + 1] - 1].trim();
        match raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map(str::trim) {
            None => raw.into(),
            Some(inner) if inner.contains('"') => inner.replace("\"\"", "\"").into(),
            Some(inner) => inner.into(),
        }
    }
}

/// The length of the quoted text that `bytes` starts with. Two quotes in a row stand for one.
fn quoted_length(bytes: &[u8]) -> Option<usize> {
    let mut closing_or_doubled = memchr_iter(b'"', bytes).skip(1).step_by(2);
    closing_or_doubled.find(|&at| bytes.get(at + 1) != Some(&b'"')).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(sheet: &Sheet) -> Vec<Vec<String>> {
        let cells = |row| (0..sheet.width(row)).map(|column| sheet.cell(row, column).into()).collect();
        (0..sheet.height()).map(cells).collect()
    }

    #[test]
    fn quotes_hold_separators_quotes_and_lines() {
        let sheet = Sheet::new("a, \"b,\"\"c\"\"\" ,,\n\n5\" disk,\"\",\"d\ne\"".into(), b',');
        assert_eq!(rows(&sheet), [vec!["a", "b,\"c\""], vec![], vec!["5\" disk", "", "d\ne"]]);
        assert_eq!((sheet.wrapped, sheet.unclosed), (vec![(2, 2)], None));
    }

    #[test]
    fn an_open_quote_is_reported() {
        assert_eq!(Sheet::new("a,b\nc,\"d\ne,f\n".into(), b',').unclosed, Some(1));
    }

    proptest! {
        #[test]
        fn any_text_is_split(text in "[a é,\"\n]{0,30}") {
            let sheet = Sheet::new(text.clone(), b',');
            prop_assert!(rows(&sheet).len() <= 1 + text.matches('\n').count());
        }
    }
}
