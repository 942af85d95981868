//! Counting and listing matches.

use std::io;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use memchr::memmem::Finder;
use serde::Serialize;

use crate::blocks::{Block, scan};
use crate::reader::Reader;
use crate::{Documents, Error, Pattern};

const MAX_MATCHES: usize = 1_000_000;
const MAX_CONTEXT_CHARS: usize = 10_000;

/// A longer match's text is cut. Its offsets are not.
const MAX_MATCH_BYTES: u64 = 10_000;

/// How much a search returns.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most matches.
    pub matches: usize,
    /// The characters on each side of a match.
    pub context_chars: usize,
}

/// The result of a search.
#[derive(Debug, Serialize)]
pub struct Found {
    /// The first matches, in order.
    pub matches: Vec<Match>,
    /// Whether there are more than the limit let through.
    pub truncated: bool,
}

/// One match. Offsets start at 0, and an end is the place just after.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Match {
    pub doc_id: String,
    /// From 1.
    pub line_number: u64,
    pub match_text: String,
    pub context_before: String,
    pub context_after: String,
    pub start_char: u64,
    pub end_char: u64,
    pub start_byte: u64,
    pub end_byte: u64,
}

impl Documents {
    /// How many lines match in each document.
    pub fn count(&self, pattern: &Pattern) -> Result<Vec<u64>, Error> {
        let pattern = pattern.clone();
        let count = move |block: Block| (block.document, pattern.lines(block.bytes).count() as u64);
        let mut counts = vec![0; self.all.len()];
        for (document, count) in scan(&self.all, move |block| ControlFlow::Continue(count(block)))? {
            counts[document] += count;
        }
        Ok(counts)
    }

    /// The first matches, with their places and the text around them.
    pub fn grep(&self, pattern: &Pattern, limits: Limits) -> Result<Found, Error> {
        at_most("the number of matches", limits.matches, MAX_MATCHES)?;
        at_most("the characters around a match", limits.context_chars, MAX_CONTEXT_CHARS)?;
        let (pattern, total) = (pattern.clone(), &AtomicUsize::new(0));
        let surveys = scan(&self.all, move |block| {
            let survey = Survey::of(&block, &pattern, limits.matches + 1);
            let so_far = total.fetch_add(survey.matches.len(), Relaxed) + survey.matches.len();
            if so_far > limits.matches { ControlFlow::Break(survey) } else { ControlFlow::Continue(survey) }
        })?;

        let mut matches = Vec::new();
        for surveys in surveys.chunk_by(|one, next| one.document == next.document) {
            if surveys.iter().all(|survey| survey.matches.is_empty()) {
                continue;
            }
            let document = &self.all[surveys[0].document];
            document.with_reader(|reader| {
                let mut before = Position::default();
                for survey in surveys {
                    for (start, end) in survey.matches.iter().take(limits.matches - matches.len()) {
                        let place = before.plus(*start)..before.plus(*end);
                        let found = describe(&reader, place, limits.context_chars)?;
                        matches.push(Match { doc_id: document.name().to_owned(), ..found });
                    }
                    before = before.plus(survey.length);
                }
                Ok(())
            })?;
        }
        Ok(Found { matches, truncated: total.load(Relaxed) > limits.matches })
    }

    /// Whether at least `enough` of `texts` occur word for word.
    pub fn hold(&self, texts: &[&[u8]], enough: usize) -> Result<bool, Error> {
        let sought: Vec<_> = texts.iter().map(|text| (Finder::new(text), AtomicBool::new(false))).collect();
        let is_settled = || sought.iter().filter(|(_, seen)| seen.load(Relaxed)).count() >= enough;
        scan(&self.all, |block| {
            for (finder, seen) in sought.iter().filter(|(_, seen)| !seen.load(Relaxed)) {
                seen.fetch_or(finder.find(block.bytes).is_some(), Relaxed);
            }
            if is_settled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(is_settled())
    }
}

fn at_most(what: &'static str, asked: usize, most: usize) -> Result<(), Error> {
    if asked > most { Err(Error::TooMuch { what, asked, most }) } else { Ok(()) }
}

/// How much text lies before a place. Bytes count from the document's start, and the others from the block's.
#[derive(Clone, Copy, Default)]
struct Position {
    byte: u64,
    chars: u64,
    newlines: u64,
}

impl Position {
    fn after(self, text: &[u8]) -> Self {
        Self {
            byte: self.byte + text.len() as u64,
            chars: self.chars + bytecount::num_chars(text) as u64,
            newlines: self.newlines + bytecount::count(text, b'\n') as u64,
        }
    }

    /// A position in the block that starts here.
    fn plus(self, inner: Self) -> Self {
        Self { byte: inner.byte, chars: self.chars + inner.chars, newlines: self.newlines + inner.newlines }
    }
}

/// What one block holds.
struct Survey {
    document: usize,
    matches: Vec<(Position, Position)>,
    length: Position,
}

impl Survey {
    fn of(block: &Block, pattern: &Pattern, most: usize) -> Self {
        let (mut position, mut passed) = (Position { byte: block.offset, ..Position::default() }, 0);
        let mut advance = |to: usize| {
            (position, passed) = (position.after(&block.bytes[passed..to]), to);
            position
        };
        let mut matches = Vec::new();
        for line in pattern.lines(block.bytes) {
            let first = matches.len();
            pattern.matches(&block.bytes[line.clone()], |at| {
                // `x*` matches nothing at every place; once a line is enough.
                if !at.is_empty() || matches.len() == first {
                    matches.push((advance(line.start + at.start), advance(line.start + at.end)));
                }
                matches.len() < most
            });
            if matches.len() == most {
                break;
            }
        }
        Self { document: block.document, matches, length: advance(block.bytes.len()) }
    }
}

fn describe(reader: &Reader, Range { start, end }: Range<Position>, context: usize) -> io::Result<Match> {
    let text = |range| reader.bytes(range).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let reach = (context * char::MAX.len_utf8()) as u64;
    let before = text(start.byte.saturating_sub(reach)..start.byte)?;
    Ok(Match {
        doc_id: String::new(),
        line_number: start.newlines + 1,
        match_text: text(start.byte..end.byte.min(start.byte + MAX_MATCH_BYTES))?,
        context_before: before.chars().skip(before.chars().count().saturating_sub(context)).collect(),
        context_after: text(end.byte..end.byte + reach)?.chars().take(context).collect(),
        start_char: start.chars,
        end_char: end.chars,
        start_byte: start.byte,
        end_byte: end.byte,
    })
}
