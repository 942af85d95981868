//! Regular expressions that match within a line, in time linear in the text.

use std::ops::Range;

use grep_matcher::{LineMatchKind, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use memchr::{memchr, memrchr};
use regex_syntax::ast::{self, ErrorKind};
use serde::Deserialize;

use crate::Error;

const MAX_COMPILED_BYTES: usize = 64 << 20;

/// A compiled pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    matcher: RegexMatcher,
}

/// How a pattern's text is read.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Syntax {
    /// Upper and lower case are the same.
    pub ignore_case: bool,
    /// The pattern is plain text.
    pub fixed: bool,
}

impl Pattern {
    /// Compiles `pattern`, or says how to rewrite it.
    pub fn new(pattern: &str, syntax: Syntax) -> Result<Self, Error> {
        let pattern = if syntax.fixed { regex_syntax::escape(pattern) } else { pattern.to_owned() };
        ast::parse::Parser::new().parse(&pattern).map_err(|error| unparsed(&error))?;
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(syntax.ignore_case)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .size_limit(MAX_COMPILED_BYTES)
            .build(&pattern);
        Ok(Self { matcher: matcher.map_err(|error| uncompiled(&error))? })
    }

    /// The lines of `block` that match, without their endings.
    pub(crate) fn lines<'a>(&'a self, block: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut next = 0;
        std::iter::from_fn(move || {
            while next < block.len() {
                let (at, is_sure) = self.candidate(&block[next..])?;
                let (before, after) = block.split_at(next + at);
                let start = memrchr(b'\n', &before[next..]).map_or(next, |newline| next + newline + 1);
                let newline = before.len() + memchr(b'\n', after).unwrap_or(after.len());
                let end = newline - usize::from(block[start..newline].ends_with(b"\r"));
                next = newline + 1;
                // What matched may have been the carriage return, or the nothing after the last newline.
                let matches = || self.matcher.is_match(&block[start..end]).unwrap_or(false);
                if start < block.len() && (is_sure && end == newline || matches()) {
                    return Some(start..end);
                }
            }
            None
        })
    }

    /// Passes each match in a line to `found`, until that returns false.
    pub(crate) fn matches(&self, line: &[u8], mut found: impl FnMut(Range<usize>) -> bool) {
        // This matcher has no errors.
        _ = self.matcher.find_iter(line, |at| found(at.start()..at.end()));
    }

    /// A place in the first line that may match, and whether it surely does.
    fn candidate(&self, lines: &[u8]) -> Option<(usize, bool)> {
        // With `\A` or `\z` in it, the pattern has to see each line alone.
        if self.matcher.line_terminator().is_none() {
            return Some((0, false));
        }
        Some(match self.matcher.find_candidate_line(lines).ok()?? {
            LineMatchKind::Confirmed(at) => (at, true),
            LineMatchKind::Candidate(at) => (at, false),
        })
    }
}

fn unparsed(error: &ast::Error) -> Error {
    let advice = match error.kind() {
        ErrorKind::UnsupportedLookAround => {
            "match the neighbouring text too (`foo(?=bar)` becomes `foobar`), use `\\b`, or filter the matches afterwards"
        }
        ErrorKind::UnsupportedBackreference => {
            "repeat the group's pattern (`(\\w+) \\1` becomes `\\w+ \\w+`), then compare the parts in code"
        }
        ErrorKind::EscapeUnrecognized => "drop the backslash or double it, and write `$` for `\\Z`",
        ErrorKind::FlagUnrecognized => "write a plain group, `(?:…)`; the flags are i, m, s, x and u",
        _ => "put a backslash before a character that is meant literally, or search for fixed text (-F)",
    };
    Error::Pattern { problem: format!("{} at column {}", error.kind(), error.span().start.column), advice }
}

fn uncompiled(error: &grep_regex::Error) -> Error {
    let advice = match error.kind() {
        grep_regex::ErrorKind::NotAllowed(_) => {
            "a match stays within one line, so search for one of the lines and read the text around it"
        }
        _ => "use smaller repeat counts, and plain classes such as `[a-z]`",
    };
    let message = error.to_string();
    let problem = message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
    Error::Pattern { problem, advice }
}
