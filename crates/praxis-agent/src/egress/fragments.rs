//! Remembers the credentials that a search has cut up, since no piece can be recognised by itself.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use praxis_context::Match;
use praxis_secrets::MARKER_PREFIX;

use super::Egress;

/// A shorter piece gives little away, and would be found all over ordinary text.
const MIN_BYTES: usize = 6;

/// Each piece, with the marker that stands for it. Code computes with the real text.
#[derive(Default)]
pub(crate) struct Fragments(BTreeMap<String, String>);

impl Fragments {
    /// Takes note of the credentials in a match and the text around it.
    pub(crate) fn note(&mut self, egress: Egress, found: &Match) {
        let whole = format!("{}{}{}", found.context_before, found.match_text, found.context_after);
        let cuts = [found.context_before.len(), whole.len() - found.context_after.len()];
        for (span, kind) in egress.find(&whole) {
            let [first, second] = cuts.map(|cut| cut.clamp(span.start, span.end));
            let pieces = [&whole[span.start..first], &whole[first..second], &whole[second..span.end]];
            for piece in pieces.into_iter().flat_map(str::lines).filter(|piece| piece.len() >= MIN_BYTES) {
                self.0.insert(piece.to_owned(), format!("{MARKER_PREFIX}{kind}]"));
            }
        }
    }

    /// Replaces the pieces in each of `texts`. Whole credentials go first, while they are still recognised.
    pub(crate) fn remove<'a>(&self, egress: Egress, texts: impl IntoIterator<Item = &'a mut String>) {
        if self.0.is_empty() {
            return;
        }
        let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(self.0.keys());
        let markers: Vec<_> = self.0.values().collect();
        for text in texts {
            *text = match &search {
                Ok(search) => search.replace_all(&egress.redact(text), &markers),
                Err(error) => format!("{MARKER_PREFIX}{error}]"),
            };
        }
    }
}
