//! JSON objects as columns, in one pass and without a tree: a list of objects, or one after another.
//!
//! Numbers are converted here. Any other value is only delimited, and each distinct one is left to the
//! caller's parser. The JSON crates refuse `NaN` or lone surrogates, both of which Python writes.

use std::collections::hash_map::Entry;

use memchr::{memchr_iter, memchr2};
use rustc_hash::FxHashMap;

use crate::memory::{Vec, or_unwind};
use crate::{Error, Result};

const SHOWN_CHARACTERS: usize = 30;

/// What the 64 bits of a cell hold.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Value {
    /// An index into the column's `texts`.
    Json,
    Integer,
    Float,
}

/// One key's values, with a cell for every row.
pub struct Field<'a> {
    /// The key of the nested object that holds it, or "". Keys are as written, without their quotes.
    pub parent: &'a str,
    pub key: &'a str,
    /// Each cell's `Value`.
    pub kinds: Vec<u8>,
    pub bits: Vec<i64>,
    /// The distinct values that are no numbers, as JSON. The first is `null`, which also stands for a gap.
    pub texts: Vec<&'a str>,
    indices: FxHashMap<&'a str, i64>,
}

impl<'a> Field<'a> {
    fn new(parent: &'a str, key: &'a str) -> Self {
        let indices = FxHashMap::from_iter([("null", 0)]);
        Self { parent, key, kinds: Vec::default(), bits: Vec::default(), texts: ["null"].into(), indices }
    }

    /// Pads with gaps, or drops the value of a key that a row repeats.
    fn resize(&mut self, rows: usize) {
        self.kinds.resize(rows, Value::Json as u8);
        self.bits.resize(rows, 0);
    }

    /// Returns `None` for a bare word that is no value.
    fn set(&mut self, row: usize, text: &'a str) -> Option<()> {
        let is_whole = || text.strip_prefix('-').unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit());
        let (kind, bits) = if text.starts_with(['"', '[', '{']) || matches!(text, "null" | "true" | "false") {
            (Value::Json, self.index_of(text))
        } else if !is_whole() {
            (Value::Float, text.parse::<f64>().ok()?.to_bits() as i64)
        } else if let Ok(integer) = text.parse() {
            (Value::Integer, integer)
        } else {
            (Value::Json, (text.len() > 1).then(|| self.index_of(text))?)
        };
        self.resize(row);
        self.kinds.push(kind as u8);
        self.bits.push(bits);
        Some(())
    }

    fn index_of(&mut self, text: &'a str) -> i64 {
        or_unwind(self.indices.try_reserve(1));
        *self.indices.entry(text).or_insert_with(|| {
            self.texts.push(text);
            self.texts.len() as i64 - 1
        })
    }
}

/// Reads rows of objects. Outside a list, the entries of an object under a `nested` key are columns too.
pub fn read_objects<'a>(text: &'a str, nested: &[&str], max_columns: usize) -> Result<Vec<Field<'a>>> {
    let mut reader = Reader { text, max_columns, ..Reader::default() };
    if reader.rows(nested).is_none() {
        return Err(reader.error());
    }
    reader.fields.iter_mut().for_each(|field| field.resize(reader.row));
    Ok(reader.fields)
}

/// Its methods return `None` where the text is not as expected, and leave `at` there.
#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    at: usize,
    row: usize,
    fields: Vec<Field<'a>>,
    positions: FxHashMap<(&'a str, &'a str), usize>,
    /// The field after the last one read. Rows mostly have the same keys in the same order.
    expected: usize,
    max_columns: usize,
}

impl<'a> Reader<'a> {
    fn rows(&mut self, nested: &[&str]) -> Option<()> {
        if self.take(b'[') {
            self.items(b']', |reader| reader.read_row(&[]))?;
            return self.peek().is_none().then_some(());
        }
        while self.peek().is_some() {
            self.read_row(nested)?;
        }
        Some(())
    }

    fn read_row(&mut self, nested: &[&str]) -> Option<()> {
        self.expected = 0;
        self.object("", nested)?;
        self.row += 1;
        Some(())
    }

    fn object(&mut self, parent: &'a str, nested: &[&str]) -> Option<()> {
        self.take(b'{').then_some(())?;
        self.items(b'}', |reader| {
            (reader.peek()? == b'"').then_some(())?;
            let quoted = reader.value()?;
            let key = &quoted[1..quoted.len() - 1];
            reader.take(b':').then_some(())?;
            if reader.peek()? == b'{' && nested.contains(&key) {
                return reader.object(key, &[]);
            }
            let (position, start) = (reader.position_of(parent, key)?, reader.at);
            let text = reader.value()?;
            reader.fields[position].set(reader.row, text).or_else(|| {
                reader.at = start;
                None
            })
        })
    }

    /// Reads items with commas between them, up to a closing bracket.
    fn items(&mut self, end: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.take(end) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.take(b',') {
                return self.take(end).then_some(());
            }
        }
    }

    fn position_of(&mut self, parent: &'a str, key: &'a str) -> Option<usize> {
        let is_expected = self.fields.get(self.expected).is_some_and(|f| f.key == key && f.parent == parent);
        let position = match is_expected {
            true => self.expected,
            false => match self.positions.entry((parent, key)) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    self.fields.push(Field::new(parent, key));
                    *entry.insert(self.fields.len() - 1)
                }
            },
        };
        self.expected = position + 1;
        (position < self.max_columns).then_some(position)
    }

    /// Takes the text of the value that starts here.
    fn value(&mut self) -> Option<&'a str> {
        let rest = &self.text[self.at..];
        let bytes = rest.as_bytes();
        let length = match bytes.first()? {
            b'"' => string_length(bytes)?,
            b'[' | b'{' => container_length(bytes)?,
            _ => bytes.iter().position(|&byte| matches!(byte, b',' | b'}' | ..=b' '))?,
        };
        self.at += length;
        Some(&rest[..length])
    }

    /// Moves past white space, and returns the byte after it.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == Some(byte);
        self.at += usize::from(is_there);
        is_there
    }

    fn error(&self) -> Error {
        if self.fields.len() > self.max_columns {
            return Error::TooLarge(format!(
                "the file has more columns than the limit, {}",
                self.max_columns
            ));
        }
        let (before, rest) = self.text.split_at(self.at);
        let line = 1 + memchr_iter(b'\n', before.as_bytes()).count();
        let found = match rest.lines().next() {
            None => "ends too soon".into(),
            Some(rest) => format!("has `{}`", rest.chars().take(SHOWN_CHARACTERS).collect::<String>()),
        };
        Error::Invalid(format!(
            "line {line} {found}; JSON must hold a list of row objects, an object per line, or an object of \
             columns"
        ))
    }
}

/// The length of the string that `bytes` starts with, with its quotes.
fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// The length of the list or object that `bytes` starts with, by counting brackets.
fn container_length(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    loop {
        match bytes.get(at)? {
            b'"' => at += string_length(&bytes[at..])? - 1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_text_is_read_or_refused(text in r#"\[?(\{"a":)?[\[\]{}",:\\aé1. \n-]{0,20}"#) {
            if let Ok(fields) = read_objects(&text, &["a"], 2) {
                prop_assert!(fields.iter().all(|field| field.bits.len() == fields[0].kinds.len()));
            }
        }
    }
}
