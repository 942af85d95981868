//! Long texts are searched as overlapping passages, so that any part of one can find it.

use std::ops::Range;

use crate::Record;
use crate::words::is_unspaced;

/// Lengths are in pieces, which approximate a model's tokens without needing its tokenizer.
const LONGEST: usize = 240;
const STRIDE: usize = 70;
const OVERLAP: usize = 12;
/// How far a passage's start moves back to meet a sentence or a word.
const SLACK: usize = 24;

impl Record {
    /// The text to embed for each passage. An experience is found by its goal, which leads its first.
    pub(crate) fn texts_to_embed(&self) -> Vec<&str> {
        let mut texts: Vec<&str> =
            split(&self.content).into_iter().map(|range| &self.content[range]).collect();
        if let Some(goal) = self.goal() {
            texts[0] = goal;
        }
        texts
    }
}

/// The byte ranges of a text's passages. The first is as much as a model reads at once, and says what the
/// text is about. If there is more, short ones follow that cover it all, so that no detail is drowned.
pub(crate) fn split(text: &str) -> Vec<Range<usize>> {
    let pieces = if text.len() <= LONGEST { Vec::new() } else { piece_starts(text) };
    if pieces.len() <= LONGEST {
        return std::iter::once(0..text.len()).collect();
    }
    let before = |piece: usize| &text[..pieces[piece]];
    let starts_word = |piece: &usize| before(*piece).ends_with(|c: char| c.is_whitespace() || is_unspaced(c));
    let starts_sentence =
        |piece: &usize| [". ", "! ", "? ", "\n", "。"].iter().any(|end| before(*piece).ends_with(end));

    let count = pieces.len().div_ceil(STRIDE);
    let mut passages = Vec::with_capacity(count + 1);
    passages.push(0..pieces[LONGEST]);
    let mut start = 0;
    for cut in (1..count).map(|number| number * pieces.len() / count) {
        let nearby = || (cut - SLACK..=cut).rev();
        let cut = nearby().find(starts_sentence).or_else(|| nearby().find(starts_word)).unwrap_or(cut);
        let end = (cut + OVERLAP..cut + OVERLAP + SLACK).find(starts_word).unwrap_or(cut + OVERLAP);
        passages.push(start..pieces[end]);
        start = pieces[cut];
    }
    passages.push(start..text.len());
    passages
}

/// A piece is a mark, a character of an unspaced script, or up to eight bytes of a word.
fn piece_starts(text: &str) -> Vec<usize> {
    let mut starts: Vec<usize> = Vec::new();
    let mut in_word = false;
    for (at, c) in text.char_indices() {
        let is_letter = c.is_alphanumeric() && !is_unspaced(c);
        let continues = in_word && is_letter && starts.last().is_some_and(|start| at - start < 8);
        if !continues && !c.is_whitespace() {
            starts.push(at);
        }
        in_word = is_letter;
    }
    starts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn passages_overlap_cover_the_text_and_stay_short(text in "(word |\\. |\n|数|é|[a-z]{1,30}|;){0,900}") {
            let passages = split(&text);
            prop_assert_eq!((passages[0].start, passages[passages.len() - 1].end), (0, text.len()));
            for pair in passages[1..].windows(2) {
                prop_assert!(pair[0].start < pair[1].start && pair[1].start < pair[0].end);
            }
            for passage in passages {
                prop_assert!(piece_starts(&text[passage]).len() <= LONGEST);
            }
        }
    }
}
