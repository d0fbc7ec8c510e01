//! The cells of delimited text, found in one pass and never copied.
//!
//! The `csv` crates would copy every cell, and take a quote after a space, as in `1, "a, b"`, for text.

use std::borrow::Cow;

use memchr::{memchr_iter, memchr2, memchr3};

use crate::memory::{self, Vec};

/// Rows may differ in length. A cell past the end of its row is empty.
pub struct Sheet {
    text: String,
    /// Where each cell starts, and then the end of the text. A separator or a line end ends each cell.
    cell_starts: Vec<usize>,
    /// Each row's first cell, and then the number of cells.
    row_starts: Vec<usize>,
    /// The row, always the last, whose quote is never closed, or only inside a cell of a later line.
    pub unclosed: Option<usize>,
}

impl Sheet {
    /// Splits text at an ASCII separator, and drops the first `skipped` rows.
    ///
    /// Text that ends in a line end gives one more row, which is empty.
    pub fn new(mut text: String, separator: u8, skipped: usize) -> Self {
        assert!(separator.is_ascii());
        memory::or_unwind(text.try_reserve_exact(2));
        text += "\r\n";
        let bytes = text.as_bytes();
        let (mut cell_starts, mut row_starts) = (Vec::from([0]), Vec::from([0]));
        let (mut at, mut is_closed) = (0, true);
        while at < bytes.len() {
            let Some(length) = cell_length(&bytes[at..], separator) else {
                is_closed = false;
                break;
            };
            at += length + 1 + usize::from(bytes[at + length..].starts_with(b"\r\n"));
            cell_starts.push(at);
            if bytes[at - 1] != separator {
                row_starts.push(cell_starts.len() - 1);
            }
        }
        row_starts.drain(..skipped.min(row_starts.len() - 1));
        let unclosed = (!is_closed).then(|| row_starts.len() - 1);
        Self { text, cell_starts, row_starts, unclosed }
    }

    pub fn height(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of a row's cells, empty ones included.
    pub fn length(&self, row: usize) -> usize {
        self.row_starts[row + 1] - self.row_starts[row]
    }

    /// The number of a row's cells up to the last that is not empty.
    pub fn width(&self, row: usize) -> usize {
        (0..self.length(row)).rfind(|&column| !self.cell(row, column).is_empty()).map_or(0, |last| last + 1)
    }

    /// A cell's text, without the spaces around it and its quotes. Spaces inside quotes are kept.
    pub fn cell(&self, row: usize, column: usize) -> Cow<'_, str> {
        let raw = self.raw(row, column);
        match inside_quotes(raw) {
            None => raw.into(),
            Some(inner) if inner.contains('"') => {
                memory::require(2 * inner.len());
                inner.replace("\"\"", "\"").into()
            }
            Some(inner) => inner.into(),
        }
    }

    pub fn is_quoted(&self, row: usize, column: usize) -> bool {
        inside_quotes(self.raw(row, column)).is_some()
    }

    fn raw(&self, row: usize, column: usize) -> &str {
        if column >= self.length(row) {
            return "";
        }
        let index = self.row_starts[row] + column;
        self.text[self.cell_starts[index]..self.cell_starts[index + 1] - 1].trim()
    }
}

fn inside_quotes(raw: &str) -> Option<&str> {
    let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
    (quoted_length(raw.as_bytes()) == Some(raw.len())).then_some(inner)
}

/// The length of the cell that `bytes` starts with, or None if it opens a quote that it does not close.
fn cell_length(bytes: &[u8], separator: u8) -> Option<usize> {
    let rest = |from: usize| memchr3(separator, b'\n', b'\r', &bytes[from..]).map(|length| from + length);
    let start = bytes.iter().position(|&byte| byte != b' ')?;
    if bytes[start] != b'"' {
        return rest(start);
    }
    let closed = start + quoted_length(&bytes[start..])?;
    let end = rest(closed)?;
    // A stray quote runs on over whole rows, to a quote that has another purpose.
    let is_stray =
        !bytes[closed..end].trim_ascii().is_empty() && memchr2(b'\n', b'\r', &bytes[..closed]).is_some();
    (!is_stray).then_some(end)
}

/// The length of the quoted text that `bytes` starts with. Two quotes in a row stand for one.
fn quoted_length(bytes: &[u8]) -> Option<usize> {
    let mut closing_or_doubled = memchr_iter(b'"', bytes).skip(1).step_by(2);
    closing_or_doubled.find(|&at| bytes.get(at + 1) != Some(&b'"')).map(|at| at + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use std::vec::Vec;

    use super::*;

    fn rows(sheet: &Sheet) -> Vec<Vec<String>> {
        let cells = |row| (0..sheet.width(row)).map(|column| sheet.cell(row, column).into()).collect();
        (0..sheet.height()).map(cells).collect()
    }

    #[test]
    fn quotes_hold_separators_quotes_spaces_and_lines() {
        let sheet = Sheet::new("a, \" b,\"\"c\"\"\" ,,\r\n\r5\" disk,\"\",\"d\r\ne\"".into(), b',', 0);
        assert_eq!(rows(&sheet), [vec!["a", " b,\"c\""], vec![], vec!["5\" disk", "", "d\r\ne"]]);
        assert_eq!(sheet.unclosed, None);
    }

    #[test]
    fn an_open_quote_is_reported() {
        assert_eq!(Sheet::new("a,b\nc,\"d\ne,f\n".into(), b',', 0).unclosed, Some(1));
        assert_eq!(Sheet::new("a,b\nc,\"d\ne,\"f\"\n".into(), b',', 1).unclosed, Some(0));
    }

    proptest! {
        #[test]
        fn any_text_is_split(text in "[a é,\"\r\n]{0,30}", skipped in 0..3usize) {
            let sheet = Sheet::new(text.clone(), b',', skipped);
            prop_assert!(rows(&sheet).len() <= 1 + text.matches(['\r', '\n']).count());
        }
    }
}
