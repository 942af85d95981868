//! Reading a part of a document.

use std::io;
use std::ops::Range;

use memchr::{memchr_iter, memrchr, memrchr_iter};
use serde::{Deserialize, Serialize};

use crate::reader::{Reader, starts_char};
use crate::{Document, Error};

/// The most that one excerpt holds.
pub const MAX_EXCERPT_BYTES: u64 = 32 << 20;

/// What a range counts, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Unit {
    Bytes,
    Chars,
    Lines,
}

/// A part of a document. It splits no character, and what is not UTF-8 shows as U+FFFD.
#[derive(Debug, Serialize)]
pub struct Excerpt {
    /// The document's name.
    pub doc_id: String,
    /// The text.
    pub text: String,
    /// Where it starts.
    pub start_byte: u64,
    /// The place just after it.
    pub end_byte: u64,
    /// Whether it stops short, at [`MAX_EXCERPT_BYTES`].
    pub truncated: bool,
}

impl Document {
    /// A range, or what the document has of it.
    pub fn peek(&self, unit: Unit, Range { start, end }: Range<u64>) -> Result<Excerpt, Error> {
        if end < start {
            return Err(Error::Backwards { start, end });
        }
        self.excerpt(|reader| {
            let first = advance(reader, 0, unit, start)?;
            Ok(first..advance(reader, first, unit, end - start)?)
        })
    }

    /// The last `count` lines.
    pub fn tail(&self, count: u64) -> Result<Excerpt, Error> {
        self.excerpt(|reader| {
            let Some(mut left) = count.checked_sub(1) else { return Ok(reader.len..reader.len) };
            let start = reader.seek_back(reader.len.saturating_sub(1), |piece| {
                nth(memrchr_iter(b'\n', piece), &mut left).map(|newline| newline + 1)
            })?;
            Ok(start..reader.len)
        })
    }

    /// At most `bytes` from `offset`, ending with a line unless one line is longer than that.
    pub fn chunk(&self, offset: u64, bytes: u64) -> Result<Excerpt, Error> {
        self.excerpt(|reader| {
            let end = offset.saturating_add(bytes.clamp(char::MAX.len_utf8() as u64, MAX_EXCERPT_BYTES));
            let newline = if end < reader.len { memrchr(b'\n', &reader.bytes(offset..end)?) } else { None };
            Ok(offset..newline.map_or(end, |newline| offset + newline as u64 + 1))
        })
    }

    fn excerpt(&self, locate: impl FnOnce(&Reader) -> io::Result<Range<u64>>) -> Result<Excerpt, Error> {
        self.with_reader(|reader| {
            let wanted = locate(&reader)?;
            let (start, end) = (wanted.start.min(reader.len), wanted.end.min(reader.len));
            let truncated = end - start > MAX_EXCERPT_BYTES;
            let end_byte = char_start(&reader, end.min(start + MAX_EXCERPT_BYTES))?;
            let start_byte = char_start(&reader, start)?;
            let text = String::from_utf8_lossy(&reader.bytes(start_byte..end_byte)?).into_owned();
            Ok(Excerpt { doc_id: self.name().to_owned(), text, start_byte, end_byte, truncated })
        })
    }
}

/// The byte offset that lies `count` units after `offset`.
fn advance(reader: &Reader, offset: u64, unit: Unit, count: u64) -> io::Result<u64> {
    match unit {
        _ if count == 0 => Ok(offset),
        Unit::Bytes => Ok(offset.saturating_add(count)),
        Unit::Lines => {
            let mut left = count - 1;
            reader.seek(offset, |piece| nth(memchr_iter(b'\n', piece), &mut left).map(|newline| newline + 1))
        }
        Unit::Chars => {
            let mut left = count;
            reader.seek(offset, |piece| match left.checked_sub(bytecount::num_chars(piece) as u64) {
                Some(rest) => {
                    left = rest;
                    None
                }
                None => nth((0..piece.len()).filter(|at| starts_char(piece[*at])), &mut left),
            })
        }
    }
}

/// The item after `left` others. If there are too few, `left` is what remains to pass.
fn nth(mut items: impl Iterator<Item = usize>, left: &mut u64) -> Option<usize> {
    items.find(|_| left.checked_sub(1).map(|rest| *left = rest).is_none())
}

/// The start of the character that holds the byte at `offset`.
fn char_start(reader: &Reader, offset: u64) -> io::Result<u64> {
    let from = offset.saturating_sub(3);
    let near = reader.bytes(from..offset + 1)?;
    let lead = near.iter().rposition(|byte| starts_char(*byte)).filter(|_| offset < reader.len);
    let covers = |lead: &usize| from + *lead as u64 + u64::from(near[*lead].leading_ones()) > offset;
    Ok(lead.filter(covers).map_or(offset, |lead| from + lead as u64))
}
