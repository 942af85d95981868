//! The one filter that text passes on its way from a sandbox, a file or a document to a model.

mod echo;
mod entropy;
mod fragments;

use std::ops::Range;

pub(crate) use fragments::Fragments;
use praxis_context::Documents;
use praxis_sandbox::Capture;
use praxis_secrets::MARKER_PREFIX;

/// Replaces credentials of known shapes, and tokens that look random, span by span.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Egress {
    /// The bits a character from which a long token counts as random. Above 6.1, none does.
    pub entropy_threshold: f64,
}

impl Default for Egress {
    fn default() -> Self {
        Self { entropy_threshold: 4.5 }
    }
}

impl Egress {
    /// `text` without credentials.
    pub fn redact(self, text: &str) -> String {
        self.replace(text, false)
    }

    /// The same, with its middle cut if it is over `max_bytes`. Redaction comes first, because a credential that
    /// has been cut in two is no longer recognised.
    pub fn filter(self, text: &str, max_bytes: usize) -> String {
        let mut capture = Capture::new(max_bytes);
        capture.push(self.redact(text).as_bytes());
        capture.finish().0
    }

    /// The same for what code printed, which is cut much shorter if it is mostly a copy of `documents`.
    pub(crate) fn filter_output(self, text: &str, max_bytes: usize, documents: &Documents) -> String {
        if max_bytes > echo::KEPT_BYTES && echo::is_bulk_copy(text, documents) {
            return format!(
                "{}\n{}",
                self.filter(text, echo::KEPT_BYTES).trim_end(),
                include_str!("../prompts/echo.md")
            );
        }
        self.filter(text, max_bytes)
    }

    /// `text` without credentials, with every line still at its number.
    pub(crate) fn redact_keeping_lines(self, text: &str) -> String {
        self.replace(text, true)
    }

    /// The spans that would be replaced, in order, each with the name of its kind.
    pub fn find(self, text: &str) -> Vec<(Range<usize>, &'static str)> {
        let (mut spans, mut start) = (Vec::new(), 0);
        let random = |between: Range<usize>| {
            let found = entropy::find(&text[between.clone()], self.entropy_threshold);
            found.map(move |span| (between.start + span.start..between.start + span.end, "high-entropy"))
        };
        for secret in praxis_secrets::find(text) {
            spans.extend(random(start..secret.span.start));
            start = secret.span.end;
            spans.push((secret.span, secret.format));
        }
        spans.extend(random(start..text.len()));
        spans
    }

    fn replace(self, text: &str, keep_lines: bool) -> String {
        let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
        for (span, kind) in self.find(text) {
            clean.extend([&text[copied..span.start], MARKER_PREFIX, kind, "]"]);
            copied = span.end;
            clean.extend(text[span].matches('\n').filter(|_| keep_lines));
        }
        clean + &text[copied..]
    }
}
