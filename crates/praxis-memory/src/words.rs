//! Words in any script, as the terms that the index looks up.

use std::borrow::Cow;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64;

/// A hash of a word's stem. The index holds no text.
pub(crate) type Term = u64;

/// Whether a text is being stored or asked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Stored,
    Asked,
}

/// Calls `emit` with each term of `text`, and the word that it came from.
///
/// `src/parseHttp.py` gives itself, `parseHttp.py`, `src`, `parseHttp`, `parse`, `Http` and `py`. A script
/// without spaces gives each pair of neighbouring characters.
pub(crate) fn each_term(text: &str, side: Side, mut emit: impl FnMut(Term, &str)) {
    let text = without_accents(text);
    for run in runs(&text) {
        if run.starts_with(is_unspaced) {
            unspaced_terms(run, side, &mut emit);
            continue;
        }
        let name = run.trim_matches(['.', '/']);
        let tails =
            name.rmatch_indices('/').take(3).map(|(at, _)| &name[at + 1..]).filter(|_| side == Side::Stored);
        for path in tails.chain([name]).filter(|path| path.contains(['.', '/'])) {
            emit(xxh3_64(path.to_lowercase().as_bytes()), path);
        }
        for word in name.split(['.', '/']) {
            let parts = || identifier_parts(word);
            let is_compound = parts().nth(1).is_some();
            for word in std::iter::once(word).chain(parts().filter(|part| is_compound && part.len() > 1)) {
                if let Some(term) = term_of(word) {
                    emit(term, word);
                }
            }
        }
    }
}

/// The text in lower case and without accents, with one space between words and around them all, so that
/// containment means the same words in the same order.
pub(crate) fn phrase_form(text: &str) -> String {
    let mut form = String::from(" ");
    for run in runs(&without_accents(text).to_lowercase()) {
        if run.starts_with(is_unspaced) {
            form.extend(run.chars().flat_map(|c| [c, ' ']));
        } else {
            form.extend(run.split(['.', '/']).filter(|word| !word.is_empty()).flat_map(|word| [word, " "]));
        }
    }
    form
}

/// Whether the character belongs to a script that is written without spaces between words.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0EFF}' // Thai, Lao
        | '\u{1000}'..='\u{109F}' // Myanmar
        | '\u{1100}'..='\u{11FF}' | '\u{AC00}'..='\u{D7AF}' // Hangul, whose particles attach to words
        | '\u{1780}'..='\u{17FF}' // Khmer
        | '\u{3005}' | '\u{3040}'..='\u{30FF}' // kana
        | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}' // Han
    )
}

/// The stretches of `text` that are either one spaced word or path, or one run of an unspaced script.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let in_name = |c: char| {
        c.is_alphanumeric() || matches!(c, '_' | '.' | '/') || !c.is_ascii() && is_combining_mark(c)
    };
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| !in_name(c));
        let unspaced = is_unspaced(rest.chars().next()?);
        let end = rest.find(|c| !in_name(c) || is_unspaced(c) != unspaced).unwrap_or(rest.len());
        let run;
        (run, rest) = rest.split_at(end);
        Some(run)
    })
}

fn unspaced_terms(run: &str, side: Side, emit: &mut impl FnMut(Term, &str)) {
    let bounds: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    // Single characters are stored so that a one-character word can be asked for.
    let singles = bounds.windows(2).filter(|_| side == Side::Stored || bounds.len() == 2);
    for window in singles.chain(bounds.windows(3)) {
        let gram = &run[window[0]..window[window.len() - 1]];
        emit(xxh3_64(gram.as_bytes()), gram);
    }
}

/// Splits at underscores, between letters and digits, and where a capital starts a word.
fn identifier_parts(word: &str) -> impl Iterator<Item = &str> {
    word.split('_').flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let mut previous = rest.chars().next()?;
            let boundary = rest.char_indices().skip(1).find(|&(at, c)| {
                let before = std::mem::replace(&mut previous, c);
                let starts_word =
                    || rest[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
                before.is_numeric() != c.is_numeric()
                    || c.is_uppercase() && (before.is_lowercase() || starts_word())
            });
            let part;
            (part, rest) = rest.split_at(boundary.map_or(rest.len(), |(at, _)| at));
            Some(part)
        })
    })
}

fn term_of(word: &str) -> Option<Term> {
    let mut lower = word.to_lowercase();
    lower.retain(|c| c != '_');
    (!lower.is_empty() && !is_stop_word(&lower)).then(|| xxh3_64(stem(&lower).as_bytes()))
}

/// The stem of a word in lower case.
pub(crate) fn stem(word: &str) -> Cow<'_, str> {
    static ENGLISH: LazyLock<Stemmer> = LazyLock::new(|| Stemmer::create(Algorithm::English));
    ENGLISH.stem(word)
}

#[rustfmt::skip]
pub(crate) fn is_stop_word(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be" | "been" | "being" | "but" | "by"
        | "can" | "could" | "did" | "do" | "does" | "for" | "from" | "had" | "has" | "have" | "he" | "her" | "hers"
        | "him" | "his" | "how" | "i" | "if" | "in" | "into" | "is" | "it" | "its" | "ll" | "me" | "my" | "of" | "on"
        | "or" | "our" | "please" | "s" | "she" | "should" | "so" | "some" | "such" | "t" | "than" | "that" | "the"
        | "their" | "them" | "then" | "there" | "these" | "they" | "this" | "those" | "to" | "us" | "ve" | "was"
        | "we" | "were" | "what" | "when" | "where" | "which" | "who" | "whom" | "why" | "will" | "with" | "would"
        | "you" | "your"
    )
}

/// Drops accents and optional vowel points, and unifies full-width forms and ligatures.
pub(crate) fn without_accents(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let is_optional = |c: &char| matches!(c, '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{5B0}'..='\u{5BD}' | '\u{640}' | '\u{64B}'..='\u{655}');
    let mut plain = String::with_capacity(text.len());
    for c in text.nfkd().filter(|c| !is_optional(c)).nfc() {
        match c {
            'ß' => plain.push_str("ss"),
            'æ' | 'Æ' => plain.push_str("ae"),
            'œ' | 'Œ' => plain.push_str("oe"),
            'ø' | 'Ø' => plain.push('o'),
            'ł' | 'Ł' => plain.push('l'),
            'đ' | 'Đ' => plain.push('d'),
            'ı' => plain.push('i'),
            other => plain.push(other),
        }
    }
    Cow::Owned(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        let mut words = Vec::new();
        each_term(text, Side::Stored, |_, word| words.push(word.to_owned()));
        words
    }

    #[test]
    fn identifiers_and_paths_give_themselves_and_their_parts() {
        assert_eq!(words("the XMLHttpRequest."), ["XMLHttpRequest", "XML", "Http", "Request"]);
        assert_eq!(words("error[E0502] URLs"), ["error", "E0502", "0502", "URLs"]);
        assert_eq!(words("./x/y/b.py:12"), ["b.py", "y/b.py", "x/y/b.py", "x", "y", "b", "py", "12"]);
    }

    #[test]
    fn a_latin_word_inside_chinese_stands_apart() {
        assert_eq!(words("用Redis缓存"), ["用", "Redis", "缓", "存", "缓存"]);
    }

    #[test]
    fn the_phrase_form_ignores_case_accents_and_punctuation() {
        assert_eq!(phrase_form("Café,\n au-lait 缓存"), " cafe au lait 缓 存 ");
    }
}
