//! Finds credentials in text, and replaces them span by span.
//!
//! Everything outside a credential is kept byte for byte. A credential is recognised by its issuer's
//! format, or by where it stands (after `password =`, inside a URL) when its value is not a placeholder.
//!
//! ```
//! let text = format!("push with ghp_{}", "a1B2".repeat(9));
//! assert_eq!(praxis_secrets::redact(&text).text, "push with [REDACTED:github-token]");
//! ```

mod formats;
mod plausible;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};

use formats::{FORMATS, Format};

/// How every redaction marker starts. The format's name and `]` follow.
pub const MARKER_PREFIX: &str = "[REDACTED:";

/// Text without its credentials.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redacted<'a> {
    /// The text, borrowed when nothing was replaced.
    pub text: Cow<'a, str>,
    /// How many spans were replaced.
    pub count: usize,
}

/// A credential's place in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// The name of its format, such as `github-token`.
    pub format: &'static str,
    /// Its bytes in the text.
    pub span: Range<usize>,
}

/// Replaces each credential in `text` with a marker that names its format.
pub fn redact(text: &str) -> Redacted<'_> {
    let secrets = find(text);
    if secrets.is_empty() {
        return Redacted { text: Cow::Borrowed(text), count: 0 };
    }
    let mut clean = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in &secrets {
        clean.extend([&text[copied..secret.span.start], MARKER_PREFIX, secret.format, "]"]);
        copied = secret.span.end;
    }
    clean.push_str(&text[copied..]);
    Redacted { text: Cow::Owned(clean), count: secrets.len() }
}

/// Finds the credentials in `text`, in order and without overlap. Takes time linear in the text.
pub fn find(text: &str) -> Vec<Secret> {
    let view = without_escaped_letters(text);
    let mut found: Vec<Secret> = DETECTOR.suspects(text).flat_map(|rule| rule.find(text, &view)).collect();
    // The sort is stable, so an issuer's format names a span before a general rule does.
    found.sort_by_key(|secret| secret.span.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
        }
        overlaps
    });
    found
}

/// In a quoted string, the `n` of `\n` would join the word after it. It becomes a second backslash.
fn without_escaped_letters(text: &str) -> Cow<'_, [u8]> {
    let mut view = Cow::Borrowed(text.as_bytes());
    for (backslash, _) in text.match_indices('\\') {
        if matches!(view.get(backslash + 1), Some(b'n' | b'r' | b't')) {
            view.to_mut()[backslash + 1] = b'\\';
        }
    }
    view
}

/// Whether `value` is a credential by virtue of being stored under `name`, as in a JSON object.
pub fn is_secret_field(name: &str, value: &str) -> bool {
    let assignment = format!("{name}=\"{value}\"");
    let whole_value = name.len() + 2..assignment.len() - 1;
    find(&assignment).iter().any(|secret| secret.span == whole_value)
}

static DETECTOR: LazyLock<Detector> = LazyLock::new(Detector::new);

/// Compiling every pattern takes milliseconds, so each is compiled when one of its cues is first seen.
struct Detector {
    cues: AhoCorasick,
    /// The same search as a table, which is several times faster but has to be built first.
    table: OnceLock<AhoCorasick>,
    searched: AtomicUsize,
    rule_of_cue: Vec<usize>,
    rules: Vec<Rule>,
}

/// How many bytes are searched before the table pays for itself.
const WORTH_A_TABLE: usize = 512 << 10;

fn automaton(kind: AhoCorasickKind) -> AhoCorasick {
    let cues = FORMATS.iter().flat_map(|format| format.cues);
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(kind))
        .build(cues)
        .expect("the cues are few and short")
}

impl Detector {
    fn new() -> Self {
        let rules = FORMATS.iter().enumerate();
        Self {
            cues: automaton(AhoCorasickKind::ContiguousNFA),
            table: OnceLock::new(),
            searched: AtomicUsize::new(0),
            rule_of_cue: rules.flat_map(|(rule, format)| format.cues.iter().map(move |_| rule)).collect(),
            rules: FORMATS.iter().map(|format| Rule { format, regex: OnceLock::new() }).collect(),
        }
    }

    fn suspects(&self, text: &str) -> impl Iterator<Item = &Rule> {
        let is_busy = self.searched.fetch_add(text.len(), Ordering::Relaxed) + text.len() > WORTH_A_TABLE;
        let search =
            if is_busy { self.table.get_or_init(|| automaton(AhoCorasickKind::DFA)) } else { &self.cues };
        let mut cued = vec![false; self.rules.len()];
        for cue in search.find_overlapping_iter(text) {
            cued[self.rule_of_cue[cue.pattern()]] = true;
        }
        self.rules.iter().zip(cued).filter_map(|(rule, cued)| cued.then_some(rule))
    }
}

struct Rule {
    format: &'static Format,
    regex: OnceLock<Regex>,
}

impl Rule {
    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            RegexBuilder::new(self.format.pattern)
                .unicode(false)
                .build()
                .expect("a test compiles every format")
        })
    }

    fn find<'a>(&'a self, text: &'a str, view: &'a [u8]) -> impl Iterator<Item = Secret> + 'a {
        self.regex().captures_iter(view).filter_map(move |captures| {
            let span =
                captures.iter().skip(1).flatten().next().unwrap_or_else(|| captures.get_match()).range();
            let value = text.get(span.clone())?;
            let real = !value.contains(MARKER_PREFIX) && (self.format.accepts)(value);
            real.then_some(Secret { format: self.format.name, span })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_compiles_and_has_at_most_one_secret_per_match() {
        for rule in &DETECTOR.rules {
            assert!(
                rule.regex().static_captures_len().is_some_and(|groups| groups <= 2),
                "{}",
                rule.format.name
            );
        }
    }
}
